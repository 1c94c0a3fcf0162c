//! Parses and checks the settings as they are typed, in `PARCGNS_OPTIONS` and elsewhere.

use std::str::FromStr;
use std::time::Duration;

use super::{
    Aggregation, Backend, Compression, LARGEST_HINT, LEAST_BACKGROUND_MEMORY, Locks, OnStall,
    Options, Reporting,
};
use crate::error::{Error, Result, ensure, error, suggestion};

const VARIABLE: &str = "PARCGNS_OPTIONS";
const HINT_PREFIX: &str = "mpi_hint.";
const VARIABLE_PREFIX: &str = "mpi_cvar.";
/// Past its own limits, `MPI_Info_set` ends the job. Open MPI counts the final NUL in them.
#[cfg(feature = "mpi-direct")]
const LONGEST_HINT_NAME: usize = mpi::ffi::MPI_MAX_INFO_KEY as usize - 1;
#[cfg(feature = "mpi-direct")]
const LONGEST_HINT_VALUE: usize = mpi::ffi::MPI_MAX_INFO_VAL as usize - 1;
/// Without MPI, the limits are MPICH's, so that the settings of any job are accepted.
#[cfg(not(feature = "mpi-direct"))]
const LONGEST_HINT_NAME: usize = 254;
#[cfg(not(feature = "mpi-direct"))]
const LONGEST_HINT_VALUE: usize = 1023;
const KEYS: [&str; 31] = [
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
    "verify_partial",
    "read_back",
    "keep_previous",
    "local_copies",
    "retries",
    "stall_timeout",
    "on_stall",
    "step_files",
    "commit_steps",
    "async",
    "async_memory",
    "locks",
    "check_mesh",
    "cgns_version",
    "aggregation",
    "expected_size",
    "subfiling",
    "report",
    "mpi_hint.NAME",
    "mpi_cvar.NAME",
];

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
                (Some((key, value)), _)
                    if value.contains('=')
                        && name_after(HINT_PREFIX, key).is_none()
                        && !value.contains('/') =>
                {
                    return Err(error!(
                        InvalidOption,
                        "{setting:?} is several settings; put commas between them"
                    ));
                }
                (Some((key, value)), _) => {
                    let key = key.trim();
                    let value = value.trim().trim_matches(['"', '\'']);
                    last_hint = name_after(HINT_PREFIX, key).map(str::to_owned);
                    self.set(key, value)?;
                }
                // Some hints, such as cb_config_list, are lists with commas of their own.
                (None, Some(hint)) if !KEYS.contains(&setting) => {
                    *self.mpi_hints.entry(hint.clone()).or_default() += &format!(",{setting}");
                }
                (None, _) => {
                    let nearest = suggestion(setting, KEYS.map(|key| format!("{key}=...")));
                    return Err(error!(InvalidOption, "{setting:?} is not KEY=VALUE{nearest}"));
                }
            }
        }
        self.validate()?;
        Ok(self)
    }

    pub(crate) fn set(&mut self, key: &str, value: &str) -> Result<()> {
        if let Some(name) = name_after(VARIABLE_PREFIX, key) {
            self.mpi_cvars.insert(name.to_owned(), value.to_owned());
            return Ok(());
        }
        if let Some(hint) = name_after(HINT_PREFIX, key) {
            self.mpi_hints.insert(hint.to_owned(), value.to_owned());
            return Ok(());
        }
        let key = key.to_lowercase().replace(['-', ' '], "_");
        let unless_auto = |parse: fn(&str, &str) -> Result<u64>| {
            (!value.eq_ignore_ascii_case("auto")).then(|| parse(&key, value)).transpose()
        };
        match key.as_str() {
            "backend" => {
                use Backend::{Auto, Direct, Hdf5};
                let choices = [("auto", Auto), ("direct", Direct), ("hdf5", Hdf5)];
                self.backend = choice(&key, value, &choices)?;
            }
            "alignment" => self.alignment = unless_auto(size)?,
            "alignment_threshold" => self.alignment_threshold = unless_auto(size)?,
            "stripe_size" => self.stripe_size = unless_auto(size)?,
            "stripe_count" => self.stripe_count = unless_auto(stripe_count)?,
            "aggregators" => self.aggregators = unless_auto(count)?,
            "buffer_size" => self.buffer_size = unless_auto(size)?,
            "sync" => self.sync = switch(&key, value)?,
            "compression" => {
                use Compression::{Deflate, None};
                let choices = [
                    ("none", None),
                    ("off", None),
                    ("deflate", Deflate),
                    ("gzip", Deflate),
                    ("on", Deflate),
                ];
                self.compression = choice(&key, value, &choices)?;
            }
            "compression_level" => self.compression_level = count(&key, value)?,
            "checksums" => self.checksums = switch(&key, value)?,
            "verify_partial" => self.verify_partial = switch(&key, value)?,
            "read_back" => self.read_back = switch(&key, value)?,
            "keep_previous" => self.keep_previous = switch(&key, value)?,
            "local_copies" => self.local_copies = switch(&key, value)?,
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
            "aggregation" => {
                use Aggregation::{Auto, Off, On};
                self.aggregation = match switch(&key, value) {
                    Ok(true) => On,
                    Ok(false) => Off,
                    Err(_) => choice(&key, value, &[("auto", Auto), ("on", On), ("off", Off)])?,
                };
            }
            "expected_size" => self.expected_size = unless_auto(size)?,
            "subfiling" => self.subfiling = switch(&key, value)?,
            "report" => {
                self.report = match switch(&key, value) {
                    Ok(true) => Reporting::Text,
                    Ok(false) => Reporting::Off,
                    Err(_) => Reporting::Json(value.into()),
                };
            }
            "step_files" => self.step_files = switch(&key, value)?,
            "commit_steps" => self.commit_steps = switch(&key, value)?,
            "async" | "background" => self.background = switch(&key, value)?,
            "async_memory" | "background_memory" => {
                self.background_memory =
                    unless_auto(size)?.unwrap_or(Self::default().background_memory)
            }
            "locks" => {
                use Locks::{Auto, Off, On};
                self.locks = match switch(&key, value) {
                    Ok(true) => On,
                    Ok(false) => Off,
                    Err(_) => choice(&key, value, &[("auto", Auto), ("on", On), ("off", Off)])?,
                };
            }
            "cgns_version" => {
                let choices = [
                    ("3.4", 34),
                    ("4.0", 40),
                    ("4.1", 41),
                    ("4.2", 42),
                    ("4.3", 43),
                    ("4.4", 44),
                    ("4.5", 45),
                ];
                // 4.5.0 and 4.50 are 4.5.
                let number = value.split('.').take(2).collect::<Vec<_>>().join(".");
                let tidy =
                    number.parse::<f64>().map_or(value.to_owned(), |number| format!("{number:?}"));
                self.cgns_version = Some(choice(&key, &tidy, &choices)?);
            }
            "check_mesh" => self.check_mesh = switch(&key, value)?,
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
        for (key, size) in [("stripe_size", self.stripe_size), ("buffer_size", self.buffer_size)] {
            let size = size.unwrap_or(LARGEST_HINT);
            ensure!(
                size >= 4096,
                InvalidOption,
                "{key} is {size} bytes, but must be at least 4 KiB; give a unit, as in 16MiB"
            );
        }
        ensure!(
            self.background_memory >= LEAST_BACKGROUND_MEMORY,
            InvalidOption,
            "async_memory is {} bytes, but must be at least 4 MiB; give a unit, as in 512MiB",
            self.background_memory
        );
        if let Reporting::Json(path) = &self.report {
            // Otherwise `%f` could name the CGNS file itself.
            let safe = path.extension().is_some_and(|end| end.eq_ignore_ascii_case("json"))
                || path.starts_with("/dev");
            ensure!(
                safe,
                InvalidOption,
                "report is \"{}\", but must be on, off, or a path such as report.json",
                path.display()
            );
        }
        ensure!(
            self.retries <= 100,
            InvalidOption,
            "retries is {}, but must be from 0 to 100",
            self.retries
        );
        if let Some(timeout) = self.stall_timeout {
            ensure!(
                (Duration::from_millis(1)..=Duration::from_secs(1 << 30)).contains(&timeout),
                InvalidOption,
                "stall_timeout is {}, but must be from 1 ms to 30 years, or off",
                humantime::format_duration(timeout)
            );
        }
        for (name, value) in &self.mpi_hints {
            let fits =
                |text: &str, most: usize| (1..=most).contains(&text.len()) && !text.contains('\0');
            ensure!(
                fits(name, LONGEST_HINT_NAME) && fits(value, LONGEST_HINT_VALUE),
                InvalidOption,
                "{HINT_PREFIX}{name} needs a name of 1 to {LONGEST_HINT_NAME} bytes and a value of 1 to {LONGEST_HINT_VALUE}, without NUL, but they have {} and {}",
                name.len(),
                value.len()
            );
        }
        Ok(())
    }
}

