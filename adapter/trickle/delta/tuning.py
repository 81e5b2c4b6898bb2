"""Session settings that fit the size of the work. They hold for one refresh, in a session of its own."""

from __future__ import annotations

from trickle.operators.aggregate import Aggregate
from trickle.operators.join import Join
from trickle.operators.keys import MOST_LISTED
from trickle.operators.operator import Grouped, Operator, walk
from trickle.planner.methods.totals import Totals
from trickle.planner.rereads import rereads
from trickle.planner.staging import top_of
from trickle.planner.target import Target
from trickle.spark.java import never_retries
from trickle.spark.lake import Lake
from trickle.storage.compiled import Compiled

#: Below these sizes of all tables together, shuffling costs more than one task, and then compiling costs
#: more than interpreting.
_SMALL_BYTES, _TINY_BYTES = 16 << 20, 1 << 20
#: Up to this size, not even every row with every other is much work.
_FEW_BYTES = 64 << 10
#: With more shuffle partitions than this, adaptive execution is what keeps a small step small.
_FEW_PARTITIONS = 16
FEW_CHANGES = 250_000
PARTITIONS = "spark.sql.shuffle.partitions"

_ALWAYS = {
    # The source of each MERGE is a checkpoint already.
    "spark.databricks.delta.merge.materializeSource": "none",
    # Parquet skips pages by each value of a list up to this length, and otherwise by its extremes.
    "spark.sql.parquet.pushdown.inFilterThreshold": str(MOST_LISTED),
}
# Parquet would decode a column's whole dictionary again for each key and each end of a range.
_FOR_KEYS = {"parquet.filter.dictionary.enabled": "false"}
# Adaptive execution plans again after each shuffle, also in Delta's own queries of its log.
_FIXED_PLANS = {"spark.sql.adaptive.enabled": "false"}
_SMALL = {**_FIXED_PLANS, PARTITIONS: "1", "spark.sql.constraintPropagation.enabled": "false"}
_TINY = {
    "spark.sql.codegen.wholeStage": "false",
    "spark.sql.codegen.factoryMode": "NO_CODEGEN",
    # A broadcast is a job of its own, and sides of one partition each are joined where they are.
    "spark.sql.optimizer.disableHints": "true",
    "spark.sql.autoBroadcastJoinThreshold": "-1",
}


def tune_to_tables(lake: Lake, compiled: Compiled, own_size: int) -> bool:
    """Whether all is small enough for one task. `own_size` is that of the stream table itself."""
    lake.configure(_ALWAYS)
    tables = [table for table in compiled.tables.values() if table]
    if not compiled.analysis or not tables or len(tables) < len(compiled.tables):
        return False
    size = own_size + sum(table.size for table in tables)
    if size > (_FEW_BYTES if any(map(_multiplies, walk(compiled.analysis.root))) else _SMALL_BYTES):
        return False
    lake.configure(_SMALL | (_TINY if size <= _TINY_BYTES else {}))
    return True


def settings_for_change(lake: Lake, rows: int, target: Target) -> dict[str, str]:
    """For applying a change of about so many `rows`. Each join of its steps has a hint already."""
    partitions, rule = lake.setting(PARTITIONS), target.rule
    is_light = rows <= FEW_CHANGES and not any(rereads(rule))
    if not (is_light and partitions.isdigit() and int(partitions) <= _FEW_PARTITIONS):
        return _FOR_KEYS
    # A few keys may stand for very many rows. Delta's MERGE shuffles the table's own.
    regroups = any(isinstance(each, Grouped) for source in rule.root.inputs for each in walk(source))
    is_narrow = rule.key.selective or (isinstance(rule, Totals) and not regroups)
    return _FOR_KEYS | (_SMALL if is_narrow and never_retries(lake.spark) else _FIXED_PLANS)


def _multiplies(operator: Operator) -> bool:
    """Whether it may give far more rows than its inputs have."""
    if not isinstance(operator, Join) or operator.sides[0].links:
        return False
    return not any(isinstance(top := top_of(side), Aggregate) and not top.keys for side in operator.inputs)
