//! Copies values from the ranks that own them to the ranks that have them as ghosts.

use std::marker::PhantomData;
use std::ops::Range;

use bytemuck::{Pod, cast_slice, cast_slice_mut};
use hashbrown::HashMap;
use ndarray::NdFloat;
use parking_lot::Mutex;

use super::agreement::{ItemKind, ValueCount};
use super::faces::point;
use super::periodic::{Image, Motion, Periodicity};
use crate::comm::{Exchange, OddPartner, Route, Team, pick_into, put};
use crate::error::{Result, ensure, error};
use crate::values::{DataType, Value};

/// A cell or a vertex that takes its values from another.
#[derive(Clone, Copy)]
pub(super) struct Ghost {
    pub local_number: usize,
    /// It may be this rank, if the ghost lies beyond an interface.
    pub owner: usize,
    pub id: u64,
}

/// The motions of the ghosts that lie beyond periodic boundaries.
#[derive(Default)]
pub(crate) struct GhostMotions {
    /// Those ghosts in ascending order, each with the position of its motion.
    ghosts: Vec<(u32, u32)>,
    motions: Vec<Motion>,
    /// The number of coordinates.
    axes: usize,
}

impl GhostMotions {
    /// Takes the local number, the zone and the image of each ghost, in ascending order.
    pub(super) fn new(
        periodicity: &Periodicity,
        axes: usize,
        images: impl Iterator<Item = (usize, usize, Image)>,
    ) -> Self {
        let mut all = Self { axes, ..Self::default() };
        let mut positions = HashMap::new();
        for (ghost, zone, image) in images.filter(|(.., image)| !image.is_original()) {
            let position = positions.entry((zone, image)).or_insert_with(|| {
                all.motions.push(periodicity.of_zone(zone).motion(image));
                all.motions.len() as u32 - 1
            });
            all.ghosts.push((ghost as u32, *position));
        }
        all
    }

    pub fn of(&self, item: usize) -> Option<&Motion> {
        let found = self.ghosts.binary_search_by_key(&item, |&(ghost, _)| ghost as usize).ok()?;
        Some(&self.motions[self.ghosts[found].1 as usize])
    }

    pub fn iter(&self) -> impl Iterator<Item = (usize, &Motion)> {
        self.ghosts.iter().map(|&(ghost, motion)| (ghost as usize, &self.motions[motion as usize]))
    }

    /// Moves the ghosts, given the coordinates that their owners have.
    pub fn move_points(&self, coordinates: &mut [f64]) {
        let axes = self.axes;
        for (ghost, motion) in self.iter() {
            let moved = motion.point(point(coordinates, axes, ghost));
            coordinates[ghost * axes..][..axes].copy_from_slice(&moved[..axes]);
        }
    }

    /// `vectors` has the first component of each vector, among the `width` values of an item.
    fn turn_vectors<T: NdFloat>(&self, width: usize, vectors: &[usize], values: &mut [T]) {
        for (ghost, motion) in self.iter().filter(|(_, motion)| motion.rotates()) {
            for first in vectors {
                let stored = &mut values[ghost * width + first..][..self.axes];
                let part = |axis: usize| stored.get(axis).and_then(T::to_f64).unwrap_or(0.0);
                let turned = motion.vector([0, 1, 2].map(part));
                for (stored, part) in stored.iter_mut().zip(turned) {
                    *stored = T::from(part).unwrap_or(*stored);
                }
            }
        }
    }

    /// Like [`turn_vectors`](Self::turn_vectors), for any type. Only reals can be turned.
    pub fn turn_any_vectors<T: Value>(&self, width: usize, vectors: &[usize], values: &mut [T]) {
        match T::TYPE {
            DataType::R4 => self.turn_vectors::<f32>(width, vectors, cast_slice_mut(values)),
            DataType::R8 => self.turn_vectors::<f64>(width, vectors, cast_slice_mut(values)),
            _ => {}
        }
    }

    fn check_vectors(&self, width: usize, vectors: &[usize]) -> Result<()> {
        let axes = self.axes;
        let mut starts = vectors.to_vec();
        starts.sort_unstable();
        let ends = starts.iter().skip(1).chain([&width]);
        ensure!(
            starts.iter().zip(ends).all(|(start, &end)| start.saturating_add(axes) <= end),
            InvalidArgument,
            "vectors of {axes} components cannot start at {vectors:?} among {width} values, counted from 0"
        );
        Ok(())
    }
}

/// The plan by which one rank's ghosts get their values.
pub(crate) struct Halo {
    team: Team,
    kind: ItemKind,
    /// The number of local items, ghosts included.
    len: usize,
    /// The local numbers of the items that ghosts need, and the run of them that each other rank needs.
    sources: Vec<u32>,
    receivers: Vec<(usize, Range<usize>)>,
    /// The local numbers of the ghosts, and the run of them that each other rank owns.
    targets: Vec<u32>,
    senders: Vec<(usize, Range<usize>)>,
    /// The targets, if they follow each other and so can be received in place.
    targets_in_a_row: Option<Range<usize>>,
    /// The runs of `sources` and `targets` that stay on this rank.
    own_sources: Range<usize>,
    own_targets: Range<usize>,
    pub motions: GhostMotions,
    /// Kept, so that a solver's loop allocates no buffers.
    spare_buffers: Mutex<Vec<Vec<u64>>>,
}

