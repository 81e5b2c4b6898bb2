"""A stream table or a stage as it stands: its definition, its frontier, and whether that can be trusted."""

from __future__ import annotations

from dataclasses import dataclass

from trickle.delta import writes
from trickle.delta.commits import Commit
from trickle.delta.layout import MAPPING, can_have_feed
from trickle.delta.snapshot import FEED, Snapshot, snapshot
from trickle.errors import Code, TrickleError
from trickle.frontier import Frontier
from trickle.spark.lake import Lake
from trickle.storage.definition import PROPERTY, Definition
from trickle.syntax.names import TableName


@dataclass(frozen=True)
class Stored:
    snapshot: Snapshot
    #: None for a stage, and for a plain table.
    definition: Definition | None
    #: The latest frontier in the log, and the commit that holds it.
    frontier: Frontier | None
    commit: Commit | None
    #: Someone else's write that the frontier knows nothing of.
    intruder: Commit | None

    @classmethod
    def of(cls, table: Snapshot) -> Stored:
        if cls not in table.memo:
            table.memo[cls] = cls._from_log(table)
        known: Stored = table.memo[cls]
        return known

    @classmethod
    def _from_log(cls, table: Snapshot) -> Stored:
        text = table.properties.get(PROPERTY)
        definition = Definition.loads(text, table.name) if text else None
        frontier = own = intruder = None
        for commit in table.commits():
            if frontier and (frontier.read_version is None or commit.version <= frontier.read_version):
                break
            # An automatic compaction repeats the metadata of the write before it.
            if (
                not frontier
                and not commit.actions.rearranges
                and (frontier := Frontier.loads(commit.metadata))
            ):
                own = commit
            elif commit.changes_data or commit.reshapes:
                intruder = intruder or commit
                if not text and not frontier:
                    break
        return cls(table, definition, frontier, own, intruder)

    @property
    def is_built(self) -> bool:
        return self.frontier is None or self.frontier.is_built

    @property
    def is_clone(self) -> bool:
        """Whether it is not ours yet, and may lean on files that another table's VACUUM deletes."""
        return not self.definition and any(commit.actions.borrows for commit in self.snapshot.commits())

    def has_layout_of(self, definition: Definition) -> bool:
        if self.definition:
            return self.definition.layout == definition.layout
        return ([name.lower() for name in self.snapshot.partitions], [], None) == definition.layout

    @property
    def distrust(self) -> str | None:
        """Why the rows may not be those that the frontier stands for."""
        if self.frontier is None:
            return "the table's log holds no frontier"
        return f"someone else wrote to the table in {self.intruder}" if self.intruder else None


def stored(lake: Lake, name: TableName) -> Stored | None:
    """None unless `name` is a Delta table."""
    table = snapshot(lake, name)
    return Stored.of(table) if table else None


def stream_table(lake: Lake, name: TableName) -> tuple[Stored, Definition]:
    found = stored(lake, name)
    if found is None or found.definition is None:
        raise TrickleError(
            Code.UNKNOWN_TABLE,
            "This is not a stream table" if lake.entry(name) else "There is no such table",
            "Check the name against the status of all tables, or create it with `dbt run`.",
            str(name),
        )
    return found, found.definition


def store_definition(lake: Lake, table: Stored, definition: Definition) -> None:
    """Writes the definition, and the properties that it asks for, if they are not the table's."""
    old = table.definition
    if old == definition:
        _mend(lake, table.snapshot, definition)
        return
    asked, name = definition.config.tblproperties, table.snapshot.name
    was = old.config.tblproperties if old else {}
    changed = {key: value for key, value in asked.items() if was.get(key) != value}
    for key in [key for key in asked if key.startswith(writes.CONSTRAINT)]:
        if changed.pop(key, None) or key not in table.snapshot.properties:
            lake.run(writes.unset_properties(name, [key]))
            lake.run(writes.add_constraint(name, key, asked[key]))
    if old and old.layout == definition.layout and old.query != definition.query:
        _resume_feed(lake, table.snapshot, definition)
        if definition.config.cluster_by:
            # A kill while it took new columns may have left that off.
            lake.run(writes.cluster_by(name, definition.config.cluster_by))
    lake.run(writes.set_properties(name, {**changed, PROPERTY: definition.dumps(name)}))
    if removed := sorted(was.keys() - asked.keys()):
        lake.run(writes.unset_properties(name, removed))


def _mend(lake: Lake, table: Snapshot, definition: Definition) -> None:
    """Puts back what an edit that failed, or was killed, had taken off the table."""
    has = {key.lower().replace("`", "") for key in table.properties}
    for key, condition in definition.config.tblproperties.items():
        if key.startswith(writes.CONSTRAINT) and key.lower().replace("`", "") not in has:
            lake.run(writes.add_constraint(table.name, key, condition))
    _resume_feed(lake, table, definition)


def _resume_feed(lake: Lake, table: Snapshot, definition: Definition) -> None:
    name, config = table.name, definition.config
    is_chosen = FEED.lower() in map(str.lower, config.tblproperties)
    may_be_paused = table.properties.get(MAPPING, "none") != "none" and not (table.has_feed or is_chosen)
    if may_be_paused and can_have_feed(lake.struct_of(f"SELECT * FROM {name.sql}").names):
        lake.run(writes.set_properties(name, {FEED: "true"}))


def drop_stale_constraints(lake: Lake, table: Stored, definition: Definition) -> bool:
    """Whether it had any that `definition` no longer asks for. The new rows may break them."""
    was = table.definition.config.tblproperties if table.definition else {}
    asked, has = definition.config.tblproperties, {key.lower() for key in table.snapshot.properties}
    ours = (key for key in was if key.startswith(writes.CONSTRAINT) and key.lower() in has)
    if stale := [key for key in ours if was[key] != asked.get(key)]:
        lake.run(writes.unset_properties(table.snapshot.name, stale))
    return bool(stale)
