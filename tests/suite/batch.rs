//! Runs `parcgns` on many files. On several ranks that is one job, since a start costs more than a run.

use std::fs::File;
use std::io::Write;
use std::os::fd::AsRawFd;
use std::path::Path;

use parcgns::mpi::traits::Communicator;

use crate::support::*;

/// Runs `parcgns WORDS FILE` for each file, and returns the outputs. Every run must succeed.
pub fn parcgns_on_each(
    ranks: usize,
    words: &str,
    files: &[impl AsRef<Path>],
    options: &str,
) -> Vec<String> {
    let commands: Vec<_> = files.iter().map(|file| command(words, &[file.as_ref()])).collect();
    parcgns_batch(ranks, &commands, options)
}

/// The arguments of one run.
pub fn command(words: &str, paths: &[&Path]) -> Vec<String> {
    let paths = paths.iter().map(|path| path.to_str().unwrap());
    words.split_whitespace().chain(paths).map(str::to_owned).collect()
}

/// Runs `parcgns` with each list of arguments, and returns the outputs. Every run must succeed.
pub fn parcgns_batch(ranks: usize, commands: &[Vec<String>], options: &str) -> Vec<String> {
    if ranks == 0 {
        let run = |arguments| Run::on(0, PARCGNS).args(arguments).options(options).succeeds();
        return commands.iter().map(run).collect();
    }
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("commands"), serde_json::to_vec(commands).unwrap()).unwrap();
    Job::named("batch::run_commands")
        .through(Run::on(ranks, "env"), folder.path())
        .options(options)
        .succeeds();
    let output = |at| std::fs::read_to_string(folder.path().join(format!("{at}.out"))).unwrap();
    (0..commands.len()).map(output).collect()
}

#[test]
#[ignore = "is the job that `parcgns_batch` starts"]
fn run_commands() {
    Job::new(|world, folder| {
        let listed = std::fs::read(folder.join("commands")).unwrap();
        let commands: Vec<Vec<String>> = serde_json::from_slice(&listed).unwrap();
        for (at, arguments) in commands.iter().enumerate() {
            // All ranks print to one file, so a line from a second rank would show.
            print_to(&folder.join(format!("{at}.out")));
            let status = parcgns::tools::parcgns_on(world, arguments);
            assert_eq!(status, 0, "{arguments:?} on rank {}", world.rank());
        }
    });
}

#[expect(unsafe_code, reason = "the standard library cannot redirect a process's own output")]
fn print_to(path: &Path) {
    std::io::stdout().flush().unwrap();
    let file = File::options().append(true).create(true).open(path).unwrap();
    // SAFETY: both descriptors are open.
    assert!(unsafe { libc::dup2(file.as_raw_fd(), libc::STDOUT_FILENO) } >= 0);
}
