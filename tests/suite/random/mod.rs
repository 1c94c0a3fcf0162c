//! The seeded random test of several hosts. `cluster` and `incoherent` run it.
//!
//! For each seed a file is created, and then modified or replaced. Each version is written in
//! random steps, opened again at once, and held against a model.
//!
//! `PARCGNS_SEEDS=40..41` runs other seeds than a test's own. A failure prints the rank's steps.

pub mod dice;
mod model;
mod reading;
mod region;
mod writing;

use std::io::Write;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use parcgns::mpi::topology::SimpleCommunicator;
use parcgns::mpi::traits::Communicator;
use parcgns::{Compression, Options, Writer};

use crate::support::{Run, assert_says};
use dice::Dice;
use model::Field;
use region::Region;
use writing::Filling;

/// How the message starts when a read succeeds, but gives what the model does not hold.
pub const WRONG_VALUE: &str = "wrong value";
/// How the message starts when the library returns an error.
pub const CALL_FAILED: &str = "a call failed";
/// A file in the job's folder, with a line for each seed: the count of arrays with checksums, and the path.
const FINISHED: &str = "finished";

/// What this rank has done for the current seed.
static STEPS: Mutex<Vec<String>> = Mutex::new(Vec::new());

trait OrFail<T> {
    fn or_fail(self) -> T;
}

impl<T> OrFail<T> for parcgns::Result<T> {
    #[track_caller]
    fn or_fail(self) -> T {
        match self {
            Ok(value) => value,
            Err(error) => panic!("{CALL_FAILED} with {:?}: {error}", error.kind()),
        }
    }
}

/// One seed's run, on one rank.
struct Trial<'a> {
    world: &'a SimpleCommunicator,
    rank: usize,
    ranks: usize,
    dice: Dice,
    reads_before_closing: bool,
    /// Whether it also writes in the background, writes over old arrays, and commits midway.
    checkpoints: bool,
    writes: usize,
    zones: usize,
}

impl Trial<'_> {
    fn note(&self, step: String) {
        STEPS.lock().unwrap().push(step);
    }

    fn next_write(&mut self) -> usize {
        self.writes += 1;
        self.writes
    }

    fn new_field(&mut self) -> Field {
        // Within a page, under 64 KiB, of several blocks, and of several compressed chunks.
        let sides = match self.dice.index(20) {
            0..3 => 2..8,
            3..8 => 9..20,
            8..19 => 22..42,
            _ => 52..60,
        };
        let shape = [(); 3].map(|()| self.dice.within(sides.clone()));
        self.zones += 1;
        Field::new(format!("Zone{}", self.zones), shape, self.dice.one_in(4))
    }

    fn new_options(&mut self) -> Options {
        let mut options = Options::default();
        if self.dice.one_in(3) {
            options.compression = Compression::Deflate;
        }
        options.background = self.checkpoints && self.dice.one_in(2);
        options.background_memory = 8 << 20;
        options.sync = !(self.checkpoints && self.dice.one_in(2));
        options
    }

    /// The arrays take turns, so that neighbours in the file are unfinished at the same time.
    fn fill(&mut self, out: &Writer, fields: &mut [Field], options: &Options) {
        self.take_turns(
            fields.iter_mut().map(|field| Filling::declare(out, field, options)).collect(),
        );
        if self.checkpoints && self.dice.one_in(2) {
            self.note("publish".into());
            out.publish().or_fail();
            self.overwrite(out, fields, options);
        }
    }

    fn overwrite(&mut self, out: &Writer, fields: &mut [Field], options: &Options) {
        self.take_turns(
            fields.iter_mut().map(|field| Filling::of_old(out, field, options)).collect(),
        );
    }

    fn take_turns(&mut self, mut fillings: Vec<Filling<'_>>) {
        let mut turns: Vec<usize> = Vec::new();
        for number in 0..fillings.len() {
            turns.extend(std::iter::repeat_n(number, 1 + self.dice.index(5)));
        }
        self.dice.shuffle(&mut turns);
        for number in turns {
            fillings[number].step(self);
        }
    }

    fn commit(&self, out: Writer, version: i32) {
        let base = out.node("Base").or_fail();
        base.add_values("Version", "DataArray_t", &[1], &[version]).or_fail();
        self.note("commit".into());
        out.commit_in_background().or_fail();
    }

    fn create(&mut self, path: &Path, fields: &mut [Field], version: i32) {
        let options = self.new_options();
        self.note(format!(
            "create, with {:?} and async={}",
            options.compression, options.background
        ));
        let out = Writer::create_with(self.world, path, &options).or_fail();
        self.fill(&out, fields, &options);
        self.commit(out, version);
    }

    /// Adds an array, and may write the last old one anew.
    fn modify(&mut self, path: &Path, fields: &mut Vec<Field>, version: i32) {
        let options = self.new_options();
        self.note(format!(
            "modify, with {:?} and async={}",
            options.compression, options.background
        ));
        let out = Writer::modify_with(self.world, path, &options).or_fail();
        let base = out.node("Base").or_fail();
        base.remove("Version").or_fail();
        let kept = fields.len() - self.dice.index(2);
        for field in &fields[kept..] {
            base.remove(&field.zone).or_fail();
        }
        fields.push(self.new_field());
        self.fill(&out, &mut fields[kept..], &options);
        if self.reads_before_closing {
            let old = &fields[self.dice.index(kept)];
            self.note(format!("{}: read the old values", old.zone));
            old.check(&reading::array_of(&out, old), &Region::any(old.shape, &mut self.dice));
        }
        if self.checkpoints {
            self.overwrite(&out, &mut fields[..kept], &options);
        }
        self.commit(out, version);
    }

    /// Returns the arrays of the last version.
    fn run(&mut self, path: &Path) -> Vec<Field> {
        let mut fields: Vec<Field> =
            (0..2 + self.dice.index(2)).map(|_| self.new_field()).collect();
        for version in 1..=2 + self.dice.index(2) as i32 {
            if version > 1 && self.dice.one_in(2) {
                self.modify(path, &mut fields, version);
            } else {
                // A replacement has the shape of the old file, so only its values tell it apart.
                self.create(path, &mut fields, version);
            }
            reading::reopen_and_check(self, path, &fields, version);
        }
        fields
    }
}

