"""Gives columns other names."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Self, TypedDict

from treefeat.core.roles import Roles
from treefeat.core.settings import Name
from treefeat.core.step import Description, Feature, FittedStep, FrameStep, Output, Read
from treefeat.errors import TreefeatError, no_column, quote
from treefeat.frames.frame import Frame
from treefeat.frames.renaming import renamed


class Renamed(TypedDict):
    columns: list[str]  # by their old names


class Rename(FrameStep[Renamed]):
    """A frame renames its own columns, which keeps any dtype as it is. SQL and a dict go by `features`."""

    verb = "rename"

    names: Mapping[Name, Name]

    def renames(self) -> Mapping[str, str]:
        return {old: new for old, new in self.names.items() if old != new}

    def named(self) -> tuple[str, ...]:
        return tuple(self.names)

    def resolved(self, frame: Frame, reserved: set[str]) -> Self:
        """In a Pipeline, the target is not in the frame."""
        names = {old: new for old, new in self.names.items() if old in frame or old not in reserved}
        return self if len(names) == len(self.names) else replace(self, names=names)

    def declares(self, roles: Roles) -> Roles:
        return roles.renamed(dict(self.names))

    def fit_frame(self, frame: Frame) -> tuple[Renamed, Frame]:
        for name in self.names:
            if name not in frame:
                raise no_column(name, frame.names)
        learned = Renamed(columns=list(self.renames()))
        return learned, self.run(learned, frame)

    def fitted_on(self, frame: Frame) -> FittedStep[Renamed]:
        """What fitting gives, for a renaming that has been done already."""
        names = self.renames()
        inputs = {old: frame.type(old).without_levels for old in names}
        outputs = {new: Output(frame.type(old), (old,)) for old, new in names.items()}
        gone = tuple(old for old in names if old not in outputs)
        return FittedStep(self, Renamed(columns=list(names)), inputs, outputs, gone)

    def run(self, learned: Renamed, frame: Frame) -> Frame:
        names = {old: new for old, new in self.renames().items() if old in frame}
        for name, count in Counter(names.get(name, name) for name in frame.names).most_common(1):
            if count > 1:
                raise TreefeatError(
                    f"{count} columns would be named {quote(name)}. Drop one of them, or check that the step is not "
                    "applied twice."
                )
        return renamed(frame, names)

    def may_skip(self, learned: Renamed) -> Sequence[str]:
        return learned["columns"]

    def without(self, learned: Renamed, absent: Sequence[str]) -> Renamed:
        return Renamed(columns=[name for name in learned["columns"] if name not in absent])

    def features(self, learned: Renamed, read: Read) -> Iterator[Feature]:
        for old in learned["columns"]:
            plan = read(old).plan
            type = plan.types[old]
            new, values = self.names[old], plan.values(old) if type.kind == "float" else plan.stored(old)
            yield Feature(new, values, type, (old, new) if new in self.names else (old,), verbatim=True)

    def describe(self, fitted: FittedStep[Renamed]) -> Iterator[Description]:
        for old in fitted.learned["columns"]:
            yield [old], "renamed"
