"""One session of Spark, for one operation."""

from __future__ import annotations

import itertools
import logging
import re
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from enum import Enum
from functools import cached_property
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlparse

from pyspark.sql import DataFrame, Row, SparkSession
from pyspark.sql.types import StructType

from trickle.errors import TrickleError
from trickle.spark.failures import SparkError, translated
from trickle.spark.faults import Fault
from trickle.spark.java import has_java
from trickle.spark.meaning import COMMON, rare_settings
from trickle.storage import locks
from trickle.syntax.names import TableName, quote_name, quote_text

_log = logging.getLogger(__name__)

#: Our statements nest deeper than the ones that people write.
_OWN_SETTINGS = {
    "spark.sql.analyzer.maxIterations": "10000",
    # Either of these would turn a vacuumed feed into lost changes.
    "spark.sql.files.ignoreMissingFiles": "false",
    "spark.sql.files.ignoreCorruptFiles": "false",
    "spark.sql.sources.partitionOverwriteMode": "static",
    "spark.databricks.delta.schema.autoMerge.enabled": "false",
    # Delta would derive a key's partition in our time zone, and the writer may have used another.
    "spark.databricks.delta.generatedColumn.partitionFilterOptimization.enabled": "false",
    # Without it, Delta refuses to read a table that has a deletion vector.
    "spark.databricks.delta.stats.skipping": "true",
    # Against a file from before its column was widened, a bound would overflow.
    "spark.sql.parquet.filterPushdown.decimal": "false",
}
_GRAMMAR = {
    "spark.sql.caseSensitive": "false",
    "spark.sql.ansi.doubleQuotedIdentifiers": "false",
    "spark.sql.parser.escapedStringLiterals": "false",
    "spark.sql.parser.quotedRegexColumnNames": "false",
    "spark.sql.groupByOrdinal": "true",
    "spark.sql.orderByOrdinal": "true",
    "spark.sql.legacy.setopsPrecedence.enabled": "false",
    "spark.sql.legacy.statisticalAggregate": "false",
}
_SESSION_CATALOG = "spark.sql.catalog.spark_catalog"
_DELTA_CATALOG = "org.apache.spark.sql.delta.catalog.DeltaCatalog"
_MANY_TABLES = 16
_views = itertools.count()
#: Where each Delta table lies that has been named by its path.
_places: dict[TableName, str] = {}


class Kind(Enum):
    DELTA = "a Delta table"
    VIEW = "a view"
    OTHER = "a table that is not Delta"


@dataclass(frozen=True)
class Entry:
    """What the catalog has under a name."""

    name: TableName
    kind: Kind
    location: str
    #: The format or the connector of a table that is not Delta, in lower case, where the catalog says.
    provider: str = ""

    @cached_property
    def log_folder(self) -> Path | None:
        """Its Delta log, if that is on this machine's disk."""
        place = urlparse(self.location)
        folders = (Path(path, "_delta_log") for path in (unquote(place.path), place.path))
        return next(filter(Path.is_dir, folders), None) if place.scheme == "file" else None


