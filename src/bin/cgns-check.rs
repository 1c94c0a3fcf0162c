//! Validates CGNS files of any size.

fn main() -> std::process::ExitCode {
    parcgns::tools::cgns_check()
}
