//! Real MPI jobs on pretended hosts and file systems.

use std::collections::{BTreeMap, BTreeSet};

use parcgns::mpi::traits::Communicator;
use parcgns::*;

use crate::c_support::*;
use crate::meshes::{KINDS, Owner, check_zone, write_zone};
use crate::support::*;

const PLACEMENTS: [&str; 3] = ["0011", "0101", "0121"];
const LUSTRE: &str = "0x0BD00BD0";

pub fn pretence() -> Program {
    compile(&c_source("pretend"), |run| run.words("-shared -fPIC"))
}

/// Runs `body` on four ranks under the pretence, once for each set of variables.
fn pretending(
    runs: &[Vec<(&str, &str)>],
    body: impl Fn(&mpi::topology::SimpleCommunicator, &std::path::Path),
) -> tempfile::TempDir {
    let library = std::env::var_os("LD_PRELOAD").is_none().then(pretence);
    let preload =
        ("LD_PRELOAD", library.as_ref().map_or("", |library| library.as_ref().to_str().unwrap()));
    let runs: Vec<Vec<_>> = runs.iter().map(|run| [&run[..], &[preload]].concat()).collect();
    on_ranks_with(4, &runs.iter().map(Vec::as_slice).collect::<Vec<_>>(), body)
}

#[test]
fn every_kind_of_zone_and_of_share_moves_under_any_placement() {
    let settings = ["aggregation=on,stripe_size=4KiB,buffer_size=8KiB", "backend=hdf5"];
    let runs: Vec<_> = PLACEMENTS
        .iter()
        .flat_map(|hosts| {
            // On several hosts, MPI-IO reads only from a parallel file system.
            settings.map(|options| {
                let mut run = vec![("PRETEND_HOSTS", *hosts), ("PARCGNS_OPTIONS", options)];
                run.extend((options == "backend=hdf5").then_some(("PRETEND_MAGIC", "0x47504653")));
                run
            })
        })
        .collect();
    pretending(&runs, |world, folder| {
        // Whole rows, two strided columns, and nothing.
        let [i, j] = [[0..120, 0..50], [0..1, 50..100], [0..0, 0..0], [1..120, 50..100]]
            [world.rank() as usize]
            .clone();
        let own =
            ndarray::Array2::from_shape_fn((i.clone().count(), j.clone().count()), |(a, b)| {
                (i.start + a as u64 + 120 * (j.start + b as u64)) as f64
            });
        let (path, share) = (folder.join("a.cgns"), Share::Box(vec![i, j]));
        let out = Writer::create_with(world, &path, &options(Backend::Auto)).unwrap();
        KINDS.iter().for_each(|kind| {
            write_zone(&out.base("Base", 3, 3).unwrap(), kind, Owner::of(world)).unwrap()
        });
        let flow = out
            .base("Plane", 2, 2)
            .unwrap()
            .structured_zone("Zone", &[120, 100])
            .unwrap()
            .solution("Flow", Location::Vertex)
            .unwrap();
        flow.declare::<f64>("Id").unwrap().write_at(share.clone(), &own).unwrap();
        let written = out.commit().unwrap();
        let file = Reader::open(world, &path).unwrap();
        KINDS.iter().for_each(|kind| check_zone(&file, kind, Owner::of(world)).unwrap());
        let array = file.zone("Plane/Zone").unwrap().solution("Flow").unwrap().field("Id").unwrap();
        assert_eq!(array.read::<f64>(share).unwrap().values, own.into_dyn());
        for report in [written, file.report().unwrap()] {
            let (last, direct) = (
                report.arrays.iter().find(|array| array.path.ends_with("/Id")).unwrap(),
                report.backend == Backend::Direct,
            );
            assert!(
                report.hosts > 1
                    && last.bytes == 96_000
                    && (last.aggregated, last.collective) == (direct, !direct),
                "{report}"
            );
        }
        assert!(
            array
                .read::<f64>(Share::All)
                .unwrap()
                .values
                .t()
                .iter()
                .copied()
                .eq((0..12_000).map(f64::from))
        );
        file.close().unwrap();
    });
}

