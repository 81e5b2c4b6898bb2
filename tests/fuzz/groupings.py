"""SELECT blocks that group, and the two that turn rows into columns and back."""

from __future__ import annotations

from collections.abc import Sequence

from tests.fuzz.aggregates import aggregate
from tests.fuzz.data import DOMAINS, literal
from tests.fuzz.draw import Draw, Relation, of_type
from tests.fuzz.expressions import (
    anything,
    column,
    comparison,
    condition,
    constant,
    item,
    items,
    shape,
    value,
)
from tests.fuzz.joins import from_clause
from tests.fuzz.selects import block, where
from tests.fuzz.subqueries import scalar_subquery
from tests.fuzz.tree import EXACT, NUMBERS, ORDERED, Expr, Items, Node, Query, Type, conjunction, fixed
from tests.fuzz.windows import tie_blind_window


def grouped(draw: Draw) -> Query:
    relation = from_clause(draw)
    keys = draw.some(of_type(relation.columns, *EXACT), 1, 1 if draw.chance(0.6) else 2)
    if not keys or draw.chance(0.15):
        keys = [*keys[1:], value(draw, relation.columns, anything(draw, relation.columns).type)]
    results = _results(draw, relation)
    having = _having(draw, relation, 0.25)
    if draw.chance(0.1, "group by all"):
        listed = items(draw, [*keys, *results])
        group = Node(" group by all", (fixed(keys),), " group by {0}", ("group by all", "group by"))
        parts = (fixed(listed), relation.node, where(draw, relation), group, having)
        return Query("select {0} from {1}{2}{3}{4}", parts, columns=shape(listed))
    if not having.parts and draw.chance(0.15, "window over aggregate"):
        bare = [key for key in of_type(keys, *ORDERED) if not key.parts]
        visible = [*bare, aggregate(draw, relation.columns, exact=True)]
        results.append(tie_blind_window(draw, visible).using("window over aggregate"))
    shown = keys if draw.chance(0.85) else keys[1:]
    tail = Node("{0}{1}", (Items(" group by ", tuple(keys), least=1), having), uses=("group by",))
    return block(draw, items(draw, [*shown, *results]), relation, tail)


def global_aggregate(draw: Draw) -> Query:
    relation = from_clause(draw)
    listed = items(draw, _results(draw, relation))
    return block(draw, listed, relation, _having(draw, relation, 0.1)).using("global aggregate")


def grouping_sets(draw: Draw, form: str) -> Query:
    relation = from_clause(draw)
    keys = draw.some(of_type(relation.columns, *ORDERED), 2, 2)
    if len(keys) < 2:
        return grouped(draw)
    sets = draw.some(("({0}, {1})", "({0})", "({1})", "()"), 1, 2)
    text = (
        f"grouping sets (({{0}}, {{1}}), {', '.join(sets)})"
        if form == "grouping sets"
        else f"{form} ({{0}}, {{1}})"
    )
    outputs = [*keys, *_results(draw, relation)]
    if draw.chance(0.5, "grouping()"):
        outputs.append(
            Expr("grouping({0})", (draw.rng.choice(keys),), uses=("grouping()",), type=Type.INTEGER)
        )
    # Spark gives no grand total for an empty input.
    tail = Node(f" group by {text}", tuple(keys), f" group by {text} having count(*) > 0", (form,))
    return block(draw, [item(draw, output) for output in outputs], relation, tail)


def in_time_windows(draw: Draw) -> Query:
    relation = from_clause(draw)
    name, spans = draw.rng.choice(
        (("window", "'2 days'"), ("window", "'2 days', '1 day'"), ("session_window", "'30 hours'"))
    )
    day, key = (column(draw, relation.columns, *types) for types in ((Type.DATE,), ORDERED))
    if not day.name:
        # Spark resolves a window of a constant too early, and then misses the other columns.
        text = "date_add({0}, pmod(hash({1} is null), 3))"
        day = Expr(text, (day, relation.columns[0]), type=Type.DATE)
    start = Expr(f"cast({name}.start as date)", type=Type.DATE)
    tail = Node(f" group by {{1}}, {name}(cast({{0}} as timestamp), {spans})", (day, key))
    listed = items(draw, [key, start, *_results(draw, relation)])
    return block(draw, listed, relation, tail).using("time window")


