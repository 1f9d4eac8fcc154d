"""What every XGBoost model of the library shares."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from treefeat.algorithms.arrays import Matrix

MOST_LEVELS = 1_000  # of a category; rarer ones count as missing


def objective(n_classes: int) -> dict[str, Any]:
    if n_classes > 2:
        return {"objective": "multi:softprob", "num_class": n_classes}
    return {"objective": "binary:logistic" if n_classes else "reg:squarederror"}


def data_matrix(x: Matrix, types: Sequence[str], **per_row: Any) -> Any:
    """`types` says of each column whether it holds the codes of a category ("c") or a quantity ("q")."""
    import xgboost

    return xgboost.DMatrix(x, feature_types=list(types), enable_categorical=True, **per_row)


def total_gains(model: Any, columns: int) -> list[float]:
    gains = model.get_score(importance_type="total_gain")
    return [gains.get(f"f{position}", 0.0) for position in range(columns)]
