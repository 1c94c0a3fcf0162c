//! Which pieces use which runs of vertices, so that faces are matched while later cells are unread.
//!
//! A face belongs to the region of its least corner. Once every piece that uses a region is
//! done, all its faces are in. In a mesh whose numbering follows its shape, few regions are open
//! at a time, and nothing spills.

use std::sync::OnceLock;
use std::sync::atomic::Ordering::{AcqRel, Relaxed};
use std::sync::atomic::{AtomicU64, AtomicUsize};

use super::crew::Crew;
use super::grouping::bucket_len;
use super::mesh::Mesh;
use crate::read::Elements;

/// How often a region's vertices are named, at most, if they are all named equally often.
const USES_A_REGION: u64 = 1 << 16;
/// With more than this on average, a piece has too few faces for each to be worth a block.
const REGIONS_A_PIECE: usize = 256;
/// What each thread keeps for a region. The exchange keeps twice that.
const BYTES_A_REGION: usize = 32;
/// A smaller mesh gains less than the survey costs.
const LEAST_REGIONS: u64 = 4;

#[derive(Clone, Copy)]
pub(super) struct Division {
    shift: u32,
    last: u64,
}

impl Division {
    /// A number that is no vertex gets the last.
    #[inline]
    pub fn region(self, number: i64) -> usize {
        ((number as u64).wrapping_sub(1) >> self.shift).min(self.last) as usize
    }

    pub fn len(self) -> usize {
        self.last as usize + 1
    }
}

pub(super) struct Regions {
    pub division: Division,
    /// For each piece, in order.
    used: Vec<Vec<usize>>,
    /// For each region, its pieces that are not done.
    awaited: Vec<AtomicUsize>,
}

impl Regions {
    /// Reads the connectivity, unless it proves too scattered, too uneven or too large for this.
    pub fn survey(crew: &Crew<'_>, mesh: &Mesh<'_>) -> Option<Self> {
        let stored = mesh.numbering.sections.iter().filter_map(|section| section.stored);
        let wanted = stored.fold(1, u64::saturating_add).div_ceil(USES_A_REGION);
        if wanted < LEAST_REGIONS {
            return None;
        }
        let wanted = wanted.min(LEAST_REGIONS * mesh.pieces.len() as u64).max(1);
        let shift = (mesh.vertex_count / wanted).max(1).ilog2();
        let division = Division { shift, last: mesh.vertex_count >> shift };
        let (allowed, threads) = (crew.means.memory as usize / 8, crew.means.threads);
        let spare = allowed.checked_sub(division.len() * BYTES_A_REGION * (2 + threads))?;
        let used = vec![OnceLock::new(); mesh.pieces.len()];
        let uses: Vec<AtomicU64> = (0..division.len()).map(|_| 0.into()).collect();
        let room = AtomicUsize::new((REGIONS_A_PIECE * used.len()).min(spare / size_of::<usize>()));
        crew.share_out(used.len(), |own, jobs, _| {
            let (mut elements, mut counts) = (Elements::default(), vec![0; division.len()]);
            for job in jobs {
                // The pass that follows reports a failure.
                if mesh.pieces[job].read(own, &mut elements).is_err() {
                    return;
                }
                let regions = count_uses(elements.vertices(), division, &mut counts);
                for &region in &regions {
                    uses[region].fetch_add(std::mem::take(&mut counts[region]), Relaxed);
                }
                let spend = |room: usize| room.checked_sub(regions.len());
                if room.fetch_update(Relaxed, Relaxed, spend).is_err() {
                    return;
                }
                used[job].get_or_init(|| regions);
            }
        });
        let used: Vec<_> = used.into_iter().map(OnceLock::into_inner).collect::<Option<_>>()?;
        let mut awaited: Vec<AtomicUsize> = uses.iter().map(|_| 0.into()).collect();
        used.iter().flatten().for_each(|&region| *awaited[region].get_mut() += 1);
        // One use is the least corner of at most five records, and of one on average.
        let fits = |uses: AtomicU64| uses.into_inner() <= bucket_len(crew.means) / 2;
        uses.into_iter().all(fits).then_some(Self { division, used, awaited })
    }

    pub fn used_by(&self, piece: usize) -> &[usize] {
        &self.used[piece]
    }

    /// Notes that a piece's faces are stored, and yields the regions that waited only for it.
    pub fn completed_by(&self, piece: usize) -> impl Iterator<Item = usize> {
        let was_last = |region: &usize| self.awaited[*region].fetch_sub(1, AcqRel) == 1;
        self.used[piece].iter().copied().filter(was_last)
    }
}

/// Adds to `counts`, which start at zero, and returns the regions that have any, in order.
fn count_uses(numbers: &[i64], division: Division, counts: &mut [u64]) -> Vec<usize> {
    let mut regions = Vec::new();
    for region in numbers.iter().map(|&number| division.region(number)) {
        if counts[region] == 0 {
            regions.push(region);
        }
        counts[region] += 1;
    }
    regions.sort_unstable();
    regions.shrink_to_fit();
    regions
}
