//! Cuts the cells into runs of equal weight along a Hilbert curve.

use std::collections::BTreeMap;

use bytemuck::{Pod, Zeroable};

use super::agreement::on_any_rank;
use super::file_elements::FileCells;
use super::homes::Homes;
use crate::comm::{Route, Team};
use crate::plan::holder;

/// The bits of a lattice coordinate. Three of them fit one `u64`.
const BITS: u32 = 21;
const LARGEST_COORDINATE: u64 = (1 << BITS) - 1;
/// How many corners a rank looks up at a time.
const CORNERS_PER_ROUND: usize = 1 << 19;
/// Keys are sorted digit by digit, from the top. The first digit is longer than the others.
const FIRST_DIGIT_BITS: u32 = 12;
const DIGIT_BITS: u32 = 8;
/// The most ranks that send parts of one bucket to the same rank.
const MOST_SENDERS: usize = 64;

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

/// Vertices, rounded to a lattice over the zone's bounding box.
struct Lattice {
    /// Each vertex's coordinates, packed with [`BITS`] for each axis.
    points: Vec<u64>,
    /// The number of those axes. An axis along which the zone is flat is left out.
    axes: usize,
}

impl Lattice {
    /// Collective.
    fn new(team: &Team, coordinates: &[f64], axes: usize) -> Self {
        // Ranks can reduce only integers. This map keeps the order of finite reals, and is its own inverse.
        let ordered = |bits: i64| bits ^ ((bits >> 63) & i64::MAX);
        // The largest coordinate along each axis, and then the largest negated one.
        let mut maxima = vec![ordered(f64::MIN.to_bits() as i64); 2 * axes];
        for point in coordinates.chunks_exact(axes) {
            for (axis, value) in point.iter().enumerate().filter(|(_, value)| value.is_finite()) {
                maxima[axis] = maxima[axis].max(ordered(value.to_bits() as i64));
                maxima[axes + axis] = maxima[axes + axis].max(ordered((-value).to_bits() as i64));
            }
        }
        team.max(&mut maxima);
        let maximum = |position: usize| f64::from_bits(ordered(maxima[position]) as u64);
        let lowest = |axis: usize| -maximum(axes + axis);
        let extent = |axis: usize| maximum(axis) - lowest(axis);
        let scale = LARGEST_COORDINATE as f64 / (0..axes).map(extent).fold(0.0, f64::max);
        let kept_axes: Vec<usize> = (0..axes).filter(|&axis| extent(axis) * scale >= 1.0).collect();
        let pack = |point: &[f64]| {
            kept_axes.iter().fold(0, |packed, &axis| {
                let rounded = ((point[axis] - lowest(axis)) * scale) as u64;
                packed << BITS | rounded.min(LARGEST_COORDINATE)
            })
        };
        Self { points: coordinates.chunks_exact(axes).map(pack).collect(), axes: kept_axes.len() }
    }

    /// Where along the curve the mean of these packed points lies.
    fn key_of_mean(&self, points: &[u64]) -> u64 {
        let mean = |axis: u32| {
            let sum: u64 =
                points.iter().map(|packed| packed >> (axis * BITS) & LARGEST_COORDINATE).sum();
            (sum / points.len().max(1) as u64) as u32
        };
        match self.axes {
            3 => index([mean(2), mean(1), mean(0)]),
            2 => index([mean(1), mean(0)]),
            _ => index([mean(0)]),
        }
    }
}

/// Where along the curve the mean of each cell's corners lies. Collective.
pub(super) fn keys(
    team: &Team,
    read: &FileCells,
    coordinates: &[f64],
    axes: usize,
    vertex_count: u64,
) -> Vec<u64> {
    let lattice = Lattice::new(team, coordinates, axes);
    let cells = &read.cells;
    let starts = &cells.offsets()[..cells.len()];
    let mut keys = Vec::with_capacity(cells.len());
    while on_any_rank(team, keys.len() < cells.len()) {
        let limit = cells.offsets()[keys.len()] + CORNERS_PER_ROUND;
        let round = keys.len()..starts.partition_point(|&start| start < limit);
        let corners: Vec<u64> =
            round.clone().flat_map(|cell| cells.at(cell).corners()).map(|&id| id as u64).collect();
        let points = Homes::of(team, &corners, vertex_count).fetch(team, 1, &lattice.points);
        let mut rest = &points[..];
        for cell in round {
            let (of_cell, after) = rest.split_at(cells.at(cell).corners().len());
            keys.push(lattice.key_of_mean(of_cell));
            rest = after;
        }
    }
    keys
}

