//! Threads, raw communicators, the warning hook, and what several hosts or an early end do to a reader.

use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::{Barrier, Mutex};
use std::time::Duration;

use parcgns::mpi::Threading;
use parcgns::mpi::raw::AsRaw;
use parcgns::mpi::topology::SimpleCommunicator;
use parcgns::mpi::traits::{Communicator, CommunicatorCollectives};
use parcgns::*;

use crate::support::*;

const SCENARIO: &str = "PARCGNS_TEST_SCENARIO";
const LEN: usize = 60_000;

/// In a job, runs `main` with MPI at this thread level, and exits. In a test, does nothing.
fn be_the_program(level: Threading, main: impl FnOnce(&SimpleCommunicator, &str)) {
    let Ok(scenario) = std::env::var(SCENARIO) else { return };
    let (universe, provided) = mpi::initialize_with_threading(level).unwrap();
    assert!(provided >= level);
    // Unwinding would leave the other ranks waiting.
    std::panic::set_hook(Box::new(|panic| {
        eprintln!("{panic}");
        if panic.payload_as_str() != Some("the hook fails") {
            std::process::abort()
        }
    }));
    main(&universe.world(), &scenario);
    drop(universe);
    println!("finalised");
    std::process::exit(0);
}

/// A job that runs this test's program in `folder`.
fn program(ranks: usize, folder: &Path, scenario: &str) -> Run {
    Run::limited(120, ranks, std::env::current_exe().unwrap())
        .words("--exact --nocapture")
        .arg(std::thread::current().name().unwrap())
        .env(SCENARIO, scenario)
        .within(folder)
}

/// Returns standard error.
#[track_caller]
fn finalises(ranks: usize, job: Run) -> String {
    let ran = job.finish();
    let finalised = ran.out.matches("finalised").count();
    assert_eq!((ran.status, finalised), (0, ranks), "{}\n{}", ran.out, ran.err);
    ran.err
}

fn density_values() -> Vec<f64> {
    (0..LEN).map(|at| at as f64 + 0.5).collect()
}

/// Each rank passes its consecutive share of the values.
fn write_density(ranks: &impl Ranks, path: impl AsRef<Path>, own: &[f64]) {
    let out = Writer::create_with(ranks, path, &options(Backend::Direct)).unwrap();
    let zone = out.base("Base", 3, 3).unwrap().unstructured_zone("Zone", LEN as u64, 1).unwrap();
    zone.solution("Flow", Location::Vertex).unwrap().write("Density", own).unwrap();
    out.commit().unwrap();
}

fn folder_with_a_file() -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    write_density(&Serial, folder.path().join("a.cgns"), &density_values());
    folder
}

fn density(file: &Reader) -> Node<'_> {
    file.node("Base/Zone/Flow/Density").unwrap()
}

fn check_density(node: &Node<'_>) {
    let read = node.array().unwrap().read::<f64>(Share::All).unwrap();
    assert!(read.values.into_iter().eq(density_values()));
}

#[test]
fn threads_share_a_serial_reader_and_its_report_counts_each_request_once() {
    const THREADS: u64 = 4;
    const READS: u64 = 10;
    let folder = folder_with_a_file();
    // Once the reads add up to a checksum's block, that block would be read too.
    let unverified = "checksums=off".parse().unwrap();
    let open = || Reader::open_with(&Serial, folder.path().join("a.cgns"), &unverified).unwrap();
    // How many requests a long read takes depends on where its buffer lies.
    let read_some = |file: &Reader| {
        let part = density(file).array().unwrap().read::<f64>(Share::Range(0..1000)).unwrap();
        assert!(part.values.iter().eq(&density_values()[..1000]));
    };
    let once = open();
    read_some(&once);
    let once = once.report().unwrap().arrays.remove(0);

    let file = open();
    std::thread::scope(|scope| {
        for _ in 0..THREADS {
            scope.spawn(|| (0..READS).for_each(|_| read_some(&file)));
        }
    });
    let all = std::thread::spawn(move || file.report()).join().unwrap().unwrap().arrays.remove(0);
    assert_eq!(all.bytes, THREADS * READS * once.bytes);
    assert_eq!(all.requests, THREADS * READS * once.requests);
}

