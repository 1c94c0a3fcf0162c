"""Copies a CGNS file in each of the spellings that HDF5 allows: respell.py SOURCE FOLDER [narrow].

It also writes two groups with very many children, unless `narrow` is given.
"""

import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import h5py
import numpy as np

Shape = tuple[int, ...]


@dataclass
class Spelling:
    file: dict[str, Any] = field(default_factory=dict)
    dataset: Callable[[Shape], dict[str, Any]] = lambda shape: {}
    text: Callable[[str], Any] = lambda text: np.array(text, "S33")
    tracked: bool = False
    swapped: bool = False
    unreversed: bool = False
    # Entries that are created and deleted again, and attributes that make storage dense.
    clutter: int = 0


def thirds(shape: Shape) -> Shape:
    return tuple(size // 3 + 1 if size > 1 else 1 for size in shape)


LATEST = {"libver": "latest"}
SPELLINGS = {
    "superblock-0": Spelling(file={"libver": "earliest"}),
    "superblock-2": Spelling(file={"libver": ("v108", "v108")}, tracked=True),
    "superblock-3": Spelling(file=LATEST),
    "user-block": Spelling(file={"userblock_size": 2048}),
    "user-block-chunked": Spelling(file={"userblock_size": 512, **LATEST}, dataset=lambda shape: {"chunks": thirds(shape)}),
    "variable-strings": Spelling(text=str),
    "short-strings": Spelling(text=lambda text: np.array([text], "S")),
    "byte-arrays": Spelling(text=lambda text: np.frombuffer(text.encode() + b"\0junk", "i1")),
    "big-endian-deflated": Spelling(swapped=True, dataset=lambda shape: {"chunks": thirds(shape), "compression": "gzip", "shuffle": True}),
    "single-chunk": Spelling(file=LATEST, dataset=lambda shape: {"chunks": shape, "compression": "gzip"}),
    "fixed-array": Spelling(file=LATEST, dataset=lambda shape: {"chunks": tuple(min(size, 3) for size in shape), "fletcher32": True}),
    "room-to-grow": Spelling(file=LATEST, dataset=lambda shape: {"chunks": thirds(shape), "maxshape": tuple(2 * size for size in shape)}),
    "extensible-array": Spelling(file=LATEST, dataset=lambda shape: {"chunks": tuple(min(size, 5) for size in shape), "maxshape": (*shape[:-1], None)}),
    "b-tree-2": Spelling(file=LATEST, dataset=lambda shape: {"chunks": thirds(shape), "maxshape": (None,) * len(shape), "compression": "gzip"}),
    "unreversed": Spelling(unreversed=True),
    "unreversed-chunked": Spelling(unreversed=True, dataset=lambda shape: {"chunks": thirds(shape)}),
    "cluttered-old": Spelling(file={"libver": "earliest"}, clutter=30),
    "cluttered-new": Spelling(file=LATEST, tracked=True, clutter=30),
}


def copy(source: h5py.Group, target: h5py.Group, spelling: Spelling) -> None:
    for name in ("name", "label", "type"):
        target.attrs[name] = spelling.text(source.attrs[name].decode())
    clutter = [f"{chr(65 + 2 * number)}{number}" for number in range(spelling.clutter)]
    for name in clutter:
        target.attrs[name] = 1
        target[name] = h5py.SoftLink("/")
    for name, child in source.items():
        if isinstance(child, h5py.Group):
            copy(child, target.create_group(name, track_order=spelling.tracked), spelling)
            continue
        values = child[()].astype(child.dtype.newbyteorder(">")) if spelling.swapped else child[()]
        new_name = name
        if spelling.unreversed:
            new_name = name.replace("hdf5version", "version")
            values = values.reshape(values.shape[::-1])
        target.create_dataset(new_name, data=values, **spelling.dataset(values.shape))
    for name in clutter:
        del target[name]


def wide(path: Path, count: int, **options: Any) -> None:
    with h5py.File(path, "w", **options) as file:
        file[" hdf5version"] = np.zeros(33, "i1")
        for number in range(count):
            file.create_group(f"A child with a long name, {count - number:06}")


if __name__ == "__main__":
    folder = Path(sys.argv[2])
    with h5py.File(sys.argv[1], "r") as original:
        for title, each in SPELLINGS.items():
            with h5py.File(folder / f"{title}.cgns", "w", track_order=each.tracked, **each.file) as copied:
                copy(original, copied, each)
    if "narrow" not in sys.argv:
        wide(folder / "wide-tracked.h5", 30_000, track_order=True)
        wide(folder / "wide-untracked.h5", 30_000, libver="earliest")
