"""Follows a source across commits that gave it other columns."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from itertools import islice

from trickle.delta.commits import Commit
from trickle.delta.snapshot import Snapshot
from trickle.frontier import Frontier

# Delta refuses a feed across a column that was dropped or retyped, even one that is not read.
_ACROSS = "spark.databricks.delta.changeDataFeed.unsafeBatchReadOnIncompatibleSchemaChanges.enabled"


def bearing_on(table: Snapshot, commits: Iterable[Commit], columns: Collection[str]) -> list[Commit]:
    """Those that may have changed something for a reader of `columns`."""
    return [each for each in commits if each.changes_data and not _spares(table, each, columns)]


def only_of(feed: str, commits: Collection[Commit], bearing: Collection[Commit]) -> str:
    """The FROM item `feed`, less the `commits` that are passed over. Delta opens none of their files."""
    wanted = {commit.version for commit in bearing}
    passed = [str(each.version) for each in commits if each.changes_data and each.version not in wanted]
    return f"(SELECT * FROM {feed} WHERE _commit_version NOT IN ({', '.join(passed)}))" if passed else feed


def feed_settings(table: Snapshot, versions: range) -> dict[str, str]:
    """To read only columns that `Commit.breaks` has followed from before `versions` to the present."""
    return {_ACROSS: "true"} if any(commit.reshapes for commit in table.since(versions[0]) or ()) else {}


def _spares(table: Snapshot, commit: Commit, columns: Collection[str]) -> bool:
    frontier = Frontier.loads(commit.metadata)
    if not (frontier and frontier.keeps(columns)) or frontier.read_version is None or commit.actions.gain:
        return False
    # The promise is about the version that was read. Someone else may have written since.
    count = commit.version - 1 - frontier.read_version
    between = list(islice(table.log.back_from(commit.version - 1), max(count, 0)))
    return len(between) == count and not any(each.changes_data or each.reshapes for each in between)
