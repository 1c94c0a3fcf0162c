//! The same random calls through parcgns and through another libcgns.

use std::path::PathBuf;

use crate::c_support::*;
use crate::support::*;

/// Debian's CGNS 3.4, which has 32-bit indices and no parallel calls.
fn debians_library() -> Option<PathBuf> {
    let folder = format!("/usr/lib/{}-linux-gnu", std::env::consts::ARCH);
    Some(PathBuf::from(folder).join("libcgns.so.3.4"))
        .filter(|library| library.exists())
        .or_else(|| skipped("Debian's libcgns", "libcgns3.4 is not installed"))
}

#[test]
fn random_calls_differ_only_as_the_manual_says() {
    let Some((library, python)) = installed_library().zip(python("ctypes")) else { return };
    let (other, flags) = match std::env::var_os("CGNS_REFERENCE") {
        Some(prefix) => {
            (Some(PathBuf::from(prefix).join("lib/libcgns.so")), "--parallel --seeds 4")
        }
        // In these functions, 3.4 has faults of its own, or its narrower indices show.
        None => (
            debians_library(),
            "--their-bits 32 --version 3.4 --seeds 3 --without (elements|parent_data)_partial_write|cg_(golist|ptset_read)|cgio_(write|copy_node|children_ids)",
        ),
    };
    let Some(other) = other else { return };
    let header = std::fs::read_to_string(library.0.join("include/cgnstypes.h")).unwrap();
    let bits = if header.contains("#define CG_SIZEOF_SIZE 32") { "32" } else { "64" };
    let run = python().arg("-B").arg(script("differential/main.py"));
    let run = run.arg(library.0.join("lib/libcgns.so")).arg(other);
    assert_says(run.args(["--our-bits", bits]).words(flags).succeeds(), &["succeeded in both"]);
}
