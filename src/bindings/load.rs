//! Loads a whole tree: it lists the nodes, the caller makes room for their values, and it fills that.

use std::collections::HashMap;
use std::sync::Arc;

use super::array::read_stored;
use super::distribution::{DISTRIBUTION, ELEMENT, Layout, Portion, Portions, totals};
use super::renewal::{RenewedSection, renew_sections};
use crate::comm::Team;
use crate::error::{Result, ensure, error, warn};
use crate::file::{OpenFile, Read, TransferMode};
use crate::plan::{Selection, Share, volume};
use crate::read::Node;
use crate::sids::section::{CONNECTIVITY, OFFSETS};
use crate::sids::{FormatVersion, Label, SectionHeader, View};
use crate::tree::{Content, DEEPEST, Link, MOST_NODES, NodeId};
use crate::values::{ByteSink, DataType};

/// What to load.
#[derive(Default)]
pub struct LoadSettings {
    /// The path of the one node to load, with its ancestors. It is empty for the whole tree.
    pub subtree: String,
    /// Data arrays and lists of points with more values than this are left out.
    pub most_values: Option<u64>,
    /// Whether a link is listed as such, and not as its target. A broken one always is.
    pub keeps_links: bool,
    /// Whether each rank gets only its share. Loading is then collective.
    pub is_distributed: bool,
}

/// A node, which follows its parent and its earlier siblings in the list.
pub struct Listed {
    /// How many ancestors it has in the list.
    pub depth: usize,
    /// The name in its parent.
    pub name: String,
    /// The kind of node.
    pub label: String,
    /// What it holds.
    pub value: ListedValue,
}

/// What a listed node holds.
pub enum ListedValue {
    /// No values.
    Nothing,
    /// A link that is kept.
    Link(Link),
    /// An array that is too large, with its shape in the file.
    LeftOut(DataType, Vec<u64>),
    /// An array that needs a buffer of this shape, first index fastest.
    Array(DataType, Vec<u64>),
}

/// Where the values of a listed array come from.
enum Origin {
    Whole(NodeId),
    Shared(NodeId, Selection),
    Known(Vec<u8>),
}

/// A tree whose nodes are listed, and whose values are yet to be read.
pub struct Loading {
    /// The nodes, parents first.
    pub nodes: Vec<Listed>,
    origins: Vec<Origin>,
    file: Arc<OpenFile>,
    team: Team,
}

struct Lister<'s> {
    settings: &'s LoadSettings,
    renewed: HashMap<NodeId, RenewedSection>,
    /// Whether the tree gets today's version and element codes.
    is_renewed: bool,
    loading: Loading,
}

impl Loading {
    /// Lists a node with all under it. Collective if the tree is distributed, and else local.
    pub fn list(top: &Node<'_>, settings: &LoadSettings) -> Result<Self> {
        let names: Vec<&str> =
            settings.subtree.split('/').filter(|name| !name.is_empty()).collect();
        let team = if settings.is_distributed { top.team() } else { top.open_file.this_rank() };
        let call = top.call(&format!("load {:?} of", settings.subtree));
        let found = match names.split_last() {
            Some((_, above)) if settings.keeps_links => top.child(&above.join("/")),
            _ => top.child(&settings.subtree),
        };
        team.agree(&call, found.map(drop))?;
        let mut renewed = HashMap::new();
        if settings.is_distributed {
            let is_wanted = |section: &Node<'_>| {
                section.path().split('/').skip(1).zip(&names).all(|(own, name)| own == *name)
            };
            renewed = renew_sections(top, is_wanted)?;
        }
        let file = top.open_file.clone();
        let loading = Self { nodes: Vec::new(), origins: Vec::new(), file, team: team.clone() };
        let mut lister = Lister { settings, is_renewed: !renewed.is_empty(), renewed, loading };
        let listed = lister.add(&top.independent(), 0, &names, &Portions::default());
        team.agree_on_result(listed).map(|()| lister.loading)
    }

    /// Fills a buffer for each [`ListedValue::Array`], in order. Collective if the listing was.
    ///
    /// # Panics
    ///
    /// If the buffers are not of the listed sizes.
    pub fn fill(&self, buffers: &mut [&mut [u8]]) -> Result<()> {
        assert_eq!(buffers.len(), self.origins.len(), "each listed array has a buffer");
        let mut arrays = self.origins.iter().zip(buffers.iter_mut());
        let filled = arrays.try_for_each(|(origin, bytes)| match origin {
            Origin::Whole(node) => self.read_whole(*node, bytes),
            Origin::Known(values) => {
                bytes.copy_from_slice(values);
                Ok(())
            }
            Origin::Shared(..) => Ok(()),
        });
        self.team.agree_on_result(filled)?;
        for (origin, bytes) in self.origins.iter().zip(buffers) {
            if let Origin::Shared(node, selection) = origin {
                let sink = &mut ByteSink(self.stored_type(*node), bytes);
                let read = Read { node: *node, selection: selection.clone(), sink };
                self.file.read(TransferMode::Collective, Ok(vec![read]))?;
            }
        }
        Ok(())
    }

    fn stored_type(&self, node: NodeId) -> DataType {
        self.file.tree().data_type(node).unwrap_or(DataType::B1)
    }

    fn read_whole(&self, node: NodeId, bytes: &mut [u8]) -> Result<()> {
        if bytes.is_empty() {
            return Ok(());
        }
        let shape = self.file.tree().shape(node).to_vec();
        let all = Selection::range(&shape, 0..volume(&shape)?)?;
        read_stored(&self.file, node, &all, self.stored_type(node), bytes)
    }
}

