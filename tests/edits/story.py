"""A seed's model, edits, readers and changes. Nothing here runs a query, so Spark can play the same story."""

from __future__ import annotations

import itertools
from dataclasses import dataclass, replace
from random import Random

from tests.fuzz.constructs import ALL
from tests.fuzz.data import Change, Source, draw_rounds, draw_sources
from tests.fuzz.scenario import generate
from tests.fuzz.tree import Type

MODEL = "model"
#: Each reader with what it reads, upstream first.
READERS = {"near": MODEL, "beside": MODEL, "far": "near"}

_SIDES = ("a.k", "a.v", "b.k", "b.v")
_TIED = "select k, v % 2 as a, -v as b, v as c from t0"
_TOTALS = "select k, sum(v) as s, count(*) as n from t0 group by k"
#: A query around its SELECT list, and the integers that the list may use. Some have ties.
_FRAMES = (
    ("select {} from t0", ("k", "v", "k + v")),
    ("select {} from t0 where v > 0", ("k", "v", "k * v")),
    ("select distinct {} from t0", ("k", "v", "k + v")),
    ("select {} from t0 group by k", ("k", "count(*)", "sum(v)", "min(v)", "max(v)", "count(distinct v)")),
    ("select {} from t0", ("count(*)", "sum(v)", "min(k)", "max(v)")),
    ("select {} from t0 a join t1 b on a.k = b.k", _SIDES),
    ("select {} from t0 a left join t0 b on a.k = b.v", _SIDES),
    ("select {} from t0 a full join t1 b on a.v = b.v", _SIDES),
    ("select {0} from t0 union all select {0} from t1", ("k", "v", "k - v")),
    ("select {} from t0", ("k", "v", "rank() over (order by v)", "sum(v) over (partition by k)")),
    (
        f"select {{}} from ({_TIED}) q qualify row_number() over (partition by k order by k) = 1",
        ("a", "b", "c"),
    ),
    (f"select {{}} from ({_TIED} order by k is null limit 3) q", ("a", "b", "c")),
    (
        f"select {{}} from t1 a left join ({_TOTALS}) b on a.v = b.k",
        ("a.k", "a.v", "b.s", "b.n"),
    ),
)
_REDEFINITIONS = ("({}) + 1", "coalesce({}, 0)", "({}) % 2", "-({})")
_EDITS = {"add": 5, "drop": 4, "reorder": 2, "widen": 2, "redefine": 4, "rename": 2, "swap": 1}


@dataclass(frozen=True)
class Item:
    name: str
    value: str
    is_integer: bool = True


@dataclass(frozen=True)
class Deploy:
    table: str
    query: str
    #: What was done to the model's SELECT list; empty for a first build, or a reader's query.
    edit: str = ""


@dataclass(frozen=True)
class Refresh:
    table: str


@dataclass(frozen=True)
class Story:
    sources: tuple[Source, ...]
    views: dict[str, str]
    events: tuple[Change | Deploy | Refresh, ...]


def story_of(seed: int, edits: int, portable: bool = False) -> Story:
    """Unless it is to be `portable`, the list may stand over any random query."""
    rng = Random(seed)
    scenario = None if portable or rng.random() < 0.6 else generate(seed, ALL - {"time travel", "clock"})
    if scenario:
        sources, views, frame = scenario.sources, scenario.views, scenario.spark_sql
        frame = "select {} from (" + frame.replace("{", "{{").replace("}", "}}") + ") q"
        pool = [Item("", f"q.{name}", type is Type.INTEGER) for name, type in scenario.query.columns]
    else:
        frame, values = rng.choice(_FRAMES)
        sources, views = draw_sources(rng, frozenset())[:2], {}
        sources = tuple(source for source in sources if source.name in frame)
        pool = [Item("", value) for value in values]
    return Story(sources, views, tuple(_Teller(rng, sources, frame, pool).events(edits)))


