//! Collects findings: a count and the first few examples, for each rule at each node.
//!
//! Examples are ordered by their position in the file, so the result does not depend on how the
//! work was divided over ranks and threads.

use std::collections::BTreeMap;
use std::fmt::Display;

use serde::{Deserialize, Serialize};

use super::advice;
use super::marks::Marks;
use super::rules::{Level, Rule, Severity};
use crate::error::{Error, ErrorKind, Result};
use crate::read::Node;

const MOST_EXAMPLES: usize = 3;

/// All that one rule found at one node.
///
/// ```no_run
/// use parcgns::check::{Settings, check};
///
/// for finding in check(&parcgns::Serial, "wing.cgns", &Settings::default())? {
///     println!("{} at {}: {}", finding.severity, finding.path, finding.message);
/// }
/// # Ok::<(), parcgns::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Finding {
    /// The severity of the rule.
    pub severity: Severity,
    /// What was checked.
    pub rule: Rule,
    /// The node at or under which the fault lies.
    pub path: String,
    /// The first few offending items, how many there are, and what to do. The wording is not stable.
    pub message: String,
    /// The number of offending items.
    pub count: u64,
}

/// What is wrong with one item or node. Any text converts to it.
#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct Fault {
    text: String,
    /// What to do, where the rule's own advice does not fit. It is empty if the text says that.
    advice: Option<String>,
}

impl<T: Display> From<T> for Fault {
    fn from(text: T) -> Self {
        Self { text: text.to_string(), advice: None }
    }
}

/// A fault with advice of its own.
pub(super) fn advised(text: impl Display, advice: &str) -> Fault {
    Fault { text: text.to_string(), advice: Some(advice.to_owned()) }
}

impl Fault {
    /// `text` reports `error`, whose kind decides the advice.
    pub fn of_error(rule: Rule, error: &Error, text: impl Display) -> Self {
        Self { text: text.to_string(), advice: advice::for_error(rule, error).map(str::to_owned) }
    }
}

/// One offending item. Examples sort by position.
#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct Example {
    position: u64,
    fault: Fault,
}

/// How often one rule was broken at one node.
#[derive(Default, Serialize, Deserialize)]
struct Occurrences {
    count: u64,
    examples: Vec<Example>,
}

impl Occurrences {
    fn keep_first(&mut self, examples: impl IntoIterator<Item = Example>) {
        self.examples.extend(examples);
        self.examples.sort_unstable();
        self.examples.truncate(MOST_EXAMPLES);
    }

    fn into_finding(self, rule: Rule, path: String) -> Finding {
        let count = self.count;
        let faults = || self.examples.iter().map(|example| &example.fault);
        let mut texts: Vec<&str> = faults().map(|fault| fault.text.as_str()).collect();
        texts.dedup();
        let mut message = texts.join("; ");
        if count > texts.len() as u64 {
            message += &format!("; {count} {} in all", rule.items());
        }
        for advice in faults().map(|fault| fault.advice.as_deref().unwrap_or(rule.advice())) {
            if !advice.is_empty() && !message.contains(advice) {
                message += if message.ends_with(['.', '?']) { " " } else { ". " };
                message += advice;
            }
        }
        Finding { severity: rule.severity(), rule, path, message, count }
    }
}

/// What a thread or a rank has found so far.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Findings {
    /// By the node's path, and then by the rule's index.
    by_path: BTreeMap<String, BTreeMap<u8, Occurrences>>,
    pub marks: Marks,
}

impl Findings {
    /// Findings that remember up to this many places for each rule.
    pub fn with_marks(most: usize) -> Self {
        Self { marks: Marks::keeping(most), ..Self::default() }
    }

    fn occurrences(&mut self, rule: Rule, path: &str) -> &mut Occurrences {
        // `entry` would copy the path for every item.
        if !self.by_path.contains_key(path) {
            self.by_path.insert(path.to_owned(), BTreeMap::new());
        }
        self.by_path.get_mut(path).expect("it was just inserted").entry(rule.index).or_default()
    }

    /// Counts one offending item of an array. Its text is made only if it is among the first few.
    #[cold]
    pub fn report_item<F: Into<Fault>>(
        &mut self,
        rule: Rule,
        path: &str,
        position: u64,
        text: impl FnOnce() -> F,
    ) {
        let known = self.occurrences(rule, path);
        known.count += 1;
        if known.examples.get(MOST_EXAMPLES - 1).is_none_or(|last| position <= last.position) {
            known.keep_first([Example { position, fault: text().into() }]);
        }
    }

