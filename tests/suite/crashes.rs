//! A kill, a failure or a power cut at any point of a commit leaves the file as it was before or after.

use std::collections::BTreeSet;
use std::ops::Range;
use std::path::Path;

use parcgns::{Recovery, Serial, recover};

use crate::c_support::*;
use crate::in_place::{append, flows_at, one_flow};
use crate::incoherent::{preload, preloadable};
use crate::random::dice::Dice;
use crate::support::*;

const PAGE: usize = 4096;

/// The distinct files that a test has seen, with their solutions, for other programs to read.
#[derive(Default)]
struct Images {
    seen: BTreeSet<(Vec<i32>, Vec<u8>)>,
}

impl Images {
    fn add(&mut self, path: &Path) -> Vec<i32> {
        let flows = flows_at(path);
        self.seen.insert((flows.clone(), std::fs::read(path).unwrap()));
        flows
    }

    fn assert_others_agree(&self) {
        let folder = tempfile::tempdir().unwrap();
        let mut files = Vec::new();
        for (number, (_, bytes)) in self.seen.iter().enumerate() {
            files.push(folder.path().join(format!("{number}.cgns")));
            std::fs::write(&files[number], bytes).unwrap();
        }
        let expected: String = self.seen.iter().map(|(flows, _)| format!("{flows:?}\n")).collect();
        if let Some(python) = python("h5py") {
            assert_eq!(python().arg(script("flows.py")).args(&files).succeeds(), expected);
        }
        if let Some(reference) = reference_library() {
            let program = reference.compile(&c_source("checkpoints"), "");
            assert_eq!(
                program.on(0, folder.path()).arg("list").args(&files).succeeds(),
                expected + "passed\n"
            );
        }
    }
}

/// Runs a scenario of `checkpoints.c` with each of its writes, syncs and renames in turn as the fatal one.
///
/// `start` launches `env` for it, and `reset` brings back the old file. `look` gets each run's status.
pub fn sweep(
    ranks: usize,
    start: &dyn Fn(&str) -> Run,
    reset: &dyn Fn(),
    look: &mut dyn FnMut(&str, &Ran),
) {
    for call in ["write", "sync", "rename"] {
        reset();
        let said = start(&format!("{call} 0 0 0 28")).killed().err;
        for rank in 0..ranks.max(1) {
            let (_, count) = said.split_once(&format!("rank {rank} made ")).expect(&said);
            let count: usize = count.split(' ').next().unwrap().parse().unwrap();
            for (number, action) in
                (1..=count).flat_map(|number| [(number, "28"), (number, "kill")])
            {
                let fault = format!("{call} {rank} {number} 1 {action}");
                reset();
                let ran = start(&fault).killed();
                assert!(ran.status != 124 && ran.err.contains("injected"), "{fault}: {}", ran.err);
                look(&fault, &ran);
            }
        }
    }
}

fn check_every_fault(ranks: usize, scenario: &str, options: &str, after: &[i32]) {
    let Some(library) = installed_library() else { return };
    let program = library.compile(&c_source("checkpoints"), "");
    let faults = [preloadable("faults")];
    let (folder, path) = one_flow();
    let old = std::fs::read(&path).unwrap();
    let start = |fault: &str| {
        let mode = if ranks == 0 { "serial" } else { "parallel" };
        let run = Run::limited(60, ranks, "env")
            .arg(preload(&faults))
            .arg(&program)
            .args([mode, scenario]);
        run.within(folder.path()).env("FAULT", fault).options(options)
    };
    let reset = || {
        names_in(folder.path())
            .iter()
            .for_each(|name| std::fs::remove_file(folder.path().join(name)).unwrap());
        std::fs::write(&path, &old).unwrap();
    };
    let mut images = Images::default();
    sweep(ranks, &start, &reset, &mut |fault, ran| {
        let found = images.add(&path);
        let was_killed = fault.ends_with("kill");
        match ran.status {
            0 => assert_eq!(found, after, "{fault}"),
            _ if was_killed => assert!(found == [1] || found == after, "{fault}: {found:?}"),
            _ => {
                assert_eq!(found, [1], "{fault}");
                assert!(
                    names_in(folder.path()).iter().all(|name| !name.ends_with(".tmp")),
                    "{fault}"
                );
                assert_says(&ran.err, &["a.cgns", "No space left on device"]);
            }
        }
        if was_killed {
            recover(&Serial, &path).unwrap();
            let recovered = images.add(&path);
            assert!(recovered == found || recovered == after, "{fault}: {recovered:?}");
        }
        append(&path, 9, "sync=off").unwrap();
        assert_eq!(flows_at(&path).last(), Some(&9), "{fault}");
    });
    images.assert_others_agree();
}

