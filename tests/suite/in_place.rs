//! Changing a file in place: what it costs, what readers see, and how dead space is reclaimed.

use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use parcgns::mpi::traits::{Communicator, CommunicatorCollectives};
use parcgns::*;

use crate::c_support::*;
use crate::corpus::corpus;
use crate::meshes::{Owner, VERTICES, write_serially};
use crate::series::add_step;
use crate::support::*;

pub const LEN: u64 = 20_000;

pub fn create(ranks: &impl Ranks, path: &Path, options: &str) -> Writer {
    let out = Writer::create_with(ranks, path, &options.parse().unwrap()).unwrap();
    out.base("Base", 1, 1).unwrap().structured_zone("Zone", &[LEN]).unwrap();
    out
}

/// Adds a solution whose values all are its number. One rank in turn writes all of them.
pub fn add_flow(out: &Writer, number: i32, is_own: bool) -> Result<()> {
    let flow = out.zone("Base/Zone")?.solution(&format!("Flow{number}"), Location::Vertex)?;
    flow.write("Density", &vec![f64::from(number); if is_own { LEN as usize } else { 0 }])
}

/// The numbers of the file's solutions, whose values it checks.
pub fn flows(file: &Reader) -> Vec<i32> {
    let number = |flow: Result<Fields>| {
        let flow = flow.unwrap();
        let number: i32 = flow.name().trim_start_matches("Flow").parse().unwrap();
        let values = flow.field("Density").unwrap().read::<f64>(Share::All).unwrap().values;
        assert!(
            values.len() as u64 == LEN && values.iter().all(|&value| value == f64::from(number))
        );
        number
    };
    file.zone("Base/Zone").unwrap().solutions().map(number).collect()
}

pub fn flows_at(path: &Path) -> Vec<i32> {
    flows(&Reader::open_serial(path).unwrap())
}

/// `a.cgns`, with the solution 1.
pub fn one_flow() -> (tempfile::TempDir, PathBuf) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.cgns");
    let out = create(&Serial, &path, "sync=off");
    add_flow(&out, 1, true).unwrap();
    out.commit().unwrap();
    (folder, path)
}

pub fn append(path: &Path, number: i32, options: &str) -> Result<Report> {
    let out = Writer::modify_with(&Serial, path, &options.parse()?)?;
    add_flow(&out, number, true)?;
    out.commit()
}

fn density<'a>(out: &'a Writer, flow: &str) -> Writable<Array<'a>> {
    out.edit(out.node(&format!("Base/Zone/{flow}/Density")).unwrap().array().unwrap()).unwrap()
}

#[test]
fn a_change_rewrites_only_the_superblock_and_an_abandoned_one_nothing() {
    let (folder, path) = one_flow();
    let old = std::fs::read(&path).unwrap();
    let inode = path.metadata().unwrap().ino();
    let out = Writer::modify(&Serial, &path).unwrap();
    add_flow(&out, 2, true).unwrap();
    assert_eq!(flows_at(&path), [1]);
    out.abandon();
    assert!(std::fs::read(&path).unwrap() == old);

    let report = append(&path, 2, "").unwrap();
    assert!(report.in_place && report.why_copied.is_none() && !report.compacted);
    assert_says(&report, &["modified in place"]);
    let new = std::fs::read(&path).unwrap();
    assert!(new[48..old.len()] == old[48..] && new.len() < old.len() + 8 * LEN as usize + 8192);
    assert_eq!((flows_at(&path), path.metadata().unwrap().ino()), (vec![1, 2], inode));
    assert_eq!(names_in(folder.path()), ["a.cgns"]);
    assert_oracle_agrees(&path);
}

#[test]
fn the_report_says_why_a_file_is_copied() {
    let check = |options: &str, prepare: fn(&Path), reason: &str| {
        let (folder, path) = one_flow();
        prepare(&path);
        let report = append(&path, 2, options).unwrap();
        assert!(!report.in_place);
        assert_says(&report, &["modified on a copy, since", reason]);
        assert_eq!(flows_at(&path), [1, 2]);
        folder
    };
    check("backend=hdf5", |_| {}, "the backend is hdf5");
    check("locks=off", |_| {}, "locks=off");
    let kept = check("keep_previous=on", |_| {}, "keep_previous=on");
    assert_eq!(flows_at(&kept.path().join("a.cgns.previous")), [1]);
    let linked = check(
        "",
        |path| std::fs::hard_link(path, path.with_file_name("b.cgns")).unwrap(),
        "another hard link",
    );
    assert_eq!(flows_at(&linked.path().join("b.cgns")), [1]);
    let protect =
        |path: &Path| std::fs::set_permissions(path, PermissionsExt::from_mode(0o444)).unwrap();
    assert!(
        check("", protect, "read-only")
            .path()
            .join("a.cgns")
            .metadata()
            .unwrap()
            .permissions()
            .readonly()
    );
}

