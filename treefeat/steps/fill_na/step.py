"""Fills gaps in place, by default with a value that one split can set apart."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, Literal, NotRequired, TypedDict

from treefeat.algorithms.arrays import FLOAT32_MAX
from treefeat.core.data import Data, Offer
from treefeat.core.names import safe
from treefeat.core.settings import Names, Whole
from treefeat.core.step import Description, Feature, FittedStep, Read, Step
from treefeat.errors import TreefeatError, listing, no_column, quote
from treefeat.frames.column import Column
from treefeat.frames.plan import Expr
from treefeat.frames.types import FLOAT, INDICATOR, TEXT, TEXTS, TIMES, USABLE, ColumnType, integers_to
from treefeat.frames.values import DAY, label, to_plan_value
from treefeat.steps.fill_na.model import MODEL_ROWS, Model, fit_models, offered_predictors, prediction, predictors_of
from treefeat.steps.fill_na.text import led_by_digits, own_levels
from treefeat.steps.fill_na.values import METHODS, Gaps, count_gaps, ranges, sentinels

_ISO_DAY = re.compile("[0-9]{4}-[0-9]{2}-[0-9]{2}")
_CLOCK_LIMITS = {"ns": (-9 * 10**15, 9 * 10**15), "us": (-62 * 10**15, 253 * 10**15), "time": (0, DAY - 1)}


class Value(TypedDict, total=False):
    """Empty for a column that is left as it is."""

    value: Any
    type: dict[str, Any]  # the fields of the column's type that change to hold the value


class Fill(Value):
    gaps: int  # in training
    indicator: bool
    needed: NotRequired[bool]  # new rows must have the column, even though it was not named
    model: NotRequired[Model]


Fills = dict[str, Fill]


class FillNa(Step[Fills]):
    verb = "fill_na"
    if_lacking = "If that is the target, keep it from fill_na with exclude= or roles(target=...)."

    value: Any
    method: Literal["below", "above", "mean", "median", "mode", "model"]
    indicator: bool
    predictors: Names | None
    draw: Whole | None

    def check(self) -> None:
        if self.method != "model" and (self.draw is not None or self.predictors is not None):
            raise TreefeatError('draw= and predictors= are for method="model". Pass it, or leave them out.')
        if isinstance(self.value, tuple | dict):
            raise TreefeatError("value= takes one value. For a value per column, call fill_na once for each.")
        if self.value is not None and self.method != "below":
            raise TreefeatError("got both value= and method=. Pass one of them.")

    def named(self) -> tuple[str, ...]:
        return (*super().named(), *(self.predictors or ()))

    def choose(self, offer: Offer) -> list[str]:
        if self.columns is None:
            return [name for name in offer.others(USABLE | {"empty"}) if name not in offer.context.targets]
        return [name for name in self.columns if name not in self.exclude]

    def consults(self, offer: Offer, columns: Sequence[str]) -> list[str]:
        flags = [flag for name in columns if (flag := safe(f"{name}_missing")) in offer.frame]
        return [*flags, *self._offered(offer)]

    def _offered(self, offer: Offer) -> list[str]:
        if self.predictors is not None:
            return [name for name in self.predictors if name not in self.exclude]
        return offered_predictors(offer, bool(self.exclude)) if self.method == "model" else []

    def reading(self, data: Data) -> Data:
        data = super().reading(data)
        if self.value is not None:
            type = TEXT if isinstance(self.value, str) else FLOAT
            data = data.with_types({name: type for name in data.columns if data.types[name].kind == "empty"})
        filled = set(data.columns)
        return data.inferred(name for name in self._offered(data.offer) if name not in filled)

    def fit(self, data: Data) -> Fills:
        for name in self.exclude if self.method == "model" and self.predictors is None else ():
            if name not in data.frame and not (data.context.hidden or data.context.targets):
                raise no_column(name, data.frame.names)  # a misspelled target would become a predictor
        gaps = count_gaps(data)
        values = self._values(data, gaps)
        spans = ranges(
            data, [name for name in gaps if data.types[name].kind == "integer" and data.types[name].bits > 32]
        )
        learned: Fills = {}
        for name, (count, flagged) in gaps.items():
            learned[name] = {"gaps": count, "indicator": bool(self.indicator and count and not flagged)}
            if count:
                learned[name]["needed"] = True
            if values.get(name) is not None:
                reach = max(abs(end or 0) for end in spans.get(name, [0]))
                learned[name] = {**learned[name], **self._fill(name, data.types[name], values[name], count, reach)}
        if self.method == "model":
            self._add_models(data, learned)
        return learned

    def _values(self, data: Data, gaps: dict[str, Gaps]) -> dict[str, Any]:
        """Text that holds ISO dates stays text, and is filled with a date."""
        worded = isinstance(self.value, str)
        digits = [] if worded and self.columns is not None else led_by_digits(data, data.columns)
        dated = data.with_dates(digits)
        texts = [name for name in gaps if dated.types[name].kind in TEXTS]
        values: dict[str, Any] = {} if worded else own_levels(dated, texts, digits)
        if self.value is None:
            chosen = [name for name in gaps if name not in values or self.method == "mode"]
            values |= METHODS[self.method](dated, chosen)
        else:
            values |= self._given(dated, {name: each for name, each in gaps.items() if name not in values})
        for name, value in values.items():
            if (type := dated.types[name]) != data.types[name]:
                values[name] = label(_on_tick(value, type), type)
        return values

    def _add_models(self, data: Data, learned: Fills) -> None:
        """Model the columns that have gaps or are named. Text keeps its own level, and the rest their median."""
        offered = self._offered(data.offer)
        for name in offered:
            data.expect(name, USABLE)
        wanted = [name for name, fill in learned.items() if "value" in fill and (fill["gaps"] or self.columns)]
        names = [name for name in wanted if data.types[name].kind not in TEXTS]
        if not names:
            return
        for name, model in fit_models(data.sample(MODEL_ROWS), names, offered, self.draw).items():
            learned[name]["model"] = model

    def _given(self, data: Data, gaps: dict[str, Gaps]) -> dict[str, Any]:
        """`value`, as each column holds it. Among all columns, it may have been meant for only some."""
        values, times = {}, []
        for name, each in gaps.items():
            try:
                values[name] = to_plan_value(self.value, name, data.types[name])
            except TreefeatError:
                if self.columns is None and data.types[name].kind in TIMES:
                    times.append(name)
                elif self.columns is not None or each.rows:
                    raise
        return values | sentinels(data, times)

    def _fill(self, name: str, type: ColumnType, value: Any, gaps: int, reach: float) -> Value:
        """The value, and how the column's type must change to hold it. `reach` is its largest magnitude."""
        if type.kind in TEXTS:
            levels = None if type.levels is None else list(dict.fromkeys([*type.levels, value]))
            return {"value": value, "type": {"levels": levels, "ordered": type.ordered}}
        if type.kind in TIMES:
            return {"value": _on_tick(value, type), "type": {}}
        if type.kind == "float":
            narrow = type.bits <= 32 and abs(value) <= FLOAT32_MAX
            return {"value": float(value), "type": {"bits": 32 if narrow else 64}}
        if type.kind == "boolean" and (isinstance(value, bool) or self.method == "mode"):
            return {"value": bool(value), "type": {"complete": True}}
        # Integers become floats only to take a fraction that training needs, and never at the cost of digits.
        incidental = self.columns is None and not gaps
        averaged = self.method in ("mean", "median", "model") or isinstance(self.value, float)
        if averaged and not incidental and reach < 2**53:
            return {"value": float(value), "type": {"kind": "float", "bits": 64, "signed": True}}
        if self.value is not None and not float(value).is_integer() and incidental:
            return {}
        if max(reach, abs(value)) >= 2**63:
            if incidental:
                return {}
            raise TreefeatError(
                f"column {quote(name)} holds integers too large to leave room for the fill. Convert it to text."
            )
        held = 1 if type.kind == "boolean" else 2 ** min(type.bits - type.signed, 63) - 1
        bits = integers_to(max(held, abs(round(value)))).bits
        return {"value": round(value), "type": {"kind": "integer", "bits": bits, "signed": True, "complete": True}}

    def features(self, learned: Fills, read: Read) -> Iterator[Feature]:
        columns = {
            name: _reading(read(name), fill) for name, fill in learned.items() if "value" in fill or fill["indicator"]
        }
        for name, fill in learned.items():
            if "value" in fill:
                column = columns[name]
                type = _changed(column.type, fill["type"])
                x, sources = _filled(column, fill["value"], type), [name]
                if model := fill.get("model"):
                    x = column.plan.when(column.missing, prediction(model, column, type, read), x)
                    sources += predictors_of(model)
                yield Feature(name, x, type, tuple(sources), verbatim=True)
        for name, fill in learned.items():
            if fill["indicator"]:
                column = columns[name]
                yield Feature(f"{name}_missing", column.plan.cast(column.missing, INDICATOR), INDICATOR, (name,))

    def may_skip(self, learned: Fills) -> Sequence[str]:
        if self.columns is not None:
            return ()
        needed = {name for fill in learned.values() if "model" in fill for name in predictors_of(fill["model"])}
        return [name for name, fill in learned.items() if name not in needed and not fill.get("needed")]

    def redrawn(self, draw: int) -> Step:
        return replace(self, draw=draw) if self.method == "model" else self

    def without(self, learned: Fills, absent: Sequence[str]) -> Fills:
        gone = set(absent)
        return {name: fill for name, fill in learned.items() if name not in gone}

    def invents(self, learned: Fills, name: str) -> bool:
        return name in learned and "value" in learned[name] and learned[name]["gaps"] > 0

    def describe(self, fitted: FittedStep[Fills]) -> Iterator[Description]:
        for name, fill in fitted.learned.items():
            done = f"filled with {label(fill['value'], fitted.inputs[name])}" if "value" in fill else "kept"
            if model := fill.get("model"):
                read = listing(map(quote, predictors_of(model))) if model["trees"] else "its mean"
                done = f"{'predicted' if self.draw is None else 'drawn'} from {read}"
            yield [name], f"{fill['gaps']:,} gaps, {done}"


