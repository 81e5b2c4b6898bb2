"""`database` names a Spark catalog. dbt-spark's macros know only a schema, so it becomes a part of that."""

from __future__ import annotations

from dataclasses import dataclass

from dbt.adapters.contracts.relation import Path
from dbt.adapters.spark.relation import SparkRelation

from trickle.syntax.names import name_parts, quote_name


def qualified(database: str | None, schema: str) -> str:
    """Projects for dbt-spark repeat the schema as the database, and packages render a missing one as None."""
    return schema if not database or database in (schema, "None") else f"{database}.{schema}"


def table_in(database: str | None, schema: str, identifier: str) -> str:
    """A dotted schema is a catalog and a schema, as it is where dbt writes it into a query."""
    whole = qualified(database, schema)
    return quote_name(*(name_parts(whole) or whole.split(".")), identifier)


@dataclass(frozen=True, eq=False, repr=False)
class TrickleRelation(SparkRelation):
    def __post_init__(self) -> None:
        if self.database and self.schema and self.database != self.schema:
            path = Path(None, qualified(self.database, self.schema), self.identifier)
            object.__setattr__(self, "path", path)

    def quoted(self, identifier: str) -> str:
        is_dotted = identifier == self.schema and len(parts := name_parts(identifier)) > 1
        return quote_name(*parts) if is_dotted else f"`{identifier}`"
