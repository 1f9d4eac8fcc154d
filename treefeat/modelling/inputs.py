"""What a user's estimator is given, so that the raw columns are a fair baseline for it."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Any

import numpy as np

from treefeat.algorithms.arrays import LARGEST, Matrix
from treefeat.core.names import distinct_safe
from treefeat.frames import labelled_matrix
from treefeat.modelling.encoding import Encoding

# By module, the models that would take the codes of a category for a quantity. All but the last depend on scale too.
_SCALED = tuple(
    f"sklearn.{module}"
    for module in (
        "linear_model", "svm", "neighbors", "neural_network", "discriminant_analysis", "gaussian_process",
        "kernel_ridge", "cross_decomposition",
    )
)  # fmt: skip
_NUMERIC = (*_SCALED, "sklearn.naive_bayes")
_READS_COLUMNS = re.compile("ColumnTransformer|FunctionTransformer|.*Encoder|CategoricalNB")
_NAMING = ("monotone_constraints", "monotonic_cst", "interaction_constraints", "categorical_features", "cat_features")
_MOST_FLAG_CELLS = 20_000_000  # of one column's one-hot matrix. Beyond them, its rarest levels share a flag.
_MOST_HISTOGRAM_LEVELS = 254  # HistGradientBoosting has a byte for each


def parts(model: Any) -> dict[str, Any]:
    """The estimator and those within it, by the prefix of their parameters."""
    inner = model.get_params().items() if hasattr(model, "get_params") else ()
    return {"": model} | {f"{key}__": part for key, part in inner if hasattr(part, "fit")}


def comes_from(model: Any, *modules: str) -> bool:
    """Whether its class, or one that it derives from, is of one of these modules."""
    return any(kind.__module__.startswith(modules) for kind in type(model).__mro__)


def has_sentinel(model: Any) -> bool:
    """Whether a number stands for a gap, as in `XGBRegressor(missing=-999)`. The values must then not be shifted."""
    marks = [getattr(part, name, None) for part in parts(model).values() for name in ("missing", "missing_values")]
    return any(isinstance(mark, int | float) and not np.isnan(mark) for mark in marks)


def prepare(model: Any, encoding: Encoding, train: Matrix, known: Collection[str]) -> Callable[[Matrix], Any]:
    """Fit the model's settings to these columns, and return what turns a matrix into the model's input.

    `known` are the columns of all feature sets, which its settings may name.
    """
    inner = list(parts(model).values())
    names = _names(inner, list(encoding))
    sizes = [len(how.get("levels", ())) for how in encoding.values()]
    finish = _finish(inner, names, sizes, len(train))
    if any("HistGradientBoosting" in type(part).__name__ for part in inner):
        rare = {at: _rare_codes(train[:, at], size) for at, size in enumerate(sizes) if size > _MOST_HISTOGRAM_LEVELS}
    else:
        rare = {}
    categories = [name for name, size in zip(names, sizes, strict=True) if size and finish is None]
    for part in inner:
        _name_columns(part, dict(zip(encoding, names, strict=True)), known, categories)

    def labelled(x: Matrix) -> Any:
        numbers: Any = x.astype(float)  # in float32, a linear model would lose digits of its own
        for at, codes in rare.items():
            numbers[np.isin(numbers[:, at], codes), at] = np.nan
        if finish is not None:
            numbers[np.abs(x) >= np.float32(LARGEST)] = np.nan
            return labelled_matrix(numbers, names, [0] * len(names))
        if any(comes_from(part, "catboost") for part in inner):  # it takes no gap in a category
            gaps = np.isnan(numbers) & np.array(sizes, bool)
            return labelled_matrix(np.where(gaps, sizes, numbers), names, [size and size + 1 for size in sizes])
        return labelled_matrix(numbers, names, sizes)

    if finish is None:
        return labelled
    finish.fit(labelled(train))
    return lambda x: finish.transform(labelled(x))


def _names(inner: list[Any], names: list[str]) -> list[str]:
    """The columns' own, unless a library would refuse them."""
    refused = {"xgboost": r"[\[\]<]", "lightgbm": r'[\[\],:{}"\s]'}
    patterns = [pattern for module, pattern in refused.items() if any(comes_from(part, module) for part in inner)]
    return distinct_safe(names) if any(re.search(pattern, "".join(names)) for pattern in patterns) else names


