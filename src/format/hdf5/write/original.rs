//! Reads an old object's header as it is stored, so that a new copy keeps what it does not replace.

use std::ffi::CStr;

use super::group::Order;
use super::messages::HeaderBuilder;
use crate::error::{Result, ensure};
use crate::format::hdf5::attributes::Attribute;
use crate::format::hdf5::decoder::Decoder;
use crate::format::hdf5::listing::LinkMessage;
use crate::format::hdf5::spec::{kind, message_flag};

pub(super) struct Message {
    pub kind: u8,
    pub flags: u8,
    pub body: Vec<u8>,
}

impl Decoder<'_> {
    /// A group's links in their order, and what it knows of that order.
    pub(super) fn ordered_links(&self, address: u64) -> Result<(Order, Vec<LinkMessage>)> {
        let listing = self.listing(address)?;
        ensure!(
            listing.is_group(),
            Unsupported,
            "is a named HDF5 datatype, which cannot be changed"
        );
        let order = match &listing.info {
            Some(info) if info.is_order_indexed => Order::Indexed,
            Some(info) if info.is_order_tracked => Order::Tracked,
            _ => Order::Untracked,
        };
        Ok((order, self.list(listing, &mut Vec::new())?))
    }

    /// A new header with the messages that [`kept_messages`](Self::kept_messages) gives.
    pub(super) fn copy_header(&self, address: u64, replaced: &[&CStr]) -> Result<HeaderBuilder> {
        let mut header = HeaderBuilder::new();
        self.kept_messages(address, replaced)?
            .into_iter()
            .for_each(|kept| header.add_message(kept));
        Ok(header)
    }

    /// An object's messages, without its links and without the attributes that are to be `replaced`.
    pub(super) fn kept_messages(&self, address: u64, replaced: &[&CStr]) -> Result<Vec<Message>> {
        let mut kept = Vec::new();
        self.each_stored_message(address, |message| {
            let kind = message.kind;
            ensure!(
                !message.is_unknown_with(message_flag::WRITER_MUST_UNDERSTAND),
                Unsupported,
                "has an HDF5 message of the unknown type {kind}, which forbids any change"
            );
            match kind {
                kind::LINK | kind::LINK_INFO | kind::GROUP_INFO | kind::SYMBOL_TABLE => {}
                kind::ATTRIBUTE_INFO => {
                    for body in self.attributes_in_heap(message.body)? {
                        ensure!(
                            body.len() <= u16::MAX.into(),
                            Unsupported,
                            "has an HDF5 attribute of {} bytes, which only backend=hdf5 can keep",
                            body.len()
                        );
                        kept.push(Message { kind: kind::ATTRIBUTE, flags: 0, body });
                    }
                }
                _ => kept.push(Message { kind, flags: message.flags, body: message.body.to_vec() }),
            }
            Ok(())
        })?;
        let is_replaced =
            |old: Attribute<'_>| replaced.iter().any(|name| name.to_bytes() == old.name);
        kept.retain(|kept| {
            kept.kind != kind::ATTRIBUTE || !Attribute::split(&kept.body).is_ok_and(is_replaced)
        });
        Ok(kept)
    }
}
