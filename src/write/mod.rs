//! The `Writer`, and what each handle can do in a file that is being written.

mod annotations;
mod array;
mod base;
mod batch;
mod boundary;
mod commit;
mod connection;
mod connectivity;
mod equations;
mod fields;
mod histories;
mod links;
mod nodes;
mod points;
mod section;
mod step_tables;
mod steps;
#[cfg(test)]
mod tests;
mod zone;

use std::cell::{Cell, RefCell};
use std::ops::Deref;
use std::path::Path;
use std::sync::Arc;
#[cfg(feature = "cli")]
pub(crate) use step_tables::fit_to_steps;

pub use boundary::Condition;
pub use commit::PendingCommit;
pub use connectivity::Connectivity;
pub(crate) use histories::NewRows;
pub(crate) use links::OtherZones;
#[cfg(feature = "cli")]
pub(crate) use links::relative_name;
pub use points::Points;

use crate::comm::{Ranks, Team};
use crate::error::{Result, ensure, warn};
use crate::file::{OpenFile, Opening, Purpose, agree_to_open};
use crate::format::Follow;
use crate::options::Options;
use crate::read::{Base, Handle, Node, Reader, Zone};
use crate::sids;

/// A CGNS file that is being written. It appears, whole, at [`commit`](Self::commit).
///
/// Every call that creates a node is collective, with the same arguments on all ranks, apart from
/// each rank's own values. A writer dereferences to a [`Reader`] of what it holds so far.
///
/// After a refused call the writer is still usable. After an I/O failure every call repeats that
/// error. Dropping a writer is like [`abandon`](Self::abandon), with a warning.
///
/// ```no_run
/// # use parcgns::*;
/// # fn example(world: &impl Ranks, xyz: &ndarray::Array2<f64>, vertices: &[i64], density: &[f64]) -> Result<()> {
/// let out = Writer::create(world, "step-100.cgns")?;
/// let zone = out.base("Base", 3, 3)?.unstructured_zone("Wing", 27_000, 24_389)?;
/// zone.write_coordinates(xyz)?;
/// zone.write_section("Cells", Connectivity::fixed(ElementType::Hexa8, vertices))?;
/// zone.solution("Flow", Location::CellCenter)?.write("Density", density)?;
/// out.commit()?;
/// # Ok(()) }
/// ```
///
/// # Errors
///
/// A collective call returns the same error on all ranks. Any of them fails with
/// [`Mismatch`](crate::ErrorKind::Mismatch) if the ranks make different calls, give different names
/// or sizes, or if one has left. It fails with [`Io`](crate::ErrorKind::Io) if the system cannot
/// write the file.
#[derive(Debug)]
pub struct Writer {
    reader: Reader,
    new_steps: RefCell<steps::NewSteps>,
    new_rows: RefCell<NewRows>,
    /// Nodes with lower ids were in the file when it was opened.
    #[cfg(feature = "c-library")]
    pub(crate) old_nodes: usize,
    /// Whether dropping the writer deserves a warning.
    expects_commit: Cell<bool>,
    has_published: Cell<bool>,
    /// Nodes with lower ids have been committed.
    unchecked_from: Cell<usize>,
}

impl Drop for Writer {
    fn drop(&mut self) {
        if self.expects_commit.get() && self.open_file.team().is_root() {
            let file = self.open_file.shown();
            let lost = match self.has_published.get() {
                true => "was dropped while it was open, so what it had not published",
                false => "was never committed, so what was written to it",
            };
            warn(format_args!("{file} {lost} is discarded"));
        }
        // Owned handles must not keep the temporary file alive.
        if Arc::strong_count(&self.open_file) > 1 {
            self.open_file.mark_closed();
        }
    }
}

/// A handle in a file that is being written. It dereferences to the handle, for queries.
///
/// ```no_run
/// # use parcgns::*;
/// # fn example(zone: &Writable<Zone<'_>>) -> Result<()> {
/// let flow = zone.solution("Flow", Location::Vertex)?; // a call that writes
/// println!("{} values", zone.vertex_count()); // a query of the `Zone`
/// # Ok(()) }
/// ```
#[derive(Clone, Debug)]
pub struct Writable<H> {
    handle: H,
}

