"""From a model's sums to its prediction."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal

from treefeat.frames.plan import Expr, Plan
from treefeat.modelling.sums import total

Link = Literal["identity", "logistic", "softmax", "log"]

_LARGEST_EXPONENT = 700.0  # beyond it, exp overflows or underflows, which some databases refuse


def responses(plan: Plan, link: Link, sums: Sequence[Expr]) -> list[Expr]:
    """A quantity or a probability for each of the sums."""

    def exp(x: Expr) -> Expr:
        return plan.let(x.clip(-_LARGEST_EXPONENT, _LARGEST_EXPONENT).exp())

    sums = [plan.let(each) for each in sums]
    if link == "logistic":
        return [1.0 / (exp(x * -1.0) + 1.0) for x in sums]
    if link == "softmax":
        largest = _largest(plan, sums)
        shares = [exp(x - largest) for x in sums]
        whole = total(plan, shares)
        return [share / whole for share in shares]
    return [exp(x) for x in sums] if link == "log" else sums


def _largest(plan: Plan, values: Sequence[Expr]) -> Expr:
    """By halves, so that many classes need few stages."""
    if len(values) == 1:
        return values[0]
    a, b = (_largest(plan, half) for half in (values[::2], values[1::2]))
    return plan.let(plan.when(a >= b, a, b))
