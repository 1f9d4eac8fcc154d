"""Text in polars."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import polars as pl

from treefeat.frames.polars_plan import PolarsPlan
from treefeat.frames.text.operations import TextOperations, text_operations


class PolarsText(TextOperations):
    def count(self, text: pl.Expr, pattern: str) -> pl.Expr:
        return text.str.count_matches(pattern).cast(pl.Int32)

    def find(self, text: pl.Expr, pattern: str) -> pl.Expr:
        return text.str.extract_all(pattern)

    def remove(self, text: pl.Expr, pattern: str) -> pl.Expr:
        return text.str.replace_all(pattern, "")

    def replace(self, text: pl.Expr, old: str, new: str) -> pl.Expr:
        return text.str.replace_all(old, new, literal=True)

    def translate(self, text: pl.Expr, old: str, new: str) -> pl.Expr:
        return text.str.replace_many(list(old), list(new))

    def pad(self, text: pl.Expr) -> pl.Expr:
        return " " + text + " "

    def join(self, items: pl.Expr, separator: str) -> pl.Expr:
        return items.cast(pl.List(pl.String)).list.join(separator)

    def chain(self, lists: Sequence[pl.Expr]) -> pl.Expr:
        return pl.concat_list(lists)

    def size(self, items: pl.Expr) -> pl.Expr:
        return items.list.len().cast(pl.Int32)

    def unknown(self, texts: pl.Expr, levels: Sequence[str]) -> pl.Expr:
        return texts.list.eval(pl.when(_position(levels).is_null()).then(pl.element())).list.drop_nulls()

    def codes(self, texts: pl.Expr, levels: Sequence[str], first: int = 0) -> pl.Expr:
        return texts.list.eval(_position(levels) + first).list.drop_nulls().list.unique()

    def has(self, codes: pl.Expr, code: int) -> pl.Expr:
        return codes.list.contains(code)

    def total(self, codes: pl.Expr, values: Sequence[int]) -> pl.Expr:
        return codes.list.eval(pl.lit(list(values), pl.List(pl.Int64)).list.get(pl.element())).list.sum()


def _position(levels: Sequence[str]) -> pl.Expr:
    return pl.element().cast(pl.Enum(levels), strict=False).to_physical().cast(pl.Int32)


text_operations.register(PolarsPlan, lambda plan: PolarsText())


def computed(inputs: Sequence[pl.Series], build: Callable[..., Sequence[pl.Expr]]) -> list[pl.Series]:
    """`build(plan, *inputs)` on values in memory, so that fitting reads text by the expressions that replay will."""
    frame, plan = pl.LazyFrame({str(at): each for at, each in enumerate(inputs)}), PolarsPlan({})
    results = build(plan, *(pl.col(str(at)) for at in range(len(inputs))))
    program = plan.program(expr.alias(str(at)) for at, expr in enumerate(results))
    return program.prepare(frame).select(program.results).collect(engine="streaming").get_columns()
