"""What can stand under one alias in a FROM clause."""

from __future__ import annotations

from collections.abc import Sequence

from tests.fuzz.draw import Draw, Relation
from tests.fuzz.expressions import condition
from tests.fuzz.tree import Expr, Named, Node, Query, Table, Type, conjunction


def table(draw: Draw, nesting: float = 0.45) -> Relation:
    """A source, or with the probability `nesting` a query, while the budget lasts."""
    if draw.ctes and draw.spend(0.5):
        cte = draw.rng.choice(draw.ctes)
        return aliased(draw, cte, cte.parts[0].columns, "cte read twice")
    if not draw.spend(nesting):
        return source(draw)
    form = draw.construct({"from subquery": 10, "cte": 7, "view": 3, "recursion": 1})
    if form == "from subquery":
        query = draw.query(draw)
        return aliased(draw, Node("({0})", (query,)), query.columns, form)
    if form == "recursion":
        named = _recursion(draw)
    else:
        name = draw.fresh(f"{draw.view_prefix}view" if form == "view" else "w")
        named = Named(name, (draw.query(draw),), "({0})", (form,), view=form == "view")
    if not named.view:
        draw.ctes.append(named)
    return aliased(draw, named, named.parts[0].columns)


def source(draw: Draw) -> Relation:
    picked = draw.rng.choice(draw.sources)
    node: Node = Table(picked.name)
    if draw.chance(0.03, "three-part name"):
        node = Node(f"spark_catalog.{draw.schema}.{{0}}", (node,), "{0}", ("three-part name",))
    elif picked.rows and draw.chance(0.01, "time travel"):
        node = Node("{0} version as of 1", (node,), "{0}_first", ("time travel",))
    return aliased(draw, node, picked.types)


def constant_table(draw: Draw) -> Relation | None:
    """VALUES or range(), where one is allowed."""
    form = draw.construct({"values": 1, "range": 1})
    if form is None:
        return None
    alias = draw.fresh("a")
    if form == "range":
        node = Node(f"range(0, 3) {alias}", (), f"range(0, 3) {alias}(id)", (form,))
        columns = references(draw, alias, [("id", Type.INTEGER)])
    else:
        node = Node(f"(values (1, 'a'), (1, 'a'), (2, null), (null, 'b')) as {alias}(k, s)", uses=(form,))
        columns = references(draw, alias, [("k", Type.INTEGER), ("s", Type.STRING)])
    return Relation(node, columns, columns, alias)


def aliased(draw: Draw, node: Node, shape: Sequence[tuple[str, Type]], *uses: str) -> Relation:
    alias = draw.fresh("a")
    columns = references(draw, alias, shape)
    return Relation(Node(f"{{0}} {alias}", (node,), uses=uses), columns, columns, alias)


def references(
    draw: Draw, alias: str, shape: Sequence[tuple[str, Type]], bare: bool = False
) -> tuple[Expr, ...]:
    """The columns of an alias. DuckDB always gets the plain, qualified name."""
    columns = []
    for name, type in shape:
        words, uses = [name] if bare else [alias, name], ()
        if draw.chance(0.02, "letter case"):
            words, uses = [word.upper() for word in words], ("letter case",)
        if draw.chance(0.02, "backticks"):
            words, uses = [f"`{word}`" for word in words], (*uses, "backticks")
        columns.append(Expr(".".join(words), (), f"{alias}.{name}", uses, type=type, name=name))
    return tuple(columns)


def _recursion(draw: Draw) -> Named:
    """Paths along k -> v. The data has cycles, so the number of hops is what ends them."""
    name, start, edge = draw.fresh("r"), source(draw), source(draw)
    node, hops, total = draw.fresh("c"), draw.fresh("c"), draw.fresh("c")
    anchor = Node(
        f"select {start.alias}.k as {node}, 0 as {hops}, {start.alias}.v as {total} from {{0}}{{1}}",
        (start.node, conjunction(" where ", [condition(draw, start.columns)])),
    )
    limit = f"where {name}.{hops} < {draw.rng.randint(1, 3)}"
    if draw.chance(0.8):
        step = Node(
            f"select {edge.alias}.v, {name}.{hops} + 1, {name}.{total} + {edge.alias}.k "
            f"from {name} join {{0}} on {edge.alias}.k = {name}.{node} {limit}",
            (edge.node,),
        )
    else:
        step = Node(f"select {node} + 1, {hops} + 1, {total} from {name} {limit}")
    columns = tuple((column, Type.INTEGER) for column in (node, hops, total))
    body = Query("{0} union all {1}", (anchor, step), columns=columns)
    duck = f"(with recursive {name} as ({{0}}) select * from {name})"
    return Named(name, (body,), duck, ("recursion",), recursive=True)
