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
pub(super) mod write;

use hdf5_reader::error::Error::{InvalidMagic, UnexpectedEof};
use hdf5_reader::io::Cursor;
use hdf5_reader::messages::HdfMessage;
use hdf5_reader::messages::link::{LinkMessage, LinkTarget};
use hdf5_reader::superblock::Superblock;

use self::attributes::Attributes;
use self::decoder::Decoder;
use super::stored::read_whole;
use super::walk::{Container, Entry, Opened, Target};
use super::{BlockCache, Quirk};
use crate::error::{Error, Result, ensure, error};
use crate::plan::volume;
use crate::tree::{Data, Format, Link, StoredRecord};
use crate::values::DataType;

const LONGEST_LINK_TEXT: u64 = 4097;

pub(super) struct File<'a> {
    cache: &'a BlockCache<'a>,
    /// Where the superblock lies, after any user block. Addresses count from here.
    base: u64,
    offset_size: u8,
    length_size: u8,
    end: u64,
    root: u64,
    unreversed: bool,
    has_version: bool,
    superblock_version: u8,
    /// Whether the superblock has an extension, or information for a special driver.
    extended: bool,
}

impl<'a> File<'a> {
    /// Nothing if the file is not HDF5.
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

        // A root that cannot be listed is the walk's to report.
        let (decoder, mut faults) = (Decoder::new(&file), Vec::new());
        let listed =
            decoder.header(root).and_then(|header| decoder.list(header.messages, &mut faults));
        if let Ok(links) = listed {
            let has = |name: &str| links.iter().any(|link| link.name == name);
            let cgns =
                [" hdf5version", " version", " format", "CGNSLibraryVersion"].into_iter().any(has)
                    || links.iter().take(64).any(|link| file.is_base(link));
            ensure!(
                cgns || file.fault().is_some(),
                NotCgns,
                "has no CGNS nodes: the file is HDF5, but not CGNS"
            );
            (file.unreversed, file.has_version) =
                (has(" version"), has(" version") || has(" hdf5version"));
        }
        Ok(Some(file))
    }

    fn is_base(&self, link: &LinkMessage) -> bool {
        matches!(link.target, LinkTarget::Hard { address } if self.open(address).is_ok_and(|node| node.label == "CGNSBase_t"))
    }

    pub fn format(&self) -> Format {
        if self.unreversed { Format::Hdf5Unreversed } else { Format::Hdf5 }
    }
}

impl Container for File<'_> {
    fn root(&self) -> u64 {
        self.root
    }

    fn open(&self, address: u64) -> Result<Opened> {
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
        let mut opened = Opened { label, shared, own_name, ..Opened::default() };
        let links = decoder.list(header.messages, &mut opened.faults).unwrap_or_else(|fault| {
            opened.faults.push(fault);
            Vec::new()
        });
        let plumbing =
            |name: &str| links.iter().find(|link| link.name == name).map(|link| &link.target);
        if type_code.trim_end() == "LK" {
            opened.data = Data::link(match plumbing(" link").and_then(bare_link) {
                Some(link) if link.path().starts_with(['/', ':']) => link,
                Some(link) => Link::new(link.file().unwrap_or(""), &format!("/{}", link.path())),
                None => Link::new(
                    &decoder.link_text(plumbing(" file"))?,
                    &decoder.link_text(plumbing(" path"))?,
                ),
            });
            let aimless = matches!(&opened.data.place, crate::tree::Place::Link(link) if link.path().is_empty());
            ensure!(!aimless, Damaged, "is a link with no target");
            return Ok(opened);
        }
        match plumbing(" data") {
            Some(LinkTarget::Hard { address }) => {
                opened.data = decoder.dataset(*address, type_code == "B1")?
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
                ref other => Target::BareLink(bare_link(other)?),
            };
            Some(Entry { name: link.name, target })
        };
        opened.children = links
            .into_iter()
            .filter(|link| !link.name.starts_with(' '))
            .filter_map(entry)
            .collect();
        let (stored, claimed, is_root) = (
            opened.data.data_type.map_or("MT", DataType::code),
            type_code.trim_end(),
            address == self.root,
        );
        // An empty array may have no dataset.
        let other_type =
            claimed != stored && !claimed.is_empty() && opened.data.data_type.is_some();
        let quirks = [
            (
                other_type,
                Quirk::OtherType(if other_type { type_code.clone() } else { String::new() }),
            ),
            (variable_label && !is_root, Quirk::VariableText),
            (!tracked && (is_root || !opened.children.is_empty()), Quirk::Untracked),
            (is_root && !self.has_version, Quirk::NoVersion),
            (is_root && self.superblock_version >= 3, Quirk::NewSuperblock),
        ];
        opened.quirks =
            quirks.into_iter().filter_map(|(holds, quirk)| holds.then_some(quirk)).collect();
        Ok(opened)
    }

    fn commit_record(&self) -> Option<StoredRecord> {
        Decoder::new(self).commit_record()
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
        let (size, end) = (self.cache.disk.len(), self.end);
        (size < end).then(|| {
            error!(Damaged, "is incomplete: the file is truncated to {size} of its {end} bytes")
        })
    }
}

fn bare_link(target: &LinkTarget) -> Option<Link> {
    match target {
        LinkTarget::Hard { .. } => None,
        LinkTarget::Soft { path } => Some(Link::new("", path)),
        LinkTarget::External { filename, path } => Some(Link::new(filename, path)),
    }
}

impl Decoder<'_> {
    /// The text of a link node's `" file"` or `" path"`, or nothing if it is absent.
    fn link_text(&self, dataset: Option<&LinkTarget>) -> Result<String> {
        let Some(LinkTarget::Hard { address }) = dataset else { return Ok(String::new()) };
        let data = self.dataset(*address, false)?;
        ensure!(
            volume(&data.shape)? <= LONGEST_LINK_TEXT,
            Damaged,
            "is a link with a target of shape {:?}",
            data.shape
        );
        Ok(attributes::until_nul(&read_whole(&data, self.file.cache)?))
    }
}
