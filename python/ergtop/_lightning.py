"""Lightning's hooks. It comes under two import names, and each accepts only its own Callback."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from ._training import TrainingRun, gpus_holding

Trainer = Any


def _logged_step(trainer: Trainer) -> int:
    """The number that Lightning logs under. Its global_step counts each optimizer apart."""
    return int(trainer.fit_loop.epoch_loop._batches_that_stepped)


def _log(trainer: Trainer, figures: dict[str, float], step: int) -> None:
    for logger in trainer.loggers if figures else ():
        logger.log_metrics({**figures, "epoch": trainer.current_epoch}, step=step)


class Hooks:
    """Logs the steps' figures every `log_every_n_steps`, and each epoch's at its end.

    `gpus` and `cpus` are as for a Meter, except that None is the GPUs that this rank trains on.
    """

    def __init__(
        self,
        gpus: Iterable[int] | None = None,
        cpus: Iterable[int] | None = None,
        *,
        prefix: str = "ergtop/",
    ) -> None:
        self._gpus, self._cpus = (None if some is None else list(some) for some in (gpus, cpus))
        self._prefix = prefix
        self._run: TrainingRun | None = None
        self._global_step = 0

    def on_train_start(self, trainer: Trainer, pl_module: object) -> None:
        gpus = self._gpus
        if gpus is None:
            gpus = gpus_holding(pl_module, trainer.strategy.root_device)
        self._run = TrainingRun(gpus, self._cpus, self._prefix)
        self._run.begin_epoch()  # a run that resumes within an epoch is not told of its start
        self._global_step = trainer.global_step

    def on_train_end(self, *_: object) -> None:
        if self._run:
            self._run.close()
        self._run = None

    on_exception = on_train_end

    def on_train_epoch_start(self, *_: object) -> None:
        if self._run:
            self._run.begin_epoch()

    def on_train_batch_start(self, *_: object) -> None:
        if self._run:
            self._run.resume()

    def on_validation_start(self, *_: object) -> None:
        if self._run:
            self._run.pause()

    def on_train_batch_end(self, trainer: Trainer, *_: object) -> None:
        # While gradients accumulate, the step goes on.
        if not self._run or trainer.global_step == self._global_step:
            return
        self._global_step = trainer.global_step
        self._run.count_step()
        step, every = _logged_step(trainer), trainer.log_every_n_steps
        if every and (step + 1) % every == 0:
            _log(trainer, self._run.step_figures(), step)

    def on_train_epoch_end(self, trainer: Trainer, *_: object) -> None:
        if self._run:
            _log(trainer, self._run.end_epoch(), max(_logged_step(trainer) - 1, 0))
