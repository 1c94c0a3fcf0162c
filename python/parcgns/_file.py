"""Opens, creates and modifies files."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence

from . import _display, _native
from ._base import Base
from ._native import File as NativeFile
from ._native import Ranks
from ._node import Node
from ._ranks import Closable, Communicator, collective, ranks_of, together
from ._values import Options, Path, names_of, options_text
from ._zone import Zone


class File(Closable, Node):
    """An open file, and the node above its bases. `open`, `create` and `modify` make one.

    Leaving a `with` block closes it. That commits what was written, unless an exception discards it.
    """

    filename: str
    """The path that the file was opened by."""
    _native: NativeFile

    def __init__(self, native: NativeFile, ranks: Ranks, filename: str, has_communicator: bool) -> None:
        self._native, self._group, self.filename = native, ranks, filename
        self._has_communicator = has_communicator
        self._path, self._label = "/", "CGNSTree_t"

    # The file does not refer to itself, so it is closed as soon as nothing else does.
    @property
    def file(self) -> File:
        """The file itself."""
        return self

    @property
    def version(self) -> float:
        """The file's `CGNSLibraryVersion`."""
        return self._native.version()

    def bases(self) -> list[Base]:
        """The bases."""
        return self._find("bases")

    def base(self, name: str, cell_dimension: int | None = None, physical_dimension: int | None = None) -> Base:
        """The base of this name.

        With its dimensions, it is created if it is missing. That is collective.
        """
        if cell_dimension is None:
            found: Base = self._find("base", name)[0]
            return found
        with together(self._ranks, "base"):
            physical = cell_dimension if physical_dimension is None else physical_dimension
            added: Base = self._at_path(_native.add_base(self._native, name, cell_dimension, physical))
        return added

    def zones(self) -> list[Zone]:
        """The zones of all bases."""
        return [zone for base in self.bases() for zone in base.zones()]

    def zone(self, path: str) -> Zone:
        """A zone, by a path such as "Base/Wing"."""
        found: Zone = self._find("zone", path)[0]
        return found

    @collective
    def add_step(self, base: str, time: float, iteration: int | None, nodes: str | Sequence[str]) -> int:
        """Adds a step to a base's time series, and returns its index. Collective.

        `nodes` names the step's solutions, and its grid if the mesh moves.
        """
        return _native.add_step(self._native, base, time, iteration, names_of(nodes))

    @collective
    def add_convergence(self, owner: str, row: Mapping[str, float]) -> None:
        """Adds a row to the convergence history of the base or the zone at the path `owner`. Collective."""
        _native.add_history_row(self._native, owner, None, list(row.items()))

    @collective
    def add_probe_sample(self, base: str, probe: str, position: Sequence[float], row: Mapping[str, float]) -> None:
        """Adds a row to the samples of a probe. Collective."""
        _native.add_history_row(self._native, base, (probe, list(position)), list(row.items()))

    @collective
    def link_mesh(self, mesh: Path) -> None:
        """Gives this file the bases and zones of another, with links to their meshes. Collective."""
        _native.link_file(self._native, os.fsdecode(mesh), False)

    @collective
    def link_steps(self, other: Path) -> None:
        """Adds the steps of another file to this one's, as links. Collective."""
        _native.link_file(self._native, os.fsdecode(other), True)

    @collective
    def publish(self) -> None:
        """Commits what has been written so far, and keeps the file open. Collective."""
        self._native.publish()

    def discard(self) -> None:
        """Closes the file without committing, so the old file stays as it was. Collective."""
        if not self.closed:
            self._leave("has discarded the file")

    def _summary(self) -> str:
        zones = len(self.zones())
        return f"CGNS {self.version:g}, {zones:,} zone{'s' * (zones != 1)}"

    def __repr__(self) -> str:
        return f"<parcgns.{type(self).__name__} {self.filename!r}: {_display.summary(self)}>"


def begin(mode: str, path: Path, comm: Communicator, options: Options) -> File:
    """Opens a file in one of the modes of the compiled module."""
    ranks = ranks_of(comm)
    with together(ranks, "open"):
        filename = os.fsdecode(path)
        native = NativeFile(ranks, filename, mode, options_text(options))
    return File(native, ranks, filename, comm is not None)


def open(path: Path, comm: Communicator = None, *, options: Options = None) -> File:
    """Opens a CGNS file for reading. It reads the names and sizes of the nodes, and no large array.

    With an mpi4py communicator, all its ranks open the file together.
    """
    return begin("read", path, comm, options)


def create(path: Path, comm: Communicator = None, *, options: Options = None) -> File:
    """Begins a new file. It appears, whole, when it is closed, and then replaces any file of that name.

    `options` is a dict or a text, such as `{"compression": "deflate"}` or `"sync=off"`.
    """
    return begin("create", path, comm, options)


def modify(path: Path, comm: Communicator = None, *, options: Options = None) -> File:
    """Opens a file for changes. Readers see the old file until this one is closed, and then all the changes."""
    return begin("modify", path, comm, options)