impl Lister<'_> {
    /// Lists a node. Of its children, only the first of `wanted` is listed, unless that is empty.
    fn add(
        &mut self,
        node: &Node<'_>,
        depth: usize,
        wanted: &[&str],
        of_parent: &Portions,
    ) -> Result<()> {
        if depth > DEEPEST || self.loading.nodes.len() > MOST_NODES {
            return Err(node.locate(error!(
                Limit,
                "lies past the limit of {DEEPEST} levels or {MOST_NODES} nodes, once the links are followed"
            )));
        }
        let name = node.name();
        let followed = node.check_followed();
        if let Some(link) = node.link()
            && wanted.is_empty()
            && (self.settings.keeps_links || followed.is_err())
        {
            if let Err(broken) = followed
                && !self.settings.keeps_links
                && self.loading.team.is_root()
            {
                warn(broken.followed_by(format_args!("the tree has it as a link")));
            }
            self.push(depth, name, "Link_t".into(), ListedValue::Link(link));
            return Ok(());
        }
        followed?;
        let label = node.label();
        let shared = of_parent.of(&name, &label);
        let value = self.value_of(node, shared).map_err(|error| node.locate(error))?;
        self.push(depth, name, label, value);

        let children = node.children()?;
        let mut distributions = Vec::new();
        let mut portions = Portions::default();
        if self.settings.is_distributed && !children.is_empty() {
            distributions = self.distributions(node)?;
            portions = Portions::under(node, &|owner, name| {
                let of_other;
                let own = if owner.id == node.id {
                    &distributions
                } else {
                    of_other = self.distributions(owner)?;
                    &of_other
                };
                Ok(own.iter().find(|(own, _)| *own == name).map(|(_, portion)| *portion))
            })?;
        }
        let (only, deeper) = wanted.split_first().unzip();
        if let Some(only) = only.filter(|only| children.iter().all(|child| child.name() != **only))
        {
            node.child(only)?;
        }
        for child in &children {
            // Without its version and the types of its zones, a part of a tree could not be read.
            let is_needed =
                || matches!(child.sids_label(), Label::CGNSLibraryVersion | Label::ZoneType);
            match only {
                _ if self.settings.is_distributed && child.name() == DISTRIBUTION => {}
                Some(only) if child.name() == *only => {
                    self.add(child, depth + 1, deeper.unwrap_or_default(), &portions)?
                }
                Some(_) if !is_needed() => {}
                _ => self.add(child, depth + 1, &[], &portions)?,
            }
        }
        if only.is_none() {
            self.add_new_offsets(node, depth + 1);
        }
        self.add_distributions(&distributions, depth + 1);
        Ok(())
    }

    fn push(&mut self, depth: usize, name: String, label: String, value: ListedValue) {
        self.loading.nodes.push(Listed { depth, name, label, value });
    }

    fn known(&mut self, content: Content) -> ListedValue {
        let Content::Given(stored, shape, bytes) = content else { return ListedValue::Nothing };
        self.loading.origins.push(Origin::Known(bytes));
        ListedValue::Array(stored, shape)
    }

    fn is_too_large(&self, len: u64) -> bool {
        self.settings.most_values.is_some_and(|most| len > most)
    }

    fn value_of(
        &mut self,
        node: &Node<'_>,
        shared: Option<(Portion, Layout)>,
    ) -> Result<ListedValue> {
        let Some(stored) = node.data_type() else { return Ok(ListedValue::Nothing) };
        let shape = node.shape();
        let len = volume(&shape)?;
        if self.is_too_large(len)
            && matches!(node.sids_label(), Label::DataArray | Label::IndexArray)
        {
            return Ok(ListedValue::LeftOut(stored, shape));
        }
        if self.is_renewed
            && let Some(content) = self.renewed_value(node)?
        {
            return Ok(self.known(content));
        }
        let (origin, shape) = match shared.and_then(|(own, layout)| select(&shape, own, layout)) {
            Some((selection, own_shape)) => (Origin::Shared(node.id, selection), own_shape),
            None => (Origin::Whole(node.id), shape),
        };
        self.loading.origins.push(origin);
        Ok(ListedValue::Array(stored, shape))
    }

    fn renewed_value(&self, node: &Node<'_>) -> Result<Option<Content>> {
        let section = node.parent().and_then(|parent| self.renewed.get(&parent.id));
        Ok(match (node.sids_label(), section) {
            (Label::CGNSLibraryVersion, _) => Some(FormatVersion::CURRENT.draft().content),
            (Label::Elements, _) => {
                let mut values = node.values::<i32>()?;
                values[0] = SectionHeader::of(node)?.element_type.code().into();
                Some(Content::list(&values))
            }
            (_, Some(section)) if node.name() == CONNECTIVITY => {
                Some(integers(&section.connectivity, node.data_type() == Some(DataType::I4)))
            }
            _ => None,
        })
    }

    fn add_new_offsets(&mut self, node: &Node<'_>, depth: usize) {
        let Some(section) = self.renewed.get(&node.id) else { return };
        let is_narrow = section.portion.total <= i32::MAX as u64
            && node.child(CONNECTIVITY).is_ok_and(|array| array.data_type() == Some(DataType::I4));
        let content = integers(&section.offsets, is_narrow);
        let value = self.known(content);
        self.push(depth, OFFSETS.into(), Label::DataArray.text().into(), value);
    }

    fn distributions(&self, node: &Node<'_>) -> Result<Vec<(&'static str, Portion)>> {
        let team = &self.loading.team;
        if !node.is(Label::Elements) {
            let even = |(name, total)| (name, Portion::even(total, team));
            return Ok(totals(node).into_iter().map(even).collect());
        }
        let Ok(header) = SectionHeader::of(node) else { return Ok(Vec::new()) };
        let elements = Portion::even(header.len, team);
        let connectivity = match self.renewed.get(&node.id) {
            Some(section) => Some(section.portion),
            None if header.has_offsets => Some(connectivity_portion(node, &header, elements)?),
            None => None,
        };
        let connectivity = connectivity.map(|own| (CONNECTIVITY, own));
        Ok(std::iter::once((ELEMENT, elements)).chain(connectivity).collect())
    }

    fn add_distributions(&mut self, distributions: &[(&str, Portion)], depth: usize) {
        if distributions.is_empty() {
            return;
        }
        let label = Label::UserDefinedData.text();
        self.push(depth, DISTRIBUTION.into(), label.into(), ListedValue::Nothing);
        for &(name, Portion { start, end, total }) in distributions {
            let value = self.known(Content::list(&[start, end, total].map(|count| count as i64)));
            self.push(depth + 1, name.into(), Label::DataArray.text().into(), value);
        }
    }
}

