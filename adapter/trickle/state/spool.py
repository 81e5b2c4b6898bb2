"""Rows that wait for a commit, kept in a file so that they outlast a kill of their process."""

from __future__ import annotations

import fcntl
import json
import logging
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from datetime import datetime
from pathlib import Path
from typing import IO, Any

_log = logging.getLogger(__name__)


class Spool:
    """Each has a file of its own in `folder`, and holds its lock. A file that is not locked is left over."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._path = folder, folder / f"{uuid.uuid4().hex}.jsonl"
        self._file: IO[str] | None = None

    def add(self, rows: Sequence[Mapping[str, object]]) -> None:
        try:
            file = self._file = self._file or self._opened()
            file.writelines(f"{json.dumps(row, default=datetime.isoformat)}\n" for row in rows)
            file.flush()
        except OSError as error:
            _log.warning("The latest history would not outlast a kill: %s", error)

    def clear(self) -> None:
        file, self._file = self._file, None
        if file:
            with suppress(OSError), file:
                self._path.unlink()

    @contextmanager
    def left_over(self) -> Iterator[list[dict[str, Any]]]:
        """The rows of processes that have ended. Their files go if the block ends well."""
        with ExitStack() as locked:
            rows, taken = list[dict[str, Any]](), []
            for path in self._folder.glob("*.jsonl"):
                with suppress(OSError):
                    file = locked.enter_context(path.open("r+"))
                    fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    # Whoever held it until now may have dealt with it.
                    for line in file if path.exists() else ():
                        # A kill can cut the last line short.
                        with suppress(ValueError):
                            rows.append(json.loads(line))
                    taken.append(path)
            yield rows
            for path in taken:
                with suppress(OSError):
                    path.unlink()

    def _opened(self) -> IO[str]:
        # Never the warehouse itself, which may have been deleted.
        self._folder.mkdir(exist_ok=True)
        file = self._path.with_suffix(".new").open("w")
        fcntl.flock(file, fcntl.LOCK_EX)
        self._path.with_suffix(".new").replace(self._path)
        return file
