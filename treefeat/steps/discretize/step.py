"""Cuts numbers into bins, and groups the levels of text."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import fields
from typing import Literal, NamedTuple, cast

from treefeat.algorithms.arrays import Floats, Indices
from treefeat.core.data import Data
from treefeat.core.sequence import flatten
from treefeat.core.settings import Count, Name, Probability, Size
from treefeat.core.step import ColumnStep, FittedStep
from treefeat.errors import TreefeatError, check_limit, listing, quote
from treefeat.frames.column import Column
from treefeat.frames.plan import Expr
from treefeat.frames.types import FLOAT, ORDERED, TEXTS, ColumnType, integers_to
from treefeat.steps.discretize import by_hand
from treefeat.steps.discretize.binning import Binning, bin_count, bin_index, bin_labels, bin_slot, describe_bins
from treefeat.steps.discretize.by_hand import BINS, Bins, Codes, Missing, Shape, are_groups, for_column
from treefeat.steps.discretize.search import SUPERVISED, BinSearch
from treefeat.steps.discretize.tally import Tally

_BY_COLUMN = ("bins", "min_bin_size", "monotonic", "special", "missing")


class Discretize(ColumnStep[Binning]):
    verb = "discretize"

    bins: Bins | Mapping[Name, Bins]
    method: Literal["uniform", "quantile", "tree", "chimerge", "optimal"]
    min_bin_size: Size | Mapping[Name, Size | None] | None
    monotonic: Shape | Mapping[Name, Shape]
    significance: Probability
    special: Codes | Mapping[Name, Codes]
    missing: Missing | Mapping[Name, Missing]
    output: Literal["index", "label", "woe"]
    exposure: Name | None
    max_levels: Count

    @property
    def reads_target(self) -> bool:
        return self.method in SUPERVISED

    def _all(self, setting: str) -> list[object]:
        value = getattr(self, setting)
        return list(value.values()) if isinstance(value, Mapping) else [value]

    def check(self) -> None:
        most = max((bins for bins in self._all("bins") if isinstance(bins, int)), default=0)
        check_limit(most, "bins were asked for", "max_levels", self.max_levels, "Ask for fewer")
        if isinstance(self.bins, tuple) and not are_groups(self.bins) and (self.reads_target or self.min_bin_size):
            raise TreefeatError(
                "bins= gives the edges, so none are searched for. Pass a number of bins instead, or a dict that "
                "gives edges for some columns."
            )
        if any(self._all("monotonic")) and not self.reads_target:
            raise TreefeatError('monotonic= needs a method that reads the target, such as method="optimal".')
        if "neutral" in self._all("missing") and self.output != "woe":
            raise TreefeatError('missing="neutral" is a weight of evidence of 0. Pass output="woe", or leave it out.')

    def wants_target(self) -> str | None:
        needs = {
            f"method={quote(self.method)}": self.reads_target,
            'output="woe"': self.output == "woe",
            'missing="nearest"': "nearest" in self._all("missing"),
            "exposure=": self.exposure is not None,
        }
        return next((purpose for purpose, needed in needs.items() if needed), None)

    def reading(self, data: Data) -> Data:
        for setting in _BY_COLUMN:
            value = getattr(self, setting)
            if isinstance(value, Mapping) and (strays := value.keys() - set(data.columns)) and not data.context.quiet:
                raise TreefeatError(
                    f"{setting}= names {quote(min(strays))}, which is not among the columns: {listing(data.columns)}."
                )
        data = super().reading(data)
        bins = {name: for_column(self.bins, name, BINS) for name in data.columns}
        searched = [name for name, own in bins.items() if self.reads_target and isinstance(own, int)]
        cut = [name for name, own in bins.items() if not are_groups(own) and name not in searched]
        fix = 'Convert it to numbers, or group its levels: by hand as in bins=[["a", "b"]], or by method="optimal".'
        return data.inferred(searched).with_dates(cut).expecting(cut, ORDERED, fix)

    def fit(self, data: Data) -> dict[str, Binning]:
        if self.target is not None:
            self._check_target(data)
        said = {name: self._said(name) for name in data.columns}
        learned = {name: said[name].binning(data, self.max_levels) for name in data.columns}
        searched = {name: each for name, each in learned.items() if "edges" not in each and "levels" not in each}
        texts = {name: each for name, each in searched.items() if data.types[name].kind in TEXTS}
        numbers = {name: each for name, each in searched.items() if name not in texts}
        search = BinSearch(**{setting.name: getattr(self, setting.name) for setting in fields(BinSearch)})
        for name, edges in search.edges(data, numbers).items():
            learned[name]["edges"] = by_hand.at_precision(edges, data.types[name])
        if self.target is not None:
            tally = Tally(data)
            search.group(tally, texts)
        for name, binning in learned.items():
            said[name].place_missing(data, binning)
        if self.target is not None:
            for name, (counts, sums) in tally.count(learned).items():
                self._tabulate(tally, name, learned[name], counts, sums)
            self._note_collapsed(data, numbers)
        return learned

    def _said(self, name: str) -> by_hand.Said:
        bins = cast(Bins, for_column(self.bins, name, BINS))
        special = for_column(self.special, name, ())
        return by_hand.Said(name, bins, special, for_column(self.missing, name, "separate"))

    def _check_target(self, data: Data) -> None:
        n_classes = data.target.n_classes
        holds = f"the target {quote(self.target)} holds " + (f"{n_classes} classes" if n_classes else "a quantity")
        if self.output == "woe" and n_classes != 2:
            raise TreefeatError(f'output="woe" needs two classes, but {holds}. Use target_encode on the bins.')
        if self.method == "chimerge" and not n_classes:
            raise TreefeatError(f'method="chimerge" needs classes, but {holds}. Use method="optimal".')
        if any(self._all("monotonic")) and n_classes > 2:
            raise TreefeatError(
                f"monotonic= needs a quantity or two classes, but {holds}. Leave it out or, if the target is a "
                'count, pass task="regression".'
            )

    def _tabulate(self, tally: Tally, name: str, binning: Binning, counts: Indices, sums: Floats) -> None:
        missing = for_column(self.missing, name, "separate")
        if missing == "nearest" and (nearest := tally.nearest(sums)) is not None:
            binning["missing"] = nearest
            for totals in counts, sums:
                totals[nearest] += totals[-1]
                totals[-1] = 0
        binning["table"] = tally.statistics(counts, sums, neutral=missing == "neutral")

    def _note_collapsed(self, data: Data, binnings: Mapping[str, Binning]) -> None:
        about = data.target
        mean = f"share of {quote(about.labels[1])} (the positive class)" if about.n_classes == 2 else "mean"
        other_class = " pass positive= to follow the other class," if about.classes else ""
        collapsed = [name for name, binning in binnings.items() if not binning["edges"]]
        for shape in "ascending", "descending", "peak", "valley":
            if names := [name for name in collapsed if for_column(self.monotonic, name, None) == shape]:
                data.note(
                    f"monotonic={quote(shape)} leaves one bin for {listing(map(quote, names))}: the {mean} in "
                    f"{quote(about.name)} does not clearly go that way. Check the direction,{other_class} "
                    'or pass "best".'
                )

    def column_features(self, learned: Binning, column: Column) -> Iterator[tuple[str, Expr, ColumnType]]:
        plan, count = column.plan, bin_count(learned)
        if self.output == "index":
            type = integers_to(count)
            yield "bin", plan.cast(bin_index(column, learned), type), type
        elif self.output == "label":
            labels = bin_labels(learned, column.type)[: count + learned.get("other", False)]
            type = ColumnType("category", levels=tuple(labels), ordered=True)
            yield "bin", plan.category(bin_index(column, learned), type), type
        else:  # a new level is no evidence either way
            yield "woe", plan.take(bin_slot(column, learned), [*learned["table"]["woe"], 0.0], FLOAT), FLOAT

    def describe_column(self, learned: Binning, type: ColumnType) -> str:
        return describe_bins(learned, type)


class Binned(NamedTuple):
    """A column that a chain discretized."""

    source: str
    output: str  # under the name that it has after all the steps
    fitted: FittedStep[dict[str, Binning]]
    position: int  # of that step, among the flattened ones

    @property
    def binning(self) -> Binning:
        return self.fitted.learned[self.source]

    @property
    def type(self) -> ColumnType:
        return self.fitted.inputs[self.source]

    @property
    def is_woe(self) -> bool:
        return isinstance(self.fitted.step, Discretize) and self.fitted.step.output == "woe"


def binned_columns(steps: Sequence[FittedStep]) -> list[Binned]:
    found: list[Binned] = []
    for position, fitted in enumerate(flatten(steps)):
        if isinstance(fitted.step, Discretize):
            found += [Binned(output.sources[0], name, fitted, position) for name, output in fitted.outputs.items()]
        elif renames := fitted.step.renames():
            found = [each._replace(output=renames.get(each.output, each.output)) for each in found]
    return found
