"""Tables in PostgreSQL: read once in a run, and only the difference flows on."""

import logging

import pytest

from integration_tests.safety.shop import outcome
from integration_tests.sources.postgres import PASSWORD
from trickle import TrickleError


@pytest.fixture
def source(shop, postgres):
    """The schema in PostgreSQL has the name of the test's."""
    for key, value in postgres.catalog("pg").items():
        shop.spark.conf.set(key, value)
    postgres.sql(
        f"create schema {shop.schema}",
        f"create table {shop.schema}.people "
        "(id int, name varchar(9), code char(3), tags text[], at timestamptz)",
        f"insert into {shop.schema}.people select n, 'p' || n, 'a', array['x'], "
        "timestamptz '2024-01-01 00:00:00.000001Z' + n * interval '1 day' from generate_series(1, 3) as n",
    )
    return f"{shop.schema}.people"


@pytest.mark.sample
def test_it_is_read_once_for_all_its_readers(shop, postgres, source, warehouse, caplog):
    caplog.set_level(logging.DEBUG, "trickle")
    shop.deploy(f"select *, code = 'a  ' as is_a from pg.{source}")
    shop.deploy(f"select count(*) as n from pg.{source}", "counted")
    postgres.sql(f"update {source} set name = 'new' where id = 1", f"delete from {source} where id = 2")
    assert [each.rows for each in shop.engine.pending("m")] == [3]
    assert shop.engine.verify("m").ok

    with postgres.reads_of("people") as reads:
        done = {each.table: each for each in shop.engine.refresh_all(schema=shop.schema)}[f"{shop.schema}.m"]

    assert (outcome(done), len(reads)) == (("DIFFERENTIAL", 1, 2), 1)
    assert f"read pg.{source} whole" in done.reason
    assert (shop.refresh().action, shop.refresh("counted").action) == ("NO_DATA", "NO_DATA")
    logs = (
        file for each in ("trickle", shop.schema) for file in warehouse.glob(f"{each}.db/*/_delta_log/*.json")
    )
    assert PASSWORD not in caplog.text + "".join(file.read_text() for file in logs)


@pytest.mark.parametrize("cursor", ["at", "id"])
def test_a_cursor_asks_only_for_newer_rows(shop, postgres, source, cursor):
    options = {f"pg.{source}": {"cursor_column": cursor, "unique_key": "name"}}
    shop.deploy(f"select id, name from pg.{source}", source_options=options)
    assert shop.engine.status("m")[0].waivers == ("cursor_column",)
    postgres.sql(
        f"insert into {source} select id, 'tied', code, tags, at from {source} where id = 3",
        f"insert into {source} (name) values ('no cursor')",
        f"update {source} set id = 9, at = now() where id = 1",
    )

    with postgres.reads_of("people") as reads:
        done = shop.engine.refresh("m")

    assert (outcome(done), done.reason) == (("DIFFERENTIAL", 3, 1), None)
    assert [f'"{cursor}" >=' in each for each in reads] == [True]
    assert shop.refresh().action == "NO_DATA"

    postgres.sql(f"delete from {source} where id = 2")
    assert (shop.engine.refresh("m").action, shop.engine.verify("m").extra) == ("NO_DATA", 1)
    assert shop.refresh(full=True).action == "FULL"


@pytest.mark.parametrize(
    ("cursor", "cause"), [("nothing", "no column of it"), ("name", "of the type string")]
)
def test_a_cursor_that_cannot_be_one_is_refused(shop, source, cursor, cause):
    with pytest.raises(TrickleError, match=cause):
        shop.deploy(f"select id from pg.{source}", source_options={f"pg.{source}": {"cursor_column": cursor}})


def test_names_that_differ_only_in_case_are_two_tables(shop, postgres, source):
    postgres.sql(f'create table {shop.schema}."People" as select 77 as id')
    shop.deploy(f"select id from pg.{shop.schema}.People union all select id from pg.{source}")
    postgres.sql(f'insert into {shop.schema}."People" values (78)')

    assert outcome(shop.refresh()) == ("DIFFERENTIAL", 1, 0)


def test_a_table_of_spark_s_own_catalog_may_stand_for_it(shop, postgres, source):
    options = ", ".join(f"{key} '{value}'" for key, value in postgres.options.items())
    shop.sql(f"create table t using jdbc options ({options}, dbtable '{source}')")
    shop.deploy("select id, name from t")
    postgres.sql(f"delete from {source} where id = 2")

    assert outcome(shop.refresh()) == ("DIFFERENTIAL", 0, 1)


def test_a_column_that_changes_its_type_rebuilds_only_its_readers(shop, postgres, source):
    shop.deploy(f"select id from pg.{source}")
    shop.deploy(f"select name from pg.{source}", "names")
    postgres.sql(f"alter table {source} drop column name", f"insert into {source} values (4)")
    assert outcome(shop.refresh()) == ("DIFFERENTIAL", 1, 0)

    postgres.sql(f"alter table {source} alter column id type bigint")
    assert shop.refresh().action == "REINITIALIZE"


@pytest.mark.parametrize("in_url", [False, True], ids=["password apart", "password in the URL"])
def test_a_table_that_is_pointed_at_another_database_is_read_anew(shop, postgres, source, in_url):
    given = {key.rpartition(".")[2]: value for key, value in postgres.catalog("pg").items()}
    login = f"&password={PASSWORD}" if in_url else ""
    for schema, id in (("first", 1), ("second", 2)):
        place = f"{shop.schema}_{schema}"
        postgres.sql(f"create schema {place}", f"create table {place}.t as select {id} as id")
        shop.sql(
            "drop table if exists t",
            f"create table t using jdbc options (url '{given['url']}?currentSchema={place}{login}', "
            f"driver '{given['driver']}', user '{given['user']}', password '{PASSWORD}', dbtable 't')",
        )
        shop.deploy("select id from t", source_options={"t": {"cursor_column": "id"}})

    assert shop.rows() == [(2,)]
