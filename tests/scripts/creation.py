"""Writes files with each of libhdf5's creation options: creation.py write FOLDER.

Every file has the same arrays under /Base/Arrays, each stored in another way. `plain.h5` has what libhdf5 reads from
them, or the words with which parcgns must refuse them. `creation.py verify FOLDER` has libhdf5 compare the files with it.
"""

import ctypes
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from h5py import h5d, h5f, h5g, h5p, h5s, h5t

# h5py does not wrap every option, so those are set in the library that it has loaded.
MAPPED = [line.split()[-1] for line in Path("/proc/self/maps").read_text().splitlines()]
LIBRARY = ctypes.CDLL(next(path for path in MAPPED if "/libhdf5" in path and "_hl" not in path))
CODES = {"I4": "i4", "I8": "i8", "U4": "u4", "R4": "f4", "R8": "f8", "X4": "c8", "X8": "c16", "C1": "i1"}
DATA = " data"
UNFILTERED_EDGES = 2
LINE = np.arange(100.0) - 40
BLOCK = np.arange(7 * 9 * 11.0).reshape(7, 9, 11)


def call(name: str, first: Any, *others: Any) -> None:
    if getattr(LIBRARY, name)(ctypes.c_int64(first.id), *others) < 0:
        raise RuntimeError(name)


def node(parent: h5py.Group, name: str, label: str, code: str = "MT", settings: Any = None) -> h5py.Group:
    group = h5py.Group(h5g.create(parent.id, name.encode(), gcpl=settings))
    for key, text in {"name": name, "label": label, "type": code}.items():
        group.attrs[key] = np.array(text, "S3" if key == "type" else "S33")
    return group


def creation(*steps: Callable[[Any], Any]) -> Any:
    settings = h5p.create(h5p.DATASET_CREATE)
    for step in steps:
        step(settings)
    return settings


def changed(original: Any, *steps: Callable[[Any], Any]) -> Any:
    copy = original.copy()
    for step in steps:
        step(copy)
    return copy


class Arrays:
    """Adds arrays to a group, and remembers which must be refused."""

    def __init__(self, group: h5py.Group) -> None:
        self.group = group
        self.refusals: dict[str, str] = {}

    def node(self, name: str, code: str = "R8", refusal: str = "") -> h5py.Group:
        if refusal:
            self.refusals[name] = refusal
        return node(self.group, name, "DataArray_t", code)

    def add(self, name: str, values: Any, code: str = "R8", refusal: str = "", **options: Any) -> h5py.Dataset:
        return self.node(name, code, refusal).create_dataset(DATA, data=values, **options)

    def typed(self, name: str, stored: Any, values: Any, code: str, refusal: str = "", settings: Any = None) -> None:
        space = h5s.create_simple(values.shape)
        dataset = h5d.create(self.node(name, code, refusal).id, DATA.encode(), stored, space, dcpl=settings)
        if not refusal:
            dataset.write(h5s.ALL, h5s.ALL, values)


