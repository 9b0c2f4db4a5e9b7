"""Energy, power and memory in the logs of a Trainer from `lightning.pytorch`."""

from lightning.pytorch import Callback

from ._lightning import Hooks

__all__ = ["EnergyCallback"]


class EnergyCallback(Hooks, Callback):  # type: ignore[misc, unused-ignore]
    """Give it to the Trainer: `callbacks=[EnergyCallback()]`."""
