//! `Series`, the mesh that a checkpoint remembers, and convergence histories and probes.

use std::path::{Path, PathBuf};

use parcgns::*;

use crate::meshes::{FLOOR, Owner, VERTICES, check_zone, write_serially, write_zone, xyz};
use crate::series::add_step;
use crate::support::*;

const ALONE: Owner = Owner(0, 1);

fn add(series: &mut Series, iteration: u64, owner: Owner) -> Result<()> {
    series.add_convergence("Base", &[("RSDMassRMS", iteration as f64)])?;
    series.add_step(iteration as f64 / 2.0, iteration, |out| {
        let values = vec![iteration as f64; owner.share(VERTICES).len()];
        out.zone("Base/Hexes")?.solution("Flow", Location::Vertex)?.write("Density", &values)
    })
}

fn open(path: &Path) -> Series {
    Series::open_with(&Serial, path, &options(Backend::Auto)).unwrap()
}

/// `run.cgns`, with steps on the mesh in `mesh.cgns`.
fn series_of(iterations: &[u64]) -> (tempfile::TempDir, PathBuf) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("run.cgns");
    write_serially(&folder.path().join("mesh.cgns"), &["Hexes"]);
    let mut series = open(&path);
    series.link_mesh(folder.path().join("mesh.cgns")).unwrap();
    iterations.iter().for_each(|&iteration| add(&mut series, iteration, ALONE).unwrap());
    series.close().unwrap();
    (folder, path)
}

/// The iterations that a viewer finds, whose values it checks.
fn shown(path: &Path) -> Vec<u64> {
    let file = Reader::open_serial(path).unwrap();
    let iteration = |step: Step| {
        let solutions = file.zone("Base/Hexes").unwrap().solutions_at(step.index).unwrap();
        let iteration = step.iteration.unwrap() as f64;
        assert_eq!(
            solutions[0].field("Density").unwrap().values::<f64>().unwrap(),
            [iteration; VERTICES]
        );
        assert_eq!(step.time, Some(iteration / 2.0));
        iteration as u64
    };
    file.base("Base").unwrap().steps().unwrap().into_iter().map(iteration).collect()
}

fn residuals(path: &Path) -> Vec<f64> {
    let history = Reader::open_serial(path).unwrap().base("Base").unwrap().convergence().unwrap();
    history.unwrap().column("RSDMassRMS").unwrap().to_vec()
}

fn step_files(path: &Path) -> Vec<PathBuf> {
    let folder = path.with_extension("steps");
    names_in(&folder)
        .iter()
        .filter(|name| name.contains("iteration"))
        .map(|name| folder.join(name))
        .collect()
}

fn damage(path: &Path) {
    let mut bytes = std::fs::read(path).unwrap();
    bytes[100] ^= 1;
    std::fs::write(path, bytes).unwrap();
}

#[test]
fn a_long_series_of_quick_steps_shows_them_all_in_the_end() {
    let iterations = Vec::from_iter(1..=240);
    let (_folder, path) = series_of(&iterations);
    assert_eq!(shown(&path), iterations);

    let mut series = open(&path).keep_last(230);
    series.restart().unwrap().unwrap();
    (241..=250).for_each(|iteration| add(&mut series, iteration, ALONE).unwrap());
    drop(series);
    assert_eq!(shown(&path), Vec::from_iter(21..=250));
    assert_eq!(step_files(&path).len(), 230);
}

