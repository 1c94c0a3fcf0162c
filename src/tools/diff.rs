//! `parcgns diff`.

use std::path::PathBuf;

use indicatif::HumanCount;
use num_complex::Complex;
use serde::{Deserialize, Serialize};

use super::number::Number;
use super::output::{Printer, Progress, shape_text};
use super::{status, stream};
use crate::comm::Team;
use crate::error::Result;
use crate::read::{Node, Reader};
use crate::sids::View;
use crate::values::DataType;

/// Compares two files node by node, with links followed. Exit status: 0 the same, 1 different, 2 trouble.
///
/// Values are compared as numbers, whatever their width, and NaN equals NaN. Two reals are the same
/// if |a - b| <= ABS + REL * max(|a|, |b|). The order of children, the container and compression
/// do not count. Positions count from 0 in file order.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  parcgns diff before.cgns after.cgns
  mpirun -n 64 parcgns diff double.cgns single.cgns --rel 1e-7")]
pub(super) struct Arguments {
    /// The first file
    a: PathBuf,
    /// The second file
    b: PathBuf,
    /// The absolute tolerance for reals
    #[arg(long, visible_alias = "atol", default_value_t = 0.0, value_parser = tolerance)]
    abs: f64,
    /// The relative tolerance for reals
    #[arg(long, visible_alias = "rtol", default_value_t = 0.0, value_parser = tolerance)]
    rel: f64,
    /// Also count a different stored type, such as I4 against I8, as a difference
    #[arg(long)]
    types: bool,
    /// Print nothing; only set the exit status
    #[arg(long, short)]
    quiet: bool,
}

fn tolerance(text: &str) -> Result<f64, String> {
    // Fortran writes 1d-9.
    let number = text.trim().replace(['d', 'D'], "e").parse().ok();
    number
        .filter(|number: &f64| number.is_finite() && *number >= 0.0)
        .ok_or_else(|| "a tolerance is a number from 0 up, such as 1e-9".into())
}

/// Longer texts are compared as arrays of characters, instead of being printed.
const LONGEST_QUOTED_TEXT: u64 = 80;

#[derive(Clone, Copy)]
struct Tolerance {
    abs: f64,
    rel: f64,
}

struct Comparison<'a> {
    arguments: &'a Arguments,
    progress: Progress,
    differences: Vec<String>,
}

/// Returns the exit status.
pub(super) fn run(team: &Team, arguments: &Arguments, out: &mut Printer) -> Result<u8> {
    let a = Reader::open(team, &arguments.a)?;
    let b = Reader::open(team, &arguments.b)?;
    b.check_unfolded_size()?;
    let progress = Progress::new(
        team,
        a.walk()?.map(|(_, node)| View::len(&node)).fold(0, u64::saturating_add),
    );
    let mut comparison = Comparison { arguments, progress, differences: Vec::new() };
    let outcome = comparison.children(&a.root(), &b.root());
    let Comparison { progress, differences, .. } = comparison;
    drop(progress);
    if !arguments.quiet {
        differences.iter().for_each(|line| out.line(line));
    }
    outcome?;
    a.close()?;
    b.close()?;
    Ok(if differences.is_empty() { status::SUCCESS } else { status::FAILURE })
}

