//! Aggregation on simulated hosts, up to the job that this library was written for.

use std::ops::Range;
use std::path::Path;

use proptest::prelude::*;

use crate::comm::Team;
use crate::comm::simulated::{Cost, on_placed_ranks, on_ranks};
use crate::plan::even;
use crate::tree::{Content, Draft, ROOT};
use crate::*;

/// Two such jobs at once would need twice the memory.
static ONE_LARGE_JOB: parking_lot::Mutex<()> = parking_lot::Mutex::new(());

type Job<'j> = &'j dyn Fn(&Team) -> [u64; 2];

const A_HOST: usize = 12;
const SAMPLE: u64 = 4;
const CELLS: u64 = 250_000_000;
const VERTICES: u64 = 2_000_000_000;

/// A watchdog is a thread, and there cannot be one for each of so many ranks.
fn options(more: &str) -> Options {
    format!("backend=direct,sync=off,stall_timeout=off,retries=0,{more}").parse().unwrap()
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Placement {
    Blocks,
    RoundRobin,
}

fn placement(ranks: usize, how: Placement) -> Vec<usize> {
    let host = |rank: usize| match how {
        Placement::Blocks => rank / A_HOST,
        Placement::RoundRobin => rank % (ranks / A_HOST),
    };
    (0..ranks).map(host).collect()
}

/// The first few items of a rank's share among 18,432, or of its counterpart's.
fn sample(total: u64, rank: usize, ranks: usize) -> Range<u64> {
    let share = even(total, rank * 18_432 / ranks, 18_432);
    share.start..share.end.min(share.start + SAMPLE)
}

/// A sparse file, of which only the samples of every 16th of 18,432 ranks are written.
fn write_sparse(path: &Path) {
    let out = Writer::create_with(&Serial, path, &options("checksums=off")).unwrap();
    let zone = out.base("Base", 3, 3).unwrap().unstructured_zone("Zone", VERTICES, CELLS).unwrap();
    let points = zone.declare_coordinates::<f64>().unwrap();
    let section =
        zone.declare_section::<i64>("Cells", ElementType::Hexa27, CELLS, 27 * CELLS).unwrap();
    for rank in (0..18_432).step_by(16) {
        let vertices = sample(VERTICES, rank, 18_432);
        let cells = sample(CELLS, rank, 18_432);
        points
            .write_at(
                Share::Range(vertices.clone()),
                &ndarray::Array2::from_elem((SAMPLE as usize, 3), vertices.start as f64),
            )
            .unwrap();
        section
            .write_at(
                cells.start,
                27 * cells.start,
                Connectivity::fixed(
                    ElementType::Hexa27,
                    &[cells.start as i64 + 1; 27 * SAMPLE as usize],
                ),
            )
            .unwrap();
    }
    out.open_file.commit(&out.open_file.coverage().unwrap()).unwrap();
}

/// The most that any rank has cost, and what all have sent between hosts.
fn worst<T>(ranks: &[(T, Cost)]) -> Cost {
    ranks.iter().fold(Cost::default(), |worst, (_, cost)| Cost {
        messages: worst.messages.max(cost.messages),
        sent_bytes: worst.sent_bytes.max(cost.sent_bytes),
        peak_memory: worst.peak_memory.max(cost.peak_memory),
        far_messages: worst.far_messages + cost.far_messages,
        far_bytes: worst.far_bytes + cost.far_bytes,
    })
}

fn requests_and_opens(team: &Team) -> [u64; 2] {
    let usage = team.watch().usage();
    [usage.requests as u64, usage.opens as u64]
}

fn total<'c>(counts: impl Iterator<Item = &'c [u64; 2]>) -> [u64; 2] {
    counts.fold([0; 2], |sum, count| [sum[0] + count[0], sum[1] + count[1]])
}

#[derive(Clone, Copy)]
struct Measured {
    cost: Cost,
    requests: u64,
    opens: u64,
}

