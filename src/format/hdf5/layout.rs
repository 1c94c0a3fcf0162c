//! The message that says how a dataset's values are laid out, in its five versions.

use smallvec::SmallVec;

use super::cursor::Cursor;
use super::decoder::{Decoded, Decoder};
use super::header::Message;

pub(super) const COMPACT: u8 = 0;
pub(super) const CONTIGUOUS: u8 = 1;
const CHUNKED: u8 = 2;
const VIRTUAL: u8 = 3;

pub(super) enum Layout {
    /// The values are in the header, and at `offset` in the file if that is known.
    Compact {
        values: SmallVec<[u8; 32]>,
        offset: Option<u64>,
    },
    /// The first two versions do not say how much room there is.
    Contiguous {
        address: u64,
        room: Option<u64>,
    },
    Chunked(ChunkLayout),
    /// The list of sources is an object in a heap.
    Virtual {
        heap: u64,
        index: u32,
    },
    /// What a later HDF5 has defined, with its name.
    Unknown(String),
}

pub(super) struct ChunkLayout {
    /// That of the index, or of the first chunk if there is no index.
    pub address: u64,
    /// The slowest axis comes first. The size of a value follows as one more axis.
    pub shape: Vec<u64>,
    pub index: ChunkIndex,
    /// Whether the chunks that reach past the array's end are stored without the filters.
    pub has_unfiltered_edges: bool,
}

pub(super) enum ChunkIndex {
    BTree1,
    Single { size: u64, skipped_filters: u32 },
    Implicit,
    FixedArray,
    ExtensibleArray,
    BTree2,
}

impl Decoder<'_> {
    pub fn layout(&self, message: Message<'_>) -> Decoded<Layout> {
        let (offsets, lengths) = self.sizes();
        let cursor = &mut Cursor::new(message.body);
        let compact = |cursor: &mut Cursor<'_>, len: usize| {
            let offset = message.offset.map(|start| start + cursor.position());
            Ok(Layout::Compact { values: SmallVec::from_slice(cursor.read_bytes(len)?), offset })
        };
        let version = cursor.read_u8()?;
        let mut axes = 0;
        if version < 3 {
            axes = cursor.read_u8()?;
        }
        let class = cursor.read_u8()?;
        if version < 3 {
            cursor.skip(5)?;
        }
        Ok(match (version, class) {
            (1 | 2, COMPACT) => {
                cursor.skip(4 * usize::from(axes))?;
                let len = cursor.read_u32_le()?;
                return compact(cursor, len as usize);
            }
            (3..=5, COMPACT) => {
                let len = cursor.read_u16_le()?;
                return compact(cursor, len.into());
            }
            (1..=5, CONTIGUOUS) => Layout::Contiguous {
                address: cursor.read_offset(offsets)?,
                room: (version >= 3).then(|| cursor.read_length(lengths)).transpose()?,
            },
            (1..=3, CHUNKED) => {
                if version == 3 {
                    axes = cursor.read_u8()?;
                }
                Layout::Chunked(ChunkLayout {
                    address: cursor.read_offset(offsets)?,
                    shape: (0..axes).map(|_| cursor.read_uvar(4)).collect::<Decoded<_>>()?,
                    index: ChunkIndex::BTree1,
                    has_unfiltered_edges: false,
                })
            }
            (4 | 5, CHUNKED) => self.indexed_chunks(cursor)?,
            (4 | 5, VIRTUAL) => {
                Layout::Virtual { heap: cursor.read_offset(offsets)?, index: cursor.read_u32_le()? }
            }
            _ => Layout::Unknown(format!("a layout of class {class} and version {version}")),
        })
    }

    fn indexed_chunks(&self, cursor: &mut Cursor<'_>) -> Decoded<Layout> {
        const UNFILTERED_EDGES: u8 = 0x01;
        const FILTERED_SINGLE_CHUNK: u8 = 0x02;
        let (offsets, lengths) = self.sizes();
        let flags = cursor.read_u8()?;
        if flags & !(UNFILTERED_EDGES | FILTERED_SINGLE_CHUNK) != 0 {
            return Ok(Layout::Unknown(format!("chunks with the flags {flags:#04x}")));
        }
        let axes = cursor.read_u8()?;
        let width = cursor.read_u8()?.into();
        let shape = (0..axes).map(|_| cursor.read_uvar(width)).collect::<Decoded<_>>()?;
        // An index repeats its settings in its own header.
        let (index, settings_size) = match cursor.read_u8()? {
            1 if flags & FILTERED_SINGLE_CHUNK != 0 => {
                let size = cursor.read_length(lengths)?;
                (ChunkIndex::Single { size, skipped_filters: cursor.read_u32_le()? }, 0)
            }
            1 => (ChunkIndex::Single { size: 0, skipped_filters: 0 }, 0),
            2 => (ChunkIndex::Implicit, 0),
            3 => (ChunkIndex::FixedArray, 1),
            4 => (ChunkIndex::ExtensibleArray, 5),
            5 => (ChunkIndex::BTree2, 6),
            other => return Ok(Layout::Unknown(format!("a chunk index of type {other}"))),
        };
        cursor.skip(settings_size)?;
        Ok(Layout::Chunked(ChunkLayout {
            address: cursor.read_offset(offsets)?,
            shape,
            index,
            has_unfiltered_edges: flags & UNFILTERED_EDGES != 0,
        }))
    }
}
