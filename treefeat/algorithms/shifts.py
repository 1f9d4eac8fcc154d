"""Find the points at which the level of a target shifts.

Binary segmentation proposes more cuts than are real. The weakest is then dropped until each one left
is significant, given the autocorrelation around it, and is not better explained by a smooth trend.
"""

from __future__ import annotations

import heapq
from collections.abc import Callable
from functools import cache

import numpy as np

from treefeat.algorithms.arrays import Floats, Indices
from treefeat.algorithms.series import Series, as_series

Index = int | Indices
Evidence = Callable[[int, int, int], float]

MIN_SEGMENT = 3  # distinct values of x
BLOCKS = 128  # a test compares about this many block means
LOOKS = 40  # independent tests that a search amounts to, per segment length; set by simulation
CURVE_PENALTY = 10.0  # the chi-square by which a cubic must beat a step to replace it
LINE_MARGIN = 5.0  # by which one of several steps must beat a line, as stairs can mimic any trend
TINY = 1e-12  # a variance below this is rounding error


def find_shifts(
    x: Floats, y: Floats, weights: Floats | None = None, *, significance: float = 0.01, max_shifts: int = 20
) -> Floats:
    """Return the first x of each new level of `y`, sorted. A smooth trend is not a shift.

    `y` has one column, or one per class. Of more than `max_shifts` shifts, the clearest are kept.

    >>> x = np.arange(100.0)
    >>> find_shifts(x, np.where((x >= 30) & (x < 70), 5.0, 2.0)[:, None])
    array([30., 70.])
    """
    columns = [_Levels(series) for series in as_series(x, y, weights, 2 * MIN_SEGMENT)]
    if not columns:
        return np.empty(0)
    size = len(columns[0].x)
    threshold = np.log(len(columns) / significance)

    @cache
    def evidence(start: int, cut: int, stop: int) -> float:
        return max(column.evidence(start, cut, stop) for column in columns)

    edges = _prune([0, *_propose(columns, 2 * max(max_shifts, 20)), size], evidence, threshold)
    for i in range(1, len(edges) - 1):
        start, cut, stop = edges[i - 1 : i + 2]
        moved = max(columns, key=lambda column: column.evidence(start, cut, stop)).locate(start, stop)
        # On a trend the best flat fit is not at the jump, and the evidence there is far lower.
        if evidence(start, moved, stop) > max(threshold, 0.7 * evidence(start, cut, stop)):
            edges[i] = moved
    edges = _prune(edges, evidence, threshold)
    clearest = np.argsort(-_strengths(edges, evidence), kind="stable")[:max_shifts]
    return columns[0].x[np.array(edges)[1 + np.sort(clearest)]]


def _propose(columns: list[_Levels], limit: int) -> list[int]:
    """Cut the most promising segment again and again, at most `limit` times."""

    def entry(start: int, stop: int) -> tuple[float, int, int, int]:
        score, cut = max(column.scan(start, stop) for column in columns)
        return -score, start, cut, stop

    queue = [entry(0, len(columns[0].x))]
    cuts: list[int] = []
    while queue and len(cuts) < limit:
        cost, start, cut, stop = heapq.heappop(queue)
        if cuts and cost > 0:
            break
        cuts.append(cut)
        for low, high in (start, cut), (cut, stop):
            if high - low >= 2 * MIN_SEGMENT:
                heapq.heappush(queue, entry(low, high))
    return sorted(cuts)


def _strengths(edges: list[int], evidence: Evidence) -> Floats:
    return np.array([evidence(*edges[i : i + 3]) for i in range(len(edges) - 2)])


def _prune(edges: list[int], evidence: Evidence, threshold: float) -> list[int]:
    while len(edges) > 2 and (strengths := _strengths(edges, evidence)).min() < threshold:
        del edges[1 + int(strengths.argmin())]
    return edges


