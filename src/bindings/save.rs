//! Adds whole trees to a file that is being written.

use std::fmt::Write as _;

use ndarray::ArrayViewD;

use super::distribution::{DISTRIBUTION, Layout, Portion, Portions};
use crate::comm::{Maxima, Team};
use crate::error::{Result, error};
use crate::file::{TransferMode, Write};
use crate::plan::{Selection, volume};
use crate::read::{Node, Reader};
use crate::sids::{Label, View, ZoneShape, fields, link};
use crate::tree::{Content, DEEPEST, Draft, LARGEST_INLINE, MOST_NODES, NodeId, Tree};
use crate::values::{DataType, Source, Value, ViewSource, zeroed};

/// The most levels that a tree can have below its root.
pub const DEEPEST_TREE: usize = DEEPEST;
/// The most nodes that a tree can have.
pub const LARGEST_TREE: usize = MOST_NODES;
const ARRAYS_A_WRITE: usize = 64;

/// A node to add, with all under it.
pub struct NewNode<'v> {
    /// The name in its parent.
    pub name: String,
    /// The kind of node.
    pub label: String,
    /// What it holds.
    pub value: NewValue<'v>,
    /// Its children, in order.
    pub children: Vec<NewNode<'v>>,
}

/// What a new node holds.
pub enum NewValue<'v> {
    /// No values.
    Nothing,
    /// A link.
    Link {
        /// It is empty for a link within the file.
        file: String,
        /// The path of the target.
        path: String,
    },
    /// An array, or this rank's part of one.
    Array(Values<'v>),
}

/// The caller's values, in any order in memory.
pub struct Values<'v> {
    stored: DataType,
    shape: Vec<u64>,
    source: Box<dyn Source + Send + 'v>,
    /// Where they go in the whole array, if the other ranks have other parts of it.
    place: Option<Selection>,
}

impl<'v> Values<'v> {
    /// `stored` is the type of `T`, or `B1` for bytes that are no text.
    pub fn new<T: Value>(stored: DataType, values: ArrayViewD<'v, T>) -> Self {
        assert!(stored.same_bytes(T::TYPE), "a tree stores its values as they are");
        let shape = values.shape().iter().map(|&size| size as u64).collect();
        Self { stored, shape, source: Box::new(ViewSource(values.reversed_axes())), place: None }
    }

    fn len(&self) -> u64 {
        self.shape.iter().product()
    }

    /// The values go into the draft if they have at most `most_bytes`.
    fn content(&mut self, most_bytes: u64) -> Result<Content> {
        if let Some(place) = &self.place {
            return Ok(Content::Declared(self.stored, place.shape().to_vec()));
        }
        let len = self.len();
        let size = len.saturating_mul(self.stored.size() as u64);
        if size > most_bytes {
            self.place = Some(Selection::range(&self.shape, 0..len)?);
            return self.content(most_bytes);
        }
        let bytes = match self.source.contiguous() {
            Some(bytes) => bytes.to_vec(),
            None => {
                let mut words: Vec<u64> = zeroed(size.div_ceil(8))?;
                let bytes = &mut bytemuck::cast_slice_mut(&mut words)[..size as usize];
                self.source.take(0..len, bytes)?;
                bytes.to_vec()
            }
        };
        Ok(Content::Given(self.stored, self.shape.clone(), bytes))
    }
}

impl NewNode<'_> {
    fn draft(&mut self, most_bytes: u64) -> Result<Draft> {
        let draft = match &mut self.value {
            NewValue::Nothing => Draft::group(&self.name, &self.label),
            NewValue::Link { file, path } => link::draft(&self.name, file, path),
            NewValue::Array(values) => {
                Draft::new(&self.name, &self.label, values.content(most_bytes)?)
            }
        };
        Ok(draft.with(drafts(&mut self.children, most_bytes)?))
    }
}

