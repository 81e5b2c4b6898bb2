"""DuckDB as the store of a refresh, so that `trickle.refresh` itself runs without a JVM."""

import itertools
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from datetime import UTC, datetime

from tests.duck.catalog import SCHEMA
from trickle.frontier import Frontier, Position
from trickle.operators.interval import Steps, rows_at
from trickle.operators.weights import WEIGHT
from trickle.planner.analysis import analyse, clocks_of, sources_of
from trickle.planner.change import netted_change
from trickle.planner.edit import SOURCE, TARGET
from trickle.planner.plan import stage_prefix
from trickle.records import Cause
from trickle.sql.resolve import resolve
from trickle.storage.compiled import Compiled
from trickle.storage.protocols import Committed
from trickle.storage.values import Conflict, Gap, Logged, Replace, Standing
from trickle.syntax.expressions import read_value
from trickle.syntax.nodes import Verbatim
from trickle.syntax.query import Query

_ids = itertools.count()


class Killed(BaseException):
    """Like a kill, no handler of the engine's sees it."""


class DuckStore:
    state_schema, enables_feeds = "state", False

    def __init__(self, lake, hints=None):
        self.lake, self.hints = lake, hints
        #: The moment to die at: 0 is before the first commit, 1 after it, 2 before the second, and so on.
        self.fatal, self.moments = None, itertools.count()
        #: The id, columns, definition and frontier of each table that it has written.
        self.tables, self.history, self._standings, self._compiled, self._clocks = {}, [], {}, {}, {}
        #: The steps of the latest attempt.
        self.last_steps = None

    @property
    def reserve(self):
        return self.hints.reserve

    @contextmanager
    def committing(self):
        if next(self.moments) == self.fatal:
            raise Killed
        yield
        if next(self.moments) == self.fatal:
            raise Killed

    def refreshing(self, name):
        return nullcontext()

    def table(self, name):
        return DuckTable(self, name)

    def claim(self, name, definition, full):
        return self.table(name)

    def drop_stages(self, name, in_use=()):
        for stage in [each for each in self.tables if each.table.startswith(stage_prefix(name))]:
            if str(stage) not in in_use:
                with self.committing():
                    self.lake.drop_table(stage.table)
                    del self.tables[stage]

    def assume(self, definition):
        pass

    def is_unchanged(self, table, definition, moment):
        return False

    def compile_ahead(self, text, audit):
        if (text, audit) not in self._compiled:
            analysis = analysed(self.lake, text, audit)
            schema = tuple(
                zip(analysis.names, (column.type for column in analysis.root.columns), strict=True)
            )
            self._compiled[text, audit] = Compiled(None, schema, analysis, None, {}, {}, analysis.fingerprint)
            self._clocks |= clocks_of(analysis.root)
            self.hints = self.hints or self.lake.any_hints(analysis)
        return self._compiled[text, audit]

    def compile(self, definition, frontier, moment):
        known = self.compile_ahead(definition.query, definition.config.audit_columns)
        tables = {name: DuckVersion(self, name) for name in sources_of(known.analysis.root)}
        return replace(known, definition=definition, tables=tables)

    def mirrored(self, reader, compiled, moment, whole):
        return compiled

    def drop_mirrors(self, reader):
        pass

    def check(self, query):
        self.lake.query(self.lake.printer().statement(query))

    def read_clock(self, expressions):
        def value(words):
            return self.lake.query(f"select cast(({self.lake.printer().sql(self._clocks[words])}) as string)")

        return {words: f"cast('{value(words)[0][0]}' as {type})" for words, type in expressions.items()}

    def workspace(self, compiled, table):
        return nullcontext(self)

    def steps(self, pins):
        self.last_steps = Steps(self.lake, pins)
        return self.last_steps

    def offer(self, version, columns):
        pass

    def applying(self, plan, target, logged):
        return nullcontext()

    def standings(self):
        return self._standings

    def update(self, name, **changes):
        self._standings[name] = replace(self._standings.get(name, Standing()), **changes)
        return self._standings[name]

    def readers(self, name):
        return []

    def record(self, entry):
        self.history.append(entry)


def analysed(lake, text, audit=()):
    resolved = resolve(text, SCHEMA, lake.catalog)
    return analyse(resolved, [name or f"unnamed{at}" for at, name in enumerate(resolved.names)], audit)


