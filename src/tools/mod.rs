//! The command-line tools. Their flags and output are stable; this module is not a library interface.

mod check;
mod checksum;
mod clean;
mod compact;
mod convert;
mod diff;
mod digest;
mod extract;
mod fuse;
mod info;
mod joined_mesh;
mod launch;
mod manuals;
mod merge;
mod mesh;
mod number;
mod outer_faces;
mod output;
mod patches;
mod plan;
mod recover;
mod renumber;
mod scratch;
mod selection;
mod show;
mod status;
mod step_tables;
mod steps;
mod stream;
mod streamed_zone;
mod tree;
mod tune;
mod view;

use std::ffi::OsString;
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

use crate::comm::{Ranks, Team};
use crate::error::Result;
use output::Printer;

/// Looks inside CGNS files, compares, converts, cuts and draws them.
///
/// Every command runs with or without mpirun, and prints once. PARCGNS_OPTIONS tunes the I/O, and
/// CGNS_LINK_PATH lists folders in which to seek linked files.
#[derive(Parser)]
#[command(
    name = "parcgns",
    version,
    after_help = "Examples:
  parcgns info wing.cgns
  parcgns show wing.cgns Base/Wing/Flow/Density
  mpirun -n 64 parcgns diff before.cgns after.cgns --rel 1e-12"
)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Info(info::Arguments),
    Tree(tree::Arguments),
    Show(show::Arguments),
    Diff(diff::Arguments),
    Mesh(mesh::Arguments),
    Convert(convert::Arguments),
    Extract(extract::Arguments),
    Merge(merge::Arguments),
    Steps(steps::Arguments),
    View(view::Arguments),
    Checksum(checksum::Arguments),
    Compact(compact::Arguments),
    Recover(recover::Arguments),
    Clean(clean::Arguments),
    Fuse(fuse::Arguments),
    Plan(plan::Arguments),
    Tune(tune::Arguments),
    Manuals(manuals::Arguments),
}

impl Command {
    /// Returns the exit status.
    fn run(&self, team: &Team, out: &mut Printer) -> Result<u8> {
        match self {
            Self::Diff(arguments) => return diff::run(team, arguments, out),
            Self::Checksum(arguments) => return checksum::run(team, arguments, out),
            Self::Info(arguments) => info::run(team, arguments, out)?,
            Self::Tree(arguments) => tree::run(team, arguments, out)?,
            Self::Show(arguments) => show::run(team, arguments, out)?,
            Self::Mesh(arguments) => return mesh::run(team, arguments, out),
            Self::Convert(arguments) => convert::run(team, arguments)?,
            Self::Extract(arguments) => extract::run(team, arguments)?,
            Self::Merge(arguments) => merge::run(team, arguments)?,
            Self::Steps(arguments) => steps::run(team, arguments, out)?,
            Self::View(arguments) => view::run(team, arguments)?,
            Self::Compact(arguments) => compact::run(team, arguments, out)?,
            Self::Recover(arguments) => recover::run(team, arguments, out)?,
            Self::Clean(arguments) => clean::run(team, arguments, out)?,
            Self::Fuse(arguments) => fuse::run(team, arguments)?,
            Self::Plan(arguments) => plan::run(team, arguments, out)?,
            Self::Tune(arguments) => tune::run(team, arguments, out)?,
            Self::Manuals(arguments) => {
                manuals::run(team, arguments, [Arguments::command(), check::Arguments::command()])?
            }
        }
        Ok(status::SUCCESS)
    }
}

/// Runs the `parcgns` command.
pub fn parcgns() -> ExitCode {
    parcgns_with(std::env::args_os().collect()).into()
}

/// Runs the `parcgns` command with this command line, and returns its exit status.
pub fn parcgns_with(words: Vec<OsString>) -> u8 {
    launch::run(words, run_command)
}

/// Runs the `parcgns` command on ranks that exist already, so that one test job can run many.
pub fn parcgns_on(ranks: &impl Ranks, arguments: &[String]) -> u8 {
    let team = Team::of(ranks).expect("the ranks are an intra-communicator");
    let words = std::iter::once("parcgns").chain(arguments.iter().map(String::as_str));
    run_command(&team, Arguments::parse_from(words))
}

fn run_command(team: &Team, arguments: Arguments) -> u8 {
    let out = &mut Printer::new(team);
    // `diff` exits with 1 for files that differ, so its errors need another status.
    let failure = if matches!(arguments.command, Command::Diff(_)) {
        status::TROUBLE
    } else {
        status::FAILURE
    };
    let status = arguments.command.run(team, out);
    let flushed = out.finish();
    status.and_then(|status| flushed.map(|()| status)).unwrap_or_else(|error| {
        output::complain(team, "parcgns", &error);
        failure
    })
}

/// Runs the `cgns-check` command.
pub fn cgns_check() -> ExitCode {
    cgns_check_with(std::env::args_os().collect()).into()
}

/// Runs the `cgns-check` command with this command line, and returns its exit status.
pub fn cgns_check_with(words: Vec<OsString>) -> u8 {
    launch::run(words, |team, arguments: check::Arguments| check::run(team, &arguments))
}
