"""What a person does to a table that needs attention: pause it, reset its fuse, repair it."""

from __future__ import annotations

from enum import StrEnum

from trickle.backend.store import SparkStore
from trickle.config import one_of, read_value
from trickle.delta.stored import stream_table
from trickle.engine.irreplaceable import would_lose
from trickle.errors import Code, TrickleError
from trickle.monitor.verify import verify
from trickle.records import Action, Cause, Method, Refresh
from trickle.refresh import run
from trickle.refresh.request import Request
from trickle.spark.lake import Lake
from trickle.state.state import State
from trickle.storage import locks
from trickle.storage.values import Reason
from trickle.syntax.names import TableName


class Reset(StrEnum):
    APPLY = "apply"
    REINITIALIZE = "reinitialize"
    SKIP_CHANGES = "skip_changes"


def set_paused(lake: Lake, state: State, name: TableName, paused: bool) -> None:
    stream_table(lake, name)
    cleared = {} if paused else {"suspended": False, "consecutive_errors": 0, "last_error": None}
    state.status.update(lake, name, paused=paused, **cleared)


def reset_fuse(lake: Lake, state: State, name: TableName, action: str) -> Refresh:
    reset = read_value("action", action, one_of(Reset))
    stream_table(lake, name)
    standing = state.status.all(lake).get(name)
    if not (standing and standing.fuse_blown):
        raise TrickleError(Code.FUSE_NOT_BLOWN, "The fuse has not blown", "There is nothing to reset.")
    request = Request(
        name, full=reset is Reset.REINITIALIZE, skipping=reset is Reset.SKIP_CHANGES, by_hand=True
    )
    return run.refresh(SparkStore(lake, state), request)


def repair(lake: Lake, state: State, name: TableName) -> Refresh:
    """A refresh mends all that the log shows. Only a comparison finds the rest."""
    with locks.turn(name):
        done = run.refresh(SparkStore(lake, state), Request(name))
        if done.method is not Method.FULL and done.action is not Action.SKIP:
            found = verify(lake, state, name)
            if found.extra and stream_table(lake, name)[1].config.full_refresh is False:
                hint = "To give them up, run trickle_refresh with full: true."
                raise would_lose(str(name), found.extra, "With `full_refresh` false, a repair", hint)
            if not found.ok:
                reason = Reason(
                    Cause.TAMPERED, f"repair found {found.missing} rows missing and {found.extra} extra"
                )
                done = run.refresh(SparkStore(lake, state), Request(name, full=True, reason=reason))
        frontier = stream_table(lake, name)[0].frontier
        state.swept.pop(name, None)
        SparkStore(lake, state).drop_stages(name, frontier.sources if frontier else ())
        SparkStore(lake, state).drop_mirrors(name)
        return done