fn drafts(nodes: &mut [NewNode<'_>], most_bytes: u64) -> Result<Vec<Draft>> {
    nodes.iter_mut().map(|node| node.draft(most_bytes)).collect()
}

/// Adds the nodes under `parent`, as they are, whether or not they follow the standard. Collective.
///
/// In a distributed tree, each rank has the parts of the arrays that the tree's distributions state.
pub fn add_trees(
    parent: &Node<'_>,
    mut nodes: Vec<NewNode<'_>>,
    is_distributed: bool,
) -> Result<()> {
    let team = parent.team();
    if is_distributed {
        share_out(parent, &mut nodes)?;
    }
    // The ranks compare the values that are in drafts, so all that is not shared out goes there.
    let most_bytes = if team.size() == 1 { LARGEST_INLINE } else { u64::MAX };
    let ids = store(parent, &mut nodes, most_bytes)?;
    let mut writes = Vec::new();
    list_writes(&parent.open_file.tree(), &mut ids.into_iter(), &mut nodes, &mut writes);
    while !writes.is_empty() {
        let rest = writes.len().saturating_sub(ARRAYS_A_WRITE);
        let batch = writes.drain(rest..).rev().collect();
        parent.open_file.write(TransferMode::Collective, Ok(batch))?;
    }
    Ok(())
}

fn store(parent: &Node<'_>, nodes: &mut [NewNode<'_>], most_bytes: u64) -> Result<Vec<NodeId>> {
    let additions = drafts(nodes, most_bytes).and_then(|drafts| {
        // This finds two new nodes of one name.
        let siblings = Draft::group("siblings", "").with(drafts);
        siblings.check_storable()?;
        Ok(siblings.children.into_iter().map(|draft| (parent.id, draft)).collect())
    });
    parent.store_all(additions)
}

/// Lists the arrays that are only declared so far, last first.
fn list_writes<'w>(
    tree: &Tree,
    ids: &mut dyn Iterator<Item = NodeId>,
    nodes: &'w mut [NewNode<'_>],
    writes: &mut Vec<Write<'w>>,
) {
    let ids: Vec<NodeId> = ids.collect();
    for (node, id) in nodes.iter_mut().zip(ids).rev() {
        list_writes(tree, &mut tree.children(id), &mut node.children, writes);
        if let NewValue::Array(Values { place, source, .. }) = &mut node.value
            && let Some(selection) = place.take()
        {
            writes.push(Write { node: id, selection, source: &mut **source });
        }
    }
}

/// An array that a distribution applies to.
struct Claim<'n> {
    path: String,
    own: Portion,
    /// Where the rank's values go, if they are as many as its distribution calls for.
    found: Option<Selection>,
    /// Whether this rank's values could be the whole array.
    may_be_whole: bool,
    layout: Layout,
    shape: Vec<u64>,
    place: &'n mut Option<Selection>,
}

/// Finds the place of each rank's values, and removes the distributions from the trees. Collective.
fn share_out(parent: &Node<'_>, nodes: &mut Vec<NewNode<'_>>) -> Result<()> {
    let team = parent.team();
    // The rules read nodes, so they get a copy of this rank's tree without its large arrays.
    let copy = Reader::new(parent.open_file.for_batch());
    let mut claims = Vec::new();
    let claimed = copy.node(&parent.path()).and_then(|parent| {
        store(&parent, nodes, LARGEST_INLINE)?;
        claim_arrays(&parent, nodes, &mut claims)
    });
    let mut lines = String::new();
    for Claim { path, own, .. } in &claims {
        let _ = writeln!(lines, "share out {path} over {} items", own.total);
    }
    let claimed = claimed.map(|()| ((), Maxima::default()));
    team.agree_in_detail(&parent.call("add a tree to"), &lines, || lines.clone(), claimed)?;
    team.agree_on_result(settle_claims(team, claims).map_err(|error| parent.locate(error)))
}

fn claim_arrays<'n>(
    parent: &Node<'_>,
    nodes: &'n mut Vec<NewNode<'_>>,
    claims: &mut Vec<Claim<'n>>,
) -> Result<()> {
    nodes.retain(|node| node.name != DISTRIBUTION);
    if nodes.is_empty() {
        return Ok(());
    }
    let portions = Portions::under(parent, &stated_portion)?;
    for NewNode { name, label, value, children } in nodes {
        if let NewValue::Link { .. } = value {
            continue;
        }
        let node = parent.child(name)?;
        if let NewValue::Array(values) = value {
            values.place = None;
            if let Some((own, layout)) = portions.of(name, label) {
                claims.push(claim(&node, values, own, layout));
            }
        }
        claim_arrays(&node, children, claims)?;
    }
    Ok(())
}

fn stated_portion(owner: &Node<'_>, name: &str) -> Result<Option<Portion>> {
    let Some(group) = owner.find(DISTRIBUTION)? else { return Ok(None) };
    let Some(array) = group.find(name)? else { return Ok(None) };
    let numbers = array.expect_sizes(&[3])?;
    match numbers[..] {
        [start, end, total] if start <= end && end <= total => {
            Ok(Some(Portion { start, end, total }))
        }
        _ => Err(array.invalid(format_args!("is {numbers:?}, but must be [start, end, total]"))),
    }
}

