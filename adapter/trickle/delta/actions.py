"""What a commit did, by its actions. Its `commitInfo` is free text, which each engine words its own way."""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from trickle.delta.fields import Field

_ABSOLUTE = re.compile(r"/|[a-zA-Z][\w+.-]*:/")


@dataclass(frozen=True)
class Outline:
    """The part of a table's `metaData` by which its files are read."""

    id: str
    #: By their names in lower case.
    columns: tuple[tuple[str, Field], ...]
    partitions: tuple[object, ...]

    @classmethod
    def of(cls, metadata: Mapping[str, Any]) -> Outline:
        fields = json.loads(metadata["schemaString"])["fields"]
        columns = {each["name"].lower(): Field.of(each) for each in fields}
        partitions = (columns[name.lower()] for name in metadata["partitionColumns"])
        return cls(metadata["id"], tuple(columns.items()), tuple((p.stored_as, p.kind) for p in partitions))


@dataclass(frozen=True)
class Actions:
    """Only files with `dataChange` count. The defaults are those of a commit that cannot be read."""

    #: Tells it from the commit that another history has under the same number.
    digest: str | None = None
    changes_data: bool = True
    #: How many rows it added to the table's files and took from them, copies included. None if unknown.
    added: int | None = None
    removed: int | None = None
    #: How many more may have come or gone, where a file had a deletion vector and has another.
    swapped: int = 0
    #: How many files lost rows.
    files_touched: int = 0
    only_adds: bool = False
    #: Whether the feed has files of its own for it, which tell the rows that changed from those copied.
    has_change_files: bool = False
    #: Whether it has files, and only moves rows among them.
    rearranges: bool = False
    #: Whether it adds files that lie outside the table's folder.
    borrows: bool = False
    #: None if it has no `metaData`.
    outline: Outline | None = None
    info: Mapping[str, Any] = field(default_factory=dict)

    @property
    def gain(self) -> int | None:
        return None if self.added is None or self.removed is None else self.added - self.removed

    @property
    def most(self) -> int | None:
        """No more rows than this came or went."""
        return (
            None if self.added is None or self.removed is None else self.added + self.removed + self.swapped
        )

    @classmethod
    def read(cls, lines: Iterable[bytes]) -> Actions:
        """The lines may come in any order."""
        files: dict[str, dict[str, tuple[int | None, int]]] = {"add": {}, "remove": {}}
        others: dict[str, Any] = {}
        of_files = of_others = 0
        for line in filter(None, map(bytes.strip, lines)):
            mark = int.from_bytes(hashlib.sha256(line).digest()[:8])
            for kind, action in json.loads(line).items():
                if kind not in files:
                    others[kind], of_others = action, of_others ^ mark
                    continue
                of_files ^= mark
                if action.get("dataChange", True):
                    files[kind][action["path"]] = _records(action), _deleted(action)
        came, went = files["add"], files["remove"]
        # A file that is both removed and added has a new deletion vector.
        vectors = [(went[path][1], came[path][1]) for path in came.keys() & went.keys()]
        added, removed = (
            _total(size for path, size in one.items() if path not in other)
            for one, other in ((came, went), (went, came))
        )
        return cls(
            f"{of_files or of_others:016x}",
            bool(went or added != 0 or "cdc" in others),
            None if added is None else added + sum(max(0, old - new) for old, new in vectors),
            None if removed is None else removed + sum(max(0, new - old) for old, new in vectors),
            2 * sum(map(min, vectors)),
            len(went),
            not went and "cdc" not in others,
            "cdc" in others,
            bool(of_files) and not (came or went),
            any(map(_ABSOLUTE.match, came)),
            Outline.of(others["metaData"]) if "metaData" in others else None,
            info if isinstance(info := others.get("commitInfo"), dict) else {},
        )


def _records(file: Mapping[str, Any]) -> int | None:
    found = re.search(r'^\{\s*"numRecords":\s*(\d+)', stats := file.get("stats") or "{}")
    return int(found[1]) if found else json.loads(stats).get("numRecords")


def _deleted(file: Mapping[str, Any]) -> int:
    return int((file.get("deletionVector") or {}).get("cardinality", 0))


def rows_in(files: Iterable[Mapping[str, Any]]) -> int | None:
    """How many rows some `add` actions hold; None if one has no statistics."""
    return _total((_records(file), _deleted(file)) for file in files)


def _total(sizes: Iterable[tuple[int | None, int]]) -> int | None:
    total = 0
    for records, deleted in sizes:
        if records is None:
            return None
        total += records - deleted
    return total
