import copy
import os
import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as npst
from support import ROOT, corpus, hexahedra, lattice, needs_corpus, node, tree_of, write_case

import parcgns
from parcgns import _indexing, errors


def test_handles_lead_to_everything(case):
    xyz, cells = hexahedra(3)
    with parcgns.open(case) as file:
        base, blocks = file.bases()
        assert base.steps() == [parcgns.Step(0, 0.0, 0), parcgns.Step(1, 0.5, 10)]
        (cube,) = base.zones()
        assert cube == file.zone("Base/Cube") == file["Base"]["Cube"]
        assert (cube.kind, cube.vertex_count, cube.cell_count) == ("Unstructured", 64, 27)
        np.testing.assert_array_equal(cube.coordinates(), xyz, strict=True)
        np.testing.assert_array_equal(cube.section("Cells").connectivity(), cells)
        floor = cube.section("Floor").read(range(1, 3))
        assert floor.numbers == range(29, 31)
        assert [(kind.name, list(vertices)) for kind, vertices in floor][0] == ("QUAD_4", [2, 6, 7, 3])
        wall = cube.boundary("Wall")
        assert (wall.kind, wall.location, list(wall.points())) == ("BCWall", "FaceCenter", list(range(28, 37)))
        assert wall.data_sets()[0].dirichlet()["Temperature"][-1] == 8
        assert cube.field_at(base.nearest_step(0.4), "Density")[0] == cube.solutions(-1)[0]["Density"][0] == 1
        assert "Flow0" in cube and "Flow2" not in cube
        assert cube["ZoneType"].text() == "Unstructured"

        block = blocks.zone("Block")
        np.testing.assert_array_equal(block.coordinates(), lattice((5, 4, 3)))
        assert block.boundary("Lid").points()[-1].tolist() == [5, 4, 3]
        assert block.connection("Seam").periodic.translation == (4, 0, 0)
        assert block.solution("Padded").rind == (1, 1, 0, 0, 0, 0)
    assert [finding for finding in parcgns.check(case) if finding.severity == "error"] == []


@pytest.fixture(scope="module")
def arrays(tmp_path_factory):
    path = tmp_path_factory.mktemp("arrays") / "case.cgns"
    write_case(path)
    with parcgns.open(path) as file:
        cube, block = file.zones()
        yield [
            (block.coordinates(), lattice((5, 4, 3))),
            (block["Flow/Density"], np.arange(24.0).reshape(4, 3, 2)),
            (cube.section("Cells").connectivity(), hexahedra(3)[1]),
            (cube.coordinates(), hexahedra(3)[0]),
            (cube.boundary("Wall").points(), np.arange(28, 37)),
            (block.boundary("Lid").points(), lattice((5, 4, 1)).reshape(-1, 3, order="F") + [1, 1, 3]),
        ]


@pytest.mark.parametrize("largest_batch", [16, 1 << 20])
@settings(max_examples=15)
@given(data=st.data())
def test_an_array_is_indexed_as_in_numpy(arrays, largest_batch, data):
    for array, expected in arrays:
        shape = expected.shape
        listed = npst.integer_array_indices(shape)
        keys = [
            data.draw(npst.basic_indices(shape, allow_newaxis=True)),
            data.draw(listed),
            (..., data.draw(listed)[-1]),
            data.draw(npst.arrays(bool, shape[:2])),
        ]
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(_indexing, "LARGEST_BATCH", largest_batch)
            patch.setattr(_indexing, "LARGEST_GAP", largest_batch)
            for key in keys:
                assert np.shape(array[key]) == expected[key].shape
                np.testing.assert_array_equal(array[key], expected[key])


@pytest.mark.parametrize("key", [64, -65, (0, 3), (0, 0, 0), [64], 1.5, "x", np.ones(3, bool), (..., ...), 2**70])
def test_a_bad_index_is_refused(arrays, key):
    with pytest.raises(IndexError):
        arrays[3][0][key]


def bytes_read():
    with open("/proc/self/io") as counts:
        return int(counts.readline().split()[1])


def test_a_slice_reads_only_itself_and_a_whole_array_is_verified(tmp_path):
    path, values = tmp_path / "a.cgns", np.arange(3_000_000.0)
    parcgns.save(path, tree_of(node("A", values, label="DataArray_t")))
    with parcgns.open(path) as file:
        for key in (slice(5, 500), slice(None, None, 500_000), [7, -1]):
            before = bytes_read()
            np.testing.assert_array_equal(file["A"][key], values[key])
            assert bytes_read() - before < 200_000
        np.testing.assert_array_equal(file["A"][3:], values[3:])
    with open(path, "r+b") as raw:
        raw.seek(path.read_bytes().index(values[2**20].tobytes() + values[2**20 + 1].tobytes()))
        raw.write(b"x")
    with parcgns.open(path) as file, pytest.raises(errors.DamagedError, match="checksum"):
        file["A"][3:]


