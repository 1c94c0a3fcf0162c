//! Which rank has which cells or vertices, and the plans by which values move.

use std::cmp::Ordering;
use std::sync::Arc;

use ndarray::NdFloat;

use super::agreement::ItemKind;
use super::halo::{Ghost, GhostMotions, Halo, PendingUpdate};
use super::homes::Homes;
use super::join::VertexMap;
use super::periodic::{Image, ImageId, Motion};
use super::zones::{Layout, total_of, zone_with};
use crate::comm::Team;
use crate::error::Result;
use crate::values::Value;

/// The cells or the vertices of a mesh, as they are spread over the ranks.
///
/// An *item* is a cell or a vertex. Values are passed as one slice over all local items, ghosts
/// included, with each item's components side by side.
///
/// ```no_run
/// # fn example(mesh: &parcgns::mesh::Mesh, flow: &parcgns::Fields<'_>) -> parcgns::Result<()> {
/// let cells = mesh.cell_distribution();
/// let mut density: Vec<f64> = cells.read(&flow.field("Density")?)?;
/// density[..cells.owned()].iter_mut().for_each(|value| *value *= 2.0);
/// cells.update(&mut density)?;
/// # Ok(()) }
/// ```
pub struct Distribution {
    pub(super) team: Team,
    pub(super) kind: ItemKind,
    pub(super) layout: Arc<Layout>,
    ids: Vec<u64>,
    owned: usize,
    /// The owners and the images of the ghosts, which follow the owned items.
    owners: Vec<u32>,
    images: Vec<Image>,
    total: u64,
    /// The homes of the owned items.
    pub(super) homes: Homes,
    /// For vertices that are joined across interfaces, the way to those of the zones.
    pub(super) vertex_map: Option<VertexMap>,
    pub(super) halo: Halo,
}

impl Distribution {
    /// `ids` start with the owned items. The rest are bits of an [`ImageId`], and have `owners`. Collective.
    pub(super) fn new(
        team: &Team,
        layout: &Arc<Layout>,
        kind: ItemKind,
        mut ids: Vec<u64>,
        owners: Vec<u32>,
        vertex_map: Option<VertexMap>,
    ) -> Self {
        let owned = ids.len() - owners.len();
        let take_image = |bits: &mut u64| {
            let ghost = ImageId { bits: *bits };
            *bits = ghost.id();
            ghost.image()
        };
        let images: Vec<Image> = ids[owned..].iter_mut().map(take_image).collect();
        let zone_of = |id: u64| match &vertex_map {
            Some(map) => map.zone_of(id),
            None => zone_with(&layout.zones, kind, id),
        };
        let with_zones =
            (owned..).zip(&images).map(|(ghost, &image)| (ghost, zone_of(ids[ghost]), image));
        let motions = GhostMotions::new(&layout.periodicity, layout.axes, with_zones);
        let ghosts = owners.iter().zip(owned..).map(|(&owner, local_number)| Ghost {
            local_number,
            owner: owner as usize,
            id: ids[local_number],
        });
        // Owned vertices are always sorted by id. So are the cells of a loaded mesh, and no other has ghost cells.
        let local_number_of = |id: u64| ids[..owned].partition_point(|&other| other < id);
        let halo = Halo::new(team, kind, ids.len(), ghosts, local_number_of, motions);
        let total = vertex_map.as_ref().map_or(total_of(&layout.zones, kind), |map| map.total);
        Self {
            team: team.without_file(),
            kind,
            layout: layout.clone(),
            homes: Homes::of(team, &ids[..owned], total),
            ids,
            owned,
            owners,
            images,
            total,
            vertex_map,
            halo,
        }
    }

    /// The number of local items, ghosts included.
    pub fn len(&self) -> usize {
        self.ids.len()
    }

    /// Whether this rank has none.
    pub fn is_empty(&self) -> bool {
        self.ids.is_empty()
    }

    /// The number of items that this rank owns. They come first.
    pub fn owned(&self) -> usize {
        self.owned
    }

    /// The number of items in the whole mesh.
    pub fn total(&self) -> u64 {
        self.total
    }

    /// Each local item's position in the file's order, from 0. A periodic image has the id of its original.
    pub fn ids(&self) -> &[u64] {
        &self.ids
    }

    /// The one rank that owns a local item.
    pub fn owner(&self, item: usize) -> usize {
        item.checked_sub(self.owned).map_or(self.team.rank(), |copy| self.owners[copy] as usize)
    }

    /// For a ghost beyond a periodic boundary, the motion that takes its original there.
    pub fn motion(&self, item: usize) -> Option<&Motion> {
        self.halo.motions.of(item)
    }

