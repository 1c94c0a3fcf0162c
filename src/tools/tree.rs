//! `parcgns tree`.

use std::path::PathBuf;

use super::digest;
use super::number::Number;
use super::output::{Printer, shape_text};
use crate::comm::Team;
use crate::error::Result;
use crate::read::{Node, Reader};
use crate::sids::View;
use crate::tree::Place;
use crate::values::DataType;
use crate::values::with_type;

/// The line of a node shows a text of up to this many bytes, or up to this many numbers.
const LONGEST_TEXT: u64 = 64;
const MOST_NUMBERS: u64 = 9;

/// Prints every node, with links followed. Reads no array data unless asked to.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  parcgns tree wing.cgns
  mpirun -n 16 parcgns tree --digest wing.cgns > wing.digest")]
pub(super) struct Arguments {
    /// A CGNS file, HDF5 or ADF
    file: PathBuf,
    /// Print a sorted line a node: path, label, type, shape, and the CRC-32 of its values
    #[arg(long)]
    digest: bool,
    /// Print a sorted line a section: path, elements, and the CRC-32s of their types and vertices
    #[arg(long, conflicts_with = "digest")]
    sections: bool,
}

pub(super) fn run(team: &Team, arguments: &Arguments, out: &mut Printer) -> Result<()> {
    let file = Reader::open(team, &arguments.file)?;
    if arguments.digest || arguments.sections {
        let mut rows =
            if arguments.digest { digest::nodes(&file)? } else { digest::sections(&file)? };
        rows.sort_unstable();
        rows.iter().for_each(|row| out.columns(row));
    } else {
        for (depth, node) in file.walk()? {
            if !out.is_open() {
                break;
            }
            out.line(format_args!("{:indent$}{}", "", describe(&node), indent = 2 * depth));
        }
    }
    file.close()
}

/// A node on one line, with its values if they are few and came with the tree.
pub(super) fn describe(node: &Node<'_>) -> String {
    let mut parts = vec![node.name(), node.label()];
    if let Some(data_type) = node.data_type() {
        parts.push(format!("{data_type} {}", shape_text(&node.shape())));
        let at_hand = matches!(node.open_file.tree().data(node.id).place, Place::Inline(_));
        parts.extend(match (data_type, node.shape().len(), View::len(node)) {
            _ if !at_hand => None,
            (DataType::C1, 1, ..=LONGEST_TEXT) => node.text().ok().map(|text| format!("{text:?}")),
            (DataType::C1, 2.., _) => node.names().ok().map(|names| names.join(", ")),
            (_, _, ..=MOST_NUMBERS) => with_type!(data_type, T => numbers_text::<T>(node)),
            _ => None,
        });
    }
    match node.check_followed() {
        Ok(()) => parts.extend(node.link().map(|link| format!("-> {link}"))),
        Err(broken) => parts.push(format!("(broken: {})", broken.cause())),
    }
    parts.retain(|part| !part.is_empty());
    parts.join("  ")
}

fn numbers_text<T: Number>(node: &Node<'_>) -> Option<String> {
    let texts: Vec<String> = node.values::<T>().ok()?.into_iter().map(Number::text).collect();
    Some(texts.join(" "))
}
