"""Choosing devices. The library chooses, as it does for `ergtop select`."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, Literal

from .._select import choose
from .api import Device, human2bytes

__all__ = ["select_devices"]


def _whole(limit: float | None) -> int | None:
    return None if limit is None else int(limit)


def _bytes(size: float | str | None) -> int | None:
    return human2bytes(size) if isinstance(size, str) else _whole(size)


def select_devices(
    devices: Iterable[Device] | None = None,
    *,
    format: Literal["index", "uuid", "device"] = "index",
    force_index: bool = False,
    min_count: int = 0,
    max_count: int | None = None,
    min_free_memory: int | str | None = None,
    min_total_memory: int | str | None = None,
    max_gpu_utilization: int | None = None,
    max_memory_utilization: int | None = None,
    tolerance: int = 0,
    free_accounts: list[str] | None = None,
    sort: bool = True,
) -> list[Any]:
    """Those of `devices`, or of all, that meet the limits, the emptiest first. They may be fewer
    than `min_count`. A MIG device comes alone, and by its UUID unless `force_index` is set.

    `tolerance` loosens each limit by so many percent, and the memory of the users in
    `free_accounts` counts as free."""
    # nvitop asserts these, and its callers may catch that.
    if format not in ("index", "uuid", "device"):
        raise AssertionError(f"`format` is 'index', 'uuid' or 'device'; not {format!r}")
    if tolerance < 0 or (max_count and not 0 <= min_count <= max_count):
        raise AssertionError(
            "`tolerance` and `min_count` start at 0, and `max_count` at the latter"
        )

    leaves: dict[tuple[int, int | None], Device] = {}
    for device in Device.all() if devices is None else devices:
        leaves.update(((leaf._gpu, leaf._instance), leaf) for leaf in device.to_leaf_devices())
    if max_count == 0 or not leaves:
        return []
    chosen = choose(
        among=",".join(f"{gpu}" if part is None else f"{gpu}:{part}" for gpu, part in leaves),
        min_count=max(min_count, 0),
        max_count=max_count,
        min_free_memory=_bytes(min_free_memory),
        min_total_memory=_bytes(min_total_memory),
        max_gpu_utilization=_whole(max_gpu_utilization),
        max_memory_utilization=_whole(max_memory_utilization),
        tolerance=int(tolerance),
        account_as_free=free_accounts or (),
        no_sort=not sort,
        ignore_reservations=True,
    )
    places = ((each.index, each.instance) for each in chosen)
    found = [leaves[place] for place in places if place in leaves]
    if format == "device":
        return found
    by_uuid = format == "uuid" or (not force_index and any(each.is_mig_device() for each in found))
    return [each.uuid() if by_uuid else each.index for each in found]
