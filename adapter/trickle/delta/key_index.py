"""Which data files hold a key that does not follow their order, as a UUID does not.

The index of a file is the sorted hashes of one column. A data file never changes, so its index never goes
stale and needs no commit. It is made when the file is first searched, and serves every reader of the table.
"""

from __future__ import annotations

import os
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from tempfile import NamedTemporaryFile

import numpy
from platformdirs import user_cache_path

from trickle.delta.direct import DirectTable
from trickle.delta.files import DataFile
from trickle.operators.keys import Sought, hashed
from trickle.planner.fingerprint import digest
from trickle.spark.failures import translated
from trickle.spark.lake import logged
from trickle.syntax.names import quote_name
from trickle.syntax.nodes import Column
from trickle.syntax.printer import text

#: Fewer files, or fewer bytes, are read sooner than ruled out. The hashes of a longer file fill memory.
_FEWEST_FILES, _FEWEST_BYTES, _MOST_ROWS = 3, 32 << 20, 8_000_000
#: A file as small as those that refreshes add is read sooner than indexed.
_SMALL_BYTES = 1 << 20
_UNUSED_SECONDS = 14 * 86_400


def holding(table: DirectTable, sought: Mapping[str, Sought]) -> list[DataFile]:
    """The files that may have a row with one of the sought values in each of those columns."""
    files = table.within_bounds(sought)
    name, keys = next(((n, each) for n, each in sought.items() if each.type.kind == "string"), (None, None))
    is_worthwhile = len(files) >= _FEWEST_FILES and sum(file.size for file in files) >= _FEWEST_BYTES
    if not (name and keys and is_worthwhile) or keys.or_null or (hashes := keys.hashes()) is None:
        return files
    probes = numpy.sort(numpy.array(hashes, numpy.int64))
    return [file for file in files if _may_hold(table, file, name, keys, probes)]


def _may_hold(table: DirectTable, file: DataFile, name: str, keys: Sought, probes: numpy.ndarray) -> bool:
    if file.size < _SMALL_BYTES or not 0 < file.statistics.get("numRecords", 0) <= _MOST_ROWS:
        return True
    identity = table.table.id, file.path, file.size, file.action.get("modificationTime")
    path = folder() / f"{digest(identity, table.stored_names[name.lower()])}.npy"
    try:
        index = numpy.load(path, mmap_mode="r")
        os.utime(path)
    except (OSError, ValueError, EOFError):
        if file.seen_at == table.table.version:
            # It came with the change, so it is likely to hold one of the keys, and may soon be rewritten.
            return True
        index = _hashes_in(table, file, name, keys)
        # An index that cannot be kept is made again.
        with suppress(OSError):
            _keep(path, index)
    places = numpy.minimum(numpy.searchsorted(index, probes), len(index) - 1)
    return bool((index[places] == probes).any())


def folder() -> Path:
    return user_cache_path("dbt-trickle") / "keys"


def _hashes_in(table: DirectTable, file: DataFile, name: str, keys: Sought) -> numpy.ndarray:
    """Also of the rows in its deletion vector, which a RESTORE may bring back."""
    whole, column = DataFile({**file.action, "deletionVector": None}), Column("_key", keys.type)
    with logged(f"indexing {name} in {file.path}"), translated():
        rows = table.read([whole]).selectExpr(f"{quote_name(name)} AS {column.name}")
        return numpy.unique(rows.selectExpr(text(hashed(column))).toArrow()[0].to_numpy())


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