fn name_after<'k>(prefix: &str, key: &'k str) -> Option<&'k str> {
    let (start, name) = key.split_at_checked(prefix.len())?;
    start.replace('-', "_").eq_ignore_ascii_case(prefix).then(|| name.trim())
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
        _ => match text.split(':').collect::<Vec<_>>()[..] {
            [hours, minutes, seconds] => {
                humantime::parse_duration(&format!("{hours}h {minutes}m {seconds}s"))
            }
            _ => humantime::parse_duration(&text),
        },
    };
    let time = parsed.map_err(|_| {
        error!(InvalidOption, "{key} is {value:?}, but must be a time such as 3s or 5min")
    })?;
    Ok(Some(time).filter(|time| !time.is_zero()))
}

pub(crate) fn stripe_count(key: &str, value: &str) -> Result<u64> {
    match value.to_lowercase().as_str() {
        "-1" | "all" => Ok(super::ALL_TARGETS),
        _ => count(key, value),
    }
}

fn count<T: FromStr>(key: &str, value: &str) -> Result<T> {
    value.parse().map_err(|_| {
        error!(InvalidOption, "{key} is {value:?}, but must be a small positive whole number")
    })
}

pub(crate) fn switch(key: &str, value: &str) -> Result<bool> {
    match value.to_lowercase().as_str() {
        "on" | "true" | "yes" | "1" => Ok(true),
        "off" | "false" | "no" | "0" => Ok(false),
        _ => Err(not_one_of(key, value, &["on", "off"])),
    }
}

