//! The CGNS mapping onto HDF5 groups, attributes and datasets. Both backends create nodes here.

use std::ffi::CStr;

use super::Handle;
use super::ffi::{Group, Layout, library_version};
use crate::error::Result;
use crate::options::{Compression, Options};
use crate::tree::{Content, Draft, join};
use crate::values::DataType;

/// HDF5 allows 65,531 bytes in a header message; the rest is left for its own use.
const LARGEST_COMPACT: usize = 64_000;
const LEAST_COMPRESSED: u64 = 4 << 10;
const CHUNK_BYTES: u64 = 1 << 20;
const NAME_SIZE: usize = 33;

/// Whether values that are known at creation are stored in the node's header.
pub(in crate::backend) fn is_compact(values: &[u8]) -> bool {
    (1..=LARGEST_COMPACT).contains(&values.len())
}

impl Handle {
    pub fn initialise_root(&self) -> Result<()> {
        let root = self.file().group("/")?;
        describe(&root, "HDF5 MotherNode", "Root Node of HDF5 File", "MT")?;
        text_dataset(
            &root,
            c" format",
            if cfg!(target_endian = "big") { "IEEE_BIG_32" } else { "IEEE_LITTLE_32" },
        )?;
        text_dataset(
            &root,
            c" hdf5version",
            &format!("{:\0<32}", format!("HDF5 Version {}", library_version())),
        )
    }

    /// Creates a node and all under it. For each, parents first, adds where its values start.
    pub fn create(
        &self,
        parent: &str,
        draft: &Draft,
        options: &Options,
        offsets: &mut Vec<Option<u64>>,
    ) -> Result<()> {
        create(
            &self.file().group(parent).map_err(|error| error.at_node(parent))?,
            parent,
            draft,
            options,
            offsets,
        )
    }

    pub fn remove(&self, parent: &str, name: &str) -> Result<()> {
        self.file().group(parent)?.remove(name)
    }
}

fn create(
    parent: &Group,
    parent_path: &str,
    draft: &Draft,
    options: &Options,
    offsets: &mut Vec<Option<u64>>,
) -> Result<()> {
    let path = join(parent_path, &draft.name);
    let (group, offset) =
        create_one(parent, draft, options).map_err(|error| error.at_node(&path))?;
    offsets.push(offset);
    draft.children.iter().try_for_each(|child| create(&group, &path, child, options, offsets))
}

fn create_one(parent: &Group, draft: &Draft, options: &Options) -> Result<(Group, Option<u64>)> {
    let group = parent.create_group(&draft.name)?;
    let code = match &draft.content {
        Content::Link(_) => "LK",
        content => content.array().map_or("MT", |(data_type, _)| data_type.code()),
    };
    describe(&group, &draft.name, &draft.label, code)?;
    group.integer_attribute(c"flags", 1)?;
    if let Content::Link(link) = &draft.content {
        group.link(c" link", link.file(), link.path())?;
        text_dataset(&group, c" path", link.path())?;
        link.file().map_or(Ok(()), |file| text_dataset(&group, c" file", file))?;
    }
    let Some((data_type, shape)) = draft.content.array() else { return Ok((group, None)) };
    let layout = match &draft.content {
        Content::Given(_, _, values) if is_compact(values) => Layout::Compact(values),
        Content::Declared(..)
            if options.compression == Compression::Deflate
                && draft.content.bytes()? >= LEAST_COMPRESSED =>
        {
            Layout::Deflated {
                chunk_shape: chunk_shape(shape, data_type),
                level: options.compression_level,
            }
        }
        _ => Layout::Contiguous,
    };
    let offset = group.create_dataset(c" data", data_type, shape, &layout)?;
    Ok((group, offset))
}

fn describe(group: &Group, name: &str, label: &str, code: &str) -> Result<()> {
    group.text_attribute(c"name", name, NAME_SIZE)?;
    group.text_attribute(c"label", label, NAME_SIZE)?;
    group.text_attribute(c"type", code, 3)
}

fn text_dataset(group: &Group, name: &CStr, text: &str) -> Result<()> {
    let bytes = [text.as_bytes(), &[0]].concat();
    group
        .create_dataset(name, DataType::C1, &[bytes.len() as u64], &Layout::Compact(&bytes))
        .map(drop)
}

/// Chunks that are runs of the array in file order, as shares are, and that divide it evenly.
fn chunk_shape(shape: &[u64], data_type: DataType) -> Vec<u64> {
    let mut room = CHUNK_BYTES / data_type.size() as u64;
    let along = |&size: &u64| {
        let chunk = size.div_ceil(size.div_ceil(room));
        room = if chunk < size { 1 } else { room / chunk };
        chunk
    };
    shape.iter().map(along).collect()
}
