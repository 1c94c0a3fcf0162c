//! Prints a summary as text for a person.

use std::collections::{BTreeMap, BTreeSet};

use indicatif::{HumanBytes, HumanCount};

use super::gather::{
    BaseSummary, FieldsSummary, FileSummary, HistorySummary, StepSummary, ZoneSummary,
};
use crate::tools::output::{Printer, counted, shape_text};

/// Longer lists are cut to this many lines or words.
const MOST_LINES: usize = 6;
const MOST_WORDS: usize = 12;

/// With more zones than this in a base, only the first is shown in full.
const MOST_ZONES_IN_FULL: usize = 2;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Lists {
    Whole,
    Shortened,
}

struct TextReport<'a> {
    out: &'a mut Printer,
    lists: Lists,
}

pub(super) fn print(file: &FileSummary, lists: Lists, out: &mut Printer) {
    let FileSummary { file: name, container, version, bytes, nodes, .. } = file;
    out.line(format_args!(
        "{name}: {container}, CGNS {version:?}, {}, {}",
        HumanBytes(*bytes),
        counted(*nodes, "node", "nodes")
    ));
    let mut report = TextReport { out, lists };
    report.words("", "Linked files", file.linked_files.iter().cloned());
    report.list("", "bases", &file.bases, TextReport::base);
    report.list("", "problems", &file.problems, |report, problem| {
        report.out.line(format_args!("Problem: {} {}", problem.path, problem.message))
    });
}

fn or_unknown(word: &Option<String>) -> &str {
    word.as_deref().unwrap_or("?")
}

fn points(count: Option<u64>) -> String {
    count.map_or("? points".into(), |count| counted(count, "point", "points"))
}

fn totalled<'a>(
    counts: impl IntoIterator<Item = (&'a String, &'a u64)>,
) -> impl Iterator<Item = String> {
    let mut totals: BTreeMap<&String, u64> = BTreeMap::new();
    for (kind, count) in counts {
        totals
            .entry(kind)
            .and_modify(|total| *total = total.saturating_add(*count))
            .or_insert(*count);
    }
    totals.into_iter().map(|(kind, count)| format!("{} {kind}", HumanCount(count)))
}

