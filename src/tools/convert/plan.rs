//! The new file's tree, and the arrays that are left to stream into it.

use std::collections::HashMap;
use std::path::Path;

use super::arguments::{IndexWidth, Links, Precision, Settings};
use super::copy::{PendingCopy, check_fits};
use super::{copy, families, names, upgrade};
use crate::error::Result;
use crate::read::{Node, Reader, Section};
use crate::sids::section::{CONNECTIVITY, OFFSETS, array_drafts, connectivity_len};
use crate::sids::{FormatVersion, Label, Packing, View, link, time};
use crate::tools::selection::Selection;
use crate::tools::step_tables;
use crate::tools::streamed_zone::ItemReader;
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

pub(in crate::tools) struct Planner<'a, 's> {
    settings: &'a Settings,
    selection: &'a Selection,
    version: FormatVersion,
    /// For each source file, the name by which the new one can link to it, if it can.
    link_names: Vec<Option<String>>,
    /// By the old name.
    new_names: HashMap<String, String>,
    copies: Vec<PendingCopy<'s>>,
}

/// A small subtree with all its values, and with no link.
pub(in crate::tools) fn whole_draft(node: &Node<'_>) -> Result<Draft> {
    node.check_followed()?;
    let children = node.children()?.iter().map(whole_draft).collect::<Result<Vec<_>>>()?;
    Ok(Draft::new(&node.name(), node.label(), node.to_content()?).with(children))
}

/// Whether two subtrees have the same nodes and values. Local.
pub(in crate::tools) fn are_same(one: &Node<'_>, other: &Node<'_>) -> Result<bool> {
    let heading = |node: &Node<'_>| (node.label(), node.data_type(), node.shape());
    let [children, others] = [one.children()?, other.children()?];
    if heading(one) != heading(other) || children.len() != others.len() {
        return Ok(false);
    }
    if let Some(stored) = one.data_type() {
        let arrays = [one.independent().array()?, other.independent().array()?];
        let len = View::len(one);
        let mut is_same = true;
        with_type!(stored, T => {
            let [mut one, mut other] = arrays.map(ItemReader::<T>::new);
            for position in 0..len {
                is_same = bytemuck::cast_slice::<T, u8>(one.at(position)?) == bytemuck::cast_slice::<T, u8>(other.at(position)?);
                if !is_same {
                    break;
                }
            }
        });
        if !is_same {
            return Ok(false);
        }
    }
    for (child, other) in children.iter().zip(&others) {
        if child.name() != other.name() || !are_same(child, other)? {
            return Ok(false);
        }
    }
    Ok(true)
}

impl<'a, 's> Planner<'a, 's> {
    /// Collective.
    pub fn new(
        source: &Reader,
        out: &Writer,
        settings: &'a Settings,
        selection: &'a Selection,
    ) -> Self {
        let link_names = source.open_file.team().broadcast_from(0, || {
            let tree = source.open_file.tree();
            let own = out.open_file.final_path().unwrap_or_default();
            // A link cannot lead to ADF, or to the file that is replaced. An upgrade keeps no link to
            // another file, since that file would keep its old layout.
            let linkable = tree
                .files
                .iter()
                .map(|file| (file.format != Format::Adf && !settings.upgrade).then_some(file));
            linkable.map(|file| relative_name(Path::new(&file?.path), &own).ok()).collect()
        });
        let version =
            if settings.upgrade { FormatVersion::CURRENT } else { source.root().format_version() };
        let new_names = if settings.mend_names { names::new_names(source) } else { HashMap::new() };
        Self { settings, selection, version, link_names, new_names, copies: Vec::new() }
    }

    pub fn settings(&self) -> &Settings {
        self.settings
    }

