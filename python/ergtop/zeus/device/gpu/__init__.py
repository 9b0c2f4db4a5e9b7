"""The GPUs that CUDA sees."""

from __future__ import annotations

from ._metered import MeteredGPUs
from .common import *  # noqa: F403
from .common import GPUs as GPUs

_found: list[MeteredGPUs] = []


def get_gpus(ensure_homogeneous: bool = False) -> GPUs:
    """The same object each time. Raises ZeusGPUInitError, with the cause, if there is no GPU."""
    if not _found:
        _found.append(MeteredGPUs())
    if ensure_homogeneous:
        _found[0].refuse_mixed_models()
    return _found[0]
