//! Agreement: a collective call succeeds on all ranks, or returns the same error on all.

use std::hash::{BuildHasher, Hash};
use std::sync::Arc;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::watched::WatchedComm;
use super::{Comm, Ranks, SingleRank};
use crate::error::{Error, Result, error};
use crate::options::Options;
use crate::storage::{Phase, Watchdog};

/// Numbers that ride on an agreement; each comes back as the largest that any rank gave.
pub(crate) type Maxima = [u64; 5];

/// The ranks of a call, and who this one is in messages.
#[derive(Clone)]
pub(crate) struct Team {
    comm: Arc<dyn Comm>,
    named_rank: usize,
    host: Arc<str>,
    watched: Option<Supervision>,
}

/// The watchdog of a team's file or mesh, and the team's ranks without it.
#[derive(Clone)]
struct Supervision {
    watch: Watchdog,
    bare: Arc<dyn Comm>,
}

impl std::ops::Deref for Team {
    type Target = dyn Comm;

    fn deref(&self) -> &Self::Target {
        &*self.comm
    }
}

impl Team {
    /// Collective the first time that a communicator is used.
    pub fn of(ranks: &impl Ranks) -> Result<Self> {
        Self::with_options(ranks, &Options::default())
    }

    /// Like [`of`](Self::of), with the caller's options for a stall in that first use.
    pub fn with_options(ranks: &impl Ranks, options: &Options) -> Result<Self> {
        let comm = ranks.connect(options)?;
        Ok(Self {
            named_rank: comm.rank(),
            comm,
            host: gethostname::gethostname().to_string_lossy().into(),
            watched: None,
        })
    }

    /// This rank by itself. Errors still name it by its number in the whole team.
    pub fn alone(&self) -> Self {
        let comm: Arc<dyn Comm> = Arc::new(SingleRank::default());
        let watched =
            self.watchdog().map(|watch| Supervision { watch: watch.clone(), bare: comm.clone() });
        Self { watched, comm, ..self.clone() }
    }

    fn part(&self, bare: &Arc<dyn Comm>) -> Self {
        let part = Self { comm: bare.clone(), watched: None, ..self.clone() };
        match self.watchdog() {
            Some(watch) => part.under(watch.clone()),
            None => part,
        }
    }

    /// The ranks of this host.
    pub fn within_host(&self) -> Self {
        self.hosts().map_or(self.clone(), |hosts| self.part(&hosts.within))
    }

    /// The lowest rank of each host, if this is one.
    pub fn between_hosts(&self) -> Option<Self> {
        match self.hosts() {
            Some(hosts) => hosts.between.as_ref().map(|leaders| self.part(leaders)),
            None => self.is_root().then(|| self.alone()),
        }
    }

    pub fn host_count(&self) -> u64 {
        self.hosts().map_or(1, |hosts| hosts.count as u64)
    }

    pub fn most_ranks_per_host(&self) -> u64 {
        self.hosts().map_or(self.size(), |hosts| hosts.most_ranks) as u64
    }

    /// The same ranks, under a new watchdog for the file at `path`. Local.
    pub fn watched(&self, path: &std::path::Path, options: &Options) -> Self {
        self.under(Watchdog::start(path, self.named_rank, &self.host, options))
    }

    /// The same ranks, for calls that have no file. Local.
    ///
    /// Teams with the same options share a watchdog, so a thousand meshes need one thread.
    pub fn watched_without_file(&self, options: &Options) -> Self {
        if self.size() == 1 {
            return Self { watched: None, ..self.unhurried() };
        }
        let mut watchdogs = self.common().watchdogs.lock();
        let known = watchdogs.iter().find(|watch| {
            let theirs = watch.stall_options();
            theirs.stall_timeout == options.stall_timeout && theirs.on_stall == options.on_stall
        });
        self.under(known.cloned().unwrap_or_else(|| {
            let watch = Watchdog::without_file(self.named_rank, &self.host, options);
            watchdogs.push(watch.clone());
            watch
        }))
    }

    fn under(&self, watch: Watchdog) -> Self {
        let bare = self.comm();
        Self {
            comm: Arc::new(WatchedComm { ranks: bare.clone(), watch: watch.clone() }),
            watched: Some(Supervision { watch, bare }),
            ..self.clone()
        }
    }

