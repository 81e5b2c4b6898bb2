"""What each column of a query means, apart from the other columns.

The law: take two trees with the same `rows`, over the same source rows and clock. Then any columns whose
digests both trees have are, taken together, the same bag in both, unless a digest has a mark.

A digest is blind to the names of tables, which count by their place, and to the fields of a struct that
nothing reads. Where two digests differ, nothing follows.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass

from sqlglot import exp

from trickle.frontier import UNSTEADY, VOLATILE, Lineage
from trickle.operators.aggregate import Aggregate
from trickle.operators.filter import Filter
from trickle.operators.generate import Generate
from trickle.operators.join import Join
from trickle.operators.limit import Limit
from trickle.operators.operator import Operator, walk
from trickle.operators.project import Project
from trickle.operators.recursion import Previous, Recursion
from trickle.operators.scan import Constant, Scan
from trickle.operators.union import Union
from trickle.operators.window import Window
from trickle.planner.fingerprint import digest
from trickle.planner.volatility import AUDIT
from trickle.syntax.expressions import column_of, columns_in, function_name, rewrite, unwrapped
from trickle.syntax.names import TableName
from trickle.syntax.nodes import Column, Node, Ref, Verbatim, Volatile
from trickle.syntax.printer import text
from trickle.syntax.types import DataType

#: The kinds of step, as a user would call them.
FILTER, JOIN, GROUPING, WINDOW, TIES = "filter", "join", "grouping", "window", "ties"
LIMIT, UNION, GENERATOR, RECURSION, CONSTANT = "limit", "union", "generator", "recursion", "list of values"
_UNNESTING = frozenset({"explode", "explode_outer", "posexplode", "posexplode_outer"})

#: For each table that is about to be edited, the columns that keep their values. None if its rows do not.
Edited = Mapping[TableName, Collection[str] | None]
Digests = Mapping[Column, str]


def lineage_of(
    root: Operator, names: Mapping[Column, str], setting: str, edited: Edited | None = None
) -> Lineage | None:
    """None if it has an operator of which no law is known."""
    tracer = _Tracer(edited or {})
    try:
        found = tracer.traced(root)
    except _UnknownError:
        return None
    columns = {name.lower(): _typed(column, found.columns) for column, name in names.items()}
    return Lineage(setting, found.rows, columns, list(map(str, tracer.tables)), tracer.steps)


class _UnknownError(Exception):
    pass


@dataclass(frozen=True)
class _Trace:
    rows: str
    #: These leave out the column's own type, which counts where the whole value is used.
    columns: Digests


class _Tracer:
    def __init__(self, edited: Edited) -> None:
        self.tables: dict[TableName, int] = {}
        self.steps: list[str] = []
        self._edited = edited
        self._known: dict[Operator, _Trace] = {}
        self._births: Counter[str] = Counter()

    def traced(self, root: Operator) -> _Trace:
        for operator in walk(root):
            if operator not in self._known:
                self._known[operator] = self._trace(operator, *map(self._known.__getitem__, operator.inputs))
        return self._known[root]

    def _trace(self, operator: Operator, *inputs: _Trace) -> _Trace:
        match operator:
            case Scan():
                return self.traced(operator.holds) if operator.holds else self._scan(operator)
            case Constant():
                rows = _mixed(text(operator.item) if operator.item else "")
                values = {column: _value(node, {}) for column, node in operator.fields.items()}
                return _Trace(self._step(CONSTANT, rows) if operator.item else rows, values)
            case Project():
                return _Trace(
                    inputs[0].rows, {c: self._output(n, *inputs) for c, n in operator.outputs.items()}
                )
            case Filter():
                condition = _value(operator.condition, inputs[0].columns)
                return _Trace(self._step(FILTER, inputs[0].rows, condition), inputs[0].columns)
            case Generate():
                return self._generate(operator, *inputs)
            case Join():
                # A table may be joined to itself, and an outer join pads what was computed below it.
                both = {c: _mixed(side, d) for side, of in enumerate(inputs) for c, d in of.columns.items()}
                conditions = (_value(node, both) for node in operator.conjuncts)
                rows = self._step(JOIN, _mixed(operator.kind.value), *(of.rows for of in inputs), *conditions)
                return _Trace(rows, both)
            case Union():
                branches = {c: _mixed(UNION, *(of.columns[c] for of in inputs)) for c in operator.columns}
                return _Trace(self._step(UNION, *(of.rows for of in inputs)), branches)
            case Aggregate():
                return self._aggregate(operator, *inputs)
            case Window():
                return self._window(operator, *inputs)
            case Limit():
                columns = inputs[0].columns
                order = (_value(term, columns) for term in operator.order)
                cut = self._step(LIMIT, _mixed((operator.count, operator.offset)), inputs[0].rows, *order)
                return _Trace(
                    self._step(TIES, cut, *(_value(term, columns) for term in operator.full_order)), columns
                )
            case Previous():
                return _Trace(_mixed("previous"), _numbered(operator.columns, _mixed("previous")))
            case Recursion():
                parts = (_typed(column, of.columns) for of in inputs for column in operator.columns)
                rows = self._step(
                    RECURSION, _mixed(operator.most_levels), *(of.rows for of in inputs), *parts
                )
                return _Trace(rows, _numbered(operator.columns, rows))
        raise _UnknownError

    def _scan(self, scan: Scan) -> _Trace:
        place = self.tables.setdefault(scan.table, len(self.tables))
        kept = self._edited.get(scan.table, [name.lower() for name in scan.fields.values()])
        columns = {
            column: _mixed((name.lower(), name.lower() in (kept or ())))
            for column, name in scan.fields.items()
        }
        return _Trace(_mixed((place, kept is None)), columns)

    def _output(self, node: Node, below: _Trace) -> str:
        if column := column_of(node):
            return below.columns[column]
        value = _value(node, below.columns)
        if not node.find(Volatile):
            return value
        # Two calls of uuid() are two columns, and one below a join is shared by the rows that it becomes.
        self._births[value] += 1
        return _marked(VOLATILE, _mixed(self._births[value], value, below.rows))

    def _generate(self, generate: Generate, below: _Trace) -> _Trace:
        node, name = generate.generator, function_name(generate.generator)
        items = column_of(node.expressions[0]) if name in _UNNESTING else None
        made = _mixed((name, items.type.kind), below.columns[items]) if items else _value(node, below.columns)
        rows = self._step(GENERATOR, _mixed((type(generate).__name__, generate.outer)), below.rows, made)
        return _Trace(rows, {**below.columns, **_numbered(generate.outputs, rows)})

    def _aggregate(self, aggregate: Aggregate, below: _Trace) -> _Trace:
        keys = {key: _typed(key, below.columns) for key in aggregate.keys}
        rows = self._step(GROUPING, below.rows, *sorted(set(keys.values())))
        columns = {}
        for key, value in keys.items():
            is_steady = key.type.comparable and not key.type.has_collation
            columns[key] = _marked("" if is_steady else UNSTEADY, _mixed("key", rows, value))
        for column, call in aggregate.results.items():
            # Running totals may round a float otherwise than a recompute does.
            is_steady = call.order_blind and column.type.plain
            value = _mixed("result", rows, _value(call.node, below.columns))
            columns[column] = _marked("" if is_steady else UNSTEADY, value)
        return _Trace(rows, columns)

    def _window(self, window: Window, below: _Trace) -> _Trace:
        """It adds columns to the rows that there are. Where it breaks ties, every column has a say."""
        keys = _mixed("keys", *(_typed(key, below.columns) for key in window.keys))
        order = self._step(WINDOW, below.rows, keys, *(_value(term, below.columns) for term in window.order))
        if window.breaks_ties:
            deciding = (_typed(c, below.columns) for c in window.input.columns if c not in window.loose)
            order = self._step(TIES, order, *deciding)
        columns = dict(below.columns)
        for column, result in window.results.items():
            parts = (_value(part, below.columns) for part in (result.call.node, result.frame) if part)
            columns[column] = _marked("" if window.stable else UNSTEADY, _mixed("result", order, *parts))
        return _Trace(below.rows, columns)

    def _step(self, kind: str, *digests: str) -> str:
        rows = _mixed(kind, *digests)
        self.steps.append(f"{kind}:{rows[-6:]}")
        return rows


def _value(node: Node, columns: Digests) -> str:
    """Of an expression over `columns`."""

    def named(part: Node) -> Node | None:
        # An audit column often holds a literal that differs in each run.
        if isinstance(part, Volatile) and part.args["label"] == AUDIT and not part.find(Ref):
            return Verbatim(this="audit")
        if path := _path(part):
            return Verbatim(this=f"#{digest(columns[path[0]], path[1], path[2].sql)}")
        return None

    used = columns_in(node)
    if not columns.keys() >= set(used):
        raise _UnknownError
    return _mixed(text(rewrite(unwrapped(node), named)), *(columns[column] for column in used))


def _path(node: Node) -> tuple[Column, tuple[str, ...], DataType] | None:
    """The column that `node` is, or is a field of; the way to that field; and its type."""
    if column := column_of(node):
        return column, (), column.type
    node = unwrapped(node)
    is_field = isinstance(node, exp.Dot) and isinstance(node.expression, exp.Identifier)
    if not is_field or not (outer := _path(node.this)) or outer[2].kind != "struct":
        return None
    name = node.expression.name
    found = next((type for field, type in outer[2].fields if field.lower() == name.lower()), None)
    return (outer[0], (*outer[1], name), found) if found else None


def _typed(column: Column, columns: Digests) -> str:
    return _mixed(column.type.sql, columns[column])


def _numbered(columns: Collection[Column], rows: str) -> dict[Column, str]:
    return {column: _mixed(place, rows) for place, column in enumerate(columns)}


def _mixed(label: object, *digests: str) -> str:
    """It has the strongest mark of its `digests`."""
    mark = next((mark for mark in (VOLATILE, UNSTEADY) if any(d.startswith(mark) for d in digests)), "")
    return mark + digest(label, digests)[:16]


def _marked(mark: str, value: str) -> str:
    return value if value.startswith((VOLATILE, mark)) else mark + value.lstrip(UNSTEADY)
