"""Pictures of fitted bins."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from treefeat.algorithms.arrays import Floats
from treefeat.errors import TreefeatError
from treefeat.frames.frame import Table
from treefeat.recipe.bin_table import is_weighted
from treefeat.reports import canvas
from treefeat.reports.canvas import GREY, short
from treefeat.steps.discretize.step import Binned

_PALE_BLUE, _PALE_ORANGE, _INK = "#c8d7e3", "#f0b48a", "#222222"
_PANELS_ACROSS = 3
_MOST_PANELS = 60
_MOST_BARS = 1_000


def bins(tables: Sequence[tuple[Binned, Table]], given: Axes | None) -> Figure:
    """One panel for each column."""
    if len(tables) > _MOST_PANELS or sum(len(table["bin"]) for _, table in tables) > _MOST_BARS:
        raise TreefeatError(
            f"a figure holds up to {_MOST_PANELS} columns and {_MOST_BARS:,} bins. Name fewer, or use bin_table."
        )
    if len(tables) == 1:
        return _panel(canvas.axes(given, 4.0), *tables[0], with_legend=True)
    if given is not None:
        raise TreefeatError(f"ax= holds one column, and there are {len(tables)}. Name one, or leave ax= out.")
    across = min(_PANELS_ACROSS, math.ceil(math.sqrt(len(tables))))
    panels = canvas.grid(len(tables), across, width=4.6, height=3.4)
    for number, (ax, (binned, table)) in enumerate(zip(panels, tables, strict=True)):
        changed = not number or binned.fitted.target != tables[number - 1][0].fitted.target
        figure = _panel(ax, binned, table, with_legend=changed)
    return figure


def _panel(ax: Axes, binned: Binned, table: Table, *, with_legend: bool) -> Figure:
    about, places = binned.fitted.target, np.arange(len(table["bin"]))
    share, means, woe = (np.array(table[name], float) for name in ("share", "target_mean", "woe"))
    canvas.name_ticks(ax, table["label"])
    ax.yaxis.set_major_formatter(PercentFormatter(1.0, decimals=0))
    ax.locator_params(axis="y", steps=[1, 2, 5, 10])
    title = f"{short(binned.source)}: {sum(table['count']):,} rows"
    if about is not None and about.n_classes == 2:
        positive = share * np.nan_to_num(means)
        bars = (
            ax.bar(places, positive, color=_PALE_ORANGE),
            ax.bar(places, share - positive, bottom=positive, color=_PALE_BLUE),
        )
        right = _line(ax, binned, table, woe, "weight of evidence")
        right.axhline(0, color=GREY, linewidth=0.6, linestyle=":")
        title += f", IV {sum(table['iv']):.3f}"
        if with_legend:
            names: dict[Artist, str] = {
                each[0]: f"{short(about.name, 20)} = {short(name, 16)}"
                for each, name in zip(bars, about.labels[::-1], strict=True)
            }
            canvas.legend(ax, names | {right.lines[1]: "WoE"}, above=True)
    else:
        ax.bar(places, share, color=_PALE_BLUE)
        if about is not None and not about.classes:
            exposure = getattr(binned.fitted.step, "exposure", None)
            name = short(about.name, 24)
            _line(ax, binned, table, means, f"mean {name}" if exposure is None else f"{name} per {short(exposure, 16)}")
    ax.set_ylim(0, 1.05 * np.nanmax(share, initial=0.01))
    return canvas.finish(ax, title, y=f"share of {'the weight' if is_weighted(binned.fitted) else 'rows'}", pad=20)


def _line(ax: Axes, binned: Binned, table: Table, values: Floats, label: str) -> Axes:
    """A dot for each bin on a second axis. Only ranges have neighbours, so only they are joined."""
    right = ax.twinx()
    values = np.where(np.array(table["count"]) > 0, values, np.nan)
    right.plot(values[: len(binned.binning.get("edges", ())) + 1], color=_INK, linewidth=1.2)
    right.plot(values, "o", color=_INK, markersize=5)
    right.set_ylabel(label, parse_math=False)
    right.spines["top"].set_visible(False)
    return right
