//! Time steps and moving grids.

use super::particles::particle_zone;
use super::prelude::*;
use crate::capi::codes::{ArbitraryMotion, RigidMotion, Simulation};
use crate::sids::time::iterative_data;

fn steps_of<'f>(parent: &At<'f>, label: &str) -> Result<At<'f>> {
    iterative_data(&parent.node, label)?
        .map(|node| parent.beside(node))
        .ok_or_else(|| parent.lacks(label))
}

export! {
    Local fn cg_simulation_type_read(file: File, base: c_int, kind: Out<Code<Simulation>>) {
        let stated = file.base(base)?.optional("SimulationType", "SimulationType_t")?;
        kind.set(stated.map(|node| node.word::<Simulation>()).transpose()?)
    }

    Change fn cg_simulation_type_write(file: File, base: c_int, kind: Code<Simulation>) {
        file.base(base)?.add_only(word("SimulationType", "SimulationType_t", kind))
    }

    Local fn cg_biter_read(file: File, base: c_int, name: Out<c_char>, steps: Out<c_int>) {
        let data = steps_of(&file.base(base)?, "BaseIterativeData_t")?;
        name.name(&data.name())?;
        steps.fill(data.counts(&[1])?)
    }

    Change fn cg_biter_write(file: File, base: c_int, name: Name, steps: c_int) {
        ensure!(steps >= 0, InvalidArgument, "a series cannot have {steps} steps");
        file.base(base)?.add_only(Draft::new(&name, "BaseIterativeData_t", Content::list(&[steps])))
    }

    Local fn cg_ziter_read(file: File, base: c_int, zone: c_int, name: Out<c_char>) {
        name.name(&steps_of(&file.zone(base, zone)?, "ZoneIterativeData_t")?.name())
    }

    Change fn cg_ziter_write(file: File, base: c_int, zone: c_int, name: Name) {
        file.zone(base, zone)?.add_only(Draft::group(&name, "ZoneIterativeData_t"))
    }

    Local fn cg_piter_read(file: File, base: c_int, particles: c_int, name: Out<c_char>) {
        name.name(
            &steps_of(&particle_zone(&file, base, particles)?, "ParticleIterativeData_t")?.name(),
        )
    }

    Change fn cg_piter_write(file: File, base: c_int, particles: c_int, name: Name) {
        particle_zone(&file, base, particles)?
            .add_only(Draft::group(&name, "ParticleIterativeData_t"))
    }

    Local fn cg_n_rigid_motions(file: File, base: c_int, zone: c_int, count: Out<c_int>) {
        count.set(file.zone(base, zone)?.count("RigidGridMotion_t")?)
    }

    Local fn cg_rigid_motion_read(
        file: File, base: c_int, zone: c_int, motion: c_int, name: Out<c_char>,
        kind: Out<Code<RigidMotion>>,
    ) {
        let motion = file.zone(base, zone)?.nth("RigidGridMotion_t", motion)?;
        name.name(&motion.name())?;
        kind.set(motion.word::<RigidMotion>()?)
    }

    Change fn cg_rigid_motion_write(
        file: File, base: c_int, zone: c_int, name: Name, kind: Code<RigidMotion>,
        motion: Out<c_int>,
    ) {
        file.zone(base, zone)?.add_numbered(word(&name, "RigidGridMotion_t", kind), motion)
    }

    Local fn cg_n_arbitrary_motions(file: File, base: c_int, zone: c_int, count: Out<c_int>) {
        count.set(file.zone(base, zone)?.count("ArbitraryGridMotion_t")?)
    }

    Local fn cg_arbitrary_motion_read(
        file: File, base: c_int, zone: c_int, motion: c_int, name: Out<c_char>,
        kind: Out<Code<ArbitraryMotion>>,
    ) {
        let motion = file.zone(base, zone)?.nth("ArbitraryGridMotion_t", motion)?;
        name.name(&motion.name())?;
        kind.set(motion.word::<ArbitraryMotion>()?)
    }

    Change fn cg_arbitrary_motion_write(
        file: File, base: c_int, zone: c_int, name: Name, kind: Code<ArbitraryMotion>,
        motion: Out<c_int>,
    ) {
        file.zone(base, zone)?.add_numbered(word(&name, "ArbitraryGridMotion_t", kind), motion)
    }
}
