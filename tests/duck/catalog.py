"""Answers the planner's questions from DuckDB's catalog."""

from functools import cache

import duckdb
from sqlglot import exp

from tests.duck.dialect import DuckPrinter, spark_type
from trickle.sql.catalog import FunctionKind, Table, UnsupportedError, View
from trickle.sql.context import Context, Environment
from trickle.sql.queries import resolve_query
from trickle.sql.text import parse_query
from trickle.syntax.names import TableName

SCHEMA = "main"


class DuckCatalog:
    def __init__(self, connection):
        self._connection = connection
        self.objects = {}

    def add_table(self, name, columns):
        self.objects[name] = Table(TableName(SCHEMA, name), tuple(columns))

    def add_view(self, name, text):
        columns = self.schema_of(text)
        self.objects[name] = View(
            TableName(SCHEMA, name), columns, text, SCHEMA, tuple(n for n, _ in columns)
        )

    def schema_of(self, text):
        """The names and types of a query. In the product, Spark gives them."""
        relation = resolve_query(parse_query(text), Environment(Context(self), resolve_query, SCHEMA))
        return tuple((field.name or field.column.name, field.column.type) for field in relation.visible)

    def find(self, parts, schema):
        return self.objects[parts[-1].lower()]

    def describe(self, query):
        statement = DuckPrinter().statement(query)
        if statement not in _described or query.node.find(exp.Version):
            try:
                relation = self._connection.sql(statement)
            except duckdb.BinderException as error:
                raise UnsupportedError(f"DuckDB cannot describe {statement}: {error}") from error
            _described[statement] = tuple(zip(relation.columns, map(spark_type, relation.types), strict=True))
        return _described[statement]

    def classify(self, name, probe):
        if name in ("random", "uuid"):
            return FunctionKind.VOLATILE
        return FunctionKind.AGGREGATE if name in _aggregates() else FunctionKind.SCALAR

    def function_body(self, name):
        return None


#: Time travel aside, the planner's questions name no table, so their answers hold for every lake.
_described = {}


@cache
def _aggregates():
    names = duckdb.sql("select function_name from duckdb_functions() where function_type = 'aggregate'")
    return {"collect_list", "try_sum", *(name for (name,) in names.fetchall())}