/// What a job is to do.
pub struct Plan<'a> {
    pub seeds: Range<u64>,
    /// Where the files go.
    pub folder: &'a Path,
    pub reads_before_closing: bool,
    pub checkpoints: bool,
}

fn seeds_in(text: &str) -> Range<u64> {
    let (start, end) = text.split_once("..").expect("seeds are given as FIRST..END");
    start.parse().unwrap()..end.parse().unwrap()
}

impl Plan<'_> {
    fn chosen_seeds(&self) -> Range<u64> {
        std::env::var("PARCGNS_SEEDS").map_or(self.seeds.clone(), |text| seeds_in(&text))
    }

    pub fn give_to(&self, job: Run) -> Run {
        job.env("PARCGNS_SEEDS", format!("{:?}", self.chosen_seeds()))
            .env("RANDOM_FOLDER", self.folder)
            .env("RANDOM_READS", self.reads_before_closing.to_string())
            .env("RANDOM_CHECKPOINTS", self.checkpoints.to_string())
    }

    /// Asserts that the job has finished every seed, and that the files have sound checksums.
    ///
    /// `tool` starts the program `parcgns` where no rank's cache can help it.
    pub fn assert_finished(&self, job_folder: &Path, tool: impl Fn() -> Run) {
        let finished = std::fs::read_to_string(job_folder.join(FINISHED)).unwrap();
        assert_eq!(finished.lines().count(), self.chosen_seeds().count());
        for line in finished.lines() {
            let (count, path) = line.split_once(' ').unwrap();
            let said = tool().arg("checksum").arg(path).succeeds();
            let (_, verdict) = said.rsplit_once(": ").unwrap();
            let sound: usize = verdict.split(' ').next().unwrap().parse().unwrap_or(0);
            // Small arrays get checksums too where a commit may have to be recovered.
            assert!(sound >= count.parse().unwrap(), "{count} large arrays: {said}");
            let all_sound = format!("{sound} of {sound} arrays with checksums are sound");
            assert_says(&said, &[if sound == 0 { "no array has checksums" } else { &all_sound }]);
        }
    }
}

/// The body of the job.
pub fn run(world: &SimpleCommunicator, job_folder: &Path) {
    std::panic::set_hook(Box::new(|panic| {
        let message = format!("{}\n{panic}\n", STEPS.lock().unwrap().join("\n  "));
        eprint!("{message}");
        // Unwinding into MPI_Finalize would hang the other ranks.
        std::process::abort()
    }));
    let variable = |name: &str| std::env::var(name).expect("the test has given a plan");
    for seed in seeds_in(&variable("PARCGNS_SEEDS")) {
        let mut trial = Trial {
            world,
            rank: world.rank() as usize,
            ranks: world.size() as usize,
            dice: Dice(seed),
            reads_before_closing: variable("RANDOM_READS") == "true",
            checkpoints: variable("RANDOM_CHECKPOINTS") == "true",
            writes: 0,
            zones: 0,
        };
        *STEPS.lock().unwrap() = vec![format!("seed {seed}, rank {}:", trial.rank)];
        let path = PathBuf::from(variable("RANDOM_FOLDER")).join(format!("seed-{seed}.cgns"));
        let fields = trial.run(&path);
        if trial.rank == 0 {
            let count = fields.iter().filter(|field| field.has_checksums()).count();
            let list = job_folder.join(FINISHED);
            let mut list = std::fs::File::options().append(true).create(true).open(list).unwrap();
            writeln!(list, "{count} {}", path.display()).unwrap();
        }
    }
}
