//! The fixed costs of a file and of a call, from the programs in `c/`.

use std::path::{Path, PathBuf};

use crate::measure::{Bench, LIBRARIES, Sample, best_of, launched, output};
use crate::table::row;

pub fn source(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("benches/speed/c/{name}.c"))
}

/// The program `calls` on the reference, and on parcgns.
fn programs(bench: &Bench) -> [Option<PathBuf>; 2] {
    LIBRARIES.map(|(variable, name)| {
        bench.compile_against(variable, &source("calls"), &format!("calls-{name}"))
    })
}

pub fn small_files(bench: &Bench) {
    let [reference, parcgns] = programs(bench);
    let create = |program: &Option<PathBuf>| {
        bench.clear();
        let mut command = launched(2, program.as_ref()?);
        command.arg("small-files").arg(bench.file("small")).arg("1000");
        Sample::printed_by(command.env("PARCGNS_OPTIONS", "sync=off"))
    };
    let [peer, ours] = best_of([&|| create(&reference), &|| create(&parcgns)]);
    row("Create 1,000 small files, C", ours).beside(peer, None).against("peer", peer, Some(0.5));
}

pub fn reductions(bench: &Bench) {
    let [reference, parcgns] = programs(bench);
    let counter = bench.compile(&source("reductions"), "reductions.so", "-shared -fPIC");
    for (size, values) in [("1 KB", "125"), ("8 MB", "1000000")] {
        let count = |program: &Option<PathBuf>| {
            let mut command = launched(2, "env");
            command.arg(format!("LD_PRELOAD={}", counter.display())).arg(program.as_ref()?);
            command.arg("one-field").arg(bench.file("field.cgns")).arg(values);
            let (_, err) = output(command.env("PARCGNS_OPTIONS", "sync=off"));
            err.lines().find_map(|line| line.strip_prefix("reductions ")?.parse().ok())
        };
        let work = format!("One `cgp_field_write_data` of {size}");
        row(work, None).figure(count(&parcgns), "reductions", Some(3.0));
        row("… by the peer", None).figure(count(&reference), "reductions", None);
    }
}

pub fn serial_calls(bench: &Bench) {
    let [reference, parcgns] = LIBRARIES.map(|(variable, name)| {
        bench.compile_against(variable, &source("serial"), &format!("serial-{name}"))
    });
    for (work, mode, count, most) in [
        ("A million calls of `cg_goto`", "goto", "1000000", 1.2),
        ("Open and read 20,000 families, C", "families", "20000", 1.2),
        ("Overwrite a field of 16 MB 20 times, C", "overwrite", "2000000", 1.2),
        ("Write 4 million faces as NGON_n, C", "ngon", "4000000", 1.2),
        ("Walk 1,000 zones with `cgio`", "walk", "1000", 1.0 / 20.0),
    ] {
        let run = |program: &Option<PathBuf>| {
            bench.clear();
            let mut command = launched(0, program.as_ref()?);
            command.arg(mode).arg(bench.file("serial.cgns")).arg(count);
            Sample::printed_by(command.env("PARCGNS_OPTIONS", "sync=off"))
        };
        let [peer, ours] = best_of([&|| run(&reference), &|| run(&parcgns)]);
        row(work, ours).beside(peer, None).against("peer", peer, Some(most));
    }
}
