"""`renamed_from`: moves a stream table to another name, with all that the state schema knows of it.

The catalog's rename is the one step that counts. Before it, the table's definition is made to hold under both
names. After it, the rest follows in steps that can be repeated, and the last takes the old name away.
"""

from __future__ import annotations

import logging
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path
from urllib.parse import unquote, urlparse

from trickle.backend.compiling import compile_query
from trickle.backend.former import former_table, named_beside
from trickle.backend.store import SparkStore
from trickle.delta import writes
from trickle.delta.stored import Stored, stored, stream_table
from trickle.errors import Code, TrickleError
from trickle.planner.plan import stage_prefix
from trickle.refresh import run
from trickle.refresh.request import Request
from trickle.spark.failures import SparkError
from trickle.spark.lake import Kind, Lake
from trickle.state.controls import Control
from trickle.state.state import State
from trickle.storage import locks
from trickle.storage.definition import PROPERTY, Definition
from trickle.storage.values import Standing
from trickle.syntax.names import TableName, quote_name, quote_text

_log = logging.getLogger(__name__)

#: The metastore renames a table by moving its folder, which these do by copying each file.
_OBJECT_STORES = ("s3", "s3a", "s3n", "gs", "wasb", "wasbs")

_MOST_TRIES = 5


def after_move(lake: Lake, state: State, name: TableName, definition: Definition) -> Definition:
    """`definition` without its `renamed_from`, once that has been carried out."""
    if (given := definition.config.renamed_from) is None:
        return definition
    with locks.turn(name):
        owner = definition.model.owner if definition.model else None
        if lake.entry(name) is None:
            _take_back_folder(lake, named_beside(name, given), name)
            if former := former_table(lake, state, name, given, owner):
                _move(lake, state, former, name, definition)
            else:
                _log.info("%s is built anew: `renamed_from` names no stream table that it may take.", name)
        elif (former := former_table(lake, state, name, given, owner)) and former != name:
            _log.warning(
                "%s is not renamed to %s, which exists. To move it, first drop that one with trickle_drop.",
                former,
                name,
            )
        if (found := stored(lake, name)) and found.definition:
            _settle(lake, state, found, found.definition)
    return replace(definition, config=replace(definition.config, renamed_from=None))


def _move(lake: Lake, state: State, old: TableName, new: TableName, wanted: Definition) -> None:
    _check(lake, old, wanted)
    readers = state.readers(lake, old)
    for each in (old, *readers):
        # The first release kept no lineage, and the old name is needed to work it out.
        frontier = stream_table(lake, each)[0].frontier
        if frontier and frontier.is_built and not (frontier.lineage or frontier.reason):
            with suppress(TrickleError), lake.restored():
                run.refresh(SparkStore(lake, state), Request(each))
    lake.assume(wanted.schema)
    with locks.turn(old), locks.turn_on_disk(stream_table(lake, old)[0].snapshot.folder):
        definition = stream_table(lake, old)[1]
        lake.run(writes.set_properties(old, {PROPERTY: definition.dumps(old, becomes=new)}))
        state.status.update(lake, new, **asdict(state.status.all(lake).get(old, Standing())))
        try:
            _rename(lake, old, new)
        except SparkError as error:
            if error.incidental:
                raise
            lake.run(writes.set_properties(old, {PROPERTY: definition.dumps(old)}))
            state.status.update(lake, new, dropped=True)
            cause = f"The catalog cannot rename {old}: {error.headline}"
            hint = "Keep it in its schema, or remove `renamed_from` to build it anew. Nothing was changed."
            raise TrickleError(Code.INVALID_CONFIG, cause, hint) from error
    waiting = f" These still read the old name: {', '.join(map(str, readers))}." if readers else ""
    _log.info("Renamed %s to %s.%s", old, new, waiting)


