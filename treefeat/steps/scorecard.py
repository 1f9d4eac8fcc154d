"""A logistic model of the weights of evidence, as points that add up to a score."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import field, replace
from typing import Any, Self, TypedDict

import numpy as np

from treefeat.algorithms.arrays import Floats
from treefeat.algorithms.edges import quantile_edges
from treefeat.algorithms.logistic import logistic_regression
from treefeat.core.data import SAMPLE_ROWS, Data, Offer, Sample
from treefeat.core.settings import Amount, Name, Positive, Whole
from treefeat.core.step import Description, Feature, FittedStep, Read, Step
from treefeat.driver.lineage import names_through, original_name
from treefeat.errors import TreefeatError, listing, quote
from treefeat.frames.plan import Expr, Plan
from treefeat.frames.types import FLOAT, INTEGER, NUMBERS, ColumnType
from treefeat.modelling.sums import total
from treefeat.steps.discretize.binning import Binning
from treefeat.steps.discretize.step import binned_columns
from treefeat.steps.discretize.tally import Tally

_SAMPLE_CELLS = 50_000_000
_FEWEST_SAMPLED = 20_000
_BANDS = 10
_MOST_POINTS = 1e9
_TIE = 1e-6  # points. Reasons that cost the same to within this go in the order of their names.


class Term(TypedDict):
    """One column of weights of evidence. A row's points are `base` + `slope` * its WoE."""

    source: str
    coefficient: float  # of the log-odds of the positive class
    base: float
    slope: float
    best: float  # the most points that a training row got


class Card(TypedDict):
    intercept: float
    terms: dict[str, Term]
    bands: Binning  # the score's deciles in training, to monitor it against


