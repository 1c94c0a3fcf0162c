//! A real full disk under the `hdf5` backend: a small tmpfs that only the job sees.

use parcgns::mpi::topology::SimpleCommunicator;
use parcgns::mpi::traits::Communicator;
use parcgns::{Location, Result, Writer};

use crate::one_field::{error_of_all, file_of_job, tell};
use crate::support::*;

const RANKS: usize = 3;

/// About 100 kB of values in one array, and 400 kB of nodes, most of which reach the disk last.
fn write(world: &SimpleCommunicator) -> Result<()> {
    let out = Writer::create(world, file_of_job())?;
    let base = out.base("Base", 3, 3)?;
    let zone = base.unstructured_zone("Zone", 4_000 * world.size() as u64, 1)?;
    zone.solution("Flow", Location::Vertex)?.write("Density", &[1.5; 4_000])?;
    for number in 0..600 {
        base.add_node(&format!("Node{number}"), "UserDefinedData_t")?;
    }
    out.commit().map(drop)
}

#[test]
fn a_full_disk_fails_the_call_and_lets_mpi_finalize_return() {
    let job = Job::new(|world, _| tell(world, write(world)));
    if Run::on(0, "unshare").words("--mount true").finish().status != 0 {
        skipped::<()>("mounts", "mounting a file system needs root");
        return;
    }
    // The disk fills at the first value, midway through the array, and among the nodes.
    for size in ["8k", "64k", "200k"] {
        for layer in ["ompio", "^ompio"] {
            let folder = tempfile::tempdir().unwrap();
            let disk = folder.path().join("disk");
            std::fs::create_dir(&disk).unwrap();
            let script = r#"mount -t tmpfs -o size=$SIZE tmpfs "$DISK" && "$@" && ls -A "$DISK""#;
            let launcher =
                Run::on(RANKS, "env").wrapped_in(&["unshare", "--mount", "sh", "-c", script, "sh"]);
            let ran = job
                .through(launcher, folder.path())
                .env("SIZE", size)
                .env("DISK", &disk)
                .env("FILE", disk.join("a.cgns"))
                .env("OMPI_MCA_io", layer)
                .options("backend=hdf5")
                .finish();
            let error = error_of_all(&ran, RANKS);
            assert_says(error, &["a.cgns", "No space left on device"]);
            assert_eq!(ran.status, 0, "{size} on {layer}:\n{}", ran.err);
            assert!(!ran.out.contains("cgns"), "a file is left: {}", ran.out);
        }
    }
}