class DuckVersion:
    size = files = 0

    def __init__(self, store, name, id="source"):
        self._store, self.name, lake = store, name, store.lake
        self.position = Position(id, lake.versions[name.table])
        self.small = lake.rng.random() < lake.share_small

    def bases(self):
        return {}

    def profile(self, used):
        return self._store.hints.profiles[self.name]

    def logged(self, since, used):
        if since is None or since.id != self.position.id:
            return Gap(Cause.SOURCE, f"{self.name} was replaced")
        versions = range(since.version + 1, self.position.version + 1)
        return Logged(versions) if versions else None

    def changes(self, steps, logged, used):
        name, versions = self.name.table, logged.versions
        columns = {each: steps.names.column(each, type) for each, type in used.items()}
        values = {column: read_value(each, column.type) for each, column in columns.items()}
        feed = f"(SELECT * FROM {name}_feed WHERE _version BETWEEN {versions[0]} AND {versions[-1]})"
        rows = Query.of({**values, WEIGHT: Verbatim(this="_sign")}, Verbatim(this=feed))
        appended = self._store.lake.deletions[name].isdisjoint(versions)
        return netted_change(steps, self.name, rows, columns, appended).change


class DuckTable:
    folder = distrust = None

    def __init__(self, store, name):
        self._store, self._lake, self.name = store, store.lake, name
        kept = store.tables.get(name, {})
        self.version = DuckVersion(store, name, kept["id"]) if kept else None
        self.definition, self.written_at = kept.get("definition"), kept.get("at")
        self.frontier = Frontier.loads(kept.get("frontier"))

    def columns(self):
        return self._store.tables[self.name]["columns"]

    def has_places(self, config):
        return self._lake.rng.random() < 0.5

    def define(self, definition):
        if definition != self.definition:
            with self._store.committing():
                self._store.tables[self.name]["definition"] = definition

    def commit(self, write, frontier):
        with self._store.committing():
            latest = DuckTable(self._store, self.name).frontier
            if latest and frontier.counter <= latest.counter:
                return Conflict()
            counts = (0, 0)
            if isinstance(write, Replace):
                counts = self._replace(write)
            elif write:
                counts = self._amend(write.steps, write.target, write.edit)
            self._store.tables[self.name] |= {"frontier": frontier.dumps(), "at": datetime.now(UTC)}
        return Committed(DuckTable(self._store, self.name), *counts)

    def _replace(self, write):
        lake, name = self._lake, self.name.table
        rows = lake.keep("whole", write.steps.printer.statement(write.rows.pick(write.names)))
        columns = tuple((each, column.type) for column, each in write.names.items())
        if self.version is None or columns != self.columns():
            lake.drop_table(name)
            types = {each: type.sql.replace("void", "int") for each, type in columns}
            lake.create_table(name, types, feed=write.stage_of is not None)
            definition = None if write.stage_of else write.definition
            self._store.tables[self.name] = {
                "id": f"id{next(_ids)}",
                "columns": columns,
                "definition": definition,
            }
            return lake.query(f"insert into {name} from {rows}")[0][0], 0
        return self._write(f"from {name}", f"from {rows}", "*", write.stage_of is not None)

    def _amend(self, steps, target, edit):
        lake, name = self._lake, self.name.table
        listed = ", ".join(column.name for column in target.names)
        if edit.places:
            rows, places = (lake.keep("edit", steps.printer.statement(q)) for q in (edit.rows, edit.places))
            assert lake.query(f"select count(*) from {places}") == [(edit.deleted,)]
            self._write(
                f"from {name} where rowid in (from {places})", f"from {rows}", listed, target.is_stage
            )
        elif edit.deleted and not target.is_stage and lake.rng.random() < 0.3:
            whole = lake.keep("edit", steps.printer.statement(edit.applied_to(rows_at(target.rule.stored))))
            self._write(f"from {name}", f"from {whole}", "*", False)
        else:
            rows = lake.keep("edit", steps.printer.statement(edit.rows))
            matches = (
                f"select 1 from {rows} as {SOURCE} where {steps.printer.sql(edit.condition(target.names))}"
            )
            doomed = f"from {name} as {TARGET} where exists ({matches})" if edit.deleted else None
            self._write(doomed, f"from {rows} where {WEIGHT.name} > 0", listed, target.is_stage)
        return edit.inserted, edit.deleted

    def _write(self, doomed, new, listed, has_feed):
        lake, name, deleted = self._lake, self.name.table, 0
        version = lake.commit(name, deletes=bool(doomed))
        if doomed:
            if has_feed:
                lake.execute(f"insert into {name}_feed select *, -1, {version} {doomed}")
            ((deleted,),) = lake.query(f"delete {doomed}")
        if has_feed:
            lake.execute(f"insert into {name}_feed select {listed}, 1, {version} {new}")
        return lake.query(f"insert into {name} select {listed} {new}")[0][0], deleted