def add_types(arrays: Arrays) -> None:
    whole = LINE.astype("i8")
    for order, title in {"<": "little", ">": "big"}.items():
        for stored, code in {"i2": "I4", "u2": "I8", "i4": "I4", "f2": "R4", "f8": "R8", "c8": "X4"}.items():
            values = (abs(LINE) if stored == "u2" else LINE) * (1 + 2j if code == "X4" else 1)
            arrays.add(f"{stored} {title}", values.astype(order + stored), code)
    arrays.add("half extremes", np.array([6e-8, -6e-5, 65504, np.inf, -0.0] * 20, "f2"))
    ones = (lambda t: t.set_precision(12), lambda t: t.set_offset(5), lambda t: t.set_pad(h5t.PAD_ONE, h5t.PAD_ONE))
    shifted = changed(h5t.STD_I32BE, *ones)
    arrays.typed("shifted", shifted, whole, "I4")
    arrays.typed("shifted small", shifted, whole[:3], "I4")
    arrays.typed("shifted unsigned", changed(h5t.STD_U32LE, *ones), abs(whole), "U4")
    arrays.typed("three bytes", changed(h5t.STD_I32LE, lambda t: t.set_size(3)), whole, "I8")
    arrays.typed("nibble", changed(h5t.STD_I8LE, lambda t: t.set_precision(4)), whole % 8 - 4, "I4")
    fields = (lambda t: t.set_fields(26, 20, 6, 7, 13), lambda t: t.set_offset(7), lambda t: t.set_precision(20))
    narrow = changed(h5t.IEEE_F32BE, *fields, lambda t: t.set_size(4), lambda t: t.set_ebias(31))
    arrays.typed("narrow real", narrow, BLOCK / 7, "R4")
    arrays.typed("other bias", changed(h5t.IEEE_F32LE, lambda t: t.set_ebias(100)), LINE / 7, "R8")
    for name, stored, code in [("integers", shifted, "I4"), ("reals", narrow, "R4"), ("full", h5t.IEEE_F64LE, "R8")]:
        packed = creation(lambda p: p.set_chunk((30,)), lambda p: call("H5Pset_nbit", p))
        arrays.typed(f"n-bit {name}", stored, LINE, code, settings=packed)
    arrays.add("enumeration", (whole % 2).astype(h5py.enum_dtype({"off": 0, "on": 1}, "i2")), "I4")
    arrays.group.file[" type"] = np.dtype(">f8")
    arrays.add("committed", LINE, dtype=arrays.group.file[" type"])
    arrays.node("string", "C1")[DATA] = "some text"
    arrays.add("chunked string", ["some text"], "C1", chunks=(1,), dtype=h5py.string_dtype())

    arrays.typed("wide bias", changed(h5t.IEEE_F64LE, lambda t: t.set_ebias(9)), LINE, "R8", "8-byte real")
    arrays.typed("explicit one", changed(h5t.IEEE_F64LE, lambda t: t.set_norm(h5t.NORM_MSBSET)), LINE, "R8", "leading bit")
    arrays.typed("quadruple", h5t.IEEE_F128LE, LINE, "R8", "16-byte real")
    arrays.typed("VAX", h5t.typewrap(ctypes.c_int64.in_dll(LIBRARY, "H5T_VAX_F64_g").value).copy(), LINE, "R8", "VAX")
    arrays.typed("time", h5t.UNIX_D64LE, LINE, "I8", "8-byte time")
    arrays.typed("bit field", h5t.STD_B32LE, LINE, "I4", "bit field")
    arrays.typed("array type", h5t.array_create(h5t.IEEE_F64LE, (3,)), LINE, "R8", "24-byte array")
    arrays.add("opaque", LINE.view("V8"), refusal="opaque")
    arrays.add("imaginary first", np.zeros(9, [("i", "f8"), ("r", "f8")]), "X8", "compound")
    arrays.add("sequence", None, "I4", "sequence", shape=(1,), dtype=h5py.vlen_dtype("i4"))[0] = [65, 66]
    arrays.add("many axes", np.zeros((1,) * 13), refusal="13 dimensions")


def add_layouts(arrays: Arrays) -> None:
    arrays.add("compact", LINE, dcpl=creation(lambda p: p.set_layout(h5d.COMPACT)))
    arrays.add("never written", None, shape=(100,), dtype="f8", fillvalue=7)
    arrays.add("implicit", BLOCK, chunks=(2, 4, 5), dcpl=creation(lambda p: p.set_alloc_time(h5d.ALLOC_TIME_EARLY)))
    limits = {"fixed": BLOCK.shape, "roomy": (9, 20, 11), "extensible": (7, None, 30), "tree": (None, 9, None)}
    for name, limit in limits.items():
        arrays.add(name, BLOCK, chunks=(2, 4, 5), maxshape=limit)
        edges = creation(lambda p: p.set_chunk((2, 4, 5)), lambda p: p.set_shuffle(), lambda p: p.set_deflate(1))
        # libhdf5 cannot open the index that this option needs, if it is unlimited and lengths are short.
        if None not in limit or arrays.group.file.id.get_create_plist().get_sizes()[1] == 8:
            call("H5Pset_chunk_opts", edges, UNFILTERED_EDGES)
        space = h5s.create_simple(BLOCK.shape, tuple(size or h5s.UNLIMITED for size in limit))
        h5d.create(arrays.node(f"{name} edges").id, DATA.encode(), h5t.IEEE_F64LE, space, dcpl=edges).write(h5s.ALL, h5s.ALL, BLOCK)
        sparse = arrays.add(f"{name} sparse", None, shape=BLOCK.shape, dtype=">f8", chunks=(2, 4, 5), maxshape=limit, fletcher32=True, fillvalue=-1)
        sparse[3:5, 1:6, 7:] = BLOCK[3:5, 1:6, 7:]
    for name, end in {"paged": 2200, "paged extensible": None}.items():
        arrays.add(name, None, "I4", shape=(2200,), dtype="i4", chunks=(1,), maxshape=(end,))[2100:] = LINE
    arrays.add("single", BLOCK, chunks=BLOCK.shape, compression="gzip")
    # libhdf5 damages a dataset that it resizes if the shape is a shared message.
    is_shared = "shared-messages" in arrays.group.file.filename
    arrays.add("shrunk", BLOCK[:3, :5, :6] if is_shared else BLOCK, chunks=(2, 4, 5), shuffle=True).resize((3, 5, 6))
    masked = arrays.add("filter mask", LINE, chunks=(25,), shuffle=True, compression="gzip")
    masked.id.write_direct_chunk((25,), LINE[25:50].tobytes(), filter_mask=3)
    arrays.add("scaled integers", BLOCK.astype(">i4") - 99, "I4", chunks=(2, 4, 5), scaleoffset=0)
    arrays.add("scaled reals", BLOCK / 7, chunks=(2, 4, 5), scaleoffset=3)
    arrays.add("scaled singles", (BLOCK / 7).astype("f4"), "R4", chunks=(2, 4, 5), scaleoffset=2)
    if "szip" in h5py.filters.encode:
        arrays.add("szip", BLOCK, chunks=(4, 9, 11), compression="szip")
        arrays.add("szip integers", BLOCK.astype("i4"), "I4", chunks=(4, 9, 11), compression="szip", compression_opts=("ec", 16))
    arrays.add("lzf", np.zeros(1000), refusal="lzf", chunks=(500,), compression="lzf")
    arrays.add("raw file", None, refusal="external raw file", shape=(100,), dtype="f8", external=[("raw", 0, 800)])
    arrays.node("soft link")[DATA] = h5py.SoftLink("/Base/Arrays/committed/ data")
    arrays.node("external link", refusal="other.h5")[DATA] = h5py.ExternalLink("other.h5", "/values")


