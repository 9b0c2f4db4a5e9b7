"""Remembering a function's results for a while."""

from __future__ import annotations

import functools
import threading
import time
from collections.abc import Callable, Hashable
from typing import Any, NamedTuple

__all__ = ["ttl_cache"]


class CacheInfo(NamedTuple):
    hits: int
    misses: int
    maxsize: int | None
    currsize: int


class _Cache:
    def __init__(self, maxsize: int | None, ttl_s: float, timer: Callable[[], float]) -> None:
        self._maxsize, self._ttl_s, self._timer = maxsize, ttl_s, timer
        self._lock = threading.RLock()
        self._kept: dict[Hashable, tuple[float, object]] = {}  # oldest first
        self._hits = self._misses = 0

    def _prune(self) -> None:
        now_s = self._timer()
        while self._kept:
            oldest = next(iter(self._kept))
            is_full = self._maxsize is not None and len(self._kept) > self._maxsize
            if not is_full and self._kept[oldest][0] > now_s:
                return
            del self._kept[oldest]

    def fetch(self, key: Hashable, compute: Callable[[], object]) -> object:
        with self._lock:
            self._prune()
            if key in self._kept:
                self._hits += 1
                return self._kept[key][1]
            self._misses += 1
        result = compute()
        with self._lock:
            self._kept.pop(key, None)
            self._kept[key] = self._timer() + self._ttl_s, result
            self._prune()
        return result

    def info(self) -> CacheInfo:
        with self._lock:
            self._prune()
            return CacheInfo(self._hits, self._misses, self._maxsize, len(self._kept))

    def clear(self) -> None:
        with self._lock:
            self._kept.clear()
            self._hits = self._misses = 0


def ttl_cache(
    maxsize: int | Callable[..., Any] | None = 128,
    *,
    ttl: float = 600.0,
    timer: Callable[[], float] = time.monotonic,
    typed: bool = False,
) -> Callable[..., Any]:
    """A decorator like `functools.lru_cache`, whose results are dropped after `ttl` seconds."""
    if callable(maxsize):
        decorated: Callable[..., Any] = ttl_cache(ttl=ttl, timer=timer, typed=typed)(maxsize)
        return decorated
    if not isinstance(maxsize, (int, type(None))) or not callable(timer):
        raise TypeError("`maxsize` is a whole number or None, and `timer` a function")
    if ttl < 0:
        raise ValueError(f"`ttl` is seconds from 0 up, not {ttl!r}")
    most = maxsize and max(maxsize, 0)

    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        cache = _Cache(most, ttl, timer)

        @functools.wraps(function)
        def cached(*args: object, **kwargs: object) -> object:
            kinds = tuple(map(type, (*args, *kwargs.values()))) if typed else ()
            return cache.fetch((args, (*kwargs.items(),), kinds), lambda: function(*args, **kwargs))

        vars(cached).update(
            cache_info=cache.info,
            cache_clear=cache.clear,
            cache_parameters=lambda: {"maxsize": most, "typed": typed},
        )
        return cached

    return decorate
