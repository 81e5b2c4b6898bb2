"""How long a kept Spark stays: until its time is up, it is sent away, or its warehouse is not its own."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable

from trickle.service.ground import SECONDS_APART, Ground
from trickle.service.host import Host

#: After this long with no guest, it gives its memory back.
SECONDS_TO_REST = 30.0


def last(host: Host, ground: Ground, stop: threading.Event, rest: Callable[[], None]) -> None:
    """Returns when it is time to end."""
    rested = None
    while not stop.wait(SECONDS_APART):
        since = host.idle_since
        idle = 0 if host.guests or host.is_awaited else time.monotonic() - since
        is_due = host.is_leaving or ground.is_shared or idle > (host.keep_seconds or 0)
        if is_due and host.close(if_idle=True):
            break
        if idle > SECONDS_TO_REST and rested != since:
            rested = since
            rest()
    ground.look()
    if ground.is_shared and not host.guests:
        ground.leave_to_the_copy()
