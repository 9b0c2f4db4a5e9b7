"""Waiting for queued GPU work, through whichever frameworks the program itself has started.

Nothing here imports one or creates a context: that would take seconds, and GPU memory.
"""

from __future__ import annotations

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection, Iterable
    from types import ModuleType


def _ask(module: object, path: str) -> object:
    """Calls a function, unless the module is still being imported and lacks it."""
    for name in path.split("."):
        module = getattr(module, name, None)
    return module() if callable(module) else None


def _torch(torch: ModuleType, devices: Collection[int]) -> None:
    if _ask(torch, "xpu.is_initialized"):
        torch.xpu.synchronize()
    if not _ask(torch, "cuda.is_initialized"):
        return
    # Under torchrun each rank sees every GPU, and has a context on its own only.
    has_context = getattr(getattr(torch, "_C", None), "_cuda_hasPrimaryContext", None)
    if has_context:
        count = torch.cuda.device_count()  # fewer, if the variable was set after the meter opened
        used = [device for device in devices if device < count and has_context(device)]
    else:
        used = [device for device in devices if device == torch.cuda.current_device()]
    # Waiting would spoil a graph that is being captured, and nothing runs meanwhile.
    if used and not _ask(torch, "cuda.is_current_stream_capturing"):
        for device in used:
            torch.cuda.synchronize(device)


def _jax(jax: ModuleType, _: Collection[int]) -> None:
    """JAX has no wait for a device, so this waits for each array that is still being computed."""
    if not _ask(sys.modules.get("jax._src.xla_bridge"), "backends_are_initialized"):
        return
    if jax.default_backend() == "cpu":
        return
    for array in jax.live_arrays():
        try:
            array.block_until_ready()
        except RuntimeError:
            if not array.is_deleted():  # as when another thread has donated it
                raise


def _cupy(cupy: ModuleType, devices: Collection[int]) -> None:
    """This thread's device only: switching to another would create a context there."""
    try:
        context = _ask(cupy, "cuda.driver.ctxGetCurrent")
    except RuntimeError:  # CUDA has not been started
        return
    if context and cupy.cuda.runtime.getDevice() in devices:
        cupy.cuda.runtime.deviceSynchronize()


_WAITS = {"torch": _torch, "jax": _jax, "cupy": _cupy}


def synchronize(devices: Collection[int], frameworks: Iterable[str] = _WAITS) -> None:
    """Returns once the work queued on these GPUs, as CUDA counts them, has been done."""
    for name in frameworks:
        if (module := sys.modules.get(name)) and devices:
            _WAITS[name](module, devices)
