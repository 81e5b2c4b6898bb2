"""One life of the process that the soak kills: python -m integration_tests.soak.worker WAREHOUSE SEED"""

import sys
from concurrent.futures import ThreadPoolExecutor
from random import Random

from pytest import MonkeyPatch

import trickle
from integration_tests.conftest import FAST
from integration_tests.engine.oracle import assert_equals_query
from integration_tests.writers import WRITERS, use_writer
from trickle.delta import sampling

#: Upstream first. An edit changes `{n}`.
MODELS = {
    "clean": "select id, g, v from facts where v >= {n}",
    "named": "select id, v, w from clean left join dims using (g) where id <> {n}",
    "totals": "select g + 0 as g, count(*) as n, sum(v + {n}) as total, max(v) as top from clean group by 1",
    "kinds": "select count(distinct v + {n}) as kinds from facts",
    "latest": "select g, id from facts qualify row_number() over (partition by g order by id) <= {n} + 1",
    "leaders": "select id, v from named order by v desc, id limit {n} + 3",
    "unmatched": "select g from dims where w >= {n} except all select g from facts",
    "tip": "select t.g, total, id, {n} as n from totals t join latest l on t.g = l.g",
}
DDL = (
    "optimize facts",
    "optimize named",
    "vacuum clean",
    "insert overwrite dims select g, w from dims",
    "create or replace table dims as select * from dims",
    "alter table facts set tblproperties (delta.enableChangeDataFeed = false)",
    "alter table facts set tblproperties (delta.enableDeletionVectors = true)",
    "delete from clean where g = 1",
)


def change(rng):
    id, g, v = rng.randrange(60), rng.choice(["null", *range(4)]), rng.randrange(9)
    return rng.choice(
        (
            f"insert into facts values ({id}, {g}, {v}), ({id}, {g}, {v})",
            f"update facts set v = {v}, g = {g} where id % 20 = {id % 20}",
            f"delete from facts where id = {id}",
            f"update dims set w = {v} where g <=> {g}",
        )
    )


def main(warehouse, seed):
    rng, patches = Random(seed), MonkeyPatch()
    use_writer(patches, WRITERS[-seed % len(WRITERS)])
    patches.setattr(sampling, "LEAN_BYTES", 0)
    with trickle.connect(warehouse, spark_conf=FAST) as engine, ThreadPoolExecutor(2) as rivals:
        spark = engine.spark
        spark.sql("create table if not exists facts as select id, id % 3 as g, id % 7 as v from range(40)")
        spark.sql("create table if not exists dims as select id as g, id as w from range(4)")
        queries = {each.table.partition(".")[2]: each.query for each in engine.export()}
        while True:
            for name, template in MODELS.items():
                if name not in queries or rng.random() < 0.05:
                    queries[name] = template.format(n=rng.randrange(3))
                    engine.create_or_replace(name, queries[name])
                done = list(rivals.map(engine.refresh, [name] * rng.choice((1, 1, 2))))
                assert_equals_query(spark, name, queries[name])
                print(name, *(each.action for each in done), flush=True)
            for statement in [change(rng), change(rng), *([rng.choice(DDL)] if rng.random() < 0.3 else [])]:
                spark.sql(statement)


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
