"""Which columns of a chain were computed from the target, and what each column was called on the way."""

from __future__ import annotations

from collections.abc import Collection, Sequence

from treefeat.core.sequence import flatten
from treefeat.core.step import FittedStep, TableStep
from treefeat.errors import TreefeatError, quote

FUNCTION = "your function"  # in the place of a method's name


def names_through(steps: Sequence[FittedStep], name: str) -> list[str]:
    """Each name that a column has in turn, beginning with this one."""
    names = [name]
    for fitted in steps:
        if names[-1] in (renames := fitted.step.renames()):
            names.append(renames[names[-1]])
    return names


def original_name(steps: Sequence[FittedStep], name: str) -> str:
    """What a column was called before the steps."""
    for fitted in reversed(steps):
        name = fitted.step.former_name(name)
    return name


class Lineage:
    """Follows a target through steps. Columns go by the names that they have after the last step added."""

    def __init__(self, target: str) -> None:
        self.target = target
        self.tainted: dict[str, str] = {}  # a column -> the method that let the target's own values into it
        self.learned: dict[str, str] = {}  # a column -> the method that learned it from a target, in or out of fold

    def add(self, fitted: FittedStep) -> None:
        step, target = fitted.step, self.target
        if renames := step.renames():
            self.target, taken = renames.get(target, target), set(renames.values()) - renames.keys()
            self.tainted, self.learned = (
                {renames.get(name, name): verb for name, verb in columns.items() if name not in taken}
                for columns in (self.tainted, self.learned)
            )
            return
        if step.invents(fitted.learned, target):
            raise TreefeatError(
                f"{step.verb} filled the gaps in the target {quote(target)}, so made-up values would be learned "
                f"from. Pass exclude=[{quote(target)}] to {step.verb}."
            )
        # Earlier rows' targets are no leak, but a statistic that they share with this row is.
        past = (
            [name for name in step.from_past() if self.tainted.get(name) != FUNCTION]
            if isinstance(step, TableStep)
            else []
        )
        for name, output in fitted.outputs.items():
            sources = (*output.sources, *past)
            inherited = next((self.tainted[source] for source in sources if source in self.tainted), None)
            if name != target and (inherited or target in output.sources):
                self.tainted[name] = inherited or step.verb
            inherited = next((self.learned[source] for source in sources if source in self.learned), None)
            if inherited or fitted.target:
                self.learned[name] = inherited or step.verb

    def check(self, features: Collection[str]) -> None:
        target = quote(self.target)
        for name in features:
            if name == self.target:
                raise TreefeatError(f"column {target} is the target under a new name. Pass that name as the target.")
            if self.tainted.get(name) == FUNCTION:
                raise TreefeatError(
                    f"column {quote(name)} changes when the target {target} is shuffled: a piped function or a native "
                    "call computes it from the target. For earlier rows' targets use lag, or else exclude the column."
                )
            if name in self.tainted:
                raise TreefeatError(
                    f"column {quote(name)} was computed from the target {target} by {self.tainted[name]}, so it "
                    f"gives the answer away. Keep the target out of that step (name its columns, or pass "
                    f"exclude=[{target}]), or exclude the column here."
                )


def lineage_after(steps: Sequence[FittedStep], target: str) -> Lineage:
    lineage = Lineage(original_name(steps, target))
    for fitted in flatten(steps):
        lineage.add(fitted)
    return lineage


def check_target(steps: Sequence[FittedStep], target: str, features: Collection[str]) -> None:
    """Refuse a target that the steps have filled, and features that they computed from it."""
    lineage_after(steps, target).check([name for name in features if name != target])
