"""Puts a mirror in the place of each source that is not a Delta table, and drops those that nobody reads."""

from __future__ import annotations

import threading
from collections.abc import Mapping
from dataclasses import replace
from functools import cache

from trickle.config import Mode, SourceOptions
from trickle.delta.snapshot import Snapshot, snapshot
from trickle.delta.source import DeltaVersion
from trickle.errors import Code, TrickleError
from trickle.frontier import Position
from trickle.operators.interval import Change, Steps
from trickle.operators.operator import Operator, walk
from trickle.operators.scan import Scan
from trickle.planner.profile import Profile
from trickle.records import Cause
from trickle.sources.kinds import origin_of
from trickle.sources.mirror import MIRROR_OF, PREFIX, Mirror, can_store
from trickle.spark.failures import SparkError
from trickle.spark.lake import Lake
from trickle.state.state import State
from trickle.storage import locks
from trickle.storage.compiled import Compiled
from trickle.storage.marks import SETTINGS, read_mark
from trickle.storage.moment import Moment
from trickle.storage.protocols import Used, Version
from trickle.storage.values import Gap, Logged, RivalError
from trickle.syntax.expressions import function_name
from trickle.syntax.names import TableName

_BAD_FILE = (
    "The table is as it was. Complete, correct or remove the file, and refresh again. "
    "To read malformed records as NULLs, give the source the option mode 'PERMISSIVE'."
)

#: The mirrors of each refresh that is running in this process. No frontier may name them yet.
_in_use: dict[TableName, set[TableName]] = {}
_guard = threading.Lock()


class Mirrored(DeltaVersion):
    """A source at a version of its mirror."""

    def __init__(self, lake: Lake, table: Snapshot, mirror: Mirror) -> None:
        super().__init__(lake, table)
        self.mirror, self.name = mirror, mirror.origin.name
        self.position = replace(self.position, mirror=str(mirror.name))

    def followed(self, is_asked: bool) -> DeltaVersion:
        return self

    def logged(self, since: Position | None, used: Used) -> Logged | Gap | None:
        if since is None or since.id != self.position.id:
            return Gap(Cause.SOURCE, f"{self.name} has a new mirror, from which its changes are followed")
        return super().logged(since, used)


class Unmirrored:
    """A source that no refresh has copied yet, for those who only look."""

    position, size, files, small = Position(None, None), 0, 0, False

    def __init__(self, mirror: Mirror) -> None:
        self.mirror, self.name = mirror, mirror.origin.name

    def bases(self) -> Mapping[str, Position]:
        return {}

    def followed(self, is_asked: bool) -> Version:
        return self

    def profile(self, used: Used) -> Profile:
        return Profile(0, small=True)

    def logged(self, since: Position | None, used: Used) -> Gap:
        return Gap(Cause.SOURCE, f"{self.name} has no mirror yet")

    def changes(self, steps: Steps, logged: Logged, used: Used) -> Change | Gap | None:
        return self.logged(None, used)

    def count_changes(self, since: Position | None, ceiling: int) -> int | None:
        return None

    def has_same_rows(self, first: Position, second: Position) -> bool:
        return False


def with_mirrors(lake: Lake, schema: str, compiled: Compiled) -> Compiled:
    """As they stand. A query that is recomputed in any case reads its sources themselves."""
    definition, found = compiled.definition, dict[TableName, Version]()
    if compiled.refusal or definition.config.refresh_mode is Mode.FULL or all(compiled.tables.values()):
        return compiled
    if compiled.analysis and any(map(_names_files, walk(compiled.analysis.root))):
        return compiled
    given = definition.config.source_options.items()
    options = {TableName.parse(name, definition.schema).lowered(): each for name, each in given}
    settings = sorted(definition.settings.items()), read_mark(compiled.marks[SETTINGS])[1].content
    for name, used in compiled.used.items():
        own = SourceOptions.read(options.get(name.lowered(), {}))
        is_copied = compiled.tables[name] is None and all(map(can_store, used.values()))
        origin = origin_of(lake, name, own) if is_copied else None
        if origin and origin.can_stand_in(used, _scans_of(name, compiled)):
            mirror = Mirror.of(origin, own, schema, (settings, origin.traits(used)))
            table = mirror.with_columns(used)
            found[name] = Mirrored(lake, table, mirror) if table else Unmirrored(mirror)
    tables = {**compiled.tables, **found}
    return replace(compiled, tables=tables) if all(tables.values()) else compiled


def _scans_of(table: TableName, compiled: Compiled) -> int:
    """Spark reads a CTE anew for each of its readers."""

    @cache
    def below(operator: Operator) -> int:
        return (
            int(operator.table == table) if isinstance(operator, Scan) else sum(map(below, operator.inputs))
        )

    return below(compiled.analysis.root) if compiled.analysis else 0


def _names_files(operator: Operator) -> bool:
    """`input_file_name()` and its like would speak of the mirror's files."""
    calls = (function_name(node) for each in operator.expressions for node in each.walk())
    return any(name.startswith("input_file_") for name in calls)


def caught_up(lake: Lake, reader: TableName, compiled: Compiled, moment: Moment, whole: bool) -> Compiled:
    """With each mirror brought up to its source. They are kept for `reader` until `let_go`."""
    mirrors = {
        name: at.mirror for name, at in compiled.tables.items() if isinstance(at, Mirrored | Unmirrored)
    }
    if not mirrors:
        return compiled
    with _guard:
        _in_use[reader] = {mirror.name for mirror in mirrors.values()}
    tables, notes = dict(compiled.tables), []
    for name, mirror in mirrors.items():
        try:
            table, read_whole = mirror.caught_up(compiled.used[name], moment, whole)
        except SparkError as error:
            if error.incidental or error.hint or not error.condition.startswith("FAILED_READ_FILE"):
                raise
            if error.condition.endswith("FILE_NOT_EXIST"):
                raise RivalError from error
            raise TrickleError(
                Code.REFRESH_FAILED, f"A file of {name} cannot be read: {error}", _BAD_FILE
            ) from error
        tables[name] = Mirrored(lake, table, mirror)
        notes += [f"read {name} whole to find its changes"] if read_whole else []
    return replace(compiled, tables=tables, notes=tuple(notes))


def let_go(reader: TableName) -> None:
    with _guard:
        _in_use.pop(reader, None)


def drop_mirrors(lake: Lake, state: State, done: TableName) -> None:
    """Those that no stream table reads. `done` has ended its refresh, or is gone."""
    let_go(done)
    found = [entry.name for entry in lake.entries(TableName(state.schema, ""), f"{PREFIX}*")]
    found = [name for name in found if (table := snapshot(lake, name)) and MIRROR_OF in table.properties]
    with _guard:
        # Noted first: a refresh that ends meanwhile has by then put its mirrors in its frontier.
        running = set().union(*_in_use.values())
    frontiers = [table.frontier for table, _, _ in state.tables(lake) if table.frontier] if found else []
    read = {position.mirror for frontier in frontiers for position in frontier.sources.values()}
    for name in found:
        if str(name) not in read and name not in running:
            with locks.turn(name, quietly=True):
                with _guard:
                    is_taken = any(name in each for each in _in_use.values())
                if not is_taken:
                    lake.drop(name)
