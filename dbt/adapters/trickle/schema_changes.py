"""`on_schema_change`: other columns, another type, or other fields in a struct.

Spark casts a struct by position, so each one here is built again from its fields' names.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack

from dbt_common.exceptions import DbtRuntimeError
from pyspark.sql import DataFrame, SparkSession, functions

from trickle.delta.layout import MAPPING, needs_mapping
from trickle.delta.snapshot import FEED
from trickle.delta.writes import tblproperties
from trickle.spark.failures import SparkError, translated
from trickle.spark.schemas import declared_type, schema_from
from trickle.syntax.names import name_parts, quote_name, quote_text
from trickle.syntax.types import DataType

#: The names that lead from a column to one of its fields.
_Path = tuple[str, ...]
#: With the types before and after; None where the field is absent.
_Change = tuple[_Path, DataType | None, DataType | None]


def change_types(spark: SparkSession, table: str, types: Mapping[str, str], *, only_adds: bool) -> None:
    """Gives columns of a Delta table these types. With `only_adds` they gain fields, and no more."""
    has = dict(schema_from(spark.table(table).schema))
    wanted = _parsed(spark, types)
    changes = [change for name in wanted for change in _changes((name,), has[name], wanted[name])]
    added = {path: new for path, old, new in changes if new and not old}
    dropped = [path for path, _, new in changes if not new and not only_adds]
    if not only_adds:
        _rewrite(spark, table, wanted, {path[0] for path, old, new in changes if old and new})
    _alter(spark, table, added, dropped)


def change_columns(spark: SparkSession, table: str, added: Mapping[str, str], dropped: Sequence[str]) -> None:
    """`added` has the type of each new column of the Delta table."""
    types = _parsed(spark, added) if added else {}
    _alter(spark, table, {(name,): type for name, type in types.items()}, [(name,) for name in dropped])


def fitted(spark: SparkSession, source: str, table: str, *, fills: bool) -> str:
    """`source`, or a subquery of it whose structs have their fields where the table has them.

    With `fills`, a column that only the table has is NULL.
    """
    has, wanted = schema_from(spark.table(source).schema), schema_from(spark.table(table).schema)
    types, given = _by_name(wanted), _by_name(has)
    values = {
        name: _arranged(quote_name(name), type, types.get(name.lower(), type), name) for name, type in has
    }
    if fills:
        values |= {name: _null(type) for name, type in wanted if name.lower() not in given}
    if all(value == quote_name(name) for name, value in values.items()):
        return source
    listed = ", ".join(f"{value} as {quote_name(name)}" for name, value in values.items())
    return f"(select {listed} from {source})"


def _parsed(spark: SparkSession, types: Mapping[str, str]) -> dict[str, DataType]:
    nulls = ", ".join(f"cast(null as {type}) as {quote_name(name)}" for name, type in types.items())
    return dict(schema_from(spark.sql(f"select {nulls}").schema))


def _alter(
    spark: SparkSession, table: str, added: Mapping[_Path, DataType], dropped: Sequence[_Path]
) -> None:
    """Delta drops a field, or takes a name with a space in it, only under column mapping."""
    names = [name for path, type in added.items() for name in (path[-1], *type.field_names())]
    if dropped or needs_mapping(names):
        spark.sql(f"alter table {table} set {tblproperties({MAPPING: 'name'})}")
    if added:
        listed = ", ".join(f"{quote_name(*path)} {type.sql}" for path, type in added.items())
        spark.sql(f"alter table {table} add columns ({listed})")
    if dropped:
        spark.sql(f"alter table {table} drop columns ({', '.join(quote_name(*path) for path in dropped)})")


def _changes(path: _Path, has: DataType, wanted: DataType) -> Iterator[_Change]:
    if not _are_alike(has, wanted):
        # A bare NULL fits any type.
        if has != wanted and wanted.kind != "void":
            yield path, has, wanted
        return
    old, new = _by_name(has.fields), _by_name(wanted.fields)
    for name, type in has.fields:
        if name.lower() in new:
            yield from _changes((*path, name), type, new[name.lower()])
        else:
            yield (*path, name), type, None
    yield from (((*path, name), None, type) for name, type in wanted.fields if name.lower() not in old)


def _rewrite(spark: SparkSession, table: str, wanted: Mapping[str, DataType], retyped: set[str]) -> None:
    """Delta itself can only widen a few types, and older readers then refuse the table."""
    rows = spark.table(table)
    # The length of a VARCHAR(n) is no part of its type here.
    retyped = retyped | {field.name for field in rows.schema if field.name in wanted and declared_type(field)}
    if not retyped:
        return
    values = [
        functions.expr(_converted(quote_name(name), type, wanted[name], name)).alias(
            name, metadata={key: text for key, text in field.metadata.items() if key == "comment"}
        )
        if name in retyped
        else functions.expr(quote_name(name))
        for field, (name, type) in zip(rows.schema, schema_from(rows.schema), strict=True)
    ]
    try:
        with translated():
            rows = rows.select(values)
            rows.limit(0).collect()
    except SparkError as error:
        if not error.refused:
            raise
        raise DbtRuntimeError(
            f"The stored values cannot take the model's types. {error.headline}\n"
            "Keep the type in the model, or rebuild the table with --full-refresh."
        ) from None
    _overwrite(spark, table, rows)


def _overwrite(spark: SparkSession, table: str, rows: DataFrame) -> None:
    """With the schema of `rows`, in one commit that keeps the table's id, properties and layout."""
    detail = spark.sql(f"describe detail {table}").collect()[0]
    writer = rows.write.format("delta").mode("overwrite").partitionBy(detail["partitionColumns"])
    # Delta refuses a new schema and new rows in one commit under both column mapping and a change feed.
    properties = detail["properties"]
    pauses_feed = properties.get(MAPPING, "none") != "none" and properties.get(FEED, "").lower() == "true"
    with ExitStack() as undo:
        if pauses_feed:
            # A value that fails is to leave no gap in the feed.
            rows.write.format("noop").mode("append").save()
            spark.sql(f"alter table {table} set {tblproperties({FEED: 'false'})}")
            undo.callback(spark.sql, f"alter table {table} set {tblproperties({FEED: 'true'})}")
        writer.options(overwriteSchema=True, partitionOverwriteMode="static").saveAsTable(table)
    # The writer's own `clusterBy` is refused in an overwrite.
    if keys := [quote_name(*name_parts(key) or (key,)) for key in detail["clusteringColumns"]]:
        spark.sql(f"alter table {table} cluster by ({', '.join(keys)})")


