"""The `text` step."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NotRequired, TypedDict

import numpy as np

from treefeat.algorithms.arrays import Indices
from treefeat.core.data import Data, Offer
from treefeat.core.limits import check_columns
from treefeat.core.progress import progress
from treefeat.core.settings import Count, Name, Whole
from treefeat.core.step import ColumnStep, Feature, Read
from treefeat.errors import listing, quote
from treefeat.frames.column import Column
from treefeat.frames.plan import Expr, Plan
from treefeat.frames.text import characters, text_operations
from treefeat.frames.types import CODE, FLAG, FLOAT, TEXTS, ColumnType
from treefeat.steps.shared.copies import copy_key
from treefeat.steps.shared.out_of_fold import OutOfFold, group_fold, groups_of, outcomes
from treefeat.steps.text.corpus import FOLDS, MOST_CLASSES, Corpus, Weights
from treefeat.steps.text.terms import Bag, Spelling, Vocabulary, encoded, is_word, terms_of, words_of

_SAMPLE_ROWS = 200_000
_SMOOTHING_ROWS = 1.0  # of a common text's own mean, towards the score of its words
_SHOWN_TERMS = 8


class Score(TypedDict):
    suffix: str
    outcome: int | None
    prior: float
    weights: Weights


class Words(TypedDict):
    spelling: NotRequired[Spelling]
    vocabulary: NotRequired[Vocabulary]
    scores: list[Score]
    flagged: list[str]


class Text(ColumnStep[Words]):
    verb = "text"
    accepts = TEXTS

    top: Whole
    exposure: Name | None
    max_terms: Count
    max_columns: Count
    max_cells: Count

    def wants_target(self) -> str | None:
        return None if self.exposure is None else "exposure="

    def consults(self, offer: Offer, columns: Sequence[str]) -> list[str]:
        return groups_of(offer)

    def fit(self, data: Data) -> dict[str, Words]:
        check_columns(self.top * len(data.columns), self.max_columns, "Lower top=")
        return super().fit(data)

    def _corpus(self, data: Data, name: str) -> Corpus:
        """The training features need it again, so it is kept with the plan of this fit."""
        return data.plan.shared(name, Corpus, lambda: Corpus(data, data.sample(_SAMPLE_ROWS), name, self.max_terms))

    def fit_column(self, data: Data, name: str) -> Words:
        if self.target is None and not self.top:
            return {"scores": [], "flagged": []}
        wanted = {} if self.target is None else outcomes(data.target, "score", MOST_CLASSES)
        corpus = self._corpus(data, name)
        ranked = corpus.terms
        if wanted and self.top and ranked:
            ranked = [ranked[at] for at in np.argsort(-corpus.strengths().astype(np.float32), kind="stable")]
        flagged = [term for term in ranked if is_word(term) and any(map(str.isalnum, term))][: self.top]
        if not wanted:
            return {"spelling": corpus.spelling, "scores": [], "flagged": flagged}
        nothing: Weights = {"unit": 1.0, "multiples": []}
        scores: list[Score] = [
            {
                "suffix": suffix,
                "outcome": code,
                "prior": corpus.prior(code),
                "weights": corpus.weights(code) if ranked else nothing,
            }
            for suffix, code in progress(wanted.items(), "text")
        ]
        return {"spelling": corpus.spelling, "vocabulary": corpus.vocabulary, "scores": scores, "flagged": flagged}

    def column_features(self, learned: Words, column: Column) -> Iterator[tuple[str, Expr, ColumnType]]:
        return _features(learned, column, lambda score, bag, root: _lift(column.plan, bag, score["weights"]) / root)

    def training_features(self, learned: dict[str, Words], read: Read, data: Data) -> Iterator[Feature]:
        for name, about in progress(learned.items(), "text, out of fold"):
            bag = self._corpus(data, name).bag(read(name)) if _has_terms(about) else None
            for suffix, expr, type in _features(about, read(name), self._held_out(name, read, data), bag):
                yield Feature(f"{name}_{suffix}", expr, type, (name,))

    def _held_out(self, name: str, read: Read, data: Data) -> Scorer:
        """A row's fold follows from its group or else its text, so it is the same in the sample and in any engine."""
        plan = read(name).plan

        def scorer(score: Score, bag: Bag, root: Expr) -> Expr:
            corpus, by_group = self._corpus(data, name), group_fold(data, read, FOLDS)
            key = plan.shared(name, "key", lambda: plan.let(bag.total(corpus.marks)))
            fold = plan.let(key % FOLDS if by_group is None else by_group.fill_null(key % FOLDS))
            lift, *rest = (_lift(plan, bag, weights) for weights in corpus.fold_weights(score["outcome"]))
            for number, each in enumerate(rest, 1):
                lift = plan.when(fold == number, each, lift)
            lift = plan.let(lift / root)
            if by_group is not None or not corpus.has_repeats:
                return lift
            # A new row with a known text is scored by weights that have seen that text. So its other rows count here.
            others = OutOfFold(data, read, FOLDS)
            terms = others.excess(score["outcome"], lift + score["prior"]), others.weight
            copied = plan.cast(others.copied(key), FLOAT)
            alike, copies = others.sums(terms, key), others.sums(terms, copy_key(key, corpus.sample, read))
            excess, weight = (plan.let(each - own * copied) for each, own in zip(alike, copies, strict=True))
            return lift + others.lift(excess, weight, _SMOOTHING_ROWS)

        return scorer

    def describe_column(self, learned: Words, type: ColumnType) -> str:
        parts = [_heaviest(score, learned["vocabulary"]["terms"]) for score in learned["scores"]]
        if learned["flagged"]:
            parts.append(f"flags for {listing(map(quote, learned['flagged']))}")
        return "; ".join(parts) or "counts"


