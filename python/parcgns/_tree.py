"""The standard CGNS/Python tree, `[name, value, children, label]`."""

from typing import Literal

from . import _native
from ._file import begin
from ._ranks import Communicator, together
from ._values import Options, Path, Tree
from .errors import _of_kind


def load(
    path: Path,
    comm: Communicator = None,
    *,
    subtree: str | None = None,
    max_size: int | None = None,
    links: Literal["follow", "keep"] = "follow",
    options: Options = None,
) -> Tree:
    """Reads a file as a tree of `[name, value, children, label]`, whose arrays are in Fortran order.

    subtree: a path such as "Base/Wing". Only that node is loaded, with its ancestors and all under it.
    max_size: a data array or a list of points that has more values is left out, and is an `Unloaded`.
    links: "follow" puts each link's target in its place. "keep" gives the node a `Link` as its value,
        which a broken link always gets.
    comm: an mpi4py communicator. Each rank then gets its share of the arrays, by Maia's convention.
    """
    with begin("read", path, comm, options) as file, together(file._ranks, "load"):
        return file._load(subtree or "", max_size, links, is_distributed=comm is not None)


def save(path: Path, tree: Tree, comm: Communicator = None, *, options: Options = None) -> None:
    """Writes a tree of `[name, value, children, label]`. The file appears whole, or the old one stays.

    An array is saved by its indices, whatever its order in memory. With an mpi4py communicator, each rank
    gives its share of a distributed tree.
    """
    with begin("create empty", path, comm, options) as file, together(file._ranks, "save"):
        _native.add_trees(*file._at, _children_of_root(tree), comm is not None)


def _children_of_root(tree: object) -> object:
    expected = "a tree must be a list ['CGNSTree', None, children, 'CGNSTree_t']"
    if not isinstance(tree, list | tuple):
        fault = f"is of the type {type(tree).__name__}"
    elif len(tree) != 4:
        fault = f"has {len(tree)} items"
    elif not isinstance(tree[0], str):
        fault = f"has a name of the type {type(tree[0]).__name__}"
    elif not isinstance(tree[3], str) or tree[3] not in ("CGNSTree_t", "Root Node of HDF5 File"):
        fault = f"is labelled {tree[3]!r:.60}"
    elif tree[1] is not None:
        fault = "has a value"
    else:
        return tree[2]
    raise _of_kind("InvalidNode", f"the root {fault}, but {expected}", node="/")
