//! Sizes past 32 bits. These need 10 GB of disk and 4 GB of memory: `make test-large`.

use parcgns::mpi::traits::Communicator;
use parcgns::{Location, Reader, Share, Writer};

use crate::support::*;

const VALUES: u64 = (9 << 29) / 8;

fn write(world: &parcgns::mpi::topology::SimpleCommunicator, path: &std::path::Path) {
    let own = if world.rank() == 0 { 0..VALUES / 3 * 2 } else { VALUES / 3 * 2..VALUES };
    let values: Vec<f64> = own.map(|item| item as f64).collect();
    let out = Writer::create(world, path).unwrap();
    let zone = out.base("Base", 3, 3).unwrap().unstructured_zone("Zone", VALUES, 0).unwrap();
    zone.solution("Flow", Location::Vertex).unwrap().write("Density", &values).unwrap();
    out.commit().unwrap();
}

#[test]
#[ignore = "slow"]
fn an_array_over_4_gib_with_over_2_gib_on_one_rank_round_trips() {
    on_ranks(2, |world, folder| {
        write(world, &folder.join("large.cgns"));
        let file = Reader::open(world, folder.join("large.cgns")).unwrap();
        let count = if world.rank() == 0 { VALUES / 3 } else { VALUES - VALUES / 3 };
        let part = file
            .node("Base/Zone/Flow/Density")
            .unwrap()
            .array()
            .unwrap()
            .read::<f64>(Share::Count(count))
            .unwrap();
        assert_eq!(part.values.len() as u64, count);
        assert!(
            part.values
                .as_slice()
                .unwrap()
                .iter()
                .zip(part.range)
                .all(|(value, item)| *value == item as f64)
        );
    });
}
