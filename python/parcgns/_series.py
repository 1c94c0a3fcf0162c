"""A series of checkpoints."""

from __future__ import annotations

import os
import weakref
from collections.abc import Mapping, Sequence

from ._file import File
from ._native import File as NativeFile
from ._native import Ranks
from ._native import Series as NativeSeries
from ._ranks import Closable, Communicator, collective, ranks_of, together
from ._values import Options, Path, options_text
from .errors import ArgumentError, _warn


class Checkpoint(File):
    """The step that a run goes on from, open for reading."""

    time: float
    iteration: int


class Entry(File):
    """The mesh or a step of a series, while it is being written."""

    def __init__(self, series: Series, native: NativeFile) -> None:
        super().__init__(native, series._ranks, series.filename, series._has_communicator)
        self._series = series

    def _close(self) -> None:
        self._series._native.commit(self._native)

    def __del__(self) -> None:
        if not self.closed:
            _warn(f"{self.filename}: a mesh or a step was never closed, so it is discarded; use a `with` block")

    def publish(self) -> None:
        """A series cannot publish a part of a step."""
        raise ArgumentError(f"{self.filename}: a step of a series appears only whole, when it is closed")


class Series(Closable):
    """Checkpoints over time: a file for each step, and at `path` a file of links that viewers open.

        with parcgns.Series("run.cgns", comm, keep_last=3) as series:
            with series.write_mesh() as out: ...
            with series.add_step(time, iteration) as out: ...

    All its calls are collective. With `keep_last`, older steps are removed.
    """

    filename: str
    _native: NativeSeries

    def __init__(
        self, path: Path, comm: Communicator = None, *, keep_last: int | None = None, options: Options = None
    ) -> None:
        self._group: Ranks = ranks_of(comm)
        self._has_communicator = comm is not None
        self._entry: weakref.ref[Entry] | None = None
        with together(self._ranks, "open"):
            self.filename = os.fsdecode(path)
            self._native = NativeSeries(self._ranks, self.filename, options_text(options), keep_last or 0)

    @collective
    def iterations(self) -> list[int]:
        """The iteration of each step."""
        return self._native.iterations()

    @collective
    def restart(self, iteration: int | None = None) -> Checkpoint | None:
        """Opens the latest step that is whole, or the step at `iteration`. It is None if there is no step.

        The next step that is added replaces any that are later than this one.
        """
        self._check_no_entry()
        found = self._native.restart(iteration)
        if found is None:
            return None
        checkpoint = Checkpoint(found[0], self._ranks, self.filename, self._has_communicator)
        checkpoint.time, checkpoint.iteration = found[1:]
        return checkpoint

    @collective
    def write_mesh(self) -> File:
        """Begins the file of the mesh that the next steps share. Use it in a `with` block."""
        return self._begin(None)

    def link_mesh(self, mesh: Path) -> None:
        """Makes the next steps share the mesh of another file."""
        with self.write_mesh() as out:
            out.link_mesh(mesh)

    @collective
    def add_step(self, time: float, iteration: int) -> File:
        """Begins a step, as a file that has the mesh's zones already. Use it in a `with` block."""
        return self._begin((time, iteration))

    @collective
    def add_convergence(self, owner: str, row: Mapping[str, float]) -> None:
        """Adds a row to the convergence history of a base or a zone. The next step stores it."""
        self._native.add_history_row(owner, None, list(row.items()))

    @collective
    def add_probe_sample(self, base: str, probe: str, position: Sequence[float], row: Mapping[str, float]) -> None:
        """Adds a row to the samples of a probe. The next step stores it."""
        self._native.add_history_row(base, (probe, list(position)), list(row.items()))

    @collective
    def wait(self) -> None:
        """Returns once the last step is safe, if it is being written in the background."""
        self._native.wait()

    def _check_no_entry(self) -> None:
        entry = self._entry() if self._entry else None
        if entry is not None and not entry.closed:
            raise ArgumentError(f"{self.filename}: a mesh or a step is still being written; close it first")

    def _begin(self, step: tuple[float, int] | None) -> File:
        self._check_no_entry()
        entry = Entry(self, self._native.begin(step))
        self._entry = weakref.ref(entry)
        return entry

    def __repr__(self) -> str:
        return f"<parcgns.Series {self.filename!r}{': closed' * self.closed}>"
