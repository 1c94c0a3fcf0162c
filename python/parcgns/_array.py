"""Arrays that stay in their file until they are indexed."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from math import prod
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from . import _indexing, _native
from ._node import ArrayKey, Node
from ._ranks import collective
from ._values import PointRange, numbers
from .errors import ArgumentError

if TYPE_CHECKING:
    from ._file import File

ROWS_A_READ = 1 << 16


class Part(NamedTuple):
    """A rank's share of an array."""

    values: NDArray[Any]
    range: range
    """The positions of the items in the whole array."""


def share_of(share: range | None, total: int, ranks: _native.Ranks) -> range:
    """The items that a rank has asked for, or its even share."""
    if share is None:
        return range(*ranks.even_share(total))
    if not isinstance(share, range) or share.step != 1 or (share and not 0 <= share.start <= share.stop <= total):
        raise ArgumentError(f"a share must be a range within range({total}), not {share!r}")
    return share or range(0)


class Array(Node):
    """An array in a file. Index it as you would a NumPy array, and it reads only those values.

    A structured array has the shape `(ni, nj, nk)`. Coordinates, and several fields together, have one more axis
    for their components. Indexing is local, also when the file is open on several ranks.
    """

    shape: tuple[int, ...]
    """The size of each axis."""
    dtype: np.dtype[Any]
    """The type that the values are stored as."""

    def __init__(self, file: File, key: ArrayKey, facts: _native.ArrayFacts) -> None:
        self._owner, self._path, self._label = file, facts["path"], facts["label"]
        self._key = key
        self._items = tuple(facts["items"])
        self._range = facts["range"]
        components = facts["components"]
        is_list_of_numbers = components == 1 and key.role.endswith("points")
        self.shape = self._items if components is None or is_list_of_numbers else (*self._items, components)
        self.dtype = np.result_type(*facts["dtypes"])
        self._has_column_nodes = len(facts["dtypes"]) > 1

    @property
    def ndim(self) -> int:
        """The number of axes."""
        return len(self.shape)

    @property
    def size(self) -> int:
        """The number of values."""
        return prod(self.shape)

    @property
    def nbytes(self) -> int:
        """The memory that all the values would take."""
        return self.size * self.dtype.itemsize

    @property
    def point_range(self) -> PointRange | None:
        """The corners, if the array lists the points of a range."""
        return PointRange(*map(tuple, self._range)) if self._range else None

    @property
    def value(self) -> NDArray[Any]:
        """All the values. Local."""
        return self.read()

    def __len__(self) -> int:
        return self.shape[0]

    def __iter__(self) -> Iterator[Any]:
        for start in range(0, len(self), ROWS_A_READ):
            yield from self[start : start + ROWS_A_READ]

    def __contains__(self, value: Any) -> bool:
        return value in self.read()

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError(f"{self._path} is in a file, so NumPy cannot have it without a copy")
        return np.asarray(self.read(), dtype)

    def __eq__(self, other: object) -> Any:
        """Compares the values, as NumPy does."""
        return self.read() == other

    def __ne__(self, other: object) -> Any:
        return self.read() != other

    __hash__ = None  # type: ignore[assignment]

    def read(self, dtype: DTypeLike | None = None) -> NDArray[Any]:
        """All the values, converted to `dtype` as they are read. It raises if one does not fit. Local."""
        return self._read_box([range(size) for size in self.shape], self._readable(dtype))

    def __getitem__(self, key: Any) -> Any:
        wanted, rest = _indexing.split(key, self.shape)
        if all(map(_indexing.is_run, wanted)) or not all(map(len, wanted)):
            runs = [range(start := _indexing.bounds(axis).start, start + len(axis)) for axis in wanted]
            return self._read_box(runs, self.dtype)[rest]
        values = np.empty([len(axis) for axis in wanted], self.dtype, order="F")
        slowest = len(self._items) - 1
        for batch in _indexing.batches(wanted, slowest, self.dtype.itemsize):
            part = [*wanted[:slowest], wanted[slowest][batch], *wanted[slowest + 1 :]]
            box = self._read_box([_indexing.bounds(axis) for axis in part], self.dtype)
            values[(slice(None),) * slowest + (batch,)] = _indexing.pick(box, part)
        return values[rest]

    def __setitem__(self, key: Any, values: ArrayLike) -> None:
        """Writes a box of values, in a file that is open for writing. Local."""
        wanted, rest = _indexing.split(key, self.shape)
        is_forward = all(not isinstance(part, slice) or part.step == 1 for part in rest)
        if not is_forward or not all(isinstance(axis, range) and _indexing.is_run(axis) for axis in wanted):
            raise IndexError(f"{self._path} can be written only by integers, and by slices with the step 1")
        box = [_indexing.bounds(axis) for axis in wanted]
        ranges, columns = self._native_box(box)
        if columns is None and [len(axis) for axis in box[len(ranges) :]] != list(self.shape[len(ranges) :]):
            raise IndexError(f"{self._path} can be written only in whole rows")
        box_shape = tuple(map(len, box))
        indexed_shape = np.broadcast_to(0, box_shape)[rest].shape
        filled = np.broadcast_to(self._writable(values), indexed_shape).reshape(box_shape)
        if filled.size:
            _native.write_array(self.file._native, self._key, ranges, columns, False, filled)

    @collective
    def read_part(self, share: range | None = None, dtype: DTypeLike | None = None) -> Part:
        """This rank's even share of the items, or the range that it asks for. Collective.

        The items of a structured array are counted with i fastest, and come as one axis.
        """
        share = share_of(share, prod(self._items), self._ranks)
        values = self._empty((len(share), *self.shape[len(self._items) :]), self._readable(dtype))
        _native.read_array(self.file._native, self._key, [(share.start, share.stop)], None, True, values)
        return Part(values, share)

    @collective
    def write_part(self, values: ArrayLike, share: range | None = None) -> None:
        """Writes this rank's items at `share`, or else after those of the lower ranks. Collective."""
        ranges = None
        if share is not None:
            share = share_of(share, prod(self._items), self._ranks)
            ranges = [(share.start, share.stop)]
        _native.write_array(self.file._native, self._key, ranges, None, True, self._writable(values))

    def _readable(self, dtype: DTypeLike | None) -> np.dtype[Any]:
        return self.dtype if dtype is None else np.dtype(dtype)

    def _writable(self, values: ArrayLike) -> NDArray[Any]:
        array = numbers(values)
        needs_cast = self.dtype.kind in "fc" and array.dtype.kind in "iuf" and array.dtype.kind != self.dtype.kind
        return array.astype(self.dtype) if needs_cast else array

    def _empty(self, shape: Sequence[int], dtype: np.dtype[Any]) -> NDArray[Any]:
        """Room in the order of the file, so that the values are read straight into it."""
        has_rows = self.ndim > len(self._items) and not self._has_column_nodes and len(self._items) == 1
        return np.empty(shape, dtype, order="C" if has_rows else "F")

    def _native_box(self, box: Sequence[range]) -> tuple[list[tuple[int, int]], tuple[int, int] | None]:
        ranges = [(axis.start, axis.stop) for axis in box]
        return ranges[: len(self._items)], ranges[-1] if self._has_column_nodes else None

    def _read_box(self, box: Sequence[range], dtype: np.dtype[Any]) -> NDArray[Any]:
        shape = [len(axis) for axis in box]
        if not all(shape):
            _native.describe_node(*self._at)
            return np.empty(shape, dtype)
        ranges, columns = self._native_box(box)
        is_in_whole_rows = columns is None and self.ndim > len(ranges)
        values = self._empty([*shape[:-1], self.shape[-1]] if is_in_whole_rows else shape, dtype)
        _native.read_array(self.file._native, self._key, ranges, columns, False, values)
        return values[..., box[-1].start : box[-1].stop] if values.shape != tuple(shape) else values

    def _summary(self) -> str:
        if self.dtype.kind == "S" and self.ndim == 1 and self.size <= 80:
            return repr(self.text())
        return f"{self.dtype} {self.shape}"
