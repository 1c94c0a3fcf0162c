//! What would stop other readers, each with the command that mends it.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;

use crate::check::Rule;
use crate::check::findings::Tallies;
use crate::format::Quirk;
use crate::read::{Base, Node, Reader};
use crate::sids::boundary::{self, BoundaryKind};
use crate::sids::{FormatVersion, Label, Location, SectionHeader, View, ZoneKind, ZoneShape};
use crate::tree::{Format, NodeId, ROOT};

const OLD_AND_NEW: [Rule; 2] = [Rule::PORTABILITY_CGNS_3, Rule::PORTABILITY_CGNS_4];

/// The flags of `parcgns convert` that remove an obstacle, if any do.
type Remedy = Option<&'static str>;

pub(super) struct Obstacles {
    file: String,
    /// By reader and by kind: the first node that has the obstacle, and the remedy.
    met: BTreeMap<(Rule, String), (String, Remedy)>,
}

impl Obstacles {
    pub fn of(file: &Reader, quirks: &[(NodeId, Quirk)]) -> Self {
        let (tree, stamp) = (file.open_file.tree(), file.root().format_version());
        let mut obstacles = Self { file: tree.files[0].shown.clone(), met: BTreeMap::new() };
        let untracked: HashSet<NodeId> = quirks
            .iter()
            .filter(|(_, quirk)| *quirk == Quirk::Untracked)
            .map(|(id, _)| *id)
            .collect();
        for (id, quirk) in quirks {
            let (rules, text): (&[Rule], _) = match quirk {
                Quirk::Untracked if !untracked.contains(&ROOT) => (
                    &[Rule::PORTABILITY_CGNS_4],
                    "tracks no creation order though the root does, so it seems childless",
                ),
                Quirk::VariableText => {
                    (&OLD_AND_NEW, "has a variable-length label, so it is skipped")
                }
                Quirk::NoVersion => (&OLD_AND_NEW, "lacks the HDF5 version marker"),
                Quirk::NewSuperblock => (&[Rule::PORTABILITY_CGNS_3], "is in the HDF5 1.10 format"),
                _ => continue,
            };
            obstacles.add(rules, || tree.path(*id), text, Some(""));
        }
        for (rule, first_refused) in [
            (Rule::PORTABILITY_CGNS_3, FormatVersion::V4_0),
            (Rule::PORTABILITY_CGNS_4, FormatVersion::new(5.0)),
        ] {
            if stamp >= first_refused {
                obstacles.add(
                    &[rule],
                    || "/".into(),
                    &format!("is stamped {:?}, which is refused", file.version()),
                    Some(" --upgrade"),
                );
            }
        }
        if tree.files[0].format != Format::Hdf5 {
            obstacles.add(
                &[Rule::PORTABILITY_PETSC],
                || "/".into(),
                "is not in today's HDF5 mapping",
                Some(""),
            );
        }
        obstacles
    }

    fn add(&mut self, rules: &[Rule], path: impl Fn() -> String, text: &str, remedy: Remedy) {
        for rule in rules {
            self.met.entry((*rule, text.to_owned())).or_insert_with(|| (path(), remedy));
        }
    }

    pub fn look_at(&mut self, node: &Node<'_>) {
        let (path, tree) = (|| node.path(), node.open_file.tree());
        if node.link().is_some_and(|link| link.path() != tree.path(node.id)) {
            self.add(
                &OLD_AND_NEW,
                path,
                "links through another link, which is not followed",
                Some(""),
            );
        }
        match node.sids_label() {
            Label::Elements => {
                let Some(header) = SectionHeader::of(node)
                    .ok()
                    .filter(|header| header.element_type.vertex_count().is_none())
                else {
                    return;
                };
                if !header.has_offsets
                    && node.format_version() >= FormatVersion::V3_4
                    && !node.format_version().promises_offsets()
                {
                    self.add(
                        &[Rule::PORTABILITY_CGNS_3],
                        path,
                        "has no offsets, which 3.4.0 expects under this stamp",
                        Some(" --upgrade"),
                    );
                }
                self.add(
                    &[Rule::PORTABILITY_PETSC],
                    path,
                    &format!("holds {} elements, not one fixed type", header.element_type),
                    None,
                );
            }
            Label::FlowSolution | Label::DiscreteData => {
                if let (
                    Ok(Some(location @ (Location::FaceCenter | Location::EdgeCenter))),
                    Ok(Some(zone)),
                ) = (Location::of(node), ZoneShape::around(node))
                    && zone.at(location).is_none()
                {
                    self.add(&OLD_AND_NEW, path, &format!("is at {location}, for which the file is refused; a ZoneSubRegion_t can hold such values"), None);
                }
            }
            Label::IndexRange | Label::IndexArray
                if node.name().starts_with("Element")
                    && node.enclosing(Label::BC).is_some()
                    && node.format_version() >= FormatVersion::V3_0 =>
            {
                self.add(
                    &OLD_AND_NEW,
                    path,
                    "is an old spelling of a point set, which solvers no longer expect",
                    Some(" --upgrade"),
                );
            }
            Label::BC
                if boundary::stated_kind(node)
                    .is_ok_and(|kind| kind != BoundaryKind::FamilySpecified) =>
            {
                self.add(
                    &[Rule::PORTABILITY_PARAVIEW],
                    path,
                    "is not FamilySpecified, so it is not shown as a patch",
                    Some(" --bc-families"),
                );
            }
            _ => {}
        }
    }

    pub fn report(mut self, bases: &[Base<'_>], found: &mut Tallies) {
        let zones: Vec<_> = bases.iter().flat_map(Base::zones).flatten().collect();
        if bases.len() > 1 || zones.len() > 1 {
            self.add(
                &[Rule::PORTABILITY_PETSC],
                || "/".into(),
                "has more than one base or zone",
                None,
            );
        }
        if let Some(zone) = zones.iter().find(|zone| zone.kind() == ZoneKind::Structured) {
            self.add(&[Rule::PORTABILITY_PETSC], || zone.path(), "is structured", None);
        }
        // A name that starts with a dash would be taken for a flag.
        let source =
            if self.file.starts_with('-') { format!("./{}", self.file) } else { self.file };
        let copy = Path::new(&source).with_extension("portable.cgns").display().to_string();
        let files = shlex::try_join([source.as_str(), &copy]).unwrap_or_default();
        for ((rule, text), (path, remedy)) in self.met {
            let remedy = remedy.map_or(String::new(), |flags| {
                format!("; to mend it, run `parcgns convert {files}{flags}`")
            });
            found.state(rule, &path, format_args!("{text}{remedy}"));
        }
    }
}
