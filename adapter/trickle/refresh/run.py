"""One refresh from end to end: taking turns, trying again, and recording what came of it."""

from __future__ import annotations

import logging
import random
import time
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

from trickle.config import Activity, Mode, Policy, Tier
from trickle.errors import Code, TrickleError
from trickle.records import Action, Cause, HistoryEntry, Refresh
from trickle.refresh import order
from trickle.refresh.apply import apply, held_back, skipped
from trickle.refresh.decide import Skip, decide, hold, wait_for
from trickle.refresh.diamonds import UnalignedError
from trickle.refresh.edits import after_rewrite, caught_up
from trickle.refresh.facts import facts_of
from trickle.refresh.inheritance import inherit, inheritance_of
from trickle.refresh.prepare import compiled_for, prepared
from trickle.refresh.request import Request
from trickle.storage import locks
from trickle.storage.compiled import Compiled
from trickle.storage.definition import Definition
from trickle.storage.moment import Moment
from trickle.storage.protocols import Store, Table
from trickle.storage.values import Reason, RivalError, Standing, StorageError
from trickle.syntax.names import TableName

_log = logging.getLogger(__name__)

_MOST_RIVALS, _MOST_CATCH_UPS = 20, 3
#: The seconds before each new try after a fault that may pass.
BACK_OFF = (1, 2, 4, 8)
#: Faults of a new definition, which say nothing about the table as it stands.
_REFUSALS = (
    *(Code.INVALID_QUERY, Code.INVALID_CONFIG, Code.MISSING_SOURCE),
    *(Code.NOT_INCREMENTAL, Code.CYCLE, Code.WOULD_LOSE_ROWS),
)
_RUNNING = Reason(Cause.RUNNING, "a refresh of it is running already")
#: Marks a recorded error whose fault lies with the machine, the network or the storage.
INFRASTRUCTURE = "INFRASTRUCTURE"


def refresh(store: Store, request: Request) -> Refresh:
    """Raises `TrickleError`."""
    return _Run(store, request).recorded()


