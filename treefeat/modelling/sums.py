"""Long sums as expressions."""

from __future__ import annotations

from collections.abc import Sequence

from treefeat.frames.plan import Expr, Plan

_TERMS_AT_ONCE = 16


def total(plan: Plan, terms: Sequence[Expr]) -> Expr:
    """The sum of one or more terms, in stages, since engines limit how deeply an expression may nest."""
    groups = [terms[start : start + _TERMS_AT_ONCE] for start in range(0, len(terms), _TERMS_AT_ONCE)]
    sums = [plan.let(sum(group[1:], group[0])) for group in groups]
    return sums[0] if len(sums) == 1 else total(plan, sums)
