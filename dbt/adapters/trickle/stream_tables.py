"""A `stream_table` model under `dbt run`."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from dbt.adapters.contracts.connection import AdapterResponse
from dbt.adapters.events.logging import AdapterLogger
from dbt_common.invocation import get_invocation_id

from dbt.adapters.trickle import tables
from dbt.adapters.trickle.constraints import constraints_of
from dbt.adapters.trickle.partial import MARK
from dbt.adapters.trickle.project import Node, Project, table_of
from dbt.adapters.trickle.runtime import Runtime
from dbt.adapters.trickle.switching import check_adoption, check_owner, reads_itself, with_layout
from trickle import Engine
from trickle.config import CONFIG_NAMES, Config
from trickle.delta.swap import build_in_place_of_view
from trickle.errors import Code, TrickleError
from trickle.records import Action, Cause, Refresh, Status
from trickle.spark.lake import Lake
from trickle.spark.session import Connection
from trickle.syntax.names import TableName

_STAND_IN = "dbt.standIn"
#: Other materializations' configs, each with the value at which it asks for nothing.
_OTHERS = {
    **dict.fromkeys(
        ("incremental_strategy", "incremental_predicates", "merge_update_columns", "merge_exclude_columns")
    ),
    **dict.fromkeys(("batch_size", "clustered_by", "buckets", "options", "sql_header")),
    "on_schema_change": "ignore",
    "file_format": "delta",
}
_OF_THE_RUN = re.compile(r"\b(run_query|run_started_at|date_spine|get_column_values)\b")


@dataclass
class RefreshResponse(AdapterResponse):
    """The line in the run log, and `adapter_response` in `run_results.json`."""

    method: str | None = None
    reason: str | None = None
    rows_inserted: int = 0
    rows_deleted: int = 0

    @classmethod
    def of(cls, done: Refresh) -> RefreshResponse:
        words = [str(done.action)]
        if done.action not in (Action.NO_DATA, Action.SKIP):
            words.append(f"+{done.rows_inserted} -{done.rows_deleted}")
        if done.reason:
            words.append(f"({done.reason})")
        return cls(
            _message=" ".join(words),
            code=str(done.action),
            rows_affected=done.rows_inserted + done.rows_deleted,
            method=done.method and str(done.method),
            reason=done.reason,
            rows_inserted=done.rows_inserted,
            rows_deleted=done.rows_deleted,
        )


def configs_of(node: Node) -> tuple[dict[str, Any], list[str]]:
    """The model's configs for the engine, and the names of those that only another materialization reads."""
    given = {key: value for key, value in node["config"].items() if value is not None}
    configs = {key: value for key, value in given.items() if key in CONFIG_NAMES}
    if isinstance(properties := configs.get("tblproperties", {}), dict) and (checks := constraints_of(node)):
        configs["tblproperties"] = properties | checks
    left_over = [key for key, idle in _OTHERS.items() if given.get(key) and given[key] != idle]
    # Packages set both, for different warehouses.
    if configs.get("partition_by") and configs.pop("cluster_by", None):
        left_over.append("cluster_by (beside partition_by)")
    return configs, left_over