def add_virtual(arrays: Arrays) -> None:
    def source(name: str, shape: tuple[int, ...], file: str = ".") -> h5py.VirtualSource:
        return h5py.VirtualSource(file, f"/Base/Arrays/{name}/{DATA}", shape)

    def add(name: str, shape: tuple[int, ...], parts: list[tuple[Any, Any]], refusal: str = "", dtype: str = "f8") -> None:
        layout = h5py.VirtualLayout(shape, dtype)
        for where, part in parts:
            layout[where] = part
        arrays.node(name, "R8" if dtype == "f8" else "I4", refusal).create_virtual_dataset(DATA, layout, fillvalue=-5)

    block = source("tree edges", BLOCK.shape)
    line = source("compact", LINE.shape)
    boxes = [(np.s_[:7, :9, 1:12], block), (np.s_[7:, 2:4, ::2], block[1:3, ::8, 5:]), (np.s_[0, :, 0], line[3::10])]
    add("virtual boxes", (9, 10, 12), boxes)
    add("virtual lines", (250,), [(np.s_[:200:2], line), (np.s_[1:200:2], line), (np.s_[201:204], line[[1, 5, 6]])])
    add("virtual narrow", (100,), [(np.s_[:], source("i2 big", LINE.shape))], dtype=">i2")
    add("virtual elsewhere", (100,), [(np.s_[:], source("compact", LINE.shape, "other.h5"))], "other.h5")
    add("virtual missing", (100,), [(np.s_[:], source("nothing", LINE.shape))], "is missing")
    add("virtual twice", (250,), [(np.s_[:], source("virtual lines", (250,)))], "is virtual too")
    add("virtual retyped", (100,), [(np.s_[:], source("i4 big", LINE.shape))], "another type")


def add_newest(arrays: Arrays) -> None:
    for name, code in {"COMPLEX_IEEE_F32BE": "X4", "COMPLEX_IEEE_F64LE": "X8"}.items():
        stored = getattr(h5t, name)
        values = (LINE * (1 + 2j)).astype(">c8" if code == "X4" else "<c16")
        dataset = h5d.create(arrays.node(name, code).id, DATA.encode(), stored, h5s.create_simple((100,)))
        dataset.write(h5s.ALL, h5s.ALL, values, mtype=stored)
    h5py.h5a.create(arrays.group.id, b"complex", h5t.COMPLEX_IEEE_F64LE, h5s.create(h5s.SCALAR))
    arrays.typed("complex halves", h5t.COMPLEX_IEEE_F16LE, LINE, "X4", "complex number")


class CacheImage(ctypes.Structure):
    _fields_ = (("version", ctypes.c_int), ("on", ctypes.c_bool), ("resize", ctypes.c_bool), ("age", ctypes.c_int))


def share_messages(settings: Any) -> None:
    call("H5Pset_shared_mesg_nindexes", settings, 2)
    call("H5Pset_shared_mesg_index", settings, 0, 1 << 1 | 1 << 3 | 1 << 5, 0)
    call("H5Pset_shared_mesg_index", settings, 1, 1 << 11 | 1 << 12, 0)


def widen_trees(settings: Any) -> None:
    call("H5Pset_sym_k", settings, 3, 2)
    call("H5Pset_istore_k", settings, 2)


