//! Creates nodes through libhdf5, as the CGNS mapping has them.

use super::ffi::{Group, Layout, library_version, with_errors_silenced};
use super::watched_file::WatchedFile;
use crate::backend::Storage;
use crate::error::Result;
use crate::format::mapping::{self, CODE_SIZE, NAME_SIZE};
use crate::format::{ChunkGrid, CommitRecord, RECORD_ATTRIBUTE};
use crate::options::Options;
use crate::tree::{Content, Draft, join};
use crate::values::DataType;
use crate::values::checksum::{ATTRIBUTE, Checksums};

const CHANGING: &str = "inside HDF5, changing the tree";

impl WatchedFile {
    pub fn initialise_root(&self) -> Result<()> {
        self.at("/", || self.describe_root())
    }

    fn describe_root(&self) -> Result<()> {
        let root = self.file().group("/")?;
        describe(&root, mapping::ROOT_NAME, mapping::ROOT_LABEL, mapping::EMPTY_CODE)?;
        let texts = mapping::root_texts(&library_version());
        texts.iter().try_for_each(|(name, text)| text_dataset(&root, name, text))
    }

    pub fn set_commit_record(&self, record: &CommitRecord) -> Result<()> {
        self.at("/", || {
            let root = self.file().group("/")?;
            root.remove_attribute(RECORD_ATTRIBUTE)?;
            root.list_attribute(RECORD_ATTRIBUTE, &record.words())
        })
    }

    /// Creates a node and all under it. For each, parents first, adds where its values start.
    pub fn create(
        &self,
        parent: &str,
        draft: &Draft,
        options: &Options,
        offsets: &mut Vec<Option<u64>>,
    ) -> Result<()> {
        with_errors_silenced(|| {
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
        if draft.label == mapping::ZONE_LABEL || matches!(draft.content, Content::Empty) {
            self.file().remember(path, group);
        }
        Ok(())
    }

    pub fn remove(&self, parent: &str, name: &str) -> Result<()> {
        self.file().forget_groups();
        self.at(parent, || self.file().group(parent)?.remove(name))
    }

    #[cfg(feature = "c-library")]
    pub fn rehead(&self, old_path: &str, path: &str, heading: &crate::tree::Heading) -> Result<()> {
        self.at(old_path, || {
            if path != old_path {
                self.file().forget_groups();
                self.file().group("/")?.move_link(old_path, path)?;
            }
            let group = self.file().group(path)?;
            for (name, text) in [(mapping::NAME, &heading.name), (mapping::LABEL, &heading.label)] {
                group.remove_attribute(name)?;
                group.text_attribute(name, text, NAME_SIZE)?;
            }
            Ok(())
        })
    }

    /// Returns where the new values start.
    pub fn replace_values(
        &self,
        path: &str,
        content: &Content,
        options: &Options,
    ) -> Result<Option<u64>> {
        self.at(path, || {
            let group = self.file().group(path)?;
            if group.has_link(mapping::DATA)? {
                group.remove(mapping::DATA)?;
            }
            group.remove_attribute(mapping::TYPE)?;
            group.text_attribute(mapping::TYPE, type_code(content), CODE_SIZE)?;
            create_values(&group, content, options)
        })
    }

    pub fn set_checksums(&self, path: &str, checksums: Option<&Checksums>) -> Result<()> {
        self.at(path, || {
            let dataset = self.file().object(&join(path, mapping::DATA))?;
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
        Content::Link(_) => mapping::LINK_CODE,
        content => content.array().map_or(mapping::EMPTY_CODE, |(data_type, _)| data_type.code()),
    }
}

fn create_one(parent: &Group, draft: &Draft, options: &Options) -> Result<(Group, Option<u64>)> {
    let group = parent.create_group(&draft.name)?;
    describe(&group, &draft.name, &draft.label, type_code(&draft.content))?;
    group.list_attribute(mapping::FLAGS, &[1])?;
    if let Content::Link(link) = &draft.content {
        group.link(mapping::LINK, link.file(), link.path())?;
        text_dataset(&group, mapping::LINK_PATH, link.path())?;
        link.file().map_or(Ok(()), |file| text_dataset(&group, mapping::LINK_FILE, file))?;
    }
    create_values(&group, &draft.content, options).map(|offset| (group, offset))
}

fn create_values(group: &Group, content: &Content, options: &Options) -> Result<Option<u64>> {
    let Some((data_type, shape)) = content.array() else { return Ok(None) };
    let layout = match (Storage::of(content, options)?, content) {
        (_, Content::Given(_, _, values)) if values.is_empty() => Layout::Contiguous,
        (Storage::Header, Content::Given(_, _, values)) => Layout::Compact(values),
        (_, Content::Given(_, _, values)) if options.subfiling => Layout::Filled(values),
        (Storage::Compressed, _) => Layout::Deflated {
            chunk_shape: ChunkGrid::new(shape, data_type.size()).chunk_shape().to_vec(),
            level: options.compression_level,
        },
        _ => Layout::Contiguous,
    };
    let offset = group.create_dataset(mapping::DATA, data_type, shape, &layout)?;
    // In subfiles, an array has no place that could be written directly.
    Ok(if options.subfiling { None } else { offset })
}

fn describe(group: &Group, name: &str, label: &str, code: &str) -> Result<()> {
    group.text_attribute(mapping::NAME, name, NAME_SIZE)?;
    group.text_attribute(mapping::LABEL, label, NAME_SIZE)?;
    group.text_attribute(mapping::TYPE, code, CODE_SIZE)
}

fn text_dataset(group: &Group, name: &str, text: &str) -> Result<()> {
    let bytes = [text.as_bytes(), &[0]].concat();
    group
        .create_dataset(name, DataType::C1, &[bytes.len() as u64], &Layout::Compact(&bytes))
        .map(drop)
}
