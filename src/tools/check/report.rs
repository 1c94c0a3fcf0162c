//! What `cgns-check` prints of one file.

use std::collections::{BTreeMap, HashMap};

use clap::builder::styling::{AnsiColor, Style};
use serde_json::json;

use super::{Arguments, quality};
use crate::check::quality::ZoneQuality;
use crate::check::{Finding, Level, Rule, Severity, WrittenRule};
use crate::error::printable;
use crate::tools::output::{Printer, counted, is_colourful};

/// The lines that one rule gets without `--verbose`.
const MOST_LINES: usize = 6;

/// The findings of one file.
pub(super) struct Report<'a> {
    pub file: String,
    pub findings: Vec<Finding>,
    pub quality: Vec<ZoneQuality>,
    /// What `--faults` has written.
    pub faults: Option<Vec<WrittenRule>>,
    pub arguments: &'a Arguments,
}

impl Report<'_> {
    pub fn passed(&self) -> bool {
        !self.findings.iter().any(|finding| self.arguments.fails(finding))
    }

    fn count(&self, severity: Severity) -> u64 {
        self.findings.iter().filter(|finding| finding.severity == severity).count() as u64
    }

    pub fn json(&self) -> serde_json::Value {
        let object = |finding: &Finding| {
            json!({
                "severity": finding.severity.to_string(),
                "rule": finding.rule.to_string(),
                "path": finding.path,
                "message": finding.message,
                "count": finding.count,
            })
        };
        let mut report = json!({
            "file": self.file,
            "passed": self.passed(),
            "level": self.arguments.level.to_string(),
            "errors": self.count(Severity::Error),
            "warnings": self.count(Severity::Warning),
            "notes": self.count(Severity::Note),
            "findings": self.findings.iter().map(object).collect::<Vec<_>>(),
        });
        if self.arguments.quality().is_some() {
            report["quality"] = self.quality.iter().map(quality::json).collect();
        }
        if let Some(written) = &self.faults {
            report["faults"] = json!(written);
        }
        report
    }

    pub fn print(&self, out: &mut Printer) {
        let (mut shown, hidden): (Vec<&Finding>, Vec<&Finding>) =
            self.findings.iter().partition(|finding| self.arguments.shows(finding));
        // Among errors a cause comes before its effects. Among warnings, the mesh matters more than its labels.
        shown.sort_by_key(|finding| {
            let can_wait =
                finding.severity == Severity::Warning && finding.rule.level() == Level::Structure;
            (finding.severity, can_wait)
        });
        for of_one_rule in shown.chunk_by(|a, b| a.rule == b.rule) {
            self.print_grouped(of_one_rule, out);
        }
        if !self.arguments.quiet {
            self.quality.iter().for_each(|zone| quality::print(&self.file, zone, out));
            self.print_faults(out);
            let totals = [
                counted(self.count(Severity::Error), "error", "errors"),
                counted(self.count(Severity::Warning), "warning", "warnings"),
                counted(self.count(Severity::Note), "note", "notes"),
            ];
            out.line(format_args!("{}: {}{}", self.file, totals.join(", "), summed_up(&hidden)));
        }
    }

    /// Nodes with the same message, but for the path of their zone, share a line.
    fn print_grouped(&self, findings: &[&Finding], out: &mut Printer) {
        let mut groups: Vec<(&Finding, u64)> = Vec::new();
        let mut by_message = HashMap::new();
        for finding in findings {
            let group = *by_message.entry(without_own_zone(finding)).or_insert(groups.len());
            match groups.get_mut(group).filter(|_| !self.arguments.verbose) {
                Some((_, others)) => *others += 1,
                None => groups.push((finding, 0)),
            }
        }
        let rule = findings[0].rule;
        let fits = self.arguments.verbose || groups.len() <= MOST_LINES;
        let (printed, rest) = groups.split_at(if fits { groups.len() } else { MOST_LINES - 1 });
        let more = |nodes: u64| counted(nodes, "more node", "more nodes");
        for &(Finding { path, message, .. }, others) in printed {
            let others = if others > 0 { format!(" and {}", more(others)) } else { String::new() };
            self.print_line(rule, &format!("{path}{others}: {message}"), out);
        }
        if let [(first, _), ..] = rest {
            let others = rest.iter().map(|(_, others)| others + 1).sum::<u64>() - 1;
            let text = format!(
                "{} and {}: similar findings; --verbose shows each",
                first.path,
                more(others)
            );
            self.print_line(rule, &text, out);
        }
    }

    fn print_line(&self, rule: Rule, text: &str, out: &mut Printer) {
        let severity = rule.severity();
        let colour = match severity {
            Severity::Error => AnsiColor::Red,
            Severity::Warning => AnsiColor::Yellow,
            Severity::Note => AnsiColor::Cyan,
        };
        let style = if is_colourful() { colour.on_default().bold() } else { Style::new() };
        let file = printable(&self.file);
        out.raw_line(&format!("{file}: {style}{severity}[{rule}]{style:#} {}", printable(text)));
    }

    /// The legend of the field `Rule`.
    fn print_faults(&self, out: &mut Printer) {
        let Some((written, path)) = self.faults.as_ref().zip(self.arguments.faults.as_ref()) else {
            return;
        };
        if written.is_empty() {
            out.line(format_args!("{}: no cells, since no finding points to any", path.display()));
        }
        for WrittenRule { rule, number, cells, sampled } in written {
            let sample = if *sampled { ", which are a sample" } else { "" };
            let cells = counted(*cells, "cell", "cells");
            out.line(format_args!("{}: Rule {number} is {rule}: {cells}{sample}", path.display()));
        }
    }
}

/// A finding's message, in the pieces that lie around each mention of its own zone.
fn without_own_zone(finding: &Finding) -> Vec<&str> {
    // A zone's path is `/Base/Zone`.
    match finding.path.match_indices('/').nth(2) {
        Some((end, _)) => finding.message.split(&finding.path[..end]).collect(),
        None => vec![&finding.message],
    }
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
