//! Copies a file whose zones get other vertices or elements, on one rank. Fields, conditions and interfaces follow.

mod choice;
mod elements;
mod joining;
mod numbering;
mod places;
mod point_sets;
mod surfaces;
mod values;
mod zones;

use std::path::Path;

pub(super) use choice::Bounds;

use super::convert::{self, Planner, Settings};
use super::scratch::Scratch;
use super::selection::Selection;
use crate::comm::Team;
use crate::error::Result;
use crate::options::Options;
use crate::read::Reader;
use crate::sids::{Label, View};
use crate::tree::join;
use numbering::Numbering;
use values::Fills;

/// What is to become of the zones.
#[derive(Clone, Default)]
pub(super) struct Request {
    pub sections_by_type: bool,
    pub conditions_on_faces: bool,
    pub hilbert_order: bool,
    pub joins_zones: bool,
    /// Keeps only the cells that reach into this box.
    pub within: Option<Bounds>,
    /// If there are any, only these boundaries are kept, as surfaces.
    pub boundaries: Vec<String>,
}

impl Request {
    pub fn changes_zones(&self) -> bool {
        self.sections_by_type
            || self.conditions_on_faces
            || self.hilbert_order
            || self.makes_unstructured()
    }

    /// Whether structured zones are changed too.
    fn makes_unstructured(&self) -> bool {
        self.joins_zones || self.takes_a_part()
    }

    /// Whether the user expects to lose what cannot follow.
    fn takes_a_part(&self) -> bool {
        self.within.is_some() || !self.boundaries.is_empty()
    }
}

/// The files of a copy.
pub(super) struct Files<'f> {
    pub input: &'f Path,
    pub output: &'f Path,
    pub options: Options,
}

/// Rank 0 does the work, and the others wait for it. Collective.
pub(super) fn run(
    team: &Team,
    files: &Files<'_>,
    settings: &Settings,
    request: &Request,
    select: impl FnOnce(&Reader) -> Result<Selection>,
) -> Result<()> {
    team.unhurried().on_root(|| {
        let source = Reader::open(&team.alone().unhurried(), files.input)?;
        source.check_unfolded_size()?;
        copy(&source, files, &settings.for_new_numbers(), request, &select(&source)?)
    })
}

fn copy(
    source: &Reader,
    files: &Files<'_>,
    settings: &Settings,
    request: &Request,
    selection: &Selection,
) -> Result<()> {
    let scratch = Scratch::default();
    let out = convert::begin(source.open_file.team(), files.output, &files.options)?;
    let mut planner = Planner::new(source, &out, settings, selection);
    let mut fills = Fills::new(&scratch);
    let mut numbering = Numbering::new(source, selection, request, &scratch)?;
    let mut surfaces = surfaces::Surfaces::new(request, &scratch);

    let mut root = planner.root_with(source, |planner, base| {
        let path = join("/", &base.name());
        let mut draft = planner.without_children(base, &path)?;
        let mut renamed = Vec::new();
        let children = planner.children_of(base)?;
        for child in &children {
            match child.sids_label() {
                Label::Zone => {}
                // Particles are not cut.
                Label::ParticleZone if request.takes_a_part() => {}
                _ => draft.children.push(planner.draft(child, &path)?),
            }
        }
        if request.boundaries.is_empty() {
            zones::add(planner, &mut numbering, &mut fills, base, &mut draft, &mut renamed)?;
        } else {
            surfaces.add(planner, &numbering, &mut fills, base, &mut draft, &mut renamed)?;
        }
        super::step_tables::rename_zones(&mut draft, &renamed);
        let has_lost_all = request.takes_a_part() && renamed.is_empty();
        Ok((!has_lost_all).then_some(draft))
    })?;
    surfaces.check_names(source)?;
    if request.takes_a_part() && root.children.iter().all(|child| child.label != Label::CGNSBase) {
        return Err(source.root().locate(crate::error::error!(
            NotFound,
            "has no cell or face that is in the box and on the boundaries that were asked for"
        )));
    }
    planner.store(source, &mut root, &out)?;
    surfaces.write_sections(&out, settings)?;
    numbering.write_sections(&out, settings)?;
    fills.write(&numbering, &out)?;
    scratch.check()?;
    out.commit().map(drop)
}
