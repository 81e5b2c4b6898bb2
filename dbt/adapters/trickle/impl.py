"""The adapter: dbt-spark's, on our sessions, with the calls that the macros relay to."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from dbt.adapters.base.impl import ConstraintSupport, FreshnessResponse
from dbt.adapters.base.meta import available
from dbt.adapters.base.relation import BaseRelation
from dbt.adapters.capability import Capability, CapabilityDict, CapabilitySupport, Support
from dbt.adapters.contracts.connection import AdapterResponse
from dbt.adapters.events.logging import AdapterLogger
from dbt.adapters.spark.column import SparkColumn
from dbt.adapters.spark.impl import SparkAdapter
from dbt_common.contracts.constraints import ConstraintType
from dbt_common.exceptions import DbtDatabaseError, DbtRuntimeError
from pyspark.sql import SparkSession

from dbt.adapters.trickle import (
    batches,
    descriptions,
    growing,
    python_models,
    renames,
    schema_changes,
    seeds,
    stream_tables,
    switching,
    tables,
)
from dbt.adapters.trickle.columns import TrickleColumn, columns_of
from dbt.adapters.trickle.connections import TrickleConnectionManager
from dbt.adapters.trickle.constraints import constraints_of
from dbt.adapters.trickle.controls import Controls
from dbt.adapters.trickle.failures import reported
from dbt.adapters.trickle.operations import Operations
from dbt.adapters.trickle.partial import MARK
from dbt.adapters.trickle.project import STREAM_TABLE, Node, Project
from dbt.adapters.trickle.relation import TrickleRelation, qualified, table_in
from dbt.adapters.trickle.seed_files import read_seed
from dbt.adapters.trickle.stream_tables import RefreshResponse
from trickle.config import SourceOptions
from trickle.delta.layout import can_merge
from trickle.render import Format
from trickle.sources.kinds import origin_of
from trickle.spark.lake import Lake
from trickle.syntax.names import TableName, quote_name, quote_text


class TrickleAdapter(SparkAdapter):
    Column = TrickleColumn
    Relation = TrickleRelation
    ConnectionManager = TrickleConnectionManager
    connections: TrickleConnectionManager
    _capabilities = CapabilityDict(
        {Capability.TableLastModifiedMetadata: CapabilitySupport(support=Support.Full)}
    )
    CONSTRAINT_SUPPORT = SparkAdapter.CONSTRAINT_SUPPORT | dict.fromkeys(
        (ConstraintType.check, ConstraintType.not_null), ConstraintSupport.ENFORCED
    )

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._reminder = renames.Reminder()

    def quote(self, identifier: str | None) -> str:  # type: ignore[override]
        """Macros also pass a relation's database, which is None on Spark."""
        return quote_name(str(identifier))

    @available
    def quote_text(self, text: str) -> str:
        return quote_text(text)

    @available
    def table_name(self, database: str | None, schema: str, identifier: str) -> str:
        return table_in(database, schema.lower(), identifier.lower())

    @available.parse_none
    def get_relation(self, database: str, schema: str, identifier: str) -> BaseRelation | None:
        found: BaseRelation | None = super().get_relation(database, qualified(database, schema), identifier)
        return found

    def list_relations_without_caching(self, schema_relation: BaseRelation) -> list[BaseRelation]:
        """Spark names their schema without its catalog."""
        found, schema = super().list_relations_without_caching(schema_relation), schema_relation.schema
        return [each.replace_path(schema=schema) for each in found] if "." in (schema or "") else found

    def pre_model_hook(self, config: Any) -> ExitStack:
        """Returns what `post_model_hook` is to take back."""
        undo = ExitStack()
        # A test brings its config as a plain mapping, with no node.
        node = getattr(config, "model", None)
        if node is None:
            return undo
        if node.config.materialized != STREAM_TABLE and getattr(self.config.args, "WHICH", None) != "clone":
            self._take_over(node)
            if header := node.config.get("sql_header"):
                self.execute(header)
        # dbt-spark's macros assume Parquet wherever this config is missing.
        if node.config.get("file_format") is None:
            node.config["file_format"] = "delta"
            undo.callback(node.config.__delitem__, "file_format")
        return undo

    def post_model_hook(self, config: Any, context: ExitStack) -> None:
        context.close()

    @available
    def delta_table_sql(
        self, relation: BaseRelation, query: str, clauses: str, properties: Mapping[str, object] | None
    ) -> str:
        with reported():
            return growing.build_statement(self._spark, _table(relation, query, clauses, properties))

    def get_columns_in_relation(self, relation: BaseRelation) -> list[SparkColumn]:
        with reported():
            found = columns_of(self._spark, relation)
        return [column for column in found if column.name not in self.HUDI_METADATA_COLUMNS]

    @available
    def change_columns(
        self, relation: BaseRelation, added: Sequence[SparkColumn], dropped: Sequence[SparkColumn]
    ) -> None:
        types, names = {each.name: each.data_type for each in added}, [each.name for each in dropped]
        with reported():
            schema_changes.change_columns(self._spark, relation.render(), types, names)

    @available
    def change_types(
        self, relation: BaseRelation, changes: Sequence[Mapping[str, str]], only_adds: bool
    ) -> None:
        types = {change["column_name"]: change["new_type"] for change in changes}
        with reported():
            schema_changes.change_types(self._spark, relation.render(), types, only_adds=only_adds)

    @available
    def fitted_rows(self, source: BaseRelation, target: BaseRelation, fills: bool) -> str:
        with reported():
            return schema_changes.fitted(self._spark, source.render(), target.render(), fills=fills)

    @available
    def batch_query(self, node: Node, staged: BaseRelation) -> str:
        with reported():
            return batches.Batch.of(self._spark, node, staged.render()).rows(staged.render())

    @available
    def replace_batch(self, node: Node, staged: BaseRelation, rows: str, target: BaseRelation) -> None:
        with reported():
            batch = batches.Batch.of(self._spark, node, staged.render())
            is_delta = bool(getattr(target, "is_delta", False))
            batches.replace_window(self._spark, batch, rows, target.render(), is_delta=is_delta)
        self.connections.runtime.after_write()

    @available
    def constraint_properties(self, node: Node) -> dict[str, str]:
        return constraints_of(node)

    @available
    def write_comments(
        self, relation: BaseRelation, comment: str | None, columns: Mapping[str, Mapping[str, Any]]
    ) -> None:
        texts = {name: column.get("description") or "" for name, column in columns.items()}
        with reported():
            descriptions.write(self._spark, relation.render(), comment, texts)

    def _get_columns_for_catalog(self, relation: BaseRelation) -> Iterator[dict[str, Any]]:
        """dbt-spark reads them from a text that has no comments, and no columns for a Delta table."""
        owner = self.INFORMATION_OWNER_REGEX.search(getattr(relation, "information", None) or "")
        table = {
            "table_database": None,
            "table_schema": relation.schema,
            "table_name": relation.identifier,
            "table_type": relation.type,
            "table_owner": owner and owner[1],
        }
        # A view whose table is gone has no columns to tell, and must not cost the others their entries.
        with suppress(DbtDatabaseError), reported():
            name = table_in(None, relation.schema or "", relation.identifier or "")
            yield from (table | column for column in descriptions.columns_for_catalog(self._spark, name))

    @available
    def stage_seed(self, node: Node) -> seeds.Staged:
        is_own = node["package_name"] == self.config.project_name
        package = "." if is_own else Path(self.config.packages_install_path, node["package_name"])
        path = Path(self.config.project_root, package, node["original_file_path"])
        path = path if path.exists() else Path(node["root_path"], node["original_file_path"])
        columns = read_seed(path, node["config"]["delimiter"], node["config"]["column_types"])
        for name, column in columns.items():
            if column.doubt:
                AdapterLogger("Trickle").warning(f"{node['name']}: the column `{name}` {column.doubt}.")
        with reported():
            return seeds.stage(self.connections.get_thread_connection().handle, columns)

    @available
    def update_seed(
        self, relation: BaseRelation, query: str, clauses: str, properties: Mapping[str, object] | None
    ) -> bool:
        """False if the table cannot be kept, and has to be built."""
        table = _table(relation, query, clauses, properties)
        with reported():
            if kept := tables.can_keep(self._spark, table) and can_merge(self._spark.sql(query).columns):
                seeds.write_difference(self._spark, table.name, query)
                self.connections.runtime.after_write()
        return kept

    @available
    def run_stream_table(
        self, node: Node, query: str, graph: Mapping[str, Any], existing: BaseRelation | None, full: bool
    ) -> RefreshResponse:
        replaces_view = existing is not None and existing.is_view
        with reported():
            runtime = self.connections.runtime
            exists = existing is not None and not replaces_view
            if self.spares(existing, node, graph):
                done = stream_tables.spared(node, runtime.is_partial)
            elif runtime.is_partial or self.partial_mark(node, graph):
                done = stream_tables.stand_in(runtime.connect(), node, query, replaces_view)
            else:
                project, defers = self._project(graph), bool(getattr(self.config.args, "DEFER", False))
                node = renames.without_stale_rename(project, node)
                done = stream_tables.deploy(
                    runtime, project, node, query, full=full, exists=exists, defers=defers
                )
        if existing is not None and replaces_view:
            self.cache_dropped(existing)
        if done.rows_inserted or done.rows_deleted:
            runtime.after_write()
        return RefreshResponse.of(done)

    def submit_python_job(self, parsed_model: dict[str, Any], compiled_code: str) -> AdapterResponse:
        def write(arguments: str) -> None:
            name, clauses, properties = json.loads(arguments)
            table = tables.Table(name, f"select * from {python_models.RESULT}", clauses, properties)
            self.execute(growing.build_statement(self._spark, table))

        with reported():
            python_models.run(self._spark, parsed_model["name"], compiled_code.strip(), write)
        return AdapterResponse(_message="OK")

    def calculate_freshness_from_metadata(
        self, source: BaseRelation, macro_resolver: Any = None
    ) -> tuple[AdapterResponse | None, FreshnessResponse]:
        """From Delta's log, Iceberg's snapshots or the newest file. Upkeep does not make a source fresh."""
        with reported():
            name = table_in(None, source.schema or "", source.identifier or "")
            connection = self.connections.runtime.connect()
            commit = tables.last_write(connection, name)
            lake = Lake(self._spark, connection.shares_disk)
            origin = None if commit else origin_of(lake, TableName.parse(name), SourceOptions())
            written = commit.at if commit else origin.changed_at(None) if origin else None
        if written is None:
            raise DbtRuntimeError(
                f"{source} has no record of when it was written. Give it a `loaded_at_field`."
            )
        return None, self._create_freshness_response(written, datetime.now(UTC))

    @available
    def partial_mark(self, node: Node, graph: Mapping[str, Any]) -> dict[str, str]:
        """The properties for what `node` builds, if that has only a part of its rows."""
        with reported():
            return (
                MARK
                if self.connections.runtime.partial.is_partial(self._spark, node, graph.get("nodes", {}))
                else {}
            )

    @available
    def before_build(self, node: Node, graph: Mapping[str, Any]) -> None:
        with reported():
            runtime = self.connections.runtime
            if getattr(self.config.args, "WHICH", None) in ("run", "build"):
                self._reminder.remind(runtime.engine, self._project(graph))
            runtime.partial.before_build(self._spark, node, graph.get("nodes", {}))

    @available
    def after_build(self, node: Node, graph: Mapping[str, Any]) -> None:
        with reported():
            if self.connections.runtime.partial.after_build(self._spark, node, graph.get("nodes", {})):
                self.connections.runtime.after_write()

    @available
    def spares(self, existing: BaseRelation | None, node: Node, graph: Mapping[str, Any]) -> bool:
        """Whether it is a table with real rows, and its query would read only a part of its sources."""
        runtime = self.connections.runtime
        if existing is None or existing.is_view or not (runtime.is_partial or self.partial_mark(node, graph)):
            return False
        with reported():
            return not stream_tables.is_stand_in(runtime.connect(), existing.render())

    @available
    def is_stream_table(self, relation: BaseRelation) -> bool:
        with reported():
            return tables.definition_of(self.connections.runtime.connect(), relation.render()) is not None

    @available
    def reads_part_of_sources(self) -> bool:
        """Whether this command runs under `--empty` or `--sample`."""
        return self.connections.runtime.is_partial

    @available
    def stream_table_operations(self, graph: Mapping[str, Any], format: object = Format.TABLE) -> Operations:
        with reported():
            chosen = Format.named(format)
            return Controls(self.connections.runtime, self._project(graph), chosen)

    @property
    def _spark(self) -> SparkSession:
        spark: SparkSession = self.connections.get_thread_connection().handle.spark
        return spark

    def _take_over(self, node: Any) -> None:
        """Another materialization is about to write a table that may be a stream table."""
        existing = self.get_relation(node.database, node.schema, node.alias)
        if getattr(existing, "is_delta", False):
            with reported():
                switching.hand_back(self.connections.runtime, self._spark, node)

    def _project(self, graph: Mapping[str, Any]) -> Project:
        return Project(self.connections.runtime.owner, graph["nodes"], graph.get("sources", {}))


def _table(
    relation: BaseRelation, query: str, clauses: str, properties: Mapping[str, object] | None
) -> tables.Table:
    if not isinstance(properties or {}, Mapping):
        raise DbtRuntimeError("`tblproperties` must be a mapping, such as {'delta.appendOnly': 'true'}.")
    return tables.Table(relation.render(), query, clauses, properties or {})
