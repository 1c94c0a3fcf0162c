//! The settings, and their spelling in `PARCGNS_OPTIONS`.

use std::collections::BTreeMap;
use std::str::FromStr;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result, ensure, error, suggestion};

const VARIABLE: &str = "PARCGNS_OPTIONS";
const HINT_PREFIX: &str = "mpi_hint.";
const KEYS: [&str; 18] = [
    "backend",
    "alignment",
    "alignment_threshold",
    "stripe_size",
    "stripe_count",
    "aggregators",
    "buffer_size",
    "sync",
    "compression",
    "compression_level",
    "checksums",
    "read_back",
    "keep_previous",
    "retries",
    "stall_timeout",
    "on_stall",
    "step_files",
    "mpi_hint.NAME",
];
/// MPI implementations keep hint values in a C `int`.
const LARGEST_HINT: u64 = i32::MAX as u64;

/// What moves the bytes of an array.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Backend {
    /// `Hdf5` for compressed writes, and on several hosts for writes and for reads that checksums
    /// cover; otherwise `Direct`.
    #[default]
    Auto,
    /// Positioned reads and writes between the caller's buffer and the file.
    Direct,
    /// libhdf5, with collective MPI-IO when there is a communicator.
    Hdf5,
}

/// How new arrays are compressed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Compression {
    /// Arrays are stored as they are.
    #[default]
    None,
    /// HDF5's shuffle and deflate filters, which every stock HDF5 reads.
    Deflate,
}

/// What the watchdog does once it has reported a stall.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum OnStall {
    /// Nothing more: the call goes on waiting.
    #[default]
    Report,
    /// It removes the temporary file, and ends the process with the status 74.
    Abort,
}

/// Settings for one file.
///
/// `PARCGNS_OPTIONS`, as rank 0 sees it, overrides them. The same spelling parses from a string:
///
/// ```
/// let options: parcgns::Options = "backend=hdf5, stripe_size=16MiB".parse()?;
/// assert_eq!(options.stripe_size, Some(16 << 20));
/// # Ok::<(), parcgns::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Options {
    /// What moves the bytes.
    pub backend: Backend,
    /// Large arrays start on a multiple of this many bytes. Default: the stripe size, or 4 KiB.
    pub alignment: Option<u64>,
    /// Arrays of at least this many bytes are aligned. Default: the alignment, at least 64 KiB.
    pub alignment_threshold: Option<u64>,
    /// The stripe size of a new file, in bytes.
    pub stripe_size: Option<u64>,
    /// The number of storage targets that a new file is striped over.
    pub stripe_count: Option<u64>,
    /// The number of ranks that do the I/O of a collective transfer.
    pub aggregators: Option<u64>,
    /// The buffer of each aggregator, in bytes.
    pub buffer_size: Option<u64>,
    /// Raw MPI-IO hints. They win over the ones derived from the settings above.
    pub mpi_hints: BTreeMap<String, String>,
    /// Whether `commit` waits until the file is on stable storage. Default: true.
    pub sync: bool,
    /// How new arrays are compressed.
    pub compression: Compression,
    /// From 1 (fastest, the default) to 9 (smallest).
    pub compression_level: u8,
    /// Whether arrays of 64 KiB or more get checksums, and reads verify them. Default: true.
    pub checksums: bool,
    /// Whether, with checksums, what an MPI-IO that hides failures has written is read back. Default: true.
    pub read_back: bool,
    /// Whether a replaced file is kept, with `.previous` added to its name. Default: false.
    pub keep_previous: bool,
    /// How often a read is tried again after an error that may pass. Default: 3.
    pub retries: u32,
    /// How long a blocking call may last before the watchdog reports it. Default: 5 minutes.
    pub stall_timeout: Option<Duration>,
    /// What follows the report.
    pub on_stall: OnStall,
    /// For the C library: whether a new file is stored as a file a step.
    pub(crate) step_files: bool,
    /// For the C library: folders to seek linked files in, before those of `CGNS_LINK_PATH`.
    pub(crate) link_path: Vec<std::ffi::OsString>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            backend: Backend::Auto,
            alignment: None,
            alignment_threshold: None,
            stripe_size: None,
            stripe_count: None,
            aggregators: None,
            buffer_size: None,
            mpi_hints: BTreeMap::new(),
            sync: true,
            compression: Compression::None,
            compression_level: 1,
            checksums: true,
            read_back: true,
            keep_previous: false,
            retries: 3,
            stall_timeout: Some(Duration::from_secs(300)),
            on_stall: OnStall::Report,
            step_files: false,
            link_path: Vec::new(),
        }
    }
}

impl FromStr for Options {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Self::default().overridden_by(text)
    }
}

impl Options {
    pub(crate) fn overridden_by_environment(&self) -> Result<Self> {
        self.validate()?;
        let text = std::env::var_os(VARIABLE).unwrap_or_default();
        self.clone()
            .overridden_by(&text.to_string_lossy())
            .map_err(|fault| error!(InvalidOption, "{VARIABLE}: {}", fault.cause()))
    }