impl<H> Writable<H> {
    /// For a handle that was found in a written file.
    pub(crate) fn of(handle: H) -> Self {
        Self { handle }
    }
}

impl<H> Deref for Writable<H> {
    type Target = H;

    fn deref(&self) -> &H {
        &self.handle
    }
}

impl Deref for Writer {
    type Target = Reader;

    fn deref(&self) -> &Reader {
        &self.reader
    }
}

impl Writer {
    /// Begins a new file on all of `ranks`. Collective.
    ///
    /// ```no_run
    /// # use parcgns::*;
    /// # fn example(world: &impl Ranks) -> Result<()> {
    /// let out = Writer::create(world, "step-100.cgns")?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// [`NotFound`](crate::ErrorKind::NotFound) if the folder is missing,
    /// [`Io`](crate::ErrorKind::Io) if it cannot be written to, and
    /// [`InvalidOption`](crate::ErrorKind::InvalidOption) if `PARCGNS_OPTIONS` cannot be used. A
    /// file of that name is no error: the commit replaces it.
    pub fn create(ranks: &impl Ranks, path: impl AsRef<Path>) -> Result<Self> {
        Self::create_with(ranks, path, &Options::default())
    }

    /// Begins a new file with the options of rank 0. Collective.
    ///
    /// ```no_run
    /// # use parcgns::*;
    /// # fn example(world: &impl Ranks) -> Result<()> {
    /// let out = Writer::create_with(world, "step-100.cgns", &"compression=deflate".parse()?)?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// Those of [`create`](Self::create), and [`Unsupported`](crate::ErrorKind::Unsupported) for
    /// options that this build lacks.
    pub fn create_with(
        ranks: &impl Ranks,
        path: impl AsRef<Path>,
        options: &Options,
    ) -> Result<Self> {
        let writer = Self::begin(
            &Team::with_options(ranks, options)?,
            path.as_ref(),
            options,
            Opening::Create,
        )?;
        writer.add_version().map(|()| writer.expecting_commit())
    }

    /// Begins a changed version of an existing file. Collective.
    ///
    /// What is added goes past the end of the file, and the commit switches to it in one step. So a
    /// change costs only what it adds, and readers see the old file until then. Where that is not
    /// safe, the file is copied first, and the [`Report`](crate::Report) says why.
    ///
    /// The file keeps its version, and new sections get the layout and element codes of that version.
    ///
    /// ```no_run
    /// # use parcgns::*;
    /// # fn example(world: &impl Ranks, density: &[f64]) -> Result<()> {
    /// let out = Writer::modify(world, "wing.cgns")?;
    /// out.zone("Base/Wing")?.solution("Flow", Location::Vertex)?.write("Density", density)?;
    /// out.commit()?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// Those of [`Reader::open`] and of [`create`](Self::create),
    /// [`Busy`](crate::ErrorKind::Busy) if another writer has the file open, and
    /// [`Unsupported`](crate::ErrorKind::Unsupported) for an ADF file.
    pub fn modify(ranks: &impl Ranks, path: impl AsRef<Path>) -> Result<Self> {
        Self::modify_with(ranks, path, &Options::default())
    }

    /// Like [`modify`](Self::modify), with the options of rank 0. Collective.
    pub fn modify_with(
        ranks: &impl Ranks,
        path: impl AsRef<Path>,
        options: &Options,
    ) -> Result<Self> {
        Self::begin(
            &Team::with_options(ranks, options)?,
            path.as_ref(),
            options,
            Opening::Modify(Follow::AllLinks),
        )
        .map(Self::expecting_commit)
    }

