"""Logistic regression with a ridge penalty, by Newton's method.

It gives what scikit-learn's `LogisticRegression(C=1 / penalty)` converges to. Working through blocks of the columns,
from a start on a part of the rows, is several times as quick on a million rows, and needs no copy of them.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from treefeat.algorithms.arrays import Floats

_BLOCK = 8192  # rows that stay in the cache
_START_STRIDE = 17  # a prime, so that rows in a repeating order still give a fair part
_LEAST_PENALTY = 1e-6  # keeps copies of a column from making the problem singular
_LAST_STEP = 3e-4  # what is left after it is about its square
_MOST_PASSES = 200


def logistic_regression(columns: Sequence[Floats], y: Floats, weights: Floats | None, penalty: float) -> Floats:
    """The intercept, then a coefficient for each column. `y` holds 0 and 1.

    >>> x, y = np.repeat([0.0, 1.0], 4), np.array([0.0, 0, 1, 1, 0, 1, 1, 1])
    >>> np.exp(logistic_regression([x], y, None, 0.0)).round(3).tolist()
    [1.0, 3.0]
    """
    weights = np.ones(len(y)) if weights is None else weights
    ridge = np.r_[0.0, np.full(len(columns), max(penalty, _LEAST_PENALTY))]
    part = slice(None, None, _START_STRIDE)
    if len(y) > _START_STRIDE * _BLOCK and np.ptp(y[part]):
        beta = logistic_regression([x[part] for x in columns], y[part], weights[part], max(penalty, 1.0))
    else:
        beta = np.r_[np.log(weights @ y) - np.log(weights @ (1 - y)), np.zeros(len(columns))]
    least, step = np.inf, np.zeros(len(beta))
    for _ in range(_MOST_PASSES):
        loss, gradient, hessian = _derivatives(columns, y, weights, beta)
        loss += ridge @ beta**2 / 2
        if loss > least * (1 + 1e-12):  # the step went too far
            step /= 2
            beta += step
            continue
        least, step = loss, np.linalg.lstsq(hessian + np.diag(ridge), gradient + ridge * beta, rcond=None)[0]
        beta -= step
        if np.abs(step).max() < _LAST_STEP:
            break
    return beta


def _derivatives(columns: Sequence[Floats], y: Floats, weights: Floats, beta: Floats) -> tuple[float, Floats, Floats]:
    """The log-loss, its gradient and its Hessian."""
    loss, gradient, hessian = 0.0, np.zeros(len(beta)), np.zeros((len(beta), len(beta)))
    for start in range(0, len(y), _BLOCK):
        rows = slice(start, start + _BLOCK)
        w = weights[rows]
        x = np.array([np.ones(len(w)), *(column[rows] for column in columns)])
        odds = beta @ x
        small = np.exp(-np.abs(odds))
        probability = np.where(odds > 0, 1.0, small) / (1 + small)
        loss += w @ (np.maximum(odds, 0) + np.log1p(small) - y[rows] * odds)
        gradient += x @ (w * (probability - y[rows]))
        x *= np.sqrt(w * small) / (1 + small)
        hessian += x @ x.T
    return loss, gradient, hessian
