"""Marks what `--empty` and `--sample` build, so that no stream table takes it for the truth.

The mark is there before the partial rows are, and goes only after the real ones are back.
"""

from __future__ import annotations

from collections.abc import Mapping
from datetime import UTC, datetime

from pyspark.sql import SparkSession

from dbt.adapters.trickle import tables
from dbt.adapters.trickle.project import STREAM_TABLE, Node, table_of
from trickle.delta.lookup import PARTIAL
from trickle.delta.writes import tblproperties

MARK = {PARTIAL: "true"}


class Partial:
    """For one dbt command."""

    def __init__(self, is_asked: bool) -> None:
        self._is_asked = is_asked
        #: Whether each table or view has the mark.
        self._marked: dict[str, bool] = {}
        #: The stream tables that were found without it. No refresh gives them one.
        self._whole: set[str] = set()

    def note_stream_table(self, name: str, properties: Mapping[str, str]) -> None:
        """Spares asking Spark for its properties, which takes longer than a refresh with nothing to do."""
        if PARTIAL not in properties:
            self._whole.add(name)

    def is_partial(self, spark: SparkSession, node: Node, nodes: Mapping[str, Node]) -> bool:
        """Whether building `node` gives only a part of its rows, by the flag or by what it reads."""
        # The node of an operation or a hook may have no inputs.
        waiting = list(node.get("depends_on", {}).get("nodes", ()))
        if self._is_asked or not waiting:
            return bool(waiting)
        if node["config"]["materialized"] == "view":
            # It has no rows of its own, and its readers look through it.
            return False
        for parent in (nodes[each] for each in waiting if each in nodes):
            kind = parent["config"]["materialized"]
            if kind != "ephemeral" and self._has_mark(spark, table_of(parent)):
                return True
            if kind in ("view", "ephemeral"):
                waiting.extend(each for each in parent["depends_on"].get("nodes", ()) if each not in waiting)
        return False

    def before_build(self, spark: SparkSession, node: Node, nodes: Mapping[str, Node]) -> None:
        """A new table or view gets the mark from the statement that makes it."""
        name = table_of(node)
        is_written = node["config"]["materialized"] not in ("view", STREAM_TABLE)
        if (
            is_written
            and self.is_partial(spark, node, nodes)
            and _is_table(spark, name)
            and not self._has_mark(spark, name)
        ):
            spark.sql(f"alter table {name} set {tblproperties(MARK)}")
        self._marked.pop(name, None)

    def after_build(self, spark: SparkSession, node: Node, nodes: Mapping[str, Node]) -> bool:
        """Whether it has taken the mark off."""
        name, batch = table_of(node), node.get("batch")
        self._marked.pop(name, None)
        has_more = batch and _instant(batch["event_time_end"]) < datetime.now(UTC)
        if (
            self._is_asked
            or has_more
            or not self._has_mark(spark, name)
            or self.is_partial(spark, node, nodes)
        ):
            return False
        spark.sql(f"alter table {name} unset tblproperties ('{PARTIAL}')")
        self._marked[name] = False
        return True

    def _has_mark(self, spark: SparkSession, name: str) -> bool:
        if name in self._whole:
            return False
        if (known := self._marked.get(name)) is None:
            known = self._marked[name] = PARTIAL in tables.stored_properties(spark, name)
        return known


def _is_table(spark: SparkSession, name: str) -> bool:
    return spark.catalog.tableExists(name) and spark.catalog.getTable(name).tableType != "VIEW"


def _instant(value: datetime | str) -> datetime:
    at = value if isinstance(value, datetime) else datetime.fromisoformat(value)
    return at if at.tzinfo else at.replace(tzinfo=UTC)
