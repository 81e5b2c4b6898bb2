"""What one commit does to a table, found by comparing rows that should be there with rows that are."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

from sqlglot import exp

from trickle.operators.interval import Change, RecomputeError, Steps
from trickle.operators.keys import Within
from trickle.operators.operator import Columns
from trickle.operators.weights import WEIGHT, by_row, netted, repeated, weighted
from trickle.syntax.expressions import Operand, all_of, call, identity, node_of, null, read_value, sql
from trickle.syntax.nodes import PLACE, Column, Names, Node
from trickle.syntax.query import Query, union_all
from trickle.syntax.types import BIGINT, BOOLEAN, INT

#: The alias of the table in `Edit.condition`.
TARGET, SOURCE = "_target", "_source"
#: How many copies of a row the table should have, and how many it has.
WANTED, STORED = Column("_wanted", BIGINT), Column("_stored", BIGINT)
_LOSES, _LEADS, _NTH = Column("_loses", BOOLEAN), Column("_leads", BOOLEAN), Column("_nth", INT)


@dataclass(frozen=True)
class Edit:
    """Deletes every row that agrees in `match` with a row of negative weight, and inserts the others.

    That is exact for bags: where only some of the matching rows go, the survivors are inserted again.
    """

    rows: Query
    #: The real difference, without the survivors: as weighted rows, and counted.
    changes: Query
    inserted: int
    deleted: int
    match: Columns = ()
    #: Holds every row that is deleted.
    within: Within | None = None
    #: If given, it deletes the rows at these values of PLACE and no others, and `rows` has only the inserts.
    places: Query | None = None

    def applied_to(self, stored: Query) -> Query:
        """The whole table after the edit."""
        if self.places:
            return repeated(netted(union_all(weighted(stored), self.changes)), WEIGHT).pick(stored.columns)
        inserts = self.rows.where(sql("w > 0", w=WEIGHT)).pick(stored.columns)
        return union_all(self.against_deletes("anti", stored), inserts)

    def against_deletes(self, join: str, stored: Query) -> Query:
        """The `stored` rows that it deletes, by a semi join; or those that stay, by an anti join."""
        copies = {replace(column, name=f"_gone{at}"): column for at, column in enumerate(self.match)}
        same = all_of(sql("a <=> b", a=a, b=b) for a, b in copies.items())
        return stored.join(join, self.rows.where(sql("w < 0", w=WEIGHT)).select(copies), same)

    def as_change(self, names: Mapping[Column, str], fresh: Names) -> Change:
        """What the table's feed will show."""
        copies = {fresh.copy(column): column for column in names}
        rows = self.changes.select({**copies, WEIGHT: WEIGHT})
        columns = {names[column]: copy for copy, column in copies.items()}
        return Change(rows, columns, not self.deleted, self.inserted + self.deleted)

    def condition(self, names: Mapping[Column, str]) -> Node:
        """Whether a row of `rows` deletes a row of the table. Its literal ranges let Delta skip files."""

        def stored(column: Column) -> Node:
            return read_value(names[column], column.type, TARGET)

        def own(column: Column) -> Node:
            """The table may have a column of the same name."""
            return exp.column(column.name, SOURCE)

        same = [sql("t <=> s", t=stored(column), s=own(column)) for column in self.match]
        bounds = self.within.bounds(stored) if self.within else []
        return all_of([sql("w < 0", w=own(WEIGHT)), *same, *bounds])


def counted_as(rows: Query, wanted: Operand, stored: Operand) -> Query:
    """`rows` as entries for `tally`."""
    counts = {c: sql("cast(n as bigint)", n=n) for c, n in ((WANTED, wanted), (STORED, stored))}
    return rows.extend(counts).pick((*(c for c in rows.columns if c is not WEIGHT), WANTED, STORED))


def tally(columns: Columns, *entries: Query) -> Query:
    """Each distinct row once, with WANTED and STORED."""
    return by_row(union_all(*entries), columns, {c: call("sum", c) for c in (WANTED, STORED)})


def compared(new: Query, stored: Query, stamps: Collection[Column] = ()) -> Query:
    """The tally of `new` against `stored`. A row that is there already keeps its `stamps`.

    Where the stored rows have a PLACE, the tally has that of one copy.
    """
    place = {PLACE: call("max", PLACE)} if PLACE in stored.columns else {}
    totals = {**{c: call("sum", c) for c in (WANTED, STORED)}, **place}
    entries = counted_as(new.extend({PLACE: null(BIGINT)}) if place else new, 1, 0), counted_as(stored, 0, 1)
    if not stamps:
        return by_row(union_all(*entries), new.columns, totals)
    # Each copy of a row has stamps of its own, so the nth new copy stands for the nth stored one.
    alike = [sql("x is null", x=c) if c in stamps else identity(c, c.type) for c in new.columns]
    nth = over(call("row_number"), alike, node_of(WANTED))
    numbered = union_all(*(side.extend({_NTH: nth}) for side in entries))
    return numbered.group([*alike, _NTH], {**{c: call("max_by", c, STORED) for c in new.columns}, **totals})


def settle(
    steps: Steps, counts: Query, match: Columns, within: Within | None, is_unique: bool = False
) -> Edit | None:
    """The edit that a tally calls for. With a stored row, it must hold all that agree with it in `match`.

    With `is_unique`, no two rows of the table agree in `match`, before the edit or after it.
    """
    columns = tuple(column for column in counts.columns if column not in (WANTED, STORED))
    keys, surplus = [node_of(column) for column in match], sql("s - w", s=STORED, w=WANTED)
    marked = counts.extend(
        {
            _LOSES: sql("m > 0", m=over(call("max", surplus), keys, surplus)),
            _LEADS: sql("n = 1", n=over(call("row_number"), keys, surplus)),
        }
    )
    if is_unique or (set(match) == set(columns) and all(column.type.plain for column in columns)):
        marked = counts.extend({_LOSES: sql("d > 0", d=surplus), _LEADS: exp.true()})
    copies = sql("case when l then w else w - s end", l=_LOSES, w=WANTED, s=STORED)
    kept, (inserted, deleted, written, fewest) = steps.summed(
        "difference",
        marked.where(sql("l or d < 0", l=_LOSES, d=surplus)),
        sql("sum(greatest(-d, 0))", d=surplus),
        sql("sum(greatest(d, 0))", d=surplus),
        call("sum", copies),
        call("min", WANTED),
    )
    if fewest < 0:
        raise RecomputeError("a change deletes a row that the table does not hold")
    inserts = weighted(repeated(kept, copies).pick(columns))
    changes = kept.where(sql("d <> 0", d=surplus)).extend({WEIGHT: sql("-d", d=surplus)})
    changes = replace(changes.pick((*columns, WEIGHT)), size=inserted + deleted)
    if not deleted:
        return Edit(replace(inserts, size=written), changes, inserted, 0) if inserted else None
    deletes = weighted(kept.where(sql("a and b", a=_LOSES, b=_LEADS)).pick(columns), -1)
    rows = replace(union_all(deletes, inserts), size=written + deleted)
    return Edit(rows, changes, inserted, deleted, match, within)


def over(function: Node, keys: list[Node], largest_first: Node) -> Node:
    order = exp.Order(expressions=[exp.Ordered(this=largest_first, desc=True, nulls_first=False)])
    return exp.Window(this=function, partition_by=keys, order=order, over="OVER")