def _converted(value: str, has: DataType, wanted: DataType, column: str) -> str:
    """`value` with its own fields in their wanted types."""
    if has == wanted or wanted.kind == "void":
        return value
    if _are_alike(has, wanted):
        new = _by_name(wanted.fields)
        old = dict(has.fields)
        return _built(
            value,
            has,
            lambda name, part: _converted(part, old[name], new.get(name.lower(), old[name]), column),
        )
    if has.kind == "void":
        return _null(wanted)
    step = f"Cast it to {has.sql} in the model, or rebuild the table with --full-refresh."
    return _exactly(value, has, wanted, column, step)


def _arranged(value: str, has: DataType, wanted: DataType, column: str) -> str:
    """`value` with the wanted fields in their order. A struct that would lose a field is left to Delta."""
    has_fractions = has.floating or has.scale > 0
    if (has_fractions and wanted.integral) or (has.kind.startswith("timestamp") and wanted.kind == "date"):
        # A write would cut the fraction or the time off without a word.
        step = "Cast it in the model, or set `on_schema_change` to sync_all_columns."
        return _exactly(value, has, wanted, column, step)
    old, new = _by_name(has.fields), _by_name(wanted.fields)
    if has == wanted or not _are_alike(has, wanted) or not old.keys() <= new.keys():
        return value

    def field(name: str, part: str) -> str:
        type = new[name.lower()]
        return _arranged(part, old[name.lower()], type, column) if name.lower() in old else _null(type)

    return _built(value, wanted, field)


def _exactly(value: str, has: DataType, wanted: DataType, column: str, step: str) -> str:
    """A cast that fails where the way back gives another value."""
    cast = f"try_cast({value} as {wanted.sql})"
    why = f" in the column {column} would not stay the same as {wanted.sql}, so no row is changed. {step}"
    before, after = map(quote_text, ("The value '", f"'{why}"))
    refusal = f"raise_error(concat({before}, cast({value} as string), {after}))"
    return f"if(try_cast({cast} as {has.sql}) <=> {value}, {cast}, {refusal})"


def _built(value: str, type: DataType, field: Callable[[str, str], str]) -> str:
    """A value like `type`. `field` gives each part, from its name and that part of `value`."""
    if type.kind == "array":
        return f"transform({value}, e -> {field('element', 'e')})"
    if type.kind == "map":
        keyed = f"transform_keys({value}, (k, v) -> {field('key', 'k')})"
        return f"transform_values({keyed}, (k, v) -> {field('value', 'v')})"
    parts = (f"{quote_text(name)}, {field(name, f'{value}[{quote_text(name)}]')}" for name, _ in type.fields)
    return f"if({value} is null, null, named_struct({', '.join(parts)}))"


def _are_alike(has: DataType, wanted: DataType) -> bool:
    """Whether both are structs, both arrays or both maps."""
    return has.kind == wanted.kind and bool(has.fields)


def _by_name(fields: tuple[tuple[str, DataType], ...]) -> dict[str, DataType]:
    return {name.lower(): type for name, type in fields}


def _null(type: DataType) -> str:
    return f"cast(null as {type.sql})"
