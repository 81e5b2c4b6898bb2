"""A folder of files, as a table or by its path. The mirror notes each row's file beside it."""

from __future__ import annotations

import hashlib
import time
from collections.abc import Collection, Mapping
from datetime import UTC, datetime
from typing import Any

from pyspark.sql import DataFrame
from pyspark.sql.types import StructType

from trickle.delta import writes
from trickle.frontier import Position
from trickle.operators.operator import derived
from trickle.planner.fingerprint import digest
from trickle.sources import partitions
from trickle.sources.listing import Listing, Stamp, listing_of, paths_of
from trickle.sources.origin import Copy, Origin, Update
from trickle.spark.failures import SparkError, translated
from trickle.spark.paths import LOCAL
from trickle.spark.schemas import padded_type
from trickle.spark.views import view_description
from trickle.storage.values import RivalError
from trickle.syntax.names import quote_name, quote_text

FORMATS = ("parquet", "orc", "csv", "json", "avro", "xml", "text")
#: Left alone, Spark reads a malformed record of these as NULLs.
_PARSED = ("csv", "json", "xml")
_ID = "_trickle_id"
_FILE, _SIZE, _TIME = "_trickle_file", "_trickle_size", "_trickle_time"
#: As `paths_of` spells it. Spark tests a condition on this before it opens a file.
_PATH = f"regexp_replace(url_decode(replace(_metadata.file_path, '+', '%2B')), '{LOCAL}', '/')"
_OWN = {
    _ID: f"sha2({_PATH}, 256)",
    _FILE: _PATH,
    _SIZE: "_metadata.file_size",
    _TIME: "unix_millis(_metadata.file_modification_time)",
}
#: With it, a line that has too few or too many fields would pass.
_WHOLE_LINES = {"spark.sql.csv.parser.columnPruning.enabled": "false"}
#: The rows of new files come in the same commit as those of rewritten ones.
_ANY_ROWS = {"spark.databricks.delta.replaceWhere.constraintCheck.enabled": "false"}
_DEFINING = ("provider", "location", "storage_properties", "serde_library", "columns", "partition_columns")


