"""The tables of a plan: its stages, and the stream table itself."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

from trickle.frontier import Lineage
from trickle.operators.filter import Filter
from trickle.operators.interval import Change, Interval, RecomputeError, Steps
from trickle.operators.operator import Operator, derived, walk
from trickle.planner.analysis import Sources, sources_of
from trickle.planner.lineage import lineage_of
from trickle.planner.methods.rule import Outcome, Rule
from trickle.planner.methods.totals import Totals
from trickle.planner.rereads import rereads
from trickle.records import Method
from trickle.syntax.names import TableName
from trickle.syntax.nodes import Column

#: From this many rows on, a table is sorted, cut into small files and given deletion vectors.
LARGE_ROWS = 1_000_000


@dataclass(frozen=True)
class Layout:
    """How a table is best written whole."""

    #: About how many rows it has.
    rows: int
    #: The column to sort it by, and how far that column's values move from row to row; 0 if unknown.
    sort: Column | None = None
    stride: float = 0
    #: Whether its query gives the rows in that order by itself.
    in_order: bool = False
    #: Whether each task sorts only the rows that it has, so that every file may hold any key.
    locally: bool = False

    @property
    def is_large(self) -> bool:
        return self.rows >= LARGE_ROWS


@dataclass(frozen=True, eq=False)
class Target:
    rule: Rule
    #: What a stage is for; empty for the stream table.
    purpose: str
    fingerprint: str
    layout: Layout

    @property
    def table(self) -> TableName:
        return self.rule.stored.table

    @property
    def is_stage(self) -> bool:
        return bool(self.purpose)

    @property
    def root(self) -> Operator:
        return self.rule.root

    @property
    def names(self) -> Mapping[Column, str]:
        """Its columns, with their names in the table."""
        return self.rule.stored.fields

    @derived
    def sources(self) -> Sources:
        return sources_of(self.root)

    @derived
    def lineage(self) -> Lineage | None:
        """Of a stage. Rows that are kept for one purpose may not serve another."""
        found = lineage_of(self.root, self.names, self.purpose)
        if found is None or not isinstance(self.rule, Totals):
            return found
        # Two totals that start alike, as a sum and the bound of its error may, are not carried on alike.
        stems = {self.names[column]: stem for column, stem in self.rule.state.stems.items()}
        return replace(found, columns={name: v + stems.get(name, "") for name, v in found.columns.items()})

    @derived
    def clocks(self) -> frozenset[str]:
        return frozenset(read for read in self.root.reads if isinstance(read, str))

    def edit(
        self,
        steps: Steps,
        changed: Mapping[TableName, Change],
        old_clock: Mapping[str, str],
        placed: bool = False,
    ) -> Outcome:
        """`old_clock` has the values that the clock had at the frontier. Raises `RecomputeError`."""
        moved = {
            clock: old_clock[clock] for clock in self.clocks if old_clock[clock] != steps.pins.clock[clock]
        }
        for operator in walk(self.root) if moved else ():
            if not isinstance(operator, Filter) and (clocks := operator.clocks.intersection(moved)):
                raise RecomputeError(f"{min(clocks)} has a new value, and is used outside a filter")
        if not changed and not moved:
            return self.rule.method, None
        return self.rule.edit(Interval(self.root, steps, changed, moved, placed))


@dataclass(frozen=True)
class Plan:
    #: Each stage before its readers.
    stages: tuple[Target, ...]
    main: Target

    @property
    def targets(self) -> tuple[Target, ...]:
        return (*self.stages, self.main)

    @property
    def method(self) -> Method:
        return self.overall(self.main.rule.method, (stage.rule.method for stage in self.stages))

    @property
    def rereads(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(reread for target in self.targets for reread in rereads(target.rule)))

    def overall(self, main: Method, stages: Iterable[Method]) -> Method:
        """The method to report. A table that only shows its stages' totals is maintained by them."""
        only_stages = {stage.table for stage in self.stages}.issuperset(self.main.sources)
        return Method.TOTALS if only_stages and Method.TOTALS in stages else main
