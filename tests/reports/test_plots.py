import contextlib
import datetime as dt
import io
import subprocess
import sys
from itertools import pairwise

import matplotlib
import numpy as np
import pytest
from matplotlib.dates import date2num
from matplotlib.figure import Figure
from matplotlib.text import Text
from sklearn.ensemble import GradientBoostingClassifier
from sklearn.linear_model import LogisticRegression

import treefeat
from tests.frames import as_kind, score
from treefeat import TreefeatError

ODD = r"_$\bad{$"  # a legend would skip it, and as a formula it would not parse


def texts(figure):
    figure.savefig(io.BytesIO(), format="png", dpi=50)
    return [each.get_text() for each in figure.findobj(Text) if each.get_visible()]


@pytest.fixture
def coin(rng):
    x = rng.normal(size=1500)
    return {"x": x, "noise": rng.normal(size=1500), "y": rng.random(1500) < 1 / (1 + np.exp(-2 * x))}


def test_target_draws_the_splits(make):
    x = np.arange(100)
    figure = make({"x": x, "y": ((x % 25 >= 10) & (x % 25 < 15)) * 2.5}).tf.plot.target("x", "y")
    steps = figure.axes[0].lines[0]
    assert steps.get_xdata().tolist() == [0, 9.5, 14.5, 34.5, 39.5, 59.5, 64.5, 84.5, 89.5, 99]
    assert steps.get_ydata().tolist() == [0, 2.5] * 4 + [0, 0]
    assert "8 splits, signal 1.00, 100 rows" in texts(figure)


def test_target_along_dates(make):
    days = [dt.date(2021, 1, 1) + dt.timedelta(day) for day in range(60)]
    figure = make({"day": [*days, None], "y": [0.5] * 31 + [2.0] * 30}).tf.plot.target("day", "y")
    assert figure.axes[0].lines[0].get_xydata()[1, 0] == date2num(dt.datetime(2021, 1, 31, 12))
    assert {"Feb", "mean where missing"} <= set(texts(figure))


def test_target_by_level(make):
    figure = make({"k": ["a", "a", "b", None], "y": [1.0, 2.0, 7.0, 4.0]}).tf.plot.target("k", "y")
    (ax,) = figure.axes
    assert [label.get_text() for label in ax.get_yticklabels()] == ["b (1)", "(missing) (1)", "a (2)"]
    assert ax.collections[0].get_offsets()[:, 0].tolist() == [7, 4, 1.5]


def test_bins_show_both_classes_and_the_evidence(make):
    frame = make({"x": [1] * 4 + [9] * 4 + [None] * 2, "z": range(10), "y": [0, 0, 0, 1, 1, 1, 1, 0, 0, 1]})
    figure = frame.tf.discretize("x", [5], target="y").tf.plot.bins("x")
    shares, evidence = figure.axes
    assert [bar.get_height() for bar in shares.patches] == pytest.approx([0.1, 0.3, 0.1, 0.3, 0.1, 0.1])
    assert evidence.lines[1].get_ydata() == pytest.approx([-np.log(3), np.log(3), 0])
    assert {"y = 1", "y = 0", "weight of evidence", "x: 10 rows, IV 0.879"} <= set(texts(figure))
    grid = frame.tf.discretize(["x", "z"], [5]).tf.plot.bins()
    assert [[bar.get_height() for bar in ax.patches] for ax in grid.axes] == [[0.4, 0.4, 0.2], [0.5, 0.5]]
    means = frame.tf.discretize("x", [5], target="z", task="regression").tf.plot.bins().axes[1]
    assert (means.lines[1].get_ydata().tolist(), means.get_ylabel()) == ([1.5, 5.5, 8.5], "mean z")


def test_skewed_numbers_get_a_logarithmic_axis(rng):
    x = rng.lognormal(0, 2, 500)
    frame = as_kind("polars", {"x": x, "zeros": x * (x > 1), "even": np.log(x), "y": np.log(x) + rng.normal(size=500)})
    plot = frame.tf.roles(target="y").tf.plot
    assert [plot.target(name).axes[0].get_xscale() for name in ("x", "zeros", "even")] == ["log", "symlog", "linear"]


@pytest.mark.parametrize("scale", [1e-310, 1e308])
def test_extreme_values_are_drawn_or_refused(scale):
    x = np.linspace(-1, 1, 100)
    frame = as_kind("polars", {"far": x * scale, "x": x, "y": x > 0})
    assert texts(frame.tf.discretize("far", target="y").tf.plot.bins())
    for column, target in ("far", "y"), ("x", "far"):
        with contextlib.suppress(TreefeatError):
            assert texts(frame.tf.plot.target(column, target))


def test_calibration_zooms_to_a_rare_class_and_plots_take_roles(rng):
    x = rng.normal(size=3000)
    plot = as_kind("polars", {"x": x, "y": rng.random(3000) < 0.04 * np.exp(x / 3)}).tf.roles(target="y").tf.plot
    options = {"cv": 2, "model": LogisticRegression()}
    ax = plot.calibration(**options).axes[0]
    assert ax.get_xlim() == ax.get_ylim()
    assert ax.lines[1].get_xydata().max() < ax.get_xlim()[1] < 0.15
    assert "baseline" in texts(plot.evaluation(**options))
    assert "x" in texts(plot.importance(repeats=1, **options))


