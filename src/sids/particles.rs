//! `ParticleZone_t`: points without cells, with their coordinates and solutions.

use super::{Caller, Label};
use crate::error::Result;
use crate::plan::volume;
use crate::tree::Draft;

pub(crate) fn draft(name: &str, count: u64, caller: Caller) -> Result<Draft> {
    let count = volume(&[count])? as i64;
    Ok(Draft::new(name, Label::ParticleZone, caller.sizes(&[1], &[count])?))
}

/// A group of coordinates. The main one is named `ParticleCoordinates`.
pub(crate) fn grid_draft(name: &str) -> Draft {
    Draft::group(name, Label::ParticleCoordinates)
}

pub(crate) fn solution_draft(name: &str) -> Draft {
    Draft::group(name, Label::ParticleSolution)
}
