//! What other readers would refuse or misread, and the command that mends it.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::Path;

use crate::check::Rule;
use crate::check::findings::Findings;
use crate::format::StorageQuirk;
use crate::read::{Base, Node, Reader};
use crate::sids::boundary::{self, BoundaryKind};
use crate::sids::{
    ElementType, FormatVersion, Label, Location, SectionHeader, View, ZoneKind, ZoneShape,
};
use crate::tree::{Format, NodeId, ROOT};

const CGNS_3_AND_4: [Rule; 2] = [Rule::PORTABILITY_CGNS_3, Rule::PORTABILITY_CGNS_4];

/// How `parcgns convert` removes a problem.
#[derive(Clone, Copy)]
enum Fix {
    None,
    /// Any copy is free of it.
    Convert,
    /// It takes this flag.
    ConvertWith(&'static str),
}

struct Problem {
    /// The first node that has it.
    path: String,
    fix: Fix,
}

/// Collects each kind of problem once, since one command mends all the nodes that have it.
pub(super) struct Portability {
    file: String,
    /// By the reader's rule, and by the problem's text.
    problems: BTreeMap<(Rule, String), Problem>,
}

impl Portability {
    pub fn of(file: &Reader, quirks: &[(NodeId, StorageQuirk)]) -> Self {
        let tree = file.open_file.tree();
        let version = file.root().format_version();
        let mut portability = Self { file: tree.files[0].shown.clone(), problems: BTreeMap::new() };
        let untracked: HashSet<NodeId> = quirks
            .iter()
            .filter(|(_, quirk)| *quirk == StorageQuirk::Untracked)
            .map(|(id, _)| *id)
            .collect();
        for (id, quirk) in quirks {
            let (rules, text): (&[Rule], _) = match quirk {
                StorageQuirk::Untracked if !untracked.contains(&ROOT) => (
                    &[Rule::PORTABILITY_CGNS_4],
                    "tracks no creation order though the root does, so it seems childless",
                ),
                StorageQuirk::VariableText => {
                    (&CGNS_3_AND_4, "has a variable-length label, so it is skipped")
                }
                StorageQuirk::NoVersion => (&CGNS_3_AND_4, "lacks the HDF5 version marker"),
                StorageQuirk::NewSuperblock => {
                    (&[Rule::PORTABILITY_CGNS_3], "is in the HDF5 1.10 format")
                }
                _ => continue,
            };
            portability.add(rules, || tree.path(*id), text, Fix::Convert);
        }
        for (rule, first_refused) in [
            (Rule::PORTABILITY_CGNS_3, FormatVersion::V4_0),
            (Rule::PORTABILITY_CGNS_4, FormatVersion::new(5.0)),
        ] {
            if version >= first_refused {
                portability.add(
                    &[rule],
                    || "/".into(),
                    &format!("is stamped {:?}, which is refused", file.version()),
                    Fix::ConvertWith("--upgrade"),
                );
            }
        }
        if tree.files[0].format != Format::Hdf5 {
            portability.add(
                &[Rule::PORTABILITY_PETSC],
                || "/".into(),
                "is not in today's HDF5 mapping",
                Fix::Convert,
            );
        }
        portability
    }

    fn add(&mut self, rules: &[Rule], path: impl Fn() -> String, text: &str, fix: Fix) {
        for rule in rules {
            self.problems
                .entry((*rule, text.to_owned()))
                .or_insert_with(|| Problem { path: path(), fix });
        }
    }

