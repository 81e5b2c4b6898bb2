"""What deploying a query under a name would do, and to which other tables."""

from __future__ import annotations

from collections.abc import Collection, Mapping

from trickle.backend.former import former_table
from trickle.backend.store import SparkStore
from trickle.graphs import reachable
from trickle.monitor.explain import plan_if_any, verdict_of
from trickle.monitor.outlook import Outlook, affected_by
from trickle.planner.gain import gain
from trickle.records import Impact, Method, Owner
from trickle.refresh.cycles import with_cycle
from trickle.refresh.differences import redefinition
from trickle.refresh.inheritance import inheritance_of
from trickle.refresh.prepare import prepared, profiles_of
from trickle.refresh.request import Request
from trickle.refresh.sparing import untouched
from trickle.spark.lake import Lake
from trickle.state.state import State
from trickle.storage.compiled import Compiled
from trickle.storage.definition import Definition
from trickle.storage.moment import Moment
from trickle.storage.protocols import Store, Table
from trickle.storage.values import Reason
from trickle.syntax.names import TableName


def impact(lake: Lake, state: State, name: TableName, definition: Definition) -> Impact:
    store, given = SparkStore(lake, state), definition.config.renamed_from
    former = former_table(lake, state, name, given, None) if given else None
    table = store.table(former or name)
    compiled = store.compile(definition, table.frontier, Moment())
    if definition.config.allow_circular:
        compiled = with_cycle(store, name, compiled, Moment())
    profiles = {} if compiled.reasons else profiles_of(compiled, {}, may_change=False)
    plan = plan_if_any(
        store, name, compiled, {str(source): each.stored() for source, each in profiles.items()}
    )
    verdict = verdict_of(compiled, plan)
    old, frontier = (table.definition, table.frontier) if table.definition else (None, None)
    ticks = compiled.analysis.ticks if compiled.analysis and verdict.incremental else None
    reasons, outlook = [*verdict.reasons, *filter(None, [ticks])], None
    if compiled.is_refused:
        change = "FAIL"
    elif old is None:
        change = "ADOPT" if lake.entry(name) else "CREATE"
    elif edit := redefinition(table, compiled):
        change, said, outlook = _edit(store, table, compiled, edit)
        reasons.insert(0, said)
    else:
        change = "REFRESH" if frontier else "REBUILD"
    if former and change != "FAIL":
        change = "RENAME" if change == "REFRESH" else change
        reasons.insert(0, f"it takes over the table {former}")
    if reads_itself := name in compiled.tables:
        reasons.append("it reads itself; `dbt compile --full-refresh` leaves an is_incremental() branch out")
    below = [*reachable(table.name, store.readers)]
    affected = affected_by(lake, store, table.name, outlook) if outlook else []
    return Impact(
        str(name),
        change,
        verdict.incremental and not reads_itself,
        frontier.reason is None if frontier else None,
        Method.FULL if reads_itself else verdict.method,
        "; ".join(reasons) or None,
        sum(source.size for source in compiled.tables.values() if source),
        tuple(map(str, below)),
        reads_itself,
        tuple(map(str, affected)),
        tuple(str(each) for each in below if (outlook or former) and each not in affected),
        round(gain(plan, compiled.analysis.root, profiles), 1)
        if plan and compiled.analysis and not reads_itself
        else None,
    )


def orphans(
    lake: Lake, state: State, owner: Owner, built: Collection[TableName], renames: Mapping[TableName, str]
) -> list[TableName]:
    others = {name for name in state.status.all(lake) if name not in built}
    gone = [table.snapshot.name for table, _, _ in state.tables(lake, owner, others)]
    taken = {former_table(lake, state, name, given, owner) for name, given in renames.items() if gone}
    return [name for name in gone if name not in taken]


def _edit(store: Store, table: Table, compiled: Compiled, edit: Reason) -> tuple[str, str, Outlook]:
    """The change, its reason, and what readers will find."""
    columns = tuple((name, type.stored) for name, type in compiled.schema)
    with prepared(store, Request(table.name, only_looks=True), table, compiled) as work:
        inheritance = inheritance_of(work)
    if inheritance is None:
        is_in_place = table.definition and table.definition.layout == compiled.definition.layout
        return "REBUILD", edit.text, Outlook(columns, untouched(table, compiled) if is_in_place else None)
    outlook = Outlook(columns, inheritance.kept)
    if inheritance.rewrites:
        return "REBUILD", f"{edit.text}; its own rows will be copied, with no recompute", outlook
    return "REFRESH", f"{edit.text}; its rows stay as they are", outlook