def _check(lake: Lake, old: TableName, wanted: Definition) -> None:
    """A query that Spark refuses must leave the table where it is."""
    hint = "Remove `renamed_from` to build a new table beside it."
    if old in compile_query(lake, wanted).tables:
        raise TrickleError(Code.INVALID_CONFIG, f"The query reads {old}, which `renamed_from` names", hint)
    table, definition = stream_table(lake, old)
    if not old.catalog and urlparse(table.snapshot.location).scheme in _OBJECT_STORES:
        cause = f"{old} lies in an object store, where its folder cannot be renamed in one step"
        raise TrickleError(Code.INVALID_CONFIG, cause, hint)
    if definition.config.location_root:
        # Its files would stay where a later table of the old name is written.
        cause = f"{old} has a `location_root`, under which its folder cannot be renamed"
        raise TrickleError(Code.INVALID_CONFIG, cause, hint)


def _settle(lake: Lake, state: State, table: Stored, definition: Definition) -> None:
    new = table.snapshot.name
    old = Definition.made_for(table.snapshot.properties[PROPERTY])
    if old == new:
        return
    # After a kill, another table may have taken the old name.
    if lake.entry(old) is None:
        for stage in lake.entries(TableName(state.schema, ""), f"{stage_prefix(old)}*"):
            moved = TableName(state.schema, stage.name.table.replace(stage_prefix(old), stage_prefix(new)))
            lake.drop(moved)
            _rename(lake, stage.name, moved)
        state.swept.clear()
        _move_history(lake, state, str(old), str(new))
        _move_controls(lake, state, str(old), str(new))
        state.status.update(lake, old, dropped=True)
    lake.run(writes.set_properties(new, {PROPERTY: definition.dumps(new)}))


def _move_history(lake: Lake, state: State, old: str, new: str) -> None:
    history = state.history.name
    state.history.flush(lake)
    statement = (
        f"UPDATE {history.sql} SET table_name = {quote_text(new)} WHERE table_name = {quote_text(old)}"
    )
    for left in reversed(range(_MOST_TRIES if lake.entry(history) else 0)):
        try:
            with locks.turn(history, quietly=True):
                lake.run(statement)
            return
        except SparkError as error:
            if not (error.rival and left):
                raise


def _move_controls(lake: Lake, state: State, old: str, new: str) -> None:
    controls = state.controls

    def renamed(names: list[str]) -> list[str]:
        return sorted({new if name == old else name for name in names})

    with controls.lock:
        for kind in (Control.GATE, Control.WATERMARK):
            if setting := controls.all(lake, kind).get(old):
                controls.put(lake, kind, new, setting.value)
                controls.put(lake, kind, old, None)
        for name, group in controls.all(lake, Control.REFRESH_GROUP).items():
            if old in group.value:
                controls.put(lake, Control.REFRESH_GROUP, name, renamed(group.value))
        for name, group in controls.all(lake, Control.WATERMARK_GROUP).items():
            if old in (sources := group.value["sources"]):
                controls.put(
                    lake, Control.WATERMARK_GROUP, name, {**group.value, "sources": renamed(sources)}
                )


def _rename(lake: Lake, old: TableName, new: TableName) -> None:
    try:
        lake.run(f"ALTER TABLE {old.sql} RENAME TO {quote_name(new.schema, new.table)}")
    finally:
        lake.forget()


def _take_back_folder(lake: Lake, old: TableName, new: TableName) -> None:
    """Hive's metastore moves the folder first and commits afterwards, and a kill may fall in between."""
    entry = lake.entry(old) if lake.shares_disk else None
    if entry is None or entry.kind is not Kind.DELTA or entry.log_folder:
        return
    place = urlparse(entry.location)
    folder = Path(unquote(place.path))
    if (
        place.scheme == "file"
        and not folder.exists()
        and (folder.with_name(new.table) / "_delta_log").is_dir()
    ):
        folder.with_name(new.table).rename(folder)
        lake.forget()