    /// The same ranks and watchdog, but no wait for other ranks counts as a stall.
    pub fn unhurried(&self) -> Self {
        Self { comm: self.comm(), ..self.clone() }
    }

    /// The same ranks, for work that outlives the file, and with its options for a stall.
    ///
    /// A team that has no watchdog takes those options from the environment.
    pub fn without_file(&self) -> Self {
        self.watched_without_file(&match self.watchdog() {
            Some(watch) => watch.stall_options(),
            None => Options::default().overridden_by_environment().unwrap_or_default(),
        })
    }

    /// For a team that came from [`watched`](Self::watched).
    pub fn watch(&self) -> &Watchdog {
        self.watchdog().expect("a team that touches files is watched")
    }

    /// Runs a step that may wait for other ranks.
    pub(super) fn under_watch<T>(&self, phase: Phase, step: impl FnOnce() -> T) -> T {
        match self.watchdog() {
            Some(watch) => watch.during(phase, step),
            None => step(),
        }
    }

    fn watchdog(&self) -> Option<&Watchdog> {
        self.watched.as_ref().map(|watched| &watched.watch)
    }

    pub(super) fn comm(&self) -> Arc<dyn Comm> {
        self.watched.as_ref().map_or(&self.comm, |watched| &watched.bare).clone()
    }

    pub fn has_communicator(&self) -> bool {
        #[cfg(feature = "mpi-direct")]
        return self.mpi().is_some();
        #[cfg(not(feature = "mpi-direct"))]
        false
    }

    /// The same ranks, for one thread to use beside the program's, if MPI allows that. Collective.
    pub fn for_other_thread(&self) -> Option<Self> {
        if self.size() == 1 {
            return Some(self.alone());
        }
        #[cfg(feature = "mpi-direct")]
        if let Some(mpi) = self.mpi() {
            let duplicate = self.common().for_other_thread.get_or_init(|| mpi.for_other_thread());
            return duplicate.as_ref().map(|duplicate| self.part(duplicate));
        }
        None
    }

    /// Whether the two have the same processes in the same order, as a duplicate communicator has.
    #[cfg_attr(not(feature = "mpi-direct"), expect(unused_variables))]
    pub fn is_congruent_with(&self, other: &Self) -> bool {
        #[cfg(feature = "mpi-direct")]
        return self
            .mpi()
            .zip(other.mpi())
            .is_some_and(|(own, other)| own.is_congruent_with(other));
        #[cfg(not(feature = "mpi-direct"))]
        false
    }

    /// Whether the two make their collective calls on one communicator, or need none.
    pub fn has_same_ranks_as(&self, other: &Self) -> bool {
        (self.size() == 1 && other.size() == 1) || std::ptr::eq(self.common(), other.common())
    }

    pub fn is_root(&self) -> bool {
        self.rank() == 0
    }

    pub fn host(&self) -> &str {
        &self.host
    }

    /// Checks that all ranks make the same call and that none has failed or left, in one reduction.
    ///
    /// Every collective call starts here, so different calls meet in the same reduction and do
    /// not hang. `call` may have several lines; a mismatch shows the first that differs.
    pub fn agree<T>(&self, call: &str, local: Result<T>) -> Result<T> {
        self.agree_on_maxima(call, local.map(|value| (value, Maxima::default())))
            .map(|(value, _)| value)
    }

    /// Adds a line to the description of the call under way. Local.
    ///
    /// The next agreement on this communicator, be it an `agree` or an `agree_on_result`, compares it too.
    /// Until then the caller must neither change anything nor talk to other ranks.
    #[cfg(any(test, feature = "c-library"))]
    pub fn describe(&self, call: &str) {
        if let Some(watch) = self.watchdog() {
            watch.begin_call(call);
        }
        if self.size() > 1 {
            self.common().described.lock().extend([call, "\n"]);
        }
    }

    /// Like [`describe`](Self::describe), for the first line of a call.
    #[cfg(feature = "c-library")]
    pub fn begin_function(&self, call: &str) {
        if self.size() > 1 {
            *self.common().is_in_one_function.lock() = None;
        }
        self.describe(call);
    }

