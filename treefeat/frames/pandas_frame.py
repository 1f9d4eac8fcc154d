"""pandas DataFrames. Only the columns that a plan reads are converted to polars."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby
from typing import Any, Self

import pandas as pd
import polars as pl
from numpy.typing import NDArray

from treefeat.frames.frame import Frame
from treefeat.frames.pandas_columns import from_pandas, masked, to_block, to_extension
from treefeat.frames.plan import Plan
from treefeat.frames.polars_frames import MemoryFrame
from treefeat.frames.types import NUMBERS, ColumnType

# Before pandas 3, a write to a shallow copy reaches the original.
_SHARING_IS_SAFE = int(pd.__version__.partition(".")[0]) >= 3


class PandasFrame(MemoryFrame):
    library = "pandas"
    native: pd.DataFrame

    def __init__(self, native: pd.DataFrame) -> None:
        self.labels = native.columns.tolist()
        super().__init__(native, [str(label) for label in self.labels], len(native))
        self._converted: dict[str, tuple[pl.Series, ColumnType]] = {}
        self._taken_from: list[object] = []

    def _column(self, name: str) -> pd.Series:
        position = self.positions[name]
        plain = isinstance(self.labels[position], str)
        return self.native[name] if plain else self.native.iloc[:, position]

    def _convert(self, name: str) -> tuple[pl.Series, ColumnType]:
        if name not in self._converted:
            series, type = from_pandas(self._column(name))
            self._converted[name] = series.alias(name), type
        return self._converted[name]

    def series(self, name: str) -> pl.Series:
        return self._convert(name)[0]

    def type(self, name: str) -> ColumnType:
        return self._convert(name)[1]

    def narrow(self, names: Iterable[str]) -> pl.DataFrame:
        columns = {name: self.series(name) for name in names}
        return pl.DataFrame(columns or [pl.repeat(None, self.height, eager=True)])

    def attach(self, plan: Plan, names: Sequence[str]) -> PandasFrame:
        kept = [name for name in names if name not in plan.made]
        parts, made = self._as_pandas(self.new_columns(plan, names), plan.types)
        # The pieces are labelled by position until the end, since an index of text is slow to make and to slice.
        result = pd.concat([*self._slices(kept), *parts], axis=1, ignore_index=True)
        if kept + made != list(names):  # each block stays whole and in order, so this copies nothing
            places = {name: position for position, name in enumerate(kept + made)}
            result = result.take([places[name] for name in names], axis=1)
        result = result if _SHARING_IS_SAFE else result.copy()
        labels = [self.labels[self.positions[name]] if name in self else name for name in names]
        dtype = None if all(type(label) is str for label in self.labels) else object
        result.columns = pd.Index(labels, dtype=dtype, name=self.native.columns.name, tupleize_cols=False)
        result.attrs = self.native.attrs
        return PandasFrame(result)

    def _slices(self, names: Sequence[str]) -> list[pd.DataFrame]:
        """Under copy-on-write, slicing and joining copy nothing, while choosing columns from a list would."""
        own = self.native.set_axis(pd.RangeIndex(len(self.names)), axis=1)
        if names == self.names:
            return [own]
        positions = enumerate(self.positions[name] for name in names)
        runs = [[position for _, position in run] for _, run in groupby(positions, lambda each: each[1] - each[0])]
        return [own.iloc[:, run[0] : run[-1] + 1] for run in runs] or [own.iloc[:, :0]]

    def _as_pandas(self, new: pl.DataFrame, types: Mapping[str, ColumnType]) -> tuple[list[pd.DataFrame], list[str]]:
        """The columns in as few frames as their dtypes allow, since pandas pays for each; and their names."""
        numbers: dict[ColumnType, list[pl.Series]] = defaultdict(list)
        blocks: list[tuple[Any, list[str]]] = []
        others = {}
        for series in new:
            type = types[series.name]
            if type.kind in NUMBERS:
                numbers[type].append(series)
            else:
                others[series.name] = to_extension(series, type)
        for type, columns in numbers.items():
            block = to_block(columns)
            if type.kind == "float" or type.complete:
                blocks.append((block.T, [series.name for series in columns]))
            else:
                others |= {series.name: masked(series, row) for series, row in zip(columns, block, strict=True)}
        blocks += [(dict(enumerate(others.values())), list(others))] if others else []
        parts = [pd.DataFrame(data, self.native.index, copy=False) for data, _ in blocks]
        return parts, [name for _, names in blocks for name in names]

    def rows(self, positions: NDArray[Any]) -> Self:
        return type(self)(self.native.take(positions))

    def with_column(self, name: str, values: Any) -> Self:
        result = self.snapshot().native
        values = values.to_pandas(date_as_object=True) if isinstance(values, pl.Series) else pd.Series(values)
        column = pd.DataFrame({name: values.array}, result.index)
        if name in self:
            result.isetitem(self.positions[name], column[name])
            return type(self)(result)
        return type(self)(pd.concat([result, column], axis=1))

    def snapshot(self) -> Self:
        copy = type(self)(self.native.copy(deep=not _SHARING_IS_SAFE))
        copy._taken_from = self._parts() if _SHARING_IS_SAFE else []
        return copy

    def _parts(self) -> list[object]:
        """While a snapshot shares the data, copy-on-write replaces one of these objects at any change."""
        return [self.native.index, self.native.columns, *(block.values for block in self.native._mgr.blocks)]

    def same(self, other: Frame) -> bool:
        if not isinstance(other, PandasFrame):
            return False
        return list(map(id, self._taken_from)) == list(map(id, other._parts())) or self.native.equals(other.native)