#[test]
fn threads_make_collective_calls_at_once_on_their_own_communicators() {
    be_the_program(Threading::Multiple, |world, _| {
        let rank = world.rank() as usize;
        let copies = [world.duplicate(), world.duplicate(), SimpleCommunicator::self_comm()];
        // SAFETY: the communicators outlive the threads.
        #[allow(unsafe_code)]
        let [first, second, alone] = unsafe {
            let in_fortran = mpi::ffi::RSMPI_Comm_c2f(copies[1].as_raw());
            [
                RawCommunicator::new(copies[0].as_raw()),
                RawCommunicator::from_fortran(in_fortran).unwrap(),
                RawCommunicator::new(copies[2].as_raw()),
            ]
        };
        let start = Barrier::new(2);
        let work = |thread: usize, ranks: RawCommunicator| {
            // Both are the first to use the communicator of one rank.
            start.wait();
            check_density(&density(&Reader::open(&alone, "a.cgns").unwrap()));
            // The ranks enter the two communicators in opposite orders.
            std::thread::sleep(Duration::from_millis(if thread == rank { 100 } else { 0 }));
            let path = format!("{thread}.cgns");
            for _ in 0..3 {
                write_density(&ranks, &path, &density_values()[rank * LEN / 2..][..LEN / 2]);
                let file = Reader::open(&ranks, &path).unwrap();
                check_density(&density(&file));
                file.close().unwrap();
            }
        };
        std::thread::scope(|scope| {
            scope.spawn(|| work(0, first));
            scope.spawn(|| work(1, second));
        });
    });
    let folder = folder_with_a_file();
    assert_eq!(finalises(2, program(2, folder.path(), "")), "");
}

#[test]
fn any_thread_reads_independently_but_a_collective_call_gets_one_warning() {
    be_the_program(Threading::Funneled, |world, _| {
        static WARNINGS: Mutex<Vec<String>> = Mutex::new(Vec::new());
        set_warning_hook(|warning| WARNINGS.lock().unwrap().push(warning.into()));
        let file = Reader::open(world, "a.cgns").unwrap();
        std::thread::scope(|scope| {
            for _ in 0..2 {
                scope.spawn(|| check_density(&density(&file).independent()));
            }
            check_density(&density(&file));
        });
        assert_eq!(*WARNINGS.lock().unwrap(), [""; 0]);
        std::thread::scope(|scope| _ = scope.spawn(|| check_density(&density(&file))));
        let warnings = WARNINGS.lock().unwrap().clone();
        assert_eq!(warnings.len(), 1);
        assert_says(&warnings[0], &["did not start MPI", "has MPI_THREAD_FUNNELED"]);
        // A file that another thread drops is closed all the same.
        std::thread::spawn(move || drop(file)).join().unwrap();
    });
    let folder = folder_with_a_file();
    for backend in BACKENDS {
        assert_eq!(finalises(2, program(2, folder.path(), "").options(backend)), "");
    }
}

#[test]
fn the_hook_hears_the_watchdog_and_may_warn_or_panic_itself() {
    be_the_program(Threading::Funneled, |world, scenario| {
        let abandon = |name: &str| drop(Writer::create(&Serial, name).unwrap());
        if scenario == "faulty" {
            set_warning_hook(move |_| abandon("inner.cgns"));
            abandon("heard.cgns");
            set_warning_hook(|_| panic!("the hook fails"));
            abandon("outer.cgns");
        }
        set_warning_hook(|warning| eprintln!("hook: {warning}"));
        let patient = "stall_timeout=100ms".parse().unwrap();
        let file = Reader::open_with(world, "a.cgns", &patient).unwrap();
        if world.rank() == 1 {
            std::thread::sleep(Duration::from_secs(2));
        }
        file.close().unwrap();
    });
    let folder = folder_with_a_file();
    let printed = finalises(1, program(1, folder.path(), "faulty"));
    assert_says(&printed, &["parcgns: warning: inner.cgns", "parcgns: warning: outer.cgns"]);
    assert!(!printed.contains("heard.cgns"), "{printed}");
    let printed = finalises(2, program(2, folder.path(), "stall"));
    assert_says(&printed, &["hook: a.cgns: another rank has stalled in the call to close"]);
    assert!(!printed.contains("parcgns: warning"), "{printed}");
}

#[test]
fn errors_of_both_backends_have_the_os_code_and_no_temporary_name() {
    let missing = Reader::open_serial("no/such.cgns").unwrap_err();
    assert_eq!(missing.os_code(), Some(libc::ENOENT));
    for backend in [Backend::Direct, Backend::Hdf5] {
        // Not even root can create a file there.
        let error = Writer::create_with(&Serial, "/proc/a.cgns", &options(backend)).unwrap_err();
        assert_eq!((error.file(), error.os_code()), (Some("/proc/a.cgns"), Some(libc::ENOENT)));
        assert!(!error.cause().contains(".tmp") && !error.cause().contains("flags"), "{error}");
    }
}

#[test]
fn on_several_hosts_mpi_io_reads_only_from_a_parallel_file_system() {
    be_the_program(Threading::Funneled, |world, scenario| {
        let file = Reader::open_with(world, "a.cgns", &options(Backend::Hdf5)).unwrap();
        check_density(&density(&file).independent());
        let before = file.report().unwrap();
        density(&file).array().unwrap().read::<f64>(Share::Even).unwrap();
        let report = file.report().unwrap();
        assert_eq!((before.collective_transfers, &report.file_system[..]), (0, scenario));
        if scenario == "GPFS" {
            assert!(report.collective_transfers > 0, "{report}");
        } else {
            assert!(report.collective_transfers == 0 && report.hints.is_empty(), "{report}");
            assert_says(report, &["since MPI-IO can hang on several hosts"]);
        }
        file.close().unwrap();
    });
    let folder = folder_with_a_file();
    let pretence = crate::hosts::pretence();
    for (name, magic) in [("local", "0xef53"), ("FUSE", "0x65735546"), ("GPFS", "0x47504653")] {
        let job = program(2, folder.path(), name).env("LD_PRELOAD", &pretence);
        finalises(2, job.env("PRETEND_HOSTS", "01").env("PRETEND_MAGIC", magic));
    }
}

