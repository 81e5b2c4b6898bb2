"""What comes before the refresh of an edited table, so that as little as possible is computed again."""

from __future__ import annotations

import logging
from dataclasses import replace

from trickle.errors import TrickleError
from trickle.records import Action, Cause, Method, Refresh
from trickle.refresh.apply import apply
from trickle.refresh.decide import Apply, decide
from trickle.refresh.diamonds import UnalignedError
from trickle.refresh.facts import facts_of
from trickle.refresh.inheritance import has_moved, inherit, inheritance_of
from trickle.refresh.prepare import compiled_for, prepared
from trickle.refresh.request import Request
from trickle.refresh.sparing import has_pending, untouched
from trickle.storage.compiled import Compiled
from trickle.storage.protocols import Store, Table
from trickle.storage.values import Gap, Reason, Standing, StorageError

_log = logging.getLogger(__name__)


def caught_up(store: Store, request: Request, table: Table, compiled: Compiled) -> Table:
    """`table`, refreshed by its old query if that lets the rebuild under `compiled` change only columns.

    Readers then get the pending changes as such, and are spared the rebuild. This only saves time, so a
    failure is passed over.
    """
    if not (table.definition and _gains_by_catching_up(store, request, table, compiled)):
        return table
    definition = table.definition
    try:
        store.assume(definition)
        old = compiled_for(store, table, definition, request.moment)
        if not old.partial:
            _follow(store, Request(table.name, moment=request.moment), table, old)
    except (TrickleError, UnalignedError, StorageError) as error:
        if isinstance(error, StorageError) and (error.rival or error.incidental):
            raise
        _log.debug("%s could not be refreshed by its old query first: %s", table.name, error)
    store.assume(compiled.definition)
    return store.table(table.name)


def after_rewrite(edit: Reason | None, done: Refresh) -> Refresh:
    """The report of a refresh before which the table took its new columns from its old ones."""
    if edit is None:
        return done
    how = "then recomputed" if done.method is Method.FULL else "its own rows were copied, with no recompute"
    reason = f"{edit.text}; {how}" + (f": {done.reason}" if done.reason else "")
    return replace(done, action=Action.REINITIALIZE, reason=reason, cause=Cause.REDEFINED)


def _gains_by_catching_up(store: Store, request: Request, table: Table, compiled: Compiled) -> bool:
    old, was, now = table.frontier, table.definition, compiled.definition
    if not (old and old.is_built and was) or old.fingerprint == compiled.fingerprint or request.full:
        return False
    standing = store.standings().get(table.name, Standing())
    is_held = standing.paused or standing.fuse_blown or now.config.full_refresh is False
    if is_held or old.reason or table.distrust or was.digest == now.digest or was.layout != now.layout:
        return False
    if old.lineage is None:
        # The first release kept none. Any refresh records it.
        return compiled.lineage is not None
    if compiled.lineage and compiled.lineage.within(old.lineage):
        return False
    if has_moved(table):
        return True
    is_behind = bool(old.clock) or has_pending(old, compiled)
    return is_behind and untouched(table, compiled) is not None and bool(store.readers(table.name))


def _follow(store: Store, request: Request, table: Table, compiled: Compiled) -> None:
    """Applies the pending changes, unless that is known to take a recompute."""
    with prepared(store, request, table, compiled) as work:
        inheritance = None if work.outdated else inheritance_of(work)
        if inheritance is None:
            decision = decide(facts_of(work))
            logged = (work.inputs.logged(name, work.old) for name in compiled.tables)
            if isinstance(decision, Apply) and not any(isinstance(each, Gap) for each in logged):
                apply(work, decision)
            return
        table = inherit(inheritance)
    _follow(store, request, table, compiled)
