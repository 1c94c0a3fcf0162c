//! What an open file and its backend both work with.

use std::ops::Range;
use std::sync::Arc;

use parking_lot::{Mutex, RwLockReadGuard};

use super::Store;
use super::statistics::Statistics;
use crate::comm::{Maxima, Team};
use crate::error::{Error, Result, error};
use crate::options::Options;
use crate::plan::{Rounds, Selection};
use crate::tree::{NodeId, Place, Tree};
use crate::values::DataType;
use crate::values::checksum::Checksums;

pub(crate) struct Context {
    pub store: Arc<Store>,
    pub options: Options,
    pub team: Team,
    /// This rank by itself.
    pub alone: Team,
    pub statistics: Statistics,
    /// The old arrays that are being overwritten, so that their checksums no longer hold.
    pub overwritten: Mutex<OverwrittenArrays>,
    /// The first failure after which the file's contents are unknown.
    failure: Mutex<Option<Error>>,
}

/// Which old arrays may have been overwritten.
pub(crate) enum OverwrittenArrays {
    These(std::collections::HashSet<NodeId>),
    /// Other ranks write independently, so this one cannot know.
    Any,
}

impl Context {
    pub fn new(team: &Team, store: Arc<Store>, options: Options) -> Self {
        Self {
            store,
            options,
            team: team.clone(),
            alone: team.alone(),
            statistics: Statistics::default(),
            overwritten: OverwrittenArrays::These(Default::default()).into(),
            failure: Mutex::default(),
        }
    }

    /// Fails if the file's contents are unknown, so that it must not be committed.
    pub fn check_usable(&self) -> Result<()> {
        self.failure.lock().clone().map_or(Ok(()), Err)
    }

    /// Records a failure after which the file cannot be committed.
    pub fn forbid_commit(&self, error: &Error) {
        self.failure.lock().get_or_insert_with(|| error.clone());
    }

    /// For a step that stores values which earlier calls have accepted. If it fails, they are lost.
    pub fn discard_on_failure(&self, outcome: Result<()>) -> Result<()> {
        outcome.inspect_err(|error| self.forbid_commit(error))
    }

    pub fn tree(&self) -> RwLockReadGuard<'_, Tree> {
        self.store.tree()
    }

    pub fn stored_type(&self, node: NodeId) -> DataType {
        self.tree().data_type(node).unwrap_or(DataType::B1)
    }

    pub fn is_compressing(&self, node: NodeId) -> bool {
        matches!(self.tree().place(node), Place::Compressing)
    }

    /// Where the array starts in its file, if it is one plain run of bytes.
    pub fn start_of(&self, node: NodeId) -> Option<u64> {
        match self.tree().place(node) {
            Place::Contiguous(start) => Some(start),
            _ => None,
        }
    }

    /// The checksums that reads of this array are held against.
    pub fn checksums(&self, node: NodeId) -> Option<Arc<Checksums>> {
        let unchanged = match &*self.overwritten.lock() {
            OverwrittenArrays::These(nodes) => !nodes.contains(&node),
            OverwrittenArrays::Any => false,
        };
        if unchanged && self.options.checksums { self.tree().checksums(node) } else { None }
    }

    /// Whether every rank sees at once what another has written to the file.
    pub fn is_coherent(&self) -> bool {
        self.team.host_count() == 1 || self.options.file_system.kind.is_coherent()
    }

    /// Names the file in an error that concerns no node.
    pub fn in_file(&self, error: Error) -> Error {
        error.in_file(&self.tree().files[0].shown)
    }

    /// Agrees that no rank has failed, and returns the largest of each of the ranks' numbers.
    pub fn agree_on_largest<T, const N: usize>(
        &self,
        local: Result<T>,
        numbers: impl FnOnce(&mut T) -> [u64; N],
    ) -> Result<(T, [u64; N])> {
        let local = local.map(|mut value| {
            let mut maxima = Maxima::default();
            maxima[..N].copy_from_slice(&numbers(&mut value));
            (value, maxima)
        });
        let (value, maxima) = self.team.agree_on_result_and_maxima(local)?;
        Ok((value, std::array::from_fn(|position| maxima[position])))
    }

    /// Calls `round` with each span of about `bytes`, and again with an empty one if it failed
    /// before its transfer. So all ranks make as many transfers, whatever happens.
    pub fn in_rounds(
        &self,
        node: NodeId,
        selection: &Selection,
        longest: u64,
        bytes: u64,
        mut round: impl FnMut(Range<u64>, &mut bool) -> Result<()>,
    ) -> Result<()> {
        let rounds = Rounds::new(longest, self.stored_type(node).size(), bytes);
        let mut outcome = Ok(());
        for span in rounds.over(0..selection.len()) {
            let mut transferred = false;
            outcome = outcome.and_then(|()| round(span, &mut transferred));
            if !transferred {
                let _ = round(0..0, &mut transferred);
            }
        }
        outcome.map_err(|error| self.store.locate(node, error))
    }
}

pub(crate) fn open_for_reading() -> Error {
    error!(InvalidArgument, "is in a file that is open for reading")
}
