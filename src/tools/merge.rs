//! `parcgns merge`.

use std::collections::BTreeMap;
use std::path::PathBuf;

use hashbrown::{HashMap, HashSet};

use super::convert::{self, Planner, Settings, are_same};
use super::selection::Selection;
use super::step_tables::names_by_step;
use crate::comm::Team;
use crate::error::{Result, ensure, error, warn};
use crate::options::Options;
use crate::plan::Share;
use crate::read::{Node, Reader};
use crate::sids::time::{self, NO_NODE, Step};
use crate::sids::words::numbered_name;
use crate::sids::{Label, View, ZoneShape, fields};
use crate::tree::{Draft, join};

/// Joins a grid file and solution files into one file that stands alone.
///
/// Bases and zones of the same name become one. The mesh comes from the first file that has it, and the
/// steps of all files are put in the order of their times.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  parcgns merge grid.cgns flow.cgns whole.cgns
  mpirun -n 16 parcgns merge grid.cgns step-*.cgns --output run.cgns")]
pub(super) struct Arguments {
    /// The files to join, and last the one to write, unless --output names it
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
    /// The HDF5 file to write. Only with this flag may it exist already
    #[arg(long, short, value_name = "OUT")]
    output: Option<PathBuf>,
}

pub(super) fn run(team: &Team, Arguments { files, output }: &Arguments) -> Result<()> {
    let (output, inputs) = match (output, files.split_last()) {
        (Some(output), _) => (output, &files[..]),
        (None, Some((output, inputs @ [_, ..]))) => {
            ensure!(
                !team.on_root(|| Ok(output.exists()))?,
                AlreadyExists,
                "{} exists, and may be meant as an input; name the file to write with --output",
                output.display()
            );
            (output, inputs)
        }
        _ => {
            return Err(error!(
                InvalidArgument,
                "name the files to join, and then the one to write"
            ));
        }
    };
    let sources: Vec<Reader> =
        inputs.iter().map(|input| Reader::open(team, input)).collect::<Result<_>>()?;
    sources.iter().try_for_each(Reader::check_unfolded_size)?;
    let version = sources[0].root().format_version();
    let has_one_version = sources.iter().all(|source| source.root().format_version() == version);
    let settings = if has_one_version {
        Settings::STANDING_ALONE
    } else {
        Settings::STANDING_ALONE.for_new_numbers()
    };
    let selection = Selection::default();
    let out = convert::begin(team, output, &Options::default())?;
    let mut merger = Merger {
        planner: Planner::new(&sources[0], &out, &settings, &selection),
        steps: Timeline::default(),
    };
    let roots: Vec<Version<'_>> = sources.iter().map(Reader::root).enumerate().collect();
    let mut root = Draft::group("", "");
    let merged = merger.add_children(&roots, "/", &mut root);
    team.agree_on_result(merged)?;
    merger.planner.store(&sources[0], &mut root, &out)?;
    out.commit().map(drop)
}

/// A file's position among the inputs, and its node at some path.
type Version<'a> = (usize, Node<'a>);

/// The steps of one base in all files.
#[derive(Default)]
struct Timeline {
    steps: Vec<Step>,
    /// For each file that has steps, where each of them is in `steps`.
    places: BTreeMap<usize, Vec<usize>>,
}

