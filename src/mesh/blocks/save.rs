//! Saves the blocks of a base.

use super::boundaries::FilePoints;
use super::grid_of;
use super::multi::{JoinedInterface, MultiBlock};
use crate::error::Result;
use crate::mesh::agreement::ItemKind;
use crate::mesh::local::LocalMesh;
use crate::mesh::save_boundaries::write_condition;
use crate::mesh::structured::Index;
use crate::read::{Base, Zone};
use crate::sids::points::PointRange;
use crate::sids::{Location, View};
use crate::write::{Points, Writable};

impl MultiBlock {
    /// Creates the grid's zones under their own names, with their boundaries and interfaces. Collective.
    ///
    /// A motion is stored in radians and in the standard's sense.
    ///
    /// ```no_run
    /// # fn example(grid: &parcgns::mesh::MultiBlock, out: parcgns::Writer, density: &[f64]) -> parcgns::Result<()> {
    /// let base = out.base("Base", 3, 3)?;
    /// grid.save_base(&base)?;
    /// grid.write_zones(parcgns::Location::CellCenter, &base, "Flow", &["Density"], density)?;
    /// out.commit()?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// - `InvalidArgument` if the base has other dimensions than the grid, or is open on other ranks.
    /// - `AlreadyExists` if the base has a child of a zone's name.
    /// - `Io` if writing fails.
    pub fn save_base<'a>(&self, base: &Writable<Base<'a>>) -> Result<Vec<Writable<Zone<'a>>>> {
        let boxes = &self.boxes;
        base.team().agree(
            &base.call("save blocks in"),
            boxes.check_base(base).map_err(|error| base.locate(error)),
        )?;
        let mut zones = Vec::new();
        let mut arrays = Vec::new();
        for span in self.zones() {
            let zone = base.structured_zone(&span.name, &span.shape(ItemKind::Vertex))?;
            arrays.push(zone.declare_coordinates::<f64>()?);
            zones.push(zone);
        }
        let axes = self.physical_dimension();
        let mut coordinates = boxes.coordinates.clone();
        for (vertex, point) in &self.original_points {
            coordinates[vertex * axes..][..axes].copy_from_slice(&point[..axes]);
        }
        boxes.write(Location::Vertex, &arrays, &coordinates)?;

        for (boundary, points) in self.boundaries().iter().zip(&self.point_sets) {
            let (location, points) = match points {
                Some(FilePoints::Range(location, range)) => (location, range.clone().into()),
                Some(FilePoints::List(location, share)) => {
                    let indices = self.cell_dimension();
                    let rows =
                        ndarray::ArrayView2::from_shape((share.len() / indices, indices), share);
                    (location, Points::list(rows.expect("the points have that many indices")))
                }
                None => continue,
            };
            let entries = boxes.distribute(boundary, boundary.location);
            write_condition(&zones[boundary.zone], boundary, *location, points, |data| {
                entries.collect(data.components, &data.values)
            })?;
        }
        self.joined.iter().try_for_each(|interface| self.save_interface(&zones, interface))?;
        Ok(zones)
    }

    fn save_interface(
        &self,
        zones: &[Writable<Zone<'_>>],
        interface: &JoinedInterface,
    ) -> Result<()> {
        let JoinedInterface { name, zone, donor, map, motion, .. } = interface;
        let axes = grid_of(&self.zones()[*zone]).axes;
        let in_file = |index: Index| index[..axes].iter().map(|at| at + 1).collect();
        let range = PointRange { begin: in_file(map.low), end: in_file(map.high) };
        let donor_range =
            PointRange { begin: in_file(map.origin), end: in_file(map.in_donor(map.high)) };
        let transform: Vec<i32> = (0..axes)
            .map(|axis| (map.donor_axes[axis] as i32 + 1) * map.senses[axis] as i32)
            .collect();
        let connection = zones[*zone].add_one_to_one(
            name,
            &self.zones()[*donor].name,
            range,
            donor_range,
            &transform,
        )?;
        match motion {
            Some(motion) => connection.add_periodic(&motion.to_stated(self.physical_dimension())),
            None => Ok(()),
        }
    }
}