/// The cells of all ranks whose keys start alike.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
struct Bucket {
    /// The weight of all cells before them on the curve.
    before: u64,
    weight: u64,
    count: u64,
}

/// A cell whose bucket spans several ranks, so that it has no rank yet.
#[derive(Clone, Copy)]
struct Undecided {
    /// The `before` of its bucket, which tells that bucket from all others.
    bucket: u64,
    cell: u32,
}

/// One rank's cells in a bucket that have the same next digit.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct BucketPart {
    /// The `before` of the bucket.
    bucket: u64,
    digit: u64,
    weight: u64,
    count: u64,
}

/// The rank of each cell. Weights are positive, and ties of keys are broken by id. Collective.
///
/// No rank learns where the other ranks' runs start. Keys are sorted into buckets by their first
/// digit, and a bucket that two ranks must share is split by the next, at the rank where it begins.
pub(super) fn ranks(
    team: &Team,
    read: &FileCells,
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
    for cell in 0..keys.len() {
        let [bucket_weight, count] = &mut sums[first_digit(cell)];
        *bucket_weight += weight(cell);
        *count += 1;
    }
    team.sum(sums.as_flattened_mut());
    let mut total = 0;
    let mut buckets = Vec::with_capacity(sums.len());
    for [weight, count] in sums {
        buckets.push(Bucket { before: total, weight, count });
        total += weight;
    }
    let rank_at = |position: u64| holder(total, team.size(), position);
    let only_rank_of = |Bucket { before, weight, count }: Bucket| {
        let has_one_rank = count == 1 || rank_at(before) == rank_at(before + weight - 1);
        has_one_rank.then(|| rank_at(before + weight / 2) as u32)
    };

    let mut ranks = vec![0; keys.len()];
    let mut undecided = Vec::new();
    for cell in 0..keys.len() {
        let bucket = buckets[first_digit(cell)];
        match only_rank_of(bucket) {
            Some(rank) => ranks[cell] = rank,
            None => undecided.push(Undecided { bucket: bucket.before, cell: cell as u32 }),
        }
    }
    undecided.sort_unstable_by_key(|entry| whole_key(entry.cell));
    for known_bits in (FIRST_DIGIT_BITS..u128::BITS).step_by(DIGIT_BITS as usize) {
        if !on_any_rank(team, !undecided.is_empty()) {
            break;
        }
        let digit = |cell: u32| (whole_key(cell) << known_bits >> (u128::BITS - DIGIT_BITS)) as u64;
        let groups: Vec<&[Undecided]> = undecided
            .chunk_by(|a, b| a.bucket == b.bucket && digit(a.cell) == digit(b.cell))
            .collect();
        let part_of = |group: &&[Undecided]| BucketPart {
            bucket: group[0].bucket,
            digit: digit(group[0].cell),
            weight: group.iter().map(|entry| weight(entry.cell as usize)).sum(),
            count: group.len() as u64,
        };
        let parts: Vec<BucketPart> = groups.iter().map(part_of).collect();
        let smaller_buckets = split_together(team, &parts, &rank_at, MOST_SENDERS);
        let mut still_undecided = Vec::new();
        for (group, bucket) in groups.iter().zip(smaller_buckets) {
            let cells = group.iter().map(|entry| entry.cell);
            match only_rank_of(bucket) {
                Some(rank) => cells.for_each(|cell| ranks[cell as usize] = rank),
                None => still_undecided
                    .extend(cells.map(|cell| Undecided { bucket: bucket.before, cell })),
            }
        }
        undecided = still_undecided;
    }
    ranks
}