class Scorecard(Step[Card]):
    verb = "scorecard"
    accepts = NUMBERS
    supervised = True
    predicts = True

    points: float
    odds: Positive
    double: Positive
    reasons: Whole
    rounding: bool
    penalty: Amount
    # From the earlier steps, by each column of WoE: the column that it was made from, and its positive class.
    sources: Mapping[Name, Name] = field(default_factory=dict)
    positives: Mapping[Name, str] = field(default_factory=dict)

    def check(self) -> None:
        for setting in "points", "double":
            if abs(getattr(self, setting)) > _MOST_POINTS:
                raise TreefeatError(f"{setting}={quote(getattr(self, setting))} is beyond {_MOST_POINTS:,.0f}.")

    @property
    def factor(self) -> float:
        """The points for one unit of log-odds."""
        return self.double / math.log(2)

    @property
    def offset(self) -> float:
        """The score at even odds."""
        return self.points - self.factor * math.log(self.odds)

    def following(self, earlier: Sequence[FittedStep]) -> Self:
        """What `discretize` was told of the target holds here too."""
        aliases = names_through(earlier, original_name(earlier, self.target)) if self.target else []
        binned = [each for each in binned_columns(earlier) if each.is_woe and each.fitted.step.target in aliases]
        told: dict[str, Any] = {
            setting: value
            for each in binned
            for setting in ("task", "positive", "weight")
            if getattr(self, setting) is None and (value := getattr(each.fitted.step, setting)) is not None
        }
        positives = {each.output: each.fitted.target.labels[1] for each in binned if each.fitted.target}
        return replace(self, **told, sources={each.output: each.source for each in binned}, positives=positives)

    def named(self) -> tuple[str, ...]:
        return ()

    def choose(self, offer: Offer) -> list[str]:
        """`columns` and `exclude` may name a column of WoE or its source."""
        sources = {name: source for name, source in self.sources.items() if name in offer.frame}
        if not sources and not offer.context.quiet:  # a fold's selection may have kept none
            raise TreefeatError(
                f"the chain has no weights of evidence for {quote(self.target)}. Make them first, in the same chain: "
                f'discretize(columns, method="optimal", target={quote(self.target)}, output="woe").'
            )
        known = {*sources, *sources.values()}
        if not offer.context.quiet and (strays := [name for name in self.columns or () if name not in known]):
            raise TreefeatError(
                f"column {quote(strays[0])} has no weights of evidence. Those that do: {listing(sources.values())}."
            )
        wanted = known if self.columns is None else set(self.columns)
        return [
            name for name, source in sources.items() if {name, source} & wanted and not {name, source} & offer.hidden
        ]

    def fit(self, data: Data) -> Card:
        names = data.columns
        if not names:
            raise TreefeatError("no column of weights of evidence is left to score by. Keep or choose at least one.")
        if mixed := [name for name in names if self.positives[name] != data.target.labels[-1]]:
            raise TreefeatError(
                f"the positive class is {quote(data.target.labels[-1])}, but it was {quote(self.positives[mixed[0]])} "
                f"when {quote(self.sources[mixed[0]])} was discretized. Give both steps the same positive=."
            )
        sample = data.sample(min(SAMPLE_ROWS, max(_SAMPLE_CELLS // len(names), _FEWEST_SAMPLED)))
        if not np.ptp(sample.y):
            raise TreefeatError("the rows that have some weight hold only one class. Pass rows of both.")
        ranges = data.finite_summary({name: data.column(name).number for name in names}, ["min", "max"])
        varying = sorted(name for name, (low, high) in ranges.items() if low != high)  # the others get no say
        columns = sample.arrays([sample.data.column(name).number.fill_null(0.0) for name in varying])
        intercept, *found = logistic_regression(columns, sample.y, sample.weights, self.penalty).tolist()
        coefficients = dict.fromkeys(names, 0.0) | dict(zip(varying, found, strict=True))
        base = (self.offset - self.factor * intercept) / len(names)
        terms: dict[str, Term] = {}
        for name, coefficient in coefficients.items():
            slope = -self.factor * coefficient
            term = Term(source=self.sources[name], coefficient=coefficient, base=base, slope=slope, best=0.0)
            terms[name] = term | {"best": max(self.points_for(term, woe or 0.0) for woe in ranges[name])}
        if wrong := [term["source"] for term in terms.values() if term["coefficient"] < 0]:
            data.note(
                f"the coefficient of {listing(map(quote, wrong))} has the wrong sign, so riskier bins get more points. "
                "Other columns probably say the same: pass it in exclude=, or use select(correlation=) first."
            )
        return {"intercept": intercept, "terms": terms, "bands": self._bands(data, sample, terms)}

    def _bands(self, data: Data, sample: Sample, terms: Mapping[str, Term]) -> Binning:
        scores = np.sort(sample.arrays([self._score(terms, sample.data.column)[0]])[0])
        steps = 1 if self.rounding else 10  # in a point. Halfway between two, an edge is short and is no whole score.
        edges = sorted({(math.ceil(edge * steps) - 0.5) / steps for edge in quantile_edges(scores, _BANDS)})
        bands: Binning = {"special": [], "edges": edges}
        tally, index = Tally(data), data.plan.bin(self._score(terms, data.column)[0], edges)
        bands["table"] = tally.statistics(*tally.count_by({"score": (index, bands)})["score"], neutral=False)
        return bands

    def points_for(self, term: Term, woe: float) -> float:
        points = woe * term["slope"] + term["base"]
        return float(math.floor(points + 0.5)) if self.rounding else points

    def _score(self, terms: Mapping[str, Term], read: Read) -> tuple[Expr, list[Expr]]:
        """The score, and the points that it is the sum of."""
        plan = read(next(iter(terms))).plan
        exact = (read(name).number.fill_null(0.0) * term["slope"] + term["base"] for name, term in terms.items())
        points = [(each + 0.5).floor() if self.rounding else each for each in exact]
        return total(plan, points), points

    def features(self, learned: Card, read: Read) -> Iterator[Feature]:
        terms = learned["terms"]
        score, points = self._score(terms, read)
        yield Feature("score", score, FLOAT, tuple(terms))
        if not self.reasons:
            return
        plan, names = read(next(iter(terms))).plan, sorted({term["source"] for term in terms.values()})
        costs: dict[str, list[Expr]] = {name: [] for name in names}
        for term, earned in zip(terms.values(), points, strict=True):
            costs[term["source"]].append(term["best"] - earned)
        type = ColumnType("category", levels=tuple(names))
        ranked = _costliest(plan, [total(plan, each) for each in costs.values()], min(self.reasons, len(names)))
        for number, position in enumerate(ranked, 1):
            yield Feature(f"reason_{number}", plan.category(position, type), type, tuple(terms))

    def predictions(self, learned: Card, made: Sequence[Floats]) -> Sequence[Floats]:
        from scipy.special import expit

        return [expit((self.offset - made[0]) / self.factor)]

    def describe(self, fitted: FittedStep[Card]) -> Iterator[Description]:
        for name, term in fitted.learned["terms"].items():
            yield [name], f"coefficient {term['coefficient']:.4g}, at most {term['best']:.4g} points"


def _costliest(plan: Plan, costs: Sequence[Expr], count: int) -> Iterator[Expr]:
    """The positions of each row's `count` highest costs, in order; null once the rest cost nothing."""
    size = len(costs)
    # A key holds a cost in its high digits and its position in the low ones, so no two of a row are equal.
    keys = [
        plan.let(plan.cast((cost / _TIE + 0.5).floor(), INTEGER) * size + (size - 1 - at))
        for at, cost in enumerate(costs)
    ]
    for _ in range(count):
        rivals = keys
        while len(rivals) > 1:
            winners = [plan.let(plan.when(a > b, a, b)) for a, b in zip(rivals[::2], rivals[1::2], strict=False)]
            rivals = winners + rivals[2 * len(winners) :]
        (top,) = rivals
        yield plan.when(top >= size, size - 1 - top % size)
        keys = [plan.let(plan.when(key < top, key, plan.lit(0, INTEGER))) for key in keys]
