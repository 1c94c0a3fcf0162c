//! Checksums of nodes and sections that do not depend on the number of ranks.

use crc32fast::Hasher;
use serde::{Deserialize, Serialize};

use super::output::{Progress, shape_text};
use super::stream;
use crate::comm::Team;
use crate::error::Result;
use crate::read::{Node, Reader, Section};
use crate::sids::{Label, View};
use crate::values::with_type;
use crate::values::{Value, swap_bytes};

/// The CRC-32 of one rank's share.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
struct Crc {
    value: u32,
    len: u64,
}

impl Crc {
    fn update<T: Value>(&mut self, values: &[T]) {
        let mut bytes = std::borrow::Cow::Borrowed(bytemuck::cast_slice(values));
        if cfg!(target_endian = "big") {
            swap_bytes(bytes.to_mut(), T::TYPE);
        }
        let mut hasher = Hasher::new_with_initial(self.value);
        hasher.update(&bytes);
        *self = Self { value: hasher.finalize(), len: self.len + bytes.len() as u64 };
    }

    fn followed_by(self, next: Self) -> Self {
        let mut hasher = Hasher::new_with_initial_len(self.value, self.len);
        hasher.combine(&Hasher::new_with_initial_len(next.value, next.len));
        Self { value: hasher.finalize(), len: self.len + next.len }
    }
}

/// Joins the ranks' shares, and gives each CRC in hexadecimal. Collective.
fn joined_in_hex(team: &Team, shares: Vec<Crc>) -> impl Iterator<Item = String> {
    let sums = team.reduce_in_order(shares, |lower, higher| {
        lower.into_iter().zip(higher).map(|(lower, higher)| lower.followed_by(higher)).collect()
    });
    sums.into_iter().map(|sum| format!("{:08x}", sum.value))
}

fn all_nodes(file: &Reader) -> Result<Vec<Node<'_>>> {
    file.walk()?.map(|(_, node)| node.check_followed().map(|()| node)).collect()
}

pub(super) fn nodes(file: &Reader) -> Result<Vec<String>> {
    let nodes = all_nodes(file)?;
    let team = file.open_file.team();
    let progress = Progress::new(team, nodes.iter().map(View::len).fold(0, u64::saturating_add));
    let mut shares = vec![Crc::default(); nodes.len()];
    for (node, crc) in nodes.iter().zip(&mut shares) {
        let Some(data_type) = node.data_type() else { continue };
        with_type!(data_type, T => stream::values(&node.array()?, 0..View::len(node), &progress, |_, values: &[T]| {
            crc.update(values);
            Ok(())
        }))?;
    }
    let row = |(node, crc): (&Node<'_>, String)| {
        let data = node.data_type().map_or("MT\t-\t-".into(), |data_type| {
            format!("{data_type}\t{}\t{crc}", shape_text(&node.shape()))
        });
        format!("{}\t{}\t{data}", node.path(), node.label())
    };
    Ok(nodes.iter().zip(joined_in_hex(team, shares)).map(row).collect())
}

pub(super) fn sections(file: &Reader) -> Result<Vec<String>> {
    let sections =
        all_nodes(file)?.into_iter().filter(|node| node.is(Label::Elements)).map(Section::new);
    let sections = sections.collect::<Result<Vec<_>>>()?;
    let team = file.open_file.team();
    let progress =
        Progress::new(team, sections.iter().map(Section::len).fold(0, u64::saturating_add));
    let mut shares = vec![[Crc::default(); 2]; sections.len()];
    for (section, [types, vertices]) in sections.iter().zip(&mut shares) {
        stream::elements(section, &progress, |elements| {
            types.update(&elements.types().iter().map(|each| each.code()).collect::<Vec<u8>>());
            vertices.update(elements.vertices());
        })?;
    }
    let sums: Vec<String> = joined_in_hex(team, shares.concat()).collect();
    Ok(sections
        .iter()
        .zip(sums.chunks(2))
        .map(|(section, sums)| {
            format!("{}\t{}\t{}", section.path(), section.len(), sums.join("\t"))
        })
        .collect())
}
