"""Frame types that declare `.tf`, so that editors can follow a whole chain.

Type checkers read the source, and see the subclasses. Completion in a running interpreter reads annotations,
and sees the libraries' own classes, on which `.tf` is registered.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable
from functools import update_wrapper
from types import FunctionType
from typing import TYPE_CHECKING, Any

from pandas import DataFrame as PandasInput
from polars import DataFrame as PolarsInput
from polars import LazyFrame as LazyInput

if TYPE_CHECKING:
    from treefeat.accessor import LazyAccessor, PandasAccessor, PolarsAccessor

    class PandasChain(PandasInput):
        @property
        def tf(self) -> PandasAccessor: ...

    class PolarsChain(PolarsInput):
        @property
        def tf(self) -> PolarsAccessor: ...

    class LazyChain(LazyInput):
        @property
        def tf(self) -> LazyAccessor: ...

else:
    PandasChain, PolarsChain, LazyChain = PandasInput, PolarsInput, LazyInput

__all__ = ["LazyChain", "LazyInput", "PandasChain", "PandasInput", "PolarsChain", "PolarsInput", "spell_out"]


def spell_out(accessor: type, chained: type, collected: type) -> Callable[[Any], Any]:
    """Give the accessor's methods a real class to return, not a type variable, and make its property's getter."""
    for name, method in inspect.getmembers(accessor, inspect.isfunction):
        if name == "collect":
            setattr(accessor, name, _returning(method, collected))
        elif not name.startswith("_") and method.__annotations__.get("return") in ("Result", "F"):
            setattr(accessor, name, _returning(method, chained))
    return _returning(lambda frame: accessor(frame), accessor)


def _returning(function: Any, result: type) -> Any:
    """A copy of the function that differs only in its return annotation."""
    copy = FunctionType(function.__code__, function.__globals__, None, function.__defaults__, function.__closure__)
    update_wrapper(copy, function)
    vars(copy).pop("__wrapped__")  # or `inspect` would report the original's signature
    copy.__kwdefaults__ = function.__kwdefaults__
    copy.__annotations__ = function.__annotations__ | {"return": result}
    return copy
