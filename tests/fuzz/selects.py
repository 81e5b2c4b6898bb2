"""SELECT blocks that do not group: projections, windows and top-k."""

from __future__ import annotations

from collections.abc import Sequence

from tests.fuzz.draw import Draw, Relation, of_type
from tests.fuzz.expressions import (
    anything,
    array,
    clock_condition,
    column,
    comparison,
    condition,
    constant,
    item,
    items,
    shape,
    sort_key,
    unnested,
    value,
)
from tests.fuzz.joins import from_clause
from tests.fuzz.subqueries import subquery_condition, subquery_value, wants_subquery
from tests.fuzz.tree import (
    EXACT,
    HANDED_ON,
    NOTHING,
    ORDERED,
    Expr,
    Items,
    Node,
    Query,
    Type,
    conjunction,
    fixed,
)
from tests.fuzz.windows import positional_window, tie_blind_window


def projection(draw: Draw) -> Query:
    relation = from_clause(draw)
    if relation.alias and draw.chance(0.15):
        return _star(draw, relation)
    listed = items(draw, _outputs(draw, relation, (*EXACT, *HANDED_ON)))
    if draw.chance(0.2, "lateral alias") and (named := [each for each in listed if _can_be_reread(each)]):
        earlier = draw.rng.choice(named)
        reference = Expr(earlier.name, uses=("lateral alias",), type=earlier.type)
        listed.append(item(draw, value(draw, [reference], earlier.type)))
    elif draw.spend(0.2 if of_type(relation.columns, Type.ARRAY) else 0.02):
        outer = draw.chance(0.4)
        text = "explode_outer({0})" if outer else "explode({0})"
        parts = (array(draw, relation.columns),)
        listed.append(item(draw, Expr(text, parts, unnested(outer), ("explode",), type=Type.INTEGER)))
    elif draw.allows("subquery in select") and wants_subquery(draw, 0.25):
        listed.append(item(draw, subquery_value(draw, relation.qualified, exact=False)))
    return block(draw, listed, relation)


def distinct(draw: Draw) -> Query:
    relation = from_clause(draw)
    return block(draw, items(draw, _outputs(draw, relation, EXACT)), relation, keyword="distinct ").using(
        "distinct"
    )


def windowed(draw: Draw) -> Query:
    relation = from_clause(draw)
    visible = draw.some(of_type(relation.columns, *ORDERED), 2, 4) or [column(draw, (), Type.INTEGER)]
    calls = [tie_blind_window(draw, visible) for _ in range(draw.rng.choice((0, 0, 1, 1, 2)))]
    if not calls or draw.chance(0.3):
        calls.append(positional_window(draw, visible))
    qualify: list[Expr] = []
    if calls[-1].type is Type.INTEGER and draw.chance(0.45):
        bound = Expr(str(draw.rng.randint(1, 2)), type=Type.INTEGER)
        qualify.append(
            comparison(calls.pop(), draw.rng.choice(("=", "<=", "<=", ">=")), bound).using("qualify")
        )
    elif calls[0].type in ORDERED and draw.chance(0.2):
        parts = (calls[0], constant(draw, calls[0].type))
        calls[0] = Expr("coalesce({0}, {1})", parts, type=calls[0].type, reducible=True)
    outputs = visible if draw.chance(0.7) else draw.some(visible, 1, 3)
    return block(draw, items(draw, [*outputs, *calls]), relation, conjunction(" qualify ", qualify))


def top(draw: Draw) -> Query:
    """ORDER BY all of the output, so that rows tied at the LIMIT are equal."""
    relation = from_clause(draw)
    outputs = _outputs(draw, relation, ORDERED)
    listed = items(draw, outputs)
    keys = [Node(each.name) for each in draw.rng.sample(listed, len(listed))]
    text, uses = f" limit {draw.rng.randint(1, 6)}", ("limit",)
    if draw.chance(0.04, "limit 0"):
        text, uses = " limit 0", ("limit 0",)
    elif draw.chance(0.08, "order by"):
        text, uses = "", ("order by",)
    elif draw.chance(0.3, "offset"):
        text, uses = f"{text} offset {draw.rng.randint(1, 2)}", ("limit", "offset")
    tail = Node(f" order by {{0}}{text}", (fixed(sort_key(draw, key) for key in keys),), uses=uses)
    return block(draw, listed, relation, tail)


def block(
    draw: Draw, listed: Sequence[Expr], relation: Relation, tail: Node = NOTHING, keyword: str = ""
) -> Query:
    parts = (
        hint(draw, relation),
        Items("", tuple(listed), least=1),
        relation.node,
        where(draw, relation),
        tail,
    )
    return Query(f"select {{0}}{keyword}{{1}} from {{2}}{{3}}{{4}}", parts, columns=shape(listed))


def where(draw: Draw, relation: Relation) -> Items:
    conditions = []
    if draw.chance(0.3):
        conditions.append(condition(draw, relation.columns).using("filter"))
    if of_type(relation.columns, Type.DATE) and draw.chance(0.12, "clock"):
        conditions.append(clock_condition(draw, relation.columns))
    if wants_subquery(draw, 0.25):
        conditions.append(subquery_condition(draw, relation.qualified))
    return conjunction(" where ", conditions)


def hint(draw: Draw, relation: Relation) -> Node:
    if not draw.chance(0.03, "hint"):
        return NOTHING
    text = f"broadcast({relation.alias})" if relation.alias else "repartition(2)"
    return Node(f"/*+ {text} */ ", (), "", ("hint",))


def _outputs(draw: Draw, relation: Relation, types: Sequence[Type]) -> list[Expr]:
    outputs = draw.some(of_type(relation.columns, *types), 1, 4)
    if not of_type(outputs, *ORDERED) or draw.chance(0.4):
        outputs.append(value(draw, relation.columns, anything(draw, relation.columns).type, 2))
    return outputs


def _can_be_reread(listed: Expr) -> bool:
    return listed.type in ORDERED and listed.name != listed.parts[0].name


def _star(draw: Draw, relation: Relation) -> Query:
    columns, star = shape(relation.columns), Node(draw.rng.choice(("*", f"{relation.alias}.*")))
    if len(columns) > 2 and draw.chance(0.5, "star except"):
        name = draw.rng.choice(columns)[0]
        columns = tuple(each for each in columns if each[0] != name)
        star = Node(f"* except ({name})", (), f"* exclude ({name})", ("star except",))
    return Query("select {0} from {1}{2}", (star, relation.node, where(draw, relation)), columns=columns)
