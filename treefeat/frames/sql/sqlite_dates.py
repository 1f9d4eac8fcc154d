"""ISO text in SQLite, which holds every date that way and has no regular expressions to read it with."""

from __future__ import annotations

from typing import Any

from treefeat.frames.plan import Plan
from treefeat.frames.sql.plan import SqlPlan
from treefeat.frames.text_dates import DATE_LENGTH, ISO_DATE, read_iso
from treefeat.frames.types import BOOLEAN, INTEGER, TEXT
from treefeat.frames.values import HOUR, MINUTE, SECOND

# `text_dates.ISO_PATTERN`, for each of the three parts after the date.
_IS_CLOCK = "({0} = '' OR {0} GLOB '[T ][01][0-9]:[0-5][0-9]' OR {0} GLOB '[T ]2[0-3]:[0-5][0-9]')"
_IS_SECONDS = (
    "({0} = '' OR {0} GLOB ':[0-5][0-9]' OR {0} GLOB ':[0-5][0-9].[0-9]*' AND substr({0}, 5) NOT GLOB '*[^0-9]*')"
)
_IS_OFFSET = (
    "({0} IN ('', 'Z', 'UTC') OR {0} GLOB '[-+][0-9][0-9]'"
    " OR {0} GLOB '[-+][0-9][0-9][0-9][0-9]' OR {0} GLOB '[-+][0-9][0-9]:[0-9][0-9]')"
)
# Arithmetic reads the digits that text starts with, and '' as 0.
_SINCE_MIDNIGHT = (
    f"(substr({{0}}, 2, 2) * {HOUR} + substr({{0}}, 5, 2) * {MINUTE} + substr({{1}}, 2, 2) * {SECOND}"
    " + substr(substr({1}, 5) || '000000', 1, 6))"
)
_EAST = (
    f"CASE WHEN {{0}} GLOB '[-+]*' THEN (substr({{0}}, 1, 1) || '1') * (substr({{0}}, 2, 2) * {HOUR}"
    f" + substr(replace({{0}}, ':', ''), 4) * {MINUTE}) WHEN {{0}} <> '' THEN 0 END"
)


@read_iso.register
def _(plan: SqlPlan, text: Any) -> tuple[Any, Any]:
    if plan.dialect.key != "sqlite":
        return read_iso.dispatch(Plan)(plan, text)

    def part(template: str, *values: Any) -> Any:
        return plan.let(plan.sql(template, TEXT, *values))

    clock, tail = part("substr({0}, 11, 6)", text), part("substr({0}, 17)", text)
    ending = plan.sql("ltrim({0}, ':.0123456789')", TEXT, tail)
    seconds = part("substr({0}, 1, length({0}) - length({1}))", tail, ending)
    offset = part("substr({0}, 1 + ({0} GLOB ' *'))", ending)
    valid = plan.sql(_IS_CLOCK, BOOLEAN, clock) & plan.sql(_IS_SECONDS, BOOLEAN, seconds)
    midnight = plan.parse_time(text.str.slice(0, DATE_LENGTH), ISO_DATE)
    wall = midnight + plan.sql(_SINCE_MIDNIGHT, INTEGER, clock, seconds, reach=37)
    return plan.when(valid & plan.sql(_IS_OFFSET, BOOLEAN, offset), wall), plan.sql(_EAST, INTEGER, offset, reach=39)