#[test]
fn every_fault_of_one_process_leaves_the_old_file_or_the_new() {
    for options in ["", "sync=off", "async=on", "async=on,compression=deflate", "keep_previous=on"]
    {
        check_every_fault(0, "append", options, &[1, 2]);
    }
    check_every_fault(0, "replace", "async=on", &[2]);
    check_every_fault(0, "append-and-compact", "", &[1, 2]);
}

#[test]
fn every_fault_of_an_append_on_two_ranks_leaves_the_old_file_or_the_new() {
    check_every_fault(2, "append", "", &[1, 2]);
}

#[test]
fn every_fault_of_a_background_append_on_two_ranks_leaves_the_old_file_or_the_new() {
    check_every_fault(2, "append", "async=on", &[1, 2]);
}

#[test]
fn every_fault_of_a_new_file_in_the_background_on_two_ranks_leaves_the_old_file_or_the_new() {
    check_every_fault(2, "replace", "async=on", &[2]);
}

enum Request {
    /// A part of one page, which reaches the disk whole or not at all.
    Write(usize, Vec<u8>),
    Sync,
}

/// Appends the next solution, and returns what the file system was asked to do.
fn requests_of_append(program: &Program, ranks: usize, path: &Path, options: &str) -> Vec<Request> {
    let log = tempfile::NamedTempFile::new().unwrap();
    let pretend = [preloadable("pretend")];
    let mode = if ranks == 0 { "serial" } else { "parallel" };
    let run = Run::on(ranks, "env").arg(preload(&pretend)).arg(program).args([mode, "append"]);
    run.env("PRETEND_LOG", log.path())
        .env("PRETEND_LOG_SYNCS", "1")
        .within(path.parent().unwrap())
        .options(options)
        .succeeds();
    let bytes = std::fs::read(path).unwrap();
    let pages = |part: Range<usize>| {
        let page =
            |number: usize| (number * PAGE).max(part.start)..((number + 1) * PAGE).min(part.end);
        let parts = (part.start / PAGE..part.end.div_ceil(PAGE)).map(page);
        parts.map(|part| Request::Write(part.start, bytes[part].to_vec())).collect()
    };
    let request = |line: &str| match line.split(' ').collect::<Vec<_>>()[..] {
        [_, "write", offset, len] => pages(
            offset.parse().unwrap()
                ..offset.parse::<usize>().unwrap() + len.parse::<usize>().unwrap(),
        ),
        [_, "sync", ..] => vec![Request::Sync],
        _ => Vec::new(),
    };
    std::fs::read_to_string(log.path()).unwrap().lines().flat_map(request).collect()
}

/// The file after a power cut that has followed these requests. `is_kept` chooses among the unsynced writes.
fn after_power_cut(
    old: &[u8],
    requests: &[Request],
    mut is_kept: impl FnMut(usize) -> bool,
) -> Vec<u8> {
    let synced = requests.iter().rposition(|request| matches!(request, Request::Sync)).unwrap_or(0);
    let mut image = old.to_vec();
    for (number, request) in requests.iter().enumerate() {
        if let Request::Write(offset, bytes) = request
            && (number < synced || is_kept(number))
        {
            image.resize(image.len().max(offset + bytes.len()), 0);
            image[*offset..][..bytes.len()].copy_from_slice(bytes);
        }
    }
    image
}

