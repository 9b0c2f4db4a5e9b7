"""The other processes of a job, if the program itself has started torch.distributed."""

from __future__ import annotations

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from types import ModuleType


def torch_group() -> ModuleType | None:
    group = sys.modules.get("torch.distributed")
    return group if group and group.is_available() and group.is_initialized() else None


def combine(values: Sequence[float], how: str) -> Sequence[float]:
    """The "sum" or "max" over all ranks, place by place. Each rank has to call it."""
    if not (group := torch_group()):
        return values
    torch = sys.modules["torch"]
    device = "cuda" if "nccl" in group.get_backend() or torch.cuda.is_initialized() else "cpu"
    tensor = torch.tensor(values, dtype=torch.float64, device=device)
    group.all_reduce(tensor, op=getattr(group.ReduceOp, how.upper()))
    return [float(each) for each in tensor.tolist()]