class _Run:
    def __init__(self, store: Store, request: Request) -> None:
        self._store, self._request, self._name = store, request, request.table
        #: The table as the latest attempt found it.
        self._table: Table | None = None
        #: The edit for which the table has taken its new columns from its old ones.
        self._rewritten: Reason | None = None

    def recorded(self) -> Refresh:
        with locks.turn(self._name, waits=self._request.waits) as has_turn:
            if not has_turn:
                return skipped(self._name, _RUNNING)
            started, clock = datetime.now(UTC), time.perf_counter()
            with self._store.refreshing(self._name):
                try:
                    done = self._persevering()
                    done = replace(after_rewrite(self._rewritten, done), seconds=time.perf_counter() - clock)
                except (TrickleError, StorageError) as error:
                    failure = _explained(error).about(str(self._name))
                    with suppress(StorageError, TrickleError):
                        self._record_failure(error, started, time.perf_counter() - clock)
                    raise failure from error
                self._request.moment.release(self._name)
                self._record(done, started)
                return done

    def _persevering(self) -> Refresh:
        pauses, catch_ups = iter(BACK_OFF), iter(range(_MOST_CATCH_UPS))
        for tried in range(_MOST_RIVALS):
            try:
                if done := self._attempt():
                    return done
                continue
            except UnalignedError as error:
                if next(catch_ups, None) is None:
                    hint = (
                        "Resume the tables above it, refresh any of another target, "
                        "or set diamond_consistency to none."
                    )
                    raise TrickleError(Code.NOT_ALIGNED, f"It would mix versions: {error}", hint) from error
                self._catch_up(error, fresh=tried > 0)
                continue
            except RivalError:
                _log.debug("A rival refreshed %s first; starting again.", self._name)
            except StorageError as error:
                pause = next(pauses, None) if error.passing else None
                if pause is not None:
                    _log.warning("%s: trying again in %d s after: %s", self._name, pause, error)
                    time.sleep(pause * random.uniform(0.75, 1.25))
                    self._store.recover(error)
                elif not error.rival:
                    raise
            # A frontier never moves back, so what a rival has read must be pinned again.
            self._request = replace(self._request, moment=Moment())
        cause = f"Another writer got in first {_MOST_RIVALS} times"
        raise TrickleError(Code.REFRESH_FAILED, cause, "Find what else writes to the table, or try again.")

    def _attempt(self) -> Refresh | None:
        """None if it has only brought the table under its new query."""
        store, request, name = self._store, self._request, self._name
        table = self._table = store.claim(name, request.definition, request.full)
        if not request.waits and locks.is_taken(table.folder):
            return skipped(name, _RUNNING)
        with locks.turn_on_disk(table.folder) as waited:
            if waited:
                raise RivalError
            definition = self._definition()
            store.assume(definition)
            if done := self._without_compiling(table, definition):
                return done
            compiled = compiled_for(store, table, definition, request.moment)
            if table.version and (waits := wait_for(compiled.partial)):
                return skipped(name, waits)
            compiled = self._checked(compiled)
            sources = tuple(sorted(map(str, compiled.tables)))
            table = self._table = caught_up(store, request, table, compiled)
            if table.version or definition.config.initialize:
                compiled = store.mirrored(name, self._with_feeds(compiled), request.moment, request.full)
            with prepared(store, request, table, compiled) as work:
                work.inputs.steps.notes += compiled.notes
                if name not in store.standings():
                    # Listed first, so that no kill leaves a stream table that nothing knows of.
                    store.update(name, sources=sources)
                done = None
                if inheritance := inheritance_of(work):
                    inherit(inheritance)
                    self._rewritten = inheritance.reason if inheritance.rewrites else self._rewritten
                else:
                    done = apply(work, decide(facts_of(work)))
            store.update(name, sources=sources, immediate=definition.config.refresh_mode is Mode.IMMEDIATE)
            had = {each.mirror for each in table.frontier.sources.values()} if table.frontier else set()
            if had - {None, *(each.position.mirror for each in compiled.tables.values() if each)}:
                store.drop_mirrors(name)
            return done

    def _definition(self) -> Definition:
        """A query that differs only in spacing, comments or letter case is the one that the table has."""
        asked, has = self._request.definition, self._table and self._table.definition
        if asked and has and has.is_same_query(asked):
            return replace(asked, query=has.query)
        definition = asked or has
        assert definition
        return definition

    def _without_compiling(self, table: Table, definition: Definition) -> Refresh | None:
        """The outcome, if the table is held back or up to date."""
        store, request, name = self._store, self._request, self._name
        standing = store.standings().get(name)
        as_asked = replace(standing or Standing(), **self._status_asked())
        if table.definition and (held := hold(request, table.definition, definition, as_asked)):
            if isinstance(held, Skip):
                table.define(definition)
                store.update(name, immediate=definition.config.refresh_mode is Mode.IMMEDIATE)
            return held_back(store, name, held)
        is_plain = standing and table.definition == definition and not (request.full or request.by_hand)
        is_idle = is_plain and store.is_unchanged(table, definition, request.moment)
        return Refresh(str(name), Action.NO_DATA) if is_idle else None

    def _checked(self, compiled: Compiled) -> Compiled:
        if compiled.is_refused:
            hint = "Rewrite the query, or use refresh_mode='AUTO', which recomputes it."
            raise TrickleError(
                Code.NOT_INCREMENTAL, f"The query is not incremental: {compiled.refusal}", hint
            )
        unnamed = compiled.analysis and compiled.analysis.volatility.unnamed
        if unnamed and compiled.definition.config.volatile_function_policy is Policy.WARN:
            calls = ", ".join(unnamed)
            _log.warning("%s evaluates %s when a row is written, and not at each refresh.", self._name, calls)
        return compiled

    def _with_feeds(self, compiled: Compiled) -> Compiled:
        """The only step that alters a source."""
        wanted = compiled.definition.config.enable_change_feed
        if compiled.reasons or not (self._store.enables_feeds if wanted is None else wanted):
            return compiled
        tables = {name: at and at.followed(is_asked=bool(wanted)) for name, at in compiled.tables.items()}
        return replace(compiled, tables=tables)

    def _catch_up(self, unaligned: UnalignedError, fresh: bool) -> None:
        """Refreshes the branches of its diamond, all from the same versions of their sources."""
        store = self._store
        self._request = request = replace(self._request, moment=Moment()) if fresh else self._request
        listed = {name: list(map(TableName.parse, each.sources)) for name, each in store.standings().items()}
        graph = {**listed, self._name: list(unaligned.inputs)}
        above = order.above(graph, self._name)
        for name in order.upstream_first({each: graph.get(each, ()) for each in above}):
            if name in listed and name != self._name and self._is_branch(store.table(name), unaligned):
                try:
                    done = refresh(store, Request(name, moment=request.moment))
                except TrickleError as error:
                    cause = f"It would mix versions, since {name} above it fails: {error.cause}"
                    raise TrickleError(Code.NOT_ALIGNED, cause, error.hint) from error
                _log.info("For the sake of %s, %s was refreshed first: %s.", self._name, name, done.action)

    def _is_branch(self, table: Table, unaligned: UnalignedError) -> bool:
        """Whether it shows a shared source, and is one that this refresh may write."""
        if not (table.definition and table.frontier):
            return False
        model = self._definition().model
        is_frozen = table.definition.config.tier is Tier.FROZEN and self._request.initiated_by == "scheduler"
        is_foreign = table.definition.is_of_another_target(model.owner if model else None)
        return not (is_frozen or is_foreign or unaligned.shared.isdisjoint(table.frontier.bases))

    def _status_asked(self) -> dict[str, Any]:
        asked = self._request.definition and self._request.definition.config.status
        return {"paused": asked is Activity.PAUSED} if asked else {}

    def _record(self, done: Refresh, started: datetime) -> None:
        is_new = not (self._table and self._table.version)
        changes: dict[str, object] = {**({"paused": False} if is_new else {}), **self._status_asked()}
        if done.action is not Action.SKIP or self._request.skipping:
            changes |= {"suspended": False, "consecutive_errors": 0, "last_error": None}
            changes |= {"fuse_strikes": 0, "fuse_blown": None}
        outcome = (done.action, done.method, done.reason, done.rows_inserted, done.rows_deleted, done.seconds)
        more = (done.estimated_seconds, self._request.initiated_by, done.cause, done.write_strategy)
        entry = HistoryEntry(done.table, started, *outcome, None, *more)
        try:
            self._store.update(self._name, **changes)
            # The tables over the history would otherwise keep each other busy.
            if self._name.schema != self._store.state_schema:
                self._store.record(entry)
        except StorageError as error:
            _log.warning("%s is up to date, but its status or history was not written: %s", self._name, error)

    def _record_failure(self, fault: TrickleError | StorageError, started: datetime, seconds: float) -> None:
        store, name, error = self._store, self._name, _explained(fault)
        if error.code in (Code.UNKNOWN_TABLE, Code.NAME_TAKEN, Code.NEWER_FORMAT):
            return
        is_new = self._request.definition and not (
            self._table and self._table.definition == self._definition()
        )
        now = store.table(name)
        if is_new and (error.code is Code.WOULD_LOSE_ROWS or error.code not in _REFUSALS):
            store.drop_stages(name, now.frontier.sources if now.frontier else ())
        if is_new:
            store.drop_mirrors(name)
        if is_new and now.definition and now.frontier and now.frontier.definition == now.definition.digest:
            # The edit may have dropped constraints before it failed.
            now.define(now.definition)
        if is_new and error.code in _REFUSALS:
            return
        if now.definition is None:
            store.update(name, dropped=True)
            return
        message = as_recorded(fault)
        if error.code is not Code.FUSE_BLOWN:
            errors = store.standings().get(name, Standing()).consecutive_errors + 1
            store.update(name, consecutive_errors=errors, last_error=message)
        outcome = (None, None, None, 0, 0, seconds, message)
        store.record(HistoryEntry(str(name), started, *outcome, initiated_by=self._request.initiated_by))


def as_recorded(fault: TrickleError | StorageError) -> str:
    """Its cause, and its codes in brackets."""
    error, mark = _explained(fault), isinstance(fault, StorageError) and fault.hint
    return f"{error.cause}{f' [{INFRASTRUCTURE}]' if mark else ''} [{error.code}]"


def _explained(error: TrickleError | StorageError) -> TrickleError:
    if isinstance(error, TrickleError):
        return error
    if error.condition in ("SCHEMA_NOT_FOUND", "INVALID_SCHEMA_OR_RELATION_NAME"):
        return TrickleError(Code.INVALID_NAME, str(error), "Create the schema first, or correct the name.")
    hint = "The table is as it was. Correct the data or the query, and refresh again."
    return error.explained(Code.REFRESH_FAILED, hint)
