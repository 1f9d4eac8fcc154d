"""Users' lambdas, kept as they were when they were given."""

from __future__ import annotations

import builtins
import dis
from collections.abc import Iterator
from types import CellType, CodeType, FunctionType
from typing import Any
from weakref import WeakValueDictionary

# By the identities of all that a copy holds. A function that is given twice must stay one, as it is saved by name.
_COPIES: WeakValueDictionary[tuple[int, ...], FunctionType] = WeakValueDictionary()


def frozen(function: Any) -> Any:
    """A copy of a lambda or a local function, whose outer variables keep the values that they have now.

    A recipe calls it later, when a loop's variable has moved on. It also must not hold the variable that will hold
    the chain's frame, or the chain could never be freed. A module's own functions are left alone, since pickle finds
    them by identity, and so is a function that sets outer variables or waits for one to be set.
    """
    if type(function) is not FunctionType or "<" not in function.__qualname__:
        return function
    code, scope = function.__code__, function.__globals__
    names = {"__name__", "__package__", "__builtins__"} & scope.keys()
    for each in _instructions(code):
        if each.opname == "STORE_GLOBAL" or (each.opname == "STORE_DEREF" and each.argval in code.co_freevars):
            return function
        if each.opname == "LOAD_GLOBAL" and each.argval in scope:
            names.add(each.argval)
        elif each.opname == "LOAD_GLOBAL" and not hasattr(builtins, each.argval):
            return function
    try:
        cells = tuple(CellType(cell.cell_contents) for cell in function.__closure__ or ())
    except ValueError:  # a cell is still empty
        return function
    outer = {name: scope[name] for name in sorted(names)}
    held = (
        code,
        function.__defaults__,
        function.__kwdefaults__,
        *outer.values(),
        *(each.cell_contents for each in cells),
    )
    copy = FunctionType(code, outer, function.__name__, function.__defaults__, cells)
    copy.__kwdefaults__ = function.__kwdefaults__
    vars(copy).update(vars(function))
    return _COPIES.setdefault(tuple(map(id, held)), copy)


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _instructions(constant)
