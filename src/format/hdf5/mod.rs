//! The HDF5 container, read with `hdf5-reader`'s low-level decoders.
//!
//! Its `Group` API is not used: that leaves out children which it cannot open.

mod attributes;
mod chunks;
mod dataset;
mod decoder;
mod header;
mod heap;
mod listing;
pub(crate) mod mapping;
pub(super) mod record;
mod spec;
pub(super) mod trailer;
pub(super) mod write;

use hdf5_reader::error::Error::{InvalidMagic, UnexpectedEof};
use hdf5_reader::io::Cursor;
use hdf5_reader::messages::HdfMessage;
use hdf5_reader::messages::link::{LinkMessage, LinkTarget};
use hdf5_reader::superblock::Superblock;

use self::attributes::Attributes;
use self::decoder::Decoder;
use super::stored::read_whole;
use super::walk::{ChildEntry, Container, OpenedNode, Target};
use super::{BlockCache, StorageQuirk};
use crate::error::{Error, Result, ensure, error};
use crate::plan::volume;
use crate::tree::{Data, Format, Link, StoredRecord};
use crate::values::DataType;

const LONGEST_LINK_TEXT: u64 = 4097;
/// How many children of a root without markers are opened in search of a base.
const MOST_SOUGHT_FOR_BASE: usize = 64;

pub(super) struct Hdf5File<'a> {
    cache: &'a BlockCache<'a>,
    /// Where the superblock lies, after any user block. Addresses count from here.
    base: u64,
    offset_size: u8,
    length_size: u8,
    /// The size that the file should have.
    pub end: u64,
    root: u64,
    /// Whether dimensions are stored in CGNS order, as very old files have them, and not in HDF5's.
    unreversed: bool,
    /// Whether the root has a dataset with the version of HDF5.
    has_version: bool,
    superblock_version: u8,
    /// Whether the superblock has an extension, or information for a special driver.
    extended: bool,
}

impl<'a> Hdf5File<'a> {
    /// Reads the superblock and the root's list of children. `None` if the file is not HDF5.
    pub fn open(cache: &'a BlockCache<'a>) -> Result<Option<Self>> {
        let mut file = Self {
            cache,
            base: 0,
            offset_size: 8,
            length_size: 8,
            end: 0,
            root: 0,
            unreversed: false,
            has_version: false,
            superblock_version: 0,
            extended: false,
        };
        let decoder = Decoder::new(&file);
        let superblock = match Superblock::parse_from_storage(&decoder) {
            Err(InvalidMagic) => return Ok(None),
            Err(UnexpectedEof { .. }) => {
                return Err(error!(
                    Damaged,
                    "is incomplete: the file is truncated to {} bytes",
                    cache.disk.len()
                ));
            }
            outcome => decoder.check("superblock", outcome)?,
        };
        let root = decoder.check("superblock", superblock.root_object_header_address())?;
        let Superblock { base_address: base, offset_size, length_size, eof_address: end, .. } =
            superblock;
        let known = [offset_size, length_size].iter().all(|size| matches!(size, 2 | 4 | 8));
        ensure!(
            known,
            Damaged,
            "has a superblock with {offset_size}-byte addresses and {length_size}-byte lengths"
        );
        let further = match superblock.version {
            0 | 1 => Some(superblock.driver_info_address),
            _ => superblock.extension_address,
        };
        file = Self {
            cache,
            base,
            offset_size,
            length_size,
            end,
            root,
            superblock_version: superblock.version,
            extended: further
                .is_some_and(|address| !Cursor::is_undefined_offset(address, offset_size)),
            ..file
        };

        // A writer may be adding to the file, or taking back what it has added.
        cache.read_ahead_no_further_than(end);
        file.inspect_root()?;
        Ok(Some(file))
    }

    /// Checks that the root is that of a CGNS file, and notes which version markers it has.
    fn inspect_root(&mut self) -> Result<()> {
        let decoder = Decoder::new(self);
        let listed = decoder
            .header(self.root)
            .and_then(|header| decoder.list(header.messages, &mut Vec::new()));
        // If the root cannot be listed, the walk will report that.
        let Ok(links) = listed else { return Ok(()) };
        let has = |name: &str| find_link(&links, name).is_some();
        let is_cgns = mapping::ROOT_MARKERS.into_iter().any(has)
            || links.iter().take(MOST_SOUGHT_FOR_BASE).any(|link| self.is_base(link));
        ensure!(
            is_cgns || self.fault().is_some(),
            NotCgns,
            "has no CGNS nodes: the file is HDF5, but not CGNS"
        );
        self.unreversed = has(mapping::OLD_VERSION);
        self.has_version = self.unreversed || has(mapping::VERSION);
        Ok(())
    }

    fn is_base(&self, link: &LinkMessage) -> bool {
        let LinkTarget::Hard { address } = link.target else { return false };
        self.open(address).is_ok_and(|node| node.label == mapping::BASE_LABEL)
    }

    pub fn superblock(&self) -> Result<trailer::Superblock> {
        let (fixed_size, addresses) = match self.superblock_version {
            0 => (48, 6),
            1 => (52, 6),
            _ => (16, 4),
        };
        let size = fixed_size + addresses * usize::from(self.offset_size);
        Ok(trailer::Superblock {
            offset: self.base,
            bytes: self.cache.read(self.base, size)?.to_vec(),
        })
    }

    pub fn format(&self) -> Format {
        if self.unreversed { Format::Hdf5Unreversed } else { Format::Hdf5 }
    }
}