class Files(Origin):
    own_columns = {_ID: "string", _FILE: "string", _SIZE: "bigint", _TIME: "bigint"}  # noqa: RUF012

    def position(self) -> Position:
        placed = partitions.placed_elsewhere(self.lake, self.name, self._about, self._paths)
        # Once a path has folders that look like partitions, Spark no longer reads the files beside them.
        reading = digest([self._about.get(part) for part in _DEFINING], placed, self._unread.columns)
        return Position(self._listing.digest, self._listing.newest, commit=reading)

    def load(self, copy: Copy, now: Position | None) -> writes.Statement:
        return self._written(f"INSERT OVERWRITE {copy.name.sql} {self._rows(copy, self._listing.files)}")

    def update(self, copy: Copy, since: Position | None, now: Position | None) -> Update:
        mirror = copy.name.sql
        if since is None or now is None or since.commit != now.commit:
            return Update(self.load(copy, now), lambda: self._count(self.name.sql, mirror), read_whole=True)
        new, gone = self._listing.since(since, lambda: self._held(copy))
        if not new and not gone:
            return Update()
        # Delta parses this condition twice, which not every path would survive.
        is_gone = f"{_ID} IN ({_listed([hashlib.sha256(path.encode()).hexdigest() for path in gone])})"
        rows = self._rows(copy, new)
        statement = f"INSERT INTO {mirror} {f'REPLACE WHERE {is_gone} ' if gone else ''}{rows}"
        counted = [f"({rows})", *([f"{mirror} WHERE {is_gone}"] if gone else [])]
        return Update(self._written(statement), lambda: self._count(*counted))

    def traits(self, columns: Collection[str]) -> tuple[object, ...]:
        """Which records count as malformed depends on the columns that are read."""
        return (sorted(columns),) if self._is_parsed and not self._is_strict else ()

    def can_stand_in(self, columns: Collection[str], scans: int) -> bool:
        """Spark reads a CHAR value that is too long, but stores none. Each scan finds its own bad rows."""
        declared = () if self.name.is_path else self.lake.struct_of(f"SELECT * FROM {self.name.sql}")
        if any(field.name in columns and padded_type(field) for field in declared):
            return False
        return self._is_strict or not self._is_parsed or (scans == 1 and bool(columns))

    def changed_at(self, since: Position | None) -> datetime | None:
        listing = self._listing
        newer = [listing.files[path][1] for path in listing.after(since.version or 0)] if since else []
        at = min(newer, default=0) if since else listing.newest
        return datetime.fromtimestamp(at / 1000, UTC) if at else None

    def fault(self) -> tuple[str, str] | None:
        try:
            missing = partitions.missing(self.lake, self.name, self._about, self._paths)
        except SparkError as error:
            # Its partitions may all lie elsewhere.
            if not error.refused:
                raise
            return None
        more = f" and {len(missing) - 1} more" if len(missing) > 1 else ""
        cause = missing and f"its folder has the partition {missing[0]}{more}, which the catalog lacks"
        return (cause, f"MSCK REPAIR TABLE {self.name}") if cause else None

    @derived
    def _about(self) -> Mapping[str, Any]:
        return {"provider": self.name.schema} if self.name.is_path else view_description(self.lake, self.name)

    @property
    def _is_parsed(self) -> bool:
        return str(self._about.get("provider")).lower() in _PARSED

    @derived
    def _is_strict(self) -> bool:
        """Unless the table chooses a mode, or has a column for malformed records."""
        options = {key.lower(): value for key, value in self._about.get("storage_properties", {}).items()}
        catching = options.get(
            "columnnameofcorruptrecord", self.lake.setting("spark.sql.columnNameOfCorruptRecord")
        )
        has_column = any(column["name"] == catching for column in self._about.get("columns", ()))
        return self._is_parsed and options.get("mode", "failfast").lower() == "failfast" and not has_column

    @derived
    def _unread(self) -> DataFrame:
        """Given any schema, Spark opens no file to infer one."""
        return self._opened(StructType().add("_trickle", "string"))

    @derived
    def _paths(self) -> list[str]:
        return paths_of(self._unread)

    @derived
    def _listing(self) -> Listing:
        return listing_of(self.lake, self._paths)

    def _opened(self, schema: StructType | None) -> DataFrame:
        """With its files listed afresh. `schema` is for a path."""
        if not self.name.is_path:
            self.lake.run(f"REFRESH TABLE {self.name.sql}")
        with translated():
            # Spark refuses an option that the table has in another spelling.
            has_mode = "mode" in map(str.lower, self._about.get("storage_properties", {}))
            reader = self.lake.spark.read
            reader = reader.option("mode", "FAILFAST") if self._is_strict and not has_mode else reader
            if self.name.is_path:
                return reader.load(self.name.table, self.name.schema, schema)
            return reader.table(self.name.sql)

    def _rows(self, copy: Copy, paths: Collection[str]) -> str:
        """Spark lists the files after we have, so that one which is written meanwhile is read again."""
        newest = self._listing.newest
        if newest % 1000 == 0 and 0 < (rest := newest / 1000 + 1 - time.time()) <= 1:
            # An object store keeps whole seconds, and a second write within that one could not be told.
            time.sleep(rest)
        is_inferred = self.name.is_path and self._is_parsed
        rows = self._opened(self.lake.struct_of(f"SELECT * FROM {self.name.sql}") if is_inferred else None)
        if not set(paths_of(rows)).issuperset(paths):
            raise RivalError
        own = (f"{value} AS {name}" for name, value in _OWN.items())
        with translated():
            chosen = rows.where(f"{_PATH} IN ({_listed(paths)})" if paths else "false").selectExpr("*", *own)
        return copy.select(copy.view(chosen), {name: quote_name(name) for name in _OWN})

    def _written(self, statement: str) -> writes.Statement:
        return writes.Statement(statement, _ANY_ROWS | (_WHOLE_LINES if self._is_strict else {}))

    def _held(self, copy: Copy) -> list[tuple[str, Stamp]]:
        rows = self.lake.run(f"SELECT DISTINCT {_FILE}, {_SIZE}, {_TIME} FROM {copy.name.sql}")
        return [(path, (size, written)) for path, size, written in rows]

    def _count(self, *items: str) -> int:
        return sum(self.lake.run(f"SELECT count(*) FROM {item}")[0][0] for item in items)


def _listed(paths: Collection[str]) -> str:
    return ", ".join(map(quote_text, sorted(paths)))