    pub(crate) fn overridden_by(mut self, text: &str) -> Result<Self> {
        let mut last_hint: Option<String> = None;
        for setting in text.split([',', ';', '\n']).map(str::trim).filter(|s| !s.is_empty()) {
            match (setting.split_once('='), &last_hint) {
                (Some((key, value)), _) => {
                    let (key, value) = (key.trim(), value.trim().trim_matches(['"', '\'']));
                    last_hint = hint_name(key).map(str::to_owned);
                    self.set(key, value)?;
                }
                // Some hints, such as cb_config_list, are lists with commas of their own.
                (None, Some(hint)) if !KEYS.contains(&setting) => {
                    *self.mpi_hints.entry(hint.clone()).or_default() += &format!(",{setting}");
                }
                (None, _) => {
                    let nearest = suggestion(setting, KEYS);
                    return Err(error!(InvalidOption, "{setting:?} is not KEY=VALUE{nearest}"));
                }
            }
        }
        self.validate()?;
        Ok(self)
    }

    pub(crate) fn set(&mut self, key: &str, value: &str) -> Result<()> {
        if let Some(hint) = hint_name(key) {
            self.mpi_hints.insert(hint.to_owned(), value.to_owned());
            return Ok(());
        }
        let key = key.to_lowercase().replace(['-', ' '], "_");
        match key.as_str() {
            "backend" => {
                use Backend::{Auto, Direct, Hdf5};
                let choices = [("auto", Auto), ("direct", Direct), ("hdf5", Hdf5)];
                self.backend = choice(&key, value, &choices)?;
            }
            "alignment" => self.alignment = Some(size(&key, value)?),
            "alignment_threshold" => self.alignment_threshold = Some(size(&key, value)?),
            "stripe_size" => self.stripe_size = Some(size(&key, value)?),
            "stripe_count" => self.stripe_count = Some(count(&key, value)?),
            "aggregators" => self.aggregators = Some(count(&key, value)?),
            "buffer_size" => self.buffer_size = Some(size(&key, value)?),
            "sync" => self.sync = switch(&key, value)?,
            "compression" => {
                use Compression::{Deflate, None};
                let choices =
                    [("none", None), ("off", None), ("deflate", Deflate), ("gzip", Deflate)];
                self.compression = choice(&key, value, &choices)?;
            }
            "compression_level" => self.compression_level = count(&key, value)?,
            "checksums" => self.checksums = switch(&key, value)?,
            "read_back" => self.read_back = switch(&key, value)?,
            "keep_previous" => self.keep_previous = switch(&key, value)?,
            "retries" => self.retries = count(&key, value)?,
            "stall_timeout" => self.stall_timeout = duration(&key, value)?,
            "on_stall" => {
                let choices = [
                    ("report", OnStall::Report),
                    ("wait", OnStall::Report),
                    ("abort", OnStall::Abort),
                ];
                self.on_stall = choice(&key, value, &choices)?;
            }
            "step_files" => self.step_files = switch(&key, value)?,
            _ => {
                let mut advice = suggestion(&key, KEYS);
                if advice.is_empty() {
                    advice = format!("; the options are {}", KEYS.join(", "));
                }
                return Err(error!(InvalidOption, "there is no option {key:?}{advice}"));
            }
        }
        Ok(())
    }

    pub(crate) fn validate(&self) -> Result<()> {
        for (key, value, most) in [
            ("alignment", self.alignment, 1 << 32),
            ("stripe_size", self.stripe_size, LARGEST_HINT),
            ("stripe_count", self.stripe_count, LARGEST_HINT),
            ("aggregators", self.aggregators, LARGEST_HINT),
            ("buffer_size", self.buffer_size, LARGEST_HINT),
            ("compression_level", Some(self.compression_level.into()), 9),
        ] {
            let value = value.unwrap_or(1);
            ensure!(
                (1..=most).contains(&value),
                InvalidOption,
                "{key} is {value}, but must be from 1 to {most}"
            );
        }
        ensure!(
            self.retries <= 100,
            InvalidOption,
            "retries is {}, but must be from 0 to 100",
            self.retries
        );
        let sane = |timeout: Duration| {
            (Duration::from_millis(1)..=Duration::from_secs(1 << 30)).contains(&timeout)
        };
        ensure!(
            self.stall_timeout.is_none_or(sane),
            InvalidOption,
            "stall_timeout must be from 1 ms to 30 years, or off"
        );
        // The limits are Open MPI's, the strictest; past them MPI_Info_set ends the job.
        for (name, value) in &self.mpi_hints {
            let fits =
                |text: &str, most: usize| (1..=most).contains(&text.len()) && !text.contains('\0');
            ensure!(
                fits(name, 35) && fits(value, 255),
                InvalidOption,
                "{HINT_PREFIX}{name} needs a name of 1 to 35 bytes and a value of 1 to 255"
            );
        }
        Ok(())
    }
}

