"""What programs use of pydantic's models, for dataclasses."""

from __future__ import annotations

import builtins
import dataclasses
import json
from collections.abc import Mapping
from typing import Any, TypeVar

Self = TypeVar("Self", bound="Model")


@dataclasses.dataclass
class Model:
    def dict(self) -> builtins.dict[str, Any]:
        return dataclasses.asdict(self)

    def json(self, *, indent: int | None = None) -> str:
        return json.dumps(self.dict(), indent=indent)

    def copy(self: Self, *, update: Mapping[str, Any] | None = None) -> Self:
        return type(self)(**{**self.dict(), **(update or {})})

    @classmethod
    def parse_obj(cls: type[Self], obj: Mapping[str, Any]) -> Self:
        names = {field.name for field in dataclasses.fields(cls)}
        return cls(**{name: value for name, value in obj.items() if name in names})
