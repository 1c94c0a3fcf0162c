//! The CGNS mapping onto HDF5 groups, attributes and datasets. Both backends create nodes here.

use std::ffi::CStr;

use super::Handle;
use super::ffi::{CODE_SIZE, Group, Layout, NAME_SIZE, library_version, quietly};
use crate::error::Result;
use crate::options::{Compression, Options};
use crate::tree::{Content, Draft, join};
use crate::values::DataType;
use crate::values::checksum::{ATTRIBUTE, Checksums};

/// HDF5 allows 65,531 bytes in a header message; the rest is left for its own use.
const LARGEST_COMPACT: usize = 64_000;
const LEAST_COMPRESSED: u64 = 4 << 10;
const CHUNK_BYTES: u64 = 1 << 20;

const CHANGING: &str = "inside HDF5, changing the tree";

/// Whether values that are known at creation are stored in the node's header.
pub(in crate::backend) fn is_compact(values: &[u8]) -> bool {
    (1..=LARGEST_COMPACT).contains(&values.len())
}

impl Handle {
    pub fn initialise_root(&self) -> Result<()> {
        self.at("/", || self.describe_root())
    }

    fn describe_root(&self) -> Result<()> {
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
        quietly(|| {
            let group = self.at(parent, || self.file().group(parent))?;
            self.create_under(&group, parent, draft, options, offsets)
        })
    }

    fn create_under(
        &self,
        parent: &Group,
        parent_path: &str,
        draft: &Draft,
        options: &Options,
        offsets: &mut Vec<Option<u64>>,
    ) -> Result<()> {
        let path = join(parent_path, &draft.name);
        let (group, offset) = self.at(&path, || create_one(parent, draft, options))?;
        offsets.push(offset);
        draft
            .children
            .iter()
            .try_for_each(|child| self.create_under(&group, &path, child, options, offsets))?;
        if draft.label == "Zone_t" || matches!(draft.content, Content::Empty) {
            self.file().remember(path, group);
        }
        Ok(())
    }

    pub fn remove(&self, parent: &str, name: &str) -> Result<()> {
        self.file().forget_groups();
        self.at(parent, || self.file().group(parent)?.remove(name))
    }

    /// Returns where the new values start.
    #[cfg(feature = "capi")]
    pub fn replace_values(
        &self,
        path: &str,
        content: &Content,
        options: &Options,
    ) -> Result<Option<u64>> {
        self.at(path, || {
            let group = self.file().group(path)?;
            if group.has_link(c" data")? {
                group.remove(" data")?;
            }
            group.remove_attribute(c"type")?;
            group.text_attribute(c"type", type_code(content), CODE_SIZE)?;
            create_values(&group, content, options)
        })
    }

    pub fn set_checksums(&self, path: &str, checksums: Option<&Checksums>) -> Result<()> {
        self.at(path, || {
            let dataset = self.file().object(&join(path, " data"))?;
            dataset.remove_attribute(ATTRIBUTE)?;
            checksums
                .map_or(Ok(()), |checksums| dataset.list_attribute(ATTRIBUTE, &checksums.encode()))
        })
    }

    fn at<T>(&self, path: &str, change: impl FnOnce() -> Result<T>) -> Result<T> {
        self.watch.at_node(path);
        self.blocking(CHANGING, change).map_err(|error| error.at_node(path))
    }
}

fn type_code(content: &Content) -> &'static str {
    match content {
        Content::Link(_) => "LK",
        content => content.array().map_or("MT", |(data_type, _)| data_type.code()),
    }
}

fn create_one(parent: &Group, draft: &Draft, options: &Options) -> Result<(Group, Option<u64>)> {
    let group = parent.create_group(&draft.name)?;
    describe(&group, &draft.name, &draft.label, type_code(&draft.content))?;
    group.list_attribute(c"flags", &[1])?;
    if let Content::Link(link) = &draft.content {
        group.link(c" link", link.file(), link.path())?;
        text_dataset(&group, c" path", link.path())?;
        link.file().map_or(Ok(()), |file| text_dataset(&group, c" file", file))?;
    }
    create_values(&group, &draft.content, options).map(|offset| (group, offset))
}

fn create_values(group: &Group, content: &Content, options: &Options) -> Result<Option<u64>> {
    let Some((data_type, shape)) = content.array() else { return Ok(None) };
    let layout = match content {
        Content::Given(_, _, values) if is_compact(values) => Layout::Compact(values),
        Content::Given(_, _, values) if options.subfiling && !values.is_empty() => {
            Layout::Filled(values)
        }
        Content::Declared(..)
            if options.compression == Compression::Deflate
                && content.bytes()? >= LEAST_COMPRESSED =>
        {
            Layout::Deflated {
                chunk_shape: chunk_shape(shape, data_type),
                level: options.compression_level,
            }
        }
        _ => Layout::Contiguous,
    };
    // In subfiles, an array has no place that could be written directly.
    group
        .create_dataset(c" data", data_type, shape, &layout)
        .map(|offset| offset.filter(|_| !options.subfiling))
}

fn describe(group: &Group, name: &str, label: &str, code: &str) -> Result<()> {
    group.text_attribute(c"name", name, NAME_SIZE)?;
    group.text_attribute(c"label", label, NAME_SIZE)?;
    group.text_attribute(c"type", code, CODE_SIZE)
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