/// With `--nocapture`, this prints the costs as a table.
#[test]
fn costs_do_not_grow_with_the_ranks_or_depend_on_their_placement() {
    let _turn = ONE_LARGE_JOB.lock();
    let folder = tempfile::tempdir().unwrap();
    let [sparse, small] = ["sparse.cgns", "small.cgns"].map(|name| folder.path().join(name));
    write_sparse(&sparse);
    let open = |team: &Team| {
        requests_and_opens(Reader::open_with(team, &sparse, &options("")).unwrap().open_file.team())
    };
    let read_samples = |team: &Team| {
        let file = Reader::open_with(
            team,
            &sparse,
            &options("aggregation=on,stripe_size=16MiB,aggregators=640"),
        )
        .unwrap();
        let zone = file.zone("Base/Zone").unwrap();
        let written = (team.rank() * 18_432 / team.size()).is_multiple_of(16);
        let vertices = sample(VERTICES, team.rank(), team.size());
        let cells = sample(CELLS, team.rank(), team.size());
        let points =
            zone.coordinates().unwrap().read::<f64>(Share::Range(vertices.clone())).unwrap().values;
        let elements =
            zone.section("Cells").unwrap().read::<i64>(Share::Range(cells.clone())).unwrap();
        assert!(
            points.len() == 12
                && points
                    .iter()
                    .all(|&value| value == if written { vertices.start as f64 } else { 0.0 })
        );
        assert_eq!(elements.vertices(), [if written { cells.start as i64 + 1 } else { 0 }; 108]);
        requests_and_opens(file.open_file.team())
    };
    let write_and_read_small = |team: &Team| {
        let out = Writer::create_with(team, &small, &options("aggregation=on")).unwrap();
        let zone =
            out.base("Base", 3, 3).unwrap().unstructured_zone("Zone", 18_432 * 16, 1).unwrap();
        let values: Vec<f64> =
            even(18_432 * 16, team.rank(), team.size()).map(|at| at as f64).collect();
        zone.solution("Flow", Location::Vertex).unwrap().write("Density", &values).unwrap();
        let written = requests_and_opens(out.open_file.team());
        out.commit().unwrap();
        let file = Reader::open_with(team, &small, &options("aggregation=on")).unwrap();
        assert!(
            file.node("Base/Zone/Flow/Density")
                .unwrap()
                .array()
                .unwrap()
                .read::<f64>(Share::Even)
                .unwrap()
                .values
                .into_iter()
                .eq(values)
        );
        written
    };
    let jobs: [(&str, Job<'_>); 3] = [
        ("Open", &open),
        ("Sample the sparse file", &read_samples),
        ("Write and read 2.4 MB", &write_and_read_small),
    ];
    for (name, job) in jobs {
        let [few, blocks, in_turn] = [(4_608, Placement::Blocks), (18_432, Placement::Blocks), (18_432, Placement::RoundRobin)].map(|(ranks, how)| {
            let done = on_placed_ranks(&placement(ranks, how), job);
            let cost = worst(&done);
            let [requests, opens] = total(done.iter().map(|(counts, _)| counts));
            let Cost { messages, far_messages, far_bytes, peak_memory, .. } = cost;
            let how = if how == Placement::RoundRobin { "round-robin" } else { "blocks" };
            println!("| {name} | {ranks}, {how} | {opens} | {requests} | {messages} | {} | {far_messages} | {} |", peak_memory >> 10, far_bytes >> 10);
            Measured { cost, requests, opens }
        });
        for many in [blocks, in_turn] {
            assert!(
                many.cost.messages < 2 * few.cost.messages
                    && many.cost.peak_memory < 2 * few.cost.peak_memory,
                "{name}"
            );
            assert!(many.opens <= 640, "{name}");
            assert!(
                name.starts_with("Sample")
                    || (many.requests, many.opens) == (few.requests, few.opens),
                "{name}"
            );
        }
        if name == "Open" {
            assert_eq!(in_turn.cost.far_messages, blocks.cost.far_messages);
            // The tree holds random numbers, whose encodings differ in length.
            let bytes = blocks.cost.far_bytes;
            assert!(in_turn.cost.far_bytes.abs_diff(bytes) < bytes / 100);
        }
    }
}

#[test]
fn one_failed_read_gives_18_432_ranks_the_same_error() {
    let _turn = ONE_LARGE_JOB.lock();
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("sparse.cgns");
    write_sparse(&path);
    let errors = on_placed_ranks(&placement(18_432, Placement::RoundRobin), |team| {
        let file =
            Reader::open_with(team, &path, &options("aggregation=on,aggregators=640")).unwrap();
        let section = file.zone("Base/Zone").unwrap().section("Cells").unwrap();
        let read = || section.read::<i64>(Share::Range(sample(CELLS, team.rank(), team.size())));
        read().unwrap();
        if team.is_root() {
            // This cuts off the last rank's share alone.
            let whole = std::fs::File::options().write(true).open(&path).unwrap();
            whole
                .set_len(whole.metadata().unwrap().len() - CELLS / 18_432 * 27 * 8 - (1 << 20))
                .unwrap();
        }
        read().unwrap_err()
    });
    assert!(errors.iter().all(|(error, _)| *error == errors[0].0));
    let error = &errors[0].0;
    assert!(
        error.cause().contains("past the end of the file")
            && error.node() == Some("/Base/Zone/Cells/ElementConnectivity")
            && error.rank() > Some(0),
        "{error}"
    );
}

/// Ranks on unequal hosts, each with a box that may be whole rows, a thin column or empty.
fn boxes() -> impl Strategy<Value = Vec<(usize, [Range<u64>; 2])>> {
    let cuts = |size: u64| {
        prop::collection::vec(0..=size, 0..3).prop_map(move |mut cuts| {
            cuts.extend([0, size]);
            cuts.sort_unstable();
            cuts.windows(2).map(|pair| pair[0]..pair[1]).collect::<Vec<_>>()
        })
    };
    let rows = cuts(97)
        .prop_flat_map(move |rows| (prop::collection::vec(cuts(101), rows.len()), Just(rows)));
    let all = rows.prop_map(|(columns, rows)| {
        columns
            .into_iter()
            .zip(rows)
            .flat_map(|(columns, row)| columns.into_iter().map(move |column| [column, row.clone()]))
            .collect::<Vec<_>>()
    });
    (all.prop_shuffle(), prop::collection::vec(0..4usize, 9)).prop_map(|(boxes, wishes)| {
        let hosts = wishes.into_iter().scan(0, |count: &mut usize, wish| {
            let host = wish.min(*count);
            *count = (*count).max(host + 1);
            Some(host)
        });
        hosts.zip(boxes).collect()
    })
}

proptest! {
    #![proptest_config(crate::seeded(48))]

    #[test]
    fn aggregated_boxes_land_where_they_belong(ranks in boxes(), stripe in 4_096..30_000u64, buffer in 4_096..100_000u64, aggregators in 1..9u64) {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("boxes.cgns");
        let gathered = options(&format!("aggregation=on,stripe_size={stripe},buffer_size={buffer},aggregators={aggregators},alignment=8"));
        let hosts: Vec<usize> = ranks.iter().map(|(host, _)| *host).collect();
        on_placed_ranks(&hosts, |team| {
            let (_, [i, j]) = ranks[team.rank()].clone();
            let own = ndarray::Array2::from_shape_fn((i.clone().count(), j.clone().count()), |(a, b)| (i.start + a as u64 + 101 * (j.start + b as u64)) as f32);
            let out = Writer::create_with(team, &path, &gathered).unwrap();
            let flow = out.base("Base", 2, 2).unwrap().structured_zone("Zone", &[101, 97]).unwrap().solution("Flow", Location::Vertex).unwrap();
            flow.declare::<f64>("Id").unwrap().write_at(Share::Box(vec![i.clone(), j.clone()]), &own).unwrap();
            let report = out.commit().unwrap();
            assert!(team.size() == 1 || (report.arrays[0].aggregated && report.opens <= aggregators), "{report}");
            let file = Reader::open_with(team, &path, &gathered).unwrap();
            let array = file.zone("Base/Zone").unwrap().solution("Flow").unwrap().field("Id").unwrap();
            assert_eq!(array.read::<f32>(Share::Box(vec![i, j])).unwrap().values, own.into_dyn());
        });
        let stored: Vec<f64> = Reader::open_serial(&path).unwrap().node("Base/Zone/Flow/Id").unwrap().values().unwrap();
        prop_assert!(stored.into_iter().eq((0..101 * 97).map(f64::from)));
    }
}

#[test]
fn ranks_build_an_offset_index_together_again_after_values_were_replaced() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.cgns");
    let built_together = on_ranks(3, |team| {
        let out = Writer::create_with(team, &path, &options("")).unwrap();
        let file = &out.open_file;
        let draft = Draft::new("Values", "DataArray_t", Content::list(&[1, 2]));
        let node = file.create(&[(ROOT, &draft)]).unwrap()[0];
        let builds = |ranks: &Team| {
            let mut was_built = false;
            let make = || {
                was_built = true;
                Ok(Default::default())
            };
            file.offset_index(node, ranks, make).unwrap();
            was_built
        };
        assert!(builds(team) && !builds(team));
        file.replace_values(node, &Content::list(&[3, 4])).unwrap();
        assert!(team.rank() != 1 || builds(file.this_rank()));
        builds(team)
    });
    assert_eq!(built_together, [true; 3]);
}

