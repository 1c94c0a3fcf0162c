#![no_main]

const COMMANDS: [&str; 6] = [
    "convert --upgrade --bc-families",
    "convert --sections by-type --bc-faces",
    "convert --reorder hilbert",
    "convert --join --bc-faces",
    "extract --box 0,0,0,1.5,1.5,1.5 --steps last",
    "extract --boundary Wall",
];

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let input = parcgns_fuzz::file_of(bytes);
    let folder = tempfile::tempdir().unwrap();
    let output = folder.path().join("out.cgns");
    for command in COMMANDS {
        let paths = [input.path(), &output].map(|path| path.display().to_string());
        let words: Vec<String> = command.split(' ').map(str::to_owned).chain(paths).collect();
        parcgns::tools::parcgns_on(&parcgns::Serial, &words);
    }
});
