"""Cuts a tree into stages, and gives each table its rule."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from functools import partial

from trickle.operators.aggregate import Aggregate
from trickle.operators.filter import Filter
from trickle.operators.limit import Limit
from trickle.operators.operator import Columns, Grouped, Operator, rebuild, walk
from trickle.operators.project import project
from trickle.operators.recursion import Recursion
from trickle.operators.scan import Scan
from trickle.operators.window import Window
from trickle.planner import staging
from trickle.planner.analysis import Analysis
from trickle.planner.estimates import Estimates
from trickle.planner.fingerprint import digest, fingerprint
from trickle.planner.frozen import Frozen
from trickle.planner.keys import choose_key, sort_column
from trickle.planner.methods.general import General
from trickle.planner.methods.leading import Leading, with_reserve
from trickle.planner.methods.recursion import Levels
from trickle.planner.methods.rule import Key, Rule
from trickle.planner.methods.totals import Totals
from trickle.planner.payload import without_tie_breaks
from trickle.planner.profile import Profile
from trickle.planner.target import Layout, Plan, Target
from trickle.planner.totals.aggregates import with_state
from trickle.planner.totals.distinct import without_distinct
from trickle.syntax.expressions import sql
from trickle.syntax.names import TableName
from trickle.syntax.nodes import Column
from trickle.syntax.query import same
from trickle.syntax.types import INT


def stage_prefix(table: TableName) -> str:
    """How the name of each stage of `table` starts."""
    return f"stage_{digest(str(table))[:10]}_"


@dataclass(frozen=True)
class Hints:
    """What steers cost. No result depends on it."""

    profiles: Mapping[TableName, Profile]
    #: Output columns that are said to be unique.
    unique: Collection[str] = ()
    #: The fewest rows that a LIMIT keeps in reserve.
    reserve: int = 1000


def plan(
    table: TableName, analysis: Analysis, state_schema: str, hints: Hints, frozen: Frozen | None = None
) -> Plan:
    """Results that are not repeatable stay out of stages if the table has a key to recompute them by."""
    planner = partial(_Planner, table, analysis, state_schema, hints, frozen)
    found = planner().plan(stage_unstable=False) or planner().plan(stage_unstable=True)
    assert found, "with every unstable result in a stage, no key is needed"
    return found


class _Planner:
    def __init__(
        self, table: TableName, analysis: Analysis, state_schema: str, hints: Hints, frozen: Frozen | None
    ) -> None:
        self._frozen = frozen
        self._table, self._analysis, self._schema, self._hints = table, analysis, state_schema, hints
        self._context, self._estimates = analysis.context, Estimates(hints.profiles)
        self._stages: dict[TableName, Target] = {}

    def plan(self, stage_unstable: bool) -> Plan | None:
        root = rebuild(self._analysis.root, lambda _, operator: self._split(operator))
        flow, top, exposed = staging.unstable_flow(root), staging.top_of(root), staging.exposed(root)
        inline: set[Operator] = set()

        def place(original: Operator, operator: Operator) -> Operator:
            if isinstance(operator, Recursion):
                return self._stage("the rows of a recursive CTE", operator, partial(Levels, operator))
            if isinstance(operator, Limit):
                return self._limit(operator)
            if not isinstance(operator, Aggregate | Window):
                return operator
            is_payload = staging.differs_only_by_rounding(operator) and original not in flow.deciding
            must_keep = not operator.stable and (stage_unstable or not (original is top or is_payload))
            kept = self._grouped(operator, must_keep, original in exposed, original is top)
            if kept is operator and not operator.stable:
                inline.add(original)
            return kept

        staged = rebuild(root, place)
        loose = {column for column, causes in flow.causes.items() if causes & inline}
        rule = self._main(without_tie_breaks(staged, loose), loose, bool(inline), top in inline)
        if rule is None:
            return None
        return Plan(tuple(self._stages.values()), self._target(rule, "", self._analysis.fingerprint))

    def _split(self, operator: Operator) -> Operator:
        if isinstance(operator, Aggregate) and staging.has_large_groups(operator, self._estimates):
            return without_distinct(operator, self._context)
        return operator

    def _grouped(
        self, operator: Aggregate | Window, must_keep: bool, exposed: bool, at_top: bool
    ) -> Operator:
        if isinstance(operator, Aggregate) and operator.reads:
            large = staging.has_large_groups(operator, self._estimates) and not operator.input.bounded
            wanted = must_keep or exposed or large
            if wanted and (totals := with_state(operator, self._context)):
                kept, state = totals
                return self._stage(
                    "running totals", kept, partial(Totals, kept, state=state), operator.columns
                )
            must_keep = must_keep or (wanted and not at_top)
        if not must_keep:
            return operator
        purpose = (
            "groups that are recomputed when touched" if isinstance(operator, Aggregate) else "window results"
        )
        rule = partial(General, operator, by_keys=True, unstable=not operator.stable)
        return self._stage(purpose, operator, rule)

    def _limit(self, limit: Limit) -> Operator:
        needed = limit.offset + limit.count
        over_stages = all(scan.holds for scan in walk(limit) if isinstance(scan, Scan)) and not limit.clocks
        is_cheap = over_stages and self._estimates.rows(limit.input) <= staging.MOST_LEADING
        if is_cheap or needed > staging.MOST_LEADING:
            return limit
        marker = self._context.names.column("is_end", INT)
        leading = with_reserve(limit, marker, max(needed, self._hints.reserve))
        rows = self._stage(
            "the leading rows of a LIMIT", leading, partial(Leading, leading, marker=marker, needed=needed)
        )
        return limit.over([project(Filter(rows, sql("x = 0", x=marker)), same(limit.columns))])

    def _stage(
        self, purpose: str, root: Operator, rule: Callable[[Scan, Key], Rule], shown: Columns | None = None
    ) -> Scan:
        identity = fingerprint(root, self._context.names.issued, str(self._table), self._analysis.setting)
        table = TableName(self._schema, stage_prefix(self._table) + identity)
        fields = {column: f"c{place}" for place, column in enumerate(root.columns)}
        if table not in self._stages:
            among = root.carried if isinstance(root, Grouped) else root.columns
            key = choose_key(root, self._estimates, among)
            self._stages[table] = self._target(rule(Scan(table, fields), key), purpose, identity)
        few = isinstance(root, Limit) or (isinstance(root, Aggregate) and not root.keys)
        return Scan(table, {column: fields[column] for column in shown or root.columns}, root, few)

    def _main(
        self, root: Operator, rounded: set[Column], unstable: bool, top_is_unstable: bool
    ) -> Rule | None:
        volatility, top = self._analysis.volatility, staging.top_of(root)
        loose = volatility.loose | rounded.intersection(root.columns)
        stored = Scan(self._table, dict(zip(root.columns, self._analysis.names, strict=True)))
        general = partial(
            General,
            root,
            stored,
            loose=loose,
            stamps=volatility.stamps,
            unstable=unstable,
            frozen=self._frozen,
        )
        if isinstance(top, Grouped) and not top.carried:
            return general(Key(), by_keys=True)
        hinted = self._analysis.columns_named(self._hints.unique)
        among = (frozenset(root.grain) if top_is_unstable else root.traced) - loose
        if self._frozen:
            among = among.intersection(self._frozen.identifies(stored.fields))
        key = choose_key(root, self._estimates, among, hinted if len(hinted) == 1 else ())
        narrows = bool(key.columns) and root.narrowed_by(frozenset(key.columns))
        if unstable and not (key.columns if top_is_unstable else narrows):
            return None
        is_grain = bool(key.columns) and set(key.columns) <= set(root.grain)
        if isinstance(top, Aggregate) and is_grain and self._estimates.lean(root):
            return general(key, by_keys=True)
        return general(key, by_keys=narrows and (key.selective or is_grain))

    def _target(self, rule: Rule, purpose: str, identity: str) -> Target:
        root, estimates = rule.root, self._estimates
        rows, sort = estimates.rows(root), sort_column(root, rule.key.columns, estimates)
        is_random = sort and sort.type.kind == "string" and not estimates.skips(root, sort, by_order=True)
        # Sorting by random text would lose the order in which rows came, unless a shuffle has lost it anyway.
        if sort is None or (is_random and root.row_wise):
            return Target(rule, purpose, identity, Layout(rows))
        if is_random:
            return Target(rule, purpose, identity, Layout(rows, sort, locally=True))
        stride = estimates.gap(root, sort) * (estimates.distinct(root, sort) or 0) / max(rows, 1)
        return Target(
            rule,
            purpose,
            identity,
            Layout(rows, sort, stride, root.row_wise and estimates.skips(root, sort, by_order=True)),
        )
