"""The commands that only read."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from typing import IO

import click

from trickle.cli.context import Context, command, main
from trickle.cli.tables import CONFIG, FILE, configs_of, query_of
from trickle.errors import TrickleError
from trickle.records import (
    Alert,
    Backlog,
    Dependency,
    Diagnosis,
    Diamond,
    Explanation,
    Export,
    Finding,
    HistoryEntry,
    Impact,
    Recommendation,
    Statistics,
    Status,
    Summary,
    Verdict,
    Verification,
    Worker,
)

_log = logging.getLogger(__name__)
_ANY_TABLE = click.argument("table", required=False)


@command()
@_ANY_TABLE
def status(context: Context, table: str | None) -> None:
    """Where each stream table stands."""
    context.show(Status, context.engine.status(context.table_if(table), owner=context.owner))


main.add_command(status, "list")


@command()
@_ANY_TABLE
@click.option("--limit", type=click.IntRange(1), default=20, show_default=True)
def history(context: Context, table: str | None, limit: int) -> None:
    """Refreshes, newest first, failed ones too."""
    context.show(HistoryEntry, context.engine.history(context.table_if(table), limit=limit))


@command()
def health(context: Context) -> None:
    """Run the health checks."""
    context.show_checks(context.engine.health(owner=context.owner))


@command()
def cdc(context: Context) -> None:
    """Check that each table can still read its sources' changes."""
    context.show_checks(context.engine.check_cdc_health(owner=context.owner))


@command()
@_ANY_TABLE
@click.option("--warn-seconds", type=click.FloatRange(0), default=600, show_default=True)
@click.option("--error-seconds", type=click.FloatRange(0), default=1800, show_default=True)
def freshness(context: Context, table: str | None, **limits: float) -> None:
    """Check how long pending changes have waited."""
    context.show_checks(
        context.engine.check_freshness(context.table_if(table), owner=context.owner, **limits)
    )


@command()
@click.argument("table")
@click.option("--analyze", is_flag=True, help="Run the steps, short of writing, and measure each.")
def explain(context: Context, table: str, analyze: bool) -> None:
    """How a table is maintained: method, key, stages, operators and the SQL of its next refresh."""
    context.show(Explanation, [context.engine.explain(context.table(table), analyze=analyze)])


@command()
@_ANY_TABLE
def stats(context: Context, table: str | None) -> None:
    """Each table's history added up, with how much its differential refreshes save."""
    context.show(Statistics, context.engine.statistics(context.table_if(table), owner=context.owner))


@command()
@_ANY_TABLE
def pending(context: Context, table: str | None) -> None:
    """The commits and rows that wait in each source."""
    context.show(Backlog, context.engine.pending(context.table_if(table), owner=context.owner))


@command()
@_ANY_TABLE
def diagnose(context: Context, table: str | None) -> None:
    """Each table's last five failures, with what mends them."""
    context.show(Diagnosis, context.engine.diagnose(context.table_if(table), owner=context.owner))


@command()
@_ANY_TABLE
def recommend(context: Context, table: str | None) -> None:
    """Advice on mode, schedule and the clustering of sources, from what refreshes have cost."""
    context.show(Recommendation, context.engine.recommend(context.table_if(table), owner=context.owner))


@command()
def summary(context: Context) -> None:
    """All the tables in one line. Exits 1 if one is suspended."""
    found = context.engine.summary(owner=context.owner)
    context.show(Summary, [found], ok=found.status != "CRITICAL")


@command()
def workers(context: Context) -> None:
    """The scheduler, and the refreshes that are running."""
    context.show(Worker, context.engine.workers(owner=context.owner))


@command()
def diamonds(context: Context) -> None:
    """The tables that reach a source by two paths."""
    context.show(Diamond, context.engine.diamonds(owner=context.owner))


@command()
@click.option("--limit", type=click.IntRange(1), default=20, show_default=True)
def alerts(context: Context, limit: int) -> None:
    """What the scheduler has raised, newest first."""
    context.show(Alert, context.engine.alerts(limit=limit))


@command()
@click.argument("table")
def why(context: Context, table: str) -> None:
    """Why a table is stale, failing or slow, and what mends it."""
    context.show(Finding, context.engine.why(context.table(table)))


@command()
@_ANY_TABLE
def verify(context: Context, table: str | None) -> None:
    """Compare tables with their queries, run in full."""
    names = (
        [context.table(table)]
        if table
        else [each.table for each in context.engine.graph(owner=context.owner)]
    )
    results = [context.engine.verify(name) for name in names]
    context.show(Verification, results, ok=all(result.ok for result in results))


@command()
@click.argument("query", required=False)
@FILE
@CONFIG
def validate(context: Context, query: str | None, file: IO[str] | None, configs: Sequence[str]) -> None:
    """How a query would be maintained. Creates nothing."""
    text, given = query_of(query, file), configs_of(configs)
    context.show(Verdict, [context.engine.validate(text, **given)])


@command()
@_ANY_TABLE
def export(context: Context, table: str | None) -> None:
    """Each table's query and configs, upstream first."""
    context.show(Export, context.engine.export(context.table_if(table), owner=context.owner))


@command()
@click.option(
    "--as", "shape", type=click.Choice(["tree", "mermaid", "dot"]), default="tree", show_default=True
)
def graph(context: Context, shape: str) -> None:
    """Which table reads which."""
    from trickle.render import graph

    tables = context.engine.graph(owner=context.owner)
    if context.options["format"]:
        context.show(Dependency, tables)
    else:
        click.echo({"tree": graph.as_tree, "mermaid": graph.as_mermaid, "dot": graph.as_dot}[shape](tables))


@command()
@click.option("--strict", is_flag=True, help="Exit 1 if a stream table would stop being incremental.")
def plan(context: Context, strict: bool) -> None:
    """What `dbt run` would do, from the last `dbt compile`. Changes nothing.

    Table and incremental models are judged too, as if they were stream tables.
    """
    if context.project is None:
        raise click.UsageError(
            "`trickle plan` reads a dbt project, and takes neither --warehouse nor --remote."
        )
    impacts = []
    for table, query, configs in context.project.compiled_models():
        try:
            impacts.append(context.engine.impact(table, query, **configs))
        except TrickleError as error:
            _log.warning("Cannot be judged before its sources are built: %s", error)
    worse = any(each.was_incremental and not each.incremental for each in impacts)
    context.show(Impact, impacts, ok=not (strict and worse))
