//! The boundaries of a zone as a user names them: its conditions, and its sections of faces.

use std::collections::BTreeSet;

use super::outer_faces::{Conditions, Face, for_each_face};
use super::scratch::Scratch;
use super::selection::Names;
use super::streamed_zone::StreamedZone;
use crate::error::Result;
use crate::read::Boundary;
use crate::tree::LONGEST_NAME;

pub(super) struct Patch<'a> {
    pub name: String,
    pub family: Option<String>,
    /// It is either a condition, or the section at this position.
    pub condition: Option<Boundary<'a>>,
    section: Option<usize>,
}

impl Patch<'_> {
    /// Its own name, or with that of its zone if it is not the only one of its name.
    pub fn name_as_zone(
        &self,
        zone: &str,
        is_one_of_many: bool,
        taken: &BTreeSet<String>,
    ) -> String {
        let with_zone = format!("{zone}.{}", self.name);
        let needs_zone = is_one_of_many || taken.contains(&self.name);
        if needs_zone && with_zone.len() <= LONGEST_NAME { with_zone } else { self.name.clone() }
    }
}

/// The conditions come first.
pub(super) struct Patches<'a> {
    pub all: Vec<Patch<'a>>,
}

impl<'a> Patches<'a> {
    /// The conditions that have one of the names or are in such a family, and the sections that have any other.
    pub fn chosen(zone: &StreamedZone<'a>, names: &Names) -> Result<Self> {
        let zone_name = zone.zone.name();
        let is_named =
            |name: &str| names.has(name) | names.has_path(&format!("{zone_name}/{name}"));
        let mut all = Vec::new();
        let mut of_conditions = BTreeSet::new();
        for condition in zone.zone.boundaries() {
            let condition = condition?;
            let families = condition.family_names()?;
            let name = condition.name();
            of_conditions.extend(families.iter().cloned().chain([name.clone()]));
            if families
                .iter()
                .fold(is_named(&name), |is_chosen, family| names.has(family) | is_chosen)
            {
                all.push(Patch {
                    name,
                    family: families.into_iter().next(),
                    condition: Some(condition),
                    section: None,
                });
            }
        }
        for (position, (section, _)) in zone.sections.iter().enumerate() {
            let name = section.name();
            let has_its_name = || match zone.dimension_of(section.element_type()) {
                Some(dimension) => dimension + 1 == zone.dimension && is_named(&name),
                // A MIXED section need not have any faces, so it is not offered.
                None => names.has_path(&name),
            };
            if (names.is_empty() || !of_conditions.contains(&name)) && has_its_name() {
                all.push(Patch { name, family: None, condition: None, section: Some(position) });
            }
        }
        Ok(Self { all })
    }

    /// Calls `each` with a patch's position, a face's position in its point set if it has one, and that face.
    ///
    /// A section gets only outer faces, and only those that no chosen condition has.
    pub fn for_each_face(
        &self,
        zone: &StreamedZone<'_>,
        scratch: &Scratch,
        needs_cells: bool,
        mut each: impl FnMut(usize, Option<u64>, &Face<'_>),
    ) -> Result<Conditions> {
        let chosen: Vec<Boundary<'_>> =
            self.all.iter().filter_map(|patch| patch.condition.clone()).collect();
        let mut conditions = Conditions::read(zone, &chosen, scratch)?;
        let mut of_section = vec![None; zone.sections.len()];
        for (position, section) in self
            .all
            .iter()
            .enumerate()
            .filter_map(|(position, patch)| Some((position, patch.section?)))
        {
            of_section[section] = Some(position);
        }
        for_each_face(zone, scratch, conditions.search(needs_cells, scratch), |face| {
            let memberships = conditions.of(face);
            memberships
                .iter()
                .for_each(|membership| each(membership.condition, membership.point, face));
            if memberships.is_empty()
                && face.sides == 1
                && let Some(&Some(patch)) =
                    face.element.and_then(|(_, section)| of_section.get(section))
            {
                each(patch, None, face);
            }
        })?;
        Ok(conditions)
    }
}
