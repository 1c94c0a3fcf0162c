//! Loads all zones of a base as boxes, and joins them.

use super::bisection::Bisection;
use super::boundaries::BoundaryCutter;
use super::index_box::IndexBox;
use super::multi::{JoinedInterface, MultiBlock};
use super::seams::{Seams, side_of};
use super::{Boxes, Copies, Owners, Place, Subblock, grid_of};
use crate::comm::Route;
use crate::comm::Team;
use crate::error::{Result, ensure};
use crate::mesh::MeshZone;
use crate::mesh::agreement::{ItemKind, check_local_count, check_total};
use crate::mesh::boundary::PointSetOwner;
use crate::mesh::connections::{BAD_POINTS, FileInterface, OWN_DONOR, interfaces_of, settle};
use crate::mesh::faces::{Point, point};
use crate::mesh::load::{lay_out, zones_of};
use crate::mesh::periodic::{Periodicity, PointPair, Sample, fit_motions};
use crate::mesh::structured::{Index, IndexMap, Side, add};
use crate::mesh::zones::Layout;
use crate::read::{Array, Base, Zone};
use crate::sids::{Label, Location, View, ZoneKind};

/// The most points of an interface, along each of its axes, from which its motion is found.
const SAMPLES: i64 = 5;

/// The work of [`MultiBlock::load`]. Collective.
pub(super) fn load(base: &Base<'_>, ghost_layers: usize) -> Result<MultiBlock> {
    let team = base.team();
    let layers = i64::try_from(ghost_layers).unwrap_or(i64::MAX);
    let check = || {
        let zones = zones_of(base)?;
        let (spans, coordinates) = lay_out_blocks(&zones)?;
        let subblocks = cut(team, &spans, layers)?;
        Ok((interfaces_of(&zones)?, zones, spans, coordinates, subblocks))
    };
    let call = base.call(&format!("load, with {ghost_layers} ghost layers, the blocks of"));
    let (mut interfaces, zones, spans, arrays, subblocks) = team.agree(&call, check())?;
    let owners = Bisection::new(&spans, team.size());
    let axes = arrays[0].components();

    // The interfaces' motions come from the coordinates, so those are read before the boxes have ghosts.
    let layout = Layout { zones: spans.clone(), periodicity: Periodicity::default(), axes };
    let mut unjoined = Boxes::new(team, layout, subblocks, &Copies::default(), &owners);
    let mut coordinates =
        team.agree_on_result(crate::values::zeroed((unjoined.vertex_halo.len() * axes) as u64))?;
    coordinates.fill(f64::NAN);
    unjoined.read_within_zones(Location::Vertex, &arrays, &mut coordinates)?;
    unjoined.coordinates = coordinates;
    let (joined, periodicity) = join(team, &unjoined, &mut interfaces, &owners)?;

    let mut seams = Seams::new(spans.iter().map(grid_of).collect(), &periodicity);
    for JoinedInterface { zone, donor, map, image, .. } in &joined {
        seams.add(*zone, *donor, map, *image);
    }
    let Boxes { subblocks, mut coordinates, .. } = unjoined;
    let copies = team.agree_on_result(find_copies(&subblocks, &seams))?;
    let layout = Layout { zones: spans.clone(), periodicity: periodicity.clone(), axes };
    let mut boxes = Boxes::new(team, layout, subblocks, &copies, &owners);
    let is_owned = |&vertex: &usize| {
        let vertices = &boxes.with(ItemKind::Vertex, vertex).vertices;
        vertices.owned.contains(vertices.index(vertex))
    };
    let replaced = copies.vertices.iter().map(|&(vertex, _)| vertex).filter(is_owned);
    let original_points =
        replaced.map(|vertex| (vertex, point(&coordinates, axes, vertex))).collect();
    boxes.vertex_halo.copy(axes, &mut coordinates);
    boxes.vertex_halo.motions.move_points(&mut coordinates);
    boxes.coordinates = coordinates;

    interfaces.retain(|interface| interface.joinable_donor().is_none());
    let (conditions, mut boundaries) =
        team.agree_on_result(PointSetOwner::all(&zones, &interfaces))?;
    let mut point_sets = Vec::new();
    for (condition, boundary) in conditions.iter().zip(&mut boundaries) {
        let subblock = boxes.of_zone(boundary.zone);
        let cutter = BoundaryCutter { team, subblock: &subblock, owners: &owners };
        point_sets.push(condition.unless_excused(cutter.load(condition, boundary))?);
        if boundary.location == Location::Vertex {
            // The corners of a joined face may all be on a wall.
            boundary.faces.retain(|side| {
                !seams.is_joined(
                    subblock.zone,
                    Side { cell: subblock.cells.index(side.cell), face: side.face },
                )
            });
        }
    }
    boxes.boundaries = boundaries;
    Ok(MultiBlock { boxes, joined, original_points, point_sets })
}