def test_scores_are_those_of_the_tables(make, coin):
    frame, options = make(coin).tf.drop("x"), {"cv": 3, "model": LogisticRegression()}
    table = frame.tf.evaluate("y", **options)
    for figure in frame.tf.plot.evaluation("y", **options), table.tf.plot.evaluation():
        drawn = [each.lines[0].get_xdata()[0] for each in figure.axes[0].containers]
        assert drawn == [score(table, "raw"), score(table)]
        assert figure.axes[0].texts[1].get_text().startswith("worse: -0.3")
    roc = frame.tf.plot.roc("y", **options).axes[0]
    assert roc.get_legend().get_texts()[0].get_text().startswith(f"raw: AUC {score(table, 'raw'):.3f}")
    x, y = roc.lines[1].get_data()
    assert np.diff(x) @ (y[1:] + y[:-1]) / 2 == pytest.approx(score(table, "raw"), abs=0.003)


def test_roc_is_held_out(rng):
    noise = as_kind("polars", {**{f"x{n}": rng.normal(size=500) for n in range(10)}, "y": rng.integers(0, 2, 500)})
    curve = noise.tf.leaves(target="y", max_depth=5).tf.plot.roc("y", cv=3).axes[0].lines[2]
    assert np.mean(curve.get_ydata()) == pytest.approx(0.5, abs=0.07)


def test_a_true_model_is_calibrated_and_a_timid_one_is_not(make, coin):
    def error(model):
        said, seen = make(coin).tf.plot.calibration("y", bins=5, model=model).axes[0].lines[1].get_data()
        assert len(said) == 5
        return np.abs(said - seen).max()

    assert error(LogisticRegression()) < 0.06 < 0.2 < error(GradientBoostingClassifier(n_estimators=2))


def test_fifty_long_names_fit(rng):
    frame = as_kind(
        "polars", {f"{'very long name ' * 8}{n}": rng.normal(size=80) for n in range(50)} | {"y": [0, 1] * 40}
    )
    figure = frame.tf.plot.importance("y", top=50, cv=2, repeats=1)
    figure.draw_without_rendering()
    labels = figure.axes[0].get_yticklabels()
    boxes = [label.get_window_extent() for label in labels]
    assert len({label.get_text() for label in labels}) == 50
    assert min(box.x0 for box in boxes) >= 0
    assert not any(box.overlaps(other) for box, other in pairwise(boxes))


def test_users_text_stays_text_and_pyplot_is_untouched(rng):
    from matplotlib import pyplot

    before, target, text = dict(matplotlib.rcParams), f"{ODD}y", f"{ODD}k"
    labels = rng.choice([ODD, "b", "c"], 90)
    frame = as_kind("polars", {ODD: rng.normal(size=90), text: labels, target: labels})
    options = {"cv": 2, "compare": {ODD: treefeat.Recipe().drop(text)}}
    plot = frame.tf.plot
    for figure in (
        plot.target(ODD, target),
        plot.target(text, target),
        frame.tf.discretize(text, method="tree", target=target).tf.plot.bins(text),
        plot.evaluation(target, **options),
        plot.roc(target, **options),
        plot.calibration(target, **options),
        frame.tf.importance(target, cv=2).tf.plot.importance(),
    ):
        assert isinstance(figure, Figure)
        assert any(ODD in each for each in texts(figure))
        if legend := figure.axes[0].get_legend():
            assert any(each.get_text().startswith(ODD) for each in legend.get_texts())
    assert pyplot.get_fignums() == []
    assert dict(matplotlib.rcParams) == before


def test_it_draws_on_given_axes(coin):
    figure = Figure()
    left, right = figure.subplots(1, 2)
    assert as_kind("polars", coin).tf.plot.target("x", "y", ax=right) is figure
    assert right.lines and not left.lines


def test_errors(coin):
    frame = as_kind("polars", coin | {"gaps": np.full(1500, np.nan)})
    for call, message in [
        (lambda: frame.tf.plot.roc("x"), 'plot.roc: the target "x" is a quantity'),
        (lambda: frame.tf.plot.target("z", "y"), 'plot.target: the frame has no column "z"'),
        (lambda: frame.tf.plot.target("gaps", "y"), '"gaps" has no finite value'),
        (lambda: frame.tf.plot.bins("x"), "plot.bins: this chain did not discretize"),
        (lambda: frame.tf.plot.evaluation(), "pass the target's name, or call this on a table from evaluate"),
        (lambda: frame.tf.evaluate("y", cv=2).tf.plot.evaluation(metric="r2"), 'metric="r2" is not one of "roc_auc"'),
    ]:
        with pytest.raises(TreefeatError, match=message):
            call()


def test_a_missing_matplotlib_names_the_extra(monkeypatch, coin):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    with pytest.raises(TreefeatError, match=r"treefeat\[plot\]"):
        as_kind("polars", coin).tf.plot.target("x", "y")


def test_importing_the_library_imports_no_plotting_or_models():
    code = "import sys, treefeat; print(sys.modules.keys() & {'matplotlib', 'sklearn', 'xgboost'})"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, timeout=60).stdout == "set()\n"
