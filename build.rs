//! Refuses an HDF5 that does not suit the MPI, which would otherwise crash the first job.

use std::process::{Command, ExitCode};

fn main() -> ExitCode {
    println!("cargo::rerun-if-changed=scripts/find-hdf5.sh");
    ["HDF5_DIR", "MPICC"].iter().for_each(|name| println!("cargo::rerun-if-env-changed={name}"));
    let needed = std::env::var_os("CARGO_FEATURE_MPI").is_some();
    let Some(Ok(found)) = needed.then(|| Command::new("bash").arg("scripts/find-hdf5.sh").output())
    else {
        return ExitCode::SUCCESS;
    };
    String::from_utf8_lossy(&found.stderr).lines().for_each(|line| println!("cargo::error={line}"));
    if found.status.success() && std::env::var_os("HDF5_DIR").is_some() {
        println!(
            "cargo::rustc-link-arg=-Wl,-rpath,{}",
            String::from_utf8_lossy(&found.stdout).trim()
        );
    }
    ExitCode::SUCCESS
}
