"""One JVM and one warehouse for the whole run; a fresh schema for each test."""

import itertools
import logging

import pytest

import trickle
from integration_tests.sources.postgres import DRIVER, running
from integration_tests.writers import WRITERS, use_writer
from trickle.delta import sampling

#: For tables of a few rows, compiling code costs more than running it.
FAST = {
    "spark.driver.memory": "4g",
    "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=256m",
    "spark.sql.shuffle.partitions": 1,
    "spark.sql.codegen.wholeStage": False,
    "spark.sql.codegen.factoryMode": "NO_CODEGEN",
    "spark.sql.adaptive.enabled": False,
}

#: Java's optimizing compiler takes a quarter of an hour to repay its own time.
_OPTIMIZING, _MANY_TESTS = {"spark.driver.extraJavaOptions": "-XX:ReservedCodeCacheSize=640m"}, 100

_schemas = itertools.count(1)


def pytest_addoption(parser):
    parser.addoption(
        "--random-groups", type=int, default=2, help="groups of 20 random queries to run on Spark"
    )
    parser.addoption(
        "--no-feed", action="store_true", help="give the sources of the hard cases no change feed"
    )
    parser.addoption(
        "--writer",
        choices=WRITERS,
        default="auto",
        help="write by MERGE alone; treat all tables as large; or that, with every other commit a MERGE",
    )


@pytest.fixture(scope="session")
def engine(tmp_path_factory, request):
    conf = FAST | (_OPTIMIZING if len(request.session.items) > _MANY_TESTS else {})
    if any("postgres" in item.fixturenames for item in request.session.items):
        # Ivy takes no lock, so two workers must not fetch into one folder.
        conf |= {"spark.jars.packages": DRIVER, "spark.jars.ivy": str(tmp_path_factory.mktemp("ivy"))}
    with trickle.connect(warehouse=tmp_path_factory.getbasetemp() / "warehouse", spark_conf=conf) as engine:
        yield engine


@pytest.fixture(scope="session")
def warehouse(engine, tmp_path_factory):
    """The folder that `engine` runs on. Whatever opens it in this process shares the JVM."""
    return tmp_path_factory.getbasetemp() / "warehouse"


@pytest.fixture(scope="session")
def postgres():
    with running() as server:
        yield server


@pytest.fixture
def schema(engine):
    name = f"test_{next(_schemas)}"
    engine.spark.sql(f"create schema {name}")
    engine.spark.sql(f"use {name}")
    return name


@pytest.fixture(autouse=True)
def no_fault_of_our_own():
    """A recompute hides SQL of ours that Spark refuses, since the rows are right all the same."""
    faults, logger = [], logging.getLogger("trickle")

    def note(record):
        if getattr(record, "cause", None) is trickle.Cause.OWN_FAULT:
            faults.append(record.getMessage())

    handler = logging.Handler()
    handler.emit = note
    logger.addHandler(handler)
    yield faults
    logger.removeHandler(handler)
    assert not faults


@pytest.fixture(autouse=True)
def stages(request, monkeypatch):
    """Tables of a few rows stand for large ones, and get their stages, unless a test is marked `lean`."""
    if not request.node.get_closest_marker("lean"):
        monkeypatch.setattr(sampling, "LEAN_BYTES", 0)


@pytest.fixture
def by_name(monkeypatch):
    """Tables are read by name and written by statements, as over Spark Connect."""
    use_writer(monkeypatch, "merge")


@pytest.fixture(autouse=True)
def writer(request, monkeypatch):
    use_writer(monkeypatch, request.config.option.writer)