    /// Whether the first agreement since then has found all ranks in that function.
    #[cfg(feature = "c-library")]
    pub fn is_in_one_function(&self) -> bool {
        self.size() > 1 && *self.common().is_in_one_function.lock() == Some(true)
    }

    /// Whether a [description](Self::describe) still waits for its agreement.
    #[cfg(any(test, feature = "c-library"))]
    pub fn has_yet_to_agree(&self) -> bool {
        !self.common().described.lock().is_empty()
    }

    /// Ends a step that the ranks have begun together.
    pub fn agree_on_result<T>(&self, local: Result<T>) -> Result<T> {
        self.agree_on_result_and_maxima(local.map(|value| (value, Maxima::default())))
            .map(|(value, _)| value)
    }

    pub fn agree_on_result_and_maxima<T>(&self, local: Result<(T, Maxima)>) -> Result<(T, Maxima)> {
        self.reduce(&"finish a call", || "finish a call".into(), local)
    }

    pub fn agree_on_maxima<T>(
        &self,
        call: &str,
        local: Result<(T, Maxima)>,
    ) -> Result<(T, Maxima)> {
        self.agree_in_detail(call, &(), String::new, local)
    }

    /// Like [`agree_on_maxima`](Self::agree_on_maxima), for a call with `details` to compare too.
    ///
    /// Only a mismatch needs them as lines of text, which `describe` gives.
    pub fn agree_in_detail<T>(
        &self,
        call: &str,
        details: &impl Hash,
        describe: impl FnOnce() -> String,
        local: Result<(T, Maxima)>,
    ) -> Result<(T, Maxima)> {
        if let Some(watch) = self.watchdog() {
            watch.begin_call(call);
        }
        self.reduce(&(call, details), || describe() + call, local)
    }

    fn reduce<T>(
        &self,
        call: &impl Hash,
        describe: impl FnOnce() -> String,
        local: Result<(T, Maxima)>,
    ) -> Result<(T, Maxima)> {
        let local = local.map_err(|error| error.on_rank(self.named_rank, &self.host));
        if self.size() == 1 {
            return local;
        }
        let described = std::mem::take(&mut *self.common().described.lock());
        let fingerprint = fingerprint(&described, call);
        let own = local.as_ref().map_or(Maxima::default(), |(_, maxima)| *maxima);
        let mut reduced = [0; 3 + size_of::<Maxima>() / size_of::<u64>()];
        reduced[..3].copy_from_slice(&[self.bid(local.is_err()), fingerprint, -fingerprint]);
        reduced[3..].copy_from_slice(&own.map(|value| value as i64));
        self.max_unless_left(&mut reduced).map_err(Error::remembered)?;
        let [failure, highest, negated_lowest, maxima @ ..] = reduced;
        let lowest = -negated_lowest;
        // The error of a rank that is in another function would only mislead the rest.
        let in_same_function = highest >> DETAIL_BITS == lowest >> DETAIL_BITS;
        self.common().is_in_one_function.lock().get_or_insert(in_same_function);
        if in_same_function && let Some(rank) = self.winner(failure) {
            let error: Option<Error> = self.broadcast_from(rank, || local.err());
            return Err(error.expect("the rank that reported a failure has one").remembered());
        }
        if highest != lowest {
            return Err(self.explain_mismatch(&(described + &describe())));
        }
        local.map(|(value, _)| (value, maxima.map(|value| value as u64)))
    }

    /// Joins every agreement of the other ranks with `error`, until they have all come here too.
    #[cfg(feature = "bindings")]
    pub fn fail_until_all_leave(&self, error: Error) {
        if let Some(watch) = self.watchdog() {
            watch.begin_call("leave a file after a failure");
        }
        let error = error.on_rank(self.named_rank, &self.host);
        let leaving = fingerprint("", &"leave");
        loop {
            let mut reduced = [0; 3 + size_of::<Maxima>() / size_of::<u64>()];
            reduced[..3].copy_from_slice(&[self.bid(true), leaving, -leaving]);
            let reachable = self.max_unless_left(&mut reduced).is_ok();
            let [failure, highest, negated_lowest, ..] = reduced;
            match self.winner(failure) {
                Some(rank) if reachable && highest != -negated_lowest => {
                    self.broadcast_from(rank, || Some(error.clone()));
                }
                _ => return,
            }
        }
    }

