//! The same write from Fortran and from C, which shows whether the Fortran interface copies arrays.

use std::path::{Path, PathBuf};

use crate::measure::{Bench, Sample, best_of, launched, output, peak_memory, reclaim_memory};
use crate::table::row;

pub fn fortran(bench: &Bench) {
    let sources = Path::new(env!("CARGO_MANIFEST_DIR")).join("benches/speed");
    let [in_c, in_fortran] = [("c/box.c", "box-c"), ("fortran/box.f90", "box-fortran")]
        .map(|(source, name)| bench.compile_against("PARCGNS_PREFIX", &sources.join(source), name));
    let write = |program: &Option<PathBuf>| {
        bench.clear();
        reclaim_memory(3);
        let mut command = launched(2, "time");
        command.args(["-f", "peak %M"]).arg(program.as_ref()?).arg(bench.file("box.cgns"));
        let (out, err) = output(command.env("PARCGNS_OPTIONS", crate::DIRECT));
        let seconds = out.split_whitespace().nth(1)?.parse().ok()?;
        Some(Sample { seconds, count: peak_memory(&err) })
    };
    let [c, fortran] = best_of([&|| write(&in_c), &|| write(&in_fortran)]);
    row("Write 1 GB, Fortran, `direct`", fortran).against("C", c, Some(1.05));
    let memory =
        fortran.zip(c).and_then(|(fortran, c)| Some(fortran.count? as f64 / c.count? as f64));
    row("… its memory", None).figure(memory, "× C", Some(1.05));
}
