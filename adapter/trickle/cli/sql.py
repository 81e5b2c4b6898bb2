"""`trickle sql`: a statement, a script or a prompt."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import suppress
from typing import IO

import click

from trickle.cli.context import Context, command
from trickle.cli.tables import FILE, query_of
from trickle.errors import TrickleError

_MOST_ROWS = 1_000_000


@command(creates=True)
@click.argument("statement", required=False)
@FILE
@click.option(
    "--limit",
    type=click.IntRange(1, _MOST_ROWS),
    default=10_000,
    show_default=True,
    help="The most rows. A table is cut there; JSON and CSV fail.",
)
def sql(context: Context, statement: str | None, file: IO[str] | None, limit: int) -> None:
    """Run SQL on the project's Spark. With no statement, read standard input or open a prompt.

    \b
      trickle sql "select * from analytics.revenue" --format csv
    """
    if statement is None and file is None and sys.stdin.isatty():
        # Spark starts now, and not behind the first statement.
        _ = context.engine
        for text in _typed():
            try:
                _run(context, text, limit)
            except (TrickleError, click.ClickException) as error:
                click.echo(f"Error: {error}", err=True)
            except KeyboardInterrupt:
                click.echo("Cancelled.", err=True)
        return
    if statement is None and file is None:
        file = click.open_file("-", encoding="utf-8-sig")
    text = query_of(statement, file)
    if not text.strip("; \t\r\n"):
        raise click.UsageError("There is no statement to run.")
    _run(context, text, limit)


def _run(context: Context, text: str, limit: int) -> None:
    from trickle.render import Format
    from trickle.render.rows import render_rows
    from trickle.spark.hosting.guest import STATEMENT

    format = Format.named(context.options["format"] or "table")
    for statement in context.beside_engine("trickle.engine.asking:split", text):
        names, rows = context.beside_engine(STATEMENT, statement, limit + 1, context.owner)
        if len(rows) > limit and format is not Format.TABLE:
            raise click.ClickException(f"The result has over {limit:,} rows. Raise --limit, or add a LIMIT.")
        if names:
            click.echo(render_rows(names, rows[:limit], format))
        if len(rows) > limit:
            click.echo(f"Only the first {limit:,} rows are shown. --limit shows more.", err=True)


def _typed() -> Iterator[str]:
    """Each text up to a line that ends in a semicolon. Ctrl-C drops what has been typed."""
    with suppress(ImportError):
        # This gives `input` a history and the arrow keys.
        import readline  # noqa: F401

    click.echo("End each statement with a semicolon. Ctrl-D leaves.", err=True)
    lines: list[str] = []
    while True:
        try:
            lines.append(input("   > " if lines else "sql> "))
        except KeyboardInterrupt:
            lines = []
            click.echo()
        except EOFError:
            return click.echo()
        text = "\n".join(lines).strip()
        if text.lower().rstrip(";") in ("exit", "quit"):
            return None
        if not text.strip(";") or text.endswith(";"):
            lines = []
            yield from [text] if text.strip(";") else []
