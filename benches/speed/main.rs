//! Speed and memory, beside the floor and the reference library in one run.
//!
//!     make bench [ONLY="arrays zones sections mesh tools check"]
//!
//! The floor and the reference's workload are compiled from `PARCGNS_SHARED`, the latter against
//! the install under `CGNS_REFERENCE`. Files go to `TMPDIR`, and are read from the page cache.

mod cube;
mod jobs;
mod measure;

use std::path::Path;

use measure::{Bench, Sample, best_of, mebibytes};

const DIRECT: &str = "backend=direct,sync=off,checksums=off";
const HDF5: &str = "backend=hdf5,sync=off,checksums=off";
const DIRECT_CHECKED: &str = "backend=direct,sync=off";
const HDF5_CHECKED: &str = "backend=hdf5,sync=off";

fn main() {
    let words: Vec<String> = std::env::args().skip(1).filter(|word| word != "--bench").collect();
    if words.first().is_some_and(|word| word == "job") {
        return jobs::run(&words[1..]);
    }
    let bench = Bench::prepare();
    let groups = [
        ("arrays", arrays as fn(&Bench)),
        ("zones", zones),
        ("sections", sections),
        ("mesh", mesh),
        ("tools", tools),
        ("check", check),
    ];
    for (_, group) in
        groups.iter().filter(|(name, _)| words.is_empty() || words.iter().any(|word| word == name))
    {
        group(&bench);
    }
}

/// Prints each candidate's time, and its ratio to the first one's.
fn compare(title: &str, target: &str, candidates: &[(&str, &dyn Fn() -> Option<Sample>)]) {
    println!("\n{title} (target: {target})");
    let samples = best_of(candidates.iter().map(|(_, run)| *run));
    for ((name, _), sample) in candidates.iter().zip(&samples) {
        let Some(Sample { seconds, extra_memory }) = sample else {
            println!("  {name:<22} skipped: it is not available");
            continue;
        };
        let ratio =
            samples[0].map_or(String::new(), |first| format!("{:>7.3} x", seconds / first.seconds));
        let memory = extra_memory.map_or(String::new(), |bytes| {
            format!("   memory beyond any share: {}", mebibytes(bytes))
        });
        println!("  {name:<22} {seconds:>8.3} s {ratio}{memory}");
    }
}

fn size(path: &Path) -> String {
    path.metadata().map_or(0, |file| file.len()).to_string()
}

fn arrays(bench: &Bench) {
    let (file, scratch, theirs) =
        (bench.file("hexes.cgns"), bench.file("scratch"), bench.file("reference.cgns"));
    bench.job(DIRECT_CHECKED, "write", &file, "200");
    bench.reference("write", &theirs, "200");
    let from_c = bench.file("c.cgns");
    bench.in_c(DIRECT_CHECKED, "write", &from_c, "200");
    let fresh = |write: &dyn Fn() -> Option<Sample>| (write(), std::fs::remove_file(&scratch)).0;
    compare(
        "Write 1 GB on 2 ranks, no sync",
        "direct within 1.15 x, share + 128 MiB; checksums add at most 30%",
        &[
            ("floor", &|| fresh(&|| bench.floor("write", &scratch, &size(&file)))),
            ("direct", &|| fresh(&|| bench.job(DIRECT, "write", &scratch, "200"))),
            ("hdf5", &|| fresh(&|| bench.job(HDF5, "write", &scratch, "200"))),
            ("direct, checksums", &|| {
                fresh(&|| bench.job(DIRECT_CHECKED, "write", &scratch, "200"))
            }),
            ("hdf5, checksums", &|| fresh(&|| bench.job(HDF5_CHECKED, "write", &scratch, "200"))),
            ("C, direct", &|| fresh(&|| bench.in_c(DIRECT, "write", &scratch, "200"))),
            ("C, direct, checksums", &|| {
                fresh(&|| bench.in_c(DIRECT_CHECKED, "write", &scratch, "200"))
            }),
            ("C, hdf5", &|| fresh(&|| bench.in_c(HDF5, "write", &scratch, "200"))),
            ("reference", &|| fresh(&|| bench.reference("write", &scratch, "200"))),
        ],
    );
    compare(
        "Read 1 GB on 2 ranks",
        "direct within 1.15 x, share + 128 MiB; checksums add at most 30%",
        &[
            ("floor", &|| bench.floor("read", &file, "")),
            ("direct", &|| bench.job(DIRECT, "read", &file, "200")),
            ("hdf5", &|| bench.job(HDF5, "read", &file, "200")),
            ("direct, converted", &|| bench.job(DIRECT, "read-narrow", &file, "200")),
            ("direct, checksums", &|| bench.job(DIRECT_CHECKED, "read", &file, "200")),
            ("hdf5, checksums", &|| bench.job(HDF5_CHECKED, "read", &file, "200")),
            ("C, direct", &|| bench.in_c(DIRECT, "read", &from_c, "")),
            ("C, direct, checksums", &|| bench.in_c(DIRECT_CHECKED, "read", &from_c, "")),
            ("C, hdf5", &|| bench.in_c(HDF5, "read", &from_c, "")),
            ("reference", &|| bench.reference("read", &theirs, "")),
        ],
    );
    bench.clear();
}

