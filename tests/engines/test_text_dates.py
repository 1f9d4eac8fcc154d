"""Dates as text mean the same on every engine. The expected values are worked out by hand, or by Python."""

import datetime as dt

import polars as pl
import pytest

from tests.engines.test_expressions import compute
from tests.frames import columns
from treefeat import Recipe, TreefeatError
from treefeat.frames import wrap
from treefeat.frames.text_dates import read_dates
from treefeat.frames.types import INTEGER, ISO

D = dt.datetime
IDES = D(2021, 3, 15)
READINGS = {  # None where the text is refused
    ISO: {
        "2021-03-15": IDES,
        " 2021-03-15T23:30 ": D(2021, 3, 15, 23, 30),
        "2021-03-15 23:30:01.123456789Z": D(2021, 3, 15, 23, 30, 1, 123456),
        "2021-03-15 23:30:01.25 -0500": D(2021, 3, 15, 23, 30, 1, 250000),
        "0001-01-01": D(1, 1, 1),
        "9999-12-31 23:59:59+14:00": D(9999, 12, 31, 23, 59, 59),
        **dict.fromkeys(["2021-02-29", "2021-13-01", "2021-01-00", "2021-3-15", "21-03-15", "now", "2459288.5"]),
        **dict.fromkeys(f"2021-03-15{end}" for end in (" 24:00", "T10", " 10:00:61", " 10:00:01.", " 10:00+5", "Z")),
    },
    "%d/%m/%Y": {"15/03/2021": IDES, "1/2/2021": D(2021, 2, 1), "15/03/21": None, "29/02/2100": None},
    "%e.%m.%Y %k:%M": {"1. 2.2021  3:04": D(2021, 2, 1, 3, 4), "15.03.2021 24:00": None},
    "%Y%m%d": {"20210315": IDES, "19691231": D(1969, 12, 31), "2021111": None, "soon": None},
    "%D": {"03/15/69": D(2069, 3, 15), "03/15/70": D(1970, 3, 15), "02/29/00": D(2000, 2, 29), "03/15/2021": None},
    "%d %b %Y at %I:%M %p": {"15 MAR 2021 at 1:05 pm": D(2021, 3, 15, 13, 5), "15 March 2021 at 12:00 AM": IDES},
    "%a (%B %d) '%C%y %%": {"Mon (Mar 15) '2021 %": IDES, "Tue (Mar 15) '2021 %": None, "Mon (Mal 15) '2021 %": None},
    "%FT%T%z": {f"2021-03-15T23:30:00{end}": D(2021, 3, 15, 23, 30) for end in ("-05:00", "+0530", "Z")},
    "%F %T%.f": {"2021-03-15 00:00:00.123456789": D(2021, 3, 15, 0, 0, 0, 123456), "2021-03-15 00:00:00": IDES},
    "%F %T.%f": {"2021-03-15 00:00:00.25": D(2021, 3, 15, 0, 0, 0, 250000), "2021-03-15 00:00:00": None},
    "%Y-%m": {"2021-03": D(2021, 3, 1), "2021-00": None},
    "%Y/%j": {"2020/366": D(2020, 12, 31), "2021/366": None, "2021/0": None},
    "%G-W%V-%u": {"2020-W53-7": D(2021, 1, 3), "2021-W53-1": None},
    "%Y %U %w": {"2021 11 0": D.strptime("2021 11 0", "%Y %U %w"), "2021 00 0": None},
    "%Y %W %w": {"2021 11 0": D.strptime("2021 11 0", "%Y %W %w")},
    "%s": {"1615766400": IDES, "-1": D(1969, 12, 31, 23, 59, 59)},
}


def table(formats):
    """A column of text for each format, and the microseconds that each should give."""
    height = max(map(len, READINGS.values()))
    texts, expected = {"id": list(range(height))}, {"id": list(range(height))}
    for at, format in enumerate(formats):
        blank = [None] * (height - len(READINGS[format]))
        texts[f"text{at}"] = [*READINGS[format], *blank]
        moments = [*READINGS[format].values(), *blank]
        expected[f"read{at}"] = [each and (each - D(1970, 1, 1)) // dt.timedelta(microseconds=1) for each in moments]
    return pl.DataFrame(texts), expected


def readings(formats):
    return lambda plan: {
        f"read{at}": (read_dates(plan, plan.values(f"text{at}"), format, None)[0], INTEGER)
        for at, format in enumerate(formats)
    }


def test_in_memory(make):
    texts, expected = table(READINGS)
    frame = wrap(make(texts))
    plan = frame.plan({name: frame.type(name) for name in frame.names})
    for name, (expr, type) in readings(READINGS)(plan).items():
        plan.put(name, expr, type)
    assert columns(frame.attach(plan, list(expected)).native) == expected


@pytest.mark.parametrize("format", READINGS)
def test_in_a_dict(format):
    train = pl.DataFrame({"t": [text for text, moment in READINGS[format].items() if moment]})
    recipe = Recipe().periodic("t", parts=["year", "day_of_year"], format=None if format == ISO else format).fit(train)
    for text, moment in READINGS[format].items():
        if moment:
            assert list(recipe.transform({"t": text}).values()) == [text, moment.year, moment.timetuple().tm_yday]
        else:
            with pytest.raises(TreefeatError, match=r"^periodic: .* holds text that"):
                recipe.transform({"t": text})


def test_in_a_database(database):
    formats = [ISO] if database.dialect == "sqlite" else READINGS
    texts, expected = table(formats)
    assert columns(compute(database, texts, readings(formats)).sort("id")) == expected


def test_text_with_an_offset_is_an_instant_where_training_had_a_zone(database):
    train = pl.DataFrame({"t": [D(2021, 7, 1)]}).with_columns(pl.col("t").dt.replace_time_zone("Europe/Oslo"))
    recipe = Recipe().periodic("t", parts=["minute_of_day"]).fit(train)
    texts = ["2021-01-01 10:00Z", "2021-07-01 10:00:00-0230", "2021-07-01 10:00 +01", "2021-07-01 10:00"]
    minutes = [11 * 60, 14 * 60 + 30, 11 * 60, 10 * 60]
    if database.dialect != "sqlite":  # only there is a column of timestamps text
        texts = pl.Series([D.fromisoformat(text.replace(" +", "+")).astimezone(dt.UTC) for text in texts[:3]])
    result = database.replay(recipe, pl.DataFrame({"t": texts}).with_columns(id=pl.int_range(pl.len())), keep="id")
    assert result.sort("id")["t_minute_of_day"].to_list() == minutes[: len(texts)]


def test_an_offset_does_not_move_the_clock(make):
    frame = make({"t": ["2021-03-15T23:30:00-05:00"]})
    for format in (None, "%Y-%m-%dT%H:%M:%S%z"):
        assert columns(frame.tf.periodic("t", parts=["hour"], format=format))["t_hour"] == [23]


def test_two_digits_are_not_a_full_year(make):
    with pytest.raises(TreefeatError, match=r'^periodic: .* does not follow format="%d/%m/%Y".* Found: "15/03/21"'):
        columns(make({"t": ["15/03/21"]}).tf.periodic("t", format="%d/%m/%Y"))


@pytest.mark.parametrize(
    ("format", "message"),
    [("%d/%m", "lacks the year"), ("%Y-%M-%d", "lacks the month"), ("%F %I:%M", "lacks %p"), ("%Y %Q", "holds %Q")],
)
def test_a_format_that_names_no_one_moment_is_refused(make, format, message):
    with pytest.raises(TreefeatError, match=f'^periodic: format="{format}" {message}'):
        make({"t": ["15/03"]}).tf.periodic("t", format=format)
