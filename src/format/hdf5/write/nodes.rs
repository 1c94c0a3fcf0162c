//! Writes nodes as the CGNS mapping has them: new ones whole, and old ones as changed copies.

use std::collections::hash_map::{Entry, HashMap};

use hdf5_reader::messages::link::LinkTarget;

use super::group::{self, GroupLink, Order};
use super::messages::HeaderBuilder;
use super::region::Region;
use super::{Edits, dataset};
use crate::error::{Result, error};
use crate::format::hdf5::decoder::Decoder;
use crate::format::hdf5::listing::LinkMessage;
use crate::format::hdf5::mapping::{self, CODE_SIZE, NAME_SIZE};
use crate::format::hdf5::record::{self, CommitRecord};
use crate::format::hdf5::spec::kind;
use crate::tree::{Link, NodeId, ROOT, Tree};
use crate::values::{DataType, checksum};

/// The version of the format, since no libhdf5 takes part.
const HDF5_VERSION: &str = "1.8.0";

pub(super) struct NodeWriter<'a> {
    pub tree: &'a Tree,
    pub record: &'a CommitRecord,
    pub region: Region<'a>,
    /// The addresses of the old nodes that have been written for a new place.
    moved: HashMap<NodeId, u64>,
}

impl<'a> NodeWriter<'a> {
    pub fn new(tree: &'a Tree, record: &'a CommitRecord, region: Region<'a>) -> Self {
        Self { tree, record, region, moved: HashMap::new() }
    }

    /// Writes the old nodes that have been moved or renamed, the deepest first.
    pub fn moved_nodes(&mut self, file: &Decoder<'_>, edits: &Edits, root: u64) -> Result<()> {
        let tree = self.tree;
        let mut moved: Vec<_> =
            edits.moved.iter().filter(|(node, _)| tree.is_attached(**node)).collect();
        moved.sort_by_key(|&(&node, _)| std::cmp::Reverse((tree.depth(node), node)));
        // Many nodes may have left one wide group.
        let mut listed: HashMap<u64, HashMap<String, LinkTarget>> = HashMap::new();
        for (&node, old_path) in moved {
            let mut address = root;
            for name in old_path {
                if let Entry::Vacant(slot) = listed.entry(address) {
                    let (_, links) = file.ordered_links(address)?;
                    slot.insert(
                        links.into_iter().map(|link| (link.name.into(), link.target)).collect(),
                    );
                }
                let Some(&LinkTarget::Hard { address: next }) = listed[&address].get(name) else {
                    let cause = error!(Unsupported, "is a bare HDF5 link, which cannot be moved");
                    return Err(tree.locate(node, cause));
                };
                address = next;
            }
            let copy = self.changed_node(file, edits, node, address)?;
            self.moved.insert(node, copy);
        }
        Ok(())
    }

    /// Writes a node and all under it, and returns its address.
    pub fn new_node(&mut self, node: NodeId) -> Result<u64> {
        if let Some(&address) = self.moved.get(&node) {
            return Ok(address);
        }
        let tree = self.tree;
        let mut header = HeaderBuilder::new();
        let mut links = Vec::new();
        if node == ROOT {
            header.add_text_attribute(mapping::NAME, mapping::ROOT_NAME, NAME_SIZE);
            header.add_text_attribute(mapping::LABEL, mapping::ROOT_LABEL, NAME_SIZE);
            self.add_type(&mut header, node);
            header.add_list_attribute(record::ATTRIBUTE, &self.record.words());
            for (name, text) in mapping::root_texts(HDF5_VERSION) {
                links.push(self.text(name, &text)?);
            }
        } else {
            header.add_text_attribute(mapping::NAME, tree.name(node), NAME_SIZE);
            header.add_text_attribute(mapping::LABEL, tree.label(node), NAME_SIZE);
            self.add_type(&mut header, node);
            header.add_list_attribute(mapping::FLAGS, &[1i32]);
        }
        if let Some(link) = tree.link(node) {
            links.extend(self.link_members(link)?);
        }
        links.extend(self.values(node, HeaderBuilder::new())?);
        for child in tree.children(node) {
            links.push(GroupLink::hard(tree.name(child), self.new_node(child)?));
        }
        group::write(&mut self.region, header, Order::Indexed, &links)
    }

