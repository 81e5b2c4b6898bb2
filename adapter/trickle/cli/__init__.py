"""The `trickle` command. Spark is loaded only once a command runs, so that `--help` answers at once."""

from trickle.cli import controls, plan, reports, running, sql, tables
from trickle.cli.context import main

__all__ = ["controls", "main", "plan", "reports", "running", "sql", "tables"]
