//! Counts what is wrong, and keeps the first few examples, in an order that any division of the work gives alike.

use std::collections::BTreeMap;
use std::fmt::Display;

use serde::{Deserialize, Serialize};

use super::{Level, Rule, Severity};
use crate::error::{Error, ErrorKind, Result};
use crate::read::Node;

const MOST_EXAMPLES: usize = 3;

/// All that one rule found at one node.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Finding {
    /// That of the rule.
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

#[derive(Default, Serialize, Deserialize)]
struct Tally {
    count: u64,
    /// Ordered; the number is the item's position.
    examples: Vec<(u64, String)>,
}

impl Tally {
    fn keep(&mut self, examples: impl IntoIterator<Item = (u64, String)>) {
        self.examples.extend(examples);
        self.examples.sort_unstable();
        self.examples.truncate(MOST_EXAMPLES);
    }
}

/// By path, then by rule.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Tallies(BTreeMap<String, BTreeMap<u8, Tally>>);

impl Tallies {
    fn tally(&mut self, rule: Rule, path: &str) -> &mut Tally {
        if !self.0.contains_key(path) {
            self.0.insert(path.to_owned(), BTreeMap::new());
        }
        self.0.get_mut(path).expect("it was just inserted").entry(rule.0).or_default()
    }

    /// Counts one item. Its text is made only if it is among the first.
    #[cold]
    pub fn item(&mut self, rule: Rule, path: &str, position: u64, text: impl FnOnce() -> String) {
        let tally = self.tally(rule, path);
        tally.count += 1;
        if tally.examples.get(MOST_EXAMPLES - 1).is_none_or(|(last, _)| position <= *last) {
            tally.keep([(position, text())]);
        }
    }

    /// Records a fact about a node, once however often it is met.
    pub fn state(&mut self, rule: Rule, path: &str, text: impl Display) {
        let (tally, text) = (self.tally(rule, path), text.to_string());
        if tally.examples.iter().all(|(_, known)| *known != text) {
            tally.count += 1;
            tally.keep([(tally.count, text)]);
        }
    }

    pub fn at(&mut self, rule: Rule, node: &Node<'_>, text: impl Display) {
        self.state(rule, &node.path(), text);
    }

    /// Records a failure to interpret a node, unless its cause has a finding already.
    pub fn ok<T>(&mut self, rule: Rule, outcome: Result<T>) -> Option<T> {
        outcome.map_err(|error| self.failure(rule, &error)).ok()
    }

    fn failure(&mut self, rule: Rule, error: &Error) {
        let path = error.node().unwrap_or("/");
        let explained = self.0.get(path).is_some_and(|rules| {
            rules.keys().any(|&known| Rule(known).severity() == Severity::Error)
        });
        if !explained && error.kind() != ErrorKind::BrokenLink {
            self.state(Self::rule_for(rule, error), path, error.cause());
        }
    }

    /// `rule`, unless the bytes themselves could not be had.
    pub fn rule_for(rule: Rule, error: &Error) -> Rule {
        let interpreted = matches!(
            error.kind(),
            ErrorKind::InvalidNode
                | ErrorKind::Conversion
                | ErrorKind::InvalidArgument
                | ErrorKind::NotFound
                | ErrorKind::Limit
        );
        if interpreted { rule } else { Rule::DATA_UNREADABLE }
    }

    pub fn total(&self) -> u64 {
        self.0.values().flat_map(BTreeMap::values).map(|tally| tally.count).sum()
    }

    pub fn absorb(&mut self, others: Self) {
        for (path, rules) in others.0 {
            for (rule, other) in rules {
                let tally = self.tally(Rule(rule), &path);
                tally.count += other.count;
                tally.keep(other.examples);
            }
        }
    }

    pub fn into_findings(self, level: Level) -> Vec<Finding> {
        let all = self.0.into_iter().flat_map(|(path, rules)| {
            rules.into_iter().map(move |(rule, tally)| finding(Rule(rule), path.clone(), tally))
        });
        let mut findings: Vec<Finding> =
            all.filter(|finding| finding.rule.level() <= level).collect();
        // Rules are ordered so that a cause comes before its effects.
        findings.sort_by_key(|finding| (finding.severity, finding.rule));
        findings
    }
}

fn finding(rule: Rule, path: String, Tally { count, examples }: Tally) -> Finding {
    let mut texts: Vec<String> = examples.into_iter().map(|(_, text)| text).collect();
    texts.dedup();
    let in_all = if count > texts.len() as u64 {
        format!("; {count} {} in all", rule.items())
    } else {
        String::new()
    };
    let advice =
        if rule.advice().is_empty() { String::new() } else { format!(". {}", rule.advice()) };
    Finding {
        severity: rule.severity(),
        rule,
        path,
        message: format!("{}{in_all}{advice}", texts.join("; ")),
        count,
    }
}
