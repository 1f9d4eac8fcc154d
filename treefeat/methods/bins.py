"""The methods for bins and order."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping
from typing import Any, Literal

from treefeat.core.limits import MAX_COLUMNS, MAX_FLAG_CELLS, MAX_LEVELS
from treefeat.core.settings import Task
from treefeat.methods.base import Chainable, Columns, Result
from treefeat.steps.discretize.by_hand import BINS, Shape
from treefeat.steps.discretize.step import Discretize
from treefeat.steps.ordinal import Ordinal
from treefeat.steps.scorecard import Scorecard
from treefeat.steps.thermometer import Thermometer

Gaps = Literal["separate", "neutral", "nearest"] | int


class BinMethods(Chainable[Result]):
    def discretize(
        self,
        columns: Columns,
        bins: int | Iterable[Any] | Mapping[Any, int | Iterable[Any]] = BINS,
        *,
        method: Literal["uniform", "quantile", "tree", "chimerge", "optimal"] = "quantile",
        target: Hashable = None,
        min_bin_size: float | Mapping[Any, float | None] | None = None,
        monotonic: Shape | Mapping[Any, Shape] = None,
        significance: float = 0.05,
        special: Any = (),
        missing: Gaps | Mapping[Any, Gaps] = "separate",
        output: Literal["index", "label", "woe"] = "index",
        drop: bool = False,
        task: Task = None,
        positive: Any = None,
        weight: Hashable = None,
        exposure: Hashable = None,
        seed: int = 0,
        max_levels: int = MAX_LEVELS,
    ) -> Result:
        """Cut into at most `bins` bins, or at the edges that `bins` lists. Bins are closed on the left.

        >>> pl.DataFrame({"x": [-5, 10, 25]}).tf.discretize("x", [10, 20])["x_bin"].to_list()
        [0, 1, 2]

        `bins`, `min_bin_size`, `monotonic`, `special` and `missing` also take a dict by column. A column that the
        dict leaves out gets the default. `bin_table` shows the result.

        Parameters
        ----------
        bins : int, list or dict
            The most bins to make, a list of inner edges, or a list of groups of levels such as [["a", "b"], ["c"]].
        method : str
            "uniform" gives equal widths and "quantile" equal counts. "tree", "chimerge" and "optimal" follow the
            `target`, and also group the levels of text.
        min_bin_size : float, int or dict, optional
            The smallest bin, as a share of the rows or a count. Without it, "optimal" and "chimerge" choose limits
            that keep them from fitting noise. 0 turns that off.
        monotonic : bool, str or dict, optional
            How the target's mean must go from bin to bin: "ascending", "descending", True for the better of those,
            "peak", "valley", or "best", which allows a peak or a valley only if it holds up on held-out rows.
        significance : float
            The level of the tests that decide whether two bins differ by more than chance.
        special : value, list or dict
            Codes such as -1 or 999. Each gets a bin of its own, and those in an inner list share one.
        missing : str, int or dict
            Missing values stay "separate", are "neutral" with a WoE of 0, join the bin whose target is "nearest" to
            theirs, or join the bin of this number.
        output : str
            "index" numbers the bins from 0, "label" names them, and "woe" gives each one's weight of evidence.
        """
        return self._add(Discretize, locals())

    def scorecard(
        self,
        target: Hashable = None,
        *,
        points: float = 600,
        odds: float = 50,
        double: float = 20,
        reasons: int = 0,
        rounding: bool = False,
        penalty: float = 1.0,
        columns: Columns = None,
        exclude: Columns = (),
        drop: bool = False,
        task: Task = None,
        positive: Any = None,
        weight: Hashable = None,
        seed: int = 0,
    ) -> Result:
        """Fit a logistic model to the chain's weights of evidence, and add its score in points.

        >>> loans = pl.DataFrame({"late": [0] * 6 + [1] * 4, "bad": [1, 0, 0, 0, 0, 0, 1, 1, 0, 0]})
        >>> card = loans.tf.discretize("late", [1], target="bad", output="woe").tf.scorecard("bad", odds=5, penalty=0)
        >>> card["score_from_bad"].round().unique().sort().to_list()
        [554.0, 600.0]

        A higher score means that the positive class is less likely. `points_table` shows the points of each bin.

        Parameters
        ----------
        points : float
            The score of a row whose odds are `odds`.
        odds : float
            Negatives for each positive, at a score of `points`.
        double : float
            How many more points double the odds.
        reasons : int
            How many columns to add that name what cost each row the most points.
        rounding : bool
            Whether each bin's points are rounded to a whole number, as on a printed card.
        penalty : float
            The strength of the ridge penalty. 1 is scikit-learn's default, and 0 is plain maximum likelihood.
        columns : name or list of names, optional
            The columns to score by, as they were named to `discretize`. The default is all that have a WoE.
        exclude : name or list of names
            Columns to leave off the card.
        drop : bool
            Whether to remove the columns of WoE afterwards.
        positive : label, optional
            The class whose risk is scored. The default is the one that `discretize` took.
        """
        return self._add(Scorecard, locals())

    def thermometer(
        self,
        columns: Columns,
        order: Iterable[Any] | None = None,
        *,
        thresholds: Any = None,
        drop_first: bool = False,
        drop: bool = False,
        max_columns: int = MAX_COLUMNS,
        max_cells: int = MAX_FLAG_CELLS,
    ) -> Result:
        """One flag per level, or per one of the `thresholds`: is the value at least that?

        >>> frame = pl.DataFrame({"size": ["M"]})
        >>> frame.tf.thermometer("size", order=["S", "M", "L"]).row(0, named=True)
        {'size': 'M', 'size_ge_S': 1, 'size_ge_M': 1, 'size_ge_L': 0}

        Numbers, an Enum and an ordered Categorical need no `order`.

        Parameters
        ----------
        order : list, optional
            The levels from the lowest to the highest. Any other value is an error.
        thresholds : value or list, optional
            The levels to flag. The default is all of them.
        drop_first : bool
            Whether to leave out the lowest flag, which is 1 in every training row.
        """
        return self._add(Thermometer, locals())

    def ordinal(
        self, columns: Columns, order: Iterable[Any] | None = None, *, drop: bool = False, max_levels: int = MAX_LEVELS
    ) -> Result:
        """Each value's rank in the `order`, from 1.

        >>> frame = pl.DataFrame({"size": ["L", "S"]})
        >>> frame.tf.ordinal("size", order=["S", "M", "L"])["size_rank"].to_list()
        [3, 1]

        Parameters
        ----------
        order : list, optional
            The levels from the lowest to the highest. Numbers, an Enum and an ordered Categorical need none.
        """
        return self._add(Ordinal, locals())
