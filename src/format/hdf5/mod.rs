//! The HDF5 container, read with `hdf5-reader`'s low-level decoders.
//!
//! Its `Group` API is not used: that leaves out children which it cannot open.

mod attributes;
mod chunks;
mod cursor;
mod dataset;
mod dataspace;
mod datatype;
mod decoder;
mod extension;
mod header;
mod heap;
mod layout;
mod listing;
mod lookup3;
pub(crate) mod mapping;
mod plain;
pub(super) mod record;
mod spec;
pub(super) mod trailer;
mod virtual_dataset;
pub(super) mod write;

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use hdf5_reader::error::Error::{InvalidMagic, UnexpectedEof};
use hdf5_reader::messages::link::LinkTarget;
use hdf5_reader::superblock::Superblock;
use parking_lot::Mutex;

use self::attributes::Attributes;
use self::decoder::Decoder;
use self::extension::SharedHeap;
use self::listing::{LinkMessage, Listing};
use self::spec::{kind, message_flag};
use super::stored::read_whole;
use super::walk::{ChildEntry, Container, OpenedNode, Target, Text};
use super::{BlockCache, StorageQuirk};
use crate::error::{Error, ErrorKind, Result, ensure, error};
use crate::plan::volume;
use crate::tree::{Data, Format, Link, Place, StoredRecord};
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
    shared_heaps: Vec<SharedHeap>,
    /// Whether a link that has been listed could not be written again as it is.
    has_foreign_links: AtomicBool,
    /// The groups that paths have led through, by address.
    listed: Mutex<HashMap<u64, Arc<HashMap<Text, LinkTarget>>>>,
    /// How many runs of values the virtual datasets have had so far.
    virtual_runs: AtomicU64,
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
            shared_heaps: Vec::new(),
            has_foreign_links: AtomicBool::default(),
            listed: Mutex::default(),
            virtual_runs: AtomicU64::default(),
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
            ..file
        };

        // A writer may be adding to the file, or taking back what it has added.
        cache.read_ahead_no_further_than(end);
        let decoder = Decoder::new(&file);
        let further = further.filter(|&address| decoder.is_defined(address));
        if superblock.version < 2 {
            further.map_or(Ok(()), |address| decoder.driver_block(address))?;
            let entry = file.superblock()?.bytes.split_off(file.root_entry_at());
            (_, file.root, _) = decoder.check("superblock", decoder.symbol(&entry))?;
        } else if let Some(address) = further {
            // What is missing from a file that was cut short may be the extension.
            let explained =
                |error| file.fault().filter(|_| address >= cache.disk.len()).unwrap_or(error);
            file.shared_heaps = decoder.extension(address).map_err(explained)?;
        }
        file.extended = further.is_some();
        file.inspect_root()?;
        Ok(Some(file))
    }

    /// Checks that the root is that of a CGNS file, and notes which version markers it has.
    fn inspect_root(&mut self) -> Result<()> {
        let decoder = Decoder::new(self);
        let listed =
            decoder.listing(self.root).and_then(|listing| decoder.list(listing, &mut Vec::new()));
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

    /// Opens a node of any form.
    fn open_any(&self, address: u64) -> Result<OpenedNode> {
        let decoder = Decoder::new(self);
        let mut listing = Listing::default();
        let mut attributes = Attributes::default();
        let mut is_dataset = false;
        let mut has_datatype = false;
        let shared = decoder.each_message(address, |message| {
            is_dataset |= message.kind == kind::LAYOUT;
            has_datatype |= message.kind == kind::DATATYPE;
            ensure!(
                !message.is_unknown_with(message_flag::READER_MUST_UNDERSTAND),
                Unsupported,
                "has an HDF5 message of the unknown type {}",
                message.kind
            );
            decoder.take_links(message, &mut listing)?;
            decoder.each_attribute(message, |found| decoder.take_attribute(found, &mut attributes))
        })?;
        if !listing.is_group() {
            ensure!(!is_dataset, Damaged, "is an HDF5 dataset, not a group");
            ensure!(has_datatype, Damaged, "is an HDF5 object of another kind, not a group");
            // A named datatype has no values to lose, so it is listed as a node without a label.
            return Ok(OpenedNode { shared, ..OpenedNode::default() });
        }
        let tracked = listing.info.as_ref().is_some_and(|info| info.is_order_tracked);
        let Attributes { name: own_name, label, has_label, type_code, variable_label } = attributes;
        let mut opened = OpenedNode { label, shared, own_name, ..OpenedNode::default() };
        let links = decoder.list(listing, &mut opened.faults).unwrap_or_else(|fault| {
            opened.faults.push(fault);
            Vec::new()
        });
        let claimed_type = type_code.trim_end();
        let lacks_type = claimed_type.is_empty() && find_link(&links, mapping::DATA).is_some();
        for (lacks, quirk) in [
            (!has_label && claimed_type != mapping::LINK_CODE, StorageQuirk::NoLabel),
            (opened.own_name.is_none(), StorageQuirk::NoName),
            (lacks_type, StorageQuirk::NoType),
        ] {
            opened.quirks.extend((lacks && address != self.root).then_some(quirk));
        }
        if claimed_type == mapping::LINK_CODE {
            opened.data = Data::link(decoder.link_node_target(&links)?);
            return Ok(opened);
        }
        if let Some(target) = find_link(&links, mapping::DATA) {
            let claimed = DataType::of_code(claimed_type.as_bytes());
            opened.data = decoder.values_behind(target, address, claimed)?;
        }
        let entry = |link: LinkMessage| {
            let target = match link.target {
                LinkTarget::Hard { address } => Target::Address(address),
                ref other => Target::BareLink(as_link(other)?.into()),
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
            opened.quirks.push(StorageQuirk::OtherType(type_code.into()));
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

    /// A panic would only become a fault of the file, which a test of damaged files expects. So this aborts.
    fn compare_with_general(&self, address: u64, plain: &OpenedNode) {
        let general = match self.open_any(address) {
            Err(error) if error.kind() == ErrorKind::Io => return,
            general => format!("{:?}", general.as_ref()),
        };
        if general != format!("Ok({plain:?})") {
            eprintln!("the node at {address} is {general}, but was taken for {plain:?}");
            std::process::abort();
        }
    }

    /// A superblock of version 0 or 1 ends with the root's entry in a symbol table.
    fn root_entry_at(&self) -> usize {
        let settings_size = if self.superblock_version == 0 { 24 } else { 28 };
        settings_size + 4 * usize::from(self.offset_size)
    }

    pub fn superblock(&self) -> Result<trailer::Superblock> {
        let size = match self.superblock_version {
            0 | 1 => self.root_entry_at() + usize::from(self.length_size + self.offset_size) + 24,
            _ => 16 + 4 * usize::from(self.offset_size),
        };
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
        let Some(node) = Decoder::new(self).plain_node(address) else {
            return self.open_any(address);
        };
        if cfg!(debug_assertions) {
            self.compare_with_general(address, &node);
        }
        Ok(node)
    }

    fn prepare_for_walk(&self) {
        let read = |offset, bytes: &mut [u8]| self.cache.read_into(offset, bytes);
        if self.end <= self.cache.disk.len()
            && let Ok(Some(trailer)) = trailer::Trailer::read_with(read, self.end)
        {
            self.cache.expect_structure(trailer.structure_start.min(self.end)..self.end);
        }
    }

    fn commit_record(&self) -> Option<StoredRecord> {
        Decoder::new(self).commit_record()
    }

    fn has_cache_image(&self) -> bool {
        self.cache.has_image()
    }

    fn end(&self) -> Option<u64> {
        Some(self.end)
    }

    fn obstacle(&self) -> Option<&'static str> {
        if self.offset_size != 8 || self.length_size != 8 {
            Some("addresses of fewer than 8 bytes")
        } else if self.extended || self.superblock_version == 1 {
            Some("settings of its own in its HDF5 superblock")
        } else if self.has_foreign_links.load(Relaxed) {
            Some("an HDF5 link that is user-defined, or whose name is not UTF-8")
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
    /// The values that the `" data"` link of a group leads to.
    fn values_behind(
        &self,
        link: &LinkTarget,
        group: u64,
        claimed: Option<DataType>,
    ) -> Result<Data> {
        let refusal = match link {
            LinkTarget::Hard { address } => return self.dataset(*address, claimed),
            LinkTarget::Soft { path } => match self.find_object(group, path)? {
                Some(address) => {
                    let data = self.dataset(address, claimed)?;
                    let size =
                        volume(&data.shape)? * data.data_type.map_or(0, DataType::size) as u64;
                    return Ok(Data { place: dataset::as_pieces(data.place, size), ..data });
                }
                None => format!(
                    "keeps its values behind an HDF5 link to {path}, which is not in this file"
                ),
            },
            LinkTarget::External { filename, .. } => {
                format!(
                    "keeps its values behind an HDF5 link to {filename}; CGNS links whole nodes"
                )
            }
        };
        let data_type = Some(claimed.unwrap_or(DataType::B1));
        Ok(Data { data_type, shape: vec![1], place: Place::Unreadable(refusal), ..Data::default() })
    }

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
        let data = self.dataset(*address, None)?;
        ensure!(
            volume(&data.shape)? <= LONGEST_LINK_TEXT,
            Damaged,
            "is a link with a target of shape {:?}; the limit is {LONGEST_LINK_TEXT} characters",
            data.shape
        );
        Ok(attributes::until_nul(&read_whole(&data, self.file.cache)?).into())
    }
}