def test_an_array_is_written_in_parts(case):
    with parcgns.modify(case) as file:
        block = file.zone("Blocks/Block")
        speed = block.solution("Flow").declare("Speed", "f4")
        speed[:2] = 1
        speed[2:] = np.arange(2.0)
        block.coordinates()[0, 0, 0, 2] = -1
        with pytest.raises(IndexError, match="step 1"):
            speed[::2] = 0
    with parcgns.open(case) as file:
        assert file["Blocks/Block/Flow/Speed"][:, 0, :].tolist() == [[1, 1], [1, 1], [0, 1], [0, 1]]
        assert file.zone("Blocks/Block").coordinates()[0, 0, 0].tolist() == [0, 0, -1]
        with pytest.raises(ValueError, match="open for reading"):
            file["Blocks/Block/Flow/Speed"][0] = 1


@pytest.mark.parametrize("begin", [parcgns.create, parcgns.modify])
def test_an_exception_discards(case, begin):
    old = parcgns.load(case)[2]
    with pytest.raises(ZeroDivisionError), begin(case) as out:
        out.base("New", 3, 3).structured_zone("Zone", (30, 30, 30)).write_coordinates(lattice((30, 30, 30)))
        raise ZeroDivisionError
    assert [child[0] for child in parcgns.load(case)[2]] == [child[0] for child in old]
    assert os.listdir(case.parent) == [case.name]


def test_a_commit_refuses_an_array_with_a_gap(tmp_path):
    with pytest.raises(ValueError, match="CoordinateX"), parcgns.create(tmp_path / "a.cgns") as out:
        out.base("Base", 1, 1).structured_zone("Line", [100]).declare_coordinates()[:50] = 0
    assert os.listdir(tmp_path) == []


def test_a_refused_shape_leaves_no_array_behind(tmp_path):
    with parcgns.create(tmp_path / "a.cgns") as out:
        flow = out.base("Base", 3, 3).structured_zone("Block", (4, 3, 2)).solution("Flow", "Vertex")
        with pytest.raises(ValueError, match="shape"):
            flow["Pressure"] = np.ones((2, 3, 4))
        with pytest.raises(ValueError, match="shape"):
            flow.write(["U", "V", "W"], np.ones((3, 24)))
        assert flow.names() == []


def test_a_closed_handle_raises_and_holds_no_descriptor(case):
    descriptors = len(os.listdir("/proc/self/fd"))
    with parcgns.open(case) as file:
        zone = file.zone("Base/Cube")
        array = zone.coordinates()
    assert len(os.listdir("/proc/self/fd")) == descriptors
    uses = [file.bases, zone.sections, zone.load, array.read, lambda: array[:0], lambda: zone.cell_count]
    for use in [*uses, lambda: zone.remove("Flow0"), file.__enter__]:
        with pytest.raises(ValueError, match="closed"):
            use()
    file.close()
    assert repr(zone) == "<parcgns.Zone '/Base/Cube': closed>"


def test_a_handle_keeps_its_file_open_but_cannot_be_copied(case):
    array = parcgns.open(case).zone("Base/Cube").coordinates()
    assert array[-1].tolist() == [3, 3, 3]
    for duplicate in (pickle.dumps, copy.deepcopy):
        with pytest.raises(TypeError, match="cannot be pickled"):
            duplicate(array)


def test_exceptions_are_the_usual_ones(case, tmp_path):
    with pytest.raises(FileNotFoundError) as raised:
        parcgns.open(tmp_path / "none.cgns")
    again = pickle.loads(pickle.dumps(raised.value))
    assert (again.errno, again.kind, str(again)) == (2, "NotFound", str(raised.value))
    with pytest.raises(OSError, match="neither|not"):
        parcgns.open(__file__)
    with pytest.raises(ValueError, match="did you mean"):
        parcgns.open(case, options={"synk": False})
    with pytest.raises(TypeError, match="mpi4py"):
        parcgns.open(case, "r")
    with parcgns.modify(case) as file:
        with pytest.raises(KeyError, match='did you mean "Cube"'):
            file.zone("Base/Cub")
        with pytest.raises(ValueError, match='did you mean "CellCenter"'):
            file.zone("Base/Cube").solution("New", "CellCentre")
        with pytest.raises(ValueError, match="needs 27 items"):
            file["Base/Cube/Flow0"]["Short"] = [1.0]
        with pytest.raises(BlockingIOError):
            parcgns.modify(case)


def test_handles_show_what_they_are(case):
    with parcgns.modify(case) as file:
        file["Base"].add_descriptor("<b>", "<script>")
        assert repr(file.zone("Base/Cube")) == "<parcgns.Zone '/Base/Cube': unstructured, 64 vertices, 27 cells>"
        assert repr(file["Blocks/Block/Flow/Density"]).endswith("Density': float64 (4, 3, 2)>")
        page = file._repr_html_()
    assert "<b>&lt;b&gt;</b>" in page and "<script>" not in page and "27 HEXA_8" in page


def test_every_file_of_the_corpus_can_be_shown_and_read():
    needs_corpus()
    for path in corpus():
        with parcgns.open(path) as file:
            assert path.name in file._repr_html_()
            for zone in file.zones()[:3]:
                for section in zone.sections():
                    assert len(section.read()) == len(section)


def test_findings_are_objects():
    broken = next((ROOT / "fixtures/broken").glob("vertex-*.cgns"))
    findings = parcgns.check(broken)
    assert broken.stem in [finding.rule for finding in findings]
    assert pickle.loads(pickle.dumps(findings)) == findings
    assert [finding.rule for finding in parcgns.check("none.cgns", level="structure")] == ["file-unreadable"]
