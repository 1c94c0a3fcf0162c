//! What a file's stamp says about its element codes and layout.

use super::ElementType;

/// A stamp, in thousandths.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Dialect(pub u32);

impl Dialect {
    /// The stamp of new files: the one that releases 3.4.0 and 4.x both read with offsets.
    pub const CURRENT: Self = Self(3400);
    /// How a file without a stamp is read.
    pub const UNSTAMPED: Self = Self(3200);

    /// Release 3.0 put PYRA_13 in the middle of the codes; 3.1 moved it to the end.
    fn has_shifted_codes(self) -> bool {
        (3000..3100).contains(&self.0)
    }

    pub fn element_type(self, stored: i64) -> Option<ElementType> {
        ElementType::from_code(match stored {
            13 if self.has_shifted_codes() => 21,
            14..=21 if self.has_shifted_codes() => stored - 1,
            _ => stored,
        })
    }

    /// The code to store, if files of this stamp have one for the type.
    pub fn code(self, element_type: ElementType) -> Option<i32> {
        let newest = match self.0 {
            ..3000 => 20,
            3000..3200 => 23,
            _ => 56,
        };
        (2..=newest).find(|&stored| self.element_type(stored.into()) == Some(element_type))
    }

    /// The type and vertex count of an element in a MIXED section.
    pub fn mixed_element(self, stored: i64) -> Option<(ElementType, u64)> {
        match self.0 {
            ..3000 if stored > 21 => Some((ElementType::Ngon, stored as u64 - 21)),
            3000..3200 if stored > 23 => Some((ElementType::Ngon, stored as u64 - 22)),
            _ => self
                .element_type(stored)
                .and_then(|known| Some((known, known.vertex_count()? as u64))),
        }
    }

    /// Whether the stamp promises `ElementStartOffset`. Reading goes by what is there instead.
    pub fn promises_offsets(self) -> bool {
        self.0 == 3400 || self.0 >= 4000
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn old_codes_have_todays_meaning() {
        assert_eq!(Dialect(3000).element_type(18), Some(ElementType::Hexa8));
        assert_eq!(Dialect(3080).element_type(21), Some(ElementType::Mixed));
        assert_eq!(Dialect(3080).element_type(13), Some(ElementType::Pyra13));
        assert_eq!(Dialect(2540).mixed_element(26), Some((ElementType::Ngon, 5)));
        assert_eq!(Dialect(3130).mixed_element(27), Some((ElementType::Ngon, 5)));
        assert_eq!(Dialect(3200).mixed_element(27), Some((ElementType::Quad12, 12)));
        assert_eq!(Dialect(3400).mixed_element(22), None);
    }
}
