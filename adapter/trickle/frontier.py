"""A table's read position. It is written in the metadata of the commit that holds the data."""

from __future__ import annotations

import json
import time
import uuid
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from trickle.errors import Code, TrickleError

#: The version of all that the engine stores.
FORMAT = 2
#: The fingerprint of a table that was made empty, to be built later.
UNBUILT = "unbuilt"
#: Start a digest of a `Lineage` whose values may come out otherwise over the same rows: as a sum of floats
#: may, or as uuid() does.
UNSTEADY, VOLATILE = "~", "!"


def check_format(version: object, what: str) -> None:
    if not isinstance(version, int) or version > FORMAT:
        raise TrickleError(
            Code.NEWER_FORMAT,
            f"{what} is in format {version}, and this dbt-trickle reads formats up to {FORMAT}",
            "Upgrade dbt-trickle. Nothing was changed.",
        )


@dataclass(frozen=True)
class Position:
    """One source, as it was read. One that is read with no mirror, and is not Delta, has no id or version."""

    id: str | None
    version: int | None
    #: The type of each column that was used.
    columns: Mapping[str, str] = field(default_factory=dict)
    #: A digest of the commit, since a table that is restored from a copy uses its numbers again.
    commit: str | None = None
    #: The table that was read in its place. The id and the version are then that one's.
    mirror: str | None = None

    def is_at(self, other: Position) -> bool:
        """A commit that was not recorded agrees with any."""
        is_named = self.commit in (None, other.commit) or other.commit is None
        return (self.id, self.version) == (other.id, other.version) and is_named


@dataclass(frozen=True)
class Timings:
    """What refreshes of the table have cost."""

    #: The seconds that the last recompute took, and the bytes that its sources had.
    full: float = 0
    size: int = 0
    #: For the last few changes, how many times longer they took than was estimated.
    corrections: Sequence[float] = field(default_factory=list)
    #: Of the refresh that wrote this: when it began, whether it recomputed, and its estimated seconds.
    started: float = 0
    recomputed: bool = False
    work: float = 0
    #: For the last few changes, the seconds that they took beyond the part that grows with the change.
    overheads: Sequence[float] = field(default_factory=list)
    #: Whether the refresh that wrote this applied changes, and how many in a row had recomputed before it.
    applied: bool = False
    recomputes: int = 0
    #: The seconds that the last recompute without its stages took, and whether it has gone without since.
    plain: float = 0
    bare: bool = False
    #: Whether a recompute has been timed since the changes first were.
    retimed: bool = False


@dataclass(frozen=True)
class Lineage:
    """What a table's rows mean, column by column. `planner/lineage.py` makes it, and gives its law."""

    #: Of all that bears on it from outside the query.
    setting: str
    #: Of all that decides which rows there are.
    rows: str
    #: In the table's order, by their names in lower case.
    columns: Mapping[str, str]
    #: In the order in which the digests count them.
    sources: Sequence[str]
    #: The kind and digest of each filter, join and so on, by which an edit is put into words.
    steps: Sequence[str]

    def has_rows_of(self, other: Lineage) -> bool:
        return (self.setting, self.rows) == (other.setting, other.rows)

    def within(self, other: Lineage | None) -> dict[str, str] | None:
        """For each of its columns, one of `other` that has its values. None unless there is one for all."""
        if other is None or not self.has_rows_of(other):
            return None
        by_value = {value: name for name, value in other.columns.items() if not value.startswith(VOLATILE)}
        found = {
            name: name if other.columns.get(name) == value else by_value.get(value, "")
            for name, value in self.columns.items()
        }
        return found if all(found.values()) else None

    def alike(self, other: Lineage) -> list[str] | None:
        """The columns that are the same bag in both, over the same sources. None if not even the rows are."""
        marks = (UNSTEADY, VOLATILE)
        if not self.has_rows_of(other) or self.rows.startswith(marks):
            return None
        same = (name for name, value in self.columns.items() if other.columns.get(name) == value)
        return [name for name in same if not self.columns[name].startswith(marks)]


@dataclass(frozen=True)
class Frontier:
    #: What the table's rows mean. Changes are applied only under the same fingerprint.
    fingerprint: str
    #: For the stream table itself, also the sources that it reads through its stages.
    sources: Mapping[str, Position]
    #: The value of each expression that reads the clock, as a literal.
    clock: Mapping[str, str] = field(default_factory=dict)
    #: A digest of the definition that was compiled, and of each view and function that it used.
    definition: str = ""
    views: Mapping[str, str] = field(default_factory=dict)
    functions: Mapping[str, str] = field(default_factory=dict)
    #: Whether the same sources and clock are sure to give the same rows.
    repeatable: bool = True
    #: Why every refresh is a recompute.
    reason: str | None = None
    #: The measurements of the sources from which the plan was made.
    profiles: Mapping[str, Any] = field(default_factory=dict)
    timings: Timings = field(default_factory=Timings)
    #: Every table behind its sources, and those themselves, as it has seen them.
    bases: Mapping[str, Position] = field(default_factory=dict)
    #: A mark of the definition and the columns of each member of its cycle.
    cycle: Mapping[str, str] = field(default_factory=dict)
    #: Whether changes have been skipped since the last recompute.
    skipped: bool = False
    #: How many refreshes have committed before this one.
    refreshes: int = 0
    #: The fence: Delta drops a write whose counter is not above the table's.
    counter: int = 0
    #: Tells this write from a rival's with the same counter.
    token: str = ""
    #: The table's own version that the write was computed against; None for a new table.
    read_version: int | None = None
    lineage: Lineage | None = None
    #: The columns that, taken together, are the same bag after this write as at `read_version`.
    kept: Sequence[str] | None = None
    #: How the clock has it recomputed, though it is incremental.
    ticks: str | None = None

    @property
    def is_built(self) -> bool:
        return self.fingerprint != UNBUILT

    def keeps(self, columns: Iterable[str]) -> bool:
        """Whether its write changed nothing for a reader of only `columns`."""
        return self.kept is not None and set(self.kept).issuperset(map(str.lower, columns))

    def reads_as(self, other: Frontier) -> bool:
        """Whether the two stand for the same query over the same sources, so that no commit is due."""
        parts = ("sources", "clock", "reason", "definition", "views", "functions", "cycle", "lineage")
        return all(getattr(self, part) == getattr(other, part) for part in parts)

    def fenced(self, old: Frontier | None, read_version: int | None) -> Frontier:
        """To be committed after `old`, by a write that was computed against `read_version`."""
        return replace(
            self,
            # Numbering by a version would let a rival that read the same frontier apply its changes again.
            counter=old.counter + 1 if old else time.time_ns() // 1_000_000,
            refreshes=old.refreshes + 1 if old else 0,
            token=uuid.uuid4().hex,
            read_version=read_version,
        )

    def dumps(self) -> str:
        return json.dumps({"trickle": FORMAT, **asdict(self)}, separators=(",", ":"))

    @classmethod
    def loads(cls, metadata: object) -> Frontier | None:
        """None if `metadata` is someone else's."""
        if not isinstance(metadata, str) or not metadata.startswith('{"trickle":'):
            return None
        stored = json.loads(metadata)
        check_format(stored.pop("trickle"), "The table's frontier")
        for part in ("sources", "bases"):
            stored[part] = {name: Position(**position) for name, position in stored[part].items()}
        lineage = stored.get("lineage") and Lineage(**stored["lineage"])
        return cls(**{**stored, "timings": Timings(**stored["timings"]), "lineage": lineage})