/// Checks the zones, and returns the coordinates of each too.
fn lay_out_blocks<'a>(zones: &[Zone<'a>]) -> Result<(Vec<MeshZone>, Vec<Array<'a>>)> {
    let (mut spans, coordinates) = lay_out(zones)?;
    let mut first = 0;
    for (zone, span) in zones.iter().zip(&mut spans) {
        ensure!(
            zone.kind() == ZoneKind::Structured,
            InvalidArgument,
            "has the unstructured zone {:?}, but a MultiBlock needs structured ones; load it as a Mesh",
            span.name
        );
        span.cells = first..first + grid_of(span).count(ItemKind::Cell);
        first = span.cells.end;
    }
    check_total(first, "cells")?;
    Ok((spans, coordinates))
}

/// This rank's boxes.
fn cut(team: &Team, zones: &[MeshZone], layers: i64) -> Result<Vec<Subblock>> {
    let mut subblocks: Vec<Subblock> = Vec::new();
    for (zone, owned) in Bisection::new(zones, team.size()).boxes_of(team.rank()) {
        let grid = grid_of(&zones[zone]);
        let subblock = Subblock::new(
            zone,
            grid,
            owned,
            owned.widened(grid.axes, layers, layers),
            subblocks.last(),
        );
        check_local_count(subblock.vertices.numbers().end as u64, "vertices")?;
        subblocks.push(subblock);
    }
    Ok(subblocks)
}

/// Finds the motion of each interface that can be joined, and marks the others with their obstacle. Collective.
fn join(
    team: &Team,
    boxes: &Boxes,
    interfaces: &mut [FileInterface<'_>],
    owners: &impl Owners,
) -> Result<(Vec<JoinedInterface>, Periodicity)> {
    let zones = &boxes.layout.zones;
    let read = |interface: &mut FileInterface<'_>| -> Result<_> {
        let map = index_map(interface, zones)?;
        let stated = if map.is_some() { interface.connection.periodic()? } else { None };
        Ok((map, Sample { pairs: Vec::new(), stated }))
    };
    let (maps, mut samples): (Vec<_>, Vec<_>) =
        team.agree_on_result(interfaces.iter_mut().map(read).collect())?;

    // The ranks take turns with the interfaces.
    let mut wanted = Vec::new();
    let mut sampled = Vec::new();
    for position in (team.rank()..interfaces.len()).step_by(team.size()) {
        let FileInterface { zone, donor, .. } = interfaces[position];
        let Some((map, donor)) = maps[position].as_ref().zip(donor) else { continue };
        for index in sample_points(map) {
            wanted.extend([
                Place::original(zone, index),
                Place::original(donor, map.in_donor(index)),
            ]);
            sampled.push(position);
        }
    }
    let points = fetch_points(team, boxes, &wanted, owners);
    for ((position, &[own, donor]), id) in sampled.into_iter().zip(points.as_chunks().0).zip(0..) {
        samples[position].pairs.push(PointPair { id, own, donor });
    }

    let size = |map: &Option<IndexMap>| {
        map.as_ref().map_or(0, |map| IndexBox::from_zero(map.sizes()).len())
    };
    let sizes: Vec<u64> = maps.iter().map(size).collect();
    let fits = fit_motions(team, &samples, boxes.layout.axes);
    let (periodicity, images) = settle(team, zones.len(), interfaces, &fits, &sizes);
    let mut joined = Vec::new();
    for (((interface, map), fit), image) in interfaces.iter().zip(maps).zip(fits).zip(images) {
        if let (Some(donor), Some(map), Some(fit), Some(image)) = (interface.donor, map, fit, image)
        {
            let motion = fit.is_periodic().then_some(fit.motion);
            joined.push(JoinedInterface {
                name: interface.connection.name(),
                zone: interface.zone,
                donor,
                map,
                image,
                motion,
            });
        }
    }
    Ok((joined, periodicity))
}

