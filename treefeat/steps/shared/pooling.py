"""Which levels are common enough to stand alone."""

from __future__ import annotations

from collections.abc import Sequence


def common_levels(
    counts: Sequence[int], rows: int, min_frequency: float | None, max_categories: int | None
) -> list[int]:
    """Their positions, rising. If any level is left out, the pool of those counts towards `max_categories`."""
    least = min_frequency or 0
    least *= rows * (1 - 1e-12) if isinstance(least, float) else 1
    kept = [position for position, count in enumerate(counts) if count >= least]
    if max_categories and len(kept) + (len(kept) < len(counts)) > max_categories:
        return sorted(sorted(kept, key=lambda position: -counts[position])[: max_categories - 1])
    return kept
