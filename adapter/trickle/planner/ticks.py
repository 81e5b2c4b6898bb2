"""Says when the clock has an incremental table recomputed."""

from __future__ import annotations

from trickle.operators.filter import Filter
from trickle.operators.operator import Operator, walk
from trickle.syntax.expressions import function_name
from trickle.syntax.nodes import Clock
from trickle.syntax.printer import text

#: A date that is made of only these has a new value each day.
_DAILY = frozenset("curdate current_date current_timestamp date date_add date_sub now to_date".split())


def ticks_of(root: Operator) -> str | None:
    """Only a filter can follow the clock row by row."""
    nodes = (
        n for each in walk(root) if each.clocks and not isinstance(each, Filter) for n in each.expressions
    )
    clocks = {text(clock.this): clock for node in nodes for clock in node.find_all(Clock)}
    for words, clock in sorted(clocks.items()):
        if clock.args["to"].kind == "date" and _DAILY.issuperset(
            filter(None, map(function_name, clock.walk()))
        ):
            return f"it recomputes daily, as it uses {words} outside a filter"
    return (
        f"it recomputes whenever {min(clocks)} changes, as it uses that outside a filter" if clocks else None
    )
