"""Says in words why a table's meaning is no longer the one that its rows were computed under."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterator, Mapping

from trickle.frontier import Frontier, Lineage
from trickle.planner.lineage import TIES, WINDOW
from trickle.records import Cause
from trickle.storage.compiled import Compiled
from trickle.storage.definition import Definition
from trickle.storage.marks import changes_between, is_mark
from trickle.storage.protocols import Table
from trickle.storage.values import Reason
from trickle.syntax.tokens import words

_MOST_CAUSES, _MOST_NAMES = 3, 8


def redefinition(table: Table, new: Compiled) -> Reason | None:
    """None if the rows of the stream table `table` stand under `new`."""
    old, frontier = table.definition, table.frontier
    if frontier and frontier.fingerprint != new.fingerprint:
        before, after = (
            {name.lower(): type.stored.sql for name, type in schema}
            for schema in (table.columns(), new.schema)
        )
        said = [*_causes(old, frontier, new)][:_MOST_CAUSES]
        steps = [*_step_edits(frontier.lineage, new.lineage)]
        is_edited = old and words(old.query) != words(new.definition.query)
        is_traced = frontier.lineage and new.lineage
        columns = [*_column_edits(before, after, frontier.lineage, new.lineage)]
        if is_edited and not (is_traced and (steps or columns)):
            said.insert(0, "the query changed")
        text = "; ".join([*said, *columns, *steps])
        return Reason(Cause.REDEFINED, text or "what the query reads has changed its shape")
    if old and old.layout != new.definition.layout:
        return Reason(Cause.LAYOUT, "partition_by, cluster_by or location_root changed")
    return None


def _causes(old: Definition | None, frontier: Frontier, new: Compiled) -> Iterator[str]:
    definition = new.definition
    if old and old.config.audit_columns != definition.config.audit_columns:
        yield "audit_columns changed"
    both = (old.settings, definition.settings) if old else ({}, {})
    for key in sorted({*both[0], *both[1]}):
        before, after = (each.get(key, "its default") for each in both)
        if before != after:
            yield f"{key} changed from {before} to {after}"
    if frontier.cycle != new.members:
        yield "its cycle changed"
    for view, identity in new.views.items():
        if frontier.views.get(str(view), identity) != identity:
            yield f"the view {view} changed"
    for name, body in new.functions.items():
        if not is_mark(name) and frontier.functions.get(name, body) != body:
            yield f"the function {name}() changed"
    yield from changes_between(frontier.functions, new.marks)
    for table, used in new.used.items():
        was = frontier.sources[str(table)].columns if str(table) in frontier.sources else {}
        for column, type in used.items():
            if was.get(column, type.sql) != type.sql:
                yield f"{table}.{column} changed from {was[column]} to {type.sql}"


def _step_edits(old: Lineage | None, new: Lineage | None) -> Iterator[str]:
    """What decides which rows there are. A step's digest covers those before it, so the first one tells."""
    if not (old and new):
        return
    came, went = ([name for name in a.sources if name not in b.sources] for a, b in ((new, old), (old, new)))
    if came and went:
        yield f"it reads {_listed(came)} in place of {_listed(went)}"
    elif came or went:
        yield f"it {'now' if came else 'no longer'} reads {_listed(came or went)}"
    elif old.sources != new.sources:
        yield "it reads its sources in other places"
    if old.rows == new.rows:
        return
    had, has = (Counter(step.partition(":")[0] for step in each.steps) for each in (old, new))
    counted = [kind for kind in had | has if had[kind] != has[kind] and kind not in (WINDOW, TIES)]
    yield from (f"a {kind} was {'added' if has[kind] > had[kind] else 'removed'}" for kind in counted)
    first = next((step.partition(":")[0] for step in new.steps if step not in old.steps), None)
    if first and not counted:
        article = "the" if has[first] == 1 else "a"
        yield (
            "other columns now decide between rows that tie"
            if first == TIES
            else f"{article} {first} changed"
        )


def _column_edits(
    before: Mapping[str, str], after: Mapping[str, str], old: Lineage | None, new: Lineage | None
) -> Iterator[str]:
    """`before` and `after` have the columns' types."""
    # Over other rows, the digests tell nothing about the columns themselves.
    was, now = (old.columns, new.columns) if old and new and old.rows == new.rows else ({}, {})
    added, dropped = [n for n in after if n not in before], [n for n in before if n not in after]
    for name in [*dropped]:
        if heir := next((each for each in added if name in was and now.get(each) == was[name]), None):
            yield f"renamed the column {name} to {heir}"
            added.remove(heir)
            dropped.remove(name)
    shared = [name for name in after if name in before]
    redefined = [name for name in shared if before[name] == after[name] and was.get(name) != now.get(name)]
    for deed, names in (("added", added), ("dropped", dropped), ("redefined", redefined)):
        if names:
            yield f"{deed} the column{'s' * (len(names) > 1)} {_listed(names)}"
    for name in [name for name in shared if before[name] != after[name]][:_MOST_NAMES]:
        yield f"changed the column {name} from {before[name]} to {after[name]}"
    if shared != [name for name in before if name in after]:
        yield "reordered the columns"


def _listed(names: Collection[str]) -> str:
    more = f" and {len(names) - _MOST_NAMES} more" if len(names) > _MOST_NAMES else ""
    return ", ".join([*names][:_MOST_NAMES]) + more
