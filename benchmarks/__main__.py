"""Runs the benchmarks and prints their ratios as Markdown tables."""

import argparse
import importlib
import os
import platform
import warnings
from importlib.metadata import version

PARTS = (
    "steps",
    "searches",
    "evaluation",
    "models",
    "scorecards",
    "replay",
    "native_calls",
    "shapes",
    "scaling",
    "memory",
)

parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
parser.add_argument("parts", nargs="*", default=PARTS, help=f"any of {', '.join(PARTS)}; by default all")
parser.add_argument("--only", default="", help="a regular expression that a row's name must match")
arguments = parser.parse_args()

warnings.simplefilter("ignore")  # the peers' deprecations
libraries = ", ".join(f"{name} {version(name)}" for name in ("pandas", "polars", "scikit-learn", "xgboost"))
print(f"Python {platform.python_version()}, {libraries}, {os.cpu_count()} cores")
for part in arguments.parts:
    importlib.import_module(f"benchmarks.{part}").main(arguments.only)
