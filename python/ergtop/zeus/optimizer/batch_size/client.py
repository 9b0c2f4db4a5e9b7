"""The batch-size optimizer as a training script sees it."""

from __future__ import annotations

import logging
import os
import re
import secrets

from .... import Error
from ...._batch import Trials
from ...callback import Callback
from ...device.exception import ZeusBaseGPUError
from ...monitor import ZeusMonitor
from .common import CreatedJob, JobSpec, _in_our_terms
from .exceptions import (
    ZeusBSOBadOperationError,
    ZeusBSOConfigError,
    ZeusBSOOperationOrderError,
    ZeusBSORuntimError,
    ZeusBSOTrainFailError,
)

logger = logging.getLogger(__name__)

_WINDOW = "BatciSizeOptimizerClient"  # as in Zeus's logs


def _state_path(server_url: str | os.PathLike[str]) -> str:
    given = os.fspath(server_url)
    if found := re.fullmatch(r"sqlite(?:\+\w+)?:///(.+)", given):
        given = found[1]
    elif not given or re.match(r"[\w+]+://|(localhost|[\d.]+):\d+/?$", given):
        raise ZeusBSOConfigError(
            f"There is no server to reach at {given!r}. Give the path of a file in its place, such "
            "as 'batch-sizes.db': it is made if need be, and every run of the job has to reach it."
        )
    return os.path.expanduser(given)


def _with_gpus(job: JobSpec, monitor: ZeusMonitor) -> CreatedJob:
    indices, gpus = monitor.gpu_indices, monitor.gpus
    try:
        models = sorted({gpus.get_name(index) for index in indices})
        milliwatts = [gpus.get_power_management_limit_constraints(index)[1] for index in indices]
    except ZeusBaseGPUError as error:
        raise ZeusBSOConfigError(f"A cost needs each GPU's highest power limit. {error}") from error
    if len(models) != 1:
        raise ZeusBSOConfigError(f"The monitor needs GPUs of one model; it has {models or 'none'}.")
    return CreatedJob.parse_obj(
        job.dict()
        | {
            "job_id": job.job_id or f"{job.job_id_prefix}-{secrets.token_hex(4)}",
            "max_power": sum(each // 1000 for each in milliwatts),
            "number_of_gpus": len(indices),
            "gpu_model": models[0],
        }
    )


class BatchSizeOptimizer(Callback):
    """One run of a job: call `get_batch_size`, `on_train_begin`, and `on_evaluate` each epoch.

    `server_url` is the path of an SQLite file, which takes the place of Zeus's server. `monitor`
    has to measure all of the run's GPUs and no others. Only `rank` 0 may ask for a size.
    """

    def __init__(
        self, monitor: ZeusMonitor, server_url: str | os.PathLike[str], job: JobSpec, rank: int = 0
    ) -> None:
        self.monitor, self.server_url, self.rank = monitor, server_url, rank
        self.cur_epoch = self.trial_number = self.current_batch_size = 0
        self.running_time = self.consumed_energy = 0.0
        self.training_finished = self._measuring = False
        path = _state_path(server_url)
        self.job = self.job_spec = created = _with_gpus(job, monitor)
        place = {
            "state": path,
            "job": created.job_id,
            "full-power": created.max_power,
            "hardware": f"{created.number_of_gpus} x {created.gpu_model}",
        }
        try:
            self._trials = Trials(created._options() | place)
        except Error as error:
            raise ZeusBSORuntimError(f"{created.job_id}: {_in_our_terms(str(error))}") from None
        if not job.job_id:
            logger.warning("This is a new job. Give its later runs job_id=%r.", created.job_id)

    def get_batch_size(self) -> int:
        """The first call begins this run's trial. Later ones give the same size."""
        if self.rank != 0:
            raise ZeusBSOBadOperationError(f"Rank {self.rank} has to get the size from rank 0.")
        if not self.current_batch_size:
            try:
                self.current_batch_size, self.trial_number = self._trials.begin()
            except Error as error:
                raise ZeusBSORuntimError(f"{self.job.job_id}: {error}") from None
            logger.info("Trial %d has batch size %d.", self.trial_number, self.current_batch_size)
        return self.current_batch_size

    def on_train_begin(self) -> None:
        """The run's cost counts from here."""
        self.monitor.begin_window(_WINDOW)
        self._measuring = True

    def on_evaluate(self, metric: float) -> None:
        """Sets `training_finished` when the run is over, and if it has not reached the target,
        raises ZeusBSOTrainFailError too."""
        if self.training_finished:
            return
        if not self.current_batch_size or not self._measuring:
            first = "on_train_begin" if self.current_batch_size else "get_batch_size"
            raise ZeusBSOOperationOrderError(f"Call {first} before on_evaluate.")
        metric = float(metric)
        measured = self.monitor.end_window(_WINDOW)
        self.running_time += measured.time
        self.consumed_energy += measured.total_energy
        try:
            totals = (self.consumed_energy, self.running_time)
            self.training_finished, failure = self._trials.report(*totals, metric)
        except Error as error:
            raise ZeusBSORuntimError(f"{self.job.job_id}: {error}") from None
        finally:
            if not self.training_finished:
                self.monitor.begin_window(_WINDOW)
        self.cur_epoch += 1
        if failure:
            raise ZeusBSOTrainFailError(f"{self.job.job_id}: {failure}. Run the job again.")
