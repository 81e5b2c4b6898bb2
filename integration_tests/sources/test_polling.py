"""Where only Spark can see the logs, a scheduler lists them all at once."""

import logging

from trickle.delta.polling import polled
from trickle.delta.snapshot import snapshot
from trickle.spark.lake import Lake
from trickle.syntax.names import TableName


def test_only_the_logs_that_have_moved_are_asked(shop, caplog):
    names = [TableName(shop.schema, name) for name in ("quiet", "written", "replaced")]
    for name in names:
        shop.sql(f"create table {name} as select 1 as id")

    def look():
        """The tables that were asked for their history, and the position of each."""
        lake = Lake(shop.spark.newSession(), shares_disk=False)
        caplog.clear()
        with caplog.at_level(logging.DEBUG, "trickle"), polled(lake, names):
            found = [snapshot(lake, name).position for name in names]
        return [name.table for name in names if f"DESCRIBE HISTORY {name.sql}" in caplog.text], found

    _, first = look()
    assert look() == ([], first)

    shop.sql(
        "insert into written values (2)", "drop table replaced", "create table replaced as select 1 as id"
    )
    asked, second = look()
    assert (asked, second[1].version, second[2].id != first[2].id) == (["written", "replaced"], 1, True)
    assert look() == ([], second)