#[test]
fn on_lustre_few_ranks_write_whole_stripes_and_none_shares_one() {
    const STRIPE: u64 = 128 << 10;
    for hosts in PLACEMENTS {
        let log = tempfile::NamedTempFile::new().unwrap();
        let run = vec![
            ("PRETEND_HOSTS", hosts),
            ("PRETEND_MAGIC", LUSTRE),
            ("PRETEND_STRIPES", "131072 2"),
            ("PRETEND_LOG", log.path().to_str().unwrap()),
        ];
        pretending(&[run], |world, folder| {
            let out = Writer::create_with(world, folder.join("a.cgns"), &options(Backend::Direct))
                .unwrap();
            let flow = out
                .base("Base", 3, 3)
                .unwrap()
                .unstructured_zone("Zone", 3 * STRIPE / 8, 1)
                .unwrap()
                .solution("Flow", Location::Vertex)
                .unwrap();
            for name in ["A", "B", "C"] {
                flow.write(name, &vec![1.5; 3 * STRIPE as usize / 32]).unwrap();
            }
            let report = out.commit().unwrap();
            assert_eq!(
                (&report.file_system[..], report.stripe_size, report.aggregators, report.opens),
                ("Lustre", Some(STRIPE), Some(2), 2)
            );
        });
        let (mut writers, mut requests) = (BTreeMap::<u64, BTreeSet<&str>>::new(), 0);
        let log = std::fs::read_to_string(log.path()).unwrap();
        for line in log.lines() {
            let [rank, verb, offset, bytes] = line.split(' ').collect::<Vec<_>>()[..] else {
                panic!("{line}")
            };
            let [offset, bytes] = [offset, bytes].map(|number| number.parse::<u64>().unwrap());
            if verb == "write" && (rank != "0" || bytes > 32 << 10) {
                assert_eq!((offset % STRIPE, bytes), (0, STRIPE));
                writers.entry(offset / STRIPE % 2).or_default().insert(rank);
                requests += 1;
            }
        }
        assert!(
            requests == 9
                && writers.values().all(|ranks| ranks.len() == 1)
                && writers[&0] != writers[&1],
            "{log}"
        );
    }
}

#[test]
fn each_file_system_gets_its_settings_and_the_users_win() {
    let on = |magic, options, expected| {
        vec![
            ("PRETEND_HOSTS", "0123"),
            ("PRETEND_MAGIC", magic),
            ("PRETEND_STRIPES", "2097152 3"),
            ("PARCGNS_OPTIONS", options),
            ("EXPECTED", expected),
        ]
    };
    let runs = [
        on(LUSTRE, "", "Lustre Some(2097152) Some(3)"),
        on(LUSTRE, "stripe_size=1MiB,aggregators=2", "Lustre Some(1048576) Some(2)"),
        on("0x47504653", "", "GPFS Some(4194304) Some(4)"),
        on("0x19830326", "", "BeeGFS Some(4194304) Some(4)"),
        on("0x6969", "", "NFS None None"),
        on("0x65735546", "", "FUSE None None"),
        on("0x00C36400", "", "unknown None None"),
    ];
    pretending(&runs, |world, folder| {
        let report = Writer::create(world, folder.join("a.cgns")).unwrap().commit().unwrap();
        assert_eq!(
            format!("{} {:?} {:?}", report.file_system, report.stripe_size, report.aggregators),
            std::env::var("EXPECTED").unwrap()
        );
        assert_eq!(report.backend, Backend::Direct);
        let mut options = options(Backend::Auto);
        options.mpi_hints.insert("striping_unit".into(), "2097152".into());
        let commit = |options: &Options| {
            Writer::create_with(world, folder.join("a.cgns"), options).unwrap().commit().unwrap()
        };
        assert_eq!(commit(&options).backend, Backend::Direct);
        // Only on a parallel file system does a hint for transfers ask for MPI-IO.
        options.mpi_hints.insert("romio_cb_write".into(), "enable".into());
        let report = commit(&options);
        if report.aggregators.is_none() {
            return assert_eq!(report.backend, Backend::Direct);
        }
        // ROMIO is not deceived about the hosts, so it has only one to put an aggregator on.
        let (hint, value) = match report.hints.contains_key("ind_wr_buffer_size") {
            true => ("cb_config_list", "*:1".to_owned()),
            false => ("cb_nodes", report.aggregators.unwrap().to_string()),
        };
        assert_eq!((report.backend, &report.hints[hint]), (Backend::Hdf5, &value));
    });
}

/// What a job with these variables asks of Lustre and of MPI-IO when it creates a file.
fn layouts_asked_for(job: &Job, variables: &[(&str, &str)]) -> String {
    let folder = tempfile::tempdir().unwrap();
    let log = folder.path().join("log");
    let libraries = [pretence()];
    let launcher = Run::on(2, "env").arg(crate::incoherent::preload(&libraries));
    let run = job.through(launcher, folder.path()).env("PRETEND_MAGIC", LUSTRE);
    let run = run.env("PRETEND_HOSTS", "01").env("PRETEND_LAYOUT_LOG", &log);
    variables.iter().fold(run, |run, (name, value)| run.env(name, value)).succeeds();
    std::fs::read_to_string(log).unwrap_or_default()
}

