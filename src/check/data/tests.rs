//! On simulated ranks: the findings do not depend on their number, and the costs hardly do.

use std::path::{Path, PathBuf};

use ndarray::Array2;

use super::exchange::Exchange;
use super::spread_set::SpreadSet;
use super::workers::{Resources, Workers};
use crate::check::settings::LEAST_MEMORY;
use crate::check::{Extras, Finding, Level, Rule, Settings};
use crate::comm::Team;
use crate::comm::simulated::{on_placed_ranks, on_ranks};
use crate::plan::mix;
use crate::*;

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("fixtures/{name}.cgns"))
}

/// With the least memory there is one thread, and every block of records spills.
fn resources(team: &Team, file: &Reader) -> Resources<'static> {
    let settings = Settings { memory: Some(LEAST_MEMORY), ..Settings::default() };
    let extras = Extras { quality: Some([0.5, 1.5, 0.1, 5.0, 1.5].map(Some)), most_marks: 0 };
    Resources::new(team, file.open_file.share(), &settings, extras, &|_| {}).unwrap()
}

/// All ranks share each zone, however small it is.
fn findings_on(ranks: usize, path: &Path) -> Vec<Finding> {
    let of_ranks = on_ranks(ranks, |team| {
        let file = Reader::open(team, path).unwrap();
        let resources = resources(team, &file);
        for zone in file.bases().flatten().flat_map(|base| base.zones().flatten()) {
            super::check_zone(&Workers::all(&resources, team), &zone);
        }
        resources.finish().unwrap().0
    });
    let all = of_ranks.into_iter().reduce(|mut all, more| {
        all.merge(more);
        all
    });
    all.unwrap().into_findings(Level::Topology)
}

#[track_caller]
fn assert_found_on_any_ranks(path: &Path, expected: &[(Rule, u64)]) {
    let alone = findings_on(1, path);
    for &(rule, count) in expected {
        let of_rule = alone.iter().filter(|finding| finding.rule == rule);
        assert_eq!(of_rule.map(|finding| finding.count).sum::<u64>(), count, "{rule}: {alone:#?}");
    }
    // The last needs two hops.
    for ranks in [3, 37] {
        assert_eq!(findings_on(ranks, path), alone, "{ranks} ranks");
    }
}

#[test]
fn each_fault_of_topology_is_found_on_any_ranks() {
    for rule in Rule::all().filter(|rule| rule.level() == Level::Topology) {
        let path = fixture(&format!("broken/{rule}"));
        assert!(findings_on(1, &path).iter().any(|finding| finding.rule == rule), "{rule}");
        assert_found_on_any_ranks(&path, &[]);
    }
}

/// A row of hexahedra in many sections, whose vertices lie far apart among unused ones.
#[test]
fn scattered_cells_meet_their_vertices_and_conditions_on_any_ranks() -> Result<()> {
    const CELLS: i64 = 1200;
    const VERTICES: i64 = 140_000;
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.cgns");
    let number = |layer: i64, corner: i64| (4 * layer + corner) * 7919 % VERTICES + 1;
    let layer = |layer: i64| [0, 1, 2, 3].map(|corner| number(layer, corner));
    let mut points = Array2::from_shape_fn((VERTICES as usize, 3), |(row, _)| -1.0 - row as f64);
    for z in 0..=CELLS {
        for (vertex, [x, y]) in layer(z).into_iter().zip([[0, 0], [1, 0], [1, 1], [0, 1]]) {
            let point = [x, y, z].map(|part| part as f64);
            points.row_mut(vertex as usize - 1).assign(&ndarray::aview1(&point));
        }
    }
    let mut cells: Vec<_> = (0..CELLS).map(|z| [layer(z), layer(z + 1)]).collect();
    cells[777].reverse();
    let out = Writer::create(&Serial, &path)?;
    let zone = out.base("Base", 3, 3)?.unstructured_zone("Zone", VERTICES as u64, CELLS as u64)?;
    zone.write_coordinates(&points)?;
    for (part, cells) in cells.chunks(100).enumerate() {
        let cells = Connectivity::fixed(ElementType::Hexa8, cells.as_flattened().as_flattened());
        zone.write_section(&format!("Part{part}"), cells)?;
    }
    let ends = [layer(0), layer(CELLS)].concat();
    zone.write_section("Ends", Connectivity::fixed(ElementType::Quad4, &ends))?;
    zone.add_boundary("Inlet", BoundaryKind::Wall, Location::FaceCenter, CELLS + 1..=CELLS + 1)?;
    // The wall lacks the four faces at each end, and the four around one vertex.
    let mut wall: Vec<i64> = (1..CELLS).flat_map(layer).collect();
    wall.retain(|vertex| *vertex != number(500, 2));
    zone.add_boundary("Wall", BoundaryKind::Wall, Location::Vertex, Points::list(&wall))?;
    out.commit()?;
    let unused = (VERTICES - 4 * (CELLS + 1)) as u64;
    let expected =
        [(Rule::CELL_INVERTED, 1), (Rule::VERTEX_UNUSED, unused), (Rule::BOUNDARY_UNCOVERED, 13)];
    assert_found_on_any_ranks(&path, &expected);
    Ok(())
}

