"""pandas frames, put together from the blocks that hold their columns.

These are pandas' internals. Its public calls (`iloc`, `concat`, `take`) each rebuild every block and the labels, which
was over half of a step on a small frame, and before pandas 3 each copies the data too.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas._libs.internals import BlockPlacement
from pandas.core.internals.blocks import new_block_2d
from pandas.core.internals.managers import BlockManager

Block = Any

# Before pandas 3, a write to a shallow copy reaches the original.
SHARING_IS_SAFE = int(pd.__version__.partition(".")[0]) >= 3
_THIN = 16  # columns in a block. So many thin blocks are stacked into one.


def column_array(frame: pd.DataFrame, position: int) -> Any:
    """A column's own array, which must not be written to. A Series around it takes twenty times as long."""
    data = frame._mgr
    return data.blocks[data.blknos[position]].iget(data.blklocs[position])


def own_blocks(frame: pd.DataFrame) -> list[Block]:
    """The frame's blocks, for another frame. A write to either leaves the other alone."""
    return [_part(block, block.values, block.mgr_locs) for block in frame._mgr.blocks]


def _part(block: Block, values: Any, placement: Any) -> Block:
    part = type(block)(values, placement=placement, ndim=2, refs=block.refs)
    return part if SHARING_IS_SAFE else part.copy()


def moved_blocks(frame: pd.DataFrame, places: Sequence[int]) -> Iterator[Block]:
    """As `own_blocks`, with each column at its new place. The place -1 leaves it out."""
    for block in frame._mgr.blocks:
        moved = [places[position] for position in block.mgr_locs.as_array.tolist()]
        gaps = [row for row, place in enumerate(moved) if place < 0]
        for before, stop in zip([-1, *gaps], [*gaps, len(moved)], strict=True):
            if run := moved[before + 1 : stop]:
                values = block.values[before + 1 : stop] if gaps else block.values
                yield _part(block, values, _placement(run))


def new_block(values: Any, places: Sequence[int]) -> Block:
    """Of a matrix with a row for each column, or of one masked array."""
    return new_block_2d(values, _placement(places))


def _placement(places: Sequence[int] | NDArray[np.intp]) -> Any:
    return BlockPlacement(np.array(places, np.intp))


def stacked(blocks: list[Block]) -> list[Block]:
    """Stack the latest thin blocks of the last one's dtype, since every later call pays for each block."""
    if len(blocks) < _THIN or not isinstance(dtype := blocks[-1].values.dtype, np.dtype) or dtype.kind not in "iuf":
        return blocks
    thin = [block for block in blocks if block.values.dtype is dtype and len(block.values) < _THIN][-_THIN:]
    if len(thin) < _THIN:
        return blocks
    places, gone = np.concatenate([block.mgr_locs.as_array for block in thin]), set(map(id, thin))
    stack = new_block_2d(np.concatenate([block.values for block in thin]), _placement(places))
    return [*(block for block in blocks if id(block) not in gone), stack]


@lru_cache(maxsize=32)
def _text_index(names: tuple[str, ...]) -> pd.Index:
    return pd.Index(list(names))


def text_labels(names: Sequence[str], name: Any) -> pd.Index:
    """An index of text is slow to make, and a recipe makes the same one on every call."""
    return _text_index(tuple(names)).copy(name=name, deep=True)


def frame_of(blocks: Sequence[Block], columns: pd.Index, like: pd.DataFrame) -> pd.DataFrame:
    """With the class, the index and the `attrs` of another frame."""
    data = BlockManager(tuple(blocks), [columns, like.index.view()], verify_integrity=False)
    frame = like._constructor_from_mgr(data, data.axes)
    frame.attrs = like.attrs
    return frame


def copied(frame: pd.DataFrame) -> pd.DataFrame:
    """A plain frame of the same data. Before pandas 3, `copy` copies each column thrice in order to join the blocks."""
    data = BlockManager(tuple(own_blocks(frame)), [axis.view() for axis in frame._mgr.axes], verify_integrity=False)
    return pd.DataFrame._from_mgr(data, data.axes)
