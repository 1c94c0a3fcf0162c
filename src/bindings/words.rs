//! The words of the standard, as a program spells them.

use crate::error::{Result, error, suggestion};
use crate::sids::boundary::BoundaryKind;
use crate::sids::connection::ConnectionKind;
use crate::sids::{ElementType, Location, Word};

fn find<W: ToString>(what: &str, text: &str, mut known: Vec<W>) -> Result<W> {
    match known.iter().position(|word| word.to_string().eq_ignore_ascii_case(text)) {
        Some(position) => Ok(known.swap_remove(position)),
        None => {
            let nearest = suggestion(text, known.iter().map(W::to_string));
            Err(error!(InvalidArgument, "there is no {what} {text:?}{nearest}"))
        }
    }
}

fn all<W: Word>() -> Vec<W> {
    W::ALL.iter().map(|(word, _)| *word).collect()
}

/// Such as `CellCenter`.
pub fn location(text: &str) -> Result<Location> {
    find("location", text, all())
}

/// Such as `BCWall`.
pub fn boundary_kind(text: &str) -> Result<BoundaryKind> {
    find("boundary condition type", text, all())
}

/// Such as `Abutting1to1`.
pub fn connection_kind(text: &str) -> Result<ConnectionKind> {
    find("connection type", text, all())
}

/// Such as `HEXA_8`.
pub fn element_type(text: &str) -> Result<ElementType> {
    let codes = 0..=i64::from(u8::MAX);
    find("element type", text, codes.filter_map(ElementType::from_code).collect())
}
