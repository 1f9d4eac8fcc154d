"""Docstrings in NumPy's style, with the parameters that several methods share written once."""

from __future__ import annotations

import inspect
import re
import textwrap
from typing import TypeVar

T = TypeVar("T", bound=type)

_HEADING = "Parameters\n----------\n"
_COLUMNS = "name, list of names or polars selector"

# By name: what the parameter takes, and what it does.
SHARED = {
    "columns": (_COLUMNS, "The columns to work on. Names are taken literally."),
    "exclude": (_COLUMNS, "Columns to leave alone, beyond those that have a role."),
    "drop": ("bool", "Whether to remove the source columns afterwards."),
    "target": (
        "name, optional",
        "The column to predict. Where one is needed, the default is the one that `roles` named.",
    ),
    "task": (
        '"regression" or "classification", optional',
        "Whether the target is a quantity or classes, where its type would suggest the other.",
    ),
    "positive": ("label, optional", "Which of two classes is the positive one. The default is the larger label."),
    "weight": ("name, optional", "A column of row weights. Only their proportions matter."),
    "exposure": (
        "name, optional",
        "A column that says how long each row was at risk. The target is then a count, and its rate is learned.",
    ),
    "groups": ("name, optional", "A column whose rows belong together, so that no fold splits them."),
    "seed": ("int", "Fixes whatever is drawn at random."),
    "format": ("str, optional", 'How dates that are held as text are written, such as "%d/%m/%Y". The default is ISO.'),
    "ax": ("matplotlib Axes, optional", "Where to draw. The default is a new figure."),
    "options": (
        "keywords",
        "The options of `evaluate` for the folds and the target, such as `cv`, `time`, `groups` and `positive`.",
    ),
    "max_columns": ("int", "The most new columns that the step may make. More is an error."),
    "max_levels": ("int", "The most levels, bins or combinations that one column may have. More is an error."),
    "max_cells": ("int", "The most rows times new columns that the step may make in memory. More is an error."),
}


def documented(owner: T) -> T:
    """Complete the Parameters section of each public method of a class from `SHARED`, in the signature's order."""
    for name, method in vars(owner).items():
        if inspect.isfunction(method) and not name.startswith("_") and method.__doc__:
            method.__doc__ = _completed(inspect.cleandoc(method.__doc__), list(inspect.signature(method).parameters))
    return owner


def _completed(docstring: str, names: list[str]) -> str:
    before, _, rest = docstring.partition(_HEADING)
    section, *after = re.split(r"\n\n(?=\w[\w ]*\n-{3,}\n)", rest, maxsplit=1)
    entries = {entry.split()[0].lstrip("*"): entry for entry in re.split(r"\n(?=\S)", section.strip()) if entry}
    for name in SHARED.keys() & names - entries.keys():
        takes, does = SHARED[name]
        entries[name] = f"{name} : {takes}\n{textwrap.indent(does, '    ')}"
    listed = "\n".join(entries[name] for name in names if name in entries)
    return "\n\n".join([before.rstrip(), _HEADING + listed, *after]) if listed else docstring
