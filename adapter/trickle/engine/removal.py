"""Ends a stream table: drops it, or leaves it as a plain table."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from graphlib import TopologicalSorter

from trickle.backend.store import SparkStore
from trickle.delta import writes
from trickle.delta.snapshot import snapshot
from trickle.delta.stored import stored, stream_table
from trickle.engine.irreplaceable import irreplaceable_rows, would_lose
from trickle.errors import Code, TrickleError
from trickle.spark.lake import Lake
from trickle.state.state import State
from trickle.storage import locks
from trickle.storage.definition import PROPERTY
from trickle.syntax.names import TableName


def drop(lake: Lake, state: State, names: Sequence[TableName], cascade: bool) -> list[TableName]:
    """The tables that were dropped, readers first. It refuses before it drops any."""
    readers: dict[TableName, list[TableName]] = {}
    waiting = list(names)
    while waiting:
        name = waiting.pop()
        frontier = stream_table(lake, name)[0].frontier
        cycle = [
            each for each in map(TableName.parse, frontier.cycle if frontier else ()) if stored(lake, each)
        ]
        readers[name] = state.readers(lake, name)
        others = [
            reader for reader in (*readers[name], *cycle) if reader not in names and reader not in readers
        ]
        if others and not cascade:
            cause = f"Other stream tables read it: {', '.join(map(str, others))}"
            raise TrickleError(
                Code.HAS_DEPENDENTS, cause, "Drop them first, or drop with cascade.", str(name)
            )
        waiting += others
    ordered = list(TopologicalSorter(readers).static_order())
    for name in ordered:
        if name not in names and (count := irreplaceable_rows(lake, name)):
            hint = "Drop it by its own name first, or release it to keep them in a plain table."
            raise would_lose(str(name), count, "The cascade", hint)
    for name in ordered:
        with _turn(lake, name):
            lake.drop(name)
            _forget(lake, state, name)
    return ordered


def release(lake: Lake, state: State, name: TableName) -> None:
    """Does nothing to a table that is no stream table."""
    if not ((found := stored(lake, name)) and found.definition):
        return
    with _turn(lake, name):
        lake.run(writes.unset_properties(name, [PROPERTY]))
        # A refresh that no lock reaches may be under way. With its number used up, Delta drops its write.
        if (found := stored(lake, name)) and found.frontier:
            writes.commit(
                lake, writes.nothing(name), replace(found.frontier, counter=found.frontier.counter + 1)
            )
        _forget(lake, state, name)


@contextmanager
def _turn(lake: Lake, name: TableName) -> Iterator[None]:
    table = snapshot(lake, name)
    with locks.turn(name), locks.turn_on_disk(table.folder if table else None):
        yield


def _forget(lake: Lake, state: State, name: TableName) -> None:
    SparkStore(lake, state).drop_stages(name)
    state.status.update(lake, name, dropped=True)
    SparkStore(lake, state).drop_mirrors(name)
