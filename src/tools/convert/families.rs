//! Moves the types of boundary conditions into families.

use std::collections::HashMap;

use crate::read::Reader;
use crate::sids::{Label, family};
use crate::tree::{Content, Draft};

const BY_FAMILY: &str = "FamilySpecified";

/// What holds a name in a base.
#[derive(PartialEq)]
enum Holder {
    Family { kind: Option<String> },
    Other,
}

fn text(draft: &Draft) -> Option<String> {
    let Content::Given(_, _, bytes) = &draft.content else { return None };
    Some(String::from_utf8_lossy(bytes).split('\0').next()?.trim().to_owned())
}

fn labelled<'d>(parent: &'d mut Draft, label: Label) -> impl Iterator<Item = &'d mut Draft> {
    parent.children.iter_mut().filter(move |child| child.label == label)
}

pub(super) fn give_families(base: &mut Draft, source: &Reader) {
    // The source also knows nested and linked families.
    let source_base = source.base(&base.name).ok();
    let has_kind = |family: &str, kind: &str| {
        let found = source_base.as_ref().and_then(|base| {
            base.family(family).and_then(|family| family.boundary_kind()).ok().flatten()
        });
        found.is_some_and(|found| found.to_string() == kind)
    };
    let holder = |child: &Draft| match Label::of(&child.label) {
        Label::Family => Holder::Family {
            kind: child
                .children
                .iter()
                .find(|child| child.label == Label::FamilyBC)
                .map(|kind| text(kind).unwrap_or_default()),
        },
        _ => Holder::Other,
    };
    let mut holders: HashMap<String, Holder> =
        base.children.iter().map(|child| (child.name.clone(), holder(child))).collect();
    let mut newly_typed = Vec::new();
    for boundary in labelled(base, Label::Zone)
        .flat_map(|zone| labelled(zone, Label::ZoneBC))
        .flat_map(|group| labelled(group, Label::BC))
    {
        let Some(kind) = text(boundary).filter(|kind| !kind.eq_ignore_ascii_case(BY_FAMILY)) else {
            continue;
        };
        let typed = Holder::Family { kind: Some(kind.clone()) };
        let usable = |name: &str| {
            holders
                .get(name)
                .is_none_or(|holder| *holder == typed || *holder == Holder::Family { kind: None })
        };
        let stated = labelled(boundary, Label::FamilyName)
            .next()
            .map(|child| text(child).unwrap_or(child.name.clone()));
        boundary.content = Content::list(BY_FAMILY.as_bytes());
        if stated.as_ref().is_some_and(|family| has_kind(family, &kind)) {
            continue;
        }
        let own = stated
            .clone()
            .filter(|name| (1..=32).contains(&name.len()) && !name.contains('/') && usable(name));
        let family = own.unwrap_or_else(|| family::choose_name(&boundary.name, usable));
        if stated.as_ref() != Some(&family) {
            boundary.children.retain(|child| child.label != Label::FamilyName);
            boundary.children.push(Draft::text("FamilyName", Label::FamilyName, &family));
            boundary.children.extend(stated.map(|former| {
                Draft::text("FormerFamilyName", Label::AdditionalFamilyName, &former)
            }));
        }

        if holders.get(&family) != Some(&typed) {
            holders.insert(family.clone(), typed);
            newly_typed.push((family, kind));
        }
    }
    let positions: HashMap<String, usize> = base
        .children
        .iter()
        .enumerate()
        .map(|(position, child)| (child.name.clone(), position))
        .collect();
    for (family, kind) in newly_typed {
        let condition = Draft::text("FamilyBC", Label::FamilyBC, &kind);
        match positions.get(&family) {
            Some(&position) => base.children[position].children.push(condition),
            None => base.children.push(Draft::group(&family, Label::Family).with([condition])),
        }
    }
}
