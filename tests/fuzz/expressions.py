"""Scalar expressions. None can raise, and their text means the same to both engines."""

from __future__ import annotations

from collections.abc import Sequence

from tests.fuzz.data import DOMAINS, literal
from tests.fuzz.draw import Draw, of_type
from tests.fuzz.functions import rare_call
from tests.fuzz.tree import NUMBERS, ORDERED, Expr, Node, Type

TRUE = Expr("true", type=Type.CONDITION)
INEQUALITIES = ("<", "<=", ">", ">=", "<>")

#: Functions of one argument: the type of the result, then templates with the type of their argument.
_FUNCTIONS = {
    Type.INTEGER: (
        *((text, Type.INTEGER) for text in ("({0} % 2)", "({0} % 3)", "abs({0})", "(0 - {0})")),
        ("length({0})", Type.STRING),
        ("month({0})", Type.DATE),
        ("cast({0} as int)", Type.BOOLEAN),
    ),
    Type.STRING: (
        *((text, Type.STRING) for text in ("upper({0})", "lower({0})", "({0} || 'b')")),
        ("cast({0} as string)", Type.INTEGER),
    ),
    Type.BOOLEAN: (("(not {0})", Type.BOOLEAN),),
    Type.DATE: (("({0} + 1)", Type.DATE), ("last_day({0})", Type.DATE)),
    Type.DOUBLE: (("abs({0})", Type.DOUBLE), ("({0} / 2)", Type.INTEGER)),
    Type.DECIMAL: (("abs({0})", Type.DECIMAL),),
}


def constant(draw: Draw, type: Type) -> Expr:
    return Expr(literal(draw.rng.choice(DOMAINS[type])), type=type)


def column(draw: Draw, columns: Sequence[Expr], *types: Type) -> Expr:
    """A column of one of the types. Failing that, a value of the first that is not a bare literal."""
    if found := of_type(columns, *types):
        return draw.rng.choice(found)
    return Expr("coalesce({0}, {0})", (constant(draw, types[0]),), type=types[0])


def anything(draw: Draw, columns: Sequence[Expr], types: Sequence[Type] = ORDERED, depth: int = 1) -> Expr:
    """Mostly a bare column, else an expression."""
    picked = column(draw, columns, *types)
    return (
        picked
        if draw.chance(0.75) or picked.type not in ORDERED
        else value(draw, columns, picked.type, depth)
    )


def value(draw: Draw, columns: Sequence[Expr], type: Type, depth: int = 1) -> Expr:
    if depth <= 0:
        return column(draw, columns, type)
    if call := rare_call(draw, columns, type):
        return call

    def operand() -> Expr:
        return value(draw, columns, type, depth - draw.rng.randint(1, 2))

    def either() -> Expr:
        return constant(draw, type) if draw.chance(0.5) else operand()

    def made(text: str, *parts: Node, uses: tuple[str, ...] = ()) -> Expr:
        return Expr(text, parts, uses=uses, type=type, reducible=True)

    form = draw.rng.random()
    if form < 0.2:
        text = "case when {0} then {1} else {2} end" if draw.chance(0.7) else "case when {0} then {1} end"
        return made(text, condition(draw, columns, 0), operand(), either(), uses=("case",))
    if form < 0.4:
        return made("coalesce({0}, {1})", operand(), either(), uses=("coalesce",))
    if form < 0.5:
        return made(draw.rng.choice(("nullif", "greatest", "least")) + "({0}, {1})", operand(), either())
    if form < 0.8 and type in NUMBERS:
        text = draw.rng.choice(("({0} + {1})", "({0} - {1})", "({0} * 2 + {1})"))
        return made(text, operand(), either(), uses=("arithmetic",))
    if form < 0.8 and type is Type.BOOLEAN:
        return made("{0}", condition(draw, columns, 0))
    text, argument = draw.rng.choice(_FUNCTIONS[type])
    return made(text, column(draw, columns, argument))


def condition(draw: Draw, columns: Sequence[Expr], depth: int = 1) -> Expr:
    """A predicate that most rows pass."""
    if depth > 0 and draw.chance(0.3):
        text = draw.rng.choice(("({0} or {1})", "({0} or {1})", "({0} and {1})", "(not {0} or {1})"))
        return predicate(text, condition(draw, columns, depth - 1), condition(draw, columns, depth - 1))
    left = anything(draw, columns, depth=depth) if depth else column(draw, columns, *ORDERED)
    form = draw.rng.random()
    if form < 0.15:
        return predicate("({0} is not null)" if draw.chance(0.8) else "({0} is null)", left)
    if form < 0.3:
        text = draw.rng.choice(("({0} in ({1}, {2}, {3}))", "({0} not in ({1}, {2}))"))
        return predicate(text, left, *(constant(draw, left.type) for _ in range(3)))
    others = [other for other in of_type(columns, left.type) if other is not left]
    right = draw.rng.choice(others) if others and draw.chance(0.3) else constant(draw, left.type)
    if form < 0.4:
        return predicate("(not {0})", null_safe_equal(left, right))
    return comparison(left, draw.rng.choice((*INEQUALITIES, "<>", "<>", ">=", "<=", "=")), right)


