//! Every target of speed and memory, beside the floor and the reference library in one run.
//!
//!     make bench [ONLY="arrays zones growth ..."]
//!
//! `ONLY` picks among the `groups` in `main`. `make` starts the cluster, which needs root, only if `ONLY` names it.
//!
//! The floor and the reference's workload are compiled from `PARCGNS_SHARED`, the latter against
//! the install under `CGNS_REFERENCE`. `ADIOS2_PREFIX` names an install of ADIOS2 with its
//! own `mpicc` and `mpirun`, as conda-forge has it. Files go to `TMPDIR`, and are read from the page cache.

mod calls;
mod checkpoints;
mod cluster;
mod cube;
mod fortran;
mod growth;
mod jobs;
mod joining;
mod measure;
mod table;
mod trees;

use std::path::Path;

use measure::{Bench, best_of, evict, launched, output, read_calls, reclaim_memory};
use table::{Found, row};

const DIRECT: &str = "backend=direct,sync=off,checksums=off";
const HDF5: &str = "backend=hdf5,sync=off,checksums=off";
const DIRECT_CHECKED: &str = "backend=direct,sync=off";
const HDF5_CHECKED: &str = "backend=hdf5,sync=off";
const PARCGNS: &str = env!("CARGO_BIN_EXE_parcgns");

fn main() {
    let words: Vec<String> = std::env::args().skip(1).filter(|word| word != "--bench").collect();
    if words.first().is_some_and(|word| word == "job") {
        return jobs::run(&words[1..]);
    }
    let bench = Bench::prepare();
    let groups = [
        ("arrays", arrays as fn(&Bench)),
        ("cold", cold),
        ("fortran", fortran::fortran),
        ("write-zones", write_zones),
        ("zones", zones),
        ("trees", trees::trees),
        ("small-files", calls::small_files),
        ("reductions", calls::reductions),
        ("serial-calls", calls::serial_calls),
        ("growth", growth::growth),
        ("sections", sections),
        ("aggregation", aggregation),
        ("checkpoints", checkpoints::checkpoints),
        ("mesh", mesh),
        ("joining", joining),
        ("tools", tools),
        ("pieces", pieces),
        ("check", check),
        ("cluster", cluster::cluster),
    ];
    table::print_header();
    for (_, group) in
        groups.iter().filter(|(name, _)| words.is_empty() || words.iter().any(|word| word == name))
    {
        group(&bench);
        bench.clear();
    }
}

fn size(path: &Path) -> String {
    path.metadata().map_or(0, |file| file.len()).to_string()
}

fn arrays(bench: &Bench) {
    let [file, from_c, theirs, scratch] =
        ["hexes.cgns", "c.cgns", "reference.cgns", "scratch"].map(|name| bench.file(name));
    bench.job(DIRECT_CHECKED, "write", &file, "200");
    bench.in_c(DIRECT_CHECKED, "write", &from_c, "200");
    bench.reference("write", &theirs, "200");
    for (verb, mode, side, bytes) in
        [("Read", "read", "", ""), ("Write", "write", "200", &size(&file))]
    {
        let on = |stored: &Path, run: &dyn Fn(&Path) -> Found| match mode {
            "read" => run(stored),
            _ => {
                reclaim_memory(3);
                (run(&scratch), std::fs::remove_file(&scratch)).0
            }
        };
        let in_rust = |options: &str| on(&file, &|path| bench.job(options, mode, path, "200"));
        let in_c = |options: &str| on(&from_c, &|path| bench.in_c(options, mode, path, side));
        let [floor, peer, direct, hdf5, checked, hdf5_checked, c, c_checked, c_hdf5] = best_of([
            &|| on(&file, &|path| bench.floor(mode, path, bytes)),
            &|| on(&theirs, &|path| bench.reference(mode, path, side)),
            &|| in_rust(DIRECT),
            &|| in_rust(HDF5),
            &|| in_rust(DIRECT_CHECKED),
            &|| in_rust(HDF5_CHECKED),
            &|| in_c(DIRECT),
            &|| in_c(DIRECT_CHECKED),
            &|| in_c(HDF5),
        ]);
        let of =
            |how: &str, ours: Found| row(format!("{verb} 1 GB, {how}"), ours).beside(peer, floor);
        let (most, most_checked) = if mode == "read" { (1.1, 1.2) } else { (1.15, 1.15) };
        let with_checksums = |how: &str, ours: Found, without: Found| match mode {
            "read" => of(how, ours).against("floor", floor, Some(most_checked)),
            _ => of(how, ours).against("without", without, Some(most_checked)),
        };
        of("`direct`", direct).against("floor", floor, Some(most));
        row("… its memory", None).figure(
            direct.and_then(|sample| sample.count).map(|bytes| (bytes >> 20) as f64),
            "MiB beyond the share",
            Some(128.0),
        );
        with_checksums("`direct`, checksums", checked, direct);
        of("`hdf5`", hdf5).against("floor", floor, None);
        of("`hdf5`, checksums", hdf5_checked).against("without", hdf5, None);
        of("C, `direct`", c).against("floor", floor, Some(most));
        with_checksums("C, `direct`, checksums", c_checked, c);
        of("C, `hdf5`", c_hdf5).against("peer", peer, Some(1.05));
    }
}

