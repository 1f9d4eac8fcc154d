import datetime as dt

import numpy as np
import polars as pl
import pytest

from tests.datasets import credit
from tests.frames import columns, names
from treefeat import TreefeatError


def test_the_four_operations(make):
    result = make({"a": [6, None], "b": [4, 1]}).tf.cross(["a", "b"], ops=["mul", "add", "sub", "div"], drop=True)
    assert columns(result) == {
        "a_mul_b": [24, None],
        "a_add_b": [10, None],
        "a_sub_b": [2, None],
        "a_div_b": [1.5, None],
    }


def test_every_combination_of_the_degree(make):
    frame = make({"a": [2], "b": [3], "c": [5], "d": [7]})
    expected = {"a_mul_b_mul_c": [30], "a_mul_b_mul_d": [42], "a_mul_c_mul_d": [70], "b_mul_c_mul_d": [105]}
    assert columns(frame.tf.cross(["a", "b", "c", "d"], degree=3, drop=True)) == expected


def test_missing_is_a_value_and_an_unseen_tuple_is_other(make):
    train = make({"a": ["p", "p", None], "b": [1, 2, 1], "c": [True, True, False]}).tf.cross(["a", "b", "c"], degree=3)
    assert columns(train)["a_x_b_x_c"] == ["p_1_True", "p_2_True", "missing_1_False"]
    new = make({"a": [None, None, "q"], "b": [1, 2, 1], "c": [False, False, False]}).tf.apply(train.tf.recipe())
    assert columns(new)["a_x_b_x_c"] == ["missing_1_False", "other", "other"]


def test_the_two_ways_to_onehot_a_cross_agree(make):
    frame = make(credit().select("Home", "Job"))
    joined = columns(frame.tf.cross(["Home", "Job"], drop=True).tf.onehot("Home_x_Job", drop=True))
    homes, jobs = (columns(frame.tf.onehot(name).tf.drop(["Home", "Job"])) for name in ("Home", "Job"))
    products = {
        f"Home_x_Job_{home.removeprefix('Home_')}_{job.removeprefix('Job_')}": np.multiply(
            homes[home], jobs[job]
        ).tolist()
        for home in homes
        for job in jobs
    }
    assert joined == {name: values for name, values in products.items() if any(values)}


def test_a_users_function(make):
    result = make({"a": [1, 9, 0], "b": [4, 4, 4]}).tf.cross(
        ["a", "b"],
        ops={"gap": lambda a, b: (a - b).abs(), "log": lambda a, b: (a * b).log(2), "gt": lambda a, b: a > b},
    )
    assert list(columns(result).values())[2:] == [[3, 5, 4], [2, pytest.approx(5.169925), None], [0, 1, 0]]


def test_the_days_between_two_dates(make):
    frame = make({"end": [dt.datetime(2021, 3, 1, 12)], "start": ["2021-02-01"]})
    assert columns(frame.tf.cross(["end", "start"], ops="sub"))["end_sub_start"] == [28.5]


def test_top_finds_a_planted_ratio_and_a_planted_pair_of_categories(make):
    rng = np.random.default_rng(0)
    data = {f"x{i}": rng.lognormal(sigma=0.5, size=3000) for i in range(8)}
    frame = make(data | {"y": data["x2"] / data["x5"] + rng.normal(size=3000) * 0.1})
    assert names(frame.tf.cross(list(data), ops="div", target="y", top=1))[9:] in (
        ["x2_div_x5_from_y"],
        ["x5_div_x2_from_y"],
    )
    data = {f"k{i}": rng.choice(["p", "q"], 3000) for i in range(6)}
    frame = make(data | {"y": data["k1"] == data["k4"]})
    assert names(frame.tf.cross(list(data), target="y", top=1))[7:] == ["k1_x_k4_from_y"]


@pytest.mark.parametrize(("settings", "message"), [
    ({"columns": ["k", "x"]}, 'column "x" holds floats, such as 0.5.* Discretize it first'),
    ({"columns": ["k", "x"], "ops": "mul"}, 'column "k" holds text, such as "a". Arithmetic needs numbers'),
    ({"columns": ["x"]}, "needs as many columns"),
    ({"ops": "pow"}, "is not one of"),
    ({"top": 3}, "Pass target="),
    ({"ops": {"f": lambda a, b: a - b.mean()}}, "reads other rows"),
    ({"ops": {"f": lambda a, b: max(a, b)}}, '"f" failed'),
])  # fmt: skip
def test_errors(make, settings, message):
    frame = make(pl.DataFrame({"k": ["a"], "x": [0.5], "n": [1]}))
    with pytest.raises(TreefeatError, match=f"^cross: .*{message}"):
        frame.tf.cross(**{"columns": ["x", "n"]} | settings)


def test_a_new_pair_is_a_new_level_to_later_steps(make):
    train = make({"a": ["x", "y"], "b": ["u", "v"], "t": [1.0, 5.0]}).tf.cross(["a", "b"])
    recipe = train.tf.target_encode("a_x_b", target="t").tf.count_encode("a_x_b").tf.recipe()
    new = columns(make({"a": ["x", "new"], "b": ["v", "u"]}).tf.apply(recipe))
    assert (new["a_x_b_target_from_t"], new["a_x_b_count"]) == ([3, 3], [0, 0])


def test_of_equal_columns_the_same_one_is_chosen_in_any_order(make):
    a, z = np.random.default_rng(0).normal(size=(2, 500))
    frame = make({"a": a, "b": a, "z": z, "y": a * z})
    (chosen,) = {names(frame.tf.cross(list(order), target="y", top=1))[-1] for order in ("abz", "baz", "zba")}
    assert chosen in ("a_mul_z_from_y", "b_mul_z_from_y")


@pytest.mark.parametrize("settings", [{}, {"target": "y", "top": 1}, {"target": "y", "top": 1, "ops": "cat"}])
def test_a_stray_cell_does_not_turn_a_measurement_into_levels(make, settings):
    frame = make({"x": [f"{at}.5" for at in range(49)] + ["?"], "n": range(50), "y": np.arange(50.0)})
    with pytest.raises(TreefeatError, match=r'^cross: column "x" holds numbers as text, such as "\?"'):
        frame.tf.cross(["x", "n"], **settings)
