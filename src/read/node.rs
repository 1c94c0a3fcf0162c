//! Any node of the tree, reached along a path.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use crate::comm::Team;
use crate::error::{Error, Result, ensure, error, suggestion};
use crate::file::{OpenFile, TransferMode};
use crate::plan::{Selection, Share, volume};
use crate::sids::{FormatVersion, Label, View};
use crate::tree::LARGEST_INLINE;
use crate::tree::{Link, NodeId, PATH_ROOM, Place, ROOT, Tree};
use crate::values::{DataType, Value, ViewSink, check_convertible, convert_few, zeroed};

/// Names that the standard reserves, with their labels: a broken link so named is nothing else.
const RESERVED: [Label; 8] = [
    Label::GridCoordinates,
    Label::ZoneBC,
    Label::ZoneType,
    Label::ZoneGridConnectivity,
    Label::ReferenceState,
    Label::FlowEquationSet,
    Label::FamilyName,
    Label::CGNSLibraryVersion,
];

pub(crate) fn could_be_labelled(broken_link: &str, label: Label) -> bool {
    RESERVED.iter().all(|&reserved| reserved.usual_name() != broken_link || reserved == label)
}

/// A node of a file: a name, a label, perhaps values, and children. Links are followed.
///
/// Every typed handle dereferences to its node. Finding and inspecting nodes is local.
///
/// ```no_run
/// # use parcgns::*;
/// # fn example(file: &Reader) -> Result<()> {
/// for child in file.node("Base/Wing")?.children()? {
///     println!("{} is a {}", child.name(), child.label());
/// }
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct Node<'a> {
    pub(crate) open_file: &'a Arc<OpenFile>,
    /// The node as its parent lists it, which may be a link.
    pub(crate) entry: NodeId,
    /// The link's target, or `entry` again.
    pub(crate) id: NodeId,
    parent: Option<Arc<Node<'a>>>,
    pub(crate) mode: TransferMode,
}

mod sealed {
    pub trait Sealed {
        /// The same kind of handle, in a file that is borrowed for another lifetime.
        type With<'b>;

        fn to_independent(&self) -> Self;
    }
}

/// A [`Node`], or one of the typed handles around it.
pub trait Handle<'a>: Clone + sealed::Sealed {
    /// The node that this handle stands for.
    fn node(&self) -> &Node<'a>;
}

/// Makes a struct with a field `node`, and with the other fields that are listed, a typed handle.
macro_rules! handle {
    ($name:ident $(, $field:ident)*) => {
        impl<'a> std::ops::Deref for $name<'a> {
            type Target = Node<'a>;

            fn deref(&self) -> &Node<'a> {
                &self.node
            }
        }

        impl super::node::Sealed for $name<'_> {
            type With<'b> = $name<'b>;

            fn to_independent(&self) -> Self {
                self.independent()
            }
        }

        impl<'a> super::Handle<'a> for $name<'a> {
            fn node(&self) -> &Node<'a> {
                &self.node
            }
        }

        impl $name<'_> {
            /// The same handle, for transfers by this rank alone; see [`Node::independent`].
            pub fn independent(&self) -> Self {
                let mut handle = self.clone();
                handle.node.mode = crate::file::TransferMode::Independent;
                handle
            }

            /// The same handle, in a form that keeps the file open instead of borrowing it.
            pub fn owned(&self) -> super::Owned<$name<'static>> {
                $(let $field = self.$field.clone();)*
                super::Owned::<$name<'static>>::new(&self.node, move |node| $name { node, $($field: $field.clone()),* })
            }
        }
    };
}

pub(super) use {handle, sealed::Sealed};

impl Sealed for Node<'_> {
    type With<'b> = Node<'b>;

    fn to_independent(&self) -> Self {
        self.independent()
    }
}

impl<'a> Handle<'a> for Node<'a> {
    fn node(&self) -> &Node<'a> {
        self
    }
}

