"""Models that have another name than their table, and tables whose model is gone."""

from __future__ import annotations

import threading

from dbt.adapters.events.logging import AdapterLogger

from dbt.adapters.trickle.project import STREAM_TABLE, Node, Project, table_of
from trickle import Engine
from trickle.backend.former import named_beside
from trickle.records import ORPHANED
from trickle.syntax.names import TableName


def without_stale_rename(project: Project, node: Node) -> Node:
    """A `renamed_from` that was left in must not take the table of a later model of that name."""
    former = node["config"].get("renamed_from")
    if not (isinstance(former, str) and former.strip()):
        return node
    table = named_beside(TableName.parse(table_of(node)), former.strip())
    is_in_use = project.has_model(former.strip()) or str(table) in project.tables()
    return {**node, "config": {**node["config"], "renamed_from": None}} if is_in_use else node


def orphans(engine: Engine, project: Project) -> list[str]:
    """The stream tables of this project and target that no model builds, or is about to take over."""
    renames = {
        table_of(node): former
        for node in project.nodes.values()
        if node["config"].get("materialized") == STREAM_TABLE
        and isinstance(former := node["config"].get("renamed_from"), str)
        and former.strip()
    }
    return engine.orphans(project.owner, project.tables(), renames)


class Reminder:
    """Names them once in a command, before any model moves a table."""

    def __init__(self) -> None:
        self._lock, self._is_due = threading.Lock(), True

    def remind(self, engine: Engine, project: Project) -> None:
        with self._lock:
            is_due, self._is_due = self._is_due, False
            for table in orphans(engine, project) if is_due else ():
                AdapterLogger("Trickle").warning(f"{table}: {ORPHANED}.")
