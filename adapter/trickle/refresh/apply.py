"""Carries a decision out. Each table of the plan, stages first, has its own frontier and its own commit."""

from __future__ import annotations

import logging
from dataclasses import replace

from trickle.errors import Code, TrickleError
from trickle.frontier import UNBUILT, Frontier
from trickle.operators.interval import Change, RecomputeError, rows_at
from trickle.planner.target import Layout, Target
from trickle.records import Action, Cause, Method, Refresh
from trickle.refresh.committing import carried, commit, finish, frontier_for
from trickle.refresh.cost import past_a_limit
from trickle.refresh.decide import (
    Apply,
    Blow,
    Decision,
    LeaveEmpty,
    NoData,
    Rebuild,
    Refuse,
    Skip,
    permitted,
)
from trickle.refresh.diamonds import is_as_pinned, unsure_of_bases
from trickle.refresh.frozen import with_frozen_rows
from trickle.refresh.prepare import Work
from trickle.refresh.sparing import kept_columns, lasting_stamps, with_old_stamps
from trickle.storage.protocols import Committed, Store, Table
from trickle.storage.values import (
    Amend,
    Gap,
    Logged,
    Reason,
    Replace,
    RivalError,
    StorageError,
)
from trickle.syntax.names import TableName
from trickle.syntax.query import Query

_log = logging.getLogger(__name__)

_SKIPPED = Reason(Cause.SKIPPED, "the pending changes were skipped for good")
_LEFT_EMPTY = Reason(Cause.LEFT_EMPTY, "initialize is false, so the table was left empty")
_NOT_APPENDED = "it is marked append_only, but its sources deleted or changed rows"


def apply(work: Work, decision: Decision) -> Refresh:
    """Raises `RivalError` if the refresh must start again."""
    if isinstance(decision, Skip | Blow | Refuse):
        return held_back(work.store, work.table.name, decision)
    if isinstance(decision, LeaveEmpty):
        names, definition = work.compiled.names, work.compiled.definition
        write = Replace(work.inputs.steps, Query.empty(names), names, Layout(0), _LEFT_EMPTY, definition)
        commit(work.table, write, Frontier(UNBUILT, {}))
        return skipped(work.table.name, _LEFT_EMPTY)
    if isinstance(decision, NoData):
        return _moved_on(work)
    if isinstance(decision, Rebuild) and decision.estimate and decision.estimate.drops_stages:
        return _recomputed(replace(work, plan=None), decision, is_whole=True)
    return _Pass(work, decision).run()


def held_back(store: Store, name: TableName, decision: Skip | Blow | Refuse) -> Refresh:
    if isinstance(decision, Refuse):
        raise TrickleError(
            Code.FULL_REFRESH_FORBIDDEN,
            f"Only a recompute would do, and `full_refresh` is false: {decision.reason.text}",
            "To accept losing what the sources no longer hold, run trickle_refresh with full: true, "
            "or lift the config for one run. `frozen_where` keeps chosen rows through a recompute.",
        )
    if isinstance(decision, Blow):
        store.update(name, fuse_strikes=decision.strikes, fuse_blown=decision.why)
        raise TrickleError(
            Code.FUSE_BLOWN,
            f"The fuse has blown: {decision.why}",
            "Look at the sources, then run trickle_reset_fuse with the action apply, reinitialize "
            "or skip_changes.",
        )
    if decision.strikes:
        store.update(name, fuse_strikes=decision.strikes, fuse_blown=None)
    return skipped(name, decision.reason)


def skipped(name: TableName, reason: Reason) -> Refresh:
    return Refresh(str(name), Action.SKIP, reason=reason.text, cause=reason.code)


