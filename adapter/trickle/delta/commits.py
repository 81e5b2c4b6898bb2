"""One commit of a table. All that decides a result or a guard comes from its actions."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property

from trickle.delta.actions import Actions, Outline
from trickle.frontier import Frontier

#: The metrics that count changed rows, in Spark's spelling and, but for its underscores, in that of delta-rs.
_COUNTED = frozenset(
    "numupdatedrows numdeletedrows numtargetrowsinserted numtargetrowsupdated numtargetrowsdeleted".split()
)
#: The tag under which the writer by position gives that count.
CHANGED_ROWS = "trickle.changedRows"


@dataclass(frozen=True)
class Commit:
    version: int
    at: datetime
    actions: Actions
    #: Gives the outline that the table had before it, or None. That can take a search of the log.
    earlier: Callable[[], Outline | None] = field(default=lambda: None, compare=False, repr=False)

    @property
    def changes_data(self) -> bool:
        return self.actions.changes_data

    @property
    def metadata(self) -> object:
        return self.actions.info.get("userMetadata")

    @property
    def operation(self) -> str:
        """What its writer calls it."""
        return str(self.actions.info.get("operation") or "unknown operation")

    @property
    def reshapes(self) -> bool:
        """Whether the table may have other columns or partitions after it, or another id."""
        return self.actions.outline is not None and self.actions.outline != self._before

    @cached_property
    def rows(self) -> int:
        """About how many rows it changed. Only its writer's metrics leave out those that were copied."""
        actions, metrics = self.actions, self.actions.info.get("operationMetrics") or {}
        counts = [str(n) for name, n in metrics.items() if name.replace("_", "").lower() in _COUNTED]
        counts.append(str((actions.info.get("tags") or {}).get(CHANGED_ROWS)))
        counted = sum(int(n) for n in counts if n.isdigit())
        return counted or max(self.written, actions.removed or 0)

    @property
    def may_lose_rows(self) -> bool:
        """Whether it may have dropped rows that its feed does not show. One that says nothing may have.

        Delta lets several source rows match one target row if all that a match does is delete. Where such a
        MERGE also inserts, it can take a row that it should copy for a repeat. Ours match each row once.
        """
        info = self.actions.info
        said = info.get("operationParameters") or {}
        only_deletes = said.get("matchedPredicates") == '[{"actionType":"delete"}]'
        is_such = "operation" not in info or (
            only_deletes and "insert" in str(said.get("notMatchedPredicates"))
        )
        return self.actions.has_change_files and is_such and Frontier.loads(self.metadata) is None

    @property
    def written(self) -> int:
        """The rows of the files that it added. Where those have no statistics, its writer's count."""
        metrics = self.actions.info.get("operationMetrics") or {}
        return int(metrics.get("numOutputRows") or 0) if self.actions.added is None else self.actions.added

    def breaks(self, table: object, columns: Iterable[str]) -> str | None:
        """Why the feed does not tell what it did to `columns` of `table`."""
        if self.actions.digest is None:
            return f"the actions of {table} cannot be read in {self}"
        after = self.actions.outline
        if after is None or after == (before := self._before):
            return None
        if before is None:
            return f"the log of {table} does not show which columns it had before {self}"
        # The feed reads the files that went under the new outline.
        if (before.id, before.partitions) != (after.id, after.partitions):
            return f"{table} was replaced in {self}"
        had, has = dict(before.columns), dict(after.columns)
        pairs = ((name, had.get(name.lower()), has.get(name.lower())) for name in columns)
        changed = next(
            (name for name, old, new in pairs if old != new and not (new and new.reads(old))), None
        )
        return changed and f"the column {table}.{changed} was renamed or dropped, or redefined, in {self}"

    @cached_property
    def _before(self) -> Outline | None:
        return self.earlier() if self.version else None

    def __str__(self) -> str:
        return f"version {self.version} ({self.operation}, {self.at:%Y-%m-%d %H:%M:%S} UTC)"
