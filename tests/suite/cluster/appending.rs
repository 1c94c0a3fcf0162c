//! Changing a file in place from several hosts: turns, locks, kills and background commits.

use std::path::{Path, PathBuf};
use std::time::Duration;

use super::hosts::*;
use crate::c_support::*;
use crate::crashes::sweep;
use crate::in_place::one_flow;
use crate::incoherent::{preload, preloadable};
use crate::support::*;

struct Scene {
    cluster: Cluster,
    program: Program,
    /// Outside the cluster, with the first version of the file.
    local: tempfile::TempDir,
}

impl Scene {
    fn new() -> Option<Self> {
        let cluster = Cluster::take()?;
        let program = installed_library()?.compile(&c_source("checkpoints"), "");
        Some(Self { cluster, program, local: one_flow().0 })
    }

    fn new_file(&self, file_system: &str) -> PathBuf {
        let file = self.cluster.new_folder(file_system).join("a.cgns");
        self.cluster.on("h1", "cp").arg(self.local.path().join("a.cgns")).arg(&file).succeeds();
        file
    }

    fn alone(&self, host: &str, scenario: &str, file: &Path) -> Run {
        self.cluster
            .on(host, "env")
            .arg("-C")
            .arg(self.local.path())
            .arg(&self.program)
            .args(["serial", scenario])
            .arg(file)
    }

    fn flows(&self, host: &str, file: &Path) -> String {
        self.alone(host, "list", file).succeeds().lines().next().unwrap().to_owned()
    }

    /// Starts an append on h1 that keeps the file open, and runs `meanwhile`.
    fn while_held(&self, file: &Path, meanwhile: impl FnOnce()) -> Ran {
        let [holding, open] = ["holding", "open"].map(|name| self.local.path().join(name));
        let _ = [&holding, &open].map(std::fs::remove_file);
        let holder = self.alone("h1", "hold", file);
        std::thread::scope(|scope| {
            let holder = scope.spawn(|| holder.killed());
            while !holding.exists() && !holder.is_finished() {
                std::thread::sleep(Duration::from_millis(10));
            }
            let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(meanwhile));
            std::fs::write(&open, "").unwrap();
            let ran = holder.join().unwrap();
            outcome.map_or_else(|panic| std::panic::resume_unwind(panic), |()| ran)
        })
    }
}

fn up_to(last: i32) -> String {
    format!("{:?}", (1..=last).collect::<Vec<_>>())
}

fn take_turns(options: &str) {
    let Some(scene) = Scene::new() else { return };
    for file_system in FILE_SYSTEMS {
        let file = scene.new_file(file_system);
        for host in ["h2", "h3", "h2", "h1", "h3", "h2"] {
            scene.alone(host, "append", &file).options(options).succeeds();
            // This leaves the name in that host's cache.
            scene.cluster.on("h3", "stat").arg(&file).succeeds();
        }
        scene
            .cluster
            .mpirun(THREE_HOSTS)
            .arg(&scene.program)
            .words("parallel append")
            .arg(&file)
            .options(options)
            .succeeds();
        scene.alone("h2", "append", &file).options(options).succeeds();
        assert_eq!(scene.flows("h4", &file), up_to(9), "{file_system}, {options}");
    }
}

#[test]
#[ignore = "needs the cluster"]
fn short_hosts_that_take_turns_to_append_lose_nothing() {
    take_turns("");
}

#[test]
#[ignore = "needs the cluster"]
fn hosts_that_take_turns_lose_nothing_on_a_copy_or_in_the_background() {
    ["keep_previous=on", "async=on", "sync=off", "backend=hdf5"].into_iter().for_each(take_turns);
}

