//! Runs `parcgns` on many files.

use std::path::Path;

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
    let run = |arguments| Run::on(ranks, PARCGNS).args(arguments).options(options).succeeds();
    commands.iter().map(run).collect()
}
