"""Picks the few combinations worth a trial, by how well they sort a model's residuals."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache
from itertools import combinations
from typing import NamedTuple

import numpy as np

from treefeat.algorithms.arithmetic import ARITHMETIC, combined
from treefeat.algorithms.arrays import Floats, Indices
from treefeat.algorithms.codes import joined_codes, level_codes, quantile_codes
from treefeat.algorithms.suggestions.trials import Trials

_ROWS = 6_000
_BINS = 32
_PAIRED, _GROWN = 12, 24  # how many columns are tried in pairs, and as further terms
_MOST_TERMS = 5
_BEAM = 6
_POOL = 25
_PROMISING = 3.0  # this and the next two are in standard deviations
_CLEAR = 4.0
_COST_OF_TERM = 0.3


class Term(NamedTuple):
    """An operation of `cross` on some columns; or one column, as a "number" or as "levels"."""

    kind: str
    sources: tuple[str, ...]


class Screen:
    def __init__(self, trials: Trials, residuals: Floats) -> None:
        problem, kept = trials.problem, np.random.default_rng(0).permutation(len(trials.rows))[:_ROWS]
        self.x: Callable[[str], Floats] = cache(lambda name: trials.held_out(name)[kept])
        self.outputs, weights = problem.outputs[trials.rows[kept]], problem.weights[trials.rows[kept]]
        residuals = (
            residuals[kept] if problem.n_classes else residuals[kept].clip(*np.quantile(residuals, [0.005, 0.995]))
        )
        residuals = (residuals - np.average(residuals, axis=0, weights=weights)) * weights[:, None]
        self.residuals = np.ascontiguousarray((residuals / (residuals.std(axis=0) + 1e-12)).T)
        # Mostly each row's own variance, so that a noisy region does not pass for a signal.
        self.variances = 0.75 * self.residuals**2 + 0.25
        self.scores: dict[Term, float] = {}

    def combinations(self, usage: Mapping[str, float], made: Mapping[str, Sequence[str]], count: int) -> list[Term]:
        """Arithmetic on the numbers in `usage`, and columns that were `made` from others. Each adds to those before."""
        numbers = self.strongest(usage)
        found = [Term(op, pair) for pair in combinations(numbers[:_PAIRED], 2) for op in ARITHMETIC]
        for size in range(2, _MOST_TERMS):
            beam = self._best([each for each in found if len(each.sources) == size], _BEAM, _PROMISING)
            found += [new for old in beam for new in _grown(old, numbers) if self._merit(new) > self._merit(old)]
        found = list({(each.kind, _terms(each)): each for each in found}.values())
        found += [self._climb(each, numbers) for each in self._best(found, 3, _CLEAR)]
        found = [each for each in found if self._beats(each, each.sources, "number")]
        found += [
            term for name, sources in made.items() if self._beats(term := Term("number", (name,)), sources, "number")
        ]
        return self._complementary(self._best(found, _POOL, 0), count)

    def joins(self, pairs: Sequence[tuple[str, str]], count: int) -> list[Term]:
        """The best of these pairs of categories."""
        terms = [Term("cat", pair) for pair in pairs]
        return self._best([term for term in terms if self._beats(term, term.sources, "levels")], count, _CLEAR)

    def strongest(self, usage: Mapping[str, float]) -> list[str]:
        """Best first. A column's own signal counts too, since trees use just one of two near copies."""
        centred, alone = (self.outputs - self.outputs.mean(axis=0)).T, {}
        for name in usage:
            bins = quantile_codes(self.x(name), 16)
            alone[name] = sum((np.bincount(bins, y) ** 2 / (np.bincount(bins) + 1)).sum() for y in centred)
        total = sum(alone.values()) or 1
        return sorted(usage, key=lambda name: -usage[name] - alone[name] / total)[:_GROWN]

    def score(self, term: Term) -> float:
        if term not in self.scores:
            self.scores[term] = self._evidence(self._codes(term), term.kind in ("cat", "levels"))
        return self.scores[term]

    def _merit(self, term: Term) -> float:
        return self.score(term) - _COST_OF_TERM * max(len(term.sources) - 2, 0)

    def _best(self, terms: Sequence[Term], count: int, least: float) -> list[Term]:
        strong = [each for each in dict.fromkeys(terms) if self.score(each) >= least]
        return sorted(strong, key=self._merit, reverse=True)[:count]

    def _beats(self, term: Term, sources: Sequence[str], kind: str) -> bool:
        return all(self.score(term) > self.score(Term(kind, (source,))) for source in sources)

    def _climb(self, cross: Term, numbers: Sequence[str]) -> Term:
        """Add, swap or remove one term at a time. Growth alone keeps a poor first choice."""
        for _ in range(3):
            terms = cross.sources
            shorter = [terms[:i] + terms[i + 1 :] for i in range(len(terms))] if len(terms) > 2 else []
            swapped = [
                (*terms[:i], new, *terms[i + 1 :]) for new in numbers if new not in terms for i in range(len(terms))
            ]
            near = [cross, *(Term(cross.kind, each) for each in shorter + swapped), *_grown(cross, numbers)]
            cross = max(near, key=self._merit)
        return cross

    def _complementary(self, pool: Sequence[Term], count: int) -> list[Term]:
        """Take the best, remove what it explains from the residuals, and repeat."""
        codes, chosen = {each: self._codes(each) for each in pool}, list[Term]()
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

    def _codes(self, term: Term) -> Indices:
        columns = list(map(self.x, term.sources))
        if term.kind in ARITHMETIC:
            return quantile_codes(combined(ARITHMETIC[term.kind], columns), _BINS)
        if term.kind == "number":
            return quantile_codes(columns[0], _BINS)
        return level_codes(joined_codes(*columns) if term.kind == "cat" else columns[0])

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


def _terms(cross: Term) -> tuple[str, ...]:
    """The same for every order of the terms that gives the same values."""
    fixed = int(cross.kind in ("sub", "div"))
    return (*cross.sources[:fixed], *sorted(cross.sources[fixed:]))


def _grown(cross: Term, numbers: Sequence[str]) -> Iterator[Term]:
    if len(cross.sources) < _MOST_TERMS:
        yield from (Term(cross.kind, (*cross.sources, new)) for new in numbers if new not in cross.sources)
