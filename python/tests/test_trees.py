import os

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as npst
from support import assert_same_tree, at, node, tree_of, walk

import parcgns
from parcgns import errors

DTYPES = ["i4", "i8", "u4", "u8", "f4", "f8", "c8", "c16", "S1", "u1"]
letters = st.characters(codec="utf-8", exclude_characters="/\0")
names = st.text(letters, min_size=1, max_size=8).filter(lambda name: name != "." and name[0] != " ")
labels = st.sampled_from(["DataArray_t", "Zone_t", "CGNSBase_t", "Elements_t", '"int[1]"', "", "Anything_t"])
values = st.none() | npst.arrays(st.sampled_from(DTYPES), npst.array_shapes(max_dims=4, min_side=0, max_side=5))


def siblings(children):
    nodes = st.tuples(names, values, children, labels).map(list)
    return st.lists(nodes, max_size=4, unique_by=lambda one: one[0])


def in_records(array):
    records = np.zeros(array.shape, [("pad", "u1"), ("value", array.dtype)])
    records["value"] = array
    return records["value"]


LAYOUTS = [
    np.ascontiguousarray,
    np.asfortranarray,
    lambda array: array.astype(array.dtype.newbyteorder()),
    lambda array: np.repeat(array, 2, axis=0)[::2],
    lambda array: array[::-1].copy()[::-1],
    in_records,
]


def rearranged(tree, layout):
    name, value, children, label = tree
    return [name, None if value is None else layout(value), [rearranged(child, layout) for child in children], label]


@given(st.recursive(st.just([]), siblings, max_leaves=12), st.sampled_from(LAYOUTS))
def test_a_random_tree_comes_back_whatever_its_memory(tmp_path_factory, children, layout):
    path = tmp_path_factory.getbasetemp() / "random.cgns"
    parcgns.save(path, rearranged(tree_of(*children), layout), options="sync=off")
    assert_same_tree(parcgns.load(path), tree_of(*children))


@pytest.mark.parametrize("options", [None, {"compression": "deflate"}])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_large_array_is_saved_by_its_indices(tmp_path, layout, options):
    array = np.arange(30 * 40 * 20, dtype=complex).reshape(30, 40, 20)
    parcgns.save(tmp_path / "a.cgns", tree_of(node("A", layout(array))), options=options)
    loaded = at(parcgns.load(tmp_path / "a.cgns"), "A")[1]
    assert loaded.flags.f_contiguous and loaded.flags.writeable
    np.testing.assert_array_equal(loaded, array, strict=True)


def text(string):
    return np.frombuffer(string, "S1")


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ("Wände", text("Wände".encode())),
        (b"a\0b", text(b"a\0b")),
        (np.array("Vertex"), text(b"Vertex")),
        (np.array(list("Vertex")), text(b"Vertex")),
        (["a", "bc"], text(b"a".ljust(32) + b"bc".ljust(32)).reshape(32, 2, order="F")),
        (3, np.array([3], "i4")),
        (2**40, np.array([2**40], "i8")),
        (0.5, np.array([0.5])),
        (np.float32(2), np.array([2], "f4")),
        (np.array(7), np.array([7], "i8")),
        ([[1, 2, 0]], np.array([[1, 2, 0]], "i4")),
        (np.array([True, False]), np.array([1, 0], "i4")),
        (np.array([-3], "i2"), np.array([-3], "i4")),
        (np.array([1.5], "f2"), np.array([1.5], "f4")),
        (np.broadcast_to(1.5, (100, 2)), np.full((100, 2), 1.5)),
    ],
)
def test_other_values_become_arrays(tmp_path, given, expected):
    parcgns.save(tmp_path / "a.cgns", tree_of(node("A", given)))
    np.testing.assert_array_equal(at(parcgns.load(tmp_path / "a.cgns"), "A")[1], expected, strict=True)


def cycle():
    loop = node("Loop")
    loop[2].append(loop)
    return loop


def nested(levels):
    inner = node("N")
    for _ in range(levels):
        inner = node("N", None, [inner])
    return inner


