//! `parcgns manuals`.

use std::path::{Path, PathBuf};

use clap_complete::Shell;

use crate::comm::Team;
use crate::error::{Error, Result};

/// Writes the manual pages and shell completions of both tools.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  parcgns manuals ~/.local/share")]
pub(super) struct Arguments {
    /// A folder like /usr/share, under which man, bash-completion, zsh and fish are made
    folder: PathBuf,
}

fn write(mut command: clap::Command, share: &Path) -> std::io::Result<()> {
    let folder = |name: &str| std::fs::create_dir_all(share.join(name)).map(|()| share.join(name));
    let name = command.get_name().to_owned();
    for (shell, place) in [
        (Shell::Bash, "bash-completion/completions"),
        (Shell::Zsh, "zsh/site-functions"),
        (Shell::Fish, "fish/vendor_completions.d"),
    ] {
        clap_complete::generate_to(shell, &mut command, &name, folder(place)?)?;
    }
    clap_mangen::generate_to(command, folder("man/man1")?)
}

pub(super) fn run(team: &Team, arguments: &Arguments, commands: [clap::Command; 2]) -> Result<()> {
    let failed =
        |cause| Error::io("cannot be written to", &cause).in_file(arguments.folder.display());
    team.on_root(|| {
        commands
            .into_iter()
            .try_for_each(|command| write(command.disable_help_subcommand(true), &arguments.folder))
            .map_err(failed)
    })
}