impl<'a> Node<'a> {
    /// The name in its parent. The root's is empty.
    pub fn name(&self) -> String {
        self.open_file.tree().name(self.entry).to_owned()
    }

    /// The kind of node, such as `Zone_t`.
    pub fn label(&self) -> String {
        self.open_file.tree().label(self.id).to_owned()
    }

    /// The path along which the node was reached.
    pub fn path(&self) -> String {
        let mut path = String::with_capacity(PATH_ROOM);
        self.append_path(&self.open_file.tree(), &mut path);
        if path.is_empty() { "/".into() } else { path }
    }

    fn append_path(&self, tree: &Tree, path: &mut String) {
        if let Some(parent) = &self.parent {
            parent.append_path(tree, path);
            path.extend(["/", tree.name(self.entry)]);
        }
    }

    /// The stored type, or `None` for a node without values.
    pub fn data_type(&self) -> Option<DataType> {
        self.open_file.tree().data_type(self.id)
    }

    /// The stored shape, first index fastest. It is empty for a node without values.
    pub fn shape(&self) -> Vec<u64> {
        self.open_file.tree().shape(self.id).to_vec()
    }

    /// Where the node points, if it is a link.
    pub fn link(&self) -> Option<Link> {
        self.open_file.tree().link(self.entry).cloned()
    }

