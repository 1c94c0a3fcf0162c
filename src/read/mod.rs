//! The `Reader`, and the typed handles that a `Writer` shares with it.

mod annotations;
mod array;
mod base;
mod boundary;
mod connection;
mod elements;
mod equations;
mod fields;
mod mesh_fingerprint;
mod node;
mod offset_index;
mod owned;
mod replicated;
mod section;
#[cfg(test)]
mod tests;
mod walk;
mod zone;

use std::path::Path;
use std::sync::Arc;

pub use array::{Array, Part};
pub use base::{Base, Family, Particles};
pub use boundary::{Boundary, DataSet};
pub use connection::Connection;
pub use elements::Elements;
pub use equations::EquationSet;
pub use fields::Fields;
pub use node::{Handle, Node};
pub use owned::Owned;
pub use section::Section;
pub use zone::Zone;
#[cfg(feature = "c-library")]
pub(crate) use {node::could_be_labelled, section::read_values};

use crate::comm::{Ranks, Serial, Team};
use crate::error::Result;
use crate::file::{OpenFile, Report};
use crate::options::Options;
use crate::sids::{Label, View};

/// A CGNS file that is open for reading.
///
/// Opening is collective: one rank scans and verifies the tree, and gives it to all. Finding nodes
/// is then local. Reading an array is collective again, unless its handle is
/// [`independent`](Node::independent).
///
/// A reader and its handles are `Send` and `Sync`. Threads may find nodes and make independent
/// reads at the same time. So may all threads of a reader that was opened without MPI.
///
/// ```no_run
/// # use parcgns::*;
/// # fn example(world: &impl Ranks) -> Result<()> {
/// let file = Reader::open(world, "wing.cgns")?;
/// let xyz = file.zone("Base/Wing")?.coordinates()?.read::<f64>(Share::Even)?;
/// println!("this rank has the vertices {:?}", xyz.range);
/// file.close()?;
/// # Ok(()) }
/// ```
///
/// # Errors
///
/// A collective call returns the same error on all ranks. Any of them fails with
/// [`Mismatch`](crate::ErrorKind::Mismatch) if the ranks make different calls, or if one has left.
pub struct Reader {
    pub(crate) open_file: Arc<OpenFile>,
}

impl Reader {
    pub(crate) fn new(open_file: OpenFile) -> Self {
        Self { open_file: open_file.into() }
    }

    /// Opens a file on all of `ranks`. Collective.
    ///
    /// ```no_run
    /// # use parcgns::*;
    /// # fn example(world: &impl Ranks) -> Result<()> {
    /// let file = Reader::open(world, "wing.cgns")?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// [`NotFound`](crate::ErrorKind::NotFound) if there is no such file,
    /// [`NotCgns`](crate::ErrorKind::NotCgns) if it is neither HDF5 nor ADF,
    /// [`Damaged`](crate::ErrorKind::Damaged) if it is truncated or corrupt, and
    /// [`InvalidOption`](crate::ErrorKind::InvalidOption) if `PARCGNS_OPTIONS` cannot be used. A
    /// broken link is an error only once it is followed.
    pub fn open(ranks: &impl Ranks, path: impl AsRef<Path>) -> Result<Self> {
        Self::open_with(ranks, path, &Options::default())
    }

    /// Opens a file with the options of rank 0. Collective.
    ///
    /// ```no_run
    /// # use parcgns::*;
    /// # fn example(world: &impl Ranks) -> Result<()> {
    /// let file = Reader::open_with(world, "wing.cgns", &"backend=hdf5".parse()?)?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// Those of [`open`](Self::open).
    pub fn open_with(
        ranks: &impl Ranks,
        path: impl AsRef<Path>,
        options: &Options,
    ) -> Result<Self> {
        let team = Team::with_options(ranks, options)?;
        Self::of_scanned(OpenFile::open(&team, path.as_ref(), options)?)
    }

    /// Ends the opening of a file that has been scanned. Collective.
    pub(crate) fn of_scanned(open_file: OpenFile) -> Result<Self> {
        let reader = Self::new(open_file);
        reader.replicate_tables();
        reader.check_linked_meshes().map(|()| reader)
    }

    /// Opens a file in this process alone, without MPI. Local.
    ///
    /// ```no_run
    /// # use parcgns::*;
    /// # fn example() -> Result<()> {
    /// let file = Reader::open_serial("wing.cgns")?;
    /// let density: Vec<f64> = file.node("Base/Wing/Flow/Density")?.values()?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// Those of [`open`](Self::open).
    pub fn open_serial(path: impl AsRef<Path>) -> Result<Self> {
        Self::open(&Serial, path)
    }

