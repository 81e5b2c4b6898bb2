"""The manual's recipes for other engines, run as they stand."""

import re
from collections import Counter
from importlib.resources import files
from pathlib import Path
from urllib.parse import unquote, urlparse

import duckdb
import pytest

from trickle.delta import positions

PAGE = Path(__file__).parents[2] / "docs/reading.md"


def net(changes):
    weights = Counter()
    for id, v, kind, *_ in changes:
        weights[id, v] += {"insert": 1, "delete": -1}[kind]
    return sorted(weights.elements())


@pytest.mark.parametrize("vectors", ["true", "false"])
def test_duckdb_polars_and_a_stream_read_the_table_and_its_feed(shop, tmp_path, monkeypatch, vectors):
    monkeypatch.setattr(positions, "_COPIED_BYTES", 0)
    duckdb.load_extension(str(next(Path(str(files("duckdb_extension_delta"))).rglob("*.duckdb_extension"))))
    shop.source()
    shop.deploy("select id, v from t", tblproperties={"delta.enableDeletionVectors": vectors})
    spark = shop.engine.spark
    path = unquote(urlparse(spark.sql("describe detail m").first()["location"]).path)
    places = {name: str(tmp_path / name) for name in ("checkpoint", "destination")}

    def run(recipe):
        names = {"path": path, "version": 0, "spark": spark, **places}
        exec(recipe, names)
        return names

    by_duckdb, by_polars, feed, stream = re.findall(r"```python\n(.*?)```", PAGE.read_text(), re.DOTALL)
    run(stream)
    shop.sql("update t set v = v + 1 where id = 1")
    assert shop.engine.refresh("m").action == "DIFFERENTIAL"
    run(stream)

    rows, fed = sorted(map(tuple, spark.table("m").collect())), run(feed)
    assert sorted(run(by_duckdb)["rows"]) == sorted(run(by_polars)["rows"]) == rows
    assert net(fed["in_duckdb"]) == net(fed["in_polars"]) == rows
    assert net(spark.read.format("delta").load(places["destination"]).collect()) == rows
