import os
import subprocess

import pytest

from trickle.spark.session.class_archive import ClassArchive

WROTE = "java/lang/Object\norg/apache/spark/sql/delta/files/DelayedCommitProtocol\n"
#: Stands in for Java: writes its class path where the archive is to go.
JAVA = '#!/bin/sh\nprintf %s "$5" > "${3#*=}"\n'


@pytest.fixture
def archive(tmp_path, monkeypatch):
    monkeypatch.delenv("TRICKLE_CLASS_ARCHIVE", raising=False)
    start = subprocess.Popen
    monkeypatch.setattr(subprocess, "Popen", lambda *args, **options: start(*args, **options).wait())
    java = tmp_path / "java"
    java.write_text(JAVA)
    java.chmod(0o755)
    return ClassArchive.of(tmp_path / "my cache", java, [], tmp_path)


def test_the_second_run_that_writes_builds_the_archive_once(archive):
    archive.loaded.write_text(WROTE)
    archive.learn("first")
    assert archive.java_options(True) == [f"-XX:DumpLoadedClassList={archive.loaded}"]

    archive.learn("a b:$c")
    archive.learn("third")

    assert archive.file.read_text() == "a b:$c"
    assert archive.java_options(True) == [f"-XX:SharedArchiveFile={archive.file}"]


def test_runs_that_only_read_build_nothing(archive):
    archive.loaded.write_text("java/lang/Object\n")
    archive.learn("")
    archive.learn("")

    assert not archive.file.parent.exists()


def test_another_java_gets_another_archive(archive, tmp_path):
    os.utime(archive.java, (0, 0))

    assert ClassArchive.of(tmp_path / "my cache", archive.java, [], tmp_path).file != archive.file


def test_it_can_be_turned_off(archive, monkeypatch):
    monkeypatch.setenv("TRICKLE_CLASS_ARCHIVE", "0")

    assert archive.java_options(True) == []


def test_a_command_that_may_leave_no_process_builds_none_unless_asked(archive, monkeypatch):
    assert archive.java_options(False) == []
    monkeypatch.setenv("TRICKLE_CLASS_ARCHIVE", "1")
    assert archive.java_options(False) == archive.java_options(True) != []
