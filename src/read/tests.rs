//! Wide groups, long series and large structures give what a plain search would, with few reads.

use std::path::PathBuf;

use crate::file::Opening;
use crate::sids::FormatVersion;
use crate::*;

fn create(version: f64) -> (tempfile::TempDir, PathBuf, Writer) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.cgns");
    let options = "sync=off".parse().unwrap();
    let team = comm::Team::with_options(&Serial, &options).unwrap();
    let out = Writer::begin(&team, &path, &options, Opening::Create).unwrap();
    out.root().add(Ok(FormatVersion::new(version).draft())).unwrap();
    (folder, path, out)
}

fn reads_so_far(file: &Reader) -> f64 {
    file.open_file.team().watch().usage().requests
}

#[test]
fn a_thousand_zones_open_in_a_few_reads() {
    let (_folder, path, out) = create(3.4);
    let base = out.base("Base", 3, 3).unwrap();
    for number in 0..1000 {
        let zone = base.unstructured_zone(&format!("Zone{number}"), 125, 1).unwrap();
        zone.write_coordinates(&ndarray::Array2::<f64>::ones((125, 3))).unwrap();
    }
    out.commit().unwrap();
    let file = Reader::open_serial(&path).unwrap();
    assert_eq!(file.base("Base").unwrap().zones().flatten().count(), 1000);
    assert!((1.0..=10.0).contains(&reads_so_far(&file)), "{}", reads_so_far(&file));
}

#[test]
fn a_structure_of_several_slabs_is_read_whole() {
    let (_folder, path, out) = create(3.4);
    let text = |number: usize| format!("{number:07}").repeat(9000);
    let base = out.base("Base", 3, 3).unwrap();
    for number in 0..900 {
        base.add_descriptor(&format!("Note{number}"), &text(number)).unwrap();
    }
    out.commit().unwrap();
    let file = Reader::open_serial(&path).unwrap();
    assert!(reads_so_far(&file) < 50.0, "{}", reads_so_far(&file));
    let notes = file.base("Base").unwrap().descriptors().unwrap();
    assert!(notes.into_iter().map(|(_, found)| found).eq((0..900).map(text)));
}

#[test]
fn sections_in_a_wide_zone_are_numbered_after_those_that_are_left() {
    let (_folder, _, out) = create(3.4);
    let zone = out.base("Base", 3, 3).unwrap().unstructured_zone("Zone", 3, 1).unwrap();
    let add = |name: &str| {
        let triangles = Connectivity::fixed(ElementType::Tri3, &[1i64, 2, 3, 3, 2, 1]);
        zone.write_section(name, triangles).unwrap().numbers()
    };
    for number in 0..100 {
        assert_eq!(add(&number.to_string()), 2 * number + 1..=2 * number + 2);
    }
    zone.remove("99").unwrap();
    zone.remove("0").unwrap();
    assert_eq!(add("Next"), 199..=200);
    let names: Vec<String> = zone.sections().map(|section| section.unwrap().name()).collect();
    let expected = (1..99).map(|number| number.to_string()).chain(["Next".into()]);
    assert!(names.into_iter().eq(expected));
}

#[test]
fn a_wide_solution_notices_a_location_under_an_unusual_name() {
    let (_folder, _, out) = create(3.4);
    let zone = out.base("Base", 3, 3).unwrap().unstructured_zone("Zone", 1, 1).unwrap();
    let flow = zone.solution("Flow", Location::Vertex).unwrap();
    (0..100).for_each(|number| flow.write(&format!("F{number}"), &[1.0]).unwrap());
    flow.add_values("Where", "GridLocation_t", &[10], b"CellCenter").unwrap();
    assert_eq!(flow.location().unwrap(), Location::CellCenter);
    flow.remove("Where").unwrap();
    assert_eq!(flow.location().unwrap(), Location::Vertex);
}

#[test]
fn each_step_of_a_long_series_is_found_by_its_time() {
    // The table of names then has two blocks of checksums.
    const STEPS: usize = 2100;
    let (_folder, path, out) = create(3.4);
    let zone = out.base("Base", 3, 3).unwrap().unstructured_zone("Zone", 1, 1).unwrap();
    for step in 0..STEPS {
        let name = format!("Flow{step}");
        zone.solution(&name, Location::Vertex).unwrap().write("Step", &[step as f64]).unwrap();
        out.add_step("Base", 2.0 * step as f64, Some(10 * step as i64), &[&name]).unwrap();
    }
    out.commit().unwrap();
    let file = Reader::open_serial(&path).unwrap();
    let base = file.base("Base").unwrap();
    let zone = base.zone("Zone").unwrap();
    for expected in base.steps().unwrap() {
        let time = expected.time.unwrap();
        // A time midway between two steps belongs to the earlier.
        for asked in [time - 0.9, time, time + 1.0] {
            assert_eq!(base.nearest_step(asked).unwrap(), expected);
        }
        let field = zone.field_at(expected.index, "Step").unwrap();
        assert_eq!(field.values::<f64>().unwrap(), [expected.index as f64]);
    }
    assert_eq!(base.nearest_step(f64::NEG_INFINITY).unwrap().index, 0);
    assert_eq!(base.nearest_step(1e300).unwrap().index, STEPS - 1);
    assert_eq!(zone.solutions_at(STEPS).unwrap_err().kind(), ErrorKind::InvalidNode);
}

#[test]
fn elements_of_any_size_are_read_one_by_one_and_all_at_once() {
    const COUNT: usize = 2500;
    // Some polygons are longer than the index of a section without offsets is fine.
    let size = |element: usize| if element % 97 == 5 { 200 } else { 3 + element % 4 };
    let mut offsets = vec![0];
    (0..COUNT).for_each(|element| offsets.push(offsets[element] + size(element)));
    let vertices: Vec<i64> = (1..=offsets[COUNT] as i64).collect();
    for version in [3.3, 3.4] {
        let (_folder, path, out) = create(version);
        let zone = out.base("Base", 3, 3).unwrap().unstructured_zone("Zone", 1 << 20, 1).unwrap();
        zone.write_section("Faces", Connectivity::polygons(&offsets, &vertices)).unwrap();
        out.commit().unwrap();
        let file = Reader::open_serial(&path).unwrap();
        let section = file.zone("Base/Zone").unwrap().section("Faces").unwrap();
        let ranges = (0..COUNT).map(|element| element..element + 1).chain([0..COUNT, 7..COUNT]);
        for range in ranges {
            let read = section.read::<i64>(Share::Range(range.start as u64..range.end as u64));
            let read = read.unwrap();
            let own = &offsets[range.start..=range.end];
            assert_eq!(read.vertices(), &vertices[own[0]..own[range.len()]]);
            assert!(read.offsets().iter().copied().eq(own.iter().map(|offset| offset - own[0])));
        }
    }
}
