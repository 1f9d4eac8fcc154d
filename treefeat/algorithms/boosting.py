"""The set-up that the library's XGBoost models share."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treefeat.algorithms.arrays import Floats, Matrix

MOST_LEVELS = 1_000  # of a category; rarer ones count as missing


def objective(n_classes: int, y: NDArray[Any], weights: Floats | None) -> dict[str, Any]:
    if n_classes > 2:
        return {"objective": "multi:softprob", "num_class": n_classes}
    if not n_classes:
        return {"objective": "reg:squarederror"}
    share = np.clip(np.average(y, weights=weights), 1e-6, 1 - 1e-6)  # a fold may hold one class only
    return {"objective": "binary:logistic", "base_score": float(share)}


def data_matrix(x: Matrix, types: Sequence[str], **per_row: Any) -> Any:
    """`types` says of each column whether it holds the codes of a category ("c") or a quantity ("q")."""
    import xgboost

    return xgboost.DMatrix(x, feature_types=list(types), enable_categorical=True, **per_row)


def total_gains(model: Any, columns: int) -> list[float]:
    gains = model.get_score(importance_type="total_gain")
    return [gains.get(f"f{position}", 0.0) for position in range(columns)]
