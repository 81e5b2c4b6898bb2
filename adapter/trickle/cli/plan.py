"""`trickle plan`: what `dbt run` would do to each model."""

from __future__ import annotations

import logging
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

import click

from trickle.cli.context import Context, command
from trickle.errors import Code, TrickleError
from trickle.records import ORPHANED, Impact, Method

if TYPE_CHECKING:
    from trickle.cli.projects import Project
    from trickle.engine import Engine

_log = logging.getLogger(__name__)

_NO_SUCH_COLUMN = re.compile("UNRESOLVED_(COLUMN|USING|ROUTINE)|FIELD_NOT_FOUND")


@command()
@click.option(
    "--strict", is_flag=True, help="Exit 1 if a stream table would fail, or stop being incremental."
)
def plan(context: Context, strict: bool) -> None:
    """What `dbt run` would do, from the last `dbt compile`. Changes nothing.

    Table and incremental models are judged too, as if they were stream tables.

    \b
      dbt compile --full-refresh && trickle plan --strict
    """
    if context.project is None:
        raise click.UsageError(
            "`trickle plan` reads a dbt project, and takes neither --warehouse nor --remote."
        )
    impacts = list(_impacts(context.engine, context.project))
    worse = any(each.change == "FAIL" or (each.was_incremental and not each.incremental) for each in impacts)
    context.show(Impact, impacts, ok=not (strict and worse))


def _impacts(engine: Engine, project: Project) -> Iterator[Impact]:
    from trickle.syntax.names import TableName

    live = {TableName.parse(each.table) for each in engine.export(owner=project.owner)}
    for table, materialized, query, configs in project.compiled_models():
        is_released = materialized != "stream_table" and TableName.parse(table) in live
        if not is_released and materialized not in ("stream_table", "table", "incremental"):
            continue
        try:
            found = engine.impact(table, query, **configs)
        except TrickleError as error:
            if error.code not in (Code.MISSING_SOURCE, Code.INVALID_QUERY):
                raise
            # The same run may build the table or the column that it lacks.
            may_come = error.code is Code.MISSING_SOURCE or _NO_SUCH_COLUMN.search(error.cause)
            if materialized == "stream_table" and not may_come:
                name = str(TableName.parse(table))
                yield Impact(name, "FAIL", False, None, Method.FULL, error.cause.partition("\n")[0], 0, ())
            else:
                _log.warning("Cannot be judged against its sources as they are now: %s", error)
            continue
        if is_released:
            reason = f"its model is now materialized as {materialized}"
            found = replace(found, change="RELEASE", incremental=False, method=Method.FULL, reason=reason)
        yield found
    for table in project.orphans(engine):
        (status,) = engine.status(table)
        incremental = status.effective_mode != "FULL"
        yield Impact(table, "ORPHAN", incremental, None, None, ORPHANED, 0, ())
