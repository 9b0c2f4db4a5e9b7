"""Energy, power and memory in the logs of Hugging Face's Trainer.

trainer = Trainer(model, args, callbacks=[ergtop.huggingface.EnergyCallback()])
"""

from __future__ import annotations

import inspect
from collections.abc import Iterable

from transformers import (
    DefaultFlowCallback,
    Trainer,
    TrainerCallback,
    TrainerControl,
    TrainerState,
    TrainingArguments,
)

from ._errors import OptionError
from ._training import TrainingRun, gpus_holding

__all__ = ["EnergyCallback"]


def _calling_trainer() -> Trainer:
    """Callbacks are not handed their trainer, yet only that can write to every logger."""
    frame = inspect.currentframe()
    while frame and not isinstance(frame.f_locals.get("self"), Trainer):
        frame = frame.f_back
    if not frame:
        raise OptionError("an EnergyCallback works only among the callbacks of a Trainer")
    return frame.f_locals["self"]


class EnergyCallback(TrainerCallback):  # type: ignore[misc, unused-ignore]
    """Adds the steps' figures to each entry that has the loss, and logs one more for each epoch.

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
        self._unlogged: dict[str, float] = {}

    def on_train_begin(self, args: TrainingArguments, *_: object, **__: object) -> None:
        trainer = _calling_trainer()
        # After the one that decides when to log, and before those that do the logging.
        handler = trainer.callback_handler
        handler.callbacks = sorted(
            handler.callbacks,
            key=lambda other: (not isinstance(other, DefaultFlowCallback), other is not self),
        )
        gpus = self._gpus
        if gpus is None:
            copies = range(args.n_gpu) if args.n_gpu > 1 else ()
            gpus = sorted({*copies, *gpus_holding(trainer.model, args.device)})
        self.on_train_end()
        self._run = TrainingRun(gpus, self._cpus, self._prefix)

    def on_train_end(self, *_: object, **__: object) -> None:
        if self._run:
            self._run.close()
        self._run, self._unlogged = None, {}

    def on_epoch_begin(self, *_: object, **__: object) -> None:
        if self._run:
            self._run.begin_epoch()

    def on_step_begin(self, *_: object, **__: object) -> None:
        if self._run:
            self._run.resume()

    def on_step_end(
        self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **_: object
    ) -> None:
        if not self._run:
            return
        self._run.count_step()
        if control.should_evaluate or control.should_save:
            self._run.pause()
        # Here rather than in on_log, which a program may cause on one rank alone.
        if control.should_log:
            self._unlogged = self._run.step_figures()

    def on_epoch_end(
        self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **_: object
    ) -> None:
        if not self._run:
            return
        should_log = control.should_log
        if figures := self._run.end_epoch():
            _calling_trainer().log(figures)
        control.should_log = should_log  # which logging has cleared
        if should_log:
            self._unlogged = self._run.step_figures()

    def on_log(
        self,
        args: TrainingArguments,
        state: TrainerState,
        control: TrainerControl,
        logs: dict[str, float] | None = None,
        **_: object,
    ) -> None:
        if logs is not None and "loss" in logs:
            logs.update(self._unlogged)
            state.log_history[-1].update(self._unlogged)
            self._unlogged = {}