class _Pass:
    """Once through the plan."""

    def __init__(self, work: Work, decision: Apply | Rebuild) -> None:
        self._work, self._inputs, self._decision = work, work.inputs, decision
        self._rebuild = decision if isinstance(decision, Rebuild) else None
        #: The method of each table whose inputs had changed.
        self._methods: dict[TableName, Method] = {}
        #: Why each stage that was recomputed had to be.
        self._recomputed: dict[TableName, Reason] = {}
        #: Whether a table so far lacks changes that were skipped.
        self._lacks_changes = False

    def run(self) -> Refresh:
        work, plan = self._work, self._work.plan
        for target in plan.targets if plan else ():
            table = work.store.table(target.table) if target.is_stage else work.table
            self._inputs.pin_edited(table.name, table.version)
            done = self._obstacle(target, table) or self._amended(target, table)
            if not target.is_stage:
                return self._rebuilt(done) if isinstance(done, Reason) else self._applied(target, done)
            if isinstance(done, Reason) and isinstance(done := self._restaged(target, table, done), Reason):
                whole = Rebuild(done) if self._rebuild else permitted(work.config, Rebuild(done))
                return apply(replace(work, plan=None), whole)
            self._inputs.pin(table.name, done.table.version, {n: c.type for c, n in target.names.items()})
        assert self._rebuild, "with no plan, there is nothing to apply"
        return self._rebuilt(self._rebuild.reason)

    def _obstacle(self, target: Target, table: Table) -> Reason | None:
        """Why no edit will do for `table`."""
        if self._rebuild and (self._rebuild.with_stages or not target.is_stage):
            return self._rebuild.reason
        if table.version is None or table.distrust:
            state = f"cannot be trusted: {table.distrust}" if table.version else "is missing"
            return Reason(Cause.STAGE, f"the stage {table.name} {state}")
        return next((self._recomputed[name] for name in target.sources if name in self._recomputed), None)

    def _amended(self, target: Target, table: Table) -> Committed | Reason:
        work, old, skipping = self._work, table.frontier, self._work.request.skipping and not self._rebuild
        assert old and work.plan
        steps = self._inputs.steps
        new = frontier_for(work, self._decision, target)
        new = replace(new, skipped=skipping or old.skipped or (self._lacks_changes and not target.is_stage))
        if new.reads_as(old) and not skipping:
            self._lacks_changes |= new.skipped
            return Committed(table)
        logged = [] if skipping else [self._inputs.logged(name, old) for name in target.sources]
        if gap := next((each for each in logged if isinstance(each, Gap)), None):
            return gap
        try:
            with self._inputs.workspace.applying(
                work.plan, target, [x for x in logged if isinstance(x, Logged)]
            ):
                changed = {} if skipping else self._changes(target, old)
                if isinstance(changed, Reason):
                    return changed
                method, edit = target.edit(steps, changed, old.clock, table.has_places(work.config))
                done = commit(table, Amend(steps, target, edit, work.config) if edit else None, new)
        except RecomputeError as error:
            return Reason(Cause.CANNOT_FOLLOW, str(error))
        except StorageError as error:
            return _step_failed(table.name, error)
        if isinstance(done, Committed):
            self._lacks_changes |= new.skipped
            if changed or any(old.clock[words] != new.clock[words] for words in target.clocks):
                self._methods[table.name] = method
            if target.is_stage:
                self._inputs.pin(table.name, done.table.version)
                self._inputs.hand_over(
                    table.name, edit.as_change(target.names, steps.names) if edit else None
                )
        return done

    def _changes(self, target: Target, old: Frontier) -> dict[TableName, Change] | Reason:
        changed = {}
        for name in target.sources:
            if isinstance(change := self._inputs.change(name, old), Gap):
                return change
            if change:
                changed[name] = change
        sizes = self._work.sized({name: change.count for name, change in changed.items()})
        return past_a_limit(target, self._work.config, sizes) or changed

    def _restaged(self, stage: Target, table: Table, reason: Reason) -> Committed | Reason:
        """A reason if it cannot be built. A stage may hold rows that the query as a whole never evaluates."""
        work, rebuild = self._work, self._rebuild
        if not rebuild and isinstance(verdict := permitted(work.config, Rebuild(reason)), Refuse):
            held_back(work.store, work.table.name, verdict)
        self._recomputed[table.name] = reason
        rows, definition = rows_at(stage.root), work.compiled.definition
        write = Replace(
            self._inputs.steps, rows, stage.names, stage.layout, reason, definition, work.table.name
        )
        try:
            return commit(table, write, frontier_for(work, self._decision, stage))
        except StorageError as error:
            if error.rival or error.incidental or error.refused:
                raise
            text = f"the stage for {stage.purpose} cannot be built: {error.headline}"
            if rebuild:
                return Reason(rebuild.reason.code, f"{rebuild.reason.text}; {text}")
            return Reason(Cause.STAGE, text)

    def _applied(self, main: Target, done: Committed) -> Refresh:
        work, name, notes = self._work, str(main.table), self._inputs.steps.notes
        finish(work, done.table)
        if work.request.skipping:
            return skipped(main.table, _SKIPPED)
        if not self._methods:
            return Refresh(name, Action.NO_DATA)
        assert work.plan
        method = work.plan.overall(self._methods.pop(main.table, main.rule.method), self._methods.values())
        cause, estimate = None, self._decision.estimate
        if work.config.append_only and self._inputs.saw_removals(work.compiled.tables):
            _log.warning("%s: %s.", name, _NOT_APPENDED)
            cause, notes = Cause.NOT_APPENDED, [*notes, _NOT_APPENDED]
        counts, expected = (done.inserted, done.deleted), round(estimate.applying, 1) if estimate else None
        return Refresh(
            name,
            Action.DIFFERENTIAL,
            method,
            "; ".join(notes) or None,
            *counts,
            0,
            expected,
            cause,
            done.writer,
        )

    def _rebuilt(self, reason: Reason) -> Refresh:
        work, rebuild = self._work, self._rebuild or permitted(self._work.config, Rebuild(reason))
        if isinstance(rebuild, Refuse):
            return held_back(work.store, work.table.name, rebuild)
        if self._lacks_changes:
            return apply(work, replace(rebuild, with_stages=True))
        return _recomputed(work, rebuild, bool(work.plan and len(self._recomputed) == len(work.plan.stages)))


