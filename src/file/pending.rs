//! Commits that go on in the background after their file was closed.
//!
//! Each rank's thread writes its own bytes. Publishing needs the ranks to agree, so another thread
//! does it where MPI allows that, and otherwise the program's next call on the same ranks.

use std::cell::Cell;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use parking_lot::{Condvar, Mutex};

use super::ending;
use super::request::{self, RequestListener};
use super::target::{Afterwards, Target};
use crate::comm::Team;
use crate::error::{Error, Result};
use crate::format::{Follow, scan};
use crate::options::Options;
use crate::storage::final_name;

/// What rank 0 does once the commit is published.
pub(crate) struct Sequel {
    /// The file that it changes.
    pub path: PathBuf,
    pub run: Box<dyn FnOnce() + Send>,
}

/// The commits that are not finished, or whose failure the program has not been told of. In order.
static PENDING: Mutex<Vec<Arc<Pending>>> = Mutex::new(Vec::new());

thread_local! {
    /// A sequel opens files, and must not wait for the commit that it belongs to.
    static IS_IN_SEQUEL: Cell<bool> = const { Cell::new(false) };
}

pub(crate) struct Pending {
    pub(super) team: Team,
    path: PathBuf,
    sequel_path: Option<PathBuf>,
    finishes_by_itself: bool,
    /// Whether this rank has seen the commit published, before the ranks could agree on that.
    was_seen: AtomicBool,
    work: Mutex<Option<Work>>,
    outcome: Mutex<Option<Result<()>>>,
    finished: Condvar,
}

struct Work {
    target: Arc<Target>,
    sequel: Arc<Mutex<Option<Sequel>>>,
    listener: Option<RequestListener>,
}

pub(super) fn run_sequel(sequel: Option<Sequel>) {
    let was_in_sequel = IS_IN_SEQUEL.replace(true);
    sequel.into_iter().for_each(|sequel| (sequel.run)());
    IS_IN_SEQUEL.set(was_in_sequel);
}

pub(super) fn all() -> Vec<Arc<Pending>> {
    if IS_IN_SEQUEL.get() { Vec::new() } else { PENDING.lock().clone() }
}

impl Pending {
    /// Takes over a commit whose every byte is with the ranks' threads. Collective.
    pub(super) fn start(target: Arc<Target>, sequel: Option<Sequel>) -> Arc<Self> {
        let team = target.team.clone();
        ending::finish_commits_at_the_end();
        let other_team = team.for_other_thread();
        // An abort must leave the file for recovery.
        team.watch().unguard_temporary();
        let sequel_path = sequel.as_ref().map(|sequel| sequel.path.clone());
        let sequel = Arc::new(Mutex::new(if team.is_root() { sequel } else { None }));
        let needs_listener = other_team.is_none() && team.is_root();
        let listener = needs_listener.then(|| RequestListener::start(&target, &sequel)).flatten();
        // A file may link to an earlier one, and two threads must not use one communicator at once.
        let earlier = all().into_iter().rfind(|other| other.team.has_same_ranks_as(&team));
        let pending = Arc::new(Self {
            path: target.path.clone(),
            sequel_path,
            was_seen: false.into(),
            finishes_by_itself: other_team.is_some(),
            work: Mutex::new(Some(Work { target: target.clone(), sequel, listener })),
            outcome: Mutex::default(),
            finished: Condvar::new(),
            team,
        });
        PENDING.lock().push(pending.clone());
        if let Some(other_team) = other_team {
            let own = pending.clone();
            let finish = move || {
                let _ = earlier.as_ref().map(|earlier| earlier.outcome());
                let _ = target.file.wait_patiently();
                own.finish(&other_team);
            };
            let thread = std::thread::Builder::new().name("parcgns-commit".into());
            if thread.spawn(finish.clone()).is_err() {
                finish();
            }
        }
        pending
    }

    /// Collective over `team`.
    fn finish(&self, team: &Team) {
        let Some(Work { target, sequel, listener }) = self.work.lock().take() else { return };
        drop(listener);
        let outcome = target.finish(team, Afterwards::Close).map(drop).map_err(lost);
        target.release();
        let sequel = sequel.lock().take();
        if outcome.is_ok() {
            run_sequel(sequel);
        }
        // No rank goes on before rank 0 has let go of the file.
        team.max(&mut [0]);
        *self.outcome.lock() = Some(outcome);
        self.finished.notify_all();
    }

    fn outcome(&self) -> Result<()> {
        let mut outcome = self.outcome.lock();
        self.finished.wait_while(&mut outcome, |outcome| outcome.is_none());
        outcome.clone().unwrap_or(Ok(()))
    }

    fn target(&self) -> Option<Arc<Target>> {
        self.work.lock().as_ref().map(|work| work.target.clone())
    }

    /// Returns the outcome, which from then on no other call has to report.
    fn report(&self) -> Result<()> {
        let outcome = self.outcome();
        PENDING.lock().retain(|other| !std::ptr::eq(&**other, self));
        outcome.map_err(Error::remembered)
    }

