//! The zones of a mesh, laid end to end, and the reading and writing of values across them.

use std::ops::Range;
use std::sync::Arc;

use ndarray::{ArrayView2, ArrayViewMut2};

use super::agreement::{ItemKind, ValueCount};
use super::periodic::Periodicity;
use super::structured::box_in_array;
use crate::comm::Team;
use crate::error::{Result, ensure, error, warn};
use crate::plan::{Selection, Share, even};
use crate::read::{Array, Base, Fields, Zone};
use crate::sids::View;
use crate::values::{Value, zeroed};
use crate::write::Writable;

/// One zone of a mesh.
///
/// ```no_run
/// # fn example(mesh: &parcgns::mesh::Mesh, cell: usize) {
/// let zone = &mesh.zones()[mesh.zone_of(cell)];
/// let position = mesh.cell_distribution().ids()[cell] - zone.cells.start;
/// println!("this is cell {position} of {}", zone.name);
/// # }
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct MeshZone {
    /// Its name. It is empty in a mesh that [`Mesh::new`](super::Mesh::new) has made.
    pub name: String,
    /// The ids of its cells.
    pub cells: Range<u64>,
    /// Where its vertices lie among those of all zones, before any are joined.
    pub(super) vertices: Range<u64>,
    /// If it is structured, its cells along each axis.
    pub(super) cell_shape: Option<Vec<u64>>,
}

impl MeshZone {
    pub(super) fn items(&self, kind: ItemKind) -> &Range<u64> {
        if matches!(kind, ItemKind::Vertex) { &self.vertices } else { &self.cells }
    }

    /// The dimension of its cells. Those of a structured zone may have less than the base says.
    pub(super) fn dimension(&self, zone: &Zone<'_>) -> usize {
        self.cell_shape.as_ref().map_or(zone.sizes.dimensions.cell, Vec::len)
    }

    pub(super) fn count(&self, kind: ItemKind) -> u64 {
        self.items(kind).end - self.items(kind).start
    }

    pub(super) fn shape(&self, kind: ItemKind) -> Vec<u64> {
        match &self.cell_shape {
            Some(cells) => {
                let one_more = u64::from(matches!(kind, ItemKind::Vertex));
                cells.iter().map(|size| size + one_more).collect()
            }
            None => vec![self.count(kind)],
        }
    }

    /// The part of a share of all zones' items that lies in this zone.
    pub(super) fn part_of(&self, kind: ItemKind, share: &Range<u64>) -> ZonePart {
        let items = self.items(kind);
        let within = |outer: &Range<u64>, at: u64| at.clamp(outer.start, outer.end) - outer.start;
        ZonePart {
            in_zone: within(items, share.start)..within(items, share.end),
            in_share: within(share, items.start) as usize..within(share, items.end) as usize,
        }
    }

    /// Fails unless an array has a value for each of the zone's cells or vertices.
    pub(super) fn check_array(&self, kind: ItemKind, array: &Array<'_>) -> Result<()> {
        if self.cell_shape.is_some() && array.len() != self.count(kind) {
            return box_in_array(array, &self.shape(kind), &[]).map(drop);
        }
        ensure!(
            array.len() == self.count(kind),
            InvalidArgument,
            "has {} items, but the mesh has {} {}",
            array.len(),
            self.count(kind),
            kind.plural()
        );
        Ok(())
    }

    /// Reads some items of an array that has passed [`check_array`](Self::check_array). Collective.
    fn read<T: Value>(
        &self,
        kind: ItemKind,
        array: &Array<'_>,
        items: Range<u64>,
        mut values: &mut [T],
    ) -> Result<()> {
        let width = array.components();
        let mut read = |share: Share, len: u64| {
            let next = values.split_off_mut(..len as usize * width).expect("the share has room");
            let rows = ArrayViewMut2::from_shape((len as usize, width), next);
            array.read_into(share, rows.expect("the rows have that many values")).map(drop)
        };
        if array.len() == self.count(kind) {
            return read(Share::Range(items.clone()), items.end - items.start);
        }
        // Rind layers interrupt the run, so it is read as boxes. All ranks read as many.
        let shape = self.shape(kind);
        let slabs = Selection::range(&shape, items)?.slabs();
        for position in 0..2 * shape.len() {
            let Some(slab) = slabs.get(position) else {
                read(Share::NONE, 0)?;
                continue;
            };
            let sides = slab.start.iter().zip(&slab.count);
            let ranges: Vec<_> = sides.map(|(&start, count)| start..start + count).collect();
            read(box_in_array(array, &shape, &ranges)?, slab.len())?;
        }
        Ok(())
    }
}

/// What all ranks know of a mesh.
pub(super) struct Layout {
    pub zones: Vec<MeshZone>,
    pub periodicity: Periodicity,
    /// The number of coordinates of a vertex.
    pub axes: usize,
}

impl Layout {
    /// Warns if an array at vertices is one component of a vector, which cannot be rotated alone.
    pub fn warn_of_lone_component(&self, kind: ItemKind, array: &Array<'_>) {
        let name = match &array.columns[..] {
            [column] if column.node != array.id => array.child_with_id(column.node).name(),
            _ => array.name(),
        };
        let is_component = array.components() == 1 && name.ends_with(['X', 'Y', 'Z']);
        if is_component
            && matches!(kind, ItemKind::Vertex)
            && self.periodicity.rotates()
            && array.team().is_root()
        {
            warn(array.locate(error!(
                InvalidArgument,
                "is not rotated across the periodic boundary; read and write all components of a vector in one call"
            )));
        }
    }

