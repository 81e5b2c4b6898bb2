"""A hidden Delta table that holds what its readers use of a source which cannot be read again as it was.

Like a stage, it commits its rows together with a frontier, behind the fence. That frontier has one source:
where that stood, and the columns that were filled from it.
"""

from __future__ import annotations

import json
import re
from collections import deque
from collections.abc import Collection, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from datetime import datetime

from trickle.config import SourceOptions
from trickle.delta import writes
from trickle.delta.layout import MAPPING, can_have_feed, needs_mapping
from trickle.delta.snapshot import FEED, Snapshot
from trickle.delta.stored import Stored, stored
from trickle.delta.upkeep import keep_up
from trickle.delta.workspace import SparkWorkspace
from trickle.errors import Code, TrickleError
from trickle.frontier import Frontier, Position
from trickle.operators.interval import Pins, Steps
from trickle.operators.operator import derived
from trickle.planner.fingerprint import digest
from trickle.sources.kinds import origin_of
from trickle.sources.origin import Copy, Origin, Update
from trickle.spark.lake import Lake, ensure_schema
from trickle.spark.schemas import padded_type, schema_from
from trickle.storage import locks
from trickle.storage.moment import Moment
from trickle.storage.values import RivalError
from trickle.syntax.names import TableName, quote_name
from trickle.syntax.types import DataType

PREFIX, MIRROR_OF = "mirror_", "trickle.mirrorOf"
_NOWHERE = Position(None, None)

#: For the latest reads of a source: the run, the mirror's id, whether all of it was asked for, and was read.
_reads: deque[tuple[object, str, bool, bool]] = deque(maxlen=2000)


def can_store(type: DataType) -> bool:
    return type.stored == type and type.kind != "void" and all(can_store(each) for _, each in type.fields)