impl Timeline {
    fn of(bases: &[Version<'_>]) -> Result<Self> {
        let mut all = Vec::new();
        for (file, base) in bases {
            all.extend(time::steps(base)?.into_iter().map(|step| (*file, step)));
        }
        let mut this = Self::default();
        if all.iter().any(|(file, _)| *file != all[0].0) {
            let has_times = all.iter().all(|(_, step)| step.time.is_some());
            let has_iterations = all.iter().all(|(_, step)| step.iteration.is_some());
            if !has_times && !has_iterations {
                return Err(bases[0].1.invalid("has only times in one file and only iterations in another, so its steps have no order"));
            }
            for (_, step) in &mut all {
                step.time.take_if(|_| !has_times);
                step.iteration.take_if(|_| !has_iterations);
            }
            all.sort_by(|(_, a), (_, b)| {
                a.time
                    .unwrap_or(0.0)
                    .total_cmp(&b.time.unwrap_or(0.0))
                    .then(a.iteration.cmp(&b.iteration))
            });
        }
        for (file, step) in all {
            let is_same = |last: &Step| (last.time, last.iteration) == (step.time, step.iteration);
            let places = this.places.entry(file).or_default();
            if !this.steps.last().is_some_and(is_same)
                || places.contains(&this.steps.len().wrapping_sub(1))
            {
                this.steps.push(step);
            }
            places.resize(places.len().max(step.index + 1), usize::MAX);
            places[step.index] = this.steps.len() - 1;
        }
        Ok(this)
    }

    fn is_of_several_files(&self) -> bool {
        self.places.len() > 1
    }

    fn draft(&self) -> Result<Draft> {
        let times: Vec<f64> = self.steps.iter().filter_map(|step| step.time).collect();
        let iterations: Vec<i64> = self.steps.iter().filter_map(|step| step.iteration).collect();
        Ok(time::base_draft(Label::BaseIterativeData.usual_name(), self.steps.len() as i64)?
            .with(time::base_table_drafts(&times, &iterations)))
    }
}

struct Merger<'p, 'a> {
    planner: Planner<'p, 'a>,
    /// Those of the base at hand.
    steps: Timeline,
}

/// The children of several nodes, with those of one name together, in the order in which they first appear.
fn namesakes<'a>(
    planner: &Planner<'_, 'a>,
    parents: &[Version<'a>],
) -> Result<Vec<Vec<Version<'a>>>> {
    let mut groups: Vec<Vec<Version<'a>>> = Vec::new();
    let mut positions = HashMap::new();
    for (file, parent) in parents {
        for child in planner.children_of(parent)? {
            // Solvers often name their only base or zone otherwise than the mesher did.
            let is_only = |label: Label| {
                child.is(label)
                    && parents.iter().all(|(_, parent)| parent.labelled(label).len() <= 1)
            };
            let is_one_mesh = || {
                let zones = || parents.iter().filter_map(|(_, parent)| parent.first(Label::Zone));
                let with_grids =
                    zones().filter(|zone| zone.first(Label::GridCoordinates).is_some());
                with_grids.count() <= 1
                    && zones().all(|zone| ZoneShape::of(&zone).ok() == ZoneShape::of(&child).ok())
            };
            let is_single = is_only(Label::CGNSBase)
                || (is_only(Label::Zone) && is_one_mesh())
                || time::holds_step_tables(child.sids_label());
            let key = if is_single { format!("/{}", child.label()) } else { child.name() };
            let position = *positions.entry(key).or_insert(groups.len());
            groups.resize_with(groups.len().max(position + 1), Vec::new);
            groups[position].push((*file, child));
        }
    }
    for group in &mut groups {
        // A link to a grid that has moved does no harm if another file has that grid.
        if group.iter().any(|(_, node)| node.check_followed().is_ok()) {
            group.retain(|(_, node)| node.check_followed().is_ok());
        }
    }
    Ok(groups)
}

