"""pandas DataFrames. Only the columns that a plan reads are converted to polars."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Self

import pandas as pd
import polars as pl
from numpy.typing import NDArray

from treefeat.frames.frame import Frame
from treefeat.frames.pandas_columns import from_pandas, numpy_dtype, to_block, to_pandas
from treefeat.frames.plan import Plan
from treefeat.frames.polars_frames import MemoryFrame
from treefeat.frames.types import ColumnType

# Before pandas 3, a write to a shallow copy reaches the original.
_SHARING_IS_SAFE = int(pd.__version__.partition(".")[0]) >= 3


class PandasFrame(MemoryFrame):
    library = "pandas"
    native: pd.DataFrame

    def __init__(self, native: pd.DataFrame) -> None:
        self.labels = native.columns.tolist()
        super().__init__(native, [str(label) for label in self.labels], len(native))
        self._converted: dict[str, tuple[pl.Series, ColumnType]] = {}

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
        new = self._new_frame(self.new_columns(plan, names), plan.types)
        if names == self.names + new.columns.tolist() and self.native.columns.nlevels == 1:
            result = pd.concat([self.native, new], axis=1) if new.shape[1] else self.snapshot().native
        else:
            columns = [new[name] if name in plan.made else self._column(name) for name in names]
            result = pd.DataFrame(dict(enumerate(columns)), self.native.index, copy=False)
            result = result if _SHARING_IS_SAFE else result.copy()
            labels = [self.labels[self.positions[name]] if name in self else name for name in names]
            result.columns = pd.Index(labels, tupleize_cols=False)
        result.columns.name = self.native.columns.name
        result.attrs = self.native.attrs
        return PandasFrame(result)

    def _new_frame(self, new: pl.DataFrame, types: Mapping[str, ColumnType]) -> pd.DataFrame:
        index = self.native.index
        distinct = {types[name] for name in new.columns}
        if len(distinct) == 1 and numpy_dtype(distinct.pop()):  # one block, not one for each column
            return pd.DataFrame(to_block(new).T, index, new.columns, copy=False)
        arrays = {series.name: to_pandas(series, types[series.name]) for series in new}
        return pd.DataFrame(arrays, index, copy=False)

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
        return type(self)(self.native.copy(deep=not _SHARING_IS_SAFE))

    def same(self, other: Frame) -> bool:
        return isinstance(other, PandasFrame) and self.native.equals(other.native)
