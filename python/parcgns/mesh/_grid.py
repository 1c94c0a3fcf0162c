"""What unstructured meshes and structured grids share."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .._native import Grid as NativeGrid
from .._native import Ranks
from .._ranks import Unpicklable, collective
from .._values import Integers, Path, Reals
from ..errors import MissingNodeError
from ._distribution import Distribution


class MeshZone(NamedTuple):
    """A zone that a mesh was loaded from."""

    name: str
    cells: range
    """The ids of its cells."""


@dataclass(frozen=True, eq=False)
class Boundary:
    """This rank's part of a boundary. Every rank has every boundary, in the same order."""

    name: str
    kind: str | None
    """Such as "BCWall". It is None for faces that no condition names."""
    family: str | None
    location: str
    """What the condition names in the file."""
    zone: int
    """The position of its zone in the mesh's `zones`."""
    donor: str | None
    """The other zone, if this is an interface that could not be joined."""
    faces: Integers
    """A row for each face: the local cell, and which of its faces it is."""
    elements: Integers
    """The element number of each face, or 0."""
    vertices: Integers
    edges: Integers
    cells: Integers
    data: dict[str, Reals]
    """The condition's normals, and its Dirichlet and Neumann arrays, by their paths."""


class Faces(NamedTuple):
    """Every face of the rank's own cells. A face between two of them is listed for each."""

    cell: Integers
    face: Integers
    """Which of the cell's faces it is."""
    neighbour: Integers
    """The local cell beyond it, or -1."""
    boundary: Integers
    """The position of its boundary in `boundaries`, or -1."""
    position: Integers
    """Its position in that boundary's `faces`, or -1."""
    normal: Reals
    """It points out of the cell, and is as long as the face is large."""
    centroid: Reals


class Grid(Unpicklable):
    """A rank's part of a mesh. It stays usable after its file has been closed."""

    def __init__(self, native: NativeGrid, ranks: Ranks) -> None:
        self._native, self._ranks = native, ranks

    @cached_property
    def zones(self) -> list[MeshZone]:
        """The zones that it was loaded from."""
        return [MeshZone(name, range(start, end)) for name, start, end in self._native.zones()]

    @cached_property
    def coordinates(self) -> Reals:
        """A row for each local vertex. It cannot be changed."""
        coordinates = self._native.coordinates().reshape(-1, self._native.physical_dimension)
        coordinates.flags.writeable = False
        return coordinates

    @cached_property
    def volumes(self) -> Reals:
        """The volume of each local cell, or its area in 2-D."""
        return self._native.volumes()

    @cached_property
    def centroids(self) -> Reals:
        """The x, y and z of each local cell's centroid."""
        return self._native.centroids().reshape(-1, 3)

    @cached_property
    def faces(self) -> Faces:
        """The faces of the rank's own cells, for a finite-volume loop."""
        cell, face, neighbour, boundary, position, normal, centroid = self._native.faces()
        return Faces(cell, face, neighbour, boundary, position, normal.reshape(-1, 3), centroid.reshape(-1, 3))

    @cached_property
    def boundaries(self) -> list[Boundary]:
        """This rank's part of each boundary."""
        boundaries = []
        for facts in self._native.boundaries():
            pairs = {name: facts[name].reshape(-1, 2) for name in ("faces", "edges")}
            data = {path: values.reshape(-1, width) if width > 1 else values for path, width, values in facts["data"]}
            facts.update(pairs, data=data)
            boundaries.append(Boundary(**facts))
        return boundaries

    @collective
    def boundary_distribution(self, boundary: int | str | Boundary, location: str = "FaceCenter") -> Distribution:
        """Reads and writes values on a boundary's `faces`, or at "Vertex" on its `vertices`. Collective."""
        native = self._native.distribution(location, self._position_of(boundary))
        return Distribution(native, self._ranks, [])

    @collective
    def save_surface(
        self,
        path: Path,
        boundaries: Sequence[int | str | Boundary],
        *,
        on_faces: Mapping[str, ArrayLike] | None = None,
        on_cells: Mapping[str, ArrayLike] | None = None,
        on_vertices: Mapping[str, ArrayLike] | None = None,
    ) -> None:
        """Writes boundaries as a small file of their own, with fields by their names. Collective.

        `on_faces` has values for the faces of those boundaries, end to end. The others have them for the mesh's
        local cells or vertices.
        """
        by_location = {"FaceCenter": on_faces, "CellCenter": on_cells, "Vertex": on_vertices}
        fields = [
            (name, location, np.ascontiguousarray(values, np.float64))
            for location, named in by_location.items()
            for name, values in (named or {}).items()
        ]
        self._native.save_surface(os.fsdecode(path), [self._position_of(one) for one in boundaries], fields)

    def _position_of(self, boundary: int | str | Boundary) -> int:
        if not isinstance(boundary, str | Boundary):
            return range(len(self.boundaries))[boundary]
        for position, known in enumerate(self.boundaries):
            if boundary in (known, known.name):
                return position
        raise MissingNodeError(f"the mesh has no boundary {getattr(boundary, 'name', boundary)!r}")

    def __repr__(self) -> str:
        local, total = self._native.distribution("CellCenter", None).counts()
        return f"<parcgns.mesh.{type(self).__name__}: {local:,} local cells, of {total:,}>"
