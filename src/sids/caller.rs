//! The interface for which a node is built.

use crate::error::{Result, error};
use crate::tree::Content;
use crate::values::DataType;

/// Who asks for a new node.
///
/// Both get the same nodes by the same rules, except where a program that was written for libcgns
/// relies on more lenience. Each such place calls [`is_libcgns`](Self::is_libcgns), and says why.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Caller {
    Rust,
    /// A program that calls the `cg_*` functions. `index_type` is that of its `cgsize_t`.
    Libcgns {
        index_type: DataType,
    },
}

impl Caller {
    pub fn is_libcgns(self) -> bool {
        self != Self::Rust
    }

    /// The sizes of a zone, or the range of a section's element numbers.
    pub fn sizes(self, shape: &[u64], values: &[i64]) -> Result<Content> {
        if self != (Self::Libcgns { index_type: DataType::I4 }) {
            return Ok(Content::given(shape, values));
        }
        let narrow = |&value: &i64| {
            i32::try_from(value).map_err(|_| error!(Conversion, "cannot store {value} in 32 bits"))
        };
        Ok(Content::given(shape, &values.iter().map(narrow).collect::<Result<Vec<i32>>>()?))
    }

    /// The corners of a range of points.
    pub fn indices(self, shape: &[u64], values: &[i64]) -> Result<Content> {
        // libcgns tells a program the stored type, and the program expects its own.
        if self.is_libcgns() {
            self.sizes(shape, values)
        } else {
            Ok(Content::indices(shape, values))
        }
    }
}
