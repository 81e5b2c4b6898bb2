"""Spares the embedded Spark two costs of Hadoop's, which are a third of a small statement's time."""

from __future__ import annotations

from importlib import resources
from typing import Any

from pyspark import SparkContext

from trickle.spark.java import compiled, java

_DISK = "org.apache.hadoop.fs.QuickDisk"
_SETTINGS = {"fs.file.impl": _DISK, "fs.AbstractFileSystem.file.impl": f"{_DISK}$Context"}
_UNCHOSEN = (None, "org.apache.hadoop.fs.local.LocalFs")
#: Each after those that it uses.
_CLASSES = (f"{_DISK}$Raw", f"{_DISK}$RawContext", f"{_DISK}$Context", _DISK)
#: As each of these is loaded, every set of settings reads its files again.
_WITH_DEFAULTS = ("org.apache.hadoop.mapred.JobConf", "org.apache.hadoop.hdfs.HdfsConfiguration")


def speed_up(context: SparkContext) -> None:
    """To be called before any session has copied the context's settings."""
    conf = context._jsc.hadoopConfiguration()
    compiler = compiled(resources.files(__package__).joinpath("QuickDisk.java").read_text(), beside=conf)
    setup: Any = compiler.getClassLoader().loadClass(f"{_DISK}$Setup").newInstance()
    for name in _WITH_DEFAULTS:
        java(name)(False)
    if all(conf.get(key) in _UNCHOSEN for key in _SETTINGS):
        for name in _CLASSES:
            setup.define(compiler.getBytecodes()[name])
        for key, value in _SETTINGS.items():
            conf.set(key, value)
        # Hadoop keeps the first object that was made for a disk.
        java("org.apache.hadoop.fs.FileSystem").getLocal(conf).close()
        java("org.apache.hadoop.fs.FileSystem").getLocal(conf)
    setup.lighten(conf)
