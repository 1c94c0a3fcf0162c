//! Many ranks declare different nodes, and one collective call creates them all.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use super::Writer;
use super::nodes::Additions;
use crate::error::{Result, error};
use crate::sids::{View, section};
use crate::tree::{Content, Draft, join};

/// One node without its children, and the lowest rank that declared it.
#[derive(Serialize, Deserialize)]
struct Declared {
    parent: String,
    draft: Draft,
    rank: usize,
}

impl Declared {
    fn path(&self) -> String {
        join(&self.parent, &self.draft.name)
    }
}

impl Writer {
    /// Creates the nodes that each rank declares, in rank order. Collective.
    ///
    /// `declare` gets a writer on which every call is local, so each rank declares just its own
    /// zones. Nodes that several ranks declare alike are created once. Arrays are only declared
    /// here: fill them afterwards through [`independent`](crate::Writable::independent) handles.
    /// If `declare` fails on any rank, nothing is created.
    ///
    /// ```no_run
    /// # use parcgns::*;
    /// # fn example(out: &Writer, rank: u64, xyz: &ndarray::Array2<f64>) -> Result<()> {
    /// let name = format!("Part{rank}");
    /// out.batch(|own| {
    ///     let zone = own.base("Base", 3, 3)?.unstructured_zone(&name, xyz.nrows() as u64, 0)?;
    ///     zone.declare_coordinates::<f64>().map(drop)
    /// })?;
    /// out.zone(&format!("Base/{name}"))?.independent().write_coordinates(xyz)?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// The error of the lowest rank whose `declare` fails, and
    /// [`Mismatch`](crate::ErrorKind::Mismatch) if two ranks declare one node differently.
    pub fn batch(&self, declare: impl FnOnce(&Writer) -> Result<()>) -> Result<()> {
        let team = self.open_file.team();
        let root = self.reader.root();
        team.agree(&root.call("declare a batch under"), Ok(()))?;
        let scratch = Writer::around(self.open_file.for_batch());
        team.agree(&root.call("end a batch under"), declare(&scratch))?;

        let mut own = Vec::new();
        for (parent, draft) in scratch.open_file.take_batch() {
            flatten(parent, draft, team.rank(), &mut own);
        }
        let all = team.reduce_in_order(Ok(own), |lower, higher| merge(lower?, higher?));
        root.store_all(
            all.and_then(|all| check_numbering(&all).and_then(|()| self.nest(all)))
                .map_err(|error| root.locate(error)),
        )
        .map(drop)
    }

    /// Hangs each node under its parent, which precedes it or is in the file already.
    fn nest(&self, mut flat: Vec<Declared>) -> Result<Additions> {
        let positions: HashMap<String, usize> =
            flat.iter().enumerate().map(|(position, node)| (node.path(), position)).collect();
        let mut additions = Additions::new();
        while let Some(Declared { parent, mut draft, .. }) = flat.pop() {
            draft.children.reverse();
            match positions.get(&parent) {
                Some(&position) => flat[position].draft.children.push(draft),
                None => additions.push((self.reader.node(&parent)?.id, draft)),
            }
        }
        additions.reverse();
        Ok(additions)
    }
}

fn flatten(parent: String, mut draft: Draft, rank: usize, flat: &mut Vec<Declared>) {
    let path = join(&parent, &draft.name);
    let children = std::mem::take(&mut draft.children);
    flat.push(Declared { parent, draft, rank });
    children.into_iter().for_each(|child| flatten(path.clone(), child, rank, flat));
}

fn merge(mut lower: Vec<Declared>, higher: Vec<Declared>) -> Result<Vec<Declared>> {
    let positions: HashMap<String, usize> =
        lower.iter().enumerate().map(|(position, node)| (node.path(), position)).collect();
    for node in higher {
        match positions.get(&node.path()).map(|&position| &lower[position]) {
            None => lower.push(node),
            Some(first) if first.draft == node.draft => {}
            Some(first) => {
                let [first, second] = [first, &node].map(|side| {
                    format!(
                        "rank {} declared a {} with {}",
                        side.rank,
                        side.draft.label,
                        side.draft.content.describe()
                    )
                });
                return Err(error!(Mismatch, "differs between ranks: {first}, but {second}")
                    .at_node(node.path()));
            }
        }
    }
    Ok(lower)
}

/// Ranks that add different sections to one zone number them from the same element.
fn check_numbering(all: &[Declared]) -> Result<()> {
    let mut starts: HashMap<(&str, &[u8]), &Declared> = HashMap::new();
    for range in all.iter().filter(|node| node.draft.name == section::RANGE) {
        let Content::Given(_, _, numbers) = &range.draft.content else { continue };
        let Some((zone, _)) = range.parent.rsplit_once('/') else { continue };
        if let Some(other) = starts
            .insert((zone, &numbers[..numbers.len() / 2]), range)
            .filter(|other| other.rank != range.rank)
        {
            let cause = error!(
                Mismatch,
                "would share element numbers with {}; ranks {} and {} must declare the same sections",
                other.parent,
                other.rank,
                range.rank
            );
            return Err(cause.at_node(&range.parent));
        }
    }
    Ok(())
}
