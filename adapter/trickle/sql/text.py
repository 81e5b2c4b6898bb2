"""A query's text, checked against the limits and parsed."""

from __future__ import annotations

import re

from sqlglot.errors import ParseError, SqlglotError
from sqlglot.tokenizer_core import Token, TokenType

from trickle.sql import limits
from trickle.sql.catalog import UnsupportedError
from trickle.syntax.nodes import Node
from trickle.syntax.parser import parse
from trickle.syntax.tokens import tokenize

_CONTINUED_COMMENT = re.compile(r"--.*\\\n")
_NESTS = {TokenType.L_PAREN: 1, TokenType.CASE: 1, TokenType.R_PAREN: -1, TokenType.END: -1}


def parse_query(text: str) -> Node:
    limits.LENGTH.check(len(text))
    try:
        tokens = tokenize(text)
        _check_comments(text, tokens)
        depth = 0
        for token in tokens:
            depth += _NESTS.get(token.token_type, 0)
            limits.NESTING.check(depth)
        return parse(text, tokens)
    except SqlglotError as error:
        first = error.errors[0] if isinstance(error, ParseError) and error.errors else None
        place = f" at line {first['line']}, near {first['highlight']!r}" if first else ""
        raise UnsupportedError(f"the planner cannot parse the query{place}, although Spark can") from error


def _check_comments(text: str, tokens: list[Token]) -> None:
    starts, ends = [0, *(token.end + 1 for token in tokens)], [*(token.start for token in tokens), len(text)]
    if any(_CONTINUED_COMMENT.search(text, start, end) for start, end in zip(starts, ends, strict=True)):
        raise UnsupportedError("a -- comment ends in a backslash, so Spark skips the next line too")
