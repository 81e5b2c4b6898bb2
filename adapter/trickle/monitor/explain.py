"""How a query is maintained, or would be."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from trickle.backend.store import SparkStore
from trickle.monitor.rehearsal import rehearsed
from trickle.operators.operator import Operator
from trickle.operators.scan import Scan
from trickle.planner.target import Plan, Target
from trickle.records import Explanation, Method, Stage, Verdict
from trickle.refresh.frozen import frozen_of
from trickle.refresh.prepare import compiled_for, plan_of, profiles_of
from trickle.spark.lake import Lake
from trickle.state.state import State
from trickle.storage.compiled import Compiled
from trickle.storage.definition import Definition
from trickle.storage.moment import Moment
from trickle.storage.protocols import Store
from trickle.syntax.names import TableName

_WIDTH = 160


def validate(store: Store, definition: Definition) -> Verdict:
    compiled = store.compile(definition, None, Moment())
    return verdict_of(compiled, plan_if_any(store, TableName(definition.schema, "unnamed"), compiled, {}))


def explain(lake: Lake, state: State, name: TableName, analyze: bool) -> Explanation:
    work, steps = rehearsed(lake, state, name, analyze)
    compiled, plan = work.compiled, work.plan
    root = plan.main.root if plan else compiled.analysis and compiled.analysis.root
    tree = "\n".join(_lines(root, 0, set())) if root else ""
    sources, verdict = tuple(sorted(map(str, compiled.tables))), verdict_of(compiled, plan)
    homes = {source: at.position.mirror for source, at in compiled.tables.items() if at}
    mirrors = tuple(f"{source} in {homes[source]}" for source in sorted(homes, key=str) if homes[source])
    return Explanation(
        str(name), **vars(verdict), sources=sources, tree=tree, steps=tuple(steps), mirrors=mirrors
    )


def planned(lake: Lake, state: State, name: TableName) -> tuple[Compiled, Plan | None]:
    """A stream table's query, with the plan that its next refresh would follow."""
    store = SparkStore(lake, state)
    table = store.claim(name, None, False)
    assert table.definition
    store.assume(table.definition)
    compiled, frontier = compiled_for(store, table, table.definition, Moment()), table.frontier
    profiles = frontier.profiles if frontier and frontier.fingerprint == compiled.fingerprint else {}
    return compiled, plan_if_any(store, name, compiled, profiles)


def plan_if_any(store: Store, name: TableName, compiled: Compiled, known: Mapping[str, Any]) -> Plan | None:
    frozen = frozen_of(store, compiled)
    if compiled.reasons:
        return None
    return plan_of(store, name, compiled, profiles_of(compiled, known, may_change=False), frozen)


def verdict_of(compiled: Compiled, plan: Plan | None) -> Verdict:
    if plan is None:
        return Verdict(False, compiled.reasons, Method.FULL)
    stages = tuple(Stage(str(s.table), s.purpose, s.rule.method, _stage_key(s)) for s in plan.stages)
    key = tuple(plan.main.names[column] for column in plan.main.rule.key.columns)
    return Verdict(True, (), plan.method, key, stages, plan.rereads)


def _stage_key(stage: Target) -> tuple[str, ...]:
    return tuple(column.name.rpartition("_")[0] for column in stage.rule.key.columns)


def _lines(operator: Operator, depth: int, seen: set[Operator]) -> Iterator[str]:
    words = " ".join(operator.describe().split())
    again = operator in seen and bool(operator.inputs)
    yield "  " * depth + (words if len(words) <= _WIDTH else f"{words[:_WIDTH]}…") + " (as above)" * again
    if operator not in seen:
        seen.add(operator)
        for source in (operator.holds,) if isinstance(operator, Scan) and operator.holds else operator.inputs:
            yield from _lines(source, depth + 1, seen)
