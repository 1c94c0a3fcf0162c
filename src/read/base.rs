//! Bases, and their children other than zones.

use super::node::handle;
use super::{Array, DataSet, Fields, Node, Zone};
use crate::error::{Result, error};
use crate::sids::boundary::BoundaryKind;
use crate::sids::history::{self, History};
use crate::sids::time::{self, Step};
use crate::sids::{Dimensions, Label, View, family};

/// A `CGNSBase_t`: zones of one dimension, with their families and steps.
///
/// ```no_run
/// # use parcgns::*;
/// # fn example(file: &Reader) -> Result<()> {
/// let base = file.base("Base")?;
/// println!("{} zones of dimension {}", base.zones().count(), base.cell_dimension());
/// # Ok(()) }
/// ```
#[derive(Clone, Debug)]
pub struct Base<'a> {
    node: Node<'a>,
    pub(crate) dimensions: Dimensions,
}

handle!(Base, dimensions);

impl<'a> Base<'a> {
    pub(crate) fn new(node: Node<'a>) -> Result<Self> {
        Ok(Self { dimensions: Dimensions::of(&node)?, node })
    }

    /// 3 for volumes, 2 for surfaces, 1 for lines.
    pub fn cell_dimension(&self) -> usize {
        self.dimensions.cell
    }

    /// The number of coordinates of a vertex.
    pub fn physical_dimension(&self) -> usize {
        self.dimensions.physical
    }

    /// The zones, in file order. One that cannot be interpreted is an error among the others. Local.
    pub fn zones(&self) -> impl Iterator<Item = Result<Zone<'a>>> + use<'a> {
        self.each(Label::Zone, Zone::new)
    }

    /// The zone of this name. Local.
    ///
    /// ```no_run
    /// # use parcgns::*;
    /// # fn example(base: &Base<'_>) -> Result<()> {
    /// let wing = base.zone("Wing")?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// [`NotFound`](crate::ErrorKind::NotFound) if there is none of that name,
    /// [`InvalidArgument`](crate::ErrorKind::InvalidArgument) if the node is of another kind, and
    /// [`InvalidNode`](crate::ErrorKind::InvalidNode) if it does not hold what the standard says.
    pub fn zone(&self, name: &str) -> Result<Zone<'a>> {
        self.child_labelled(name, &[Label::Zone]).and_then(Zone::new)
    }

    /// The particle zones, in file order. Local.
    pub fn particle_zones(&self) -> impl Iterator<Item = Result<Particles<'a>>> + use<'a> {
        self.each(Label::ParticleZone, Particles::new)
    }

    /// The particle zone of this name. Local.
    pub fn particle_zone(&self, name: &str) -> Result<Particles<'a>> {
        self.child_labelled(name, &[Label::ParticleZone]).and_then(Particles::new)
    }

    /// The families at the top level, in file order. Local.
    pub fn families(&self) -> impl Iterator<Item = Result<Family<'a>>> + use<'a> {
        self.each(Label::Family, Family::new)
    }

    /// A family, by a name from [`Node::family_names`]: `Walls`, `Walls/Wing` or `/Base/Walls/Wing`. Local.
    pub fn family(&self, name: &str) -> Result<Family<'a>> {
        let start = if name.starts_with('/') { self.parent() } else { None };
        start.as_ref().unwrap_or(self).child_labelled(name, &[Label::Family]).and_then(Family::new)
    }

    /// The convergence history, if there is one. Local.
    ///
    /// ```no_run
    /// # fn example(base: &parcgns::Base<'_>) -> parcgns::Result<()> {
    /// let iterations = base.convergence()?.map_or(0, |history| history.len());
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// Those of reading its arrays, such as [`Io`](crate::ErrorKind::Io).
    pub fn convergence(&self) -> Result<Option<History>> {
        history::convergence(&self.node)
    }

    /// What the probes have measured, as [`Writer::add_probe_sample`](crate::Writer::add_probe_sample) stores it. Local.
    ///
    /// ```no_run
    /// # fn example(base: &parcgns::Base<'_>) -> parcgns::Result<()> {
    /// for probe in base.probes()? {
    ///     println!("{} at {:?}: {:?}", probe.name, probe.position, probe.column("Pressure"));
    /// }
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// Those of reading their arrays, such as [`Io`](crate::ErrorKind::Io).
    pub fn probes(&self) -> Result<Vec<History>> {
        history::probes(&self.node)
    }

    /// The steps of the base's series. A steady base has none. Local.
    ///
    /// ```no_run
    /// # use parcgns::*;
    /// # fn example(base: &Base<'_>) -> Result<()> {
    /// if let Some(last) = base.steps()?.last() {
    ///     println!("step {} is at the time {:?}", last.index, last.time);
    /// }
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// [`InvalidNode`](crate::ErrorKind::InvalidNode) if the tables of times or iterations do not
    /// have one entry for each step.
    pub fn steps(&self) -> Result<Vec<Step>> {
        time::steps(&self.node)
    }

    /// The step whose time is nearest to `time`. If two are equally near, it is the first. Local.
    ///
    /// ```no_run
    /// # use parcgns::*;
    /// # fn example(base: &Base<'_>) -> Result<()> {
    /// let step = base.nearest_step(0.25)?;
    /// let density = base.zone("Wing")?.field_at(step.index, "Density")?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// [`NotFound`](crate::ErrorKind::NotFound) if no step has a time, and
    /// [`InvalidArgument`](crate::ErrorKind::InvalidArgument) if `time` is NaN.
    pub fn nearest_step(&self, time: f64) -> Result<Step> {
        if time.is_nan() {
            return Err(self.locate(error!(InvalidArgument, "has no step nearest to NaN")));
        }
        let times = self.open_file.sorted_times(self.id, || {
            let timed = self.steps()?.into_iter().filter_map(|step| Some((step.time?, step.index)));
            let mut times: Vec<_> = timed.filter(|(at, _)| !at.is_nan()).collect();
            times.sort_by(|(one, _), (other, _)| one.total_cmp(other));
            // Of several steps at one time, the first counts.
            times.dedup_by_key(|(at, _)| *at);
            Ok(times.into())
        })?;
        let next = times.partition_point(|(at, _)| *at < time);
        let neighbours = &times[next.saturating_sub(1)..times.len().min(next + 1)];
        let distance = |at: f64| if at == time { 0.0 } else { (at - time).abs() };
        let nearest = neighbours.iter().min_by(|(one, one_index), (other, other_index)| {
            distance(*one).total_cmp(&distance(*other)).then(one_index.cmp(other_index))
        });
        let &(at, index) = nearest.ok_or_else(|| self.lacks("steps with a time"))?;
        Ok(Step { index, time: Some(at), iteration: time::iteration_at(&self.node, index)? })
    }
}