#[test]
fn a_reader_keeps_its_snapshot_or_is_told_of_the_change() {
    on_ranks(2, |world, folder| {
        let path = folder.join("a.cgns");
        let out = create(world, &path, "sync=off");
        add_flow(&out, 1, world.rank() == 0).unwrap();
        out.commit().unwrap();
        let file = Reader::open(world, &path).unwrap();
        if world.rank() == 0 {
            // The environment must not choose this writer's backend.
            let program = Run::on(0, PARCGNS).words("checksum --update").arg(&path);
            let unlaunched = ["OMPI_COMM_WORLD_SIZE", "PMIX_RANK"].map(|name| ["-u", name]);
            program.wrapped_in(&[&["env"], unlaunched.as_flattened()].concat()).succeeds();
        }
        world.barrier();
        let read =
            file.node("Base/Zone/Flow1/Density").unwrap().array().unwrap().read::<f64>(Share::All);
        match std::env::var("PARCGNS_OPTIONS").unwrap().as_str() {
            "backend=hdf5" => assert_eq!(read.unwrap_err().kind(), ErrorKind::Changed),
            _ => assert!(read.unwrap().values.iter().all(|&value| value == 1.0)),
        }
    });
    let (_folder, path) = one_flow();
    let before = Reader::open_serial(&path).unwrap();
    for round in 0..12 {
        let out = Writer::modify_with(&Serial, &path, &options(Backend::Auto)).unwrap();
        density(&out, "Flow1").write_at(Share::Range(0..9), &[f64::from(round); 9]).unwrap();
        out.commit().unwrap();
        assert_eq!(flows(&before), [1]);
    }
}

#[test]
fn readers_never_fail_while_a_writer_commits() {
    let (_folder, path) = one_flow();
    std::thread::scope(|scope| {
        let writer = scope
            .spawn(|| (2..40).for_each(|number| _ = append(&path, number, "sync=off").unwrap()));
        while !writer.is_finished() {
            let found = flows_at(&path);
            assert!(found.iter().copied().eq(1..=found.len() as i32));
        }
    });
}

#[test]
fn writing_over_part_of_an_old_array_keeps_the_rest() {
    on_ranks(3, |world, folder| {
        let rank = world.rank() as u64;
        for (old_form, new_form) in [("none", "none"), ("deflate", "none"), ("none", "deflate")] {
            let path = folder.join("a.cgns");
            let out = create(world, &path, &format!("sync=off,compression={old_form}"));
            (1..=2).for_each(|number| add_flow(&out, number, rank == 1).unwrap());
            out.commit().unwrap();

            let options = format!("sync=off,compression={new_form}").parse().unwrap();
            let out = Writer::modify_with(world, &path, &options).unwrap();
            let own = 100 * rank..100 * rank + 10;
            let together = density(&out, "Flow1");
            assert_eq!(
                together
                    .write(&vec![0.0; if rank == 0 { LEN as usize } else { 0 }])
                    .unwrap_err()
                    .kind(),
                ErrorKind::AlreadyExists
            );
            assert_eq!(
                together.write_at(Share::Range(own.clone()), &[7.0; 3]).unwrap_err().kind(),
                ErrorKind::InvalidArgument
            );
            together.write_at(Share::Range(own.clone()), &[7.0; 10]).unwrap();
            if rank > 0 {
                let alone = out.edit(Array::independent(&density(&out, "Flow2"))).unwrap();
                alone.write_at(Share::Range(own.clone()), &[7.0; 10]).unwrap();
                assert_eq!(
                    alone
                        .read::<f32>(Share::Range(own.end - 1..own.end + 1))
                        .unwrap()
                        .values
                        .as_slice()
                        .unwrap(),
                    [7.0, 2.0]
                );
            }
            out.commit().unwrap();

            let file = Reader::open(world, &path).unwrap();
            for (number, first) in [(1, 0), (2, 100)] {
                let expected = (0..LEN).map(|at| {
                    if (first..300).contains(&at) && at % 100 < 10 {
                        7.0
                    } else {
                        f64::from(number)
                    }
                });
                let array =
                    file.node(&format!("Base/Zone/Flow{number}/Density")).unwrap().array().unwrap();
                assert!(
                    array.read::<f64>(Share::All).unwrap().values.into_iter().eq(expected),
                    "{old_form} to {new_form}"
                );
            }
            file.close().unwrap();
        }
    });
}

