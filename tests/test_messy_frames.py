"""Frames as readers and people really make them."""

import datetime as dt
import io
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from tests.frames import assert_same, columns, names, score
from treefeat import Recipe, TreefeatError, TreefeatWarning

Y = [0, 1, 1, 0] * 5
DAYS = [dt.date(2021, 3, 27), dt.date(2021, 3, 28), dt.date(2021, 10, 31), None]

CHAINS = {
    "numbers": Recipe().periodic("c", 2).breakpoint("c", 2).discretize("c", 2).thermometer("c").onehot("c")
    .count_encode("c").target_encode("c", target="y").cross(["c", "n"]).aggregate("c", by="n").leaves("c", target="y")
    .fill_na("c", -1).drop("c"),
    "booleans": Recipe().onehot("c").ordinal("c").cross(["c", "n"], ops=["cat", "mul"])
    .leaves("c", target="y", drop=True),
    "text": Recipe().onehot("c").ordinal("c", ["a", "b", "c"]).count_encode("c").cross(["c", "n"])
    .discretize("c", method="optimal", target="y").aggregate("n", by="c").leaves("c", target="y").fill_na("c"),
    "dates": Recipe().periodic("c", parts=["weekday", "day"]).breakpoint("c", "2021-03-28")
    .discretize("c", ["2021-04-01"]).leaves("c", target="y", drop=True),
}  # fmt: skip
CLEAN = {
    "numbers": [1, 2, 3, None],
    "booleans": [True, False, True, None],
    "text": ["a", "b", "c", None],
    "dates": DAYS,
}


arrow = pd.ArrowDtype
SPELLINGS = [
    *(("numbers", pd.Series([1, 2, 3, None], dtype=dtype)) for dtype in (
        "float64", "float32", "float16", "Int8", "UInt64", "Float32", object, "Sparse[float]",
        arrow(pa.int32()), arrow(pa.float64()), arrow(pa.decimal128(5, 2)),
    )),
    ("numbers", pd.Series([Decimal("1.00"), Decimal(2), Decimal("3.0"), None])),
    ("numbers", pd.Series([1, 2.0, np.int8(3), pd.NA], dtype=object)),
    ("numbers", pd.Series([1, Decimal(2), 3.0, Decimal("NaN")], dtype=object)),
    ("numbers", pd.Series(np.array([1, 2, 3, np.nan], ">f8"))),
    *(("numbers", pl.Series([1, 2, 3, None]).cast(dtype)) for dtype in (
        pl.UInt8, pl.UInt64, pl.Int128, pl.Float32, pl.Decimal(9, 2),
    )),
    *(("booleans", pd.Series(CLEAN["booleans"], dtype=dtype)) for dtype in ("boolean", object, "bool[pyarrow]")),
    *(("text", pd.Series(["a", "b", "c", None], dtype=dtype)) for dtype in (
        object, "string[python]", "string[pyarrow]", "category", arrow(pa.string()), arrow(pa.large_string()),
        arrow(pa.dictionary(pa.int8(), pa.string())), pd.CategoricalDtype(["unused", "c", "b", "a"]),
    )),
    *(("text", pl.Series(["a", "b", "c", None], dtype=dtype)) for dtype in (pl.Categorical, pl.Enum(list("czba")))),
    *(("dates", pd.Series(DAYS, dtype=dtype)) for dtype in (object, "M8[s]", "M8[ns]", arrow(pa.date32()))),
    ("dates", pd.Series(pd.to_datetime(DAYS)).astype(arrow(pa.timestamp("ms")))),
    ("dates", pd.Series(pd.to_datetime(DAYS)).astype(object)),
    ("dates", pd.Series(pd.to_datetime(DAYS).tz_localize("Europe/Berlin"))),
    ("dates", pd.Series(pd.to_datetime(DAYS).to_period("D"))),
    ("dates", pd.Series([DAYS[0], dt.datetime(2021, 3, 28), "2021-10-31", pd.NaT], dtype=object)),
    ("dates", pd.Series(["2021-03-27", " 2021-03-28 ", "2021-10-31", ""])),
    ("dates", pd.Series(["2021-03-27", "2021-03-28", "2021-10-31", None], dtype="category")),
    ("dates", pd.Series(pd.to_datetime(DAYS)).astype("category")),
    ("dates", pl.Series(["2021-03-27T00:00:00.000+01:00", "2021-03-28 00:00", "2021-10-31T00:00:00Z", None])),
]  # fmt: skip


def frame_of(column):
    if isinstance(column, pd.Series):
        return pd.DataFrame({"c": pd.concat([column] * 5, ignore_index=True), "n": [1, 2] * 10, "y": Y})
    return pl.DataFrame({"c": pl.concat([pl.Series(column)] * 5), "n": [1, 2] * 10, "y": Y})


