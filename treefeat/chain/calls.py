"""What a native call means for a chain, read from its name and from the frames before and after it."""

from __future__ import annotations

import inspect
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
import polars as pl

from treefeat.algorithms.arrays import distinct_values
from treefeat.chain.computing import Repeat, cast_of, expressions, holds_values, names_made, renames_among
from treefeat.chain.events import Collected, Computed, Event, Lost, Ready, Rows
from treefeat.chain.matching import columns_of, match_pandas, row_keys, same_cells
from treefeat.core.names import distinct
from treefeat.core.step import FittedStep, Output
from treefeat.errors import listing, quote
from treefeat.frames.casts import Cast
from treefeat.frames.frame import EagerFrame, Frame
from treefeat.frames.function_copies import frozen
from treefeat.frames.functions import stand_in
from treefeat.frames.pandas_frame import PandasFrame
from treefeat.frames.polars_frames import LazyFrame
from treefeat.frames.renaming import renamed
from treefeat.steps.drop import Drop
from treefeat.steps.pipe import Pipe, piped_on
from treefeat.steps.rename import Rename
from treefeat.steps.reorder import Reorder

IN_PLACE = "a change in place"

# The calls that are followed, by name. A call that is not listed may happen to leave the training rows as they were,
# as `fillna` does if there are no gaps, and still change new ones.
_CONVERTS = {"collect", "lazy", "to_pandas", "from_pandas", "__init__"}
_RENAMES = {"rename", "add_prefix", "add_suffix", "set_axis"}
_RELABELS = {*_RENAMES, "reset_index", "set_index", "rename_axis", "droplevel", "swaplevel", IN_PLACE}
_CASTS = {"astype", "cast"}
_JOINS = {"merge", "join", "merge_asof", "join_asof"}
_EXPRESSIONS = {"with_columns", "with_columns_seq", "select", "select_seq"}
_ARBITRARY_ROWS = {"sample", "unique", "drop_duplicates", "top_k", "bottom_k"}
_POLARS_ROWS = _ARBITRARY_ROWS | {
    "__getitem__", "filter", "remove", "drop_nulls", "drop_nans", "sort", "reverse", "head", "tail", "limit", "slice",
    "first", "last", "gather", "gather_every", "partition_by",
}  # fmt: skip
FOLLOWED_IN_POLARS = _CONVERTS | _CASTS | _JOINS | _EXPRESSIONS | _POLARS_ROWS | {
    "clone", "__copy__", "__deepcopy__", "rechunk", "shrink_to_fit", "cache", "set_sorted", "inspect", "drop", "rename",
    "hstack", "with_row_index",
}  # fmt: skip
FOLLOWED_IN_PANDAS = _RELABELS | _CASTS | _JOINS | _ARBITRARY_ROWS | {
    "copy", "__copy__", "__deepcopy__", "pipe", "set_flags", "__getitem__", "loc", "iloc", "take", "xs", "get", "query",
    "dropna", "sort_values", "sort_index", "head", "tail", "nlargest", "nsmallest", "truncate", "at_time",
    "between_time", "drop", "filter", "select", "select_dtypes", "_get_numeric_data", "reindex", "assign", "eval",
    "get_group", "get_iterator", "__iter__",
}  # fmt: skip
_NEED_ARGUMENTS = _CASTS | _EXPRESSIONS | _POLARS_ROWS | {"assign", "drop", "rename"}


@dataclass(eq=False)
class Call:
    name: str
    args: Sequence[Any] = ()
    kwargs: Mapping[str, Any] = field(default_factory=dict)
    how: str | None = None  # of a join
    learned: bool = False  # it also took a frame from a chain that had learned from a target
    label: str = ""  # for messages
    overwritten: Collection[str] = ()  # in place, though perhaps with the values that they had

    def __post_init__(self) -> None:
        """Keep only the arguments that will be read, and as they are now."""
        needed = self.name in _NEED_ARGUMENTS
        self.args = [_copied(each) for each in self.args if needed]
        self.kwargs = {key: _copied(each) for key, each in self.kwargs.items() if needed}
        spoken = "indexing with []" if self.name == "__getitem__" else self.name
        self.label = self.label or spoken + (f" with how={quote(self.how)}" if self.how else "")

    @property
    def repeat(self) -> Repeat:
        return Repeat(self.name, self.args, self.kwargs)


def _copied(argument: Any) -> Any:
    return argument.copy() if type(argument) in (list, dict) else frozen(argument)


