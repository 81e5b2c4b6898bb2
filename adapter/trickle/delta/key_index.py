"""Which data files hold a key that does not follow their order, as a UUID does not.

The index of a file is the sorted hashes of one column, each with its row's number. A data file never changes,
so its index never goes stale and needs no commit. It is made when the file is first searched, and serves
every reader of the table.
"""

from __future__ import annotations

import os
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import NamedTemporaryFile

import numpy
from platformdirs import user_cache_path
from pyspark.sql import DataFrame
from pyspark.sql.functions import expr

from trickle.delta.direct import DirectTable
from trickle.delta.files import DataFile
from trickle.operators.keys import MOST_LISTED, Sought, hashed
from trickle.planner.fingerprint import digest
from trickle.spark.failures import translated
from trickle.spark.lake import logged
from trickle.syntax.names import quote_name
from trickle.syntax.nodes import Column
from trickle.syntax.printer import text

#: Fewer files, or fewer bytes, are read sooner than ruled out. The hashes of a longer file fill memory.
_FEWEST_FILES, _FEWEST_BYTES, _MOST_ROWS = 3, 32 << 20, 5_000_000
#: A file as small as those that refreshes add is read sooner than indexed.
_SMALL_BYTES = 1 << 20
_UNUSED_SECONDS = 14 * 86_400
#: Past this many rows, none is looked up in a vector.
_MOST_HITS = 100_000


@dataclass(frozen=True)
class Choice:
    """The files that may have a row with one of the sought values."""

    whole: tuple[DataFile, ...]
    #: These have none but the few `keys` in the column `name`, by which most of their pages can be skipped.
    sifted: tuple[DataFile, ...] = ()
    name: str = ""
    keys: tuple[str, ...] = ()

    @property
    def files(self) -> tuple[DataFile, ...]:
        return (*self.whole, *self.sifted)

    def read(self, table: DirectTable, placed: bool) -> DataFrame:
        read = table.read_placed if placed else table.read
        if not self.sifted:
            return read(self.whole)
        with translated():
            return read(self.whole).union(
                read(self.sifted).where(expr(quote_name(self.name)).isin(*self.keys))
            )


def choose(table: DirectTable, sought: Mapping[str, Sought]) -> Choice:
    files = tuple(table.within_bounds(sought))
    name, keys = next(((n, each) for n, each in sought.items() if each.type.kind == "string"), (None, None))
    is_worthwhile = len(files) >= _FEWEST_FILES and sum(file.size for file in files) >= _FEWEST_BYTES
    if not (name and keys and is_worthwhile) or keys.or_null or (hashes := keys.hashes()) is None:
        return Choice(files)
    probes = numpy.sort(numpy.array(hashes, numpy.int64))
    held = {file: _held(table, file, name, keys, probes) for file in files}
    whole = tuple(file for file in files if held[file] is None)
    sifted, found = list[DataFile](), set[int]()
    for file in sorted((file for file in files if held[file]), key=lambda file: len(held[file] or ())):
        if len(more := found.union(held[file] or ())) <= MOST_LISTED:
            sifted, found = [*sifted, file], more
        else:
            whole += (file,)
    return Choice(whole, tuple(sifted), name, tuple(keys.with_hashes(found))) if sifted else Choice(whole)


def _held(
    table: DirectTable, file: DataFile, name: str, keys: Sought, probes: numpy.ndarray
) -> Sequence[int] | None:
    """Those of the `probes` that the file has in a row which is not deleted. None if that is unknown."""
    index = _index_of(table, file, name, keys)
    if index is None:
        return None
    hashes, rows = index
    firsts, ends = numpy.searchsorted(hashes, probes, "left"), numpy.searchsorted(hashes, probes, "right")
    if (ends - firsts).sum() > _MOST_HITS:
        return None
    is_hit = firsts < ends
    hits = [at for span in zip(firsts[is_hit], ends[is_hit], strict=True) for at in range(*span)]
    by_row = dict(zip(rows[hits].tolist(), hashes[hits].tolist(), strict=True))
    return list({by_row[row] for row in table.not_deleted(file, list(by_row))})


def _index_of(table: DirectTable, file: DataFile, name: str, keys: Sought) -> numpy.ndarray | None:
    if file.size < _SMALL_BYTES or not 0 < file.statistics.get("numRecords", 0) <= _MOST_ROWS:
        return None
    identity = table.table.id, file.path, file.size, file.action.get("modificationTime")
    path = folder() / f"{digest(identity, table.stored_names[name.lower()], table.numbers_rows)}.npy"
    try:
        index: numpy.ndarray = numpy.load(path, mmap_mode="r")
        os.utime(path)
    except (OSError, ValueError, EOFError):
        if file.seen_at == table.table.version:
            # It came with the change, so it is likely to hold one of the keys, and may soon be rewritten.
            return None
        index = _made(table, file, name, keys)
        # An index that cannot be kept is made again.
        with suppress(OSError):
            _keep(path, index)
    return index


def folder() -> Path:
    return user_cache_path("dbt-trickle") / "keys"


def _made(table: DirectTable, file: DataFile, name: str, keys: Sought) -> numpy.ndarray:
    """Also of the rows in its deletion vector, which a RESTORE may bring back."""
    whole, column = DataFile({**file.action, "deletionVector": None}), Column("_key", keys.type)
    with logged(f"indexing {name} in {file.path}"), translated():
        row = "_metadata.row_index" if table.numbers_rows else "0L"
        rows = table.read([whole]).selectExpr(f"{quote_name(name)} AS {column.name}", f"{row} AS _row")
        hashes, numbers = (
            each.to_numpy() for each in rows.selectExpr(text(hashed(column)), "_row").toArrow()
        )
    order = numpy.argsort(hashes)
    # Where Delta does not number the rows, none is deleted by a vector, so any distinct numbers do.
    return numpy.stack([hashes[order], numbers[order] if table.numbers_rows else order])


def _keep(path: Path, index: numpy.ndarray) -> None:
    """Whole or not at all, and for its owner alone. Indexes that have long been unused go."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    for other in path.parent.iterdir():
        with suppress(FileNotFoundError):
            if time.time() - other.stat().st_mtime > _UNUSED_SECONDS:
                other.unlink()
    with NamedTemporaryFile(dir=path.parent, delete=False) as written:
        numpy.save(written, index)
        written.flush()
        os.fsync(written.fileno())
    os.replace(written.name, path)
