"""Which rows train and which rows test."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from treefeat.algorithms.arrays import Floats, Fold, Indices
from treefeat.algorithms.edges import quantile_edges
from treefeat.core.target import Target
from treefeat.errors import TreefeatError, check_count, quote

Named = tuple[str, Floats]

_SET_ASIDE = 0.15


def make_folds(
    y: NDArray[Any], target: Target, cv: Any, time: Named | None, groups: Named | None, seed: int
) -> tuple[list[Fold], str]:
    """The folds, and how they were made, in words."""
    from sklearn import model_selection

    if time and (groups or not isinstance(cv, int)):
        raise TreefeatError("time= makes its own folds, so it goes with neither groups= nor a splitter. Pass one.")
    if isinstance(cv, int):
        check_count("cv", cv, 2)
        _check_enough(y, target, cv)
        if time:
            return _forward(*time, cv), f"forward in time by {time[0]}"
        if groups and (count := len(np.unique(groups[1]))) < cv:
            raise TreefeatError(f"column {quote(groups[0])} holds {count} groups, too few for cv={cv}. Lower cv=.")
        stratified = bool(target.classes) and not groups
        kind = "GroupKFold" if groups else "StratifiedKFold" if stratified else "KFold"
        splitter = getattr(model_selection, kind)(cv, shuffle=True, random_state=seed)
        how = f"grouped by {groups[0]}" if groups else "shuffled, stratified" if stratified else "shuffled"
    else:
        splitter, how = cv, " ".join(repr(cv).split()) if hasattr(cv, "split") else "given folds"
    try:
        pairs = model_selection.check_cv(splitter).split(y[:, None], y, groups[1] if groups else None)
        folds = [Fold(np.sort(np.arange(len(y))[train]), np.arange(len(y))[test]) for train, test in pairs]
    except (ValueError, IndexError, TypeError) as error:
        raise TreefeatError(f"cv={quote(cv)} could not split the rows: {error}") from error
    return folds, how


def _check_enough(y: NDArray[Any], target: Target, cv: int) -> None:
    if target.classes:
        counts = np.bincount(y, minlength=target.n_classes)
        if counts.min() < cv:
            raise TreefeatError(
                f"the class {target.labels[counts.argmin()]} of {quote(target.name)} has {counts.min()} of the "
                f"{len(y):,} rows, too few for {cv} folds. Merge it with another, remove its rows, or lower cv=."
            )
    if len(y) < 2 * cv:
        raise TreefeatError(f"{len(y)} rows have a target, too few for {cv} folds. Pass more rows, or lower cv=.")


def _forward(name: str, times: Floats, cv: int) -> list[Fold]:
    """Each fold tests one stretch of time and trains on all before it. No moment falls on both sides."""
    if not np.isfinite(times).all():
        raise TreefeatError(f"column {quote(name)} has gaps, so some rows have no place in time. Remove those rows.")
    stretch = np.searchsorted(quantile_edges(np.sort(times), cv + 1), times, "right")
    if stretch.max() < 2:
        raise TreefeatError(f"column {quote(name)} holds too few moments to go forward along. Pass time=False.")
    return [Fold(np.flatnonzero(stretch < k), np.flatnonzero(stretch == k)) for k in range(1, stretch.max() + 1)]


def set_aside(train: Indices, groups: Floats | None, seed: int) -> tuple[Indices, Indices]:
    """Split a training fold into the rows to fit on and the rows to stop and calibrate on."""
    units = train if groups is None or len(np.unique(groups[train])) < 2 else groups[train]
    distinct = np.unique(units)
    chosen = np.random.default_rng(seed).choice(distinct, max(round(_SET_ASIDE * len(distinct)), 1), replace=False)
    aside = np.isin(units, chosen)
    return train[~aside], train[aside]
