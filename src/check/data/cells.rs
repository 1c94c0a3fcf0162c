//! Checks each element by itself: the vertices or faces that it names must exist, and differ.

use super::element_batches::ElementBatch;
use super::vectors::vectorised;
use super::zone_mesh::ZoneMesh;
use crate::check::Rule;
use crate::check::findings::{Fault, Findings, advised};
use crate::check::tree::OTHER_DIMENSION;
use crate::read::Elements;
use crate::sids::ElementType;

/// Up to this many numbers, comparing all pairs is faster than sorting.
const MOST_COMPARED_IN_PAIRS: usize = 32;

const TOO_SMALL: &str = "Complete or remove the element, and check the offsets around it.";

/// The number of elements of this dimension.
pub(super) fn count(elements: &Elements<i64>, dimension: usize) -> u64 {
    match elements.section_type.dimension() {
        Some(all) => u64::from(all == dimension) * elements.len() as u64,
        None => elements.types().iter().filter(|each| each.dimension() == Some(dimension)).count()
            as u64,
    }
}

/// Compares every pair without a branch, so that the compiler can use vector instructions.
#[inline(always)]
fn any_equal<const N: usize>(numbers: &[i64; N]) -> bool {
    let mut any = false;
    for later in 1..N {
        for earlier in 0..N {
            any |= (earlier < later) & (numbers[earlier] == numbers[later]);
        }
    }
    any
}

/// Whether any of these elements, which have `size` vertices each, names one twice.
fn any_has_repeats(numbers: &[i64], size: usize) -> bool {
    fn of_size<const N: usize>(numbers: &[i64]) -> bool {
        vectorised(
            #[inline(always)]
            || {
                let mut any = false;
                for element in numbers.as_chunks::<N>().0 {
                    any |= any_equal(element);
                }
                any
            },
        )
    }
    match size {
        4 => of_size::<4>(numbers),
        8 => of_size::<8>(numbers),
        _ => numbers.chunks_exact(size).any(has_repeats),
    }
}

#[inline]
pub(super) fn has_repeats(numbers: &[i64]) -> bool {
    match *numbers {
        [a, b, c] => any_equal(&[a, b, c]),
        [a, b, c, d] => any_equal(&[a, b, c, d]),
        [a, b, c, d, e, f, g, h] => any_equal(&[a, b, c, d, e, f, g, h]),
        _ if numbers.len() <= MOST_COMPARED_IN_PAIRS => {
            (1..numbers.len()).any(|later| numbers[..later].contains(&numbers[later]))
        }
        _ => least_repeated(numbers).is_some(),
    }
}

#[cold]
fn least_repeated(numbers: &[i64]) -> Option<i64> {
    let mut sorted = numbers.to_vec();
    sorted.sort_unstable();
    sorted.windows(2).find(|pair| pair[0] == pair[1]).map(|pair| pair[0])
}

#[inline]
fn repeated(numbers: &[i64]) -> Option<i64> {
    has_repeats(numbers).then(|| least_repeated(numbers)).flatten()
}

/// The state of the worst element of a batch.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum BatchState {
    Valid,
    /// An element names a vertex twice.
    Collapsed,
    /// An element names something that does not exist.
    Invalid,
}

pub(super) fn check(
    mesh: &ZoneMesh<'_>,
    batch: &ElementBatch<'_>,
    elements: &Elements<i64>,
    found: &mut Findings,
) -> BatchState {
    let mut state = BatchState::Valid;
    let all_inside =
        elements.section_type == ElementType::Nface || mesh.has_all(elements.vertices());
    // Nearly all batches pass this quick test.
    if all_inside
        && let Some(size) = elements.section_type.vertex_count()
        && !any_has_repeats(elements.vertices(), size)
    {
        return BatchState::Valid;
    }
    let fewest_corners = mesh.dimension.clamp(2, 3);
    for (k, (element_type, numbers)) in elements.iter().enumerate() {
        let index = batch.index(k);
        let number = batch.number(k);
        let mut reject = |rule: Rule, text: &dyn Fn() -> Fault| {
            mesh.report(rule, index, found, text);
            state = BatchState::Invalid;
        };
        if element_type == ElementType::Nface {
            let is_face = |face: &i64| {
                mesh.numbering.find(face.wrapping_abs()).is_some_and(|(section, _)| {
                    section.header.element_type.dimension().is_none_or(|dimension| dimension == 2)
                })
            };
            if let Some(stray) =
                numbers.iter().find(|face| !is_face(face) && mesh.numbering.complete)
            {
                reject(Rule::FACE_OUT_OF_RANGE, &|| {
                    format!("element {number} names {stray}, which is no face").into()
                });
            } else if let Some(twice) = repeated(numbers) {
                reject(Rule::CONNECTIVITY_INVALID, &|| {
                    advised(
                        format!("element {number} names the face {twice} twice"),
                        "List each face of a polyhedron once.",
                    )
                });
            } else if numbers.len() < 2 {
                reject(Rule::CONNECTIVITY_INVALID, &|| {
                    advised(
                        format!(
                            "element {number} has {} faces, but needs at least 2",
                            numbers.len()
                        ),
                        TOO_SMALL,
                    )
                });
            }
        } else if !all_inside
            && let Some(stray) = numbers.iter().find(|vertex| !mesh.has_all(&[**vertex]))
        {
            reject(Rule::VERTEX_OUT_OF_RANGE, &|| {
                format!("element {number} names vertex {stray} of {}", mesh.vertex_count).into()
            });
        } else if element_type == ElementType::Ngon && numbers.len() < fewest_corners {
            reject(Rule::CONNECTIVITY_INVALID, &|| {
                let count = numbers.len();
                advised(
                    format!(
                        "element {number} is a polygon of {count} vertices, but needs at least {fewest_corners}"
                    ),
                    TOO_SMALL,
                )
            });
        } else if elements.section_type == ElementType::Mixed
            && element_type.dimension() > Some(mesh.dimension)
        {
            reject(Rule::CELLS_MISSING, &|| {
                advised(
                    format!(
                        "element {number} is a {element_type} in a base of cell dimension {}",
                        mesh.dimension
                    ),
                    OTHER_DIMENSION,
                )
            });
        } else if let Some(twice) = repeated(numbers) {
            mesh.report(Rule::VERTEX_REPEATED, index, found, || {
                format!("element {number} names vertex {twice} twice")
            });
            state = state.max(BatchState::Collapsed);
        }
    }
    state
}
