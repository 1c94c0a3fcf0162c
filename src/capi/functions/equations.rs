//! Equation sets and their models, gravity, axisymmetry and rotating coordinates.

use super::prelude::*;
use crate::capi::codes::{FlowGoverning, FlowModel, ParticleGoverning, ParticleModel, Within};
use crate::sids::Word;
use crate::sids::equations::{self, Governing, Model, Physics};
use crate::sids::frame::{AXISYMMETRY, GRAVITY, ROTATION, Vectors, vector_len};

/// Gives a set's dimension, and whether it states its governing equations.
fn describe_set(
    set: &FileNode<'_>,
    dimension: Output<c_int>,
    has_governing: Output<c_int>,
) -> Result<()> {
    dimension.set(equations::dimension(&set.node)?.unwrap_or(0))?;
    has_governing.set(set.optional(equations::governing_label(&set.node))?.is_some())
}

fn describe_models(set: &FileNode<'_>, flags: &[(Physics, Output<c_int>)]) -> Result<()> {
    flags.iter().try_for_each(|(physics, flag)| flag.set(set.optional(physics.label())?.is_some()))
}

/// The part of the physics whose model has this label, in a set of this kind.
fn physics_labelled(label: &str, set: Label) -> Result<Physics> {
    let mut all = Physics::ALL.iter().map(|&(physics, _)| physics);
    let found = all.find(|physics| label == physics.label() && set.may_hold(physics.label()));
    found.ok_or_else(|| error!(InvalidArgument, "{label:?} is not the label of a model in a {set}"))
}

fn read_model(node: &FileNode<'_>, set: Label, label: &str) -> Result<Model> {
    node.needed_here(physics_labelled(label, set)?.label())?.word()
}

fn write_model(node: &FileNode<'_>, set: Label, label: &str, model: Model) -> Result<()> {
    node.add_only(physics_labelled(label, set)?.draft(model))
}

fn write_governing(set: &FileNode<'_>, label: Label, governing: Governing) -> Result<()> {
    set.check_place(label)?;
    set.add_only(governing.draft(&set.node))
}

fn check_place_of_diffusion(node: &FileNode<'_>) -> Result<()> {
    if equations::can_have_diffusion(node.sids_label()) {
        return Ok(());
    }
    Err(node.locate(error!(Misplaced, "is a {}, which has no diffusion terms", node.label())))
}

fn read_vectors<const N: usize>(
    owner: &FileNode<'_>,
    kind: &Vectors<N>,
    outputs: [Output<f32>; N],
) -> Result<()> {
    owner.check_place(kind.label)?;
    let vectors = kind.of(&owner.node)?.ok_or_else(|| owner.lacks(kind.label))?;
    let mut pairs = outputs.iter().zip(vectors);
    pairs.try_for_each(|(output, vector)| output.convert(DataType::R4, &vector))
}

fn write_vectors<const N: usize>(
    owner: &FileNode<'_>,
    kind: &Vectors<N>,
    inputs: [Input<f32>; N],
) -> Result<()> {
    owner.check_place(kind.label)?;
    let len = vector_len(&owner.node)? as u64;
    let vectors = inputs.iter().map(|input| input.reals(DataType::R4, len));
    let vectors = vectors.collect::<Result<Vec<_>>>()?;
    owner.add_only(kind.draft(&owner.node, std::array::from_fn(|which| &vectors[which][..])))
}

