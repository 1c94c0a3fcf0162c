"""The exceptions of parcgns. Each is a `parcgns.Error`, and also the built-in exception that fits it."""

import errno
import sys
import warnings
from types import FrameType


class Error(Exception):
    """Any failure of parcgns."""

    kind: str = "InvalidArgument"
    """The kind of error in the Rust library, such as "Checksum"."""
    file: str | None = None
    """The file that the error is about, if it is about one."""
    node: str | None = None
    """The path of the node that the error is about, if it is about one."""
    rank: int | None = None
    """The rank on which the call failed first, if that is known."""

    # KeyError would quote the message, and OSError would rebuild it.
    def __str__(self) -> str:
        return str(self.args[0]) if self.args else ""

    def __reduce__(self) -> tuple[object, ...]:
        of_system = {"errno": self.errno, "filename": self.filename} if isinstance(self, OSError) else {}
        return type(self), self.args, self.__dict__ | of_system


class MissingFileError(Error, FileNotFoundError):
    """The file, or its folder, does not exist."""


class MissingNodeError(Error, KeyError):
    """The file has no such node."""


class ArgumentError(Error, ValueError):
    """An argument or an option cannot be used, or the handle's file has been closed."""


class InvalidNodeError(Error, ValueError):
    """A node of a file or of a tree does not hold what it must."""


class ExistsError(Error, ValueError):
    """The name is taken, or the array has its values already."""


class StorageError(Error, OSError):
    """The system cannot read or write the file, or the file was replaced while it was open."""


class AccessError(StorageError, PermissionError):
    """The system denies access to the file."""


class BusyError(StorageError, BlockingIOError):
    """Another writer has the file open."""


class DamagedError(StorageError):
    """The file is not CGNS, is cut short, or fails a checksum."""


class BrokenLinkError(StorageError):
    """A link leads to a file or to a node that is missing."""


class MismatchError(Error, RuntimeError):
    """The ranks have made different calls, or one of them has failed or left."""


class UnsupportedError(Error, NotImplementedError):
    """This build, or the file's format, cannot do that."""


class CGNSWarning(UserWarning):
    """Something that did not stop a call, but may be a mistake."""


_CLASSES: dict[str, type[Error]] = {
    "NotFound": MissingNodeError,
    "AlreadyExists": ExistsError,
    "NotCgns": DamagedError,
    "Damaged": DamagedError,
    "Checksum": DamagedError,
    "BrokenLink": BrokenLinkError,
    "InvalidNode": InvalidNodeError,
    "Mismatch": MismatchError,
    "Unsupported": UnsupportedError,
    "Io": StorageError,
    "Changed": StorageError,
    "Busy": BusyError,
}


def _of_kind(
    kind: str,
    message: str,
    file: str | None = None,
    node: str | None = None,
    rank: int | None = None,
    os_code: int | None = None,
) -> Error:
    """The exception for an error of the Rust library."""
    chosen = _CLASSES.get(kind, ArgumentError)
    if kind == "NotFound" and os_code is not None:
        chosen = MissingFileError
    elif kind == "Io" and os_code in (errno.EACCES, errno.EPERM):
        chosen = AccessError
    error = chosen(message)
    error.kind, error.file, error.node, error.rank = kind, file, node, rank
    if isinstance(error, OSError):
        error.errno, error.filename = os_code, file
    return error


def _warn(message: str) -> None:
    """Warns at the line of the program that called parcgns."""
    level = 1
    frame: FrameType | None = sys._getframe()
    while frame and frame.f_globals.get("__name__", "").partition(".")[0] in ("parcgns", "contextlib"):
        level, frame = level + 1, frame.f_back
    warnings.warn(message, CGNSWarning, stacklevel=level)
