"""Which columns of a chain were computed from the target."""

from __future__ import annotations

from collections.abc import Collection, Sequence

from treefeat.core.step import FittedStep, flatten
from treefeat.errors import TreefeatError, quote


def check_target(steps: Sequence[FittedStep], target: str, features: Collection[str]) -> None:
    """Refuse a target that the steps have filled, and features that they computed from it."""
    tainted: dict[str, str] = {}  # a column -> the method that let the target into it
    for fitted in flatten(steps):
        if fitted.step.invents(fitted.learned, target):
            raise TreefeatError(
                f"{fitted.step.verb} filled the gaps in the target {quote(target)}, so made-up values would be learned "
                f"from. Pass exclude=[{quote(target)}] to {fitted.step.verb}."
            )
        for name, output in fitted.outputs.items():
            inherited = next((tainted[source] for source in output.sources if source in tainted), None)
            if name != target and (inherited or target in output.sources):
                tainted[name] = inherited or fitted.step.verb
    for name in features:
        if name in tainted:
            raise TreefeatError(
                f"column {quote(name)} was computed from the target {quote(target)} by {tainted[name]}, so it "
                f"gives the answer away. Keep the target out of that step (name its columns, or pass "
                f"exclude=[{quote(target)}]), or exclude the column here."
            )
