//! Time series in one file and in many, and changes to existing files.

use std::path::Path;

use parcgns::{
    Connectivity, ElementType, ErrorKind, Location, Ranks, Reader, Result, Serial, Share, Writer,
};

use crate::meshes::{CELLS, Owner, VERTICES, check_zone, write_serially, write_zone};
use crate::support::*;

pub fn add_step(out: &Writer, name: &str, step: i32, owner: Owner) -> Result<usize> {
    out.zone("Base/Hexes")?
        .solution(name, Location::Vertex)?
        .write("Density", &vec![f64::from(step); owner.share(VERTICES).len()])?;
    out.add_step("Base", f64::from(step) / 2.0, Some(10 * i64::from(step)), &[name])
}

/// A mesh, a file for each of three steps, and `series.cgns`, which grows by a step at a time.
pub fn write_linked_series(ranks: &impl Ranks, folder: &Path, owner: Owner) -> Result<()> {
    let mesh = Writer::create(ranks, folder.join("mesh.cgns"))?;
    write_zone(&mesh.base("Base", 3, 3)?, "Hexes", owner)?;
    mesh.commit()?;
    std::fs::create_dir_all(folder.join("steps")).unwrap();
    for step in 0..3 {
        let path = folder.join(format!("steps/{step}.cgns"));
        let out = Writer::create(ranks, &path)?;
        out.link_mesh(folder.join("mesh.cgns"))?;
        add_step(&out, "Flow", step, owner)?;
        out.commit()?;
        let series = if step == 0 {
            Writer::create(ranks, folder.join("series.cgns"))?
        } else {
            Writer::modify(ranks, folder.join("series.cgns"))?
        };
        if step == 0 {
            series.link_mesh(folder.join("mesh.cgns"))?;
        }
        series.link_steps(&path)?;
        series.commit()?;
    }
    Ok(())
}

fn check_series(file: &Reader, steps: i32) -> Result<()> {
    let (base, zone) = (file.base("Base")?, file.zone("Base/Hexes")?);
    let found: Vec<_> =
        base.steps()?.iter().map(|step| (step.time.unwrap(), step.iteration.unwrap())).collect();
    assert_eq!(
        found,
        (0..steps).map(|step| (f64::from(step) / 2.0, 10 * i64::from(step))).collect::<Vec<_>>()
    );
    for (time, index) in
        [(f64::NEG_INFINITY, 0), (0.6, 1), (0.75, 1), (0.8, 2), (1e300, steps as usize - 1)]
    {
        assert_eq!(base.nearest_step(time)?.index, index);
        let density = zone.solutions_at(index)?[0].field("Density")?.read::<f64>(Share::Even)?;
        assert!(
            !density.values.is_empty() && density.values.iter().all(|&value| value == index as f64)
        );
        assert_eq!(zone.coordinates_at(index)?.len(), VERTICES as u64);
    }
    assert_eq!(zone.section("Cells")?.read::<i32>(Share::All)?.len(), CELLS);
    Ok(())
}

#[test]
fn a_file_a_step_is_joined_by_links_that_survive_a_move() {
    let folder = on_ranks(3, |world, folder| {
        write_linked_series(world, folder, Owner::of(world)).unwrap();
        check_series(&Reader::open(world, folder.join("series.cgns")).unwrap(), 3).unwrap();
    });
    let moved = tempfile::tempdir().unwrap();
    std::fs::rename(folder.path(), moved.path().join("run")).unwrap();
    let series = moved.path().join("run/series.cgns");
    let file = Reader::open_serial(&series).unwrap();
    check_series(&file, 3).unwrap();
    assert_eq!(
        file.node("Base/Hexes/Flow_2").unwrap().link().unwrap().file(),
        Some("steps/2.cgns")
    );
    assert_passes_cgnscheck(&series);
    assert_oracle_agrees(&series);

    let whole = digest(&series);
    std::fs::rename(moved.path().join("run/mesh.cgns"), moved.path().join("mesh.cgns")).unwrap();
    let file = Reader::open_serial(&series).unwrap();
    let zone = file.zone("Base/Hexes").unwrap();
    assert_eq!(zone.coordinates().unwrap_err().kind(), ErrorKind::BrokenLink);
    assert_eq!(
        zone.solutions_at(1).unwrap()[0].field("Density").unwrap().values::<f64>().unwrap(),
        [1.0; VERTICES]
    );
    assert_eq!(
        parcgns(0, "tree --digest")
            .arg(&series)
            .env("CGNS_LINK_PATH", format!("/nowhere:{}", moved.path().display()))
            .succeeds(),
        whole
    );
}

