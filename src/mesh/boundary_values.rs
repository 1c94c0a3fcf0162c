//! The order in which a boundary's entries are stored, so that values on them fit any partition.

use super::agreement::ItemKind;
use super::homes::{Entry, number_in_order};
use super::local::LocalMesh;
use super::matching::{FaceKey, FaceMatching};
use super::zones::Layout;
use super::{Boundary, BoundaryFace, Distribution, Mesh};
use crate::comm::Team;
use crate::error::{Result, ensure, error};
use crate::sids::Location;

/// Where this rank's entries of a boundary are stored.
pub(super) struct StoredOrder {
    pub positions: Vec<u64>,
    /// The number of entries on all ranks.
    pub len: u64,
}

impl StoredOrder {
    /// The order of the point set that the boundary was loaded from, if that lists this `location`.
    pub fn of_point_set(boundary: &Boundary, location: Location) -> Option<Self> {
        let places = boundary.point_set.as_ref()?;
        (location == boundary.location)
            .then(|| Self { positions: places.positions.clone(), len: places.len })
    }

    /// Of entries with the same position, one that `is_preferred` gives the value. Collective.
    pub fn into_distribution(
        self,
        team: &Team,
        axes: usize,
        is_preferred: impl Iterator<Item = bool>,
    ) -> Distribution {
        let layout = Layout::unnamed(self.len, 0, axes);
        let mut entries = Distribution::new(
            team,
            &layout,
            ItemKind::BoundaryEntry,
            self.positions,
            Vec::new(),
            None,
        );
        entries.homes.prefer(team, is_preferred);
        entries
    }
}

/// The boundary at this position, if `location` names one of its lists.
pub(super) fn boundary_with(
    boundaries: &[Boundary],
    position: usize,
    location: Location,
) -> Result<&Boundary> {
    let count = boundaries.len();
    let boundary = boundaries.get(position).ok_or_else(|| {
        error!(
            InvalidArgument,
            "there is no boundary {position}: there are {count}, counted from 0"
        )
    })?;
    ensure!(
        location == boundary.location
            || (location, boundary.location) == (Location::FaceCenter, Location::Vertex),
        InvalidArgument,
        "the boundary {:?} is at {}, and has no values at {location}",
        boundary.name,
        boundary.location
    );
    Ok(boundary)
}

impl Mesh {
    /// The entries of the boundary at this position, for reading and writing values on them. Collective.
    ///
    /// `location` is the boundary's own, or `FaceCenter` for the faces of a condition on vertices. The
    /// items are the entries of that list, in its order, and none is a ghost. At the boundary's own
    /// location, an item's id is its position in the condition's point set. That holds in the file that
    /// was loaded, and in any that the mesh is saved to. Where several items have one id, a face's first
    /// side or a vertex's owner gives the value that is stored.
    ///
    /// ```no_run
    /// # fn example(mesh: &parcgns::mesh::Mesh, zone: &parcgns::Writable<parcgns::Zone<'_>>, heat_flux: &[f64]) -> parcgns::Result<()> {
    /// let position = mesh.boundaries().iter().position(|boundary| boundary.name == "Wall").unwrap();
    /// let wall = mesh.boundary_distribution(position, parcgns::Location::FaceCenter)?;
    /// wall.write_field(&zone.add_subregion_of("WallValues", "Wall")?, "HeatFlux", heat_flux)?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// - `InvalidArgument` if there is no such boundary, or it has no list at this location.
    /// - `Mismatch` if the ranks ask for different ones.
    pub fn boundary_distribution(
        &self,
        boundary: usize,
        location: Location,
    ) -> Result<Distribution> {
        LocalMesh::boundary_distribution(self, boundary, location)
    }

    /// Collective.
    pub(super) fn distribute(&self, boundary: &Boundary, location: Location) -> Distribution {
        let is_owned = |&vertex: &usize| vertex < self.vertex_distribution.owned();
        let mut is_preferred: Vec<bool> = match location {
            Location::Vertex => boundary.vertices.iter().map(is_owned).collect(),
            Location::FaceCenter => {
                boundary.faces.iter().map(|side| !side.is_second_side).collect()
            }
            _ => vec![true; boundary.len()],
        };
        let order = StoredOrder::of_point_set(boundary, location).unwrap_or_else(|| {
            let (entries, id_count) = self.entries(boundary, location, &mut is_preferred);
            let (positions, len) = number_in_order(self.team(), &entries, id_count);
            StoredOrder { positions, len }
        });
        order.into_distribution(self.team(), self.layout.axes, is_preferred.into_iter())
    }

    /// A list's entries in terms that do not depend on the partition, and a bound on their ids. Collective.
    ///
    /// Both sides of a face get the entry of the first, and `is_first` learns which one that is.
    fn entries(
        &self,
        boundary: &Boundary,
        location: Location,
        is_first: &mut Vec<bool>,
    ) -> (Vec<Entry>, u64) {
        let cells = &self.cell_distribution;
        let vertices = &self.vertex_distribution;
        let entry = |id: u64, detail: u64| Entry { id, detail };
        match location {
            Location::Vertex => {
                let of_vertex = |&vertex: &usize| entry(vertices.ids()[vertex], 0);
                (boundary.vertices.iter().map(of_vertex).collect(), vertices.total())
            }
            Location::EdgeCenter => {
                let of_edge =
                    |&[from, to]: &[usize; 2]| entry(vertices.ids()[from], vertices.ids()[to]);
                (boundary.edges.iter().map(of_edge).collect(), vertices.total())
            }
            Location::CellCenter => (
                boundary.cells.iter().map(|&cell| entry(cells.ids()[cell], 0)).collect(),
                cells.total(),
            ),
            _ => {
                let key = |&side: &BoundaryFace| {
                    FaceKey::of_cell(self.corner_ids(side), cells.ids()[side.cell])
                };
                let matching = FaceMatching::new(
                    self.team(),
                    &boundary.faces.iter().map(key).collect::<Vec<_>>(),
                );
                *is_first = matching.matches.iter().map(|found| found.is_first()).collect();
                let own = boundary
                    .faces
                    .iter()
                    .map(|side| entry(cells.ids()[side.cell], side.face as u64));
                (
                    matching.values_of_first_sides(self.team(), &own.collect::<Vec<_>>()),
                    cells.total(),
                )
            }
        }
    }
}
