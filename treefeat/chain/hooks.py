"""The hooks in pandas and polars by which native calls on a chain's frame are noticed.

A call must behave as it does without them. So a frame that is in no chain gets its library's own method, and no
pandas method is wrapped that looks at its caller: `query` reads its variables, and `fillna` counts its references.
"""

from __future__ import annotations

import inspect
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import update_wrapper
from types import FrameType, MethodType, ModuleType
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
from pandas.core.groupby.ops import FrameSplitter
from pandas.core.indexing import _iLocIndexer
from pandas.core.window.rolling import BaseWindow
from polars.dataframe.group_by import DynamicGroupBy, GroupBy, RollingGroupBy
from polars.lazyframe.group_by import LazyGroupBy

from treefeat.chain.calls import FOLLOWED_IN_PANDAS, FOLLOWED_IN_POLARS, IN_PLACE, Call
from treefeat.chain.history import _RECORDS, has_learned, note_call, note_change, note_loss, note_overwriting
from treefeat.frames import HOSTS

_GROUPS = (GroupBy, DynamicGroupBy, RollingGroupBy, LazyGroupBy)
_TAKE_A_FRAME = ("join", "join_asof", "join_where", "vstack", "hstack", "update", "merge_sorted")
_WRAPPED_IN_PANDAS = ("assign", "astype")  # their arguments are needed
_EAGER_MODULE = vars(sys.modules[pl.DataFrame.__module__])
_SPOKEN = {"new_method": "an operator", "__array_ufunc__": "a NumPy function"}

Note = Callable[[str, tuple[Any, ...], dict[str, Any], Any], None]


def install() -> None:
    if isinstance(vars(pd.DataFrame)["assign"], _InChains):
        return
    pd.DataFrame.__finalize__ = _finalizing(pd.DataFrame.__finalize__)
    for name in _WRAPPED_IN_PANDAS:
        setattr(pd.DataFrame, name, _InChains(getattr(pd.DataFrame, name), name, pd, _note_method))
    # pandas does not finalize what these two make.
    BaseWindow._apply_columnwise = _noting(BaseWindow._apply_columnwise, "a window function", pd, _note_window)
    FrameSplitter._chop = _noting(FrameSplitter._chop, "take", pd, _note_group)
    # These write in place. Comparing values would miss a write that leaves the training rows as they were.
    for host, name in (pd.DataFrame, "_iset_item_mgr"), (pd.DataFrame, "_update_inplace"):
        setattr(host, name, _InChains(getattr(host, name), name, pd, _note_writing))
    _iLocIndexer._setitem_with_indexer = _noting(_iLocIndexer._setitem_with_indexer, "iloc", pd, _note_writing)
    for host, library in (pd.DataFrame, pd), (pl.DataFrame, pl), (pl.LazyFrame, pl):
        host.__init__ = _constructing(host.__init__, library)  # type: ignore[method-assign]
    for host in (pl.DataFrame, pl.LazyFrame, *_GROUPS):
        for name, method in list(vars(host).items()):
            if name in _TAKE_A_FRAME:
                hook = _TakesAQuery if host is pl.LazyFrame else _noting
                setattr(host, name, hook(method, name, pl, _note_method))
            elif _returns_frames(name, method):
                setattr(host, name, _InChains(method, name, pl, _note_method))
    for library, name in ((pl, "concat"), (pl, "collect_all"), (pl, "from_pandas"), (pd, "get_dummies")):
        function = _noting(getattr(library, name), name, library, _note_function)
        function.__module__ = library.__name__  # where pickle will look for it
        setattr(library, name, function)


def _returns_frames(name: str, method: object) -> bool:
    # A deprecated method warns at its direct caller, and does its work through another.
    if not inspect.isfunction(method) or hasattr(method, "__deprecated__"):
        return False
    public = not name.startswith("_") or name.endswith("__") or name == "_replace"  # which changes a frame in place
    return public and any(word in str(method.__annotations__.get("return")) for word in ("Frame", "Self", "GroupBy"))


