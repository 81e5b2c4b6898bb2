"""The commands that keep running, and shell completion."""

from __future__ import annotations

from collections.abc import Sequence

import click
from click.shell_completion import get_completion_class

from trickle.cli.context import Context, command, main
from trickle.cli.tables import configs_of
from trickle.records import Refresh


@command(creates=True)
@click.option("--once", is_flag=True, help="Refresh what is due, and end: for cron and Airflow.")
@click.option(
    "--metrics-port", type=click.IntRange(0, 65535), help="Serve /metrics and /healthz on this port."
)
@click.option(
    "--set", "chosen", multiple=True, metavar="SETTING=VALUE", help="Overrides the profile's `scheduler`."
)
def serve(context: Context, once: bool, metrics_port: int | None, chosen: Sequence[str]) -> None:
    """Refresh every stream table on its schedule, until SIGTERM.

    On an embedded warehouse, dbt and other commands then use this Spark, and start none of their own.

    \b
      trickle serve --metrics-port 9464 --set max_concurrent_refreshes=2
    """
    from trickle.schedule.settings import Settings

    port = {} if metrics_port is None else {"metrics_port": metrics_port}
    settings = Settings.read(
        {**(context.project.scheduler if context.project else {}), **port, **configs_of(chosen)}
    )
    if once and metrics_port is not None:
        raise click.UsageError("--once ends before anything could scrape its metrics.")
    if not once:
        from trickle.service import serve as service

        service.serve(context.place, settings)
        return
    done, failed = context.beside_engine("trickle.service.serve:refresh_due", settings, context.owner)
    for error in failed:
        click.echo(f"Error: {error}", err=True)
    context.show(Refresh, done, ok=not failed)


@command()
def stop(context: Context) -> None:
    """End the warehouse's kept Spark or server, after the refreshes that are running."""
    from trickle.spark.hosting import reach
    from trickle.spark.hosting.address import Role

    ended = context.placement and reach.stop(context.placement.warehouse)
    said = {Role.KEPT: "The kept Spark has stopped.", Role.SERVER: "The server has stopped."}
    click.echo(said[ended] if ended else "No kept Spark or server was running.", err=True)


@command()
@click.option(
    "-n", "--interval", type=click.FloatRange(0.1), default=2, show_default=True, help="In seconds."
)
def watch(context: Context, interval: float) -> None:
    """A live screen of the tables, their history, graph and health."""
    from trickle.cli.watch import Watch

    Watch(context.engine, context.owner, interval).run()


@main.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
def completions(shell: str) -> None:
    """Print the script that completes commands.

    \b
      eval "$(trickle completions bash)"
    """
    completion = get_completion_class(shell)
    assert completion
    click.echo(completion(main, {}, "trickle", "_TRICKLE_COMPLETE").source())
