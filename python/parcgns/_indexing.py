"""Turns a NumPy index into the boxes that must be read."""

import operator
from collections.abc import Iterator, Sequence
from math import prod
from typing import Any, TypeAlias

import numpy as np

from ._values import Integers

Wanted: TypeAlias = range | Integers
"""The positions along one axis that an index needs, in ascending order."""

LARGEST_BATCH = 16 << 20
"""The most bytes that are read at once to pick some values out of them."""
LARGEST_GAP = 256 << 10
"""Reading this many bytes in vain is cheaper than another call."""


def split(key: Any, shape: Sequence[int]) -> tuple[list[Wanted], tuple[Any, ...]]:
    """The positions to read along each axis, and the index that takes the result out of those values."""
    parts = [_plain(part) for part in (key if isinstance(key, tuple) else (key,))]
    used = sum(_axes_of(part) for part in parts)
    if used > len(shape):
        raise IndexError(f"the array has {len(shape)} axes, but {used} were indexed")
    wanted: list[Wanted] = []
    rest: list[Any] = []
    for part in parts:
        sizes = shape[len(wanted) :]
        if part is Ellipsis:
            wanted += [range(size) for size in sizes[: len(shape) - used]]
            rest.append(part)
        elif _axes_of(part) == 0:
            rest.append(part)
        elif isinstance(part, slice):
            positions = range(sizes[0])[part]
            wanted.append(positions if positions.step > 0 else positions[::-1])
            rest.append(slice(None, None, 1 if positions.step > 0 else -1))
        elif isinstance(part, int):
            if not -sizes[0] <= part < sizes[0]:
                raise IndexError(f"the index {part} is outside axis {len(wanted)}, of size {sizes[0]}")
            wanted.append(range(part % sizes[0], part % sizes[0] + 1))
            rest.append(0)
        else:
            if part.dtype == bool and part.shape != tuple(sizes[: part.ndim]):
                raise IndexError(f"a mask of the shape {part.shape} does not fit axes of {tuple(sizes)}")
            for listed, size in zip(part.nonzero() if part.dtype == bool else [part], sizes, strict=False):
                if listed.size and not (-size <= int(listed.min()) and int(listed.max()) < size):
                    raise IndexError(f"an index is outside axis {len(wanted)}, of size {size}")
                unique, places = np.unique(listed.astype(np.int64) % max(size, 1), return_inverse=True)
                wanted.append(unique)
                rest.append(places.reshape(listed.shape))
    if sum(part is Ellipsis for part in parts) > 1:
        raise IndexError("an index can have only one ellipsis")
    return wanted + [range(size) for size in shape[len(wanted) :]], tuple(rest)


def _plain(part: Any) -> Any:
    if part is None or part is Ellipsis or isinstance(part, slice):
        return part
    array = np.asarray(part)
    if array.size and array.dtype.kind not in "iub":
        raise IndexError(f"an array is indexed by integers, slices, and lists or masks, not by {part!r:.60}")
    return operator.index(part) if array.ndim == 0 and array.dtype != bool else array


def _axes_of(part: Any) -> int:
    if part is None or part is Ellipsis:
        return 0
    return part.ndim if isinstance(part, np.ndarray) and part.dtype == bool else 1


def bounds(wanted: Wanted) -> range:
    """The shortest run that has all the positions."""
    return range(int(wanted[0]), int(wanted[-1]) + 1) if len(wanted) else range(0)


def is_run(wanted: Wanted) -> bool:
    return len(bounds(wanted)) == len(wanted)


def batches(wanted: Sequence[Wanted], axis: int, value_size: int) -> Iterator[slice]:
    """Cuts the positions along the slowest axis into groups, each of which is read as one box."""
    layer_size = value_size * prod(len(bounds(other)) for number, other in enumerate(wanted) if number != axis)
    longest = max(LARGEST_BATCH // layer_size, 1)
    widest_step = LARGEST_GAP // layer_size + 1
    positions = wanted[axis]
    if isinstance(positions, range):
        count = 1 if positions.step > widest_step else max(longest // positions.step, 1)
        yield from (slice(start, start + count) for start in range(0, len(positions), count))
        return
    is_first = (np.diff(positions) > widest_step) | (np.diff(positions // longest) > 0)
    starts = [0, *(np.flatnonzero(is_first) + 1).tolist()]
    yield from map(slice, starts, [*starts[1:], len(positions)])


def pick(box: Any, wanted: Sequence[Wanted]) -> Any:
    """The wanted values, out of those of the box around them."""
    for axis, positions in enumerate(wanted):
        if isinstance(positions, range):
            box = box[(slice(None),) * axis + (slice(None, None, positions.step),)]
        else:
            box = box.take(positions - positions[0], axis)
    return box
