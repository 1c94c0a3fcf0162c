//! Handles that keep their file open, instead of borrowing it.

use std::fmt;
use std::sync::Arc;

use super::{Handle, Node};
use crate::file::{OpenFile, TransferMode};
use crate::tree::NodeId;

type Rebuild<H> = dyn for<'b> Fn(Node<'b>) -> <H as super::node::Sealed>::With<'b> + Send + Sync;

/// A handle that borrows nothing, so it can be kept in a struct or sent to another thread.
///
/// Every handle has a method `owned` that makes one. The file stays open for it after its
/// [`Reader`](crate::Reader) has been dropped.
///
/// ```no_run
/// use parcgns::{Owned, Reader, Zone};
///
/// fn wing(path: &str) -> parcgns::Result<Owned<Zone<'static>>> {
///     Ok(Reader::open_serial(path)?.zone("Base/Wing")?.owned())
/// }
///
/// let zone = wing("wing.cgns")?;
/// std::thread::spawn(move || println!("{} cells", zone.get().cell_count()));
/// # Ok::<(), parcgns::Error>(())
/// ```
///
/// # Errors
///
/// After [`Reader::close`](crate::Reader::close), or once a [`Writer`](crate::Writer) is committed or
/// dropped, names and sizes can still be looked up. Reading an array then fails with
/// [`InvalidArgument`](crate::ErrorKind::InvalidArgument).
#[derive(Clone)]
pub struct Owned<H: Handle<'static>> {
    open_file: Arc<OpenFile>,
    route: Vec<NodeId>,
    mode: TransferMode,
    rebuild: Arc<Rebuild<H>>,
}

impl<H: Handle<'static>> Owned<H> {
    pub(super) fn new(
        node: &Node<'_>,
        rebuild: impl for<'b> Fn(Node<'b>) -> H::With<'b> + Send + Sync + 'static,
    ) -> Self {
        let open_file = node.open_file.clone();
        Self { open_file, route: node.route(), mode: node.mode, rebuild: Arc::new(rebuild) }
    }

    /// The ordinary handle, such as a [`Zone`](crate::Zone). Local, and it reads nothing.
    pub fn get(&self) -> H::With<'_> {
        (self.rebuild)(self.node())
    }

    fn node(&self) -> Node<'_> {
        let root = Node::root(&self.open_file).in_mode(self.mode);
        self.route.iter().fold(root, |parent, &entry| parent.child_with_id(entry))
    }
}

impl Node<'_> {
    /// The same node, in a form that keeps the file open instead of borrowing it.
    pub fn owned(&self) -> Owned<Node<'static>> {
        Owned::<Node<'static>>::new(self, |node| node)
    }
}

impl<H: Handle<'static>> fmt::Debug for Owned<H> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_tuple("Owned").field(&self.node().path()).finish()
    }
}
