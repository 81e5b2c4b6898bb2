"""A stream table's `schedule`: a duration, a cron expression, or `calculated`."""

from __future__ import annotations

import re
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache

from croniter import CroniterError, croniter

CALCULATED = "calculated"

_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}
_PART = re.compile(r"(\d{1,9})([smhdw])")


@dataclass(frozen=True)
class Schedule:
    """With neither field, it is calculated from the tables downstream."""

    seconds: int | None = None
    cron: str | None = None

    def fires_after(self, moment: datetime) -> datetime:
        """For cron only. With six fields, the first is the second."""
        assert self.cron
        following: datetime = croniter(self.cron, moment, second_at_beginning=True).get_next(datetime)
        return following


@lru_cache(maxsize=1024)
def parse_schedule(text: str) -> Schedule | None:
    """None if `text` is no schedule, or one that never fires."""
    text = " ".join(text.lower().split())
    if text == CALCULATED:
        return Schedule()
    if re.fullmatch(f"({_PART.pattern} ?)+", text):
        seconds = sum(int(count) * _UNITS[unit] for count, unit in _PART.findall(text))
        return Schedule(seconds) if seconds else None
    if not text.startswith("@") and len(text.split()) not in (5, 6):
        return None
    try:
        Schedule(cron=text).fires_after(datetime(2024, 1, 1))
    except (CroniterError, ValueError):
        return None
    return Schedule(cron=text)
