"""A dbt project in a folder, run through the real commands."""

from __future__ import annotations

import json
import signal
import subprocess
import sys
import sysconfig
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import yaml

SCRIPTS = Path(sysconfig.get_path("scripts"))


class Project:
    def __init__(self, folder: Path, warehouse: Path, **target: object) -> None:
        """`target` has the profile's other settings."""
        self.folder, self.warehouse, self._target = folder, warehouse, target
        settings = {"name": "timed", "profile": "timed", "flags": {"send_anonymous_usage_stats": False}}
        self.write("dbt_project.yml", yaml.safe_dump(settings))
        self._profile()

    def _profile(self, **more: object) -> None:
        target = {"type": "trickle", "warehouse": str(self.warehouse), "keep_warm": 0, **self._target, **more}
        self.write("profiles.yml", yaml.safe_dump({"timed": {"target": "dev", "outputs": {"dev": target}}}))

    def write(self, path: str, text: str) -> None:
        (self.folder / path).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / path).write_text(text)

    def model(self, name: str, query: str, **configs: object) -> None:
        listed = ", ".join(f"{key}={value!r}" for key, value in configs.items())
        self.write(f"models/{name}.sql", f"{{{{ config({listed}) }}}}\n{query}")

    def run(self, program: str, *arguments: str, environment: Mapping[str, str] | None = None) -> float:
        """Gives its seconds, from start to exit."""
        started = time.perf_counter()
        self.output(program, *arguments, environment=environment)
        return time.perf_counter() - started

    def output(self, program: str, *arguments: str, environment: Mapping[str, str] | None = None) -> str:
        command = [SCRIPTS / program, *arguments]
        done = subprocess.run(
            command, cwd=self.folder, env=environment, capture_output=True, text=True, check=False
        )
        if done.returncode:
            sys.exit(f"{program} {' '.join(arguments)} failed:\n{done.stdout}{done.stderr}")
        return done.stdout

    def results(self) -> list[dict]:
        """Those of dbt's last command."""
        return json.loads((self.folder / "target/run_results.json").read_text())["results"]

    @contextmanager
    def kept(self) -> Iterator[None]:
        """The first command inside starts a Spark that the others use."""
        self._profile(keep_warm="1h")
        try:
            yield
        finally:
            self._profile()
            self.run("trickle", "stop")

    @property
    def kept_process(self) -> int:
        return json.loads((self.warehouse / ".trickle/kept.json").read_text())["process"]

    @contextmanager
    def served(self) -> Iterator[subprocess.Popen]:
        """`trickle serve`, to which the commands and `trickle.connect` then attach."""
        log = self.folder / "serve.log"
        with (
            log.open("w") as output,
            subprocess.Popen([SCRIPTS / "trickle", "serve"], cwd=self.folder, stderr=output) as process,
        ):
            try:
                while "The scheduler is running" not in log.read_text():
                    if process.poll() is not None:
                        sys.exit(f"trickle serve failed:\n{log.read_text()}")
                    time.sleep(0.5)
                yield process
            finally:
                process.send_signal(signal.SIGTERM)

    @property
    def address(self) -> str:
        """That of the server, with its token."""
        return (self.warehouse / ".trickle/server.url").read_text().strip()
