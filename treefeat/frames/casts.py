"""A native `astype` or `cast`, as a function of a frame that a file can hold."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd
import polars as pl

from treefeat.frames import wrap
from treefeat.frames.passing import dtypes_of

_POLARS_DTYPES = {
    each.__name__: each()
    for each in (
        *(pl.Int8, pl.Int16, pl.Int32, pl.Int64, pl.UInt8, pl.UInt16, pl.UInt32, pl.UInt64, pl.Float32, pl.Float64),
        *(pl.Boolean, pl.String, pl.Categorical, pl.Date, pl.Datetime),
    )
}


@dataclass(eq=False)
class Cast:
    """It casts those of the columns that a frame has: new rows come without the target."""

    in_pandas: bool
    dtypes: Mapping[Any, Any]
    options: Mapping[str, Any]

    def __call__(self, frame: Any) -> Any:
        present = frame.columns if self.in_pandas else frame.collect_schema()
        dtypes = {name: dtype for name, dtype in self.dtypes.items() if name in present}
        if not self.in_pandas:
            return frame.cast(dtypes, **self.options)
        for name, dtype in dtypes.items():
            if isinstance(dtype, pd.CategoricalDtype):  # a level that training lacked is missing
                frame[name] = frame[name].where(frame[name].isin(dtype.categories))
        return frame.astype(dtypes, **self.options)

    def saved(self) -> dict[str, Any] | None:
        """None if some dtype has no name that would bring it back."""
        dtypes = {name: (_pandas_name if self.in_pandas else _polars_name)(each) for name, each in self.dtypes.items()}
        if None in dtypes.values() or not all(type(name) is str for name in dtypes):
            return None
        return {"in_pandas": self.in_pandas, "dtypes": dtypes, "options": dict(self.options)}

    @classmethod
    def loaded(cls, saved: Mapping[str, Any]) -> Cast:
        read = _pandas_dtype if saved["in_pandas"] else _polars_dtype
        return cls(saved["in_pandas"], {name: read(each) for name, each in saved["dtypes"].items()}, saved["options"])


def _pandas_name(asked: Any) -> Any:
    if asked in (str, "str", object, "object"):
        return getattr(asked, "__name__", str(asked))
    dtype = dtypes_of(wrap(pd.Series([], dtype=asked).to_frame("column")), ["column"]).get("column")
    if dtype and dtype.levels is not None:
        return {"levels": list(dtype.levels), "ordered": dtype.type.ordered}
    return dtype and dtype.pandas


def _pandas_dtype(name: Any) -> Any:
    return name if isinstance(name, str) else pd.CategoricalDtype(name["levels"], name["ordered"])


def _polars_name(dtype: pl.DataType) -> Any:
    if isinstance(dtype, pl.Enum):
        return {"levels": dtype.categories.to_list()}
    return next((name for name, each in _POLARS_DTYPES.items() if each == dtype), None)


def _polars_dtype(name: Any) -> pl.DataType:
    return _POLARS_DTYPES[name] if isinstance(name, str) else pl.Enum(name["levels"])
