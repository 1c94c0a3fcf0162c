//! Public files from many producers, and the small valid and broken cases.

use std::path::{Path, PathBuf};

use crate::batch::parcgns_on_each;
use crate::support::*;

/// Each kind of listing, as the independent reader names it, and the command that prints it.
const LISTINGS: [(&str, &str); 2] = [("tree", "tree --digest"), ("sections", "tree --sections")];

/// Each file of the corpus, with the stem of its expected listings.
pub fn corpus() -> Option<Vec<(PathBuf, PathBuf)>> {
    let folder = shared("corpus")?;
    let manifest = std::fs::read_to_string(folder.join("MANIFEST.tsv")).unwrap();
    let files = manifest.lines().skip(1).map(|row| folder.join(row.split('\t').next().unwrap()));
    Some(
        files
            .map(|file| (file.clone(), folder.join("expected").join(file.file_name().unwrap())))
            .collect(),
    )
}

/// The files of the corpus that have an expected listing of a kind, and those listings.
pub fn expected_listings(kind: &str) -> Option<(Vec<PathBuf>, Vec<String>)> {
    let with_listing = |(file, stem): (PathBuf, PathBuf)| {
        Some((file, std::fs::read_to_string(stem.with_extension(kind)).ok()?))
    };
    let (files, listings): (Vec<_>, _) = corpus()?.into_iter().filter_map(with_listing).unzip();
    assert!(!files.is_empty(), "the corpus has no listing of the kind {kind}");
    Some((files, listings))
}

fn matches_expected(ranks: usize, backend: &str) {
    let mut compared = 0;
    for (kind, words) in LISTINGS {
        let Some((files, expected)) = expected_listings(kind) else { return };
        let found = parcgns_on_each(ranks, words, &files, backend);
        for (at, file) in files.iter().enumerate() {
            assert!(found[at] == expected[at], "{words} {}", file.display());
            compared += 1;
        }
    }
    assert_eq!(compared, shared("corpus/expected").unwrap().read_dir().unwrap().count());
}

#[test]
fn listings_match_serially() {
    BACKENDS.iter().for_each(|backend| matches_expected(0, backend));
}

#[test]
fn listings_match_on_3_ranks_direct() {
    matches_expected(3, BACKENDS[0]);
}

#[test]
fn listings_match_on_3_ranks_through_hdf5() {
    matches_expected(3, BACKENDS[1]);
}

#[test]
fn damaged_files_name_the_cause() {
    let Some(folder) = shared("corpus") else { return };
    for (file, cause) in [
        ("cgnsutilities-717-damaged.cgns", "transfer in text mode"),
        ("pycgns-t1-colon-links.cgns", "T2.cgns, but that file is missing"),
    ] {
        assert_says(parcgns(0, "tree --digest").arg(folder.join(file)).fails(1), &[cause]);
    }
}

#[test]
fn info_succeeds_on_every_readable_file() {
    for (file, _) in corpus()
        .unwrap_or_default()
        .into_iter()
        .filter(|(file, _)| !file.to_string_lossy().contains("damaged"))
    {
        assert_says(parcgns(0, "info").arg(&file).succeeds(), &["\nBase "]);
        let summary: serde_json::Value =
            serde_json::from_str(&parcgns(0, "info --format json").arg(&file).succeeds()).unwrap();
        let odd = ["cgnsgui", "iric-nogrid", "colon-links"]
            .iter()
            .any(|name| file.to_string_lossy().contains(name));
        assert_eq!(summary["problems"].as_array().unwrap().is_empty(), !odd, "{}", file.display());
    }
}

/// The file, verdict and node of each case.
pub fn cases() -> Option<Vec<(PathBuf, String, String)>> {
    let folder = shared("cases")?;
    let case = |row: &str| {
        let columns: Vec<&str> = row.split('\t').collect();
        (folder.join(columns[0]), columns[1].to_owned(), columns[2].to_owned())
    };
    Some(
        std::fs::read_to_string(folder.join("cases.tsv"))
            .unwrap()
            .lines()
            .skip(1)
            .map(case)
            .collect(),
    )
}

#[test]
fn sound_cases_are_read_and_broken_ones_name_their_node() {
    let Some(cases) = cases() else { return };
    let sound: Vec<_> = cases[..13].iter().map(|(file, _, _)| file).collect();
    for (kind, words) in LISTINGS {
        let listings = parcgns_on_each(0, words, &sound, "");
        assert_eq!(parcgns_on_each(5, words, &sound, ""), listings);
        if let Some(described) = oracle(kind, &sound) {
            assert_eq!(listings, described);
        }
    }
    for (file, _, node) in &cases[13..21] {
        for ranks in [0, 3] {
            let message = parcgns(ranks, "tree --digest").arg(file).fails(1);
            assert_says(&message, &[&format!(" {node} ")]);
            assert_eq!(message.matches("parcgns: ").count(), 1);
        }
    }
}

fn read_calls(ranks: usize, file: &Path) -> usize {
    let folder = tempfile::tempdir().unwrap();
    let trace = Run::on(ranks, "strace")
        .words("-ff -e trace=read,pread64,readv,preadv,preadv2,mmap -P")
        .arg(file.canonicalize().unwrap());
    trace.arg("-o").arg(folder.path().join("trace")).arg(PARCGNS).arg("tree").arg(file).succeeds();
    let traces = names_in(folder.path())
        .into_iter()
        .map(|name| std::fs::read_to_string(folder.path().join(name)).unwrap());
    traces.map(|trace| trace.lines().filter(|line| line.contains('(')).count()).sum()
}

#[test]
fn opening_takes_few_reads_however_many_ranks_open() {
    let (Some(file), Some(())) = (shared("cases/order-untracked.cgns"), installed("strace")) else {
        return;
    };
    let (alone, together) = (read_calls(1, &file), read_calls(8, &file));
    assert!(
        (1..=200).contains(&alone) && together <= alone,
        "{alone} reads on 1 rank, {together} on 8"
    );
}
