"""Picks the few candidates worth a trial, by how well they sort a model's residuals."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations

import numpy as np

from treefeat.algorithms.arithmetic import ARITHMETIC, combined
from treefeat.algorithms.arrays import Floats, Indices
from treefeat.algorithms.codes import level_codes, quantile_codes
from treefeat.algorithms.suggestions.candidates import Candidate, Problem, column

_ROWS = 6_000
_BINS = 32
_PAIRED, _GROWN = 12, 24  # how many columns are tried in pairs, and as further terms
_MOST_TERMS = 5
_BEAM = 6
_MOST_JOINED_LEVELS = 1_000
_POOL = 25
_PROMISING = 3.0  # this and the next two are in standard deviations
_CLEAR = 4.0
_COST_OF_TERM = 0.3


class Screen:
    def __init__(self, problem: Problem, rows: Indices, residuals: Floats) -> None:
        kept = np.argsort(rows)[:_ROWS]  # the problem's own order is random
        self.problem, self.rows = problem, rows[kept]
        self.x = np.asfortranarray(problem.x[self.rows])
        residuals = (
            residuals[kept] if problem.n_classes else residuals[kept].clip(*np.quantile(residuals, [0.005, 0.995]))
        )
        weights = problem.weights[self.rows]
        residuals = (residuals - np.average(residuals, axis=0, weights=weights)) * weights[:, None]
        self.residuals = np.ascontiguousarray((residuals / (residuals.std(axis=0) + 1e-12)).T)
        # Mostly each row's own variance, so that a noisy region does not pass for a signal.
        self.variances = 0.75 * self.residuals**2 + 0.25
        self.scores: dict[Candidate, float] = {}

    def combinations(self, usage: Mapping[Candidate, float], count: int) -> list[Candidate]:
        """Arithmetic, counts and group statistics, each adding to those before it."""
        numbers, categories = self._numbers(usage), self._categories(usage, 4)[:3]
        found = [Candidate(op, pair) for pair in combinations(numbers[:_PAIRED], 2) for op in ARITHMETIC]
        for size in range(2, _MOST_TERMS):
            beam = self._best([each for each in found if len(each.sources) == size], _BEAM, _PROMISING)
            found += [new for old in beam for new in _grown(old, numbers) if self._merit(new) > self._merit(old)]
        found = list({(each.kind, _terms(each)): each for each in found}.values())
        found += [self._climb(each, numbers) for each in self._best(found, 3, _CLEAR)]
        found += [Candidate("count", (by,)) for by in categories]
        found += [
            Candidate("aggregate", (x, by), stat) for by in categories for x in numbers[:6] for stat in ("mean", "diff")
        ]
        return self._complementary(self._best([each for each in found if self._beats_sources(each)], _POOL, 0), count)

    def joins(self, usage: Mapping[Candidate, float], count: int) -> list[Candidate]:
        """Pairs of categories."""
        distinct = self.problem.distinct
        pairs = [
            Candidate("cat", (a, b))
            for a, b in combinations(self._categories(usage, 2)[:_PAIRED], 2)
            if distinct[a] * distinct[b] <= _MOST_JOINED_LEVELS
        ]
        return self._best([pair for pair in pairs if self._beats_sources(pair)], count, _CLEAR)

    def score(self, candidate: Candidate) -> float:
        if candidate not in self.scores:
            self.scores[candidate] = self._evidence(self._codes(candidate), self.problem.is_category(candidate))
        return self.scores[candidate]

    def _merit(self, candidate: Candidate) -> float:
        return self.score(candidate) - _COST_OF_TERM * max(len(candidate.sources) - 2, 0)

    def _best(self, candidates: Sequence[Candidate], count: int, least: float) -> list[Candidate]:
        strong = [each for each in dict.fromkeys(candidates) if self.score(each) >= least]
        return sorted(strong, key=self._merit, reverse=True)[:count]

    def _beats_sources(self, candidate: Candidate) -> bool:
        return self.score(candidate) > max(self.score(column(source)) for source in candidate.sources)

    def _climb(self, cross: Candidate, numbers: Sequence[int]) -> Candidate:
        """Add, swap or remove one term at a time. Growth alone keeps a poor first choice."""
        for _ in range(3):
            terms = cross.sources
            shorter = [terms[:i] + terms[i + 1 :] for i in range(len(terms))] if len(terms) > 2 else []
            swapped = [
                (*terms[:i], new, *terms[i + 1 :]) for new in numbers if new not in terms for i in range(len(terms))
            ]
            near = [cross, *(Candidate(cross.kind, each) for each in shorter + swapped), *_grown(cross, numbers)]
            cross = max(near, key=self._merit)
        return cross

    def _complementary(self, pool: Sequence[Candidate], count: int) -> list[Candidate]:
        """Take the best, remove what it explains from the residuals, and repeat."""
        codes, chosen = {each: self._codes(each) for each in pool}, list[Candidate]()
        while codes and len(chosen) < count:
            self.scores = {each: self._evidence(bins, False) for each, bins in codes.items()}
            best = max(codes, key=self._merit)
            if self.scores[best] < _PROMISING:
                break
            chosen.append(best)
            bins = codes.pop(best)
            for residual in self.residuals:
                residual -= (np.bincount(bins, residual) / np.bincount(bins).clip(1))[bins]
        return chosen

    def _numbers(self, usage: Mapping[Candidate, float]) -> list[int]:
        """Best first. A column's own signal counts too, since trees use just one of two near copies."""
        kinds = self.problem.kinds
        numbers = [i for i, kind in enumerate(kinds) if kind == "number" and self.problem.distinct[i] > 2]
        outputs = self.problem.outputs[self.rows]
        centred = (outputs - outputs.mean(axis=0)).T
        alone = {}
        for i in numbers:
            bins = quantile_codes(self.x[:, i], 16)
            alone[i] = sum((np.bincount(bins, y) ** 2 / (np.bincount(bins) + 1)).sum() for y in centred)
        total = sum(alone.values()) or 1
        return sorted(numbers, key=lambda i: -usage.get(column(i), 0) - alone[i] / total)[:_GROWN]

    def _categories(self, usage: Mapping[Candidate, float], levels: int) -> list[int]:
        found = [i for i, count in enumerate(self.problem.distinct) if count >= levels and self.problem.has_groups(i)]
        return sorted(found, key=lambda i: -usage.get(column(i), 0))

    def _codes(self, candidate: Candidate) -> Indices:
        if candidate.kind in ARITHMETIC:
            terms = [self.x[:, i] for i in candidate.sources]
            return quantile_codes(combined(ARITHMETIC[candidate.kind], terms), _BINS)
        values = self.problem.values(candidate, np.arange(len(self.problem.y)))[0][self.rows]
        return level_codes(values) if self.problem.is_category(candidate) else quantile_codes(values, _BINS)

    def _evidence(self, codes: Indices, categorical: bool) -> float:
        """A chi-square of the residuals by bin, as a normal deviate; the best of fine and coarse bins."""
        sums = np.array([np.bincount(codes, row, _BINS) for row in (*self.residuals, *self.variances)])
        outputs, best = len(self.residuals), 0.0
        for width in (1,) if categorical else (1, 4, 16):
            merged = sums if categorical else sums[:, :_BINS].reshape(len(sums), -1, width).sum(axis=2)
            freedom = max(int(np.count_nonzero(merged[outputs:])) - outputs, 1)
            ratio = (merged[:outputs] ** 2 / (merged[outputs:] + 1e-9)).sum() / freedom
            variance = 2 / (9 * freedom)  # of the cube root, after Wilson and Hilferty
            best = max(best, (ratio ** (1 / 3) - 1 + variance) / variance**0.5)
        return best


def _terms(cross: Candidate) -> tuple[int, ...]:
    """The same for every order of the terms that gives the same values."""
    fixed = int(cross.kind in ("sub", "div"))
    return (*cross.sources[:fixed], *sorted(cross.sources[fixed:]))


def _grown(cross: Candidate, numbers: Sequence[int]) -> Iterator[Candidate]:
    if len(cross.sources) < _MOST_TERMS:
        yield from (Candidate(cross.kind, (*cross.sources, new)) for new in numbers if new not in cross.sources)
