"""Any node of an open file."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from . import _display, _native
from ._ranks import Unpicklable, collective
from ._values import Link, Path, Tree
from .errors import ArgumentError, MissingNodeError

if TYPE_CHECKING:
    from ._fields import Fields
    from ._file import File

_CLASS_OF_LABEL: dict[str, type[Node]] = {}


class ArrayKey(NamedTuple):
    """How the compiled module finds an array: a node, what is asked of it, and the names of fields."""

    path: str
    role: str
    names: list[str]


class Node(Unpicklable):
    """A node of an open file. `node["Flow/Density"]` finds a node under it, and iterating gives its children.

    A handle holds no values, and can be used until its file is closed. Links are followed.
    """

    def __init_subclass__(cls, labels: Sequence[str] = ()) -> None:
        _CLASS_OF_LABEL.update(dict.fromkeys(labels, cls))

    def __init__(self, file: File, facts: _native.NodeFacts) -> None:
        self._owner = file
        self._path = facts["path"]
        self._label = facts["label"]

    @property
    def file(self) -> File:
        """The file that the node is in."""
        return self._owner

    @property
    def _ranks(self) -> _native.Ranks:
        return self.file._ranks

    @property
    def _at(self) -> tuple[_native.File, str]:
        return self.file._native, self._path

    @property
    def name(self) -> str:
        """The name in its parent."""
        return self._path.rpartition("/")[2]

    @property
    def path(self) -> str:
        """The path along which the node was reached, such as "/Base/Wing"."""
        return self._path

    @property
    def label(self) -> str:
        """The kind of node, such as "Zone_t"."""
        return self._label

    @property
    def link(self) -> Link | None:
        """Where the node points, if it is a link."""
        siblings = _native.children(self.file._native, self._path.rpartition("/")[0])
        link = next((facts["link"] for facts in siblings if facts["path"] == self._path), None)
        return Link(*link) if link else None

    @property
    def value(self) -> Any:
        """All the node's own values as a NumPy array, or None if it has none. Local."""
        facts = _native.describe_node(*self._at)
        return self._array(self._path, "values")[...] if facts["dtype"] else None

    def text(self) -> str:
        """The node's values as text. Local."""
        return _native.words(*self._at, "text")[0]

    def children(self) -> list[Node]:
        """The children, in file order. A broken link is listed, and raises when it is used."""
        return [self._handle(facts) for facts in _native.children(*self._at)]

    def child(self, path: str) -> Any:
        """A child, or a deeper node by a path such as "Flow/Density". Its class depends on its label."""
        if not isinstance(path, str):
            raise TypeError(f"a child of {self._path} is found by its name, not by {type(path).__name__}")
        return self._handle(_native.describe_node(self.file._native, f"{self._path}/{path}"))

    def __getitem__(self, path: str) -> Any:
        return self.child(path)

    def __contains__(self, path: str) -> bool:
        try:
            self.child(path)
        except MissingNodeError:
            return False
        return True

    def __iter__(self) -> Iterator[Any]:
        return iter(self.children())

    def descriptors(self) -> dict[str, str]:
        """The text of each `Descriptor_t` child, by its name."""
        words = _native.words(*self._at, "descriptors")
        return dict(zip(words[::2], words[1::2], strict=True))

    def family_names(self) -> list[str]:
        """The families that the node belongs to."""
        return _native.words(*self._at, "family_names")

    def user_data(self) -> list[Fields]:
        """The `UserDefinedData_t` children."""
        return self._find("user_data")

    def load(self, *, max_size: int | None = None, links: Literal["follow", "keep"] = "follow") -> Tree:
        """This node with all under it, as `[name, value, children, label]`. Local. See `parcgns.load`."""
        return self._load("", max_size, links, is_distributed=False)

    @collective
    def add(self, *nodes: Tree) -> None:
        """Adds children that are given as `[name, value, children, label]`, with all under them. Collective."""
        _native.add_trees(*self._at, nodes, self.file._has_communicator)

    @collective
    def add_descriptor(self, name: str, text: str) -> None:
        """Adds a text. Collective."""
        _native.add_child(*self._at, "descriptor", name, [text])

    @collective
    def add_family_name(self, family: str) -> None:
        """Puts the node into a family. Collective."""
        _native.add_child(*self._at, "family_name", family)

    @collective
    def add_user_data(self, name: str) -> Fields:
        """Adds a group for arrays of any size. Collective."""
        added: Fields = self._add("user_data", name)
        return added

    @collective
    def add_link(self, name: str, file: Path | None, path: str) -> None:
        """Adds a link to `path` in another file, or in this one if `file` is None. Collective."""
        link = Link(file, path)  # type: ignore[arg-type]
        _native.add_child(*self._at, "link", name, [link.path, link.file] if link.file else [link.path])

    @collective
    def remove(self, name: str) -> None:
        """Removes a child, with all under it. Collective."""
        _native.add_child(*self._at, "remove", name)

    def _handle(self, facts: _native.NodeFacts) -> Any:
        is_array = facts["dtype"] is not None and facts["label"] in ("DataArray_t", "IndexArray_t")
        if is_array:
            return self._array(facts["path"], "values")
        return _CLASS_OF_LABEL.get(facts["label"], Node)(self.file, facts)

    def _array(self, path: str, role: str, names: Sequence[str] = ()) -> Any:
        """An `Array`, or None if the node may lack that array and does."""
        from ._array import Array

        key = ArrayKey(path, role, list(names))
        facts = _native.describe_array(self.file._native, key)
        return None if facts is None else Array(self.file, key, facts)

    def _find(self, query: str, name: str = "", step: int | None = None) -> list[Any]:
        return [self._handle(facts) for facts in _native.find(*self._at, query, name, step)]

    def _at_path(self, path: str) -> Any:
        return self._handle(_native.describe_node(self.file._native, path))

    def _add(self, call: str, name: str, *arguments: Any, **named: Any) -> Any:
        return self._at_path(_native.add_child(*self._at, call, name, *arguments, **named))

    def _load(self, subtree: str, max_size: int | None, links: str, *, is_distributed: bool) -> Tree:
        if links not in ("follow", "keep"):
            raise ArgumentError(f"links must be 'follow' or 'keep', not {links!r}")
        if max_size is not None and max_size < 0:
            raise ArgumentError(f"max_size is a count of values, so it cannot be {max_size}")
        tree = _native.load_tree(*self._at, subtree, max_size, links == "keep", is_distributed)
        if self._path == "/":
            tree[0], tree[1], tree[3] = "CGNSTree", None, "CGNSTree_t"
        return tree

    def _summary(self) -> str:
        return self._label

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Node) and type(other) is type(self) and other._at == self._at

    def __hash__(self) -> int:
        return hash(self._at)

    def __repr__(self) -> str:
        return f"<parcgns.{type(self).__name__} {self._path!r}: {_display.summary(self)}>"

    def _repr_html_(self) -> str:
        return _display.html(self)
