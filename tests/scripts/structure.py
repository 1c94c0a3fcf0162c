"""Looks at a file's HDF5 structure through h5py, and so through its own libhdf5.

    structure.py list FILE...     prints, for each file, a line with a digest of all that it holds
    structure.py churn FILE       removes and adds most links of /Base, and prints those that remain
    structure.py kept OLD NEW...  fails unless each NEW has every attribute and order setting of its OLD
"""

import hashlib
import sys
from collections.abc import Iterator

import h5py
import numpy as np

# These differ between two sound files of the same contents.
OWN = {"parcgns_commit", " hdf5version"}


def describe(item: h5py.HLObject, path: str) -> Iterator[str]:
    for name in sorted(set(item.attrs) - OWN):
        yield f"{path}@{name} {item.attrs.get_id(name).dtype} {np.asarray(item.attrs[name]).tolist()}"
    if isinstance(item, h5py.Dataset):
        values = hashlib.sha256(item[()].tobytes()).hexdigest()
        yield f"{path} {item.dtype} {item.shape} {item.chunks} {item.compression} {item.shuffle} {values}"
        return
    yield f"{path} order {item.id.get_create_plist().get_link_creation_order()}"
    for name in (name for name in in_order(item) if name not in OWN):
        link = item.get(name, getlink=True)
        if isinstance(link, h5py.HardLink):
            yield from describe(item[name], f"{path}/{name}")
        else:
            yield f"{path}/{name} -> {getattr(link, 'filename', '')} {link.path}"


def in_order(group: h5py.Group) -> list[str]:
    names: list[bytes] = []
    group.id.links.iterate(names.append, idx_type=h5py.h5.INDEX_CRT_ORDER)
    return [name.decode() for name in names]


def churn(base: h5py.Group) -> None:
    children = [name for name in in_order(base) if name != " data"]
    for name in children[1::3] + children[::3][::-1]:
        del base[name]
    for number in range(len(children) // 2):
        base.copy(children[2], f"Added{number}")
        base[f"Added{number}"].attrs.modify("name", np.array(f"Added{number}", "S33"))
    assert sorted(base) == sorted(in_order(base))
    print("\n".join(name for name in in_order(base) if name != " data"))


def check_kept(old: h5py.HLObject, new: h5py.HLObject) -> None:
    for name in set(old.attrs) - OWN:
        assert np.array_equal(old.attrs[name], new.attrs[name]), f"{old.name}@{name}"
    if isinstance(old, h5py.Dataset):
        assert old.dtype == new.dtype and old[()].tobytes() == new[()].tobytes(), old.name
        return
    settings = [group["."].id.get_create_plist().get_link_creation_order() for group in (old, new)]
    assert settings[0] == settings[1], f"{old.name} tracks its links as {settings}"
    for name in old:
        if isinstance(old.get(name, getlink=True), h5py.HardLink):
            check_kept(old[name], new[name])


if __name__ == "__main__":
    mode, *paths = sys.argv[1:]
    if mode == "list":
        for each in paths:
            print(hashlib.sha256("\n".join(describe(h5py.File(each)["/"], "")).encode()).hexdigest())
    elif mode == "churn":
        with h5py.File(paths[0], "r+") as changed:
            churn(changed["Base"])
    else:
        for before, after in zip(paths[::2], paths[1::2], strict=True):
            check_kept(h5py.File(before)["/"], h5py.File(after)["/"])
