"""`window()` and `session_window()`, which put each row into spans of time."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from sqlglot import exp

from trickle.operators.generate import Expand
from trickle.operators.operator import Operator
from trickle.operators.project import extend
from trickle.sql.catalog import UnsupportedError
from trickle.sql.context import Context
from trickle.sql.rewrites.windows import windowed
from trickle.syntax.expressions import column_of, function_name, node_of, sql
from trickle.syntax.nodes import Column, Node

TIME_WINDOWS = ("window", "session_window")


def time_window_in(nodes: Iterable[Node]) -> Node | None:
    """The first call outside a subquery. Spark takes only one distinct call in a SELECT."""
    parts = (part for node in nodes for part in node.walk(prune=lambda each: isinstance(each, exp.Select)))
    return next((part for part in parts if function_name(part) in TIME_WINDOWS), None)


def in_spans(rows: Operator, call: Node, span: Column, keys: Sequence[Node], context: Context) -> Operator:
    """`rows`, once for each `span` that they lie in. `keys` are those of the GROUP BY."""
    if context.type(call.expressions[0]).fields:
        raise UnsupportedError(
            f"{function_name(call)}() is given another window; give it window_time() of that"
        )
    # Spark marks the call's own result, and would merge sessions wherever rows are grouped by it.
    unmarked = sql("named_struct('start', (w).start, 'end', (w).`end`)", w=call)
    if function_name(call) == "window":
        return Expand(rows, unmarked, (span,))
    others = [key for key in keys if column_of(key) is not span]
    if len(others) == len(keys):
        raise UnsupportedError("session_window() is not itself a key of the GROUP BY")
    own = context.names.copy(span)
    context.sessions.add(span)
    return _merged(Expand(rows, unmarked, (own,)), own, span, others, context)


def _merged(rows: Operator, own: Column, session: Column, keys: Sequence[Node], context: Context) -> Operator:
    """A row opens a session unless it starts by the time that an earlier one ends."""
    start, end, reached, opened, closed = (
        context.names.column(stem, own.type.fields[0][1])
        for stem in ("start", "end", "reached", "opened", "closed")
    )
    rows = extend(rows, {start: sql("(w).start", w=own), end: sql("(w).`end`", w=own)})
    steps = (
        (reached, "max(e) over (order by s rows between unbounded preceding and 1 preceding)", keys),
        (opened, "max(case when r is null or s > r then s end) over (order by s)", keys),
        (closed, "max(e) over ()", [*keys, node_of(opened)]),
    )
    for column, template, partition in steps:
        window = exp.Window(**{**sql(template, s=start, e=end, r=reached).args, "partition_by": [*partition]})
        rows = windowed(rows, column, context.call(window.this, window), window, context)
    return extend(rows, {session: sql("named_struct('start', a, 'end', b)", a=opened, b=closed)})