    /// The unfinished commits of the same ranks that are published before this one, and then this one.
    fn with_earlier(self: &Arc<Self>) -> Vec<Arc<Self>> {
        let mut list = all();
        list.truncate(list.iter().position(|other| Arc::ptr_eq(other, self)).unwrap_or(0));
        list.retain(|other| other.team.has_same_ranks_as(&self.team));
        list.push(self.clone());
        list
    }

    /// Collective.
    pub fn wait(self: &Arc<Self>) -> Result<()> {
        for pending in self.with_earlier() {
            if !pending.finishes_by_itself && pending.target().is_some() {
                pending
                    .team
                    .agree(&format!("wait for the commit of {}", pending.path.display()), Ok(()))?;
                pending.finish(&pending.team);
            }
        }
        self.report()
    }

    /// Whether the commit is published. It does not wait for any rank's writes. Collective.
    pub fn poll(self: &Arc<Self>) -> Result<bool> {
        let is_busy = self.with_earlier().iter().any(|pending| match pending.finishes_by_itself {
            true => pending.outcome.lock().is_none(),
            false => pending.target().is_some_and(|target| !target.file.is_idle()),
        });
        let call = format!("ask about the commit of {}", self.path.display());
        let ((), [any_is_busy, ..]) =
            self.team.agree_on_maxima(&call, Ok(((), [is_busy.into(), 0, 0, 0, 0])))?;
        if any_is_busy > 0 { Ok(false) } else { self.wait().map(|()| true) }
    }

    /// Waits without the other ranks' calls. The commit remains pending for those.
    pub(super) fn wait_alone(&self) -> Result<()> {
        match self.target() {
            _ if self.team.size() == 1 => self.report(),
            _ if self.was_seen.load(Relaxed) => Ok(()),
            Some(target) if !self.finishes_by_itself => {
                request::wait_for_publication(&target).map_err(lost)?;
                self.was_seen.store(true, Relaxed);
                Ok(())
            }
            _ => self.outcome(),
        }
    }

    /// Whether all its ranks take part in a call of `team`, and can finish the commit there.
    fn can_finish_with(&self, team: &Team) -> bool {
        self.team.has_same_ranks_as(team)
            || (!self.finishes_by_itself && self.team.is_congruent_with(team))
    }

    fn changes(&self, path: &Path) -> bool {
        self.path == path || self.sequel_path.as_deref() == Some(path)
    }
}

fn lost(error: Error) -> Error {
    error.followed_by(format_args!("the commit in the background has failed"))
}

/// What a program is about to use.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Reach {
    File,
    FileAndLinks,
}

/// How many of these commits must be published before the file is used.
fn needed(commits: &[Arc<Pending>], team: &Team, path: &Path, reach: Reach) -> usize {
    let Ok(path) = final_name(path) else { return 0 };
    let has_links = || {
        let Ok(scanned) =
            scan(&path, team.watch(), Follow::LinksWithinTheFile, &Options::default())
        else {
            return false;
        };
        let tree = &scanned.tree;
        tree.own_nodes()
            .into_iter()
            .any(|node| tree.link(node).is_some_and(|link| link.file().is_some()))
    };
    let own = commits.iter().rposition(|pending| pending.changes(&path)).map_or(0, |last| last + 1);
    // A file that is about to change may have links by then.
    let may_link = reach == Reach::FileAndLinks && own < commits.len() && (own > 0 || has_links());
    if may_link { commits.len() } else { own }
}

/// Waits for the commits that this use of a file needs, and that other ranks than those of `team` have begun. Local.
pub(crate) fn wait_for_other_ranks(team: &Team, path: &Path, reach: Reach) -> Result<()> {
    let mut others = all();
    others.retain(|pending| !pending.can_finish_with(team));
    if others.is_empty() {
        return Ok(());
    }
    others[..needed(&others, team, path, reach)].iter().try_for_each(|pending| pending.wait_alone())
}

/// Finishes the commits of these ranks that are ready, and waits for those that this use of a file needs. Collective.
pub(crate) fn catch_up(team: &Team, path: &Path, reach: Reach) -> Result<()> {
    let mut own = all();
    own.retain(|pending| pending.can_finish_with(team));
    if own.is_empty() {
        return Ok(());
    }
    let (needed, others) = own.split_at(team.broadcast_from(0, || needed(&own, team, path, reach)));
    needed.iter().try_for_each(Pending::wait)?;
    others.iter().try_for_each(|pending| pending.poll().map(drop))
}

/// Waits for every commit of this process, and returns the first failure. Collective over their ranks.
#[cfg(feature = "c-library")]
pub(crate) fn wait_for_commits() -> Result<()> {
    all().iter().map(|pending| pending.wait()).fold(Ok(()), Result::and)
}

/// Whether every commit of this process is published. Collective over their ranks.
#[cfg(feature = "c-library")]
pub(crate) fn poll_commits() -> Result<bool> {
    all().iter().try_fold(true, |are_done, pending| Ok(pending.poll()? && are_done))
}