OLD, NEW, NEWEST = h5f.LIBVER_EARLIEST, h5f.LIBVER_V110, h5f.LIBVER_LATEST
# The least version of the format, and what is done to the settings for creation and for access.
FILES: dict[str, tuple[int, Callable[[Any, Any], Any]]] = {
    "oldest": (OLD, lambda create, access: None),
    "newest": (NEWEST, lambda create, access: None),
    "user-block": (NEW, lambda create, access: create.set_userblock(1024)),
    "aligned": (h5f.LIBVER_V18, lambda create, access: access.set_alignment(1, 512)),
    "short-addresses": (NEW, lambda create, access: create.set_sizes(4, 8)),
    "short-lengths": (OLD, lambda create, access: create.set_sizes(8, 4)),
    "short-both": (OLD, lambda create, access: create.set_sizes(4, 4)),
    "tree-widths": (OLD, lambda create, access: widen_trees(create)),
    "shared-messages": (NEW, lambda create, access: share_messages(create)),
    "paged": (NEW, lambda create, access: create.set_file_space_strategy(h5f.FSPACE_STRATEGY_PAGE, True, 1)),
    "free-space": (OLD, lambda create, access: create.set_file_space_strategy(h5f.FSPACE_STRATEGY_FSM_AGGR, True, 1)),
    "cache-image": (NEW, lambda create, access: call("H5Pset_mdc_image_config", access, ctypes.byref(CacheImage(1, True, False, -1)))),
    "latin-1": (NEW, lambda create, access: None),
}


@contextmanager
def cgns_file(path: Path, version: int, prepare: Callable[[Any, Any], Any]) -> Iterator[h5py.Group]:
    create, access = h5p.create(h5p.FILE_CREATE), h5p.create(h5p.FILE_ACCESS)
    access.set_libver_bounds(version, NEWEST)
    prepare(create, access)
    with h5py.File(h5f.create(bytes(path), fcpl=create, fapl=access)) as file:
        node(file, "CGNSLibraryVersion", "CGNSLibraryVersion_t", "R4")[DATA] = np.array([3.4], "f4")
        base = node(file, "Base", "CGNSBase_t", "I4")
        base[DATA] = np.array([3, 3], "i4")
        settings = h5p.create(h5p.GROUP_CREATE)
        if version != OLD:
            settings.set_attr_phase_change(0, 0)
            call("H5Pset_deflate", settings, 6)
        yield node(base, "Arrays", "UserDefinedData_t", settings=settings)


def as_read(array: h5py.Group) -> Any:
    dataset = array[DATA]
    code = array.attrs["type"].decode()
    if code == "C1":
        return np.frombuffer(np.ravel(dataset[()])[0], "i1")
    if code.startswith("X"):
        return dataset[()].astype(CODES[code])
    values = np.zeros(dataset.shape, CODES[code])
    dataset.id.read(h5s.ALL, h5s.ALL, values)
    return values


def write(folder: Path) -> None:
    for title, (version, prepare) in FILES.items():
        with cgns_file(folder / f"{title}.cgns", version, prepare) as group:
            arrays = Arrays(group)
            for add in (add_types, add_layouts, add_virtual):
                add(arrays)
            if version == NEWEST and h5py.version.hdf5_version_tuple >= (2,):
                add_newest(arrays)
            group.attrs.create("foreign", 1.5, dtype=group.file[" type"])
            if title == "newest":
                refusals = arrays.refusals
            if title == "latin-1":
                group.parent["Named type"] = np.dtype("f4")
                h5g.create(group.parent.id, "Température".encode("latin-1"))
    with h5py.File(folder / "newest.cgns") as file, cgns_file(folder / "plain.h5", *FILES["oldest"]) as plain:
        for name, array in file["Base/Arrays"].items():
            if name in refusals:
                node(plain, name, "Descriptor_t", "C1")[DATA] = np.frombuffer(refusals[name].encode(), "i1")
            else:
                node(plain, name, "DataArray_t", array.attrs["type"].decode())[DATA] = as_read(array)


def verify(folder: Path) -> None:
    with h5py.File(folder / "plain.h5") as plain:
        for title in FILES:
            with h5py.File(folder / f"{title}.cgns") as file:
                assert file["Base/Arrays"].attrs["foreign"] == 1.5, title
                for name, expected in plain["Base/Arrays"].items():
                    if "complex" in name.lower() and title != "newest":
                        continue
                    array = file["Base/Arrays"][name]
                    assert array.id.links.exists(DATA.encode()), (title, name)
                    if expected.attrs["label"] == b"DataArray_t":
                        assert np.array_equal(as_read(array), expected[DATA]), (title, name)


if __name__ == "__main__":
    {"write": write, "verify": verify}[sys.argv[1]](Path(sys.argv[2]))
