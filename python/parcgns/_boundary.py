"""Boundary conditions, their data, and the interfaces between zones."""

from collections.abc import Sequence
from typing import NamedTuple

from numpy.typing import ArrayLike

from . import _native
from ._array import Array
from ._fields import Fields
from ._node import Node
from ._ranks import collective
from ._values import numbers


class Periodic(NamedTuple):
    """The motion that takes one side of a periodic interface onto the other."""

    rotation_center: Sequence[float]
    rotation_angle: Sequence[float]
    translation: Sequence[float]


class DataSet(Node, labels=["BCDataSet_t", "FamilyBCDataSet_t"]):
    """The values that a boundary condition imposes."""

    @property
    def kind(self) -> str:
        """Such as "BCWall"."""
        return _native.words(*self._at, "kind")[0]

    def dirichlet(self) -> Fields | None:
        """The imposed values."""
        return next(iter(self._find("dirichlet")), None)

    def neumann(self) -> Fields | None:
        """The imposed normal derivatives."""
        return next(iter(self._find("neumann")), None)

    @collective
    def add_dirichlet(self) -> Fields:
        """Adds a group for imposed values. Collective."""
        added: Fields = self._add("dirichlet", "")
        return added

    @collective
    def add_neumann(self) -> Fields:
        """Adds a group for imposed normal derivatives. Collective."""
        added: Fields = self._add("neumann", "")
        return added

    def _summary(self) -> str:
        return self.kind


class Boundary(Node, labels=["BC_t"]):
    """A boundary condition."""

    @property
    def kind(self) -> str:
        """Such as "BCWall". If a family specifies the type, it is the family's."""
        return _native.words(*self._at, "kind")[0]

    @property
    def location(self) -> str:
        """What the points are, such as "Vertex" or "FaceCenter"."""
        return _native.words(*self._at, "location")[0]

    def points(self) -> Array:
        """The points, counted from 1, also if the file has them as a range.

        They are vertex or element numbers, or in a structured zone rows of (i, j, k).
        """
        array: Array = self._array(self._path, "points")
        return array

    def normals(self) -> Array | None:
        """The inward normal at each point, if the file has them."""
        array: Array | None = self._array(self._path, "normals")
        return array

    def data_sets(self) -> list[DataSet]:
        """The sets of imposed values."""
        return self._find("data_sets")

    @collective
    def write_normals(self, normals: ArrayLike) -> None:
        """Writes the inward normals, with a row for each point. Collective."""
        _native.write_fields(*self._at, None, numbers(normals))

    @collective
    def add_data_set(self, name: str, kind: str) -> DataSet:
        """Adds a set of imposed values. Collective."""
        added: DataSet = self._add("data_set", name, [kind])
        return added

    def _summary(self) -> str:
        return f"{self.kind} on {len(self.points()):,} points at {self.location}"


class Connection(Node, labels=["GridConnectivity_t", "GridConnectivity1to1_t"]):
    """An interface with another zone, its donor."""

    @property
    def donor(self) -> str:
        """The name of the other zone."""
        return _native.describe_connection(*self._at)["donor"]

    @property
    def kind(self) -> str:
        """One of "Abutting1to1", "Abutting" and "Overset"."""
        return _native.describe_connection(*self._at)["kind"]

    @property
    def location(self) -> str:
        """What the points are, such as "Vertex" or "FaceCenter"."""
        return _native.describe_connection(*self._at)["location"]

    @property
    def transform(self) -> tuple[int, ...] | None:
        """The donor's axis for each axis of this zone, between structured zones."""
        transform = _native.describe_connection(*self._at)["transform"]
        return None if transform is None else tuple(transform)

    @property
    def periodic(self) -> Periodic | None:
        """The motion, if the interface is periodic."""
        motion = _native.describe_connection(*self._at)["periodic"]
        return None if motion is None else Periodic(*map(tuple, motion))

    def points(self) -> Array:
        """The points in this zone, counted from 1."""
        array: Array = self._array(self._path, "points")
        return array

    def donor_points(self) -> Array | None:
        """The points in the donor, if the file has them."""
        array: Array | None = self._array(self._path, "donor points")
        return array

    def interpolants(self) -> Array | None:
        """The weights in the donor's cells, if the file has them."""
        array: Array | None = self._array(self._path, "interpolants")
        return array

    def _summary(self) -> str:
        return f"{self.kind} with {self.donor!r}"