    /// Numbers the items globally, so that each rank's own follow those of the rank before it. Collective.
    ///
    /// Returns the number of each local item. Linear algebra libraries and DMPlex number rows this way.
    ///
    /// ```no_run
    /// # fn example(mesh: &parcgns::mesh::Mesh) -> parcgns::Result<()> {
    /// let rows = mesh.vertex_distribution().numbers_by_rank()?;
    /// let first_cell: Vec<u64> = mesh.cells().at(0).vertices().iter().map(|&v| rows[v]).collect();
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// `Mismatch` if another rank makes a different call.
    pub fn numbers_by_rank(&self) -> Result<Vec<u64>> {
        self.team.agree("number a mesh by rank", Ok(()))?;
        let ([first], _) = self.team.offsets([self.owned as u64]);
        let mut numbers: Vec<u64> = (first..).take(self.len()).collect();
        self.halo.copy(1, &mut numbers);
        Ok(numbers)
    }

    /// Overwrites the values of the ghosts with those that their owners have. Collective.
    ///
    /// Each item may have any number of components.
    ///
    /// ```no_run
    /// # fn example(mesh: &parcgns::mesh::Mesh) -> parcgns::Result<()> {
    /// let cells = mesh.cell_distribution();
    /// let mut velocity = vec![0.0f64; 3 * cells.len()];
    /// cells.update(&mut velocity)?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// - `InvalidArgument` if the length of `values` is not a multiple of [`len`](Self::len).
    /// - `Mismatch` if the ranks give different types or numbers of components.
    pub fn update<T: Value>(&self, values: &mut [T]) -> Result<()> {
        self.halo.update(&self.describe(), values)
    }

    /// Like [`update`](Self::update), and it rotates the vectors of ghosts beyond a periodic boundary. Collective.
    ///
    /// `vectors` says where each vector starts among an item's values, from 0. A vector has one
    /// component for each coordinate.
    ///
    /// ```no_run
    /// # fn example(mesh: &parcgns::mesh::Mesh) -> parcgns::Result<()> {
    /// // Density, three components of momentum, and energy.
    /// let mut state = vec![0.0f64; 5 * mesh.cells().len()];
    /// mesh.cell_distribution().update_vectors(&mut state, &[1])?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// Those of `update`, and `InvalidArgument` if the vectors overlap or do not fit an item's values.
    pub fn update_vectors<T: Value + NdFloat>(
        &self,
        values: &mut [T],
        vectors: &[usize],
    ) -> Result<()> {
        self.halo.update_vectors(&self.describe(), values, vectors)
    }

    /// Sends the owned values that other ranks need, and returns at once. Collective.
    ///
    /// Only neighbours talk to each other, so the ranks do not agree on the result, as they do in
    /// [`update`](Self::update).
    ///
    /// ```no_run
    /// # fn example(mesh: &parcgns::mesh::Mesh, mut density: Vec<f64>) -> parcgns::Result<()> {
    /// let update = mesh.cell_distribution().start_update(&density)?;
    /// // Compute what needs no ghosts here.
    /// update.finish(&mut density)?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// `InvalidArgument` if the length of `values` is not a multiple of [`len`](Self::len). The
    /// neighbours then get an error from `finish`.
    pub fn start_update<T: Value>(&self, values: &[T]) -> Result<PendingUpdate<'_, T>> {
        self.halo.start(values)
    }

    fn describe(&self) -> String {
        format!("in a mesh of {} {}", self.total, self.kind.plural())
    }

    /// A local item's id and image.
    pub(super) fn image_id(&self, item: usize) -> ImageId {
        match item.checked_sub(self.owned) {
            Some(ghost) => ImageId::new(self.ids[item], self.images[ghost]),
            None => ImageId::original(self.ids[item]),
        }
    }

    /// The local number of a vertex, if this rank has it. Only vertices are sorted, and so can be found.
    pub(super) fn find(&self, wanted: ImageId) -> Option<usize> {
        if wanted.image().is_original()
            && let Ok(owned) = self.ids[..self.owned].binary_search(&wanted.id())
        {
            return Some(owned);
        }
        let mut ghosts = self.owned..self.len();
        while !ghosts.is_empty() {
            let middle = ghosts.start.midpoint(ghosts.end);
            match self.image_id(middle).cmp(&wanted) {
                Ordering::Less => ghosts.start = middle + 1,
                Ordering::Equal => return Some(middle),
                Ordering::Greater => ghosts.end = middle,
            }
        }
        None
    }
}

impl std::fmt::Debug for Distribution {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{} owned and {} copies of {}", self.owned, self.owners.len(), self.total)
    }
}
