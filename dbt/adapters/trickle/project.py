"""What the engine needs to know from dbt's graph."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from difflib import get_close_matches
from typing import Any

from dbt_common.exceptions import DbtRuntimeError

from dbt.adapters.trickle.relation import table_in
from trickle.graphs import reachable
from trickle.records import Model, Owner
from trickle.syntax.names import TableName

Node = Mapping[str, Any]

STREAM_TABLE = "stream_table"
_INLINED = ("view", "ephemeral")


def table_of(node: Node) -> str:
    return table_in(node.get("database"), node["schema"].lower(), node["alias"].lower())


def _listed_as(node: Node) -> str:
    return str(TableName.parse(table_of(node)))


@dataclass(frozen=True)
class Project:
    owner: Owner
    nodes: Mapping[str, Node]
    sources: Mapping[str, Node] = field(default_factory=dict)

    def model(self, node: Node) -> Model:
        ancestors = sorted(map(_listed_as, self._above(node)))
        return Model(self.owner, node["name"], tuple(ancestors), tuple(sorted(self._unique_columns(node))))

    def source_options(self, node: Node) -> dict[str, object]:
        """The `meta.trickle` of each source that it reads, itself or through views and ephemeral models."""

        def inlined(id: str) -> list[str]:
            above = self.nodes.get(id)
            is_read = above and (id == node["unique_id"] or above["config"]["materialized"] in _INLINED)
            return list(above["depends_on"].get("nodes", ())) if above and is_read else []

        read = (
            self.sources[id] for id in sorted(reachable(node["unique_id"], inlined)) if id in self.sources
        )
        return {
            table_in(source["database"], source["schema"], source["identifier"].strip("`")): options
            for source in read
            if (options := {**source["meta"], **(source["config"].get("meta") or {})}.get("trickle"))
        }

    def find(self, model_name: object) -> str | None:
        """The table of a model, given its name or `schema.table`."""
        named = [node for node in self._models() if node["name"] == model_name]
        if named:
            return table_of(max(named, key=self._preference))
        return model_name if isinstance(model_name, str) and "." in model_name else None

    def has_model(self, name: str) -> bool:
        return any(node["name"] == name for node in self._models())

    def table(self, model_name: object) -> str:
        if found := self.find(model_name):
            return found
        if model_name is None:
            raise DbtRuntimeError("Name a model: --args '{model_name: NAME}'.")
        names = [node["name"] for node in self._models() if node["config"]["materialized"] == STREAM_TABLE]
        meant = get_close_matches(str(model_name), names, n=1)
        hint = f"Did you mean `{meant[0]}`?" if meant else "`trickle_status` lists the stream tables."
        raise DbtRuntimeError(f"This project has no model named `{model_name}`. {hint}")

    def tables(self) -> set[str]:
        """`schema.table` of all that the project builds."""
        built = (
            node for node in self.nodes.values() if node["resource_type"] in ("model", "seed", "snapshot")
        )
        return {_listed_as(node) for node in built if node["config"]["materialized"] != "ephemeral"}

    def _models(self) -> Iterator[Node]:
        return (node for node in self.nodes.values() if node["resource_type"] == "model")

    def _preference(self, node: Node) -> tuple[bool, bool]:
        """As `ref` chooses: the project's own model before a package's, and the latest version."""
        return node["package_name"] == self.owner.project, node.get("version") == node.get("latest_version")

    def _above(self, node: Node) -> Iterator[Node]:
        def parents(id: str) -> Iterator[str]:
            return (each for each in self.nodes[id]["depends_on"].get("nodes", ()) if each in self.nodes)

        above = (self.nodes[id] for id in reachable(node["unique_id"], parents))
        return (each for each in above if each["config"]["materialized"] != "ephemeral")

    def _unique_columns(self, node: Node) -> set[str]:
        return {
            test["column_name"].strip("`")
            for test in self.nodes.values()
            if test.get("attached_node") == node["unique_id"]
            and test.get("column_name")
            and (test.get("test_metadata") or {}).get("name") == "unique"
            and not test["config"].get("where")
        }
