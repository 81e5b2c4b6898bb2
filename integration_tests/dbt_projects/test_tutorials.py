"""Each tutorial is followed as written: its files are saved, its commands run, and its output looked for."""

import re
import shlex
from pathlib import Path

import pytest
import yaml
from click.testing import CliRunner

from trickle.cli import main

DOCS = Path(__file__).parents[2] / "docs"


@pytest.mark.lean
@pytest.mark.parametrize("page", sorted(path.stem for path in DOCS.glob("tutorial-*.md")))
def test_a_tutorial_does_what_it_says(project, warehouse, page, postgres, monkeypatch):
    for name, value in {**postgres.environment, "PWD": str(project.root)}.items():
        monkeypatch.setenv(name, value)
    blocks = re.findall(r"^```(\w+)\n(.*?)^```", (DOCS / f"{page}.md").read_text(), re.DOTALL | re.MULTILINE)
    assert any(kind == "console" for kind, _ in blocks)
    for kind, block in blocks:
        if kind != "console":
            label, _, text = block.partition("\n")
            save(project, label.split()[1], text, warehouse)
            continue
        for command, *lines in (
            step.splitlines() for step in re.split(r"^\$ ", block, flags=re.MULTILINE)[1:]
        ):
            program, *arguments = shlex.split(command)
            output = postgres.psql(*arguments) if program == "psql" else run(project, program, *arguments)
            for line in lines:
                assert re.search(".*".join(map(re.escape, line.split(" ... "))), output), output


def save(project, path, text, warehouse):
    """On the warehouse of this run's Spark, and without a report to dbt Labs."""
    if path == "profiles.yml":
        (profile,) = (profiles := yaml.safe_load(text)).values()
        profile["outputs"]["dev"]["warehouse"] = str(warehouse)
        text = yaml.safe_dump(profiles)
    if path == "dbt_project.yml":
        text += yaml.safe_dump({"flags": {"send_anonymous_usage_stats": False}})
    project.write(path, text)


def run(project, program, *arguments):
    if program == "dbt":
        return project.dbt(*arguments).output
    result = CliRunner().invoke(main, arguments, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.output
