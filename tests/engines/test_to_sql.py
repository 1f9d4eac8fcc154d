import datetime as dt
import json

import duckdb
import numpy as np
import polars as pl
import pytest

from tests.cases import double_count, sample
from tests.engines.engines import assert_same_rows
from treefeat import Recipe, TreefeatError

ODD = ['a"b', "a'b", "a`b", "a.b", "a\\b", "a\\", "a; --", "{0}", "%s", "?", "*", "年齢", "a\nb", "__tf0", "$1", ":a"]


def check(database, recipe, data, **settings):
    expected = recipe.transform(data)
    result = database.replay(recipe, data, expected.schema, **settings)
    assert_same_rows(result, expected, "id")


def test_odd_names_and_levels_stay_text(database):
    names = [name for name in ODD if name != "__tf0"]
    data = pl.DataFrame(dict.fromkeys(names, (*ODD, "${x}", None)) | {"id": range(len(ODD) + 2)})
    recipe = Recipe().cross(names[:2]).count_encode(names[2:], drop=True).fill_na(names[0], "'\\${x}\n")
    check(database, recipe.onehot(names[1]).fit(data), data)


def test_only_postgres_tells_names_apart_by_case(postgres):
    data = pl.DataFrame({"id": [0, 1], "k": ["a", "b"], "K_A": [1, 2]})
    recipe = Recipe().onehot("k").fit(data)
    check(postgres, recipe, data)
    with pytest.raises(TreefeatError, match="differ only by case, which SQLite ignores"):
        recipe.to_sql("t", "sqlite")


def test_one_select_from_a_table_of_any_name(duck, postgres, sqlite):
    odd, data = "a\"b'; -- \\${x}.`", pl.DataFrame({"k": ["a", "b"]})
    recipe = Recipe().count_encode("k").fit(data)
    (statement,) = duck.connection.extract_statements(recipe.to_sql(odd))
    assert statement.type == duckdb.StatementType.SELECT
    for database, schema in ((duck, "main"), (postgres, "public"), (sqlite, "main")):
        database.store(odd, data)
        database.connection.execute(f"CREATE VIEW v AS {recipe.to_sql((schema, odd), database.dialect)}")
        assert database.query("SELECT * FROM v").rows() == [("a", 1), ("b", 1)]


def test_the_table_needs_no_target_and_keeps_its_key(database):
    train = pl.DataFrame({"k": ["a", None], "note": ["x", "y"], "later": [1, 2], "y": [0.5, 2.0]})
    recipe = Recipe().drop("note").fill_na().target_encode("k", target="y").fit(train)
    new = pl.DataFrame({"id": [7, 8], "k": [None, "z"]})
    result = database.replay(recipe, new, exclude="later", keep="id").sort("id")
    assert result.columns == ["id", "k", "k_missing", "k_target_from_y"]
    assert result.rows() == recipe.transform(new).select(result.columns).rows()
    labelled = database.replay(recipe, new.with_columns(y=1.5), exclude="later", keep="y")
    assert labelled["y"].to_list() == [1.5, 1.5]
    assert ("id" in labelled.columns) == (database.dialect == "duckdb")


def test_a_column_that_the_table_lacks_fails_the_query(database):
    recipe = Recipe().onehot("city").fit(pl.DataFrame({"city": ["a", "b"]}))
    with pytest.raises(Exception, match="city"):
        database.replay(recipe, pl.DataFrame({"town": ["a"]}))


def test_numbers_may_have_another_type_than_in_training(database):
    recipe = Recipe().onehot("k").periodic("x", 2.5).fit(pl.DataFrame({"k": [1, 2], "x": [0.5, 1.0]}))
    result = database.replay(recipe, pl.DataFrame({"k": [2.0, float("nan")], "x": [3, 4]}))
    assert result.sort("x").drop("k", "x").rows() == [(0, 1, 0.5), (0, 0, 1.5)]
    for value, shown in ((1.5, "1.5"), (float("inf"), "[Ii]nf")):
        with pytest.raises(Exception, match=rf'column "k" held integers in training.* Found: "{shown}'):
            database.replay(recipe, pl.DataFrame({"k": [value], "x": [0]}))


