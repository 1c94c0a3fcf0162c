//! Holds whole arrays against their checksums, with the blocks shared out among the ranks.

use serde::{Deserialize, Serialize};

use super::OpenFile;
use super::proof::proves_damage;
use crate::error::{Error, Result};
use crate::plan::even;
use crate::tree::NodeId;

/// What is wrong with one array.
pub(crate) struct Damage {
    pub error: Error,
    pub blocks: usize,
}

#[derive(Serialize, Deserialize)]
struct FailedBlock {
    node: NodeId,
    block: usize,
}

impl OpenFile {
    /// Reads the chosen arrays that have checksums, and returns those that fail them. Collective.
    pub fn damaged_arrays(&self, is_chosen: impl Fn(NodeId) -> bool) -> Result<Vec<Damage>> {
        let team = self.team();
        let tree = self.tree();
        let mut blocks = Vec::new();
        for (node, sums) in tree.checked_arrays().filter(|(node, _)| is_chosen(*node)) {
            blocks.extend((0..sums.crcs.len()).map(|block| (node, sums, block)));
        }
        let share = even(blocks.len() as u64, team.rank(), team.size());
        let verify_share = || {
            let mut failed = Vec::new();
            for &(node, sums, block) in &blocks[share.start as usize..share.end as usize] {
                let is_sound = match self.crc(node, sums.blocks, block) {
                    // A compressed chunk that is damaged has no bytes to hash.
                    Err(error) if proves_damage(&error) => false,
                    crc => crc? == sums.crcs[block],
                };
                if !is_sound {
                    failed.push(FailedBlock { node, block });
                }
            }
            Ok(failed)
        };
        let failed =
            team.reduce_in_order(team.agree_on_result(verify_share())?, |mut lower, higher| {
                lower.extend(higher);
                lower
            });
        let damage = |of_one_array: &[FailedBlock]| {
            let node = of_one_array[0].node;
            let blocks: Vec<usize> = of_one_array.iter().map(|failed| failed.block).collect();
            let error = self.context.store.damage(node, tree.checksums(node)?.blocks, &blocks)?;
            Some(Damage { error, blocks: blocks.len() })
        };
        Ok(failed.chunk_by(|one, other| one.node == other.node).filter_map(damage).collect())
    }
}
