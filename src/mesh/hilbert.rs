//! Cuts the cells into runs of equal weight along a Hilbert curve.

use super::distribution::Homes;
use super::pile::ReadCells;
use crate::comm::{Route, Team};
use crate::plan::holder;

const BITS: u32 = 21;
/// Corners looked up at a time.
const ROUND: usize = 1 << 19;
const FIRST_DIGIT_BITS: u32 = 12;
const DIGIT_BITS: u32 = 8;

/// The position of a point along the curve through a cube of 2^21 points a side (Skilling's method).
fn index<const AXES: usize>(mut point: [u32; AXES]) -> u64 {
    for bit in (1..BITS).rev() {
        let below = (1 << bit) - 1;
        for axis in 0..AXES {
            let set = (point[axis] >> bit & 1).wrapping_neg();
            let exchanged = (point[0] ^ point[axis]) & below & !set;
            point[0] ^= (below & set) | exchanged;
            point[axis] ^= exchanged;
        }
    }
    let code = (0..BITS).rev().fold(0u64, |code, bit| {
        point.iter().fold(code, |code, part| code << 1 | u64::from(part >> bit & 1))
    });
    // From a Gray code to its rank.
    [1, 2, 4, 8, 16, 32].iter().fold(code, |code, shift| code ^ code >> shift)
        << (64 - BITS * AXES as u32)
}

/// The vertices at home on a lattice, 21 bits an axis, and the number of axes along which they spread.
fn lattice(team: &Team, coordinates: &[f64], axes: usize) -> (Vec<u64>, usize) {
    // Finite reals are ordered like these integers, and the map is its own inverse.
    let ordered = |bits: i64| bits ^ ((bits >> 63) & i64::MAX);
    let mut most = vec![ordered(f64::MIN.to_bits() as i64); 2 * axes];
    for point in coordinates.chunks_exact(axes) {
        for (axis, value) in point.iter().enumerate().filter(|(_, value)| value.is_finite()) {
            most[axis] = most[axis].max(ordered(value.to_bits() as i64));
            most[axes + axis] = most[axes + axis].max(ordered((-value).to_bits() as i64));
        }
    }
    team.max(&mut most);
    let bound = |position: usize| f64::from_bits(ordered(most[position]) as u64);
    let extent = (0..axes).map(|axis| bound(axis) + bound(axes + axis)).fold(0.0, f64::max);
    let scale = f64::from((1 << BITS) - 1) / extent;
    let spread: Vec<usize> =
        (0..axes).filter(|&axis| (bound(axis) + bound(axes + axis)) * scale >= 1.0).collect();
    let place = |point: &[f64]| {
        spread.iter().fold(0, |packed, &axis| {
            packed << BITS
                | (((point[axis] + bound(axes + axis)) * scale) as u64).min((1 << BITS) - 1)
        })
    };
    (coordinates.chunks_exact(axes).map(place).collect(), spread.len())
}

/// Where along the curve the mean of each cell's corners lies. Collective.
pub(super) fn keys(
    team: &Team,
    read: &ReadCells,
    coordinates: &[f64],
    axes: usize,
    vertex_count: u64,
) -> Vec<u64> {
    let ((points, spread), cells) = (lattice(team, coordinates, axes), &read.cells);
    let mut keys = Vec::with_capacity(cells.len());
    loop {
        let mut more = [i64::from(keys.len() < cells.len())];
        team.max(&mut more);
        if more[0] == 0 {
            return keys;
        }
        let limit = cells.offsets()[keys.len()] + ROUND;
        let round =
            keys.len()..cells.offsets()[..cells.len()].partition_point(|&offset| offset < limit);
        let corners: Vec<u64> =
            round.clone().flat_map(|cell| cells.at(cell).corners()).map(|&id| id as u64).collect();
        let fetched = Homes::of(team, &corners, vertex_count).fetch(team, 1, &points);
        let mut rest = &fetched[..];
        keys.extend(round.map(|cell| {
            let corners = rest.split_off(..cells.at(cell).corners().len()).unwrap_or_default();
            let mean = |axis: u32| {
                (corners
                    .iter()
                    .map(|packed| packed >> (axis * BITS) & ((1 << BITS) - 1))
                    .sum::<u64>()
                    / corners.len().max(1) as u64) as u32
            };
            match spread {
                3 => index([mean(2), mean(1), mean(0)]),
                2 => index([mean(1), mean(0)]),
                _ => index([mean(0)]),
            }
        }));
    }
}

/// The cells of all ranks whose keys start alike.
#[derive(Clone, Copy, Default, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
struct Bucket {
    /// The weight of all cells before them on the curve.
    before: u64,
    weight: u64,
    count: u64,
}

