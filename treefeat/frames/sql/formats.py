"""strftime formats, as each engine's parser takes them."""

from __future__ import annotations

import re

from treefeat.errors import TreefeatError, quote
from treefeat.frames.sql.dialects import DUCKDB, Dialect

_SHORTHANDS = {"%F": "%Y-%m-%d", "%D": "%m/%d/%y", "%T": "%H:%M:%S", "%R": "%H:%M", "%h": "%b", "%:z": "%z"}
_SHORTHANDS |= {"%e": "%d", "%k": "%H", "%l": "%I", "%P": "%p", "%.f": "%.6f"}
_SHORTHANDS |= {f"%{pad}{field}": f"%{field}" for pad in "-_0" for field in "mdHIMSj"}
_DIRECTIVE = re.compile(r"(%[-_:.]?[0-9]?.?)", re.S)

_DUCKDB = {f"%{field}": f"%{field}" for field in "YymdHIMSjbBaApz%"} | {"%.3f": ".%g", "%.6f": ".%f"}
_SPARK_NUMBERS = {"%m": "MM", "%d": "dd", "%H": "HH", "%I": "hh", "%M": "mm", "%S": "ss", "%j": "DDD"}
_SPARK = {"%Y": "yyyy", "%y": "yy", "%b": "MMM", "%B": "MMMM", "%p": "a", "%z": "[XXX][XX]", "%%": "'%'"}
_SPARK |= _SPARK_NUMBERS | {"%.3f": ".SSS", "%.6f": ".SSSSSS"}


def directives(format: str) -> list[str]:
    """Plain text at the even positions, and directives at the odd ones."""
    return _DIRECTIVE.split(_DIRECTIVE.sub(lambda match: _SHORTHANDS.get(match[0], match[0]), format))


def engine_format(format: str, dialect: Dialect) -> tuple[str, str]:
    """The engine's pattern, and what to append to the text so that the session's zone plays no part."""
    parts, known = directives(format), _DUCKDB if dialect is DUCKDB else _SPARK
    for directive in parts[1::2]:
        if directive not in known:
            raise TreefeatError(
                f"{dialect.name} has no equivalent of {directive} in format={quote(format)}. "
                "Convert the column to dates before the recipe."
            )
    if dialect is DUCKDB:
        return "".join(known[part] if at % 2 else part for at, part in enumerate(parts)), ""
    pattern = "".join(_spark_field(parts, at) if at % 2 else _spark_text(part) for at, part in enumerate(parts))
    return (pattern, "") if "%z" in parts else (pattern + " XXX", " +00:00")


def _spark_field(parts: list[str], at: int) -> str:
    """A number may lack its leading zero, unless it touches another field."""
    touches = (at > 1 and not parts[at - 1]) or (at < len(parts) - 2 and not parts[at + 1])
    pattern = _SPARK[parts[at]]
    return pattern[0] if parts[at] in _SPARK_NUMBERS and not touches else pattern


def _spark_text(text: str) -> str:
    return text if re.fullmatch(r"[-/:., ]*", text) else "'" + text.replace("'", "''") + "'"