/// How an interface maps its zone's indices to the donor's. If it cannot, it gets an obstacle.
fn index_map(interface: &mut FileInterface<'_>, zones: &[MeshZone]) -> Result<Option<IndexMap>> {
    let Some(donor) = interface.joinable_donor() else { return Ok(None) };
    if !interface.connection.is(Label::GridConnectivity1to1) {
        interface.obstacle = Some("it lists its points, and so only a Mesh can join it");
        return Ok(None);
    }
    let [own, theirs] = [interface.zone, donor].map(|zone| grid_of(&zones[zone]));
    let map = IndexMap::of(&interface.connection, own.vertices(), theirs.vertices())?;
    interface.obstacle = match &map {
        None => Some(BAD_POINTS),
        Some(map) if donor == interface.zone && map.is_identity() => Some(OWN_DONOR),
        Some(map) if side_of(map, own).and(side_of(&map.reversed(), theirs)).is_none() => {
            Some("it does not lie on a side of both zones")
        }
        Some(_) => None,
    };
    Ok(if interface.obstacle.is_some() { None } else { map })
}

/// Some vertices that are spread over an interface, its corners among them.
fn sample_points(map: &IndexMap) -> impl Iterator<Item = Index> {
    let sizes = map.sizes();
    let counts = sizes.map(|size| size.min(SAMPLES));
    IndexBox::from_zero(counts).indices().map(move |sample| {
        add(
            map.low,
            [0, 1, 2].map(|axis| sample[axis] * (sizes[axis] - 1) / (counts[axis] - 1).max(1)),
        )
    })
}

/// The coordinates of any vertices. Collective.
fn fetch_points(
    team: &Team,
    boxes: &Boxes,
    vertices: &[Place],
    owners: &impl Owners,
) -> Vec<Point> {
    let owner = |place: &Place| {
        owners.of_vertex(place.zone, grid_of(&boxes.layout.zones[place.zone]), place.index)
    };
    let route = Route::to(team, vertices.iter().map(owner));
    let zones =
        route.forward(team, 1, &vertices.iter().map(|place| place.zone).collect::<Vec<_>>());
    let indices =
        route.forward(team, 1, &vertices.iter().map(|place| place.index).collect::<Vec<_>>());
    let points = zones
        .into_iter()
        .zip(indices)
        .map(|(zone, index)| boxes.point(boxes.of_zone(zone).vertex(index)));
    route.backward(team, 1, &points.collect::<Vec<_>>())
}

/// The ghosts, and the vertices that an earlier zone has too.
fn find_copies(subblocks: &[Subblock], seams: &Seams<'_>) -> Result<Copies> {
    let mut copies = Copies::default();
    for Subblock { zone, grid, cells, vertices } in subblocks {
        for (number, index) in cells.items().filter(|&(_, index)| !cells.owned.contains(index)) {
            if let Some(place) = seams.cell(*zone, index) {
                place.image.check_distance()?;
                copies.cells.push((number, place));
            }
        }
        let inner = IndexBox::from_zero(grid.vertices()).widened(grid.axes, -1, -1);
        for (number, index) in vertices.items() {
            let is_owned = vertices.owned.contains(index);
            if is_owned && inner.contains(index) {
                continue;
            }
            let is_copy = |place: &Place| !is_owned || (place.zone, place.index) != (*zone, index);
            copies
                .vertices
                .extend(seams.vertex(*zone, index)?.filter(is_copy).map(|place| (number, place)));
        }
    }
    Ok(copies)
}
