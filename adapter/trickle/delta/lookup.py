"""Spark's answers to the questions of `trickle.sql`."""

from __future__ import annotations

import re
from dataclasses import replace
from functools import cached_property

from trickle.delta.printer import at_version
from trickle.delta.snapshot import Snapshot, snapshot_of
from trickle.errors import Code, TrickleError
from trickle.spark.failures import SparkError, translated
from trickle.spark.lake import Kind, Lake
from trickle.spark.outside import Outside
from trickle.spark.schemas import is_session, padded_type, schema_from
from trickle.spark.views import check_settings, view_description, view_identity
from trickle.sql.catalog import FunctionKind, Schema, Table, UnsupportedError, View
from trickle.storage.moment import Moment
from trickle.syntax.names import BESIDE_DEFAULT, SESSION_CATALOG, TableName, name_parts, quote_name
from trickle.syntax.printer import Printer
from trickle.syntax.query import Query

#: The property of a table or view that has only a part of its rows, for now.
PARTIAL = "trickle.partial"
_KINDS = {
    "AGGREGATE_FUNCTION_WITH_NONDETERMINISTIC_EXPRESSION": FunctionKind.VOLATILE,
    "NESTED_AGGREGATE_FUNCTION": FunctionKind.AGGREGATE,
    "UNSUPPORTED_GENERATOR": FunctionKind.GENERATOR,
}


