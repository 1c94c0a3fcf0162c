//! Which rank gets which cell.

use bytemuck::Pod;

use super::distribution::Homes;
use super::hilbert;
use super::pile::ReadCells;
use crate::comm::Team;
use crate::error::{Result, ensure};
use crate::plan::holder;

/// How cells are spread over the ranks.
///
/// Where the caller gives a value for each cell, each rank gives those of a run of cells in file
/// order, after the runs of the lower ranks. The runs may have any lengths.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub enum Partition<'p> {
    /// Equal runs along a Hilbert curve through the cells' centres.
    #[default]
    Hilbert,
    /// Runs of equal weight along that curve.
    Weighted(&'p [f64]),
    /// Equal runs in the order of the file.
    FileOrder,
    /// The rank of each cell, such as a graph partitioner gives.
    Given(&'p [usize]),
}

impl Partition<'_> {
    pub(super) fn describe(&self) -> &'static str {
        match self {
            Self::Hilbert => "along a Hilbert curve",
            Self::Weighted(_) => "by weight",
            Self::FileOrder => "in file order",
            Self::Given(_) => "by a given map",
        }
    }

    /// Local.
    pub(super) fn check(&self, ranks: usize) -> Result<()> {
        match *self {
            Self::Weighted(weights) => weights.iter().try_for_each(|weight| {
                ensure!(
                    weight.is_finite() && *weight >= 0.0,
                    InvalidArgument,
                    "cannot have a cell of the weight {weight}"
                );
                Ok(())
            }),
            Self::Given(map) => map.iter().try_for_each(|rank| {
                ensure!(
                    *rank < ranks,
                    InvalidArgument,
                    "cannot have a cell on rank {rank} of {ranks}"
                );
                Ok(())
            }),
            _ => Ok(()),
        }
    }

    /// The rank of each cell that this rank has read. `coordinates` are those at home. Collective.
    pub(super) fn ranks(
        &self,
        team: &Team,
        read: &ReadCells,
        coordinates: &[f64],
        axes: usize,
        vertex_count: u64,
    ) -> Result<Vec<u32>> {
        let keys = || hilbert::keys(team, read, coordinates, axes, vertex_count);
        Ok(match *self {
            Self::Given(map) => {
                of_read_cells(team, read, map)?.into_iter().map(|rank| rank as u32).collect()
            }
            Self::Weighted(weights) => {
                // The bits of reals that are not negative are ordered like them.
                let (weights, mut most) = (of_read_cells(team, read, weights)?, [0]);
                most[0] =
                    weights.iter().map(|weight| weight.abs().to_bits() as i64).max().unwrap_or(0);
                team.max(&mut most);
                hilbert::ranks(team, read, keys(), |cell| {
                    ((weights[cell] / f64::from_bits(most[0] as u64) * f64::from(1 << 20)) as u64)
                        .max(1)
                })
            }
            Self::Hilbert if team.size() > 1 => hilbert::ranks(team, read, keys(), |_| 1),
            _ => read.ids.clone().map(|id| holder(read.total, team.size(), id) as u32).collect(),
        })
    }
}

/// Moves a value a cell from the caller's runs to those that were read, by way of the cells' homes.
fn of_read_cells<T: Pod>(team: &Team, read: &ReadCells, given: &[T]) -> Result<Vec<T>> {
    let ([first], [total]) = team.offsets([given.len() as u64]);
    ensure!(
        total == read.total,
        InvalidArgument,
        "has {} cells, but the ranks together gave values for {total}",
        read.total
    );
    let homes = |ids: std::ops::Range<u64>| Homes::of(team, &ids.collect::<Vec<_>>(), total);
    let at_home = homes(first..first + given.len() as u64).deliver(team, 1, given);
    Ok(homes(read.ids.clone()).fetch(team, 1, &at_home))
}
