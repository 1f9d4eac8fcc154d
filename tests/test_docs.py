"""Every example in the docstrings, the README and the manual runs, and prints what it is said to."""

import doctest
import importlib
import pkgutil
import re
import runpy
from pathlib import Path

import polars as pl
import pytest

import treefeat
from treefeat.core.registry import VERBS

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
BLOCK = re.compile(r"^```python\n(.*?)^```\n(?:\n```text\n(.*?)^```\n)?", re.S | re.M)
MODULES = [module.name for module in pkgutil.walk_packages(treefeat.__path__, "treefeat.")]


def relative(path):
    return str(path.relative_to(ROOT))


def words(text):
    """Scores move a little between versions of XGBoost, and tables are drawn differently."""
    found = re.findall(r"-?\d+\.\d+(?:e-?\d+)?|\w+", text)
    return [float(word) if "." in word else "NaN" if word == "None" else word for word in found]


def test_docstrings():
    tried = 0
    for name in MODULES:
        result = doctest.testmod(importlib.import_module(name), extraglobs={"pl": pl, "treefeat": treefeat})
        assert not result.failed, name
        tried += result.attempted
    assert tried > len(VERBS)


@pytest.mark.parametrize("page", [page for page in PAGES if BLOCK.search(page.read_text("utf-8"))], ids=relative)
def test_page(page, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    namespace = {}
    for code, shown in BLOCK.findall(page.read_text("utf-8")):
        exec(compile(code, page.name, "exec"), namespace)
        printed = capsys.readouterr().out
        if shown:
            close = [pytest.approx(w, rel=0.1, abs=0.03) if isinstance(w, float) else w for w in words(shown)]
            assert words(printed) == close, printed


@pytest.mark.parametrize("page", PAGES, ids=relative)
def test_links(page):
    targets = re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_manual_covers_every_method():
    text = "".join(page.read_text("utf-8") for page in PAGES)
    assert [verb for verb in VERBS if not re.search(f"^#+ `?{verb}\\b", text, re.M)] == []


@pytest.mark.parametrize(
    ("script", "least"),
    [("flights", 0.65), ("credit_scorecard", 0.8), ("click_through", 0.72), ("flight_history", 0.73)],
)
def test_classification_examples(script, least, capsys):
    runpy.run_path(str(ROOT / "docs" / "examples" / f"{script}.py"))
    assert float(re.search(r"AUC (0\.\d+)", capsys.readouterr().out)[1]) > least


def test_the_forecast_example_beats_repeating_the_past(capsys):
    runpy.run_path(str(ROOT / "docs" / "examples" / "demand_forecast.py"))
    ours, naive = map(float, re.findall(r": (\d+\.\d+)$", capsys.readouterr().out, re.M))
    assert ours < naive / 2
