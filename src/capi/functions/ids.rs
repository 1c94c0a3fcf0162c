//! The ids by which the functions of cgns_io.h reach the same nodes.

use super::connections::member;
use super::particles::particle_zone;
use super::prelude::*;
use crate::capi::io::id::Id;
use crate::capi::registry::lock_file;

fn give(id: Output<Id>, node: Result<FileNode<'_>>) -> Result<()> {
    id.set(node?.io_id())
}

export! {
    Local fn cg_get_cgio(file: FileNumber, cgio: Out<c_int>) {
        cgio.set(file.number)
    }

    Local fn cg_root_id(file: FileNumber, id: Out<Id>) {
        give(id, file.root())
    }

    Local fn cg_base_id(file: FileNumber, base: c_int, id: Out<Id>) {
        give(id, file.base(base))
    }

    Local fn cg_zone_id(file: FileNumber, base: c_int, zone: c_int, id: Out<Id>) {
        give(id, file.zone(base, zone))
    }

    Local fn cg_coord_id(
        file: FileNumber, base: c_int, zone: c_int, coordinate: c_int, id: Out<Id>,
    ) {
        let grid = file.zone(base, zone)?.presumed(Label::GridCoordinates)?;
        give(id, grid.nth(Label::DataArray, coordinate))
    }

    Local fn cg_sol_id(file: FileNumber, base: c_int, zone: c_int, solution: c_int, id: Out<Id>) {
        give(id, file.zone(base, zone)?.nth(Label::FlowSolution, solution))
    }

    Local fn cg_field_id(
        file: FileNumber, base: c_int, zone: c_int, solution: c_int, field: c_int, id: Out<Id>,
    ) {
        let solution = file.zone(base, zone)?.nth(Label::FlowSolution, solution)?;
        give(id, solution.nth(Label::DataArray, field))
    }

    Local fn cg_hole_id(file: FileNumber, base: c_int, zone: c_int, hole: c_int, id: Out<Id>) {
        give(id, member(&file, base, zone, Label::OversetHoles, hole))
    }

    Local fn cg_conn_id(
        file: FileNumber, base: c_int, zone: c_int, connection: c_int, id: Out<Id>,
    ) {
        give(id, member(&file, base, zone, Label::GridConnectivity, connection))
    }

    Local fn cg_1to1_id(
        file: FileNumber, base: c_int, zone: c_int, connection: c_int, id: Out<Id>,
    ) {
        give(id, member(&file, base, zone, Label::GridConnectivity1to1, connection))
    }

    Local fn cg_boco_id(file: FileNumber, base: c_int, zone: c_int, boundary: c_int, id: Out<Id>) {
        give(id, super::boundaries::condition(&file, base, zone, boundary))
    }

    Local fn cg_particle_id(file: FileNumber, base: c_int, particles: c_int, id: Out<Id>) {
        give(id, particle_zone(&file, base, particles))
    }

    Local fn cg_particle_coord_id(
        file: FileNumber, base: c_int, particles: c_int, coordinate: c_int, id: Out<Id>,
    ) {
        let grid = particle_zone(&file, base, particles)?.presumed(Label::ParticleCoordinates)?;
        give(id, grid.nth(Label::DataArray, coordinate))
    }

    Local fn cg_particle_sol_id(
        file: FileNumber, base: c_int, particles: c_int, solution: c_int, id: Out<Id>,
    ) {
        give(id, particle_zone(&file, base, particles)?.nth(Label::ParticleSolution, solution))
    }

    Local fn cg_particle_field_id(
        file: FileNumber, base: c_int, particles: c_int, solution: c_int, field: c_int, id: Out<Id>,
    ) {
        let zone = particle_zone(&file, base, particles)?;
        give(id, zone.nth(Label::ParticleSolution, solution)?.nth(Label::DataArray, field))
    }
}

// No header declares these two, but cgnscheck uses them.
export! {
    Local fn cgi_posit_id(id: Out<Id>) at node {
        id.set(node.io_id())
    }

    Local fn cgi_get_nodes(parent: Id, label: Name, count: Out<c_int>, ids: Out<Ptr<Id>>) {
        count.set(0)?;
        let file = lock_file(parent.number_of_file())?;
        let children = file.at(parent)?.children()?.into_iter();
        let alike = children.filter(|child| child.label() == label);
        let found: Vec<Id> = alike.map(|child| file.id_of(child.entry)).collect();
        if !found.is_empty() {
            ids.allocate_values(&found)?;
        }
        count.set(found.len())
    }
}
