"""The output formats, and the two that programs read."""

from __future__ import annotations

import csv
import io
import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import asdict, fields
from datetime import datetime
from enum import StrEnum
from typing import TYPE_CHECKING

from trickle.config import one_of, read_value
from trickle.render.table import as_table

if TYPE_CHECKING:
    from _typeshed import DataclassInstance

#: A spreadsheet runs a cell that starts with one of these.
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


class Format(StrEnum):
    TABLE = "table"
    JSON = "json"
    CSV = "csv"

    @classmethod
    def named(cls, name: object) -> Format:
        return cls(read_value("format", name, one_of(cls)))


def render(
    kind: type[DataclassInstance],
    records: Sequence[DataclassInstance],
    format: Format,
    width: int | None = None,
) -> str:
    """`records`, all of type `kind`, with no line break at the end. JSON is one array on one line."""
    names = [field.name for field in fields(kind)]
    rows = [asdict(record) for record in records]
    match format:
        case Format.TABLE:
            return as_table(names, rows, width or _asked_width())
        case Format.JSON:
            return _json(rows)
        case Format.CSV:
            return as_csv(names, rows)


def _asked_width() -> int | None:
    """Output that is piped has no terminal to measure."""
    columns = os.environ.get("COLUMNS", "")
    return int(columns) if columns.isdecimal() else None


def as_csv(names: Sequence[str], rows: Sequence[Mapping[str, object]]) -> str:
    text = io.StringIO()
    csv.writer(text).writerows(
        map(_cell, line) for line in (names, *([row[n] for n in names] for row in rows))
    )
    return text.getvalue().removesuffix("\r\n")


def _json(value: object) -> str:
    return json.dumps(value, default=datetime.isoformat, ensure_ascii=False)


def _cell(value: object) -> object:
    match value:
        case str() if value.startswith(_FORMULA_STARTS):
            return f"'{value}"
        case bool() | tuple():
            return _json(value)
        case datetime():
            return value.isoformat()
        case _:
            return value
