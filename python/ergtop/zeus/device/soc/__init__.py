"""Systems on a chip. A Jetson is measured as a GPU, and macOS is not supported."""

from .common import SoC, ZeusSoCInitError

__all__ = ["SoC", "ZeusSoCInitError", "get_soc"]


def get_soc() -> SoC:
    """Always raises ZeusSoCInitError, as Zeus does on any other machine."""
    raise ZeusSoCInitError("No system on a chip is measured as such; a Jetson is among the GPUs.")