    /// Collective.
    pub(super) fn lowest_rank_where(&self, holds: bool) -> Option<usize> {
        let mut bid = [self.bid(holds)];
        self.max(&mut bid);
        self.winner(bid[0])
    }

    /// A value whose maximum over the ranks identifies the lowest rank for which `holds` is true.
    fn bid(&self, holds: bool) -> i64 {
        if holds { (self.size() - self.rank()) as i64 } else { 0 }
    }

    fn winner(&self, highest_bid: i64) -> Option<usize> {
        (highest_bid > 0).then(|| self.size() - highest_bid as usize)
    }

    fn explain_mismatch(&self, call: &str) -> Error {
        let side = |rank: usize| -> (String, String) {
            let (text, host): (String, String) =
                self.broadcast_from(rank, || (call.into(), self.host.to_string()));
            let mut alike = [u64::from(text == call)];
            self.sum(&mut alike);
            let others =
                if alike[0] > 1 { format!(" and {} more", alike[0] - 1) } else { String::new() };
            (text, format!("rank {rank} on {host}{others}"))
        };
        let (first, first_ranks) = side(0);
        let (second, second_ranks) = side(self.lowest_rank_where(first != call).unwrap_or(0));
        let same = first.lines().zip(second.lines()).take_while(|(a, b)| a == b).count();
        let [first, second] =
            [&first, &second].map(|text| text.lines().nth(same).unwrap_or("do no more"));
        error!(
            Mismatch,
            "the ranks disagree: {first_ranks} tried to {first}, but {second_ranks} tried to {second}"
        )
    }

    /// Gives every rank the value that `make` yields on rank `from`.
    pub fn broadcast_from<T: Serialize + DeserializeOwned>(
        &self,
        from: usize,
        make: impl FnOnce() -> T,
    ) -> T {
        if self.size() == 1 {
            return make();
        }
        let own = (self.rank() == from).then(make);
        let mut bytes = own.as_ref().map(encode).unwrap_or_default();
        let mut len = bytes.len().to_ne_bytes();
        self.broadcast(from, &mut len);
        bytes.resize(usize::from_ne_bytes(len), 0);
        self.broadcast(from, &mut bytes);
        own.unwrap_or_else(|| decode(&bytes))
    }

    /// Gives every rank the tree of rank 0.
    pub fn replicate(&self, tree: &mut crate::tree::Tree) -> Result<()> {
        if self.size() == 1 {
            return Ok(());
        }
        self.agree_on_result(tree.replicate(self.is_root(), |bytes| self.broadcast(0, bytes)))
    }

    /// Runs `act` on rank 0, and gives every rank its outcome.
    pub fn on_root<T: Serialize + DeserializeOwned>(
        &self,
        act: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        self.broadcast_from(0, || act().map_err(|error| error.on_rank(self.named_rank, &self.host)))
            .map_err(Error::remembered)
    }

    /// Folds the ranks' values in rank order, along a binomial tree, and gives all the result.
    pub fn reduce_in_order<T: Serialize + DeserializeOwned>(
        &self,
        value: T,
        combine: impl Fn(T, T) -> T,
    ) -> T {
        let value = self.fold_to_root(value, combine);
        self.broadcast_from(0, || value)
    }

    /// Like [`reduce_in_order`](Self::reduce_in_order) where the order does not matter, so each host's values are joined first.
    pub fn reduce_by_host<T: Serialize + DeserializeOwned>(
        &self,
        value: T,
        combine: impl Fn(T, T) -> T,
    ) -> T {
        let value = self.fold_by_host(value, combine);
        self.broadcast_from(0, || value)
    }

    /// Like [`reduce_by_host`](Self::reduce_by_host), but only rank 0 gets the result. The others get a part of it.
    pub fn fold_by_host<T: Serialize + DeserializeOwned>(
        &self,
        value: T,
        combine: impl Fn(T, T) -> T,
    ) -> T {
        let value = self.within_host().fold_to_root(value, &combine);
        match self.between_hosts() {
            Some(leaders) => leaders.fold_to_root(value, combine),
            None => value,
        }
    }

