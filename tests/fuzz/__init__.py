"""Seeded random queries and changes, each with an oracle that shares nothing with the engine."""

from tests.fuzz.constructs import ALL, CORE, ON_SPARK
from tests.fuzz.scenario import Scenario, generate, generate_group
from tests.fuzz.shrinker import shrink

__all__ = ["ALL", "CORE", "ON_SPARK", "Scenario", "generate", "generate_group", "shrink"]
