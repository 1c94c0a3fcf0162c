#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if bytes.get(4..).is_some_and(|start| start.starts_with(b"ADF")) {
        parcgns_fuzz::read(bytes);
    }
});
