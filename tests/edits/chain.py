"""Stream tables that read each other, on DuckDB. As in Delta, a table keeps its id through new columns."""

import itertools
from collections import Counter, defaultdict
from dataclasses import dataclass, replace

from tests.duck.catalog import SCHEMA
from tests.duck.store import DuckStore, DuckTable, DuckVersion, Killed, analysed
from trickle.config import Config
from trickle.errors import Code, TrickleError
from trickle.frontier import Frontier
from trickle.operators.weights import repeated
from trickle.planner.analysis import clocks_of, sources_of
from trickle.planner.edit import WANTED, compared
from trickle.planner.frozen import held_rows
from trickle.planner.plan import Hints
from trickle.records import Cause
from trickle.refresh import run
from trickle.refresh.request import Request
from trickle.sql.catalog import UnsupportedError
from trickle.sql.limits import deep_stack
from trickle.storage.compiled import Compiled
from trickle.storage.definition import Definition
from trickle.storage.values import Gap, Logged, Replace
from trickle.syntax.names import TableName

_INCREMENTAL = {"refresh_strategy": "differential", "volatile_function_policy": "allow"}
_ids = itertools.count()


@dataclass(frozen=True)
class Entry:
    """One commit to a stream table."""

    frontier: Frontier
    #: The columns that it dropped, added or gave another type.
    broken: frozenset


class Chain(DuckStore):
    def __init__(self, lake, profile=None):
        """`profile` gives that of a table from its name and columns. Without it, they are drawn."""
        super().__init__(lake, Hints({}, reserve=lake.rng.choice((0, 1, 1000))))
        self.profile = profile
        self.log = defaultdict(dict)
        #: How often a reader has passed over a commit.
        self.passed = 0

    def deploy(self, name, query, full=False, **configs):
        definition = Definition(query, SCHEMA, {}, Config.read(_INCREMENTAL | configs))
        return self._run(Request(TableName(SCHEMA, name), definition, full))

    def refresh(self, name):
        return self._run(Request(TableName(SCHEMA, name)))

    def rows(self, name):
        return self.lake.query(f"select * from {name}")

    def survives(self, moment, operation):
        """Whether `operation` ends before the `moment` at which it is to be killed."""
        self.fatal, self.moments = moment, itertools.count()
        try:
            operation()
        except Killed:
            return False
        finally:
            self.fatal = None
        return True

    def table(self, name):
        return ChainTable(self, name)

    def readers(self, name):
        return [reader for reader, standing in self.standings().items() if str(name) in standing.sources]

    def analysis_of(self, text, audit=()):
        """Remembered while the columns of the tables that it names stand."""
        named = [each for name, each in self.lake.catalog.objects.items() if name in text]
        key = (text, audit, *(each.columns for each in named))
        if key not in self._compiled:
            with deep_stack():
                analysis = analysed(self.lake, text, audit)
            schema = tuple(zip(analysis.names, (c.type for c in analysis.root.columns), strict=True))
            self._compiled[key] = Compiled(None, schema, analysis, None, {}, {}, analysis.fingerprint)
            self._clocks |= clocks_of(analysis.root)
        return self._compiled[key]

    def compile(self, definition, frontier, moment):
        try:
            known = self.analysis_of(definition.query, definition.config.audit_columns)
        except UnsupportedError as error:
            raise TrickleError(Code.INVALID_QUERY, str(error), "Correct the query.") from error
        tables = {name: ChainVersion(self, name, known.analysis) for name in sources_of(known.analysis.root)}
        return replace(known, definition=definition, tables=tables)

    def _run(self, request):
        self.lake.share_small = self.lake.rng.choice((0, 0, 0.5, 1))
        with deep_stack():
            return run.refresh(self, request)


