"""The package is laid out as docs/architecture.md says, and `help()` names every parameter."""

import ast
import inspect
import re
from graphlib import TopologicalSorter
from pathlib import Path
from typing import Any, get_args

import pytest

import treefeat
from treefeat.core.registry import VERBS, kind_of
from treefeat.reports.plots import Plots
from treefeat.testing import check_step

PACKAGE = Path(treefeat.__file__).parent
PAGE = (Path(__file__).parents[1] / "docs" / "architecture.md").read_text("utf-8")
LAYERS = [re.findall(r"`(\w+)(?:/|\.py)`", cell) for cell in re.findall(r"^\| (`.*?) \|", PAGE.split("\n## ")[0], re.M)]
DEPTH = {part: depth for depth, parts in enumerate(LAYERS) for part in parts}
MODULES = {
    ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__"): path
    for path in PACKAGE.rglob("*.py")
}


def imports(module):
    """The package's modules that a module imports when it runs, in functions too."""
    tree = ast.parse(MODULES[module].read_text("utf-8"))
    for_types = [n for n in ast.walk(tree) if isinstance(n, ast.If) and ast.unparse(n.test) == "TYPE_CHECKING"]
    skipped = {id(node) for block in for_types for statement in block.body for node in ast.walk(statement)}
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom) and node.module in MODULES and id(node) not in skipped:
            for alias in node.names:
                yield inner if (inner := f"{node.module}.{alias.name}") in MODULES else node.module


def test_the_page_lists_every_part():
    assert {
        path.stem for path in PACKAGE.iterdir() if path.stem not in ("py", "__init__", "__pycache__")
    } == DEPTH.keys()


def test_imports_point_down():
    parts = [(module, other) for module in MODULES if module != "treefeat" for other in imports(module)]
    assert [(a, b) for a, b in parts if DEPTH[a.split(".")[1]] > DEPTH.get([*b.split("."), ""][1], -1)] == []


def test_no_imports_go_round():
    assert len(list(TopologicalSorter({m: set(imports(m)) for m in MODULES}).static_order())) == len(MODULES)


def test_steps_holds_only_verbs():
    listed = {path.stem for path in (PACKAGE / "steps").iterdir()} - {"__init__", "__pycache__", "shared"}
    assert listed == set(VERBS)


@pytest.mark.parametrize("verb", VERBS)
def test_what_a_step_learns_has_a_type(verb):
    (base,) = vars(kind_of(verb)).get("__orig_bases__", [None])
    assert get_args(base) and get_args(base)[0] not in (Any, dict[str, Any])


PUBLIC = {
    f"{owner.__name__}.{name}": method
    for owner in (treefeat.Accessor, treefeat.Recipe, Plots)
    for name, method in inspect.getmembers(owner, inspect.isfunction)
    if not name.startswith("_")
} | {"load": treefeat.load, "check_step": check_step}


@pytest.mark.parametrize("name", PUBLIC)
def test_help_describes_every_parameter(name):
    section = (inspect.getdoc(PUBLIC[name]) or "").partition("Parameters\n----------\n")[2]
    described = re.findall(r"^\**(\w+)(?: : .*)?\n {4}\S", section, re.M)
    assert described == [each for each in inspect.signature(PUBLIC[name]).parameters if each != "self"]
    assert PUBLIC[name].__doc__