@pytest.mark.parametrize(("family", "column"), SPELLINGS, ids=lambda each: str(getattr(each, "dtype", each)))
def test_every_dtype_gives_the_features_of_clean_data(family, column):
    clean, messy = frame_of(CLEAN[family]), frame_of(column)
    on_clean, on_messy = Recipe(CHAINS[family].steps), Recipe(CHAINS[family].steps)
    assert_same(on_messy.fit_transform(messy), on_clean.fit_transform(clean))
    assert_same(on_clean.transform(messy), on_clean.transform(clean))
    assert score(messy.tf.evaluate("y", cv=2, time=False), "raw") == score(
        clean.tf.evaluate("y", cv=2, time=False), "raw"
    )


@pytest.mark.parametrize("family", CHAINS)
@pytest.mark.parametrize("dtype", [pl.Null, pl.Float64, pl.String, pl.Date])
def test_a_column_that_arrives_all_missing(make, family, dtype):
    recipe = Recipe(CHAINS[family].steps).fit(frame_of(CLEAN[family]))
    batch = frame_of(CLEAN[family])[3:4]
    assert_same(recipe.transform(make(batch.with_columns(c=pl.lit(None, dtype)))), recipe.transform(batch))


@pytest.mark.parametrize(("family", "values", "message"), [
    ("numbers", ["1,5"], 'holds text, but held integers in training. Convert it to integers. Found: "1,5"'),
    ("numbers", [DAYS[0]], "holds dates, but held integers"),
    ("numbers", [[1, 2]], "holds lists of text or integers"),
    ("numbers", [[1.5]], "holds lists, structs or other objects"),
    ("text", [7], 'holds integers, but held text in training. Convert it to text. Found: "7"'),
    ("booleans", ["yes"], 'Found: "yes"'),
    ("dates", [20210327], "holds integers, but held dates"),
    ("dates", ["27.03.2021"], 'pass format=.* Found: "27.03.2021"'),
])  # fmt: skip
def test_new_data_of_another_type_is_an_error_that_names_the_column(make, family, values, message):
    recipe = Recipe(CHAINS[family].steps).fit(frame_of(CLEAN[family]))
    with pytest.raises(TreefeatError, match=f'column "c" .*{message}'):
        columns(recipe.transform(make({"c": values, "n": [1]})))


def test_a_category_of_numbers_and_plain_numbers_replay_on_each_other():
    plain, category = pd.DataFrame({"k": [1.0, 2.0, np.nan]}), pd.DataFrame({"k": pd.Categorical([1, 2, None])})
    expected = {"k_1": [1, 0, 0], "k_2": [0, 1, 0], "k_missing": [0, 0, 1]}
    for train, new in ((plain, category), (category, plain)):
        assert columns(new.tf.apply(train.tf.onehot("k", drop=True).tf.recipe())) == expected


@pytest.mark.parametrize("step", [
    lambda tf: tf.discretize("x"),
    lambda tf: tf.periodic("x", 7),
    lambda tf: tf.breakpoint("x", 7),
    lambda tf: tf.cross(["x", "n"], ops="add"),
    lambda tf: tf.aggregate("x", by="n"),
])  # fmt: skip
def test_numbers_held_as_text_are_an_error_that_quotes_one(make, step):
    with pytest.raises(TreefeatError, match='column "x" holds text, such as "1,5"'):
        step(make({"x": ["1", "1,5", None], "n": [1, 2, 3]}).tf)


@pytest.mark.parametrize("twin", ["zürich", "Zürich ", "Zürich.", "Zu\u0308rich"])
@pytest.mark.parametrize("method", ["onehot", "count_encode"])
def test_levels_that_may_be_one_stay_apart_with_a_warning(make, method, twin):
    with pytest.warns(TreefeatWarning, match=f'{method}: column "k" holds .* differ only in case, spaces, a full'):
        result = getattr(make({"k": ["Zürich", twin]}).tf, method)("k", drop=True)
    assert len({name.lower() for name in names(result)}) == len(names(result))
    assert list(columns(result).values()) in ([[1, 1]], [[1, 0], [0, 1]], [[0, 1], [1, 0]])


def test_a_header_in_another_case_is_pointed_out(make):
    with pytest.raises(TreefeatError, match=r'no column "date". Did you mean " DATE"'):
        make({" DATE": ["2021-03-15"]}).tf.periodic("date")


def test_text_mixed_with_numbers_is_text():
    frame = pd.DataFrame({"zip": pd.Series([10115, "SW1A", 10115.0, None], dtype=object)})
    assert columns(frame.tf.count_encode("zip"))["zip_count"] == [2, 1, 2, None]