fn cold(bench: &Bench) {
    let [ours, theirs] = ["ours.cgns", "reference.cgns"].map(|name| bench.file(name));
    let from_disk = |file: &Path, run: &dyn Fn(&Path) -> Found| {
        file.exists().then(|| evict(file))?;
        reclaim_memory(3);
        run(file)
    };
    bench.in_c(DIRECT_CHECKED, "write", &ours, "200");
    bench.reference("write", &theirs, "200");
    let [floor, peer, direct] = best_of([
        &|| from_disk(&ours, &|file| bench.floor("read", file, "")),
        &|| from_disk(&theirs, &|file| bench.reference("read", file, "")),
        &|| from_disk(&ours, &|file| bench.in_c(DIRECT_CHECKED, "read", file, "")),
    ]);
    row("Read 1 GB from a cold cache, C, checksums", direct)
        .beside(peer, floor)
        .against("floor", floor, None);
    bench.clear();
    bench.in_c(DIRECT_CHECKED, "write-zones", &ours, "1000");
    bench.reference("write-zones", &theirs, "1000");
    let open = |file: &Path| bench.in_c(DIRECT_CHECKED, "open", file, "");
    let [peer, on_theirs, on_ours] = best_of([
        &|| from_disk(&theirs, &|file| bench.reference("open", file, "")),
        &|| from_disk(&theirs, &open),
        &|| from_disk(&ours, &open),
    ]);
    let work = "Open and list the reference's 1,000 zones from a cold cache, C";
    row(work, on_theirs).beside(peer, None).against("peer", peer, None);
    row("… our own", on_ours).beside(peer, None).against("peer", peer, None);
}

fn write_zones(bench: &Bench) {
    // Each run makes a new file, so that none pays for removing the last one's.
    let new_file = || {
        bench.clear();
        bench.file("zones.cgns")
    };
    let [peer, direct, hdf5, tenfold, in_rust, tenfold_in_rust] = best_of([
        &|| bench.reference("write-zones", &new_file(), "1000"),
        &|| bench.in_c(DIRECT_CHECKED, "write-zones", &new_file(), "1000"),
        &|| bench.in_c(HDF5, "write-zones", &new_file(), "1000"),
        &|| bench.in_c(DIRECT_CHECKED, "write-zones", &new_file(), "10000"),
        &|| bench.job(DIRECT, "write-zones", &new_file(), "1000"),
        &|| bench.job(DIRECT, "write-zones", &new_file(), "10000"),
    ]);
    row("Write 1,000 zones, C, `direct`", direct).beside(peer, None).against(
        "peer",
        peer,
        Some(1.0 / 20.0),
    );
    row("Write 1,000 zones, C, `hdf5`", hdf5).beside(peer, None).against("peer", peer, Some(1.0));
    row("Write 10,000 zones, C, `direct`", tenfold).against("1,000", direct, Some(11.0));
    row("Write 10,000 zones", tenfold_in_rust).against("1,000", in_rust, Some(11.0));
}

fn zones(bench: &Bench) {
    let [few, many, ours, theirs] =
        ["1000.cgns", "10000.cgns", "ours.cgns", "reference.cgns"].map(|name| bench.file(name));
    bench.reference("write-zones", &theirs, "1000");
    bench.in_c(DIRECT_CHECKED, "write-zones", &ours, "1000");
    bench.job(DIRECT, "write-zones", &few, "1000");
    bench.job(DIRECT, "write-zones", &many, "10000");
    let [peer, direct, peer_on_ours, on_ours, hdf5, walk, open, thousand, tenfold] = best_of([
        &|| bench.reference("open", &theirs, ""),
        &|| bench.in_c(DIRECT_CHECKED, "open", &theirs, ""),
        &|| ours.exists().then(|| bench.reference("open", &ours, ""))?,
        &|| bench.in_c(DIRECT_CHECKED, "open", &ours, ""),
        &|| bench.in_c(HDF5_CHECKED, "open", &theirs, ""),
        &|| bench.job(DIRECT, "walk", &few, ""),
        &|| bench.job(DIRECT, "open", &few, ""),
        &|| bench.job(DIRECT, "read-zones", &few, ""),
        &|| bench.job(DIRECT, "read-zones", &many, ""),
    ]);
    let work = "Open and list 1,000 zones that the reference wrote, C";
    row(work, direct).beside(peer, None).against("peer", peer, Some(1.0 / 100.0));
    let work = "Open and list 1,000 zones that parcgns wrote, C";
    row(work, on_ours).beside(peer_on_ours, None).against("peer", peer_on_ours, Some(1.0 / 200.0));
    let reads = bench.program("parcgns").and_then(|program| {
        let mut command = launched(2, "env");
        read_calls(
            &output(command.arg(bench.counting_reads()).arg(program).arg("open").arg(&ours)).1,
        )
    });
    row("… its read calls", None).figure(reads, "on all ranks", Some(10.0));
    row("Open and list 1,000 zones, C, `hdf5`", hdf5).beside(peer, None).against(
        "peer",
        peer,
        Some(1.0),
    );
    row("Open 1,000 zones", open).beside(walk, None).against(
        "one walk by libhdf5",
        walk,
        Some(0.1),
    );
    row("Open and read 10,000 zones", tenfold).against("1,000", thousand, Some(12.0));
}