fn choice<T: Copy>(key: &str, value: &str, choices: &[(&str, T)]) -> Result<T> {
    let found = choices.iter().find(|(word, _)| word.eq_ignore_ascii_case(value));
    found.map(|(_, chosen)| *chosen).ok_or_else(|| {
        let words: Vec<&str> = choices.iter().map(|(word, _)| *word).collect();
        not_one_of(key, value, &words)
    })
}

fn not_one_of(key: &str, value: &str, words: &[&str]) -> Error {
    let nearest = suggestion(value, words);
    error!(InvalidOption, "{key} is {value:?}, but must be one of {}{nearest}", words.join(", "))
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
        for typed in [
            "90",
            "90s",
            " 90 S ",
            "1.5min",
            "1.5 Minutes",
            "1m 30s",
            "90000ms",
            "00:01:30",
            "90 sec",
        ] {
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
    fn a_hint_may_have_the_longest_name_that_this_mpi_takes() {
        let parse = |len: usize| format!("mpi_hint.{}=1", "x".repeat(len)).parse::<Options>();
        assert!(parse(LONGEST_HINT_NAME).is_ok());
        assert!(parse(LONGEST_HINT_NAME + 1).is_err());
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
            ("aggregation=of", "did you mean \"off\"?"),
            ("report=yse", "a path such as"),
            ("backend=hdf5 sync=off", "put commas"),
            ("stripe_size=16", "give a unit"),
            ("report=%f", "a path such as"),
            ("qqq=1", "the options are backend, "),
        ] {
            let message = typed.parse::<Options>().unwrap_err().to_string();
            assert!(message.contains(expected), "{message}");
        }
    }
}
