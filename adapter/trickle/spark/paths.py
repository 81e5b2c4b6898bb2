"""Paths as Spark writes and reads them."""

from __future__ import annotations

import re

#: Spark spells this scheme with one slash or with three.
LOCAL = "^file:/+"


def literal(path: str) -> str:
    """`path` for a reader, which would take some signs for a pattern."""
    return re.sub(r"[\\*?\[\]{}]", r"\\\g<0>", path)


def bare(path: str) -> str:
    """A path on the local disk loses its scheme."""
    return re.sub(LOCAL, "/", path)
