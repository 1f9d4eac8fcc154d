"""Ridge regression on which terms each text has, where a word shares weight with the pieces that it is made of.

This is the regression on TF-IDF words, pairs and character n-grams, in factors. The pieces are never listed for each
text, which would take four times the memory, and each word ends with one weight that includes its pieces'.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from treefeat.algorithms.arrays import Floats

# Both were best, or within 0.5% of it, on reviews, tweets, titles and names.
_PENALTY = 1.0  # times the mean squared length of a row, as `Ridge(alpha=1)` on TF-IDF
_PIECE_SCALE = 0.3  # of a word's own
_TOLERANCE = 3e-3
_MOST_ITERATIONS = 60


class TermRegression:
    def __init__(self, texts: Any, sizes: Floats, pieces: Any) -> None:
        """`texts` has a column for each term and then each piece. `pieces` has a row for each term. Both are sparse."""
        from scipy import sparse

        rows, (terms, count) = texts.shape[0], pieces.shape
        holders = np.bincount(texts.indices, minlength=terms + count).astype(float)
        holders[terms:] += pieces.T @ holders[:terms]
        rarity = np.log((rows + 1) / (holders.clip(max=rows) + 1)) + 1
        rarity[terms:] *= _PIECE_SCALE
        shared = sparse.bmat([[sparse.identity(terms), pieces], [None, sparse.identity(count)]])
        self._features = (shared @ sparse.diags(rarity)).tocsr().astype(np.float32)
        self._texts = texts.astype(np.float32)
        self._texts.data *= np.repeat((1 / np.sqrt(sizes + 1)).astype(np.float32), np.diff(texts.indptr))
        lengths = texts @ np.asarray(self._features.power(2).sum(axis=1)).ravel() / (sizes + 1)
        self._penalty = _PENALTY * float(lengths.mean() or 1.0)

    def weights(self, y: Floats, row_weights: Floats) -> Floats:
        """For each term and piece, what it adds to the mean of `y`, times the root of one more than the text's size."""
        from scipy.sparse.linalg import LinearOperator, cg

        texts, features = self._texts, self._features
        count = features.shape[1]
        if not row_weights.any():
            return np.zeros(count)
        excess = (y - np.average(y, weights=row_weights)) * (row_weights > 0)
        spread = np.abs(excess).max() or 1.0

        scaled, given = (excess / spread).astype(np.float32), row_weights.astype(np.float32)

        def back(residuals: Any) -> Any:
            return features.T @ (texts.T @ (residuals * given))

        def normal(w: Any) -> Any:
            return back(texts @ (features @ w)) + self._penalty * w

        operator = LinearOperator((count, count), normal, dtype=np.float32)
        solution, _ = cg(operator, back(scaled), rtol=_TOLERANCE, maxiter=_MOST_ITERATIONS)
        return (features @ solution).astype(float) * spread
