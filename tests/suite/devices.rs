//! Buffers that the host cannot touch.

use std::sync::{Arc, Mutex};

use parcgns::device::{DeviceBuffer, DeviceCopy, MemorySpace};
use parcgns::mpi::traits::Communicator;
use parcgns::*;

use crate::c_support::*;
use crate::support::*;

#[test]
fn each_runtime_is_recognised_stated_or_replaced_from_c() {
    let Some(library) = installed_library() else { return };
    for (name, space, variables, options) in [
        ("libcuda.so.1", "2", "CUDA", BACKENDS[0]),
        ("libcuda.so.1", "2", "CUDA", BACKENDS[1]),
        ("libcuda.so.1", "2", "PINS", "async=on"),
        ("libcuda.so.1", "2", "PINS INDEPENDENT", "async=on,async_memory=8MiB"),
        ("libcuda.so.1", "2", "CUDA", "async=on,async_memory=4MiB"),
        ("libamdhip64.so.6", "3", "ROCM_6", "async=on,async_memory=12MiB"),
        ("libamdhip64.so.6", "3", "ROCM_6", "aggregation=on"),
        ("libamdhip64.so.5", "3", "ROCM_5", BACKENDS[0]),
        ("libze_loader.so.1", "4", "LEVEL_ZERO", BACKENDS[1]),
        ("libze_loader.so.1", "4", "OWN_CONTEXT", BACKENDS[0]),
        ("libze_loader.so.1", "4", "OWN_CONTEXT NO_DEFAULT", BACKENDS[0]),
        ("libze_loader.so.1", "4", "OWN_CONTEXT NOT_STARTED", BACKENDS[0]),
    ] {
        let folder = tempfile::tempdir().unwrap();
        let runtime = folder.path().join(name);
        Run::on(0, "cc")
            .words("-Wall -Werror -shared -fPIC -o")
            .arg(&runtime)
            .arg(c_source("runtime"))
            .succeeds();
        let program = library.compile(&c_source("device"), runtime.to_str().unwrap());
        let run = program.on(2, folder.path()).arg(space).options(&format!("sync=off,{options}"));
        let run = variables.split(' ').fold(run, |run, variable| run.env(variable, "1"));
        assert_says(run.succeeds(), &["passed"]);
    }
}

/// Addresses count from 8.
#[derive(Clone)]
struct Remote(Arc<Mutex<Vec<u8>>>);

impl DeviceCopy for Remote {
    fn to_host(&self, address: usize, host: &mut [u8]) -> std::io::Result<()> {
        std::io::Read::read_exact(&mut &self.0.lock().unwrap()[address - 8..], host)
    }

    fn to_device(&self, host: &[u8], address: usize) -> std::io::Result<()> {
        std::io::Write::write_all(&mut &mut self.0.lock().unwrap()[address - 8..], host)
    }
}

#[test]
#[expect(unsafe_code, reason = "a buffer's maker vouches for its memory")]
fn interleaved_fields_move_through_a_copy_of_the_callers() {
    const SHARE: usize = 300_000;
    on_ranks(2, |world, folder| {
        let mut values: Vec<f64> =
            (0..3 * SHARE).map(|at| (at + 3 * SHARE * world.rank() as usize) as f64).collect();
        let bytes: Vec<u8> = values.iter().flat_map(|value| value.to_ne_bytes()).collect();
        let (remote, path) = (Remote(Arc::new(Mutex::new(bytes.clone()))), folder.join("a.cgns"));
        let mut buffer = DeviceBuffer::<f64>::with_copy(8, 3 * SHARE, remote.clone());
        let out = Writer::create(world, &path).unwrap();
        let zone =
            out.base("Base", 3, 3).unwrap().unstructured_zone("Zone", 2 * SHARE as u64, 1).unwrap();
        zone.declare_coordinates::<f32>().unwrap().write_from_device(Share::Even, &buffer).unwrap();
        out.commit().unwrap();

        let file = Reader::open(world, &path).unwrap();
        let points = file.zone("Base/Zone").unwrap().coordinates().unwrap();
        assert!(points.read::<f64>(Share::Even).unwrap().values.iter().eq(&values));
        remote.0.lock().unwrap().fill(0);
        points.read_to_device(Share::Even, &mut buffer).unwrap();
        assert!(*remote.0.lock().unwrap() == bytes);
        assert_says(
            points.read_to_device(Share::All, &mut buffer).unwrap_err(),
            &["needs a buffer of 1800000 values"],
        );
        // SAFETY: the vector outlives the buffer, and is not used meanwhile.
        let [on_host, stated] = [MemorySpace::Auto, MemorySpace::Cuda]
            .map(|space| unsafe { DeviceBuffer::new(values.as_mut_ptr(), 3, space) });
        assert_says(stated.unwrap_err(), &["has not started that runtime"]);
        points.read_to_device(Share::Range(1..2), &mut on_host.unwrap()).unwrap();
        assert_eq!(values[..3], [3.0, 4.0, 5.0]);
        file.close().unwrap();
    });
}