class _InChains:
    """A method that is noted for a chain's frame, and is the library's own for any other."""

    def __init__(self, method: Any, name: str, library: ModuleType, note: Note) -> None:
        self.method, self.noting = method, _noting(method, name, library, note)
        update_wrapper(self, method)  # type: ignore[arg-type]

    def __get__(self, frame: Any, owner: type | None = None) -> Any:
        if frame is None:
            return self.noting
        return MethodType(self.noting if id(frame) in _RECORDS else self.method, frame)


class _TakesAQuery(_InChains):
    """Its argument may be in a chain. The eager method that calls it has looked, and passes it a dozen keywords."""

    def __get__(self, frame: Any, owner: type | None = None) -> Any:
        if frame is None:
            return self.noting
        return MethodType(self.method if sys._getframe(1).f_globals is _EAGER_MODULE else self.noting, frame)


def _noting(function: Any, name: str, library: ModuleType, note: Note) -> Any:
    reads_iterators = name.startswith(("with_columns", "select", "filter", "remove", "sort", "concat", "collect_all"))
    given_frames = note is _note_method or note is _note_group  # the others find theirs inside an argument

    def noting(*args: Any, **kwargs: Any) -> Any:
        other = args[1] if len(args) > 1 else kwargs.get("other")
        if given_frames and (not args or (id(args[0]) not in _RECORDS and id(other) not in _RECORDS)):
            return function(*args, **kwargs)
        if reads_iterators:  # they can be read only once
            args = tuple([list(each) if isinstance(each, Iterator) else each for each in args])
        result = function(*args, **kwargs)
        note(name, args, kwargs, result)
        return result

    return _as_part_of(library, noting, function)


def _constructing(init: Any, library: ModuleType) -> Any:
    def __init__(self: Any, data: Any = None, *args: Any, **kwargs: Any) -> None:
        init(self, data, *args, **kwargs)
        if id(data) in _RECORDS:
            label = f"{'pd' if library is pd else 'pl'}.{type(self).__name__}(...)"
            keeps_columns = isinstance(data, pd.DataFrame if library is pd else pd.DataFrame | pl.DataFrame)
            if keeps_columns and not args and all(value is None for key, value in kwargs.items() if key != "copy"):
                _follow(data, Call("__init__", label=label), self)
            else:
                note_loss(data, label, self)

    return _as_part_of(library, __init__, init)


def _as_part_of(library: ModuleType, hook: Any, function: Any) -> Any:
    """Both libraries warn at the first caller whose file is not in their folder, which must stay the user's line."""
    folder = os.path.dirname(library.__file__ or "")
    hook.__code__ = hook.__code__.replace(co_filename=os.path.join(folder, "<followed by treefeat>"))
    return update_wrapper(hook, function)


def _follow(frame: Any, call: Call, result: Any) -> None:
    try:
        note_call(frame, call, result)
    except Exception:  # the native call has succeeded, and must not fail on our account
        note_loss(frame, call.label, result)


def _note_method(name: str, args: tuple[Any, ...], kwargs: dict[str, Any], result: Any) -> None:
    frame, *rest = args
    other = (rest[0] if rest else kwargs.get("other")) if name in _TAKE_A_FRAME else None
    if id(frame) not in _RECORDS:
        if id(other) in _RECORDS:
            note_loss(other, f"{name} into another frame", result)
        return
    if result is frame:
        note_change(frame)
        return
    followed = name in (FOLLOWED_IN_PANDAS if isinstance(frame, pd.DataFrame) else FOLLOWED_IN_POLARS)
    how = kwargs.get("how", rest[2] if len(rest) > 2 else "inner") if name == "join" else None
    parts = (result.values() if isinstance(result, dict) else result) if name == "partition_by" else [result]
    for part in parts:
        if isinstance(part, HOSTS) and followed and isinstance(frame, HOSTS):
            _follow(frame, Call(name, rest, kwargs, how, has_learned(other)), part)
        elif isinstance(part, HOSTS + _GROUPS):
            note_loss(frame, "an operator" if name.startswith("__") else name, part)


def _note_function(name: str, args: tuple[Any, ...], kwargs: dict[str, Any], result: Any) -> None:
    given: Any = args[0] if args else kwargs.get("data", kwargs.get("items", kwargs.get("lazy_frames")))
    if name == "collect_all" and isinstance(result, list):
        for query, frame in zip(given, result, strict=False):
            if id(query) in _RECORDS:
                _follow(query, Call("collect"), frame)
    elif name == "from_pandas" and id(given) in _RECORDS and not kwargs.get("schema_overrides"):
        _follow(given, Call(name), result)
    else:
        for frame in given if name in ("concat", "collect_all") else [given]:
            if id(frame) in _RECORDS and frame is not result:
                note_loss(frame, f"{'pd' if name == 'get_dummies' else 'pl'}.{name}", result)
                return


