"""The base of frames, results and their rows."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any, ClassVar, TypeVar

    R = TypeVar("R", bound="Record")


class Record:
    """Values that never change, as attributes. One that is not known is None, and `missing` then
    has the reason under its name. None without a reason means that there is none."""

    missing: dict[str, str]
    _headline: ClassVar[tuple[str, ...]] = ()

    @classmethod
    def _of(cls: type[R], values: dict[str, Any]) -> R:
        record = cls.__new__(cls)
        _set(record, "__dict__", values)
        return record

    @classmethod
    def _of_each(cls: type[R], rows: Iterable[dict[str, Any]]) -> list[R]:
        return [cls._of(values) for values in rows]

    def to_dict(self) -> dict[str, Any]:
        """A copy made of plain dicts and lists, ready for `json.dumps`."""
        return {key: _plain(value) for key, value in vars(self).items() if key[0] != "_"}

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and vars(other) == vars(self)

    def __repr__(self) -> str:
        values = vars(self)
        keys = [key for key in self._headline if key in values] or list(values)
        shown = [f"{key}={values[key]!r}" for key in keys] + ["..."] * (len(keys) < len(values))
        return f"{type(self).__name__}({', '.join(shown)})"

    if not TYPE_CHECKING:

        def __setattr__(self, name: str, value: object = None) -> None:
            raise AttributeError(f"a {type(self).__name__} never changes; to_dict() gives a copy")

        __delattr__ = __setattr__

        def __getattr__(self, name: str) -> object:
            kind = type(self)
            if name in getattr(kind, "__annotations__", ()):
                raise AttributeError(f"{name!r} was not read: name it in `fields`")
            raise AttributeError(f"{kind.__name__!r} object has no attribute {name!r}")


_set = object.__setattr__


def _plain(value: object) -> object:
    if isinstance(value, Record):
        return value.to_dict()
    if isinstance(value, list):
        return [_plain(item) for item in value]
    return dict(value) if isinstance(value, dict) else value