fn claim<'n>(
    node: &Node<'_>,
    values: &'n mut Values<'_>,
    own: Portion,
    layout: Layout,
) -> Claim<'n> {
    let len = values.len();
    let (whole_shape, run) = match (layout, &values.shape[..]) {
        (Layout::Flat(1), _) => (stored_shape(node, own.total), own.values(1)),
        (Layout::Flat(width), _) => (vec![own.total.saturating_mul(width)], own.values(width)),
        (Layout::Columns, &[width, _]) => (vec![width, own.total], own.values(width)),
        (Layout::Columns, _) => (vec![1, own.total], own.values(1)),
        (Layout::Rows, &[_, width]) => (vec![own.total, width], own.values(width)),
        (Layout::Rows, _) => (vec![own.total, 2], own.values(2)),
        (Layout::Offsets, _) => (vec![own.total + 1], own.start..own.end + 1),
    };
    let found = match layout {
        Layout::Rows => Selection::boxed(&whole_shape, &[own.start..own.end, 0..whole_shape[1]]),
        _ => Selection::range(&whole_shape, run),
    };
    // In a flat array, the order of the values of several axes would be a guess.
    let is_ordered = !matches!(layout, Layout::Flat(_))
        || values.shape.iter().filter(|&&size| size > 1).count() <= 1;
    let is_uniform = len == 1 && node.parent().is_some_and(|group| group.is(Label::BCData));
    // An overset interface may have any number of donors, and user data any size.
    let has_any_size = node.name().ends_with("Donor")
        || node.parent().is_some_and(|group| group.is(Label::UserDefinedData));
    Claim {
        path: node.path(),
        own,
        found: found.ok().filter(|found| found.len() == len && is_ordered),
        may_be_whole: values.shape == whole_shape || is_uniform || has_any_size,
        layout,
        shape: values.shape.clone(),
        place: &mut values.place,
    }
}

/// The shape that a flat array of a field has in the file.
fn stored_shape(array: &Node<'_>, total: u64) -> Vec<u64> {
    let shape = array.parent().and_then(|group| {
        let in_zone = || ZoneShape::around(&group).ok()??.at(fields::location(&group).ok()?);
        match fields::points(&group) {
            Ok(None) => fields::shape(&group).ok()?.or_else(in_zone),
            _ => None,
        }
    });
    shape.filter(|shape| volume(shape) == Ok(total)).unwrap_or(vec![total])
}

/// An array is shared out if every rank has its part. Otherwise every rank must have all of it.
///
/// Collective, but a rank fails alone.
fn settle_claims(team: &Team, claims: Vec<Claim<'_>>) -> Result<()> {
    let objections =
        |claim: &Claim<'_>| [claim.found.is_none(), !claim.may_be_whole].map(u64::from);
    let mut objections: Vec<[u64; 2]> = claims.iter().map(objections).collect();
    let mut items_before: Vec<u64> = claims.iter().map(|claim| claim.own.len()).collect();
    team.sum(objections.as_flattened_mut());
    team.sum_before(&mut items_before);
    let is_last = team.rank() + 1 == team.size();
    for ((claim, [not_parts, not_whole]), before) in
        claims.into_iter().zip(objections).zip(items_before)
    {
        let Claim { path, own: own @ Portion { start, end, total }, layout, shape, .. } = claim;
        if not_parts > 0 && not_whole == 0 {
            continue;
        }
        let Some(mut found) = claim.found else {
            let expected = match layout {
                Layout::Flat(width) => {
                    format!("{} values along one axis", own.len().saturating_mul(width))
                }
                Layout::Columns => format!("{} columns", own.len()),
                Layout::Rows => format!("{} rows", own.len()),
                Layout::Offsets => format!("{} values", own.len() + 1),
            };
            let cause = error!(
                InvalidArgument,
                "has the shape {shape:?}, but its distribution [{start}, {end}, {total}] calls for {expected}"
            );
            return Err(cause.at_node(path));
        };
        if start != before || (is_last && end != total) {
            let cause = error!(
                InvalidArgument,
                "has the distribution [{start}, {end}, {total}], but the lower ranks have {before} items; the ranks must hold all items, in rank order"
            );
            return Err(cause.at_node(path));
        }
        // A rank's last offset is the next rank's first.
        if layout == Layout::Offsets && !is_last {
            found = found.part(0..own.len());
        }
        *claim.place = Some(found);
    }
    Ok(())
}
