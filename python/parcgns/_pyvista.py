"""Makes a pyvista grid of a zone."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._fields import Fields
from ._section import Elements, ElementType
from ._values import Integers
from ._zone import Zone
from .errors import InvalidNodeError, _warn

try:
    import pyvista
except ImportError as missing:
    raise ImportError("Zone.to_pyvista needs pyvista: pip install pyvista") from missing

POLYGON, POLYHEDRON = 7, 42
LINEAR = {"NODE": 1, "BAR": 3, "TRI": 5, "QUAD": 9, "TETRA": 10, "PYRA": 14, "PENTA": 13, "HEXA": 12}
"""VTK's type for the corners of each shape."""

_PENTA_15 = [*range(9), 12, 13, 14, 9, 10, 11]
_HEXA_20 = [*range(12), 16, 17, 18, 19, 12, 13, 14, 15]
QUADRATIC = {
    "BAR_3": (21, range(3)),
    "TRI_6": (22, range(6)),
    "QUAD_8": (23, range(8)),
    "QUAD_9": (28, range(9)),
    "TETRA_10": (24, range(10)),
    "PYRA_13": (27, range(13)),
    "PYRA_14": (27, range(13)),
    "PENTA_15": (26, _PENTA_15),
    "PENTA_18": (32, [*_PENTA_15, 15, 16, 17]),
    "HEXA_20": (25, _HEXA_20),
    "HEXA_27": (29, [*_HEXA_20, 24, 22, 21, 23, 20, 25, 26]),
}
"""VTK's type, and the CGNS node for each of VTK's. Elements of higher orders are shown by their corners."""

DIMENSIONS = np.full(256, -1)
CORNERS: dict[int, int] = {}
for _, _code, _dimension, _corners in _native.element_facts():
    DIMENSIONS[_code] = -1 if _dimension is None else _dimension
    CORNERS[_code] = _corners or 0


def grid_of(zone: Zone, step: int | None) -> Any:
    """A `StructuredGrid` or an `UnstructuredGrid`, with the fields of a step."""
    base = zone.file.child(zone.path.rpartition("/")[0])
    try:
        if step is None and base.steps() and zone.solutions(-1):
            step = -1
    except InvalidNodeError as error:
        _warn(f"{error}, so the grid has the fields of all steps")
    coordinates = zone.coordinates(step)
    rind = zone.file.child(coordinates.path).rind
    stored = _without_rind(coordinates.read(), rind, zone.vertex_shape)
    points = np.zeros((zone.vertex_count, 3), np.result_type(stored, np.float32))
    points[:, : stored.shape[-1]] = stored.reshape(zone.vertex_count, -1, order="F")
    if zone.kind == "Structured":
        grid = pyvista.StructuredGrid()
        grid.points = points
        grid.dimensions = (*zone.vertex_shape, 1, 1)[:3]
    else:
        grid = pyvista.UnstructuredGrid(*_cells(zone, base.cell_dimension), points)
    for group in [*zone.solutions(step), *zone.discrete_data()]:
        _add_fields(grid, zone, group)
    return grid


def _without_rind(values: NDArray[Any], rind: tuple[int, ...], shape: tuple[int, ...]) -> NDArray[Any]:
    if not any(rind):
        return values
    return values[tuple(slice(before, before + size) for before, size in zip(rind[::2], shape, strict=True))]


def _add_fields(grid: Any, zone: Zone, group: Fields) -> None:
    if group.location not in ("Vertex", "CellCenter") or group.points() is not None:
        return
    is_on_vertices = group.location == "Vertex"
    data = grid.point_data if is_on_vertices else grid.cell_data
    shape = zone.vertex_shape if is_on_vertices else zone.cell_shape
    for name in group.names():
        try:
            values = _without_rind(group.field(name).read(), group.rind, shape).ravel("F")
        except InvalidNodeError as error:
            _warn(f"{error}, so the grid lacks it")
            continue
        if values.size != (grid.n_points if is_on_vertices else grid.n_cells) or values.dtype.kind == "S":
            _warn(f"{group.path}/{name} does not have a number for each vertex or cell, so the grid lacks it")
            continue
        data[f"{group.name}/{name}" if name in data else name] = values


def _ends(sizes: Integers) -> Integers:
    return np.concatenate([[0], np.cumsum(sizes)]).astype(np.int64)


def _runs(starts: Integers, sizes: Integers) -> Integers:
    """The positions of several runs, end to end."""
    ends = _ends(sizes)
    positions: Integers = np.repeat(starts - ends[:-1], sizes) + np.arange(ends[-1])
    return positions