    pub fn look_at(&mut self, node: &Node<'_>) {
        let path = || node.path();
        let tree = node.open_file.tree();
        if node.link().is_some_and(|link| link.path() != tree.path(node.id)) {
            self.add(
                &CGNS_3_AND_4,
                path,
                "links through another link, which is not followed",
                Fix::Convert,
            );
        }
        if node.is(Label::BC)
            && boundary::location(node).is_ok_and(|location| location == Location::Vertex)
            && matches!(ZoneShape::around(node), Ok(Some(zone)) if zone.kind == ZoneKind::Unstructured)
        {
            let fix = Fix::ConvertWith("--bc-faces");
            self.add(
                &[Rule::PORTABILITY_PARAVIEW],
                path,
                "is on vertices, so it is not shown as a patch",
                fix,
            );
            self.add(
                &[Rule::PORTABILITY_PETSC],
                path,
                "is on vertices, so it labels no faces",
                fix,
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
                        Fix::ConvertWith("--upgrade"),
                    );
                }
                self.add(
                    &[Rule::PORTABILITY_PETSC],
                    path,
                    &format!("holds {} elements, not one fixed type", header.element_type),
                    if header.element_type == ElementType::Mixed {
                        Fix::ConvertWith("--sections by-type")
                    } else {
                        Fix::None
                    },
                );
            }
            Label::FlowSolution | Label::DiscreteData => {
                if let Ok(Some(location @ (Location::FaceCenter | Location::EdgeCenter))) =
                    Location::of(node)
                    && let Ok(Some(zone)) = ZoneShape::around(node)
                    && zone.at(location).is_none()
                {
                    let text = format!(
                        "is at {location}, for which the file is refused; a ZoneSubRegion_t can hold such values"
                    );
                    self.add(&CGNS_3_AND_4, path, &text, Fix::None);
                }
            }
            Label::IndexRange | Label::IndexArray
                if node.name().starts_with("Element")
                    && node.enclosing(Label::BC).is_some()
                    && node.format_version() >= FormatVersion::V3_0 =>
            {
                self.add(
                    &CGNS_3_AND_4,
                    path,
                    "is an old spelling of a point set, which solvers no longer expect",
                    Fix::ConvertWith("--upgrade"),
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
                    Fix::ConvertWith("--bc-families"),
                );
            }
            _ => {}
        }
    }

    pub fn report(mut self, bases: &[Base<'_>], found: &mut Findings) {
        let zones: Vec<_> = bases.iter().flat_map(Base::zones).flatten().collect();
        if bases.len() > 1 {
            self.add(
                &[Rule::PORTABILITY_PETSC],
                || "/".into(),
                "has more than one base",
                Fix::None,
            );
        }
        if bases.iter().any(|base| base.zones().nth(1).is_some()) {
            let text = "has more than one zone in a base";
            self.add(&[Rule::PORTABILITY_PETSC], || "/".into(), text, Fix::ConvertWith("--join"));
        }
        if let Some(zone) = zones.iter().find(|zone| zone.kind() == ZoneKind::Structured) {
            let text = "is structured, and PETSc reads only unstructured zones";
            self.add(&[Rule::PORTABILITY_PETSC], || zone.path(), text, Fix::None);
        }
        // A name that starts with a dash would be taken for a flag.
        let source =
            if self.file.starts_with('-') { format!("./{}", self.file) } else { self.file };
        let copy = Path::new(&source).with_extension("portable.cgns").display().to_string();
        let files = shlex::try_join([source.as_str(), &copy]).unwrap_or_default();
        let command = format!("parcgns convert {files}");
        // A reader needs all of its problems mended in one copy.
        let mut flags: BTreeMap<Rule, BTreeSet<&str>> = BTreeMap::new();
        for ((rule, _), problem) in &self.problems {
            if let Fix::ConvertWith(flag) = problem.fix {
                flags.entry(*rule).or_default().insert(flag);
            }
        }
        for ((rule, text), Problem { path, fix }) in self.problems {
            let words = [command.as_str()]
                .into_iter()
                .chain(flags.get(&rule).into_iter().flatten().copied());
            let text = match fix {
                Fix::None => text,
                _ => format!("{text}; to mend it, run `{}`", words.collect::<Vec<_>>().join(" ")),
            };
            found.report_at_path(rule, &path, text);
        }
    }
}
