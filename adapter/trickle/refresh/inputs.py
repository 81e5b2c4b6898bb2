"""The tables that one refresh reads, each at one version. Each range of changes is read once."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace

from trickle.frontier import Frontier, Position
from trickle.operators.interval import Change, Pins
from trickle.planner.analysis import Sources
from trickle.records import Cause
from trickle.storage.protocols import Used, Version, Workspace
from trickle.storage.values import Gap, Logged
from trickle.syntax.names import TableName

_COMPARED_BYTES = 512 << 10


class Inputs:
    def __init__(self, workspace: Workspace, used: Sources, clock: Mapping[str, str]) -> None:
        self.workspace, self.clock = workspace, clock
        #: None for a table that has no versions.
        self.versions: dict[TableName, Version | None] = {}
        self._used = {table: dict(columns) for table, columns in used.items()}
        self._numbers: dict[TableName, int | None] = {}
        self._small: set[TableName] = set()
        self._changes: dict[tuple[TableName, range], Change | Gap | None] = {}
        self._mirrors: dict[TableName, TableName] = {}
        self.steps = workspace.steps(Pins(self._numbers, self._small, clock, self._mirrors))

    def pin(self, name: TableName, version: Version | None, used: Used | None = None) -> None:
        self.versions[name], self._numbers[name] = version, version.position.version if version else None
        (self._small.add if version and version.small else self._small.discard)(name)
        self._used.setdefault(name, {}).update(used or {})
        if version and version.position.mirror:
            self._mirrors[name] = TableName.parse(version.position.mirror)
        if version:
            self.workspace.offer(version, self._used[name])

    def pin_edited(self, name: TableName, version: Version | None) -> None:
        """A small source is only scanned, but a table that counts as small is compared row by row."""
        self.pin(name, version)
        if version and version.size > _COMPARED_BYTES:
            self._small.discard(name)

    def hand_over(self, stage: TableName, change: Change | None) -> None:
        """What the commit at which `stage` is pinned did, so that its readers need not read that back."""
        if (number := self._numbers[stage]) is not None:
            self._changes[stage, range(number, number + 1)] = change

    def positions(self, tables: Iterable[TableName]) -> dict[str, Position]:
        def position(name: TableName) -> Position:
            version, columns = self.versions[name], {n: type.sql for n, type in self._used[name].items()}
            return replace(version.position if version else Position(None, None), columns=columns)

        return {str(name): position(name) for name in tables}

    def logged(self, name: TableName, old: Frontier) -> Logged | Gap | None:
        version = self.versions[name]
        if version is None:
            return Gap(Cause.SOURCE, f"{name} has no versions")
        return version.logged(old.sources.get(str(name)), self._used[name])

    def change(self, name: TableName, old: Frontier) -> Change | Gap | None:
        """None if nothing that is read has changed."""
        version, logged = self.versions[name], self.logged(name, old)
        if not isinstance(logged, Logged):
            return logged
        if version and (name, logged.versions) not in self._changes:
            self._changes[name, logged.versions] = version.changes(self.steps, logged, self._used[name])
        return self._changes[name, logged.versions]

    def count(self, name: TableName, old: Frontier) -> int | None:
        """How many rows came or went in the columns that are read; None at a gap."""
        change = self.change(name, old)
        return None if isinstance(change, Gap) else change.count if change else 0

    def saw_removals(self, tables: Collection[TableName]) -> bool:
        """Whether a change that was read from one of `tables` took rows away."""
        changes = (change for (name, _), change in self._changes.items() if name in tables)
        return any(isinstance(change, Change) and not change.only_inserts for change in changes)
