"""Principal components."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from treefeat.algorithms.arrays import Floats

_NEGLIGIBLE = 1e-12  # of the variance: such a direction is rounding error


class Components(NamedTuple):
    means: Floats
    loadings: Floats  # a row per component, to multiply the centered columns by in their own units
    shares: Floats  # of the variance


def principal_components(x: Floats, standardize: bool) -> Components:
    """All components that have variance, largest first. A value that is not finite counts as the mean.

    `x` is overwritten.
    """
    means, scales = np.array([_standardize(column) for column in x.T]).T
    if standardize:
        factors = np.divide(1, scales, out=np.zeros_like(scales), where=scales > 0)
    else:
        factors = (scales > 0).astype(float)
        x *= scales / (scales.max() or 1.0)
    if not scales.any():
        return Components(means, np.empty((0, len(means))), np.empty(0))
    variances, axes = _axes(x)
    shares = variances / variances.sum()
    axes = axes[shares > _NEGLIGIBLE]
    largest = np.abs(axes).round(9).argmax(axis=1)  # its sign is made positive, as a direction has none
    axes *= np.sign(axes[np.arange(len(axes)), largest])[:, None]
    return Components(means, axes * factors, shares[: len(axes)])


def _standardize(column: Floats) -> tuple[float, float]:
    """In place. Returns the mean and the standard deviation of the finite values."""
    known = np.isfinite(column)
    values = column[known]
    column[:] = 0.0
    if not len(values) or values.min() == values.max():
        return float(values[0]) if len(values) else 0.0, 0.0
    reach = np.abs(values).max()
    values /= reach  # so that squares do not overflow
    mean, std = values.mean(), values.std()
    if std * reach < 1e-300:  # it has no reciprocal
        return mean * reach, 0.0
    column[known] = (values - mean) / std
    return mean * reach, std * reach


def _axes(x: Floats) -> tuple[Floats, Floats]:
    if x.shape[0] < x.shape[1]:
        _, singular, axes = np.linalg.svd(x, full_matrices=False)
        return singular**2, axes
    variances, axes = np.linalg.eigh(x.T @ x)
    return variances[::-1], axes.T[::-1]
