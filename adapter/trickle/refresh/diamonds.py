"""Keeps a table from mixing two versions of a source that it reaches by two paths.

A frontier records the versions behind each stream table that it read. Where they disagree, the tip of the
diamond first has its branches refreshed at shared pins.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import replace

from trickle.frontier import Frontier, Position
from trickle.storage.protocols import Store, Version
from trickle.syntax.names import TableName


class UnalignedError(Exception):
    """The table's `inputs` show different versions of one of the `shared` tables, which it reaches twice."""

    def __init__(self, message: str, inputs: Collection[TableName], shared: Collection[str]) -> None:
        super().__init__(message)
        self.inputs, self.shared = inputs, frozenset(shared)


def bases_of(
    store: Store, tables: Mapping[TableName, Version | None], must_agree: bool
) -> dict[str, Position]:
    """The version of every table behind `tables`, themselves or their mirrors too.

    Raises `UnalignedError`.
    """
    shown: dict[str, list[Position]] = {}
    for name, table in tables.items():
        own = {table.position.mirror or str(name): table.position} if table else {}
        for base, position in {**(table.bases() if table else {}), **own}.items():
            shown.setdefault(base, []).append(position)
    for base, (first, *others) in shown.items() if must_agree else ():
        if other := next((each for each in others if _differ(store, base, first, each)), None):
            raise UnalignedError(
                f"its inputs show {base} at the versions {first.version} and {other.version}",
                list(tables),
                [each for each, positions in shown.items() if len(positions) > 1],
            )
    return {base: positions[0] for base, positions in shown.items()}


def unsure_of_bases(frontier: Frontier) -> Frontier:
    """For a query that runs as it is written, and so reads whatever versions are then the latest."""
    return replace(frontier, bases={name: Position(at.id, None) for name, at in frontier.bases.items()})


def is_as_pinned(store: Store, frontier: Frontier) -> bool:
    """Whether no source has been written since it was pinned."""
    return not any(
        (latest := store.table(TableName.parse(name)).version) and _differ(store, name, at, latest.position)
        for name, at in frontier.sources.items()
    )


def _differ(store: Store, base: str, first: Position, second: Position) -> bool:
    """Versions with only upkeep between them hold the same rows. An unknown one agrees with none."""
    if first.version is None or second.version is None:
        return True
    if first.is_at(second):
        return False
    latest = store.table(TableName.parse(base)).version
    return not (latest and latest.has_same_rows(first, second))
