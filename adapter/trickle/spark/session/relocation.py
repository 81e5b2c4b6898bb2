"""Makes the metastore of a copied or moved warehouse name the folders where they now lie.

The metastore holds absolute paths. Delta's logs and our own state hold none, so no table is written.
"""

from __future__ import annotations

import logging
import os
import re
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from trickle.errors import Code, TrickleError
from trickle.spark.session.metastore import Metastore, metastore_folder, transaction
from trickle.spark.session.settings import METASTORE_URL
from trickle.spark.session.warehouse import Warehouse, unshare

_log = logging.getLogger("trickle")

#: In the metastore's folder: the folders that it is known to fit. It only spares opening it twice.
_FITS = "trickle.warehouse"
#: Spark gives Hive such a place, which is never made, for a table whose real one is in its options.
_NOWHERE = "-__PLACEHOLDER__"
_MOST_NAMED = 5


def follow_move(jvm: Any, warehouse: Warehouse, settings: Mapping[str, str]) -> None:
    """To be called with the warehouse occupied, before Spark opens the metastore."""
    folder, root = metastore_folder(warehouse, settings), warehouse.root
    if folder is None:
        return
    unshare(folder.rglob("*"))
    # A relative folder for the tables travels with the project. An absolute one stays where it is.
    named = settings.get("spark.sql.warehouse.dir", "spark-warehouse")
    beside = None if ":" in named or os.path.isabs(named) else Path(named).resolve()
    note, fit = folder / _FITS, os.fsencode(f"{root}\n{beside or named}")
    if note.exists() and note.read_bytes() == fit:
        return
    note.unlink(missing_ok=True)
    with transaction(jvm, folder) as metastore:
        is_own = folder.is_relative_to(root)
        former = metastore.recorded_root() if is_own else None
        if former is None and root in (beside, local_path(named)):
            former = _first_root(metastore, root, is_own)
        if former and former != root:
            _require_apart(folder, former, root)
            _move(metastore, former, root)
        if is_own:
            metastore.record_root(root)
            if beside and (first := _first_root(metastore, beside, False)) and first != beside:
                _move(metastore, first, beside)
    note.write_bytes(fit)


def local_path(place: str) -> Path | None:
    """The metastore has a path as Hadoop prints it, with nothing escaped."""
    found = re.fullmatch(r"(?:file:(?://)?)?(/.*)", place, re.DOTALL)
    return Path(found[1]) if found else None


def moved_places(places: Collection[str], former: Path, root: Path) -> dict[str, Path]:
    """Where each place that lay in the warehouse is now. The user may have named it through a link."""
    moved = {}
    for place in places:
        if path := local_path(place):
            spellings = (Path(os.path.normpath(path)), Path(os.path.realpath(path)))
            if inside := next((each for each in spellings if each.is_relative_to(former)), None):
                moved[place] = root / inside.relative_to(former)
    return moved


def _first_root(metastore: Metastore, root: Path, is_own: bool) -> Path | None:
    """For a metastore with no record. Its first folder may also be one that the user chose, and has kept."""
    first = local_path(metastore.default_place() or "")
    if first is None or first == root:
        return first
    within = set(moved_places(metastore.places(), first, root).values()) - {root}
    if any(map(os.path.exists, within)):
        return first
    return first if is_own and (not within or os.path.isdir(Warehouse(first).private)) else None


def _require_apart(folder: Path, former: Path, root: Path) -> None:
    """A metastore outside the warehouse may be the original's, which must go on naming its own tables."""

    def nearness(warehouse: Path) -> int:
        return len(os.path.commonpath([folder, warehouse]))

    is_shared = not folder.is_relative_to(root) and nearness(root) <= nearness(former)
    if is_shared and _is_copy(former, root):
        raise TrickleError(
            Code.INVALID_CONFIG,
            f"The warehouse {root} is a copy of {former}, and would use that one's metastore, {folder}",
            f"Copy the metastore to {Warehouse(root).private / 'metastore_db'}, "
            f"in place of any link or setting of {METASTORE_URL}.",
        )


def _move(metastore: Metastore, former: Path, root: Path) -> None:
    places = {place: path for place in metastore.places() if (path := local_path(place))}
    moved = moved_places(places, former, root)
    metastore.replace_places({place: f"file:{path}" for place, path in moved.items()})
    _log.info("The warehouse came from %s, and now uses its tables in %s.", former, root)
    now = {path: moved.get(place, path) for place, path in places.items() if not place.endswith(_NOWHERE)}
    if left := [old for old, new in now.items() if os.path.exists(old) and not os.path.exists(new)]:
        _log.warning("These did not come along, and must be copied into it to be read: %s", _named(left))
    shared = [new for new in now.values() if not Path(os.path.realpath(new)).is_relative_to(root)]
    if shared and _is_copy(former, root):
        _log.warning("These lie outside the warehouse, and so are shared with %s: %s", former, _named(shared))


def _is_copy(former: Path, root: Path) -> bool:
    return os.path.isdir(Warehouse(former).private) and not former.samefile(root)


def _named(paths: Collection[Path]) -> str:
    names = sorted(set(map(str, paths)))
    more = f" and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else ""
    return ", ".join(names[:_MOST_NAMED]) + more
