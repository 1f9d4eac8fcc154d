"""Find the period with which a target repeats.

The periodogram, divided by its smooth background and summed over harmonics, proposes frequencies.
Each is refined by least squares on the folded series, and tested against the spectrum of what the fit
leaves. Trends, shifts and random walks raise that background, so they do not pass for cycles.

Positions run from 0 to 1 across the data, so a frequency is a number of cycles.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from treefeat.algorithms.arrays import Floats, Indices
from treefeat.algorithms.series import Series, as_series

SIGNIFICANCE = 0.005
MIN_POINTS = 12
MIN_CYCLES = 2.7
MIN_REPEATS = 12  # that carry the signal, in effect; half of all will do
CANDIDATES = 3
HARMONICS = (1, 2, 3, 4, 8, 16)
MIN_SHARE = 0.07  # of the strongest line's power, for a further spectral line to justify a longer period
PHASES = 1024
TINY = 1e-12
# A daily cycle whose hour moves over the years fits best at a period that is slightly off. This share, two minutes in
# a day, still tells a year from 52 weeks.
WANDER = 0.0015
NATURAL_DAYS = {1 / 24: "hour", 1.0: "day", 7.0: "week", 365.2425 / 12: "month", 365.2425: "year"}


class _Cycle(NamedTuple):
    evidence: float  # minus the log p-value, allowing for the search
    frequency: float
    error: float  # the standard error of the frequency


def find_period(
    x: Floats, y: Floats, weights: Floats | None = None, *, natural: Collection[float] = ()
) -> float | None:
    """Return the fundamental period of `y` along `x`, or None if there is no evidence of one.

    `y` has one column, or one per class. If the data cannot tell the estimate from one of the `natural`
    periods, or else from a round number, that is returned instead.

    >>> x = np.arange(100.0)
    >>> find_period(x, np.where(x % 25 < 5, 1.0, 0.0)[:, None])
    25.0
    """
    columns = as_series(x, y, weights, MIN_POINTS, spikes=True)
    if not columns:
        return None
    threshold = np.log(len(columns) / SIGNIFICANCE)
    cycles = [cycle for series in columns if (cycle := _search(_Signal(series), threshold))]
    return _snap(max(cycles), float(np.ptp(columns[0].x)), natural) if cycles else None


def _search(signal: _Signal, threshold: float) -> _Cycle | None:
    spectrum = _Spectrum(signal, signal.detrend(signal.y))
    for frequency in _candidates(spectrum, threshold):
        cycle = _fit(signal, spectrum, _fundamental(spectrum, frequency))
        if cycle.evidence > threshold:
            return cycle
    return None


def _snap(cycle: _Cycle, span: float, natural: Collection[float]) -> float:
    """The most natural, or else the roundest, period that stays in phase with the estimate."""
    period = span / cycle.frequency
    drift = min(max(3.5 * cycle.error, 0.02), 0.5)
    for option in sorted(natural, key=lambda option: abs(option - period)):
        if abs(span / option - cycle.frequency) <= max(drift, 0.15, WANDER * cycle.frequency):
            return float(option)
    first = -int(np.floor(np.log10(period)))
    for digits in range(first, first + 12):
        for option in round(period, digits), round(round(2 * period, digits) / 2, digits + 1):
            if abs(span / option - cycle.frequency) <= drift:
                return option
    return period


def _sums(index: Indices, values: Floats, size: int) -> Floats:
    return np.bincount(index, values, size).astype(np.float64, copy=False)


class _Signal:
    """A series placed on an even grid."""

    def __init__(self, series: Series) -> None:
        self.y, self.weight = series.y, series.weight / series.weight.sum()
        self.position = (series.x - series.x[0]) / np.ptp(series.x)
        self.steps = _grid_steps(self.position)
        self.cell = np.rint(self.position * self.steps).astype(np.intp)
        self.centred = self.position - self.weight @ self.position
        self.slope = self.weight * self.centred / (self.weight @ self.centred**2 + TINY)

    def on_grid(self, values: Floats | float) -> Floats:
        return _sums(self.cell, self.weight * values, self.steps + 1)

    def detrend(self, values: Floats) -> Floats:
        return values - self.weight @ values - self.centred * (self.slope @ values)

    def moving_average(self, values: Floats, frequency: float) -> Floats:
        """Average over a whole number of cycles, which leaves the cycle itself out."""
        cycles = np.ceil(8 * frequency / len(values))
        half = round(cycles * self.steps / frequency / 2)
        totals = np.pad(np.stack([self.on_grid(values), self.on_grid(1.0)]), ((0, 0), (half + 1, half)))
        totals = totals.cumsum(axis=1)
        total, weight = totals[:, 2 * half + 1 :] - totals[:, : -2 * half - 1]
        return (total / (weight + TINY))[self.cell]


def _grid_steps(position: Floats) -> int:
    """The data's own spacing if it has one, since a finer grid would only add aliases."""
    gaps = np.diff(position)
    limit = max(4 * len(position), 2**17)
    least, low, median = np.quantile(gaps, [0, 0.1, 0.5]).clip(1 / limit)
    sample = position[:: len(position) // 1000 + 1]
    for unit in median, low, least:
        steps = int(np.rint(gaps / unit).sum())
        if steps >= MIN_POINTS - 1 and abs(np.exp(2j * np.pi * steps * sample).mean()) > 0.8:
            return steps
    return max(int(1 / median), min(8 * len(position), 4096))


class _Spectrum:
    """An oversampled periodogram and its background, which is fitted away from the `lines`."""

    def __init__(self, signal: _Signal, values: Floats, lines: Floats | None = None) -> None:
        from scipy.fft import next_fast_len

        size = 2 * next_fast_len(int(1.5 * signal.steps), real=True)
        transform = np.fft.rfft(signal.on_grid(values), size)
        self.power = transform.real**2 + transform.imag**2 + TINY / size
        self.spacing = signal.steps / size
        self.nyquist = signal.steps / 2
        frequency = np.arange(1.0, self.nyquist)
        if lines is not None:
            near = np.rint(np.r_[lines - 0.2, lines + 0.2]).astype(np.intp) - 1
            frequency = np.delete(frequency, near[(near >= 0) & (near < len(frequency))])
        # Noise-free data has exact zeros, whose logs would swamp the fit.
        power = np.maximum(self.power[self.index(frequency)], 1e-4 * self.power.mean())
        self.knots, self.level, self.variance = _fit_background(frequency, power, self.nyquist)

    def index(self, frequency: Floats) -> Indices:
        return np.minimum((frequency / self.spacing + 0.5).astype(np.intp), len(self.power) - 1)

    def harmonics(self, frequency: float) -> Floats:
        count = np.clip((self.nyquist + 0.5) // frequency, 1, HARMONICS[-1])
        return frequency * np.arange(1.0, count + 1)

    def surprise(self, frequency: Floats, power: Floats | None = None) -> Floats:
        """Power on a scale where noise is a unit exponential, though the background is uncertain."""
        power = self.power[self.index(frequency)] if power is None else power
        where = np.log(np.maximum(frequency, 1))
        variance = np.interp(where, self.knots, self.variance)
        return np.log1p(variance * power / np.exp(np.interp(where, self.knots, self.level))) / variance


def _fit_background(frequency: Floats, power: Floats, nyquist: float) -> tuple[Floats, Floats, Floats]:
    """Smooth log power against log frequency. Returns knots, and the level and its variance at each."""
    count = int(np.log2(nyquist)) + 2
    knots = np.linspace(0, np.log(nyquist), count)
    where = np.log(frequency) / knots[1]
    left = where.astype(np.intp)
    share = where - left

    def gather(on_left: Floats, on_right: Floats) -> Floats:
        return _sums(left, on_left, count) + _sums(left + 1, on_right, count)

    overlap = np.diag(_sums(left, share * (1 - share), count - 1), 1)
    gram = np.diag(gather((1 - share) ** 2, share**2)) + overlap + overlap.T
    bend = np.diff(np.eye(count), 2, axis=0)
    inverse = np.linalg.inv(gram + 10 * bend.T @ bend + 1e-9 * np.eye(count))
    # The log of a unit exponential has mean minus Euler's constant, and variance pi**2 / 6.
    logs = np.log(power) + np.euler_gamma
    return knots, inverse @ gather((1 - share) * logs, share * logs), np.diag(inverse) * np.pi**2 / 6


def _evidence(total: Floats, count: Indices | int) -> Floats:
    """Minus the log of the chance that `count` unit exponentials add up to `total`."""
    from scipy.special import gammaincc

    p = gammaincc(count, total)
    return np.where(p > 1e-300, -np.log(p + 1e-300), total - (count - 1) * np.log(total / count + 1))


def _candidates(spectrum: _Spectrum, threshold: float) -> Iterator[float]:
    """The frequencies whose harmonics stand out most, best first."""
    index = np.arange(len(spectrum.power))
    surprise = spectrum.surprise(index * spectrum.spacing, spectrum.power)
    peaks = []
    for count in HARMONICS:
        # Indexed by the highest harmonic, which needs the finest steps.
        total = surprise.copy()
        for harmonic in range(1, count):
            total += surprise[(index * harmonic + count // 2) // count]
        total[: int(MIN_CYCLES * count / spectrum.spacing) + 1] = 0
        for _ in range(CANDIDATES):
            top = int(total.argmax())
            frequency = top * spectrum.spacing / count
            if total[top] > 0:
                peaks.append((float(_evidence(total[top], count) - np.log(count * frequency)), frequency))
            total[int(0.97 * top) : int(1.03 * top) + 2] = 0
    tried: list[float] = []
    for evidence, frequency in sorted(peaks, reverse=True):
        # The best is always tried: with few cycles, a clean signal inflates its own background.
        if len(tried) == CANDIDATES or (tried and evidence < threshold and spectrum.nyquist > 200):
            return
        if all(abs(frequency - other) > 0.03 * other for other in tried):
            tried.append(frequency)
            yield frequency


def _fundamental(spectrum: _Spectrum, frequency: float) -> float:
    """Move from a multiple of the period, or from a harmonic, to the period itself."""
    lines = spectrum.harmonics(frequency)
    power, surprise = spectrum.power[spectrum.index(lines)], spectrum.surprise(lines)
    order = np.arange(1, len(lines) + 1)
    strongest = int(order[surprise.argmax()])
    for factor in range(strongest, 1, -1):
        if strongest % factor:
            continue
        lost = order % factor > 0
        matters = _evidence(surprise[lost].cumsum(), order[: lost.sum()]).max() > 7
        if not matters or power[lost & (surprise > 3)].max(initial=0) < MIN_SHARE * power.max():
            frequency *= factor
            break
    while (factor := _missed_factor(spectrum, frequency, MIN_SHARE * power.max())) > 1:
        frequency /= factor
    return frequency


def _missed_factor(spectrum: _Spectrum, frequency: float, min_power: float) -> int:
    """By how much the period must grow to take in a strong slower line, or a comb of weak ones."""
    factors = np.arange(2, min(int(frequency / MIN_CYCLES), 32) + 1)
    best, most = 1, 9.0
    for factor in factors[spectrum.power[spectrum.index(frequency / factors)] > min_power].tolist():
        surprise = spectrum.surprise(spectrum.harmonics(frequency / factor))
        new = np.delete(surprise, slice(factor - 1, None, factor))
        evidence = max(new[0], float(_evidence(np.minimum(new, 5).sum(), len(new))))
        if evidence > most:
            best, most = factor, evidence
    return best


def _fit(signal: _Signal, spectrum: _Spectrum, frequency: float) -> _Cycle:
    """Fit a periodic shape and a slow trend in turn, with Gauss-Newton steps on the frequency."""
    lines = spectrum.harmonics(frequency)
    count = 1 + int((spectrum.surprise(lines) - 2).cumsum().argmax())
    order = np.arange(1, len(lines) + 1)
    waves = np.exp(2j * np.pi * np.arange(PHASES) / PHASES)[np.outer(np.arange(PHASES), order) % PHASES]
    weight, shape = signal.weight, np.zeros(len(signal.y))
    for iteration in range(8):
        rest = signal.detrend(signal.y - shape)
        fast = shape + rest - signal.moving_average(rest, frequency)
        phase = np.rint(signal.centred * frequency * PHASES).astype(np.intp) % PHASES
        mass, folded = _sums(phase, weight, PHASES), _sums(phase, weight * fast, PHASES)
        profile, derivative = _fit_profile(waves[:, :count], mass, folded)
        shape, slope = profile[phase], derivative[phase] * signal.centred
        pull, curvature = weight * slope * (fast - shape), weight @ slope**2 + TINY
        step, error = pull.sum() / curvature, float(np.sqrt(pull @ pull) / curvature)
        if iteration and abs(step) < max(0.2 * error, 0.002):
            break
        frequency += float(np.clip(step, -0.25 / count, 0.25 / count))
        if frequency < MIN_CYCLES:
            return _Cycle(-np.inf, frequency, error)

    lines = frequency * order.astype(np.float64)
    background = _Spectrum(signal, signal.detrend(signal.y - shape), lines[:count])
    surprise = background.surprise(lines, np.abs(folded @ waves) ** 2)
    looks = 2 * spectrum.nyquist * len(HARMONICS)
    evidence = _evidence(surprise.cumsum(), order).max() - np.log(looks)
    # A few outliers or rare events that fall in phase look like many harmonics, but not to this test.
    terms = weight * shape * (fast - shape)
    robust = (weight @ shape**2) ** 2 / (terms @ terms + TINY**2) / 2 - np.log(spectrum.nyquist)
    # Where rows heap at a few values, the shape can fit those alone. A cycle must show in several repeats.
    repeats = np.floor(signal.position * frequency).astype(np.intp)
    support = np.bincount(repeats, weight * shape * fast)
    spread = support.sum() ** 2 / (support @ support + TINY**2)
    recurs = spread >= min(0.5 * frequency, MIN_REPEATS)
    return _Cycle(float(min(evidence, robust)) if recurs else -np.inf, frequency, error)


def _fit_profile(waves: NDArray[np.complex128], mass: Floats, folded: Floats) -> tuple[Floats, Floats]:
    """The least-squares sum of harmonics at each phase, and its derivative."""
    basis = np.column_stack([waves.real, waves.imag])
    # The ridge settles harmonics that the sampled phases cannot tell apart.
    gram = basis.T * mass @ basis + 1e-4 * np.eye(basis.shape[1])
    cosine, sine = np.split(np.linalg.solve(gram, folded @ basis), 2)
    speed = 2 * np.pi * np.arange(1, len(sine) + 1)
    return basis @ np.r_[cosine, sine], basis @ np.r_[sine * speed, -cosine * speed]
