"""Cuts a text of several statements, such as a hook or a `sql_header`, as Spark takes one at a time."""

from __future__ import annotations

import re

from sqlglot.errors import SqlglotError
from sqlglot.tokenizer_core import TokenType

from trickle.syntax.tokens import tokenize

_WRITE = re.compile(
    r"(?:\s|--[^\n]*+|/\*(?>.*?\*/))*+"
    r"(insert|update|delete|merge|truncate|restore|begin|create\s+or\s+replace\s+table"
    r"|(with|from)\b.*\b(insert\s+(into|overwrite)|merge\s+into|delete\s+from|update\s+\S+\s+set))\b",
    re.IGNORECASE | re.DOTALL,
)


def writes(statement: str) -> bool:
    """Whether it may change a table's rows."""
    return bool(_WRITE.match(statement))


def statements(sql: str) -> list[str]:
    """A script in BEGIN and END stays whole, and so does text that cannot be read: Spark will say why."""
    try:
        tokens = tokenize(sql) if ";" in sql.rstrip("; \t\r\n") else []
    except SqlglotError:
        return [sql]
    found, start, is_blank = [], 0, True
    for token in tokens:
        if token.token_type is TokenType.SEMICOLON:
            found += [] if is_blank else [sql[start : token.start]]
            start, is_blank = token.end + 1, True
        elif is_blank and token.text.lower() == "begin":
            return [*found, sql[start:]]
        else:
            is_blank = False
    return [*found, *([] if is_blank else [sql[start:]])] or [sql]
