"""Distributed meshes of any cells."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._base import Base
from .._native import Grid as NativeGrid
from .._native import Ranks
from .._ranks import Communicator, collective, ranks_of, together
from .._section import type_codes
from .._values import Integers, counts
from .._zone import Zone
from ..errors import ArgumentError
from ._distribution import Distribution
from ._grid import Grid


class Entities(NamedTuple):
    """A rank's vertices, edges, faces or cells, each listed once."""

    corner_offsets: Integers
    corners: Integers
    """The topology's vertices at the corners of each, end to end."""
    side_offsets: Integers
    sides: Integers
    """The entities of the next lower dimension that bound each, end to end."""
    shared: Integers
    """A row for each that another rank owns: its number, its owner, and its number there."""


class Topology(NamedTuple):
    """The faces and edges of a rank's own cells."""

    mesh_vertices: Integers
    """The mesh's local number for each vertex of the topology."""
    entities: list[Entities]
    """For each dimension, from the vertices to the cells."""


class Mesh(Grid):
    """A rank's cells, with ghost cells around them. `load`, `load_base` and `new` make one."""

    cells: Distribution
    """Moves values on cells."""
    vertices: Distribution
    """Moves values on vertices."""
    cell_dimension: int
    cell_types: NDArray[np.uint8]
    """The `ElementType` of each local cell."""
    cell_offsets: Integers
    cell_vertices: Integers
    """Cell `k` has the local vertices `cell_vertices[cell_offsets[k]:cell_offsets[k + 1]]`."""

    def __init__(self, native: NativeGrid, ranks: Ranks) -> None:
        super().__init__(native, ranks)
        names = [zone.name for zone in self.zones]
        self.cells = Distribution(native.distribution("CellCenter", None), ranks, names)
        self.vertices = Distribution(native.distribution("Vertex", None), ranks, names)
        self.cell_dimension, (self.cell_types, self.cell_offsets, self.cell_vertices) = native.cells()

    @classmethod
    def load(
        cls,
        zone: Zone | Base,
        ghost_layers: int = 0,
        *,
        partition: Literal["hilbert", "file"] = "hilbert",
        weights: ArrayLike | None = None,
        ranks: ArrayLike | None = None,
    ) -> Mesh:
        """Shares an unstructured zone out among the ranks of its file. Collective.

        Each rank gets a run of cells along a Hilbert curve, or with `partition="file"` in the file's order.
        `weights` balances the runs by cost, and `ranks` gives each cell's rank instead. Either has a value for
        each cell in file order: rank 0 gives the first values, rank 1 the next ones, and so on.
        """
        with together(zone._ranks, "load"):
            if partition not in ("hilbert", "file") or (weights is not None and ranks is not None):
                raise ArgumentError("give one of partition='hilbert', partition='file', weights and ranks")
            method: str = partition
            shares: NDArray[Any] = np.empty(0)
            if weights is not None:
                method, shares = "weights", np.ascontiguousarray(weights, np.float64)
            if ranks is not None:
                method, shares = "ranks", counts(ranks, "ranks")
            return cls(NativeGrid.load(zone._ranks, *zone._at, "Mesh", ghost_layers, method, shares), zone._ranks)

    @classmethod
    def load_base(
        cls,
        base: Base,
        ghost_layers: int = 0,
        *,
        partition: Literal["hilbert", "file"] = "hilbert",
        weights: ArrayLike | None = None,
        ranks: ArrayLike | None = None,
    ) -> Mesh:
        """Like `load`, for all zones of a base, joined across their interfaces and periodic boundaries. Collective."""
        return cls.load(base, ghost_layers, partition=partition, weights=weights, ranks=ranks)

    @classmethod
    def new(
        cls,
        comm: Communicator,
        dimension: int,
        types: ArrayLike,
        vertices: ArrayLike,
        cell_ids: ArrayLike,
        vertex_ids: ArrayLike,
        coordinates: ArrayLike,
        *,
        offsets: ArrayLike | None = None,
        boundaries: Mapping[str, tuple[str, ArrayLike]] | None = None,
    ) -> tuple[Mesh, Integers]:
        """Makes a mesh of the cells that a solver holds, and gives each vertex's new local number. Collective.

        `types` is one element type, or one for each cell. `vertices` are positions in `vertex_ids`: a row for
        each cell, or flat with `offsets`. `coordinates` has a row for each of `vertex_ids`. `boundaries` gives,
        by name, a type such as "BCWall" and rows of a cell and one of its faces.
        """
        ranks = ranks_of(comm)
        with together(ranks, "new"):
            flat, ids = counts(vertices, "vertices"), [counts(cell_ids, "ids"), counts(vertex_ids, "ids")]
            count = len(ids[0])
            if offsets is None and count and np.shape(vertices) != (count, len(flat) // count):
                raise ArgumentError(f"vertices must have a row for each of the {count} cells, or come with offsets")
            ends = np.arange(count + 1) * (len(flat) // max(count, 1)) if offsets is None else offsets
            codes = np.ascontiguousarray(np.broadcast_to(type_codes(types), count))[:count]
            sides = [
                (name, kind, [(cell, face) for cell, face in counts(faces, "faces").reshape(-1, 2).tolist()])
                for name, (kind, faces) in (boundaries or {}).items()
            ]
            points = np.ascontiguousarray(coordinates, np.float64)
            if points.ndim > 1 and len(points) != len(ids[1]):
                raise ArgumentError(f"coordinates must have {len(ids[1])} rows, but have the shape {points.shape}")
            cells: list[NDArray[Any]] = [codes, counts(ends, "offsets"), flat]
            native, local_numbers = NativeGrid.of_cells(ranks, dimension, cells, ids, points, sides)
            return cls(native, ranks), local_numbers

    @property
    def cell_zones(self) -> Integers:
        """The position in `zones` of each local cell's zone."""
        return np.searchsorted([zone.cells.stop for zone in self.zones], self.cells.ids, side="right")

    @property
    def neighbours(self) -> dict[int, Integers]:
        """For each rank whose cells touch this one's, the local vertices that they share."""
        return dict(self._native.neighbours())

    def cell_faces(self, cell: int) -> list[list[int]]:
        """The local vertices at the corners of each face of a cell."""
        return self._native.cell_faces(cell)

    @collective
    def topology(self) -> Topology:
        """Lists each face and edge of the rank's own cells once, with its owner. Collective."""
        vertices, lists = self._native.topology()
        return Topology(vertices, [Entities(a, b, c, d, shared.reshape(-1, 3)) for a, b, c, d, shared in lists])

    @collective
    def save(self, base: Base, name: str) -> Zone:
        """Writes the mesh, with its boundaries, as a new zone. Collective."""
        return base.file.zone(self._native.save(*base._at, name)[0])

    @collective
    def save_base(self, base: Base) -> list[Zone]:
        """Writes all zones that `load_base` has loaded, with their interfaces. Collective."""
        return [base.file.zone(path) for path in self._native.save(*base._at, None)]
