//! What the node at the position can carry: descriptors, user data, its location and the like.

use super::prelude::*;
use crate::sids::{annotations, boundary, fields};

/// As in libcgns, a rind without layers has no node.
fn set_rind(group: &FileNode<'_>, layers: &[i64]) -> Result<()> {
    if layers.iter().any(|&count| count != 0) {
        return group.set(fields::rind_draft(&group.node, layers, CALLER)).map(drop);
    }
    group.optional(Label::Rind)?.map_or(Ok(()), |old| group.remove(&old.name()))
}

export! {
    Local fn cg_ndescriptors(count: Out<c_int>) at node {
        count.set(node.count(Label::Descriptor)?)
    }

    Local fn cg_descriptor_read(number: c_int, name: Out<c_char>, text: Out<Ptr<c_char>>) at node {
        let count = node.count(Label::Descriptor)?;
        if !(1..=count).contains(&(number as usize)) {
            return Err(node.locate(error!(NotFound, "has no descriptor number {number}; it has {count}")));
        }
        let found = node.nth(Label::Descriptor, number)?;
        name.name(&found.name())?;
        text.allocate(&found.characters()?)
    }

    Change fn cg_descriptor_write(name: Name, text: Text) at node {
        node.add_if_allowed(annotations::descriptor_draft(&name, text)).map(drop)
    }

    Local fn cg_nuser_data(count: Out<c_int>) at node {
        count.set(node.count(Label::UserDefinedData)?)
    }

    Local fn cg_user_data_read(number: c_int, name: Out<c_char>) at node {
        name.name(&node.nth_here(Label::UserDefinedData, number)?.name())
    }

    Change fn cg_user_data_write(name: Name) at node {
        node.add_if_allowed(annotations::user_data_draft(&name)).map(drop)
    }

    Local fn cg_nintegrals(count: Out<c_int>) at node {
        count.set(node.count(Label::IntegralData)?)
    }

    Local fn cg_integral_read(number: c_int, name: Out<c_char>) at node {
        name.name(&node.nth_here(Label::IntegralData, number)?.name())
    }

    Change fn cg_integral_write(name: Name) at node {
        node.add_if_allowed(annotations::integral_data_draft(&name)).map(drop)
    }

    Local fn cg_gridlocation_read(location: Out<Code<Location>>) at node {
        node.check_place(Label::GridLocation)?;
        if node.is(Label::BC) {
            return location.set(boundary::stated_location(&node.node)?);
        }
        location.set(Location::or_vertex(&node.node)?)
    }

    Change fn cg_gridlocation_write(location: Code<Location>) at node {
        node.check_place(Label::GridLocation)?;
        node.set_location(location)
    }

    Local fn cg_rind_read(layers: Out<c_int>) at node {
        node.check_place(Label::Rind)?;
        layers.fill(fields::rind(&node.node)?)
    }

    Change fn cg_rind_write(layers: In<c_int>) at node {
        node.check_place(Label::Rind)?;
        let layers = layers.slice(fields::rind_len(&node.node)? as u64)?;
        let layers: Vec<i64> = layers.iter().map(|&count| count.into()).collect();
        let is_in_time = fields::check_open_to_rind(&node.node).map_err(|error| node.locate(error));
        // libcgns stores a late rind though it fails, and some programs go on with arrays that fit it.
        if is_in_time.is_ok() || fields::has_arrays_for_rind(&node.node, &layers)? {
            set_rind(&node, &layers)?;
        }
        is_in_time
    }

    Local fn cg_ordinal_read(ordinal: Out<c_int>) at node {
        ordinal.set(annotations::ordinal(&node.node)?)
    }

    Change fn cg_ordinal_write(ordinal: c_int) at node {
        node.add_only(annotations::ordinal_draft(ordinal))
    }

    Local fn cg_state_read(description: Out<Ptr<c_char>>) at node {
        let state = node.needed_here(Label::ReferenceState)?.node;
        description.allocate(&annotations::descriptor_text(&state, annotations::STATE_DESCRIPTION)?)
    }

    Change fn cg_state_write(description: In<c_char>) at node {
        node.add_only(annotations::reference_state_draft(description.text().unwrap_or_default()))
    }

    Local fn cg_convergence_read(iterations: Out<c_int>, norms: Out<Ptr<c_char>>) at node {
        node.check_place(Label::ConvergenceHistory)?;
        let name = annotations::convergence_name(&node.node);
        let history = node.single_named(name, Label::ConvergenceHistory)?;
        let history = history.ok_or_else(|| node.lacks(Label::ConvergenceHistory))?;
        iterations.fill(history.expect_values::<i32>(&[1])?)?;
        norms.allocate(&annotations::descriptor_text(&history, annotations::NORM_DEFINITIONS)?)
    }

    Change fn cg_convergence_write(iterations: c_int, norms: In<c_char>) at node {
        let norms = norms.text().unwrap_or_default();
        node.add_only(annotations::convergence_draft(&node.node, iterations, norms))
    }
}