class SparkCatalog:
    """Reads each table at one version, and remembers all that a query used."""

    def __init__(self, lake: Lake, moment: Moment | None = None) -> None:
        self._lake, self._moment = lake, moment or Moment()
        #: None for a table that is not Delta.
        self.tables: dict[TableName, Snapshot | None] = {}
        self.views: dict[TableName, str] = {}
        self._found: dict[tuple[tuple[str, ...], str], Table | View] = {}
        #: The text of each view, and the schema that it is read in.
        self.texts: dict[TableName, tuple[str, str]] = {}
        self.partial: set[TableName] = set()
        self.outside = Outside(lake)

    def find(self, parts: tuple[str, ...], schema: str) -> Table | View:
        if (parts, schema) not in self._found:
            self._found[parts, schema] = self._find(parts, schema)
        return self._found[parts, schema]

    def describe(self, query: Query) -> Schema:
        try:
            return schema_from(self._lake.struct_of(Printer().statement(query)))
        except SparkError as error:
            raise _unsupported(error) from error

    def classify(self, name: str, probe: Query) -> FunctionKind:
        try:
            self._lake.struct_of(Printer().statement(probe))
        except SparkError as error:
            if kind := _KINDS.get(error.condition.partition(".")[0]):
                return kind
            if not error.refused:
                raise
        # Should it be refused for another reason, the question for the call's type decides.
        return FunctionKind.SCALAR

    def function_body(self, name: str) -> str | None:
        return self.outside.functions.body(name)

    def _name(self, parts: tuple[str, ...], schema: str) -> TableName:
        """In a view of another catalog, `schema` is that catalog's name and the schema's."""
        *catalog, last = name_parts(schema) if "." in schema else [schema]
        is_path = len(parts) == 2 and "/" in parts[1]
        if len(parts) == 2 and not is_path and self._is_catalog(parts[0]):
            raise UnsupportedError(f"{'.'.join(parts)} is in no schema of its catalog")
        if any("." in level for level in parts[:-1]):
            raise UnsupportedError(f"the schema of {quote_name(*parts)} has a dot in its name")
        is_whole = is_path or len(parts) > 2
        whole = parts if is_whole else (*catalog, last)[: len(catalog) + 2 - len(parts)] + parts
        name = TableName.of(whole, last)
        is_beside = len(whole) == 3 and whole[0].lower() == SESSION_CATALOG != self._current_catalog
        return replace(name, catalog=BESIDE_DEFAULT) if is_beside else name

    def _is_catalog(self, name: str) -> bool:
        with translated():
            return self._lake.spark.conf.get(f"spark.sql.catalog.{name}", None) is not None

    @cached_property
    def _current_catalog(self) -> str:
        with translated():
            return self._lake.spark.catalog.currentCatalog().lower()

    def _find(self, parts: tuple[str, ...], schema: str) -> Table | View:
        lake, name = self._lake, self._name(parts, schema)
        is_temporary = len(parts) == 1 and self._is_temporary(parts[0])
        is_listed = name.is_path or re.fullmatch(r"[\w-]+", name.table)
        if name.catalog not in ("", BESIDE_DEFAULT) and (cased := self._as_spelled(name, parts)):
            name = cased
        entry = lake.entry(name) if is_listed and not is_temporary else None
        if entry is None and len(parts) == 1 and not is_temporary and schema != lake.current_schema():
            # The schema is gone, and Spark has found a namesake in another.
            raise TrickleError(
                Code.MISSING_SOURCE, f"There is no table {name}", "Create it, or correct its name."
            )
        if entry is None:
            raise UnsupportedError(f"{'.'.join(parts)} is a temporary view, or is not listed in the catalog")
        if entry.kind is Kind.VIEW:
            return self._view(name)
        if name not in self.tables:
            self.tables[name] = (
                self._moment.applied_to(snapshot_of(lake, entry)) if entry.kind is Kind.DELTA else None
            )
        pinned = self.tables[name]
        if PARTIAL in (pinned.properties if pinned else self._property_names(name)):
            self.partial.add(name)
        struct = lake.struct_of(f"SELECT * FROM {at_version(name, pinned.version if pinned else None)}")
        padded = {field.name: declared for field in struct if (declared := padded_type(field))}
        sessions = frozenset(field.name for field in struct if is_session(field))
        return Table(name, schema_from(struct), padded, sessions)

    def _as_spelled(self, name: TableName, parts: tuple[str, ...]) -> TableName | None:
        """A database may have two tables whose names differ only in case."""
        spelled = TableName(".".join(parts[len(parts) > 2 : -1]) or name.schema, parts[-1], name.catalog)
        entry = self._lake.entry(spelled) if spelled != name else None
        return spelled if entry and entry.kind is Kind.OTHER else None

    def _property_names(self, name: TableName) -> list[str]:
        return [] if name.is_path else [row[0] for row in self._lake.run(f"SHOW TBLPROPERTIES {name.sql}")]

    def _is_temporary(self, name: str) -> bool:
        try:
            with translated():
                return self._lake.spark.catalog.getTable(quote_name(name)).isTemporary
        except SparkError as error:
            # A view's text names the tables of its own schema.
            if not error.refused:
                raise
            return False

    def _view(self, name: TableName) -> View:
        about = view_description(self._lake, name)
        if PARTIAL in (about.get("table_properties") or {}):
            self.partial.add(name)
        made_in = name_parts(about.get("view_catalog_and_namespace") or "")
        home = made_in or (self._current_catalog, name.schema)
        schema = home[1] if len(home) == 2 and home[0].lower() == self._current_catalog else quote_name(*home)
        if len(home) != 2:
            raise UnsupportedError(f"the view {name} was made in {schema}, which is no schema of one level")
        self.texts[name] = about["view_text"], schema
        check_settings(self._lake, name, about)
        self.views[name] = view_identity(about)
        self._check_calls(name, about["view_text"], schema)
        columns = schema_from(self._lake.struct_of(f"SELECT * FROM {name.sql}"))
        outputs = about.get("view_query_output_columns") or [column for column, _ in columns]
        return View(name, columns, about["view_text"], schema, tuple(outputs))

    def _check_calls(self, view: TableName, text: str, schema: str) -> None:
        """Inlined, the view's text would call the functions that its reader sees."""
        functions = self.outside.functions
        for name in functions.called_in(text):
            missing = 2 - name.count(".")
            home = (name_parts(schema) if "." in schema else (self._current_catalog, schema))[:missing]
            if functions.description(name) != functions.description(".".join([*home, name])):
                raise UnsupportedError(
                    f"the view {view} calls {name}(), which is another function outside it"
                )


def _unsupported(error: SparkError) -> Exception:
    if not error.refused:
        return error
    return UnsupportedError(f"Spark refuses a part of the query by itself: {error.headline}")
