"""What each rank does in the parallel tests: jobs.py NAME"""

import sys

import numpy as np
import pytest
from mpi4py import MPI
from support import assert_same_tree, at, corpus, hexahedra, walk

import parcgns
from parcgns.mesh import Block, Mesh, MultiBlock

world = MPI.COMM_WORLD
rank, size = world.rank, world.size


def even(total):
    starts = [part * (total // size) + min(part, total % size) for part in (rank, rank + 1)]
    return [*starts, total]


def check_shares(path):
    tree, whole = parcgns.load(path, world), parcgns.load("case.cgns")

    def distribution(path):
        return {name: value.tolist() for name, value, _, _ in at(tree, f"{path}/:CGNS#Distribution")[2]}

    def check(path, start, end):
        assert at(tree, path)[1].ravel("F").tolist() == at(whole, path)[1].ravel("F")[start:end].tolist(), path

    assert distribution("Base/Cube") == {"Vertex": even(64), "Cell": even(27)}
    assert distribution("Blocks/Block") == {"Vertex": even(60), "Cell": even(24), "Face": even(30 + 32 + 36)}
    start, end, _ = even(9)
    assert distribution("Base/Cube/Floor") == {"Element": even(9), "ElementConnectivity": [5 * start, 5 * end, 45]}
    assert distribution("Base/Cube/ZoneBC/Wall") == {"Index": even(9)}
    assert at(tree, "Base/Cube/ZoneBC/Wall/PointList")[1].tolist() == [list(range(28 + start, 28 + end))]
    assert at(tree, "Blocks/Block/Flow/Density")[1].ndim == 1
    check("Base/Cube/Floor/ElementStartOffset", start, end + 1)
    check("Base/Cube/Floor/ElementConnectivity", 5 * start, 5 * end)
    check("Base/Cube/ZoneBC/Wall/Heat/DirichletData/Temperature", start, end)
    check("Base/Cube/ZoneBC/Wall/Heat/DirichletData/Pressure", 0, 1)
    check("Base/Cube/OnWall/Flux", start, end)
    check("Base/Cube/Cells/ElementConnectivity", *(8 * bound for bound in even(27)[:2]))
    check("Base/Cube/GridCoordinates/CoordinateY", *even(64)[:2])
    check("Blocks/Block/Flow/Density", *even(24)[:2])
    check("Blocks/Block/Padded/Pressure", *even(36)[:2])
    return tree


def save_trees():
    tree = check_shares("case.cgns")
    # Shares need not be even, and a rank may have none.
    start, end = [(0, 20), (20, 20), (20, 24)][rank]
    at(tree, "Blocks/Block/:CGNS#Distribution/Cell")[1] = np.array([start, end, 24], "i4")
    at(tree, "Blocks/Block/Flow/Density")[1] = np.arange(24.0).reshape(4, 3, 2).ravel("F")[start:end]
    parcgns.save("by-3.cgns", tree, world)


def load_trees():
    check_shares("by-3.cgns")
    half = world.Split(rank % 2)
    with parcgns.open("by-3.cgns", half) as file:
        part = file["Base/Cube/Flow0/Density"].read_part()
        assert np.concatenate(half.allgather(part.values)).tolist() == list(range(27))
        half.Free()
        assert len(file["Base/Cube/Cells"].read_part()) == len(part.range)
    for comm in (half, MPI.COMM_NULL):
        with pytest.raises(ValueError, match="COMM_NULL"):
            parcgns.open("by-3.cgns", comm)
    assert at(parcgns.load("by-3.cgns", MPI.COMM_SELF), "Base/Cube/:CGNS#Distribution/Cell")[1].tolist() == [0, 27, 27]


def contents(path):
    """What a file holds, in a form that the layout of its sections and the shapes of its arrays do not change."""
    layout = ("CGNSLibraryVersion", "ElementConnectivity", "ElementStartOffset")
    nodes = [(path, node) for path, node in walk(parcgns.load(path)) if node[0] not in layout]
    found = {
        path: node[3] == "Link_t" or node[1] is None or node[1].tobytes("F")
        for path, node in nodes
        if node[3] != "Elements_t"
    }
    with parcgns.open(path) as file:
        for section in (section for zone in file.zones() for section in zone.sections()):
            elements = section.read()
            found[section.path] = elements.offsets.tobytes() + elements.vertices.tobytes()
    return found


def distribute_corpus():
    for number, path in enumerate(corpus()):
        parcgns.save("copy.cgns", parcgns.load(path, world), world)
        if number % size == rank:
            assert contents("copy.cgns") == contents(path), path


def failures():
    tree = parcgns.load("case.cgns", world)
    density = at(tree, "Base/Cube/Flow0/Density")
    for value, message in [({}, "Density cannot be saved"), (np.zeros(2), r"\[9, 18, 27\] calls for 9 values")]:
        good, density[1] = density[1], value if rank == 1 else density[1]
        with pytest.raises(ValueError, match=message):
            parcgns.save("case.cgns", tree, world)
        density[1] = good
    at(tree, "Base/BaseIterativeData/TimeValues")[1] += rank
    with pytest.raises(RuntimeError, match="TimeValues"):
        parcgns.save("case.cgns", tree, world)
    with pytest.raises(TypeError if rank == 2 else RuntimeError):
        parcgns.open(None if rank == 2 else "case.cgns", world)
    with pytest.raises(FileNotFoundError):
        parcgns.load("none.cgns", world)

    # A refused call leaves the writer usable.
    with parcgns.modify("case.cgns", world) as out:
        with pytest.raises(ValueError, match="expected integers"):
            out["Base/Cube/Flow0"].write("Rank", None if rank == 0 else np.full(9, rank))
        out["Base/Cube/Flow0"].write("Rank", np.full(9, rank))
    before = parcgns.load("case.cgns")

    for calls in (0, 2):
        with (
            pytest.raises(ZeroDivisionError if rank == 1 else RuntimeError, match="by zero"),
            parcgns.open("case.cgns", world) as file,
            parcgns.create("case.cgns", world) as out,
        ):
            assert rank != 1 or 1 / 0
            for _ in range(calls):
                with pytest.raises(RuntimeError, match="rank 1 has left its `with` block"):
                    file["Base/Cube/Flow0/Density"].read_part()
    assert_same_tree(parcgns.load("case.cgns"), before)
    assert all(finding.severity != "error" for finding in parcgns.check("case.cgns", world))


def meshes_and_series():
    with parcgns.open("case.cgns", world) as file:
        mesh = Mesh.load(file.zone("Base/Cube"), ghost_layers=1)
        density = mesh.cells.read(file["Base/Cube/Flow0/Density"])
        periodic(file)
    assert density.tolist() == mesh.cells.ids.tolist() and mesh.cells.owned == 9 < len(mesh.cells)
    state = np.asfortranarray(np.where(mesh.cells.owners[:, None] == rank, mesh.centroids, 0))
    mesh.cells.update(state)
    np.testing.assert_array_equal(state, mesh.centroids)
    assert world.allreduce((mesh.faces.boundary == 0).sum()) == 9
    faces = mesh.topology().entities[2]
    assert world.allreduce(len(faces.side_offsets) - 1 - len(faces.shared)) == 108
    wall = mesh.boundaries[0]
    mesh.save_surface("wall.cgns", ["Wall"], on_cells={"Density": density})
    assert parcgns.open("wall.cgns").zones()[0].cell_count == 9

    with parcgns.Series("run.cgns", world, keep_last=2) as series:
        assert series.restart() is None
        with series.write_mesh() as out:
            mesh.save(out.base("Base", 3, 3), "Cube")
        for step in range(3):
            with series.add_step(step / 2, step) as out:
                zone = out.zone("Base/Cube")
                mesh.cells.write_field(zone.solution("Flow", "CellCenter"), "Density", density + step)
                on_wall = zone.add_subregion_of("OnWall", "Wall")
                mesh.boundary_distribution(wall).write_field(on_wall, "Density", density[wall.faces[:, 0]])
        with pytest.raises(KeyError if rank == 0 else RuntimeError), series.add_step(9, 9):
            assert rank != 0 or {}["missing"]
        assert series.iterations() == [1, 2]
    with parcgns.Series("run.cgns", world) as series, series.restart() as checkpoint:
        assert (checkpoint.time, checkpoint.iteration) == (1, 2)
        assert list(checkpoint["Base/Cube/Flow/Density"]) == list(range(2, 29))
        assert list(checkpoint["Base/Cube/OnWall/Density"]) == list(range(9))

    xyz, cells = hexahedra(3)
    used, vertices = np.unique(cells[rank::size] - 1, return_inverse=True)
    own, numbers = Mesh.new(world, 3, "HEXA_8", vertices.reshape(-1, 8), range(rank, 27, size), used, xyz[used])
    assert own.volumes.sum() == pytest.approx(9) and (own.coordinates[numbers] == xyz[used]).all()
    # These are freed only after MPI has ended.
    return mesh, parcgns.open("case.cgns", world)


def periodic(file):
    base, expected = file.base("Blocks"), np.arange(24.0).reshape(4, 3, 2)
    joined = Mesh.load_base(base, ghost_layers=1)
    density = joined.cells.read_zones(base, lambda zone: zone["Flow/Density"])
    assert density.tolist() == expected.ravel("F")[joined.cells.ids].tolist()
    assert world.allreduce(len(joined.cells.motions.items)) > 0
    grid = MultiBlock.load(base, ghost_layers=1)
    density = grid.cells.read_zones(base, lambda zone: zone["Flow/Density"])
    block = Block.load(base.zone("Block"))
    for cells, values in [
        (grid.subblocks[0].cells, density),
        (block.subblocks[0].cells, block.cells.read(base["Block/Flow/Density"])),
    ]:
        np.testing.assert_array_equal(cells.view(values)[cells.inside], expected[np.ix_(*cells.owned)])
    with parcgns.create("blocks.cgns", world) as out:
        grid.save_base(out.base("Base", 3, 3))
        grid.cells.write_zones(out.base("Base"), "Flow", "Density", density)
    np.testing.assert_array_equal(parcgns.open("blocks.cgns")["Base/Block/Flow/Density"], expected)


kept = globals()[sys.argv[1]]()
print("passed")
