"""The columns that a step's own model reads."""

from __future__ import annotations

from collections.abc import Sequence

from treefeat.steps.data import Sample
from treefeat.steps.encoding import Encoding, learn_encoding

_FEWEST_LEVEL_ROWS = 5


def predictor_encoding(sample: Sample, names: Sequence[str]) -> Encoding:
    """Rare levels count as missing, or the model would spend its splits on memorizing ids."""
    encoding = learn_encoding(sample, names)
    for name, (values, counts, _) in sample.data.levels([n for n in names if "levels" in encoding[n]]).items():
        common = {value for value, count in zip(values, counts, strict=True) if count >= _FEWEST_LEVEL_ROWS}
        encoding[name] = {"levels": [level for level in encoding[name]["levels"] if level in common]}
    return encoding
