//! Whether the vertices of one-to-one interfaces meet those of their donors.

use super::crew::Crew;
use super::shapes::distance;
use super::vertices::{Grid, Point};
use crate::check::Rule;
use crate::check::findings::Tallies;
use crate::mesh::faces::minus;
use crate::plan::{Share, strides};
use crate::read::{Connection, Reader, Zone};
use crate::sids::Location;
use crate::sids::connection::{ConnectionKind, donor_shift, find_zone};

const PIECE: u64 = 1 << 16;
/// A gap counts if it is this much of the interface's size, and more than single precision rounds.
const OF_THE_SIZE: f64 = 1e-4;
const OF_THE_POSITION: f64 = 1e-6;

pub(super) fn check(crew: &Crew<'_>, zone: &Zone<'_>, grid: &Grid) {
    let pairs_vertices = |interface: &Connection<'_>| {
        interface.kind().is_ok_and(|kind| kind == ConnectionKind::Abutting1to1)
            && interface.location().is_ok_and(|location| location == Location::Vertex)
    };
    let mut pieces: Vec<(String, u64)> = Vec::new();
    for interface in zone
        .connections()
        .flatten()
        .filter(|interface| grid.is_cartesian && pairs_vertices(interface))
    {
        let len = interface.points().map_or(0, |points| points.len());
        pieces.extend(
            (0..len)
                .step_by(PIECE as usize)
                .take_while(|_| len <= 4 * grid.len())
                .map(|start| (interface.path(), start)),
        );
    }
    crew.share_out(pieces.len(), |own, jobs, found| {
        for (path, start) in jobs.map(|job| &pieces[job]) {
            check_piece(own, grid, path, *start, found);
        }
    });
}

/// Gives up at whatever has a finding of its own.
fn check_piece(
    file: &Reader,
    grid: &Grid,
    path: &str,
    start: u64,
    found: &mut Tallies,
) -> Option<()> {
    let interface = file.node(path).and_then(Connection::new).ok()?;
    let donor = Zone::new(find_zone(&*interface, &interface.donor().ok()?).ok()??).ok()?;
    let (donor_grid, own, theirs) = (
        Grid::of(&donor).filter(|grid| grid.is_cartesian)?,
        interface.points().ok()?,
        interface.donor_points().ok()??,
    );
    let share = Share::Range(start..own.len().min(start + PIECE));
    let (indices, _) = own
        .read::<i64>(share.clone())
        .ok()
        .filter(|_| own.len() == theirs.len())?
        .values
        .into_raw_vec_and_offset();
    let donor_indices = match (interface.transform().ok()?, own.point_range(), theirs.point_range())
    {
        (Some(transform), Some(range), Some(donor_range)) => {
            let across = |point: &[i64]| {
                let shift = donor_shift(
                    &transform,
                    &point
                        .iter()
                        .zip(&range.begin)
                        .map(|(index, begin)| index - begin)
                        .collect::<Vec<_>>(),
                )?;
                Some(
                    donor_range
                        .begin
                        .iter()
                        .zip(shift)
                        .map(|(begin, shift)| begin.saturating_add(shift))
                        .collect::<Vec<_>>(),
                )
            };
            indices.chunks(own.components()).map(across).collect::<Option<Vec<_>>>()?.concat()
        }
        _ if theirs.name() == "CellListDonor" => return None,
        _ => theirs.read::<i64>(share).ok()?.values.into_raw_vec_and_offset().0,
    };
    let (here, there) = (
        locate(file, grid, &indices, own.components())?,
        locate(file, &donor_grid, &donor_indices, theirs.components())?,
    );
    let farthest =
        |from: Point| here.iter().map(|point| distance(*point, from)).fold(0.0, f64::max);
    let tolerance = OF_THE_SIZE * farthest(*here.first()?)
        + OF_THE_POSITION * farthest([0.0; 3]).max(distance(*there.first()?, [0.0; 3]));
    // Producers disagree on the sense and unit of a periodic motion, so only its rigidity is checked.
    let periodic = interface.periodic().ok()?;
    let rotates = periodic
        .as_ref()
        .is_some_and(|motion| motion.rotation_angle.iter().any(|angle| *angle != 0.0));
    for (position, (a, b)) in here.iter().zip(&there).enumerate() {
        let gap = match periodic {
            None => distance(*a, *b),
            Some(_) if rotates => (distance(*a, here[0]) - distance(*b, there[0])).abs(),
            Some(_) => distance(minus(*a, here[0]), minus(*b, there[0])),
        };
        if gap > tolerance {
            let [ours, theirs] =
                [(&indices, own.components()), (&donor_indices, theirs.components())]
                    .map(|(all, width)| &all[position * width..][..width]);
            found.item(Rule::INTERFACE_GAP, path, start + position as u64, || {
                format!("vertex {ours:?} is {gap:.3e} from the donor's {theirs:?}")
            });
        }
    }
    Some(())
}

fn locate(file: &Reader, grid: &Grid, indices: &[i64], width: usize) -> Option<Vec<Point>> {
    let steps = Some(strides(&grid.shape)).filter(|steps| steps.len() == width)?;
    let along = |axis: usize, index: i64| {
        u64::try_from(index)
            .ok()?
            .checked_sub(1)?
            .checked_add(grid.low_rind[axis])
            .filter(|at| *at < grid.shape[axis])
    };
    let vertex = |point: &[i64]| {
        point
            .iter()
            .enumerate()
            .map(|(axis, &index)| Some(along(axis, index)? * steps[axis]))
            .sum::<Option<u64>>()
    };
    grid.open(file).fetch(&indices.chunks(width).map(vertex).collect::<Option<Vec<_>>>()?).ok()
}
