//! An open file, with the state that the standard interface keeps for it.

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::BTreeMap;
use std::ffi::c_int;
use std::path::Path;
use std::sync::Arc;

use hashbrown::HashMap;
use parking_lot::Mutex;

use super::settings;
use super::step_files::StepFiles;
use super::steps::Steps;
use crate::comm::Team;
use crate::error::{Error, Result, error};
use crate::file::{OpenFile, Opening, Purpose, SomeChildren, TransferMode, agree_to_open};
use crate::format::{Follow, UnscannedFile, scan};
use crate::options::Options;
use crate::read::Reader;
use crate::series::{Entry, Series};
use crate::sids::Label;
use crate::tree::NodeId;
use crate::write::Writer;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Mode {
    Read,
    Write,
    Modify,
}

/// Which function has opened a file.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Access {
    /// `cg_open`.
    Serial,
    /// `cgp_open`.
    Parallel,
    /// `cgio_open_file`, whose new files have no node at all.
    Plain,
}

pub(super) enum Contents {
    /// It is scanned on first use, since many programs open a file on all ranks and read it on one.
    Unread {
        file: Box<UnscannedFile>,
        options: Box<Options>,
        reader: OnceCell<Result<Reader>>,
    },
    Read(Reader),
    Written(Writer),
    /// With `step_files=on`, the writer holds only the tree.
    InSteps {
        tree: Writer,
        files: Box<StepFiles>,
    },
}

pub(super) struct NumberedFile {
    pub number: c_int,
    /// The name for messages.
    pub shown: String,
    pub mode: Mode,
    pub access: Access,
    /// Whether closing leaves the disk as it was.
    pub is_diskless: bool,
    pub contents: Contents,
    team: Team,
    this_rank: Team,
    /// Nodes with lower ids were in the file when it was opened.
    old_nodes: usize,
    independent_choices_seen: Cell<u64>,
    /// For a node, the children of each label that have been given numbers. It has few labels.
    pub numbering: RefCell<HashMap<NodeId, Vec<(Label, SomeChildren)>>>,
    /// For a node, the children that `cgio_*` has listed.
    pub listings: RefCell<HashMap<NodeId, Vec<NodeId>>>,
    /// The group whose arrays were used last, and their shape. Every call on an array needs that.
    pub last_array_shape: RefCell<Option<ArrayShape>>,
    /// The nodes on the way from the root to the one that `cg_goto` chose.
    pub position: RefCell<Option<Vec<NodeId>>>,
    /// For a zone, the number of the `ZoneGridConnectivity_t` that its functions use.
    pub active_connections: RefCell<HashMap<NodeId, c_int>>,
    /// The partial writes that wait to be spliced into a section, by the section's path.
    pub pending: RefCell<BTreeMap<String, PendingElements>>,
    /// The first call that failed to change the file, and the first that failed to write values.
    pub failed_change: OnceCell<Error>,
    pub failed_write: OnceCell<Error>,
    /// The first write that failed after it may have stored some of its values.
    pub half_written: OnceCell<Error>,
    /// For `commit_steps=on`.
    pub steps: RefCell<Steps>,
    pub series_entry: Option<SeriesEntry>,
}

/// What a file that is being written is to its series.
pub(super) struct SeriesEntry {
    pub series: Arc<Mutex<Series>>,
    pub entry: Entry,
}

pub(super) struct ArrayShape {
    pub group: NodeId,
    /// A group may be linked into several zones, so its parent counts too.
    pub parent: Option<NodeId>,
    pub shape: Option<Vec<u64>>,
}

#[derive(Default)]
pub(super) struct PendingElements {
    /// Whether the section's arrays are only declared, and hold no elements yet.
    pub is_blank: bool,
    pub runs: Vec<ElementRun>,
}

/// Elements with consecutive numbers. Those of a fixed size have no offsets.
pub(super) struct ElementRun {
    pub first: i64,
    pub offsets: Vec<i64>,
    pub values: Vec<i64>,
}

impl Contents {
    fn open(
        team: &Team,
        access: Access,
        path: &Path,
        mode: Mode,
        options: Options,
    ) -> Result<Self> {
        Ok(match mode {
            Mode::Read if access == Access::Parallel => {
                let scan = |options: &Options| scan(path, team.watch(), Follow::AllLinks, options);
                Self::Read(Reader::of_scanned(OpenFile::open_scanned(team, options, scan)?)?)
            }
            Mode::Read => Self::Unread {
                file: team.agree_on_result(UnscannedFile::open(path, team.watch()))?.into(),
                options: options.into(),
                reader: OnceCell::new(),
            },
            Mode::Modify => Self::Written(Writer::begin_with(
                team,
                path,
                &options,
                Opening::Modify(Follow::AllLinks),
            )?),
            Mode::Write if options.step_files && access != Access::Plain && !options.writes_adf => {
                let (tree, files) = StepFiles::begin(team, path, options)?;
                Self::InSteps { tree, files: files.into() }
            }
            Mode::Write => {
                let writer = Writer::begin_with(team, path, &options, Opening::Create)?;
                if access != Access::Plain {
                    writer.add_version()?;
                }
                Self::Written(writer)
            }
        })
    }
}

