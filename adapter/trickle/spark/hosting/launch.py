"""Starts the process that keeps Spark, apart from this one's terminal."""

from __future__ import annotations

import logging
import pickle
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from trickle.errors import Code, TrickleError
from trickle.spark.session.settings import Placement

_log = logging.getLogger("trickle")

#: `-P` keeps the project's folders off the path for imports.
COMMAND = [sys.executable, "-P", "-m", "trickle.service.kept"]


@dataclass(frozen=True)
class Order:
    """It goes through a pipe, since the settings may hold secrets."""

    placement: Placement
    conf: Mapping[str, str]
    fit: dict[str, str]
    keep_seconds: int


@contextmanager
def launched(order: Order) -> Iterator[bool]:
    """Yields whether it is up; if not, another got in first. It stays at least until the block ends."""
    with tempfile.TemporaryFile() as errors:
        pipe = subprocess.PIPE
        process = subprocess.Popen(COMMAND, stdin=pipe, stdout=pipe, stderr=errors, start_new_session=True)
        assert process.stdin and process.stdout
        threading.Thread(target=process.wait, name="kept", daemon=True).start()
        # If its input closes before it is up, it gives up.
        with process.stdin, process.stdout:
            with suppress(BrokenPipeError):
                pickle.dump(order, process.stdin)
                process.stdin.flush()
            try:
                while isinstance(said := pickle.load(process.stdout), tuple):
                    _log.log(said[0], "%s", said[1])
            except EOFError:
                errors.seek(0)
                last = errors.read().decode(errors="replace").strip().rpartition("\n")[2]
                cause = f"The process that was to keep Spark has ended: {last or 'it was killed'}"
                hint = "Try again, or set `keep_warm: 0` in the profile."
                raise TrickleError(Code.SPARK_UNAVAILABLE, cause, hint) from None
            if isinstance(said, TrickleError):
                raise said
            yield bool(said)