    /// The children, in file order. Broken links are listed, and fail when they are used. Local.
    pub fn children(&self) -> Result<Vec<Node<'a>>> {
        self.check_followed()?;
        let this = Arc::new(self.clone());
        Ok(self.open_file.tree().children(self.id).map(|entry| Self::under(&this, entry)).collect())
    }

    /// A child, or a deeper node by a path such as `Flow/Density`. Local.
    ///
    /// ```no_run
    /// # use parcgns::*;
    /// # fn example(node: &Node<'_>) -> Result<()> {
    /// let density = node.child("Flow/Density")?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// [`NotFound`](crate::ErrorKind::NotFound) if a part of the path is missing, and
    /// [`BrokenLink`](crate::ErrorKind::BrokenLink) if it is a link that cannot be followed.
    pub fn child(&self, path: &str) -> Result<Node<'a>> {
        let mut names = path.split('/').filter(|name| !name.is_empty());
        let found = names.try_fold(self.clone(), |node, name| {
            node.find(name)?.ok_or_else(|| {
                let tree = node.open_file.tree();
                let nearest =
                    suggestion(name, tree.children(node.id).map(|child| tree.name(child)));
                node.locate(error!(NotFound, "has no child {name:?}{nearest}"))
            })
        });
        found.or_else(|error| {
            let from_root = || self.child_with_slashes(path.strip_prefix('/')?);
            self.child_with_slashes(path).or_else(from_root).ok_or(error)
        })
    }

    /// A name in an ADF file may have slashes of its own, as `dp/dx` has.
    fn child_with_slashes(&self, path: &str) -> Option<Node<'a>> {
        let ends = path.match_indices('/').map(|(at, _)| at).chain([path.len()]);
        ends.take_while(|&end| end <= crate::tree::LONGEST_NAME).find_map(|end| {
            let child = self.find(&path[..end]).ok()??;
            match path.get(end + 1..) {
                Some(rest) => child.child_with_slashes(rest),
                None => Some(child),
            }
        })
    }

    /// All the values, read by this rank alone. For large arrays, share out [`array`](Self::array). Local.
    ///
    /// ```no_run
    /// # use parcgns::*;
    /// # fn example(file: &Reader) -> Result<()> {
    /// let times: Vec<f64> = file.node("Base/BaseIterativeData/TimeValues")?.values()?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// [`Conversion`](crate::ErrorKind::Conversion) if a value does not fit `T`,
    /// [`Limit`](crate::ErrorKind::Limit) if the values do not fit in memory, and
    /// [`Checksum`](crate::ErrorKind::Checksum), [`Damaged`](crate::ErrorKind::Damaged) or
    /// [`Io`](crate::ErrorKind::Io) if they cannot be read.
    pub fn values<T: Value>(&self) -> Result<Vec<T>> {
        self.read_values(0..View::len(self))
    }

    /// It reads whole blocks of the checksums, so that these verify the values.
    fn some_values<T: Value>(&self, wanted: Range<u64>) -> Result<Vec<T>> {
        let size = self.data_type().map_or(1, DataType::size) as u64;
        let is_replicated = self.open_file.replicated.read().contains_key(&self.id);
        let sums = self.open_file.tree().checksums(self.id);
        let span = match sums {
            Some(sums) if !is_replicated => {
                let bytes = sums.blocks.around(wanted.start * size..wanted.end * size);
                bytes.start / size..bytes.end / size
            }
            _ => wanted.clone(),
        };
        let values = self.read_values(span.clone())?;
        Ok(values[(wanted.start - span.start) as usize..(wanted.end - span.start) as usize]
            .to_vec())
    }

    fn read_values<T: Value>(&self, span: Range<u64>) -> Result<Vec<T>> {
        self.check_followed()?;
        if let Some(stored) = self.data_type() {
            check_convertible(stored, T::TYPE)
                .map_err(|error| self.open_file.locate(self.id, error))?;
        }
        let mut values = zeroed(span.end - span.start).map_err(|error| self.locate(error))?;
        if let Some(bytes) = self.open_file.tree().inline(self.id)
            && let Some(stored) = self.data_type()
            && bytes.len() as u64 == View::len(self) * stored.size() as u64
            && (1..=LARGEST_INLINE).contains(&(bytes.len() as u64))
        {
            let bytes =
                &bytes[span.start as usize * stored.size()..span.end as usize * stored.size()];
            return convert_few(stored, bytes, &mut values)
                .map(|()| values)
                .map_err(|error| self.open_file.locate(self.id, error));
        }
        let sink = &mut ViewSink(ndarray::aview_mut1(&mut values).into_dyn());
        match self.read_replicated(span.clone(), sink) {
            Some(outcome) => outcome?,
            None => {
                self.open_file.read_alone(self.id, &Selection::range(&self.shape(), span)?, sink)?
            }
        }
        Ok(values)
    }

    /// Gives `ask` the children with this label, and the broken links that could have it.
    fn with_labelled<T>(&self, label: Label, ask: impl FnOnce(&[NodeId]) -> T) -> T {
        let could_be = |tree: &Tree, entry| match tree.link(entry).map_or(Ok(entry), Link::follow) {
            Ok(target) => tree.label(target) == label,
            Err(_) => could_be_labelled(tree.name(entry), label),
        };
        self.open_file.with_labelled(self.id, label.text(), could_be, ask)
    }

    /// Like [`View::labelled`], without the first few.
    pub(crate) fn labelled_after(&self, label: Label, skipped: usize) -> Vec<Result<Self>> {
        if let Err(error) = self.check_followed() {
            return vec![Err(error)];
        }
        let this = Arc::new(self.clone());
        let entries =
            self.with_labelled(label, |entries| entries[skipped.min(entries.len())..].to_vec());
        let children = entries.into_iter().map(|entry| Self::under(&this, entry));
        children.map(|child| child.check_followed().map(|()| child)).collect()
    }

    /// The values as text, read by this rank alone. Local.
    ///
    /// ```no_run
    /// # use parcgns::*;
    /// # fn example(file: &Reader) -> Result<()> {
    /// println!("{}", file.node("Base/Comment")?.text()?);
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// [`InvalidNode`](crate::ErrorKind::InvalidNode) if the node holds numbers.
    pub fn text(&self) -> Result<String> {
        self.check_followed().and_then(|()| View::text(self))
    }

    /// The same node, for transfers by this rank alone.
    ///
    /// Ranks can then read or write different arrays at the same time. Handles found through it
    /// are independent too, and to them this rank is the only one: [`Share::Even`] is everything.
    ///
    /// ```no_run
    /// # use parcgns::*;
    /// # fn example(file: &Reader, rank: u64) -> Result<()> {
    /// // Each rank reads the whole of a different zone.
    /// let zone = file.zone(&format!("Base/Block{rank}"))?.independent();
    /// let xyz = zone.coordinates()?.read::<f64>(Share::All)?;
    /// # Ok(()) }
    /// ```
    pub fn independent(&self) -> Self {
        self.in_mode(TransferMode::Independent)
    }

    pub(crate) fn in_mode(&self, mode: TransferMode) -> Self {
        Self { mode, ..self.clone() }
    }

    /// The nodes on the way from the root to this one, as their parents list them.
    pub(crate) fn route(&self) -> Vec<NodeId> {
        let mut route = self.parent.as_ref().map_or_else(Vec::new, |parent| parent.route());
        route.extend(self.parent.is_some().then_some(self.entry));
        route
    }

    pub(crate) fn root(open_file: &'a Arc<OpenFile>) -> Self {
        Self { open_file, entry: ROOT, id: ROOT, parent: None, mode: TransferMode::Collective }
    }

    /// The node as it is reached from the root of its own file.
    #[cfg(feature = "c-library")]
    pub(crate) fn with_id(open_file: &'a Arc<OpenFile>, id: NodeId) -> Self {
        let parent = open_file.tree().parent(id);
        match parent {
            Some(parent) => Self::under(&Arc::new(Self::with_id(open_file, parent)), id),
            None => Self { entry: id, id, ..Self::root(open_file) },
        }
    }

    fn under(parent: &Arc<Self>, entry: NodeId) -> Self {
        let id = parent.open_file.tree().follow(entry).unwrap_or(entry);
        Self {
            open_file: parent.open_file,
            entry,
            id,
            parent: Some(parent.clone()),
            mode: parent.mode,
        }
    }

    pub(crate) fn child_with_id(&self, id: NodeId) -> Self {
        Self::under(&Arc::new(self.clone()), id)
    }

    /// Why the values cannot be read, if the scan could tell.
    pub(crate) fn unreadable(&self) -> Option<String> {
        if let Place::Unreadable(reason) = self.open_file.tree().data(self.id).place {
            Some(reason)
        } else {
            None
        }
    }

    pub(crate) fn check_followed(&self) -> Result<()> {
        let followed = self.open_file.tree().link(self.id).map_or(Ok(self.id), Link::follow);
        followed.map(drop).map_err(|error| self.locate(error))
    }

    /// Like [`child`](Self::child), for a node that must have one of these labels.
    pub(crate) fn child_labelled(&self, path: &str, labels: &[Label]) -> Result<Self> {
        let child = self.child(path)?;
        if labels.contains(&child.sids_label()) {
            return Ok(child);
        }
        let expected: Vec<&str> = labels.iter().map(|label| label.text()).collect();
        let found = child.label();
        Err(child.locate(error!(
            InvalidArgument,
            "is labelled {found:?}, not {}",
            expected.join(" or ")
        )))
    }

    /// The children with a label, as typed handles.
    pub(crate) fn each<H>(
        &self,
        label: Label,
        typed: fn(Self) -> Result<H>,
    ) -> std::vec::IntoIter<Result<H>> {
        self.labelled(label)
            .into_iter()
            .map(|child| child.and_then(typed))
            .collect::<Vec<_>>()
            .into_iter()
    }

    pub(crate) fn is_independent(&self) -> bool {
        self.mode == TransferMode::Independent
    }

    pub(crate) fn team(&self) -> &'a Team {
        self.open_file.team_for(self.mode)
    }

    /// How a call on this node reads in a message about ranks that disagree.
    pub(crate) fn call(&self, verb: &str) -> String {
        [verb, " ", &self.path(), " in ", &self.open_file.tree().files[0].shown].concat()
    }

    /// Starts a transfer: the ranks agree on `call`, and each learns its part of `items`.
    pub(crate) fn select(
        &self,
        call: &str,
        share: Result<&Share>,
        items: &[u64],
    ) -> Result<Selection> {
        let team = self.team();
        let count = if let Ok(Share::Count(count)) = share { Some(*count) } else { None };
        let selection = share
            .and_then(|share| share.select(items, team.rank(), team.size()))
            .map_err(|error| self.locate(error));
        let (selection, [counted, ..]) = team.agree_on_maxima(
            call,
            selection.map(|selection| (selection, [count.is_some().into(), 0, 0, 0, 0])),
        )?;
        if counted == 0 {
            return Ok(selection);
        }
        let ([start], [total]) = team.offsets([count.unwrap_or(0)]);
        let len = volume(items)?;
        let place = || {
            ensure!(
                total <= len,
                InvalidArgument,
                "has {len} items, but the ranks' counts add up to {total}"
            );
            count.map_or(Ok(selection), |count| Selection::range(items, start..start + count))
        };
        place().map_err(|error| self.locate(error))
    }
}