impl TextReport<'_> {
    fn list<T>(
        &mut self,
        indent: &str,
        plural: &str,
        items: &[T],
        mut print: impl FnMut(&mut Self, &T),
    ) {
        let shown = if self.lists == Lists::Whole || items.len() <= MOST_LINES + 1 {
            items.len()
        } else {
            MOST_LINES
        };
        items[..shown].iter().for_each(|item| print(self, item));
        if shown < items.len() {
            self.out.line(format_args!(
                "{indent}... and {} more {plural} (--all lists them)",
                HumanCount((items.len() - shown) as u64)
            ));
        }
    }

    fn words(&mut self, indent: &str, title: &str, words: impl Iterator<Item = String>) {
        let mut words: Vec<String> = words.collect();
        if self.lists == Lists::Shortened && words.len() > MOST_WORDS + 1 {
            let more = words.split_off(MOST_WORDS).len();
            words.push(format!("and {} more", HumanCount(more as u64)));
        }
        if !words.is_empty() {
            self.out.line(format_args!("{indent}{title}: {}", words.join(", ")));
        }
    }

    fn base(&mut self, base: &BaseSummary) {
        let total = |count: fn(&ZoneSummary) -> u64| {
            base.zones.iter().map(count).fold(0, u64::saturating_add)
        };
        self.out.line(format_args!(
            "Base {}: {}-D cells in {}-D space; {}, {}, {}",
            base.name,
            base.cell_dimension,
            base.physical_dimension,
            counted(base.zones.len() as u64, "zone", "zones"),
            counted(total(|zone| zone.vertices), "vertex", "vertices"),
            counted(total(|zone| zone.cells), "cell", "cells")
        ));
        self.words(
            "  ",
            "Elements",
            totalled(
                base.zones
                    .iter()
                    .flat_map(|zone| &zone.sections)
                    .flat_map(|section| &section.elements),
            ),
        );
        let family = |family: &super::gather::FamilySummary| {
            family
                .boundary_type
                .as_ref()
                .map_or(family.name.clone(), |kind| format!("{} ({kind})", family.name))
        };
        self.words("  ", "Families", base.families.iter().map(family));
        self.steps(&base.steps);
        self.convergence("  ", &base.convergence);
        self.list("  ", "probes", &base.probes, |report, probe| {
            let samples = counted(probe.rows as u64, "sample", "samples");
            let title = format!("Probe {} at {:?} ({samples})", probe.name, probe.position);
            report.words("  ", &title, probe.columns.iter().cloned());
        });
        let all_in_full = self.lists == Lists::Whole || base.zones.len() <= MOST_ZONES_IN_FULL;
        if !all_in_full {
            self.totals(&base.zones);
        }
        let mut is_first = true;
        self.list("  ", "zones", &base.zones, |report, zone| {
            report.zone_heading(zone);
            if all_in_full || is_first {
                report.zone_details(zone);
            }
            is_first = false;
        });
        self.list("  ", "particle zones", &base.particle_zones, |report, zone| {
            report.out.line(format_args!(
                "  Particle zone {}: {}",
                zone.name,
                counted(zone.particles, "particle", "particles")
            ));
            report.fields("Solution", "solutions", &zone.solutions);
        });
    }

    /// What many zones hold together, since only the first is shown in full.
    fn totals(&mut self, zones: &[ZoneSummary]) {
        let kinds = zones
            .iter()
            .flat_map(|zone| &zone.boundaries)
            .filter_map(|boundary| boundary.kind.as_ref());
        self.words("  ", "Boundary conditions", totalled(kinds.map(|kind| (kind, &1))));
        let fields =
            zones.iter().flat_map(|zone| &zone.solutions).flat_map(|solution| &solution.fields);
        self.words(
            "  ",
            "Fields",
            fields.map(|field| field.name.clone()).collect::<BTreeSet<_>>().into_iter(),
        );
    }

    fn steps(&mut self, steps: &[StepSummary]) {
        let Some((first, last)) = steps.first().zip(steps.last()) else { return };
        let times =
            first.time.zip(last.time).map(|(first, last)| format!("time {first:?} to {last:?}"));
        let iterations = first
            .iteration
            .zip(last.iteration)
            .map(|(first, last)| format!("iteration {first} to {last}"));
        self.words(
            "  ",
            "Steps",
            std::iter::once(HumanCount(steps.len() as u64).to_string())
                .chain(times)
                .chain(iterations),
        );
    }

    fn zone_heading(&mut self, zone: &ZoneSummary) {
        let shape = if zone.vertex_shape.len() > 1 {
            format!(" {}", shape_text(&zone.vertex_shape))
        } else {
            String::new()
        };
        let vertices = counted(zone.vertices, "vertex", "vertices");
        let cells = counted(zone.cells, "cell", "cells");
        self.out.line(format_args!(
            "  Zone {}: {}{shape}, {vertices}, {cells}",
            zone.name,
            zone.kind.to_lowercase()
        ));
    }

    fn zone_details(&mut self, zone: &ZoneSummary) {
        self.list("    ", "sections", &zone.sections, |report, section| {
            report.words(
                "    ",
                &format!("Section {} ({} to {})", section.name, section.first, section.last),
                totalled(&section.elements),
            );
        });
        self.list("    ", "boundaries", &zone.boundaries, |report, boundary| {
            let details = [
                or_unknown(&boundary.kind).into(),
                format!("{} at {}", points(boundary.points), or_unknown(&boundary.location)),
            ];
            report.words(
                "    ",
                &format!("Boundary {}", boundary.name),
                details
                    .into_iter()
                    .chain(boundary.families.iter().map(|name| format!("family {name}"))),
            );
        });
        let connection = |connection: &super::gather::ConnectionSummary| {
            format!(
                "{}{}",
                or_unknown(&connection.donor),
                if connection.periodic { " (periodic)" } else { "" }
            )
        };
        self.words("    ", "Connected to", zone.connections.iter().map(connection));
        self.fields("Solution", "solutions", &zone.solutions);
        self.fields("Discrete data", "discrete data", &zone.discrete_data);
        self.fields("Subregion", "subregions", &zone.subregions);
        self.convergence("    ", &zone.convergence);
    }

    fn convergence(&mut self, indent: &str, history: &Option<HistorySummary>) {
        if let Some(history) = history {
            let title = format!(
                "Convergence history ({})",
                counted(history.rows as u64, "iteration", "iterations")
            );
            self.words(indent, &title, history.columns.iter().cloned());
        }
    }

    fn fields(&mut self, title: &str, plural: &str, groups: &[FieldsSummary]) {
        self.list("    ", plural, groups, |report, group| {
            let names = group
                .fields
                .iter()
                .map(|field| field.name.clone())
                .chain(group.fields.is_empty().then(|| "no fields".into()));
            report.words(
                "    ",
                &format!("{title} {} at {}", group.name, or_unknown(&group.location)),
                names,
            );
        });
    }
}
