//! The point set of a new node.

use std::ops::{Range, RangeInclusive};

use ndarray::{ArrayView, Dimension};

use crate::error::{Result, ensure};
use crate::read::{Array, Node, Zone};
use crate::sids::Caller;
use crate::sids::points::{PointRange, PointSet, PointSetKind, list_draft};
use crate::tree::Draft;
use crate::values::{DataType, Integer};

/// The points of a new boundary condition, interface or subregion, numbered from 1.
///
/// A range converts to it: `section.numbers()`, `1..=400`, or a [`PointRange`].
pub struct Points<'v>(Form<'v>);

/// Writes this rank's points into the list, as the given items of it.
type WriteList<'v> = Box<dyn Fn(&Array<'_>, Range<u64>) -> Result<()> + 'v>;

enum Form<'v> {
    Range(PointRange),
    Declared { count: u64 },
    List { needs_64_bits: bool, values: u64, write: WriteList<'v> },
}

/// What a point set stands for, which gives its node a name.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Own,
    DonorPoints,
    DonorCells,
}

impl<'v> Points<'v> {
    /// This rank's part of a list, which follows the parts of the lower ranks.
    ///
    /// In a structured zone the shape is `[n, 3]`, with i, j and k for each point.
    pub fn list<I: Integer, D: Dimension>(points: impl Into<ArrayView<'v, I, D>>) -> Self {
        let points = points.into().into_dyn();
        Self(Form::List {
            needs_64_bits: points.iter().any(|&number| needs_64_bits(number.into())),
            values: points.len() as u64,
            write: Box::new(move |list, items| list.write_whole(items, points.view())),
        })
    }

    /// A list of this many points in all, to fill afterwards through [`Writer::edit`](crate::Writer::edit).
    pub fn declared(count: u64) -> Self {
        Self(Form::Declared { count })
    }

    /// Adds up the ranks' points, which have `axes` indices each. Collective.
    pub(super) fn place(
        self,
        zone: &Zone<'_>,
        role: Role,
        axes: usize,
    ) -> Result<PlacedPoints<'v>> {
        let Self(form) = self;
        let kind = match (role, &form) {
            (Role::Own, Form::Range(_)) => PointSetKind::PointRange,
            (_, Form::Range(_)) => PointSetKind::PointRangeDonor,
            (Role::Own, _) => PointSetKind::PointList,
            (Role::DonorPoints, _) => PointSetKind::PointListDonor,
            (Role::DonorCells, _) => PointSetKind::CellListDonor,
        };
        let own = || match &form {
            Form::Range(range) => range.draft(kind, axes, Caller::Rust).map(|_| [0, 0]),
            Form::Declared { .. } => Ok([0, (role != Role::Own || may_need_64_bits(zone)).into()]),
            Form::List { values, needs_64_bits, .. } => {
                ensure!(
                    values.is_multiple_of(axes as u64),
                    InvalidArgument,
                    "was given {values} values for points of {axes} indices"
                );
                Ok([values / axes as u64, (*needs_64_bits).into()])
            }
        };
        let verb = if matches!(form, Form::Declared { .. }) { "declare" } else { "write" };
        let ([start, _], [total, ranks_with_64_bits]) =
            zone.add_up(&format!("{verb} a {kind} under"), own())?;
        let [own_count, _] = own()?;
        // Builds of the reference library with 32-bit indices refuse many sets of small I8 numbers.
        let stored = if ranks_with_64_bits > 0 { DataType::I8 } else { DataType::I4 };
        let draft = match &form {
            Form::Range(range) => range.draft(kind, axes, Caller::Rust)?,
            Form::Declared { count } => list_draft(kind, stored, axes, *count),
            Form::List { .. } => list_draft(kind, stored, axes, total),
        };
        Ok(PlacedPoints { draft, items: start..start + own_count, form })
    }
}

fn needs_64_bits(number: i64) -> bool {
    i32::try_from(number).is_err()
}

/// Allows for sections that are yet to come: a cell has fewer than 16 faces and edges of its own.
fn may_need_64_bits(zone: &Zone<'_>) -> bool {
    let last_numbers =
        zone.sections().map(|section| section.map_or(i64::MAX, |section| section.header.last()));
    last_numbers
        .chain([zone.vertex_count() as i64, (zone.cell_count() as i64).saturating_mul(16)])
        .any(needs_64_bits)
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

/// A point set whose size all ranks know.
pub(super) struct PlacedPoints<'v> {
    draft: Draft,
    /// This rank's points among those of all ranks.
    items: Range<u64>,
    form: Form<'v>,
}

impl PlacedPoints<'_> {
    pub fn draft(&self) -> Draft {
        self.draft.clone()
    }

    /// Writes the list, once the draft has been created under `owner`. Collective.
    pub fn write(&self, owner: &Node<'_>) -> Result<()> {
        let Form::List { write, .. } = &self.form else { return Ok(()) };
        write(&Array::of_points(PointSet::of(owner.child(&self.draft.name)?)?), self.items.clone())
    }
}
