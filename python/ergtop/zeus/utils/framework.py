"""PyTorch, JAX and CuPy. Only the `*_is_available` functions import one; the others use what the
program itself has started, and act as for a single process where that is nothing."""

from __future__ import annotations

import importlib
import sys
from types import ModuleType
from typing import Literal

from ... import _ranks
from ..._sync import synchronize


def _imported(name: str, required: bool) -> ModuleType | None:
    try:
        return importlib.import_module(name)
    except ImportError as error:
        if required:
            raise RuntimeError(f"{name} cannot be imported") from error
        return None


def torch_is_available(ensure_available: bool = False, ensure_cuda: bool = True) -> bool:
    """Each `ensure_` makes that lack a RuntimeError."""
    torch = _imported("torch", ensure_available)
    if torch and ensure_cuda and not torch.cuda.is_available():
        raise RuntimeError("torch sees no GPU")
    return torch is not None


def jax_is_available(ensure_available: bool = False, ensure_cuda: bool = True) -> bool:
    """Each `ensure_` makes that lack a RuntimeError."""
    jax = _imported("jax", ensure_available)
    if jax and ensure_cuda and not jax.devices("gpu"):
        raise RuntimeError("jax sees no GPU")
    return jax is not None


def cupy_is_available(ensure_available: bool = False) -> bool:
    """`ensure_available` makes its lack a RuntimeError."""
    return _imported("cupy", ensure_available) is not None


def sync_execution(
    gpu_devices: list[int], sync_with: Literal["torch", "jax", "cupy"] = "torch"
) -> None:
    """Waits for the work queued on these GPUs by any of the three, whichever is named."""
    if sync_with not in ("torch", "jax", "cupy"):
        raise RuntimeError(f"{sync_with!r} is none of 'torch', 'jax' and 'cupy'")
    synchronize(gpu_devices)


def _started_jax() -> ModuleType | None:
    bridge = sys.modules.get("jax._src.xla_bridge")
    return sys.modules.get("jax") if bridge and bridge.backends_are_initialized() else None


def get_rank() -> int:
    """This process's place among those of the job."""
    if group := _ranks.torch_group():
        return int(group.get_rank())
    return int(jax.process_index()) if (jax := _started_jax()) else 0


def get_world_size() -> int:
    """How many processes the job has."""
    if group := _ranks.torch_group():
        return int(group.get_world_size())
    return int(jax.process_count()) if (jax := _started_jax()) else 1


def is_distributed() -> bool:
    """Whether torch has a process group, or JAX several devices."""
    return bool(_ranks.torch_group() or ((jax := _started_jax()) and jax.device_count() > 1))


def all_reduce(
    object: list[int] | list[float], operation: Literal["sum", "max"]
) -> list[int] | list[float]:
    """Combines the lists of all ranks, place by place. Each rank has to call it."""
    if operation not in ("sum", "max"):
        raise ValueError(f"{operation!r} is neither 'sum' nor 'max'")
    if _ranks.torch_group():
        return list(_ranks.combine(object, operation))
    if get_world_size() > 1:
        raise NotImplementedError("Only torch's processes can be combined, not JAX's.")
    return object
