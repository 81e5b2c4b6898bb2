"""The result of a query. Unlike a record's, its numbers are shown with every digit."""

from __future__ import annotations

import json
from collections.abc import Sequence
from decimal import Decimal

from tabulate import tabulate

from trickle.render.formats import Format, as_csv
from trickle.render.table import printable


def render_rows(names: Sequence[str], objects: Sequence[str], format: Format) -> str:
    """`objects` has each row as a JSON object."""
    if format is Format.JSON:
        return f"[{', '.join(objects)}]"
    rows = [json.loads(each, parse_float=Decimal) for each in objects]
    if format is Format.CSV:
        return as_csv(names, [{name: _flat(row[name]) for name in names} for row in rows])
    lines = [[printable(_text(row[name])) for name in names] for row in rows]
    is_number = [any(type(row[name]) in (int, Decimal) for row in rows) for name in names]
    aligned = ["right" if each else "left" for each in is_number] if rows else None
    return tabulate(lines, [*map(printable, names)], colalign=aligned, disable_numparse=True)


def _flat(value: object) -> object:
    return _json(value) if isinstance(value, list | dict) else value


def _text(value: object) -> str:
    return value if isinstance(value, str) else "NULL" if value is None else _json(value)


def _json(value: object) -> str:
    """Python's own writer cannot print a decimal as a number."""
    match value:
        case list():
            return f"[{', '.join(map(_json, value))}]"
        case dict():
            return f"{{{', '.join(f'{_json(key)}: {_json(each)}' for key, each in value.items())}}}"
        case Decimal():
            return str(value)
        case _:
            return json.dumps(value, ensure_ascii=False)
