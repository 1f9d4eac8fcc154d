"""What a recipe learned, as a table and as HTML for notebooks."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from html import escape

from treefeat.core.sequence import flatten
from treefeat.core.step import FittedStep
from treefeat.errors import listing
from treefeat.frames.frame import Table

MOST_ROWS = 200
# These classes keep MathJax from reading the text between two dollar signs as a formula.
_OPENING = '<div class="treefeat-recipe tex2jax_ignore mathjax_ignore">'


def description(steps: Sequence[FittedStep]) -> Table:
    table: Table = {name: [] for name in ("step", "method", "column", "learned", "outputs")}
    for number, fitted in enumerate(flatten(steps), 1):
        by_source: dict[str | None, list[str]] = defaultdict(list)
        for name, output in fitted.outputs.items():
            by_source[next(iter(output.sources), None)].append(name)
        places = {name: place for place, name in enumerate(fitted.outputs)}
        for columns, learned in fitted.step.describe(fitted):
            near = sorted({name for source in (None, *columns) for name in by_source[source]}, key=places.__getitem__)
            made = [name for name in near if _made_from(fitted.outputs[name].sources, columns)]
            row = number, fitted.step.verb, listing(columns), learned, listing(made)
            for values, value in zip(table.values(), row, strict=True):
                values.append(value)
    return table


def _made_from(sources: Sequence[str], columns: Sequence[str]) -> bool:
    return not sources or set(sources) <= set(columns) or list(columns) == list(sources[:1])


def recipe_html(code: str, table: Table | None = None) -> str:
    """The recipe's code and, if it is fitted, a table of what it learned. All text is escaped."""
    rows = list(zip(*table.values(), strict=True)) if table else []
    parts = [_OPENING, f"<pre>{_text(code)}</pre>"]
    if table and rows:
        body = "".join(_row("td", row) for row in rows[:MOST_ROWS])
        parts.append(f"<table><thead>{_row('th', table)}</thead><tbody>{body}</tbody></table>")
    if len(rows) > MOST_ROWS:
        parts.append(f"<p>The first {MOST_ROWS} of {len(rows):,} rows. <code>describe()</code> has them all.</p>")
    return "".join([*parts, "</div>"])


def _row(tag: str, cells: Iterable[object]) -> str:
    return "<tr>" + "".join(f'<{tag} style="text-align: left">{_text(cell)}</{tag}>' for cell in cells) + "</tr>"


def _text(value: object) -> str:
    return escape(str(value))
