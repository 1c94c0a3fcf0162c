"""Zones of cells and of particles."""

import operator
from collections.abc import Sequence
from math import prod
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from . import _native, _values
from ._array import Array
from ._boundary import Boundary, Connection, Periodic
from ._fields import Fields
from ._node import Node
from ._ranks import collective, together
from ._section import Section, type_codes, type_name
from ._values import History, PointRange, Points, corners, counts, integers, numbers, point_set
from .errors import ArgumentError


class HasSolutions(Node):
    """What zones of cells and of particles share."""

    def coordinates(self, step: int | None = None) -> Array:
        """The coordinates, with a last axis for x, y and z. With `step`, those of a mesh that moves."""
        grid: Fields = self._find("coordinates", step=self._step_index(step))[0]
        return grid.coordinates()

    def solutions(self, step: int | None = None) -> list[Fields]:
        """All solutions, or those of one step. Steps count from 0, and -1 is the last."""
        return self._find("solutions", step=self._step_index(step))

    @collective
    def write_coordinates(self, values: ArrayLike) -> None:
        """Writes the coordinates. The last axis of `values` runs over x, y and z. Collective."""
        array = numbers(values)
        _native.write_fields(*self._at, None, array.astype(np.float64) if array.dtype.kind in "iu" else array)

    def _step_index(self, step: Any) -> int | None:
        """A `Step` serves as its index."""
        if step is None:
            return None
        index = operator.index(step)
        if index >= 0:
            return index
        count = len(_native.steps(self.file._native, self._path.rpartition("/")[0], None))
        if index < -count:
            raise IndexError(f"{self._path} has {count} steps, so there is no step {index}")
        return count + index


class Particles(HasSolutions, labels=["ParticleZone_t"]):
    """A zone of particles."""

    @property
    def count(self) -> int:
        """The number of particles."""
        return _native.integers(*self._at, "count")[0]

    def solution(self, name: str) -> Fields:
        """The solution of this name."""
        found: Fields = self._find("solution", name)[0]
        return found

    @collective
    def add_solution(self, name: str) -> Fields:
        """Creates a solution, or opens it if it exists. Collective."""
        added: Fields = self._add("solution", name)
        return added

    def _summary(self) -> str:
        return f"{self.count:,} particles"