@pytest.mark.parametrize("read", [
    pd.read_csv,
    lambda file: pd.read_csv(file, dtype_backend="numpy_nullable", parse_dates=["day"]),
    lambda file: pd.read_csv(file, engine="pyarrow", dtype_backend="pyarrow"),
    pl.read_csv,
    lambda file: pl.scan_csv(file, try_parse_dates=True),
])  # fmt: skip
def test_the_usual_readers(read):
    text = b"day,n,price,ok,size\n2021-03-15,1,2.5,true,small\n2021-03-20,,,,Large \n2021-03-21,3,9,false,small\n"
    chain = Recipe().periodic("day", parts="weekday").onehot(["n", "ok"], drop=True).ordinal("size", ["small", "large"])
    result = chain.fill_na("price", method="mean").drop(["day", "size"]).fit_transform(read(io.BytesIO(text)))
    assert columns(result) == {
        "price": [2.5, 5.75, 9], "day_weekday": [1, 6, 7], "n_1": [1, 0, 0], "n_3": [0, 0, 1], "n_missing": [0, 1, 0],
        "ok_False": [0, 0, 1], "ok_True": [1, 0, 0], "ok_missing": [0, 1, 0], "size_rank": [1, 2, 1],
        "price_missing": [0, 1, 0],
    }  # fmt: skip


def test_a_multiindex_on_either_axis():
    index = pd.MultiIndex.from_product([["a", "b"], range(10)], names=["shop", "day"])
    frame = pd.DataFrame({("sales", "mean"): np.arange(20.0), ("y", ""): Y}, index)
    result = (
        frame.tf.breakpoint(("sales", "mean"), 5, name="late").tf.fill_na().tf.leaves(target=("y", ""), n_estimators=1)
    )
    assert result.index.equals(index) and result.index.names == ["shop", "day"]
    assert list(result.columns[:3]) == [("sales", "mean"), ("y", ""), "late"]
    assert result["late"].tolist() == [0] * 5 + [1] * 15
    assert len(result.tf.evaluate(("y", ""), cv=2)) == 6


def test_labels_that_are_not_text_keep_their_type():
    frame = pd.DataFrame({0: [1.0, None], 1.5: [1, 2], pd.Timestamp("2021-01-01"): [3, 4], None: [5, 6]})
    result = frame.tf.cross([0, 1.5]).tf.fill_na(0)
    assert list(result.columns) == [0, 1.5, pd.Timestamp("2021-01-01"), None, "0_mul_1.5", "0_missing"]
    assert result.tf.recipe().transform({0: 2, 1.5: 4}) == {0: 2, 1.5: 4, "0_mul_1.5": 8, "0_missing": 0}


@pytest.mark.parametrize("labels", [["a", "a"], [1, "1"]])
def test_duplicate_names_are_an_error(labels):
    with pytest.raises(TreefeatError, match="fill_na: the frame has several columns named"):
        pd.DataFrame([[1, 2]], columns=labels).tf.fill_na()


def test_lists_structs_and_objects_pass_through(make, kind):
    data = {"list": [[1], None] * 10, "struct": [{"a": 1}, None] * 10, "bytes": [b"x"] * 20, "x": Y, "y": Y}
    frame = make(data)
    if kind == "pandas":
        frame = frame.assign(object=object(), complex=1j, interval=pd.Interval(0, 1), mixed=[[1], "a"] * 10)
    elif kind == "polars":
        frame = frame.with_columns(object=pl.Series([object()] * 20, dtype=pl.Object))
    result = frame.tf.fill_na().tf.pipe(lambda frame: frame).tf.leaves(target="y", n_estimators=1)
    assert names(result) == [*names(frame), "leaf_0_from_y"]
    assert {name: str(columns(result)[name]) for name in names(frame)} == {n: str(v) for n, v in columns(frame).items()}
    assert score(result.tf.evaluate("y", cv=2)) == score(make({"x": Y, "y": Y}).tf.evaluate("y", cv=2), "raw")
    for method, name in (("onehot", "struct"), ("count_encode", "list")):
        with pytest.raises(TreefeatError, match=f'{method}: column "{name}" holds lists'):
            getattr(frame.tf, method)(name)


def test_durations_and_times_of_day(make):
    frame = make(
        {"wait": [dt.timedelta(hours=h) for h in (1, 25, 50)] + [None], "at": [dt.time(h) for h in (1, 9, 13, 23)]}
    )
    result = frame.tf.periodic("wait", "24h").tf.breakpoint("wait", dt.timedelta(days=1)).tf.breakpoint("at", "12:00")
    assert list(columns(result).values())[2:] == [[1, 1, 2, None], [0, 1, 1, None], [0, 0, 1, 1]]
    assert columns(frame.tf.fill_na("wait", method="median"))["wait"][3] == dt.timedelta(hours=25)
