//! Runs commands and jobs on the cluster's hosts.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::support::*;

pub const MOOSE: &str = "/mnt/moose";
pub const GLUSTER: &str = "/mnt/gluster";
pub const FILE_SYSTEMS: [&str; 2] = [MOOSE, GLUSTER];
/// Each host has a disk of its own there.
pub const LOCAL_DISK: &str = "/mnt/tmp";
pub const HOSTS: [&str; 4] = ["h1", "h2", "h3", "h4"];
/// Three ranks, which leaves h4 to look at the result with an empty cache.
pub const THREE_HOSTS: &str = "h1:1,h2:1,h3:1";
pub const FOUR_HOSTS: &str = "h1:1,h2:1,h3:1,h4:1";

/// The cluster, for one test at a time, since tests break it and count its traffic.
pub struct Cluster {
    _turn: MutexGuard<'static, ()>,
}

fn script(words: &str) -> Run {
    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("scripts/cluster.sh");
    Run::limited(120, 0, script).words(words)
}

impl Cluster {
    pub fn take() -> Option<Self> {
        static TURN: Mutex<()> = Mutex::new(());
        if script("is-up").finish().status != 0 {
            return skipped("cluster", "the cluster is not up; `make test-cluster` starts it");
        }
        Some(Self { _turn: TURN.lock().unwrap_or_else(PoisonError::into_inner) })
    }

    /// Runs a command of `scripts/cluster.sh`.
    pub fn order(&self, words: &str) -> String {
        script(words).succeeds()
    }

    pub fn on(&self, host: &str, program: impl AsRef<OsStr>) -> Run {
        script("on").arg(host).arg(program)
    }

    /// `placement` is mpirun's list of hosts and slots, and may go on with more of its arguments.
    pub fn mpirun(&self, placement: &str) -> Run {
        script("run").words(placement)
    }

    /// Makes a folder with a name that no host has seen.
    pub fn new_folder(&self, file_system: &str) -> PathBuf {
        static COUNT: AtomicUsize = AtomicUsize::new(0);
        let number = COUNT.fetch_add(1, Ordering::Relaxed);
        let folder = Path::new(file_system).join(format!("test-{}-{number}", std::process::id()));
        self.on("h1", "mkdir").arg(&folder).succeeds();
        folder
    }

    /// The packets that the server has received so far.
    pub fn packets(&self) -> u64 {
        self.order("traffic").split_whitespace().nth(1).unwrap().parse().unwrap()
    }
}