#[test]
fn a_series_keeps_its_last_steps_and_restarts_on_other_ranks() {
    let runs =
        ["async=off", "async=on", "backend=hdf5"].map(|options| [("PARCGNS_OPTIONS", options)]);
    let folder = on_ranks_with(3, &runs.each_ref().map(|run| &run[..]), |world, folder| {
        let owner = Owner::of(world);
        let path = folder.join("run.cgns");
        let mut series = Series::open(world, &path).unwrap().keep_last(2);
        assert!(series.restart().unwrap().is_none());
        series.write_mesh(|out| write_zone(&out.base("Base", 3, 3)?, "Hexes", owner)).unwrap();
        (1..=4).for_each(|step| add(&mut series, 10 * step, owner).unwrap());
        let refusal = series.add_step(25.0, 50, |out| {
            if owner.0 == 2 { out.zone("Base/Typo").map(drop) } else { Ok(()) }
        });
        assert_says(refusal.unwrap_err(), &["Typo", "rank 2"]);
        assert_eq!(series.iterations().unwrap(), [30, 40]);
        add(&mut series, 50, owner).unwrap();
        drop(series);

        let mut series = Series::open(world, &path).unwrap();
        assert_eq!(series.restart().unwrap().unwrap().iteration(), 50);
        series.close().unwrap();
    });
    let path = folder.path().join("run.cgns");
    assert_eq!((shown(&path), step_files(&path).len()), (vec![40, 50], 2));
    assert_eq!(residuals(&path), [10.0, 20.0, 30.0, 40.0, 50.0]);
    let checkpoint = open(&path).restart().unwrap().unwrap();
    assert_eq!(
        (checkpoint.time(), checkpoint.zone("Base/Hexes").unwrap().sections().count()),
        (25.0, 2)
    );
    check_zone(
        &Reader::open_serial(path.with_extension("steps").join("000001-mesh.cgns")).unwrap(),
        "Hexes",
        ALONE,
    )
    .unwrap();
    assert_passes_cgnscheck(&path);
    assert_oracle_agrees(&path);
}

#[test]
fn a_restart_from_an_earlier_step_drops_the_later_ones_only_when_the_next_is_published() {
    let (_folder, path) = series_of(&[10, 20, 30]);
    let mut series = open(&path);
    assert_eq!(series.restart_from(10).unwrap().time(), 5.0);
    series.add_step(0.0, 25, |out| out.zone("Base/Typo").map(drop)).unwrap_err();
    assert_eq!((shown(&path), series.iterations().unwrap()), (vec![10, 20, 30], vec![10, 20, 30]));
    let dropped: Vec<_> = step_files(&path)[1..]
        .iter()
        .map(|file| (file.clone(), std::fs::read(file).unwrap()))
        .collect();
    add(&mut series, 25, ALONE).unwrap();
    assert_eq!((shown(&path), residuals(&path)), (vec![10, 25], vec![10.0, 25.0]));
    drop(series);

    // As if the job had been killed before it could remove them.
    dropped.into_iter().for_each(|(file, bytes)| std::fs::write(file, bytes).unwrap());
    let mut series = open(&path);
    assert_eq!(series.restart().unwrap().unwrap().iteration(), 25);
    add(&mut series, 40, ALONE).unwrap();
    assert_eq!((shown(&path), step_files(&path).len()), (vec![10, 25, 40], 3));
}

#[test]
fn a_damaged_step_is_passed_over_with_a_warning() {
    let (_folder, path) = series_of(&[10, 20, 30]);
    let files = step_files(&path);
    damage(&files[2]);
    std::fs::write(&files[1], "").unwrap();
    let ran = parcgns(2, "recover").arg(&path).finish();
    assert_says(ran.out, &["the last whole step is at the iteration 10"]);
    assert_says(
        ran.err,
        &[
            "iteration-30",
            "fails its checksum",
            "iteration-20",
            "the restart passes over this step",
        ],
    );
    assert_eq!(step_files(&path), files);

    let mut series = open(&path);
    assert_eq!(series.restart_from(30).unwrap_err().kind(), ErrorKind::Checksum);
    assert_eq!(series.restart().unwrap().unwrap().iteration(), 10);
    add(&mut series, 35, ALONE).unwrap();
    assert_eq!(shown(&path), [10, 35]);
    step_files(&path).iter().for_each(|file| damage(file));
    assert_says(series.restart().unwrap_err(), &["no step that is whole"]);
}