#[test]
fn a_lustre_layout_is_set_without_mpi_io_and_a_progressive_one_is_kept() {
    let job = Job::new(|world, folder| {
        Writer::create(world, folder.join("a.cgns")).unwrap().commit().unwrap();
    });
    let unstriped = ("PRETEND_STRIPES", "1048576 1");
    for (options, expected) in [
        ("", "Lustre: 2 stripes of 16777216\n"),
        ("backend=hdf5,stripe_count=8,stripe_size=100KiB", "Lustre: 8 stripes of 131072\n"),
        ("mpi_hint.striping_factor=5,expected_size=1MiB", "Lustre: 5 stripes of 1048576\n"),
    ] {
        assert_eq!(layouts_asked_for(&job, &[unstriped, ("PARCGNS_OPTIONS", options)]), expected);
    }
    for backend in BACKENDS {
        let variables = [("PRETEND_PROGRESSIVE", "1"), ("PARCGNS_OPTIONS", backend)];
        assert_eq!(layouts_asked_for(&job, &variables), "");
    }
}

#[test]
fn mpi_io_takes_a_folder_with_a_colon_and_a_prefix_that_it_does_not_know() {
    let layers: [&[_]; 2] = [&[("OMPI_MCA_io", "ompio")], &[("OMPI_MCA_io", "^ompio")]];
    on_ranks_with(2, &layers, |world, folder| {
        let folder = folder.join("run_12:30");
        std::fs::create_dir_all(&folder).unwrap();
        let is_ompio = std::env::var("OMPI_MCA_io").unwrap() == "ompio"
            && mpi::environment::library_version().unwrap().contains("Open MPI");
        for prefix in ["", if is_ompio { "lustre:" } else { "ufs:" }] {
            let name = format!("{prefix}{}/a.cgns", folder.display());
            let out = Writer::create_with(world, &name, &options(Backend::Hdf5)).unwrap();
            write_zone(&out.base("Base", 3, 3).unwrap(), KINDS[0], Owner::of(world)).unwrap();
            assert!(out.commit().unwrap().collective_transfers > 0);
            let file = Reader::open_with(world, &name, &options(Backend::Hdf5)).unwrap();
            check_zone(&file, KINDS[0], Owner::of(world)).unwrap();
            let report = file.report().unwrap();
            assert!(
                report.collective_transfers > 0 && report.independent_fallbacks == 0,
                "{report}"
            );
            file.close().unwrap();
        }
    });
}

#[test]
fn a_driver_prefix_reaches_mpi_io_alone() {
    on_ranks_with(2, &[&[("OMPI_MCA_io", "^ompio")]], |world, folder| {
        let name = |driver: &str| format!("{driver}:{}/a.cgns", folder.display());
        assert_says(Writer::create(world, name("daos")).unwrap_err(), &["a.cgns", "MPI"]);
        let out = Writer::create(world, name("ufs")).unwrap();
        write_zone(&out.base("Base", 3, 3).unwrap(), KINDS[0], Owner::of(world)).unwrap();
        assert_eq!(out.commit().unwrap().backend, Backend::Hdf5);
        let file = Reader::open(world, name("ufs")).unwrap();
        check_zone(&file, KINDS[0], Owner::of(world)).unwrap();
        assert_eq!(names_in(folder), ["a.cgns"]);
        file.close().unwrap();
    });
}

#[test]
fn a_control_variable_is_set_or_its_environment_setting_is_named() {
    on_ranks_with(2, &[&[("OMPI_MCA_io", "ompio")]], |world, folder| {
        let create = |settings: &str| {
            Writer::create_with(world, folder.join("a.cgns"), &settings.parse().unwrap())
        };
        assert_says(
            create("mpi_cvar.no_such=1").unwrap_err(),
            &["mpi_cvar.no_such is not a variable", "no_such=1"],
        );
        if mpi::environment::library_version().unwrap().contains("Open MPI") {
            assert_says(
                create("mpi_cvar.mpi_param_check=0").unwrap_err(),
                &["read-only", "OMPI_MCA_mpi_param_check=0"],
            );
            assert_says(
                create("mpi_cvar.coll_tuned_bcast_algorithm=fast").unwrap_err(),
                &["cannot be \"fast\""],
            );
            create("mpi_cvar.coll_tuned_bcast_algorithm=binomial").unwrap().commit().unwrap();
        } else {
            create("mpi_cvar.MPIR_CVAR_BCAST_MIN_PROCS=4").unwrap().commit().unwrap();
        }
    });
}