fn integers(values: &[i64], is_narrow: bool) -> Content {
    if is_narrow { Content::indices(&[values.len() as u64], values) } else { Content::list(values) }
}

/// The values of a section's connectivity that belong to some of its elements.
fn connectivity_portion(
    section: &Node<'_>,
    header: &SectionHeader,
    elements: Portion,
) -> Result<Portion> {
    let offsets = header.offsets(section)?.array()?;
    let total = View::len(&header.connectivity(section)?);
    let offset_at = |position: u64| {
        let mut offset = [0i64];
        offsets.read_into(Share::Range(position..position + 1), &mut offset[..]).map(|_| offset[0])
    };
    let (start, end) = (offset_at(elements.start)?, offset_at(elements.end)?);
    let check = || {
        ensure!(
            0 <= start && start <= end && end as u64 <= total,
            InvalidNode,
            "runs from {start} to {end}, but the connectivity has {total} values"
        );
        Ok(Portion { start: start as u64, end: end as u64, total })
    };
    check().map_err(|error| offsets.locate(error))
}

/// A rank's values of a stored array, and their shape. Nothing if the array is of another size.
fn select(shape: &[u64], own: Portion, layout: Layout) -> Option<(Selection, Vec<u64>)> {
    let len = volume(shape).ok()?;
    let width = match layout {
        Layout::Flat(width) => width,
        Layout::Columns | Layout::Rows => len.checked_div(own.total)?,
        Layout::Offsets => {
            let selection = Selection::range(shape, own.start..own.end + 1).ok()?;
            return (len == own.total + 1).then(|| (selection, vec![own.len() + 1]));
        }
    };
    if own.total.checked_mul(width) != Some(len) {
        return None;
    }
    let run = || Selection::range(shape, own.values(width)).ok();
    match layout {
        Layout::Rows => {
            let rows = Selection::boxed(shape, &[own.start..own.end, 0..width]).ok();
            Some((rows.filter(|_| shape[0] == own.total)?, vec![own.len(), width]))
        }
        Layout::Columns => Some((run()?, vec![width, own.len()])),
        _ => Some((run()?, vec![own.len() * width])),
    }
}
