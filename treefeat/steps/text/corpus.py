"""The training texts of one column, in memory, and what is learned from them."""

from __future__ import annotations

import math
from functools import cached_property, partial
from typing import Any, TypedDict

import numpy as np
import polars as pl

from treefeat.algorithms.arrays import Floats, Indices
from treefeat.algorithms.term_weights import TermRegression
from treefeat.algorithms.threads import map_columns
from treefeat.core.data import Data, Sample
from treefeat.frames.column import Column
from treefeat.frames.plan import Expr, Plan
from treefeat.frames.text.polars import computed
from treefeat.frames.types import FLOAT, INTEGER, TEXT
from treefeat.steps.shared.out_of_fold import group_fold, most_copies, outcomes
from treefeat.steps.text.terms import (
    LONGEST_TEXT,
    PIECE,
    Bag,
    Vocabulary,
    encoded,
    is_word,
    spelling_for,
    terms_of,
    words_of,
)

FOLDS = 5
MOST_CLASSES = 100

_MOST_CHARACTERS = 80_000_000  # that the weights are fitted on
_VOCABULARY_CHARACTERS = 10_000_000  # that the terms are counted in
_LONGEST_TERM = 40
_FULL_CLASSES = 10  # beyond so many, each with a weight for every term, there are fewer terms
_PIECES_PER_TERM = 0.4
_LARGEST_WEIGHT = 9_999  # in units, so that each is at most four digits


class Weights(TypedDict):
    """Of each term and then each piece, as whole multiples of a unit."""

    unit: float
    multiples: list[int]