    /// Records a fault of a whole node. A text that is among the examples is not counted again.
    pub fn report_at_path(&mut self, rule: Rule, path: &str, text: impl Into<Fault>) {
        let known = self.occurrences(rule, path);
        let fault = text.into();
        if known.examples.iter().all(|example| example.fault != fault) {
            known.count += 1;
            known.keep_first([Example { position: known.count, fault }]);
        }
    }

    pub fn report(&mut self, rule: Rule, node: &Node<'_>, text: impl Into<Fault>) {
        self.report_at_path(rule, &node.path(), text);
    }

    /// Records that a file cannot be opened. If rank 0 could open it, says who could not.
    pub fn report_unopened(&mut self, rule: Rule, error: &Error, text: &str) {
        match error.rank().zip(error.host()) {
            Some((rank @ 1.., host)) => self.report_at_path(
                rule,
                "/",
                advised(
                    format_args!("{text} (rank {rank} on {host})"),
                    "Every host needs the same file under this path.",
                ),
            ),
            _ => self.report_at_path(rule, "/", Fault::of_error(rule, error, text)),
        }
    }

    /// Returns the value, or records that a node could not be interpreted.
    ///
    /// Nothing is recorded for a broken link, or at a node that has an error already, since the
    /// cause then has a finding of its own.
    pub fn ok_or_report<T>(&mut self, rule: Rule, outcome: Result<T>) -> Option<T> {
        if let Err(error) = &outcome {
            let path = error.node().unwrap_or("/");
            if !self.has_error_at(path) && error.kind() != ErrorKind::BrokenLink {
                let rule = rule_for(rule, error);
                self.report_at_path(rule, path, Fault::of_error(rule, error, error.cause()));
            }
        }
        outcome.ok()
    }

    /// Returns what was read, or records that the values from `position` on could not be read.
    pub fn read_or_report<T>(
        &mut self,
        rule: Rule,
        position: u64,
        outcome: Result<T>,
    ) -> Option<T> {
        if let Err(error) = &outcome {
            let path = error.node().unwrap_or("/");
            let rule = rule_for(rule, error);
            self.report_item(rule, path, position, || Fault::of_error(rule, error, error.cause()));
        }
        outcome.ok()
    }

    pub fn has_error_at(&self, path: &str) -> bool {
        self.has_at(path, Severity::Error)
    }

    /// Whether the node has an error or a warning.
    pub fn has_fault_at(&self, path: &str) -> bool {
        self.has_at(path, Severity::Warning)
    }

    fn has_at(&self, path: &str, mildest: Severity) -> bool {
        let Some(rules) = self.by_path.get(path) else { return false };
        rules.keys().any(|&index| Rule { index }.severity() <= mildest)
    }

    /// The number of offending items, over all nodes and rules.
    pub fn total(&self) -> u64 {
        self.by_path.values().flat_map(BTreeMap::values).map(|known| known.count).sum()
    }

    pub fn merge(&mut self, others: Self) {
        self.marks.merge(others.marks);
        for (path, rules) in others.by_path {
            for (index, other) in rules {
                let known = self.occurrences(Rule { index }, &path);
                known.count += other.count;
                known.keep_first(other.examples);
            }
        }
    }

    /// The findings of the rules up to `level`, errors first.
    pub fn into_findings(self, level: Level) -> Vec<Finding> {
        let mut findings = Vec::new();
        for (path, rules) in self.by_path {
            for (index, occurrences) in rules {
                let rule = Rule { index };
                if rule.level() <= level {
                    findings.push(occurrences.into_finding(rule, path.clone()));
                }
            }
        }
        // Rules are ordered so that a cause comes before its effects.
        findings.sort_by_key(|finding| (finding.severity, finding.rule));
        findings
    }
}

/// An error breaks `rule` if the values were read but are wrong, and `data-unreadable` otherwise.
fn rule_for(rule: Rule, error: &Error) -> Rule {
    match error.kind() {
        ErrorKind::InvalidNode
        | ErrorKind::Conversion
        | ErrorKind::InvalidArgument
        | ErrorKind::NotFound
        | ErrorKind::Limit => rule,
        _ => Rule::DATA_UNREADABLE,
    }
}
