//! The equations that were solved, and the frame in which they hold.

use super::node::handle;
use super::{Base, Fields, Node};
use crate::error::Result;
use crate::sids::equations::{self, Governing, Model, Physics};
use crate::sids::frame::{AXISYMMETRY, Axis, GRAVITY, ROTATION};
use crate::sids::{Label, View};

/// A `FlowEquationSet_t` or a `ParticleEquationSet_t`.
///
/// ```no_run
/// # use parcgns::*;
/// use parcgns::equations::Physics;
/// # fn example(base: &Base<'_>) -> Result<()> {
/// if let Some(set) = base.equation_set()?
///     && let Some((model, constants)) = set.model(Physics::Gas)?
/// {
///     println!("{model} gas, with {:?}", constants.names());
/// }
/// # Ok(()) }
/// ```
#[derive(Clone, Debug)]
pub struct EquationSet<'a> {
    node: Node<'a>,
}

handle!(EquationSet);

impl<'a> EquationSet<'a> {
    pub(crate) fn new(node: Node<'a>) -> Self {
        Self { node }
    }

    /// The number of space dimensions of the equations, if it is stated. Local.
    pub fn dimension(&self) -> Result<Option<usize>> {
        Ok(equations::dimension(&self.node)?.and_then(|stated| stated.try_into().ok()))
    }

    /// The governing equations, if they are stated. Local.
    pub fn governing(&self) -> Result<Option<Governing>> {
        self.governing_node()?.map(|node| node.word()).transpose()
    }

    /// Which diffusion terms the governing equations include, if that is stated. Local.
    ///
    /// The terms along each index come first, and then those across each pair of indices.
    pub fn diffusion(&self) -> Result<Option<Vec<bool>>> {
        let Some(governing) = self.governing_node()? else { return Ok(None) };
        let terms = equations::diffusion(&governing)?;
        Ok(terms.map(|terms| terms.into_iter().map(|term| term != 0).collect()))
    }

    /// The model for one part of the physics, with the group that holds its constants. Local.
    pub fn model(&self, physics: Physics) -> Result<Option<(Model, Fields<'a>)>> {
        let found = self.single(physics.label())?;
        found.map(|node| Ok((node.word()?, Fields::new(node)?))).transpose()
    }

    fn governing_node(&self) -> Result<Option<Node<'a>>> {
        self.single(equations::governing_label(&self.node))
    }
}

impl<'a> Node<'a> {
    /// The flow equations that this base or zone states. Local.
    pub fn equation_set(&self) -> Result<Option<EquationSet<'a>>> {
        Ok(self.single(Label::FlowEquationSet)?.map(EquationSet::new))
    }

    /// The particle equations that this base or particle zone states. Local.
    pub fn particle_equation_set(&self) -> Result<Option<EquationSet<'a>>> {
        Ok(self.single(Label::ParticleEquationSet)?.map(EquationSet::new))
    }

    /// How the frame of this base, zone or family rotates, if it states that. Local.
    pub fn rotation(&self) -> Result<Option<Axis>> {
        Ok(ROTATION.of(self)?.map(Axis::of))
    }
}

impl Base<'_> {
    /// The acceleration of gravity, with one value for each coordinate. Local.
    pub fn gravity(&self) -> Result<Option<Vec<f64>>> {
        Ok(GRAVITY.of(&**self)?.map(|[vector]| vector))
    }

    /// The axis about which a 2-D base stands for an axisymmetric flow. Local.
    pub fn axisymmetry(&self) -> Result<Option<Axis>> {
        Ok(AXISYMMETRY.of(&**self)?.map(Axis::of))
    }
}
