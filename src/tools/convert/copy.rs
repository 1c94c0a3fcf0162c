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

/// A source, and its path in the new file.
pub(super) enum Copy<'s> {
    Array(Node<'s>, String),
    /// Unpacked and packed again.
    Section(Section<'s>, String),
}

pub(super) fn run(copies: Vec<Copy<'_>>, out: &Writer) -> Result<()> {
    let len = |copy: &Copy<'_>| match copy {
        Copy::Array(node, _) => View::len(node),
        Copy::Section(section, _) => section.len(),
    };
    let progress =
        Progress::new(out.open_file.team(), copies.iter().map(len).fold(0, u64::saturating_add));
    copies.into_iter().try_for_each(|copy| match copy {
        Copy::Array(node, path) => with_type!(node.data_type().unwrap_or(DataType::B1), T => array::<T>(&node, &path, out, &progress)),
        Copy::Section(source, path) => section(&source, &path, out, &progress),
    })
}

fn array<T: Value>(source: &Node<'_>, path: &str, out: &Writer, progress: &Progress) -> Result<()> {
    let target = out.edit(out.node(path)?.array()?)?;
    stream::values(&source.array()?, 0..target.len(), progress, |piece, values: &[T]| {
        if let Some(narrower) = target.data_type().filter(|wanted| wanted.size() < T::TYPE.size()) {
            source.team().agree_on_result(check_fits(source, values, narrower))?;
        }
        target.write_at(Share::Range(piece), values)
    })
}

/// Fails if single precision would make a finite value infinite.
pub(super) fn check_fits<T: Value>(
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

/// Goes in waves of consecutive elements, since where each starts depends on all before it.
fn section(source: &Section<'_>, path: &str, out: &Writer, progress: &Progress) -> Result<()> {
    let (target, team) = (out.edit(Section::new((*out.node(path)?).clone())?)?, source.team());
    let wave = stream::elements_a_piece(source) * team.size() as u64;
    let (mut elements, mut vertices_done) = (Elements::<i64>::default(), 0);
    for start in (0..source.len()).step_by(wave as usize) {
        let len = wave.min(source.len() - start);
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

/// The types of MIXED elements, among which old releases allowed polygons and today's do not.
fn without_polygons(
    source: &Section<'_>,
    elements: &Elements<i64>,
) -> Result<Option<Vec<ElementType>>> {
    let fixed =
        |((each, vertices), number): ((ElementType, &[i64]), i64)| {
            match (
        each,
        vertices.len(),
    ) {
        (ElementType::Ngon, 3) => Ok(ElementType::Tri3),
        (ElementType::Ngon, 4) => Ok(ElementType::Quad4),
        (ElementType::Ngon, count) => Err(source.locate(error!(
            Unsupported,
            "has a polygon of {count} vertices, element {number}, which MIXED can no longer hold"
        ))),
        _ => Ok(each),
    }
        };
    (source.element_type() == ElementType::Mixed)
        .then(|| elements.iter().zip(elements.first_number()..).map(fixed).collect())
        .transpose()
}
