//! What goes wrong on one rank is the same error on all, and nothing hangs.

use parcgns::mpi::topology::SimpleCommunicator;
use parcgns::mpi::traits::{Communicator, Root};
use parcgns::{
    Connectivity, ElementType, Error, ErrorKind, Location, Reader, Result, Share, Writer,
};

use crate::meshes::{Owner, VERTICES, check_zone, write_zone};
use crate::support::*;

#[track_caller]
fn same_error<T>(
    world: &SimpleCommunicator,
    outcome: Result<T>,
    kind: ErrorKind,
    parts: &[&str],
) -> Error {
    let error = outcome.map(drop).unwrap_err();
    let mut first = [0u8; 1024];
    first[..error.to_string().len()].copy_from_slice(error.to_string().as_bytes());
    let own = first;
    world.process_at_rank(0).broadcast_into(&mut first[..]);
    assert_eq!((own, error.kind()), (first, kind), "{error}");
    assert_says(&error, parts);
    error
}

#[test]
fn a_bad_argument_on_one_rank_fails_all_and_leaves_the_writer_usable() {
    let folder = on_ranks(3, |world, folder| {
        let (rank, path) = (world.rank(), folder.join("out.cgns"));
        let out = Writer::create(world, &path).unwrap();
        let base = out.base("Base", 3, 3).unwrap();
        let long = "x".repeat(if rank == 1 { 33 } else { 32 });
        let error = same_error(
            world,
            base.unstructured_zone(&long, 6, 1),
            ErrorKind::InvalidArgument,
            &["33 bytes", "(rank 1 on "],
        );
        assert_eq!((error.rank(), error.file()), (Some(1), path.to_str()));

        let zone = base.unstructured_zone("Small", 6, 3).unwrap();
        let flow = zone.solution("Flow", Location::Vertex).unwrap();
        same_error(
            world,
            flow.write("Density", &[1.0]),
            ErrorKind::InvalidArgument,
            &["/Base/Small/Flow needs 6 items", "with 3"],
        );
        let range = if rank == 2 { 5..7 } else { 0..2 };
        same_error(
            world,
            flow.write_at("Density", Share::Range(range), &[1.0; 2]),
            ErrorKind::InvalidArgument,
            &["5..7", "rank 2"],
        );
        let values = vec![1.0; if rank == 1 { 3 } else { 2 }];
        same_error(
            world,
            flow.write_at("Density", Share::Even, &values),
            ErrorKind::InvalidArgument,
            &["shape [2]", "given [3]", "rank 1"],
        );
        let wide = [0, if rank == 2 { 1i64 << 31 } else { 1 }];
        same_error(
            world,
            flow.declare::<i32>("Mark").unwrap().write(&wide),
            ErrorKind::Conversion,
            &["2147483648", "rank 2"],
        );
        let corners = vec![1; if rank == 0 { 3 } else { 4 }];
        same_error(
            world,
            zone.write_section("Cells", Connectivity::fixed(ElementType::Tetra4, &corners)),
            ErrorKind::InvalidArgument,
            &["rank 0"],
        );

        base.remove("Small").unwrap();
        same_error(world, flow.write("Density", &[1.0; 2]), ErrorKind::NotFound, &["was removed"]);
        write_zone(&base, "Mixed", Owner::of(world)).unwrap();
        out.commit().unwrap();

        let file = Reader::open(world, &path).unwrap();
        let density = file.node("Base/Mixed/Flow/Density").unwrap().array().unwrap();
        same_error(
            world,
            density.read::<f64>(Share::Count(VERTICES as u64)),
            ErrorKind::InvalidArgument,
            &["counts add up to"],
        );
        let mut buffer = vec![0.0; VERTICES / 3 + usize::from(rank == 1)];
        same_error(
            world,
            density.read_into(Share::Even, &mut buffer),
            ErrorKind::InvalidArgument,
            &["rank 1"],
        );
        let outcome = if rank == 2 {
            density.read::<i64>(Share::Even).map(drop)
        } else {
            density.read::<f64>(Share::Even).map(drop)
        };
        same_error(world, outcome, ErrorKind::Conversion, &["from R8 to I8", "rank 2"]);
        check_zone(&file, "Mixed", Owner::of(world)).unwrap();
    });
    assert_eq!(names_in(folder.path()), ["out.cgns"]);
}

