"""Checks before a model's table changes its kind or its layout."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from dbt.adapters.events.logging import AdapterLogger
from pyspark.sql import SparkSession

from dbt.adapters.trickle import tables
from dbt.adapters.trickle.relation import table_in
from dbt.adapters.trickle.runtime import Runtime
from trickle import Engine, Owner
from trickle.config import Config
from trickle.engine.irreplaceable import is_protected, would_lose
from trickle.errors import Code, TrickleError
from trickle.storage.definition import Definition
from trickle.syntax.names import TableName

_log = AdapterLogger("Trickle")

_LAYOUT = ("partition_by", "cluster_by", "location_root", "tblproperties")


def check_adoption(runtime: Runtime, name: str, query: str, configs: Mapping[str, Any]) -> None:
    """An incremental model may hold rows that its sources no longer have."""
    engine, config = runtime.engine, Config.read(configs)
    if config.full_refresh is not False and not tables.accumulates(runtime.connect(), name):
        return
    if engine.impact(name, query).reads_itself:
        raise reads_itself(name)
    found = engine.compare(name, query)
    if found.ok:
        return
    _log.warning(
        f"{found.table} had {found.extra} rows that its query does not give, and lacked {found.missing}: "
        f"{'; '.join(found.samples)}"
    )
    if config.unique_key or config.frozen_where:
        found = engine.compare(name, query, columns=config.unique_key, unless=config.frozen_where)
    if found.extra:
        lifted = " and `full_refresh: false` lifted" if config.full_refresh is False else ""
        raise TrickleError(
            Code.WOULD_LOSE_ROWS,
            f"As a stream table it would lose {found.extra} of its rows",
            f"Keep them with `frozen_where`, or give them up with --full-refresh{lifted}.",
            found.table,
        )


def reads_itself(name: str) -> TrickleError:
    hint = "A stream table is a plain SELECT of other tables; remove `{{ this }}` and its filter."
    return TrickleError(Code.CYCLE, "The query reads the table itself", hint, str(TableName.parse(name)))


def check_owner(name: str, old: Definition, owner: Owner, is_pinned: bool) -> None:
    """A table `is_pinned` if its schema is the same under every target, so that they meet by mistake."""
    if old.model is None or (was := old.model.owner) == owner:
        return
    table = str(TableName.parse(name))
    cause = f"It belongs to the project {was.project} and the target {was.target}"
    if is_protected(old):
        hint = f"Give this target a schema of its own, or first run {_call('release', table)}."
        raise TrickleError(
            Code.NAME_TAKEN, f"{cause}, and keeps rows that may not be made again", hint, table
        )
    if is_pinned:
        hint = "Make `stream_table_schema` depend on the target, or take the table over with --full-refresh."
        raise TrickleError(Code.NAME_TAKEN, cause, hint, table)
    _log.warning(f"{table}: {cause}, and is now taken over.")


def check_nothing_is_lost(engine: Engine, name: str, deed: str) -> None:
    if count := engine.irreplaceable_rows(name):
        table = str(TableName.parse(name))
        hint = (
            f"Keep them in a plain table with {_call('release', table)}, which an `incremental` model can "
            f"go on from. Or give them up with {_call('drop', table)}."
        )
        raise would_lose(table, count, deed, hint)


def release(runtime: Runtime, name: str) -> None:
    """A later stream table of its name is first compared with the rows that it had protected."""
    connection = runtime.connect()
    old = tables.definition_of(connection, name)
    if old and is_protected(old):
        tables.mark_as_accumulating(connection.spark, name, always=True)
    runtime.engine.release(name)


def _call(operation: str, table: str) -> str:
    return f"`dbt run-operation trickle_{operation} --args '{{model_name: {table}}}'`"


def hand_back(runtime: Runtime, spark: SparkSession, node: Any) -> None:
    """Readies an existing Delta table for a materialization other than `stream_table`."""
    name, materialized = table_in(node.database, node.schema, node.alias), node.config.materialized
    if old := tables.definition_of(runtime.connect(), name):
        if runtime.is_partial:
            cause = f"Under --empty or --sample, a {materialized} does not replace a live stream table"
            raise TrickleError(Code.NAME_TAKEN, cause, "Run it once without that flag.", node.name)
        check_owner(name, old, runtime.owner, is_pinned=False)
        check_nothing_is_lost(runtime.engine, name, f"The switch to `{materialized}`")
        # A model that Spark refuses must leave the stream table running. A hook may make what it reads.
        is_prepared = node.config.get("sql_header") or node.config.pre_hook
        if getattr(node, "compiled_code", None) and node.language == "sql" and not is_prepared:
            spark.sql(node.compiled_code)
        release(runtime, name)
        _log.info(f"{TableName.parse(name)} is no longer a stream table.")
    if materialized in ("incremental", "snapshot"):
        tables.mark_as_accumulating(spark, name)


def with_layout(engine: Engine, name: str, configs: Mapping[str, Any], on_change: str) -> Mapping[str, Any]:
    """The configs to deploy under dbt's `on_configuration_change`."""
    if on_change not in ("continue", "fail"):
        return configs
    old, new = engine.export(name)[0], Config.read(configs).given()
    changed = [option for option in _LAYOUT if old.configs.get(option) != new.get(option)]
    if changed and on_change == "fail":
        cause = f"{', '.join(changed)} changed, and `on_configuration_change` is fail"
        raise TrickleError(Code.INVALID_CONFIG, cause, "Apply it with --full-refresh.", old.table)
    if changed:
        _log.warning(f"{old.table} keeps its {', '.join(changed)}, as `on_configuration_change` is continue.")
    return {**configs, **{option: old.configs.get(option) for option in changed}}
