"""The look that all charts share, and those charts that take plain values."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, MaxNLocator

BLUE = "#2f6db5"
ORANGE = "#d2601a"
GREY = "#b4bdc9"
INK = "#3b4554"
LONGEST_LABEL = 16


def styled(ax: Axes | None = None) -> Axes:
    ax = ax or Figure(figsize=(4.4, 3.1), layout="constrained").subplots()
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[["left", "bottom"]].set_color(GREY)
    ax.tick_params(which="both", color=GREY, labelcolor=INK)
    return ax


def bars(counts: Mapping[str, int], total: int, ax: Axes | None = None) -> Axes:
    ax = styled(ax)
    drawn = ax.barh(range(len(counts)), list(counts.values()), color=BLUE, height=0.6)
    ax.bar_label(drawn, [f"{tasks / total:.0%}" for tasks in counts.values()], padding=3, color=INK)
    name_ticks(ax.yaxis, list(counts))
    ax.invert_yaxis()
    ax.margins(x=0.15)
    count_ticks(ax.xaxis)
    ax.set_xlabel("tasks")
    return ax


def histogram(edges: np.ndarray, counts: np.ndarray, name: str) -> Axes:
    ax = styled()
    ax.bar(edges[:-1], counts, 0.9 * np.diff(edges), align="edge", color=BLUE)
    ax.set(xlabel=name, ylabel="tasks")
    count_ticks(ax.yaxis)
    return ax


def scatter(rows: Sequence[Mapping[str, Any]], across: str, up: str) -> Axes:
    ax = styled()
    ax.plot(_column(rows, across), _column(rows, up), "o", color=BLUE, markersize=4, alpha=0.7)
    ax.set(xlabel=across.replace("_", " "), ylabel=up.replace("_", " "))
    return ax


def intervals(rows: Sequence[Mapping[str, Any]], key: str, value: str, prefix: str) -> Axes:
    """One line for each row, named by its column `key`. The bounds are the columns `prefix` + low and + high."""
    ax = styled()
    positions = np.arange(len(rows))
    ax.hlines(positions, _column(rows, f"{prefix}low"), _column(rows, f"{prefix}high"), color=GREY, linewidth=2)
    ax.plot(_column(rows, value), positions, "o", color=BLUE, markersize=4)
    name_ticks(ax.yaxis, [str(row[key]) for row in rows], fontsize=min(10, 130 / max(len(rows), 1)))
    ax.set(xlabel=value.replace("_", " "), ylim=(len(rows) - 0.5, -0.5))
    return ax


def name_ticks(axis: Any, names: Sequence[str], positions: Any = None, **style: Any) -> None:
    """Users' text is never read as mathematics."""
    short = [short_name(name) for name in names]
    axis.set_ticks(
        range(len(names)) if positions is None else positions, short, parse_math=False, usetex=False, **style
    )


def short_name(name: str) -> str:
    """Without control characters, which would break the SVG."""
    printable = "".join(letter if letter.isprintable() else " " for letter in name[: LONGEST_LABEL + 1])
    return printable if len(printable) <= LONGEST_LABEL else printable[: LONGEST_LABEL - 1] + "…"


def count_ticks(axis: Any) -> None:
    axis.set_major_locator(MaxNLocator(5, integer=True))
    axis.set_major_formatter(EngFormatter(sep=""))


def legend(ax: Axes) -> None:
    ax.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=2, frameon=False, borderaxespad=0.1)


def _column(rows: Sequence[Mapping[str, Any]], name: str) -> np.ndarray:
    return np.array([row[name] for row in rows], float)
