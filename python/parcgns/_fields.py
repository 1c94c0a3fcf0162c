"""Groups of arrays: solutions, grids, subregions, boundary data and user data."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from . import _native
from ._array import Array
from ._node import Node
from ._ranks import collective
from ._values import names_of, numbers

LABELS = (
    "FlowSolution_t",
    "GridCoordinates_t",
    "DiscreteData_t",
    "ZoneSubRegion_t",
    "BCData_t",
    "UserDefinedData_t",
    "ParticleCoordinates_t",
    "ParticleSolution_t",
)


class Fields(Node, labels=LABELS):
    """A group of arrays, such as a solution. `fields["Density"]` is one, and `fields["Density"] = values` writes it."""

    @property
    def location(self) -> str:
        """Where the values lie, such as "Vertex" or "CellCenter"."""
        return _native.words(*self._at, "location")[0]

    @property
    def rind(self) -> tuple[int, ...]:
        """The extra layers of the arrays: before and after i, then j, then k."""
        return tuple(_native.integers(*self._at, "rind"))

    def names(self) -> list[str]:
        """The names of the arrays."""
        return _native.words(*self._at, "names")

    keys = names

    def points(self) -> Array | None:
        """The points that the arrays are on, or None if they cover the zone."""
        points: Array | None = self._array(self._path, "points")
        return points

    def field(self, name: str) -> Array:
        """One array. It raises if the array's size does not fit the zone."""
        array: Array = self._array(self._path, "field", [name])
        return array

    def select(self, names: Sequence[str]) -> Array:
        """Several arrays as one, whose last axis runs over the names."""
        array: Array = self._array(self._path, "fields", names_of(names))
        return array

    def coordinates(self) -> Array:
        """The coordinates of a grid, with a last axis for x, y and z."""
        array: Array = self._array(self._path, "coordinates")
        return array

    @collective
    def write(self, names: str | Sequence[str], values: ArrayLike) -> None:
        """Writes a new array. With several names, the last axis of `values` runs over them. Collective.

        Each rank's values follow those of the lower ranks. They are stored in their own type.
        """
        _native.write_fields(*self._at, names_of(names), np.atleast_1d(numbers(values)))

    def __setitem__(self, name: str, values: Any) -> None:
        self.write(name, values)

    @collective
    def write_coordinates(self, values: ArrayLike) -> None:
        """Writes the coordinates of a grid. The last axis of `values` runs over x, y and z. Collective."""
        _native.write_fields(*self._at, None, numbers(values))

    @collective
    def declare(self, names: str | Sequence[str], dtype: DTypeLike = np.float64) -> Array:
        """Creates arrays to fill afterwards, in parts. The commit fails if a part is missing. Collective."""
        _native.declare_fields(*self._at, names_of(names), numbers(np.empty(0, dtype)))
        return self.field(names) if isinstance(names, str) else self.select(names)

    @collective
    def declare_coordinates(self, dtype: DTypeLike = np.float64) -> Array:
        """Creates the coordinates of a grid, to fill afterwards. Collective."""
        _native.declare_fields(*self._at, None, numbers(np.empty(0, dtype)))
        return self.coordinates()

    @collective
    def add_rind(self, layers: Sequence[int]) -> None:
        """States the extra layers of the arrays, before any is written. Collective."""
        _native.add_child(*self._at, "rind", "", numbers=list(layers))

    def _summary(self) -> str:
        names = self.names()
        listed = ", ".join(names[:6]) + (f" and {len(names) - 6} more" if len(names) > 6 else "")
        where = "" if self._label == "UserDefinedData_t" else f" at {self.location}"
        return f"{listed or 'no arrays'}{where}"
