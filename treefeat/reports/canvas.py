"""Figures that pyplot does not track, and labels that stay plain text. Importing this imports matplotlib."""

from __future__ import annotations

import io
import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

from matplotlib import figure
from matplotlib.artist import Artist
from matplotlib.axes import Axes

BLUE, ORANGE, GREEN, GREY = "#0072b2", "#d55e00", "#009e73", "#8c8c8c"  # told apart with any colour vision
WIDTH = 7.0
_NAME_LENGTH = 36
_LETTERS_PER_INCH = 12  # of a tick's label


class Figure(figure.Figure):
    """Shows in a notebook even if pyplot was never imported there."""

    def _repr_png_(self) -> bytes:
        buffer = io.BytesIO()
        self.savefig(buffer, format="png")
        return buffer.getvalue()


def axes(given: Axes | None, height: float = 3.6, width: float = WIDTH) -> Axes:
    return grid(1, 1, width=width, height=height)[0] if given is None else given


def grid(count: int, across: int, *, width: float, height: float) -> list[Axes]:
    """Panels of this size in one figure."""
    down = -(-count // across)
    whole = Figure((width * across, height * down), layout="constrained")
    panels = [whole.add_subplot(down, across, number + 1) for number in range(count)]
    for ax in panels:
        ax.spines[["top", "right"]].set_visible(False)
    return panels


def row_axes(given: Axes | None, names: Sequence[str]) -> Axes:
    """Axes with a row for each name, from the top down."""
    ax = axes(given, 1.3 + 0.24 * max(len(names), 3))
    ax.set_yticks(range(len(names)), names, parse_math=False, fontsize=9)
    ax.set_ylim(len(names) - 0.4, -0.6)
    return ax


def short(name: object, length: int = _NAME_LENGTH) -> str:
    """Long names tend to differ at their ends, so the middle goes."""
    text = " ".join(str(name).split())
    return text if len(text) <= length else f"{text[: length // 2]}…{text[length // 2 + 1 - length :]}"


def _inches(ax: Axes) -> float:
    return float(ax.bbox.width / ax.figure.dpi)


def name_ticks(ax: Axes, names: Sequence[object]) -> None:
    """A tick for each name, or for evenly spaced ones if they are too many to read."""
    labels, step = [short(name, 26) for name in names], len(names) // 41 + 1
    crowded = max(map(len, labels), default=0) * len(labels) > _LETTERS_PER_INCH * _inches(ax)
    style: dict[str, Any] = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"} if crowded else {}
    ax.set_xticks(range(0, len(labels), step), labels[::step], parse_math=False, fontsize=8, **style)


def legend(ax: Axes, labels: Mapping[Artist, str], *, above: bool = False) -> None:
    """`above` puts it in a row between the title and the data, which it then cannot hide."""
    row: dict[str, Any] = {"loc": "lower center", "bbox_to_anchor": (0.5, 0.98), "ncols": len(labels), "frameon": False}
    # The labels are set afterwards, because matplotlib leaves out any that starts with an underscore.
    box = ax.legend(list(labels), ["-"] * len(labels), fontsize=8, **row if above else {})
    for text, label in zip(box.get_texts(), labels.values(), strict=True):
        text.set(text=label, parse_math=False)


def finish(ax: Axes, title: str, x: str = "", y: str = "", *, pad: float | None = None) -> figure.Figure:
    """Label the axes, and return the figure that holds them."""
    ax.set_title(textwrap.fill(title, max(round(10 * _inches(ax)), 40)), fontsize=10, parse_math=False, pad=pad)
    ax.set_xlabel(x, parse_math=False)
    ax.set_ylabel(y, parse_math=False)
    return ax.figure.figure