#[test]
fn steps_and_fields_are_added_to_an_existing_file() {
    let folder = on_ranks(3, |world, folder| {
        let (path, owner) = (folder.join("a.cgns"), Owner::of(world));
        let out = Writer::create(world, &path).unwrap();
        write_zone(&out.base("Base", 3, 3).unwrap(), "Hexes", owner).unwrap();
        (0..2).for_each(|step| {
            assert_eq!(add_step(&out, &format!("Step{step}"), step, owner).unwrap(), step as usize)
        });
        out.commit().unwrap();

        let out = Writer::modify(world, &path).unwrap();
        (2..12).for_each(|step| {
            assert_eq!(add_step(&out, &format!("Step{step}"), step, owner).unwrap(), step as usize)
        });
        assert_says(out.add_step("Base", 9.0, None, &[]).unwrap_err(), &["an iteration for all"]);
        let (flow, twos) = (
            out.zone("Base/Hexes").unwrap().solution("Flow", Location::Vertex).unwrap(),
            vec![2.0; owner.share(VERTICES).len()],
        );
        flow.write("Temperature", &twos).unwrap();
        ["Density", "Temperature"].iter().for_each(|name| {
            assert_eq!(flow.write(name, &twos).unwrap_err().kind(), ErrorKind::AlreadyExists)
        });
        assert_eq!(flow.field("Temperature").unwrap().values::<f64>().unwrap(), [2.0; VERTICES]);
        out.commit().unwrap();

        let file = Reader::open(world, &path).unwrap();
        check_series(&file, 12).unwrap();
        check_zone(&file, "Hexes", owner).unwrap();
        assert_eq!(
            file.node("Base/Hexes/Flow/Temperature").unwrap().values::<f64>().unwrap(),
            [2.0; VERTICES]
        );
    });
    assert_passes_cgnscheck(&folder.path().join("a.cgns"));
}

/// Rewrites a file's stamp, as if an older release had written it.
pub fn restamp(path: &Path, stamp: f32) {
    let out = Writer::modify(&Serial, path).unwrap();
    out.node("/").unwrap().remove("CGNSLibraryVersion").unwrap();
    out.node("/")
        .unwrap()
        .add_values("CGNSLibraryVersion", "CGNSLibraryVersion_t", &[1], &[stamp])
        .unwrap();
    out.commit().unwrap();
}

#[test]
fn a_modified_file_keeps_its_layout_and_codes() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.cgns");
    write_serially(&path, &[]);
    restamp(&path, 3.0);
    let out = Writer::modify(&Serial, &path).unwrap();
    let zone = out.base("Base", 3, 3).unwrap().unstructured_zone("Zone", 8, 1).unwrap();
    zone.write_section(
        "Mixed",
        Connectivity::mixed(&[ElementType::Hexa8], &[1, 2, 3, 4, 5, 6, 7, 8]),
    )
    .unwrap();
    zone.write_section("Faces", Connectivity::polygons(&[0, 3], &[1, 2, 3])).unwrap();
    assert_eq!(
        zone.write_section("Cubic", Connectivity::fixed(ElementType::Bar4, &[1, 2, 3, 4]))
            .unwrap_err()
            .kind(),
        ErrorKind::Unsupported
    );
    out.commit().unwrap();

    let file = Reader::open_serial(&path).unwrap();
    let values =
        |path: &str| file.node(&format!("Base/Zone/{path}")).unwrap().values::<i32>().unwrap();
    assert_eq!(
        (file.version(), values("Mixed"), values("Mixed/ElementConnectivity")[0]),
        (3.0, vec![21, 0], 18)
    );
    assert_eq!(values("Faces/ElementConnectivity"), [3, 1, 2, 3]);
    assert!(file.node("Base/Zone/Faces/ElementStartOffset").is_err());
    assert_eq!(
        file.zone("Base/Zone")
            .unwrap()
            .section("Mixed")
            .unwrap()
            .read::<i64>(Share::All)
            .unwrap()
            .types(),
        [ElementType::Hexa8]
    );
}
