"""Pictures of held-out scores."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from treefeat.algorithms.arrays import Floats
from treefeat.algorithms.edges import quantile_edges
from treefeat.errors import TreefeatError, check_choice
from treefeat.frames.frame import Table
from treefeat.modelling.metrics import CLASSIFICATION
from treefeat.reports import canvas
from treefeat.reports.canvas import BLUE, GREEN, GREY, ORANGE, short
from treefeat.reports.held_out import Predictions

_COLORS = {"better": GREEN, "worse": ORANGE, "unclear": GREY}
_FALSE_POSITIVE_RATES = np.linspace(0, 1, 501)


def _records(table: Table) -> list[dict[str, Any]]:
    return [dict(zip(table, row, strict=True)) for row in zip(*table.values(), strict=True)]


def _floats(rows: list[dict[str, Any]], column: str) -> Floats:
    return np.array([row[column] for row in rows], float)


def evaluation(table: Table, metric: str | None, given: Axes | None) -> Figure:
    metric = table["metric"][0] if metric is None else metric
    check_choice("metric", metric, dict.fromkeys(table["metric"]))
    rows = [row for row in _records(table) if row["metric"] == metric]
    names = [short(row["features"], 28) for row in rows]
    if len(set(table["model"])) > 1:
        names = [f"{name}, {short(row['model'], 14)}" for name, row in zip(names, rows, strict=True)]
    ax = canvas.row_axes(given, names)
    numbers = zip(*(_floats(rows, column) for column in ("mean", "std", "delta", "delta_std")), strict=True)
    for position, (row, (mean, std, delta, delta_std)) in enumerate(zip(rows, numbers, strict=True)):
        color = _COLORS.get(row["verdict"], BLUE)
        ax.errorbar(mean, position, xerr=std, fmt="o", color=color, capsize=3)
        note = f"{row['verdict']}: {_difference(delta, delta_std)}" if row["verdict"] in _COLORS else "baseline"
        ax.text(1.02, position, note, transform=ax.get_yaxis_transform(), va="center", fontsize=9, color=color)
    ax.locator_params(axis="x", nbins=5)
    return canvas.finish(ax, f"Folds: {short(rows[0]['split'], 60)}", f"{short(metric)}, mean ± std")


def _difference(delta: float, std: float) -> str:
    """Both to the second significant digit of the spread."""
    scale = next((each for each in (std, abs(delta)) if each > 0), 1.0)
    decimals = int(np.clip(1 - np.floor(np.log10(scale)), 0, 8))
    return f"{delta:+,.{decimals}f} ± {std:,.{decimals}f}"


def importance(table: Table, top: int, given: Axes | None) -> Figure:
    groups: dict[str, list[dict[str, Any]]] = {}
    for row in _records(table):
        groups.setdefault(row["group"], []).append(row)
    shown = list(groups.values())[:top]
    names = [short(rows[0]["group"]) + (f" (+{len(rows) - 1} alike)" if len(rows) > 1 else "") for rows in shown]
    firsts, ax = [rows[0] for rows in shown], canvas.row_axes(given, names)
    ax.barh(range(len(shown)), _floats(firsts, "importance"), xerr=_floats(firsts, "std"), color=BLUE, ecolor=GREY)
    ax.axvline(0, color=GREY, linewidth=0.8)
    title = f"{firsts[0]['rows']:,} rows" + (f"; the top {top} of {len(groups):,} groups" if len(groups) > top else "")
    return canvas.finish(ax, title, f"held-out {short(firsts[0]['metric'])} lost by shuffling, ± std")


def roc(predictions: Mapping[str, Predictions], title: str, given: Axes | None) -> Figure:
    ax = _unit_square(given)
    labels: dict[Artist, str] = {}
    for name, folds in predictions.items():
        scored = [(test, predicted) for test, predicted in folds if len(np.unique(test.y)) > 1]
        if not scored:
            raise TreefeatError("no fold tests more than one class, so there is no curve. Choose other folds.")
        curves = np.array([_roc_curve(test.y, predicted, test.weights) for test, predicted in scored])
        areas = [CLASSIFICATION["roc_auc"].score(*fold) for fold in scored]
        mean, std = curves.mean(axis=0), curves.std(axis=0)
        (line,) = ax.plot(np.r_[0, _FALSE_POSITIVE_RATES], np.r_[0, mean])
        band = (mean - std).clip(0), (mean + std).clip(max=1)
        ax.fill_between(_FALSE_POSITIVE_RATES, *band, color=line.get_color(), alpha=0.15, linewidth=0)
        spread = f" ± {np.std(areas, ddof=1):.3f}" if len(areas) > 1 else ""
        labels[line] = f"{short(name, 24)}: AUC {np.mean(areas):.3f}{spread}"
    canvas.legend(ax, labels)
    return canvas.finish(ax, title, "false positive rate", "true positive rate")


def _roc_curve(y: Any, predicted: Floats, weights: Floats | None) -> Floats:
    """With more than two classes, the mean of each one's curve against the rest."""
    from sklearn.metrics import roc_curve

    classes = [1] if predicted.shape[1] == 2 else np.unique(y).tolist()
    curves = [roc_curve(y == code, predicted[:, code], sample_weight=weights)[:2] for code in classes]
    return np.mean([np.interp(_FALSE_POSITIVE_RATES, *curve) for curve in curves], axis=0)


def calibration(predictions: Mapping[str, Predictions], bins: int, title: str, given: Axes | None) -> Figure:
    ax = _unit_square(given)
    labels: dict[Artist, str] = {}
    drawn: list[float] = []
    for name, folds in predictions.items():
        y, predicted = np.concatenate([test.y for test, _ in folds]), np.concatenate([each for _, each in folds])
        weights = np.concatenate([np.ones(len(test.y)) if test.weights is None else test.weights for test, _ in folds])
        claimed = np.ones(len(y), np.intp) if predicted.shape[1] == 2 else predicted.argmax(axis=1)
        said, seen, error = _reliability(predicted[np.arange(len(y)), claimed], y == claimed, weights, bins)
        (line,) = ax.plot(said, seen, "o-", markersize=4)
        ax.vlines(said, seen - error, seen + error, color=line.get_color(), linewidth=1)
        labels[line] = short(name)
        drawn += [*said, *(seen - error), *(seen + error)]
    low, high = max(min(drawn), 0.0), min(max(drawn), 1.0)
    margin = max((high - low) / 20, high / 100, 1e-6)
    ax.set(xlim=(low - margin, high + margin), ylim=(low - margin, high + margin))
    canvas.legend(ax, labels)
    return canvas.finish(ax, title, "predicted probability", "observed share, ± standard error")


def _reliability(probability: Floats, came_true: Any, weights: Floats, bins: int) -> tuple[Floats, Floats, Floats]:
    """In bins of equal count: the mean probability, the share that came true, and that share's standard error."""
    index = np.searchsorted(quantile_edges(np.sort(probability), bins), probability, "right")
    total = np.bincount(index, weights)
    said, seen = (np.bincount(index, weights * values) / total for values in (probability, came_true))
    return said, seen, np.sqrt((seen * (1 - seen)).clip(0) * np.bincount(index, weights**2)) / total


def _unit_square(given: Axes | None) -> Axes:
    ax = canvas.axes(given, 4.6, 4.8)
    ax.plot([0, 1], [0, 1], color=GREY, linestyle=":", linewidth=1)
    ax.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    return ax
