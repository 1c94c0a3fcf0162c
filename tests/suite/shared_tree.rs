//! The ranks of a host share a large tree, and each may let go of it at any time.

use parcgns::mpi::traits::{Communicator, CommunicatorCollectives};
use parcgns::*;

use crate::support::*;

const SCENARIO: &str = "PARCGNS_TEST_SCENARIO";
const ZONES: usize = 200;
const NOTES: usize = 100;
/// Enough for the field to have checksums.
const VERTICES: u64 = 10_000;

fn note(zone: usize, number: usize) -> String {
    format!("{:0250}", NOTES * zone + number)
}

/// Its tree has 7 MB.
fn write(path: &std::path::Path) -> Result<()> {
    let out = Writer::create_with(&Serial, path, &options(Backend::Direct))?;
    let base = out.base("Base", 3, 3)?;
    for position in 0..ZONES {
        let zone = base.unstructured_zone(&format!("Zone{position}"), VERTICES, 1)?;
        for number in 0..NOTES {
            zone.add_descriptor(&format!("Note{number}"), &note(position, number))?;
        }
    }
    let density: Vec<f64> = (0..VERTICES).map(|vertex| vertex as f64).collect();
    out.zone("Base/Zone7")?.solution("Flow", Location::Vertex)?.write("Density", &density)?;
    out.commit().map(drop)
}

/// The large mappings that this process shares with others, and cannot write to.
fn shared_trees() -> usize {
    let is_tree = |line: &&str| {
        let words: Vec<&str> = line.split([' ', '-']).collect();
        let address = |word: usize| usize::from_str_radix(words[word], 16).unwrap();
        line.contains(" r--s ") && (6 << 20..10 << 20).contains(&(address(1) - address(0)))
    };
    std::fs::read_to_string("/proc/self/maps").unwrap().lines().filter(is_tree).count()
}

fn assert_has_its_nodes(file: &Reader) {
    for zone in 0..ZONES {
        let number = zone % NOTES;
        let node = file.node(&format!("Base/Zone{zone}/Note{number}")).unwrap();
        assert_eq!(node.text().unwrap(), note(zone, number));
    }
}

fn rank_program(scenario: &str) {
    let universe = mpi::initialize().unwrap();
    let world = universe.world();
    let is_open_mpi = mpi::environment::library_version().unwrap().contains("Open MPI");
    let each = usize::from(scenario == "shared" || (scenario == "no window" && !is_open_mpi));
    let [kept, dropped, closed] = [(); 3].map(|()| Reader::open(&world, "a.cgns").unwrap());
    assert_eq!(shared_trees(), 3 * each);
    closed.close().unwrap();
    assert_eq!(shared_trees(), 2 * each);

    // The rank that has filled the tree drops it first, while the others wait in a call of their own.
    let dropped = (world.rank() > 0).then_some(dropped);
    world.barrier();
    assert_eq!(shared_trees(), if world.rank() == 0 { each } else { 2 * each });
    dropped.iter().for_each(assert_has_its_nodes);

    let density = kept.node("Base/Zone7/Flow/Density").unwrap().array().unwrap();
    let part = density.read::<f64>(Share::Even).unwrap();
    assert!(part.values.iter().copied().eq(part.range.map(|vertex| vertex as f64)));

    // Rank 0 leaves with a file open.
    if world.rank() > 0 {
        let error = density.read::<f64>(Share::Even).unwrap_err();
        assert_eq!((error.kind(), error.rank()), (ErrorKind::Mismatch, Some(0)));
    }
    drop(universe);
    assert_has_its_nodes(&kept);
    drop((kept, dropped));
    assert_eq!(shared_trees(), 0);
    println!("has finished");
}

#[test]
fn a_host_shares_one_tree_that_outlives_other_ranks_and_mpi() {
    if let Ok(scenario) = std::env::var(SCENARIO) {
        return rank_program(&scenario);
    }
    let folder = tempfile::tempdir().unwrap();
    write(&folder.path().join("a.cgns")).unwrap();
    for (ranks, scenario, variable, value) in [
        (4, "shared", "PARCGNS_OPTIONS", BACKENDS[0]),
        (4, "shared", "PARCGNS_OPTIONS", BACKENDS[1]),
        (2, "too little to save", "PARCGNS_OPTIONS", BACKENDS[0]),
        (4, "no window", "OMPI_MCA_osc", "^sm,ucx"),
        (4, "no folder", "OMPI_MCA_osc_sm_backing_directory", "missing"),
    ] {
        let printed = Run::limited(60, ranks, std::env::current_exe().unwrap())
            .words("--exact --nocapture")
            .arg(std::thread::current().name().unwrap())
            .env(SCENARIO, scenario)
            .env(variable, value)
            .within(folder.path())
            .succeeds();
        assert_eq!(printed.matches("has finished").count(), ranks, "{scenario}");
    }
}
