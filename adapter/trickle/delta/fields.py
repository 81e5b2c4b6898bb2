"""A column of a Delta table, as its files hold it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

_PHYSICAL_NAME = "delta.columnMapping.physicalName"
#: The parts of an array and of a map, each with the key that says whether it may be NULL.
_PARTS = {"elementType": "containsNull", "keyType": "", "valueType": "valueContainsNull"}


@dataclass(frozen=True)
class Field:
    #: Its name in the files.
    stored_as: str
    #: Its type; or just `struct`, `array` or `map`.
    kind: str
    nullable: bool
    #: Those of a struct go by their names in lower case.
    parts: tuple[tuple[str, Field], ...] = ()

    @classmethod
    def of(cls, field: Mapping[str, Any]) -> Field:
        name, type = (field.get("metadata") or {}).get(_PHYSICAL_NAME, field["name"]), field["type"]
        nullable = bool(field.get("nullable", True))
        if isinstance(type, str):
            return cls(name, type, nullable)
        inner = type.get("fields") or [
            {"name": part, "type": type[part], "nullable": type.get(flag, True)}
            for part, flag in _PARTS.items()
            if part in type
        ]
        return cls(
            name, type["type"], nullable, tuple((each["name"].lower(), cls.of(each)) for each in inner)
        )

    def reads(self, old: Field | None) -> bool:
        """Whether files that were written under `old` give their values. A struct's new fields are NULL."""
        if old is None or (self.stored_as, self.kind) != (old.stored_as, old.kind):
            return False
        had, has = dict(old.parts), dict(self.parts)
        return (
            self.nullable >= old.nullable
            and had.keys() <= has.keys()
            and all(part.reads(had[name]) if name in had else part.nullable for name, part in has.items())
        )
