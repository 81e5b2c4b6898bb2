"""Calls that read nested and awkward types, take lambdas, or are the user's own."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from tests.fuzz.draw import Draw, of_type
from tests.fuzz.tree import Expr, Query, Type

SQL_FUNCTION = "next_of(x bigint) returns bigint return coalesce(x + 1, 0)"
PYTHON_FUNCTION = "half_of"


class _Form(NamedTuple):
    construct: str
    argument: Type
    result: Type
    spark: str
    duck: str | None = None


_FORMS = (
    _Form("sql function", Type.INTEGER, Type.INTEGER, "SCHEMA.next_of({0})", "coalesce({0} + 1, 0)"),
    _Form("lambda", Type.ARRAY, Type.INTEGER, "array_max(transform({0}, k -> k + 1))", "(list_max({0}) + 1)"),
    _Form("struct", Type.STRUCT, Type.INTEGER, "{0}.a", "({0}).a"),
    _Form("struct", Type.STRUCT, Type.BOOLEAN, "({0} is null)"),
    _Form("binary", Type.BINARY, Type.STRING, "hex({0})"),
    _Form("map", Type.MAP, Type.INTEGER, "{0}['a']"),
    _Form("map", Type.MAP, Type.STRING, "array_join(map_keys({0}), '')"),
    _Form("variant", Type.VARIANT, Type.INTEGER, "try_variant_get({0}, '$.a', 'int')"),
    _Form("variant", Type.VARIANT, Type.STRING, "to_json({0})"),
    _Form("negative zero", Type.SIGNED, Type.STRING, "cast({0} as string)"),
    _Form("nan", Type.DOUBLE, Type.BOOLEAN, "isnan({0})"),
    _Form("collation", Type.STRING, Type.BOOLEAN, "(collate({0}, 'UTF8_LCASE') = 'A')"),
)


def rare_call(draw: Draw, columns: Sequence[Expr], type: Type) -> Expr | None:
    """Now and then, one such call on a column, with a result of `type`."""
    options = [
        (form, column)
        for form in _FORMS
        if form.result is type and draw.allows(form.construct)
        for column in of_type(columns, form.argument)
        if column.name and not column.parts
    ]
    if not options:
        return None
    form, column = draw.rng.choice(options)
    if not draw.chance(0.08 if form.argument is type else 0.4):
        return None
    spark = form.spark.replace("SCHEMA", draw.schema)
    return Expr(spark, (column,), form.duck, (form.construct,), type=type)


def with_python_call(draw: Draw, query: Query) -> Query:
    """Only the outermost query calls Python, since a view may not."""
    numbers = [name for name, type in query.columns if type is Type.INTEGER]
    if not numbers or not draw.chance(0.06, "python function"):
        return query
    name = draw.fresh("c")
    return Query(
        f"select *, {PYTHON_FUNCTION}({numbers[0]}) as {name} from ({{0}})",
        (query,),
        uses=("python function",),
        columns=(*query.columns, (name, Type.INTEGER)),
    )