impl Container for Hdf5File<'_> {
    fn root(&self) -> u64 {
        self.root
    }

    fn open(&self, address: u64) -> Result<OpenedNode> {
        let decoder = Decoder::new(self);
        let header = decoder.header(address)?;
        let any = |test: fn(&HdfMessage) -> bool| header.messages.iter().any(test);
        if !any(|message| matches!(message, HdfMessage::LinkInfo(_) | HdfMessage::SymbolTable(_))) {
            let what = if any(|message| matches!(message, HdfMessage::DataLayout(_))) {
                "dataset"
            } else {
                "object of another kind"
            };
            return Err(error!(Damaged, "is an HDF5 {what}, not a group"));
        }
        let shared = header.reference_count > 1
            || any(|message| matches!(message, HdfMessage::ReferenceCount(_)));
        let tracked = any(
            |message| matches!(message, HdfMessage::LinkInfo(info) if info.creation_order_tracked),
        );
        let Attributes { name: own_name, label, type_code, variable_label } =
            decoder.attributes(header.attributes, &header.messages)?;
        let mut opened = OpenedNode { label, shared, own_name, ..OpenedNode::default() };
        let links = decoder.list(header.messages, &mut opened.faults).unwrap_or_else(|fault| {
            opened.faults.push(fault);
            Vec::new()
        });
        let claimed_type = type_code.trim_end();
        if claimed_type == mapping::LINK_CODE {
            opened.data = Data::link(decoder.link_node_target(&links)?);
            return Ok(opened);
        }
        match find_link(&links, mapping::DATA) {
            Some(LinkTarget::Hard { address }) => {
                let byte_type =
                    if type_code == DataType::B1.code() { DataType::B1 } else { DataType::C1 };
                opened.data = decoder.dataset(*address, byte_type)?;
            }
            Some(_) => {
                return Err(error!(
                    Unsupported,
                    "keeps its values behind an HDF5 link; CGNS links whole nodes"
                ));
            }
            None => {}
        }
        let entry = |link: LinkMessage| {
            let target = match link.target {
                LinkTarget::Hard { address } => Target::Address(address),
                ref other => Target::BareLink(as_link(other)?),
            };
            Some(ChildEntry { name: link.name, target })
        };
        opened.children = links
            .into_iter()
            .filter(|link| !link.name.starts_with(' '))
            .filter_map(entry)
            .collect();
        let is_root = address == self.root;
        // An empty array may have no dataset, and then its type cannot be wrong.
        if let Some(stored) = opened.data.data_type
            && !claimed_type.is_empty()
            && claimed_type != stored.code()
        {
            opened.quirks.push(StorageQuirk::OtherType(type_code));
        }
        if variable_label && !is_root {
            opened.quirks.push(StorageQuirk::VariableText);
        }
        if !tracked && (is_root || !opened.children.is_empty()) {
            opened.quirks.push(StorageQuirk::Untracked);
        }
        if is_root && !self.has_version {
            opened.quirks.push(StorageQuirk::NoVersion);
        }
        if is_root && self.superblock_version >= 3 {
            opened.quirks.push(StorageQuirk::NewSuperblock);
        }
        Ok(opened)
    }

    fn commit_record(&self) -> Option<StoredRecord> {
        Decoder::new(self).commit_record()
    }

    fn end(&self) -> Option<u64> {
        Some(self.end)
    }

    fn obstacle(&self) -> Option<&'static str> {
        if self.offset_size != 8 || self.length_size != 8 {
            Some("addresses of fewer than 8 bytes")
        } else if self.extended || self.superblock_version == 1 {
            Some("settings of its own in its HDF5 superblock")
        } else {
            None
        }
    }

    fn fault(&self) -> Option<Error> {
        let size = self.cache.disk.len();
        let end = self.end;
        (size < end).then(|| {
            error!(Damaged, "is incomplete: the file is truncated to {size} of its {end} bytes")
        })
    }
}

fn find_link<'l>(links: &'l [LinkMessage], name: &str) -> Option<&'l LinkTarget> {
    links.iter().find(|link| link.name == name).map(|link| &link.target)
}

/// An HDF5 soft or external link as a CGNS link.
fn as_link(target: &LinkTarget) -> Option<Link> {
    match target {
        LinkTarget::Hard { .. } => None,
        LinkTarget::Soft { path } => Some(Link::new("", path)),
        LinkTarget::External { filename, path } => Some(Link::new(filename, path)),
    }
}

impl Decoder<'_> {
    /// Where a CGNS link node points, from the HDF5 links in its group.
    fn link_node_target(&self, members: &[LinkMessage]) -> Result<Link> {
        let link = match find_link(members, mapping::LINK).and_then(as_link) {
            Some(link) if link.path().starts_with(['/', ':']) => link,
            Some(link) => Link::new(link.file().unwrap_or(""), &format!("/{}", link.path())),
            None => {
                let file = self.link_text(find_link(members, mapping::LINK_FILE))?;
                let path = self.link_text(find_link(members, mapping::LINK_PATH))?;
                Link::new(&file, &path)
            }
        };
        ensure!(!link.path().is_empty(), Damaged, "is a link with no target");
        Ok(link)
    }

    /// The text of a link node's `" file"` or `" path"`, or nothing if it is absent.
    fn link_text(&self, dataset: Option<&LinkTarget>) -> Result<String> {
        let Some(LinkTarget::Hard { address }) = dataset else { return Ok(String::new()) };
        let data = self.dataset(*address, DataType::C1)?;
        ensure!(
            volume(&data.shape)? <= LONGEST_LINK_TEXT,
            Damaged,
            "is a link with a target of shape {:?}; the limit is {LONGEST_LINK_TEXT} characters",
            data.shape
        );
        Ok(attributes::until_nul(&read_whole(&data, self.file.cache)?))
    }
}
