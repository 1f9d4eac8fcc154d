"""A recipe as HTML, for notebooks."""

from __future__ import annotations

from collections.abc import Iterable
from html import escape

from treefeat.frames.frame import Table

MOST_ROWS = 200
# These classes keep MathJax from reading the text between two dollar signs as a formula.
_OPENING = '<div class="treefeat-recipe tex2jax_ignore mathjax_ignore">'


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
