"""Random edits leave a model and its readers equal to their queries, and notice a rule that is broken."""

from collections import Counter
from dataclasses import replace

import pytest

from tests.edits.chain import ChainTable
from tests.edits.trial import WrongRowsError, play
from trickle.frontier import Frontier
from trickle.planner.lineage import _Tracer
from trickle.refresh import sparing


def test_random_edits():
    counts = sum(map(play, range(8)), Counter())

    assert counts["commits passed over"] and counts["drop: not recomputed"] and counts["kills"]


def without_ties(self, window, below, traced=_Tracer._window):
    return traced(self, replace(window, loose=frozenset(window.input.columns)), below)


def keeps_all(self, columns):
    return self.kept is not None


#: What is replaced by what, and a seed near one that shows it.
FAULTS = {
    "a reader of an edited column is spared": (Frontier, "keeps", keeps_all, 1),
    "pending changes are overlooked": (sparing, "has_pending", lambda old, compiled: False, 9),
    "ties are overlooked": (_Tracer, "_window", without_ties, 59),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_broken_rule_gives_wrong_rows(monkeypatch, fault):
    *patch, first = FAULTS[fault]
    monkeypatch.setattr(*patch)
    # It is the tables' rows that must show it.
    monkeypatch.setattr(ChainTable, "_bag", lambda self, columns: None)

    with pytest.raises(WrongRowsError):
        for seed in range(first, first + 200):
            play(seed)
