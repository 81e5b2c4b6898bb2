"""Keeps interrupts from the metastore. Spark Connect cancels a statement by interrupting its thread.

Derby answers an interrupt by closing the connection, after which Hive can loop until the heap is full.
"""

from __future__ import annotations

from collections.abc import Mapping
from importlib import resources
from typing import Any

from pyspark.sql import SparkSession

from trickle.spark.failures import translated
from trickle.spark.java import compiled
from trickle.spark.session.metastore import metastore_folder
from trickle.spark.session.warehouse import Warehouse


def shelter_metastore(spark: SparkSession, warehouse: Warehouse, conf: Mapping[str, str]) -> None:
    """Opens the metastore, and shelters it if Derby holds it."""
    with translated():
        catalog = spark._jsparkSession.sharedState().externalCatalog().unwrapped()
    if catalog.getClass().getSimpleName() == "HiveExternalCatalog" and metastore_folder(warehouse, conf):
        compiler = compiled(
            resources.files(__package__).joinpath("Sheltered.java").read_text(), beside=catalog
        )
        sheltered: Any = compiler.getClassLoader().loadClass("Sheltered").newInstance()
        sheltered.cover(catalog)