class Corpus:
    def __init__(self, data: Data, sample: Sample, name: str, max_terms: int) -> None:
        self._data, self.sample = data, sample
        texts = sample.frame.series(name).cast(pl.String).str.slice(0, LONGEST_TEXT)
        texts = texts if isinstance(sample.kept, slice) else texts.filter(sample.kept)
        known = np.flatnonzero(texts.is_not_null().to_numpy())
        self._rows = known[_thinned(texts.drop_nulls(), _MOST_CHARACTERS, data.seed)]
        self._texts = texts.gather(self._rows)
        self._has_every_row = (
            sample.frame is data.frame and isinstance(sample.kept, slice) and len(known) == len(self._rows)
        )
        classes = 0 if data.roles.target is None else data.target.n_classes
        self._max_terms = max(max_terms * _FULL_CLASSES // max(classes, _FULL_CLASSES), 1)
        self.spelling = spelling_for(set(self._texts.str.replace_all("[[:ascii:]]+", "").str.join().item()))
        self._counted = _thinned(self._texts, _VOCABULARY_CHARACTERS, data.seed)
        self._split = computed([self._texts.gather(self._counted)], self._words_and_terms)
        self.terms = self._commonest_terms()

    def _words_and_terms(self, plan: Plan, text: Expr) -> tuple[Expr, Expr]:
        words = words_of(plan, text, self.spelling)
        return words, terms_of(plan, words)

    def _commonest_terms(self) -> list[str]:
        """A pair that occurs once tells no more than its words do."""
        term, terms = pl.col("term"), _flat(self._split[1]).to_frame("term").lazy()
        useful = (pl.col("len") > 1) | ~term.str.contains(" ", literal=True)
        counts = terms.group_by("term").len().filter(useful, term.str.len_chars() <= _LONGEST_TERM)
        ranked = counts.sort("len", "term", descending=[True, False]).head(self._max_terms)
        return ranked.collect(engine="streaming")["term"].to_list()

    @cached_property
    def _pieces(self) -> tuple[list[str], Any]:
        """The pieces that words share, and a sparse matrix of which term has which."""
        from sklearn.feature_extraction.text import CountVectorizer

        def pieces(term: str) -> list[str]:
            return [f" {term} "[at : at + PIECE] for at in range(len(term) + 3 - PIECE)] if is_word(term) else []

        # scikit-learn refuses to find nothing, and breaks ties between counts in no fixed order.
        counter = CountVectorizer(analyzer=pieces, binary=True)
        matrix = counter.fit_transform([*self.terms, "none"])[:-1]
        words = np.asarray(matrix.sum(axis=0)).ravel()
        kept = np.argsort(-words, kind="stable")[: min((words > 0).sum(), int(_PIECES_PER_TERM * self._max_terms))]
        return counter.get_feature_names_out()[kept].tolist(), matrix[:, kept]

    @cached_property
    def vocabulary(self) -> Vocabulary:
        return {"terms": self.terms, "pieces": self._pieces[0]}

    @cached_property
    def _encoded(self) -> tuple[Any, Floats]:
        """A sparse matrix of the terms and pieces in each text, and each text's size."""
        from scipy.sparse import csr_matrix

        encode = partial(encoded, vocabulary=self.vocabulary)
        if len(self._counted) == len(self._texts):  # all are split already, which saves a fifth of the fit
            codes, sizes = computed(self._split, encode)
        else:
            codes, sizes = computed([self._texts], lambda plan, text: encode(plan, *self._words_and_terms(plan, text)))
        self._split = []
        columns, ends = _flat(codes).to_numpy(writable=True), np.cumsum(codes.list.len().to_numpy(), dtype=np.int64)
        shape = len(codes), len(self.terms) + len(self.vocabulary["pieces"])
        matrix = csr_matrix((np.ones(len(columns), np.int8), columns, np.r_[0, ends]), shape)
        matrix.sort_indices()
        return matrix, sizes.to_numpy().astype(float)

    def bag(self, column: Column) -> Bag | None:
        """The training rows' terms, if all are known already. Looking them up saves a quarter of the fit."""
        if not self._has_every_row:
            return None
        plan, first, (matrix, sizes) = column.plan, self._texts.arg_unique().to_numpy(), self._encoded
        read = column.text.str.slice(0, LONGEST_TEXT)
        row = plan.let(plan.lookup(read, TEXT, self._texts.gather(first).to_list()))
        return Bag(
            lambda values: plan.take(row, (matrix @ np.array(values, np.int64))[first].tolist(), INTEGER),
            plan.take(row, sizes[first].tolist(), FLOAT),
        )

    @cached_property
    def _regression(self) -> TermRegression:
        return TermRegression(*self._encoded, self._pieces[1])

    # The target

    @cached_property
    def _row_weights(self) -> Floats:
        """Rounded, or the solver would magnify the last digits in which weights of another scale differ."""
        given = self.sample.weights
        return np.ones(len(self._rows)) if given is None else given[self._rows].astype(np.float32).astype(float)

    def _outcome(self, code: int | None) -> Floats:
        y = self.sample.y[self._rows]
        return y if code is None else (y == code).astype(float)

    def prior(self, code: int | None) -> float:
        y = self.sample.y if code is None else self.sample.y == code
        rows = self._rows if len(self._rows) else slice(None)
        return float(np.average(y[rows], weights=None if self.sample.weights is None else self.sample.weights[rows]))

    def weights(self, code: int | None, rows: Any = True) -> Weights:
        """For one outcome, fitted on the rows of a mask."""
        weights = self._regression.weights(self._outcome(code), self._row_weights * rows)
        unit = float(np.abs(weights).max()) / _LARGEST_WEIGHT or 1.0
        return {"unit": unit, "multiples": np.rint(weights / unit).astype(int).tolist()}

    def strengths(self) -> Floats:
        """For each term, the most that it explains of an outcome, up to a factor."""
        texts, weights = self._encoded[0][:, : len(self.terms)], self._row_weights
        share = texts.T @ weights / weights.sum()
        codes = outcomes(self._data.target, "").values()
        sums = [np.abs(texts.T @ ((self._outcome(code) - self.prior(code)) * weights)) for code in codes]
        return np.max(sums, axis=0) / np.sqrt((share * (1 - share)).clip(1e-9))

    # Folds

    @cached_property
    def marks(self) -> list[int]:
        """A random number for each term and piece. Their sum tells texts apart, in a way that every engine shares."""
        return np.random.default_rng(self._data.seed).integers(2**36, size=self._encoded[0].shape[1]).tolist()

    @cached_property
    def _keys(self) -> tuple[Indices, Indices, Any]:
        """Each row's fold by its text, the number of that text, and whether each text is rare."""
        keys = self._encoded[0] @ np.array(self.marks)
        _, text, counts = np.unique(keys, return_inverse=True, return_counts=True)
        return keys % FOLDS, text, counts <= most_copies(len(keys))

    @property
    def has_repeats(self) -> bool:
        return len(self._keys[2]) < len(self._rows)

    def fold_weights(self, code: int | None) -> list[Weights]:
        """For each fold, the weights from the other folds' rows, without the copies that they hold of its own."""
        fold, text, rare = self._keys
        if (by_group := group_fold(self._data, self.sample.data.column, FOLDS)) is not None:
            groups = self.sample.arrays([by_group])[0][self._rows]
            fold = np.where(np.isnan(groups), fold, groups)
        held = [(fold == each) | (np.isin(text, text[fold == each]) & rare[text]) for each in range(FOLDS)]
        return map_columns(lambda rows: self.weights(code, ~rows), held, rows=self._encoded[0].nnz)


def _thinned(texts: pl.Series, characters: int, seed: int) -> Indices:
    """The positions of all the texts, or of a random part that holds about so many characters."""
    share = characters / max(texts.str.len_chars().cast(pl.Int64).sum(), characters)
    return np.sort(np.random.default_rng(seed).permutation(len(texts))[: math.ceil(share * len(texts))])


def _flat(lists: pl.Series) -> pl.Series:
    return lists.filter(lists.list.len() > 0).explode()