fn sections(bench: &Bench) {
    for kind in ["MIXED", "NGON_n"] {
        let file = bench.file("section.cgns");
        bench.job(DIRECT, "write-section", &file, kind);
        let [floor, direct] = best_of([&|| bench.floor("read", &file, ""), &|| {
            bench.job(DIRECT, "read-section", &file, "")
        }]);
        row(format!("Read 1 GB of {kind}"), direct).beside(None, floor).against(
            "floor",
            floor,
            Some(1.4),
        );
    }
}

fn aggregation(bench: &Bench) {
    let file = bench.file("shares.cgns");
    for (work, ranks, mode, argument, most) in [
        ("Write 4 KiB shares on 16 ranks", 16, "write-shares", "4096", Some(0.1)),
        ("Write strided pieces of 256 B", 2, "write-strided", "256", None),
        ("Write strided pieces of 4 KiB", 2, "write-strided", "4096", None),
    ] {
        let run = |aggregation: &str| {
            bench.job_on(
                ranks,
                &format!("{DIRECT_CHECKED},aggregation={aggregation}"),
                mode,
                &file,
                argument,
            )
        };
        let [each, gathered] = best_of([&|| run("off"), &|| run("on")]);
        row(format!("{work}, aggregated"), gathered).against("without", each, None);
        let calls = gathered
            .zip(each)
            .and_then(|(gathered, each)| Some(gathered.count? as f64 / each.count? as f64));
        row("… its write calls", None).figure(calls, "× without", most);
    }
}

fn mesh(bench: &Bench) {
    let [file, shuffled, tenth, wide] =
        ["2M.cgns", "shuffled.cgns", "0.2M.cgns", "wide.cgns"].map(|name| bench.file(name));
    bench.job(DIRECT_CHECKED, "write-cube", &file, "126");
    bench.job(DIRECT_CHECKED, "write-shuffled", &shuffled, "126");
    bench.job(DIRECT_CHECKED, "write-cube", &tenth, "58");
    // The reference's parallel functions garble a list that is narrower than their indices.
    bench.tool(0, PARCGNS, "convert --index-width 64", &[&file, &wide]);
    let load = |file: &Path| bench.job(DIRECT_CHECKED, "load-mesh", file, "");
    let [peer, input, finished, ordered, scattered, small] = best_of([
        &|| bench.plex(&wide, true, "DMPlex"),
        &|| bench.plex(&wide, false, "input"),
        &|| bench.plex(&wide, false, "DMPlex"),
        &|| load(&file),
        &|| load(&shuffled),
        &|| load(&tenth),
    ]);
    row("A DMPlex's input, 2 million hexahedra", input).beside(peer, None).against(
        "peer",
        peer,
        Some(1.0 / 3.0),
    );
    row("The finished DMPlex", finished).beside(peer, None).against("peer", peer, Some(1.0 / 3.0));
    row("Load that mesh", ordered).against("a tenth of it", small, Some(13.0));
    row("… its memory", None).figure(
        ordered.and_then(|sample| sample.count).map(|thousandths| thousandths as f64 / 1000.0),
        "× the rank's mesh",
        Some(3.0),
    );
    row("Load it shuffled", scattered).against("in order", ordered, Some(3.0));
}