#[test]
fn a_power_cut_leaves_the_old_file_or_the_new() {
    let Some(library) = installed_library() else { return };
    let program = library.compile(&c_source("checkpoints"), "");
    let mut dice = Dice(753);
    let mut images = Images::default();
    for (ranks, options) in [(0, ""), (2, ""), (2, "async=on")] {
        let (_folder, path) = one_flow();
        let old = std::fs::read(&path).unwrap();
        let requests = requests_of_append(&program, ranks, &path, options);
        assert!(matches!(requests[..], [.., Request::Sync, Request::Write(0, _), Request::Sync]));
        for cut in (0..=requests.len()).rev().take(5).chain((0..requests.len()).step_by(9)) {
            for one_in in [1, 2, 10] {
                std::fs::write(
                    &path,
                    after_power_cut(&old, &requests[..cut], |_| !dice.one_in(one_in)),
                )
                .unwrap();
                let found = images.add(&path);
                assert!(
                    found == [1, 2] || (found == [1] && cut < requests.len()),
                    "{found:?} at {cut}"
                );
                recover(&Serial, &path).unwrap();
                assert!([&found[..], &[1, 2]].contains(&&flows_at(&path)[..]));
            }
        }
    }
    images.assert_others_agree();
}

#[test]
fn without_syncing_recovery_finds_the_last_whole_commit() {
    let Some(library) = installed_library() else { return };
    let program = library.compile(&c_source("checkpoints"), "");
    let mut images = Images::default();
    for (ranks, is_foreign) in [(2, false), (0, true)] {
        let (_folder, path) = one_flow();
        if is_foreign {
            hdf5_metno::File::open_rw(&path).unwrap().new_attr::<i32>().create("foreign").unwrap();
        }
        let old = std::fs::read(&path).unwrap();
        let mut requests = requests_of_append(&program, ranks, &path, "sync=off");
        let first_commit = requests.len();
        requests.extend(requests_of_append(&program, ranks, &path, "sync=off"));
        let synced = requests.iter().rposition(|request| matches!(request, Request::Sync)).unwrap();
        for (lost, request) in requests.iter().enumerate().skip(synced + 1) {
            let expected = match request {
                Request::Write(0, _) => 3,
                _ if lost < first_commit => 1,
                _ => 2,
            };
            std::fs::write(&path, after_power_cut(&old, &requests, |number| number != lost))
                .unwrap();
            let outcome = recover(&Serial, &path).unwrap();
            let found = if lost.is_multiple_of(8) { images.add(&path) } else { flows_at(&path) };
            // The later commit may have replaced all that was lost of the earlier one.
            assert!(
                found.len() == expected || (lost < first_commit && found.len() == 3),
                "{lost}: {found:?}"
            );
            assert!(found.len() == 3 || outcome == Recovery::SteppedBack);
            assert_eq!(recover(&Serial, &path).unwrap(), Recovery::Unchanged);
            append(&path, 9, "sync=off").unwrap();
            assert_eq!(flows_at(&path), [found, vec![9]].concat());
        }
        let only_superblocks = |number: usize| matches!(requests[number], Request::Write(0, _));
        std::fs::write(&path, after_power_cut(&old, &requests, only_superblocks)).unwrap();
        assert_says(parcgns(2, "recover").arg(&path).succeeds(), &["back at an earlier one"]);
        assert_eq!(images.add(&path), [1]);
    }
    images.assert_others_agree();
}

#[test]
fn recovery_leaves_alone_what_it_cannot_mend() {
    let (folder, path) = one_flow();
    let mut bytes = std::fs::read(&path).unwrap();
    bytes[PAGE + 8] ^= 1;
    std::fs::write(&path, &bytes).unwrap();
    assert_says(recover(&Serial, &path).unwrap_err(), &["fails its checksum", "no earlier commit"]);
    assert!(std::fs::read(&path).unwrap() == bytes);
    assert_says(
        parcgns(0, "recover").arg(folder.path().join("b.cgns")).fails(1),
        &["b.cgns", "does not exist"],
    );
}
