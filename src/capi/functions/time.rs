//! Time steps and moving grids.

use super::particles::particle_zone;
use super::prelude::*;
use crate::sids::motion::{ArbitraryMotion, RigidMotion};
use crate::sids::time::{self, Simulation, iterative_data};

fn steps_of<'f>(parent: &FileNode<'f>, label: Label) -> Result<FileNode<'f>> {
    iterative_data(&parent.node, label)?
        .map(|node| parent.to(node))
        .ok_or_else(|| parent.lacks(label))
}

/// Like libcgns, it does not see the steps of a zone in a file whose base has none.
fn steps_of_zone<'f>(
    base: &FileNode<'f>,
    zone: &FileNode<'f>,
    label: Label,
) -> Result<FileNode<'f>> {
    let steps = steps_of(zone, label)?;
    if zone.file.is_old(steps.entry) {
        steps_of(base, Label::BaseIterativeData)?;
    }
    Ok(steps)
}

export! {
    Local fn cg_simulation_type_read(file: FileNumber, base: c_int, kind: Out<Code<Simulation>>) {
        let stated = file.base(base)?.optional(Label::SimulationType)?;
        kind.set(stated.map(|node| node.word::<Simulation>()).transpose()?)
    }

    Change fn cg_simulation_type_write(file: FileNumber, base: c_int, kind: Code<Simulation>) {
        file.base(base)?.add_only(kind.draft())
    }

    Local fn cg_biter_read(file: FileNumber, base: c_int, name: Out<c_char>, steps: Out<c_int>) {
        let data = steps_of(&file.base(base)?, Label::BaseIterativeData)?;
        name.name(&data.name())?;
        steps.fill(data.expect_sizes(&[1])?)
    }

    Change fn cg_biter_write(file: FileNumber, base: c_int, name: Name, steps: c_int) {
        file.base(base)?.add_only(time::base_draft(&name, steps.into()))
    }

    Local fn cg_ziter_read(file: FileNumber, base: c_int, zone: c_int, name: Out<c_char>) {
        let zone = file.zone(base, zone)?;
        name.name(&steps_of_zone(&file.base(base)?, &zone, Label::ZoneIterativeData)?.name())
    }

    Change fn cg_ziter_write(file: FileNumber, base: c_int, zone: c_int, name: Name) {
        let zone = file.zone(base, zone)?;
        zone.add_only(time::zone_draft(&zone.node, &name))
    }

    Local fn cg_piter_read(file: FileNumber, base: c_int, particles: c_int, name: Out<c_char>) {
        let zone = particle_zone(&file, base, particles)?;
        name.name(&steps_of_zone(&file.base(base)?, &zone, Label::ParticleIterativeData)?.name())
    }

    Change fn cg_piter_write(file: FileNumber, base: c_int, particles: c_int, name: Name) {
        let zone = particle_zone(&file, base, particles)?;
        zone.add_only(time::zone_draft(&zone.node, &name))
    }

    Local fn cg_n_rigid_motions(file: FileNumber, base: c_int, zone: c_int, count: Out<c_int>) {
        count.set(file.zone(base, zone)?.count(Label::RigidGridMotion)?)
    }

    Local fn cg_rigid_motion_read(
        file: FileNumber, base: c_int, zone: c_int, motion: c_int, name: Out<c_char>,
        kind: Out<Code<RigidMotion>>,
    ) {
        let motion = file.zone(base, zone)?.nth(Label::RigidGridMotion, motion)?;
        name.name(&motion.name())?;
        kind.set(motion.word::<RigidMotion>()?)
    }

    Change fn cg_rigid_motion_write(
        file: FileNumber, base: c_int, zone: c_int, name: Name, kind: Code<RigidMotion>,
        motion: Out<c_int>,
    ) {
        file.zone(base, zone)?.add_numbered(kind.draft(&name), motion)
    }

    Local fn cg_n_arbitrary_motions(file: FileNumber, base: c_int, zone: c_int, count: Out<c_int>) {
        count.set(file.zone(base, zone)?.count(Label::ArbitraryGridMotion)?)
    }

    Local fn cg_arbitrary_motion_read(
        file: FileNumber, base: c_int, zone: c_int, motion: c_int, name: Out<c_char>,
        kind: Out<Code<ArbitraryMotion>>,
    ) {
        let motion = file.zone(base, zone)?.nth(Label::ArbitraryGridMotion, motion)?;
        name.name(&motion.name())?;
        kind.set(motion.word::<ArbitraryMotion>()?)
    }

    Change fn cg_arbitrary_motion_write(
        file: FileNumber, base: c_int, zone: c_int, name: Name, kind: Code<ArbitraryMotion>,
        motion: Out<c_int>,
    ) {
        file.zone(base, zone)?.add_numbered(kind.draft(&name), motion)
    }
}