def _recomputed(work: Work, rebuild: Rebuild, is_whole: bool) -> Refresh:
    """The stream table itself. With `is_whole`, all its stages have just been recomputed too."""
    table, compiled, plan, steps, reason = (
        work.table,
        work.compiled,
        work.plan,
        work.inputs.steps,
        rebuild.reason,
    )
    if compiled.reason and reason.code is not Cause.NOT_INCREMENTAL:
        reason = Reason(reason.code, f"{reason.text}; every refresh is FULL, as {compiled.reason}")
    sparing = rebuild.action is Action.REINITIALIZE or bool(table.version and work.store.readers(table.name))
    frontier, is_bare = frontier_for(work, rebuild), bool(rebuild.estimate and rebuild.estimate.drops_stages)
    timings = replace(frontier.timings, bare=is_bare)
    if reason.code is Cause.REDEFINED:
        timings = replace(timings, plain=0, overheads=[], retimed=False)
    frontier = replace(frontier, kept=kept_columns(work), timings=timings)
    if is_whole and (is_bare or not (sparing and frontier.timings.full)):
        size = sum(version.size for version in compiled.tables.values() if version)
        frontier = replace(frontier, timings=replace(frontier.timings, recomputed=True, size=size))
    rows = rows_at(plan.main.root) if plan else compiled.rows_of(table.name, steps)
    layout, sparing = plan.main.layout if plan else Layout(0), sparing or bool(work.frozen)
    if stamped := with_old_stamps(table, compiled, rows):
        rows, layout = stamped, replace(layout, in_order=False)
    rows = with_frozen_rows(table, compiled, work.frozen, steps, rows, may_lose=work.request.full)
    write = Replace(
        steps,
        rows,
        compiled.names,
        layout,
        reason,
        compiled.definition,
        None,
        sparing,
        lasting_stamps(table, compiled),
    )
    # A query that runs as it is written reads whatever versions are then the latest.
    done = commit(table, write, frontier if compiled.analysis else unsure_of_bases(frontier))
    assert isinstance(done, Committed)
    if not compiled.analysis and frontier.bases and is_as_pinned(work.store, frontier):
        # Upkeep and properties may have followed the rows.
        latest = work.store.table(table.name)
        if latest.frontier != done.table.frontier or latest.distrust:
            raise RivalError
        done = replace(done, table=carried(latest, frontier))
    finish(work, done.table)
    counts, expected = (
        (done.inserted, done.deleted),
        round(rebuild.estimate.recomputing, 1) if rebuild.estimate else None,
    )
    return Refresh(
        str(table.name),
        rebuild.action,
        Method.FULL,
        reason.text,
        *counts,
        0,
        expected,
        reason.code,
        done.writer,
    )


def _moved_on(work: Work) -> Refresh:
    """Its stages stand, so that the table can go back to them."""
    table, old, skipping = work.table, work.old, work.request.skipping
    new = frontier_for(replace(work, plan=None), NoData())
    new = replace(
        new, sources={**old.sources, **new.sources}, profiles=old.profiles, skipped=old.skipped or skipping
    )
    if not replace(new, reason=old.reason, clock=old.clock).reads_as(old):
        table = carried(table, new)
    finish(work, table)
    return skipped(table.name, _SKIPPED) if skipping else Refresh(str(table.name), Action.NO_DATA)


def _step_failed(table: TableName, error: StorageError) -> Reason:
    if error.rival or error.incidental:
        raise error
    if not error.refused:
        # A step may evaluate rows that never stood together. Only a recompute's error is the user's.
        _log.debug("An incremental step of %s failed: %s", table, error)
        return Reason(Cause.STEP_FAILED, f"an incremental step failed: {error.headline}")
    text = f"Spark refused a statement that dbt-trickle wrote: {error.headline}"
    _log.warning(
        "%s is recomputed, as %s. Please report this.", table, text, extra={"cause": Cause.OWN_FAULT}
    )
    return Reason(Cause.OWN_FAULT, text)
