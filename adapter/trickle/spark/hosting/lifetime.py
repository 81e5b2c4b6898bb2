"""`keep_warm`: how long Spark stays up after a command."""

from __future__ import annotations

import os

from trickle.errors import Code, TrickleError
from trickle.timing import parse_schedule

_AT_A_TERMINAL = 15 * 60


def is_at_a_terminal() -> bool:
    return any(map(os.isatty, range(3))) and not os.environ.get("CI")


def keep_seconds(keep_warm: object) -> int | None:
    """0 also ends a Spark that is kept now. None starts none, but uses one that is there."""
    if keep_warm is None:
        return _AT_A_TERMINAL if is_at_a_terminal() else None
    text = str(keep_warm).strip().lower()
    # YAML reads `off` as false.
    if text in ("0", "0s", "0m", "0h", "false", "off"):
        return 0
    if (schedule := parse_schedule(text)) and schedule.seconds:
        return schedule.seconds
    cause = f"`keep_warm` cannot be {keep_warm!r}"
    raise TrickleError(Code.INVALID_CONFIG, cause, "Give a duration such as 90s, 15m or 2h, or 0 for off.")
