"""When each refresh starts, with futures that the test ends by hand."""

from concurrent.futures import Future
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

from trickle.config import Config
from trickle.schedule.due import Timetable, Together
from trickle.schedule.jobs import Jobs
from trickle.schedule.settings import Settings
from trickle.syntax.names import TableName


def table(letter):
    return TableName("s", letter)


class Board:
    """`above` gives each table's sources, as letters."""

    def __init__(self, groups=(), workers=9, configs=None, **above):
        graph = {table(name): [*map(table, sources)] for name, sources in above.items()}
        together = [Together(frozenset(map(table, group))) for group in groups]
        read = {name: Config.read((configs or {}).get(name.table, {})) for name in graph}
        timetable = Timetable(read, graph, Settings(max_concurrent_refreshes=workers))
        self.survey = SimpleNamespace(graph=graph, groups=together, timetable=timetable)
        self.jobs, self.running = Jobs(), {}

    def due(self, letters, seconds_ago=0):
        self.jobs.add(
            self.survey, set(map(table, letters)), datetime.now(UTC) - timedelta(seconds=seconds_ago)
        )
        return self._started()

    def end(self, letter, fails=False):
        future = self.running.pop(letter)
        future.set_exception(ValueError()) if fails else future.set_result(None)
        assert [job.table for job, _ in self.jobs.ended(0)] == [table(letter)]
        return self._started()

    def _started(self):
        before = set(self.running)
        self.jobs.start(lambda job: self.running.setdefault(job.table.table, Future()))
        return "".join(sorted(self.running.keys() - before))


def test_a_slow_refresh_holds_back_only_what_is_below_it():
    board = Board(s="", b="s", q="")
    assert board.due("sbq") == "qs"
    assert board.end("q") == ""
    assert board.due("sbq") == "q"
    assert board.end("s") == "b"


def test_a_table_below_two_that_are_never_both_free_gets_its_turn():
    board = Board(x="", y="", d="xy")
    assert board.due("xy") == "xy"
    assert board.due("xyd") == ""
    assert (board.end("x"), board.due("xyd")) == ("", "x")
    assert board.end("y") == "d"


def test_order_and_failures_pass_through_a_table_that_is_not_due():
    board = Board(a="", b="a", c="b", d="c")
    assert board.due("acd") == "a"
    assert board.end("a", fails=True) == ""
    assert not board.jobs


def test_a_group_starts_again_only_when_all_of_it_is_free():
    board = Board(["ab"], a="", b="")
    assert board.due("ab") == "ab"
    assert (board.end("a"), board.due("ab")) == ("", "")
    assert (board.end("b"), board.due("ab")) == ("", "ab")


def test_short_of_workers_the_hot_tier_and_then_the_nearest_deadline_goes_first():
    configs = {
        "c": {"tier": "cold", "schedule": "10s"},
        "w": {"tier": "warm", "schedule": "10s"},
        "h": {"schedule": "1h"},
        "m": {"schedule": "5m"},
    }
    board = Board(workers=1, configs=configs, c="", w="", h="", m="")
    assert (board.due("cwhm"), board.end("m"), board.end("h"), board.end("w")) == ("m", "h", "w", "c")


def test_a_cold_table_is_as_urgent_as_the_hot_one_that_waits_for_it():
    configs = {"c": {"tier": "cold"}, "w": {"tier": "warm"}}
    board = Board(workers=1, configs=configs, w="", c="", h="c")
    assert (board.due("wch"), board.end("c"), board.end("h")) == ("c", "h", "w")


def test_a_cold_table_that_has_missed_its_next_turn_is_not_starved():
    board = Board(workers=1, configs={"c": {"tier": "cold", "schedule": "1s"}}, a="", h="", c="")
    assert (board.due("a"), board.due("h"), board.due("c", seconds_ago=11)) == ("a", "", "")
    assert board.end("a") == "c"
