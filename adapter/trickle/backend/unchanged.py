"""Finds out that there is nothing to do, without compiling the query or reading any data."""

from __future__ import annotations

from functools import cache

from trickle.delta.snapshot import snapshot
from trickle.delta.stored import Stored, stored
from trickle.frontier import Frontier, Position
from trickle.planner.fingerprint import digest
from trickle.refresh.cycles import member_mark
from trickle.sources.mirror import Mirror
from trickle.spark.clock import read_clock, type_of
from trickle.spark.failures import SparkError
from trickle.spark.lake import Lake
from trickle.spark.outside import Outside
from trickle.spark.views import view_description, view_identity
from trickle.storage.definition import Definition
from trickle.storage.marks import SETTINGS, is_mark
from trickle.storage.moment import Moment
from trickle.syntax.names import TableName


class Lookout:
    """Asks about each source and view once, however many tables share it."""

    def __init__(self, lake: Lake, moment: Moment) -> None:
        self._lake, self._moment = lake, moment
        self._versions: dict[str, Position | None] = {}
        self._outside = Outside(lake)
        self._view = cache(lambda name: view_identity(view_description(lake, TableName.parse(name))))

    def is_unchanged(self, table: Stored, definition: Definition) -> bool:
        frontier = table.frontier
        if (
            not frontier
            or table.distrust
            or not frontier.repeatable
            or frontier.definition != definition.digest
            or SETTINGS not in frontier.functions
        ):
            return False
        try:
            if not all(self._is_at(name, position) for name, position in frontier.sources.items()):
                return False
            if any(self._mark(name) != was for name, was in frontier.cycle.items()):
                return False
            return not self.moved(frontier, definition)
        except SparkError:
            # Compiling the query will name what is missing.
            return False

    def moved(self, frontier: Frontier, definition: Definition) -> list[str]:
        """Its views, functions, settings and readings of the clock that are no longer what they were."""
        lake, clock = self._lake, frontier.clock
        is_plain = frontier.functions.keys() <= {SETTINGS}
        if clock or not is_plain:
            lake.assume(definition.schema, definition.settings)
        now = read_clock(lake, {words: type_of(was) for words, was in clock.items()})
        outside = self._outside if is_plain else Outside(lake)
        bodies = {name: was for name, was in frontier.functions.items() if not is_mark(name)}
        return [
            *(name for name, was in frontier.views.items() if self._view(name) != was),
            *(name for name, was in bodies.items() if digest(outside.functions.body(name)) != was),
            *outside.changed(frontier.functions),
            *(words for words, was in clock.items() if now[words] != was),
        ]

    def _mark(self, name: str) -> str | None:
        table = stored(self._lake, TableName.parse(name))
        return member_mark(table.definition, table.snapshot.position) if table and table.definition else None

    def _is_at(self, name: str, position: Position) -> bool:
        name = position.mirror or name
        if name not in self._versions:
            mirror = Mirror.named(self._lake, name) if position.mirror else None
            is_known = mirror.is_current(self._moment) if mirror else not position.mirror
            latest = snapshot(self._lake, TableName.parse(name)) if is_known else None
            self._versions[name] = self._moment.applied_to(latest).position if latest else None
        return bool((now := self._versions[name]) and now.is_at(position))
