"""Prints a line for each HDF5 file, with what `parcgns mesh` must find in its unstructured zones.

It shares nothing with the library: areas come from the faces as the file lists them, and volumes
from tetrahedra. The file must have offsets, and today's element codes.
"""

import gc
import json
import sys
from collections import Counter
from collections.abc import Iterator

import h5py
import numpy as np

Corners = tuple[int, ...]
MIXED, NGON, NFACE = 20, 22, 23
# For each shape: its dimension, its corners, and the number of vertices of each of its codes.
SHAPES = [
    (0, 1, {2: 1}), (1, 2, {3: 2, 4: 3, 24: 4}), (2, 3, {5: 3, 6: 6, 25: 9, 26: 10}),
    (2, 4, {7: 4, 8: 8, 9: 9, 27: 12, 28: 16}), (3, 4, {10: 4, 11: 10}), (3, 5, {12: 5, 13: 14}),
    (3, 6, {14: 6, 15: 15, 16: 18}), (3, 8, {17: 8, 18: 20, 19: 27, 39: 64}),
]
CODES = {code: (dim, corners, size) for dim, corners, sizes in SHAPES for code, size in sizes.items()}
FACES = {4: "021 013 123 203", 5: "0321 014 124 234 304", 6: "0143 1254 2035 021 345",
         8: "0321 0154 1265 2376 0473 4567"}


def children(node: h5py.Group, label: str) -> Iterator[tuple[str, h5py.Group]]:
    for name, child in node.items():
        if not name.startswith(" ") and child.attrs["label"] == label.encode():
            yield name, child


def values(node: h5py.Group, path: str = ".") -> np.ndarray:
    return node[path][" data"][()].ravel()


def elements(section: h5py.Group) -> Iterator[tuple[int, int, list[int]]]:
    code, stored = int(values(section)[0]), values(section, "ElementConnectivity").tolist()
    first, last = values(section, "ElementRange").tolist()
    ends = (range(0, len(stored) + 1, CODES[code][2]) if code in CODES
            else values(section, "ElementStartOffset").tolist())
    for at in range(last - first + 1):
        row = stored[ends[at]:ends[at + 1]]
        yield (first + at, row[0], row[1:]) if code == MIXED else (first + at, code, row)


def area(xyz: np.ndarray, faces: list[Corners]) -> float:
    """The sum over the faces, in which an edge counts with its length and a point as 1."""
    total = 0.0
    for size in {len(face) for face in faces}:
        points = xyz[np.array([face for face in faces if len(face) == size])]
        if size < 3:
            total += np.linalg.norm(points[:, 1] - points[:, 0], axis=1).sum() if size == 2 else len(points)
        else:
            spokes = points - points.mean(axis=1, keepdims=True)
            total += np.linalg.norm(np.cross(spokes, np.roll(spokes, -1, axis=1)).sum(axis=1), axis=1).sum() / 2
    return float(total)


def volume(xyz: np.ndarray, cells: list[list[Corners]]) -> float:
    """Each edge of a face makes a tetrahedron with the face's middle and a corner of the cell."""
    sums = np.zeros(len(cells))
    for size in {len(face) for cell in cells for face in cell}:
        rows = np.array([(at, cell[0][0], *face) for at, cell in enumerate(cells) for face in cell
                         if len(face) == size])
        rim = xyz[rows[:, 2:]] - xyz[rows[:, 1:2]]
        np.add.at(sums, rows[:, 0], np.einsum("fx,fex->f", rim.mean(axis=1), np.cross(rim, np.roll(rim, -1, axis=1))))
    return float(np.abs(sums).sum()) / 6


def sides(dimension: int, corners: Corners) -> list[Corners]:
    if dimension == 3:
        return [tuple(corners[int(at)] for at in face) for face in FACES[len(corners)].split()]
    return [(corners * 2)[at:at + dimension] for at in range(len(corners))]


def measure(zone: h5py.Group, dimension: int) -> dict:
    xyz = np.zeros((int(values(zone)[0]) + 1, 3))
    for axis, name in enumerate("XYZ"):
        if f"GridCoordinates/Coordinate{name}" in zone:
            xyz[1:, axis] = values(zone, f"GridCoordinates/Coordinate{name}")
    rows = [(name, *row) for name, section in children(zone, "Elements_t") for row in elements(section)]
    by_faces = any(code == NFACE for _, _, code, _ in rows)
    faces, sections, corners_of, polyhedra = {}, {}, [], []
    for name, number, code, row in rows:
        own, count, _ = CODES.get(code, (dimension - by_faces, len(row), 0))
        if code == NFACE:
            polyhedra.append(row)
        elif own == dimension:
            corners_of.append(tuple(row[:count]))
        elif own == dimension - 1:
            faces[number], sections[number] = tuple(row[:count]), name
    cells = [sides(dimension, corners) for corners in corners_of]
    cells += [[faces[abs(face)][::1 if face > 0 else -1] for face in row] for row in polyhedra]
    uses = Counter(frozenset(face) for cell in cells for face in cell)

    found = {}
    for name, condition in children(zone.get("ZoneBC", {}), "BC_t"):
        kind = next(kind for kind in ("PointList", "PointRange", "ElementList", "ElementRange") if kind in condition)
        points = values(condition, kind).tolist()
        points = range(min(points), max(points) + 1) if kind.endswith("Range") else points
        at = values(condition, "GridLocation").tobytes() if "GridLocation" in condition else b"Vertex"
        if at == b"Vertex" and kind.startswith("Point"):
            marked = set(points)
            found[name] = [face for cell in cells for face in cell
                           if marked.issuperset(face) and uses[frozenset(face)] == 1]
        else:
            found[name] = [faces[number] for number in points if number in faces]
    boundaries = list(found.items())
    covered = {frozenset(face) for listed in found.values() for face in listed}
    loose = [number for number, face in sorted(faces.items())
             if frozenset(face) not in covered and not (by_faces and uses[frozenset(face)] > 1)]
    for section in dict.fromkeys(sections[number] for number in loose):
        boundaries.append((section, [faces[number] for number in loose if sections[number] == section]))
    size = volume(xyz, cells) if dimension == 3 else area(xyz, corners_of)
    return {"cells": len(cells), "volume": size, "boundaries": sorted(
        [name, len(listed), area(xyz, listed)] for name, listed in boundaries)}


# Millions of tuples, none of them in a cycle, would keep the collector busy.
gc.disable()
for path in sys.argv[1:]:
    with h5py.File(path) as file:
        print(json.dumps({f"{base_name}/{name}": measure(zone, int(values(base)[0]))
                          for base_name, base in children(file, "CGNSBase_t")
                          for name, zone in children(base, "Zone_t")
                          if values(zone, "ZoneType").tobytes() == b"Unstructured"}))
