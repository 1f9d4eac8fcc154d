"""The `.tf` accessor: the chainable methods on a frame, and the methods that return reports."""

from __future__ import annotations

from typing import Any, overload

from treefeat.accessor.bins import BinReports
from treefeat.accessor.chain import ChainAccessor, F
from treefeat.accessor.scores import ScoreReports
from treefeat.frames import HOSTS
from treefeat.frames.chains import LazyChain, LazyInput, PandasChain, PandasInput, PolarsChain, PolarsInput, spell_out


class Accessor(ChainAccessor[F], ScoreReports, BinReports):
    """What `frame.tf` is."""


# A class for each library, for completion: see treefeat.frames.chains.


class PandasAccessor(Accessor[PandasChain]):
    pass


class PolarsAccessor(Accessor[PolarsChain]):
    pass


class LazyAccessor(Accessor[LazyChain]):
    pass


@overload
def tf(frame: PolarsInput) -> PolarsAccessor: ...
@overload
def tf(frame: LazyInput) -> LazyAccessor: ...
@overload
def tf(frame: PandasInput) -> PandasAccessor: ...
@overload
def tf(frame: F) -> Accessor[F]: ...  # type: ignore[overload-cannot-match]  # without stubs, pandas is Any
def tf(frame: Any) -> Accessor[Any]:
    """The `.tf` accessor, for type checkers and for frames that have none."""
    return Accessor(frame)


def register() -> None:
    # A plain property: the libraries' own registration caches the accessor on the frame, a cycle that
    # would keep every frame's memory until the garbage collector runs.
    for host, accessor in zip(HOSTS, (PandasAccessor, PolarsAccessor, LazyAccessor), strict=True):
        getter = spell_out(accessor, host, collected=PolarsInput if host is LazyInput else host)
        setattr(host, "tf", property(getter))  # noqa: B010
