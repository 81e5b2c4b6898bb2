"""Runs the steps of a refresh, and keeps their rows for as long as it lasts."""

from __future__ import annotations

import json
from collections.abc import Callable, Collection, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, suppress
from contextvars import copy_context
from functools import cache, partial
from typing import Any

from pyspark.sql import DataFrame
from pyspark.sql.functions import expr

from trickle.delta.direct import DirectTable
from trickle.delta.key_index import Choice, choose
from trickle.delta.printer import DeltaPrinter, at_version
from trickle.delta.source import DeltaVersion
from trickle.delta.tuning import FEW_CHANGES, PARTITIONS, settings_for_change
from trickle.operators.interval import Pins, Row, Steps
from trickle.operators.keys import Sought
from trickle.planner.methods.totals import Totals
from trickle.planner.target import Plan, Target
from trickle.spark.failures import SparkError, translated
from trickle.spark.java import never_retries
from trickle.spark.lake import Lake, logged
from trickle.storage.protocols import Version
from trickle.storage.values import Logged
from trickle.syntax.names import TableName, quote_name
from trickle.syntax.nodes import Column, Node
from trickle.syntax.printer import Printer
from trickle.syntax.query import Query

#: Up to this size, reading a table into memory costs less than having Delta choose its files twice.
_HELD_BYTES = 4 << 20

# One for the process, since the metastore opens a connection for each thread that it meets.
_beside = ThreadPoolExecutor(1, "trickle-logs")

#: Among more files than this, Delta may skip some by the query's own filters.
_FEW_FILES = 64

#: Gives the name under which to read a table, for the values that are sought in it, and with PLACE or not.
_View = Callable[[Mapping[str, Sought], bool], str]


