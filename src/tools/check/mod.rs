//! `cgns-check`.

mod quality;
mod report;

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use clap::builder::TypedValueParser;

use super::output::{OutputFormat, Printer, Progress, complain};
use super::status;
use crate::check::quality::Limits;
use crate::check::{
    Extras, Finding, Level, MOST_FAULTS, Rule, Settings, Severity, check_with_progress,
};
use crate::comm::Team;
use crate::error::{Result, ensure};
use report::Report;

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
  cgns-check --quality --max-skewness 0.95 --faults faults.cgns wing.cgns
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
    /// Print each finding, instead of grouping those that repeat and counting the notes
    #[arg(long, short)]
    verbose: bool,
    /// The most memory for each process [default: 512MiB, or 64MiB a core if that is more]
    #[arg(long, value_name = "SIZE", value_parser = |text: &str| crate::options::size("the memory", text))]
    memory: Option<u64>,
    /// Where to put what does not fit in memory [default: TMPDIR, or /tmp]
    #[arg(long, value_name = "DIR")]
    scratch: Option<PathBuf>,
    /// Write the offending cells to a CGNS file, for ParaView
    #[arg(long, value_name = "OUT")]
    faults: Option<PathBuf>,
    /// Report each zone's volumes, aspect ratios, skewness, non-orthogonality and volume ratios
    #[arg(long, help_heading = QUALITY)]
    quality: bool,
    /// Fail if a cell's volume, area or length is smaller
    #[arg(long, value_name = "VOLUME", help_heading = QUALITY, allow_hyphen_values = true, value_parser = limit(0.0, f64::MAX))]
    min_volume: Option<f64>,
    /// Fail if a cell's longest edge is longer than its shortest by a larger factor
    #[arg(long, value_name = "RATIO", help_heading = QUALITY, allow_hyphen_values = true, value_parser = limit(1.0, f64::MAX))]
    max_aspect_ratio: Option<f64>,
    /// Fail if a cell's equiangle skewness is higher; 0 is regular and 1 is collapsed
    #[arg(long, value_name = "SKEWNESS", help_heading = QUALITY, allow_hyphen_values = true, value_parser = limit(0.0, 1.0))]
    max_skewness: Option<f64>,
    /// Fail if a face's normal and the line between its cells' centroids make a wider angle
    #[arg(long, value_name = "DEGREES", help_heading = QUALITY, allow_hyphen_values = true, value_parser = limit(0.0, 180.0))]
    max_non_orthogonality: Option<f64>,
    /// Fail if the volumes of two neighbouring cells differ by a larger factor
    #[arg(long, value_name = "RATIO", help_heading = QUALITY, allow_hyphen_values = true, value_parser = limit(1.0, f64::MAX))]
    max_volume_ratio: Option<f64>,
}

const QUALITY: &str = "Quality (a limit implies --quality)";

fn limit(least: f64, most: f64) -> impl TypedValueParser<Value = f64> {
    move |text: &str| match text.trim().parse() {
        Ok(value) if (least..=most).contains(&value) => Ok(value),
        _ if most == f64::MAX => Err(format!("the limit must be a number from {least} up")),
        _ => Err(format!("the limit must be a number from {least} to {most}")),
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Denied {
    Warnings,
    Rule(Rule),
}

fn denied(name: &str) -> Result<Denied> {
    if ["warnings", "warning"].iter().any(|word| name.trim().eq_ignore_ascii_case(word)) {
        Ok(Denied::Warnings)
    } else {
        name.parse().map(Denied::Rule)
    }
}

fn allowed(name: &str) -> Result<Rule> {
    let rule: Rule = name.parse()?;
    ensure!(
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
        team.on_root(|| arguments.validate())?;
        for file in &arguments.files {
            all_passed &= check_file(team, arguments, file, out)?;
        }
    }
    out.finish()?;
    Ok(if all_passed { status::SUCCESS } else { status::FAILURE })
}

impl Arguments {
    /// The limits, if quality is to be measured.
    fn quality(&self) -> Option<Limits> {
        let limits = [
            self.min_volume,
            self.max_aspect_ratio,
            self.max_skewness,
            self.max_non_orthogonality,
            self.max_volume_ratio,
        ];
        (self.quality || limits.iter().any(Option::is_some)).then_some(limits)
    }

    /// Refuses flags that do not go together, before any time is spent.
    fn validate(&self) -> Result<()> {
        ensure!(
            self.level > Level::Structure || (self.quality().is_none() && self.faults.is_none()),
            InvalidArgument,
            "--quality, its limits and --faults need the cells, which --level structure does not read"
        );
        let Some(out) = &self.faults else { return Ok(()) };
        ensure!(self.files.len() == 1, InvalidArgument, "--faults is for one file at a time");
        let folder =
            out.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."));
        ensure!(
            folder.is_dir(),
            InvalidArgument,
            "the folder of --faults, {}, does not exist",
            folder.display()
        );
        // A forgotten name after --faults, or a swap of the two, must not cost a mesh.
        ensure!(
            !out.exists() || crate::check::may_replace_with_faults(out),
            InvalidArgument,
            "{} exists, and is not a file that --faults wrote; choose another name",
            out.display()
        );
        let [out, file] = [out, &self.files[0]].map(|path| path.canonicalize().ok());
        ensure!(
            out.is_none() || out != file,
            InvalidArgument,
            "--faults names the file that is to be checked"
        );
        Ok(())
    }

    /// Whether a finding matters enough to be printed, and to be among the faults.
    fn stands_out(&self, finding: &Finding) -> bool {
        self.fails(finding) || self.verbose || finding.severity <= Severity::Warning
    }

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
        // Most programs use CGNS 4.5, so what stops it is never only counted.
        let is_notable = self.stands_out(finding) || finding.rule == Rule::PORTABILITY_CGNS_4;
        self.fails(finding) || (!self.quiet && is_notable)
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
    let most_marks = if arguments.faults.is_some() { MOST_FAULTS } else { 0 };
    let extras = Extras { quality: arguments.quality(), most_marks };
    let mut outcome = check_with_progress(team, file, &settings, extras, &|done, total| {
        progress
            .get_or_init(|| if shown { Progress::shown(total) } else { Progress::hidden() })
            .advance(done)
    })?;
    drop(progress);
    outcome.findings.retain(|finding| !arguments.allow.contains(&finding.rule));
    let standing_out = outcome.findings.iter().filter(|finding| arguments.stands_out(finding));
    let rules: Vec<Rule> = standing_out.map(|finding| finding.rule).collect();
    // A mistyped name must not empty an earlier file of faults.
    let was_read = !rules.contains(&Rule::FILE_UNREADABLE);
    let faults = if was_read { arguments.faults.as_ref() } else { None };
    let written = faults.map(|path| team.on_root(|| outcome.write_faults(&rules, path)));
    let report = Report {
        file: file.display().to_string(),
        findings: outcome.findings,
        quality: outcome.quality,
        faults: written.clone().and_then(Result::ok),
        arguments,
    };
    match arguments.format {
        OutputFormat::Json => out.json(&report.json()),
        OutputFormat::Text => report.print(out),
    }
    team.agree_on_result(out.finish())?;
    // The findings are worth printing even if the faults could not be written.
    written.transpose()?;
    Ok(report.passed())
}
