//! Opens a file as soon as it is committed, and checks every value.

use std::path::Path;
use std::time::{Duration, Instant};

use parcgns::mpi::topology::{Color, SimpleCommunicator};
use parcgns::mpi::traits::{Communicator, CommunicatorCollectives};
use parcgns::{Array, Reader};

use super::model::Field;
use super::region::Region;
use super::{OrFail, Trial, WRONG_VALUE};

/// Longer than any of the file systems keeps an old name.
const PATIENCE: Duration = Duration::from_secs(10);

pub fn array_of<'a>(file: &'a Reader, field: &Field) -> Array<'a> {
    let zone = file.zone(&format!("Base/{}", field.zone)).or_fail();
    zone.solution("Flow").or_fail().field("Density").or_fail()
}

fn version_of(file: &Reader) -> i32 {
    file.node("Base/Version").or_fail().values().or_fail()[0]
}

/// A host that did not rename the file may find the older one, whole, and cannot know better.
fn open_elsewhere(readers: &SimpleCommunicator, path: &Path, version: i32) -> Reader {
    let start = Instant::now();
    loop {
        let file = Reader::open(readers, path).or_fail();
        if version_of(&file) == version {
            return file;
        }
        file.close().or_fail();
        assert!(start.elapsed() < PATIENCE, "{WRONG_VALUE}: the older file stays");
        std::thread::sleep(Duration::from_millis(50));
    }
}

pub fn reopen_and_check(trial: &mut Trial<'_>, path: &Path, fields: &[Field], version: i32) {
    // The rank that reads the tree is either the one that renamed the file, or any other.
    let first = if trial.dice.one_in(2) { 0 } else { trial.dice.index(trial.ranks) };
    let place = (trial.rank + trial.ranks - first) % trial.ranks;
    trial.note(format!("reopen, with rank {first} first"));
    let color = Color::with_value(0);
    let readers = trial.world.split_by_color_with_key(color, place as i32).unwrap();
    let file = match first {
        0 => Reader::open(&readers, path).or_fail(),
        _ => open_elsewhere(&readers, path, version),
    };
    assert_eq!(version_of(&file), version, "{WRONG_VALUE} of the version");

    for field in fields {
        let array = array_of(&file, field);
        let whole = Region::whole(field.shape, &mut trial.dice);
        field.check(&array, &whole.cut(trial.ranks, false, &mut trial.dice)[place]);
        // One rank reads it all, which verifies every checksum.
        if trial.dice.index(trial.ranks) == place {
            field.check(&array.independent(), &whole);
        }
    }
    file.close().or_fail();
    trial.world.barrier();
}
