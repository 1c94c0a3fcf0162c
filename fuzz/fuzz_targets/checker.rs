#![no_main]

use parcgns::check::{Settings, check};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let _ = check(&parcgns::Serial, parcgns_fuzz::file_of(bytes).path(), &Settings::default());
});
