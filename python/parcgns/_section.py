"""Sections of elements."""

import enum
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._array import Array, share_of
from ._node import Node
from ._ranks import collective
from ._values import Integers, integers
from .errors import ArgumentError

if TYPE_CHECKING:

    class _Members(enum.EnumMeta):
        def __getattr__(cls, name: str) -> "ElementType": ...

    class ElementType(enum.IntEnum, metaclass=_Members): ...
else:
    ElementType = enum.IntEnum("ElementType", [(name, code) for name, code, _, _ in _native.element_facts()])
    ElementType.__doc__ = "The codes of the element types, such as `ElementType.HEXA_8`."


def type_name(element_type: str | int) -> str:
    """The name of a type that is given by its name or its code."""
    return element_type if isinstance(element_type, str) else ElementType(element_type).name


def type_codes(types: object) -> NDArray[np.uint8]:
    """The codes of types that are given by their names or their codes."""
    given = np.asarray(types).ravel()
    try:
        if given.dtype.kind == "U":
            names, places = np.unique(given, return_inverse=True)
            return np.array([ElementType[name] for name in names.tolist()], np.uint8)[places]
        codes = integers(given, "element types")
        for code in np.unique(codes).tolist():
            ElementType(code)
    except (KeyError, ValueError) as error:
        raise ArgumentError(f"types must be names or codes of element types, such as 'TRI_3': {error}") from None
    return codes.astype(np.uint8)


@dataclass(frozen=True, eq=False)
class Elements:
    """Elements of any kind. Element `k` has the vertices `vertices[offsets[k]:offsets[k + 1]]`.

    Iterating gives each element's type and vertices.
    """

    types: NDArray[np.uint8]
    """The `ElementType` of each."""
    offsets: Integers
    vertices: Integers
    """Vertex numbers, which count from 1. A polyhedron has the signed element numbers of its faces."""
    numbers: range
    """The element numbers, which count from 1 through all sections of the zone."""

    def __len__(self) -> int:
        return len(self.types)

    def __iter__(self) -> Iterator[tuple[ElementType, Integers]]:
        for code, start, end in zip(self.types.tolist(), self.offsets[:-1], self.offsets[1:], strict=True):
            yield ElementType(code), self.vertices[start:end]


class Section(Node, labels=["Elements_t"]):
    """A section of the elements of an unstructured zone."""

    @property
    def element_type(self) -> str:
        """Such as "HEXA_8", "MIXED" or "NGON_n"."""
        return _native.describe_section(*self._at)[0]

    @property
    def numbers(self) -> range:
        """The element numbers, which count from 1 through all sections of the zone."""
        _, first, count = _native.describe_section(*self._at)
        return range(first, first + count)

    def __len__(self) -> int:
        return len(self.numbers)

    def connectivity(self) -> Array:
        """The vertex numbers, with a row for each element. It raises unless all are of one size."""
        array: Array = self._array(self._path, "connectivity")
        return array

    def parents(self) -> Array | None:
        """The two cells beside each face, if the file has them."""
        array: Array | None = self._array(self._path, "parents")
        return array

    def parent_faces(self) -> Array | None:
        """Which face of each of those cells it is, if the file has that."""
        array: Array | None = self._array(self._path, "parent faces")
        return array

    def read(self, share: range | None = None) -> Elements:
        """All the elements, or those at a range of positions, in whatever layout they are stored. Local."""
        return self._read(range(len(self)) if share is None else share, is_collective=False)

    @collective
    def read_part(self, share: range | None = None) -> Elements:
        """This rank's even share of the elements, or the range that it asks for. Collective."""
        return self._read(share, is_collective=True)

    def _read(self, share: range | None, *, is_collective: bool) -> Elements:
        numbers = self.numbers
        share = share_of(share, len(numbers), self._ranks)
        types, offsets, vertices = _native.read_elements(*self._at, (share.start, share.stop), is_collective)
        return Elements(types, offsets, vertices, numbers[share.start : share.stop])

    def _summary(self) -> str:
        return f"{len(self):,} {self.element_type}"
