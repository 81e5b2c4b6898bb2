"""Runs the statements of `trickle sql`."""

from __future__ import annotations

import logging
from collections.abc import Iterator, Sequence

from pyspark.sql import functions

from trickle.engine import Engine
from trickle.errors import Code, TrickleError
from trickle.records import Owner
from trickle.spark.failures import SparkError, translated
from trickle.spark.lake import logged
from trickle.spark.progress import progress_shown
from trickle.syntax.names import quote_name
from trickle.syntax.statements import statements, writes

_log = logging.getLogger(__name__)

_AS_JSON = {
    "ignoreNullFields": "false",
    "timestampFormat": "yyyy-MM-dd'T'HH:mm:ss.SSSSSSXXX",
    "timestampNTZFormat": "yyyy-MM-dd'T'HH:mm:ss.SSSSSS",
}


def split(engine: Engine, text: str) -> list[str]:
    """Here, since the tokenizer takes longer to import than a query to run."""
    return statements(text)


def ask(engine: Engine, statement: str, most: int, owner: Owner | None) -> tuple[list[str], list[str]]:
    """The columns, and up to `most` rows. Each is a JSON object, as Spark can print every type that way."""
    try:
        with logged(statement), translated(), progress_shown(engine.spark, "The statement"):
            frame = engine.spark.sql(statement)
            names, rows = list(_distinct(frame.columns)), []
            if names:
                row = functions.struct(*map(quote_name, names))
                first = frame.toDF(*names).limit(most).select(functions.to_json(row, _AS_JSON))
                rows = [text for (text,) in first.collect()]
    except SparkError as error:
        raise error.explained(Code.SPARK_FAILED, "Mend what Spark names, and try again.") from error
    try:
        for done in engine.refresh_immediate(writer=owner) if writes(statement) else ():
            figures = f"{done.action} +{done.rows_inserted} -{done.rows_deleted}"
            _log.info("%s is IMMEDIATE: %s", done.table, figures)
    except TrickleError as error:
        _log.warning("The write stands, but an IMMEDIATE table was not refreshed: %s", error)
    return names, rows


def _distinct(names: Sequence[str]) -> Iterator[str]:
    """A join's `*` often has a name twice."""
    taken, seen = {name.lower() for name in names}, set[str]()
    for name in names:
        free, number = name, 1
        while free.lower() in (seen if number == 1 else seen | taken):
            number += 1
            free = f"{name}_{number}"
        seen.add(free.lower())
        yield free
