"""The embedded metastore, as the Derby database that it is. Hive has no call for a move of everything."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

from py4j.protocol import Py4JJavaError

from trickle.spark.session.settings import METASTORE_URL
from trickle.spark.session.warehouse import Warehouse

_SERVICE = ("spark.hadoop.hive.metastore.uris", "spark.hive.metastore.uris", "hive.metastore.uris")
_ROOT = "trickle.warehouse"
#: The table, column and rows that hold the places of schemas, tables and partitions, and functions' jars.
_PLACES = (
    ("DBS", "DB_LOCATION_URI", "TRUE"),
    ("SDS", "LOCATION", "TRUE"),
    ("SERDE_PARAMS", "PARAM_VALUE", "LOWER(PARAM_KEY) = 'path'"),
    ("FUNC_RU", "RESOURCE_URI", "TRUE"),
)
#: Derby reports that it has closed a database by raising this.
_CLOSED = "08006"


def metastore_folder(warehouse: Warehouse, settings: Mapping[str, str]) -> Path | None:
    """None if the metastore is a service or another kind of database, or has not been made yet."""
    named = re.match(
        r"jdbc:derby:(?:;databaseName=)?([^;]+)", settings.get(METASTORE_URL, "jdbc:derby:metastore_db")
    )
    if named is None or any(map(settings.get, _SERVICE)):
        return None
    folder = (warehouse.private / named[1]).resolve()
    return folder if (folder / "service.properties").is_file() else None


def set_aside_unmade(warehouse: Warehouse) -> None:
    """Derby makes no database in a folder that is there already.

    A first start that is cut off leaves one. So does a host, in the instant after its warehouse has gone.
    """
    folder = warehouse.private / "metastore_db"
    if folder.is_dir() and not (folder / "service.properties").exists():
        has_tables = any(each.is_dir() and each != warehouse.private for each in warehouse.root.iterdir())
        if not has_tables:
            folder.rename(mkdtemp(prefix="unmade_db.", dir=warehouse.private))


@dataclass(frozen=True)
class Metastore:
    _connection: Any

    def recorded_root(self) -> Path | None:
        """Where the warehouse lay when its places were last made to fit."""
        (root,) = self._texts("VALUES SYSCS_UTIL.SYSCS_GET_DATABASE_PROPERTY(?)", _ROOT)
        return Path(root) if root else None

    def record_root(self, root: Path) -> None:
        self._statement("CALL SYSCS_UTIL.SYSCS_SET_DATABASE_PROPERTY(?, ?)", _ROOT, str(root)).execute()

    def default_place(self) -> str | None:
        """That of the schema `default`: the warehouse, as it lay when the metastore was made."""
        found = (
            self._texts("SELECT DB_LOCATION_URI FROM DBS WHERE NAME = 'default'") if self._has("DBS") else []
        )
        return next(iter(found), None)

    def places(self) -> set[str]:
        return {
            place
            for table, column, rows in _PLACES
            if self._has(table)
            for place in self._texts(f"SELECT DISTINCT {column} FROM {table} WHERE {rows}")
            if place
        }

    def replace_places(self, new: Mapping[str, str]) -> None:
        """Each row is visited once, since one's new place may be another's old one."""
        for table, column, rows in _PLACES:
            if self._has(table):
                query = f"SELECT {column} FROM {table} WHERE {rows} FOR UPDATE OF {column}"
                found = self._statement(query).executeQuery()
                change = f'UPDATE {table} SET {column} = ? WHERE CURRENT OF "{found.getCursorName()}"'
                update = self._statement(change)
                while found.next():
                    if place := new.get(found.getString(1)):
                        update.setString(1, place)
                        update.execute()
                found.close()

    def _has(self, table: str) -> bool:
        """Hive makes each table when it first needs it."""
        query = (
            "SELECT TABLENAME FROM SYS.SYSTABLES NATURAL JOIN SYS.SYSSCHEMAS "
            "WHERE SCHEMANAME = CURRENT SCHEMA AND TABLENAME = ?"
        )
        return bool(self._texts(query, table))

    def _texts(self, query: str, *values: str) -> list[str | None]:
        found, texts = self._statement(query, *values).executeQuery(), []
        while found.next():
            texts.append(found.getString(1))
        return texts

    def _statement(self, text: str, *values: str) -> Any:
        statement = self._connection.prepareStatement(text)
        for number, value in enumerate(values, 1):
            statement.setString(number, value)
        return statement


@contextmanager
def transaction(jvm: Any, folder: Path) -> Iterator[Metastore]:
    """All of it or none, also if the process is killed. It must end before Spark opens the metastore."""
    named = jvm.java.util.Properties()
    named.setProperty("databaseName", str(folder))
    connection = jvm.java.sql.DriverManager.getConnection("jdbc:derby:", named)
    connection.setAutoCommit(False)
    try:
        yield Metastore(connection)
        connection.commit()
    finally:
        # This takes back what is not committed, and lets Hive open it from a class loader of its own.
        try:
            jvm.java.sql.DriverManager.getConnection("jdbc:derby:;shutdown=true", named)
        except Py4JJavaError as error:
            if error.java_exception.getSQLState() != _CLOSED:
                raise
