//! Which zones, fields and steps of a file a user has chosen.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::ops::RangeInclusive;
use std::str::FromStr;

use hashbrown::{HashMap, HashSet};

use super::step_tables;
use crate::error::{Result, ensure, error, warn};
use crate::read::{Node, Reader};
use crate::sids::connection::find_zone;
use crate::sids::subregion::named_region;
use crate::sids::{Label, View, time};

/// Names that a user has typed. They match in any case, and with none, every name does.
#[derive(Default)]
pub(super) struct Names {
    /// Each with whether anything has had it.
    wanted: RefCell<Vec<(String, bool)>>,
    offered: RefCell<BTreeSet<String>>,
}

impl Names {
    pub fn new(wanted: &[String]) -> Self {
        let wanted =
            wanted.iter().map(|name| (name.trim().trim_matches('/').to_owned(), false)).collect();
        Self { wanted: RefCell::new(wanted), offered: RefCell::default() }
    }

    pub fn is_empty(&self) -> bool {
        self.wanted.borrow().is_empty()
    }

    pub fn has(&self, name: &str) -> bool {
        self.offered.borrow_mut().insert(name.to_owned());
        self.has_path(name)
    }

    /// Like [`has`](Self::has), for a longer name that need not be offered to the user.
    pub fn has_path(&self, path: &str) -> bool {
        let mut matches = self.is_empty();
        for (_, is_found) in self
            .wanted
            .borrow_mut()
            .iter_mut()
            .filter(|(wanted, _)| wanted.eq_ignore_ascii_case(path.trim()))
        {
            *is_found = true;
            matches = true;
        }
        matches
    }

    pub fn check_all_found(&self, what: &str) -> Result<()> {
        const MOST_OFFERED: usize = 20;
        let wanted = self.wanted.borrow();
        let Some((missing, _)) = wanted.iter().find(|(_, is_found)| !is_found) else {
            return Ok(());
        };
        let offered = self.offered.borrow();
        let shown: Vec<String> =
            offered.iter().take(MOST_OFFERED).map(|name| format!("{name:?}")).collect();
        let rest = match offered.len() {
            0 => "it has none at all".to_owned(),
            1..=MOST_OFFERED => format!("it has {}", shown.join(", ")),
            count => format!("it has {}, and {} more", shown.join(", "), count - MOST_OFFERED),
        };
        Err(error!(NotFound, "has no {what} {missing:?}; {rest}"))
    }
}

/// Steps, counted from 1, as in `1,5-9,last`.
#[derive(Clone)]
pub(super) struct Steps {
    /// [`usize::MAX`] stands for the last step.
    ranges: Vec<RangeInclusive<usize>>,
}

impl FromStr for Steps {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let number = |word: &str, if_missing: usize| match word.trim().to_lowercase().as_str() {
            "" => Ok(if_missing),
            "first" => Ok(1),
            "last" => Ok(usize::MAX),
            word => word
                .parse()
                .ok()
                .filter(|&number| number > 0)
                .ok_or(format!("{word:?} is no step; they count from 1, as in 1,5-9,last")),
        };
        let range = |part: &str| {
            let (first, last) = ["..", "-", ":"]
                .iter()
                .find_map(|dash| part.split_once(dash))
                .unwrap_or((part, part));
            let range = number(first, 1)?..=number(last, usize::MAX)?;
            if part.trim().is_empty() || part.trim().starts_with('-') || range.is_empty() {
                return Err(format!(
                    "{part:?} is neither a step nor a rising range, as in 1,5-9,last"
                ));
            }
            Ok(range)
        };
        Ok(Self { ranges: text.split(',').map(range).collect::<Result<_, _>>()? })
    }
}

impl Steps {
    /// Whether each of this many steps is among these.
    pub fn among(&self, count: usize) -> Result<Vec<bool>> {
        let mut is_chosen = vec![false; count];
        for range in &self.ranges {
            let [first, last] = [range.start(), range.end()]
                .map(|&number| if number == usize::MAX { count } else { number });
            ensure!(
                (1..=count).contains(&first) && last <= count,
                NotFound,
                "has no step {}: it has {count}",
                first.max(last).max(1)
            );
            is_chosen[first - 1..last].fill(true);
        }
        Ok(is_chosen)
    }
}

/// The nodes that a copy leaves out. By default there are none.
#[derive(Default)]
pub(super) struct Selection {
    pub left_out: HashSet<String>,
    /// By a base's path, whether each of its steps is kept.
    steps: HashMap<String, Vec<bool>>,
}

impl Selection {
    pub fn has(&self, node: &Node<'_>) -> bool {
        self.left_out.is_empty() || !self.left_out.contains(&node.path())
    }

    pub fn is_whole(&self) -> bool {
        self.left_out.is_empty() && self.steps.is_empty()
    }

    /// Whether each step of a node's base is kept, if they are chosen.
    pub fn steps_at(&self, node: &Node<'_>) -> Option<&[bool]> {
        Some(self.steps.get(&node.enclosing(Label::CGNSBase)?.path())?)
    }

