//! The files of a series. Their names alone say which steps it has, so no other record can go stale.

use std::fmt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};

/// `000007-iteration-250-mesh-1.cgns`, or `000007-iteration-250-mesh-1-drops-200.cgns`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct StepName {
    /// Files are numbered in the order in which they were written.
    pub number: u64,
    pub iteration: u64,
    pub mesh: u64,
    /// It replaces the earlier steps from this iteration on, which is at most its own.
    pub drops_from: u64,
}

impl fmt::Display for StepName {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { number, iteration, mesh, drops_from } = self;
        let drops =
            if drops_from < iteration { format!("-drops-{drops_from}") } else { String::new() };
        write!(out, "{number:06}-iteration-{iteration}-mesh-{mesh}{drops}.cgns")
    }
}

impl StepName {
    fn parse(name: &str) -> Option<Self> {
        let words: Vec<&str> = name.strip_suffix(".cgns")?.split('-').collect();
        let (number, iteration, mesh, drops_from) = match words[..] {
            [number, "iteration", iteration, "mesh", mesh] => (number, iteration, mesh, iteration),
            [number, "iteration", iteration, "mesh", mesh, "drops", from] => {
                (number, iteration, mesh, from)
            }
            _ => return None,
        };
        let step = Self {
            number: number.parse().ok()?,
            iteration: iteration.parse().ok()?,
            mesh: mesh.parse().ok()?,
            drops_from: drops_from.parse().ok()?,
        };
        (step.to_string() == name).then_some(step)
    }
}

fn mesh_name(number: u64) -> String {
    format!("{number:06}-mesh.cgns")
}

fn parse_mesh(name: &str) -> Option<u64> {
    name.strip_suffix("-mesh.cgns")?.parse().ok().filter(|&number| mesh_name(number) == name)
}

#[derive(Clone)]
pub(super) struct Folder {
    pub path: PathBuf,
}

/// What a folder holds, in the order of writing.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Listing {
    pub steps: Vec<StepName>,
    pub meshes: Vec<u64>,
}

impl Folder {
    /// `run.steps`, for `run.cgns`.
    pub fn of(series: &Path) -> Self {
        let mut name = match series.extension() {
            Some(extension) if extension == "cgns" => series.with_extension("").into_os_string(),
            _ => series.as_os_str().to_owned(),
        };
        name.push(".steps");
        Self { path: name.into() }
    }

    pub fn step(&self, step: StepName) -> PathBuf {
        self.path.join(step.to_string())
    }

    pub fn mesh(&self, number: u64) -> PathBuf {
        self.path.join(mesh_name(number))
    }

    pub fn lock_file(&self) -> PathBuf {
        self.path.join("lock")
    }

    pub fn list(&self) -> Result<Listing> {
        let failed = |cause| Error::io("cannot be listed", &cause).in_file(self.path.display());
        let mut listing = Listing::default();
        for entry in self.path.read_dir().map_err(failed)? {
            let name = entry.map_err(failed)?.file_name();
            let name = name.to_string_lossy();
            listing.steps.extend(StepName::parse(&name));
            listing.meshes.extend(parse_mesh(&name));
        }
        listing.steps.sort();
        listing.meshes.sort();
        Ok(listing)
    }
}

impl Listing {
    pub fn next_number(&self) -> u64 {
        let numbers = self.steps.iter().map(|step| step.number).chain(self.meshes.iter().copied());
        numbers.max().unwrap_or(0).saturating_add(1)
    }

    /// The steps that no later one has replaced. Their iterations rise.
    pub fn live_steps(&self) -> Vec<StepName> {
        let mut live: Vec<StepName> = Vec::new();
        for &step in &self.steps {
            live.truncate(live.partition_point(|earlier| {
                earlier.iteration < step.drops_from.min(step.iteration)
            }));
            live.push(step);
        }
        live
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_step_replaces_the_earlier_ones_that_it_does_not_follow() {
        let live = |names: &[&str]| {
            let steps = names.iter().map(|name| StepName::parse(name).unwrap()).collect();
            let live = Listing { steps, meshes: vec![1] }.live_steps();
            live.iter().map(|step| step.number).collect::<Vec<_>>()
        };
        let first = "000002-iteration-100-mesh-1.cgns";
        let second = "000003-iteration-200-mesh-1.cgns";
        assert_eq!(live(&[first, second, "000004-iteration-250-mesh-1.cgns"]), [2, 3, 4]);
        assert_eq!(live(&[first, second, "000004-iteration-200-mesh-1.cgns"]), [2, 4]);
        assert_eq!(live(&[first, second, "000004-iteration-250-mesh-1-drops-200.cgns"]), [2, 4]);
        assert_eq!(live(&[first, second, "000004-iteration-0-mesh-1.cgns"]), [4]);
    }

    #[test]
    fn other_files_are_not_taken_for_steps() {
        for name in
            ["2-iteration-100-mesh-1.cgns", "000002-iteration-100-mesh-1.cgns.previous", "lock"]
        {
            assert_eq!(StepName::parse(name), None);
        }
    }
}