fn zones(bench: &Bench) {
    let (few, many, theirs) =
        (bench.file("1000.cgns"), bench.file("10000.cgns"), bench.file("reference.cgns"));
    compare(
        "Write zones of 28 nodes on 2 ranks",
        "10,000 within 12 x",
        &[
            ("1,000", &|| bench.job(DIRECT, "write-zones", &few, "1000")),
            ("10,000", &|| bench.job(DIRECT, "write-zones", &many, "10000")),
            ("1,000, hdf5", &|| bench.job(HDF5, "write-zones", &bench.file("scratch"), "1000")),
        ],
    );
    compare(
        "Write 1,000 zones through the C interface",
        "direct within 0.5 x, hdf5 within 1 x",
        &[
            ("reference", &|| bench.reference("write-zones", &theirs, "1000")),
            ("direct", &|| {
                bench.in_c(DIRECT_CHECKED, "write-zones", &bench.file("scratch"), "1000")
            }),
            ("hdf5", &|| bench.in_c(HDF5, "write-zones", &bench.file("scratch"), "1000")),
            ("hdf5, checksums", &|| {
                bench.in_c(HDF5_CHECKED, "write-zones", &bench.file("scratch"), "1000")
            }),
        ],
    );
    compare(
        "Open and list the reference's 1,000 zones through the C interface",
        "within 0.033 x",
        &[
            ("reference", &|| bench.reference("open", &theirs, "")),
            ("direct", &|| bench.in_c(DIRECT_CHECKED, "open", &theirs, "")),
            ("hdf5", &|| bench.in_c(HDF5_CHECKED, "open", &theirs, "")),
        ],
    );
    compare(
        "Open those zones and read all their arrays",
        "10,000 within 12 x",
        &[
            ("1,000", &|| bench.job(DIRECT, "read-zones", &few, "")),
            ("10,000", &|| bench.job(DIRECT, "read-zones", &many, "")),
        ],
    );
    compare(
        "Open 1,000 zones on 2 ranks",
        "within 0.1 x",
        &[
            ("one walk by libhdf5", &|| bench.job(DIRECT, "walk", &few, "")),
            ("direct", &|| bench.job(DIRECT, "open", &few, "")),
            ("hdf5", &|| bench.job(HDF5, "open", &few, "")),
            ("direct, and list", &|| bench.job(DIRECT, "list", &few, "")),
        ],
    );
    bench.clear();
}

fn sections(bench: &Bench) {
    for kind in ["MIXED", "NGON_n"] {
        let file = bench.file("section.cgns");
        bench.job(DIRECT, "write-section", &file, kind);
        compare(
            &format!("Read 1 GB of {kind} with offsets on 2 ranks"),
            "direct within 1.5 x",
            &[
                ("floor", &|| bench.floor("read", &file, "")),
                ("direct", &|| bench.job(DIRECT, "read-section", &file, "")),
                ("hdf5", &|| bench.job(HDF5, "read-section", &file, "")),
            ],
        );
    }
    bench.clear();
}

