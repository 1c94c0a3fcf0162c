"""What several tests need."""

import os
from pathlib import Path

import numpy as np
import pytest

import parcgns

ROOT = Path(__file__).parents[2]


def skip_without(kind, reason):
    """Skips the test, or fails it if PARCGNS_STRICT says that this machine has the input."""
    if kind in os.environ.get("PARCGNS_STRICT", "").split(","):
        pytest.fail(reason)
    pytest.skip(reason)


def corpus():
    shared = os.environ.get("PARCGNS_SHARED")
    files = sorted(Path(shared, "corpus").rglob("*.cgns")) if shared else []
    return [path for path in files if "damaged" not in path.name]


def needs_corpus():
    if not corpus():
        skip_without("shared", "PARCGNS_SHARED names no corpus")


def node(name, value=None, children=(), label="UserDefinedData_t"):
    return [name, value, list(children), label]


def tree_of(*children):
    return ["CGNSTree", None, list(children), "CGNSTree_t"]


def walk(tree, path=""):
    """Each node under the root, with its path."""
    for child in tree[2]:
        yield f"{path}/{child[0]}", child
        yield from walk(child, f"{path}/{child[0]}")


def at(tree, path):
    for name in path.strip("/").split("/"):
        tree = next(child for child in tree[2] if child[0] == name)
    return tree


def is_same_value(one, other):
    if not (isinstance(one, np.ndarray) and isinstance(other, np.ndarray)):
        return type(one) is type(other) and one == other
    return (one.dtype, one.shape, one.tobytes()) == (other.dtype, other.shape, other.tobytes())


def assert_same_tree(one, other):
    ones, others = list(walk(one)), list(walk(other))
    assert [(path, found[3]) for path, found in ones] == [(path, found[3]) for path, found in others]
    assert [path for (path, a), (_, b) in zip(ones, others, strict=True) if not is_same_value(a[1], b[1])] == []


def lattice(shape):
    return np.stack(np.meshgrid(*map(np.arange, shape), indexing="ij"), axis=-1).astype(float)


def hexahedra(side):
    """The vertices of a cube, and its cells, counted from 1."""
    xyz = lattice([side + 1] * 3).reshape(-1, 3, order="F")
    numbers = np.arange(1, len(xyz) + 1).reshape([side + 1] * 3, order="F")
    corners = [(0, 0, 0), (1, 0, 0), (1, 1, 0), (0, 1, 0), (0, 0, 1), (1, 0, 1), (1, 1, 1), (0, 1, 1)]
    cells = [numbers[i : i + side, j : j + side, k : k + side].ravel("F") for i, j, k in corners]
    return xyz, np.column_stack(cells)


def write_case(path):
    """A cube of 27 hexahedra with a floor, a periodic block, and two steps."""
    xyz, cells = hexahedra(3)
    with parcgns.create(path) as out:
        cube = out.base("Base", 3, 3).unstructured_zone("Cube", len(xyz), len(cells))
        cube.write_coordinates(xyz)
        cube.write_section("Cells", "HEXA_8", cells)
        floor = cube.write_section("Floor", "MIXED", cells[:9, [0, 3, 2, 1]].ravel(), types=["QUAD_4"] * 9)
        wall = cube.add_boundary("Wall", "BCWall", "FaceCenter", list(floor.numbers))
        imposed = wall.add_data_set("Heat", "BCWall").add_dirichlet()
        imposed["Temperature"] = np.arange(9.0)
        imposed.add(["Pressure", np.array([2.5]), [], "DataArray_t"])
        cube.add_subregion_of("OnWall", "Wall")["Flux"] = np.arange(9.0) * 2
        for step in range(2):
            cube.solution(f"Flow{step}", "CellCenter")["Density"] = np.arange(27.0) + step
            out.add_step("Base", step / 2, step * 10, f"Flow{step}")

        block = out.base("Blocks", 3, 3).structured_zone("Block", (5, 4, 3))
        block.write_coordinates(lattice((5, 4, 3)))
        low, high = parcgns.PointRange((1, 1, 1), (1, 4, 3)), parcgns.PointRange((5, 1, 1), (5, 4, 3))
        motion = parcgns.Periodic((0, 0, 0), (0, 0, 0), (4, 0, 0))
        block.add_one_to_one("Seam", "Block", low, high, (1, 2, 3), periodic=motion)
        block.add_boundary("Lid", "BCWall", "Vertex", parcgns.PointRange((1, 1, 3), (5, 4, 3)), family=False)
        block.solution("Flow", "CellCenter")["Density"] = np.arange(24.0).reshape(4, 3, 2)
        padded = block.solution("Padded", "CellCenter")
        padded.add_rind([1, 1, 0, 0, 0, 0])
        padded["Pressure"] = np.arange(36.0).reshape(6, 3, 2)
