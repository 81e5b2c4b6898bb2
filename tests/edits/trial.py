"""Plays a story on DuckDB, and holds each table against its query after each of its turns."""

import traceback
from collections import Counter
from contextlib import closing
from functools import partial

from tests.duck.lake import DuckLake
from tests.edits.chain import Chain
from tests.edits.story import MODEL, Deploy, story_of
from tests.fuzz.bags import ORACLE_TOLERANCE, difference
from tests.fuzz.data import Change
from trickle.operators.interval import rows_at
from trickle.sql.catalog import UnsupportedError
from trickle.sql.limits import deep_stack

#: In each story.
EDITS = 10
_SHARE_KILLED = 0.15


class WrongRowsError(AssertionError):
    pass


def play(seed):
    """What happened, counted. Raises where a table is wrong."""
    story, counts = story_of(seed, EDITS), Counter()
    with closing(DuckLake(seed)) as lake:
        for source in story.sources:
            lake.create(source.name, dict(source.columns), list(source.rows))
        chain, queries = Chain(lake), {}
        try:
            for name, text in story.views.items():
                lake.create_view(name, text)
            for event in (each for each in story.events if isinstance(each, Deploy) and each.table == MODEL):
                chain.analysis_of(event.query)
        except UnsupportedError:
            return Counter(refused=1)
        for event in story.events:
            if isinstance(event, Change):
                lake.change(event.source, list(event.inserted), list(event.deleted))
                continue
            if isinstance(event, Deploy):
                queries[event.table] = event.query
            counts.update(_turn(chain, event, queries[event.table]))
        return counts + Counter({"commits passed over": chain.passed})


def outcome_of(seed):
    """The counts, and the failure if there is one."""
    try:
        return play(seed), None
    except Exception as error:
        return Counter(), "".join(traceback.format_exception(error, limit=-3))


def _turn(chain, event, query):
    table, rng = event.table, chain.lake.rng
    turn = partial(chain.deploy, table, query) if isinstance(event, Deploy) else partial(chain.refresh, table)
    if not chain.survives(rng.randrange(8) if rng.random() < _SHARE_KILLED else None, turn):
        yield "kills"
        turn()
    done = chain.history[-1]
    if wrong := difference(_expected(chain, table, query), chain.rows(table), ORACLE_TOLERANCE, True):
        raise WrongRowsError(f"{table} after {event}, {done.action} ({done.reason}): {wrong}")
    if getattr(event, "edit", ""):
        yield "edits"
        yield f"{event.edit}: {'recomputed' if done.method == 'FULL' else 'not recomputed'}"
    elif table != MODEL:
        yield f"readers {done.action}"


def _expected(chain, table, query):
    """A reader's text is run as it is. The model may have ties, so its tree is run in full."""
    if table != MODEL:
        return chain.lake.query(query)
    with deep_stack():
        statement = chain.lake.printer().statement(rows_at(chain.analysis_of(query).analysis.root))
    return chain.lake.query(statement)
