"""The value that stands for a missing figure."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from typing import Any, final


def _as_nan(operation: Callable[[Any, Any], Any], swap: bool = False) -> Callable[[Any, Any], Any]:
    def method(self: NaType, other: object) -> Any:
        other = math.nan if other is self else other
        if not isinstance(other, (int, float)):
            return NotImplemented
        return operation(other, math.nan) if swap else operation(math.nan, other)

    return method


def _above_numbers(of_text: Callable[[str, str], bool], above: bool) -> Callable[[Any, Any], bool]:
    return lambda self, other: above if isinstance(other, (int, float)) else of_text(self, other)


@final
class NaType(str):
    """The text "N/A". It is false, NaN in arithmetic, 0 to `int`, and sorts after every number."""

    __slots__ = ()

    def __new__(cls) -> NaType:
        return NA

    def __reduce__(self) -> tuple[type[NaType], tuple[()]]:
        return NaType, ()

    def __bool__(self) -> bool:
        return False

    def __int__(self) -> int:
        return 0

    def __float__(self) -> float:
        return math.nan

    __pos__ = __neg__ = __abs__ = __float__

    def __round__(self, ndigits: int | None = None) -> float:
        return 0 if ndigits is None else math.nan

    def __format__(self, spec: str) -> str:
        try:
            return format("N/A", spec)
        except ValueError:
            return format(math.nan, spec)

    def __add__(self, other: Any) -> Any:
        return math.nan if isinstance(other, (int, float, NaType)) else str.__add__(self, other)

    __radd__ = _as_nan(operator.add, swap=True)
    __sub__, __rsub__ = _as_nan(operator.sub), _as_nan(operator.sub, swap=True)
    __mul__, __rmul__ = _as_nan(operator.mul), _as_nan(operator.mul, swap=True)
    __mod__, __rmod__ = _as_nan(operator.mod), _as_nan(operator.mod, swap=True)
    __divmod__, __rdivmod__ = _as_nan(divmod), _as_nan(divmod, swap=True)
    __truediv__, __rtruediv__ = _as_nan(operator.truediv), _as_nan(operator.truediv, swap=True)
    __floordiv__, __rfloordiv__ = _as_nan(operator.floordiv), _as_nan(operator.floordiv, swap=True)
    __lt__, __le__ = _above_numbers(str.__lt__, False), _above_numbers(str.__le__, False)
    __gt__, __ge__ = _above_numbers(str.__gt__, True), _above_numbers(str.__ge__, True)


NA: NaType = str.__new__(NaType, "N/A")