    /// The root of the new tree. `plan_base` plans each base, unless it is to be left out.
    pub fn root_with(
        &mut self,
        source: &'s Reader,
        mut plan_base: impl FnMut(&mut Self, &Node<'s>) -> Result<Option<Draft>>,
    ) -> Result<Draft> {
        let mut root = Draft::group("", "");
        for child in self.children_of(&source.root())? {
            let draft = if child.is(Label::CGNSBase) {
                plan_base(self, &child)?
            } else {
                Some(self.draft(&child, "/")?)
            };
            root.children.extend(draft);
        }
        Ok(root)
    }

    /// Creates the new tree, and streams into it the arrays that are copied as they are. Collective.
    pub fn store(self, source: &Reader, root: &mut Draft, out: &Writer) -> Result<()> {
        if self.settings.upgrade {
            match root.child_mut(Label::CGNSLibraryVersion.usual_name()) {
                Some(old) => *old = self.version.draft(),
                None => root.children.insert(0, self.version.draft()),
            }
        }
        if self.settings.bc_families {
            for base in root.children.iter_mut().filter(|child| child.label == Label::CGNSBase) {
                families::give_families(base, source);
            }
        }
        let under_root = root.children.drain(..).map(|draft| (out.root().id, draft));
        out.root().store_all(Ok(under_root.collect()))?;
        copy::run(self.copies, out)
    }

    /// The children that the copy of a node gets.
    pub fn children_of(&self, node: &Node<'s>) -> Result<Vec<Node<'s>>> {
        let mut children = Vec::new();
        for child in node.children()?.into_iter().filter(|child| self.selection.has(child)) {
            if self.settings.upgrade && upgrade::is_old_donor_group(&child) {
                children.extend(self.children_of(&child)?);
            } else {
                children.push(child);
            }
        }
        Ok(children)
    }

    pub fn add_children(&mut self, node: &Node<'s>, path: &str, draft: &mut Draft) -> Result<()> {
        for child in self.children_of(node)? {
            draft.children.push(self.draft(&child, path)?);
        }
        Ok(())
    }

    /// A node's copy at `path`, as yet with no children.
    pub fn without_children(&mut self, node: &Node<'s>, path: &str) -> Result<Draft> {
        node.check_followed()?;
        let mut draft =
            Draft::new(&node.name(), node.label(), self.content(node, path, node.shape())?);
        if self.settings.upgrade && matches!(node.sids_label(), Label::CGNSBase | Label::Zone) {
            upgrade::repair(node, &mut draft)?;
        }
        Ok(draft)
    }

    pub fn draft(&mut self, node: &Node<'s>, parent: &str) -> Result<Draft> {
        self.renamed(node, parent, &node.name())
    }

    /// Like [`draft`](Self::draft), under another name.
    pub fn renamed(&mut self, node: &Node<'s>, parent: &str, new_name: &str) -> Result<Draft> {
        if let Some(link) = self.kept_link(node) {
            return Ok(link);
        }
        node.check_followed()?;
        let (name, shape) = if self.settings.upgrade {
            upgrade::name_and_shape(node)
        } else {
            (node.name(), node.shape())
        };
        let name = if new_name == node.name() { self.new_name(&name) } else { new_name.to_owned() };
        names::check(node, &name)?;
        // These tables may still change, so they need their values now.
        if time::holds_step_tables(node.sids_label())
            && (self.settings.renumbers || !self.selection.is_whole())
        {
            let mut draft = whole_draft(node)?;
            self.selection
                .steps_at(node)
                .into_iter()
                .for_each(|is_kept| step_tables::keep_steps(&mut draft, is_kept));
            return Ok(draft);
        }
        let path = join(parent, &name);
        let mut draft = Draft::new(&name, node.label(), self.content(node, &path, shape)?);
        if draft.label == Label::Elements
            && (self.settings.upgrade || node.format_version() != self.version)
        {
            self.add_section(node, &path, &mut draft)?;
        } else {
            self.add_children(node, &path, &mut draft)?;
        }
        names::mend_reference(&mut draft, &self.new_names);
        if self.settings.upgrade {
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
        if self.settings.links == Links::Resolve
            || (self.settings.upgrade && upgrade::may_change(node))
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

    pub fn wanted_type(&self, node: &Node<'_>, stored: DataType) -> DataType {
        let label = node.sids_label();
        let parent = node.parent().map_or(Label::Root, |parent| parent.sids_label());
        let is_index = matches!(
            (label, parent),
            (Label::Zone | Label::ParticleZone | Label::IndexRange | Label::IndexArray, _)
                | (Label::DataArray, Label::Elements)
        );
        let is_field = label == Label::IndexArray
            || (label == Label::DataArray && OVER_THE_MESH.contains(&parent));
        match (self.settings.index_width, self.settings.precision) {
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
