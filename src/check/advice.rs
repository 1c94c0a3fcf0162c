//! What to do about an error of the library, where the advice of its rule would not fit.

use super::Rule;
use crate::error::{Error, ErrorKind};

/// For an error that says itself what to do.
const SAID_ALREADY: &str = "";

pub(super) fn for_error(rule: Rule, error: &Error) -> Option<&'static str> {
    let says = |words: &str| error.cause().contains(words);
    Some(match (rule, error.kind()) {
        (Rule::FILE_UNREADABLE | Rule::CONTAINER_DAMAGED, _) if says("`") || says("unpack it") => {
            SAID_ALREADY
        }
        (Rule::FILE_UNREADABLE, ErrorKind::NotFound) => "Check the path.",
        (Rule::FILE_UNREADABLE, _) if says("directory") || says("folder") => "Name a file in it.",
        (Rule::FILE_UNREADABLE, ErrorKind::NotCgns) if says("not CGNS") => {
            "Check that this is the right file, or have its program export CGNS."
        }
        (Rule::FILE_UNREADABLE, ErrorKind::NotCgns) => Rule::CONTAINER_DAMAGED.advice(),
        (Rule::FILE_UNREADABLE | Rule::CONTAINER_DAMAGED, ErrorKind::Unsupported) => {
            "Have the file written without that feature."
        }
        (Rule::CONTAINER_DAMAGED, ErrorKind::Limit) => "Have the file written within that limit.",
        (Rule::CONTAINER_DAMAGED, _) if says("not a group") => {
            "Remove that object, or start its name with a blank, which hides it from CGNS."
        }
        (Rule::LINK_BROKEN, _) if !says("file is missing") => {
            "Correct the link or its target, or remove the link."
        }
        (Rule::CONNECTIVITY_INVALID, _) if !says("offset") && !says("runs backwards") => {
            "Check each element's type code or count, and the section's range of numbers."
        }
        (Rule::STEPS_MALFORMED, _) if says("neither") => {
            "Add one of them, with an entry for each step."
        }
        (Rule::ARRAY_SIZE, _) if error.node().is_some_and(|path| path.ends_with("Donor")) => {
            "Give each point of the interface one row of weights."
        }
        _ => return None,
    })
}
