"""Pictures of one feature against the target."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter

from treefeat.algorithms.arrays import LARGEST, Floats
from treefeat.algorithms.edges import quantile_edges
from treefeat.algorithms.splits import Splits
from treefeat.core.data import Sample
from treefeat.errors import TreefeatError, quote
from treefeat.frames.types import DATES, ColumnType
from treefeat.frames.values import HOUR, SECOND, time_zone
from treefeat.reports import canvas
from treefeat.reports.canvas import BLUE, GREY, ORANGE, short
from treefeat.reports.reading import Feature

_MOST_POINTS = 3_000
_MOST_LEVELS = 30
_MOST_CLASSES = 6
_RATE_BINS = 40
_LEAST_SPAN = 0.15  # of an axis, for the middle four fifths of the rows
_TIME_UNITS = {"time": (HOUR, " (hour of the day)"), "duration": (SECOND, " (seconds)")}


def target(feature: Feature, ax: Axes | None) -> Figure:
    if not (np.abs(feature.x) < LARGEST).any():
        raise TreefeatError(f"column {quote(feature.name)} has no finite value to draw. Choose another column.")
    found = feature.splits()
    title = (
        f"{found.needed} split{'' if found.needed == 1 else 's'}, signal {found.signal:.2f}, {len(feature.x):,} rows"
    )
    return _along(feature, found, title, ax) if feature.ordered else _by_level(feature, title, ax)


def _outcomes(sample: Sample) -> tuple[dict[str, Floats], str]:
    """The series to average, by name, and what their averages are."""
    about = sample.data.target
    name = short(about.name, 28)
    if not about.classes:
        exposure = sample.data.roles.exposure
        return {"mean": sample.y}, name if exposure is None else f"{name} per {short(exposure, 16)}"
    if about.n_classes == 2:
        return {"share": sample.y}, f"share of {name} = {short(about.labels[1], 16)}"
    common = np.sort(np.argsort(-np.bincount(sample.labels), kind="stable")[:_MOST_CLASSES])
    return {short(about.labels[code]): (sample.y == code).astype(float) for code in common}, f"share of {name}"


def _means(index: Any, values: Floats, weights: Floats, size: int = 0) -> Floats:
    total = np.bincount(index, weights, size)
    return np.bincount(index, values * weights, size) / np.where(total > 0, total, np.nan)


def _weights(sample: Sample) -> Floats:
    return np.ones(len(sample.y)) if sample.weights is None else sample.weights


def _along(feature: Feature, found: Splits, title: str, given: Axes | None) -> Figure:
    ax, sample, drawn = canvas.axes(given), feature.sample, np.abs(feature.x) < LARGEST
    outcomes, y_label = _outcomes(sample)
    x, weights = feature.x[drawn], _weights(sample)
    edges = found.edges[(found.edges > x.min()) & (found.edges <= x.max())]
    bounds, leaves = _shown(np.r_[x.min(), edges, x.max()], feature.type), edges.searchsorted(x, "right")
    labels: dict[Artist, str] = {}
    for number, (name, y) in enumerate(outcomes.items()):
        several = len(outcomes) > 1
        dots, line = (f"C{number}",) * 2 if several else (BLUE, ORANGE)
        at, heights = _points(x, y[drawn], weights[drawn], bool(sample.data.target.classes))
        ax.scatter(_shown(at, feature.type), heights, 10, dots, alpha=0.3 if len(at) > 300 else 0.7, linewidths=0)
        means = _means(leaves, y[drawn], weights[drawn], len(edges) + 1)
        (steps,) = ax.step(bounds, np.r_[means, means[-1]], where="post", color=line)
        labels[steps] = name if several else f"{name} between splits"
        if not several and not feature.known.all():
            gaps = np.average(y[~feature.known], weights=weights[~feature.known])
            labels[ax.axhline(gaps, color=GREY, linestyle="--", linewidth=1)] = f"{name} where missing"
    if not sample.data.target.classes:
        title += _trim(ax, sample.y[drawn], means)
    for edge in bounds[1:-1]:
        ax.axvline(edge, color=GREY, linewidth=0.5, alpha=0.5, zorder=0)
    if feature.type.kind in DATES:
        zone = time_zone(feature.type.zone or "UTC")
        ax.xaxis.set_major_locator(locator := AutoDateLocator(zone))  # type: ignore[no-untyped-call]
        ax.xaxis.set_major_formatter(ConciseDateFormatter(locator, zone))  # type: ignore[no-untyped-call]
    elif feature.type.kind not in _TIME_UNITS and x.min() < x.max():
        _spread_out(ax, x)
    if len(labels) > 1:
        canvas.legend(ax, labels)
    return canvas.finish(ax, title, short(feature.name, 60) + _TIME_UNITS.get(feature.type.kind, (1, ""))[1], y_label)


def _trim(ax: Axes, y: Floats, means: Floats) -> str:
    """Leave a few far targets off the picture if they would flatten the rest, and return words that say so."""
    low, first, last, high = np.quantile(y, [0, 0.02, 0.98, 1])
    first, last = np.nanmin([first, *means]), np.nanmax([last, *means])
    if not 0 < last - first < 2 * _LEAST_SPAN * (high - low):
        return ""
    margin = (last - first) / 10
    ax.set_ylim(first - margin, last + margin)
    return f" ({np.count_nonzero((y < first - margin) | (y > last + margin)):,} off the scale)"


def _spread_out(ax: Axes, x: Floats) -> None:
    """Use a logarithmic axis where a few far values would squeeze most rows into a corner of an even one."""
    low, first, last, high = np.quantile(x, [0, 0.1, 0.9, 1])
    if first == last:  # nearly all are one value, such as 0
        first, last = np.quantile(np.unique(x), [0.1, 0.9])
    if last - first > _LEAST_SPAN * (high - low):
        return
    if low > 0:
        ax.set_xscale("log")
    else:  # even around 0, and logarithmic beyond the small values
        small = 10 ** np.floor(np.log10(np.quantile(np.abs(x[x != 0]), 0.1)))
        ax.set_xscale("symlog", linthresh=small, linscale=0.7)
        ax.autoscale_view()
        left, right = ax.get_xlim()
        ax.set_xticks([tick for tick in ax.get_xticks() if left <= tick <= right and not 0 < abs(tick) < 0.99 * small])
    ax.xaxis.set_major_formatter(lambda value, _: f"{value:,.10g}" if 1e-4 < abs(value) < 1e7 else f"{value:.0g}")
    ax.xaxis.set_minor_formatter(NullFormatter())
    ax.autoscale_view()


def _shown(x: Floats, type: ColumnType) -> Any:
    if type.kind in DATES:
        return x.astype(np.int64).astype("datetime64[us]")
    return x / _TIME_UNITS.get(type.kind, (1, ""))[0]


def _points(x: Floats, y: Floats, weights: Floats, classes: bool) -> tuple[Floats, Floats]:
    """Rows or, since rows of 0 and 1 show nothing, the share in each of many narrow bins."""
    if not classes:
        chosen = np.random.default_rng(0).permutation(len(x))[:_MOST_POINTS]
        return x[chosen], y[chosen]
    bins = np.searchsorted(quantile_edges(np.sort(x), _RATE_BINS), x, "right")
    return _means(bins, x, weights), _means(bins, y, weights)


def _by_level(feature: Feature, title: str, given: Axes | None) -> Figure:
    outcomes, x_label = _outcomes(feature.sample)
    codes, names = feature.codes, [*feature.levels, "(missing)"]
    counts = np.bincount(codes)
    means = {name: _means(codes, y, _weights(feature.sample)) for name, y in outcomes.items()}
    common = np.argsort(-counts, kind="stable")[: min(np.count_nonzero(counts), _MOST_LEVELS)]
    common = common[np.argsort(-next(iter(means.values()))[common], kind="stable")]
    ax = canvas.row_axes(given, [f"{short(names[code], 28)} ({counts[code]:,})" for code in common])
    dots: dict[Artist, str] = {
        ax.scatter(values[common], range(len(common)), color=BLUE if len(means) == 1 else None): name
        for name, values in means.items()
    }
    ax.grid(axis="y", linewidth=0.3)
    if len(dots) > 1:
        canvas.legend(ax, dots)
    if len(common) < np.count_nonzero(counts):
        title += f"; the {len(common)} most common of {np.count_nonzero(counts):,} levels"
    x_label = x_label if feature.sample.data.target.classes else f"mean {x_label}"
    return canvas.finish(ax, f"{short(feature.name)}: {title}", x_label)