/// The rank of each cell. Weights are positive, and ties of keys are broken by id. Collective.
///
/// No rank learns where the other ranks' runs start. Keys are sorted into buckets by their first
/// digit, and a bucket that two ranks must share is split by the next, at the rank where it begins.
pub(super) fn ranks(
    team: &Team,
    read: &ReadCells,
    keys: Vec<u64>,
    weight: impl Fn(usize) -> u64,
) -> Vec<u32> {
    let spare_bits = read.total.leading_zeros().min(63);
    let whole_key = |cell: u32| {
        u128::from(keys[cell as usize]) << 64
            | u128::from((read.ids.start + u64::from(cell)) << spare_bits)
    };
    let first_digit = |cell: usize| (keys[cell] >> (64 - FIRST_DIGIT_BITS)) as usize;
    let mut sums = vec![[0u64; 2]; 1 << FIRST_DIGIT_BITS];
    (0..keys.len()).for_each(|cell| {
        sums[first_digit(cell)] =
            [sums[first_digit(cell)][0] + weight(cell), sums[first_digit(cell)][1] + 1]
    });
    team.sum(sums.as_flattened_mut());
    let mut total = 0;
    let bucket = |&[weight, count]: &[u64; 2]| {
        total += weight;
        Bucket { before: total - weight, weight, count }
    };
    let buckets: Vec<Bucket> = sums.iter().map(bucket).collect();
    let rank_at = |position: u64| holder(total, team.size(), position);
    let settled = |Bucket { before, weight, count }: Bucket| {
        (count == 1 || rank_at(before) == rank_at(before + weight - 1))
            .then(|| rank_at(before + weight / 2) as u32)
    };

    let (mut ranks, mut open) = (vec![0; keys.len()], Vec::<(u64, u32)>::new());
    for cell in 0..keys.len() {
        match settled(buckets[first_digit(cell)]) {
            Some(rank) => ranks[cell] = rank,
            None => open.push((buckets[first_digit(cell)].before, cell as u32)),
        }
    }
    open.sort_unstable_by_key(|&(_, cell)| whole_key(cell));
    for known_bits in (FIRST_DIGIT_BITS..128).step_by(DIGIT_BITS as usize) {
        let mut any_open = [open.len() as i64];
        team.max(&mut any_open);
        if any_open[0] == 0 {
            break;
        }
        let digit = |cell: u32| (whole_key(cell) << known_bits >> (128 - DIGIT_BITS)) as u64;
        let groups: Vec<&[(u64, u32)]> =
            open.chunk_by(|a, b| a.0 == b.0 && digit(a.1) == digit(b.1)).collect();
        let part = |group: &&[(u64, u32)]| {
            [
                group[0].0,
                digit(group[0].1),
                group.iter().map(|&(_, cell)| weight(cell as usize)).sum(),
                group.len() as u64,
            ]
        };
        let parts: Vec<[u64; 4]> = groups.iter().map(part).collect();
        let route = Route::to(team, parts.iter().map(|part| rank_at(part[0])));
        let mut still_open = Vec::new();
        for (group, bucket) in
            groups.iter().zip(route.backward(team, 1, &split(&route.forward(team, 1, &parts))))
        {
            match settled(bucket) {
                Some(rank) => group.iter().for_each(|&(_, cell)| ranks[cell as usize] = rank),
                None => still_open.extend(group.iter().map(|&(_, cell)| (bucket.before, cell))),
            }
        }
        open = still_open;
    }
    ranks
}

/// For each rank's part of a bucket (its start, a digit, a weight and a count), the smaller bucket that it is in.
fn split(parts: &[[u64; 4]]) -> Vec<Bucket> {
    let mut smaller = std::collections::BTreeMap::<[u64; 2], Bucket>::new();
    for &[before, digit, weight, count] in parts {
        let bucket = smaller.entry([before, digit]).or_default();
        (bucket.weight, bucket.count) = (bucket.weight + weight, bucket.count + count);
    }
    let mut reached = 0;
    for (&[before, _], bucket) in &mut smaller {
        bucket.before = before.max(reached);
        reached = bucket.before + bucket.weight;
    }
    parts.iter().map(|&[before, digit, ..]| smaller[&[before, digit]]).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_curve_goes_from_each_point_to_a_neighbour() {
        let mut points: Vec<[u32; 3]> = (0..512).map(|at| [at % 8, at / 8 % 8, at / 64]).collect();
        points.sort_by_key(|point| super::index(point.map(|part| part << 18)));
        assert!(
            points
                .windows(2)
                .all(|pair| (0..3).map(|axis| pair[0][axis].abs_diff(pair[1][axis])).sum::<u32>()
                    == 1)
        );
    }
}