class _Teller:
    def __init__(self, rng, sources, frame, pool):
        self._rng, self._sources, self._frame, self._pool = rng, sources, frame, pool
        self._names = (f"x{number}" for number in itertools.count())
        self._items = [self._new() for _ in range(rng.randint(2, 3))]
        #: The columns that each table has, and those that its query names; None for a star.
        self._has, self._needs = {}, {}

    def events(self, edits):
        rng = self._rng
        yield self._model("")
        yield from map(self._reader, READERS)
        for _ in range(edits):
            if rng.random() < 0.5:
                yield from self._changes()
                if rng.random() < 0.4:
                    yield Refresh(MODEL)
            yield self._model(self._edit())
            if rng.random() < 0.3:
                yield from (*self._changes(), Refresh(MODEL))
            # A reader that is left out is several versions behind at its next turn.
            yield from (self._turn(reader) for reader in READERS if rng.random() < 0.6)
        yield from map(self._turn, READERS)

    def _changes(self):
        changes = draw_rounds(self._rng, self._sources, clock=False)[0].changes if self._sources else ()
        by_name = {change.source: change for change in changes}
        self._sources = tuple(
            replace(each, rows=tuple(by_name[each.name].applied_to(each.rows)))
            if each.name in by_name
            else each
            for each in self._sources
        )
        return changes

    def _new(self):
        item = replace(self._rng.choice(self._pool), name=next(self._names))
        is_derived = item.is_integer and self._rng.random() < 0.4
        return replace(item, value=f"{item.value} + {self._rng.randint(2, 9)}") if is_derived else item

    def _edit(self):
        rng, items = self._rng, self._items
        kind, at = rng.choices([*_EDITS], [*_EDITS.values()])[0], rng.randrange(len(items))
        item, other = items[at], (at + 1) % len(items)
        if kind == "drop" and len(items) > 1:
            del items[at]
        elif kind == "reorder" and len(items) > 1:
            items[at], items[other] = items[other], item
        elif kind == "swap" and len(items) > 1 and item.is_integer and items[other].is_integer:
            items[at], items[other] = (
                replace(item, name=items[other].name),
                replace(items[other], name=item.name),
            )
        elif kind == "widen" and item.is_integer:
            items[at] = replace(item, value=f"cast({item.value} as bigint)")
        elif kind == "redefine" and item.is_integer:
            others = [each.value for each in self._pool if each.is_integer]
            value = (
                rng.choice(others) if rng.random() < 0.4 else rng.choice(_REDEFINITIONS).format(item.value)
            )
            items[at] = replace(item, value=value)
        elif kind == "rename":
            items[at] = replace(item, name=next(self._names))
        else:
            items.insert(rng.randint(0, len(items)), self._new())
            return "add"
        return kind

    def _model(self, edit):
        self._has[MODEL] = {item.name: item.is_integer for item in self._items}
        listed = ", ".join(f"{item.value} as {item.name}" for item in self._items)
        return Deploy(MODEL, self._frame.format(listed), edit)

    def _turn(self, reader):
        above, needs = self._has[READERS[reader]], self._needs[reader]
        if needs is None:
            self._has[reader] = dict(above)
        return Refresh(reader) if above.keys() >= (needs or set()) else self._reader(reader)

    def _reader(self, reader):
        rng, source = self._rng, READERS[reader]
        above, form = self._has[source], rng.choices(("some", "totals", "star", "count"), (5, 3, 1.5, 0.5))[0]
        some = rng.sample(sorted(above), min(len(above), rng.randint(1, 2)))
        if form == "star":
            has, needs, query = dict(above), None, f"select * from {source}"
        elif form == "count":
            total = next(self._names)
            has, needs, query = {total: True}, set(), f"select count(*) as {total} from {source}"
        elif form == "totals" and all(above[name] for name in some):
            total = next(self._names)
            has, needs = {some[0]: True, total: True}, set(some)
            query = (
                f"select {some[0]}, sum({some[-1]}) + count(*) as {total} from {source} group by {some[0]}"
            )
        else:
            has, needs, query = (
                {n: above[n] for n in some},
                set(some),
                f"select {', '.join(some)} from {source}",
            )
        self._has[reader], self._needs[reader] = has, needs
        return Deploy(reader, query)