fn mesh(bench: &Bench) {
    let [file, shuffled, tenth] =
        ["2M.cgns", "shuffled.cgns", "0.2M.cgns"].map(|name| bench.file(name));
    bench.job(DIRECT_CHECKED, "write-cube", &file, "126");
    bench.job(DIRECT_CHECKED, "write-shuffled", &shuffled, "126");
    bench.job(DIRECT_CHECKED, "write-cube", &tenth, "58");
    // The reference's parallel functions garble a list that is narrower than their indices.
    let wide = bench.file("wide.cgns");
    bench.tool(0, env!("CARGO_BIN_EXE_parcgns"), "convert --index-width 64", &[&file, &wide]);
    compare(
        "A labelled DMPlex of 2 million hexahedra on 2 ranks",
        "input within 0.33 x",
        &[
            ("PETSc on the reference", &|| bench.plex(&wide, true, "DMPlex")),
            ("its input", &|| bench.plex(&wide, false, "input")),
            ("the finished DMPlex", &|| bench.plex(&wide, false, "DMPlex")),
        ],
    );
    let load = |file: &Path| bench.job(DIRECT_CHECKED, "load-mesh", file, "");
    let timed = |file: &Path| load(file).map(|sample| Sample { extra_memory: None, ..sample });
    compare(
        "Load 2 million hexahedra on 2 ranks",
        "within 3 x",
        &[("in order", &|| timed(&file)), ("shuffled", &|| timed(&shuffled))],
    );
    compare(
        "Load 10.25 times the cells",
        "within 13 x",
        &[("0.2 million", &|| timed(&tenth)), ("2 million", &|| timed(&file))],
    );
    println!("\nPeak memory while loading, over the rank's finished mesh (target: within 3 x)");
    for (name, file) in [("in order", &file), ("shuffled", &shuffled)] {
        let thousandths = load(file).and_then(|sample| sample.extra_memory).unwrap_or(0);
        println!("  {name:<22} {:>18.3} x", thousandths as f64 / 1000.0);
    }
    bench.clear();
}

fn tools(bench: &Bench) {
    let (file, copy) = (bench.file("large.cgns"), bench.file("copy.cgns"));
    bench.job(DIRECT_CHECKED, "write", &file, "320");
    println!(
        "\nTools on a file of {} on 2 ranks (target: under 512 MiB a rank)",
        mebibytes(size(&file).parse().unwrap_or(0))
    );
    for words in
        ["convert", "diff", "convert --compression deflate --precision single", "diff --rel 1e-6"]
    {
        let (seconds, peak) = bench.tool(2, env!("CARGO_BIN_EXE_parcgns"), words, &[&file, &copy]);
        println!("  {words:<50} {seconds:>8.3} s   peak memory: {}", mebibytes(peak));
    }
    bench.clear();
}

fn check(bench: &Bench) {
    let [file, tenth, tenfold] = ["8M.cgns", "0.8M.cgns", "80M.cgns"].map(|name| bench.file(name));
    let run = |program: &Path, words: &str, file: &Path| {
        let (seconds, peak) = bench.tool(0, program, words, &[file]);
        Some(Sample { seconds, extra_memory: Some(peak) })
    };
    let ours = |words: &str, file: &Path| {
        run(env!("CARGO_BIN_EXE_cgns-check").as_ref(), &format!("--deny warnings {words}"), file)
    };
    let peer =
        std::env::var_os("CGNS_REFERENCE").map(|prefix| Path::new(&prefix).join("bin/cgnscheck"));
    for (mode, order, target) in [
        ("write-shuffled", "shuffled", "0.2 x, 600 MiB"),
        ("write-cube", "in order", "0.067 x, 600 MiB"),
    ] {
        bench.job(DIRECT_CHECKED, mode, &file, "200");
        compare(
            &format!("Check 8 million hexahedra, {order}"),
            target,
            &[
                ("cgnscheck 4.5", &|| run(peer.as_ref()?, "", &file)),
                ("cgns-check", &|| ours("", &file)),
                ("--level data", &|| ours("--level data", &file)),
                ("--level structure", &|| ours("--level structure", &file)),
            ],
        );
        bench.job(DIRECT_CHECKED, mode, &tenth, "93");
        let candidates: [(&str, &dyn Fn() -> _); 2] = [
            ("0.8 million", &|| ours("--memory 128MiB", &tenth)),
            ("8 million", &|| ours("--memory 128MiB", &file)),
        ];
        compare(
            &format!("Check ten times the cells in 128 MiB, {order}"),
            "within 12 x",
            &candidates,
        );
    }
    bench.job(DIRECT_CHECKED, "write-cube", &tenfold, "431");
    compare(
        "Check ten times the cells in 512 MiB, in order",
        "within 12 x",
        &[("8 million", &|| ours("", &file)), ("80 million", &|| ours("", &tenfold))],
    );
    bench.clear();
}