#[test]
fn a_step_that_cannot_be_read_is_not_taken_for_damaged() {
    let (folder, path) = series_of(&[10, 20]);
    let faults = [crate::incoherent::preloadable("faults")];
    for first in 1..60 {
        let run = Run::on(0, "env")
            .arg(crate::incoherent::preload(&faults))
            .args([PARCGNS, "recover"])
            .arg(&path);
        let ran =
            run.env("FAULT", format!("read 0 {first} 1 5")).options("retries=0,sync=off").finish();
        assert!(
            ran.out.contains("iteration 20") || ran.err.contains("Input/output error"),
            "{}{}",
            ran.out,
            ran.err
        );
        assert!(!ran.out.contains("iteration 10"), "{first}: {}", ran.err);
    }
    std::fs::remove_file(folder.path().join("mesh.cgns")).unwrap();
    assert_eq!(open(&path).restart().unwrap_err().kind(), ErrorKind::BrokenLink);
    assert_eq!(step_files(&path).len(), 2);
}

#[test]
fn a_series_is_mended_after_a_steps_file_was_removed() {
    let (_folder, path) = series_of(&[10, 20, 30]);
    std::fs::remove_file(&step_files(&path)[1]).unwrap();
    parcgns(0, "recover").arg(&path).succeeds();
    assert_eq!(shown(&path), [10, 30]);
    assert_passes_cgnscheck(&path);
}

#[test]
fn a_series_refuses_a_second_job_an_ordinary_file_and_an_adf_mesh() {
    let (folder, path) = series_of(&[10]);
    let mut series = open(&path);
    assert_eq!(Series::open(&Serial, &path).unwrap_err().kind(), ErrorKind::Busy);
    assert_says(
        Series::open(&Serial, folder.path().join("mesh.cgns")).unwrap_err(),
        &["is not a series"],
    );
    if let Some(adf) = shared("corpus/cart3d-jet.cgns") {
        assert_says(series.link_mesh(adf).unwrap_err(), &["ADF", "parcgns convert"]);
    }
    add(&mut series, 20, ALONE).unwrap();
    assert_eq!(shown(&path), [10, 20]);
}

fn move_one_vertex(out: &Writer) -> Result<()> {
    let x = out.edit(out.node("Base/Hexes/GridCoordinates/CoordinateX")?.array()?)?;
    x.write_at(Share::Range(3..4), &[xyz()[[3, 0]] + 0.25])
}

#[test]
fn steps_on_an_earlier_mesh_are_kept_and_shown_only_if_it_is_the_same() {
    let (_folder, path) = series_of(&[10]);
    let mut series = open(&path);
    series.write_mesh(|out| write_zone(&out.base("Base", 3, 3)?, "Hexes", ALONE)).unwrap();
    series.restart().unwrap().unwrap();
    add(&mut series, 20, ALONE).unwrap();
    assert_eq!(shown(&path), [10, 20]);
    series
        .write_mesh(|out| {
            write_zone(&out.base("Base", 3, 3)?, "Hexes", ALONE).and_then(|()| move_one_vertex(out))
        })
        .unwrap();
    add(&mut series, 30, ALONE).unwrap();
    assert_eq!((shown(&path), series.iterations().unwrap()), (vec![30], vec![10, 20, 30]));
    series.restart_from(20).unwrap();
    add(&mut series, 25, ALONE).unwrap();
    assert_eq!(shown(&path), [10, 20, 25]);
}