impl Halo {
    /// `local_number_of` is called on a ghost's owner, with the ghost's id. Collective.
    pub(super) fn new(
        team: &Team,
        kind: ItemKind,
        len: usize,
        ghosts: impl Iterator<Item = Ghost>,
        local_number_of: impl Fn(u64) -> usize,
        motions: GhostMotions,
    ) -> Self {
        let mut ghosts: Vec<Ghost> = ghosts.collect();
        ghosts.sort_by_key(|ghost| ghost.owner);
        let route = Route::to(team, ghosts.iter().map(|ghost| ghost.owner));
        let (targets, ids): (Vec<u32>, Vec<u64>) =
            ghosts.iter().map(|ghost| (ghost.local_number as u32, ghost.id)).unzip();
        let requested = route.forward(team, 1, &ids);
        let sources = requested.into_iter().map(|id| local_number_of(id) as u32).collect();
        let [mut senders, mut receivers] = route.into_runs();
        let take_own = |runs: &mut Vec<(usize, Range<usize>)>| {
            let own = runs.extract_if(.., |(rank, _)| *rank == team.rank()).next();
            own.map_or(0..0, |(_, run)| run)
        };
        let first = targets.first().map_or(0, |&first| first as usize);
        let row = first..first + targets.len();
        Self {
            targets_in_a_row: targets
                .iter()
                .map(|&target| target as usize)
                .eq(row.clone())
                .then_some(row),
            team: team.without_file(),
            kind,
            len,
            own_sources: take_own(&mut receivers),
            own_targets: take_own(&mut senders),
            sources,
            receivers,
            targets,
            senders,
            motions,
            spare_buffers: Mutex::default(),
        }
    }

    /// The work of an update once the ranks have agreed on it. Collective.
    pub fn copy<T: Pod>(&self, width: usize, values: &mut [T]) {
        let exchange = self.send(width, values);
        self.receive(exchange, width, values);
    }

    /// Has the ranks agree on an update of `what`, and returns the number of values of each item.
    fn agree<T: Value>(&self, what: &str, values: &[T]) -> Result<usize> {
        let call = format!("update the ghosts' {} values {what}", T::TYPE);
        self.count(values.len()).agree_on_width(&self.team, &call)
    }

    /// The number of local items, ghosts included.
    pub fn len(&self) -> usize {
        self.len
    }

    pub fn count(&self, values: usize) -> ValueCount {
        ValueCount { kind: self.kind, items: self.len, owned: None, values, width: None }
    }

    /// Collective.
    pub fn update<T: Value>(&self, what: &str, values: &mut [T]) -> Result<()> {
        self.copy(self.agree(what, values)?, values);
        Ok(())
    }

    /// Collective.
    pub fn update_vectors<T: Value>(
        &self,
        what: &str,
        values: &mut [T],
        vectors: &[usize],
    ) -> Result<()> {
        let width = self.agree(&format!("{what}, with vectors at {vectors:?}"), values)?;
        self.motions.check_vectors(width, vectors)?;
        self.copy(width, values);
        self.motions.turn_any_vectors(width, vectors, values);
        Ok(())
    }

