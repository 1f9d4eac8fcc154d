"""The cases cover every method and option, and pin the columns that each accepts."""

import typing

import pytest

from tests.cases import CASES, FEATURES, fit
from treefeat import Recipe, TreefeatError
from treefeat.core.registry import VERBS, parameters


@pytest.mark.parametrize("verb", VERBS)
def test_each_method_and_each_of_its_options_has_a_case(verb):
    own = [case.settings for case in CASES.values() if case.verb == verb]
    assert own
    hints = typing.get_type_hints(VERBS[verb])
    for parameter in parameters(VERBS[verb]):
        if typing.get_origin(hints[parameter.name]) is typing.Literal:
            tried = {settings.get(parameter.name, parameter.default) for settings in own}
            assert tried >= set(typing.get_args(hints[parameter.name]))


@pytest.mark.parametrize("case", [name for name, case in CASES.items() if case.accepts])
def test_a_step_refuses_the_columns_that_its_case_does_not_list(case):
    verb, accepts, settings = CASES[case]
    partners = accepts[0][1:] if isinstance(accepts[0], list) else []
    for subject in ([name, *partners] if partners else name for name in FEATURES if name not in partners):
        if subject not in accepts:
            with pytest.raises(TreefeatError, match=f"^{verb}: "):
                fit(getattr(Recipe(), verb)(subject, **settings))