#[test]
fn a_checkpoint_notices_that_its_mesh_has_changed() {
    let (folder, path) = series_of(&[10]);
    let mesh = folder.path().join("mesh.cgns");
    let step = &step_files(&path)[0];
    let change = |edit: fn(&Writer) -> Result<()>| {
        let out = Writer::modify(&Serial, &mesh).unwrap();
        edit(&out).and_then(|()| out.commit()).unwrap();
    };
    change(|out| add_step(out, "Initial", 0, ALONE).map(drop));
    parcgns(0, "convert --compression deflate")
        .arg(&mesh)
        .arg(folder.path().join("packed.cgns"))
        .succeeds();
    std::fs::rename(folder.path().join("packed.cgns"), &mesh).unwrap();
    assert_eq!(shown(&path), [10]);

    let same = std::fs::read(&mesh).unwrap();
    let assert_noticed = || {
        for error in [
            Reader::open_serial(step).unwrap_err(),
            Writer::modify(&Serial, &path).unwrap_err(),
            open(&path).restart().unwrap_err(),
        ] {
            assert_eq!(error.kind(), ErrorKind::Changed);
            assert_says(
                error,
                &["mesh.cgns, whose coordinates or elements have changed", "check_mesh=off"],
            );
        }
        assert_says(parcgns(2, "info").arg(step).fails(1), &["have changed"]);
        Reader::open_with(&Serial, step, &"check_mesh=off".parse().unwrap()).unwrap();
        std::fs::write(&mesh, &same).unwrap();
        assert_eq!(shown(&path), [10]);
    };
    change(move_one_vertex);
    assert_noticed();
    {
        let file = hdf5_metno::File::open_rw(&mesh).unwrap();
        let cells = file.dataset("Base/Hexes/Cells/ElementConnectivity/ data").unwrap();
        let mut vertices: Vec<i64> = cells.read_raw().unwrap();
        vertices.rotate_left(8);
        cells.write_raw(&vertices).unwrap();
    }
    assert_noticed();
}

#[test]
fn histories_grow_and_are_carried_from_steps_but_not_from_the_mesh() {
    let folder = tempfile::tempdir().unwrap();
    let [mesh, all] = ["mesh.cgns", "all.cgns"].map(|name| folder.path().join(name));
    write_serially(&mesh, &["Hexes"]);
    for row in [&[("RSDMassRMS", 9.0)][..], &[("RSDMassRMS", 8.0), ("CoefLift", 0.5)]] {
        let out = Writer::modify(&Serial, &mesh).unwrap();
        out.add_convergence("Base", row).unwrap();
        out.add_convergence("Base/Hexes", row).unwrap();
        out.add_probe_sample("Base", "Old", &[], row).unwrap();
        assert_eq!(
            out.add_convergence("Base", &[("A", 1.0), ("A", 2.0)]).unwrap_err().kind(),
            ErrorKind::InvalidArgument
        );
        assert_eq!(out.add_convergence("Typo", row).unwrap_err().kind(), ErrorKind::NotFound);
        out.commit().unwrap();
    }
    let history = Reader::open_serial(&mesh)
        .unwrap()
        .zone("Base/Hexes")
        .unwrap()
        .convergence()
        .unwrap()
        .unwrap();
    assert_eq!(
        format!("{:?}", history.columns),
        r#"[("RSDMassRMS", [9.0, 8.0]), ("CoefLift", [NaN, 0.5])]"#
    );
    assert_passes_cgnscheck(&mesh);

    let series = Writer::create(&Serial, &all).unwrap();
    series.link_mesh(&mesh).unwrap();
    for step in 0..2 {
        let path = folder.path().join(format!("{step}.cgns"));
        let out = Writer::create(&Serial, &path).unwrap();
        out.link_mesh(&mesh).unwrap();
        add_step(&out, "Flow", step, ALONE).unwrap();
        let wall = out.zone("Base/Hexes").unwrap().add_subregion_of("Wall", "Floor").unwrap();
        wall.write("Pressure", &vec![1.0; FLOOR / 2]).unwrap();
        out.add_convergence("Base", &[("RSDMassRMS", step.into())]).unwrap();
        out.add_probe_sample(
            "Base",
            "Wake",
            &[1.0, 2.0, 3.0],
            &[("Time", step.into()), ("Pressure", 5.0)],
        )
        .unwrap();
        out.commit().unwrap();
        assert_eq!(residuals(&path), [f64::from(step)]);
        series.link_steps(&path).unwrap();
    }
    series.commit().unwrap();
    assert_eq!(residuals(&all), [0.0, 1.0]);
    let info = parcgns(0, "info").arg(&all).succeeds();
    assert_says(
        &info,
        &[
            "Convergence history (2 iterations): RSDMassRMS",
            "Probe Wake at [1.0, 2.0, 3.0] (2 samples): Time, Pressure",
        ],
    );
    assert!(!info.contains("Old") && !info.contains("CoefLift"), "{info}");
    Run::on(0, CGNS_CHECK).arg(&all).succeeds();
    assert_passes_cgnscheck(&all);
}