impl<'a> Merger<'_, 'a> {
    fn add_children(
        &mut self,
        parents: &[Version<'a>],
        path: &str,
        draft: &mut Draft,
    ) -> Result<()> {
        for group in namesakes(&self.planner, parents)? {
            if !(time::holds_step_tables(group[0].1.sids_label())
                && self.steps.is_of_several_files())
            {
                draft.children.push(self.merged(&group, path, &group[0].1.name())?);
            }
        }
        Ok(())
    }

    fn merged(&mut self, group: &[Version<'a>], parent: &str, name: &str) -> Result<Draft> {
        let (_, first) = &group[0];
        let path = join(parent, name);
        let label = first.sids_label();
        let is_frame = matches!(label, Label::CGNSBase | Label::Zone | Label::ParticleZone);
        for (_, other) in &group[1..] {
            let fits = match label {
                Label::Zone => ZoneShape::of(first)? == ZoneShape::of(other)?,
                Label::CGNSBase | Label::ParticleZone => {
                    first.values::<i64>()? == other.values::<i64>()?
                }
                Label::DataArray | Label::IndexArray
                    if !other.parent().is_some_and(|parent| is_solution(&parent)) =>
                {
                    View::len(first) == View::len(other)
                }
                _ => true,
            };
            if !fits || other.label() != first.label() {
                return Err(other.invalid(
                    "differs in its kind or its size from the same node of an earlier file",
                ));
            }
        }
        if matches!(label, Label::GridCoordinates | Label::Elements) {
            group[1..].iter().try_for_each(|(_, other)| check_same_mesh(first, other))?;
        }
        let has_parts = is_frame
            || is_solution(first)
            || matches!(
                label,
                Label::ZoneBC
                    | Label::ZoneGridConnectivity
                    | Label::BC
                    | Label::Family
                    | Label::GridCoordinates
            );
        if !has_parts || (group.len() == 1 && !is_frame) {
            return self.planner.renamed(first, parent, name);
        }
        let mut draft =
            Draft { name: name.to_owned(), ..self.planner.without_children(first, &path)? };
        match label {
            Label::CGNSBase => {
                self.steps = Timeline::of(group)?;
                self.add_children(group, &path, &mut draft)?;
                if self.steps.is_of_several_files() {
                    draft.children.push(self.steps.draft()?);
                    warn_of_lost_tables(
                        group.iter().filter_map(|(_, base)| base.first(Label::BaseIterativeData)),
                    );
                }
            }
            Label::Zone | Label::ParticleZone => self.add_zone(group, &path, &mut draft)?,
            _ => self.add_children(group, &path, &mut draft)?,
        }
        Ok(draft)
    }

    /// For each node of a zone in one file, the steps that point to it, each with its table.
    fn pointers(&self, (file, zone): &Version<'a>) -> Result<Pointers> {
        let places = self.steps.places.get(file).map_or(&[][..], Vec::as_slice);
        let mut pointers = Pointers::new();
        for table in time::pointer_tables(zone)? {
            for (names, &step) in names_by_step(&table, places.len())?.into_iter().zip(places) {
                names
                    .into_iter()
                    .for_each(|name| pointers.entry(name).or_default().push((step, table.name())));
            }
        }
        if let ([step], true) = (places, pointers.is_empty()) {
            // A file of one step need not say that its solutions belong to it.
            for solution in zone.labelled(Label::FlowSolution).into_iter().flatten() {
                pointers.insert(solution.name(), vec![(*step, "FlowSolutionPointers".to_owned())]);
            }
        }
        Ok(pointers)
    }

    fn add_zone(&mut self, zones: &[Version<'a>], path: &str, draft: &mut Draft) -> Result<()> {
        let mut pointers = HashMap::new();
        for zone in zones {
            pointers.insert(zone.0, self.pointers(zone)?);
        }
        let steps_of = |(file, node): &Version<'a>| {
            pointers[file].get(&node.name()).map_or(&[][..], Vec::as_slice)
        };
        let groups = namesakes(&self.planner, zones)?;
        let mut taken: HashSet<String> = groups.iter().map(|group| group[0].1.name()).collect();
        let mut tables = BTreeMap::<String, Vec<String>>::new();
        let mut has_renamed = false;
        for group in groups.iter().filter(|group| !time::holds_step_tables(group[0].1.sids_label()))
        {
            let mut next_number = 2..;
            for (part, position) in separate(group, steps_of)?.iter().zip(0..) {
                let mut name = part[0].1.name();
                if position > 0 {
                    has_renamed = true;
                    name = next_number
                        .by_ref()
                        .map(|number| numbered_name(&name, number))
                        .find(|name| !taken.contains(name))
                        .unwrap_or_default();
                    taken.insert(name.clone());
                }
                draft.children.push(self.merged(part, path, &name)?);
                for (step, table) in part.iter().flat_map(steps_of) {
                    self.point_to(&mut tables, table, *step, &name, &part[0].1.label());
                }
            }
        }
        let old_tables =
            groups.iter().find(|group| time::holds_step_tables(group[0].1.sids_label()));
        if let Some(old) = old_tables.filter(|_| !self.steps.is_of_several_files() && !has_renamed)
        {
            draft.children.push(self.planner.draft(&old[0].1, path)?);
        } else if !tables.is_empty() {
            warn_of_lost_tables(old_tables.into_iter().flatten().map(|(_, data)| data.clone()));
            let tables = tables
                .iter()
                .map(|(name, entries)| time::pointer_table_draft(name, entries))
                .collect::<Result<Vec<_>>>()?;
            let zone = &zones[0].1;
            draft.children.push(
                time::zone_draft(zone, time::iterative_label(zone).usual_name()).with(tables),
            );
        }
        Ok(())
    }

    /// Lets a step point to a node: in the given table, or in another if that one has the step already.
    fn point_to(
        &self,
        tables: &mut BTreeMap<String, Vec<String>>,
        table: &str,
        step: usize,
        node: &str,
        label: &str,
    ) {
        let others = (1..).map_while(|earlier| time::pointer_table_name(label, earlier));
        for table in std::iter::once(table.to_owned()).chain(others) {
            let entry = &mut tables
                .entry(table)
                .or_insert_with(|| vec![NO_NODE.to_owned(); self.steps.steps.len()])[step];
            if entry == NO_NODE || entry == node {
                return node.clone_into(entry);
            }
        }
    }
}

type Pointers = HashMap<String, Vec<(usize, String)>>;

/// Of the steps of several files, only the times, the iterations and the pointers are kept.
fn warn_of_lost_tables<'a>(iterative_data: impl Iterator<Item = Node<'a>>) {
    let is_kept = |table: &Node<'_>| match table.name().as_str() {
        "TimeValues" | "IterationValues" => true,
        name => time::is_pointer_table(name) && table.enclosing(Label::BaseIterativeData).is_none(),
    };
    let mut tables = iterative_data.flat_map(|data| data.labelled(Label::DataArray)).flatten();
    if let Some(lost) = tables.find(|table| !is_kept(table))
        && lost.team().is_root()
    {
        warn(lost.locate(error!(
            Unsupported,
            "is left out, like any other table of steps but their times, iterations and solutions"
        )));
    }
}

