//! Which batches use which runs of vertices, so that faces are matched while later cells are unread.
//!
//! A face belongs to the region of its least corner. Once every batch that uses a region is
//! done, all its faces are in. In a mesh whose numbering follows its shape, few regions are open
//! at a time, and nothing spills.

use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::{AcqRel, Relaxed};
use std::sync::atomic::{AtomicU64, AtomicUsize};

use super::grouping::bucket_len;
use super::workers::Workers;
use super::zone_mesh::ZoneMesh;
use crate::read::Elements;

/// Regions are sized so that the connectivity names the vertices of each about this often.
const USES_A_REGION: u64 = 1 << 15;
/// If batches use more regions than this on average, the numbering is too scattered for regions to help.
const REGIONS_A_BATCH: usize = 256;
/// About what each thread keeps for a region. The exchange keeps twice that.
const BYTES_A_REGION: usize = 32;
/// Numbers take turns among this many counts of their region, so that none waits for the one before.
const COUNTS_A_REGION: usize = 8;
/// A smaller mesh gains less than the survey costs.
const LEAST_REGIONS: u64 = 8;
const MOST_REGIONS_FOR_EACH_BATCH: u64 = 4;

/// Divides the vertices into regions of `1 << shift` consecutive numbers.
#[derive(Clone, Copy)]
pub(super) struct RegionMap {
    shift: u32,
    last: u64,
}

impl RegionMap {
    /// The region of a vertex. A number that is no vertex gets the last region.
    #[inline]
    pub fn region(self, number: i64) -> usize {
        ((number as u64).wrapping_sub(1) >> self.shift).min(self.last) as usize
    }

    pub fn len(self) -> usize {
        self.last as usize + 1
    }
}

pub(super) struct Regions {
    pub map: RegionMap,
    /// For each batch, the regions that it uses, in ascending order.
    used: Vec<Vec<usize>>,
    /// For each region, how many of its batches are not done yet.
    awaited: Vec<AtomicUsize>,
}

impl Regions {
    /// Reads all the connectivity. Returns `None` if it is too scattered, too uneven or too large.
    pub fn survey(workers: &Workers<'_>, mesh: &ZoneMesh<'_>) -> Option<Self> {
        let stored = mesh.numbering.sections.iter().filter_map(|section| section.stored);
        let wanted = stored.fold(1, u64::saturating_add).div_ceil(USES_A_REGION);
        if wanted < LEAST_REGIONS {
            return None;
        }
        let wanted = wanted.min(MOST_REGIONS_FOR_EACH_BATCH * mesh.batches.len() as u64).max(1);
        let shift = (mesh.vertex_count / wanted).max(1).ilog2();
        let map = RegionMap { shift, last: mesh.vertex_count >> shift };
        let allowed = workers.resources.memory as usize / 8;
        let threads = workers.resources.threads;
        let spare = allowed.checked_sub(map.len() * BYTES_A_REGION * (2 + threads))?;
        let used = vec![OnceLock::new(); mesh.batches.len()];
        let uses: Vec<AtomicU64> = (0..map.len()).map(|_| 0.into()).collect();
        let room = AtomicUsize::new((REGIONS_A_BATCH * used.len()).min(spare / size_of::<usize>()));
        workers.run_jobs(used.len(), |reader, jobs, _| {
            let mut elements = Elements::default();
            let mut counts = vec![[0; COUNTS_A_REGION]; map.len()];
            for job in jobs {
                // The pass that follows reports a failure.
                if mesh.batches.get(job).read(reader, &mut elements).is_err() {
                    return;
                }
                let regions = count_uses(elements.vertices(), map, &mut counts);
                for &region in &regions {
                    let counts = std::mem::take(&mut counts[region]);
                    uses[region].fetch_add(counts.into_iter().map(u64::from).sum(), Relaxed);
                }
                let spend = |room: usize| room.checked_sub(regions.len());
                if room.fetch_update(Relaxed, Relaxed, spend).is_err() {
                    return;
                }
                used[job].get_or_init(|| regions);
            }
        });
        let used: Vec<_> = used.into_iter().map(OnceLock::into_inner).collect::<Option<_>>()?;
        // Each use of a vertex gives its region one record on average, and five at most.
        let fits = |uses: AtomicU64| uses.into_inner() <= bucket_len(workers.resources) / 2;
        uses.into_iter().all(fits).then(|| Self::new(map, used))
    }

    /// For batches that each use a few runs of vertices, which count from 0 and ascend.
    pub fn of_runs(vertex_count: u64, batches: impl Iterator<Item = Vec<Range<u64>>>) -> Self {
        /// A structured cell has eight corners, so each vertex is used that often.
        const SHIFT: u32 = (USES_A_REGION / 8).ilog2();
        let map = RegionMap { shift: SHIFT, last: vertex_count >> SHIFT };
        let regions = |runs: Vec<Range<u64>>| {
            let of_run =
                |run: &Range<u64>| map.region(run.start as i64 + 1)..=map.region(run.end as i64);
            let mut regions: Vec<usize> = runs.iter().flat_map(of_run).collect();
            regions.dedup();
            regions
        };
        Self::new(map, batches.map(regions).collect())
    }

    fn new(map: RegionMap, used: Vec<Vec<usize>>) -> Self {
        let mut awaited: Vec<AtomicUsize> = (0..map.len()).map(|_| 0.into()).collect();
        used.iter().flatten().for_each(|&region| *awaited[region].get_mut() += 1);
        Self { map, used, awaited }
    }

    /// The same regions, with no batch done.
    pub fn anew(&self) -> Self {
        Self::new(self.map, self.used.clone())
    }

    pub fn used_by(&self, batch: usize) -> &[usize] {
        &self.used[batch]
    }

    /// Notes that a batch's faces are stored, and yields the regions that waited only for it.
    pub fn completed_by(&self, batch: usize) -> impl Iterator<Item = usize> {
        let was_last = |region: &usize| self.awaited[*region].fetch_sub(1, AcqRel) == 1;
        self.used[batch].iter().copied().filter(was_last)
    }
}

/// Adds to `counts`, which start at zero, and returns the regions that have any, in order.
fn count_uses(
    numbers: &[i64],
    map: RegionMap,
    counts: &mut [[u32; COUNTS_A_REGION]],
) -> Vec<usize> {
    let mut regions = Vec::new();
    let mut count = |turn: usize, number: i64| {
        let region = map.region(number);
        let count = &mut counts[region][turn];
        if *count == 0 {
            regions.push(region);
        }
        *count = count.wrapping_add(1);
    };
    let (rows, rest) = numbers.as_chunks::<COUNTS_A_REGION>();
    for row in rows {
        for (turn, &number) in row.iter().enumerate() {
            count(turn, number);
        }
    }
    rest.iter().for_each(|&number| count(0, number));
    regions.sort_unstable();
    regions.dedup();
    regions.shrink_to_fit();
    regions
}
