//! The version that a file states, and what that says about its element codes and layout.

use std::fmt;

use super::{ElementType, Label};
use crate::tree::{Content, Draft};

/// The value of a file's `CGNSLibraryVersion`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct FormatVersion {
    thousandths: u32,
}

impl FormatVersion {
    pub const V1_1: Self = Self { thousandths: 1100 };
    pub const V1_2: Self = Self { thousandths: 1200 };
    pub const V3_0: Self = Self { thousandths: 3000 };
    pub const V3_1: Self = Self { thousandths: 3100 };
    pub const V3_2: Self = Self { thousandths: 3200 };
    pub const V3_4: Self = Self { thousandths: 3400 };
    pub const V4_0: Self = Self { thousandths: 4000 };
    /// The version of new files. Releases 3.4.0 and 4.x both read it with `ElementStartOffset`.
    pub const CURRENT: Self = Self::V3_4;
    /// How a file that states no version is read.
    pub const UNSTATED: Self = Self::V3_2;

    /// From a number such as 3.4.
    pub fn new(number: f64) -> Self {
        Self { thousandths: (number * 1000.0).round() as u32 }
    }

    pub fn number(self) -> f64 {
        f64::from(self.thousandths) / 1000.0
    }

    /// The node that states this version.
    pub fn draft(self) -> Draft {
        Label::CGNSLibraryVersion.draft(Content::list(&[self.number() as f32]))
    }

    /// Release 3.0 put PYRA_13 in the middle of the codes; 3.1 moved it to the end.
    fn has_shifted_codes(self) -> bool {
        (Self::V3_0..Self::V3_1).contains(&self)
    }

    pub fn element_type(self, stored: i64) -> Option<ElementType> {
        ElementType::from_code(match stored {
            13 if self.has_shifted_codes() => 21,
            14..=21 if self.has_shifted_codes() => stored - 1,
            _ => stored,
        })
    }

    /// The code to store, if files of this version have one for the type.
    pub fn code(self, element_type: ElementType) -> Option<i32> {
        let newest = match self.thousandths {
            ..3000 => 20,
            3000..3200 => 23,
            _ => 56,
        };
        (2..=newest).find(|&stored| self.element_type(stored.into()) == Some(element_type))
    }

    /// The type and vertex count of an element in a MIXED section.
    pub fn mixed_element(self, stored: i64) -> Option<(ElementType, u64)> {
        match self.thousandths {
            ..3000 if stored > 21 => Some((ElementType::Ngon, stored as u64 - 21)),
            3000..3200 if stored > 23 => Some((ElementType::Ngon, stored as u64 - 22)),
            _ => self
                .element_type(stored)
                .and_then(|known| Some((known, known.vertex_count()? as u64))),
        }
    }

    /// Whether the version promises `ElementStartOffset`. Reading goes by what is there instead.
    pub fn promises_offsets(self) -> bool {
        self == Self::V3_4 || self >= Self::V4_0
    }
}

impl fmt::Display for FormatVersion {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.number().fmt(out)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn old_codes_have_todays_meaning() {
        assert_eq!(FormatVersion::new(3.000).element_type(18), Some(ElementType::Hexa8));
        assert_eq!(FormatVersion::new(3.080).element_type(21), Some(ElementType::Mixed));
        assert_eq!(FormatVersion::new(3.080).element_type(13), Some(ElementType::Pyra13));
        assert_eq!(FormatVersion::new(2.540).mixed_element(26), Some((ElementType::Ngon, 5)));
        assert_eq!(FormatVersion::new(3.130).mixed_element(27), Some((ElementType::Ngon, 5)));
        assert_eq!(FormatVersion::new(3.200).mixed_element(27), Some((ElementType::Quad12, 12)));
        assert_eq!(FormatVersion::new(3.400).mixed_element(22), None);
    }
}
