"""A scenario as Spark SQL statements, and as a case for `integration_tests/engine/cases`."""

from __future__ import annotations

from collections.abc import Sequence

from tests.fuzz.data import Change, Row, Source, Written, literal
from tests.fuzz.functions import SQL_FUNCTION
from tests.fuzz.scenario import Scenario


def as_case(scenario: Scenario, about: str = "a random scenario") -> str:
    def day(today: object) -> list[str]:
        return [f"-- current_date() is {today}"] if "clock" in scenario.constructs else []

    lines = [f"-- case: seed_{scenario.seed}", f"-- about: {about}", *day(scenario.today)]
    for source in scenario.sources:
        lines.append(f"create table {source.name} ({column_list(source)});")
        lines += [f"{text};" for text in insert(source.name, source.rows)]
    if "sql function" in scenario.constructs:
        lines.append(f"create function {SQL_FUNCTION};")
    lines += [f"create view {name} as {text};" for name, text in scenario.views.items()]
    lines += ["-- query", f"{scenario.spark_sql};"]
    for round, statements in zip(scenario.rounds, steps(scenario), strict=True):
        lines += ["-- step", *day(round.today), *(f"{text};" for text in statements)]
    return "\n".join(lines)


def column_list(source: Source) -> str:
    return ", ".join(f"{name} {type}" for name, type in source.columns.items())


def steps(scenario: Scenario) -> list[list[str]]:
    """The statements of each round."""
    sources = {source.name: source for source in scenario.sources}
    rows = {source.name: list(source.rows) for source in scenario.sources}
    rounds = []
    for round in scenario.rounds:
        statements = []
        for change in round.changes:
            statements += _statements(sources[change.source], rows[change.source], change)
            rows[change.source] = change.applied_to(rows[change.source])
        rounds.append(statements)
    return rounds


def _statements(source: Source, before: Sequence[Row], change: Change) -> list[str]:
    """DELETE takes all copies of a row, so those that should stay are inserted again."""
    if not change.deleted:
        return insert(source.name, change.inserted)
    tests = (
        " and ".join(_same(name, value) for name, value in zip(source.columns, row, strict=True))
        for row in change.deleted
    )
    delete = f"delete from {source.name} where {' or '.join(f'({test})' for test in dict.fromkeys(tests))}"
    return [
        delete,
        *insert(source.name, change.applied_to([row for row in before if row in change.deleted])),
    ]


def _same(name: str, value: object) -> str:
    if value is None:
        return f"{name} is null"
    template = "to_json(array({}))" if isinstance(value, Written) else "{}"
    return f"{template.format(name)} <=> {template.format(literal(value))}"


def insert(name: str, rows: Sequence[Row]) -> list[str]:
    values = ", ".join(f"({', '.join(map(literal, row))})" for row in rows)
    return [f"insert into {name} values {values}"] if rows else []
