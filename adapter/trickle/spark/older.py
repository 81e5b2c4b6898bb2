"""Constructs that Spark 4.0 and 4.1 may read otherwise than 4.2, whose meaning the planner follows."""

from __future__ import annotations

import re
from collections.abc import Iterable

from trickle.syntax.tokens import words

#: The first minds the case of column names there. The second gives no row for an empty input.
_CONSTRUCTS = {
    "NATURAL JOIN": re.compile(r"\bnatural ((inner|left|right|full|outer) )*join\b"),
    "a lone empty grouping set": re.compile(r"\b(grouping sets \( \( \)|rollup \(|cube \() \)"),
}


def read_otherwise(texts: Iterable[str]) -> str | None:
    spaced = [" ".join(words(text)).lower() for text in texts]
    return next((name for name, found in _CONSTRUCTS.items() if any(map(found.search, spaced))), None)


def is_older(version: str) -> bool:
    return version.startswith(("4.0.", "4.1."))
