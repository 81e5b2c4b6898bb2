"""Keeps small files and old versions from piling up. None of it changes a row, so no reader recomputes."""

from __future__ import annotations

import logging

from trickle.delta import writes
from trickle.delta.layout import DELETION_VECTORS
from trickle.delta.stored import Stored
from trickle.spark.failures import SparkError
from trickle.spark.lake import Lake

_log = logging.getLogger(__name__)

#: In refreshes that committed.
_COMPACT_EVERY, _VACUUM_EVERY = 20, 200
_LARGE = 64 << 20
# Only the small files that refreshes add are merged. Merging sorted ones would widen their ranges of keys.
_COMPACTION = {
    "spark.databricks.delta.optimize.minFileSize": str(2 << 20),
    "spark.databricks.delta.optimize.maxFileSize": str(16 << 20),
    # A clustered table ignores the first limit, and would be written whole up to 100 GB.
    "spark.databricks.delta.optimize.clustering.mergeStrategy.minCubeSize.threshold": str(_LARGE),
}


def keep_up(lake: Lake, table: Stored) -> None:
    """To be called after each commit."""
    snapshot, count = table.snapshot, table.frontier.refreshes if table.frontier else 0
    # A catalog that manages a table keeps its upkeep to itself, and Delta would refuse ours.
    if count % _COMPACT_EVERY or snapshot.commits_elsewhere:
        return
    try:
        if count and snapshot.files > _COMPACT_EVERY // 4:
            with lake.configured(_COMPACTION):
                lake.run(f"OPTIMIZE {snapshot.name.sql}")
        # Each recompute leaves a whole copy behind.
        is_copied = table.frontier and table.frontier.reason and not snapshot.small
        if count and (is_copied or count % _VACUUM_EVERY == 0):
            writes.vacuum(lake, snapshot.name)
        # It has grown, or its first build took it for smaller than it is.
        if snapshot.size > _LARGE and DELETION_VECTORS not in snapshot.properties:
            lake.run(writes.set_properties(snapshot.name, {DELETION_VECTORS: "true"}))
    except SparkError as error:
        _log.warning("%s is up to date, but its upkeep failed: %s", snapshot.name, error)
