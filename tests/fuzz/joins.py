"""FROM clauses: tables joined in every way, then exploded."""

from __future__ import annotations

from dataclasses import replace

from tests.fuzz.aggregates import basic_aggregate
from tests.fuzz.draw import Draw, Relation, of_type
from tests.fuzz.expressions import (
    INEQUALITIES,
    array,
    comparison,
    condition,
    item,
    matching,
    null_safe_equal,
    predicate,
    shape,
    sort_key,
    unnested,
    value,
)
from tests.fuzz.subqueries import inner_filter, tie_for_limit
from tests.fuzz.tables import constant_table, references, source, table
from tests.fuzz.tree import ORDERED, Expr, Items, Join, Node, Table, Type, conjunction, fixed

_KINDS = {"inner": 6, "left": 6, "right": 2, "full": 3, "cross": 1, "semi": 2, "anti": 2}


def from_clause(draw: Draw) -> Relation:
    relation = table(draw)
    while draw.spend(0.42 if relation.alias else 0.3):
        if draw.chance(0.1, "lateral"):
            relation = _lateral(draw, relation)
            continue
        right = (draw.chance(0.07) and constant_table(draw)) or table(draw, 0.35)
        if relation.alias and draw.chance(0.18) and (merged := _join_by_name(draw, relation, right)):
            # A further join could make the merged columns' bare names ambiguous.
            return merged
        relation = _join(draw, relation, right)
    if draw.spend(0.15 if of_type(relation.columns, Type.ARRAY) else 0.02):
        return _lateral_view(draw, relation)
    if relation.alias and draw.chance(0.5):
        return replace(relation, columns=references(draw, relation.alias, shape(relation.columns), bare=True))
    return relation


def _join(draw: Draw, left: Relation, right: Relation) -> Relation:
    kind = draw.rng.choices(list(_KINDS), list(_KINDS.values()))[0]
    uses = (f"{kind} join", *(("self join",) if _sources(left) & _sources(right) else ()))
    if kind == "cross":
        node = Join("{0} cross join {1}", (left.node, right.node), uses=uses)
    else:
        spark = {"inner": "join", "semi": "left semi join", "anti": "left anti join"}.get(kind, uses[0])
        parts = (left.node, right.node, _on(draw, left, right))
        node = Join(f"{{0}} {spark} {{1}}{{2}}", parts, f"{{0}} {kind} join {{1}}{{2}}", uses)
    columns = left.qualified if kind in ("semi", "anti") else left.qualified + right.qualified
    return Relation(node, columns, columns)


def _on(draw: Draw, left: Relation, right: Relation) -> Items:
    def equality() -> Expr:
        a, b = matching(draw, left.qualified, right.qualified)
        if draw.chance(0.1):
            a = value(draw, left.qualified, a.type)
        if a.type is Type.STRING and draw.chance(0.4, "collation"):
            return predicate("(collate({0}, 'UTF8_LCASE') = {1})", a, b).using("collation")
        return null_safe_equal(a, b).using("null-safe join") if draw.chance(0.2) else comparison(a, "=", b)

    def inequality() -> Expr:
        a, b = matching(draw, left.qualified, right.qualified)
        return comparison(a, draw.rng.choice(INEQUALITIES), b).using("inequality join")

    form = draw.rng.random()
    if form < 0.1:
        conditions = [inequality()]
    elif form < 0.14:
        conditions = [predicate("({0} or {1})", equality(), equality())]
    elif form < 0.24:
        conditions = [equality(), equality().using("several join keys")]
    else:
        conditions = [equality()]
    if draw.chance(0.22):
        side = draw.rng.choice((left, right, None))
        extra = condition(draw, side.qualified, 0) if side else inequality()
        conditions.append(extra.using("extra join condition"))
    return conjunction(" on ", conditions, least=1)


def _join_by_name(draw: Draw, left: Relation, right: Relation) -> Relation | None:
    """USING or NATURAL. The oracle gets ON, and reads each merged column as the first of the two not NULL."""
    form = draw.construct({"using": 2, "natural": 1})
    pairs = [(a, b) for a in left.qualified for b in right.qualified if a.name == b.name]
    if form is None or not pairs or any(a.type not in ORDERED for a, _ in pairs):
        return None
    kind = draw.rng.choice(("inner", "left", "right", "full"))
    if form == "using":
        pairs = draw.some(pairs, 1, 1 if draw.chance(0.8) else 2)
        spark = f"{{0}} {kind} join {{1}} using ({', '.join(a.name for a, _ in pairs)})"
    else:
        spark = f"{{0}} natural {kind} join {{1}}"
    on = " and ".join(f"{a.duck} = {b.duck}" for a, b in pairs)
    node = Join(spark, (left.node, right.node), f"{{0}} {kind} join {{1}} on {on}", (form, f"{kind} join"))
    merged = tuple(
        Expr(a.name, (), f"coalesce({a.duck}, {b.duck})", type=a.type, name=a.name) for a, b in pairs
    )
    names = {each.name for each in merged}
    others = tuple(each for each in left.qualified + right.qualified if each.name not in names)
    return Relation(node, merged + others, others)


def _lateral(draw: Draw, left: Relation) -> Relation:
    top = draw.chance(0.33, "limit")
    inner = source(draw) if top else table(draw, 0.2)
    picked = draw.some(of_type(inner.columns, *ORDERED), 1, 2)
    listed, tail = [item(draw, each) for each in picked], Node("")
    if top:
        order = fixed(sort_key(draw, each) for each in picked)
        tail = Node(f" order by {{0}} limit {draw.rng.randint(1, 2)}", (order,), uses=("limit",))
        where = conjunction(" where ", [tie_for_limit(draw, inner, left.qualified)])
    else:
        if not picked or draw.chance(0.5):
            listed = [item(draw, basic_aggregate(draw, inner.columns))]
        where = inner_filter(draw, inner, left.qualified, 1)
    alias = draw.fresh("a")
    body = f"lateral (select {{1}} from {{2}}{{3}}{{4}}) {alias}"
    text = f"{{0}} left join {body} on true" if draw.chance(0.4) else f"{{0}} cross join {body}"
    node = Join(text, (left.node, fixed(listed), inner.node, where, tail), uses=("lateral",))
    columns = left.qualified + references(draw, alias, shape(listed))
    return Relation(node, columns, columns)


def _lateral_view(draw: Draw, left: Relation) -> Relation:
    alias, name, outer = draw.fresh("a"), draw.fresh("c"), draw.chance(0.5)
    view = Node(
        f"lateral view {'outer ' if outer else ''}explode({{0}}) {alias} as {name}",
        (array(draw, left.qualified),),
        f"cross join lateral (select {unnested(outer)} as {name}) {alias}",
    )
    columns = left.qualified + references(draw, alias, [(name, Type.INTEGER)])
    return Relation(Join("{0} {1}", (left.node, view), uses=("lateral view",)), columns, columns)


def _sources(relation: Relation) -> set[str]:
    return {node.spark for node in relation.node.walk() if isinstance(node, Table)}