    /// Writes a new copy of the old group at `address`, and returns the copy's address.
    ///
    /// The copy keeps what CGNS does not know of, and points to the children that have not changed.
    pub fn changed_node(
        &mut self,
        file: &Decoder<'_>,
        edits: &Edits,
        node: NodeId,
        address: u64,
    ) -> Result<u64> {
        let tree = self.tree;
        let located = |error| tree.locate(node, error);
        let has_new_values = edits.new_values.contains(&node);
        let has_new_heading = edits.new_headings.contains(&node);
        let mut replaced = Vec::from_iter(match node {
            ROOT => Some(record::ATTRIBUTE),
            _ => has_new_values.then_some(mapping::TYPE),
        });
        if has_new_heading {
            replaced.extend([mapping::NAME, mapping::LABEL]);
        }
        let mut header = file.copy_header(address, &replaced).map_err(located)?;
        if has_new_heading {
            header.add_text_attribute(mapping::NAME, tree.name(node), NAME_SIZE);
            header.add_text_attribute(mapping::LABEL, tree.label(node), NAME_SIZE);
        }
        if node == ROOT {
            header.add_list_attribute(record::ATTRIBUTE, &self.record.words());
        } else if has_new_values {
            self.add_type(&mut header, node);
        }

        let (order, old_links) = file.ordered_links(address).map_err(located)?;
        let mut links = Vec::new();
        for old in &old_links {
            let name = old.name.as_str();
            let child = tree.child(node, name).filter(|&child| edits.is_in_its_place(child));
            let was_removed = child.is_none() && !name.starts_with(' ');
            if was_removed || (name == mapping::DATA && has_new_values) {
                continue;
            }
            links.push(match (&old.target, child) {
                (&LinkTarget::Hard { address }, Some(child)) if edits.groups.contains(&child) => {
                    GroupLink::hard(name, self.changed_node(file, edits, child, address)?)
                }
                (&LinkTarget::Hard { address }, None)
                    if name == mapping::DATA && edits.new_checksums.contains(&node) =>
                {
                    let copy = file.copy_header(address, &[checksum::ATTRIBUTE]);
                    let mut header = copy.map_err(located)?;
                    dataset::add_checksums(&mut header, tree.checksums(node).as_deref());
                    GroupLink::hard(name, header.write(&mut self.region)?)
                }
                (target, _) => GroupLink { name, target: target.clone() },
            });
        }
        if has_new_values {
            let attributes = foreign_attributes(file, &old_links).map_err(located)?;
            links.extend(self.values(node, attributes)?);
        }
        for child in tree.children(node).filter(|&child| !edits.is_in_its_place(child)) {
            links.push(GroupLink::hard(tree.name(child), self.new_node(child)?));
        }
        group::write(&mut self.region, header, order, &links).map_err(located)
    }

    fn add_type(&self, header: &mut HeaderBuilder, node: NodeId) {
        let code = match self.tree.link(node) {
            Some(_) => mapping::LINK_CODE,
            None => self.tree.data_type(node).map_or(mapping::EMPTY_CODE, DataType::code),
        };
        header.add_text_attribute(mapping::TYPE, code, CODE_SIZE);
    }

    fn values(
        &mut self,
        node: NodeId,
        header: HeaderBuilder,
    ) -> Result<Option<GroupLink<'static>>> {
        let Some(data_type) = self.tree.data_type(node) else { return Ok(None) };
        let address = dataset::write(&mut self.region, header, data_type, &self.tree.data(node))?;
        Ok(Some(GroupLink::hard(mapping::DATA, address)))
    }

    fn text(&mut self, name: &'static str, text: &str) -> Result<GroupLink<'static>> {
        Ok(GroupLink::hard(name, dataset::write_text(&mut self.region, text)?))
    }

    fn link_members(&mut self, link: &Link) -> Result<Vec<GroupLink<'static>>> {
        let path = link.path().to_owned();
        let target = match link.file() {
            Some(file) => LinkTarget::External { filename: file.to_owned(), path },
            None => LinkTarget::Soft { path },
        };
        let mut members = vec![GroupLink { name: mapping::LINK, target }];
        members.push(self.text(mapping::LINK_PATH, link.path())?);
        if let Some(file) = link.file() {
            members.push(self.text(mapping::LINK_FILE, file)?);
        }
        Ok(members)
    }
}

/// A header with the attributes that other programs have given a node's old dataset.
fn foreign_attributes(file: &Decoder<'_>, links: &[LinkMessage]) -> Result<HeaderBuilder> {
    let mut header = HeaderBuilder::new();
    if let Some(&LinkTarget::Hard { address }) =
        crate::format::hdf5::find_link(links, mapping::DATA)
    {
        let kept = file.kept_messages(address, &[checksum::ATTRIBUTE])?.into_iter();
        kept.filter(|kept| kept.kind == kind::ATTRIBUTE).for_each(|kept| header.add_message(kept));
    }
    Ok(header)
}