Scorer = Callable[[Score, Bag, Expr], Expr]  # how far a text lies above the prior, from its terms and their divisor


def _features(
    learned: Words, column: Column, scorer: Scorer, bag: Bag | None = None
) -> Iterator[tuple[str, Expr, ColumnType]]:
    plan, operations = column.plan, text_operations(column.plan)
    text = plan.let(column.text)
    yield "length", plan.cast(text.str.len_chars(), CODE), CODE
    yield "words", operations.count(text, f"[^{characters.SPACES}]+"), CODE
    for counted in (characters.capitals, characters.digits, characters.punctuation):
        yield counted.__name__, operations.count(text, f"[{counted()}]"), CODE
    if "spelling" not in learned:
        return
    words = words_of(plan, text, learned["spelling"])
    if _has_terms(learned):
        if bag is None:
            codes, size = encoded(plan, words, terms_of(plan, words), learned["vocabulary"])
            bag = Bag(partial(operations.total, codes), size)
        root = plan.let((plan.cast(bag.size, FLOAT) + 1.0).sqrt())
        yield from ((score["suffix"], scorer(score, bag, root) + score["prior"], FLOAT) for score in learned["scores"])
    else:
        for score in learned["scores"]:
            yield score["suffix"], plan.when(~column.missing, plan.lit(score["prior"], FLOAT)), FLOAT
    if learned["flagged"]:
        found = plan.let(operations.codes(words, learned["flagged"]))
        for code, word in enumerate(learned["flagged"]):
            yield f"has_{word}", plan.cast(operations.has(found, code), FLAG), FLAG


def _has_terms(learned: Words) -> bool:
    return bool(learned["scores"] and learned["vocabulary"]["terms"])


def _lift(plan: Plan, bag: Bag, weights: Weights) -> Expr:
    return plan.cast(bag.total(weights["multiples"]), FLOAT) * weights["unit"]


def _heaviest(score: Score, terms: Sequence[str]) -> str:
    weights = np.array(score["weights"]["multiples"][: len(terms)])

    def largest(values: Indices) -> str:
        ranked = np.argsort(-values, kind="stable")[:_SHOWN_TERMS]
        return listing(quote(terms[at]) for at in ranked if values[at] > 0) or "nothing"

    up, down = largest(weights), largest(-weights)
    return f"{score['suffix']} of {len(terms):,} terms: raised most by {up}, and lowered most by {down}"
