"""The two plots: recall against budget, and routing under noise."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from memsluice.errors import InvalidInput
from memsluice_lab.bench.report import NoiseLevel, evidence, share
from memsluice_lab.bench.runner import Run
from memsluice_lab.bench.systems import BUDGETS
from memsluice_lab.extras import require

_ROUTE_COLOURS = {"skip": "#c9c9c9", "construct": "#56b4e9", "evolve": "#e69f00", "reply": "#8fd1b6"}
_MARKERS = "osD^vx+"


def require_plottable(path: Path) -> None:
    """Checked before a run, which may be long."""
    if path.suffix.lower() not in (".svg", ".png") or not path.parent.is_dir():
        raise InvalidInput("--plot must name an .svg or .png file in a folder that exists")
    require("--plot", "matplotlib")


def plot_recall(runs: Sequence[Run], path: Path) -> None:
    axes = _axes("context budget (tokens)", "evidence recall")
    for place, run in enumerate(runs):
        recall = [evidence(run, budget) for budget in BUDGETS]
        axes.plot(BUDGETS, recall, marker=_MARKERS[place % len(_MARKERS)], markersize=4, label=run.name)
    axes.set_xscale("log")
    axes.set_xticks(BUDGETS, [f"{budget:,}" for budget in BUDGETS])
    axes.minorticks_off()
    axes.grid(alpha=0.3)
    _save(axes, path)


def plot_routing(levels: Sequence[NoiseLevel], path: Path) -> None:
    axes = _axes("share of turns", "")
    bars = [(level, group) for level in levels for group in ("real", "noise") if group in level.default.routes]
    names = [f"{level.ratio:.0%} noise: {group} turns" for level, group in bars]
    starts = [0.0] * len(bars)
    for route, colour in _ROUTE_COLOURS.items():
        widths = [share(level.default, group, route) or 0.0 for level, group in bars]
        if any(widths):
            drawn = axes.barh(names, widths, left=starts, color=colour, label=route)
            axes.bar_label(drawn, [f"{width:.0%}" if width >= 0.06 else "" for width in widths], label_type="center")
        starts = [start + width for start, width in zip(starts, widths, strict=True)]
    axes.invert_yaxis()
    _save(axes, path)


def _axes(across: str, up: str) -> Any:
    from matplotlib.figure import Figure

    axes = Figure(figsize=(7.5, 3.6), layout="constrained").subplots()
    axes.set(xlabel=across, ylabel=up)
    axes.spines[["top", "right"]].set_visible(False)
    return axes


def _save(axes: Any, path: Path) -> None:
    from matplotlib import rc_context

    axes.figure.legend(loc="outside right upper", frameon=False)
    # Text stays text, and the same figures give the same file.
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "memsluice"}):
        axes.figure.savefig(path, metadata={"Date": None})
