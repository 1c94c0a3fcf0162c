//! The shape of a dataset or an attribute.

use hdf5_reader::error::Error::{InvalidData, UnsupportedDataspaceVersion};
use hdf5_reader::messages::dataspace::UNLIMITED;
use smallvec::SmallVec;

use super::cursor::{Cursor, is_undefined};
use super::decoder::{Decoded, Decoder};
use crate::error::Result;
use crate::plan::volume;

/// The slowest axis comes first.
type Sizes = SmallVec<[u64; 3]>;

pub(super) struct Dataspace {
    pub dims: Sizes,
    /// How far each axis may grow, if that is stated.
    pub max_dims: Option<Sizes>,
    /// Whether there is no value at all. Otherwise a shape without axes has one.
    pub is_null: bool,
}

impl Dataspace {
    pub fn len(&self) -> Result<u64> {
        if self.is_null { Ok(0) } else { volume(&self.dims) }
    }
}

impl Decoder<'_> {
    pub fn dataspace(&self, message: &[u8]) -> Decoded<Dataspace> {
        const HAS_LIMITS: u8 = 0x01;
        const NULL: u8 = 2;
        let (_, lengths) = self.sizes();
        let cursor = &mut Cursor::new(message);
        let version = cursor.read_u8()?;
        let axes = cursor.read_u8()?;
        let flags = cursor.read_u8()?;
        let class = match version {
            1 => cursor.skip(5).map(|()| 0)?,
            2 => cursor.read_u8()?,
            other => return Err(UnsupportedDataspaceVersion(other)),
        };
        if class > NULL {
            return Err(InvalidData(format!("a shape has the unknown class {class}")));
        }
        let mut space = Dataspace { dims: Sizes::new(), max_dims: None, is_null: class == NULL };
        for _ in 0..axes {
            space.dims.push(cursor.read_length(lengths)?);
        }
        if flags & HAS_LIMITS != 0 {
            let limits = space.max_dims.insert(Sizes::new());
            for _ in 0..axes {
                let limit = cursor.read_length(lengths)?;
                limits.push(if is_undefined(limit, lengths) { UNLIMITED } else { limit });
            }
        }
        Ok(space)
    }
}
