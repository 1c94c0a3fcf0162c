#![no_main]

use parcgns::check::check_with_extras;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let folder = tempfile::tempdir().expect("TMPDIR is writable");
    let _ = check_with_extras(parcgns_fuzz::file_of(bytes).path(), &folder.path().join("faults.cgns"));
});
