//! Handles for a language that cannot borrow: it keeps a path, and finds the handle for each call.

use std::path::Path;

use crate::comm::{Ranks, Team};
use crate::error::Result;
use crate::file::Opening;
use crate::options::Options;
use crate::read::{
    Base, Boundary, Connection, DataSet, Family, Node, Particles, Reader, Section, Zone,
};
use crate::series::{Checkpoint, Entry, Series};
use crate::sids::Label;
use crate::write::{Writable, Writer};

/// A kind of handle that a node can be seen as.
pub trait Typed<'a>: Sized {
    /// Fails if the node is of another kind, or does not hold what the standard says.
    fn of(node: &Node<'a>) -> Result<Self>;
}

macro_rules! typed {
    ($($handle:ident: $($label:ident)|+;)+) => {$(
        impl<'a> Typed<'a> for $handle<'a> {
            fn of(node: &Node<'a>) -> Result<Self> {
                node.child_labelled("", &[$(Label::$label),+]).and_then($handle::new)
            }
        }
    )+};
}

typed! {
    Base: CGNSBase;
    Zone: Zone;
    Section: Elements;
    Boundary: BC;
    DataSet: BCDataSet | FamilyBCDataSet;
    Connection: GridConnectivity | GridConnectivity1to1;
    Family: Family;
    Particles: ParticleZone;
}

/// The handle with its calls that write. They fail if the file is open for reading.
pub fn writable<H>(handle: H) -> Writable<H> {
    Writable::of(handle)
}

/// Another reader of the same open file, such as a writer's.
pub fn reader_of(file: &Reader) -> Reader {
    Reader { open_file: file.open_file.clone() }
}

/// Begins a file that has no node yet, not even its version. Collective.
pub fn create_empty(ranks: &impl Ranks, path: &Path, options: &Options) -> Result<Writer> {
    Writer::begin(&Team::with_options(ranks, options)?, path, options, Opening::Create)
}

/// A mesh or a step of a series that has been begun, and is yet to be committed.
#[derive(Clone, Copy)]
pub struct SeriesEntry(Entry);

impl SeriesEntry {
    /// The first half of [`Series::write_mesh`].
    pub fn begin_mesh(series: &mut Series) -> Result<(Writer, Self)> {
        series.begin_mesh().map(|(out, entry)| (out, Self(entry)))
    }

    /// The first half of [`Series::add_step`].
    pub fn begin_step(series: &mut Series, time: f64, iteration: u64) -> Result<(Writer, Self)> {
        series.begin_step(time, iteration).map(|(out, entry)| (out, Self(entry)))
    }

    /// The second half of either.
    pub fn commit(self, series: &mut Series, out: Writer) -> Result<()> {
        let Self(entry) = self;
        out.open_file.team().unhurried().agree_on_result(Ok(()))?;
        series.commit_entry(out, entry)
    }
}

impl Checkpoint {
    #[doc(hidden)]
    pub fn into_reader(self) -> Reader {
        self.reader
    }
}