#[test]
fn different_calls_names_and_sizes_show_both_sides() {
    let folder = on_ranks(3, |world, folder| {
        let odd = world.rank() == 2;
        let mismatch = |outcome: Result<()>, sides: [&str; 2]| {
            same_error(
                world,
                outcome,
                ErrorKind::Mismatch,
                &["rank 0 on ", "and 1 more tried to", sides[0], "rank 2 on ", sides[1]],
            );
        };
        mismatch(
            Writer::create(world, folder.join(if odd { "b.cgns" } else { "a.cgns" })).map(drop),
            ["a.cgns", "b.cgns"],
        );
        let out = Writer::create(world, folder.join("a.cgns")).unwrap();
        let base = out.base("Base", 3, 3).unwrap();
        mismatch(
            base.unstructured_zone("Zone", if odd { 7 } else { 6 }, 1).map(drop),
            ["[6, 1, 0]", "[7, 1, 0]"],
        );
        let zone = base.unstructured_zone("Zone", 6, 1).unwrap();
        let flow = zone.solution("Flow", Location::Vertex).unwrap();
        mismatch(flow.write(if odd { "B" } else { "A" }, &[0.0; 2]), ["\"A\"", "\"B\""]);
        mismatch(
            if odd { flow.write("A", &[0f32; 2]) } else { flow.write("A", &[0f64; 2]) },
            ["R8 [6]", "R4 [6]"],
        );
        mismatch(
            if odd { zone.add_descriptor("Note", "text") } else { flow.write("A", &[0.0; 2]) },
            ["write [\"A\"]", "Descriptor_t"],
        );
        let outcome = if odd { out.commit().map(drop) } else { flow.write("A", &[0.0; 2]) };
        mismatch(outcome, ["write [\"A\"]", "commit"]);
    });
    assert_eq!(names_in(folder.path()), [""; 0]);
}

#[test]
fn a_file_replaced_after_opening_is_never_mixed_with_the_old() {
    on_ranks(3, |world, folder| {
        let path = folder.join("a.cgns");
        let write = |kind: &str| {
            let out = Writer::create(world, &path).unwrap();
            write_zone(&out.base("Base", 3, 3).unwrap(), kind, Owner::of(world)).unwrap();
            out.commit().unwrap();
        };
        write("Hexes");
        let file = Reader::open(world, &path).unwrap();
        write("Poly");
        same_error(
            world,
            file.zone("Base/Hexes").unwrap().coordinates().unwrap().read::<f64>(Share::Even),
            ErrorKind::Changed,
            &["replaced"],
        );
    });
}

#[test]
fn rank_0s_options_hold_for_all() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("a.cgns");
    crate::meshes::write_serially(&file, &["Hexes"]);
    let run = |first: &str, others: &str| {
        let script = format!(
            "PARCGNS_OPTIONS={others}; [ ${{OMPI_COMM_WORLD_RANK-$PMI_RANK}} = 0 ] && PARCGNS_OPTIONS={first}; export PARCGNS_OPTIONS; exec \"$@\""
        );
        Run::on(3, "sh")
            .arg("-c")
            .arg(script)
            .arg("sh")
            .arg(PARCGNS)
            .words("tree --digest")
            .arg(&file)
    };
    assert_eq!(run("backend=hdf5", "nonsense").succeeds(), digest(&file));
    assert_says(
        run("bakend=hdf5", "backend=direct").fails(1),
        &["PARCGNS_OPTIONS", "did you mean \"backend\""],
    );
}
