//! Which rank gets which cell.

use bytemuck::Pod;

use super::agreement::max_over_ranks;
use super::file_elements::FileCells;
use super::hilbert;
use super::homes::Homes;
use crate::comm::Team;
use crate::error::{Result, ensure};
use crate::plan::holder;

/// How cells are spread over the ranks.
///
/// `Weighted` and `Given` take a value for each cell, in file order. Rank 0 gives the first values,
/// rank 1 the next ones, and so on. A rank may give any number of them, or none.
///
/// ```no_run
/// # fn example(zone: &parcgns::Zone<'_>, ranks_from_parmetis: &[usize]) -> parcgns::Result<()> {
/// # use parcgns::mesh::{Mesh, Partition};
/// let partition = Partition::Given(ranks_from_parmetis);
/// let mesh = Mesh::load_with(zone, partition, 1)?;
/// # Ok(()) }
/// ```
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

    /// Checks the values that this rank gives. Local.
    pub(super) fn check(&self, ranks: usize) -> Result<()> {
        match *self {
            Self::Weighted(weights) => {
                for weight in weights {
                    ensure!(
                        weight.is_finite() && *weight >= 0.0,
                        InvalidArgument,
                        "needs cell weights that are finite and not negative, but got {weight}"
                    );
                }
            }
            Self::Given(map) => {
                for &rank in map {
                    ensure!(
                        rank < ranks,
                        InvalidArgument,
                        "needs a rank from 0 to {} for each cell, but got {rank}",
                        ranks - 1
                    );
                }
            }
            Self::Hilbert | Self::FileOrder => {}
        }
        Ok(())
    }

    /// Chooses a rank for each cell that this rank has read. Collective.
    ///
    /// `coordinates` are those of this rank's even share of the vertices.
    pub(super) fn ranks(
        &self,
        team: &Team,
        read: &FileCells,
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
                // The curve is cut by whole numbers, so weights are scaled to those from 1 to this.
                const HEAVIEST: f64 = (1 << 20) as f64;
                let weights = of_read_cells(team, read, weights)?;
                // Reals that are not negative have the same order as their bits.
                let bits = weights.iter().map(|weight| weight.abs().to_bits() as i64);
                let heaviest = f64::from_bits(max_over_ranks(team, bits.max().unwrap_or(0)) as u64);
                let scaled = |cell: usize| ((weights[cell] / heaviest * HEAVIEST) as u64).max(1);
                hilbert::ranks(team, read, keys(), scaled)
            }
            Self::Hilbert if team.size() > 1 => hilbert::ranks(team, read, keys(), |_| 1),
            _ => read.ids.clone().map(|id| holder(read.total, team.size(), id) as u32).collect(),
        })
    }
}

/// Moves each cell's value from the rank that gave it to the rank that has read the cell. Collective.
fn of_read_cells<T: Pod>(team: &Team, read: &FileCells, given: &[T]) -> Result<Vec<T>> {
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
