"""Dates that are held as text."""

from __future__ import annotations

import re

from treefeat.frames.plan import Expr, Plan
from treefeat.frames.types import FLOAT, INTEGER, ISO
from treefeat.frames.values import HOUR, MINUTE, SECOND, fixed_offset

_CLOCK = r"[T ]([01][0-9]|2[0-3]):[0-5][0-9](:[0-5][0-9](\.[0-9]+)?)?"
_OFFSET = r" ?(Z|UTC|[+-][0-9]{2}(:?[0-9]{2})?)"
ISO_PATTERN = rf"^[0-9]{{4}}-[0-9]{{2}}-[0-9]{{2}}({_CLOCK}({_OFFSET})?)?$"
DATE_LENGTH = len("2021-03-15")


def has_clock(format: str) -> bool:
    return bool(re.search(r"%[-_0]?[HIMSTRXcrkls+]", format))


def read_dates(plan: Plan, text: Expr, format: str, zone: str | None) -> tuple[Expr, Expr]:
    """Microseconds, and whether the text could not be read. Blank text is missing.

    Without a zone, the result is the time as written, whatever offset follows it.
    """
    text = plan.let(text.str.strip_chars())
    micros = plan.let(_iso_wall(plan, text) if format == ISO else plan.parse_time(text, format))
    bad = micros.is_null() & (text != "")
    if not zone:
        return micros, bad
    offset = fixed_offset(zone)
    local = plan.to_instant(micros, zone) if offset is None else micros - offset
    return (micros - _iso_offset(plan, text)).fill_null(local), bad


def _iso_wall(plan: Plan, text: Expr) -> Expr:
    clock = plan.let(plan.when(text.str.len_chars() > DATE_LENGTH, text.str.slice(DATE_LENGTH + 1, 40)))
    seconds = plan.cast(clock.str.extract(r"^..:..:([0-9.]{2,9})", 1), FLOAT).fill_null(0.0)
    since_midnight = (
        plan.cast(clock.str.slice(0, 2), INTEGER) * HOUR
        + plan.cast(clock.str.slice(3, 2), INTEGER) * MINUTE
        + plan.cast((seconds * SECOND + 0.5).floor(), INTEGER)
    )
    midnight = plan.parse_time(text.str.slice(0, DATE_LENGTH), "%Y-%m-%d")
    return plan.when(text.str.contains(ISO_PATTERN), midnight + since_midnight.fill_null(0))


def _iso_offset(plan: Plan, text: Expr) -> Expr:
    """Microseconds east of UTC, or null where the text gives no offset."""
    offset = plan.let(text.str.extract(r":[0-9.]+ ?(Z|UTC|[+-][0-9:]+)$", 1))
    hours = plan.cast(offset.str.extract(r"^.([0-9]{2})", 1), INTEGER).fill_null(0)
    minutes = plan.cast(offset.str.extract(r"^...:?([0-9]{2})$", 1), INTEGER).fill_null(0)
    east = hours * HOUR + minutes * MINUTE
    return plan.when(offset.is_not_null(), plan.when(offset.str.contains("^-"), east * -1, east))