#[test]
fn ranges_and_lists_cover_a_block_on_any_ranks() -> Result<()> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.cgns");
    let out = Writer::create(&Serial, &path)?;
    let zone = out.base("Base", 3, 3)?.structured_zone("Zone", &[41, 31, 2])?;
    let index =
        |(vertex, axis): (usize, usize)| [vertex % 41, vertex / 41 % 31, vertex / 1271][axis];
    zone.write_coordinates(&Array2::from_shape_fn((2 * 1271, 3), |at| index(at) as f64))?;
    let range = PointRange { begin: vec![3, 2, 1], end: vec![41, 30, 1] };
    zone.add_boundary("Low", BoundaryKind::Wall, Location::Vertex, range)?;
    let vertices = (1..=31).flat_map(|j| (1..=41).map(move |i| [i, j, 2]));
    let listed: Vec<i64> = vertices.filter(|vertex| *vertex != [7, 9, 2]).flatten().collect();
    zone.add_boundary("High", BoundaryKind::Wall, Location::Vertex, Points::list(&listed))?;
    out.commit()?;
    let uncovered = 2 * (40 + 30) + (40 * 30 - 38 * 28) + 4;
    assert_found_on_any_ranks(&path, &[(Rule::BOUNDARY_UNCOVERED, uncovered)]);
    Ok(())
}

#[test]
fn records_and_runs_reach_the_owners_of_their_buckets() {
    let file = Reader::open_serial(fixture("sound/hexes")).unwrap();
    let bucket_of = |record: u64| (mix(record) % 150) as usize;
    for ranks in [1, 2, 32, 33, 71] {
        let arrived = on_ranks(ranks, |team| {
            let resources = resources(team, &file);
            let workers = Workers::all(&resources, team);
            let exchange = Exchange::new(&workers, 150);
            let mut outbox = exchange.outbox();
            for record in (team.rank() as u64..3000).step_by(ranks) {
                match record % 500 {
                    0 => outbox.push_run(bucket_of(record), &[record; 40_000]),
                    _ => outbox.push(bucket_of(record), record),
                }
            }
            drop(outbox);
            exchange.deliver(&workers);
            let mut arrived = Vec::new();
            for bucket in exchange.own_buckets() {
                exchange.drain(bucket, |block| {
                    for run in block.chunk_by(|a, b| a == b) {
                        assert_eq!(bucket_of(run[0]), bucket);
                        assert_eq!(run.len(), if run[0] % 500 == 0 { 40_000 } else { 1 });
                        arrived.push(run[0]);
                    }
                });
            }
            arrived
        });
        let mut arrived = arrived.concat();
        arrived.sort_unstable();
        assert!(arrived.into_iter().eq(0..3000), "{ranks} ranks");
    }
}

/// Each rank has the same share, so the whole grows with the ranks.
#[test]
fn a_ranks_messages_and_memory_grow_with_the_logarithm_of_the_ranks() {
    const SHARE: u64 = 1 << 16;
    let file = Reader::open_serial(fixture("sound/hexes")).unwrap();
    let [few, many] = [32, 1024].map(|ranks| {
        let costs = on_placed_ranks(&vec![0; ranks], |team| {
            let resources = resources(team, &file);
            let workers = Workers::all(&resources, team);
            let len = SHARE * ranks as u64;
            let positions = |rank: usize| (0..50).map(move |k| mix(50 * rank as u64 + k) % len);
            let set = SpreadSet::new(&workers, len);
            set.inserter().extend(positions(team.rank()));
            let neighbour = (team.rank() + 1) % ranks;
            let known =
                set.look_up(&workers, |asked| asked.inserter().extend(positions(neighbour)));
            assert!(positions(neighbour).all(|position| known.contains(position)));
            Exchange::<u64>::new(&workers, 100 * ranks as u64).outbox().push(0, 0);
        });
        let messages = costs.iter().map(|(_, cost)| cost.messages).max().unwrap();
        let memory = costs.iter().map(|(_, cost)| cost.peak_memory).max().unwrap();
        [messages, memory as u64]
    });
    // The logarithm has doubled.
    assert!(many[0] < few[0] * 5 / 2 && many[1] < few[1] * 5 / 2, "{few:?} {many:?}");
}