    /// The layout of items that are not in any zone yet.
    pub fn unnamed(cells: u64, vertices: u64, axes: usize) -> Arc<Self> {
        let zone = MeshZone {
            name: String::new(),
            cells: 0..cells,
            vertices: 0..vertices,
            cell_shape: None,
        };
        Arc::new(Self { zones: vec![zone], periodicity: Periodicity::default(), axes })
    }
}

/// The items that a zone and a share have in common, counted from the start of each.
pub(super) struct ZonePart {
    pub in_zone: Range<u64>,
    pub in_share: Range<usize>,
}

/// The position of the zone that has a cell, or a vertex that is not yet joined.
pub(super) fn zone_with(zones: &[MeshZone], kind: ItemKind, id: u64) -> usize {
    zones.partition_point(|zone| zone.items(kind).end <= id)
}

/// The cells or vertices of all zones.
pub(super) fn total_of(zones: &[MeshZone], kind: ItemKind) -> u64 {
    zones.last().map_or(0, |zone| zone.items(kind).end)
}

/// Reads this rank's even share of all zones' items, given an array for each zone. Collective.
pub(super) fn read_across<T: Value>(
    team: &Team,
    zones: &[MeshZone],
    kind: ItemKind,
    arrays: &[Array<'_>],
) -> Result<Vec<T>> {
    let width = arrays[0].components();
    let share = even(total_of(zones, kind), team.rank(), team.size());
    let allocated = zeroed((share.end - share.start) * width as u64);
    let mut values = team.agree_on_result(allocated.map_err(|error| arrays[0].locate(error)))?;
    for (zone, array) in zones.iter().zip(arrays) {
        let ZonePart { in_zone, in_share } = zone.part_of(kind, &share);
        zone.read(kind, array, in_zone, &mut values[in_share.start * width..in_share.end * width])?;
    }
    Ok(values)
}

/// The reverse of [`read_across`]. Collective.
pub(super) fn write_across<T: Value>(
    team: &Team,
    zones: &[MeshZone],
    kind: ItemKind,
    arrays: &[Writable<Array<'_>>],
    values: &[T],
) -> Result<()> {
    let share = even(total_of(zones, kind), team.rank(), team.size());
    for (zone, array) in zones.iter().zip(arrays) {
        if array.len() != zone.count(kind) {
            return Err(
                array.locate(error!(InvalidArgument, "has rind layers, which a Mesh cannot fill"))
            );
        }
        let width = array.components();
        let ZonePart { in_zone, in_share } = zone.part_of(kind, &share);
        let own = &values[in_share.start * width..in_share.end * width];
        let rows = ArrayView2::from_shape((in_share.len(), width), own);
        array.write_at(Share::Range(in_zone), rows.expect("the rows have that many values"))?;
    }
    Ok(())
}

/// The array that `array_of` picks in each of these zones of a base. Collective.
pub(super) fn arrays_in<'a>(
    base: &Base<'a>,
    zones: &[MeshZone],
    array_of: impl Fn(&Zone<'a>) -> Result<Array<'a>>,
) -> Result<Vec<Array<'a>>> {
    let arrays = zones.iter().map(|zone| array_of(&base.zone(&zone.name)?)).collect();
    base.team().agree(&base.call("use a mesh to read the zones of"), arrays)
}

/// Declares the same fields in each of these zones of a base, if the caller has values for them. Collective.
pub(super) fn declare_in<'a, T: Value>(
    base: &Writable<Base<'a>>,
    zones: &[MeshZone],
    solution: &str,
    fields: &[&str],
    count: ValueCount,
) -> Result<Vec<Writable<Array<'a>>>> {
    let location = count.kind.location();
    let call = base.call(&format!("write {fields:?} into the zones of"));
    ValueCount { width: Some(fields.len()), ..count }.agree_on_width(base.team(), &call)?;
    let declare = |zone: &MeshZone| {
        let solution: Writable<Fields<'a>> =
            Writable::of(base.zone(&zone.name)?).solution(solution, location)?;
        solution.declare_many::<T>(fields)
    };
    zones.iter().map(declare).collect()
}

/// Where a vector starts among an array's components, by the standard's names such as `VelocityX`.
pub(super) fn vectors_in(array: &Array<'_>, axes: usize) -> Vec<usize> {
    if array.columns.len() < 2 {
        return Vec::new();
    }
    let names: Vec<String> =
        array.columns.iter().map(|column| array.child_with_id(column.node).name()).collect();
    let is_vector = |names: &[String]| {
        let stem = names[0].strip_suffix('X');
        stem.is_some()
            && names.iter().zip(['X', 'Y', 'Z']).all(|(name, axis)| name.strip_suffix(axis) == stem)
    };
    let windows = names.windows(axes).enumerate();
    windows.filter(|(_, names)| is_vector(names)).map(|(first, _)| first).collect()
}