impl Comparison<'_> {
    fn report(&mut self, node: &Node<'_>, difference: impl std::fmt::Display) {
        self.differences.push(format!("{}: {difference}", node.path()));
    }

    fn children(&mut self, a: &Node<'_>, b: &Node<'_>) -> Result<()> {
        let others = b.children()?;
        let mut unmatched: std::collections::HashMap<String, &Node<'_>> =
            others.iter().map(|child| (child.name(), child)).collect();
        for child in a.children()? {
            match unmatched.remove(&child.name()) {
                Some(other) => self.nodes(&child, other)?,
                None => self.report(&child, format_args!("only in {}", self.arguments.a.display())),
            }
        }
        for other in others.iter().filter(|other| unmatched.contains_key(&other.name())) {
            self.report(other, format_args!("only in {}", self.arguments.b.display()));
        }
        Ok(())
    }

    fn nodes(&mut self, a: &Node<'_>, b: &Node<'_>) -> Result<()> {
        let broken = |node: &Node<'_>| {
            let link = node.link()?;
            node.check_followed().is_err().then(|| format!("a broken link to {link}"))
        };
        if broken(a).is_some() || broken(b).is_some() {
            let [first, second] = [a, b].map(|node| broken(node).unwrap_or("a sound node".into()));
            if first != second {
                self.report(a, format_args!("{first} against {second}"));
            }
            return Ok(());
        }
        if a.label() != b.label() {
            self.report(a, format_args!("label {:?} against {:?}", a.label(), b.label()));
        }
        let stored = |node: &Node<'_>| {
            node.data_type().map_or("no values".into(), |data_type| {
                format!("{data_type} {}", shape_text(&node.shape()))
            })
        };
        let common = match (a.data_type(), b.data_type()) {
            (Some(first), Some(second)) if a.shape() == b.shape() => common_type(first, second),
            _ => None,
        };
        if stored(a) != stored(b) && (common.is_none() || self.arguments.types) {
            self.report(a, format_args!("{} against {}", stored(a), stored(b)));
        }
        match common {
            None => {}
            Some(DataType::C1) => self.values::<u8>(a, b)?,
            Some(DataType::I8) => self.values::<i64>(a, b)?,
            Some(DataType::U8) => self.values::<u64>(a, b)?,
            Some(DataType::R4) => self.values::<f32>(a, b)?,
            Some(DataType::R8) => self.values::<f64>(a, b)?,
            Some(_) => self.values::<Complex<f64>>(a, b)?,
        }
        self.children(a, b)
    }

    fn values<T: Number>(&mut self, a: &Node<'_>, b: &Node<'_>) -> Result<()> {
        let first = a.array()?;
        let second = b.array()?;
        let mut theirs = Vec::<T>::new();
        let tolerance = if T::TYPE.is_real() || T::TYPE.is_complex() {
            Tolerance { abs: self.arguments.abs, rel: self.arguments.rel }
        } else {
            Tolerance { abs: 0.0, rel: 0.0 }
        };
        let mut own: Option<Differences> = None;
        stream::values(&first, 0..first.len(), &self.progress, |batch, ours: &[T]| {
            stream::read_batch(&second, &batch, &mut theirs)?;
            if bytemuck::cast_slice::<T, u8>(ours) != bytemuck::cast_slice::<T, u8>(&theirs) {
                own = Differences::join(
                    own.take(),
                    Differences::of(ours, &theirs, batch.start, tolerance),
                );
            }
            Ok(())
        })?;
        let Some(Differences { count, first, worst, .. }) =
            a.team().reduce_in_order(own, Differences::join)
        else {
            return Ok(());
        };
        let short_text =
            T::TYPE == DataType::C1 && a.shape().len() == 1 && View::len(a) <= LONGEST_QUOTED_TEXT;
        match short_text.then(|| a.text().ok().zip(b.text().ok())).flatten() {
            Some((ours, theirs)) => self.report(a, format_args!("{ours:?} against {theirs:?}")),
            None => self.report(
                a,
                format_args!(
                    "{} of {} values differ; first {first}; worst {worst}",
                    HumanCount(count),
                    HumanCount(View::len(a))
                ),
            ),
        }
        Ok(())
    }
}

/// The type in which two stored types can be compared, if there is one.
fn common_type(a: DataType, b: DataType) -> Option<DataType> {
    let both = |test: fn(DataType) -> bool| test(a) && test(b);
    match (a, b) {
        (DataType::R4, DataType::R4) => Some(DataType::R4),
        _ if both(|each| each.size() == 1) => Some(DataType::C1),
        _ if both(|each| matches!(each, DataType::U4 | DataType::U8)) => Some(DataType::U8),
        // No type here holds the values of both.
        (DataType::U8, _) | (_, DataType::U8) => None,
        _ if both(DataType::is_integer) => Some(DataType::I8),
        _ if both(DataType::is_real) => Some(DataType::R8),
        _ => both(DataType::is_complex).then_some(DataType::X8),
    }
}

#[derive(Serialize, Deserialize)]
struct Differences {
    count: u64,
    first: String,
    worst: String,
    worst_distance: f64,
}

impl Differences {
    fn of<T: Number>(ours: &[T], theirs: &[T], start: u64, tolerance: Tolerance) -> Option<Self> {
        let Tolerance { abs, rel } = tolerance;
        let mut count = 0;
        let mut first = None;
        let mut worst = 0;
        let mut worst_distance = 0.0;
        for (at, (a, b)) in ours.iter().zip(theirs).enumerate() {
            let distance = a.distance(*b);
            if distance.is_infinite() || distance > abs + rel * a.real().abs().max(b.real().abs()) {
                count += 1;
                first.get_or_insert(at);
                if distance > worst_distance {
                    worst = at;
                    worst_distance = distance;
                }
            }
        }
        let text = |at: usize| {
            format!("at {}: {} against {}", start + at as u64, ours[at].text(), theirs[at].text())
        };
        Some(Self {
            count,
            first: text(first?),
            worst: format!("{}, {worst_distance:.3e} apart", text(worst)),
            worst_distance,
        })
    }

    /// Joins the differences of two ranges, of which `lower` comes first in the array.
    fn join(lower: Option<Self>, higher: Option<Self>) -> Option<Self> {
        let Some(mut joined) = lower else { return higher };
        if let Some(higher) = higher {
            joined.count += higher.count;
            if higher.worst_distance > joined.worst_distance {
                joined.worst = higher.worst;
                joined.worst_distance = higher.worst_distance;
            }
        }
        Some(joined)
    }
}
