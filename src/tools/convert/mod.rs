//! `parcgns convert`: plans the whole new tree, creates it, then streams the arrays.

mod arguments;
mod copy;
mod families;
mod names;
mod plan;
mod upgrade;

use std::path::Path;

pub(super) use arguments::{Arguments, Settings};
pub(super) use copy::check_fits;
pub(super) use plan::{Planner, are_same, whole_draft};

use super::renumber::{self, Files};
use super::selection::Selection;
use super::step_tables;
use crate::comm::Team;
use crate::error::Result;
use crate::options::Options;
use crate::read::Reader;
use crate::write::Writer;

pub(super) fn run(team: &Team, arguments: &Arguments) -> Result<()> {
    let files =
        Files { input: &arguments.input, output: &arguments.output, options: arguments.options()? };
    let request = arguments.request();
    let everything = |_: &Reader| Ok(Selection::default());
    if request.changes_zones() {
        return renumber::run(team, &files, &arguments.settings, &request, everything);
    }
    copy_file(team, &files, &arguments.settings, everything)
}

/// Collective.
pub(super) fn begin(team: &Team, path: &Path, options: &Options) -> Result<Writer> {
    Writer::begin(team, path, options, crate::file::Opening::Create)
}

/// Copies the chosen nodes of a file, on all ranks. Collective.
pub(super) fn copy_file(
    team: &Team,
    files: &Files<'_>,
    settings: &Settings,
    select: impl FnOnce(&Reader) -> Result<Selection>,
) -> Result<()> {
    let source = Reader::open(team, files.input)?;
    source.check_unfolded_size()?;
    let selection = team.agree_on_result(select(&source))?;
    let out = begin(team, files.output, &files.options)?;
    let mut planner = Planner::new(&source, &out, settings, &selection);
    let root = planner.root_with(&source, |planner, base| {
        let mut draft = planner.draft(base, "/")?;
        if !selection.is_whole() {
            step_tables::mend(&mut draft);
        }
        Ok(Some(draft))
    });
    planner.store(&source, &mut team.agree_on_result(root)?, &out)?;
    source.close()?;
    out.commit().map(drop)
}
