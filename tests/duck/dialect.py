"""Prints the planner's queries for DuckDB, and reads DuckDB's types as Spark's."""

import re

from sqlglot import exp

from trickle.syntax.nodes import PLACE
from trickle.syntax.printer import Printer
from trickle.syntax.types import INT, DataType

MACROS = (
    "array_repeat(x, n) as repeat([x], n)",
    "collect_set(x) as coalesce(list(distinct x) filter (where x is not null), [])",
    "try_sum(x) as sum(x)",
    "raise_error(why) as error(why)",
    "is_valid_utf8(x) as true",
    "unix_date(x) as x - date '1970-01-01'",
    "next_of(x) as coalesce(x + 1, 0)",
    "date_from_unix_date(x) as date '1970-01-01' + cast(x as int)",
)
_RENAMED = {
    "array": "list_value",
    "array_max": "list_max",
    "collect_list": "list",
    "explode": "unnest",
    "explode_outer": "unnest",
    "slice": "list_slice",
    "transform": "list_transform",
}
_TYPES = {"integer": "int", "hugeint": "bigint", "varchar": "string", "blob": "binary", '"null"': "void"}
#: The only struct that random queries hold, for each engine.
_PAIR, _DUCK_PAIR = "struct<a:int,b:int>", "struct(a integer, b integer)"


def duck_type(spark_type):
    return re.sub(r"array<(.*)>", r"\1[]", spark_type.replace(_PAIR, _DUCK_PAIR))


def spark_type(name):
    name = str(name).lower()
    if name.endswith("[]"):
        element = spark_type(name[:-2])
        return DataType("array", f"array<{element.sql}>", (("element", element),))
    if name == _DUCK_PAIR:
        return DataType("struct", _PAIR, (("a", INT), ("b", INT)))
    if decimal := re.fullmatch(r"decimal\((\d+), ?(\d+)\)", name):
        return DataType.decimal(*map(int, decimal.groups()))
    return DataType.named(_TYPES.get(name, name))


class DuckPrinter(Printer):
    TRANSFORMS = {  # noqa: RUF012
        **Printer.TRANSFORMS,
        exp.NullSafeEQ: lambda self, node: f"({self.binary(node, 'IS NOT DISTINCT FROM')})",
    }

    def pinned(self, table):
        return table.table

    def narrowed(self, table, sought, placed):
        return f"(SELECT *, rowid AS {PLACE.name} FROM {table.table})" if placed else table.table

    def verbatim(self, words):
        return duck_type(words)

    def identifier_sql(self, expression):
        return f'"{expression.name}"' if expression.quoted else expression.name

    def hint_sql(self, expression):
        return ""

    def join_sql(self, expression):
        return re.sub(r"^ LEFT (SEMI|ANTI)", r" \1", super().join_sql(expression))

    def anonymous_sql(self, expression):
        name = expression.name.lower()
        if name == "current_date":
            return "getvariable('today')"
        if name == "named_struct":
            parts = [self.sql(part) for part in expression.expressions]
            return f"{{{', '.join(f'{k}: {v}' for k, v in zip(parts[::2], parts[1::2], strict=True))}}}"
        return f"{_RENAMED.get(name, name)}({self.expressions(expression, flat=True)})"

    def lambda_sql(self, expression):
        return f"lambda {self.expressions(expression, flat=True)}: {self.sql(expression.this)}"

    def table_sql(self, expression, sep=" AS "):
        if expression.args.get("version"):
            return f"{expression.name.rpartition('.')[2].strip('`')}_first"
        printed = super().table_sql(expression, sep)
        return f"{printed} AS _range(id)" if isinstance(expression.this, exp.Anonymous) else printed

    def select_sql(self, expression):
        if not expression.args.get("laterals"):
            return super().select_sql(expression)
        (view,) = expression.args["laterals"]
        items = self.sql(view.this.expressions[0])
        if view.args.get("outer"):
            items = f"CASE WHEN len({items}) > 0 THEN {items} ELSE [NULL] END"
        *passed, made = map(self.sql, expression.expressions)
        outputs = ", ".join([*passed, f"unnest({items}) AS {made}"])
        return f"SELECT {outputs}{self.sql(expression.args['from_'])}"
