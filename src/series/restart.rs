//! Finding the step to go on from.

use std::ops::Deref;

use super::Series;
use super::folder::StepName;
use crate::error::{Result, error, warn};
use crate::file::proves_damage;
use crate::read::Reader;
use crate::write::NewRows;

/// One step of a [`Series`], open for reading. It dereferences to a [`Reader`] of that step and its mesh.
///
/// ```no_run
/// # use parcgns::*;
/// # fn example(checkpoint: Checkpoint) -> Result<()> {
/// let flow = checkpoint.zone("Base/Wing")?.solution("Flow")?;
/// let density = flow.field("Density")?.read::<f64>(Share::Even)?;
/// println!("going on from the iteration {}", checkpoint.iteration());
/// # Ok(()) }
/// ```
#[derive(Debug)]
pub struct Checkpoint {
    pub(crate) reader: Reader,
    time: f64,
    iteration: u64,
}

impl Checkpoint {
    /// The time that [`Series::add_step`] was given.
    pub fn time(&self) -> f64 {
        self.time
    }

    /// The iteration that [`Series::add_step`] was given.
    pub fn iteration(&self) -> u64 {
        self.iteration
    }
}

impl Deref for Checkpoint {
    type Target = Reader;

    fn deref(&self) -> &Reader {
        &self.reader
    }
}

impl Series {
    /// Opens the latest step that is whole, or returns `None` if the series has no step. Collective.
    ///
    /// All of the step's values are held against their checksums first. A step that is proven
    /// damaged is passed over with a warning, and is dropped once the next step is published.
    ///
    /// ```no_run
    /// # fn example(series: &mut parcgns::Series) -> parcgns::Result<()> {
    /// let done = series.restart()?.map_or(0, |checkpoint| checkpoint.iteration());
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// [`Io`](crate::ErrorKind::Io) if a step cannot be read, since that is no proof of damage.
    /// [`Changed`](crate::ErrorKind::Changed) or [`BrokenLink`](crate::ErrorKind::BrokenLink) if its mesh has
    /// changed or is missing. If all steps are damaged, the error of the latest.
    pub fn restart(&mut self) -> Result<Option<Checkpoint>> {
        let mut listing = self.listing()?;
        let mut first_damage = None;
        while let Some(&step) = listing.steps.last() {
            match self.go_on_from(step) {
                Err(error) if proves_damage(&error) => {
                    if self.team.is_root() {
                        warn(
                            error
                                .clone()
                                .followed_by(format_args!("the restart passes over this step")),
                        );
                    }
                    first_damage.get_or_insert(error);
                    listing.steps.pop();
                    // The steps that this one has replaced must not come back, unless it was the last.
                    let is_followed = |earlier: &StepName| earlier.iteration < step.drops_from;
                    if listing.steps.iter().any(is_followed) {
                        listing.steps.retain(is_followed);
                    }
                }
                checkpoint => return checkpoint.map(Some),
            }
        }
        first_damage.map_or(Ok(None), |error| {
            Err(error.followed_by(format_args!("the series has no step that is whole")))
        })
    }

    /// Opens the step of this iteration. The later ones are dropped once the next is published. Collective.
    ///
    /// ```no_run
    /// # fn example(series: &mut parcgns::Series) -> parcgns::Result<()> {
    /// let before_the_blow_up = series.restart_from(1200)?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// [`NotFound`](crate::ErrorKind::NotFound) if there is no such step, the error that shows it if the step
    /// is damaged, and those of [`restart`](Self::restart).
    pub fn restart_from(&mut self, iteration: u64) -> Result<Checkpoint> {
        let steps = self.listing()?.live_steps();
        let Some(&step) = steps.iter().find(|step| step.iteration == iteration) else {
            let has = match (steps.first(), steps.last()) {
                (Some(first), Some(last)) => {
                    format!(
                        "its {} steps are at the iterations {} to {}",
                        steps.len(),
                        first.iteration,
                        last.iteration
                    )
                }
                _ => "it has none yet".into(),
            };
            return Err(error!(NotFound, "has no step at the iteration {iteration}; {has}")
                .in_file(&self.shown));
        };
        self.go_on_from(step)
    }

    fn go_on_from(&mut self, step: StepName) -> Result<Checkpoint> {
        let reader = Reader::open_with(&self.team, self.folder.step(step), &self.options)?;
        let tree = reader.open_file.tree();
        let damaged = reader.open_file.damaged_arrays(|node| tree.file_number(node) == 0)?;
        damaged.into_iter().next().map_or(Ok(()), |damage| Err(damage.error))?;
        tree.own_nodes().into_iter().try_for_each(|node| tree.follow(node).map(drop))?;
        drop(tree);
        let time = self.team.on_root(|| {
            self.histories = NewRows::of_file(&reader)?;
            let base = reader.bases().next().transpose()?;
            let steps = base.map(|base| base.steps()).transpose()?.unwrap_or_default();
            Ok(steps.last().and_then(|step| step.time).unwrap_or(0.0))
        })?;
        self.mesh = self.new_mesh.or(Some(step.mesh));
        self.follows = Some(step.iteration);
        self.last_written = None;
        self.has_joined = true;
        // The job must not find this out hours later, at its first checkpoint.
        if self.new_mesh.is_none()
            && let Err(error) =
                Reader::open_with(&self.team, self.folder.mesh(step.mesh), &self.options)
            && self.team.is_root()
        {
            warn(super::without_mesh(error));
        }
        Ok(Checkpoint { reader, time, iteration: step.iteration })
    }
}
