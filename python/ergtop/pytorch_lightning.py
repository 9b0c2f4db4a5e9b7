"""Energy, power and memory in the logs of a Trainer from `pytorch_lightning`."""

from pytorch_lightning import Callback

from ._lightning import Hooks

__all__ = ["EnergyCallback"]


class EnergyCallback(Hooks, Callback):  # type: ignore[misc, unused-ignore]
    """Give it to the Trainer: `callbacks=[EnergyCallback()]`."""
