//! The point set of a new node.

use std::ops::{Range, RangeInclusive};

use ndarray::{ArrayView, Dimension};

use crate::error::{Result, ensure};
use crate::read::{Array, Node, Zone};
use crate::sids::points::{PointRange, PointSet};
use crate::tree::{Content, Draft};
use crate::values::{DataType, Integer};

/// The points of a new boundary condition, interface or subregion, numbered from 1.
///
/// A range converts to it: `section.numbers()`, `1..=400`, or a [`PointRange`].
pub struct Points<'v>(Form<'v>);

type Fill<'v> = Box<dyn Fn(&Array<'_>, Range<u64>) -> Result<()> + 'v>;

enum Form<'v> {
    Range(PointRange),
    Declared(u64),
    List { wide: bool, values: u64, fill: Fill<'v> },
}

impl<'v> Points<'v> {
    /// This rank's part of a list, after those of the lower ranks. In a structured zone, `[n, 3]`.
    pub fn list<I: Integer, D: Dimension>(points: impl Into<ArrayView<'v, I, D>>) -> Self {
        let points = points.into().into_dyn();
        Self(Form::List {
            wide: points.iter().any(|&number| is_wide(number.into())),
            values: points.len() as u64,
            fill: Box::new(move |list, items| list.write_whole(items, points.view())),
        })
    }

    /// A list of this many points in all, to fill afterwards through [`Writer::edit`](crate::Writer::edit).
    pub fn declared(count: u64) -> Self {
        Self(Form::Declared(count))
    }

    /// Sizes the set that will be named `{stem}Range{suffix}` or `{stem}List{suffix}`. Collective.
    pub(super) fn place(
        self,
        zone: &Zone<'_>,
        stem: &str,
        suffix: &str,
        width: usize,
    ) -> Result<PlacedPoints<'v>> {
        let (width, is_range) = (width as u64, matches!(self.0, Form::Range(_)));
        let name = format!("{stem}{}{suffix}", if is_range { "Range" } else { "List" });
        let own = || match &self.0 {
            Form::Range(range) => {
                let sound =
                    [&range.begin, &range.end].iter().all(|corner| corner.len() as u64 == width)
                        && range.len().is_ok();
                ensure!(
                    sound,
                    InvalidArgument,
                    "needs a range with {width} indices a corner, but was given {range:?}"
                );
                ensure!(stem == "Point", InvalidArgument, "takes donor cells only as a list");
                Ok([0, 0])
            }
            Form::Declared(_) => {
                Ok([0, (!suffix.is_empty() || may_have_wide_numbers(zone)).into()])
            }
            Form::List { values, wide, .. } => {
                ensure!(
                    values.is_multiple_of(width),
                    InvalidArgument,
                    "was given {values} values for points of {width} indices"
                );
                Ok([values / width, (*wide).into()])
            }
        };
        let form = if matches!(self.0, Form::Declared(_)) { "declare" } else { "write" };
        let ([start, _], [total, wide_ranks]) =
            zone.add_up(&format!("{form} a {name} under"), own())?;
        let items = start..start + own()?[0];
        // Builds of the reference library with 32-bit indices refuse many sets of small I8 numbers.
        let list = |count: u64| {
            Content::Declared(
                if wide_ranks > 0 { DataType::I8 } else { DataType::I4 },
                vec![width, count],
            )
        };
        let (content, len, fill) = match self.0 {
            Form::Range(range) => (
                Content::indices(&[width, 2], &[&range.begin[..], &range.end].concat()),
                range.len()?,
                None,
            ),
            Form::Declared(count) => (list(count), count, None),
            Form::List { fill, .. } => (list(total), total, Some(fill)),
        };
        Ok(PlacedPoints {
            draft: Draft::new(
                &name,
                if is_range { "IndexRange_t" } else { "IndexArray_t" },
                content,
            ),
            len,
            items,
            fill,
        })
    }
}

fn is_wide(number: i64) -> bool {
    i32::try_from(number).is_err()
}

/// Sections that are yet to come are allowed for: a cell has fewer than 16 faces and edges of its own.
fn may_have_wide_numbers(zone: &Zone<'_>) -> bool {
    let sections =
        zone.sections().map(|section| section.map_or(i64::MAX, |section| *section.numbers().end()));
    sections
        .chain([zone.vertex_count() as i64, (zone.cell_count() as i64).saturating_mul(16)])
        .any(is_wide)
}

impl From<PointRange> for Points<'_> {
    fn from(range: PointRange) -> Self {
        Self(Form::Range(range))
    }
}

impl From<RangeInclusive<i64>> for Points<'_> {
    fn from(numbers: RangeInclusive<i64>) -> Self {
        PointRange::from(numbers).into()
    }
}

pub(super) struct PlacedPoints<'v> {
    draft: Draft,
    /// The number of points on all ranks together.
    pub len: u64,
    items: Range<u64>,
    fill: Option<Fill<'v>>,
}

impl PlacedPoints<'_> {
    pub fn draft(&self) -> Draft {
        self.draft.clone()
    }

    /// Writes the list, once the draft has been created under `owner`. Collective.
    pub fn fill(&self, owner: &Node<'_>) -> Result<()> {
        let Some(fill) = &self.fill else { return Ok(()) };
        fill(&Array::of_points(PointSet::of(owner.child(&self.draft.name)?)?), self.items.clone())
    }
}
