"""pandas DataFrames. Only the columns that a plan reads are converted to polars."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
import polars as pl
from numpy.typing import NDArray

from treefeat.frames import pandas_blocks as blocks
from treefeat.frames.frame import Frame
from treefeat.frames.pandas_blocks import SHARING_IS_SAFE, Block
from treefeat.frames.pandas_columns import (
    NUMPY_TYPES,
    from_numbers,
    from_pandas,
    masked,
    side_by_side,
    spelled,
    to_block,
    to_extension,
)
from treefeat.frames.plan import Plan
from treefeat.frames.polars_frames import MemoryFrame
from treefeat.frames.types import FLOAT, NUMBERS, ColumnType


class PandasFrame(MemoryFrame):
    library = "pandas"
    native: pd.DataFrame

    def __init__(self, native: pd.DataFrame, labels: list[Any] | None = None, texts: Collection[str] = ()) -> None:
        """Known `labels` save reading them from the frame. The `texts` are text, even if these rows hold numbers."""
        self._texts = texts
        self.labels = native.columns.tolist() if labels is None else labels
        self._plain = set(map(type, self.labels)) <= {str}
        super().__init__(native, self.labels if self._plain else list(map(str, self.labels)), len(native))
        self._converted: dict[str, tuple[pl.Series, ColumnType]] = {}
        self._taken_from: list[object] = []

    def array(self, name: str) -> Any:
        """The column as pandas holds it, only to be read."""
        return blocks.column_array(self.native, self.positions[name])

    def _convert(self, name: str) -> tuple[pl.Series, ColumnType]:
        if name not in self._converted:
            values = self.array(name)
            if type := NUMPY_TYPES.get(values.dtype):
                self._converted[name] = from_numbers(name, values), type
            else:
                column = self.native._ixs(self.positions[name], axis=1)
                series, type = from_pandas(column)
                if name in self._texts and type.kind != "text":
                    series, type = spelled(column)
                self._converted[name] = series.alias(name), type
        return self._converted[name]

    def series(self, name: str) -> pl.Series:
        return self._convert(name)[0]

    def type(self, name: str) -> ColumnType:
        if name not in self._types:
            self._types[name] = NUMPY_TYPES.get(self.array(name).dtype) or self._convert(name)[1]
        return self._types[name]

    def floats(self, name: str) -> NDArray[Any]:
        if not isinstance(values := self.array(name), np.ndarray) or values.dtype != float:
            return super().floats(name)
        view = np.ascontiguousarray(values).view()
        view.flags.writeable = False
        return view

    def narrow(self, names: Iterable[str]) -> pl.DataFrame:
        return side_by_side([self.series(name) for name in names] or [pl.repeat(None, self.height, eager=True)])

    def attach(self, plan: Plan, names: Sequence[str]) -> PandasFrame:
        names, width = list(names), len(self.names)
        if names[:width] == self.names and self.positions.keys().isdisjoint(plan.made):
            places = {name: place for place, name in enumerate(names[width:], width)}
            parts = blocks.own_blocks(self.native)
        else:
            places = {name: place for place, name in enumerate(names)}
            kept = [-1 if name in plan.made else places.get(name, -1) for name in self.names]
            parts = list(blocks.moved_blocks(self.native, kept))
        if made := {name: place for name, place in places.items() if name in plan.made}:
            parts += self._new_blocks(plan, made)
            parts = blocks.stacked(parts) if self.few_rows else parts
        if self._plain:
            labels, columns = names, blocks.text_labels(names, self.native.columns.name)
        else:
            labels = [self.labels[self.positions[name]] if name in self else name for name in names]
            columns = pd.Index(labels, dtype=object, name=self.native.columns.name, tupleize_cols=False)
        return PandasFrame(blocks.frame_of(parts, columns, self.native), labels, set(self._texts).difference(plan.made))

    def _new_blocks(self, plan: Plan, places: Mapping[str, int]) -> Iterator[Block]:
        """As few as the dtypes allow, since pandas pays for each."""
        names = list(places)
        if all(plan.types[name] == FLOAT for name in names) and (whole := self.whole_columns(plan, names)) is not None:
            yield blocks.new_block(np.asarray(whole), list(places.values()))
            return
        by_type: dict[ColumnType, dict[int, pl.Series]] = defaultdict(dict)
        for name, series in zip(names, self.new_columns(plan, names).get_columns(), strict=True):
            by_type[plan.types[name]][places[name]] = series
        others: dict[int, Any] = {}
        for type, columns in by_type.items():
            if type.kind not in NUMBERS:
                others |= {place: to_extension(series, type) for place, series in columns.items()}
            elif type.kind == "float" or type.complete:
                yield blocks.new_block(to_block(list(columns.values())), list(columns))
            else:
                for (place, series), row in zip(columns.items(), to_block(list(columns.values())), strict=True):
                    yield blocks.new_block(masked(series, row), [place])
        if others:
            yield from blocks.moved_blocks(pd.DataFrame(others, copy=False), list(others))

    def rows(self, positions: NDArray[Any]) -> Self:
        texts = {name for name, (_, held) in self._converted.items() if held.kind == "text"}
        return type(self)(self.native.take(positions), self.labels, texts.union(self._texts))

    def with_column(self, name: str, values: Any) -> Self:
        result = self.native.copy(deep=not SHARING_IS_SAFE)
        values = values.to_pandas(date_as_object=True) if isinstance(values, pl.Series) else pd.Series(values)
        column = pd.DataFrame({name: values.array}, result.index)
        if name in self:
            result.isetitem(self.positions[name], column[name])
            return type(self)(result)
        return type(self)(pd.concat([result, column], axis=1))

    def snapshot(self) -> Self:
        native = blocks.frame_of(blocks.own_blocks(self.native), self.native.columns.view(), self.native)
        copy = type(self)(native, self.labels)
        copy._taken_from = self._parts() if SHARING_IS_SAFE else []
        return copy

    def _parts(self) -> list[object]:
        """While a snapshot shares the data, copy-on-write replaces one of these objects at any change."""
        return [self.native.index, self.native.columns, *(block.values for block in self.native._mgr.blocks)]

    def same(self, other: Frame) -> bool:
        if not isinstance(other, PandasFrame):
            return False
        return list(map(id, self._taken_from)) == list(map(id, other._parts())) or self.native.equals(other.native)
