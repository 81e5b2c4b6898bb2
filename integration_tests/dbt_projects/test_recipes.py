"""The page of recipes is followed as written. Each query must give just the rows that the page shows."""

import ast
import re
import shlex

import pytest

from integration_tests.dbt_projects.test_tutorials import DOCS, run, save


@pytest.mark.lean
def test_the_recipes_do_what_they_say(project, warehouse):
    blocks = re.findall(r"^```(\w+)\n(.*?)^```", (DOCS / "recipes.md").read_text(), re.DOTALL | re.MULTILINE)
    assert any(kind == "console" for kind, _ in blocks)
    for kind, block in blocks:
        if kind != "console":
            save(project, block.split()[1], block, warehouse)
            continue
        for step in re.split(r"^\$ ", block, flags=re.MULTILINE)[1:]:
            command, *lines = step.splitlines()
            words = shlex.split(command)
            if words[:3] == ["airflow", "dags", "test"]:
                words = task_of(project.root / "dags" / f"{words[3]}.py")
            output = run(project, *words)
            if words[:2] == ["trickle", "sql"] and lines:
                assert [line.rstrip() for line in output.splitlines()] == lines, command
                continue
            for line in lines:
                assert re.search(r"\s.*".join(map(re.escape, line.split(" ... "))) + r"\b", output), output


def task_of(dag):
    """The command of a DAG's one task. Airflow is too large a dependency to install for the sake of it."""
    (command,) = (
        ast.literal_eval(node.value)
        for node in ast.walk(ast.parse(dag.read_text()))
        if isinstance(node, ast.keyword) and node.arg == "bash_command"
    )
    return shlex.split(command)