impl View for Node<'_> {
    fn name(&self) -> String {
        self.name()
    }

    fn sids_label(&self) -> Label {
        match self.parent {
            Some(_) => Label::of(self.open_file.tree().label(self.id)),
            None => Label::Root,
        }
    }

    fn data_type(&self) -> Option<DataType> {
        self.data_type()
    }

    fn shape(&self) -> Vec<u64> {
        self.shape()
    }

    fn len(&self) -> u64 {
        let tree = self.open_file.tree();
        tree.data_type(self.id).map_or(0, |_| volume(tree.shape(self.id)).unwrap_or(0))
    }

    fn enclosing(&self, label: Label) -> Option<Self> {
        let tree = self.open_file.tree();
        let mut ancestors =
            std::iter::successors(self.parent.as_ref(), |node| node.parent.as_ref());
        let found = ancestors.find(|node| tree.label(node.id) == label)?;
        Some(Self { mode: self.mode, ..Self::clone(found) })
    }

    fn parent(&self) -> Option<Self> {
        self.parent.as_ref().map(|parent| Self { mode: self.mode, ..Self::clone(parent) })
    }

    fn find(&self, name: &str) -> Result<Option<Self>> {
        self.check_followed()?;
        let child = self
            .open_file
            .tree()
            .child(self.id, name)
            .map(|entry| Self::under(&Arc::new(self.clone()), entry));
        child.map(|child| child.check_followed().map(|()| child)).transpose()
    }

    fn labelled(&self, label: Label) -> Vec<Result<Self>> {
        self.labelled_after(label, 0)
    }

    fn first(&self, label: Label) -> Option<Self> {
        let tree = self.open_file.tree();
        let is_followed =
            |entry: &NodeId| tree.link(*entry).is_none_or(|link| link.follow().is_ok());
        let entry = self.with_labelled(label, |entries| entries.iter().copied().find(is_followed));
        entry.map(|entry| self.child_with_id(entry))
    }

    fn values_in<T: Value>(&self, wanted: Range<u64>) -> Result<Vec<T>> {
        self.some_values(wanted)
    }

    fn values<T: Value>(&self) -> Result<Vec<T>> {
        self.values()
    }

    fn format_version(&self) -> FormatVersion {
        let tree = self.open_file.tree();
        let entry = tree.child(tree.file(self.id).root, Label::CGNSLibraryVersion.usual_name());
        let node = entry.map(|entry| Self::root(self.open_file).child_with_id(entry));
        let stated = node.and_then(|node| node.expect_values::<f64>(&[1]).ok());
        stated.map_or(FormatVersion::UNSTATED, |values| FormatVersion::new(values[0]))
    }

    fn locate(&self, error: Error) -> Error {
        error.at_node(self.path()).in_file(&self.open_file.tree().files[0].shown)
    }
}

impl fmt::Debug for Node<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_tuple("Node").field(&self.path()).finish()
    }
}