def test_a_bad_value_fails_with_our_message(database):
    recipe = Recipe().ordinal("size", order=["S", "M"]).fit(pl.DataFrame({"size": ["S", "M"]}))
    assert database.replay(recipe, pl.DataFrame({"size": [" m "]}))["size_rank"].to_list() == [2]
    with pytest.raises(Exception, match=r'ordinal: column "size" holds a value that is not in its order.* Found: "XL"'):
        database.replay(recipe, pl.DataFrame({"size": ["S", "XL"]}))


def test_sqlite_reads_text_as_a_number_only_if_it_is_one(sqlite):
    recipe = Recipe().breakpoint("x", at=2).fit(pl.DataFrame({"x": [0.5, 3.0]}))
    assert sqlite.replay(recipe, pl.DataFrame({"x": ["1.5", "10", None]}))["x_after_2"].to_list() == [0, 1, None]
    for text in ("", "n/a", "3 kg"):
        with pytest.raises(Exception, match=f'column "x" held numbers in training.* Found: "{text}"'):
            sqlite.replay(recipe, pl.DataFrame({"x": [text]}))


def test_text_is_compared_exactly_under_any_collation(duck, postgres, sqlite):
    postgres.connection.execute(
        "CREATE COLLATION nocase (provider = icu, locale = 'und-u-ks-level2', deterministic = false)"
    )
    for others in (0, 20):
        recipe = Recipe().count_encode("k").fit(pl.DataFrame({"k": ["Oslo", *(f"k{n}" for n in range(others))]}))
        for database in (duck, postgres, sqlite):
            database.connection.execute(f"CREATE TABLE t{others} (k TEXT COLLATE nocase)")
            database.connection.execute(f"INSERT INTO t{others} VALUES ('Oslo'), ('oslo')")
            assert database.query(recipe.to_sql(f"t{others}", database.dialect))["k_count"].to_list() == [1, 0]


def test_the_least_and_greatest_integers_as_levels(database):
    data = pl.DataFrame({"id": range(4), "k": [-(2**63), -(2**63), 0, 2**63 - 1]})
    check(database, Recipe().count_encode("k").fit(data), data)


def test_edges_hold_to_the_last_bit(database):
    rng = np.random.default_rng(0)
    edges = np.sort(rng.normal(size=300) * 10.0 ** rng.integers(-300, 300, 300))
    data = pl.DataFrame({"id": range(600), "x": [*edges, *np.nextafter(edges, -np.inf)]})
    result = database.replay(Recipe().discretize("x", edges.tolist()).fit(data), data)
    assert result.sort("id")["x_bin"].to_list() == [*range(1, 301), *range(300)]


def test_deep_trees_and_many_levels(duck, postgres, sqlite):
    from sklearn.ensemble import RandomForestRegressor

    rng = np.random.default_rng(0)
    data = pl.DataFrame({"id": range(3_000), "k": [f"é{n}" for n in range(3_000)], "x": rng.normal(size=3_000)})
    data = data.with_columns(y=(pl.col("x") * 3).exp() + rng.normal(size=3_000))
    recipe = Recipe().target_encode("k", target="y")
    recipe = recipe.predict(RandomForestRegressor(2, random_state=0), columns=["x"], target="y").fit(data)
    for database in (duck, postgres, sqlite):
        check(database, recipe, data[::30], keep="y")


def test_times_of_day_and_durations(postgres):
    data = pl.DataFrame({
        "id": [0, 1, 2],
        "at": [dt.time(23, 59, 59, 999_999), dt.time(0), None],
        "wait": [dt.timedelta(days=400, microseconds=1), dt.timedelta(microseconds=-1), None],
    })  # fmt: skip
    check(postgres, Recipe().periodic("at").discretize("wait", 2).fill_na(["at", "wait"]).fit(data), data)