def _cells(zone: Zone, dimension: int) -> tuple[Integers, NDArray[np.uint8]]:
    """VTK's list of cells, each a count and that many numbers, and their types."""
    sections = [section.read() for section in sorted(zone.sections(), key=lambda section: section.numbers.start)]
    polygons = [elements for elements in sections if len(elements) and elements.types[0] == ElementType["NGON_n"]]
    parts = [part for elements in sections for part in _cells_in(elements, dimension, zone, polygons)]
    if not parts and polygons:
        parts = [_polyhedra(*_faces_by_parents(zone), zone, polygons)]
    cells = np.concatenate([np.empty(0, np.int64), *(cells for cells, _ in parts)])
    return cells, np.concatenate([np.empty(0, np.uint8), *(types for _, types in parts)])


def _check_vertices(vertices: Integers, zone: Zone) -> None:
    """VTK would read outside its points."""
    if vertices.size and not 1 <= vertices.min() <= vertices.max() <= zone.vertex_count:
        raise InvalidNodeError(f"{zone.path} has an element with a vertex outside 1 to {zone.vertex_count}")


def _cells_in(
    elements: Elements, dimension: int, zone: Zone, polygons: list[Elements]
) -> Iterator[tuple[Integers, NDArray[np.uint8]]]:
    is_cell = DIMENSIONS[elements.types] == dimension
    if not is_cell.any():
        return
    if elements.types[0] == ElementType["NFACE_n"]:
        yield _polyhedra(elements.offsets, elements.vertices, zone, polygons)
        return
    _check_vertices(elements.vertices, zone)
    codes, starts, sizes = elements.types[is_cell], elements.offsets[:-1][is_cell], np.diff(elements.offsets)[is_cell]
    types = np.full(len(codes), POLYGON, np.uint8)
    orders = {}
    for code in np.unique(codes).tolist():
        name = ElementType(code).name
        if name != "NGON_n":
            vtk_type, orders[code] = QUADRATIC.get(name) or (LINEAR[name.split("_")[0]], range(CORNERS[code]))
            types[codes == code], sizes[codes == code] = vtk_type, len(orders[code])
    positions, ends = _runs(starts, sizes), _ends(sizes)
    for code, order in orders.items():
        chosen = codes == code
        positions[ends[:-1][chosen, None] + np.arange(len(order))] = starts[chosen, None] + np.array(order)
    yield np.insert(elements.vertices[positions] - 1, ends[:-1], sizes), types


def _faces_by_parents(zone: Zone) -> tuple[Integers, Integers]:
    """The offsets and the signed faces of cells that only their faces' parents describe."""
    cells, faces = [np.empty(0, np.int64)], [np.empty(0, np.int64)]
    for section in zone.sections():
        parents = section.parents() if section.element_type == "NGON_n" else None
        if parents is not None:
            numbers = np.arange(section.numbers.start, section.numbers.stop)
            cells.append(parents.read(np.int64).ravel("F"))
            faces += [numbers, -numbers]
    cell, face = np.concatenate(cells), np.concatenate(faces)
    face, cell = face[cell > 0], cell[cell > 0]
    return _ends(np.unique(cell, return_counts=True)[1]), face[np.argsort(cell, kind="stable")]


def _polyhedra(
    offsets: Integers, faces: Integers, zone: Zone, polygons: list[Elements]
) -> tuple[Integers, NDArray[np.uint8]]:
    """A polyhedron lists its count of faces, and then each face as a count and its vertices."""
    none = np.empty(0, np.int64)
    numbers = np.concatenate([none, *(np.arange(part.numbers.start, part.numbers.stop) for part in polygons)])
    vertices = np.concatenate([none, *(part.vertices for part in polygons)])
    all_sizes = np.concatenate([none, *(np.diff(part.offsets) for part in polygons)])
    _check_vertices(vertices, zone)
    if not np.isin(np.abs(faces), numbers).all():
        raise InvalidNodeError(f"{zone.path} has a polyhedron with a face that is no NGON_n element")
    places = np.searchsorted(numbers, np.abs(faces))
    starts, sizes = _ends(all_sizes)[places], all_sizes[places]
    positions = _runs(starts, sizes)
    # A face with a negative number is listed backwards, so that its normal leaves the cell.
    positions = np.where(np.repeat(faces < 0, sizes), np.repeat(2 * starts + sizes - 1, sizes) - positions, positions)
    stream = np.insert(vertices[positions] - 1, _ends(sizes)[:-1], sizes)
    cell_ends = _ends(sizes + 1)[offsets]
    heads = np.column_stack([np.diff(cell_ends) + 1, np.diff(offsets)]).ravel()
    return np.insert(stream, np.repeat(cell_ends[:-1], 2), heads), np.full(len(offsets) - 1, POLYHEDRON, np.uint8)
