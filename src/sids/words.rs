//! Enumerations, which CGNS stores as text.

use crate::error::{Result, error, suggestion};

pub(crate) trait Word: Copy + 'static {
    const ALL: &[(Self, &str)];

    /// Reads a word in any case. Some producers store only its first letters.
    fn parse(text: &str) -> Result<Self> {
        let text = text.trim();
        let starts = |word: &str| {
            !text.is_empty()
                && word.get(..text.len()).is_some_and(|start| start.eq_ignore_ascii_case(text))
        };
        let candidates: Vec<&(Self, &str)> =
            Self::ALL.iter().filter(|(_, word)| starts(word)).collect();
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
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                out.pad(<Self as $crate::sids::Word>::ALL[*self as usize].1)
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
