"""The values that nodes hold, and how Python's become them."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .errors import ArgumentError

Tree: TypeAlias = list[Any]
"""A node of the standard CGNS/Python tree: `[name, value, children, label]`."""

Path: TypeAlias = str | bytes | os.PathLike[str] | os.PathLike[bytes]
Options: TypeAlias = str | Mapping[str, object] | None
Integers: TypeAlias = NDArray[np.int64]
Reals: TypeAlias = NDArray[np.float64]

NAME_WIDTH = 32


@dataclass(frozen=True)
class Link:
    """Where a link points. In a tree, it is the value of a node that is a link."""

    file: str | None
    """The name of the other file, or None for a link within the file."""
    path: str
    """The path of the target, such as "/Base/Wing/GridCoordinates"."""

    def __post_init__(self) -> None:
        if self.file is not None:
            object.__setattr__(self, "file", os.fsdecode(self.file))


@dataclass(frozen=True)
class Unloaded:
    """Stands for an array that `load` has left out. A tree that has one cannot be saved."""

    shape: tuple[int, ...]
    dtype: np.dtype[Any]


class PointRange(NamedTuple):
    """A box of points, by its two corners. Indices count from 1, and both corners belong to it."""

    begin: Sequence[int]
    end: Sequence[int]


Points: TypeAlias = PointRange | range | ArrayLike
"""A `PointRange`, a `range` of numbers, or a list of numbers or of (i, j, k). All count from 1."""


@dataclass(frozen=True)
class History:
    """A table with a row for each iteration: a convergence history, or the samples of a probe."""

    name: str
    position: tuple[float, ...]
    """Where a probe is."""
    columns: dict[str, Reals]


def numbers(values: ArrayLike) -> NDArray[Any]:
    """The same values in a type of CGNS. They are copied only if Rust cannot view them as they are."""
    if isinstance(values, np.ma.MaskedArray) and np.ma.getmaskarray(values).any():
        raise ArgumentError("the array has masked values, which CGNS cannot store; fill them first")
    array = np.asarray(values)
    kind, size = array.dtype.kind, array.dtype.itemsize
    wanted = array.dtype.newbyteorder("=")
    if kind == "b" or (kind, size) in (("i", 1), ("i", 2), ("u", 2)):
        wanted = np.dtype(np.int32)
    elif (kind, size) == ("f", 2):
        wanted = np.dtype(np.float32)
    elif wanted.str[1:] not in ("i4", "i8", "u1", "u4", "u8", "f4", "f8", "c8", "c16", "S1"):
        found = f"the dtype {array.dtype}" if isinstance(values, np.ndarray) else f"a {type(values).__name__}"
        raise ArgumentError(f"expected integers, or real or complex numbers of up to 64 bits, but got {found}")
    is_regular = array.size > 0 and array.flags.aligned and all(stride % size == 0 for stride in array.strides)
    return array.astype(wanted, copy=not is_regular)


def integers(values: ArrayLike, what: str) -> NDArray[Any]:
    """The values as int32 or int64, in C order."""
    array = numbers(values)
    if array.size and array.dtype.kind not in "iu":
        raise ArgumentError(f"{what} must be integers, but have the dtype {array.dtype}")
    return np.ascontiguousarray(array, np.int32 if array.dtype == np.int32 else np.int64)


def counts(values: ArrayLike, what: str) -> NDArray[np.uint64]:
    """The values as a flat array of numbers that are not negative."""
    array = integers(values, what).ravel()
    if array.size and array.min() < 0:
        raise ArgumentError(f"{what} cannot be negative")
    return array.astype(np.uint64)


def storable(value: Any) -> NDArray[Any]:
    """The array that stands for the value of a node in a tree."""
    if isinstance(value, Unloaded):
        raise ArgumentError("its array was left out when the tree was loaded; give it values, or remove the node")
    if isinstance(value, str | bytes):
        return np.frombuffer(value.encode() if isinstance(value, str) else value, "S1")
    array = np.asarray(value)
    if array.dtype.kind in "UT" or (array.dtype.kind == "S" and array.dtype.itemsize != 1):
        return _characters(value, array)
    array = np.atleast_1d(numbers(value))
    # Python's integers have no width, and most readers expect 32 bits.
    is_plain = isinstance(value, int | list | tuple | range)
    if is_plain and array.dtype == np.int64 and np.array_equal(array, array.astype(np.int32)):
        return array.astype(np.int32)
    return array


def _characters(value: Any, texts: NDArray[Any]) -> NDArray[Any]:
    """Texts become a table with a column for each, padded with blanks, as CGNS stores names."""
    if not all(isinstance(text, str | bytes) for text in np.asarray(value, object).flat):
        raise ArgumentError("expected numbers or texts, but got a list of both")
    encoded = [text.encode() if isinstance(text, str) else bytes(text) for text in texts.ravel("F")]
    if texts.ndim == 0:
        return np.frombuffer(encoded[0], "S1")
    if isinstance(value, np.ndarray) and texts.dtype.str[1:] == "U1" and all(len(text) <= 1 for text in encoded):
        return texts.astype("S1")
    width = max([NAME_WIDTH, *map(len, encoded)])
    table = np.frombuffer(b"".join(text.ljust(width) for text in encoded), "S1")
    return table.reshape((width, *texts.shape), order="F")


def corners(points: PointRange | range) -> tuple[list[int], list[int]]:
    """The two corners of a range."""
    if isinstance(points, range):
        return [points.start], [points.stop - 1]
    begin, end = (integers(corner, "the corners of a range").ravel().tolist() for corner in points)
    return begin, end


def point_set(points: Points) -> tuple[list[int], list[int]] | Integers:
    """The corners of a range, or else a list."""
    if isinstance(points, PointRange) or (isinstance(points, range) and points.step == 1 and points):
        return corners(points)
    return integers(points, "points").astype(np.int64, copy=False)


def names_of(names: str | Sequence[str]) -> list[str]:
    """One name, or several."""
    return [names] if isinstance(names, str) else list(names)


def options_text(options: Options) -> str:
    """Options in the form of PARCGNS_OPTIONS."""
    if options is None or isinstance(options, str):
        return options or ""
    words = {name: ("on" if value else "off") if isinstance(value, bool) else value for name, value in options.items()}
    return ",".join(f"{name}={value}" for name, value in words.items())


def histories(found: list[tuple[str, list[float], list[tuple[str, list[float]]]]]) -> list[History]:
    """The tables that the compiled module gives."""
    return [
        History(name, tuple(position), {column: np.array(values) for column, values in columns})
        for name, position, columns in found
    ]