    fn fold_to_root<T: Serialize + DeserializeOwned>(
        &self,
        mut value: T,
        combine: impl Fn(T, T) -> T,
    ) -> T {
        let mut step = 1;
        while step < self.size() {
            if self.rank() & step != 0 {
                self.send(self.rank() - step, &encode(&value));
                break;
            }
            if self.rank() + step < self.size() {
                value = combine(value, decode(&self.receive(self.rank() + step)));
            }
            step *= 2;
        }
        value
    }

    /// Passes a value through the ranks in order, each changing it, and gives all the last one.
    pub fn pass_along<T: Serialize + DeserializeOwned>(
        &self,
        first: T,
        step: impl FnOnce(T) -> T,
    ) -> T {
        let value =
            step(if self.is_root() { first } else { decode(&self.receive(self.rank() - 1)) });
        if self.rank() + 1 < self.size() {
            self.send(self.rank() + 1, &encode(&value));
        }
        self.broadcast_from(self.size() - 1, || value)
    }

    /// The sums of `counts` over the lower ranks, and over all ranks.
    pub fn offsets<const N: usize>(&self, counts: [u64; N]) -> ([u64; N], [u64; N]) {
        let mut before = counts;
        let mut total = counts;
        self.sum_before(&mut before);
        self.sum(&mut total);
        (before, total)
    }
}

/// The low bits of a fingerprint, which stand for the whole call. The others stand for its function.
const DETAIL_BITS: u32 = 43;

/// A positive hash of a call. The first line of `described`, if any, names its function.
fn fingerprint(described: &str, call: &impl Hash) -> i64 {
    // The seed is fixed, so that all ranks hash alike.
    let hasher = foldhash::quality::FixedState::default();
    let function = hasher.hash_one(described.lines().next()) >> (DETAIL_BITS + 1);
    let details = hasher.hash_one((described, call)) >> (u64::BITS - DETAIL_BITS);
    (function << DETAIL_BITS | details) as i64
}

fn encode<T: Serialize>(value: &T) -> Vec<u8> {
    postcard::to_stdvec(value).expect("messages are plain data")
}

fn decode<T: DeserializeOwned>(bytes: &[u8]) -> T {
    postcard::from_bytes(bytes).expect("all ranks run the same build")
}

#[cfg(test)]
mod tests {
    use crate::ErrorKind;
    use crate::comm::simulated::on_ranks;
    use crate::error::error;

    #[test]
    fn the_lowest_failing_rank_speaks_for_all() {
        let errors = on_ranks(7, |team| {
            let rank = team.rank();
            team.agree(
                "read",
                if rank % 3 == 2 { Err(error!(Io, "failed {rank}")) } else { Ok(()) },
            )
            .unwrap_err()
        });
        assert!(errors.iter().all(|error| error == &errors[0]));
        assert_eq!((errors[0].rank(), errors[0].cause()), (Some(2), "failed 2"));
    }

    #[test]
    fn a_mismatch_shows_both_sides_and_their_ranks() {
        let errors = on_ranks(5, |team| {
            team.agree(if team.rank() < 3 { "begin\nwrite A" } else { "begin\nwrite B" }, Ok(()))
                .unwrap_err()
        });
        assert!(
            errors.iter().all(|error| error == &errors[0] && error.kind() == ErrorKind::Mismatch)
        );
        for part in
            ["rank 0 on", "and 2 more tried to write A", "rank 3 on", "and 1 more tried to write B"]
        {
            assert!(errors[0].cause().contains(part), "{}", errors[0]);
        }
    }

    #[test]
    fn a_description_rides_on_the_next_agreement_and_on_no_later_one() {
        let errors = on_ranks(3, |team| {
            team.describe(if team.rank() == 1 { "write A" } else { "write B" });
            assert!(team.has_yet_to_agree());
            let error = team.agree_on_result(Ok(())).unwrap_err();
            team.agree_on_result(Ok(())).unwrap();
            error
        });
        assert!(errors.iter().all(|error| error == &errors[0]));
        assert!(errors[0].cause().contains("tried to write B, but rank 1 on"), "{}", errors[0]);
    }

    #[test]
    fn folding_keeps_rank_order() {
        for ranks in 1..10 {
            let folded = on_ranks(ranks, |team| {
                team.reduce_in_order(vec![team.rank()], |a, b| [a, b].concat())
            });
            assert!(folded.iter().all(|order| order.iter().copied().eq(0..ranks)));
        }
    }
}