/// The smaller bucket of each part, as the rank at the start of its bucket finds it. Collective.
///
/// A finely meshed body puts cells of all ranks in one bucket. So the parts are first added up
/// within each `group` of so many ranks, and then within ever larger groups.
fn split_together(
    team: &Team,
    parts: &[BucketPart],
    rank_at: &impl Fn(u64) -> usize,
    group: usize,
) -> Vec<Bucket> {
    let first = team.rank() / group * group;
    let members = group.min(team.size() - first);
    let route = Route::to(team, parts.iter().map(|part| first + rank_at(part.bucket) % members));
    let arrived = route.forward(team, 1, parts);
    if group >= team.size() {
        return route.backward(team, 1, &split(&arrived));
    }
    let key = |part: &BucketPart| (part.bucket, part.digit);
    let mut sums = arrived.clone();
    sums.sort_unstable_by_key(key);
    sums.dedup_by(|part, sum| {
        let is_same = key(part) == key(sum);
        if is_same {
            sum.weight += part.weight;
            sum.count += part.count;
        }
        is_same
    });
    let buckets = split_together(team, &sums, rank_at, group * MOST_SENDERS);
    let bucket_of = |part: &BucketPart| buckets[sums.partition_point(|sum| key(sum) < key(part))];
    route.backward(team, 1, &arrived.iter().map(bucket_of).collect::<Vec<_>>())
}

/// Adds up the parts of all ranks into smaller buckets, and returns the bucket of each part.
fn split(parts: &[BucketPart]) -> Vec<Bucket> {
    let mut smaller = BTreeMap::<(u64, u64), Bucket>::new();
    for part in parts {
        let bucket = smaller.entry((part.bucket, part.digit)).or_default();
        bucket.weight += part.weight;
        bucket.count += part.count;
    }
    let mut reached = 0;
    for (&(start, _), bucket) in &mut smaller {
        bucket.before = start.max(reached);
        reached = bucket.before + bucket.weight;
    }
    parts.iter().map(|part| smaller[&(part.bucket, part.digit)]).collect()
}

/// The position along the curve of a point in the unit cube.
#[cfg(feature = "cli")]
pub(crate) fn hilbert_key(point: [f64; 3]) -> u64 {
    index(point.map(|part| (part.clamp(0.0, 1.0) * LARGEST_COORDINATE as f64) as u32))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_curve_goes_from_each_point_to_a_neighbour() {
        let mut points: Vec<[u32; 3]> = (0..512).map(|at| [at % 8, at / 8 % 8, at / 64]).collect();
        points.sort_by_key(|point| index(point.map(|part| part << 18)));
        assert!(
            points
                .windows(2)
                .all(|pair| (0..3).map(|axis| pair[0][axis].abs_diff(pair[1][axis])).sum::<u32>()
                    == 1)
        );
    }

    #[test]
    fn no_rank_hears_from_all_that_have_cells_in_one_bucket() {
        const RANKS: usize = 500;
        let parts_of = |rank: usize| {
            let part =
                |bucket: u64| BucketPart { bucket, digit: rank as u64 % 7, weight: 3, count: 1 };
            [0, 4_990].map(part)
        };
        let all: Vec<BucketPart> = (0..RANKS).flat_map(parts_of).collect();
        let expected = split(&all);
        let ranks = crate::comm::simulated::on_placed_ranks(&[0; RANKS], |team| {
            split_together(team, &parts_of(team.rank()), &|start| start as usize / 10, MOST_SENDERS)
        });
        let found: Vec<Bucket> = ranks.iter().flat_map(|(buckets, _)| buckets.clone()).collect();
        assert_eq!(
            bytemuck::cast_slice::<_, u64>(&found),
            bytemuck::cast_slice::<_, u64>(&expected)
        );
        assert!(ranks.iter().all(|(_, cost)| cost.messages < RANKS as u64));
    }
}
