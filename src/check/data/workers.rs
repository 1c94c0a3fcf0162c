//! The ranks and threads that share the work, and what they may use.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use parking_lot::Mutex;

use super::budget::MemoryBudget;
use crate::check::findings::Findings;
use crate::check::quality::ZoneQuality;
use crate::check::settings::LEAST_MEMORY;
use crate::check::{Extras, Level, Settings};
use crate::comm::{Serial, Team};
use crate::error::Result;
use crate::file::SharedFile;
use crate::plan::even;
use crate::read::Reader;
use crate::storage::interruption;

const DEFAULT_MEMORY: u64 = 512 << 20;
const MEMORY_A_THREAD: u64 = 64 << 20;

/// A reader for this thread alone, on the same tree.
pub(in crate::check) fn reader_alone(file: &SharedFile) -> Reader {
    Reader::new(file.open(&Team::of(&Serial).expect("one process needs no connection")))
}

/// What all threads of one process share.
pub(super) struct Resources<'a> {
    pub level: Level,
    pub extras: Extras,
    pub memory: u64,
    pub threads: usize,
    pub budget: MemoryBudget,
    /// Tells the progress bar how many more values were read.
    pub advance: &'a (dyn Fn(u64) + Sync),
    file: SharedFile,
    found: Mutex<Findings>,
    /// By the path of the zone.
    measured: Mutex<BTreeMap<String, ZoneQuality>>,
}

impl<'a> Resources<'a> {
    /// Collective.
    pub fn new(
        team: &Team,
        file: SharedFile,
        settings: &Settings,
        extras: Extras,
        advance: &'a (dyn Fn(u64) + Sync),
    ) -> Result<Self> {
        let cores = rayon::current_num_threads() as u64;
        // The number of collective passes depends on the memory, so all ranks use that of rank 0.
        let memory = team.broadcast_from(0, || {
            settings.memory.unwrap_or(DEFAULT_MEMORY.max(cores * MEMORY_A_THREAD))
        });
        let threads = (memory / MEMORY_A_THREAD).clamp(1, cores);
        // Records may take three quarters of what the threads' own buffers leave.
        let for_records = memory.saturating_sub(threads * LEAST_MEMORY) / 4 * 3;
        let budget = MemoryBudget::new(settings.scratch.clone(), for_records)?;
        Ok(Self {
            level: settings.level,
            extras,
            memory,
            threads: threads as usize,
            budget,
            advance,
            file,
            found: Mutex::default(),
            measured: Mutex::default(),
        })
    }

    pub fn reader(&self) -> Reader {
        reader_alone(&self.file)
    }

    /// Empty findings, to fill and then to record.
    pub fn findings(&self) -> Findings {
        Findings::with_marks(self.extras.most_marks)
    }

    pub fn record_quality(&self, zone: ZoneQuality) {
        self.measured.lock().insert(zone.path.clone(), zone);
    }

    pub fn record(&self, found: Findings) {
        self.found.lock().merge(found);
    }

    pub fn finish(self) -> Result<(Findings, BTreeMap<String, ZoneQuality>)> {
        self.budget.finish().map(|()| (self.found.into_inner(), self.measured.into_inner()))
    }
}

/// The ranks and threads that check one thing together.
pub(super) struct Workers<'a> {
    pub resources: &'a Resources<'a>,
    pub team: &'a Team,
    threads: usize,
}

/// The numbers of the jobs that one thread is to do.
pub(super) type Jobs<'j> = &'j mut dyn Iterator<Item = usize>;

impl<'a> Workers<'a> {
    pub fn all(resources: &'a Resources<'a>, team: &'a Team) -> Self {
        Self { resources, team, threads: resources.threads }
    }

    /// This thread alone, for a small zone. The other threads check other zones meanwhile.
    pub fn one_thread(resources: &'a Resources<'a>, alone: &'a Team) -> Self {
        Self { resources, team: alone, threads: 1 }
    }

    pub fn threads(&self) -> usize {
        self.threads
    }

    /// Gives each rank a run of consecutive jobs, which its threads take one by one.
    ///
    /// `work` runs once on each thread, with a reader of its own on the same tree.
    pub fn run_jobs(&self, jobs: usize, work: impl Fn(&Reader, Jobs<'_>, &mut Findings) + Sync) {
        let own = even(jobs as u64, self.team.rank(), self.team.size());
        self.on_threads(own.start as usize..own.end as usize, 1, work);
    }

    /// Like `run_jobs`, but job `j` runs on rank `j` modulo the number of ranks, which owns bucket `j`.
    pub fn run_on_owners(
        &self,
        jobs: usize,
        work: impl Fn(&Reader, Jobs<'_>, &mut Findings) + Sync,
    ) {
        self.on_threads(self.team.rank()..jobs, self.team.size(), work);
    }

    fn on_threads(
        &self,
        jobs: std::ops::Range<usize>,
        step: usize,
        work: impl Fn(&Reader, Jobs<'_>, &mut Findings) + Sync,
    ) {
        let resources = self.resources;
        let next = AtomicUsize::new(jobs.start);
        let worker = || {
            let mut found = resources.findings();
            let take_next = || Some(next.fetch_add(step, Relaxed)).filter(|job| *job < jobs.end);
            work(&resources.reader(), &mut std::iter::from_fn(take_next), &mut found);
            resources.record(found);
        };
        match self.threads.min(jobs.len().div_ceil(step)) {
            0 => {}
            1 => worker(),
            // The caller works too, since only its thread may be able to notice an interruption.
            threads => rayon::in_place_scope(|scope| {
                for _ in 1..threads {
                    let of_caller = interruption::current();
                    scope.spawn(|_| interruption::interruptible(of_caller, worker));
                }
                worker();
            }),
        }
    }

    /// Records findings that every rank could make. Only rank 0 does, so that they count once.
    pub fn report_once(&self, record: impl FnOnce(&mut Findings)) {
        let mut found = self.resources.findings();
        if self.team.is_root() {
            record(&mut found);
        }
        self.resources.record(found);
    }

    /// The sum over the ranks. Collective.
    pub fn total(&self, own: u64) -> u64 {
        let mut sum = [own];
        self.team.sum(&mut sum);
        sum[0]
    }
}
