import subprocess
import sys
import time
from pathlib import Path

import pytest

from trickle.spark.hosting import launch, reach
from trickle.spark.session.settings import Placement


class Stage:
    """A warehouse, and all the processes that were started to keep its Spark."""

    def __init__(self, folder):
        self.root, self.processes, self._guests = folder / "warehouse", [], []

    def join(self, keep=600, root=None, **conf):
        guest = reach.reach(Placement.of(root or self.root, None, conf), conf, keep)
        self._guests += [guest] if guest else []
        return guest

    def visit(self, keep=600, root=None, **conf):
        """As a command that comes and goes. Gives the process that it used."""
        guest = self.join(keep, root, **conf)
        assert guest.call("trickle", "echo", 1) == 1
        guest.close()
        return next(each for each in self.processes if each.pid == guest.address.process)

    @staticmethod
    def until(condition):
        deadline = time.monotonic() + 60
        while not condition():
            assert time.monotonic() < deadline
            time.sleep(0.02)


@pytest.fixture
def stage(tmp_path, monkeypatch):
    stage, command = Stage(tmp_path), [sys.executable, str(Path(__file__).with_name("stand_in.py"))]

    class Noted(subprocess.Popen):
        def __init__(self, *arguments, **options):
            super().__init__(*arguments, **options)
            stage.processes.append(self)

    monkeypatch.setattr(launch, "COMMAND", command)
    monkeypatch.setattr(subprocess, "Popen", Noted)
    monkeypatch.setenv("TRICKLE_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.chdir(tmp_path)
    yield stage
    for process in stage.processes:
        process.kill()
        process.wait()
