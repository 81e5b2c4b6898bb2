"""What every command shares: where the tables are, the output format, and how errors end it."""

from __future__ import annotations

import functools
import logging
import pkgutil
import shutil
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from difflib import get_close_matches
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import click

from trickle.errors import Code, TrickleError
from trickle.records import Check, Owner, Severity

if TYPE_CHECKING:
    from trickle.cli.projects import Project
    from trickle.engine import Engine
    from trickle.spark.hosting.guest import Guest
    from trickle.spark.session.settings import Placement

_PLACE_OPTIONS: dict[str, dict[str, Any]] = {
    "warehouse": {
        "type": click.Path(file_okay=False),
        "help": "An embedded warehouse, in place of a dbt project's.",
    },
    "remote": {"metavar": "URL", "help": "A Spark Connect server, in place of a dbt project's."},
    "project-dir": {
        "type": click.Path(file_okay=False),
        "help": "The dbt project. By default, the one around here.",
    },
    "profiles-dir": {"type": click.Path(file_okay=False), "help": "Where profiles.yml is."},
    "target": {"help": "The profile's target."},
    "state-schema": {"help": "With --warehouse or --remote, the state schema. [default: trickle]"},
    "format": {
        "type": click.Choice(["table", "json", "csv"], case_sensitive=False),
        "help": "[default: table]",
    },
    "debug": {"is_flag": True, "default": None, "help": "Log each statement, and show Spark's own errors."},
}


@dataclass
class Context:
    options: Mapping[str, Any]
    #: Whether the command may start a new warehouse. For any other, a missing folder is a mistyped one.
    creates: bool = False
    _opened: ExitStack = field(default_factory=ExitStack)
    _guests: ExitStack = field(default_factory=ExitStack)

    @functools.cached_property
    def project(self) -> Project | None:
        options = self.options
        if options["warehouse"] or options["remote"]:
            return None
        start = Path(options["project_dir"] or ".").resolve()
        root = next((each for each in (start, *start.parents) if (each / "dbt_project.yml").is_file()), None)
        if root is None:
            raise click.UsageError("Run this in a dbt project, or give --warehouse or --remote.")
        from trickle.cli.projects import Project

        return Project(root, options["profiles_dir"], options["target"])

    @property
    def owner(self) -> Owner | None:
        return self.project.owner if self.project else None

    @property
    def place(self) -> Mapping[str, Any]:
        given = {
            key: self.options[key] for key in ("warehouse", "remote", "state_schema") if self.options[key]
        }
        return self.project.place if self.project else given

    @functools.cached_property
    def placement(self) -> Placement | None:
        """None for a Spark Connect server."""
        from trickle.spark.session.settings import Placement

        place = self.place
        return (
            None if place.get("remote") else Placement.of(place["warehouse"], place.get("master"), self._conf)
        )

    @functools.cached_property
    def engine(self) -> Engine:
        """Where another process runs Spark, the engine is there, and this one never imports PySpark."""
        from trickle.spark.hosting.guest import HostedEngine
        from trickle.spark.hosting.lifetime import keep_seconds

        if (folder := self.options["warehouse"]) and not self.creates and not Path(folder).is_dir():
            raise click.UsageError(f"There is no warehouse at {folder}.")
        schema = self.place.get("state_schema", "trickle")
        if guest := self._guest(keep_seconds(self.project.keep_warm if self.project else None)):
            hosted = HostedEngine(guest, schema, rejoin=functools.partial(self._guest, None))
            return cast("Engine", self._opened.enter_context(hosted))
        from trickle.engine import connect

        return self._opened.enter_context(connect(**self.place))

    def beside_engine(self, function: str, *arguments: object) -> Any:
        """Calls `module:function` with the engine first, in the process that has it."""
        from trickle.spark.hosting.guest import HostedEngine

        engine: object = self.engine
        if isinstance(engine, HostedEngine):
            return engine.call(function, *arguments)
        return pkgutil.resolve_name(function)(engine, *arguments)

    @property
    def _conf(self) -> dict[str, str]:
        from trickle.spark.session.settings import as_text

        return as_text(self.place.get("spark_conf") or {})

    def _guest(self, keep_seconds: int | None) -> Guest | None:
        from trickle.spark.hosting.reach import reach

        guest = reach(self.placement, self._conf, keep_seconds) if self.placement else None
        if guest:
            self._guests.callback(guest.close)
            if self.project:
                self.project.remember_in(guest.address)
        return guest

    def table(self, name: str) -> str:
        """`name` is `schema.table`; or, where that is enough, a model's name or a table's alone."""
        if "." in name:
            return name
        statuses = self.engine.status(owner=self.owner)
        found = [s.table for s in statuses if s.model == name] or [
            s.table for s in statuses if s.table.endswith(f".{name.lower()}")
        ]
        if len(found) == 1:
            return found[0]
        known = found or get_close_matches(
            name, [s.model or s.table.rpartition(".")[2] for s in statuses], n=1
        )
        hint = f"Did you mean {' or '.join(known)}?" if known else "`trickle status` lists the stream tables."
        raise TrickleError(
            Code.UNKNOWN_TABLE, f"{'Several' if found else 'No'} stream tables have this name", hint, name
        )

    @contextmanager
    def suggesting(self) -> Iterator[None]:
        """Gives the error for a mistyped `schema.table` the nearest name."""
        try:
            yield
        except TrickleError as error:
            if error.code is Code.UNKNOWN_TABLE and error.table and "." in error.table:
                known = [each.table for each in self.engine.export()]
                if meant := get_close_matches(error.table, known, n=1, cutoff=0.8):
                    error.hint = f"Did you mean {meant[0]}?"
            raise

    def table_if(self, name: str | None) -> str | None:
        return self.table(name) if name else None

    def show(self, kind: type[Any], records: Sequence[Any], ok: bool = True) -> None:
        from trickle.render import Format, render

        width = shutil.get_terminal_size().columns if sys.stdout.isatty() else None
        click.echo(render(kind, records, Format.named(self.options["format"] or "table"), width))
        if not ok:
            raise click.exceptions.Exit(1)

    def show_checks(self, checks: Sequence[Check]) -> None:
        self.show(Check, checks, ok=all(check.severity is not Severity.ERROR for check in checks))

    def close(self) -> None:
        with self._guests:
            self._opened.close()


