"""Makes a call that fails on one rank fail on all, also where the failure is Python's."""

import functools
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import TracebackType
from typing import Any, Concatenate, NoReturn, ParamSpec, Protocol, TypeAlias, TypeVar

from ._native import File, Ranks, Series
from .errors import ArgumentError, Error

Communicator: TypeAlias = Any
"""An mpi4py intra-communicator, or None for this process alone."""

SECONDS_BEFORE_COMPLAINT = 5
_ALONE = Ranks(None)


def ranks_of(comm: Communicator) -> Ranks:
    """Collective, the first time that a communicator is used."""
    if comm is None:
        return _ALONE
    mpi = sys.modules.get("mpi4py.MPI")
    if mpi is None or not isinstance(comm, mpi.Comm):
        raise TypeError(f"comm must be an mpi4py communicator or None, not {type(comm).__name__}")
    if not mpi.Is_initialized() or mpi.Is_finalized():
        raise ArgumentError("MPI is not running")
    if comm == mpi.COMM_NULL:
        raise ArgumentError("comm is MPI.COMM_NULL, or has been freed")
    return Ranks(comm.py2f())


def _describe(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}".encode(errors="replace").decode()


@contextmanager
def together(ranks: Ranks, call: str) -> Iterator[None]:
    """The body raises on all ranks, or on none."""
    if ranks.size == 1:
        yield
        return
    try:
        yield
    except BaseException as error:
        if not getattr(error, "_is_known_to_all_ranks", False):
            # This takes the place of the others' next agreement, which is in this call at the latest.
            if isinstance(error, Error):
                ranks.fail(error.kind, _describe(error).partition(": ")[2])
            else:
                ranks.fail("Mismatch", f"{call} raised {_describe(error)}")
            error._is_known_to_all_ranks = True  # type: ignore[attr-defined]
        raise
    ranks.succeed(call)


class HasRanks(Protocol):
    @property
    def _ranks(self) -> Ranks: ...


Owner = TypeVar("Owner", bound=HasRanks)
Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


def collective(
    method: Callable[Concatenate[Owner, Arguments], Result],
) -> Callable[Concatenate[Owner, Arguments], Result]:
    """Marks a method that all ranks call."""

    @functools.wraps(method)
    def on_all_ranks(self: Owner, /, *arguments: Arguments.args, **named: Arguments.kwargs) -> Result:
        with together(self._ranks, method.__name__):
            return method(self, *arguments, **named)

    return on_all_ranks


class Unpicklable:
    """What lives in one process only."""

    def __reduce__(self) -> NoReturn:
        raise TypeError(f"a parcgns {type(self).__name__} cannot be pickled or copied; pass paths, arrays or trees")


Self = TypeVar("Self", bound="Closable")


class Closable(Unpicklable):
    """What a `with` block closes. Each rank either closes it with the others, or leaves it."""

    _group: Ranks
    _native: File | Series

    @property
    def _ranks(self) -> Ranks:
        return self._group

    def _close(self) -> None:
        self._native.close()

    @property
    def closed(self) -> bool:
        """Whether it has been closed or discarded."""
        return not self._native.is_open

    def close(self) -> None:
        """Closes it, and commits what has been written. Closing it again does nothing. Collective."""
        if self.closed:
            return
        try:
            with together(self._ranks, "close"):
                self._close()
        except BaseException as error:
            self._leave(f"could not close the file, because of {_describe(error)}")
            raise

    def _leave(self, event: str) -> None:
        """Discards it. The other ranks' calls then fail, until they have left too."""
        self._native.discard()
        if self._ranks.size == 1:
            return
        message = f"rank {self._ranks.rank} {event}"
        # If the others are stuck in a call of their own, no traceback would ever say why.
        line = f"parcgns: {message}, and waits for the other ranks to make their next call\n"
        complaint = threading.Timer(SECONDS_BEFORE_COMPLAINT, sys.stderr.write, [line])
        complaint.start()
        self._ranks.leave(message)
        complaint.cancel()

    def __enter__(self: Self) -> Self:
        if self.closed:
            raise ArgumentError(f"{self!r} cannot be used again")
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        if error is None:
            self.close()
        elif not self.closed:
            self._leave(f"has left its `with` block, because of {_describe(error)}")
