//! Looks inside CGNS files, compares them and converts them.

fn main() -> std::process::ExitCode {
    parcgns::tools::parcgns()
}
