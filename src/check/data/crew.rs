//! The ranks and threads that share a piece of work, and what they may use.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use parking_lot::Mutex;

use super::exchange::Pool;
use crate::check::findings::Tallies;
use crate::check::{LEAST_MEMORY, Level, Rule, Settings};
use crate::comm::{Serial, Team};
use crate::error::Result;
use crate::file::SharedFile;
use crate::plan::even;
use crate::read::Reader;

const DEFAULT_MEMORY: u64 = 512 << 20;
const MEMORY_A_THREAD: u64 = 64 << 20;

/// What all threads of one process share.
pub(super) struct Means<'a> {
    pub level: Level,
    pub memory: u64,
    pub threads: usize,
    pub pool: Pool,
    pub advance: &'a (dyn Fn(u64) + Sync),
    file: SharedFile,
    found: Mutex<Tallies>,
}

impl<'a> Means<'a> {
    /// Collective.
    pub fn new(
        team: &Team,
        file: SharedFile,
        settings: &Settings,
        advance: &'a (dyn Fn(u64) + Sync),
    ) -> Result<Self> {
        let cores = rayon::current_num_threads() as u64;
        // The number of passes follows from it, so all ranks need the same.
        let memory = team.broadcast_from(0, || {
            settings.memory.unwrap_or(DEFAULT_MEMORY.max(cores * MEMORY_A_THREAD))
        });
        let threads = (memory / MEMORY_A_THREAD).clamp(1, cores);
        // Most of what the threads' own buffers leave is for records that would otherwise spill.
        let pool = Pool::new(
            settings.scratch.clone(),
            memory.saturating_sub(threads * LEAST_MEMORY) / 4 * 3,
        )?;
        Ok(Self {
            level: settings.level,
            memory,
            threads: threads as usize,
            pool,
            advance,
            file,
            found: Mutex::default(),
        })
    }

    /// A reader for this thread alone, on the same tree.
    pub fn reader(&self) -> Reader {
        let alone = Team::of(&Serial).expect("one process needs no connection");
        Reader::new(self.file.open(&alone))
    }

    pub fn record(&self, found: Tallies) {
        self.found.lock().absorb(found);
    }

    pub fn finish(self) -> Result<Tallies> {
        self.pool.finish().map(|()| self.found.into_inner())
    }
}

pub(super) struct Crew<'a> {
    pub means: &'a Means<'a>,
    pub team: &'a Team,
    threads: usize,
}

/// The numbers of the jobs that one thread is to do.
pub(super) type Jobs<'j> = &'j mut dyn Iterator<Item = usize>;

impl<'a> Crew<'a> {
    pub fn all(means: &'a Means<'a>, team: &'a Team) -> Self {
        Self { means, team, threads: means.threads }
    }

    /// One thread, while the others do other work.
    pub fn solo(means: &'a Means<'a>, alone: &'a Team) -> Self {
        Self { means, team: alone, threads: 1 }
    }

    pub fn threads(&self) -> usize {
        self.threads
    }

    /// Divides jobs over ranks and threads. Each thread gets a reader of its own on the same tree.
    pub fn share_out(&self, jobs: usize, work: impl Fn(&Reader, Jobs<'_>, &mut Tallies) + Sync) {
        let own = even(jobs as u64, self.team.rank(), self.team.size());
        self.on_threads(own.start as usize..own.end as usize, 1, work);
    }

    /// Like `share_out`, for jobs that belong to the ranks in turn.
    pub fn deal_out(&self, jobs: usize, work: impl Fn(&Reader, Jobs<'_>, &mut Tallies) + Sync) {
        self.on_threads(self.team.rank()..jobs, self.team.size(), work);
    }

    fn on_threads(
        &self,
        jobs: std::ops::Range<usize>,
        step: usize,
        work: impl Fn(&Reader, Jobs<'_>, &mut Tallies) + Sync,
    ) {
        let (means, next) = (self.means, AtomicUsize::new(jobs.start));
        let worker = || {
            let (mut found, mut own) = (
                Tallies::default(),
                std::iter::from_fn(|| {
                    Some(next.fetch_add(step, Relaxed)).filter(|job| *job < jobs.end)
                }),
            );
            work(&means.reader(), &mut own, &mut found);
            means.record(found);
        };
        match self.threads.min(jobs.len().div_ceil(step)) {
            0 => {}
            1 => worker(),
            threads => rayon::scope(|scope| (0..threads).for_each(|_| scope.spawn(|_| worker()))),
        }
    }

    /// Records findings that all ranks have made alike.
    pub fn conclude(&self, record: impl FnOnce(&mut Tallies)) {
        let mut found = Tallies::default();
        if self.team.is_root() {
            record(&mut found);
        }
        self.means.record(found);
    }

    pub fn total(&self, own: u64) -> u64 {
        let mut sum = [own];
        self.team.sum(&mut sum);
        sum[0]
    }
}

impl Tallies {
    /// Records a failed read of the piece that starts at `position`.
    pub(super) fn read<T>(&mut self, rule: Rule, position: u64, outcome: Result<T>) -> Option<T> {
        outcome
            .map_err(|error| {
                self.item(
                    Self::rule_for(rule, &error),
                    error.node().unwrap_or("/"),
                    position,
                    || error.cause().to_owned(),
                )
            })
            .ok()
    }
}
