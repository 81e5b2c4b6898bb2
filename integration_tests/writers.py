"""Makes small tables take the paths that only large ones, or remote ones, would."""

import itertools

from trickle.delta import direct, positions, table
from trickle.delta.snapshot import Snapshot
from trickle.planner import target

WRITERS = ("auto", "merge", "vectors", "turns")


def use_writer(monkeypatch, chosen):
    turns, can_write = itertools.cycle([True, False]), table.can_write
    if chosen == "merge":
        monkeypatch.setattr(direct, "has_java", lambda spark: False)
    if chosen == "turns":
        monkeypatch.setattr(table, "can_write", lambda opened: next(turns) and can_write(opened))
    if chosen in ("turns", "vectors"):
        monkeypatch.setattr(target, "LARGE_ROWS", 0)
        monkeypatch.setattr(positions, "_COPIED_BYTES", 0)
        monkeypatch.setattr(Snapshot, "small", False)
