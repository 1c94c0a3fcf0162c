//! Fails every call in turn, and every fourth of the reference library's. `make test-faults` runs it.

use std::collections::BTreeMap;

use crate::c_support::*;
use crate::injection::*;

fn sweep(
    library: &Library,
    path: (&'static str, &'static str),
    stride: usize,
) -> BTreeMap<Outcome, usize> {
    let (subject, mut totals) = (Subject::new(library, path), BTreeMap::new());
    for (job, call) in [
        ("read", "read"),
        ("write", "write"),
        ("write", "sync"),
        ("write", "rename"),
        ("add", "read"),
        ("add", "write"),
    ] {
        let calls = subject.calls(job, call);
        for (rank, count) in calls.into_iter().enumerate() {
            for fault in (1..=count).step_by(stride).map(|first| Fault::new(call, rank, first, 1)) {
                let (outcome, ran) = subject.judge(job, fault);
                if outcome > Outcome::Explained && std::env::var_os("PARCGNS_VERBOSE").is_some() {
                    println!(
                        "{outcome:?}: {job} {path:?} {fault:?}, status {}\n{}",
                        ran.status, ran.err
                    );
                }
                *totals.entry(outcome).or_default() += 1;
            }
        }
    }
    totals
}

#[test]
#[ignore = "takes minutes"]
fn parcgns_is_never_wrong() {
    let Some(library) = installed_library() else { return };
    let all = PATHS.map(|path| (path, sweep(&library, path, 1)));
    all.iter().for_each(|(path, totals)| println!("parcgns, {path:?}: {totals:?}"));
    assert!(
        all.iter().all(|(_, totals)| totals.keys().all(|outcome| *outcome <= Outcome::Explained))
    );
}

#[test]
#[ignore = "takes many minutes, since it hangs so often"]
fn the_reference_for_comparison() {
    let Some(library) = reference_library() else { return };
    let library = &library;
    std::thread::scope(|scope| {
        for path in &PATHS[1..] {
            scope.spawn(move || {
                let totals = sweep(library, *path, 4);
                println!("reference, {:?}: {totals:?}", path.1);
                assert!(!totals.is_empty());
            });
        }
    });
}
