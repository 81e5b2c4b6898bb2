"""Draws refreshes beside their rebuilds."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from statistics import geometric_mean, median

from matplotlib import rc_context
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter, StrMethodFormatter

from benchmarks.refresh.summary import Cell
from benchmarks.refresh.ways import REBUILD


def draw(cells: Sequence[Cell], scale: float, path: Path) -> None:
    """A line for each kind of change: the geometric mean, in a band from the worst model to the best."""
    lines: dict[str, dict[float, list[float]]] = {}
    for cell in cells:
        if cell.fraction and (speed_up := cell.speed_up(REBUILD)):
            lines.setdefault(cell.change, {}).setdefault(cell.fraction * 100, []).append(speed_up)
    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.subplots()
    for change, points in lines.items():
        sizes, ratios = zip(*sorted(points.items()), strict=True)
        (line,) = axes.loglog(sizes, [*map(geometric_mean, ratios)], marker="o", label=change)
        axes.fill_between(sizes, [*map(min, ratios)], [*map(max, ratios)], color=line.get_color(), alpha=0.12)
    axes.axhline(1, color="grey", linestyle="--", label="the rebuild")
    axes.set(xlabel="orders changed", ylabel="speed-up over CREATE TABLE AS", title=f"TPC-H, scale {scale:g}")
    axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    for axis, text in ((axes.xaxis, "{x:g}%"), (axes.yaxis, "{x:g}x")):
        axis.set_major_formatter(StrMethodFormatter(text))
        axis.set_minor_formatter(NullFormatter())
    axes.grid(alpha=0.3)
    axes.legend()
    figure.savefig(path)


def draw_bars(cells: Sequence[Cell], scale: float, path: Path) -> None:
    """For one change: each model's rebuild beside its refresh, in seconds."""
    timed = sorted((median(c.baselines[REBUILD]), median(c.seconds), c.model) for c in cells)
    rebuilds, refreshes, models = zip(*timed, strict=True)
    figure = Figure(figsize=(7, 1.2 + 0.4 * len(models)), layout="constrained")
    axes = figure.subplots()
    for shift, seconds, label, colour in (
        (0.2, rebuilds, "rebuilding a plain table", "#b0b7bf"),
        (-0.2, refreshes, "refreshing a stream table", "#1f6fb2"),
    ):
        bars = axes.barh([at + shift for at in range(len(models))], seconds, 0.4, color=colour, label=label)
        axes.bar_label(bars, fmt="%.1f", padding=3, fontsize=8)
    axes.set_yticks(range(len(models)), models)
    title = f"TPC-H at scale {scale:g}, after {cells[0].fraction:.1%} of the orders changed"
    axes.set(xlabel="seconds (shorter is better)", title=title)
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(loc="lower right")
    with rc_context({"svg.fonttype": "none"}):
        figure.savefig(path)