impl NumberedFile {
    /// Collective.
    pub fn open(
        team: &Team,
        access: Access,
        path: &Path,
        mode: Mode,
        options: &Options,
    ) -> Result<Self> {
        let purpose = match mode {
            Mode::Read => Purpose::Read("open"),
            Mode::Write => Purpose::Create,
            Mode::Modify => Purpose::Modify,
        };
        let (team, options, path) = agree_to_open(team, purpose, path, options)?;
        let contents = Contents::open(&team, access, path, mode, options)?;
        Ok(Self::new(team, access, path.display().to_string(), mode, contents))
    }

    /// A mesh or a step that a series has opened.
    pub fn of_series(
        mode: Mode,
        contents: Contents,
        series_entry: Option<SeriesEntry>,
    ) -> Result<Self> {
        let open_file = match &contents {
            Contents::Read(reader) => &reader.open_file,
            Contents::Written(writer) => &writer.open_file,
            _ => return Err(error!(InvalidArgument, "a series has no such file")),
        };
        let team = open_file.team().clone();
        let access = if team.has_communicator() { Access::Parallel } else { Access::Serial };
        let mut file = Self::new(team, access, open_file.shown(), mode, contents);
        if series_entry.is_some() {
            // The zones of a step have the numbers that they have when the mesh is read.
            let mesh_nodes = file.reader()?.open_file.tree().len();
            file.old_nodes = mesh_nodes;
        }
        Ok(Self { series_entry, ..file })
    }

    fn new(team: Team, access: Access, shown: String, mode: Mode, contents: Contents) -> Self {
        let old_nodes = match &contents {
            Contents::Written(writer) | Contents::InSteps { tree: writer, .. } => writer.old_nodes,
            _ => usize::MAX,
        };
        let file = Self {
            number: 0,
            shown,
            mode,
            access,
            is_diskless: false,
            this_rank: team.alone(),
            team,
            contents,
            old_nodes,
            independent_choices_seen: settings::independent_choices().into(),
            numbering: RefCell::default(),
            listings: RefCell::default(),
            last_array_shape: RefCell::default(),
            position: RefCell::default(),
            active_connections: RefCell::default(),
            pending: RefCell::default(),
            failed_change: OnceCell::new(),
            failed_write: OnceCell::new(),
            half_written: OnceCell::new(),
            steps: RefCell::default(),
            series_entry: None,
        };
        if settings::is_any_thread_independent() {
            file.expect_independent_writes();
        }
        file
    }

    pub fn numbered(self, number: c_int) -> Self {
        Self { number, ..self }
    }

    pub fn is_parallel(&self) -> bool {
        self.access == Access::Parallel
    }

    pub fn team(&self) -> &Team {
        &self.team
    }

    pub fn team_for(&self, mode: TransferMode) -> &Team {
        match mode {
            TransferMode::Collective => &self.team,
            TransferMode::Independent => &self.this_rank,
        }
    }

    /// Catches up with `cgp_pio_mode`, which does not wait for the locks of files.
    pub fn notice_transfer_mode(&self) {
        let choices = settings::independent_choices();
        if self.independent_choices_seen.replace(choices) != choices {
            self.expect_independent_writes();
        }
    }

    pub fn expect_independent_writes(&self) {
        if let Contents::Written(writer) = &self.contents {
            writer.open_file.expect_independent_writes();
        }
    }

    /// Whether a node was in the file when it was opened.
    pub fn is_old(&self, node: NodeId) -> bool {
        (node as usize) < self.old_nodes
    }

    pub fn reader(&self) -> Result<&Reader> {
        match &self.contents {
            Contents::Unread { file, options, reader } => {
                let scan = |options: &Options| file.scan(options);
                let open = || {
                    OpenFile::open_scanned(&self.team, Options::clone(options), scan)
                        .and_then(Reader::of_scanned)
                };
                reader.get_or_init(open).as_ref().map_err(Error::clone)
            }
            Contents::Read(reader) => Ok(reader),
            Contents::Written(writer) | Contents::InSteps { tree: writer, .. } => Ok(writer),
        }
    }

    pub fn step_files(&self) -> Option<&StepFiles> {
        if let Contents::InSteps { files, .. } = &self.contents { Some(files) } else { None }
    }

    pub fn check_changeable(&self) -> Result<()> {
        match &self.contents {
            Contents::Written(writer) => writer.open_file.check_usable(),
            Contents::InSteps { files, .. } => files.check_usable(),
            _ => Err(error!(InvalidArgument, "is open for reading only").in_file(&self.shown)),
        }
    }

    /// Records a failure after which the file cannot be committed.
    pub fn forbid_commit(&self, error: &Error) {
        match &self.contents {
            Contents::Written(writer) => writer.open_file.forbid_commit(error),
            Contents::InSteps { files, .. } => files.forbid_commit(error),
            _ => {}
        }
    }

    pub fn note_failed_change(&self, error: &Error) {
        self.failed_change.get_or_init(|| error.clone());
    }

    pub fn note_failed_write(&self, error: &Error) {
        self.note_failed_change(error);
        self.failed_write.get_or_init(|| error.clone());
    }
}
