"""Folders of files: only those that are new, rewritten or deleted are read."""

import os

import pytest

from integration_tests.safety.shop import outcome
from trickle import TrickleError
from trickle.sources import partitions

TOTALS = "select g, count(*) as n, sum(v) as total from t group by g"


@pytest.fixture
def folder(tmp_path):
    (path := tmp_path / "Raw files").mkdir()
    return path


def csv_table(shop, folder, options="", clauses=""):
    columns = "id int, v int, note string, g int"
    shop.sql(
        f"create table t ({columns}) using csv options (header true{options}) {clauses} location '{folder}'"
    )


def save(file, *lines):
    """As a spreadsheet saves it."""
    file.parent.mkdir(parents=True, exist_ok=True)
    header = "id,v,note" if "=" in file.parent.name else "id,v,note,g"
    file.write_text("\r\n".join([header, *lines]), encoding="utf-8-sig")


def refresh(shop, name="m"):
    """Spark itself remembers which files a table had."""
    shop.sql("refresh table t")
    return shop.refresh(name)


def spoil(file):
    """Whoever opens it now will fail. Gives a function that undoes this."""
    content, about = file.read_bytes(), file.stat()

    def write(data):
        file.write_bytes(data)
        os.utime(file, ns=(about.st_atime_ns, about.st_mtime_ns))

    write(b"x\n" * (len(content) // 2) + b"x" * (len(content) % 2))
    return lambda: write(content)


@pytest.mark.sample
def test_files_come_change_and_go(shop, folder):
    first, odd = folder / "monday.csv", folder / "50% + [é] #1 ${x}.csv"
    save(first, "1,10,a,0", "2,20,b,1")
    csv_table(shop, folder)
    shop.deploy("select id, v from t")
    assert (shop.refresh().action, shop.engine.status("m")[0].pending_sources) == ("NO_DATA", ())

    save(odd, "3,30,c,1", "3,30,c,1")
    (status,), (backlog,) = shop.engine.status("m"), shop.engine.pending("m")
    assert (status.pending_sources, len(status.mirrors), backlog.rows) == ((f"{shop.schema}.t",), 1, 2)
    mend = spoil(first)
    done = shop.engine.refresh("m")
    assert (outcome(done), done.reason) == (("DIFFERENTIAL", 2, 0), None)
    mend()

    save(odd, "3,30,c,1", "4,40,d,1")
    first.unlink()
    assert shop.engine.verify("m").ok
    assert outcome(refresh(shop)) == ("DIFFERENTIAL", 1, 3)
    assert shop.engine.verify("m").ran == "query"


def test_a_file_that_is_moved_in_with_an_old_time_counts(shop, folder):
    save(folder / "a.csv", "1,10,a,0")
    csv_table(shop, folder)
    shop.deploy(TOTALS)
    save(folder / "old.csv", "2,20,b,0")
    save(folder / "only a header.csv")
    os.utime(folder / "old.csv", (1e9, 1e9))

    assert outcome(refresh(shop)) == ("DIFFERENTIAL", 1, 1)
    assert refresh(shop).action == "NO_DATA"
    for file in folder.iterdir():
        file.unlink()
    assert outcome(refresh(shop)) == ("DIFFERENTIAL", 0, 1)


@pytest.mark.parametrize("line", ["3,thirty,c,1", "3,30"], ids=["malformed", "half written"])
def test_a_bad_file_fails_by_its_name_and_loses_nothing(shop, folder, line):
    save(folder / "a.csv", "1,10,a,0")
    csv_table(shop, folder)
    shop.deploy("select id, v from t")
    save(folder / "b.csv", "2,20,b,1")
    save(folder / "bad.csv", line)

    with pytest.raises(TrickleError, match=r"(?s)bad\.csv.*PERMISSIVE"):
        shop.engine.refresh("m")
    assert shop.rows() == [(1, 10)]
    save(folder / "bad.csv", "3,30,c,1")
    assert outcome(refresh(shop)) == ("DIFFERENTIAL", 2, 0)


def test_a_table_s_own_mode_stands(shop, folder):
    save(folder / "a.csv", "1,10,a,0")
    csv_table(shop, folder, ", mode 'DROPMALFORMED'")
    shop.deploy("select id, v from t")
    shop.deploy("select id from t", "ids")
    save(folder / "b.csv", "2,twenty,b,1")

    assert (refresh(shop).action, outcome(refresh(shop, "ids"))) == ("NO_DATA", ("DIFFERENTIAL", 1, 0))


@pytest.mark.parametrize("format", ["parquet", "orc", "json", "csv"])
@pytest.mark.parametrize("shares_disk", [True, False], ids=["listed here", "listed by Spark"])
def test_a_folder_is_followed_by_its_path(shop, folder, monkeypatch, format, shares_disk):
    def add(first):
        rows = shop.spark.sql(f"select id, 'a b:' || id % 2 as p from range({first}, {first + 2})")
        rows.write.partitionBy("p").save(str(folder), format, "append")

    monkeypatch.setattr(type(shop.engine._opened), "shares_disk", shares_disk)
    add(0)
    shop.deploy(f"select * from {format}.`{folder}`")
    assert shop.refresh().action == "NO_DATA"

    add(2)
    next(folder.glob("p=*0/part-*")).unlink()
    assert shop.refresh().action == "DIFFERENTIAL"
    assert len(shop.rows()) == 3


def test_partitions_count_once_the_catalog_has_them(shop, folder):
    def advice():
        checks = [each.detail for each in shop.engine.health() if each.check == "partitions"]
        return [repair in each for each in (*checks, " ".join(each.remedy for each in shop.engine.why("m")))]

    repair = f"MSCK REPAIR TABLE {shop.schema}.t"
    save(folder / "g=0/a.csv", "1,10,a")
    csv_table(shop, folder, clauses="partitioned by (g)")
    shop.sql(repair)
    shop.deploy(TOTALS)
    save(folder / "g=1/a.csv", "2,20,b")
    assert (refresh(shop).action, advice()) == ("NO_DATA", [True, True])

    shop.sql(repair, "alter table t add partition (g = 5)")
    done = refresh(shop)
    assert (outcome(done), done.reason, advice()) == (("DIFFERENTIAL", 1, 0), None, [False, False])
    # The same file, under another value.
    shop.sql(
        "alter table t drop partition (g = 1)", f"alter table t add partition (g = 7) location '{folder}/g=1'"
    )
    assert outcome(refresh(shop)) == ("DIFFERENTIAL", 1, 1)


def test_new_options_have_every_file_read_again(shop, folder):
    save(folder / "a.csv", "1,10,none,0")
    csv_table(shop, folder)
    shop.deploy("select id, note from t")
    shop.sql("drop table t")
    csv_table(shop, folder, ", nullValue 'none'")

    assert outcome(refresh(shop)) == ("DIFFERENTIAL", 1, 1)


def test_readers_in_two_time_zones_share_no_mirror(shop, folder):
    (folder / "a.csv").write_text("2024-01-01 12:00:00\n")
    shop.sql(f"create table t (at timestamp) using csv location '{folder}'")
    shop.deploy("select unix_seconds(at) as at from t")
    shop.spark.conf.set("spark.sql.session.timeZone", "Asia/Tokyo")
    try:
        shop.deploy("select unix_seconds(at) as at from t", "east")
    finally:
        shop.spark.conf.set("spark.sql.session.timeZone", "UTC")

    assert shop.rows("m")[0][0] - shop.rows("east")[0][0] == 9 * 3600


def test_a_hive_table_and_names_that_need_mapping(shop):
    shop.sql("create table t (`the id` int, code char(3)) stored as parquet", "insert into t values (1, 'a')")
    shop.deploy("select `the id`, code, code = 'a  ' as is_a from t")
    shop.sql("insert into t values (2, 'b')")

    assert outcome(refresh(shop)) == ("DIFFERENTIAL", 1, 0)


def test_a_cached_table_keeps_its_rows_and_its_mirror_gains_awkward_columns(shop, folder):
    columns = "id, timestamp_ntz '2024-01-01 00:00' as at, id as `Order Date`"
    shop.sql(f"create table t using parquet location '{folder}' as select {columns} from range(0, 3, 1, 1)")
    shop.deploy("select id from t")
    shop.sql("cache table t")
    assert (shop.refresh().action, len(shop.rows())) == ("NO_DATA", 3)
    shop.sql("uncache table t")

    shop.deploy("select at, `Order Date` as day from t", "second")
    assert shop.refresh().action == "NO_DATA"


def test_a_query_that_names_its_files_reads_the_source_itself(shop, folder):
    save(folder / "a.csv", "1,10,a,0")
    csv_table(shop, folder, ", mode 'failfast'")
    shop.deploy("select id from t")
    shop.engine.create_or_replace("named", "select input_file_name() as file from t", audit_columns="file")

    assert shop.sql("from named")[0]["file"].endswith("/a.csv")


def test_a_folder_that_moves_to_another_partition_takes_its_value(shop, folder):
    for id, name in enumerate("zab"):
        save(folder / name / "rows.csv", f"{id},0,,0")
    shop.sql(
        "create table t (id int, v int, note string, g int, age string) using csv options (header true) "
        "partitioned by (age)"
    )
    for age, name in (("old", "z"), ("new", "a")):
        shop.sql(f"alter table t add partition (age = '{age}') location '{folder / name}'")
    shop.deploy("select id, age from t")

    for age, name in (("old", "a"), ("new", "b")):
        shop.sql(f"alter table t partition (age = '{age}') set location '{folder / name}'")
    refresh(shop)

    assert shop.rows() == [(1, "old"), (2, "new")]


@pytest.mark.parametrize("has_java", [True, False], ids=["from the catalog", "by halves"])
def test_two_partitions_swap_their_folders(shop, folder, monkeypatch, has_java):
    monkeypatch.setattr(partitions, "has_java", lambda spark: has_java)
    for g in range(3):
        save(folder / f"g={g}/a.csv", f"{g},0,")
    csv_table(shop, folder, clauses="partitioned by (g)")
    shop.sql("msck repair table t")
    shop.deploy("select id, g from t")

    for g, other in ((0, 2), (2, 0)):
        shop.sql(f"alter table t partition (g = {g}) set location '{folder}/g={other}'")
    refresh(shop)
    assert shop.rows() == [(0, 2), (1, 1), (2, 0)]

    save(folder / "g=3/a.csv", "3,0,")
    shop.sql("msck repair table t")
    spoil(folder / "g=1/a.csv")
    assert outcome(shop.engine.refresh("m")) == ("DIFFERENTIAL", 1, 0)


def test_files_beside_new_partitions_no_longer_count(shop, folder):
    shop.spark.range(1).write.parquet(str(folder), "append")
    shop.deploy(f"select id from parquet.`{folder}`")
    shop.spark.range(5, 6).write.parquet(str(folder / "day=1"))

    shop.refresh()

    assert shop.rows() == [(5,)]


@pytest.mark.parametrize(
    ("query", "rows"),
    [
        ("select count(*) as n from t", [(2,)]),
        ("with c as (from t) select id from c union all select v from c", [(1,), (10,), (20,)]),
        ("select length(note) as n from t", [(3,), (4,)]),
    ],
    ids=["no column", "two scans", "too long"],
)
def test_what_no_copy_would_give_is_recomputed(shop, folder, query, rows):
    save(folder / "a.csv", "1,10,abcd,0")
    options = f"options (header true, mode 'DROPMALFORMED') location '{folder}'"
    shop.sql(f"create table t (id int, v int, note char(3), g int) using csv {options}")
    shop.deploy(query)
    save(folder / "b.csv", "two,20,b,1")

    assert refresh(shop).action == "FULL"
    assert shop.rows() == rows
