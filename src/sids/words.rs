//! Enumerations and names, which CGNS stores as text.

use crate::error::{Result, ensure, error, suggestion};
use crate::tree::Content;

/// The longest name, and the width of each entry in a table of names or units.
pub(crate) const NAME_WIDTH: usize = 32;

/// A value of one of the standard's enumerations.
pub(crate) trait Word: Copy + 'static {
    /// Each value with its spelling.
    const ALL: &[(Self, &str)];

    fn text(self) -> &'static str;

    fn content(self) -> Content {
        Content::list(self.text().as_bytes())
    }

    /// Reads a word in any case. Some producers store only its first letters.
    fn parse(text: &str) -> Result<Self> {
        let text = text.trim();
        let starts_so = |word: &str| {
            !text.is_empty()
                && word.get(..text.len()).is_some_and(|start| start.eq_ignore_ascii_case(text))
        };
        let candidates: Vec<&(Self, &str)> =
            Self::ALL.iter().filter(|(_, word)| starts_so(word)).collect();
        let found =
            candidates.iter().find(|(_, word)| word.len() == text.len() || candidates.len() == 1);
        found.map(|(value, _)| *value).ok_or_else(|| {
            let nearest = suggestion(text, Self::ALL.iter().map(|(_, word)| word));
            error!(
                InvalidNode,
                "holds \"{text:.64}\", which is not a word of the standard{nearest}"
            )
        })
    }
}

/// A table of names, each padded with blanks.
pub(super) fn name_table(names: &[impl AsRef<str>]) -> Content {
    let mut table = vec![b' '; names.len() * NAME_WIDTH];
    for (row, name) in table.chunks_mut(NAME_WIDTH).zip(names) {
        row.iter_mut().zip(name.as_ref().bytes()).for_each(|(slot, byte)| *slot = byte);
    }
    Content::given(&[NAME_WIDTH as u64, names.len() as u64], &table)
}

/// `name_7`, with the name cut short if both would be too long.
pub(crate) fn numbered_name(name: &str, number: usize) -> String {
    let suffix = format!("_{number}");
    format!("{}{suffix}", &name[..name.floor_char_boundary(NAME_WIDTH - suffix.len())])
}

/// Fails if `text` is longer than a name may be.
pub(super) fn check_width(what: &str, text: &str) -> Result<()> {
    ensure!(
        text.len() <= NAME_WIDTH,
        InvalidArgument,
        "needs at most {NAME_WIDTH} bytes for {what}, but {text:?} has {}",
        text.len()
    );
    Ok(())
}

/// Defines an enumeration whose variants are stored under their own names, or as given.
macro_rules! words {
    (@spell $prefix:literal $variant:ident) => { concat!($prefix, stringify!($variant)) };
    (@spell $prefix:literal $variant:ident $word:literal) => { $word };
    ($(#[$doc:meta])* $name:ident $prefix:literal { $($variant:ident $(= $word:literal)?),+ $(,)? }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum $name {$(
            #[doc = concat!("Stored as `", $crate::sids::words!(@spell $prefix $variant $($word)?), "`.")]
            $variant,
        )+}

        impl $crate::sids::Word for $name {
            const ALL: &[(Self, &str)] = &[$((Self::$variant, $crate::sids::words!(@spell $prefix $variant $($word)?))),+];

            fn text(self) -> &'static str {
                let (_, text) = Self::ALL[self as usize];
                text
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                out.pad($crate::sids::Word::text(*self))
            }
        }
    };
}

pub(crate) use words;

#[cfg(test)]
mod tests {
    use super::Word;
    use crate::{BoundaryKind, Location};

    #[test]
    fn case_blanks_and_first_letters_read_like_the_clean_word() {
        assert_eq!(Location::parse(" cellcenter ").unwrap(), Location::CellCenter);
        assert_eq!(Location::parse("V").unwrap(), Location::Vertex);
        assert_eq!(BoundaryKind::parse("BCWall").unwrap(), BoundaryKind::Wall);
        assert!(BoundaryKind::parse("BCWallV").is_err());
        assert!(Location::parse("").is_err());
        assert!(
            Location::parse("CellCentre")
                .unwrap_err()
                .to_string()
                .contains("did you mean \"CellCenter\"")
        );
    }
}
