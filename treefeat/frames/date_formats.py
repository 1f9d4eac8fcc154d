"""strftime formats, as a regular expression that every engine reads alike, and arithmetic on its groups."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache

from treefeat.errors import TreefeatError, quote
from treefeat.frames.plan import Expr, Plan
from treefeat.frames.types import INTEGER, TEXT
from treefeat.frames.values import DAY, HOUR, MINUTE, SECOND

OFFSET = "Z|UTC|[+-][0-9]{2}(?::?[0-9]{2})?"

_DIRECTIVE = re.compile(r"(%[-_:.#]*[0-9]?.?)", re.S)
_SHORTHANDS = {
    "%F": "%Y-%m-%d",
    "%D": "%m/%d/%y",
    "%x": "%m/%d/%y",
    "%v": "%d-%b-%Y",
    "%c": "%a %b %d %H:%M:%S %Y",
    "%T": "%H:%M:%S",
    "%X": "%H:%M:%S",
    "%R": "%H:%M",
    "%r": "%I:%M:%S %p",
    "%+": "%Y-%m-%dT%H:%M:%S%.f%z",
    "%e": "%d",
    "%k": "%H",
    "%l": "%I",
    "%P": "%p",
    "%h": "%b",
    "%B": "%b",
    "%A": "%a",
    "%t": " ",
    "%n": " ",
    **dict.fromkeys(("%:z", "%::z", "%:::z", "%#z"), "%z"),
    **{f"%{dot}{digits}f": f"%{dot}f" for dot in ("", ".") for digits in "369"},
    **{f"%{pad}{field}": f"%{field}" for pad in "-_0" for field in "mdHIMSjyUWV"},
}
_TO_12, _TO_59 = ("0[1-9]|1[0-2]", "[1-9]"), ("[0-5][0-9]", "[0-9]")
_NUMBERS = {  # in full, and then without leading zeros
    **dict.fromkeys("YG", ("[0-9]{4}",)),
    **dict.fromkeys("yC", ("[0-9]{2}",)),
    **dict.fromkeys("mI", _TO_12),
    **dict.fromkeys("MSUWV", _TO_59),
    "d": ("0[1-9]|[12][0-9]|3[01]", "[1-9]"),
    "H": ("[01][0-9]|2[0-3]", "[0-9]"),
    "j": ("[0-9]{3}", "[0-9]{1,2}"),
    "u": ("[1-7]",),
    "w": ("[0-6]",),
    "s": ("-?[0-9]{1,11}",),
    "f": ("[0-9]+",),
}
_OTHERS = {
    **dict.fromkeys("ab", "([A-Za-z]+)"),
    "p": "([AaPp][Mm])",
    "z": f" ?({OFFSET})",
    "Z": "([A-Za-z]+)",
    ".f": "(?:[.]([0-9]+))?",
}
_MONTHS = "january february march april may june july august september october november december"
_WEEKDAYS = "monday tuesday wednesday thursday friday saturday sunday"
_PLAIN = ("Ymd", "YmdHM", "YmdHMS")
_FIRST_SHORT_YEAR = 1970  # two digits stand for the hundred years from this one
_DAYS_TO_1970 = 719_468  # from 1 March of the year 0


@dataclass(frozen=True)
class DateFormat:
    pattern: str
    groups: Mapping[str, int]  # by the letter of each directive
    plain: str | None  # the format, if it holds nothing but the usual numbers

    @property
    def has_clock(self) -> bool:
        return not self.groups.keys().isdisjoint("HIMSs")

    def microseconds(self, plan: Plan, texts: Mapping[str, Expr]) -> Expr:
        """The time as written, from the text of each group. Null if the calendar has no such day."""
        # The remainder changes no value. It tells a plan that sums of these cannot overflow.
        number = {n: plan.let(plan.cast(texts[n], INTEGER) % 10_000) for n in texts if n in _NUMBERS and n not in "sf"}
        if "s" in texts:
            micros = plan.cast(texts["s"], INTEGER) * SECOND
        else:
            micros = plan.cast(_day(plan, texts, number), INTEGER) * DAY
        if "I" in number:
            number["H"] = number["I"] % 12 + plan.cast(texts["p"].str.to_lowercase() == "pm", INTEGER) * 12
        for letter, unit in (("H", HOUR), ("M", MINUTE), ("S", SECOND)):
            if letter in number:
                micros = micros + number[letter] * unit
        if "f" in texts:  # digits beyond the sixth are dropped
            digits = plan.let(texts["f"].str.slice(0, 6))
            scale = plan.take(digits.str.len_chars(), [10**power for power in range(6, -1, -1)], INTEGER)
            micros = micros + (plan.cast(digits, INTEGER) * scale).fill_null(0)
        return micros


@lru_cache(maxsize=256)
def date_format(format: str) -> DateFormat:
    expanded = _DIRECTIVE.sub(lambda match: _SHORTHANDS.get(match[0], match[0]), format.strip())
    parts = [part for part in _DIRECTIVE.split(expanded) if part]
    is_number = [part[0] == "%" and part[1:] in _NUMBERS for part in parts]
    pattern, letters = "", []
    for at, part in enumerate(parts):
        if part[0] != "%" or part == "%%":
            escaped = re.sub(r"[\\.^$|?*+()\[\]{}]", r"\\\g<0>", part.replace("%%", "%"))
            pattern += re.sub(r"\s+", "[ \t\n]+", escaped)
            continue
        letter = part[1:]
        if is_number[at]:
            touches = sum(is_number[max(at - 1, 0) : at + 2]) > 1  # only its width then says where it ends
            pattern += f"({_NUMBERS[letter][0]})" if touches else f" ?({'|'.join(_NUMBERS[letter])})"
        elif letter in _OTHERS:
            pattern += _OTHERS[letter]
        else:
            raise TreefeatError(f"format={quote(format)} holds {part}, which is not a directive for dates.")
        letters.append(letter.removeprefix("."))
    _check_complete(format, letters)
    plain = any(sorted(letters) == sorted(each) for each in _PLAIN)
    return DateFormat(f"^{pattern}$", {each: at for at, each in enumerate(letters, 1)}, expanded if plain else None)


def _check_complete(format: str, letters: Sequence[str]) -> None:
    def has(choices: str) -> bool:
        return any(letter in letters for letter in choices)

    lacks = {
        "the year, such as %Y": not has("YyGs"),
        "the month, such as %m": has("d") and not has("mb"),
        "%p, to tell morning from afternoon": has("I") and not has("p"),
        "the hour, such as %H (the month is %m)": has("M") and not has("HI"),
        "one of %G and %V, which go together": has("G") != has("V") and not has("dj"),
        "the weekday, such as %u": has("UWV") and not has("uwadj"),
    }
    for what, lacking in lacks.items():
        if lacking:
            raise TreefeatError(f"format={quote(format)} lacks {what}. Add it, or convert the column to dates first.")


def _day(plan: Plan, texts: Mapping[str, Expr], number: Mapping[str, Expr]) -> Expr:
    """Days since 1970. A month or a day that the format leaves out is the first."""
    one, year, weekday = plan.lit(1, INTEGER), _year(plan, number), _weekday(plan, texts, number)
    week = next((letter for letter in "VUW" if letter in number), None)
    if "j" in number:
        day = plan.let(_first_of_month(plan, year, one) + number["j"] - 1)
        real = plan.calendar(day, "day_of_year") == number["j"]
    elif week and weekday is not None and "d" not in number:
        # Week 1 holds 4 January for %V, and starts on the first Sunday for %U and on the first Monday for %W.
        within, sunday = plan.let(_first_of_month(plan, year, one) + (3 if week == "V" else 6)), int(week == "U")
        day = plan.let(within - (within + 3 + sunday) % 7 + (number[week] - 1) * 7 + (weekday + sunday) % 7)
        real = plan.calendar(day, "week") == number[week] if week == "V" else plan.calendar(day, "year") == year
    else:
        month = _named(plan, texts["b"], _MONTHS) + 1 if "b" in texts else number.get("m", one)
        day = plan.let(_first_of_month(plan, year, month) + number.get("d", one) - 1)
        real = plan.calendar(day, "day") == number.get("d", one)
    return plan.when(real if weekday is None else real & ((day + 3) % 7 == weekday), day)


def _year(plan: Plan, number: Mapping[str, Expr]) -> Expr:
    if "y" not in number:
        return number["Y"] if "Y" in number else number["G"]
    if "C" in number:
        return plan.let(number["C"] * 100 + number["y"])
    return plan.let((number["y"] - _FIRST_SHORT_YEAR) % 100 + _FIRST_SHORT_YEAR)


def _weekday(plan: Plan, texts: Mapping[str, Expr], number: Mapping[str, Expr]) -> Expr | None:
    """From 0 for Monday."""
    if "a" in texts:
        return _named(plan, texts["a"], _WEEKDAYS)
    return next(((number[letter] + 6) % 7 for letter in "uw" if letter in number), None)


def _named(plan: Plan, text: Expr, names: str) -> Expr:
    """The position of an English name, or of its first three letters."""
    full = names.split()
    positions = {name[:length]: at for at, name in enumerate(full) for length in (3, None)}
    code = plan.lookup(text.str.to_lowercase(), TEXT, list(positions))
    return plan.let(plan.take(code, list(positions.values()), INTEGER) % len(full))


def _first_of_month(plan: Plan, year: Expr, month: Expr) -> Expr:
    """Days since 1970, by Hinnant's `days_from_civil`: a year that starts in March has its leap day last."""
    month = plan.let(month)
    year = plan.let(year - plan.cast(month <= 2, INTEGER))
    return year * 365 + year // 4 - year // 100 + year // 400 + ((month + 9) % 12 * 153 + 2) // 5 - _DAYS_TO_1970
