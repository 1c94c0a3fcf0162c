//! Element types and their codes.

use std::fmt;

/// One row of the table below. A count is 0 if it is not fixed.
struct Facts {
    name: &'static str,
    dimension: u8,
    corners: u8,
    vertices: u8,
}

macro_rules! element_types {
    ($($variant:ident = $code:literal $name:literal $dimension:literal $corners:literal $vertices:literal),+ $(,)?) => {
        /// The type of an element, or of a section. The number in a name is that of its vertices.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        #[repr(u8)]
        #[non_exhaustive]
        pub enum ElementType {$(
            #[doc = concat!("`", $name, "`.")]
            $variant = $code,
        )+}

        impl ElementType {
            /// The type with this code in today's standard.
            pub fn from_code(code: i64) -> Option<Self> {
                match code {
                    $($code => Some(Self::$variant),)+
                    _ => None,
                }
            }

            #[inline]
            fn facts(self) -> Facts {
                match self {
                    $(Self::$variant => Facts {
                        name: $name,
                        dimension: $dimension,
                        corners: $corners,
                        vertices: $vertices,
                    },)+
                }
            }
        }
    };
}

element_types! {
    Node = 2 "NODE" 0 1 1,
    Bar2 = 3 "BAR_2" 1 2 2,
    Bar3 = 4 "BAR_3" 1 2 3,
    Tri3 = 5 "TRI_3" 2 3 3,
    Tri6 = 6 "TRI_6" 2 3 6,
    Quad4 = 7 "QUAD_4" 2 4 4,
    Quad8 = 8 "QUAD_8" 2 4 8,
    Quad9 = 9 "QUAD_9" 2 4 9,
    Tetra4 = 10 "TETRA_4" 3 4 4,
    Tetra10 = 11 "TETRA_10" 3 4 10,
    Pyra5 = 12 "PYRA_5" 3 5 5,
    Pyra14 = 13 "PYRA_14" 3 5 14,
    Penta6 = 14 "PENTA_6" 3 6 6,
    Penta15 = 15 "PENTA_15" 3 6 15,
    Penta18 = 16 "PENTA_18" 3 6 18,
    Hexa8 = 17 "HEXA_8" 3 8 8,
    Hexa20 = 18 "HEXA_20" 3 8 20,
    Hexa27 = 19 "HEXA_27" 3 8 27,
    Mixed = 20 "MIXED" 0 0 0,
    Pyra13 = 21 "PYRA_13" 3 5 13,
    Ngon = 22 "NGON_n" 2 0 0,
    Nface = 23 "NFACE_n" 3 0 0,
    Bar4 = 24 "BAR_4" 1 2 4,
    Tri9 = 25 "TRI_9" 2 3 9,
    Tri10 = 26 "TRI_10" 2 3 10,
    Quad12 = 27 "QUAD_12" 2 4 12,
    Quad16 = 28 "QUAD_16" 2 4 16,
    Tetra16 = 29 "TETRA_16" 3 4 16,
    Tetra20 = 30 "TETRA_20" 3 4 20,
    Pyra21 = 31 "PYRA_21" 3 5 21,
    Pyra29 = 32 "PYRA_29" 3 5 29,
    Pyra30 = 33 "PYRA_30" 3 5 30,
    Penta24 = 34 "PENTA_24" 3 6 24,
    Penta38 = 35 "PENTA_38" 3 6 38,
    Penta40 = 36 "PENTA_40" 3 6 40,
    Hexa32 = 37 "HEXA_32" 3 8 32,
    Hexa56 = 38 "HEXA_56" 3 8 56,
    Hexa64 = 39 "HEXA_64" 3 8 64,
    Bar5 = 40 "BAR_5" 1 2 5,
    Tri12 = 41 "TRI_12" 2 3 12,
    Tri15 = 42 "TRI_15" 2 3 15,
    QuadP4_16 = 43 "QUAD_P4_16" 2 4 16,
    Quad25 = 44 "QUAD_25" 2 4 25,
    Tetra22 = 45 "TETRA_22" 3 4 22,
    Tetra34 = 46 "TETRA_34" 3 4 34,
    Tetra35 = 47 "TETRA_35" 3 4 35,
    PyraP4_29 = 48 "PYRA_P4_29" 3 5 29,
    Pyra50 = 49 "PYRA_50" 3 5 50,
    Pyra55 = 50 "PYRA_55" 3 5 55,
    Penta33 = 51 "PENTA_33" 3 6 33,
    Penta66 = 52 "PENTA_66" 3 6 66,
    Penta75 = 53 "PENTA_75" 3 6 75,
    Hexa44 = 54 "HEXA_44" 3 8 44,
    Hexa98 = 55 "HEXA_98" 3 8 98,
    Hexa125 = 56 "HEXA_125" 3 8 125,
}

impl ElementType {
    /// The code in today's standard.
    pub fn code(self) -> u8 {
        self as u8
    }

    /// 0 for points up to 3 for volumes; `None` for `Mixed`.
    #[inline]
    pub fn dimension(self) -> Option<usize> {
        (self != Self::Mixed).then_some(self.facts().dimension.into())
    }

    /// The number of corners, which come first among the vertices; `None` if it is not fixed.
    #[inline]
    pub fn corner_count(self) -> Option<usize> {
        Some(self.facts().corners.into()).filter(|&count| count > 0)
    }

    /// The number of vertices; `None` for `Mixed`, `Ngon` and `Nface`.
    #[inline]
    pub fn vertex_count(self) -> Option<usize> {
        Some(self.facts().vertices.into()).filter(|&count| count > 0)
    }
}

impl fmt::Display for ElementType {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.pad(self.facts().name)
    }
}