def clock_condition(draw: Draw, columns: Sequence[Expr]) -> Expr:
    day = column(draw, columns, Type.DATE)
    text = draw.rng.choice(("({0} > {1} - 2)", "({0} <= {1})", "({0} + 1 >= {1})"))
    today = Node("(select current_date())" if draw.chance(0.2) else "current_date()")
    return predicate(text, day, today).using("clock")


def predicate(text: str, *parts: Node, duck: str | None = None) -> Expr:
    return Expr(text, parts, duck, type=Type.CONDITION, reducible=True)


def comparison(left: Expr, operator: str, right: Expr) -> Expr:
    return predicate(f"({{0}} {operator} {{1}})", left, right)


def null_safe_equal(left: Expr, right: Expr) -> Expr:
    return predicate("({0} <=> {1})", left, right, duck="({0} is not distinct from {1})")


def matching(draw: Draw, left: Sequence[Expr], right: Sequence[Expr]) -> tuple[Expr, Expr]:
    """A column from each side, of one type."""
    pairs = [(a, b) for a in of_type(left, *ORDERED) for b in right if a.type is b.type]
    if not pairs:
        return column(draw, left, Type.INTEGER), column(draw, right, Type.INTEGER)
    return draw.rng.choices(pairs, [3 if a.name == b.name else 1 for a, b in pairs])[0]


def sort_key(draw: Draw, key: Node) -> Node:
    """Spark sorts NULL as the least value unless told otherwise; DuckDB must always be told."""
    direction, nulls = draw.rng.choice((("", "first"), (" desc", "last")))
    if draw.chance(0.25):
        return Node(f"{{0}}{direction} nulls {draw.rng.choice(('first', 'last'))}", (key,))
    return Node(f"{{0}}{direction}", (key,), f"{{0}}{direction} nulls {nulls}")


def array(draw: Draw, columns: Sequence[Expr]) -> Expr:
    if found := of_type(columns, Type.ARRAY):
        return draw.rng.choice(found)
    elements = (column(draw, columns, Type.INTEGER), value(draw, columns, Type.INTEGER))
    return Expr("array({0}, {1})", elements, "[{0}, {1}]", type=Type.ARRAY)


def any_of_type(draw: Draw, columns: Sequence[Expr], type: Type) -> Expr:
    """Like `anything`, for every exact type."""
    if type in ORDERED:
        return anything(draw, columns, (type,))
    if type is Type.ARRAY:
        return array(draw, columns)
    if found := of_type(columns, type):
        return draw.rng.choice(found)
    if type is Type.BINARY:
        return Expr("cast({0} as binary)", (column(draw, columns, Type.STRING),), "encode({0})", type=type)
    fields = tuple(Node("cast({0} as int)", (column(draw, columns, Type.INTEGER),)) for _ in "ab")
    return Expr("named_struct('a', {0}, 'b', {1})", fields, "struct_pack(a := {0}, b := {1})", type=type)


def unnested(outer: bool) -> str:
    """DuckDB's template for `explode({0})` or `explode_outer({0})`."""
    return "unnest(case when len({0}) > 0 then {0} else [null] end)" if outer else "unnest({0})"


def item(draw: Draw, expr: Expr, name: str | None = None) -> Expr:
    """An expression in a select list, under the given name or a new one."""
    name = name or draw.fresh("c")
    spark = "{0}" if name == expr.name else f"{{0}} as {name}"
    return Expr(spark, (expr,), f"{{0}} as {name}", type=expr.type, name=name)


def items(draw: Draw, exprs: Sequence[Expr]) -> list[Expr]:
    """A select list with distinct names. Columns mostly keep theirs, so that names repeat in a query."""
    taken: set[str | None] = {None}
    listed = []
    for expr in exprs:
        listed.append(item(draw, expr, expr.name if expr.name not in taken and draw.chance(0.8) else None))
        taken.add(listed[-1].name)
    return listed


def shape(listed: Sequence[Expr]) -> tuple[tuple[str, Type], ...]:
    return tuple((each.name, each.type) for each in listed)