fn joining(bench: &Bench) {
    let [one, many, tenth] = ["1.cgns", "64.cgns", "tenth.cgns"].map(|name| bench.file(name));
    bench.job(DIRECT_CHECKED, "write-1-zone", &one, "128");
    bench.job(DIRECT_CHECKED, "write-64-zones", &many, "128");
    bench.job(DIRECT_CHECKED, "write-64-zones", &tenth, "60");
    let load = |file: &Path| bench.job(DIRECT_CHECKED, "load-base", file, "");
    let [whole, joined, small] = best_of([&|| load(&one), &|| load(&many), &|| load(&tenth)]);
    row("Join 2 million hexahedra in 64 zones", joined).against("in one zone", whole, Some(1.5));
    row("… the same", joined).against("a tenth of the cells", small, Some(12.0));
    let update = |way: &str| bench.job(DIRECT_CHECKED, "update", &one, way);
    let [by_hand, started, agreed] =
        best_of([&|| update("by-hand"), &|| update("start"), &|| update("agreed")]);
    row("2,000 updates of its ghosts, started and finished", started).against(
        "by hand",
        by_hand,
        Some(1.2),
    );
    row("… by `update`", agreed).against("by hand", by_hand, Some(1.2));
}

fn tools(bench: &Bench) {
    let (file, copy) = (bench.file("large.cgns"), bench.file("copy.cgns"));
    bench.job(DIRECT_CHECKED, "write", &file, "320");
    for words in ["convert", "diff", "convert --compression deflate"] {
        row(format!("`{words}`, 4 GB"), bench.tool(2, PARCGNS, words, &[&file, &copy]))
            .memory("a rank", 512.0);
    }
}

fn pieces(bench: &Bench) {
    let [file, tenth, piece, picture] =
        ["8M.cgns", "0.8M.cgns", "piece.cgns", "view.png"].map(|name| bench.file(name));
    bench.job(DIRECT_CHECKED, "write-cube", &file, "200");
    bench.job(DIRECT_CHECKED, "write-cube", &tenth, "93");
    let [check] = best_of([&|| bench.tool(0, env!("CARGO_BIN_EXE_cgns-check"), "", &[&file])]);
    for (words, output) in [
        ("extract --boundary Wall", &piece),
        ("view", &picture),
        ("convert --reorder hilbert", &piece),
    ] {
        let run = |file: &Path| bench.tool(0, PARCGNS, words, &[file, output]);
        let [large, small] = best_of([&|| run(&file), &|| run(&tenth)]);
        let most = (!words.starts_with("convert")).then_some(1.0);
        row(format!("`{words}`, 8 million hexahedra"), large).against("`cgns-check`", check, most);
        row("… the same", large).against("a tenth of the cells", small, Some(12.0));
        row("… its memory", large).memory("", 512.0);
    }
}

fn check(bench: &Bench) {
    let [file, tenth, tenfold] = ["8M.cgns", "0.8M.cgns", "80M.cgns"].map(|name| bench.file(name));
    let ours = |words: &str, file: &Path| {
        bench.tool(
            0,
            env!("CARGO_BIN_EXE_cgns-check"),
            &format!("--deny warnings {words}"),
            &[file],
        )
    };
    let spilling = |words: &str, file: &Path| {
        reclaim_memory(6);
        ours(words, file)
    };
    let cgnscheck =
        std::env::var_os("CGNS_REFERENCE").map(|prefix| Path::new(&prefix).join("bin/cgnscheck"));
    for (mode, order, most, most_memory) in
        [("write-shuffled", "shuffled", 0.2, 600.0), ("write-cube", "in order", 1.0 / 50.0, 150.0)]
    {
        bench.job(DIRECT_CHECKED, mode, &file, "200");
        bench.job(DIRECT_CHECKED, mode, &tenth, "93");
        let [peer, all, quality, small_quality, small, bounded, small_spilled, spilled] =
            best_of([
                &|| bench.tool(0, cgnscheck.as_ref()?, "", &[&file]),
                &|| ours("", &file),
                &|| spilling("--quality", &file),
                &|| ours("--quality", &tenth),
                &|| ours("--memory 128MiB", &tenth),
                &|| spilling("--memory 128MiB", &file),
                &|| ours("--memory 48MiB", &tenth),
                &|| spilling("--memory 48MiB", &file),
            ]);
        row(format!("Check 8 million hexahedra, {order}"), all).beside(peer, None).against(
            "peer",
            peer,
            Some(most),
        );
        row("… its memory", all).memory("at the peak", most_memory);
        row("… with `--quality`", quality).against("without", all, Some(2.0));
        row("… the memory of that", quality).memory("at the peak", most_memory);
        row("… the growth of that", quality).against("a tenth of it", small_quality, Some(12.0));
        row("… within 128 MiB", bounded).against("a tenth of it", small, Some(12.0));
        row("… within 48 MiB, where a tenth spills too", spilled).against(
            "a tenth of it",
            small_spilled,
            Some(12.0),
        );
    }
    // Synced, so that the file's own way to the disk is not measured.
    bench.job("backend=direct", "write-cube", &tenfold, "431");
    let [eight, eighty] = best_of([&|| spilling("", &file), &|| spilling("", &tenfold)]);
    row("Check 80 million hexahedra, in order", eighty).against("8 million", eight, Some(12.0));
    row("… its memory", eighty).memory("at the peak", 600.0);
}
