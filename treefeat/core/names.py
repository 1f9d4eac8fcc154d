"""Names of new columns."""

from __future__ import annotations

import re
from collections.abc import Iterable

# XGBoost refuses [ ] <. LightGBM refuses , : { } " as well, and turns spaces into underscores.
_REFUSED = re.compile(r'[\[\]<,:{}"\s\x00-\x1f]')


def safe(name: str) -> str:
    return _REFUSED.sub("_", name)


def mark(target: str) -> str:
    """What ends the name of a column that was made with this target."""
    return f"_from_{safe(target)}"


def is_marked(name: str, target: str) -> bool:
    return f"{mark(target)}_" in f"{name}_"


def distinct(names: Iterable[str], taken: Iterable[str] = ()) -> list[str]:
    """Number the repeats: a, a_2, a_3. Letter case does not tell names apart, since SQL ignores it."""
    names = list(names)
    used = {name.lower() for name in taken}
    wanted = {name.lower() for name in names}
    numbers: dict[str, int] = {}
    result = []
    for name in names:
        key, suffix = name.lower(), ""
        while key + suffix in used or (suffix and key + suffix in wanted):
            numbers[key] = numbers.get(key, 1) + 1
            suffix = f"_{numbers[key]}"
        used.add(key + suffix)
        result.append(name + suffix)
    return result


def distinct_safe(names: Iterable[str], taken: Iterable[str] = ()) -> list[str]:
    """Safe and distinct names. One that was safe already keeps its spelling before one that was not."""
    names, taken = list(names), list(taken)
    if not _REFUSED.search("".join(names)) and len(set(map(str.lower, names + taken))) == len(names + taken):
        return names
    order = sorted(range(len(names)), key=lambda position: safe(names[position]) != names[position])
    chosen = dict(zip(order, distinct((safe(names[position]) for position in order), taken), strict=True))
    return [chosen[position] for position in range(len(names))]
