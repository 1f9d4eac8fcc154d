import duckdb
import polars as pl
import pytest

from tests.cases import double_count, sample
from treefeat import Recipe, TreefeatError


def run(duck, recipe, data, **settings):
    duck.frame(data).create("t")
    return duck.collect(duck.connection.sql(recipe.to_sql("t", **settings)))


def test_one_select_with_odd_names_and_levels(duck):
    odd = "a\"b'; -- \\${x}."
    data = pl.DataFrame({odd: [odd, "b", None], "k": [1, 1, 2]})
    recipe = Recipe().cross([odd, "k"]).fill_na(odd, "';").count_encode(odd, drop=True).fit(data)
    duck.connection.register("source", data.to_arrow())
    duck.connection.execute('CREATE TABLE "a""b\'; -- \\${x}." AS FROM source')
    for table in (odd, ("main", odd)):
        (statement,) = duck.connection.extract_statements(recipe.to_sql(table))
        assert statement.type == duckdb.StatementType.SELECT
        assert duck.connection.sql(recipe.to_sql(table)).fetchall() == recipe.transform(data).rows()


def test_the_table_needs_no_target_and_keeps_its_other_columns(duck):
    train = pl.DataFrame({"k": ["a", None], "note": ["x", "y"], "later": [1, 2], "y": [0.5, 2.0]})
    recipe = Recipe().drop("note").fill_na().target_encode("k", target="y").fit(train)
    new = pl.DataFrame({"id": [7, 8], "k": [None, "z"]})
    result = run(duck, recipe, new, exclude="later")
    assert result.columns == ["id", "k", "k_missing", "k_target_from_y"]
    assert result.equals(recipe.transform(new).select(result.columns))


def test_numbers_may_have_another_type_than_in_training(duck):
    recipe = Recipe().onehot("k").periodic("x", 2.5).fit(pl.DataFrame({"k": [1, 2], "x": [0.5, 1.0]}))
    result = run(duck, recipe, pl.DataFrame({"k": [2.0, float("nan")], "x": [3, 4]}))
    assert result.drop("k", "x").rows() == [(0, 1, 0.5), (0, 0, 1.5)]
    duck.connection.execute("INSERT INTO t VALUES (1.5, 0)")
    with pytest.raises(duckdb.Error, match=r'column "k" held integers in training.* Found: "1.5"'):
        duck.connection.sql(recipe.to_sql("t")).fetchall()


@pytest.mark.parametrize(
    ("recipe", "settings", "message"),
    [
        (Recipe().pipe(double_count), {"table": "t"}, "pipe: a piped function cannot be written as SQL"),
        (Recipe().onehot("city"), {"table": ""}, "to_sql: .* Pass the name of a table"),
        (Recipe().onehot("city"), {"table": "t", "exclude": "city"}, 'to_sql: exclude= holds "city"'),
    ],
)
def test_errors(recipe, settings, message):
    with pytest.raises(TreefeatError, match=f"^{message}"):
        recipe.fit(sample()).to_sql(**settings)