def corr(draw: Draw) -> Query:
    """Spark's corr raises for a group in which an argument does not vary, so each row gets a shifted twin."""
    relation = from_clause(draw)
    key, y, x = (
        item(draw, column(draw, relation.columns, *types))
        for types in (ORDERED, (Type.INTEGER,), (Type.DOUBLE, Type.INTEGER))
    )
    name = draw.fresh("c")
    return Query(
        f"select {key.name}, corr({y.name} + shift, {x.name} - shift) as {name} "
        f"from ({{0}}) pairs cross join (values (0), (1)) as twins(shift) group by {key.name}",
        (_exactly(draw, [key, y, x], relation),),
        uses=("corr",),
        columns=((key.name, key.type), (name, Type.INEXACT)),
    )


def pivot(draw: Draw) -> Query:
    relation = from_clause(draw)
    key, spread, measure = (
        item(draw, column(draw, relation.columns, *types))
        for types in (ORDERED, (Type.INTEGER, Type.STRING), NUMBERS)
    )
    function = draw.rng.choice(("sum", "count", "max"))
    cells = {draw.fresh("c"): literal(each) for each in draw.some(DOMAINS[spread.type], 2, 3)}
    call = f"{function}({measure.name})"
    listed = ", ".join(f"{text} as {name}" for name, text in cells.items())
    # A cell with no rows is NULL in Spark, even for a count.
    filters = {name: f"filter (where {spread.name} = {text})" for name, text in cells.items()}
    duck = ", ".join(
        f"case when count(*) {f} > 0 then {call} {f} end as {name}" for name, f in filters.items()
    )
    type = Type.INTEGER if function == "count" else measure.type
    return Query(
        f"select * from ({{0}}) pivot ({call} for {spread.name} in ({listed}))",
        (_exactly(draw, [key, spread, measure], relation),),
        f"select {key.name}, {duck} from ({{0}}) group by {key.name}",
        ("pivot",),
        columns=((key.name, key.type), *((name, type) for name in cells)),
    )


def unpivot(draw: Draw) -> Query:
    relation = from_clause(draw)
    key = item(draw, column(draw, relation.columns, *ORDERED))
    cells = [item(draw, anything(draw, relation.columns, (Type.INTEGER,))) for _ in range(2)]
    label, measure, nulls = draw.fresh("c"), draw.fresh("c"), draw.chance(0.4)
    branches = (
        f"select {key.name}, '{cell.name}' as {label}, {cell.name} as {measure} from ({{0}})"
        + ("" if nulls else f" where {cell.name} is not null")
        for cell in cells
    )
    clause = (
        f"{'include nulls ' if nulls else ''}({measure} for {label} in ({cells[0].name}, {cells[1].name}))"
    )
    return Query(
        f"select * from ({{0}}) unpivot {clause}",
        (_exactly(draw, [key, *cells], relation),),
        " union all ".join(branches),
        ("unpivot",),
        columns=((key.name, key.type), (label, Type.STRING), (measure, Type.INTEGER)),
    )


def _exactly(draw: Draw, listed: Sequence[Expr], relation: Relation) -> Query:
    parts = (fixed(listed), relation.node, where(draw, relation))
    return Query("select {0} from {1}{2}", parts, columns=shape(listed))


def _results(draw: Draw, relation: Relation) -> list[Expr]:
    results = [aggregate(draw, relation.columns) for _ in range(draw.rng.randint(1, 3))]
    if results[0].type in NUMBERS and draw.chance(0.15):
        text = draw.rng.choice(("({0} + {1})", "coalesce({0}, {1})"))
        parts = (results[0], constant(draw, results[0].type))
        results[0] = Expr(text, parts, type=results[0].type, reducible=True)
    return results


def _having(draw: Draw, relation: Relation, probability: float) -> Items:
    if not draw.chance(probability):
        return conjunction(" having ", ())
    if draw.allows("scalar subquery") and draw.spend(0.4, "subquery in having"):
        scalar = scalar_subquery(draw, (), exact=True)
        left = Expr("max({0})", (column(draw, relation.qualified, scalar.type),), type=scalar.type)
        test = comparison(left, draw.rng.choice(("<", "<=", ">=", "<>")), scalar).using("subquery in having")
    else:
        result = aggregate(draw, relation.columns, exact=True)
        test = condition(draw, [result], 0)
    return conjunction(" having ", [test.using("having")])
