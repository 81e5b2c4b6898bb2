"""`--resume` leaves out the tests that have passed on this very code, so that a long run can be cut off."""

import hashlib
import subprocess
from pathlib import Path

import pytest


def pytest_addoption(parser):
    parser.addoption("--resume", action="store_true", help="leave out what has passed since the last edit")


def pytest_configure(config):
    if config.option.resume:
        config.pluginmanager.register(Passed(config))


class Passed:
    def __init__(self, config):
        listed = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
        names = subprocess.run(listed, cwd=config.rootpath, capture_output=True, check=True, text=True).stdout
        code = hashlib.sha256(repr([config.getoption(each, "") for each in ("writer", "no_feed")]).encode())
        for path in filter(Path.is_file, map(config.rootpath.joinpath, sorted(names.split("\0")))):
            code.update(f"{path.relative_to(config.rootpath)}\0".encode() + path.read_bytes())
        self._file = config.cache.mkdir("resume") / code.hexdigest()
        self._is_worker, self._called = hasattr(config, "workerinput"), set()

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, items):
        """The tests of a class may build on each other, so they run again together."""
        passed = set(self._file.read_text().splitlines()) if self._file.exists() else set()
        unfinished = {item.parent for item in items if item.cls and item.nodeid not in passed}
        for item in items:
            if item.nodeid in passed and item.parent not in unfinished:
                item.add_marker(pytest.mark.skip(reason="it has passed on this code"))

    def pytest_runtest_logreport(self, report):
        if report.passed and report.when == "call":
            self._called.add(report.nodeid)
        elif (
            report.passed
            and report.when == "teardown"
            and report.nodeid in self._called
            and not self._is_worker
        ):
            with self._file.open("a") as file:
                print(report.nodeid, file=file)