    /// Closes the file, and publishes its report if the options ask for one. Collective.
    ///
    /// Dropping a reader is fine too, and never blocks. If libhdf5 holds the file open through
    /// MPI-IO, the next open on the same communicator closes it, or else `MPI_Finalize`.
    ///
    /// # Errors
    ///
    /// [`Mismatch`](crate::ErrorKind::Mismatch) if another rank makes a different call, and
    /// [`Io`](crate::ErrorKind::Io) if libhdf5 fails to close the file.
    pub fn close(self) -> Result<()> {
        let closed = self.open_file.close();
        self.open_file.mark_closed();
        closed
    }

    /// The node above the bases.
    pub fn root(&self) -> Node<'_> {
        Node::root(&self.open_file)
    }

    /// Any node, by a path such as `Base/Wing/ZoneBC`. Local.
    ///
    /// ```no_run
    /// # use parcgns::*;
    /// # fn example(file: &Reader) -> Result<()> {
    /// println!("{:?}", file.node("Base/Wing/Flow/Density")?.shape());
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// [`NotFound`](crate::ErrorKind::NotFound) if a part of the path is missing; the message
    /// suggests the nearest name. [`BrokenLink`](crate::ErrorKind::BrokenLink) if the path leads
    /// through a link that cannot be followed.
    pub fn node(&self, path: &str) -> Result<Node<'_>> {
        self.root().child(path)
    }

    /// The bases, in file order. Local.
    ///
    /// ```no_run
    /// # use parcgns::*;
    /// # fn example(file: &Reader) -> Result<()> {
    /// for base in file.bases() {
    ///     for zone in base?.zones() {
    ///         println!("{}", zone?.path());
    ///     }
    /// }
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// A base with impossible dimensions is an [`InvalidNode`](crate::ErrorKind::InvalidNode) error
    /// among the others.
    pub fn bases(&self) -> impl Iterator<Item = Result<Base<'_>>> {
        self.root().each(Label::CGNSBase, Base::new)
    }

    /// The base of this name. Local.
    ///
    /// ```no_run
    /// # use parcgns::*;
    /// # fn example(file: &Reader) -> Result<()> {
    /// let is_planar = file.base("Base")?.cell_dimension() == 2;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// [`NotFound`](crate::ErrorKind::NotFound) if there is none of that name,
    /// [`InvalidArgument`](crate::ErrorKind::InvalidArgument) if the node is of another kind, and
    /// [`InvalidNode`](crate::ErrorKind::InvalidNode) if it does not hold what the standard says.
    pub fn base(&self, name: &str) -> Result<Base<'_>> {
        self.root().child_labelled(name, &[Label::CGNSBase]).and_then(Base::new)
    }

    /// A zone, by a path such as `Base/Wing`. Local.
    ///
    /// ```no_run
    /// # use parcgns::*;
    /// # fn example(file: &Reader) -> Result<()> {
    /// let cells = file.zone("Base/Wing")?.cell_count();
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// [`NotFound`](crate::ErrorKind::NotFound) if there is none of that name,
    /// [`InvalidArgument`](crate::ErrorKind::InvalidArgument) if the node is of another kind, and
    /// [`InvalidNode`](crate::ErrorKind::InvalidNode) if it does not hold what the standard says.
    pub fn zone(&self, path: &str) -> Result<Zone<'_>> {
        self.root().child_labelled(path, &[Label::Zone]).and_then(Zone::new)
    }

    /// The file's `CGNSLibraryVersion`, such as 3.4. A file without one reads as 3.2.
    pub fn version(&self) -> f64 {
        self.root().format_version().number()
    }

    /// What all ranks have done with the file so far, and how fast. Collective.
    ///
    /// It fails only if the ranks make different calls.
    ///
    /// ```no_run
    /// # use parcgns::*;
    /// # fn example(file: &Reader) -> Result<()> {
    /// println!("{}", file.report()?);
    /// # Ok(()) }
    /// ```
    pub fn report(&self) -> Result<Report> {
        self.open_file.team().agree("report on a file", Ok(())).map(|()| self.open_file.report())
    }
}

impl std::fmt::Debug for Reader {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.debug_tuple("Reader").field(&self.open_file.tree().files[0].shown).finish()
    }
}
