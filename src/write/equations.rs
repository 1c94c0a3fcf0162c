//! The equations that were solved, and the frame in which they hold.

use super::Writable;
use crate::error::{Result, ensure, error};
use crate::read::{Base, EquationSet, Fields, Handle, Node};
use crate::sids::equations::{self, Governing, Model, Physics};
use crate::sids::frame::{AXISYMMETRY, Axis, GRAVITY, ROTATION};
use crate::sids::{Label, View};
use crate::tree::Draft;

impl<'a> Node<'a> {
    /// Creates a child, if the standard allows its kind here. Collective.
    fn add_in_its_place(&self, draft: Result<Draft>) -> Result<Node<'a>> {
        self.add(draft.and_then(|draft| {
            ensure!(
                self.sids_label().may_hold(Label::of(&draft.label)),
                Misplaced,
                "is a {}, which cannot hold a {}",
                self.label(),
                draft.label
            );
            Ok(draft)
        }))
    }

    fn add_set(&self, label: Label, dimension: usize) -> Result<Writable<EquationSet<'a>>> {
        let draft = match dimension {
            1..=3 => Ok(equations::set_draft(label, dimension as i32)),
            _ => Err(error!(
                InvalidArgument,
                "needs equations in 1 to 3 dimensions, not {dimension}"
            )),
        };
        self.add_in_its_place(draft).map(EquationSet::new).map(Writable::of)
    }
}

/// Each call fails with [`Misplaced`](crate::ErrorKind::Misplaced) on any other kind of node than
/// those that it names.
impl<'a, H: Handle<'a>> Writable<H> {
    /// States the flow equations of a base or a zone, in this many space dimensions. Collective.
    ///
    /// ```no_run
    /// # use parcgns::*;
    /// use parcgns::equations::{Governing, Model, Physics};
    /// # fn example(base: &Writable<Base<'_>>) -> Result<()> {
    /// let set = base.add_equation_set(3)?;
    /// set.add_governing(Governing::NSTurbulent)?;
    /// set.add_model(Physics::Turbulence, Model::SpalartAllmaras)?;
    /// set.add_model(Physics::Gas, Model::Ideal)?.add_scalar("SpecificHeatRatio", 1.4)?;
    /// # Ok(()) }
    /// ```
    pub fn add_equation_set(&self, dimension: usize) -> Result<Writable<EquationSet<'a>>> {
        self.node().add_set(Label::FlowEquationSet, dimension)
    }

    /// States the particle equations of a base or a particle zone. Collective.
    pub fn add_particle_equation_set(&self, dimension: usize) -> Result<Writable<EquationSet<'a>>> {
        self.node().add_set(Label::ParticleEquationSet, dimension)
    }

    /// States that the frame of a base, a zone or a family rotates about this axis. Collective.
    pub fn add_rotation(&self, axis: &Axis) -> Result<()> {
        let node = self.node();
        node.add_in_its_place(ROTATION.draft(node, [&axis.point, &axis.vector])).map(drop)
    }
}

impl Writable<Base<'_>> {
    /// States the acceleration of gravity, with one value for each coordinate. Collective.
    pub fn add_gravity(&self, vector: &[f64]) -> Result<()> {
        self.annotate(GRAVITY.draft(self.handle.node(), [vector]))
    }

    /// States that a base with two coordinates stands for a flow about this axis. Collective.
    pub fn add_axisymmetry(&self, axis: &Axis) -> Result<()> {
        self.annotate(AXISYMMETRY.draft(self.handle.node(), [&axis.point, &axis.vector]))
    }
}

impl<'a> Writable<EquationSet<'a>> {
    /// States the governing equations. Collective.
    pub fn add_governing(&self, governing: Governing) -> Result<()> {
        self.annotate(governing.draft(self.handle.node()))
    }

    /// States which diffusion terms the governing flow equations include. Collective.
    ///
    /// There are 1, 3 or 6 terms, as the zone's points have 1, 2 or 3 indices. Under a base, its
    /// cell dimension counts. The governing equations must have been added.
    pub fn add_diffusion(&self, terms: &[bool]) -> Result<()> {
        let set = self.handle.node();
        let governing = set.team().agree_on_result(set.needed(Label::GoverningEquations))?;
        let terms: Vec<i32> = terms.iter().map(|&term| term.into()).collect();
        governing.add(equations::diffusion_draft(&governing, &terms)).map(drop)
    }

    /// States the model for one part of the physics. Its constants go into the result. Collective.
    ///
    /// # Errors
    ///
    /// [`InvalidArgument`](crate::ErrorKind::InvalidArgument) if the model is not one for that
    /// physics; the message lists those that are.
    pub fn add_model(&self, physics: Physics, model: Model) -> Result<Writable<Fields<'a>>> {
        let added = self.handle.node().add_in_its_place(physics.draft(model));
        added.and_then(Fields::new).map(Writable::of)
    }
}
