"""The power-limit optimizer as a callback of Hugging Face's Trainer."""

from __future__ import annotations

import os

from ..monitor import ZeusMonitor
from .power_limit import GlobalPowerLimitOptimizer, OptimumSelector

try:
    from transformers import TrainerCallback
except ModuleNotFoundError:
    TrainerCallback = object  # type: ignore[assignment, misc, unused-ignore]


class HFGlobalPowerLimitOptimizer(TrainerCallback):  # type: ignore[misc, unused-ignore]
    """Takes the arguments of GlobalPowerLimitOptimizer, which it keeps in `optimizer`."""

    def __init__(
        self,
        monitor: ZeusMonitor,
        optimum_selector: OptimumSelector | None = None,
        wait_steps: int = 1,
        warmup_steps: int = 10,
        profile_steps: int = 40,
        pl_step: int = 25,
        profile_path: str | os.PathLike[str] | None = None,
        *,
        exhaustive: bool = True,
    ) -> None:
        if TrainerCallback is object:
            raise ImportError("HFGlobalPowerLimitOptimizer needs the package transformers")
        steps = (wait_steps, warmup_steps, profile_steps)
        self.optimizer = GlobalPowerLimitOptimizer(
            monitor, optimum_selector, *steps, pl_step, profile_path, exhaustive=exhaustive
        )

    def on_step_begin(self, args: object, state: object, control: object, **kwargs: object) -> None:
        self.optimizer.on_step_begin()

    def on_epoch_end(self, args: object, state: object, control: object, **kwargs: object) -> None:
        self.optimizer.on_epoch_end()

    # Either can fall in the middle of an epoch, and would be charged to the limit on trial.
    on_evaluate = on_save = on_epoch_end