fn hint_name(key: &str) -> Option<&str> {
    let (prefix, name) = key.split_at_checked(HINT_PREFIX.len())?;
    prefix.replace('-', "_").eq_ignore_ascii_case(HINT_PREFIX).then(|| name.trim())
}

/// Parses a size. Every unit is a power of 1024, as in `lfs setstripe`.
pub(crate) fn size(key: &str, value: &str) -> Result<u64> {
    let parsed = parse_size::Config::new().with_binary().parse_size(value.trim());
    parsed.map_err(|_| {
        error!(InvalidOption, "{key} is {value:?}, but must be a size such as 65536 or 16MiB")
    })
}

/// Parses a time. A bare number counts seconds; `off` and 0 stand for none.
pub(crate) fn duration(key: &str, value: &str) -> Result<Option<Duration>> {
    let text = value.trim().to_lowercase();
    let parsed = match text.as_str() {
        "off" | "none" | "never" => return Ok(None),
        _ if text.parse::<f64>().is_ok() => humantime::parse_duration(&format!("{text}s")),
        _ => humantime::parse_duration(&text),
    };
    let time = parsed.map_err(|_| {
        error!(InvalidOption, "{key} is {value:?}, but must be a time such as 3s or 5min")
    })?;
    Ok(Some(time).filter(|time| !time.is_zero()))
}

fn count<T: FromStr>(key: &str, value: &str) -> Result<T> {
    value.parse().map_err(|_| {
        error!(InvalidOption, "{key} is {value:?}, but must be a small positive whole number")
    })
}

fn switch(key: &str, value: &str) -> Result<bool> {
    match value.to_lowercase().as_str() {
        "true" | "yes" | "1" => Ok(true),
        "false" | "no" | "0" => Ok(false),
        _ => choice(key, value, &[("on", true), ("off", false)]),
    }
}

fn choice<T: Copy>(key: &str, value: &str, choices: &[(&str, T)]) -> Result<T> {
    let found = choices.iter().find(|(word, _)| word.eq_ignore_ascii_case(value));
    found.map(|(_, chosen)| *chosen).ok_or_else(|| {
        let words: Vec<&str> = choices.iter().map(|(word, _)| *word).collect();
        let nearest = suggestion(value, &words);
        error!(
            InvalidOption,
            "{key} is {value:?}, but must be one of {}{nearest}",
            words.join(", ")
        )
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spelling_does_not_matter() {
        let clean: Options = "backend=hdf5,stripe_size=16777216,sync=off".parse().unwrap();
        for typed in [
            " Backend = HDF5 , STRIPE-SIZE = 16 MiB ; Sync=No,",
            "backend='hdf5',stripe_size=16m,sync=0",
            "backend=hdf5\r\nstripe_size=16384KB\r\nsync=FALSE",
        ] {
            assert_eq!(typed.parse::<Options>().unwrap(), clean, "{typed}");
        }
    }

    #[test]
    fn a_time_reads_in_any_unit() {
        let timeout = |typed: &str| {
            format!("stall_timeout={typed}").parse::<Options>().map(|options| options.stall_timeout)
        };
        for typed in ["90", "90s", " 90 S ", "1.5min", "1.5 Minutes", "1m 30s", "90000ms", "90 sec"]
        {
            assert_eq!(timeout(typed).unwrap(), Some(Duration::from_secs(90)), "{typed}");
        }
        assert_eq!((timeout("OFF").unwrap(), timeout("0").unwrap()), (None, None));
        assert!(
            ["soon", "-3s", "3 parsecs", "", "1000y"].iter().all(|typed| timeout(typed).is_err())
        );
    }

    #[test]
    fn a_hint_keeps_its_case_and_its_commas() {
        let options: Options = "mpi_hint.cb_config_list=A:1,B:2,aggregators=3".parse().unwrap();
        assert_eq!(options.mpi_hints["cb_config_list"], "A:1,B:2");
        assert_eq!(options.aggregators, Some(3));
    }

    #[test]
    fn mistakes_are_named_with_the_nearest_word() {
        for (typed, expected) in [
            ("strip_size=1M", "\"strip_size\"; did you mean \"stripe_size\"?"),
            ("backend=hfd5", "did you mean \"hdf5\"?"),
            ("sync", "\"sync\" is not KEY=VALUE"),
            ("alignment=big", "alignment is \"big\""),
            ("stripe_count=0", "stripe_count is 0"),
            ("buffer_size=4GiB", "buffer_size is 4294967296"),
            ("mpi_hint.=1", "needs a name"),
            ("qqq=1", "the options are backend, "),
        ] {
            let message = typed.parse::<Options>().unwrap_err().to_string();
            assert!(message.contains(expected), "{message}");
        }
    }
}
