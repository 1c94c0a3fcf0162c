//! Keeps the tables of steps in line with a copy that has fewer steps, or other zones and solutions.

use hashbrown::{HashMap, HashSet};

use crate::error::Result;
use crate::read::Node;
use crate::sids::time::{self, NO_NODE};
use crate::sids::{Label, View};
use crate::tree::{Content, Draft};

/// The names that a table has for each of `count` steps.
pub(super) fn names_by_step(table: &Node<'_>, count: usize) -> Result<Vec<Vec<String>>> {
    let names = table.names()?;
    let per_step = if table.shape().len() > 2 { names.len() / count.max(1) } else { 1 };
    let real = |names: &[String]| {
        names.iter().filter(|name| !matches!(name.as_str(), NO_NODE | "")).cloned().collect()
    };
    Ok(names.chunks(per_step.max(1)).map(real).collect())
}

/// Keeps only some steps in a `BaseIterativeData_t` or a `ZoneIterativeData_t`.
pub(super) fn keep_steps(data: &mut Draft, is_kept: &[bool]) {
    for table in data.children.iter_mut().filter(|child| child.label == Label::DataArray) {
        crate::write::fit_to_steps(&mut table.content, is_kept.len(), is_kept);
    }
    if data.label == Label::BaseIterativeData {
        data.content = Content::list(&[is_kept.iter().filter(|&&is_kept| is_kept).count() as i32]);
    }
}

/// The entries of a table of names.
fn entries(table: &mut Draft) -> Option<std::slice::ChunksMut<'_, u8>> {
    let Content::Given(_, shape, bytes) = &mut table.content else { return None };
    let width = if shape.len() > 1 { shape[0].max(1) as usize } else { crate::tree::LONGEST_NAME };
    Some(bytes.chunks_mut(width))
}

fn name_in(entry: &[u8]) -> String {
    String::from_utf8_lossy(entry).split('\0').next().unwrap_or_default().trim().to_owned()
}

fn set_name(entry: &mut [u8], name: &str) {
    entry
        .iter_mut()
        .zip(name.bytes().chain(std::iter::repeat(b' ')))
        .for_each(|(byte, new)| *byte = new);
}

/// Mends a base from which nodes have been left out.
pub(super) fn mend(base: &mut Draft) {
    let mut names = Vec::new();
    for zone in base
        .children
        .iter_mut()
        .filter(|child| matches!(Label::of(&child.label), Label::Zone | Label::ParticleZone))
    {
        forget_missing_nodes(zone);
        names.push((zone.name.clone(), zone.name.clone()));
    }
    rename_zones(base, &names);
}

/// Lets a zone's steps point to nothing where their nodes are gone. A table that points to nothing goes too.
pub(super) fn forget_missing_nodes(zone: &mut Draft) {
    let present: HashSet<String> = zone.children.iter().map(|child| child.name.clone()).collect();
    for data in
        zone.children.iter_mut().filter(|child| time::holds_step_tables(Label::of(&child.label)))
    {
        data.children.retain_mut(|table| {
            if !time::is_pointer_table(&table.name) {
                return true;
            }
            let mut points_somewhere = false;
            for entry in entries(table).into_iter().flatten() {
                if present.contains(&name_in(entry)) {
                    points_somewhere = true;
                } else {
                    set_name(entry, NO_NODE);
                }
            }
            points_somewhere
        });
    }
}

/// Rewrites a base's `ZonePointers`. `renamed` has each old zone's name with that of a zone that it has become.
pub(super) fn rename_zones(base: &mut Draft, renamed: &[(String, String)]) {
    let mut new_names = HashMap::<&str, Vec<&str>>::new();
    renamed.iter().for_each(|(old, new)| new_names.entry(old).or_default().push(new));
    for data in base.children.iter_mut().filter(|child| child.label == Label::BaseIterativeData) {
        let count =
            data.content.integers().and_then(|count| count.first().copied()).unwrap_or(0).max(1)
                as usize;
        let Some(old) = data.child_mut("ZonePointers").and_then(entries) else { continue };
        let old: Vec<String> = old.map(|entry| name_in(entry)).collect();
        let of_step = |old: &[String]| {
            let mut seen = HashSet::new();
            let names =
                old.iter().filter_map(|name| new_names.get(name.as_str())).flatten().copied();
            names.filter(|name| seen.insert(*name)).collect()
        };
        let steps: Vec<Vec<&str>> = old.chunks((old.len() / count).max(1)).map(of_step).collect();
        let most = steps.iter().map(Vec::len).max().unwrap_or(0).max(1);
        let width = crate::tree::LONGEST_NAME;
        let mut bytes = vec![0; width * most * steps.len()];
        let padded = steps
            .iter()
            .flat_map(|names| names.iter().copied().chain(std::iter::repeat(NO_NODE)).take(most));
        bytes.chunks_mut(width).zip(padded).for_each(|(entry, name)| set_name(entry, name));
        let counts: Vec<i32> = steps.iter().map(|names| names.len() as i32).collect();
        data.children
            .retain(|child| !matches!(child.name.as_str(), "ZonePointers" | "NumberOfZones"));
        let pointers = Content::Given(
            crate::values::DataType::C1,
            vec![width as u64, most as u64, steps.len() as u64],
            bytes,
        );
        data.children.extend([
            Label::array("NumberOfZones", Content::list(&counts)),
            Label::array("ZonePointers", pointers),
        ]);
    }
}
