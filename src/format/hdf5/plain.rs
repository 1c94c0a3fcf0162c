//! A short way through the nodes that libcgns and parcgns write, which are nearly all there are.
//!
//! It gives up at anything else, and never words a fault. The general decoders then take the node,
//! so they alone say what a file means. A build with debug assertions compares the two for each node.

use super::attributes::Attribute;
use super::dataset::{as_pieces, lacks_fill_value};
use super::decoder::Decoder;
use super::header::Message;
use super::layout::{COMPACT, CONTIGUOUS};
use super::mapping;
use super::spec::{kind, message_flag};
use super::write::is_datatype_of;
use crate::format::walk::{ChildEntry, OpenedNode, Target, Text};
use crate::tree::{Data, LARGEST_INLINE, MOST_AXES, Place};
use crate::values::DataType;

/// What has been found in a group's header so far.
#[derive(Default)]
struct Group {
    node: OpenedNode,
    has_label: bool,
    type_code: Option<[u8; 2]>,
    dataset: Option<u64>,
    has_ordered_links: bool,
    /// The creation order of each child.
    orders: smallvec::SmallVec<[u64; 8]>,
}

/// What has been found in a dataset's header so far.
#[derive(Default)]
struct Dataset {
    shape: Vec<u64>,
    has_claimed_type: bool,
    /// With the number of bytes that are stored there.
    place: Option<(Place, u64)>,
}

