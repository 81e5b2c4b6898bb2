"""Stream tables that read each other. Their rows are the fewest that satisfy all their queries."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass

from trickle.errors import Code, TrickleError
from trickle.operators.aggregate import Aggregate
from trickle.operators.interval import Steps, rows_at
from trickle.operators.join import Join, Kind
from trickle.operators.operator import Linear, Operator, rebuild, walk
from trickle.operators.scan import Constant, Scan
from trickle.operators.union import Union
from trickle.planner.analysis import Analysis
from trickle.syntax.expressions import cast, node_of
from trickle.syntax.names import TableName
from trickle.syntax.nodes import Use
from trickle.syntax.query import Query

#: Rows that double in each round would fill the disk long before the last.
MOST_ROWS = 10_000_000


def why_not_monotone(root: Operator, members: Collection[TableName]) -> str | None:
    """The operator that may lose a row when a member gains one."""

    def is_fed(operator: Operator) -> bool:
        return not operator.reads.isdisjoint(members)

    for operator in filter(is_fed, walk(root)):
        if isinstance(operator, Join):
            gains = operator.kind in (Kind.INNER, Kind.SEMI)
            if not gains and (operator.kind is Kind.FULL or is_fed(operator.right)):
                return "an outer join, NOT EXISTS or NOT IN"
        elif isinstance(operator, Aggregate):
            if operator.results:
                return "an aggregate, INTERSECT or EXCEPT"
        elif not isinstance(operator, Scan | Linear | Union):
            return "a window function, a LIMIT or a recursive CTE"
    return None


@dataclass(frozen=True)
class Fixpoint:
    members: Mapping[TableName, Analysis]
    most_rounds: int

    def rows(self, steps: Steps, table: TableName) -> Query:
        """From nothing, so that rows which only support each other never appear. No stored member is read."""
        found = {name: Query.empty(member.root.columns) for name, member in self.members.items()}
        for done in range(1, self.most_rounds + 1):
            before = [rows.size for rows in found.values()]
            for name, member in self.members.items():
                rows = steps.counted(f"rows of {name}", rows_at(self._over(member.root, found)))
                found[name] = rows or found[name]
                if (found[name].size or 0) > MOST_ROWS:
                    raise _unsettled(f"{name} has over {MOST_ROWS:,} rows after {done} rounds of its cycle")
            # A round loses no row, so as many rows are the same rows.
            if before == [rows.size for rows in found.values()]:
                return found[table]
        raise _unsettled(
            f"The cycle still gains rows after {self.most_rounds} rounds, its max_fixpoint_iterations"
        )

    def _over(self, root: Operator, found: Mapping[TableName, Query]) -> Operator:
        def replaced(_: Operator, scan: Operator) -> Operator:
            if not isinstance(scan, Scan) or scan.table not in found:
                return scan
            member = self.members[scan.table]
            named = {name.lower(): c for name, c in zip(member.names, member.root.columns, strict=True)}
            if lost := next((name for name in scan.fields.values() if name.lower() not in named), None):
                cause = f"The cycle reads {scan.table}.{lost}, which that table's query does not give"
                raise TrickleError(Code.INVALID_QUERY, cause, "Keep the column until nothing reads it.")
            values = {c: cast(named[name.lower()], c.type) for c, name in scan.fields.items()}
            rows = found[scan.table].select(values)
            return Constant({c: node_of(c) for c in values}, Use(this=rows))

        return rebuild(root, replaced)


def _unsettled(cause: str) -> TrickleError:
    return TrickleError(Code.CYCLE, cause, "Use UNION so that no row repeats, or bound the queries.")
