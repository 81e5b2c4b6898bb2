"""Table names, and the one place where names and values are quoted."""

from __future__ import annotations

import re
from dataclasses import dataclass

from trickle.errors import Code, TrickleError

_PART = re.compile(r"`((?:[^`]|``)+)`|(\w+)")
_NAME = re.compile(rf"(?:{_PART.pattern})(?:\.(?:{_PART.pattern}))*")
SESSION_CATALOG = "spark_catalog"
#: The `catalog` of a table in that one, where another is the default. Spark reads it in any case.
BESIDE_DEFAULT = SESSION_CATALOG.upper()


def quote_name(*parts: str) -> str:
    """A column, or a schema and a table."""
    quoted = ".".join("`" + part.replace("`", "``") + "`" for part in parts)
    return f"IDENTIFIER({quote_text(quoted)})" if has_variable(quoted) else quoted


def has_variable(name: str) -> bool:
    """Spark substitutes `${...}` between backticks too, and only a string can escape it.

    After a name and a dot, it takes IDENTIFIER for a function. So such a name is quoted with its qualifiers.
    """
    return "${" in name


def quote_text(text: str) -> str:
    """A string literal. `$` is escaped as well, since Spark substitutes `${...}` before it parses."""
    return "'" + text.replace("\\", "\\\\").replace("'", "\\'").replace("$", "\\u0024") + "'"


def name_parts(text: str) -> tuple[str, ...]:
    """The parts of a dotted name, without their backticks; none if `text` is no name."""
    found = _PART.findall(text) if _NAME.fullmatch(text.strip()) else []
    return tuple(quoted.replace("``", "`") or bare for quoted, bare in found)


@dataclass(frozen=True, order=True)
class TableName:
    """A table, in lower case. `catalog` is empty for the default one. In another, `schema` may be dotted.

    A path keeps its case, and its `schema` is its format. So does a name of another catalog that tells cases
    apart, as a database may.
    """

    schema: str
    table: str
    catalog: str = ""

    @classmethod
    def of(cls, parts: tuple[str, ...], schema: str) -> TableName:
        """The table that name parts mean while `schema` is the current one."""
        *qualifiers, table = (part.lower() for part in parts)
        if len(parts) == 2 and "/" in table:
            return cls(qualifiers[0], parts[1])
        catalog = qualifiers.pop(0) if len(qualifiers) > 1 else ""
        return cls(
            ".".join(qualifiers) or schema.lower(), table, "" if catalog == SESSION_CATALOG else catalog
        )

    @classmethod
    def parse(cls, text: str, schema: str = "default") -> TableName:
        parts = name_parts(text) if isinstance(text, str) else ()
        if not parts or (len(parts) > 3 and parts[0].lower() == SESSION_CATALOG):
            raise TrickleError(
                Code.INVALID_NAME,
                f"{text!r} is not a table name",
                "Write schema.table, with backticks around a part that has other signs than "
                "letters, digits and underscores.",
            )
        name = cls.of(parts, schema)
        catalog = (
            BESIDE_DEFAULT if len(parts) == 3 and text.startswith(f"`{BESIDE_DEFAULT}`") else name.catalog
        )
        if not catalog:
            return name
        kept = [quoted.replace("``", "`") or bare.lower() for quoted, bare in _PART.findall(text)]
        return cls(".".join(kept[1:-1]), kept[-1], catalog)

    @property
    def is_path(self) -> bool:
        return not self.catalog and "/" in self.table

    def lowered(self) -> TableName:
        return self if self.is_path else TableName(self.schema.lower(), self.table.lower(), self.catalog)

    @property
    def parts(self) -> tuple[str, ...]:
        return (
            (self.catalog, *self.schema.split("."), self.table) if self.catalog else (self.schema, self.table)
        )

    @property
    def sql(self) -> str:
        return quote_name(*self.parts)

    def __str__(self) -> str:
        return ".".join(
            part if re.fullmatch(r"\w+", part) and part == part.lower() else quote_name(part)
            for part in self.parts
        )
