//! Streams arrays and sections into the new file.

use crate::error::{Result, error};
use crate::plan::{Share, even};
use crate::read::{Elements, Node, Section};
use crate::sids::{ElementType, View};
use crate::tools::output::Progress;
use crate::tools::stream;
use crate::values::with_type;
use crate::values::{DataType, Value};
use crate::write::{Connectivity, Writer};

/// Values that are left to stream into the new file, at `path`.
pub(super) enum PendingCopy<'s> {
    Array {
        source: Node<'s>,
        path: String,
    },
    /// The elements are decoded and encoded again, since their layout or codes change.
    Section {
        source: Section<'s>,
        path: String,
    },
}

/// Collective.
pub(super) fn run(copies: Vec<PendingCopy<'_>>, out: &Writer) -> Result<()> {
    let len = |copy: &PendingCopy<'_>| match copy {
        PendingCopy::Array { source, .. } => View::len(source),
        PendingCopy::Section { source, .. } => source.len(),
    };
    let total = copies.iter().map(len).fold(0, u64::saturating_add);
    let progress = Progress::new(out.open_file.team(), total);
    for copy in copies {
        match copy {
            PendingCopy::Array { source, path } => {
                let stored = source.data_type().unwrap_or(DataType::B1);
                with_type!(stored, T => array::<T>(&source, &path, out, &progress))?;
            }
            PendingCopy::Section { source, path } => section(&source, &path, out, &progress)?,
        }
    }
    Ok(())
}

fn array<T: Value>(source: &Node<'_>, path: &str, out: &Writer, progress: &Progress) -> Result<()> {
    let target = out.edit(out.node(path)?.array()?)?;
    stream::values(&source.array()?, 0..target.len(), progress, |batch, values: &[T]| {
        if let Some(narrower) = target.data_type().filter(|wanted| wanted.size() < T::TYPE.size()) {
            source.team().agree_on_result(check_fits(source, values, narrower))?;
        }
        target.write_at(Share::Range(batch), values)
    })
}

/// Fails if single precision would make a finite value infinite.
pub(in crate::tools) fn check_fits<T: Value>(
    source: &Node<'_>,
    values: &[T],
    wanted: DataType,
) -> Result<()> {
    if !matches!((T::TYPE, wanted), (DataType::R8, DataType::R4) | (DataType::X8, DataType::X4)) {
        return Ok(());
    }
    let too_large = bytemuck::cast_slice::<T, f64>(values)
        .iter()
        .find(|value| value.is_finite() && (**value as f32).is_infinite());
    too_large.map_or(Ok(()), |value| {
        Err(source
            .locate(error!(Conversion, "has the value {value:e}, which does not fit {wanted}")))
    })
}

/// All ranks copy one run of elements together, and then the next, since the position of an
/// element in the connectivity depends on all the elements before it.
fn section(source: &Section<'_>, path: &str, out: &Writer, progress: &Progress) -> Result<()> {
    let target = out.edit(Section::new((*out.node(path)?).clone())?)?;
    let team = source.team();
    let run_len = stream::elements_a_batch(source) * team.size() as u64;
    let mut elements = Elements::<i64>::default();
    let mut vertices_done = 0;
    for start in (0..source.len()).step_by(run_len as usize) {
        let len = run_len.min(source.len() - start);
        let own = even(len, team.rank(), team.size());
        source.read_into(Share::Range(start + own.start..start + own.end), &mut elements)?;
        let types = team.agree_on_result(without_polygons(source, &elements))?;
        let connectivity = types.as_ref().map_or(Connectivity::from(&elements), |types| {
            Connectivity::mixed(types, elements.vertices())
        });
        let ([before], [total]) = team.offsets([elements.vertices().len() as u64]);
        target.write_at(start + own.start, vertices_done + before, connectivity)?;
        vertices_done += total;
        progress.advance(len);
    }
    Ok(())
}

/// The element types of a MIXED section, with its polygons turned into triangles and quadrilaterals.
///
/// Old releases allowed polygons in MIXED sections, but today's do not.
fn without_polygons(
    source: &Section<'_>,
    elements: &Elements<i64>,
) -> Result<Option<Vec<ElementType>>> {
    if source.element_type() != ElementType::Mixed {
        return Ok(None);
    }
    let mut types = Vec::with_capacity(elements.len());
    for ((element_type, vertices), number) in elements.iter().zip(elements.first_number()..) {
        types.push(match (element_type, vertices.len()) {
            (ElementType::Ngon, 3) => ElementType::Tri3,
            (ElementType::Ngon, 4) => ElementType::Quad4,
            (ElementType::Ngon, count) => {
                return Err(source.locate(error!(
                    Unsupported,
                    "has a polygon of {count} vertices, element {number}, which MIXED can no longer hold"
                )));
            }
            _ => element_type,
        });
    }
    Ok(Some(types))
}