#[test]
fn a_barrier_orders_independent_writes_over_an_old_array() {
    let folder = on_ranks(2, |world, folder| {
        let path = folder.join("a.cgns");
        let out = create(world, &path, "sync=off");
        add_flow(&out, 1, world.rank() == 0).unwrap();
        out.commit().unwrap();
        let out = Writer::modify(world, &path).unwrap();
        let alone = out.edit(Array::independent(&density(&out, "Flow1"))).unwrap();
        let read = |array: &Array| {
            array.read::<f64>(Share::Range(4..8)).unwrap().values.into_iter().collect::<Vec<_>>()
        };
        for (rank, values, expected) in
            [(1, 5..7, [1.0, 7.0, 7.0, 1.0]), (0, 6..8, [1.0, 7.0, 8.0, 8.0])]
        {
            if world.rank() == rank {
                alone.write_at(Share::Range(values.clone()), &[values.end as f64; 2]).unwrap();
            }
            world.barrier();
            assert_eq!(read(&alone), expected);
            world.barrier();
        }
        assert_eq!(flows(&Reader::open(world, &path).unwrap()), [1]);
        out.commit().unwrap();
        let file = Reader::open(world, &path).unwrap();
        assert_eq!(
            read(&file.node("Base/Zone/Flow1/Density").unwrap().array().unwrap()),
            [1.0, 7.0, 8.0, 8.0]
        );
    });
    assert_eq!(names_in(folder.path()), ["a.cgns"]);
}

#[test]
fn a_writer_publishes_and_goes_on_with_the_same_handles() {
    let runs =
        ["backend=direct", "backend=hdf5", "compression=deflate", "async=on", "keep_previous=on"];
    let runs = runs.map(|options| [("PARCGNS_OPTIONS", options)]);
    on_ranks_with(2, &runs.each_ref().map(|run| &run[..]), |world, folder| {
        let path = folder.join("a.cgns");
        let out = create(world, &path, "sync=off");
        let zone = out.zone("Base/Zone").unwrap();
        let mut expected = Vec::new();
        for number in 1..=12 {
            add_flow(&out, number, world.rank() == number % 2).unwrap();
            out.add_step("Base", number.into(), None, &[&format!("Flow{number}")]).unwrap();
            expected.push(number);
            // This makes enough dead space for a compaction.
            if number > 2 {
                zone.remove(&format!("Flow{}", expected.remove(1))).unwrap();
            }
            out.publish().unwrap();
            assert_eq!(flows(&out), expected);
            let file = Reader::open(world, &path).unwrap();
            let times: Vec<_> = file
                .base("Base")
                .unwrap()
                .steps()
                .unwrap()
                .iter()
                .map(|step| step.time.unwrap() as i32)
                .collect();
            assert_eq!((flows(&file), times), (expected.clone(), expected.clone()));
            file.close().unwrap();
        }
        zone.solution("Flow13", Location::Vertex).unwrap().declare::<f64>("Density").unwrap();
        assert_eq!(out.publish().unwrap_err().kind(), ErrorKind::Incomplete);
        out.abandon();
        assert_eq!(flows(&Reader::open(world, &path).unwrap()), [1, 12]);
    });
}

#[test]
fn dead_space_never_passes_the_live_size_by_much() {
    let (_folder, path) = one_flow();
    let live = path.metadata().unwrap().len();
    let mut compactions = 0;
    for _ in 0..20 {
        let out = Writer::modify_with(&Serial, &path, &options(Backend::Auto)).unwrap();
        density(&out, "Flow1").write_at(Share::All, &vec![1.0; LEN as usize]).unwrap();
        compactions += usize::from(out.commit().unwrap().compacted);
        assert!(path.metadata().unwrap().len() <= 2 * live + (1 << 20));
    }
    assert!((1..=5).contains(&compactions), "{compactions}");
    assert_eq!(flows_at(&path), [1]);

    append(&path, 2, "sync=off").unwrap();
    let out = Writer::modify(&Serial, &path).unwrap();
    out.zone("Base/Zone").unwrap().remove("Flow2").unwrap();
    out.commit().unwrap();
    assert_says(parcgns(2, "compact").arg(&path).succeeds(), &["a.cgns: ", ", from "]);
    assert!(path.metadata().unwrap().len() < live + 1024);
    assert_says(parcgns(0, "compact").arg(&path).succeeds(), &["no dead space"]);
    assert_says(parcgns(0, "checksum").arg(&path).succeeds(), &["1 of 1"]);
}

