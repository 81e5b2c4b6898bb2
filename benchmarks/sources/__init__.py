"""Refreshes over sources that have no change feed."""
