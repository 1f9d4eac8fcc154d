"""Which statistics suit which columns."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from treefeat.errors import TreefeatError, listing, quote
from treefeat.frames.type_data import as_type
from treefeat.frames.types import NUMBERS, TEXTS
from treefeat.frames.values import label
from treefeat.steps.shared.past.learning import Learned
from treefeat.steps.shared.past.reading import Value
from treefeat.steps.shared.past.settings import OF_ROWS


def check_of_rows(stats: Sequence[str]) -> None:
    if others := [stat for stat in stats if stat not in OF_ROWS]:
        raise TreefeatError(
            f"stats= holds {quote(others[0])}, which needs columns=. The rows themselves have {listing(OF_ROWS)}."
        )


def measured(learned: Learned, column: str | None, stat: str) -> Iterator[tuple[str | None, Value]]:
    """What to take the statistic of: once, or for each level of `per`, with that level's part of a name."""
    exact = False
    if column is not None:
        type = as_type(learned["columns"][column])
        if type.kind not in (*NUMBERS, "empty") and stat not in (*OF_ROWS, "n_unique"):
            raise TreefeatError(
                f"column {quote(column)} holds {type}, which has no {stat}. Convert it to numbers, or count the rows "
                f"of each of its levels with per={quote(column)}."
            )
        exact = type.kind in TEXTS or (stat == "n_unique" and type.kind != "float")
    if learned["per_type"] is None:
        yield None, Value(column, exact=exact)
        return
    for level in learned["levels"]:
        yield label(level, as_type(learned["per_type"])), Value(column, level, exact)
