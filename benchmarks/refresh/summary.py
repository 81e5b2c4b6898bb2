"""The repeats of one model and change, taken together."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import median

from benchmarks.refresh.measure import Measurement
from benchmarks.refresh.ways import REBUILD


@dataclass(frozen=True)
class Cell:
    change: str
    fraction: float
    model: str
    repeats: Sequence[Measurement]
    #: The times of each other way.
    baselines: dict[str, list[float]]

    @property
    def seconds(self) -> list[float]:
        return [each.seconds for each in self.repeats]

    def speed_up(self, *ways: str) -> float | None:
        """Over the fastest of `ways`, by the medians; None unless all of them ran."""
        if not all(way in self.baselines for way in ways):
            return None
        return min(median(self.baselines[way]) for way in ways) / median(self.seconds)


def cells(measurements: Sequence[Measurement]) -> list[Cell]:
    """A cell with no rebuild of its own is set against the model's other rebuilds."""
    groups: dict[tuple[str, float, str], list[Measurement]] = {}
    for each in measurements:
        groups.setdefault((each.change, each.fraction, each.model), []).append(each)
    found = []
    for (change, fraction, model), group in groups.items():
        baselines = _times(group)
        everywhere = _times(each for each in measurements if each.model == model)
        if REBUILD not in baselines and REBUILD in everywhere:
            baselines[REBUILD] = everywhere[REBUILD]
        found.append(Cell(change, fraction, model, group, baselines))
    return found


def _times(measurements: Iterable[Measurement]) -> dict[str, list[float]]:
    times: dict[str, list[float]] = {}
    for each in measurements:
        for way, seconds in each.baselines.items():
            times.setdefault(way, []).append(seconds)
    return times
