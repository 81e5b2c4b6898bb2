"""A copied or moved warehouse. But for the last test, the metastores are small ones, in the shared JVM."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

import pytest
from py4j.protocol import Py4JJavaError

from integration_tests.session.test_processes import python
from trickle import TrickleError
from trickle.spark.session.metastore import Metastore, transaction
from trickle.spark.session.relocation import follow_move
from trickle.spark.session.settings import METASTORE_URL
from trickle.spark.session.warehouse import Warehouse

OWN, DIR = ".trickle/metastore_db", "spark.sql.warehouse.dir"


class Warehouses:
    def __init__(self, jvm):
        self.jvm = jvm

    def make(self, root, *tables, metastore=OWN, first=None):
        """With no record of its folder, as a first command leaves it, or any command of an older release."""
        (root / ".trickle").mkdir(parents=True)
        url = f"jdbc:derby:{(root / metastore).resolve()}"
        run = self.jvm.java.sql.DriverManager.getConnection(f"{url};create=true").createStatement().execute
        run("create table DBS (NAME varchar(99), DB_LOCATION_URI varchar(4000))")
        run("create table SDS (LOCATION varchar(4000))")
        run(f"insert into DBS values ('default', 'file:{first or root}')")
        for table in tables:
            (root / table).mkdir(parents=True, exist_ok=True)
            run(f"insert into SDS values ('file:{root / table}')")
        with suppress(Py4JJavaError):
            self.jvm.java.sql.DriverManager.getConnection(f"{url};shutdown=true")
        return root

    def open(self, root, **settings):
        follow_move(self.jvm, Warehouse(root), {DIR: str(root), **settings})

    def places(self, root, metastore=OWN):
        with transaction(self.jvm, (root / metastore).resolve()) as opened:
            return {Path(place.removeprefix("file:")) for place in opened.places()}


@pytest.fixture
def houses(engine):
    return Warehouses(engine.spark._jvm)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("copy_file", [shutil.copy2, os.link])
def test_a_copy_takes_what_lay_inside_and_leaves_the_rest(houses, tmp_path, caplog, copy_file):
    (tmp_path / "link").symlink_to(tmp_path / "w")
    outside = tmp_path / "w2/t"
    old = houses.make(tmp_path / "w", "s.db/t", "s.db/left", tmp_path / "link/linked", outside)
    new = shutil.copytree(old, tmp_path / "a co;py%20é", copy_function=copy_file, ignore=lambda *_: ["left"])
    before = contents(old)

    houses.open(new)

    assert houses.places(new) == {new, new / "s.db/t", new / "s.db/left", new / "linked", outside}
    assert contents(old) == before
    assert f"to be read: {old / 's.db/left'}" in caplog.text and f"with {old}: {outside}" in caplog.text


def test_a_move_that_is_cut_short_changes_nothing(houses, tmp_path, monkeypatch):
    old = houses.make(tmp_path / "w", "t", "w/t")
    houses.open(old)
    record = Metastore.record_root

    def cut_short(*arguments):
        record(*arguments)
        raise KeyboardInterrupt

    halfway = old.rename(tmp_path / "halfway")
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Metastore, "record_root", cut_short)
        houses.open(halfway)
    assert houses.places(halfway) == {old, old / "t", old / "w/t"}

    old.mkdir()
    new = halfway.rename(old / "w")
    houses.open(new)
    # As after a kill between the commit and the note of it.
    (new / OWN / "trickle.warehouse").unlink()
    houses.open(new)
    assert houses.places(new) == {new, new / "t", new / "w/t"}


def test_an_empty_warehouse_moves(houses, tmp_path):
    new = houses.make(tmp_path / "w").rename(tmp_path / "moved")

    houses.open(new)

    assert houses.places(new) == {new}


@pytest.mark.parametrize("is_still_set", [True, False])
def test_a_folder_that_was_chosen_for_the_tables_is_no_former_warehouse(houses, tmp_path, is_still_set):
    lake = tmp_path / "lake"
    new = houses.make(tmp_path / "w", lake / "t", first=lake).rename(tmp_path / "moved")

    houses.open(new, **({DIR: str(lake)} if is_still_set else {}))

    assert houses.places(new) == {lake, lake / "t"}


def test_a_relative_folder_for_the_tables_goes_with_the_project(houses, tmp_path, monkeypatch):
    houses.make(tmp_path / "shop/w", tmp_path / "shop/lake/t", first=tmp_path / "shop/lake")
    copy = shutil.copytree(tmp_path / "shop", tmp_path / "copy")
    monkeypatch.chdir(copy)

    houses.open(copy / "w", **{DIR: "./lake"})

    assert houses.places(copy / "w") == {copy / "lake", copy / "lake/t"}


def test_a_copy_may_not_take_over_the_originals_metastore(houses, tmp_path):
    old = houses.make(tmp_path / "shop/w", "t", metastore="../metastore_db")
    new = shutil.copytree(old.parent, tmp_path / "copy") / "w"

    with pytest.raises(TrickleError, match="is a copy of"):
        houses.open(new, **{METASTORE_URL: f"jdbc:derby:{old.parent}/metastore_db"})
    houses.open(new, **{METASTORE_URL: f"jdbc:derby:{new.parent}/metastore_db"})

    assert houses.places(old, "../metastore_db") == {old, old / "t"}
    assert houses.places(new, "../metastore_db") == {new, new / "t"}


SHOP = """
import os, shutil, trickle
from pathlib import Path
from integration_tests.conftest import FAST

def connect(shop):
    return trickle.connect(Path(shop, "warehouse"), spark_conf=FAST | {"spark.driver.memory": "1g"})

def files(shop):
    return {path: path.read_bytes() for path in Path(shop).rglob("*") if path.is_file()}

def add(engine, id):
    assert engine.refresh("s.t").action == "NO_DATA"
    engine.spark.sql(f"insert into s.src values ({id})")
    engine.spark.sql(f"insert into s.parts values ({id}, 'a b:c')")
    assert engine.refresh("s.t").action == "DIFFERENTIAL"
    print([sorted(row.id for row in engine.spark.table(table).collect()) for table in ("s.t", "s.parts")])

with connect("a shop") as engine:
    engine.spark.sql("create schema s")
    engine.spark.sql("create table s.src as select 1 as id")
    engine.spark.sql("create table s.parts using parquet partitioned by (p) as select 1 as id, 'a b:c' as p")
    engine.create_or_replace("s.t", "select id from s.src")
before = files("a shop")

with connect(shutil.copytree("a shop", "100% copy")) as engine:
    add(engine, 2)
    engine.drop("s.t")
    engine.spark.sql("drop schema s cascade")
assert files("a shop") == before

os.rename("a shop", "moved")
with connect("moved") as engine:
    add(engine, 3)
    engine.spark.sql("create table new (id int)")
assert not os.path.exists("a shop")
"""


def test_a_copy_and_a_move_go_on_without_a_recompute(tmp_path):
    with python(SHOP, tmp_path) as process:
        out, said = process.communicate()

    assert (process.returncode, out) == (0, "[[1, 2], [1, 2]]\n[[1, 3], [1, 3]]\n"), said
