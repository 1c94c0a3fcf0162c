"""Bases, their families and their steps."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from . import _native, _values
from ._boundary import DataSet
from ._node import Node
from ._ranks import collective
from ._values import History, counts
from ._zone import Particles, Zone


@dataclass(frozen=True)
class Step:
    """A step of a time series. It serves wherever its index does."""

    index: int
    time: float | None
    iteration: int | None

    def __index__(self) -> int:
        return self.index


class HasFamilies(Node):
    """What bases and families share."""

    def families(self) -> list[Family]:
        """The families directly under this node."""
        return self._find("families")

    @collective
    def add_family(self, name: str, kind: str | None = None) -> Family:
        """Adds a family, with a type of boundary condition such as "BCWall" or without one. Collective."""
        added: Family = self._add("family", name, [] if kind is None else [kind])
        return added


class Family(HasFamilies, labels=["Family_t"]):
    """A name for a group of boundaries or zones."""

    @property
    def boundary_kind(self) -> str | None:
        """The type of boundary condition that it specifies, such as "BCWall"."""
        return next(iter(_native.words(*self._at, "kind")), None)

    def data_sets(self) -> list[DataSet]:
        """The sets of imposed values."""
        return self._find("data_sets")

    def _summary(self) -> str:
        return self.boundary_kind or self._label


class Base(HasFamilies, labels=["CGNSBase_t"]):
    """A case: zones, families and steps."""

    @property
    def cell_dimension(self) -> int:
        """3 for volumes, 2 for surfaces and 1 for lines."""
        return _native.base_dimensions(*self._at)[0]

    @property
    def physical_dimension(self) -> int:
        """The number of coordinates."""
        return _native.base_dimensions(*self._at)[1]

    def zones(self) -> list[Zone]:
        """The zones."""
        return self._find("zones")

    def zone(self, name: str) -> Zone:
        """The zone of this name."""
        found: Zone = self._find("zone", name)[0]
        return found

    def particle_zones(self) -> list[Particles]:
        """The zones of particles."""
        return self._find("particle_zones")

    def family(self, name: str) -> Family:
        """The family of this name or path."""
        found: Family = self._find("family", name)[0]
        return found

    def steps(self) -> list[Step]:
        """The steps of the time series. There are none in a steady case."""
        return [Step(*step) for step in _native.steps(*self._at, None)]

    def nearest_step(self, time: float) -> Step:
        """The step whose time is nearest to this one."""
        return Step(*_native.steps(*self._at, float(time))[0])

    def convergence(self) -> History | None:
        """The convergence history."""
        return next(iter(_values.histories(_native.histories(*self._at, False))), None)

    def probes(self) -> list[History]:
        """The samples of each probe."""
        return _values.histories(_native.histories(*self._at, True))

    @collective
    def structured_zone(self, name: str, vertices: Sequence[int]) -> Zone:
        """Creates a zone with these counts of vertices along i, j and k, or opens it if it exists. Collective."""
        added: Zone = self._at_path(_native.add_zone(*self._at, name, counts(vertices, "sizes").tolist(), None))
        return added

    @collective
    def unstructured_zone(self, name: str, vertices: int, cells: int) -> Zone:
        """Creates a zone with these counts over all ranks, or opens it if it exists. Collective."""
        vertices, cells = counts([vertices, cells], "sizes").tolist()
        added: Zone = self._at_path(_native.add_zone(*self._at, name, [vertices], cells))
        return added

    @collective
    def add_particle_zone(self, name: str, count: int) -> Particles:
        """Creates a zone of particles. Collective."""
        added: Particles = self._add("particle_zone", name, numbers=counts([count], "sizes").tolist())
        return added

    def _summary(self) -> str:
        zones, steps = len(_native.find(*self._at, "zones")), len(self.steps())
        in_time = f", {steps:,} step{'s' * (steps != 1)}" if steps else ""
        return f"{self.cell_dimension}-D, {zones:,} zone{'s' * (zones != 1)}{in_time}"
