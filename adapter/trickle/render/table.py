"""Records laid out for a terminal."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from datetime import datetime
from textwrap import fill
from typing import Any

from tabulate import tabulate

_WIDEST_LINE, _NARROWEST_CELL = 120, 30
_LEAST_NEEDED = """model refresh_mode estimated_seconds initiated_by consecutive_errors last_refresh_at
    schedule pending_sources effective_mode method""".split()

Cells = Sequence[Mapping[str, str]]


def as_table(names: Sequence[str], rows: Sequence[Mapping[str, object]], width: int | None = None) -> str:
    """One line for each record, less the columns that none fills. A lone wide record reads downwards.

    `width` is that of a terminal.
    """
    if not rows:
        return "(none)"
    if len(rows) == 1 and "steps" in names:
        return _with_steps(names, rows[0])
    cells = [{name: _text(row[name]) for name in names} for row in rows]
    shown = [name for name in names if any(row[name] for row in cells)]
    across = _across(shown, cells, rows[0], shown)
    if len(rows) > 1:
        return across if not width or _width(across) <= width else _narrowed(shown, cells, rows[0], width)
    if _width(across) <= (width or _WIDEST_LINE) and across.count("\n") == 2:
        return across
    return tabulate([[name, cells[0][name]] for name in shown], tablefmt="plain", disable_numparse=True)


def _across(names: Sequence[str], cells: Cells, first: Mapping[str, object], headers: Sequence[str]) -> str:
    aligned = ["right" if type(first[name]) in (int, float) else "left" for name in names]
    lines = [[row[name] for name in names] for row in cells]
    return tabulate(lines, headers, colalign=aligned, disable_numparse=True)


def _narrowed(names: Sequence[str], cells: Cells, first: Mapping[str, object], width: int) -> str:
    """Headers and long cells take several lines, and then the least needed columns go."""
    room = max(_NARROWEST_CELL, width // 3)
    cells = [{name: _folded(cell, room) for name, cell in row.items()} for row in cells]
    spare = [name for name in _LEAST_NEEDED if name in names]
    for count in range(len(spare) + 1):
        kept = [name for name in names if name not in spare[:count]]
        text = _across(kept, cells, first, [name.replace("_", "\n") for name in kept])
        if _width(text) <= width:
            break
    return text + (f"\n\nLeft out for width: {', '.join(spare[:count])}." if count else "")


def _width(text: str) -> int:
    return max(map(len, text.splitlines()))


def _folded(cell: str, width: int) -> str:
    """A name is never cut, so that it can be copied."""
    folded = (fill(line, width, break_long_words=False, break_on_hyphens=False) for line in cell.split("\n"))
    return "\n".join(folded)


def _with_steps(names: Sequence[str], row: Mapping[str, Any]) -> str:
    """SQL is too long for a cell, so it follows the record and a table of the steps' figures."""
    steps, figures = row["steps"], ("table", "purpose", "seconds", "rows", "files")
    return "\n\n".join(
        [
            as_table([name for name in names if name != "steps"], [row]),
            as_table(figures, steps) if steps else "The next refresh has no change to apply.",
            *(f"-- {_text(step['purpose'])}\n{_text(step['sql'])}" for step in steps),
        ]
    )


def _text(value: object) -> str:
    match value:
        case None:
            return ""
        case bool():
            return "yes" if value else "no"
        case float():
            return f"{value:.1f}"
        case datetime():
            return f"{value:%Y-%m-%d %H:%M:%S}"
        case tuple():
            return "\n".join(map(_text, value))
        case dict():
            parts = {name: _text(part).replace("\n", ", ") for name, part in value.items()}
            return "; ".join(f"{name}: {part}" for name, part in parts.items() if part)
        case _:
            return printable(str(value))


def printable(text: str) -> str:
    """Rows and errors quote the user's data, which must not steer the terminal."""
    return "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in text)
