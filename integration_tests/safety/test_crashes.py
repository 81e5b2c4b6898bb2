"""A refresh that dies at any commit, or meets a rival, loses and repeats nothing."""

import itertools
import re
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext

import pytest

from integration_tests.safety.shop import PLAIN, STAGED, outcome
from trickle import TrickleError
from trickle.delta.table import DeltaTable
from trickle.refresh import run as running
from trickle.spark.failures import SparkError
from trickle.spark.lake import Lake
from trickle.storage import locks

_REDEFINES = re.compile(r"(ALTER|DROP)\b")


class Killed(BaseException):
    """Like a kill, no handler of the engine's sees it."""


@contextmanager
def dying_at(moment):
    """Moment 0 is before the first commit, 1 after it, 2 before the second, and so on."""
    moments = itertools.count()

    def mortal(original, commits):
        def call(*arguments):
            if commits(*arguments) and next(moments) == moment:
                raise Killed
            result = original(*arguments)
            if commits(*arguments) and next(moments) == moment:
                raise Killed
            return result

        return call

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Lake, "run", mortal(Lake.run, lambda lake, statement: _REDEFINES.match(statement)))
        patch.setattr(DeltaTable, "commit", mortal(DeltaTable.commit, lambda *_: True))
        yield


def survives(moment, operation):
    try:
        with dying_at(moment):
            operation()
    except Killed:
        return False
    return True


def test_a_refresh_with_a_stage_may_die_at_any_commit(shop):
    shop.source()
    shop.deploy(STAGED)
    for moment in itertools.count():
        shop.sql(f"insert into t values (9, 0, {moment})")
        if survives(moment, lambda: shop.engine.refresh("m")):
            break
        shop.sql("insert into t values (9, 0, 100)")
        assert shop.refresh().action == "DIFFERENTIAL"
    assert moment == 4


def test_a_migration_may_die_at_any_commit(shop):
    shop.source()
    shop.deploy(STAGED)
    for moment in itertools.count():
        old, query = shop.rows(), f"select count(*) as n, sum(v + {moment + 1}) as total from t"
        if survives(moment, lambda query=query: shop.engine.create_or_replace("m", query)):
            break
        assert shop.rows() in (old, [tuple(shop.sql(query)[0])])
        shop.deploy(query)
        assert len(shop.stages()) == 1
    assert moment == 8


def test_a_table_that_takes_other_columns_may_die_at_any_commit(shop):
    """Its names need column mapping, under which the feed is off while a column goes."""
    shop.source()
    shop.deploy("select id, v as `first v` from t")
    id = shop.detail()["id"]
    for moment in itertools.count():
        old, query = shop.rows(), f"select id, v + {moment + 1} as `v {moment}` from t"
        if survives(moment, lambda query=query: shop.engine.create_or_replace("m", query)):
            break
        assert shop.rows() in (old, sorted(map(tuple, shop.sql(query)), key=repr))
        shop.deploy(query)
        detail = shop.detail()
        assert (detail["id"], detail["properties"]["delta.enableChangeDataFeed"]) == (id, "true")
    assert moment == 8
    assert shop.sql("describe history m")[-1]["version"] == 0


@pytest.mark.sample
def test_the_fence_stops_a_rival_that_no_lock_reaches(shop, monkeypatch):
    shop.source()
    shop.deploy(PLAIN)
    shop.sql("insert into t values (7, 0, 7)")
    commit, rival = DeltaTable.commit, []

    def overtaken(*arguments):
        monkeypatch.setattr(DeltaTable, "commit", commit)
        shop.sql("insert into t values (8, 0, 8)")
        rival.append(shop.engine.refresh("m"))
        return commit(*arguments)

    monkeypatch.setattr(DeltaTable, "commit", overtaken)
    monkeypatch.setattr(locks, "turn_on_disk", lambda folder: nullcontext(False))

    assert (shop.refresh().action, rival[0].rows_inserted) == ("NO_DATA", 2)


def test_threads_apply_each_change_once_while_the_source_is_written(shop):
    shop.source()
    shop.deploy(STAGED)

    def write_and_refresh(id):
        shop.sql(f"insert into t values ({id}, 0, {id})")
        shop.engine.refresh(f"{shop.schema}.m")

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(write_and_refresh, range(10, 13)))

    assert shop.refresh().action == "NO_DATA"


@pytest.mark.parametrize(("fault", "tries"), [("ExecutorLostFailure", 2), ("No space left on device", 1)])
def test_only_a_passing_fault_is_tried_again(shop, monkeypatch, fault, tries):
    shop.source()
    shop.deploy(PLAIN, refresh_mode="FULL")
    shop.sql("delete from t where id = 1")
    calls = []

    def failing(*arguments):
        calls.append(arguments)
        raise SparkError(RuntimeError(fault))

    with monkeypatch.context() as patch, pytest.raises(Exception, match=fault):
        patch.setattr(running, "BACK_OFF", (0,))
        patch.setattr(DeltaTable, "commit", failing)
        shop.engine.refresh("m")

    assert (len(calls), len(shop.rows()), shop.engine.status("m")[0].status) == (tries, 6, "ERROR")
    shop.refresh()
    assert shop.engine.status("m")[0].status == "ACTIVE"


@pytest.mark.sample
@pytest.mark.parametrize("full", [False, True], ids=["changes", "recompute"])
def test_a_write_to_a_source_after_its_pin_waits_for_the_next_refresh(shop, monkeypatch, full):
    shop.source()
    shop.source("u")
    shop.deploy("select t.id, u.v from t join u on t.id = u.id")
    shop.sql("insert into t values (7, 0, 70)")
    apply = running.apply

    def overtaken(*arguments):
        shop.sql("insert into u values (7, 0, 700)")
        return apply(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(running, "apply", overtaken)
        shop.engine.refresh("m", full=full)

    assert (7, 700) not in shop.rows()
    assert outcome(shop.refresh()) == ("DIFFERENTIAL", 1, 0)


@pytest.fixture
def small_disk(tmp_path):
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=2m", "tmpfs", tmp_path], check=False).returncode:
        pytest.skip("mounting a small disk needs root, on Linux")
    yield tmp_path
    subprocess.run(["umount", "--lazy", tmp_path], check=True)


def test_a_disk_may_fill_up_at_any_file_of_a_commit(shop, small_disk):
    """Each try has a page more room, so that the data, the feed, the log and its checksum each fail."""
    shop.source()
    shop.deploy(PLAIN, location_root=str(small_disk))
    before, filler = shop.rows(), small_disk / "filler"
    shop.sql("update t set v = v + 1 where id = 1")

    for pages in itertools.count():
        filler.write_bytes(b"")
        filler.write_bytes(bytes(shutil.disk_usage(small_disk).free - pages * 4096))
        try:
            shop.engine.refresh("m")
        except TrickleError as error:
            assert "No space left on device" in str(error)
            if shop.rows() == before:
                continue
        break

    filler.unlink()
    assert pages > 2
    shop.sql("insert into t values (9, 0, 9)")
    assert outcome(shop.refresh()) == ("DIFFERENTIAL", 1, 0)
