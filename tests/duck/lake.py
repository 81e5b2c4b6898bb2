"""Sources with versions and change feeds, and stream tables over them, in one DuckDB schema."""

import itertools
from collections import Counter
from contextlib import contextmanager
from datetime import date
from functools import cache
from random import Random

import duckdb

from tests.duck.catalog import SCHEMA, DuckCatalog
from tests.duck.dialect import MACROS, DuckPrinter, duck_type, spark_type
from tests.duck.kinds import KINDS, with_feed
from tests.duck.store import analysed
from tests.duck.stream_table import DuckStreamTable
from trickle.errors import Code, TrickleError
from trickle.operators.interval import rows_at
from trickle.planner.analysis import sources_of
from trickle.planner.plan import Hints, plan
from trickle.planner.profile import Profile, Spread
from trickle.sql.catalog import UnsupportedError
from trickle.sql.limits import deep_stack
from trickle.syntax.names import TableName

_numbers = itertools.count()


@cache
def _database():
    database = duckdb.connect(config={"threads": 1, "default_null_order": "nulls_first_on_asc_last_on_desc"})
    for macro in MACROS:
        database.execute(f"create macro {macro}")
    return database


class DuckLake:
    """Its seed draws the planner's hints at random, since no result may depend on them."""

    def __init__(self, seed=0):
        self.rng = Random(seed)
        self.versions = Counter()
        #: How each source shows its changes, if not by a feed.
        self.kinds, self._kind_rng = {}, Random(seed)
        #: The share of the tables that a refresh takes for small.
        self.share_small = 0
        #: For each table, the versions that deleted rows.
        self.deletions = {}
        #: The purpose and text of each step, for tests that look at the work.
        self.steps = []
        # Each cursor has temporary tables and variables of its own.
        self._connection = _database().cursor()
        # On a few rows the optimizer only costs time, and it has faults of its own with NULLs.
        self._connection.execute("pragma disable_optimizer")
        self.catalog = DuckCatalog(self._connection)
        self.today = date(2024, 1, 1)

    @property
    def today(self):
        return self._today

    @today.setter
    def today(self, day):
        self._today = day
        self.execute(f"set variable today = date '{day}'")

    def create(self, name, columns, rows=()):
        self.create_table(name, columns)
        self.catalog.add_table(
            name, [(column, spark_type(duck_type(type))) for column, type in columns.items()]
        )
        if rows:
            self.execute(f"insert into {name} values {_values(rows)}")

    def draw_kind(self, name):
        self.kinds[name] = self._kind_rng.choice(KINDS)

    def create_table(self, name, columns, feed=True):
        listed = ", ".join(f'"{column}" {duck_type(type)}' for column, type in columns.items())
        self.execute(f"create temp table {name} ({listed})")
        if feed:
            self.execute(f"create temp table {name}_feed ({listed}, _sign bigint, _version int)")
        self.deletions[name] = set()

    def drop_table(self, name):
        self.execute(f"drop table if exists {name}; drop table if exists {name}_feed")

    def keep_first_version(self, name):
        """What `version as of` reads from here on."""
        self.execute(f"create temp table {name}_first as from {name}")

    def create_view(self, name, text):
        self.catalog.add_view(name, text)

    def change(self, name, inserted=(), deleted=()):
        """One commit. Each deleted row takes one copy away."""
        rows = self.query(f"select * from {name}")
        deleted, inserted = self.kinds.get(name, with_feed)(self._kind_rng, rows, inserted, deleted)
        for row in deleted:
            rows.remove(row)
        version = self.commit(name, deletes=bool(deleted))
        feed = [(*row, kind, version) for kind, part in ((1, inserted), (-1, deleted)) for row in part]
        self.execute(f"delete from {name}")
        for table, values in ((name, [*rows, *inserted]), (f"{name}_feed", feed)):
            if values:
                self.execute(f"insert into {table} values {_values(values)}")

    def commit(self, name, deletes):
        self.versions[name] += 1
        if deletes:
            self.deletions[name].add(self.versions[name])
        return self.versions[name]

    def plan(self, text, hints=None, audit=()):
        with deep_stack(), _refusing():
            analysis = analysed(self, text, audit)
            return plan(TableName(SCHEMA, "planned"), analysis, SCHEMA, hints or self.any_hints(analysis))

    def stream_table(self, text, hints=None, audit=(), **configs):
        with deep_stack(), _refusing():
            table = DuckStreamTable(self, hints)
            table.store.compile_ahead(text, tuple(audit))
            configs.setdefault("unique_key", list(table.store.hints.unique))
            table.deploy(text, audit_columns=list(audit), **configs)
            return table

    def statement_of(self, target):
        with deep_stack():
            return self.printer().statement(rows_at(target.root))

    def printer(self, versions=None, clock=None):
        return DuckPrinter(clock)

    def keep(self, purpose, statement):
        name = f"step{next(_numbers)}"
        self.steps.append((purpose, statement))
        self.execute(f"create temp table {name} as {statement}")
        return name

    def fetch(self, statement):
        return self.query(statement)

    def query(self, statement):
        return self.execute(statement).fetchall()

    def execute(self, statement):
        try:
            return self._connection.execute(statement)
        except duckdb.Error as error:
            error.add_note(statement)
            raise

    def close(self):
        self._connection.close()

    def any_hints(self, analysis):
        rng = self.rng
        is_lean = rng.random() < 0.2
        profiles = {
            table: Profile(
                rows=rng.choice((10, 1000, 1000, 10**7)),
                small=False,
                columns={name: Spread(rng.choice((3, 10**7, 10**7)), rng.random() < 0.8) for name in columns},
                lean=is_lean,
            )
            for table, columns in sources_of(analysis.root).items()
        }
        unique = [rng.choice(analysis.names)] if rng.random() < 0.2 else []
        return Hints(profiles, unique, reserve=rng.choice((0, 1, 1000)))


def _values(rows):
    return ", ".join(f"({', '.join(map(_literal, row))})" for row in rows)


def _literal(value):
    if isinstance(value, list):
        return f"[{', '.join(map(_literal, value))}]"
    if isinstance(value, dict):
        return (
            f"struct_pack({', '.join(f'{name} := {_literal(field)}::int' for name, field in value.items())})"
        )
    if isinstance(value, bytes):
        return f"unhex('{value.hex()}')"
    if isinstance(value, float):
        return f"cast('{value}' as double)"
    if isinstance(value, str | date):
        return f"'{value}'"
    return "null" if value is None else str(value)


@contextmanager
def _refusing():
    try:
        yield
    except UnsupportedError as error:
        raise TrickleError(Code.NOT_INCREMENTAL, str(error), "Change the query.") from error
