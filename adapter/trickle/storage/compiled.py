"""A definition that has been checked and, as far as that goes, resolved into operators."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from trickle.config import Mode
from trickle.frontier import Lineage
from trickle.operators.interval import Steps, rows_at
from trickle.operators.operator import derived
from trickle.planner.analysis import Analysis, Sources, clocks_of, sources_of
from trickle.planner.fingerprint import digest
from trickle.planner.fixpoint import Fixpoint
from trickle.planner.target import Plan
from trickle.sql.catalog import Schema
from trickle.storage.definition import Definition
from trickle.storage.marks import Marks
from trickle.storage.protocols import Version
from trickle.syntax.expressions import read_value
from trickle.syntax.names import TableName
from trickle.syntax.nodes import Column, Names, Verbatim
from trickle.syntax.query import Query


@dataclass(frozen=True, eq=False)
class Compiled:
    definition: Definition
    schema: Schema
    #: None if the query can only be run as it is written, at whatever versions are then the latest.
    analysis: Analysis | None
    #: What in the query itself rules out an incremental refresh.
    refusal: str | None
    #: Each source as it is to be read; None for one that is not Delta, and has no mirror.
    tables: Mapping[TableName, Version | None]
    views: Mapping[TableName, str]
    fingerprint: str
    #: For a member of a cycle: the whole cycle, and a mark of each member as it was found.
    fixpoint: Fixpoint | None = None
    members: Mapping[str, str] = field(default_factory=dict)
    #: Of what decides its result from outside its text.
    marks: Marks = field(default_factory=dict)
    #: The tables and views behind it that have only a part of their rows, for now.
    partial: Collection[TableName] = ()
    #: What it took to find the changes of its sources, where the user should know.
    notes: tuple[str, ...] = ()
    #: The plan that was last made of it, under all that it was made from.
    plans: dict[str, Plan] = field(default_factory=dict)

    @property
    def reasons(self) -> tuple[str, ...]:
        """Why every refresh is a recompute."""
        chosen = "refresh_mode is FULL" if self.definition.config.refresh_mode is Mode.FULL else None
        members = ", ".join(map(str, self.fixpoint.members)) if self.fixpoint else ""
        circular = members and f"it is in the cycle of {members}"
        plain = ", ".join(str(name) for name, version in self.tables.items() if not version)
        is_why = plain and not (chosen or self.refusal)
        uncopied = f"what it reads of {plain} cannot be copied into a Delta table" if is_why else None
        return tuple(filter(None, (chosen, self.refusal, circular, uncopied)))

    @property
    def reason(self) -> str | None:
        return "; ".join(self.reasons) or None

    @property
    def stamps(self) -> frozenset[Column]:
        """The columns that say when a row was written."""
        return self.analysis.volatility.stamps if self.analysis and not self.refusal else frozenset()

    @property
    def lineage(self) -> Lineage | None:
        return self.analysis.lineage if self.analysis and not self.fixpoint else None

    @property
    def is_refused(self) -> bool:
        """Whether its `refresh_mode` asks for more than the query allows."""
        is_demanded = self.definition.config.refresh_mode in (Mode.DIFFERENTIAL, Mode.IMMEDIATE)
        return is_demanded and self.refusal is not None

    @property
    def repeatable(self) -> bool:
        return self.refusal is None and all(self.tables.values())

    @property
    def functions(self) -> Mapping[str, str]:
        """A digest of each function written in SQL that it calls, and its `marks`."""
        bodies = (item for each in self._analyses for item in each.context.functions.items())
        return {**{name: digest(body) for name, body in bodies}, **self.marks}

    @derived
    def used(self) -> Sources:
        read = [sources_of(each.root) for each in self._analyses]
        return {
            name: {column: type for each in read for column, type in each.get(name, {}).items()}
            for name in self.tables
        }

    @property
    def _analyses(self) -> list[Analysis]:
        return [*self.fixpoint.members.values()] if self.fixpoint else [*filter(None, [self.analysis])]

    @derived
    def names(self) -> Mapping[Column, str]:
        made = Names("q")
        columns = (
            self.analysis.root.columns if self.analysis else [made.column(*each) for each in self.schema]
        )
        return {column: name for column, (name, _) in zip(columns, self.schema, strict=True)}

    @property
    def clocks(self) -> dict[str, str]:
        """The type of each expression that reads only the clock."""
        found = clocks_of(self.analysis.root) if self.analysis else {}
        return {words: node.args["to"].sql for words, node in sorted(found.items())}

    def rows_of(self, table: TableName, steps: Steps) -> Query:
        """As `rows`, for a table that may be in a cycle."""
        return self.fixpoint.rows(steps, table) if self.fixpoint else self.rows()

    def rows(self) -> Query:
        """All its rows, straight from the sources."""
        return rows_at(self.analysis.root) if self.analysis else self.as_written()

    def as_written(self) -> Query:
        """The user's own text, as Spark resolves it, at the latest versions."""
        values = {column: read_value(name, column.type) for column, name in self.names.items()}
        return Query.of(values, Verbatim(this=enclosed(self.definition.query)))


def enclosed(query: str) -> str:
    """In parentheses a command is a syntax error, and so is never run. The lines keep their numbers."""
    return f"({query}\n)"