def _rare_codes(codes: Any, size: int) -> Any:
    counts = np.bincount(codes[~np.isnan(codes)].astype(np.intp), minlength=size)
    return np.argsort(-counts, kind="stable")[_MOST_HISTOGRAM_LEVELS:]


def _finish(inner: list[Any], names: list[str], sizes: list[int], rows: int) -> Any:
    """The transformer that fills gaps, flags levels and scales numbers, if the model needs any of it."""
    from sklearn.compose import ColumnTransformer
    from sklearn.impute import SimpleImputer
    from sklearn.pipeline import Pipeline, make_pipeline
    from sklearn.preprocessing import OneHotEncoder, StandardScaler

    if any(map(_prepares_itself, inner)):
        return None
    flag = any(comes_from(part, *_NUMERIC) or _refuses_categories(part) for part in inner) and any(sizes)
    scale = any(comes_from(part, *_SCALED) for part in inner) and not any(isinstance(p, Pipeline) for p in inner)
    fill = any(map(_refuses_gaps, inner)) and not any(comes_from(part, "sklearn.impute") for part in inner)
    if not (flag or scale or fill):
        return None
    levels = [name for name, size in zip(names, sizes, strict=True) if size and flag]
    stages = [SimpleImputer(strategy="median", keep_empty_features=True)] if fill else []
    if scale:
        stages.append(StandardScaler())
    flags = OneHotEncoder(
        handle_unknown="ignore",
        max_categories=max(_MOST_FLAG_CELLS // rows, 10),
        sparse_output=False,
        feature_name_combiner=lambda name, code: f"{name}={code}",
    )
    numbers = make_pipeline(*stages) if stages else "passthrough"
    both = [("numbers", numbers, [name for name in names if name not in levels]), ("levels", flags, levels)]
    return ColumnTransformer(both, verbose_feature_names_out=False).set_output(transform="pandas")


def _prepares_itself(part: Any) -> bool:
    foreign = hasattr(part, "transform") and not type(part).__module__.startswith("sklearn")
    return foreign or bool(_READS_COLUMNS.fullmatch(type(part).__name__))


def _refuses_categories(part: Any) -> bool:
    return comes_from(part, "xgboost") and (part.tree_method == "exact" or part.booster == "gblinear")


def _refuses_gaps(part: Any) -> bool:
    """By scikit-learn's tags, which other libraries and estimators that wrap others do not all keep true."""
    from sklearn.utils import get_tags

    own = type(part).__module__.startswith("sklearn") and not comes_from(part, "sklearn.dummy") and len(parts(part)) < 2
    return (own or comes_from(part, *_NUMERIC)) and not get_tags(part).input_tags.allow_nan


def _name_columns(part: Any, names: Mapping[str, str], known: Collection[str], categories: list[str]) -> None:
    """Settings that name columns hold for those that this feature set has. A name that no set has is left to fail."""

    def present(items: Any) -> Iterator[Any]:
        return (each for each in items if not isinstance(each, str) or each in names or each not in known)

    def renamed(value: Any) -> Any:
        if isinstance(value, Mapping):
            return {renamed(name): value[name] for name in present(value)}
        if isinstance(value, list | tuple):
            return type(value)(kept for each in present(value) if (kept := renamed(each)) not in ([], ()))
        return names.get(value, value) if isinstance(value, str) else value

    params = part.get_params(deep=False) if hasattr(part, "get_params") else {}
    changes = {
        key: renamed(params[key]) or None for key in _NAMING if isinstance(params.get(key), Mapping | list | tuple)
    }
    if categories and comes_from(part, "xgboost"):
        changes["enable_categorical"] = True
    if categories and comes_from(part, "catboost"):
        told = [list(names.values())[n] if isinstance(n, int) else n for n in changes.get("cat_features") or ()]
        changes["cat_features"] = list(dict.fromkeys([*told, *categories]))
    if changes:
        part.set_params(**changes)