    /// Keeps these steps of a base, and leaves out the nodes that only others point to.
    pub fn keep_steps(&mut self, base: &Node<'_>, is_kept: Vec<bool>) -> Result<()> {
        let mut leave_out = |parent: &Node<'_>, tables: Vec<Node<'_>>| -> Result<()> {
            let mut is_needed = HashMap::<String, bool>::new();
            for table in tables {
                for (names, &is_kept) in
                    step_tables::names_by_step(&table, is_kept.len())?.into_iter().zip(&is_kept)
                {
                    names
                        .into_iter()
                        .for_each(|name| *is_needed.entry(name).or_default() |= is_kept);
                }
            }
            // A zone must keep its main grid.
            is_needed.remove(Label::GridCoordinates.usual_name());
            let unneeded = is_needed.into_iter().filter(|(_, is_needed)| !is_needed);
            self.left_out.extend(
                unneeded.filter_map(|(name, _)| parent.child(&name).ok()).map(|node| node.path()),
            );
            Ok(())
        };
        for zone in zones_of(base) {
            leave_out(&zone, time::pointer_tables(&zone)?)?;
        }
        let data = time::iterative_data(base, Label::BaseIterativeData)?;
        leave_out(
            base,
            data.and_then(|data| data.child("ZonePointers").ok()).into_iter().collect(),
        )?;
        if base.team().is_root() && is_kept.contains(&false) {
            warn_of_solutions_without_steps(base, is_kept.len())?;
        }
        self.steps.insert(base.path(), is_kept);
        Ok(())
    }

    pub fn new(
        source: &Reader,
        zones: &[String],
        fields: &[String],
        steps: Option<&Steps>,
    ) -> Result<Self> {
        let mut this = Self::default();
        let zone_names = Names::new(zones);
        let field_names = Names::new(fields);
        let in_file = |error| source.root().locate(error);
        for base in source.bases() {
            let base = base?;
            let count = base.steps().map_or(0, |steps| steps.len());
            if let Some(steps) = steps.filter(|_| count > 0) {
                this.keep_steps(&base, steps.among(count).map_err(|error| base.locate(error))?)?;
            }
            let mut has_zones = false;
            for zone in zones_of(&base) {
                if zone_names.has(&zone.name()) | zone_names.has_path(&zone.path()[1..]) {
                    has_zones = true;
                    this.keep_fields(&zone, &field_names)?;
                } else {
                    this.left_out.insert(zone.path());
                }
            }
            if !has_zones && !zone_names.is_empty() {
                this.left_out.insert(base.path());
            }
        }
        zone_names
            .check_all_found("zone")
            .and_then(|()| field_names.check_all_found("field"))
            .map_err(in_file)?;
        if steps.is_some() && this.steps.is_empty() {
            return Err(in_file(error!(NotFound, "has no steps")));
        }
        this.drop_open_interfaces(source)?;
        Ok(this)
    }

    fn keep_fields(&mut self, zone: &Node<'_>, names: &Names) -> Result<()> {
        if names.is_empty() {
            return Ok(());
        }
        let kinds = [
            Label::FlowSolution,
            Label::DiscreteData,
            Label::ZoneSubRegion,
            Label::ParticleSolution,
        ];
        for group in kinds.into_iter().flat_map(|kind| zone.labelled(kind)) {
            let group = group?;
            if !self.has(&group) {
                continue;
            }
            let mut has_fields = false;
            for field in group.labelled(Label::DataArray) {
                let field = field?;
                let name = field.name();
                let is_of_vector = vector_of(&name).is_some_and(|vector| names.has_path(vector));
                if names.has(&name)
                    | names.has_path(&format!("{}/{name}", group.name()))
                    | is_of_vector
                {
                    has_fields = true;
                } else {
                    self.left_out.insert(field.path());
                }
            }
            if !has_fields {
                self.left_out.insert(group.path());
            }
        }
        Ok(())
    }

    /// Leaves out the interfaces whose donors are left out, and the subregions on those.
    fn drop_open_interfaces(&mut self, source: &Reader) -> Result<()> {
        for zone in source.bases().flatten().flat_map(|base| base.zones().flatten()) {
            for connection in zone.connections().flatten() {
                if find_zone(&*zone, &connection.donor()?)?.is_some_and(|donor| !self.has(&donor)) {
                    self.left_out.insert(connection.path());
                }
            }
            for subregion in zone.subregions().flatten() {
                if named_region(&*subregion)
                    .is_ok_and(|region| region.is_some_and(|region| !self.has(&region)))
                {
                    self.left_out.insert(subregion.path());
                }
            }
        }
        Ok(())
    }
}

pub(super) fn zones_of<'a>(base: &Node<'a>) -> impl Iterator<Item = Node<'a>> + use<'a> {
    base.labelled(Label::Zone).into_iter().chain(base.labelled(Label::ParticleZone)).flatten()
}

/// The vector that a field is a component of. Its name stands for all of them.
pub(super) fn vector_of(field: &str) -> Option<&str> {
    Some(field.strip_suffix(['X', 'Y', 'Z'])?.trim_end_matches(['_', '-', ' ']))
}

/// Some producers have a solution for each step, but no pointer to it.
fn warn_of_solutions_without_steps(base: &Node<'_>, count: usize) -> Result<()> {
    let Some(zone) = zones_of(base).next() else { return Ok(()) };
    let mut named = HashSet::new();
    for table in time::pointer_tables(&zone)? {
        named.extend(table.names()?);
    }
    let others = zone
        .labelled(Label::FlowSolution)
        .into_iter()
        .flatten()
        .filter(|solution| !named.contains(&solution.name()))
        .count();
    if others >= count {
        warn(zone.locate(error!(
            InvalidNode,
            "has {others} solutions that no step points to, and they are all kept"
        )));
    }
    Ok(())
}
