"""`renamed_from` moves a table with all that is known of it, and recomputes nothing."""

import itertools
from pathlib import Path
from urllib.parse import urlparse

import pytest

from integration_tests.safety.shop import PLAIN, STAGED, outcome
from trickle import Model, Owner, TrickleError
from trickle.spark.lake import Lake


class Killed(BaseException):
    pass


@pytest.mark.sample
def test_a_table_and_its_reader_go_on_under_the_new_name(shop):
    engine, new = shop.engine, f"{shop.schema}.renamed"
    shop.source()
    shop.deploy(STAGED, refresh_strategy="differential")
    shop.deploy("select sum(n) as total from m", "reader", refresh_strategy="differential")
    engine.gate("m")
    id = shop.detail()["id"]
    shop.sql("insert into t values (6, 0, 60)")

    done = shop.deploy(STAGED, "renamed", renamed_from="m", refresh_strategy="differential")

    assert (outcome(done), shop.detail("renamed")["id"]) == (("DIFFERENTIAL", 1, 1), id)
    assert (shop.spark.catalog.tableExists("m"), shop.stages(), len(shop.stages("renamed"))) == (False, [], 1)
    assert [each.action for each in engine.history("renamed")] == ["DIFFERENTIAL", "FULL"]
    assert (
        new in [gate.source for gate in engine.gates()]
        and "renamed_from" not in engine.export(new)[0].configs
    )
    done = shop.deploy("select sum(n) as total from renamed", "reader", refresh_strategy="differential")
    assert outcome(done) == ("DIFFERENTIAL", 1, 1)
    engine.ungate(new)


def test_a_rename_may_die_at_any_statement_and_keeps_frozen_rows(shop, monkeypatch):
    options, run = {"frozen_where": "id < 2"}, Lake.run
    shop.source()
    shop.engine.create_or_replace("m0", PLAIN, **options)
    shop.sql("delete from t where id = 0")
    shop.engine.refresh("m0")
    rows = shop.rows("m0")

    for moment in itertools.count():
        old, new, left = f"m{moment}", f"m{moment + 1}", itertools.count(moment, -1)

        def mortal(lake, statement, left=left):
            found = run(lake, statement)
            if statement.startswith(("ALTER", "UPDATE")) and next(left) == 0:
                raise Killed
            return found

        with monkeypatch.context() as patch:
            patch.setattr(Lake, "run", mortal)
            try:
                shop.engine.create_or_replace(new, PLAIN, renamed_from=old, **options)
                break
            except Killed:
                (there,) = [name for name in (old, new) if shop.spark.catalog.tableExists(name)]
        assert shop.engine.refresh(there).action == "NO_DATA"
        assert shop.engine.create_or_replace(new, PLAIN, renamed_from=old, **options).action == "NO_DATA"

    assert (moment, shop.rows(new), shop.engine.history(new, limit=99)[-1].cause) == (4, rows, "FIRST_BUILD")


def test_a_folder_that_moved_without_its_table_is_found(shop):
    shop.source()
    shop.deploy(PLAIN)
    folder = Path(urlparse(shop.detail()["location"]).path)
    folder.rename(folder.with_name("renamed"))

    assert shop.deploy(PLAIN, "renamed", renamed_from="m").action == "NO_DATA"


def test_a_rename_that_cannot_be_done_changes_nothing(shop):
    engine, dev, prod = shop.engine, Model(Owner("p", "dev"), "n"), Model(Owner("p", "prod"), "m")
    shop.source()
    shop.deploy(PLAIN, model=prod)
    shop.sql(f"create schema {shop.schema}_other")
    for name, query, cause in (
        ("n", "select nope from t", "nope"),
        ("n", "select id from m", "which `renamed_from` names"),
        (f"{shop.schema}_other.n", PLAIN, "cannot rename"),
    ):
        with pytest.raises(TrickleError, match=cause):
            engine.create_or_replace(name, query, renamed_from=f"{shop.schema}.m")
    with pytest.raises(TrickleError, match="create_all"):
        engine.create_all([{"table": "n", "query": PLAIN, "renamed_from": "m"}])

    assert shop.deploy(PLAIN, "n", renamed_from="m", model=dev).cause == "FIRST_BUILD"
    assert shop.refresh().action == "NO_DATA"
