"""The library's one error and one warning, and the wording they share."""

from __future__ import annotations

import json
import sys
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from types import FrameType

_LONGEST = 200  # characters of one value in a message


class TreefeatError(ValueError):
    """Bad input. The message names the method, the column, what was found and what to do."""

    method: str | None = None


class TreefeatWarning(UserWarning):
    """The call ran, but its result may not be what was meant."""


@contextmanager
def blame(method: str) -> Iterator[None]:
    """Start the message of any error raised inside with the innermost method at work."""
    try:
        yield
    except TreefeatError as error:
        if error.method is None:
            error.method, error.args = method, (f"{method}: {error}",)
        raise


def warn(message: str) -> None:
    """Warn at the line of the user's program that called the library."""
    level = 1
    frame: FrameType | None = sys._getframe()
    while frame and frame.f_globals.get("__name__", "").startswith("treefeat."):
        level, frame = level + 1, frame.f_back
    warnings.warn(message, TreefeatWarning, stacklevel=level)


def quote(value: object, most: int | None = _LONGEST) -> str:
    """A value as code would spell it, cut short beyond `most` characters."""
    if isinstance(value, int) and abs(value) >= 10**_LONGEST:  # Python refuses to print the longest
        return f"an integer of {value.bit_length():,} bits"
    text = json.dumps(value, ensure_ascii=False) if isinstance(value, str) else repr(value)
    return text if most is None else _shortened(text, most)


def _shortened(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[: most - 20]}...{text[-10:]}"


def listing(values: Iterable[object], most: int = 12) -> str:
    values = list(values)
    rest = f" and {len(values) - most:,} more" if len(values) > most else ""
    return ", ".join(_shortened(str(value), _LONGEST) for value in values[:most]) + rest


def no_column(name: str, names: Iterable[str]) -> TreefeatError:
    names = list(names)
    loose = {each.strip().lower(): each for each in names}
    hint = "".join(f" Did you mean {quote(loose[close])}?" for close in get_close_matches(name.lower(), loose, 1))
    return TreefeatError(f"the frame has no column {quote(name)}.{hint} Its columns: {listing(names)}.")


def check_choice(setting: str, value: object, choices: Iterable[object]) -> None:
    choices = list(choices)
    if value not in choices:
        raise TreefeatError(f"{setting}={quote(value)} is not one of {listing(map(quote, choices), 20)}.")


def check_limit(found: int, what: str, setting: str, limit: int, way_out: str) -> None:
    if found > limit:
        raise TreefeatError(f"{found:,} {what}, above the limit of {limit:,}. {way_out}, or raise {setting}=.")
