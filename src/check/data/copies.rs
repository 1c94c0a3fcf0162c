//! Whether every host sees the file that rank 0 has scanned.
//!
//! Each host may read its own copy, on a local disk. A copy that is missing or of another version
//! would fail every read on that host, and each failure would look like a fault of an array.

use std::collections::HashSet;

use super::values::read_as_reals;
use crate::check::Rule;
use crate::check::findings::Findings;
use crate::error::{ErrorKind, Result};
use crate::read::Reader;
use crate::sids::View;

/// Returns a finding that names the first host without the right file, if there is one. Collective.
pub(super) fn check(file: &Reader) -> Option<Findings> {
    let team = file.open_file.team();
    let speaks_for_host = team.between_hosts().is_some() && !team.is_root();
    let opened = if speaks_for_host { open_each_file(file) } else { Ok(()) };
    let error = team.agree_on_result(opened).err()?;
    let text = match error.file() {
        Some(linked) if linked != file.open_file.tree().files[0].shown => {
            format!("links to {linked}, which {}", error.cause())
        }
        _ => error.cause().to_owned(),
    };
    let mut found = Findings::default();
    found.report_unopened(Rule::FILE_UNREADABLE, &error, &text);
    Some(found)
}

/// Reads one value from the file and from each linked file, which makes this rank open and compare them.
fn open_each_file(file: &Reader) -> Result<()> {
    let alone = Reader::new(file.open_file.share().open(file.open_file.this_rank()));
    let tree = alone.open_file.tree();
    let mut opened = HashSet::new();
    for (_, node) in alone.walk()? {
        let place = tree.data(node.id).place;
        if !place.is_in_file() || View::len(&node) == 0 {
            continue;
        }
        // Any other failure is a fault of this array, which the later passes report.
        if opened.insert(tree.file_number(node.id))
            && let Err(error) = read_as_reals(&node, 0..1, &mut Vec::new())
            && matches!(error.kind(), ErrorKind::Changed | ErrorKind::NotFound)
        {
            return Err(error);
        }
    }
    Ok(())
}