#[test]
fn a_zone_or_a_history_that_does_not_fit_costs_no_checkpoint() {
    let (_folder, path) = series_of(&[10]);
    let mut series = open(&path).keep_last(1);
    series.add_probe_sample("Base/Hexes", "Wake", &[], &[("Pressure", 1.0)]).unwrap();
    let with_surface = |out: &Writer| {
        out.base("Surfaces", 2, 3)?.structured_zone("Wall", &[2, 2])?;
        out.base("Base", 3, 3)?.structured_zone("Box", &[2, 2, 2])?;
        out.zone("Base/Hexes")?
            .solution("Flow", Location::Vertex)?
            .write("Density", &[20.0; VERTICES])
    };
    series.add_step(10.0, 20, with_surface).unwrap();
    assert_eq!((shown(&path), step_files(&path).len()), (vec![20], 1));
}

#[test]
fn a_mesh_that_another_program_has_changed_is_noticed_in_spite_of_its_checksums() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("run.cgns");
    let mut series = open(&path);
    series.write_mesh(|out| write_zone(&out.base("Base", 3, 3)?, "Hexes", ALONE)).unwrap();
    add(&mut series, 10, ALONE).unwrap();
    let mesh = hdf5_metno::File::open_rw(folder.path().join("run.steps/000001-mesh.cgns")).unwrap();
    mesh.dataset("Base/Hexes/GridCoordinates/CoordinateX/ data")
        .unwrap()
        .write_raw(&[0.0; VERTICES])
        .unwrap();
    mesh.close().unwrap();
    assert_eq!(series.restart().unwrap_err().kind(), ErrorKind::Changed);
}

#[test]
fn a_slip_of_the_user_costs_no_checkpoint() {
    let (folder, path) = series_of(&[300, 400]);
    let mut series = open(&path).keep_last(1);
    // The job was submitted without its restart flag.
    assert_eq!(add(&mut series, 0, ALONE).unwrap_err().kind(), ErrorKind::AlreadyExists);
    let empty = series.add_step(250.0, 500, |_| Ok(())).unwrap_err();
    assert!(empty.to_string().contains("has no array"), "{empty}");
    let timeless = series.add_step(f64::NAN, 500, |_| unreachable!()).unwrap_err();
    assert_eq!(timeless.kind(), ErrorKind::InvalidArgument);
    let mut series = series.keep_last(0);
    add(&mut series, 500, ALONE).unwrap();
    series.close().unwrap();
    assert_eq!(shown(&path), [300, 400, 500]);

    let out = Writer::modify(&Serial, &path).unwrap();
    let mean = out.zone("Base/Hexes").unwrap().solution("Mean", Location::Vertex).unwrap();
    mean.write("Density", &vec![7.0; VERTICES]).unwrap();
    out.commit().unwrap();
    open(&path).close().unwrap();
    open(&path).close().unwrap();
    let saved = Reader::open_serial(folder.path().join("run.cgns.saved-1")).unwrap();
    let density = saved.node("Base/Hexes/Mean/Density").unwrap();
    assert_eq!(density.values::<f64>().unwrap(), [7.0; VERTICES]);
    assert!(!folder.path().join("run.cgns.saved-2").exists());
    assert_eq!(shown(&path), [300, 400, 500]);
}
