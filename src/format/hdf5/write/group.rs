//! The links of a group: in its header while they are few, and else in a heap with indexes.

use hdf5_reader::messages::link::LinkTarget;

use super::link_index::{self, IndexKind};
use super::messages::HeaderBuilder;
use super::region::{Put, Region, UNDEFINED};
use super::{fractal_heap, fractal_heap::HeapId};
use crate::error::{Result, ensure};
use crate::format::hdf5::lookup3::lookup3;
use crate::format::hdf5::spec::kind;

/// libhdf5's default. It keeps to that when it adds links to our groups.
const MOST_COMPACT_LINKS: usize = 8;

/// What a group knows of the order in which its links were created.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Order {
    Untracked,
    Tracked,
    Indexed,
}

pub(super) struct GroupLink<'n> {
    pub name: &'n str,
    pub target: LinkTarget,
}

impl<'n> GroupLink<'n> {
    pub fn hard(name: &'n str, address: u64) -> Self {
        Self { name, target: LinkTarget::Hard { address } }
    }
}

/// Adds the links, which are in creation order, to the header. Returns the group's address.
pub(super) fn write(
    region: &mut Region<'_>,
    mut header: HeaderBuilder,
    order: Order,
    links: &[GroupLink<'_>],
) -> Result<u64> {
    let encode_link =
        |(position, link)| encode(link, (order != Order::Untracked).then_some(position));
    let encoded: Vec<Vec<u8>> = (0..).zip(links).map(encode_link).collect::<Result<_>>()?;
    let mut heap = UNDEFINED;
    let mut by_name = UNDEFINED;
    let mut by_order = UNDEFINED;
    if links.len() <= MOST_COMPACT_LINKS {
        for link in &encoded {
            header.add(kind::LINK, |body| body.extend_from_slice(link));
        }
    } else {
        let (address, ids) = fractal_heap::write(region, &encoded)?;
        heap = address;
        by_name = write_name_index(region, links, &ids)?;
        if order == Order::Indexed {
            by_order = write_order_index(region, &ids)?;
        }
    }
    header.add(kind::LINK_INFO, |body| {
        const VERSION: u8 = 0;
        const ORDER_TRACKED: u8 = 0x01;
        const ORDER_INDEXED: u8 = 0x02;
        let flags = match order {
            Order::Untracked => 0,
            Order::Tracked => ORDER_TRACKED,
            Order::Indexed => ORDER_TRACKED | ORDER_INDEXED,
        };
        body.extend([VERSION, flags]);
        if order != Order::Untracked {
            body.put_u64(links.len() as u64);
        }
        body.put_u64(heap);
        body.put_u64(by_name);
        if order == Order::Indexed {
            body.put_u64(by_order);
        }
    });
    // Version 0 with no flags stands for libhdf5's defaults.
    header.add(kind::GROUP_INFO, |body| body.extend([0, 0]));
    header.write(region)
}

fn write_name_index(
    region: &mut Region<'_>,
    links: &[GroupLink<'_>],
    ids: &[HeapId],
) -> Result<u64> {
    let hashes = links.iter().map(|link| (lookup3(link.name.as_bytes()), link.name));
    let mut sorted: Vec<_> = hashes.zip(ids).collect();
    sorted.sort_unstable();
    let mut records = Vec::new();
    for ((hash, _), id) in sorted {
        records.put_u32(hash);
        records.extend(id);
    }
    link_index::write(region, IndexKind::ByName, &records)
}

fn write_order_index(region: &mut Region<'_>, ids: &[HeapId]) -> Result<u64> {
    let mut records = Vec::new();
    for (position, id) in (0..).zip(ids) {
        records.put_u64(position);
        records.extend(id);
    }
    link_index::write(region, IndexKind::ByCreationOrder, &records)
}

/// The body of a link message.
fn encode(link: &GroupLink<'_>, creation_order: Option<u64>) -> Result<Vec<u8>> {
    const VERSION: u8 = 1;
    const LONG_NAME: u8 = 0x01;
    const HAS_ORDER: u8 = 0x04;
    const HAS_TYPE: u8 = 0x08;
    const HAS_CHARACTER_SET: u8 = 0x10;
    const SOFT: u8 = 1;
    const EXTERNAL: u8 = 64;
    const UTF8: u8 = 1;
    let link_type = match link.target {
        LinkTarget::Hard { .. } => None,
        LinkTarget::Soft { .. } => Some(SOFT),
        LinkTarget::External { .. } => Some(EXTERNAL),
    };
    let mut flags = 0;
    let mut body = Vec::with_capacity(24 + link.name.len());
    body.extend([VERSION, flags]);
    if let Some(link_type) = link_type {
        flags |= HAS_TYPE;
        body.push(link_type);
    }
    if let Some(position) = creation_order {
        flags |= HAS_ORDER;
        body.put_u64(position);
    }
    if !link.name.is_ascii() {
        flags |= HAS_CHARACTER_SET;
        body.push(UTF8);
    }
    match u8::try_from(link.name.len()) {
        Ok(len) => body.push(len),
        Err(_) => {
            flags |= LONG_NAME;
            body.put_u16(link.name.len() as u16);
        }
    }
    body[1] = flags;
    body.extend_from_slice(link.name.as_bytes());
    match &link.target {
        LinkTarget::Hard { address } => body.put_u64(*address),
        LinkTarget::Soft { path } => {
            body.put_u16(path.len() as u16);
            body.extend_from_slice(path.as_bytes());
        }
        LinkTarget::External { filename, path } => {
            let value = format!("\0{filename}\0{path}\0");
            body.put_u16(value.len() as u16);
            body.extend_from_slice(value.as_bytes());
        }
    }
    ensure!(
        body.len() <= fractal_heap::LARGEST_OBJECT,
        Unsupported,
        "has a link of {} bytes, which only backend=hdf5 can rewrite",
        body.len()
    );
    Ok(body)
}