def test_a_filter_on_a_postgres_view_uses_the_index_of_its_table(postgres):
    data = pl.DataFrame({"id": range(5_000), "x": np.linspace(1, 2, 5_000)})
    postgres.store("t", data)
    statement = Recipe().rescale("x", method="box-cox").fit(data).to_sql("t", "postgres")
    postgres.connection.execute(f"CREATE INDEX by_id ON t (id); ANALYZE t; CREATE VIEW v AS {statement}")
    ((plan,),) = postgres.connection.execute("EXPLAIN (FORMAT JSON) SELECT * FROM v WHERE id = 7").fetchall()
    assert '"Index Name": "by_id"' in json.dumps(plan)


def wide():
    return Recipe().thermometer("x", thresholds=list(range(1700)), max_columns=2000)


ROWS = sample().with_columns(wait=pl.duration(days="count"), nul=pl.lit("a\0b"), **{"é" * 30: "x", "${a}": "x"})


@pytest.mark.parametrize(
    ("recipe", "settings", "message"),
    [
        (Recipe().pipe(double_count), {}, "pipe: a piped function cannot be written as SQL"),
        (Recipe().onehot("city"), {"table": ""}, "to_sql: .* Pass the name of a table"),
        (Recipe().onehot("city"), {"exclude": "city"}, 'to_sql: exclude= holds "city"'),
        (Recipe().onehot("city"), {"exclude": "x", "keep": "x"}, 'to_sql: keep= and exclude= both hold "x"'),
        (Recipe().onehot("city"), {"dialect": "mysql"}, 'to_sql: dialect="mysql" is not one of "duckdb", "postgres"'),
        (Recipe().onehot("city"), {"dialect": ["sqlite"]}, "to_sql: dialect=.* is not one of"),
        (Recipe().periodic("day_text", format="%Y-%m-%d"), {"dialect": "sqlite"}, "periodic: .*format=.* SQLite"),
        (Recipe().discretize("wait", 2), {"dialect": "sqlite"}, "discretize: durations .* SQLite"),
        (Recipe().cross(["x", "count"], ops={"f": lambda a, b: a.is_nan()}), {"dialect": "sqlite"}, "cross: .* NaN"),
        (Recipe().count_encode("nul"), {"dialect": "postgres"}, "count_encode: PostgreSQL cannot take the NUL"),
        (Recipe().discretize("é" * 30), {"dialect": "postgres"}, "discretize: PostgreSQL takes names of 1 to 63 bytes"),
        (Recipe().discretize("${a}"), {"dialect": "spark"}, "discretize: Spark would substitute a variable"),
        (wide(), {"dialect": "postgres"}, "to_sql: .* allows 1,600"),
    ],
)
def test_errors(recipe, settings, message):
    with pytest.raises(TreefeatError, match=f"^{message}"):
        recipe.fit(ROWS).to_sql(**{"table": "t"} | settings)


def test_categories_of_numbers_and_booleans_are_found_in_a_table_that_holds_them_plain(database):
    data = pl.DataFrame({
        "id": [0, 1, 2, 3],
        "grade": [2.0, 2.0, 0.5, None],
        "large": [3e7, 3e7, 3e7, -1.0],
        "code": [2**60 + 1, 2**60 + 1, 2**60, 1],
        "flag": [True, False, True, True],
        "text": ["1.0", "1", "true", "1"],
    })  # fmt: skip
    names = data.columns[1:]
    recipe = Recipe().count_encode(names, drop=True).fit(data.to_pandas().astype(dict.fromkeys(names, "category")))
    assert database.replay(recipe, data).sort("id").rows() == [
        (0, 2, 3, 2, 3, 1), (1, 2, 3, 2, 1, 2), (2, 1, 3, 1, 3, 1), (3, None, 1, 1, 3, 2),
    ]  # fmt: skip


@pytest.mark.parametrize("trained_as", [pl.Datetime, pl.String])
def test_a_table_may_hold_dates_where_pandas_had_datetimes_or_text(database, trained_as):
    data = pl.DataFrame({"id": [0, 1], "day": [dt.date(2024, 8, 3), dt.date(1969, 12, 29)]})
    recipe = Recipe().periodic("day", parts=["weekday"], drop=True).fit(data.cast({"day": trained_as}).to_pandas())
    assert database.replay(recipe, data).sort("id").rows() == [(0, 6), (1, 1)]
