//! The command-line tools. Their flags and output are stable; this module is not a library interface.

mod check;
mod checksum;
mod clean;
mod convert;
mod diff;
mod digest;
mod fuse;
mod info;
mod launch;
mod manuals;
mod mesh;
mod number;
mod output;
mod plan;
mod show;
mod stream;
mod tree;
mod tune;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

use output::Printer;

/// Looks inside CGNS files, compares them and converts them.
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
    Checksum(checksum::Arguments),
    Clean(clean::Arguments),
    Fuse(fuse::Arguments),
    Plan(plan::Arguments),
    Tune(tune::Arguments),
    Manuals(manuals::Arguments),
}

/// Runs the `parcgns` command.
pub fn parcgns() -> ExitCode {
    launch::run(|team, arguments: Arguments| {
        let out = &mut Printer::new(team);
        // Status 1 is taken by `diff`, for files that differ.
        let failure = if matches!(arguments.command, Command::Diff(_)) { 2 } else { 1 };
        let status = match arguments.command {
            Command::Info(arguments) => info::run(team, &arguments, out).map(|()| 0),
            Command::Mesh(arguments) => mesh::run(team, &arguments, out).map(|()| 0),
            Command::Plan(arguments) => plan::run(team, &arguments, out).map(|()| 0),
            Command::Fuse(arguments) => fuse::run(team, &arguments).map(|()| 0),
            Command::Tune(arguments) => tune::run(team, &arguments, out).map(|()| 0),
            Command::Manuals(arguments) => {
                manuals::run(team, &arguments, [Arguments::command(), check::Arguments::command()])
                    .map(|()| 0)
            }
            Command::Tree(arguments) => tree::run(team, &arguments, out).map(|()| 0),
            Command::Show(arguments) => show::run(team, &arguments, out).map(|()| 0),
            Command::Diff(arguments) => diff::run(team, &arguments, out).map(u8::from),
            Command::Convert(arguments) => convert::run(team, &arguments).map(|()| 0),
            Command::Checksum(arguments) => checksum::run(team, &arguments, out).map(u8::from),
            Command::Clean(arguments) => clean::run(team, &arguments, out).map(|()| 0),
        };
        let flushed = out.finish();
        status.and_then(|status| flushed.map(|()| status)).unwrap_or_else(|error| {
            output::complain(team, "parcgns", &error);
            failure
        })
    })
}

/// Runs the `cgns-check` command.
pub fn cgns_check() -> ExitCode {
    launch::run(|team, arguments: check::Arguments| check::run(team, &arguments))
}