export! {
    Local fn cg_equationset_read(
        dimension: Out<c_int>, has_governing: Out<c_int>, has_gas: Out<c_int>,
        has_viscosity: Out<c_int>, has_conductivity: Out<c_int>, has_closure: Out<c_int>,
        has_turbulence: Out<c_int>,
    ) at node {
        let set = node.needed_here(Label::FlowEquationSet)?;
        describe_set(&set, dimension, has_governing)?;
        let flags = [
            (Physics::Gas, has_gas),
            (Physics::Viscosity, has_viscosity),
            (Physics::ThermalConductivity, has_conductivity),
            (Physics::TurbulenceClosure, has_closure),
            (Physics::Turbulence, has_turbulence),
        ];
        describe_models(&set, &flags)
    }

    Local fn cg_equationset_chemistry_read(
        has_relaxation: Out<c_int>, has_kinetics: Out<c_int>,
    ) at node {
        let flags = [
            (Physics::ThermalRelaxation, has_relaxation),
            (Physics::ChemicalKinetics, has_kinetics),
        ];
        describe_models(&node.needed_here(Label::FlowEquationSet)?, &flags)
    }

    Local fn cg_equationset_elecmagn_read(
        has_electric: Out<c_int>, has_magnetic: Out<c_int>, has_conductivity: Out<c_int>,
    ) at node {
        let flags = [
            (Physics::ElectricField, has_electric),
            (Physics::MagneticField, has_magnetic),
            (Physics::ElectricConductivity, has_conductivity),
        ];
        describe_models(&node.needed_here(Label::FlowEquationSet)?, &flags)
    }

    Change fn cg_equationset_write(dimension: c_int) at node {
        node.add_only(equations::set_draft(Label::FlowEquationSet, dimension))
    }

    Local fn cg_particle_equationset_read(
        dimension: Out<c_int>, has_governing: Out<c_int>, has_collision: Out<c_int>,
        has_breakup: Out<c_int>, has_force: Out<c_int>, has_wall_interaction: Out<c_int>,
        has_phase_change: Out<c_int>,
    ) at node {
        let set = node.needed_here(Label::ParticleEquationSet)?;
        describe_set(&set, dimension, has_governing)?;
        let flags = [
            (Physics::ParticleCollision, has_collision),
            (Physics::ParticleBreakup, has_breakup),
            (Physics::ParticleForce, has_force),
            (Physics::ParticleWallInteraction, has_wall_interaction),
            (Physics::ParticlePhaseChange, has_phase_change),
        ];
        describe_models(&set, &flags)
    }

    Change fn cg_particle_equationset_write(dimension: c_int) at node {
        node.add_only(equations::set_draft(Label::ParticleEquationSet, dimension))
    }

    Local fn cg_governing_read(kind: Out<Code<FlowGoverning>>) at node {
        kind.set(Within(node.needed_here(Label::GoverningEquations)?.word()?))
    }

    Change fn cg_governing_write(kind: Code<FlowGoverning>) at node {
        write_governing(&node, Label::GoverningEquations, kind.0)
    }

    Local fn cg_particle_governing_read(kind: Out<Code<ParticleGoverning>>) at node {
        kind.set(Within(node.needed_here(Label::ParticleGoverningEquations)?.word()?))
    }

    Change fn cg_particle_governing_write(kind: Code<ParticleGoverning>) at node {
        write_governing(&node, Label::ParticleGoverningEquations, kind.0)
    }

    Local fn cg_diffusion_read(terms: Out<c_int>) at node {
        check_place_of_diffusion(&node)?;
        terms.fill(equations::diffusion(&node.node)?.ok_or_else(|| node.lacks("DiffusionModel"))?)
    }

    Change fn cg_diffusion_write(terms: In<c_int>) at node {
        check_place_of_diffusion(&node)?;
        let terms = terms.slice(equations::diffusion_len(&node.node)?)?;
        node.add(equations::diffusion_draft(&node.node, terms)).map(drop)
    }

    Local fn cg_model_read(label: Name, kind: Out<Code<FlowModel>>) at node {
        kind.set(Within(read_model(&node, Label::FlowEquationSet, &label)?))
    }

    Change fn cg_model_write(label: Name, kind: Code<FlowModel>) at node {
        write_model(&node, Label::FlowEquationSet, &label, kind.0)
    }

    Local fn cg_particle_model_read(label: Name, kind: Out<Code<ParticleModel>>) at node {
        kind.set(Within(read_model(&node, Label::ParticleEquationSet, &label)?))
    }

    Change fn cg_particle_model_write(label: Name, kind: Code<ParticleModel>) at node {
        write_model(&node, Label::ParticleEquationSet, &label, kind.0)
    }

    Local fn cg_gravity_read(file: FileNumber, base: c_int, vector: Out<f32>) {
        read_vectors(&file.base(base)?, &GRAVITY, [vector])
    }

    Change fn cg_gravity_write(file: FileNumber, base: c_int, vector: In<f32>) {
        write_vectors(&file.base(base)?, &GRAVITY, [vector])
    }

    Local fn cg_axisym_read(file: FileNumber, base: c_int, point: Out<f32>, axis: Out<f32>) {
        read_vectors(&file.base(base)?, &AXISYMMETRY, [point, axis])
    }

    Change fn cg_axisym_write(file: FileNumber, base: c_int, point: In<f32>, axis: In<f32>) {
        write_vectors(&file.base(base)?, &AXISYMMETRY, [point, axis])
    }

    Local fn cg_rotating_read(rate: Out<f32>, center: Out<f32>) at node {
        read_vectors(&node, &ROTATION, [center, rate])
    }

    Change fn cg_rotating_write(rate: In<f32>, center: In<f32>) at node {
        write_vectors(&node, &ROTATION, [center, rate])
    }
}