impl Decoder<'_> {
    pub fn plain_node(&self, address: u64) -> Option<OpenedNode> {
        if self.sizes() != (8, 8) || self.file.unreversed || address == self.file.root {
            return None;
        }
        let mut group = Group::default();
        self.each_plain_message(address, |message| self.take_of_group(message, &mut group))?;
        let Group { mut node, .. } = group;
        if !group.has_label || !group.has_ordered_links || node.own_name.is_none() {
            return None;
        }
        if !group.orders.is_sorted_by(|one, next| one < next) {
            let mut ordered: Vec<_> = group.orders.into_iter().zip(node.children).collect();
            ordered.sort_unstable_by(|(a, one), (b, other)| (a, &one.name).cmp(&(b, &other.name)));
            node.children = ordered.into_iter().map(|(_, child)| child).collect();
        }
        let code = group.type_code?;
        match group.dataset {
            Some(dataset) => {
                let claimed = DataType::of_code(&code)?;
                node.data = self.plain_values(dataset, claimed).or_else(|| {
                    let data = self.dataset(dataset, Some(claimed)).ok()?;
                    (data.data_type == Some(claimed)).then_some(data)
                })?;
            }
            None if code == mapping::EMPTY_CODE.as_bytes() => {}
            None => return None,
        }
        Some(node)
    }

    /// Gives nothing unless the header is sound, and `take` accepts all its messages.
    #[inline(always)]
    fn each_plain_message(
        &self,
        address: u64,
        mut take: impl FnMut(Message<'_>) -> Option<()>,
    ) -> Option<()> {
        let mut is_plain = true;
        let is_shared = self.each_stored_message(address, |message| {
            is_plain =
                is_plain && message.flags & message_flag::SHARED == 0 && take(message).is_some();
            Ok(())
        });
        (is_plain && !is_shared.ok()?).then_some(())
    }

    #[inline(always)]
    fn take_of_group(&self, message: Message<'_>, group: &mut Group) -> Option<()> {
        match message.kind {
            kind::ATTRIBUTE => {
                let attribute = Attribute::split(message.body).ok()?;
                match attribute.name {
                    b"name" => group.node.own_name = Some(text(attribute.short_text()?)?),
                    b"label" => {
                        group.node.label = text(attribute.short_text()?)?;
                        group.has_label = true;
                    }
                    b"type" => group.type_code = Some(attribute.short_text()?.try_into().ok()?),
                    _ => {}
                }
            }
            kind::LINK => take_link(message.body, group)?,
            kind::LINK_INFO => {
                let info = self.storage_info(message.body, size_of::<u64>()).ok()?;
                group.has_ordered_links = info.is_order_tracked && info.dense.is_none();
            }
            kind::ATTRIBUTE_INFO => {
                let info = self.storage_info(message.body, size_of::<u16>()).ok()?;
                info.dense.is_none().then_some(())?;
            }
            kind::GROUP_INFO => {}
            _ => return None,
        }
        Some(())
    }

    /// A dataset without attributes, which is stored as it is, in its header or in one run.
    fn plain_values(&self, address: u64, claimed: DataType) -> Option<Data> {
        let mut dataset = Dataset::default();
        self.each_plain_message(address, |message| {
            self.take_of_dataset(message, claimed, &mut dataset)
        })?;
        let Dataset { shape, has_claimed_type, place } = dataset;
        let (place, stored) = place?;
        let size =
            shape.iter().try_fold(claimed.size() as u64, |size, &len| size.checked_mul(len))?;
        let is_usual = has_claimed_type && !shape.is_empty() && size == stored && size > 0;
        is_usual.then(|| Data { data_type: Some(claimed), shape, place, ..Data::default() })
    }

    #[inline(always)]
    fn take_of_dataset(
        &self,
        message: Message<'_>,
        claimed: DataType,
        dataset: &mut Dataset,
    ) -> Option<()> {
        match (message.kind, message.body) {
            (kind::DATASPACE, _) => {
                let space = self.dataspace(message.body).ok()?;
                (!space.is_null && space.dims.len() <= MOST_AXES).then_some(())?;
                dataset.shape = space.dims.iter().rev().copied().collect();
            }
            (kind::DATATYPE, stored) => {
                dataset.has_claimed_type = is_datatype_of(claimed, stored);
                dataset.has_claimed_type.then_some(())?;
            }
            (kind::FILL_VALUE, body) if lacks_fill_value(body) => {}
            (kind::LAYOUT, _) => dataset.place = Some(self.plain_place(message)?),
            _ => return None,
        }
        Some(())
    }

    fn plain_place(&self, layout: Message<'_>) -> Option<(Place, u64)> {
        match layout.body {
            [3..=5, COMPACT, low, high, rest @ ..] => {
                let values = rest.get(..u16::from_le_bytes([*low, *high]).into())?;
                let size = values.len() as u64;
                if size <= LARGEST_INLINE {
                    return Some((Place::Inline(values.to_vec()), size));
                }
                let start = layout.offset? + (layout.body.len() - rest.len()) as u64;
                Some((as_pieces(Place::Contiguous(start), size), size))
            }
            [3..=5, CONTIGUOUS, rest @ ..] => {
                let ([address, size, ..], _) = rest.as_chunks() else { return None };
                let start = self.offset(u64::from_le_bytes(*address));
                let size = u64::from_le_bytes(*size);
                self.file.cache.check_range(start, size).ok()?;
                (size > LARGEST_INLINE).then_some((Place::Contiguous(start), size))
            }
            _ => None,
        }
    }
}

/// A hard link with a creation order and a short name.
#[inline(always)]
fn take_link(message: &[u8], group: &mut Group) -> Option<()> {
    const VERSION_AND_FLAGS: &[u8] = &[1, 0x04];
    let (order, rest) = message.strip_prefix(VERSION_AND_FLAGS)?.split_first_chunk()?;
    let (&name_len, rest) = rest.split_first()?;
    let (name, rest) = rest.split_at_checked(name_len.into())?;
    let address = u64::from_le_bytes(*rest.first_chunk()?);
    if name == mapping::DATA.as_bytes() {
        return group.dataset.replace(address).is_none().then_some(());
    }
    if name.starts_with(b" ") || name.contains(&0) {
        return None;
    }
    group.orders.push(u64::from_le_bytes(*order));
    group.node.children.push(ChildEntry { name: text(name)?, target: Target::Address(address) });
    Some(())
}

#[inline(always)]
fn text(bytes: &[u8]) -> Option<Text> {
    Text::from_utf8(bytes).ok()
}
