"""A definition checked by Spark and, as far as that goes, resolved into operators."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import suppress

from trickle.config import Config, Policy
from trickle.delta.lookup import SparkCatalog
from trickle.delta.source import DeltaVersion
from trickle.errors import Code, TrickleError
from trickle.frontier import Frontier
from trickle.operators.interval import rows_at
from trickle.planner.analysis import Analysis, analyse, sources_of
from trickle.planner.fingerprint import digest
from trickle.records import Model
from trickle.spark.failures import SparkError
from trickle.spark.lake import Lake
from trickle.spark.older import is_older, read_otherwise
from trickle.spark.schemas import schema_from
from trickle.sql import limits
from trickle.sql.catalog import Schema, UnsupportedError
from trickle.sql.cubes import check_grouping_sets
from trickle.sql.resolve import resolve
from trickle.storage.compiled import Compiled, enclosed
from trickle.storage.definition import Definition
from trickle.storage.marks import SETTINGS, Marks, marks_of, salts
from trickle.syntax.names import TableName, name_parts, quote_name
from trickle.syntax.tokens import without_semicolon, words

_PART = r"(?:`[^`]+`|\w+)"
_NAME_AFTER_FROM = re.compile(rf"\b(?:from|join|table)\s+({_PART}(?:\.{_PART}){{0,2}})", re.IGNORECASE)
_NAME_AFTER_COMMA = re.compile(rf",\s*({_PART}\.{_PART})")


def compile_query(
    lake: Lake, definition: Definition, known: Frontier | None = None, catalog: SparkCatalog | None = None
) -> Compiled:
    """Raises `TrickleError` for a query that Spark refuses.

    `known` is the table's frontier. Without it, the fingerprint may not be the one that the table would get.
    """
    check_grouping_sets(definition.query)
    schema, catalog = _schema(lake, definition.query), catalog or SparkCatalog(lake)
    _check_named_columns(definition, schema)
    meaning = ([(name.lower(), type.sql) for name, type in schema], sorted(definition.settings.items()))
    try:
        analysis, marks = _analysis(lake, definition, schema, catalog, known)
        fingerprint = digest(analysis.fingerprint, meaning)
        if not known or fingerprint != known.fingerprint:
            _confirm(analysis, schema, catalog)
    except UnsupportedError as error:
        _find_named_tables(lake, definition, catalog)
        fingerprint = digest(
            words(definition.query), definition.schema, sorted(catalog.views.items()), meaning
        )
        tables = _versions(lake, catalog, catalog.tables)
        return Compiled(
            definition, schema, None, str(error), tables, catalog.views, fingerprint, partial=catalog.partial
        )
    refusal = None
    if analysis.volatility.unnamed and definition.config.volatile_function_policy is Policy.REJECT:
        refusal = (
            f"{analysis.volatility.unnamed[0]} gives another value each time; "
            "name its column in audit_columns, or set volatile_function_policy to allow"
        )
    tables = _versions(lake, catalog, sources_of(analysis.root))
    return Compiled(
        definition,
        schema,
        analysis,
        refusal,
        tables,
        catalog.views,
        fingerprint,
        marks=marks,
        partial=catalog.partial,
    )


def _versions(
    lake: Lake, catalog: SparkCatalog, names: Iterable[TableName]
) -> dict[TableName, DeltaVersion | None]:
    return {name: DeltaVersion(lake, table) if (table := catalog.tables[name]) else None for name in names}


def _schema(lake: Lake, query: str) -> Schema:
    try:
        schema = schema_from(lake.struct_of(f"SELECT * FROM {enclosed(query)}"))
    except SparkError as error:
        if error.incidental:
            raise
        if error.condition in ("TABLE_OR_VIEW_NOT_FOUND", "SCHEMA_NOT_FOUND", "DELTA_PATH_DOES_NOT_EXIST"):
            cause = str(error).split(" Verify the spelling")[0]
            raise TrickleError(
                Code.MISSING_SOURCE, cause, "Create the source, or correct its name."
            ) from error
        hint = "A stream table is one SELECT that Spark accepts; correct the query, or restore what it reads."
        raise TrickleError(Code.INVALID_QUERY, str(error), hint) from error
    repeated = [quote_name(name) for name, n in Counter(name.lower() for name, _ in schema).items() if n > 1]
    if repeated:
        cause = f"The query has duplicate column names: {', '.join(repeated)}"
        raise TrickleError(Code.INVALID_QUERY, cause, "Give each column a name of its own with AS.")
    for name, type in schema:
        if type.stored != type and not type.has_collation:
            cause = f"Delta cannot store the column {quote_name(name)} of type {type.sql}"
            raise TrickleError(Code.INVALID_QUERY, cause, "Cast it to a number or a string.")
    return schema


def _check_named_columns(definition: Definition, schema: Schema) -> None:
    config, known = definition.config, [name.lower() for name, _ in schema]
    checked = ["partition_by", "cluster_by", *(["unique_key"] if config.frozen_where else [])]
    for option, name in ((each, column) for each in checked for column in getattr(config, each)):
        if name.lower() not in known:
            cause = f"`{option}` names `{name}`, which is no column of the query"
            raise TrickleError(Code.INVALID_CONFIG, cause, f"Use any of {', '.join(known)}.")


def _analysis(
    lake: Lake, definition: Definition, schema: Schema, catalog: SparkCatalog, known: Frontier | None
) -> tuple[Analysis, Marks]:
    if changed := lake.unusual_setting():
        raise UnsupportedError(f"{changed} changes how Spark reads a query")
    resolved = resolve(definition.query, definition.schema, catalog)
    construct = read_otherwise([definition.query, *(text for text, _ in catalog.texts.values())])
    if construct and is_older(version := lake.spark.version):
        raise UnsupportedError(f"Spark {version} may give {construct} another meaning than Spark 4.2")
    ours, theirs = [name.lower() for name in resolved.names], [name.lower() for name, _ in schema]
    if len(ours) != len(theirs) or any(a != b and a in theirs for a, b in zip(ours, theirs, strict=True)):
        raise UnsupportedError("the planner finds other columns in the query than Spark does")
    before = known.functions if known else {}
    adopts = bool(known and known.definition and SETTINGS not in before)
    marks = marks_of(
        catalog.outside.identities([definition.query, *(text for text, _ in catalog.texts.values())]),
        before,
        adopts,
    )
    names, settings = [name for name, _ in schema], {**definition.settings, **salts(marks)}
    try:
        return analyse(resolved, names, definition.config.audit_columns, settings), marks
    except RecursionError:
        raise limits.DEPTH.error() from None


def _confirm(analysis: Analysis, schema: Schema, catalog: SparkCatalog) -> None:
    """Spark must find in our tree the types that it finds in the user's text, and that we have noted."""
    printed = catalog.describe(rows_at(analysis.root))
    for column, (name, wanted), (_, found) in zip(analysis.root.columns, schema, printed, strict=True):
        if not wanted == found == column.type:
            raise UnsupportedError(
                f"the planner takes the column {name} for {found.sql}, and Spark for {wanted.sql}"
            )


