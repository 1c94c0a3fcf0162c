"""Structured zones, cut into a box for each rank."""

from __future__ import annotations

from functools import cached_property
from math import prod
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._base import Base
from .._native import Grid as NativeGrid
from .._native import Ranks
from .._ranks import collective, together
from .._values import Integers, PointRange
from .._zone import Zone
from ._distribution import Values
from ._grid import Grid


class Box(NamedTuple):
    """The cells or the vertices that a rank has of one zone. Indices count from 0."""

    owned: tuple[range, ...]
    """The indices of those that it owns."""
    local: tuple[range, ...]
    """The indices of all, ghosts included."""
    numbers: range
    """Their local numbers, with i fastest."""

    def view(self, values: NDArray[Any]) -> NDArray[Any]:
        """The rows of `values` that belong to this box, with an axis for each of i, j and k. It is no copy."""
        shape = [len(axis) for axis in self.local]
        rows = values[self.numbers.start : self.numbers.stop].reshape(*shape[::-1], *values.shape[1:])
        return rows.transpose(*reversed(range(len(shape))), *range(len(shape), rows.ndim))

    @property
    def inside(self) -> tuple[slice, ...]:
        """The index that takes the owned part out of a `view`."""
        pairs = zip(self.owned, self.local, strict=True)
        return tuple(slice(own.start - local.start, own.stop - local.start) for own, local in pairs)


class Subblock(NamedTuple):
    """A rank's part of one zone."""

    zone: int
    """The position of the zone in the grid's `zones`."""
    cells: Box
    vertices: Box


class Interface(NamedTuple):
    """A one-to-one interface, cut to a rank's box."""

    name: str
    donor: str
    range: PointRange
    donor_range: PointRange
    transform: tuple[int, ...]


def _box(owned: list[tuple[int, int]], local: list[tuple[int, int]], first: int) -> Box:
    ranges = tuple(range(*axis) for axis in local)
    return Box(tuple(range(*axis) for axis in owned), ranges, range(first, first + prod(map(len, ranges))))


class StructuredGrid(Grid):
    """What one block and many share."""

    cells: Values
    """Moves values on cells."""
    vertices: Values
    """Moves values on vertices."""
    subblocks: list[Subblock]
    """This rank's boxes. It has at most one of each zone."""

    def __init__(self, native: NativeGrid, ranks: Ranks) -> None:
        super().__init__(native, ranks)
        names = [zone.name for zone in self.zones]
        self.cells = Values(native.distribution("CellCenter", None), ranks, names)
        self.vertices = Values(native.distribution("Vertex", None), ranks, names)
        self.subblocks = [Subblock(zone, _box(*cells), _box(*vertices)) for zone, (cells, vertices) in native.boxes()]


class MultiBlock(StructuredGrid):
    """All structured zones of a base, with ghost layers across their interfaces."""

    @classmethod
    def load(cls, base: Base, ghost_layers: int = 0) -> MultiBlock:
        """Cuts the zones into balanced boxes, for the ranks of their file. Collective."""
        with together(base._ranks, "load"):
            native = NativeGrid.load(base._ranks, *base._at, "MultiBlock", ghost_layers, "", np.empty(0))
            return cls(native, base._ranks)

    @cached_property
    def cell_ids(self) -> Integers:
        """The position in the file of each local cell. It is -1 for a ghost beyond a boundary."""
        return self._native.cell_ids()

    @collective
    def save_base(self, base: Base) -> list[Zone]:
        """Writes all zones, with their boundaries and interfaces. Collective."""
        return [base.file.zone(path) for path in self._native.save(*base._at, None)]


class Block(StructuredGrid):
    """One structured zone. The ghost layers end at its edges."""

    @classmethod
    def load(cls, zone: Zone, ghost_layers: int = 0) -> Block:
        """Cuts the zone into one box for each rank of its file. Collective."""
        with together(zone._ranks, "load"):
            return cls(NativeGrid.load(zone._ranks, *zone._at, "Block", ghost_layers, "", np.empty(0)), zone._ranks)

    @cached_property
    def interfaces(self) -> list[Interface]:
        """The one-to-one interfaces that touch this rank's box."""
        return [
            Interface(name, donor, PointRange(*corners[:2]), PointRange(*corners[2:]), tuple(transform))
            for name, donor, corners, transform in self._native.interfaces()
        ]
