"""Dates that are held as text. They are read from a plan's primitives, so they mean the same on every engine."""

from __future__ import annotations

from functools import singledispatch

from treefeat.frames.date_formats import OFFSET, DateFormat, date_format
from treefeat.frames.plan import Expr, Plan
from treefeat.frames.polars_plan import PolarsPlan
from treefeat.frames.types import FLOAT, INTEGER, ISO
from treefeat.frames.values import HOUR, MINUTE, SECOND, fixed_offset

ISO_DATE = "%Y-%m-%d"  # the one format that every plan's `parse_time` reads
_CLOCK = r"[T ]([01][0-9]|2[0-3]):[0-5][0-9](:[0-5][0-9](\.[0-9]+)?)?"
ISO_PATTERN = rf"^[0-9]{{4}}-[0-9]{{2}}-[0-9]{{2}}({_CLOCK}( ?({OFFSET}))?)?$"
DATE_LENGTH = len("2021-03-15")
# What polars strips from text, and so every other plan too.
WHITESPACE = " \t\n\v\f\r\x85\xa0\u1680\u2028\u2029\u202f\u205f\u3000" + "".join(map(chr, range(0x2000, 0x200B)))


def has_clock(format: str) -> bool:
    return date_format(format).has_clock


def read_dates(plan: Plan, text: Expr, format: str, zone: str | None) -> tuple[Expr, Expr]:
    """Microseconds, and whether the text could not be read. Blank text is missing.

    Without a zone, the result is the time as written, whatever offset follows it.
    """
    text = plan.let(text.str.strip_chars())
    wall, east = read_iso(plan, text) if format == ISO else _read_format(plan, text, date_format(format))
    micros = plan.let(wall)
    bad = micros.is_null() & (text != "")
    if not zone:
        return micros, bad
    offset = fixed_offset(zone)
    local = plan.to_instant(micros, zone) if offset is None else micros - offset
    return (micros - east).fill_null(local), bad


@singledispatch
def read_iso(plan: Plan, text: Expr) -> tuple[Expr, Expr]:
    """Microseconds on the clock as written, and those of its offset east of UTC. Null for what the text lacks."""
    return _iso_wall(plan, text), _east(plan, text.str.extract(r":[0-9.]+ ?(Z|UTC|[+-][0-9:]+)$", 1))


def _read_format(plan: Plan, text: Expr, format: DateFormat) -> tuple[Expr, Expr]:
    fields = {name: plan.let(text.str.extract(format.pattern, group)) for name, group in format.groups.items()}
    east = _east(plan, fields["z"]) if "z" in fields else plan.lit(None, INTEGER)
    if format.plain and isinstance(plan, PolarsPlan):  # its own parser is several times as fast, but more lenient
        return plan.when(text.str.contains(format.pattern), plan.parse_time(text, format.plain)), east
    return format.microseconds(plan, fields), east


def _iso_wall(plan: Plan, text: Expr) -> Expr:
    clock = plan.let(plan.when(text.str.len_chars() > DATE_LENGTH, text.str.slice(DATE_LENGTH + 1, 40)))
    seconds = plan.cast(clock.str.extract(r"^..:..:([0-9.]{2,9})", 1), FLOAT).fill_null(0.0)
    since_midnight = (
        plan.cast(clock.str.slice(0, 2), INTEGER) * HOUR
        + plan.cast(clock.str.slice(3, 2), INTEGER) * MINUTE
        + plan.cast((seconds * SECOND + 0.5).floor(), INTEGER)
    )
    midnight = plan.parse_time(text.str.slice(0, DATE_LENGTH), ISO_DATE)
    return plan.when(text.str.contains(ISO_PATTERN), midnight + since_midnight.fill_null(0))


def _east(plan: Plan, offset: Expr) -> Expr:
    """Text such as "-05:00" or "Z", in microseconds east of UTC."""
    offset = plan.let(offset)
    hours = plan.cast(offset.str.extract(r"^.([0-9]{2})", 1), INTEGER).fill_null(0)
    minutes = plan.cast(offset.str.extract(r"^...:?([0-9]{2})$", 1), INTEGER).fill_null(0)
    east = hours * HOUR + minutes * MINUTE
    return plan.when(offset.is_not_null(), plan.when(offset.str.contains("^-"), east * -1, east))
