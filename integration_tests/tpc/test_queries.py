"""Every TPC-H and TPC-DS query is incremental and exact through two rounds of changes.

A query has one test for its build and one for each round. All builds run first, then all of round 1, so the
queries share their sources' changes. Select with `-k tpch` or `-k "tpcds and (q03 or q64)"`.
"""

from pathlib import Path

import pytest

from integration_tests.engine.oracle import INCREMENTAL, columns
from integration_tests.tpc.answers import TOLERANCE, departure, storable
from integration_tests.tpc.sources import ROUNDS, Sources
from integration_tests.tpc.workloads import TPCDS, TPCH
from tests.fuzz.bags import difference

MANUAL = Path(__file__).parents[2] / "docs/sql-support.md"
SAMPLE = {"tpch-q03", "tpch-q13", "tpcds-q98"}
STEPS = [
    pytest.param(
        workload,
        name,
        round,
        id=f"{workload.name}-{name}-{f'round{round}' if round else 'build'}",
        marks=[pytest.mark.sample] if f"{workload.name}-{name}" in SAMPLE else [],
    )
    for workload in (TPCH, TPCDS)
    for round in range(ROUNDS + 1)
    for name in workload.query_names
]


@pytest.fixture(scope="module", autouse=True)
def compiled_code(engine):
    """Spark's own default. The other suites interpret their few rows, which is slow for these many."""
    conf = engine.spark.conf
    compiled = {"spark.sql.codegen.wholeStage": "true", "spark.sql.codegen.factoryMode": "FALLBACK"}
    before = {key: conf.get(key) for key in compiled}
    for key, value in compiled.items():
        conf.set(key, value)
    yield
    for key, value in before.items():
        conf.set(key, value)


@pytest.fixture(scope="module")
def sources_of(engine, request):
    """Gives a workload's sources, loaded at first use with what the selected queries need."""
    selected = [item.callspec.params for item in request.session.items if "sources_of" in item.fixturenames]
    loaded = {}

    def sources_of(workload):
        if workload.name not in loaded:
            queries = {workload.query(each["name"]) for each in selected if each["workload"] is workload}
            loaded[workload.name] = Sources(engine.spark, workload, queries)
        return loaded[workload.name]

    return sources_of


@pytest.fixture(scope="module")
def last_rows():
    """The rows of each table that has been built, as of its latest step."""
    return {}


@pytest.mark.parametrize(("workload", "name", "round"), STEPS)
def test_query(engine, sources_of, last_rows, record_property, workload, name, round):
    spark, query, table = engine.spark, workload.query(name), f"{workload.name}.{name}"
    if round and table not in last_rows:
        pytest.skip("the build failed or was not selected")
    sources_of(workload).advance_to(round)
    spark.sql(f"use {workload.name}")
    outcome = {"workload": workload.name, "query": name, "round": round}

    if round:
        done = engine.refresh(table)
    else:
        text = storable(query, spark.sql(query).columns)
        done = engine.create_or_replace(
            table, text, refresh_mode="DIFFERENTIAL", refresh_strategy="differential"
        )
        assert columns(spark.table(table)) == columns(spark.sql(text))
    rows = spark.table(table).collect()
    outcome |= {
        "method": str(done.method or done.action),
        "seconds": done.seconds,
        "rows": len(rows),
        "changed": bool(round and difference(last_rows[table], rows, TOLERANCE)),
    }
    last_rows[table] = rows
    outcome["rereads"] = [] if round else list(engine.explain(table).rereads)
    record_property("tpc", outcome)

    if round:
        assert done.action in INCREMENTAL, done.reason
        wrong = departure(spark, query, rows)
        assert not wrong, f"after {done.method}: {wrong}"
    else:
        assert rows, "an empty result proves little"
        rereads_a_source = any(f"{workload.name}." in reread for reread in outcome["rereads"])
        assert rereads_a_source == (f"`{table}`" in MANUAL.read_text())