class ChainVersion(DuckVersion):
    def __init__(self, store, name, analysis):
        super().__init__(store, name, store.tables.get(name, {"id": "source"})["id"])
        self._analysis = analysis

    def profile(self, used):
        store = self._store
        if store.profile:
            return store.profile(self.name, used)
        # Now and then a new sample calls for another plan.
        known = store.hints.profiles.get(self.name)
        if known is None or not known.columns.keys() >= used.keys() or store.lake.rng.random() < 0.2:
            drawn = store.lake.any_hints(self._analysis).profiles[self.name]
            stays = known and store.lake.rng.random() < 0.8
            known = replace(known, columns={**drawn.columns, **known.columns}) if stays else drawn
        store.hints.profiles[self.name] = known
        return known

    def logged(self, since, used):
        found = super().logged(since, used)
        if not isinstance(found, Logged):
            return found
        log = self._store.log[self.name]
        if any(not log[at].broken.isdisjoint(used) for at in found.versions if at in log):
            return Gap(Cause.SOURCE, f"a column of {self.name} was dropped or redefined")
        bearing = [at for at in found.versions if not self._passes(at, used)]
        self._store.passed += len(bearing) < len(found.versions)
        return Logged(range(bearing[0], bearing[-1] + 1)) if bearing else None

    def changes(self, steps, logged, used):
        """What it passes over is hidden from the feed for the while."""
        lake, feed = self._store.lake, f"{self.name.table}_feed"
        passed = [at for at in logged.versions if self._passes(at, used)]
        hide = f"update {feed} set _version = -_version where abs(_version) in {(*passed, 0, 0)}"
        lake.execute(hide) if passed else None
        change = super().changes(steps, logged, used)
        lake.execute(hide) if passed else None
        return change

    def _passes(self, version, used):
        entry = self._store.log[self.name].get(version)
        return bool(entry and entry.frontier.keeps(used))


class ChainTable(DuckTable):
    def commit(self, write, frontier):
        """Holds each promise to readers against the rows."""
        self._frontier = frontier
        kept = self.version and frontier.kept is not None and isinstance(write, Replace)
        before = self._bag(frontier.kept) if kept else None
        done = super().commit(write, frontier)
        assert not kept or self._bag(frontier.kept) == before, f"the rebuild changed {frontier.kept}"
        return done

    def _bag(self, columns):
        listed = "".join(f', cast("{name}" as text)' for name in columns)
        return Counter(self._lake.query(f"select 1{listed} from {self.name.table}"))

    def _replace(self, write):
        if write.stage_of:
            return super()._replace(write)
        lake, store, name = self._lake, self._store, self.name.table
        rows = lake.keep("whole", write.steps.printer.statement(write.rows.pick(write.names)))
        columns = tuple((each, column.type) for column, each in write.names.items())
        had, broken = self.columns() if self.version else (), frozenset()
        if had == columns and write.stamps:
            rows = self._with_stamps(write)
        if had != columns:
            broken = frozenset(each for each, _ in set(had) ^ set(columns))
            self._reshape(columns, [each for each, _ in columns if each not in broken])
        store.tables.setdefault(self.name, {"id": f"table{next(_ids)}", "definition": write.definition})
        store.tables[self.name]["columns"] = columns
        lake.catalog.add_table(name, columns)
        counts = self._write(f"from {name}", f"from {rows}", "*", True)
        store.log[self.name][lake.versions[name]] = Entry(self._frontier, broken)
        return counts

    def _with_stamps(self, write):
        held = held_rows(self.name, write.names, self.columns())
        rows = repeated(compared(write.rows, held, write.stamps), WANTED).pick(write.names)
        return self._lake.keep("whole", write.steps.printer.statement(rows))

    def _reshape(self, columns, shared):
        """Older rows are read under the new columns, and are NULL in those that they lack."""
        lake, name = self._lake, self.name.table
        deletions, listed = lake.deletions.get(name, set()), "".join(f'"{each}", ' for each in shared)
        old = self.version and [lake.keep("old", f"from {each}") for each in (name, f"{name}_feed")]
        lake.drop_table(name)
        lake.create_table(name, {each: type.sql.replace("void", "int") for each, type in columns})
        lake.deletions[name] = deletions
        if old:
            filler = listed or f'null as "{columns[0][0]}"'
            lake.execute(f"insert into {name} by name select {filler} from {old[0]}")
            lake.execute(f"insert into {name}_feed by name select {listed} _sign, _version from {old[1]}")

    def _write(self, doomed, new, listed, has_feed):
        return super()._write(doomed, new, listed, True)