/// A `Family_t`: a name for a group of boundaries or zones.
///
/// ```no_run
/// # use parcgns::*;
/// # fn example(base: &Base<'_>) -> Result<()> {
/// for family in base.families() {
///     let family = family?;
///     println!("{}: {:?}", family.name(), family.boundary_kind()?);
/// }
/// # Ok(()) }
/// ```
#[derive(Clone, Debug)]
pub struct Family<'a> {
    node: Node<'a>,
}

handle!(Family);

impl<'a> Family<'a> {
    pub(crate) fn new(node: Node<'a>) -> Result<Self> {
        Ok(Self { node })
    }

    /// The type of the family's boundary condition, if it has one. Local.
    pub fn boundary_kind(&self) -> Result<Option<BoundaryKind>> {
        family::boundary_kind(&self.node)
    }

    /// The data sets of the family's boundary condition. Local.
    pub fn data_sets(&self) -> impl Iterator<Item = Result<DataSet<'a>>> + use<'a> {
        let both_labels = |condition: Node<'a>| {
            condition
                .each(Label::FamilyBCDataSet, DataSet::new)
                .chain(condition.each(Label::BCDataSet, DataSet::new))
        };
        self.first(Label::FamilyBC).into_iter().flat_map(both_labels)
    }

    /// The families nested in this one. Local.
    pub fn families(&self) -> impl Iterator<Item = Result<Family<'a>>> + use<'a> {
        self.each(Label::Family, Family::new)
    }
}

/// A `ParticleZone_t`: points without cells.
///
/// ```no_run
/// # use parcgns::*;
/// # fn example(base: &Base<'_>) -> Result<()> {
/// let positions = base.particle_zone("Spray")?.coordinates()?.read::<f64>(Share::Even)?;
/// # Ok(()) }
/// ```
#[derive(Clone, Debug)]
pub struct Particles<'a> {
    node: Node<'a>,
    count: u64,
}

handle!(Particles, count);

impl<'a> Particles<'a> {
    pub(crate) fn new(node: Node<'a>) -> Result<Self> {
        Ok(Self { count: node.expect_sizes(&[1])?[0], node })
    }

    /// The number of particles.
    pub fn count(&self) -> u64 {
        self.count
    }

    /// The main coordinates, with a component for each axis. Local.
    pub fn coordinates(&self) -> Result<Array<'a>> {
        Fields::new(self.child("ParticleCoordinates")?)?.coordinates()
    }

    /// The solutions, in file order. Local.
    pub fn solutions(&self) -> impl Iterator<Item = Result<Fields<'a>>> + use<'a> {
        self.each(Label::ParticleSolution, Fields::new)
    }

    /// The solution of this name. Local.
    pub fn solution(&self, name: &str) -> Result<Fields<'a>> {
        self.child_labelled(name, &[Label::ParticleSolution]).and_then(Fields::new)
    }

    /// The solutions of the step with this index. Local.
    pub fn solutions_at(&self, step: usize) -> Result<Vec<Fields<'a>>> {
        time::nodes_at(&self.node, step, Label::ParticleSolution)?
            .into_iter()
            .map(Fields::new)
            .collect()
    }
}
