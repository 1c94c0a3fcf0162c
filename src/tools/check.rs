//! `cgns-check`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use clap::builder::TypedValueParser;
use clap::builder::styling::{AnsiColor, Style};
use serde_json::json;

use super::output::{OutputFormat, Printer, Progress, complain, counted};
use super::status;
use crate::check::{Finding, Level, Rule, Settings, Severity, check_with_progress};
use crate::comm::Team;
use crate::error::{Result, printable};

/// Validates CGNS files of any size, and says exactly what is wrong.
///
/// It uses all cores, and under mpirun all ranks. It never changes a file.
/// Exit status: 0 no errors; 1 errors, an unreadable file included; 2 bad usage, or the checker could not run.
#[derive(clap::Parser)]
#[command(
    name = "cgns-check",
    version,
    after_help = "Examples:
  cgns-check wing.cgns && sbatch solve.sh
  cgns-check --level structure --format json runs/*.cgns
  mpirun -n 128 cgns-check --memory 1GiB --scratch /scratch huge.cgns
  cgns-check --explain face-on-no-cell"
)]
pub(super) struct Arguments {
    /// CGNS files, HDF5 or ADF
    #[arg(value_name = "FILE", required_unless_present = "explain")]
    files: Vec<PathBuf>,
    /// How deep to go; each level includes those before it, and structure reads no bulk data
    #[arg(long, ignore_case = true, default_value = "topology", value_parser = level())]
    level: Level,
    /// Text for a person, or one JSON object a file, each on a line
    #[arg(long, value_enum, ignore_case = true, default_value = "text")]
    format: OutputFormat,
    /// Leave out this rule's findings. May be repeated, or list several with commas
    #[arg(long, value_name = "RULE", value_delimiter = ',', value_parser = allowed)]
    allow: Vec<Rule>,
    /// Let all warnings, or this rule's findings, fail the check too. May be repeated
    #[arg(long, value_name = "warnings|RULE", value_delimiter = ',', value_parser = denied)]
    deny: Vec<Denied>,
    /// Say what a rule means, and stop. `all` lists every rule
    #[arg(long, value_name = "RULE")]
    explain: Option<String>,
    /// Print only the findings that fail the check
    #[arg(long, short, conflicts_with = "verbose")]
    quiet: bool,
    /// Print each note, instead of counting them
    #[arg(long, short)]
    verbose: bool,
    /// The most memory for each process [default: 512MiB, or 64MiB a core if that is more]
    #[arg(long, value_name = "SIZE", value_parser = |text: &str| crate::options::size("the memory", text))]
    memory: Option<u64>,
    /// Where to put what does not fit in memory [default: TMPDIR, or /tmp]
    #[arg(long, value_name = "DIR")]
    scratch: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq)]
enum Denied {
    Warnings,
    Rule(Rule),
}

fn denied(name: &str) -> Result<Denied> {
    if name.trim().eq_ignore_ascii_case("warnings") {
        Ok(Denied::Warnings)
    } else {
        name.parse().map(Denied::Rule)
    }
}

fn allowed(name: &str) -> Result<Rule> {
    let rule: Rule = name.parse()?;
    crate::error::ensure!(
        rule != Rule::FILE_UNREADABLE,
        InvalidArgument,
        "a file that was not checked at all cannot pass"
    );
    Ok(rule)
}

const LEVELS: [Level; 3] = [Level::Structure, Level::Data, Level::Topology];

fn level() -> impl TypedValueParser<Value = Level> {
    let named = |name: String| {
        LEVELS
            .into_iter()
            .find(|level| level.to_string().eq_ignore_ascii_case(&name))
            .unwrap_or_default()
    };
    clap::builder::PossibleValuesParser::new(["structure", "data", "topology"]).map(named)
}

/// Returns the exit status.
pub(super) fn run(team: &Team, arguments: &Arguments) -> u8 {
    check_or_explain(team, arguments, &mut Printer::new(team)).unwrap_or_else(|error| {
        complain(team, "cgns-check", &error);
        status::TROUBLE
    })
}

fn check_or_explain(team: &Team, arguments: &Arguments, out: &mut Printer) -> Result<u8> {
    let mut all_passed = true;
    if let Some(rule) = &arguments.explain {
        explain(rule, out)?;
    } else {
        for file in &arguments.files {
            all_passed &= check_file(team, arguments, file, out)?;
        }
    }
    out.finish()?;
    Ok(if all_passed { status::SUCCESS } else { status::FAILURE })
}

impl Arguments {
    /// Findings of this severity, or a worse one, fail the check.
    fn failing_severity(&self) -> Severity {
        if self.deny.contains(&Denied::Warnings) { Severity::Warning } else { Severity::Error }
    }

    fn fails(&self, finding: &Finding) -> bool {
        finding.severity <= self.failing_severity()
            || self.deny.contains(&Denied::Rule(finding.rule))
    }

    /// Whether a finding gets a line of its own in the text.
    fn shows(&self, finding: &Finding) -> bool {
        self.fails(finding)
            || self.verbose
            || (!self.quiet && finding.severity <= Severity::Warning)
    }
}

fn explain(name: &str, out: &mut Printer) -> Result<()> {
    let rules: Vec<Rule> = if name.trim().eq_ignore_ascii_case("all") {
        Rule::all().collect()
    } else {
        vec![name.parse()?]
    };
    for rule in rules {
        out.line(format_args!("{rule}: {}, from level {}", rule.severity(), rule.level()));
        [rule.explanation(), rule.advice()]
            .iter()
            .filter(|text| !text.is_empty())
            .for_each(|text| out.line(format_args!("  {text}")));
    }
    Ok(())
}

/// Returns whether the file passes.
fn check_file(team: &Team, arguments: &Arguments, file: &Path, out: &mut Printer) -> Result<bool> {
    let settings = Settings {
        level: arguments.level,
        memory: arguments.memory,
        scratch: arguments.scratch.clone(),
    };
    let progress = OnceLock::new();
    let shown = team.is_root();
    let mut findings = check_with_progress(team, file, &settings, &|done, total| {
        progress
            .get_or_init(|| if shown { Progress::shown(total) } else { Progress::hidden() })
            .advance(done)
    })?;
    drop(progress);
    findings.retain(|finding| !arguments.allow.contains(&finding.rule));
    let report = Report { file: file.display().to_string(), findings, arguments };
    match arguments.format {
        OutputFormat::Json => out.json(&report.json()),
        OutputFormat::Text => report.print(out),
    }
    team.agree_on_result(out.finish())?;
    Ok(report.passed())
}

/// The findings of one file.
struct Report<'a> {
    file: String,
    findings: Vec<Finding>,
    arguments: &'a Arguments,
}

impl Report<'_> {
    fn passed(&self) -> bool {
        !self.findings.iter().any(|finding| self.arguments.fails(finding))
    }

    fn count(&self, severity: Severity) -> u64 {
        self.findings.iter().filter(|finding| finding.severity == severity).count() as u64
    }

    fn json(&self) -> serde_json::Value {
        let object = |finding: &Finding| {
            json!({
                "severity": finding.severity.to_string(),
                "rule": finding.rule.to_string(),
                "path": finding.path,
                "message": finding.message,
                "count": finding.count,
            })
        };
        json!({
            "file": self.file,
            "passed": self.passed(),
            "level": self.arguments.level.to_string(),
            "errors": self.count(Severity::Error),
            "warnings": self.count(Severity::Warning),
            "notes": self.count(Severity::Note),
            "findings": self.findings.iter().map(object).collect::<Vec<_>>(),
        })
    }

    fn print(&self, out: &mut Printer) {
        let (shown, hidden): (Vec<&Finding>, Vec<&Finding>) =
            self.findings.iter().partition(|finding| self.arguments.shows(finding));
        for finding in shown {
            print_finding(&self.file, finding, out);
        }
        if !self.arguments.quiet {
            let totals = [
                counted(self.count(Severity::Error), "error", "errors"),
                counted(self.count(Severity::Warning), "warning", "warnings"),
                counted(self.count(Severity::Note), "note", "notes"),
            ];
            out.line(format_args!("{}: {}{}", self.file, totals.join(", "), summed_up(&hidden)));
        }
    }
}

fn print_finding(file: &str, finding: &Finding, out: &mut Printer) {
    let colour = match finding.severity {
        Severity::Error => AnsiColor::Red,
        Severity::Warning => AnsiColor::Yellow,
        Severity::Note => AnsiColor::Cyan,
    };
    let style =
        if super::output::is_colourful() { colour.on_default().bold() } else { Style::new() };
    let Finding { severity, rule, path, message, .. } = finding;
    out.raw_line(&format!(
        "{}: {style}{severity}[{rule}]{style:#} {}: {}",
        printable(file),
        printable(path),
        printable(message)
    ));
}

fn summed_up(notes: &[&Finding]) -> String {
    let mut counts: BTreeMap<Rule, usize> = BTreeMap::new();
    notes.iter().for_each(|note| *counts.entry(note.rule).or_default() += 1);
    let parts: Vec<String> =
        counts.into_iter().map(|(rule, count)| format!("{count} {rule}")).collect();
    if parts.is_empty() {
        String::new()
    } else {
        format!(" ({}; --verbose shows them)", parts.join(", "))
    }
}
