//! `examples/heat.rs` is killed at random and restarted on other ranks, and ends like an unbroken run.

use std::path::Path;
use std::time::Duration;

use parcgns::Reader;
use parcgns::mpi::traits::Communicator;

use crate::random::dice::Dice;
use crate::support::*;
use crate::viewers::vtk;

#[expect(dead_code, reason = "its `main` is not called")]
#[path = "../../examples/heat.rs"]
mod heat;

const STEPS: u64 = 60;
const EVERY: u64 = 5;

/// Kills this process a moment after the run has published another step.
fn kill_later(output: &str, delay: Duration) {
    let folder = Path::new(output).with_extension("steps");
    let count = move || {
        folder.read_dir().map_or(0, |names| {
            names
                .flatten()
                .filter(|name| name.path().extension().is_some_and(|end| end == "cgns"))
                .count()
        })
    };
    let before = count();
    std::thread::spawn(move || {
        while count() <= before {
            std::thread::sleep(Duration::from_micros(200));
        }
        std::thread::sleep(delay);
        rustix::process::kill_process(rustix::process::getpid(), rustix::process::Signal::KILL)
            .unwrap();
    });
}

fn bits_of_every_step(path: &Path) -> Vec<Vec<u64>> {
    let file = Reader::open_serial(path).unwrap();
    let base = file.base("Base").unwrap();
    let zone = base.zones().next().unwrap().unwrap();
    let temperature = |index| {
        zone.solutions_at(index).unwrap()[0].field("Temperature").unwrap().values().unwrap()
    };
    let mut all: Vec<Vec<f64>> = (0..base.steps().unwrap().len()).map(temperature).collect();
    assert!(all.concat().iter().all(|value| (0.0..=1.0).contains(value)));
    all.push(base.convergence().unwrap().unwrap().column("CHGTemperatureMax").unwrap().to_vec());
    all.iter().map(|values| values.iter().map(|value| value.to_bits()).collect()).collect()
}

#[test]
fn a_run_that_is_killed_at_random_ends_bit_for_bit_like_an_unbroken_one() {
    let job = Job::new(|world, _| {
        let arguments = std::env::var("HEAT").unwrap();
        let [input, output, steps, delay] = arguments.lines().collect::<Vec<_>>()[..] else {
            panic!()
        };
        if let Ok(delay) = delay.parse::<u64>()
            && world.rank() == delay as i32 % world.size()
        {
            kill_later(output, Duration::from_micros(delay));
        }
        heat::solve(world, input, output, steps.parse().unwrap(), EVERY).unwrap()
    });
    let Some(corpus) = shared("corpus") else { return };
    let mut dice = Dice(14);
    for (name, options) in
        [("adapco-tut21", "async=off"), ("cfx-cgnslib-3110-hdf5-110", "async=on")]
    {
        let folder = tempfile::tempdir().unwrap();
        let run = |ranks: usize, arguments: String| {
            job.through(Run::on(ranks, "env"), folder.path())
                .env("HEAT", arguments)
                .options(options)
                .within(folder.path())
        };
        let mesh = corpus.join(name).with_extension("cgns");
        let mesh = mesh.display();
        run(2, format!("{mesh}\nunbroken.cgns\n{STEPS}\nnever")).succeeds();
        let mut kills = 0;
        for _ in 0..4 {
            let ranks = 1 + dice.index(4);
            let arguments = format!("{mesh}\nbroken.cgns\n{STEPS}\n{}", dice.index(8000));
            kills += usize::from(run(ranks, arguments).killed().status != 0);
        }
        assert!(kills > 0);
        run(3, format!("{mesh}\nbroken.cgns\n{STEPS}\nnever")).succeeds();

        let [unbroken, broken] =
            ["unbroken.cgns", "broken.cgns"].map(|name| folder.path().join(name));
        let expected = bits_of_every_step(&unbroken);
        assert_eq!(
            (expected.len() as u64, expected.last().unwrap().len() as u64),
            (STEPS / EVERY + 1, STEPS)
        );
        assert!(expected[0] != expected[1] && bits_of_every_step(&broken) == expected);
        Run::on(0, CGNS_CHECK).words("--deny warnings").arg(&broken).succeeds();
        assert_passes_cgnscheck(&broken);
        if let Some(vtk) = vtk() {
            let seen = vtk(&broken, 1e9);
            assert_eq!(seen["times"].as_array().unwrap().len() as u64, STEPS / EVERY);
            assert!(seen.to_string().contains("Temperature"));
        }
        assert_says(
            run(2, "broken.cgns\nfurther.cgns\n70\nnever".into()).succeeds(),
            &["steps 60 to 70"],
        );
    }
}