    /// Collective, but it does not wait.
    pub fn start<T: Value>(&self, values: &[T]) -> Result<PendingUpdate<'_, T>> {
        Ok(PendingUpdate {
            halo: self,
            started: Some(self.begin(Ok(values))?),
            values: PhantomData,
        })
    }

    /// Like [`start`](Self::start), for a caller that must [`end`](Self::end) or [`abandon`](Self::abandon) the update.
    pub fn begin<T: Value>(&self, values: Result<&[T]>) -> Result<StartedUpdate> {
        let start = |width: usize, values: &[T]| StartedUpdate {
            width,
            item_size: width * size_of::<T>(),
            exchange: self.send(width, values),
        };
        let checked = |values: &[T]| {
            Ok(start(self.count(values.len()).own_width("start an update of the ghosts")?, values))
        };
        // A rank that fails still sends, though nothing, so that its neighbours do not wait for ever.
        values.and_then(checked).inspect_err(|_| self.abandon(start(0, &[])))
    }

    /// `vectors` are rotated, if the values are reals.
    pub fn end<T: Value>(
        &self,
        started: StartedUpdate,
        values: &mut [T],
        vectors: &[usize],
    ) -> Result<()> {
        let StartedUpdate { width, item_size, .. } = started;
        let count = ValueCount { width: Some(width), ..self.count(values.len()) };
        let mut checked = count.own_width("finish an update of the ghosts").map(drop);
        if self.len > 0 {
            checked = checked.and_then(|()| self.motions.check_vectors(width, vectors));
        }
        if checked.is_err() {
            self.abandon(started);
            return checked;
        }
        if let Some(odd) = self.receive(started.exchange, width, values) {
            return Err(error!(
                Mismatch,
                "the ranks disagree: in an update of the ghosts, rank {} has {item_size} bytes for each {}, but rank {} has sent {}",
                self.team.rank(),
                self.kind.singular(),
                odd.rank,
                odd.item_size
            ));
        }
        self.motions.turn_any_vectors(width, vectors, values);
        Ok(())
    }

    /// Waits for an update, but stores nothing.
    pub fn abandon(&self, started: StartedUpdate) {
        // A rank that has panicked must not wait for others.
        if !std::thread::panicking() {
            self.receive::<u8>(started.exchange, started.item_size, &mut []);
        }
    }

    fn buffer_for<T>(&self, values: usize) -> Vec<u64> {
        let mut buffer = self.spare_buffers.lock().pop().unwrap_or_default();
        // Two words hold a whole number of values of any type.
        let words = (values * size_of::<T>()).div_ceil(16) * 2;
        if buffer.len() < words {
            buffer.resize(words, 0);
        }
        buffer
    }

    fn send<T: Pod>(&self, width: usize, values: &[T]) -> Exchange {
        let mut outgoing = self.buffer_for::<T>(self.sources.len() * width);
        pick_into(values, width, &self.sources, cast_slice_mut(&mut outgoing));
        Exchange::start(&self.team, &self.receivers, width * size_of::<T>(), outgoing)
    }

    /// Stores nothing if `values` is empty.
    fn receive<T: Pod>(
        &self,
        exchange: Exchange,
        width: usize,
        values: &mut [T],
    ) -> Option<OddPartner> {
        let of_values = |run: &Range<usize>| run.start * width..run.end * width;
        let receive_into = |arrived: &mut [T]| {
            let (outgoing, odd) = exchange.finish(
                &self.team,
                &self.receivers,
                &self.senders,
                cast_slice_mut(arrived),
            );
            arrived[of_values(&self.own_targets)]
                .copy_from_slice(&cast_slice(&outgoing)[of_values(&self.own_sources)]);
            self.spare_buffers.lock().push(outgoing);
            odd
        };
        if let Some(in_place) =
            self.targets_in_a_row.as_ref().and_then(|run| values.get_mut(of_values(run)))
        {
            return receive_into(in_place);
        }
        let mut incoming = self.buffer_for::<T>(self.targets.len() * width);
        let arrived = cast_slice_mut(&mut incoming);
        let odd = receive_into(arrived);
        if !values.is_empty() {
            put(values, width, &self.targets, arrived);
        }
        self.spare_buffers.lock().push(incoming);
        odd
    }
}

/// The messages of an update that are under way.
pub(crate) struct StartedUpdate {
    width: usize,
    item_size: usize,
    exchange: Exchange,
}

/// An update of the ghosts that has been started. Dropping it waits, but leaves the ghosts as they are.
///
/// ```no_run
/// # fn example(mesh: &parcgns::mesh::Mesh, mut density: Vec<f64>) -> parcgns::Result<()> {
/// let update = mesh.cell_distribution().start_update(&density)?;
/// // Compute what needs no ghosts here.
/// update.finish(&mut density)?;
/// # Ok(()) }
/// ```
#[must_use = "the ghosts get their values only from `finish`"]
pub struct PendingUpdate<'h, T: Value> {
    halo: &'h Halo,
    started: Option<StartedUpdate>,
    values: PhantomData<T>,
}

impl<T: Value> PendingUpdate<'_, T> {
    /// Gives the ghosts the values that their owners had at the start. It waits only for this rank's neighbours.
    ///
    /// If several updates are under way, all ranks finish them in the same order.
    ///
    /// # Errors
    /// Only the ranks that meet an error get it, and the values of their ghosts are then of no use.
    /// - `InvalidArgument` if `values` has another length than at the start.
    /// - `Mismatch` if a neighbour has sent another number of bytes for each item, or has failed.
    pub fn finish(mut self, values: &mut [T]) -> Result<()> {
        self.started.take().map_or(Ok(()), |started| self.halo.end(started, values, &[]))
    }

    /// Like [`finish`](Self::finish), and it rotates vectors as [`Distribution::update_vectors`] does.
    ///
    /// # Errors
    /// Those of `finish`, and `InvalidArgument` if the vectors overlap or do not fit an item's values.
    ///
    /// [`Distribution::update_vectors`]: super::Distribution::update_vectors
    pub fn finish_vectors(mut self, values: &mut [T], vectors: &[usize]) -> Result<()>
    where
        T: NdFloat,
    {
        self.started.take().map_or(Ok(()), |started| self.halo.end(started, values, vectors))
    }
}

impl<T: Value> Drop for PendingUpdate<'_, T> {
    fn drop(&mut self) {
        if let Some(started) = self.started.take() {
            self.halo.abandon(started);
        }
    }
}
