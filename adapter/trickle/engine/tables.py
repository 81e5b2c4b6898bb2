"""The operations that write."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

from trickle.backend.compiling import define
from trickle.backend.store import SparkStore
from trickle.config import Config
from trickle.delta.stored import stored, stream_table
from trickle.engine import mending, removal
from trickle.engine.base import Base
from trickle.engine.irreplaceable import irreplaceable_rows
from trickle.engine.renaming import after_move
from trickle.errors import Code, TrickleError
from trickle.monitor.own_tables import MONITORING, monitoring_tables
from trickle.records import (
    Action,
    Model,
    Owner,
    Refresh,
)
from trickle.refresh import order
from trickle.refresh.request import Request
from trickle.refresh.run import refresh as run_refresh
from trickle.spark.lake import Lake
from trickle.storage.moment import Moment
from trickle.syntax.names import TableName


class Tables(Base):
    def create_or_replace(
        self,
        table: str,
        query: str,
        *,
        model: Model | None = None,
        full: bool = False,
        run: str | None = None,
        **configs: Any,
    ) -> Refresh:
        """Creates the table, migrates it if its query has changed, and otherwise refreshes it.

        Calls that name the same `run` share one read of each database table.
        """
        with self._on(table) as (lake, name):
            return self._run(
                lake, Request(name, define(lake, query, configs, model), full, moment=Moment(run))
            )

    def create_if_not_exists(self, table: str, query: str, **configs: Any) -> Refresh | None:
        """None if it is a stream table already, which is then left as it is."""
        with self._on(table) as (lake, name):
            definition, found = define(lake, query, configs), stored(lake, name)
            return None if found and found.definition else self._run(lake, Request(name, definition))

    def create_all(self, tables: Sequence[Mapping[str, Any]]) -> list[Refresh]:
        """Creates new tables in order, all or none. Each entry has `table`, `query` and any configs."""
        if any(entry.get("renamed_from") for entry in tables):
            # A failure drops the tables so far, and must not drop one that was only moved.
            cause = "`create_all` makes new tables, and takes no `renamed_from`"
            raise TrickleError(Code.INVALID_CONFIG, cause, "Rename a table with create_or_replace.")
        made: list[Refresh] = []
        try:
            for entry in tables:
                configs = {key: value for key, value in entry.items() if key not in ("table", "query")}
                done = self.create_if_not_exists(entry.get("table", ""), entry.get("query", ""), **configs)
                if done is None:
                    raise TrickleError(
                        Code.NAME_TAKEN, "The table exists", "Use create_or_replace.", entry["table"]
                    )
                made.append(done)
        except BaseException:
            self.drop_all([done.table for done in made])
            raise
        return made

    def alter(self, table: str, query: str | None = None, **configs: Any) -> Refresh:
        """Changes the query or some configs, keeps the rest, and refreshes. None resets a config."""
        with self._on(table) as (lake, name):
            old = stream_table(lake, name)[1]
            given = {**old.config.given(), "status": None, **configs}
            new = (
                replace(old, config=Config.read(given))
                if query is None
                else define(lake, query, given, old.model)
            )
            return self._run(lake, Request(name, new))

    def refresh(self, table: str, *, full: bool = False) -> Refresh:
        with self._on(table) as (lake, name):
            return self._run(lake, Request(name, full=full))

    def refresh_all(
        self,
        *,
        schema: str | None = None,
        owner: Owner | None = None,
        upto: str | None = None,
        full: bool = False,
    ) -> list[Refresh]:
        """Upstream first. A failure holds back only the tables below it, and is raised at the end.

        With `upto`, only that table and those above it. `full` recomputes `upto`, or without it every
        table that allows a recompute.
        """
        with self._lake() as lake:
            tables = {t.snapshot.name: (d, s) for t, d, s in self._state.tables(lake, owner)}
            last = stream_table(lake, self._name(lake, upto))[0].snapshot.name if upto else None
        willing = [name for name, (each, _) in tables.items() if each.config.full_refresh is not False]
        refresh = self._at_one_moment(in_full=([last] if last else willing) if full else ())
        return order.refresh_in_order(order.graph_of(tables), refresh, schema, last)

    def write(self, statement: str) -> list[Refresh]:
        """Runs a statement in `spark`, then `refresh_immediate`. If that fails, the write stands."""
        with self._lake():
            self.spark.sql(statement).collect()
        return self.refresh_immediate()

    def refresh_immediate(self, *, writer: Owner | None = None) -> list[Refresh]:
        """Refreshes the IMMEDIATE tables whose sources have changed, upstream first.

        Those of other targets of the `writer`'s project are left alone.
        """
        with self._lake() as lake:
            names = {name for name, standing in self._state.status.all(lake).items() if standing.immediate}
            found = self._state.tables(lake, among=names)
            tables = {t.snapshot.name: (d, s) for t, d, s in found if not d.is_of_another_target(writer)}
        done = order.refresh_in_order(order.graph_of(tables), self._at_one_moment(), None, None)
        return [each for each in done if each.action is not Action.NO_DATA]

    def reset_fuse(self, table: str, action: str = "apply") -> Refresh:
        """Re-arms a blown fuse, and deals with the backlog: `apply`, `reinitialize` or `skip_changes`."""
        with self._on(table) as (lake, name):
            return mending.reset_fuse(lake, self._state, name, action)

    def repair(self, table: str) -> Refresh:
        """Restores lost state, and recomputes the table if it differs from its query."""
        with self._on(table) as (lake, name):
            return mending.repair(lake, self._state, name)

    def drop(self, table: str, *, cascade: bool = False) -> list[str]:
        """Refuses while other stream tables read it, unless `cascade`. Gives the names of all that went."""
        with self._on(table) as (lake, name):
            return [str(each) for each in removal.drop(lake, self._state, [name], cascade)]

    def drop_all(self, tables: Sequence[str]) -> list[str]:
        """Drops them, readers first; or none, if a stream table that is not among them reads one."""
        with self._lake() as lake:
            names = self._names(lake, tables)
            return [str(each) for each in removal.drop(lake, self._state, names, cascade=False)]

    def irreplaceable_rows(self, table: str) -> int:
        """How many rows that `frozen_where` or `full_refresh: false` protect its query would not give now."""
        with self._on(table) as (lake, name):
            return irreplaceable_rows(lake, name)

    def release(self, table: str) -> None:
        """Makes it a plain table with the rows that it has, and removes its stages."""
        with self._on(table) as (lake, name):
            removal.release(lake, self._state, name)

    def enable_monitoring(self) -> list[Refresh]:
        """Creates or refreshes the stream tables over the history, in the state schema."""
        with self._lake() as lake:
            self._state.history.ensure(lake)
        tables = monitoring_tables(self._state).items()
        return [self.create_or_replace(name.sql, query, **MONITORING) for name, query in tables]

    def disable_monitoring(self) -> list[str]:
        with self._lake() as lake:
            names = [name for name in monitoring_tables(self._state) if stored(lake, name)]
            return [str(each) for each in removal.drop(lake, self._state, names, cascade=False)]

    def _at_one_moment(self, in_full: Collection[TableName] = ()) -> Callable[[TableName], Refresh]:
        moment = Moment()

        def refresh(table: TableName) -> Refresh:
            with self._on(str(table)) as (lake, name):
                return self._run(lake, Request(name, full=name in in_full, moment=moment))

        return refresh

    def _run(self, lake: Lake, request: Request) -> Refresh:
        if request.definition:
            request = replace(
                request, definition=after_move(lake, self._state, request.table, request.definition)
            )
        return run_refresh(SparkStore(lake, self._state), request)
