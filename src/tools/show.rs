//! `parcgns show`.

use std::ops::Range;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::number::Number;
use super::output::{Printer, Progress, shape_text};
use super::stream;
use crate::comm::Team;
use crate::error::{Result, error};
use crate::plan::Rounds;
use crate::read::{Array, Reader};
use crate::sids::View;
use crate::values::DataType;
use crate::values::with_type;

/// Longer arrays are summed up unless their values are asked for.
const MOST_LISTED: u64 = 100;
const LONGEST_TEXT: u64 = 1 << 20;
/// Values that are listed are read this many at a time.
const LISTED_A_BATCH: u64 = 1 << 16;

/// Prints a node's values, or for a long array their minimum, maximum, mean and NaN count.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  parcgns show wing.cgns Base/Wing/Flow/Density
  parcgns show wing.cgns Base/Wing/Hexes/ElementConnectivity --range 0..27")]
pub(super) struct Arguments {
    /// A CGNS file, HDF5 or ADF
    file: PathBuf,
    /// The node's path, as `parcgns tree --digest` prints it
    path: String,
    /// Print these values: positions count from 0 in file order, and B is left out. Either end may be omitted
    #[arg(long, value_name = "A..B", value_parser = parse_range)]
    range: Option<AskedRange>,
    /// Sum the values up, however few they are
    #[arg(long)]
    stats: bool,
}

#[derive(Clone, Copy)]
struct AskedRange {
    start: u64,
    /// Left out of the range. `None` means the end of the array.
    end: Option<u64>,
}

fn parse_range(text: &str) -> Result<AskedRange, String> {
    let text: String = text.chars().filter(|c| !c.is_whitespace() && *c != '_').collect();
    let (start, end) = text.split_once("..").ok_or("a range is written A..B, such as 0..10")?;
    let number = |digits: &str| {
        (!digits.is_empty())
            .then(|| digits.parse::<u64>().map_err(|_| format!("{digits:?} is not a position")))
            .transpose()
    };
    let start = number(start)?.unwrap_or(0);
    let includes_end = end.starts_with('=');
    let end =
        number(end.trim_start_matches('='))?.map(|end| end.saturating_add(includes_end.into()));
    if end.is_some_and(|end| end < start) {
        return Err("the range runs backwards".into());
    }
    Ok(AskedRange { start, end })
}

pub(super) fn run(team: &Team, arguments: &Arguments, out: &mut Printer) -> Result<()> {
    let file = Reader::open(team, &arguments.file)?;
    let node = file.node(&arguments.path)?;
    let Some(data_type) = node.data_type() else {
        out.line(format_args!("{}  {}  has no values", node.path(), node.label()));
        node.children()?
            .iter()
            .for_each(|child| out.line(format_args!("  {}", super::tree::describe(child))));
        return file.close();
    };
    let array = node.array()?;
    let range = match arguments.range {
        Some(AskedRange { start, end }) => start..end.unwrap_or(array.len().max(start)),
        None => 0..array.len(),
    };
    if range.end > array.len() {
        return Err(node.locate(error!(
            InvalidArgument,
            "has {} values, so none in the range {range:?}",
            array.len()
        )));
    }
    out.line(format_args!(
        "{}  {}  {data_type} {}",
        node.path(),
        node.label(),
        shape_text(&node.shape())
    ));
    if data_type == DataType::C1 && !arguments.stats && range.end - range.start <= LONGEST_TEXT {
        let mut bytes: Vec<u8> = Vec::new();
        let own_range = if team.is_root() { range } else { 0..0 };
        stream::read_batch(&array, &own_range, &mut bytes)?;
        // A whole table of names is printed one name to a line.
        let width = match node.shape()[..] {
            [width, _, ..] if arguments.range.is_none() => width as usize,
            _ => bytes.len(),
        };
        for row in bytes.chunks(width.max(1)) {
            let text = String::from_utf8_lossy(row);
            text.trim_end_matches([' ', '\0']).lines().for_each(|line| out.line(line));
        }
    } else if !arguments.stats && (arguments.range.is_some() || array.len() <= MOST_LISTED) {
        with_type!(data_type, T => list::<T>(&array, range, out))?;
    } else {
        with_type!(data_type, T => sum_up::<T>(&array, range, out))?;
    }
    file.close()
}