def deploy(
    runtime: Runtime,
    project: Project,
    node: Node,
    query: str,
    *,
    full: bool,
    exists: bool,
    defers: bool,
) -> Refresh:
    """Create the model's table, migrate it, or refresh it."""
    name, (configs, left_over) = table_of(node), configs_of(node)
    _check_place(node)
    if options := project.source_options(node):
        configs = {"source_options": options, **configs}
    # A pre-hook may have written to a source since another model read it.
    run = None if node["config"].get("pre-hook") else get_invocation_id()
    if defers:
        # A source may be production's, which must be neither altered nor refreshed.
        configs |= {"enable_change_feed": False, "diamond_consistency": "none"}
    engine, connection = runtime.engine, runtime.connect()
    properties = tables.logged_properties(connection, name) if exists else {}
    if old := tables.definition_in(properties, name):
        runtime.partial.note_stream_table(name, properties)
        is_pinned = bool(node["config"].get("stream_table_schema")) and not full
        check_owner(name, old, project.owner, is_pinned)
    if exists and not old and is_stand_in(connection, name):
        connection.spark.sql(f"drop table {name}")
    elif old and not full:
        configs = dict(with_layout(engine, name, configs, str(node["config"].get("on_configuration_change"))))
    elif exists and not full:
        check_adoption(runtime, name, query, configs)
        # No row is lost, so even `full_refresh: false` has nothing to protect. But `full` also gives up a
        # table that cannot be converted to Delta, and its frozen rows with it.
        full = not configs.get("frozen_where") or tables.last_write(connection, name) is not None
    try:
        done = engine.create_or_replace(name, query, model=project.model(node), full=full, run=run, **configs)
    except TrickleError as error:
        if error.code is Code.MISSING_SOURCE and name.lower() in error.cause.lower():
            raise reads_itself(name) from error
        raise
    if not old or done.action is Action.REINITIALIZE or _timing(old.config) != _timing(Config.read(configs)):
        _warn(node, left_over)
    return done


def _timing(config: Config) -> object:
    return config.schedule, config.refresh_on_run


def _check_place(node: Node) -> None:
    for option, actual in (("stream_table_name", node["alias"]), ("stream_table_schema", node["schema"])):
        if str(node["config"].get(option) or actual).strip().lower() != actual.lower():
            cause = f"`{option}` has no effect, since the project has its own macro for such names"
            raise TrickleError(Code.INVALID_CONFIG, cause, "Use dbt's `alias` and `schema`.", node["name"])


def _warn(node: Node, left_over: Sequence[str]) -> None:
    log, config = AdapterLogger("Trickle"), node["config"]
    if left_over:
        log.warning(f"{node['name']}: a stream table ignores {', '.join(left_over)}.")
    is_scheduled = config.get("schedule") or config.get("refresh_on_run") is False
    if is_scheduled and (found := _OF_THE_RUN.search(node.get("raw_code") or "")):
        log.warning(
            f"{node['name']} uses {found[0]}. The scheduler compiles nothing, and keeps this run's value."
        )


def spared(node: Node, is_asked: bool) -> Refresh:
    """Unless the flag `is_asked` for in this command, an earlier one left a model above it partial."""
    reason = (
        "--empty and --sample leave a live table as it is"
        if is_asked
        else "it waits for a real run of the models above it, which have only the rows of --empty or --sample"
    )
    return Refresh(table_of(node), Action.SKIP, reason=reason, cause=Cause.PARTIAL_SOURCE)


def stand_in(connection: Connection, node: Node, query: str, replaces_view: bool) -> Refresh:
    """Under `--empty` or `--sample` the query reads a part of its sources, and must not become live.

    A plain table stands in, for the models downstream.
    """
    name = table_of(node)
    with connection.lent_session() as spark:
        lake = Lake(spark, connection.shares_disk)

        def build(target: TableName) -> None:
            lake.run(
                tables.replace_statement(
                    spark, tables.Table(target.sql, query, "", {_STAND_IN: True, **MARK})
                )
            )

        if replaces_view:
            build_in_place_of_view(lake, TableName.parse(name), build)
        else:
            build(TableName.parse(name))
        reason = "a plain table stands in under --empty and --sample"
        return Refresh(name, Action.FULL, reason=reason, rows_inserted=spark.table(name).count())


def is_stand_in(connection: Connection, name: str) -> bool:
    """An incremental model may have filled one with real rows since."""
    is_marked = _STAND_IN in tables.stored_properties(connection.spark, name)
    return is_marked and not (tables.accumulates(connection, name) or tables.definition_of(connection, name))


def status_of(engine: Engine, table: str) -> Status | None:
    try:
        return engine.status(table)[0]
    except TrickleError as error:
        if error.code is not Code.UNKNOWN_TABLE:
            raise
        return None
