"""Whether a query's own text, which reads the latest versions, can stand for it at a frontier."""

from __future__ import annotations

from trickle.delta.snapshot import snapshot
from trickle.frontier import Frontier
from trickle.operators.interval import Steps, rows_at
from trickle.operators.limit import Limit
from trickle.operators.operator import walk
from trickle.operators.window import Window
from trickle.sources.mirror import Mirror
from trickle.spark.clock import read_clock, type_of
from trickle.spark.lake import Lake
from trickle.storage.compiled import Compiled
from trickle.storage.values import Gap
from trickle.syntax.expressions import call, node_of, sql
from trickle.syntax.nodes import Column
from trickle.syntax.types import BIGINT

_COPIES = Column("_copies", BIGINT)


def what_has_moved(lake: Lake, compiled: Compiled, frontier: Frontier | None) -> str | None:
    """A source or the clock, if it is no longer as the table read it."""
    if frontier is None:
        return None
    for name in compiled.tables:
        read = frontier.sources.get(str(name))
        mirror = Mirror.named(lake, read.mirror) if read and read.mirror else None
        now = snapshot(lake, mirror.name if mirror else name)
        is_current = mirror.is_current() if mirror else True
        if is_current is False or (mirror and is_current is None and mirror.count_unread() != 0):
            return f"{name} has changed since the last refresh"
        if read and now and read.version is not None:
            since = now.after(read)
            if isinstance(since, Gap) or any(commit.changes_data or commit.reshapes for commit in since):
                return f"{name} has changed since the last refresh"
    clock = read_clock(lake, {words: type_of(was) for words, was in frontier.clock.items()})
    return None if clock == frontier.clock else "the clock has moved since the last refresh"


def has_ties(steps: Steps, compiled: Compiled) -> bool:
    """Whether rows tie in a window or under a LIMIT. Spark may then break the tie otherwise than we do."""
    for operator in walk(compiled.analysis.root) if compiled.analysis else ():
        if isinstance(operator, Limit) or (isinstance(operator, Window) and operator.breaks_ties):
            # The types are not used.
            order = {Column(f"_order{n}", BIGINT): each.this for n, each in enumerate(operator.order)}
            keys = [*map(node_of, (*operator.keys, *order))]
            peers = rows_at(operator.input).extend(order).group(keys, {_COPIES: call("count", 1)})
            if steps.fetch(peers.where(sql("n > 1", n=_COPIES)).first(1)):
                return True
    return False