fn list<T: Number>(array: &Array<'_>, range: Range<u64>, out: &mut Printer) -> Result<()> {
    array.team().on_root(|| {
        let mut values: Vec<T> = Vec::new();
        for batch in Rounds::new(range.end - range.start, 1, LISTED_A_BATCH).over(range) {
            if out.is_open() {
                stream::read_batch(&array.independent(), &batch, &mut values)?;
                batch.zip(&values).for_each(|(position, value)| {
                    out.raw_line(&format!("{position}\t{}", value.text()))
                });
            }
        }
        Ok(())
    })
}

/// What values are compared by. Large integers may be equal as reals, so their exact value follows.
#[derive(PartialEq, PartialOrd, Serialize, Deserialize)]
struct SortKey {
    real: f64,
    exact: i128,
}

#[derive(Serialize, Deserialize)]
struct Extreme {
    order: SortKey,
    text: String,
    position: u64,
}

#[derive(Default, Serialize, Deserialize)]
struct Summary {
    least: Option<Extreme>,
    greatest: Option<Extreme>,
    /// Each value is divided by the count of all, so that the sum cannot overflow.
    scaled_sum: f64,
    nans: u64,
}

impl Summary {
    fn of<T: Number>(values: &[T], start: u64, count: u64) -> Self {
        let order = |value: T| SortKey { real: value.real(), exact: value.exact() };
        let numbers =
            || values.iter().copied().zip(start..).filter(|(value, _)| !value.real().is_nan());
        let extreme = |wanted: std::cmp::Ordering| {
            let best = numbers().reduce(|best @ (best_value, _), next @ (value, _)| {
                if order(value).partial_cmp(&order(best_value)) == Some(wanted) {
                    next
                } else {
                    best
                }
            });
            best.map(|(value, position)| Extreme {
                order: order(value),
                text: value.text(),
                position,
            })
        };
        Self {
            least: extreme(std::cmp::Ordering::Less),
            greatest: extreme(std::cmp::Ordering::Greater),
            scaled_sum: numbers().map(|(value, _)| value.real() / count as f64).sum(),
            nans: (values.len() - numbers().count()) as u64,
        }
    }

    fn followed_by(self, next: Self) -> Self {
        Self {
            least: self
                .least
                .into_iter()
                .chain(next.least)
                .reduce(|best, next| if next.order < best.order { next } else { best }),
            greatest: self
                .greatest
                .into_iter()
                .chain(next.greatest)
                .reduce(|best, next| if next.order > best.order { next } else { best }),
            scaled_sum: self.scaled_sum + next.scaled_sum,
            nans: self.nans + next.nans,
        }
    }
}

fn sum_up<T: Number>(array: &Array<'_>, range: Range<u64>, out: &mut Printer) -> Result<()> {
    let count = range.end - range.start;
    let mut own = Summary::default();
    stream::values(array, range, &Progress::new(array.team(), count), |batch, values: &[T]| {
        own = std::mem::take(&mut own).followed_by(Summary::of(values, batch.start, count));
        Ok(())
    })?;
    let Summary { least, greatest, scaled_sum, nans } =
        array.team().reduce_in_order(own, Summary::followed_by);
    out.line(format_args!(
        "count    {count}{}",
        if T::TYPE.is_complex() { ", compared by modulus" } else { "" }
    ));
    if let Some(least) = least
        && let Some(greatest) = greatest
    {
        // The last digits of a sum depend on how it was shared out.
        let mean: f64 = format!("{:.9e}", scaled_sum * (count as f64 / (count - nans) as f64))
            .parse()
            .unwrap_or(f64::NAN);
        out.line(format_args!("minimum  {} at {}", least.text, least.position));
        out.line(format_args!("maximum  {} at {}", greatest.text, greatest.position));
        out.line(format_args!("mean     {mean:?}"));
    }
    out.line(format_args!("NaN      {nans}"));
    Ok(())
}