/// Fails if two grids or two sections differ, in a sample of their values. Their precision may differ.
fn check_same_mesh(first: &Node<'_>, other: &Node<'_>) -> Result<()> {
    const SAMPLE: u64 = 1 << 14;
    for array in first.labelled(Label::DataArray).into_iter().flatten() {
        let len = View::len(&array);
        let Some(theirs) = other.find(&array.name())?.filter(|theirs| View::len(theirs) == len)
        else {
            continue;
        };
        for start in [0, len / 2, len.saturating_sub(SAMPLE)] {
            let read = |node: &Node<'_>| {
                node.independent()
                    .array()?
                    .read::<f64>(Share::Range(start..len.min(start + SAMPLE)))
            };
            let [own, others] = [read(&array)?.values, read(&theirs)?.values];
            let rounding = if first.is(Label::Elements) { 0.0 } else { 1e-6 };
            if own
                .iter()
                .zip(&others)
                .any(|(own, other)| (own - other).abs() > rounding * own.abs())
            {
                return Err(theirs.invalid("differs from the same array of an earlier file, so the files are not of one mesh"));
            }
        }
    }
    Ok(())
}

fn is_solution(node: &Node<'_>) -> bool {
    matches!(
        node.sids_label(),
        Label::FlowSolution | Label::DiscreteData | Label::ZoneSubRegion | Label::ParticleSolution
    )
}

/// Divides the nodes of one name into those that become one each.
///
/// Those of different steps stay apart, and so do solutions that have a field in common, unless they are the same.
fn separate<'a, 'p>(
    group: &[Version<'a>],
    steps_of: impl Fn(&Version<'a>) -> &'p [(usize, String)],
) -> Result<Vec<Vec<Version<'a>>>> {
    let field_names = |node: &Node<'_>| {
        node.labelled(Label::DataArray)
            .into_iter()
            .flatten()
            .map(|field| field.name())
            .collect::<HashSet<_>>()
    };
    let mut parts: Vec<Vec<Version<'a>>> = Vec::new();
    let mut by_steps = HashMap::<Vec<usize>, usize>::new();
    for version in group {
        let (_, node) = version;
        let is_main_grid =
            node.name() == Label::GridCoordinates.usual_name() && node.link().is_some();
        let steps: Vec<usize> = if is_main_grid {
            Vec::new()
        } else {
            steps_of(version).iter().map(|(step, _)| *step).collect()
        };
        let mut joins = by_steps.get(&steps).copied();
        if let Some(position) = joins.filter(|_| is_solution(node)) {
            for (_, other) in &parts[position] {
                let is_apart = fields::location(other)? != fields::location(node)?
                    || !field_names(other).is_disjoint(&field_names(node));
                if is_apart && !are_same(other, node)? {
                    joins = None;
                }
            }
        }
        match joins {
            Some(position) => parts[position].push(version.clone()),
            None => {
                by_steps.insert(steps, parts.len());
                parts.push(vec![version.clone()]);
            }
        }
    }
    Ok(parts)
}