#[test]
fn a_rank_that_finalises_early_with_a_file_open_in_mpi_io_hangs_nobody() {
    be_the_program(Threading::Funneled, |world, scenario| {
        let file = Reader::open_with(world, "a.cgns", &options(Backend::Hdf5)).unwrap();
        let read = || density(&file).array().unwrap().read::<f64>(Share::Even).map(drop);
        read().unwrap();
        assert!(file.report().unwrap().collective_transfers > 0);
        if world.rank() != 1 {
            assert_says(read().unwrap_err(), &["rank 1 has left: it tried to finalise MPI"]);
        }
        if world.rank() == 1 || scenario == "all leak" {
            std::mem::forget(file);
        }
    });
    let folder = folder_with_a_file();
    for layer in ["ompio", "^ompio"] {
        for scenario in ["one leaks", "all leak"] {
            finalises(2, program(2, folder.path(), scenario).env("OMPI_MCA_io", layer));
        }
    }
}

#[test]
fn local_copies_of_our_own_file_are_compared_whole() {
    be_the_program(Threading::Funneled, |world, _| {
        // This path leads to another folder on each rank, as a local disk's does on each host.
        let path = "/proc/self/cwd/a.cgns";
        let folder = world.rank().to_string();
        std::fs::create_dir(&folder).unwrap();
        std::fs::copy("a.cgns", Path::new(&folder).join("a.cgns")).unwrap();
        std::env::set_current_dir(folder).unwrap();
        let open = || Reader::open_with(world, path, &"local_copies=on".parse().unwrap());
        check_density(&density(&open().unwrap()));
        world.barrier();
        if world.rank() == 1 {
            let first = density_values()[1].to_ne_bytes();
            let bytes = std::fs::read(path).unwrap();
            let offset = bytes.windows(8).position(|value| value == first).unwrap();
            let copy = std::fs::File::options().write(true).open(path).unwrap();
            copy.write_all_at(&7f64.to_ne_bytes(), offset as u64).unwrap();
        }
        let error = open().unwrap_err();
        assert_eq!((error.kind(), error.rank()), (ErrorKind::Changed, Some(1)));
        assert_says(error, &["another version of the file"]);
    });
    let folder = folder_with_a_file();
    let pretence = crate::hosts::pretence();
    let job = program(2, folder.path(), "").env("LD_PRELOAD", &pretence);
    finalises(2, job.env("PRETEND_HOSTS", "01").env("PRETEND_MAGIC", "0xef53"));
}

#[test]
fn an_owned_handle_outlives_its_reader_and_goes_to_another_thread() {
    let folder = folder_with_a_file();
    let open = || Reader::open_serial(folder.path().join("a.cgns")).unwrap();
    let owned: Owned<Array<'static>> = density(&open()).array().unwrap().owned();
    std::thread::spawn(move || check_density(&owned.get())).join().unwrap();

    let file = open();
    let owned = density(&file).owned();
    file.close().unwrap();
    assert_eq!(owned.get().shape(), [LEN as u64]);
    assert_says(owned.get().values::<f64>().unwrap_err(), &["a.cgns", "has been closed"]);
}

#[test]
fn an_owned_handle_can_be_written_through_but_keeps_no_abandoned_file() {
    let folder = tempfile::tempdir().unwrap();
    let out = Writer::create(&Serial, folder.path().join("a.cgns")).unwrap();
    let zone = out.base("Base", 3, 3).unwrap().unstructured_zone("Zone", LEN as u64, 1).unwrap();
    let flow = zone.solution("Flow", Location::Vertex).unwrap().owned();
    out.edit(flow.get()).unwrap().write("Density", &density_values()).unwrap();
    check_density(&flow.get().field("Density").unwrap());
    out.abandon();
    assert_eq!(names_in(folder.path()), [""; 0]);
    let error = flow.get().field("Density").unwrap().read::<f64>(Share::All).unwrap_err();
    assert_says(error, &["has been closed"]);
}

#[test]
fn c_threads_on_two_communicators_do_not_wait_for_each_other() {
    let Some(library) = crate::c_support::installed_library() else { return };
    let program = library.compile(&crate::c_support::c_source("threads"), "-pthread");
    assert_says(program.on(2, tempfile::tempdir().unwrap().path()).succeeds(), &["passed"]);
}