class Lake:
    """Its session is its own, so that no setting or temporary view reaches anyone else."""

    def __init__(
        self, spark: SparkSession, shares_disk: bool, another: Callable[[], SparkSession] | None = None
    ) -> None:
        self.spark = spark
        self._another = another
        self._configured: dict[str, str | None] = {}
        #: Whether a `file:` location means the same to this process as to Spark.
        self.shares_disk = shares_disk
        self._entries: dict[TableName, Entry] = {}
        #: What a poll has found of the tables that stand still. Whoever may write one takes it out.
        self.unmoved: dict[TableName, Any] = {}
        self._undo: list[dict[str, str | None]] = []
        self._schema: str | None = None
        self.configure(_OWN_SETTINGS)

    def recover(self, error: SparkError) -> None:
        """Before work starts again after `error`: a session that the server has lost is replaced."""
        if error.fault is Fault.SESSION_LOST and self._another:
            # While the server is away, the next try fails as this one did.
            with suppress(TrickleError, SparkError), translated():
                self.spark, self._schema = self._another(), None
                self._set(self._configured)

    def run(self, statement: str) -> list[Row]:
        with logged(statement), translated():
            return self.spark.sql(statement).collect()

    def struct_of(self, query: str) -> StructType:
        with logged(f"DESCRIBE {query}"), translated():
            return self.spark.sql(query).schema

    @contextmanager
    def shown(self, stem: str, rows: DataFrame) -> Iterator[str]:
        """The name of a view of `rows`."""
        name = f"_{stem}{next(_views)}"
        with translated():
            rows.createOrReplaceTempView(name)
        try:
            yield name
        finally:
            # The public call would also drop Spark's cache of each table that the view reads.
            with suppress(SparkError), translated():
                is_remote = "_jsparkSession" not in vars(self.spark)
                catalog = (
                    self.spark.catalog if is_remote else self.spark._jsparkSession.sessionState().catalog()
                )
                catalog.dropTempView(name)

    def setting(self, key: str) -> str:
        with translated():
            return str(self.spark.conf.get(key))

    def configure(self, settings: Mapping[str, str | None]) -> None:
        """None stands for the default."""
        with translated():
            for key in settings.keys() - self._undo[-1].keys() if self._undo else ():
                self._undo[-1][key] = self.spark.conf.get(key, None)
            self._set(settings)

    def _set(self, settings: Mapping[str, str | None]) -> None:
        self._configured |= settings
        conf, values = self.spark.conf, {key: value for key, value in settings.items() if value is not None}
        for key in settings.keys() - values.keys():
            conf.unset(key)
        # Only Spark Connect has this call, and there each `set` is a round trip.
        if values and hasattr(conf, "_set_all"):
            conf._set_all(values, silent=False)
        else:
            for key, value in values.items():
                conf.set(key, value)

    @contextmanager
    def restored(self) -> Iterator[None]:
        """Takes back all that is configured inside."""
        self._undo.append({})
        try:
            yield
        finally:
            with translated():
                self._set(self._undo.pop())

    @contextmanager
    def configured(self, settings: Mapping[str, str]) -> Iterator[None]:
        with self.restored():
            self.configure(settings)
            yield

    def meaning(self) -> dict[str, str]:
        """The settings under which it reads a query."""
        with translated():
            return {key: self.setting(key) for key in COMMON} | rare_settings(self.spark)

    def assume(self, schema: str, meaning: Mapping[str, str] | None = None) -> None:
        """Reads queries as they were read where a table was defined."""
        if meaning is not None:
            with translated():
                self.configure({**dict.fromkeys(rare_settings(self.spark)), **meaning})
        if schema != self.current_schema():
            self._schema = None
            # If the schema is gone, a query that needs it will say so.
            with suppress(SparkError):
                self.run(f"USE {quote_name(schema)}")

    def unusual_setting(self) -> str | None:
        """A setting under which Spark and the planner would read the same text differently."""
        return next((key for key, usual in _GRAMMAR.items() if self.setting(key).lower() != usual), None)

    def current_schema(self) -> str:
        if self._schema is None:
            with translated():
                self._schema = self.spark.catalog.currentDatabase()
        return self._schema

    def entry(self, name: TableName) -> Entry | None:
        """The catalog is asked once for each name that it has, until `forget`."""
        if name.is_path:
            return self._at_path(name)
        if name not in self._entries:
            for entry in self._in_metastore(name) or self.entries(name, name.table):
                if entry.name.table == name.table.lower():
                    self._entries[name] = replace(entry, name=name)
        return self._entries.get(name)

    def _in_metastore(self, name: TableName) -> list[Entry]:
        """One question, where SHOW TABLE EXTENDED asks several. Empty unless that gives the same answer."""
        if name.catalog or not has_java(self.spark) or self.setting(_SESSION_CATALOG) != _DELTA_CATALOG:
            return []
        session = self.spark._jsparkSession
        try:
            with logged(f"the metastore's entry for {name}"), translated():
                if session.catalog().currentCatalog() != "spark_catalog":
                    return []
                table = session.sharedState().externalCatalog().getTable(name.schema, name.table)
                return [_entry(name, Row(tableName=name.table, information=table.simpleString()))]
        except SparkError as error:
            if not error.refused:
                raise
            return []

    def _at_path(self, name: TableName) -> Entry | None:
        """Only Spark knows on which file system a path with no scheme lies."""
        if name.schema != "delta":
            return Entry(name, Kind.OTHER, name.table, name.schema)
        if name not in _places:
            try:
                about = self.run(f"DESCRIBE DETAIL {name.sql}")[0]
            except SparkError as error:
                if not error.refused:
                    raise
                return None
            if about["format"] != "delta":
                return None
            _places[name] = about["location"]
        entry = Entry(name, Kind.DELTA, _places[name])
        is_gone = self.shares_disk and entry.location.startswith("file:") and entry.log_folder is None
        return None if is_gone else entry

    def look_ahead(self, names: Iterable[TableName]) -> None:
        """Finds many stream tables in their schemas' folders. The metastore takes 30 ms for each.

        Not for sources: one that has moved may have left its old folder behind.
        """
        unknown = sorted(name for name in names if name not in self._entries and not name.catalog)
        if not self.shares_disk or len(unknown) < _MANY_TABLES:
            return
        for schema, tables in itertools.groupby(unknown, lambda name: quote_name(name.schema)):
            with suppress(SparkError):
                location = dict(map(tuple, self.run(f"DESCRIBE SCHEMA {schema}"))).get("Location", "")
                listed = {row["tableName"] for row in self.run(f"SHOW TABLES IN {schema}")}
                for name in tables:
                    entry = Entry(name, Kind.DELTA, f"{location}/{name.table}")
                    if name.table in listed and entry.log_folder:
                        self._entries[name] = entry

    def recall(self, entry: Entry) -> None:
        """Spares asking for a table that nobody moves, for as long as its log is where it was."""
        if self.shares_disk and entry.log_folder and entry.log_folder.is_dir():
            self._entries.setdefault(entry.name, entry)

    def forget(self) -> None:
        self._entries.clear()

    def drop(self, name: TableName) -> None:
        self._entries.pop(name, None)
        self.run(f"DROP TABLE IF EXISTS {name.sql}")

    def entries(self, beside: TableName, pattern: str) -> list[Entry]:
        """What matches `pattern` in the schema of `beside`. In a pattern, `*` stands for any letters."""
        schema = ".".join(map(quote_name, beside.parts[:-1]))
        try:
            rows = self.run(f"SHOW TABLE EXTENDED IN {schema} LIKE {quote_text(pattern)}")
        except SparkError as error:
            if error.condition != "SCHEMA_NOT_FOUND":
                raise
            return []
        return [_entry(beside, row) for row in rows if not row["isTemporary"]]


@contextmanager
def logged(statement: str) -> Iterator[None]:
    started = time.perf_counter()
    try:
        yield
    finally:
        _log.debug("%.3f s: %s", time.perf_counter() - started, statement)


def _entry(beside: TableName, row: Row) -> Entry:
    def line(label: str) -> str:
        found = re.search(rf"^{label}: (.*)$", row["information"], re.MULTILINE)
        return found[1] if found else ""

    name, provider = (
        TableName(beside.schema, row["tableName"].lower(), beside.catalog),
        line("Provider").lower(),
    )
    if provider == "delta":
        return Entry(name, Kind.DELTA, line("Location"))
    return Entry(name, Kind.VIEW if line("Type") == "VIEW" else Kind.OTHER, line("Location"), provider)


def ensure_schema(lake: Lake, schema: str) -> None:
    # Spark's IF NOT EXISTS checks first and creates afterwards.
    with locks.turn(TableName(schema, ""), quietly=True):
        lake.run(f"CREATE SCHEMA IF NOT EXISTS {quote_name(schema)}")
