"""What a stream table is meant to be. It is kept in a property of the table itself."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from functools import lru_cache

from trickle.config import Config, Mode, Policy
from trickle.frontier import FORMAT, check_format
from trickle.operators.operator import derived
from trickle.planner.fingerprint import digest
from trickle.records import Model, Owner
from trickle.syntax.names import TableName
from trickle.syntax.tokens import words

PROPERTY = "trickle.definition"


@dataclass(frozen=True)
class Definition:
    query: str
    #: The schema in which the query's unqualified names resolve.
    schema: str
    #: The settings that change what the query means.
    settings: Mapping[str, str]
    config: Config
    model: Model | None = None

    @derived
    def _meaning(self) -> str:
        return digest(words(self.query), self.schema, sorted(self.settings.items()))

    @property
    def digest(self) -> str:
        """Of all that decides the table's rows, and whether they can be maintained."""
        config = self.config
        tolerant = config.volatile_function_policy is not Policy.REJECT
        is_full = config.refresh_mode is Mode.FULL
        circular = [True] if config.allow_circular else []
        return digest(self._meaning, config.audit_columns, tolerant, is_full, *circular)

    @property
    def layout(self) -> tuple[list[str], list[str], str | None]:
        """What only a new table can change."""
        config = self.config
        return (
            [c.lower() for c in config.partition_by],
            [c.lower() for c in config.cluster_by],
            config.location_root,
        )

    def is_same_query(self, other: Definition) -> bool:
        """Whether the two differ in no more than spacing, comments, letter case and configs."""
        return self._meaning == other._meaning

    def may_thaw_under(self, other: Definition) -> bool:
        """Whether a row that it freezes may be treated otherwise by `other`."""
        own, new = ((each.config.frozen_where, each.config.unique_key) for each in (self, other))
        return self.config.frozen_where is not None and own != new

    def is_of_another_target(self, owner: Owner | None) -> bool:
        """Such as production's table to a run under `--defer`, which must not write it."""
        own = self.model.owner if self.model else None
        return bool(own and owner and own.project == owner.project and own.target != owner.target)

    def dumps(self, table: TableName, becomes: TableName | None = None) -> str:
        """While a table is being renamed, it also holds for the name that the table `becomes`."""
        stored = {"table": str(table), "query": self.query, "schema": self.schema, "settings": self.settings}
        stored |= {"becomes": str(becomes)} if becomes else {}
        model = asdict(self.model) if self.model else None
        text = json.dumps({"format": FORMAT, **stored, "config": self.config.given(), "model": model})
        # Spark substitutes `${...}` in some places where a property's value passes.
        return text.replace("$", "\\u0024")

    @staticmethod
    def made_for(text: str) -> TableName:
        return TableName.parse(json.loads(text)["table"])

    @staticmethod
    @lru_cache(maxsize=4096)
    def loads(text: str, table: TableName) -> Definition | None:
        """None if it was written for another table: a clone copies its original's properties."""
        stored = json.loads(text)
        check_format(stored.get("format"), "The table's definition")
        if str(table) not in (stored["table"], stored.get("becomes")):
            return None
        model = stored["model"] and Model(
            Owner(**stored["model"]["owner"]),
            stored["model"]["name"],
            tuple(stored["model"]["ancestors"]),
            tuple(stored["model"]["unique_columns"]),
        )
        return Definition(
            stored["query"], stored["schema"], stored["settings"], Config.read(stored["config"]), model
        )
