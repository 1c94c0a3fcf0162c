"""Reads, writes and updates the values of a mesh's cells, vertices or boundary faces."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from .._array import Array
from .._base import Base
from .._fields import Fields
from .._native import Distribution as NativeDistribution
from .._native import Ranks
from .._ranks import Unpicklable, collective
from .._values import Integers, Reals, names_of, numbers
from .._zone import Zone
from ..errors import ArgumentError

DTYPES = [np.dtype(name) for name in ("i4", "i8", "f4", "f8")]


class Motions(NamedTuple):
    """The ghosts that are periodic images. Each lies at `rotation @ original + translation`."""

    items: Integers
    rotations: Reals
    translations: Reals


def _checked(dtype: DTypeLike) -> np.dtype[Any]:
    if np.dtype(dtype) not in DTYPES:
        raise ArgumentError(f"a mesh's values must be int32, int64, float32 or float64, not {np.dtype(dtype)}")
    return np.dtype(dtype)


class Values(Unpicklable):
    """Moves arrays that have a row for each local cell, or for each local vertex. `len` is the number of those."""

    def __init__(self, native: NativeDistribution, ranks: Ranks, zones: Sequence[str]) -> None:
        self._native, self._ranks, self._zones = native, ranks, zones

    def __len__(self) -> int:
        return self._native.counts()[0]

    @property
    def total(self) -> int:
        """The number of items over all ranks, without ghosts."""
        return self._native.counts()[1]

    @cached_property
    def motions(self) -> Motions:
        """The ghosts that lie across a periodic boundary."""
        items, rotations, translations = self._native.motions()
        return Motions(items, rotations.reshape(-1, 3, 3), translations.reshape(-1, 3))

    @collective
    def update(self, values: NDArray[Any], vectors: Sequence[int] = ()) -> None:
        """Copies the owners' values to the ghosts, in place. Collective.

        `vectors` lists the columns at which a vector begins. Those are rotated across periodic boundaries.
        """
        if not isinstance(values, np.ndarray) or not values.flags.writeable:
            raise ArgumentError("update changes its values in place, so they must be a writeable NumPy array")
        in_order = self._rows(values)
        self._native.update(in_order, list(vectors))
        if not np.may_share_memory(in_order, values):
            values[...] = in_order

    @collective
    def read(self, array: Array, dtype: DTypeLike | None = None) -> NDArray[Any]:
        """This rank's values of an array of the mesh's one zone, ghosts included. Collective."""
        example = self._example([array], dtype)
        return self._shaped(self._native.read(array.file._native, array._key, example), array)

    @collective
    def read_zones(self, base: Base, array_of: Callable[[Zone], Array], dtype: DTypeLike | None = None) -> NDArray[Any]:
        """Like `read`, for a mesh of many zones. `array_of` finds the array in each zone. Collective."""
        arrays = {name: array_of(base.zone(name)) for name in self._zones}
        example = self._example(list(arrays.values()), dtype)
        if any(array.file is not base.file for array in arrays.values()):
            raise ArgumentError(f"the arrays must be in the file of {base.path}")
        values = self._native.read_zones(*base._at, {name: array._key for name, array in arrays.items()}, example)
        return self._shaped(values, next(iter(arrays.values())))

    @collective
    def write(self, array: Array, values: ArrayLike) -> None:
        """Fills a declared array with the owners' values. `values` may end before the ghosts. Collective."""
        self._native.write(array.file._native, array._key, self._rows(values))

    @collective
    def write_field(self, fields: Fields, names: str | Sequence[str], values: ArrayLike) -> None:
        """Writes a new field of the mesh's one zone. With several names, `values` has a column for each. Collective."""
        rows = self._rows(values)
        self.write(fields.declare(names, rows.dtype), rows)

    @collective
    def write_zones(self, base: Base, solution: str, names: str | Sequence[str], values: ArrayLike) -> None:
        """Writes new fields into a solution of each zone, which is created if it is missing. Collective."""
        self._native.write_zones(*base._at, solution, names_of(names), self._rows(values))

    def _row_counts(self) -> tuple[int, ...]:
        return (len(self),)

    def _rows(self, values: ArrayLike) -> NDArray[Any]:
        array = np.ascontiguousarray(numbers(values))
        _checked(array.dtype)
        # A transposed array has the right size, and would be scrambled.
        if array.ndim > 1 and len(array) not in self._row_counts():
            raise ArgumentError(f"expected a row for each of {len(self)} items, but got the shape {array.shape}")
        return array

    def _example(self, arrays: Sequence[Array], dtype: DTypeLike | None) -> NDArray[Any]:
        if not arrays or not all(isinstance(array, Array) for array in arrays):
            raise ArgumentError("expected a parcgns.Array for each zone of the mesh")
        if dtype is None:
            stored = np.result_type(*(array.dtype for array in arrays))
            dtype = np.int64 if stored.kind == "u" else stored
        return np.empty(0, _checked(dtype))

    def _shaped(self, values: NDArray[Any], array: Array) -> NDArray[Any]:
        return values.reshape(len(self), *array.shape[len(array._items) :])

    def __repr__(self) -> str:
        return f"<parcgns.mesh.{type(self).__name__}: {len(self):,} local items, of {self.total:,}>"


class Distribution(Values):
    """Says which cells, vertices or boundary faces a rank has, and moves their values."""

    @property
    def owned(self) -> int:
        """The number of items that this rank owns. They come before its ghosts."""
        return self._native.owned()

    @cached_property
    def ids(self) -> Integers:
        """The position in the file of each local item."""
        return self._native.ids()

    @cached_property
    def owners(self) -> Integers:
        """The rank that owns each local item."""
        return self._native.owners()

    @collective
    def numbers_by_rank(self) -> Integers:
        """A number for each local item, such that each rank owns a run of them, as PETSc needs. Collective."""
        return self._native.numbers_by_rank()

    def _row_counts(self) -> tuple[int, ...]:
        return len(self), self.owned
