//! Bases: their zones, particle zones and families.

use ndarray::{ArrayView, Dimension};

use super::Writable;
use super::boundary::{data_set_draft, family_draft};
use crate::error::{Result, ensure, error};
use crate::plan::volume;
use crate::read::{Base, DataSet, Family, Fields, Particles, Zone};
use crate::sids::ZoneKind;
use crate::sids::boundary::{BoundaryKind, family_condition};
use crate::tree::{Content, Draft};
use crate::values::Value;

pub(super) fn draft(name: &str, cell: usize, physical: usize) -> Result<Draft> {
    ensure!(
        1 <= cell && cell <= physical && physical <= 3,
        InvalidArgument,
        "cannot have a base of cell dimension {cell} and physical dimension {physical}"
    );
    Ok(Draft::new(name, "CGNSBase_t", Content::list(&[cell as i32, physical as i32])))
}

fn zone_draft(name: &str, kind: ZoneKind, vertices: &[u64], cells: &[u64]) -> Result<Draft> {
    volume(vertices).and(volume(cells))?;
    let sizes: Vec<i64> = [vertices, cells, &vec![0; cells.len()]]
        .concat()
        .into_iter()
        .map(|size| size as i64)
        .collect();
    Ok(Draft::new(name, "Zone_t", Content::given(&[vertices.len() as u64, 3], &sizes))
        .with([Draft::text("ZoneType", "ZoneType_t", &kind.to_string())]))
}

/// All are collective.
impl<'a> Writable<Base<'a>> {
    /// Creates a structured zone with this many vertices along i, j and k. Collective.
    pub fn structured_zone(&self, name: &str, vertices: &[u64]) -> Result<Writable<Zone<'a>>> {
        let draft = || {
            let axes = self.cell_dimension();
            let sound = vertices.len() == axes && vertices.iter().all(|&count| count >= 2);
            ensure!(
                sound,
                InvalidArgument,
                "needs {axes} vertex counts of at least 2 for the zone {name:?}, but was given {vertices:?}"
            );
            zone_draft(
                name,
                ZoneKind::Structured,
                vertices,
                &vertices.iter().map(|count| count - 1).collect::<Vec<_>>(),
            )
        };
        self.add(draft()).and_then(Zone::new).map(Writable)
    }

    /// Creates an unstructured zone. The counts are those of all ranks, without boundary elements. Collective.
    pub fn unstructured_zone(
        &self,
        name: &str,
        vertices: u64,
        cells: u64,
    ) -> Result<Writable<Zone<'a>>> {
        let draft = || {
            ensure!(
                vertices > 0,
                InvalidArgument,
                "cannot have the zone {name:?} without vertices"
            );
            zone_draft(name, ZoneKind::Unstructured, &[vertices], &[cells])
        };
        self.add(draft()).and_then(Zone::new).map(Writable)
    }

    /// Creates a zone of this many particles. Collective.
    pub fn add_particle_zone(&self, name: &str, count: u64) -> Result<Writable<Particles<'a>>> {
        let draft = volume(&[count])
            .map(|count| Draft::new(name, "ParticleZone_t", Content::list(&[count as i64])));
        self.add(draft).and_then(Particles::new).map(Writable)
    }

    /// Creates a family, perhaps with a boundary condition. Collective.
    pub fn add_family(
        &self,
        name: &str,
        kind: Option<BoundaryKind>,
    ) -> Result<Writable<Family<'a>>> {
        self.add(Ok(family_draft(name, kind))).and_then(Family::new).map(Writable)
    }
}

/// All are collective.
impl<'a> Writable<Family<'a>> {
    /// Creates a nested family. Collective.
    pub fn add_family(
        &self,
        name: &str,
        kind: Option<BoundaryKind>,
    ) -> Result<Writable<Family<'a>>> {
        self.add(Ok(family_draft(name, kind))).and_then(Family::new).map(Writable)
    }

    /// Adds a data set to the family's boundary condition. Collective.
    pub fn add_data_set(&self, name: &str, kind: BoundaryKind) -> Result<Writable<DataSet<'a>>> {
        let condition = family_condition(&*self.0);
        let draft = condition.as_ref().map(|_| data_set_draft(name, "FamilyBCDataSet_t", kind));
        let draft = draft.ok_or_else(|| {
            error!(InvalidArgument, "has no boundary condition to add a data set to")
        });
        condition.as_ref().unwrap_or(self).add(draft).and_then(DataSet::new).map(Writable)
    }
}

/// All are collective.
impl<'a> Writable<Particles<'a>> {
    /// Creates the main coordinates' node, or opens it. Collective.
    pub fn grid(&self) -> Result<Writable<Fields<'a>>> {
        self.open_or_add(Ok(Draft::group("ParticleCoordinates", "ParticleCoordinates_t")))
            .and_then(Fields::new)
            .map(Writable)
    }

    /// Writes the coordinates, as for a zone. Collective.
    pub fn write_coordinates<'b, T: Value, D: Dimension>(
        &self,
        values: impl Into<ArrayView<'b, T, D>>,
    ) -> Result<()> {
        self.grid()?.write_coordinates(values)
    }

    /// Creates a solution, or opens it. Collective.
    pub fn solution(&self, name: &str) -> Result<Writable<Fields<'a>>> {
        self.open_or_add(Ok(Draft::group(name, "ParticleSolution_t")))
            .and_then(Fields::new)
            .map(Writable)
    }
}
