//! Where a node's values lie.

use std::ops::Range;
use std::sync::Arc;

use rangemap::RangeMap;
use serde::{Deserialize, Serialize};

use super::NodeId;
use crate::error::{Result, error};
use crate::values::Encoding;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) enum Place {
    #[default]
    Nowhere,
    /// In the tree itself, in the file's byte order.
    Inline(Vec<u8>),
    /// A contiguous HDF5 dataset of the node's shape, at this file offset.
    Contiguous(u64),
    /// These ranges of the file, end to end.
    Pieces(Arc<Vec<Range<u64>>>),
    Chunked(Arc<Chunked>),
    Virtual(Arc<Virtual>),
    Converted(Arc<Converted>),
    /// A compressed dataset that is being written; only the backend knows where its chunks are.
    Compressing,
    /// The node can be listed, but reading its values fails for this reason.
    Unreadable(String),
    Link(Link),
}

impl Place {
    /// Whether the values can be read, and reading them needs the file.
    pub fn is_in_file(&self) -> bool {
        matches!(
            self,
            Self::Contiguous(_)
                | Self::Pieces(_)
                | Self::Chunked(_)
                | Self::Virtual(_)
                | Self::Converted(_)
        )
    }
}

/// An HDF5 dataset whose values are parts of others in the same file.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Virtual {
    pub sources: Vec<Source>,
    /// By the position of a value in the array.
    pub origins: RangeMap<u64, Origin>,
    /// The value of everything that has no origin.
    pub fill: Vec<u8>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Source {
    pub shape: Vec<u64>,
    pub place: Place,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Origin {
    /// A position in the list of sources.
    pub source: usize,
    /// What is added to a value's position in the array, to give that in the source.
    pub shift: i64,
}

/// Numbers that are not stored in the node's type, and are given that type as they are read.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Converted {
    pub place: Place,
    pub encoding: Encoding,
}

/// An HDF5 dataset stored as equal boxes. Shapes are first index fastest.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Chunked {
    /// The dataset's shape, which is not the node's if shapes are stored unreversed.
    pub shape: Vec<u64>,
    pub chunk_shape: Vec<u64>,
    pub value_size: usize,
    pub filters: Vec<Filter>,
    /// The value of everything outside the stored chunks.
    pub fill: Vec<u8>,
    /// Ordered by number.
    pub chunks: Vec<Chunk>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Chunk {
    /// The position in the grid of chunks, first index fastest.
    pub number: u64,
    pub offset: u64,
    pub size: u64,
    pub skipped_filters: u32,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Filter {
    pub id: u16,
    /// What the file calls a filter that is not one of HDF5's own.
    pub name: Option<String>,
    pub parameters: Vec<u32>,
}

/// Where a link node points, as the file spells it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Link {
    file: Option<String>,
    path: String,
    /// Nothing until the scan has tried to follow the link.
    pub(crate) target: Option<Result<NodeId>>,
}

impl Link {
    /// The file that holds the target, or `None` for the link's own file.
    pub fn file(&self) -> Option<&str> {
        self.file.as_deref()
    }

    /// The path of the target within its file.
    pub fn path(&self) -> &str {
        &self.path
    }

    pub(crate) fn new(file: &str, path: &str) -> Self {
        Self {
            file: (!file.is_empty()).then(|| file.to_owned()),
            path: path.to_owned(),
            target: None,
        }
    }

    pub(crate) fn follow(&self) -> Result<NodeId> {
        self.target.clone().unwrap_or_else(|| {
            Err(error!(
                BrokenLink,
                "links to {self}, which a writer does not follow; read the committed file"
            ))
        })
    }
}

impl std::fmt::Display for Link {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match &self.file {
            Some(file) => write!(out, "{} in {file}", self.path),
            None => out.write_str(&self.path),
        }
    }
}
