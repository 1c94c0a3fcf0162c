//! The new file's tree, and the arrays that are left to stream into it.

use std::collections::HashMap;
use std::path::Path;

use super::arguments::{Arguments, IndexWidth, Links, Precision};
use super::copy::{PendingCopy, check_fits};
use super::{names, upgrade};
use crate::error::Result;
use crate::read::{Node, Reader, Section};
use crate::sids::section::{CONNECTIVITY, OFFSETS, array_drafts, connectivity_len};
use crate::sids::{FormatVersion, Label, Packing, View, link};
use crate::tree::{Content, Draft, Format, LARGEST_INLINE, join};
use crate::values::DataType;
use crate::values::with_type;
use crate::write::{Writer, relative_name};

/// The labels of nodes whose arrays have a value for each point of a mesh.
const OVER_THE_MESH: [Label; 8] = [
    Label::GridCoordinates,
    Label::FlowSolution,
    Label::DiscreteData,
    Label::ZoneSubRegion,
    Label::BCData,
    Label::ArbitraryGridMotion,
    Label::ParticleCoordinates,
    Label::ParticleSolution,
];

struct Planner<'a, 's> {
    arguments: &'a Arguments,
    version: FormatVersion,
    /// For each source file, the name by which the new one can link to it, if it can.
    link_names: Vec<Option<String>>,
    /// By the old name.
    new_names: HashMap<String, String>,
    copies: Vec<PendingCopy<'s>>,
}

/// Returns the root of the new tree, and what is left to stream into it. Collective.
pub(super) fn plan<'s>(
    source: &'s Reader,
    out: &Writer,
    arguments: &Arguments,
) -> Result<(Draft, Vec<PendingCopy<'s>>)> {
    let link_names = source.open_file.team().broadcast_from(0, || {
        let tree = source.open_file.tree();
        let own = out.open_file.final_path().unwrap_or_default();
        // A link cannot lead to ADF, or to the file that is replaced. An upgrade keeps no link to
        // another file, since that file would keep its old layout.
        let linkable = tree
            .files
            .iter()
            .map(|file| (file.format != Format::Adf && !arguments.upgrade).then_some(file));
        linkable.map(|file| relative_name(Path::new(&file?.path), &own).ok()).collect()
    });
    let version =
        if arguments.upgrade { FormatVersion::CURRENT } else { source.root().format_version() };
    let new_names = if arguments.mend_names { names::new_names(source) } else { HashMap::new() };
    let mut planner = Planner { arguments, version, link_names, new_names, copies: Vec::new() };
    let mut root = Draft::group("", "");
    planner.add_children(&source.root(), "/", &mut root)?;
    if arguments.upgrade {
        match root.child_mut(Label::CGNSLibraryVersion.usual_name()) {
            Some(old) => *old = version.draft(),
            None => root.children.insert(0, version.draft()),
        }
    }
    Ok((root, planner.copies))
}

