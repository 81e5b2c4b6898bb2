"""Sources and their changes. Domains are small, so that joins match, groups collide and rows repeat."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from decimal import Decimal
from random import Random

from tests.fuzz.tree import Type

Row = tuple
FIRST_DAY = date(2024, 2, 28)
ROUNDS = 2


@dataclass(frozen=True)
class Written:
    """A value that only Spark is given, as its SQL."""

    sql: str


def _written(template: str, *values: str) -> tuple[Written, ...]:
    return tuple(Written(template.format(value)) for value in values)


DOMAINS: dict[Type, tuple] = {
    Type.INTEGER: (0, 1, 2, 3),
    Type.STRING: ("a", "b", "A", "ab", ""),
    Type.BOOLEAN: (True, False),
    Type.DATE: tuple(FIRST_DAY + timedelta(days) for days in range(-2, 3)),
    Type.DOUBLE: (-1.5, 0.0, 0.25, 1.0, 2.5),
    Type.DECIMAL: tuple(map(Decimal, ("-2.25", "0.00", "0.10", "1.50", "3.33"))),
    Type.ARRAY: ([], [1], [1, 1], [2, 3], [0, None, 2], [None]),
    Type.STRUCT: tuple({"a": a, "b": b} for a, b in ((1, 2), (1, None), (None, None), (2, 2))),
    Type.BINARY: (b"", b"a", b"A", b"ab"),
    Type.MAP: _written("cast(map({}) as map<string,int>)", "", "'a', 1", "'a', 1, 'b', 2", "'b', 2, 'a', 1"),
    Type.VARIANT: _written("parse_json('{}')", "null", "1", '"1"', '{"a":1}', '{"a":2,"b":[]}'),
    Type.SIGNED: _written("double('{}')", "0.0", "-0.0", "NaN", "1.0"),
}

#: A name has the same type in every source, so USING and NATURAL always find something to join on.
COLUMNS = {
    "k": ("int", Type.INTEGER, DOMAINS[Type.INTEGER]),
    "v": ("int", Type.INTEGER, (-1, 0, 1, 2, 3, 5)),
    "n": ("bigint", Type.INTEGER, (0, 1, 2, 7, 100)),
    "s": ("string", Type.STRING, DOMAINS[Type.STRING]),
    "b": ("boolean", Type.BOOLEAN, DOMAINS[Type.BOOLEAN]),
    "d": ("date", Type.DATE, DOMAINS[Type.DATE]),
    "f": ("double", Type.DOUBLE, DOMAINS[Type.DOUBLE]),
    "m": ("decimal(9,2)", Type.DECIMAL, DOMAINS[Type.DECIMAL]),
    "xs": ("array<int>", Type.ARRAY, DOMAINS[Type.ARRAY]),
    "r": ("struct<a:int,b:int>", Type.STRUCT, DOMAINS[Type.STRUCT]),
    "y": ("binary", Type.BINARY, DOMAINS[Type.BINARY]),
    "mp": ("map<string,int>", Type.MAP, DOMAINS[Type.MAP]),
    "vr": ("variant", Type.VARIANT, DOMAINS[Type.VARIANT]),
    "z": ("double", Type.SIGNED, DOMAINS[Type.SIGNED]),
    "g": ("double", Type.DOUBLE, _written("double('{}')", "NaN", "Infinity", "-Infinity", "1.0", "2.5")),
}
#: The columns that a source has only where a construct is allowed.
RARE = {"r": "struct", "y": "binary", "mp": "map", "vr": "variant", "z": "negative zero", "g": "nan"}


@dataclass(frozen=True)
class Source:
    name: str
    #: Each column's name and Spark type.
    columns: Mapping[str, str]
    rows: tuple[Row, ...]

    @property
    def types(self) -> tuple[tuple[str, Type], ...]:
        return tuple((name, COLUMNS[name][1]) for name in self.columns)


@dataclass(frozen=True)
class Change:
    """Each deleted row takes one copy away from the rows as they were before the change."""

    source: str
    inserted: tuple[Row, ...]
    deleted: tuple[Row, ...]

    def applied_to(self, rows: Sequence[Row]) -> list[Row]:
        """Raises ValueError if a deleted row is not there."""
        left = list(rows)
        for row in self.deleted:
            left.remove(row)
        return [*left, *self.inserted]


@dataclass(frozen=True)
class Round:
    """All that happens between two refreshes."""

    changes: tuple[Change, ...]
    today: date


def draw_sources(rng: Random, constructs: frozenset[str]) -> tuple[Source, ...]:
    common = [name for name in COLUMNS if name not in ("k", "v", *RARE)]
    sources = []
    for index in range(3):
        names = ["k", "v", *rng.sample(common, rng.randint(1, 3))]
        names += [name for name, construct in RARE.items() if construct in constructs and rng.random() < 0.2]
        rows: list[Row] = []
        for _ in range(0 if rng.random() < 0.03 else rng.randint(4, 9)):
            rows.append(_row(rng, names, rows))
        sources.append(Source(f"t{index}", {name: COLUMNS[name][0] for name in names}, tuple(rows)))
    return tuple(sources)


def draw_rounds(rng: Random, sources: Sequence[Source], clock: bool) -> tuple[Round, ...]:
    rows = {source.name: list(source.rows) for source in sources}
    today = FIRST_DAY
    rounds = []
    for _ in range(ROUNDS):
        kind = rng.choices(("all", "one", "inserts", "empty"), (60, 17, 17, 6))[0]
        singled_out = rng.choice(sources)
        changed = [singled_out] if kind == "one" else sources
        if clock and rng.random() < 0.8:
            today += timedelta(rng.randint(1, 2))
            changed = changed if rng.random() < 0.7 else []
        changes = []
        for source in changed:
            before = rows[source.name]
            if kind == "empty" and source is singled_out and before:
                change = Change(source.name, (), tuple(before))
            else:
                change = _change(rng, source, before, deletes=kind != "inserts")
            rows[source.name] = change.applied_to(before)
            changes.append(change)
        rounds.append(Round(tuple(changes), today))
    return tuple(rounds)


def literal(value: object) -> str:
    """A value in Spark SQL. DuckDB reads those of the ordered types the same."""
    match value:
        case None:
            return "null"
        case bool():
            return str(value).lower()
        case str():
            return f"'{value}'"
        case date():
            return f"date '{value}'"
        case float():
            return f"cast({value} as double)"
        case list():
            return f"cast(array({', '.join(map(literal, value))}) as array<int>)"
        case dict():
            return f"cast(struct({', '.join(map(literal, value.values()))}) as struct<a:int,b:int>)"
        case bytes():
            return f"X'{value.hex()}'"
        case Written():
            return value.sql
    return str(value)


def _change(rng: Random, source: Source, rows: list[Row], deletes: bool) -> Change:
    names = list(source.columns)
    deleted = rng.sample(rows, min(len(rows), rng.randint(1, 3))) if deletes else []
    inserted = [_row(rng, names, rows) for _ in range(rng.randint(0 if deleted else 1, 3))]
    for row in deleted:
        if rng.random() < 0.35:
            at = rng.randrange(len(names))
            inserted.append((*row[:at], _value(rng, names[at]), *row[at + 1 :]))
    return Change(source.name, tuple(inserted), tuple(deleted))


def _row(rng: Random, names: list[str], present: list[Row]) -> Row:
    if present and rng.random() < 0.15:
        return rng.choice(present)
    return tuple(_value(rng, name) for name in names)


def _value(rng: Random, name: str) -> object:
    return None if rng.random() < 0.15 else rng.choice(COLUMNS[name][2])