class _Levels:
    """Running totals of a series, which give the level and noise of any stretch at once."""

    def __init__(self, series: Series) -> None:
        self.x, self.y = series.x, series.y
        _, y, weight, square_weight = series
        jumps = np.diff(y) ** 2 / (1 / weight[1:] + 1 / weight[:-1])
        self.noise = max(float(jumps.mean()), TINY)
        terms = [weight, weight * y, square_weight, weight**2, weight**2 * y, (weight * y) ** 2]
        self.totals = np.zeros((len(terms), len(y) + 1))
        for term, total in zip(terms, self.totals, strict=True):
            np.cumsum(term, out=total[1:])
        self.weight, self.sum = self.totals[:2]
        self.jumps = np.r_[0.0, jumps.cumsum()]

    def gain(self, start: Index | slice, cut: Index | slice, stop: Index | slice) -> Floats:
        """The fall in squared error from giving each side of the cut its own mean."""
        left = self.weight[cut] - self.weight[start] + TINY
        right = self.weight[stop] - self.weight[cut] + TINY
        step = (self.sum[stop] - self.sum[cut]) / right - (self.sum[cut] - self.sum[start]) / left
        return step**2 * left * right / (left + right)

    def gains(self, start: int, stop: int) -> Floats:
        return self.gain(start, slice(start + MIN_SEGMENT, stop - MIN_SEGMENT + 1), stop)

    def scan(self, start: int, stop: int) -> tuple[float, int]:
        """The best cut and its score, which is positive if the cut is worth a test.

        Windows of every scale are tried, since a short stretch barely moves the mean of a long one.
        """
        gains = self.gains(start, stop)
        best = gains.max() / self.noise - 8
        low = start
        window = None
        half = 8
        while 2 * half < stop - start:
            first, middle, last = (slice(start + i * half, stop - (2 - i) * half, half // 2) for i in range(3))
            noise = np.maximum((self.jumps[last] - self.jumps[first]) / (2 * half), self.noise)
            scores = self.gain(first, middle, last) / noise
            score = scores.max() - 2 * np.log(len(self.x) / half) - 4
            if score > best:
                best, low, window = score, start + int(scores.argmax()) * half // 2, 2 * half
            half *= 2
        if window:
            gains = self.gains(low, low + window)
        return float(best), low + MIN_SEGMENT + int(gains.argmax())

    def locate(self, start: int, stop: int) -> int:
        """The posterior median of the cut, which strays less than the best fit does."""
        gains = self.gains(start, stop)
        best = start + MIN_SEGMENT + int(gains.argmax())
        inner = self.jumps[stop - 1] - self.jumps[start] - (self.jumps[best] - self.jumps[best - 1])
        chi2 = gains / max(inner / (stop - start - 2), TINY) + _tail_chi2(self.y[start:stop])
        posterior = np.exp(np.maximum((chi2 - chi2.max()) / 2, -50)).cumsum()
        return start + MIN_SEGMENT + int(np.searchsorted(posterior, posterior[-1] / 2))

    def evidence(self, start: int, cut: int, stop: int) -> float:
        """Minus the log p-value of a shift at `cut`, allowing for the search."""
        from scipy.special import stdtr

        shorter = min(cut - start, stop - cut)
        block = min(shorter, -((start - stop) // BLOCKS))
        before, after = min((cut - start) // block, BLOCKS), min((stop - cut) // block, BLOCKS)
        edges = cut + block * np.arange(-before, after + 1)
        root = np.sqrt(np.diff(self.weight[edges]) + TINY)
        margin = LINE_MARGIN if stop - start < len(self.x) else 0.0
        x, y = self.x[edges[:-1] + block // 2], np.diff(self.sum[edges]) / root
        chi2 = _step_chi2(x, y, root, before, margin)
        chi2 = min(chi2, self._robust_chi2(edges[0], cut, edges[-1]))
        p = 2 * stdtr(before + after - 2, -np.sqrt(chi2))
        return float(-np.log(max(p, 1e-300) * LOOKS * len(self.x) / shorter))

    def _robust_chi2(self, start: int, cut: int, stop: int) -> float:
        """Welch's statistic, which a few outliers or rare events in a short segment cannot raise."""
        weight, total, square_weight, w2, w2y, w2y2 = np.diff(self.totals[:, [start, cut, stop]])
        weight = weight + TINY
        mean = total / weight
        step = mean[1] - mean[0]
        scatter = np.maximum(w2y2 - 2 * mean * w2y + mean**2 * w2, 0) / weight**2
        # A short run can be constant by luck, so each side is lent one row from the other's level.
        lent = (step * square_weight / weight**2) ** 2
        return float(step**2 / (scatter.sum() + lent.sum() + TINY))


def _tail_chi2(y: Floats) -> Floats:
    """What the outer deciles add to the mean about each cut: with bounded noise, most of the story."""
    left = np.arange(MIN_SEGMENT, len(y) - MIN_SEGMENT + 1.0)
    low, high = np.quantile(y, [0.1, 0.9])
    centred = y - y.mean()
    total = np.zeros(len(left))
    for tail in y < low - 1e-9, y > high + 1e-9:
        extra = tail - tail.mean() - centred * (centred @ tail) / (centred @ centred + TINY)
        total += extra.cumsum()[MIN_SEGMENT - 1 : -MIN_SEGMENT] ** 2 / (extra @ extra + 1)
    return total * len(y) ** 2 / (left * (len(y) - left))


def _step_chi2(x: Floats, y: Floats, root: Floats, cut: int, margin: float) -> float:
    """Test a step between flat levels, or on a polynomial trend. `y` is scaled by the `root` weights."""
    t = (x - x.mean()) / np.ptp(x)
    step = root * (np.arange(len(x)) >= cut)
    trend = root[:, None] * np.vander(t, 6 if len(x) > 32 else 4, increasing=True)
    basis = np.linalg.qr(np.column_stack([trend, step]))[0]
    effects = y @ basis
    step -= basis[:, 0] * (step @ basis[:, 0])
    step /= np.linalg.norm(step) + TINY
    gain, line, curve = (y @ step) ** 2, effects[1] ** 2, (effects[1:4] ** 2).sum()
    noise = _long_run_variance(y - basis[:, 0] * effects[0] - step * (y @ step), 2)
    curve_noise = _long_run_variance(y - basis @ effects, len(effects))
    unit = min(noise, curve_noise)
    is_flat = gain >= max(line, curve - CURVE_PENALTY * unit) + margin * unit
    return float(max(gain / noise if is_flat else 0.0, effects[-1] ** 2 / curve_noise))


def _long_run_variance(residuals: Floats, parameters: int) -> float:
    """The variance that governs the mean of many residuals, if they follow an AR(1) process."""
    total = float(residuals @ residuals) + TINY
    rho = 1 - float((np.diff(residuals) ** 2).sum() + TINY) / (2 * total)
    rho += parameters * (1 + 3 * max(rho, 0)) / len(residuals)  # fitting hides autocorrelation
    rho = min(max(rho, 0.0), 0.995)
    return total / (len(residuals) - parameters) * (1 + rho) / (1 - rho)
