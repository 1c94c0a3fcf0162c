import numpy as np
import pytest
from support import corpus, hexahedra, needs_corpus

import parcgns


def volumes(grid):
    return grid.compute_cell_sizes()["Volume"]


def test_a_zone_becomes_a_grid_with_its_fields(case):
    with parcgns.open(case) as file:
        cube, block = file.zones()
        assert cube.to_pyvista(step=0).cell_data["Density"][0] == 0
        cube, block = cube.to_pyvista(), block.to_pyvista()
    assert cube.cell_data["Density"].tolist() == list(range(1, 28))
    np.testing.assert_allclose([*volumes(cube), *volumes(block)], np.ones(27 + 24))
    i, j, k = block.cell_centers().points.astype(int).T
    assert block.cell_data["Density"].tolist() == (6 * i + 2 * j + k).tolist()
    assert block.cell_data["Pressure"].tolist() == (6 * (i + 1) + 2 * j + k).tolist()


@pytest.mark.parametrize("has_parents", [False, True])
def test_polyhedra_keep_their_volume(tmp_path, has_parents):
    xyz, (cell,) = hexahedra(1)
    faces = cell[[[1, 2, 3, 0], [4, 5, 6, 7], [0, 1, 5, 4], [1, 2, 6, 5], [2, 3, 7, 6], [3, 0, 4, 7]]]
    with parcgns.create(tmp_path / "a.cgns") as out:
        zone = out.base("Base", 3, 3).unstructured_zone("Cube", 8, 1)
        zone.write_coordinates(2 * xyz)
        polygons = zone.write_section("Faces", "NGON_n", faces, offsets=range(0, 25, 4))
        if has_parents:
            polygons.add(["ParentElements", [[0, 7]] + [[7, 0]] * 5, [], "DataArray_t"])
        else:
            zone.write_section("Cells", "NFACE_n", [-1, 2, 3, 4, 5, 6], offsets=[0, 6])
        grid = zone.to_pyvista()
    np.testing.assert_allclose(volumes(grid), [8])


def test_quadratic_cells_of_the_corpus_have_the_volume_of_their_corners():
    needs_corpus()
    compared = 0
    for path in corpus():
        if "quadratic" in path.name or "q2" in path.name:
            with parcgns.open(path) as file:
                zone = file.zones()[0]
                grid, mesh = zone.to_pyvista(), parcgns.mesh.Mesh.load(zone, partition="file")
            if mesh.cell_dimension == 3:
                np.testing.assert_allclose(volumes(grid), mesh.volumes, rtol=0.05)
                compared += 1
    assert compared >= 2