class SparkWorkspace:
    def __init__(self, lake: Lake) -> None:
        self._lake = lake
        #: Whether each step is kept as one partition, so that the steps that read it need no shuffle.
        self.in_one_task = False
        # Spark Connect frees a checkpoint when its DataFrame is collected.
        self._kept: dict[str, DataFrame] = {}
        self._views: dict[tuple[TableName, int | None], _View] = {}
        self._offered: dict[TableName, Version] = {}
        self._of_files: dict[tuple[Choice, bool], str] = {}
        self._names: list[str] = []
        #: The number of shuffle partitions to go back to, once a step turns out to be large.
        self._partitions: str | None = None
        self._loads: dict[TableName, Future[object]] = {}

    def steps(self, pins: Pins) -> Steps:
        return _ObservedSteps(self, pins) if never_retries(self._lake.spark) else Steps(self, pins)

    def printer(self, versions: Mapping[TableName, int | None], clock: Mapping[str, str]) -> Printer:
        return _ViewPrinter(versions, clock, self._views)

    def offer(self, table: Version, columns: Collection[str]) -> None:
        """Has the steps read `table` through a view, made at first use. No `columns` means all.

        Each mention of a table by name asks the metastore, and reads the log again for a version that is no
        longer the latest.
        """
        key, by_name = (table.name, table.position.version), cache(partial(self._view, table, [*columns]))
        self._offered[table.name] = table
        self._views.setdefault(key, partial(self._chosen, table, by_name))

    def applying(
        self, plan: Plan, target: Target, logged: Collection[Logged]
    ) -> AbstractContextManager[None]:
        is_totals = isinstance(target.rule, Totals)
        below = target.root.inputs[0] if is_totals else target.root
        reads_tables = is_totals or not below.row_wise or any(each.changed for each in logged)
        if logged and reads_tables and not _direct(self._offered.get(target.table)):
            written = [each.table for each in plan.targets]
            looked_up = [] if below.row_wise else [name for name in target.sources if name not in written]
            for name in (*looked_up, *written[written.index(target.table) :]):
                self.load_log(name)
        rows = sum(each.appended + each.changed for each in logged)
        self._partitions = self._lake.setting(PARTITIONS)
        return self._lake.configured(settings_for_change(self._lake, rows, target))

    def load_log(self, table: TableName) -> None:
        """Has Delta work out the table's list of files meanwhile, which takes one core half a second.

        Whichever step first reads the table would otherwise wait for that, and will meet any fault itself.
        """
        if self.in_one_task or table in self._loads or _direct(self._offered.get(table)):
            return
        statement = f"EXPLAIN SELECT * FROM {table.sql} LIMIT 1"
        self._loads[table] = _beside.submit(copy_context().run, partial(self._lake.run, statement))

    def stand_in(self, table: Version, statement: str) -> None:
        """Has later steps read the rows of `statement` in place of the table's."""
        name = self._name("table")
        with translated():
            self._lake.spark.sql(statement).createOrReplaceTempView(name)
        self._views[table.name, table.position.version] = lambda sought, placed: name

    def keep(self, purpose: str, statement: str) -> str:
        """A checkpoint cuts the plan off. With CACHE TABLE, each later step would analyse all before it."""
        name = self._name("step")
        with logged(f"{name}, {purpose}: {statement}"), translated():
            rows = self._lake.spark.sql(statement)
            self._checkpoint(name, rows.coalesce(1) if self.in_one_task else rows, eager=False)
        return name

    def observe(self, purpose: str, statement: str, aggregates: Sequence[str]) -> tuple[str, Row]:
        """As `keep`, with the `aggregates` of its rows from the same job. They must survive JSON."""
        name = self._name("step")
        with logged(f"{name}, {purpose}: {statement}"), translated():
            rows = self._lake.spark.sql(statement)
            asked = (expr(f"{each} AS _{at}") for at, each in enumerate(["count(*)", *aggregates]))
            rows = (rows.coalesce(1) if self.in_one_task else rows).observe(name, *asked)
            self._checkpoint(name, rows, eager=True)
            size, *found = json.loads(
                rows._jdf.queryExecution().observedMetrics().apply(name).json()
            ).values()
        if size > FEW_CHANGES and self._partitions:
            self._lake.configure({PARTITIONS: self._partitions})
        return name, found

    def fetch(self, statement: str) -> Sequence[Sequence[Any]]:
        return self._lake.run(statement)

    def close(self) -> None:
        """Frees the steps now. Delta's cache of logs keeps this session alive, with any views in it."""
        wait([load for load in self._loads.values() if not load.cancel()])
        kept, self._kept = self._kept, {}
        with suppress(SparkError), translated():
            if "_jsparkSession" not in vars(self._lake.spark):
                for name in kept:
                    self._lake.spark.catalog.dropTempView(name)
                return
            for rows in kept.values():
                rows._jdf.queryExecution().logical().rdd().unpersist(False)
            # The public call would also drop Spark's cache of each table that a view reads.
            catalog = self._lake.spark._jsparkSession.sessionState().catalog()
            for name in self._names:
                catalog.dropTempView(name)

    def _name(self, stem: str) -> str:
        self._names.append(f"_{stem}{len(self._names)}")
        return self._names[-1]

    def _is_held(self, table: Version) -> bool:
        return table.small and table.size <= _HELD_BYTES

    def _chosen(
        self, table: Version, by_name: Callable[[], str], sought: Mapping[str, Sought], placed: bool
    ) -> str:
        opened = _direct(table)
        if opened is None or (not (sought or placed) and table.files > _FEW_FILES):
            return by_name()
        choice = choose(opened, sought)
        if not choice.files or (choice, placed) not in self._of_files:
            name = self._of_files[choice, placed] = self._name("table")
            with (
                logged(f"{name}, {len(choice.files)} of the {table.files} files of {table.name}"),
                translated(),
            ):
                choice.read(opened, placed).createOrReplaceTempView(name)
        return self._of_files[choice, placed]

    def _view(self, table: Version, columns: Collection[str]) -> str:
        home = table.snapshot.name if isinstance(table, DeltaVersion) else table.name
        name, pinned = self._name("table"), at_version(home, table.position.version)
        statement = f"SELECT {', '.join(map(quote_name, columns)) or '*'} FROM {pinned}"
        with logged(f"{name}, {table.name}: {statement}"), translated():
            rows = self._lake.spark.sql(statement)
            if self._is_held(table):
                self._checkpoint(name, rows.coalesce(1), eager=True)
            else:
                rows.createOrReplaceTempView(name)
        return name

    def _checkpoint(self, name: str, rows: DataFrame, eager: bool) -> None:
        self._kept[name] = rows.localCheckpoint(eager=eager)
        self._kept[name].createOrReplaceTempView(name)


class _ObservedSteps(Steps):
    """Planning a statement costs more than running a small one, so a step is counted as it is kept.

    A task that is tried again may find its rows kept already, and would count none of them.
    """

    _workspace: SparkWorkspace

    def gathered(self, purpose: str, query: Query, outputs: Mapping[Column, Node]) -> tuple[Query, Row]:
        aggregates = [self.printer.sql(each) for each in outputs.values()]
        name, row = self._workspace.observe(purpose, self.printer.statement(query), aggregates)
        return self._read(name, query), row


class _ViewPrinter(DeltaPrinter):
    def __init__(
        self,
        versions: Mapping[TableName, int | None],
        clock: Mapping[str, str],
        views: Mapping[tuple[TableName, int | None], _View],
    ) -> None:
        super().__init__(versions, clock)
        self._views = views

    def pinned(self, table: TableName) -> str:
        return self.narrowed(table, {}, False)

    def narrowed(self, table: TableName, sought: Mapping[str, Sought], placed: bool) -> str:
        view = self._views.get((table, self.versions.get(table)))
        return view(sought, placed) if view else super().pinned(table)


def _direct(table: Version | None) -> DirectTable | None:
    return table.direct if isinstance(table, DeltaVersion) else None
