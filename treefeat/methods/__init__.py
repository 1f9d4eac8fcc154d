"""The chainable methods, written once for the accessor and for `Recipe`."""

from treefeat.core.docstrings import documented
from treefeat.core.registry import VERBS
from treefeat.core.step import Step
from treefeat.methods.base import Result
from treefeat.methods.bins import BinMethods
from treefeat.methods.categories import CategoryMethods
from treefeat.methods.columns import ColumnMethods
from treefeat.methods.gaps import GapMethods
from treefeat.methods.interactions import InteractionMethods
from treefeat.methods.models import ModelMethods
from treefeat.methods.past import PastMethods
from treefeat.methods.roles import RoleMethods
from treefeat.methods.search import SearchMethods
from treefeat.methods.selection import SelectionMethods
from treefeat.methods.text import TextMethods
from treefeat.methods.time import TimeMethods


class Methods(
    RoleMethods[Result],
    TimeMethods[Result],
    BinMethods[Result],
    CategoryMethods[Result],
    InteractionMethods[Result],
    ModelMethods[Result],
    TextMethods[Result],
    PastMethods[Result],
    GapMethods[Result],
    SelectionMethods[Result],
    SearchMethods[Result],
    ColumnMethods[Result],
):
    """Every chainable method."""


class _Steps(Methods[Step]):
    def _then(self, step: Step) -> Step:
        return step


for _family in Methods.__bases__:
    VERBS.update({verb: getattr(_Steps(), verb) for verb in vars(documented(_family)) if not verb.startswith("_")})