impl<'s> Planner<'_, 's> {
    fn add_children(&mut self, node: &Node<'s>, path: &str, draft: &mut Draft) -> Result<()> {
        for child in node.children()? {
            if self.arguments.upgrade && upgrade::is_old_donor_group(&child) {
                self.add_children(&child, path, draft)?;
            } else {
                draft.children.push(self.draft(&child, path)?);
            }
        }
        Ok(())
    }

    fn draft(&mut self, node: &Node<'s>, parent: &str) -> Result<Draft> {
        if let Some(link) = self.kept_link(node) {
            return Ok(link);
        }
        node.check_followed()?;
        let (name, shape) = if self.arguments.upgrade {
            upgrade::name_and_shape(node)
        } else {
            (node.name(), node.shape())
        };
        let name = self.new_name(&name);
        names::check(node, &name)?;
        let path = join(parent, &name);
        let mut draft = Draft::new(&name, node.label(), self.content(node, &path, shape)?);
        if draft.label == Label::Elements
            && (self.arguments.upgrade || node.format_version() != self.version)
        {
            self.add_section(node, &path, &mut draft)?;
        } else {
            self.add_children(node, &path, &mut draft)?;
        }
        names::mend_reference(&mut draft, &self.new_names);
        if self.arguments.upgrade {
            upgrade::repair(node, &mut draft)?;
        }
        Ok(draft)
    }

    fn new_name(&self, name: &str) -> String {
        self.new_names.get(name).map_or(name, String::as_str).to_owned()
    }

    /// The link that `node` becomes, or `None` if it is no link or its target is to be copied.
    fn kept_link(&self, node: &Node<'_>) -> Option<Draft> {
        let old = node.link()?;
        if self.arguments.links == Links::Resolve
            || (self.arguments.upgrade && upgrade::may_change(node))
        {
            return None;
        }
        let name = self.new_name(&node.name());
        if node.check_followed().is_err() {
            return Some(link::draft(&name, old.file().unwrap_or(""), old.path()));
        }
        let tree = node.open_file.tree();
        let file = match tree.file_number(node.id) {
            0 => "",
            number => self.link_names[number].as_ref()?,
        };
        let path = match file {
            "" => names::path(&tree, node.id, &|name| self.new_name(name)),
            _ => tree.path(node.id),
        };
        Some(link::draft(&name, file, &path))
    }

    fn content(&mut self, node: &Node<'s>, path: &str, shape: Vec<u64>) -> Result<Content> {
        let Some(stored) = node.data_type() else { return Ok(Content::Empty) };
        let wanted = self.wanted_type(node, stored);
        if View::len(node) * stored.size() as u64 > LARGEST_INLINE {
            self.copies.push(PendingCopy::Array { source: node.clone(), path: path.to_owned() });
            return Ok(Content::Declared(wanted, shape));
        }
        with_type!(stored, T => check_fits(node, &node.values::<T>()?, wanted))?;
        Ok(Content::Given(
            wanted,
            shape,
            with_type!(wanted, T => bytemuck::cast_slice(&node.values::<T>()?).to_vec()),
        ))
    }

    fn wanted_type(&self, node: &Node<'_>, stored: DataType) -> DataType {
        let label = node.sids_label();
        let parent = node.parent().map_or(Label::Root, |parent| parent.sids_label());
        let is_index = matches!(
            (label, parent),
            (Label::Zone | Label::ParticleZone | Label::IndexRange | Label::IndexArray, _)
                | (Label::DataArray, Label::Elements)
        );
        let is_field = label == Label::IndexArray
            || (label == Label::DataArray && OVER_THE_MESH.contains(&parent));
        match (self.arguments.index_width, self.arguments.precision) {
            (Some(IndexWidth::Narrow), _) if is_index && stored.is_integer() => DataType::I4,
            (Some(IndexWidth::Wide), _) if is_index && stored.is_integer() => DataType::I8,
            (_, Some(Precision::Single)) if is_field && stored.is_real() => DataType::R4,
            (_, Some(Precision::Double)) if is_field && stored.is_real() => DataType::R8,
            (_, Some(Precision::Single)) if is_field && stored.is_complex() => DataType::X4,
            (_, Some(Precision::Double)) if is_field && stored.is_complex() => DataType::X8,
            _ => stored,
        }
    }

    /// Gives a section the codes and layout of the new file's version.
    fn add_section(&mut self, node: &Node<'s>, path: &str, draft: &mut Draft) -> Result<()> {
        let section = Section::new(node.clone())?;
        let element_type = section.element_type();
        let count = section.len();
        let code = self.version.code(element_type).ok_or_else(|| {
            node.invalid(format_args!(
                "holds {element_type}, for which the stamp has no code; add --upgrade"
            ))
        })?;
        let boundary_count = node.values::<i32>()?.get(1).copied().unwrap_or(0);
        draft.content = Content::list(&[code, boundary_count]);
        if element_type.vertex_count().is_some() {
            return self.add_children(node, path, draft);
        }
        for child in node.children()? {
            match child.name().as_str() {
                OFFSETS => {}
                CONNECTIVITY => {
                    let heads = if section.header.packing == Packing::Bare { 0 } else { count };
                    let vertices = section.used_len()? - heads;
                    let is_narrow = child.data_type() == Some(DataType::I4);
                    let stored = self
                        .wanted_type(&child, if is_narrow { DataType::I4 } else { DataType::I8 });
                    let len = connectivity_len(self.version, element_type, count, vertices);
                    draft.children.extend(array_drafts(
                        self.version,
                        element_type,
                        stored,
                        count,
                        len,
                    )?);
                    let connectivity =
                        draft.child_mut(CONNECTIVITY).expect("a section has connectivity");
                    self.add_children(&child, &join(path, CONNECTIVITY), connectivity)?;
                }
                _ => draft.children.push(self.draft(&child, path)?),
            }
        }
        if let Some(old) = node.find(OFFSETS)?
            && let Some(new) = draft.child_mut(OFFSETS)
        {
            self.add_children(&old, &join(path, OFFSETS), new)?;
        }
        self.copies.push(PendingCopy::Section { source: section, path: path.to_owned() });
        Ok(())
    }
}
