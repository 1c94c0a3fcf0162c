//! What the node at the position can carry: descriptors, user data, its location and the like.

use super::prelude::*;
use crate::sids::{boundary, fields};

const DESCRIPTOR: &str = "Descriptor_t";

/// A descriptor that has a function of its own, and so has no number.
fn is_reserved(owner: &At<'_>, name: &str) -> bool {
    matches!(
        (owner.label().as_str(), name),
        ("ReferenceState_t", "ReferenceStateDescription")
            | ("ConvergenceHistory_t", "NormDefinitions")
            | ("ZoneSubRegion_t", "BCRegionName" | "GridConnectivityRegionName")
    )
}

fn descriptors<'f>(owner: &At<'f>) -> Result<Vec<At<'f>>> {
    let all = (1..=owner.count(DESCRIPTOR)? as c_int).map(|number| owner.nth(DESCRIPTOR, number));
    all.filter(|found| !found.as_ref().is_ok_and(|found| is_reserved(owner, &found.name())))
        .collect()
}

/// CGNS cannot store an empty array, so an empty text is a node without values.
fn descriptor(name: &str, text: &[u8]) -> Draft {
    Draft::new(name, DESCRIPTOR, if text.is_empty() { Content::Empty } else { Content::list(text) })
}

fn optional_descriptor(name: &str, text: Input<c_char>) -> Option<Draft> {
    text.text().filter(|text| !text.is_empty()).map(|text| descriptor(name, text))
}

fn text_of(owner: &At<'_>, name: &str) -> Result<Vec<u8>> {
    owner.find(name)?.map_or(Ok(Vec::new()), |child| child.characters())
}

export! {
    Local fn cg_ndescriptors(count: Out<c_int>) at node {
        count.set(descriptors(&node)?.len())
    }

    Local fn cg_descriptor_read(number: c_int, name: Out<c_char>, text: Out<Room<c_char>>) at node {
        let all = descriptors(&node)?;
        let found = all.get((number as usize).wrapping_sub(1));
        let found = found.ok_or_else(|| {
            node.locate(error!(
                InvalidArgument,
                "has no descriptor number {number}; it has {}",
                all.len()
            ))
        })?;
        name.name(&found.name())?;
        text.allocate(&found.characters()?)
    }

    Change fn cg_descriptor_write(name: Name, text: Text) at node {
        node.annotate(descriptor(&name, text)).map(drop)
    }

    Local fn cg_nuser_data(count: Out<c_int>) at node {
        count.set(node.count("UserDefinedData_t")?)
    }

    Local fn cg_user_data_read(number: c_int, name: Out<c_char>) at node {
        name.name(&node.nth("UserDefinedData_t", number)?.name())
    }

    Change fn cg_user_data_write(name: Name) at node {
        node.annotate(Draft::group(&name, "UserDefinedData_t")).map(drop)
    }

    Local fn cg_nintegrals(count: Out<c_int>) at node {
        count.set(node.count("IntegralData_t")?)
    }

    Local fn cg_integral_read(number: c_int, name: Out<c_char>) at node {
        name.name(&node.nth("IntegralData_t", number)?.name())
    }

    Change fn cg_integral_write(name: Name) at node {
        node.annotate(Draft::group(&name, "IntegralData_t")).map(drop)
    }

    Local fn cg_gridlocation_read(location: Out<Code<Location>>) at node {
        node.check_place("GridLocation_t")?;
        let stated = || Location::of(&node.node).map(|stated| stated.unwrap_or(Location::Vertex));
        location.set(if node.label() == "BC_t" {
            boundary::location(&node.node)
        } else {
            stated()
        }?)
    }

    Change fn cg_gridlocation_write(location: Code<Location>) at node {
        node.check_place("GridLocation_t")?;
        node.set_location(location)
    }

    Local fn cg_rind_read(layers: Out<c_int>) at node {
        node.check_place("Rind_t")?;
        layers.fill(fields::rind(&node.node)?)
    }

    Change fn cg_rind_write(layers: In<c_int>) at node {
        let layers = layers.slice(2 * node.index_dimension()? as u64)?;
        ensure!(
            layers.iter().all(|&count| count >= 0),
            InvalidArgument,
            "a rind cannot have the layers {layers:?}"
        );
        node.check_place("Rind_t")?;
        node.set(Draft::new("Rind", "Rind_t", Content::list(layers))).map(drop)
    }

    Local fn cg_ordinal_read(ordinal: Out<c_int>) at node {
        ordinal.fill(
            node.optional("Ordinal", "Ordinal_t")?
                .map_or(Ok(vec![0]), |child| child.few::<i32>(&[1]))?,
        )
    }

    Change fn cg_ordinal_write(ordinal: c_int) at node {
        node.add_only(Draft::new("Ordinal", "Ordinal_t", Content::list(&[ordinal])))
    }

    Local fn cg_state_read(description: Out<Room<c_char>>) at node {
        description.allocate(&text_of(
            &node.needed("ReferenceState", "ReferenceState_t")?,
            "ReferenceStateDescription",
        )?)
    }

    Change fn cg_state_write(description: In<c_char>) at node {
        let description = optional_descriptor("ReferenceStateDescription", description);
        node.add_only(Draft::group("ReferenceState", "ReferenceState_t").with(description))
    }

    Local fn cg_convergence_read(iterations: Out<c_int>, norms: Out<Room<c_char>>) at node {
        let history = node.needed("GlobalConvergenceHistory", "ConvergenceHistory_t")?;
        iterations.fill(history.few::<i32>(&[1])?)?;
        norms.allocate(&text_of(&history, "NormDefinitions")?)
    }

    Change fn cg_convergence_write(iterations: c_int, norms: In<c_char>) at node {
        let name = if node.label() == "Zone_t" {
            "ZoneConvergenceHistory"
        } else {
            "GlobalConvergenceHistory"
        };
        let history = Draft::new(name, "ConvergenceHistory_t", Content::list(&[iterations]));
        node.add_only(history.with(optional_descriptor("NormDefinitions", norms)))
    }
}