    /// A writer whose root is as it was found: empty, for a new file.
    pub(crate) fn begin(
        team: &Team,
        path: &Path,
        options: &Options,
        opening: Opening,
    ) -> Result<Self> {
        let purpose = if opening == Opening::Create { Purpose::Create } else { Purpose::Modify };
        let (team, options, path) = agree_to_open(team, purpose, path, options)?;
        Self::begin_with(&team, path, &options, opening)
    }

    /// For a watched team that has agreed on the options.
    pub(crate) fn begin_with(
        team: &Team,
        path: &Path,
        options: &Options,
        opening: Opening,
    ) -> Result<Self> {
        let writer = Self::around(OpenFile::begin_writing(team, path, options.clone(), opening)?);
        writer.reader.replicate_tables();
        writer.reader.check_linked_meshes().map(|()| writer)
    }

    #[cfg(feature = "c-library")]
    pub(crate) fn without_file(team: &Team, shown: &Path, options: Options) -> Result<Self> {
        let writer = Self::around(OpenFile::without_file(team, shown, options));
        writer.add_version().map(|()| writer)
    }

    pub(crate) fn add_version(&self) -> Result<()> {
        let chosen = self.open_file.options().cgns_version;
        let version = chosen.map_or(sids::FormatVersion::CURRENT, |tenths| {
            sids::FormatVersion::new(f64::from(tenths) / 10.0)
        });
        self.reader.root().add(Ok(version.draft())).map(drop)
    }

    fn around(open_file: OpenFile) -> Self {
        let old_nodes = open_file.tree().len();
        Self {
            reader: Reader::new(open_file),
            new_steps: RefCell::default(),
            new_rows: RefCell::default(),
            #[cfg(feature = "c-library")]
            old_nodes,
            expects_commit: false.into(),
            has_published: false.into(),
            unchecked_from: old_nodes.into(),
        }
    }

    fn expecting_commit(self) -> Self {
        self.expects_commit.set(true);
        self
    }

    /// Discards the new file, and leaves the old one in place. Local.
    pub fn abandon(self) {
        self.expects_commit.set(false);
    }

    /// Creates a base, or opens it if it exists with these dimensions. Collective.
    ///
    /// ```no_run
    /// # use parcgns::*;
    /// # fn example(out: &Writer) -> Result<()> {
    /// let base = out.base("Base", 3, 3)?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// [`AlreadyExists`](crate::ErrorKind::AlreadyExists) if the base exists with other dimensions,
    /// and [`InvalidArgument`](crate::ErrorKind::InvalidArgument) if the name or the dimensions are
    /// impossible.
    pub fn base(
        &self,
        name: &str,
        cell_dimension: usize,
        physical_dimension: usize,
    ) -> Result<Writable<Base<'_>>> {
        self.reader
            .root()
            .open_or_add(sids::base::draft(name, cell_dimension as i64, physical_dimension as i64))
            .and_then(Base::new)
            .map(Writable::of)
    }

    /// An existing zone, by a path such as `Base/Wing`. Local.
    pub fn zone(&self, path: &str) -> Result<Writable<Zone<'_>>> {
        self.reader.zone(path).map(Writable::of)
    }

    /// Any existing node, by its path. Local.
    pub fn node(&self, path: &str) -> Result<Writable<Node<'_>>> {
        self.reader.node(path).map(Writable::of)
    }

    /// Makes any handle that was found in this file writable. Local.
    ///
    /// ```no_run
    /// # use parcgns::*;
    /// # fn example(out: &Writer) -> Result<()> {
    /// let wall = out.edit(out.zone("Base/Wing")?.boundary("Wall")?)?;
    /// wall.add_descriptor("Roughness", "smooth")?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// [`InvalidArgument`](crate::ErrorKind::InvalidArgument) if the handle belongs to another
    /// file.
    pub fn edit<'a, H: Handle<'a>>(&'a self, handle: H) -> Result<Writable<H>> {
        ensure!(
            Arc::ptr_eq(handle.node().open_file, &self.open_file),
            InvalidArgument,
            "{} is in another file than this writer's",
            handle.node().path()
        );
        Ok(Writable::of(handle))
    }
}