def schema_after(call: Call, before: LazyFrame) -> Mapping[str, pl.DataType] | None:
    """Of a query, if it can be had without resolving the whole of it again, which takes longer at each step."""
    if call.name in (_POLARS_ROWS | {"clone", "cache"}):
        return before.schema
    if call.name in _EXPRESSIONS | _CASTS | {"drop", "rename"} and not any(map(inspect.isroutine, call.args)):
        return call.repeat(stand_in(before).native).collect_schema()
    return None


class _Unfollowed(Exception):
    """Its arguments say what the call did, and perhaps what to do instead."""


def events_of(call: Call, before: Frame, after: Frame, known: Sequence[FittedStep]) -> list[Event]:
    """`known` are the chain's steps so far."""
    try:
        return list(_Reading(call, before, after, known).events())
    except _Unfollowed as did:
        return [Lost(call.label, did.args[0], after, *did.args[1:])]


@dataclass
class _Reading:
    call: Call
    before: Frame
    after: Frame
    known: Sequence[FittedStep]

    def events(self) -> Iterator[Event]:
        name = self.call.name
        self._not_replaced([each for each in self.call.overwritten if each in self.after])
        if renames := self._renames():
            yield Rename(names=renames).fitted_on(self.before)
            if name != IN_PLACE:
                return
            self.before = renamed(self.before, renames)  # more may have changed
        if name in _CONVERTS:
            if isinstance(self.after, EagerFrame) and not isinstance(self.before, EagerFrame):
                yield Collected(self.call.label, self.after)
            yield from self._columns()
        elif name in _CASTS:
            yield self._piped(cast := cast_of(self.call.repeat, self.before, self.after), list(map(str, cast.dtypes)))
        elif name in _JOINS:
            yield from self._join()
        elif name == "assign":
            yield from self._assign()
        elif isinstance(self.before, PandasFrame):
            yield from self._pandas_rows(self.before, self.after)
            yield from self._columns()
        elif name in _EXPRESSIONS:
            yield from self._expressions()
        else:
            yield from self._polars_rows()
            yield from self._columns()

    # Columns

    def _renames(self) -> dict[str, str]:
        before, after, in_place = self.before, self.after, self.call.name == IN_PLACE
        if self.call.name not in _RENAMES and not in_place:
            return {}
        names = {old: new for old, new in zip(before.names, after.names, strict=False) if old != new}
        if names and len(before.names) == len(after.names):
            if isinstance(before, PandasFrame):
                if same_cells(before.native, after.native):
                    return names
            elif not in_place or renamed(before, names).same(after):
                return names
        if not (in_place and isinstance(before, EagerFrame) and isinstance(after, EagerFrame)):
            return {}
        # Among several changes in place, a renamed column is known by its values.
        gone = {row_keys(before, [name]).tobytes(): name for name in before.names if name not in after}
        new = {row_keys(after, [name]).tobytes(): name for name in after.names if gone and name not in before}
        return {old: new[values] for values, old in gone.items() if values in new}

    def _columns(self, names: Sequence[str] | None = None) -> Iterator[Event]:
        """From the columns that there were, or these `names`, to those that there are."""
        names = self.before.names if names is None else names
        had = set(names)
        if new := tuple(name for name in self.after.names if name not in had):
            if isinstance(self.after, EagerFrame):
                yield Ready(self.call.label, new, self.after.select(new), learned=self.call.learned)
            else:
                yield Ready(self.call.label, new, self.after, self.before, learned=self.call.learned)
        if gone := tuple(name for name in names if name not in self.after):
            yield FittedStep(Drop(columns=gone), {}, removed=gone)
        if [*(name for name in names if name in self.after), *new] != self.after.names:
            yield FittedStep(Reorder(columns=tuple(self.after.names)), {})

    def _piped(self, function: Repeat | Cast, written: Sequence[str]) -> FittedStep:
        taken = (each.step.name for each in self.known if isinstance(each.step, Pipe) and each.step.name)
        (name,) = distinct(["_".join([self.call.name, *written[:1]])], taken)
        made = {new: Output(self.after.type(new), ()) for new in written if new not in self.before}
        return FittedStep(Pipe(function=function, name=name), piped_on(self.before), outputs=made)

    def _computed(self, function: Repeat, written: Sequence[str]) -> Computed:
        return Computed(self.call.label, self._piped(function, written), written, self.before, self.after)

    def _assign(self) -> Iterator[Event]:
        assert isinstance(self.before, PandasFrame)
        written = list(self.call.kwargs)
        if any(map(holds_values, self.call.kwargs.values())):
            self._not_replaced(written)
            self._same_values(self.before.names)
            yield from self._columns()
        elif written:
            self._same_values([name for name in self.before.names if name not in written])
            yield self._computed(self.call.repeat, written)
            yield from self._columns(list(dict.fromkeys([*self.before.names, *written])))

    def _not_replaced(self, written: Collection[str]) -> None:
        """Values that leave the training rows as they were, as a clip may, would still change new ones."""
        if replaced := [name for name in self.before.names if name in written]:
            name = replaced[0]
            assign = f"assign({name}=lambda f: ...)" if name.isidentifier() else "assign with a function"
            raise _Unfollowed(f"replaced the values of {listing(map(quote, replaced))}", f"with {assign} or astype")

    def _expressions(self) -> Iterator[Event]:
        """`select` is `with_columns` and then a choice of columns, so that replay needs only what it reads."""
        self._same_height()
        exprs = [expr for expr in expressions(self.call.repeat) if not expr.meta.is_column_selection()]
        renames = renames_among(exprs, self.after)
        if exprs and len(renames) == len(exprs) and not any(new in self.before for new in renames.values()):
            yield Rename(names=renames).fitted_on(self.before)
            yield from self._columns([renames.get(name, name) for name in self.before.names])
            return
        written = names_made(exprs, self.before)
        if exprs:
            yield self._computed(Repeat("with_columns", exprs, {}), written)
        yield from self._columns(list(dict.fromkeys([*self.before.names, *written])))

    def _join(self) -> Iterator[Event]:
        before, after, how = self.before, self.after, self.call.how
        if how not in (None, "left", "semi", "anti"):
            raise _Unfollowed("can lose or add rows, which a left join would not")
        if gone := [name for name in before.names if name not in after]:
            raise _Unfollowed(f"renamed {listing(map(quote, gone))}, which both tables have")
        if how not in ("semi", "anti"):
            self._same_height()
        if isinstance(before, PandasFrame):  # it gives keys the dtype that both tables' keys fit in
            old, new = before.native.dtypes.tolist(), after.native.dtypes.tolist()
            alike = [name for name in before.names if old[before.positions[name]] == new[after.positions[name]]]
            yield from self._pandas_rows(before, after.select(alike))
        else:
            yield Rows(self.call.label, frames=(before, after))
        yield from self._columns()

    # Rows

    def _pandas_rows(self, before: PandasFrame, after: Frame) -> Iterator[Event]:
        assert isinstance(after, PandasFrame)
        name = self.call.name
        by_index = name not in _RELABELS | _JOINS or (
            name == IN_PLACE and not isinstance(after.native.index, pd.RangeIndex)
        )
        match = match_pandas(
            before, after, by_index=by_index, at_random=name in _ARBITRARY_ROWS, in_place=name == IN_PLACE
        )
        if match is None or (name == IN_PLACE and len(distinct_values(match.rows)) < after.height):
            self._same_values([each for each in after.names if each in before])
        elif not np.array_equal(match.rows, np.arange(before.height)):
            yield Rows(self.call.label, match)

    def _polars_rows(self) -> Iterator[Event]:
        name, repeat = self.call.name, self.call.repeat
        if name == IN_PLACE:
            self._same_values([each for each in self.after.names if each in self.before])
        if name == "__getitem__":
            key = repeat.args[0]
            rows = key[0] if isinstance(key, tuple) and key and not isinstance(key[0], str) else key
            if _is_every_row(rows):
                return
            repeat = Repeat(name, [rows], {})
        if name in _POLARS_ROWS:
            exact = name not in {*_ARBITRARY_ROWS, "partition_by"}
            again = Repeat("head" if name == "first" else "tail", [1], {}) if name in ("first", "last") else repeat
            yield Rows(self.call.label, None, (self.before, self.after), again if exact else None, not exact)

    def _same_height(self) -> None:
        before, after = self.before, self.after
        if isinstance(before, EagerFrame) and isinstance(after, EagerFrame) and before.height != after.height:
            raise _Unfollowed(f"turned {before.height:,} rows into {after.height:,}")

    def _same_values(self, names: Sequence[str]) -> None:
        def same(names: Sequence[str]) -> bool:
            if isinstance(self.before, PandasFrame) and isinstance(self.after, PandasFrame):
                return same_cells(columns_of(self.before, names), columns_of(self.after, names))
            return self.before.select(names).same(self.after.select(names))

        self._same_height()
        if not same(names):
            changed = [name for name in names if not same([name])]
            raise _Unfollowed(f"changed the values of {listing(map(quote, changed))}")


def _is_every_row(key: Any) -> bool:
    """Of polars' `[]`, which also takes a list of columns."""
    if isinstance(key, slice):
        return key == slice(None)
    return isinstance(key, list | tuple | pl.Series | np.ndarray) and len(key) > 0 and isinstance(key[0], str)