def _with_place_options(function: Callable[..., None]) -> Callable[..., None]:
    for name, settings in reversed(_PLACE_OPTIONS.items()):
        function = click.option(f"--{name}", **settings)(function)
    return function


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(package_name="dbt-trickle")
@_with_place_options
def main(**options: Any) -> None:
    """Stream tables on Spark and Delta Lake.

    In a dbt project, commands cover its profile's target. With --warehouse or --remote they cover every
    stream table there. The exit status is 1 for a failed check or refresh, and 2 for wrong usage.

    \b
      trickle status
      trickle why revenue
      trickle refresh shop.revenue --warehouse ./warehouse --format json
    """


def command(
    group: click.Group = main, name: str | None = None, creates: bool = False
) -> Callable[[Callable[..., None]], click.Command]:
    """A command whose first argument is a `Context`.

    The shared options may stand before or after its name.
    """

    def register(function: Callable[..., None]) -> click.Command:
        @functools.wraps(function)
        def run(**given: Any) -> None:
            before = click.get_current_context().find_root().params
            context = Context({key: given.pop(key) or value for key, value in before.items()}, creates)
            try:
                with (
                    _logged_to_stderr(bool(context.options["debug"])),
                    closing(context),
                    context.suggesting(),
                ):
                    function(context, **given)
            except TrickleError as error:
                if context.options["debug"]:
                    raise
                raise click.ClickException(str(error)) from None

        return group.command(name)(_with_place_options(run))

    return register


@contextmanager
def _logged_to_stderr(debug: bool) -> Iterator[None]:
    logger, handler = logging.getLogger("trickle"), logging.StreamHandler(sys.stderr)
    before = logger.level, logger.propagate
    logger.addHandler(handler)
    # A server lowers the logger's level for the sake of its guests.
    for each in (logger, handler):
        each.setLevel(logging.DEBUG if debug else logging.INFO)
    # dbt's libraries give the root logger a handler of their own.
    logger.propagate = False
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(before[0])
        logger.propagate = before[1]
