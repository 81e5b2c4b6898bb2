"""History that waits for its commit outlasts a kill, and is written once."""

from datetime import UTC, datetime, timedelta

import pytest

from trickle import Action, HistoryEntry
from trickle.state.history import History

NOW = datetime.now(UTC)


class Table:
    """Stands for the Delta table."""

    def __init__(self):
        self.rows, self.kills = [], False

    def snapshot(self, lake):
        return self.rows

    def read(self, lake, rest, newest=None):
        return [dict(row) for row in self.rows]

    def add(self, lake, rows):
        self.rows += rows
        if self.kills:
            raise KeyboardInterrupt

    def tidy(self, lake, obsolete):
        pass


@pytest.fixture
def table():
    return Table()


@pytest.fixture
def process(tmp_path, table):
    def start(*numbers):
        history = History("trickle", tmp_path / "spool")
        history._journal = table
        for number in numbers:
            history.record(None, entry(number))
        return history

    return start


def entry(number):
    at = NOW + timedelta(seconds=number)
    return HistoryEntry("s.t", at, Action.DIFFERENTIAL, None, 'é\n"', number, 0, 0.5, None)


def kill(history):
    history._spool._file.close()


def test_the_next_process_writes_what_a_killed_one_held_and_not_a_live_one_s(process, table, tmp_path):
    live = process(3)
    kill(process(1, 2))
    successor = process()

    assert successor.entries(None, None, 9) == [entry(2), entry(1)]
    kill(successor)
    process().flush(None)
    live.flush(None)
    assert [row["rows_inserted"] for row in table.rows] == [1, 2, 3]
    assert not list((tmp_path / "spool").iterdir())


def test_a_kill_just_after_the_commit_repeats_nothing(process, table):
    killed, table.kills = process(1), True
    with pytest.raises(KeyboardInterrupt):
        killed.flush(None)
    kill(killed)

    assert process().entries(None, None, 9) == [entry(1)]


def test_a_line_that_a_kill_cut_short_costs_no_other(process):
    killed = process(1)
    killed._spool._file.write('{"table_name": "s.')
    kill(killed)

    assert process().entries(None, None, 9) == [entry(1)]