#[test]
fn a_file_that_is_marked_closed_is_removed_and_refuses_all_but_its_tree() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.cgns");
    let names = || folder.path().read_dir().unwrap().count();
    let is_refused = |outcome: Result<()>| {
        let error = outcome.unwrap_err();
        assert_eq!((error.kind(), error.cause()), (ErrorKind::InvalidArgument, "has been closed"));
    };
    for is_committed in [false, true] {
        let out = Writer::create_with(&Serial, &path, &options("")).unwrap();
        let zone = out.base("Base", 3, 3).unwrap().unstructured_zone("Zone", 100, 1).unwrap();
        let flow = zone.solution("Flow", Location::Vertex).unwrap();
        let density = flow.declare::<f64>("Density").unwrap();
        density.write_at(Share::All, &vec![1.0; 100]).unwrap();
        if is_committed {
            out.open_file.commit(&out.open_file.coverage().unwrap()).unwrap();
        }
        assert_eq!(names(), 1);
        out.open_file.mark_closed();
        assert_eq!(names(), usize::from(is_committed));
        is_refused(density.write_at(Share::All, &vec![2.0; 100]).map(drop));
        is_refused(out.base("Other", 3, 3).map(drop));
        is_refused(out.commit().map(drop));
    }
    let file = Reader::open_serial(&path).unwrap();
    file.open_file.mark_closed();
    let density = file.node("Base/Zone/Flow/Density").unwrap();
    is_refused(density.values::<f64>().map(drop));
    is_refused(density.array().unwrap().read::<f64>(Share::All).map(drop));
}