class Mirror:
    def __init__(self, lake: Lake, name: TableName, origin: Origin, options: SourceOptions) -> None:
        self._lake, self.name, self.origin, self._options = lake, name, origin, options

    @classmethod
    def of(cls, origin: Origin, options: SourceOptions, schema: str, meaning: object) -> Mirror:
        """`meaning` is all that decides which rows the source gives, such as the time zone."""
        stem = "_".join(re.findall(r"[a-z0-9]+", origin.name.table.lower()))[-30:]
        name = TableName(schema, f"{PREFIX}{stem}_{digest(str(origin.name), meaning)[:12]}")
        return cls(origin.lake, name, origin, options)

    @classmethod
    def named(cls, lake: Lake, name: str) -> Mirror | None:
        """None if it is gone, or its source is."""
        found = stored(lake, TableName.parse(name))
        if found is None or MIRROR_OF not in found.snapshot.properties:
            return None
        about = json.loads(found.snapshot.properties[MIRROR_OF])
        options = SourceOptions.read(about["options"])
        origin = origin_of(lake, TableName.parse(about["source"]), options)
        return cls(lake, found.snapshot.name, origin, options) if origin else None

    def with_columns(self, columns: Mapping[str, DataType]) -> Snapshot | None:
        """As it stands, if it has been filled with these."""
        found = stored(self._lake, self.name)
        at = _read_at(found)
        is_filled = at and all(n in at.columns and self._fits(at.columns[n], n) for n in columns)
        return found.snapshot if found and is_filled else None

    def is_current(self, moment: Moment | None = None) -> bool | None:
        """Whether it has all of the source's changes, as of `moment`. None if only reading would tell."""
        found = stored(self._lake, self.name)
        if found is None or (at := _read_at(found)) is None:
            return False
        if moment and moment.has(self.name):
            return True
        if (now := self.origin.position()) is not None:
            return now.is_at(at)
        return True if moment and _reads_in(moment, found) else None

    def count_unread(self) -> int | None:
        """How many rows came or went in the source since it was written. None if it must be loaded anew."""
        found = stored(self._lake, self.name)
        at = _read_at(found)
        if found is None or at is None or not all(self._fits(type, n) for n, type in at.columns.items()):
            return None
        with self._copy(found, at.columns) as copy:
            return self.origin.update(copy, at, self.origin.position()).count()

    def unread_since(self) -> datetime | None:
        return self.origin.changed_at(at) if (at := _read_at(stored(self._lake, self.name))) else None

    def caught_up(self, columns: Collection[str], moment: Moment, whole: bool) -> tuple[Snapshot, bool]:
        """Filled with `columns` as of `moment`, and whether that took reading all of the source.

        With `whole`, that is done even where it could be spared.
        """
        with locks.turn(self.name, quietly=True):
            found = stored(self._lake, self.name)
            with locks.turn_on_disk(found.snapshot.folder if found else None) as waited:
                found = stored(self._lake, self.name) if waited else found
                at, kept = _read_at(found), self._kept(_read_at(found), columns)
                if not (found and at and at.columns.items() >= kept.items()):
                    found = self._written(self._shaped(found, kept), kept, None, moment, whole=True)
                elif whole and not any(asked for asked, _ in _reads_in(moment, found)):
                    found = self._written(found, kept, at, moment, whole=True)
                elif not self.is_current(moment):
                    found = self._written(found, kept, at, moment, whole=False)
                pinned = _read_at(Stored.of(moment.applied_to(found.snapshot)))
                if not (pinned and pinned.columns.items() >= kept.items()):
                    # At that version, a column was not filled.
                    moment.release(self.name)
                return moment.applied_to(found.snapshot), any(read for _, read in _reads_in(moment, found))

    def _written(
        self, found: Stored, kept: Mapping[str, str], at: Position | None, moment: Moment, whole: bool
    ) -> Stored:
        """With no `at`, it is overwritten."""
        lake, origin, now = self._lake, self.origin, self.origin.position()
        new = replace(now or _NOWHERE, columns=kept)
        frontier = Frontier(self.name.table, {str(origin.name): new})
        frontier = frontier.fenced(found.frontier, found.snapshot.version)
        with self._copy(found, kept) as copy:
            if at is None:
                update = Update(origin.load(copy, now), read_whole=True)
            else:
                update = origin.update(copy, None if whole else at, now)
            if update.statement or new != at:
                writes.commit(lake, update.statement or writes.nothing(self.name), frontier)
                after = stored(lake, self.name)
                if (
                    not (after and after.frontier and after.frontier.token == frontier.token)
                    or after.intruder
                ):
                    raise RivalError
                keep_up(lake, found := after)
        moment.release(self.name)
        _reads.append((moment.run, found.snapshot.id, whole, update.read_whole))
        return found

    def _shaped(self, found: Stored | None, kept: Mapping[str, str]) -> Stored:
        """With a column for each of `kept`. It keeps its id where it can, so that its other readers go on."""
        lake, wanted = self._lake, {**self.origin.own_columns, **kept}
        names = [*kept, *(field for name in kept for field in self._columns[name][0].field_names())]
        about = json.dumps({"source": str(self.origin.name), "options": self._options.given()})
        features = {
            FEED: str(can_have_feed(kept)).lower(),
            **({MAPPING: "name"} if needs_mapping(names) else {}),
        }
        has = {name: declared for name, (_, declared) in _declared(lake, self.name).items()} if found else {}
        lacking = {name: type for name, type in wanted.items() if has.get(name) != type}
        is_taken = not set(map(str.lower, has)).isdisjoint(map(str.lower, lacking))
        if found and not is_taken and MAPPING in features and MAPPING not in found.snapshot.properties:
            lake.run(writes.set_properties(self.name, {MAPPING: "name"}))
            found = stored(lake, self.name)
        if found is None or is_taken or not found.snapshot.properties.items() >= features.items():
            ensure_schema(lake, self.name.schema)
            properties = {
                **features,
                MIRROR_OF: about.replace("$", "\\u0024"),
                "delta.checkpointInterval": "50",
            }
            clauses = f"({_listed(wanted)}) USING delta {writes.tblproperties(properties)}"
            lake.run(f"CREATE OR REPLACE TABLE {self.name.sql} {clauses}")
        elif lacking:
            if "timestamp_ntz" in " ".join(lacking.values()).lower():
                # Delta turns this on for a new table, but refuses to for a new column.
                lake.run(writes.set_properties(self.name, {"delta.feature.timestampNtz": "supported"}))
            lake.run(f"ALTER TABLE {self.name.sql} ADD COLUMNS ({_listed(lacking)})")
        if (shaped := stored(lake, self.name)) is None:
            raise RivalError
        return shaped

    def _kept(self, at: Position | None, columns: Collection[str]) -> dict[str, str]:
        """The declared type of each column to keep: the new, and the old that the source still has."""
        spelled = {name.lower(): name for name, (type, _) in self._columns.items() if can_store(type)}
        if lacking := [name for name in self.origin.needs() if name.lower() not in spelled]:
            cause = f"The options of {self.origin.name} name `{lacking[0]}`, which is no column of it"
            raise TrickleError(Code.INVALID_CONFIG, cause, f"Use any of {', '.join(spelled.values())}.")
        if not spelled.keys() >= set(map(str.lower, columns)):
            # It has changed since the query was compiled.
            raise RivalError
        wanted = [*(at.columns if at else ()), *columns, *self.origin.needs()]
        names = [spelled[name.lower()] for name in wanted if name.lower() in spelled]
        return {name: self._columns[name][1] for name in names or [*spelled.values()][:1]}

    def _fits(self, declared: str, name: str) -> bool:
        return name in self._columns and self._columns[name][1] == declared

    @derived
    def _columns(self) -> Mapping[str, tuple[DataType, str]]:
        return _declared(self._lake, self.origin.name)

    @contextmanager
    def _copy(self, found: Stored, kept: Collection[str]) -> Iterator[Copy]:
        lake = self._lake
        with closing(SparkWorkspace(lake)) as workspace, ExitStack() as views:
            steps = Steps(workspace, Pins({self.name: found.snapshot.version}))
            names = {steps.names.column(name, self._columns[name][0]): name for name in kept}
            yield Copy(lake, self.name, names, tuple(_declared(lake, self.name)), steps, views)


def _read_at(found: Stored | None) -> Position | None:
    """Where its source stood. None if its rows cannot be trusted."""
    return (
        next(iter(found.frontier.sources.values()))
        if found and found.frontier and not found.distrust
        else None
    )


def _reads_in(moment: Moment, found: Stored) -> list[tuple[bool, bool]]:
    return [each[2:] for each in _reads.copy() if each[:2] == (moment.run, found.snapshot.id)]


def _declared(lake: Lake, table: TableName) -> dict[str, tuple[DataType, str]]:
    """Each column's type, and how to declare it. Spark pads what it compares with a CHAR column."""
    struct = lake.struct_of(f"SELECT * FROM {table.sql}")
    pairs = zip(struct, schema_from(struct), strict=True)
    return {name: (type, padded_type(field) or type.sql) for field, (name, type) in pairs}


def _listed(columns: Mapping[str, str]) -> str:
    return ", ".join(f"{quote_name(name)} {type}" for name, type in columns.items())