def _find_named_tables(lake: Lake, definition: Definition, catalog: SparkCatalog) -> None:
    """Without a tree, a guess at the sources still orders refreshes, guards drops, and finds partial ones."""
    functions, schemas = catalog.outside.functions, {row[0].lower() for row in lake.run("SHOW SCHEMAS")}
    texts = [(definition.query, definition.schema)]
    for text, schema in texts:
        listed = (name for name in _NAME_AFTER_COMMA.findall(text) if name_parts(name)[0].lower() in schemas)
        for written in list(dict.fromkeys([*_NAME_AFTER_FROM.findall(text), *listed]))[:1000]:
            with suppress(UnsupportedError, SparkError, TrickleError):
                catalog.find(name_parts(written), schema)
        bodies = ((body, schema) for name in functions.called_in(text) if (body := functions.body(name)))
        texts.extend(each for each in (*catalog.texts.values(), *bodies) if each not in texts)


def define(lake: Lake, query: str, configs: Mapping[str, object], model: Model | None = None) -> Definition:
    """`query` as the session would read it now."""
    if not isinstance(query, str) or not query.strip():
        raise TrickleError(Code.INVALID_QUERY, "The query is empty, or is no text", "Give one SELECT.")
    settings = lake.meaning()
    return Definition(without_semicolon(query), lake.current_schema(), settings, Config.read(configs), model)
