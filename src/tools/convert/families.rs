//! Moves the types of boundary conditions into families.

use std::collections::HashMap;

use crate::read::Reader;
use crate::sids::boundary::BoundaryKind;
use crate::sids::{Label, Word, family};
use crate::tree::{Content, Draft};

/// The longest name of a node.
const LONGEST_NAME: usize = 32;

/// What a child of a base is. A family's `kind` is the text of its boundary condition, if it has one.
#[derive(PartialEq)]
enum BaseChild {
    Family { kind: Option<String> },
    Other,
}

impl BaseChild {
    fn of(child: &Draft) -> Self {
        if child.label != Label::Family {
            return Self::Other;
        }
        let condition = child.children.iter().find(|child| child.label == Label::FamilyBC);
        Self::Family { kind: condition.map(|condition| text(condition).unwrap_or_default()) }
    }
}

fn text(draft: &Draft) -> Option<String> {
    let Content::Given(_, _, bytes) = &draft.content else { return None };
    Some(String::from_utf8_lossy(bytes).split('\0').next()?.trim().to_owned())
}

fn labelled(parent: &mut Draft, label: Label) -> impl Iterator<Item = &mut Draft> {
    parent.children.iter_mut().filter(move |child| child.label == label)
}

/// Makes each boundary condition `FamilySpecified`, in a family that has the condition's former type.
///
/// Types are handled as text, so that one that the standard does not have is kept too.
pub(super) fn give_families(base: &mut Draft, source: &Reader) {
    // The source also knows nested and linked families.
    let source_base = source.base(&base.name).ok();
    let has_kind = |family: &str, kind: &str| {
        let found = source_base.as_ref().and_then(|base| {
            base.family(family).and_then(|family| family.boundary_kind()).ok().flatten()
        });
        found.is_some_and(|found| found.to_string() == kind)
    };
    let mut children: HashMap<String, BaseChild> =
        base.children.iter().map(|child| (child.name.clone(), BaseChild::of(child))).collect();
    let mut newly_typed = Vec::new();
    for boundary in labelled(base, Label::Zone)
        .flat_map(|zone| labelled(zone, Label::ZoneBC))
        .flat_map(|group| labelled(group, Label::BC))
    {
        let Some(kind) = text(boundary) else { continue };
        if kind.eq_ignore_ascii_case(BoundaryKind::FamilySpecified.text()) {
            continue;
        }
        let typed = BaseChild::Family { kind: Some(kind.clone()) };
        let usable = |name: &str| {
            children
                .get(name)
                .is_none_or(|child| *child == typed || *child == BaseChild::Family { kind: None })
        };
        let stated = labelled(boundary, Label::FamilyName)
            .next()
            .map(|child| text(child).unwrap_or(child.name.clone()));
        boundary.content = BoundaryKind::FamilySpecified.content();
        if stated.as_ref().is_some_and(|family| has_kind(family, &kind)) {
            continue;
        }
        let own = stated.clone().filter(|name| {
            (1..=LONGEST_NAME).contains(&name.len()) && !name.contains('/') && usable(name)
        });
        let family = own.unwrap_or_else(|| family::choose_name(&boundary.name, usable));
        if stated.as_ref() != Some(&family) {
            change_family(boundary, &family, stated);
        }
        if children.get(&family) != Some(&typed) {
            children.insert(family.clone(), typed);
            newly_typed.push((family, kind));
        }
    }
    add_conditions(base, newly_typed);
}

/// Gives a condition another main family, and keeps the former one as an additional family.
fn change_family(boundary: &mut Draft, family: &str, former: Option<String>) {
    boundary.children.retain(|child| child.label != Label::FamilyName);
    boundary.children.push(Label::FamilyName.draft(Content::list(family.as_bytes())));
    if let Some(former) = former {
        boundary.children.push(Draft::text(
            "FormerFamilyName",
            Label::AdditionalFamilyName,
            &former,
        ));
    }
}

/// Gives each named family a boundary condition of a type, and creates the family if need be.
fn add_conditions(base: &mut Draft, newly_typed: Vec<(String, String)>) {
    let positions: HashMap<String, usize> = base
        .children
        .iter()
        .enumerate()
        .map(|(position, child)| (child.name.clone(), position))
        .collect();
    for (family, kind) in newly_typed {
        let condition = Label::FamilyBC.draft(Content::list(kind.as_bytes()));
        match positions.get(&family) {
            Some(&position) => base.children[position].children.push(condition),
            None => base.children.push(family::draft(&family, None).with([condition])),
        }
    }
}
