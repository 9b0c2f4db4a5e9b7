"""Zeus's batch-size server, called in this process, with its two SQL repositories in memory.

Its optimizer, pruning, bandit and service run as installed. The repositories only store and fetch,
and through SQLAlchemy the replay would take many minutes.
"""

import asyncio
from collections import defaultdict
from typing import Any

import numpy
from zeus.optimizer.batch_size.common import JobSpecFromClient, TrainingResult
from zeus.optimizer.batch_size.server.batch_size_state import models
from zeus.optimizer.batch_size.server.database.schema import TrialStatus, TrialType
from zeus.optimizer.batch_size.server.exceptions import ZeusBSOServerRuntimeError
from zeus.optimizer.batch_size.server.job.models import JobState
from zeus.optimizer.batch_size.server.optimizer import ZeusBatchSizeOptimizer
from zeus.optimizer.batch_size.server.services.service import ZeusService

Model = Any
GaveUp = ZeusBSOServerRuntimeError


class Repository:
    """Of one job."""

    def __init__(self) -> None:
        self.job: Model = None
        self.trials: list[Model] = []
        self.arms: dict[int, Model] = {}

    def create_job(self, job: Model) -> None:
        self.job = JobState.construct(**job.dict())

    def update_min(self, change: Model) -> None:
        self.job = self.job.copy(update=change.dict())

    update_stage = update_min

    def get_job_from_session(self, _: str) -> Model:
        return self.job

    async def get_job(self, _: str) -> Model:
        return self.job

    def check_job_fetched(self, _: str) -> bool:
        return True

    async def get_next_trial_number(self, _: str) -> int:
        return len(self.trials) + 1

    def create_trial(self, trial: Model) -> None:
        self.trials.append(models.Trial.construct(**trial.dict()))

    def get_trial_from_session(self, key: Model) -> Model:
        return self.trials[key.trial_number - 1]

    async def get_trial(self, key: Model) -> Model:
        return self.get_trial_from_session(key)

    def updated_current_trial(self, change: Model) -> None:
        at = change.trial_number - 1
        self.trials[at] = self.trials[at].copy(update=change.dict())

    async def get_trial_results_of_bs(self, key: Model, window: int) -> Model:
        own = [each for each in reversed(self.trials) if each.batch_size == key.batch_size]
        done = [each for each in own if each.status == TrialStatus.Succeeded]
        return models.TrialResultsPerBs.construct(results=done[: window or None])

    async def get_explorations_of_job(self, job_id: str) -> Model:
        found = defaultdict(list)
        for trial in self.trials:
            if trial.type == TrialType.Exploration and trial.status != TrialStatus.Failed:
                found[trial.batch_size].append(trial)
        return models.ExplorationsPerJob.construct(job_id=job_id, explorations_per_bs=found)

    def create_arms(self, arms: list[Model]) -> None:
        self.arms |= {arm.batch_size: arm for arm in arms}

    def update_arm_state(self, arm: Model) -> None:
        self.arms[arm.batch_size] = arm

    async def get_arms(self, _: str) -> list[Model]:
        return list(self.arms.values())

    async def get_arm(self, key: Model) -> Model:
        return self.arms.get(key.batch_size)


class Service(ZeusService):  # type: ignore[misc]
    def __init__(self, seed: int) -> None:
        self.bs_repo = self.job_repo = Repository()
        self._generator = numpy.random.default_rng(seed)

    def _get_generator(self, _: str) -> tuple[object, bool]:
        """The same one each time, rather than one restored from the database."""
        return self._generator, False


class ZeusJob:
    """As bench/tune.py's own job."""

    _run = staticmethod(asyncio.new_event_loop().run_until_complete)

    def __init__(
        self, sizes: list[int], default: int, power_w: float, max_epochs: int, seed: int
    ) -> None:
        self._service = Service(seed)
        self._server = ZeusBatchSizeOptimizer(self._service)
        names = {"job_id": "job", "job_id_prefix": "job", "gpu_model": "GPU", "number_of_gpus": 1}
        spec = {"batch_sizes": sizes, "default_batch_size": default, "max_epochs": max_epochs}
        self._run(self._server.register_job(JobSpecFromClient(**names, **spec, max_power=power_w)))

    def begin(self) -> int:
        self._trial = self._run(self._server.predict("job"))
        return int(self._trial.batch_size)

    def is_over(self, epoch: int, energy_j: float, elapsed_s: float, reached: bool) -> bool:
        job = self._service.job_repo.job
        # An epoch that meets none of the conditions for stopping changes nothing in the server.
        cost_j = job.eta_knob * energy_j + (1 - job.eta_knob) * job.max_power * elapsed_s
        cheap = job.min_cost is None or cost_j < 0.999 * job.beta_knob * job.min_cost
        if cheap and not reached and epoch < job.max_epochs:
            return False
        figures = {"time": elapsed_s, "energy": energy_j, "metric": float(reached)}
        result = TrainingResult(**self._trial.dict(), **figures, current_epoch=epoch)
        return bool(self._run(self._server.report(result)).stop_train)