def _note_window(name: str, args: tuple[Any, ...], kwargs: dict[str, Any], result: Any) -> None:
    if id(args[0].obj) in _RECORDS and isinstance(result, pd.DataFrame):
        note_loss(args[0].obj, type(args[0]).__name__.lower(), result)


def _note_group(name: str, args: tuple[Any, ...], kwargs: dict[str, Any], result: Any) -> None:
    if id(args[1]) in _RECORDS:
        _follow(args[1], Call(name, label="groupby"), result)


def _note_writing(name: str, args: tuple[Any, ...], kwargs: dict[str, Any], result: Any) -> None:
    frame = args[0].obj if name == "iloc" else args[0]
    if id(frame) not in _RECORDS or (called := _pandas_call(sys._getframe(2))) is None:
        return
    if name == "_update_inplace":
        if (entry := called.f_code.co_name) not in FOLLOWED_IN_PANDAS:
            note_loss(frame, IN_PLACE if entry.startswith("_") else entry, frame)
        return
    places = args[1]
    if name == "iloc":
        places = places[1] if isinstance(places, tuple) and len(places) > 1 else slice(None)
    with suppress(IndexError):  # pandas has a dict in place of a new column's position
        note_overwriting(frame, frame.columns[places if isinstance(places, slice) else np.ravel(places)])


def _finalizing(finalize: Any) -> Any:
    """pandas calls `__finalize__` on each frame that it makes from others."""

    def __finalize__(self: pd.DataFrame, other: Any, method: str | None = None, **kwargs: Any) -> Any:
        if id(other) in _RECORDS:
            _note_pandas(other, self)
        elif _RECORDS and method in ("concat", "merge") and not isinstance(other, pd.DataFrame):
            for frame in getattr(other, "objs", None) or (getattr(other, "left", None), getattr(other, "right", None)):
                if id(frame) in _RECORDS:
                    _note_pandas(frame, self)
                    break
        return finalize(self, other, method, **kwargs) if kwargs else finalize(self, other, method)

    return update_wrapper(__finalize__, finalize)


def _note_pandas(given: pd.DataFrame, result: pd.DataFrame) -> None:
    called = _pandas_call(sys._getframe(2))
    if called is None or given is result:
        return
    name, variables = called.f_code.co_name, called.f_locals
    name = _SPOKEN.get(name, name)
    owner = variables.get("self", variables.get("left"))
    if not isinstance(owner, pd.DataFrame):  # an indexer or a group
        name = getattr(owner, "name", name) if name == "__getitem__" else name
        owner = getattr(owner, "obj", given)
    if id(owner) not in _RECORDS:
        note_loss(given, f"{name} into another frame" if name in ("merge", "join") else name, result)
    elif name not in FOLLOWED_IN_PANDAS or name in _WRAPPED_IN_PANDAS:
        note_loss(
            owner,
            f"pd.{name}" if "self" not in variables else name,
            owner if variables.get("inplace") is True else result,
        )
    elif owner is not result:
        how = variables.get("how") if name in ("merge", "join") else None
        other = variables.get("right", variables.get("other"))
        _follow(owner, Call(name, how=how, learned=has_learned(other)), result)


def _is_in_pandas(caller: FrameType) -> bool:
    return caller.f_globals.get("__name__", "").startswith("pandas.")


def _pandas_call(caller: FrameType | None) -> FrameType | None:
    """The call by which the program entered pandas. None if that was treefeat's."""
    called = None
    while caller and (module := caller.f_globals.get("__name__", "")).startswith(("pandas.", __name__)):
        if module == __name__ and not (caller.f_back and _is_in_pandas(caller.f_back)):
            break  # a wrapped method notes itself
        called = called if caller.f_code.co_name in ("wrapper", "pipe") and called else caller
        caller = caller.f_back
    return None if caller and module.startswith("treefeat.") else called