#[test]
fn compacting_keeps_what_other_programs_wrote() {
    let Some(python) = python("h5py") else { return };
    let folder = tempfile::tempdir().unwrap();
    let source = folder.path().join("source.cgns");
    write_serially(&source, &["Mixed", "Block"]);
    python().arg(script("respell.py")).arg(&source).arg(folder.path()).arg("narrow").succeeds();
    let respelled = names_in(folder.path()).into_iter().map(|name| folder.path().join(name));
    let public = corpus().unwrap_or_default().into_iter().map(|(file, _)| file);
    let mut check = python().arg(script("structure.py")).arg("kept");
    let mut compacted = 0;
    for old in respelled.chain(public).collect::<Vec<_>>() {
        let new = folder.path().join(format!("new-{}", old.file_name().unwrap().display()));
        std::fs::write(&new, std::fs::read(&old).unwrap()).unwrap();
        let Ok(out) = Writer::modify_with(&Serial, &new, &options(Backend::Auto)) else { continue };
        let ballast = vec![1u8; 2 * old.metadata().unwrap().len() as usize + (1 << 20)];
        let root = out.node("").unwrap();
        root.add_values("Ballast", "DataArray_t", &[ballast.len() as u64], &ballast).unwrap();
        root.remove("Ballast").unwrap();
        let report = out.commit().unwrap();
        // An ADF file is written anew at each commit, and h5py cannot compare it.
        if std::fs::read(&new).unwrap()[4..].starts_with(b"ADF") {
            assert!(new.metadata().unwrap().len() < ballast.len() as u64, "{}", old.display());
            assert_eq!(digest(&new), digest(&old));
            continue;
        }
        assert!(report.compacted, "{}", old.display());
        check = check.arg(&old).arg(new);
        compacted += 1;
    }
    assert!(compacted >= 17, "{compacted}");
    check.succeeds();
}

#[test]
fn removing_a_solution_leaves_no_dangling_step() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.cgns");
    write_serially(&path, &["Hexes"]);
    let out = Writer::modify(&Serial, &path).unwrap();
    (0..4).for_each(|step| _ = add_step(&out, &format!("Step{step}"), step, Owner(0, 1)).unwrap());
    out.zone("Base/Hexes").unwrap().remove("Step3").unwrap();
    out.commit().unwrap();
    for (removed, left) in [("Step1", &[0, 2][..]), ("Step0", &[2]), ("Step2", &[])] {
        let out = Writer::modify(&Serial, &path).unwrap();
        out.zone("Base/Hexes").unwrap().remove(removed).unwrap();
        out.commit().unwrap();
        let file = Reader::open_serial(&path).unwrap();
        let steps = file.base("Base").unwrap().steps().unwrap();
        assert_eq!(steps.iter().map(|step| step.iteration.unwrap() / 10).collect::<Vec<_>>(), left);
        for (step, number) in steps.iter().zip(left) {
            let solutions = file.zone("Base/Hexes").unwrap().solutions_at(step.index).unwrap();
            assert_eq!(
                solutions[0].field("Density").unwrap().values::<f64>().unwrap(),
                [*number as f64; VERTICES]
            );
        }
        Run::on(0, CGNS_CHECK).arg(&path).succeeds();
        assert_passes_cgnscheck(&path);
    }
}

#[test]
fn a_c_program_that_keeps_its_file_open_keeps_its_finished_steps_after_a_kill() {
    let Some(library) = installed_library() else { return };
    let program = library.compile(&c_source("checkpoints"), "");
    for (ranks, options) in
        [(0, "commit_steps=on"), (2, "commit_steps=on"), (2, "commit_steps=on,async=on,sync=off")]
    {
        let folder = tempfile::tempdir().unwrap();
        assert_ne!(
            program
                .on(ranks, folder.path())
                .arg("killed-in-step-4")
                .options(options)
                .killed()
                .status,
            0
        );
        assert_eq!(names_in(folder.path()), ["a.cgns"]);
        let path = folder.path().join("a.cgns");
        assert_eq!(flows_at(&path), [1, 2, 3]);
        assert_passes_cgnscheck(&path);
        append(&path, 4, "").unwrap();
        assert_eq!(flows_at(&path), [1, 2, 3, 4]);
    }
}

#[test]
fn a_c_program_that_changes_nothing_leaves_the_file_as_it_was() {
    let Some(library) = installed_library() else { return };
    let (folder, path) = one_flow();
    let old = std::fs::read(&path).unwrap();
    library.compile(&c_source("checkpoints"), "").on(2, folder.path()).arg("only-look").succeeds();
    assert!(std::fs::read(&path).unwrap() == old);
}