#[test]
#[ignore = "needs the cluster"]
fn a_writer_on_another_host_is_refused_and_a_reader_is_not() {
    let Some(scene) = Scene::new() else { return };
    for file_system in FILE_SYSTEMS {
        let file = scene.new_file(file_system);
        let holder = scene.while_held(&file, || {
            assert_says(
                scene.alone("h2", "append", &file).fails(1),
                &["another writer has it open"],
            );
            assert_eq!(scene.flows("h3", &file), "[1]");
            if python("h5py").is_some() {
                let python = std::env::var_os("PARCGNS_PYTHON").unwrap_or("python3".into());
                let read = scene
                    .cluster
                    .on("h3", "env")
                    .arg("HDF5_USE_FILE_LOCKING=TRUE")
                    .arg(python)
                    .arg(script("flows.py"));
                assert_eq!(read.arg(&file).succeeds(), "[1]\n");
            }
        });
        assert_eq!((holder.status, scene.flows("h4", &file)), (0, up_to(2)), "{}", holder.err);
    }
}

#[test]
#[ignore = "needs the cluster"]
fn a_dead_hosts_lock_does_not_block_the_next_writer() {
    let Some(scene) = Scene::new() else { return };
    for file_system in FILE_SYSTEMS {
        let file = scene.new_file(file_system);
        scene.while_held(&file, || {
            // MooseFS would hold a chunk that is being written for two minutes, against readers too.
            std::thread::sleep(Duration::from_secs(3));
            scene.cluster.order("kill h1");
        });
        let appended = scene.alone("h2", "append", &file).killed();
        scene.cluster.order("mend");
        assert_eq!((appended.status, scene.flows("h4", &file)), (0, up_to(2)), "{}", appended.err);
    }
}

#[test]
#[ignore = "needs the cluster"]
fn every_fault_of_an_append_leaves_the_old_file_or_the_new() {
    let Some(scene) = Scene::new() else { return };
    let faults = [preloadable("faults")];
    for (file_system, options) in [(MOOSE, ""), (GLUSTER, "async=on")] {
        let file = std::cell::RefCell::new(PathBuf::new());
        let start = |fault: &str| {
            let run = scene
                .cluster
                .mpirun("h1:1,h2:1")
                .arg("env")
                .arg(preload(&faults))
                .arg(format!("FAULT={fault}"));
            run.arg(&scene.program).words("parallel append").arg(&*file.borrow()).options(options)
        };
        let reset = || _ = file.replace(scene.new_file(file_system));
        sweep(2, &start, &reset, &mut |fault, ran| {
            let file = file.borrow();
            let found = scene.flows("h4", &file);
            assert!(
                found == up_to(2) || (found == up_to(1) && ran.status != 0),
                "{fault}: {found}"
            );
            scene.alone("h3", "append", &file).succeeds();
            assert_eq!(
                scene.flows("h3", &file),
                up_to(if found == up_to(1) { 2 } else { 3 }),
                "{fault}"
            );
        });
    }
}

#[test]
#[ignore = "needs the cluster"]
fn a_checkpoint_that_has_reached_the_servers_is_recovered_from_another_host() {
    let Some(scene) = Scene::new() else { return };
    for file_system in FILE_SYSTEMS {
        for (scenario, after) in
            [("killed-after-append", "[1, 2]"), ("killed-after-replace", "[2]")]
        {
            let file = scene.new_file(file_system);
            let job =
                scene.cluster.mpirun(THREE_HOSTS).arg(&scene.program).args(["parallel", scenario]);
            assert_ne!(job.arg(&file).options("async=on").killed().status, 0);
            let recovered =
                scene.cluster.mpirun("h4:1,h2:1").args([PARCGNS, "recover"]).arg(&file).succeeds();
            assert_says(recovered, &["is now published"]);
            assert_eq!(scene.flows("h4", &file), after);
        }
    }
}

#[test]
#[ignore = "needs the cluster"]
fn a_series_is_written_and_restarted_across_hosts() {
    let Some(scene) = Scene::new() else { return };
    for (file_system, options) in [(MOOSE, "async=on"), (GLUSTER, "async=on"), (GLUSTER, "")] {
        let folder = scene.cluster.new_folder(file_system);
        let job = scene.cluster.mpirun(THREE_HOSTS).args(["env", "-C"]).arg(folder);
        job.arg(&scene.program).words("parallel series").options(options).succeeds();
    }
}
