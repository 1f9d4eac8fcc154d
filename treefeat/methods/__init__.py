"""The chainable methods, written once for the accessor and for `Recipe`."""

from treefeat.methods.base import Result
from treefeat.methods.bins import BinMethods
from treefeat.methods.categories import CategoryMethods
from treefeat.methods.columns import ColumnMethods
from treefeat.methods.gaps import GapMethods
from treefeat.methods.interactions import InteractionMethods
from treefeat.methods.search import SearchMethods
from treefeat.methods.selection import SelectionMethods
from treefeat.methods.time import TimeMethods


class Methods(
    TimeMethods[Result],
    BinMethods[Result],
    CategoryMethods[Result],
    InteractionMethods[Result],
    GapMethods[Result],
    SelectionMethods[Result],
    SearchMethods[Result],
    ColumnMethods[Result],
):
    """Every chainable method."""
