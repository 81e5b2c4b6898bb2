"""Every documented example of a deterministic built-in function is incremental, and keeps its meaning."""

import re

import pytest
from pyspark.errors import PySparkException
from pyspark.sql.functions import udf

from integration_tests.safety.shop import Shop, outcome
from integration_tests.sql.trees import resolved, shown
from trickle import TrickleError

SHARES = 40
_EXAMPLE = re.compile(r"^\s*> (SELECT\b.*?);\s*$", re.MULTILINE | re.DOTALL | re.IGNORECASE)
#: By nature these have no one answer, or they need the session or a table that the example does not make.
_NOT_REPEATABLE = re.compile(
    r"\b(rand\w*|uuid|shuffle|uniform|now|current_\w+|localtimestamp|unix_timestamp(?=\(\))|\w*user|version|aes_encrypt"
    r"|monotonically_increasing_id|spark_partition_id|input_file_\w+|java_method|\w*reflect)\b",
    re.IGNORECASE,
)
#: These list what the Spark at hand has.
_WITHOUT_INCREMENTAL_FORM = re.compile(r"\b(collations|sql_keywords|python_worker_logs)\(")


@pytest.fixture(scope="module")
def functions(engine):
    return sorted(row[0] for row in engine.spark.sql("show system functions").collect())


@pytest.mark.parametrize(
    "share", [pytest.param(n, marks=[pytest.mark.sample] * (n == 0)) for n in range(SHARES)]
)
def test_examples(engine, functions, share):
    spark, faults, checked = engine.spark, [], 0
    for name in functions[share::SHARES]:
        about = "\n".join(row[0] for row in spark.sql(f"describe function extended `{name}`").collect())
        for example in _EXAMPLE.findall(about):
            if _NOT_REPEATABLE.search(example) or _WITHOUT_INCREMENTAL_FORM.search(example):
                continue
            try:
                wanted, width = shown(spark, example), len(spark.sql(example).columns)
            except PySparkException:
                continue
            # A table needs distinct names, and has no intervals or times of day.
            names = [f"c{n}" for n in range(width)]
            texts = ", ".join(f"cast({name} as string) as {name}" for name in names)
            query = f"select {texts} from ({example}\n) t({', '.join(names)})"
            try:
                refusal, printed = resolved(spark, query)
                if refusal or shown(spark, printed) != wanted:
                    faults.append(f"{example}\n    {refusal or printed}")
            except (TrickleError, PySparkException) as error:
                faults.append(f"{example}\n    {str(error)[:300]}")
            checked += 1
    print(f"{checked} examples")
    assert checked
    assert not faults, "\n".join(faults)


def test_deterministic_user_functions_are_incremental_and_an_edit_is_noticed(engine, schema):
    shop = Shop(engine, schema)
    shop.source()
    shop.sql("create function taxed(x int) returns int return x * 2")
    engine.spark.udf.register("halved", udf(lambda x: x // 2, "int"))
    engine.spark.udf.register("unsure", udf(lambda x: x, "int").asNondeterministic())
    shop.deploy("select id, taxed(v) as gross, halved(v) as half from t", refresh_mode="DIFFERENTIAL")

    shop.sql("update t set v = 4 where id = 1")
    assert outcome(shop.refresh()) == ("DIFFERENTIAL", 1, 1)
    shop.sql("create or replace function taxed(x int) returns int return x * 3")
    assert "the function taxed() changed" in shop.refresh().reason
    assert "unsure()" in engine.validate("select unsure(id) as id from t").reasons[0]


@pytest.mark.sample
def test_windows_of_time_are_incremental(engine, schema):
    shop, events = Shop(engine, schema), "(select g, v, timestamp_seconds(v) as ts from t)"
    shop.source()
    queries = {
        "sliding": "select window.start, window_time(window) as last, total from (select window, "
        f"sum(v) as total from {events} group by window(ts, '20 seconds', '10 seconds'))",
        # Neighbours of a group lie exactly one gap apart.
        "sessions": f"select g, session_window(ts, '20 seconds'), count(*) as n from {events} group by 1, 2",
    }
    for name, query in queries.items():
        shop.deploy(query, name, refresh_mode="DIFFERENTIAL")

    shop.sql("insert overwrite t select id, g, if(id = 2, null, v) from t union all select 9, 1, 75")

    assert [shop.refresh(name).action for name in queries] == ["DIFFERENTIAL"] * 2
    assert len(shop.rows("sessions")) == 4


def test_a_stored_session_is_a_value_like_any_other(engine, schema):
    shop = Shop(engine, schema)
    sessions = "select g, session_window(timestamp_seconds(v), '{} seconds') as w from t group by 1, 2"
    shop.source()
    shop.sql(f"create table s as {sessions.format(20)}")
    shop.deploy("select g, w from s")

    shop.sql(f"insert overwrite s {sessions.format(25)}")

    assert outcome(shop.refresh()) == ("DIFFERENTIAL", 2, 2)
    for again in ("select distinct w from s", f"select w from ({sessions.format(20)}) group by w"):
        assert "grouped by a session_window() again" in engine.validate(again).reasons[0]
