//! A checkpoint of one field, for tests that are about what happens around it.

use std::path::{Path, PathBuf};

use parcgns::mpi::topology::SimpleCommunicator;
use parcgns::mpi::traits::Communicator;
use parcgns::{Location, Ranks, Reader, Result, Share, Writer};

use crate::support::Ran;

/// Large enough that every rank writes whole blocks of its own.
const VALUES: u64 = 200_003;

/// The file that a test gives its job.
pub fn file_of_job() -> PathBuf {
    std::env::var_os("FILE").expect("the test names a file").into()
}

/// Checkpoints of all versions have the same shape and size, and no value in common.
fn value(version: u64, position: u64) -> f64 {
    (version * VALUES + position) as f64
}

/// Declares the field, calls `midway`, and then writes the values and commits.
pub fn write(
    world: &SimpleCommunicator,
    path: &Path,
    version: u64,
    midway: impl FnOnce(),
) -> Result<()> {
    let start = |rank: i32| VALUES * rank as u64 / world.size() as u64;
    let own = start(world.rank())..start(world.rank() + 1);
    let values: Vec<f64> = own.clone().map(|position| value(version, position)).collect();
    let out = Writer::create(world, path)?;
    let zone = out.base("Base", 1, 1)?.structured_zone("Zone", &[VALUES])?;
    let field = zone.solution("Flow", Location::Vertex)?.declare::<f64>("Density")?;
    midway();
    field.write_at(Share::Range(own), &values)?;
    out.commit().map(drop)
}

/// Panics if the read succeeds with a value of another version.
pub fn read(ranks: &impl Ranks, path: &Path, version: u64) -> Result<()> {
    let file = Reader::open(ranks, path)?;
    let field = file.zone("Base/Zone")?.solution("Flow")?.field("Density")?;
    let part = field.read::<f64>(Share::Even)?;
    let expected = part.range.map(|position| value(version, position));
    assert!(part.values.into_iter().eq(expected), "wrong values were read, with no error");
    file.close()
}

/// Prints how a rank's calls ended, as `tests/c/patterns.c` does.
pub fn tell(world: &SimpleCommunicator, outcome: Result<()>) {
    // In one piece, so that the lines of several ranks do not mingle.
    let line = match outcome {
        Ok(()) => format!("rank {} succeeded\n", world.rank()),
        Err(error) => format!("rank {} failed: {error}\n", world.rank()),
    };
    eprint!("{line}");
}

#[track_caller]
pub fn assert_all_succeeded(ran: &Ran, ranks: usize) {
    let succeeded = ran.err.lines().filter(|line| line.ends_with(" succeeded")).count();
    assert_eq!((ran.status, succeeded), (0, ranks), "{}", ran.err);
}

/// The error that every rank has told of.
#[track_caller]
pub fn error_of_all(ran: &Ran, ranks: usize) -> String {
    let error_of = |rank: usize| {
        let start = format!("rank {rank} failed: ");
        ran.err.lines().find_map(|line| line.strip_prefix(&start))
    };
    let Some(first) = error_of(0) else { panic!("rank 0 got no error:\n{}", ran.err) };
    for rank in 1..ranks {
        assert_eq!(error_of(rank), Some(first), "rank {rank} differs:\n{}", ran.err);
    }
    first.to_owned()
}