def _reading(column: Column, fill: Fill) -> Column:
    """Text that was filled with a day held ISO dates, which another reader of the same file hands over as dates."""
    if (column.type.kind, column.arrived.kind) == ("text", "date") and _ISO_DAY.fullmatch(fill.get("value", "")):
        return column.as_spelled()
    return column


def _changed(type: ColumnType, fields: dict[str, Any]) -> ColumnType:
    levels = fields.get("levels")
    return type._replace(**fields)._replace(levels=None if levels is None else tuple(levels))


def _on_tick(micros: float, type: ColumnType) -> int:
    """The nearest time that the type can hold."""
    low, high = _CLOCK_LIMITS.get(type.kind) or _CLOCK_LIMITS["ns" if type.unit == "ns" else "us"]
    tick = DAY if type.kind == "date" else 1000 if type.unit == "ms" else 1
    return round(min(max(micros, low), high) / tick) * tick


def _filled(column: Column, value: Any, type: ColumnType) -> Expr:
    plan = column.plan
    if type.levels is not None:  # a closed set has no room for a level that training lacked
        return plan.category(column.code(type.levels).fill_null(type.levels.index(value)), type)
    if type.kind in TEXTS:
        return plan.cast(column.text.fill_null(value), type)
    if type.kind in TIMES and column.arrived == type:  # as stored, to keep any nanoseconds
        return plan.stored(column.name).fill_null(plan.lit(value, type))
    x = column.values if column.held == type == FLOAT else plan.cast(column.values, type)
    fits = column.held.kind == "integer" and column.held.bits + (not column.held.signed) <= type.bits
    if type.kind in ("integer", "boolean") and not fits and column.arrived.kind != "boolean":
        changed = (plan.cast(x, FLOAT) != column.number).fill_null(True) & ~column.missing
        x = column.checked(
            x, changed, f"held {column.type} in training, and this value does not fit them. Fit on floats."
        )
    return x.fill_null(plan.lit(value, type))