class Zone(HasSolutions, labels=["Zone_t"]):
    """A structured or an unstructured zone."""

    @property
    def kind(self) -> str:
        """Either "Structured" or "Unstructured"."""
        return _native.describe_zone(*self._at)[0]

    @property
    def vertex_shape(self) -> tuple[int, ...]:
        """The vertices along i, j and k, or their count in an unstructured zone."""
        return tuple(_native.describe_zone(*self._at)[1])

    @property
    def cell_shape(self) -> tuple[int, ...]:
        """The cells along i, j and k, or their count in an unstructured zone."""
        return tuple(_native.describe_zone(*self._at)[2])

    @property
    def vertex_count(self) -> int:
        """The number of vertices."""
        return prod(self.vertex_shape)

    @property
    def cell_count(self) -> int:
        """The number of cells."""
        return prod(self.cell_shape)

    def grids(self) -> list[Fields]:
        """Every set of coordinates."""
        return self._find("grids")

    def sections(self) -> list[Section]:
        """The sections of elements."""
        return self._find("sections")

    def section(self, name: str) -> Section:
        """The section of this name."""
        found: Section = self._find("section", name)[0]
        return found

    def solution(self, name: str, location: str | None = None) -> Fields:
        """The solution of this name.

        With a location, such as "Vertex" or "CellCenter", it is created if it is missing. That is collective.
        """
        if location is None:
            found: Fields = self._find("solution", name)[0]
            return found
        with together(self._ranks, "solution"):
            added: Fields = self._add("solution", name, [location])
        return added

    def field_at(self, step: int, name: str) -> Array:
        """The field of this name, from whichever of a step's solutions has it."""
        found: Array = self._find("field", name, self._step_index(step))[0]
        return found

    def discrete_data(self) -> list[Fields]:
        """The `DiscreteData_t` groups."""
        return self._find("discrete_data")

    def subregions(self) -> list[Fields]:
        """The groups of values on parts of the zone."""
        return self._find("subregions")

    def subregion(self, name: str) -> Fields:
        """The subregion of this name."""
        found: Fields = self._find("subregion", name)[0]
        return found

    def boundaries(self) -> list[Boundary]:
        """The boundary conditions."""
        return self._find("boundaries")

    def boundary(self, name: str) -> Boundary:
        """The boundary condition of this name."""
        found: Boundary = self._find("boundary", name)[0]
        return found

    def connections(self) -> list[Connection]:
        """The interfaces with other zones."""
        return self._find("connections")

    def connection(self, name: str) -> Connection:
        """The interface of this name."""
        found: Connection = self._find("connection", name)[0]
        return found

    def convergence(self) -> History | None:
        """The zone's convergence history."""
        return next(iter(_values.histories(_native.histories(*self._at, False))), None)

    def to_pyvista(self, step: int | None = None) -> Any:
        """The zone as a pyvista grid, with its fields on vertices and on cells. Local.

        A time series gives its last step, unless `step` names another.
        """
        from ._pyvista import grid_of

        return grid_of(self, step)

    @collective
    def declare_coordinates(self, dtype: DTypeLike = np.float64) -> Array:
        """Creates the coordinates, to fill afterwards in parts. Collective."""
        return self.grid("GridCoordinates").declare_coordinates(dtype)

    @collective
    def grid(self, name: str) -> Fields:
        """Creates a set of coordinates, such as a step's, or opens it if it exists. Collective."""
        added: Fields = self._add("grid", name)
        return added

    @collective
    def write_section(
        self,
        name: str,
        element_type: str | int,
        vertices: ArrayLike,
        *,
        types: ArrayLike | None = None,
        offsets: ArrayLike | None = None,
    ) -> Section:
        """Writes elements, which are numbered after the zone's earlier ones. Collective.

        `vertices` count from 1, and have a row for each element. For "MIXED" they are flat, and `types` has the
        type of each element. For "NGON_n" and "NFACE_n" they are flat too, and `offsets` says where each begins.
        Each rank's elements follow those of the lower ranks.
        """
        element_type = type_name(element_type)
        layout: Any = None
        if element_type.upper() == "MIXED" and types is not None:
            layout = type_codes(types)
        elif element_type.upper() != "MIXED" and offsets is not None:
            layout = counts(offsets, "offsets")
        path = _native.write_section(*self._at, name, element_type, integers(vertices, "vertices"), layout)
        added: Section = self._at_path(path)
        return added

    @collective
    def add_solution_on(self, name: str, location: str, points: Points) -> Fields:
        """Creates a solution that has values only at some points. Collective."""
        added: Fields = self._add("solution", name, [location], points=point_set(points))
        return added

    @collective
    def add_discrete_data(self, name: str, location: str) -> Fields:
        """Creates a group for fields that are no part of the solution. Collective."""
        added: Fields = self._add("discrete_data", name, [location])
        return added

    @collective
    def add_subregion(self, name: str, location: str, points: Points) -> Fields:
        """Creates a group for values on some points. Collective."""
        added: Fields = self._add("subregion", name, [location], points=point_set(points))
        return added

    @collective
    def add_subregion_of(self, name: str, region: str) -> Fields:
        """Creates a group for values on the points of a boundary condition or an interface. Collective."""
        added: Fields = self._add("subregion", name, [region])
        return added

    @collective
    def add_boundary(
        self, name: str, kind: str, location: str, points: Points, *, family: str | bool = True
    ) -> Boundary:
        """Adds a boundary condition of a type such as "BCWall". Collective.

        `points` is a `range` such as `section.numbers`, a `PointRange`, or this rank's part of a list.
        The condition gets a family of its own, which ParaView needs, unless `family` names one or is False.
        """
        path = _native.add_boundary(*self._at, name, kind, location, point_set(points), family or False)
        added: Boundary = self._at_path(path)
        return added

    @collective
    def add_one_to_one(
        self,
        name: str,
        donor: str,
        points: PointRange,
        donor_points: PointRange,
        transform: Sequence[int],
        *,
        periodic: Periodic | None = None,
    ) -> Connection:
        """Adds an interface whose vertices coincide with those of another structured zone. Collective."""
        ranges = corners(points), corners(donor_points)
        path = _native.add_one_to_one(*self._at, name, donor, ranges, list(transform), _motion(periodic))
        added: Connection = self._at_path(path)
        return added

    @collective
    def add_connection(
        self,
        name: str,
        donor: str,
        kind: str,
        location: str,
        points: Points,
        donor_points: Points | None = None,
        *,
        periodic: Periodic | None = None,
    ) -> Connection:
        """Adds an interface of the kind "Abutting1to1", "Abutting" or "Overset". Collective."""
        own = point_set(points)
        of_donor = None if donor_points is None else integers(donor_points, "donor points").astype(np.int64)
        path = _native.add_connection(*self._at, name, donor, kind, location, own, of_donor, _motion(periodic))
        added: Connection = self._at_path(path)
        return added

    def _summary(self) -> str:
        if self.kind == "Structured":
            return f"structured, {' x '.join(map(str, self.vertex_shape))} vertices"
        return f"unstructured, {self.vertex_count:,} vertices, {self.cell_count:,} cells"


def _motion(periodic: Periodic | None) -> list[list[float]] | None:
    if periodic is not None and len(periodic) != len(Periodic._fields):
        raise ArgumentError("periodic must be a parcgns.Periodic")
    return None if periodic is None else [[float(value) for value in vector] for vector in periodic]
