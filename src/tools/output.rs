//! What the tools print. Only rank 0 prints, and control characters from files are escaped.

use std::fmt::Display;
use std::io::{BufWriter, ErrorKind, IsTerminal, Stdout, Write};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::comm::Team;
use crate::error::{Error, Result, printable};

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub(super) enum OutputFormat {
    Text,
    Json,
}

/// Standard output on rank 0. A failure is kept for the end, so that no rank leaves early.
pub(super) struct Printer {
    out: Option<BufWriter<Stdout>>,
    failure: Option<std::io::Error>,
}

impl Printer {
    pub fn new(team: &Team) -> Self {
        Self { out: team.is_root().then(|| BufWriter::new(std::io::stdout())), failure: None }
    }

    /// Whether anyone still reads what this rank prints.
    pub fn is_open(&self) -> bool {
        self.out.is_some()
    }

    pub fn line(&mut self, text: impl Display) {
        if self.is_open() {
            self.raw_line(&printable(&text.to_string()));
        }
    }

    /// Tab-separated columns, exactly as they are unless a terminal would act on them.
    pub fn columns(&mut self, row: &str) {
        if std::io::stdout().is_terminal() {
            self.raw_line(&row.split('\t').map(printable).collect::<Vec<_>>().join("\t"));
        } else {
            self.raw_line(row);
        }
    }

    pub fn json(&mut self, value: &impl serde::Serialize) {
        let text = serde_json::to_string(value).expect("reports are plain data");
        // JSON lets DEL and the C1 controls through, and some terminals act on them.
        let escape =
            |c: char| if c.is_control() { format!("\\u{:04x}", c as u32) } else { c.into() };
        self.raw_line(&text.chars().map(escape).collect::<String>());
    }

    pub fn raw_line(&mut self, text: &str) {
        self.attempt(|out| writeln!(out, "{text}"));
    }

    fn attempt(&mut self, write: impl FnOnce(&mut BufWriter<Stdout>) -> std::io::Result<()>) {
        if let Some(Err(cause)) = self.out.as_mut().map(write) {
            self.out = None;
            // A reader such as `head` may leave early, which is no failure.
            if cause.kind() != ErrorKind::BrokenPipe {
                self.failure = Some(cause);
            }
        }
    }

    pub fn flush(&mut self) {
        self.attempt(Write::flush);
    }

    pub fn finish(&mut self) -> Result<()> {
        self.flush();
        self.failure
            .take()
            .map_or(Ok(()), |cause| Err(Error::io("the output cannot be written", &cause)))
    }
}

/// Whether to print in colour.
///
/// Launchers make standard output look like a terminal even when it goes to a file, so standard
/// error must be a terminal too.
pub(super) fn is_colourful() -> bool {
    std::io::stdout().is_terminal()
        && std::io::stderr().is_terminal()
        && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
}

pub(super) fn complain(team: &Team, tool: &str, error: &Error) {
    if team.is_root() {
        let _ = writeln!(std::io::stderr(), "{tool}: {error}");
    }
}

const DELAY_BEFORE_BAR: Duration = Duration::from_millis(500);

/// A bar on standard error, if that is a terminal, once the work has proved long.
pub(super) struct Progress {
    /// `None` on the ranks that show no bar.
    start: Option<Instant>,
    total: u64,
    done: AtomicU64,
    bar: OnceLock<ProgressBar>,
}

impl Progress {
    pub fn new(team: &Team, total: u64) -> Self {
        if team.is_root() { Self::shown(total) } else { Self::hidden() }
    }

    pub fn shown(total: u64) -> Self {
        Self { start: Some(Instant::now()), total, ..Self::hidden() }
    }

    pub fn hidden() -> Self {
        Self { start: None, total: 0, done: 0.into(), bar: OnceLock::new() }
    }

    pub fn advance(&self, amount: u64) {
        self.done.fetch_add(amount, Relaxed);
        if self.start.is_some_and(|start| start.elapsed() > DELAY_BEFORE_BAR) {
            let style = || {
                ProgressStyle::with_template("{wide_bar} {percent:>3}%, {eta} left")
                    .expect("the template is valid")
            };
            self.bar
                .get_or_init(|| {
                    ProgressBar::new(self.total)
                        .with_style(style())
                        .with_finish(ProgressFinish::AndClear)
                })
                .set_position(self.done.load(Relaxed).min(self.total));
        }
    }
}

/// "1 zone", "2,000 zones".
pub(super) fn counted(count: u64, one: &str, many: &str) -> String {
    format!("{} {}", indicatif::HumanCount(count), if count == 1 { one } else { many })
}

/// A shape as `4x3x2`.
pub(super) fn shape_text(shape: &[u64]) -> String {
    shape.iter().map(u64::to_string).collect::<Vec<_>>().join("x")
}