@pytest.mark.parametrize(
    ("child", "message"),
    [
        (None, "/Base has a child 0 that is of the type NoneType, but a node must be a list"),
        (["A", None, []], r"/Base has a child 0 that \(A\) has 3 items"),
        ([3, None, [], "X_t"], "/Base has a child 0 whose name is of the type int, but must be a str"),
        (["\ud800", None, [], "X_t"], "/Base has a child 0 whose name is not valid Unicode"),
        (["A", None, [], None], "/Base/A has a label that is of the type NoneType"),
        (["A", None, None, "X_t"], "/Base/A has children of the type NoneType, but they must be a list"),
        (["A", None, node("B"), "X_t"], "/Base/A has a child 0 that is of the type str"),
        (node("A", {}), "/Base/A cannot be saved: expected integers.* but got a dict"),
        (node("A", [[1], [2, 3]]), "/Base/A cannot be saved"),
        (node("A", [1, "a"]), "/Base/A cannot be saved: expected numbers or texts"),
        (node("A", 2**70), "/Base/A cannot be saved"),
        (node("A", np.zeros(2, "M8[s]")), "/Base/A cannot be saved: .*datetime64"),
        (node("A", np.ma.masked_equal([1, 2], 1)), "/Base/A cannot be saved: .*masked"),
        (node("A", np.zeros([1] * 13)), "/Base/A needs 1 to 12 axes"),
        (node("A", np.zeros([1] * 40)), "/Base/A cannot be saved"),
        (node("A" * 33), "/Base/A+ has a name of 33 bytes"),
        (node("a/b"), 'cannot be named "a/b"'),
        (node("A", None, [node("B"), node("B")]), '/Base/A would have two children named "B"'),
        (node("A", parcgns.Link(None, "/X"), [node("B")]), "/Base/A is a link"),
        (cycle(), "/Base/Loop/Loop contains itself"),
        (nested(1000), "lies past the limit of 256 levels"),
    ],
)
def test_a_malformed_tree_is_named_and_leaves_the_old_file(tmp_path, child, message):
    path = tmp_path / "a.cgns"
    path.write_bytes(b"old")
    with pytest.raises(ValueError, match=message) as raised:
        parcgns.save(path, tree_of(node("Base", None, [child])))
    assert isinstance(raised.value, parcgns.Error)
    assert path.read_bytes() == b"old"
    assert os.listdir(tmp_path) == ["a.cgns"]


@pytest.mark.parametrize("tree", [None, [], node("Base"), (tree_of(), [], []), tree_of(node("A"), node("A"))])
def test_a_malformed_root_is_refused(tmp_path, tree):
    with pytest.raises(ValueError, match="the root|two children"):
        parcgns.save(tmp_path / "a.cgns", tree)
    assert os.listdir(tmp_path) == []


def test_large_arrays_can_be_left_out_but_not_lost(case):
    tree = parcgns.load(case, max_size=0)
    assert at(tree, "Base/Cube")[1].tolist() == [[64, 27, 0]]
    assert at(tree, "Blocks/Block/Flow/Density")[1] == parcgns.Unloaded((4, 3, 2), np.dtype("f8"))
    with pytest.raises(ValueError, match="CoordinateX cannot be saved: its array was left out"):
        parcgns.save(case, tree)
    assert at(parcgns.load(case, max_size=24), "Blocks/Block/Flow/Density")[1][1, 2, 0] == 10


def test_a_subtree_has_its_ancestors(case):
    paths = [path for path, _ in walk(parcgns.load(case, subtree="/Base/Cube/Flow1"))]
    cube = ["", "/ZoneType", "/Flow1", "/Flow1/GridLocation", "/Flow1/Density"]
    assert paths == ["/CGNSLibraryVersion", "/Base", *(f"/Base/Cube{path}" for path in cube)]
    for links in ("follow", "keep"):
        with pytest.raises(KeyError, match='did you mean "Cube"'):
            parcgns.load(case, subtree="Base/Cub", links=links)


def test_links_are_kept_or_followed(case, tmp_path):
    links = [
        node("Grid", parcgns.Link("case.cgns", "/Base/Cube/GridCoordinates"), label="Link_t"),
        node("Same", parcgns.Link(None, "/Grid"), label="Link_t"),
    ]
    path = tmp_path / "links.cgns"
    parcgns.save(path, tree_of(*links))
    assert_same_tree(parcgns.load(path, links="keep"), tree_of(*links))
    assert_same_tree(at(parcgns.load(path), "Same"), at(parcgns.load(case), "Base/Cube/GridCoordinates"))
    case.unlink()
    assert_same_tree(parcgns.load(path, links="keep"), tree_of(*links))
    with pytest.warns(parcgns.CGNSWarning, match="case.cgns"):
        assert_same_tree(parcgns.load(path), tree_of(*links))
    with pytest.raises(errors.BrokenLinkError, match="case.cgns"):
        parcgns.open(path)["Grid"]


def test_a_node_loads_and_adds_trees(case):
    with parcgns.modify(case) as file:
        copy = file["Base/Cube/Flow0"].load()
        copy[0] = "Copy"
        file["Base/Cube"].add(copy)
    assert_same_tree(at(parcgns.load(case), "Base/Cube/Copy"), copy)
