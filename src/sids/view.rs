//! What the other files of `sids/` need of a stored node.

use std::ops::Range;

use super::words::NAME_WIDTH;
use super::{FormatVersion, Label, Word};
use crate::error::{Error, Result, error};
use crate::values::{DataType, Value};

pub(crate) trait View: Sized {
    fn name(&self) -> String;
    fn sids_label(&self) -> Label;
    fn data_type(&self) -> Option<DataType>;
    fn shape(&self) -> Vec<u64>;
    /// The number of values.
    fn len(&self) -> u64;
    /// The node through which this one was reached.
    fn parent(&self) -> Option<Self>;
    /// The nearest ancestor with this label.
    fn enclosing(&self, label: Label) -> Option<Self>;
    fn find(&self, name: &str) -> Result<Option<Self>>;
    /// The children with this label. A broken link, whose label is unknown, is an error among them.
    fn labelled(&self, label: Label) -> Vec<Result<Self>>;
    /// All the values, read by this rank alone.
    fn values<T: Value>(&self) -> Result<Vec<T>>;
    /// Some of the values, which the node must have.
    fn values_in<T: Value>(&self, wanted: Range<u64>) -> Result<Vec<T>>;
    /// The version of the file that holds this node.
    fn format_version(&self) -> FormatVersion;
    fn locate(&self, error: Error) -> Error;

    fn is(&self, label: Label) -> bool {
        self.sids_label() == label
    }

    fn invalid(&self, cause: impl std::fmt::Display) -> Error {
        self.locate(error!(InvalidNode, "{cause}"))
    }

    fn require(&self, name: &str) -> Result<Self> {
        self.find(name)?.ok_or_else(|| self.invalid(format_args!("lacks its child {name}")))
    }

    /// The first child that has one of these names.
    fn find_any(&self, names: &[&str]) -> Result<Option<Self>> {
        names.iter().find_map(|name| self.find(name).transpose()).transpose()
    }

    /// The first child with this label. Broken links are passed over.
    fn first(&self, label: Label) -> Option<Self>;

    /// The child of a kind that occurs once: by its usual name, or else by its label.
    fn single(&self, label: Label) -> Result<Option<Self>> {
        self.single_named(label.usual_name(), label)
    }

    fn single_named(&self, name: &str, label: Label) -> Result<Option<Self>> {
        Ok(self.find(name)?.or_else(|| self.first(label)))
    }

    /// Like [`single`](Self::single), for a child that a caller has asked for.
    fn needed(&self, label: Label) -> Result<Self> {
        self.single(label)?.ok_or_else(|| self.lacks(label))
    }

    /// The error for something that a caller has asked for, and that a node need not have.
    fn lacks(&self, what: impl std::fmt::Display) -> Error {
        self.locate(error!(NotFound, "has no {what}"))
    }

    /// The values of a node, which must hold one of these numbers of them.
    fn expect_values<T: Value>(&self, lengths: &[u64]) -> Result<Vec<T>> {
        let found = self.len();
        if lengths.contains(&found) {
            return self.values();
        }
        let expected: Vec<String> = lengths.iter().map(u64::to_string).collect();
        Err(self.invalid(format_args!("holds {found} values, but needs {}", expected.join(" or "))))
    }

    /// Like [`expect_values`](Self::expect_values), for values that cannot be negative.
    fn expect_sizes(&self, lengths: &[u64]) -> Result<Vec<u64>> {
        let size = |value: i64| {
            u64::try_from(value)
                .map_err(|_| self.invalid(format_args!("holds the negative size {value}")))
        };
        self.expect_values(lengths)?.into_iter().map(size).collect()
    }

    fn text(&self) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.characters()?).trim_end_matches('\0').to_owned())
    }

    fn characters(&self) -> Result<Vec<u8>> {
        if self.has_text()? { self.values() } else { Ok(Vec::new()) }
    }

    /// Fails if the node has values of another kind.
    fn has_text(&self) -> Result<bool> {
        match self.data_type() {
            None => Ok(false),
            Some(DataType::C1 | DataType::B1) => Ok(true),
            Some(other) => {
                Err(self.invalid(format_args!("holds {other} values where text belongs")))
            }
        }
    }

    /// A name, which may be padded, and followed by leftovers after a NUL.
    fn short_text(&self) -> Result<String> {
        self.characters().map(|bytes| unpadded(&bytes))
    }

    fn word<W: Word>(&self) -> Result<W> {
        W::parse(&self.short_text()?).map_err(|error| self.locate(error))
    }

    /// A table of names, each as wide as the first axis, or 32 bytes if there is one axis.
    fn names(&self) -> Result<Vec<String>> {
        Ok(self.characters()?.chunks(name_width(self) as usize).map(unpadded).collect())
    }

    /// The number of [`names`](Self::names).
    fn name_count(&self) -> Result<u64> {
        Ok(if self.has_text()? { self.len().div_ceil(name_width(self)) } else { 0 })
    }

    /// One of those names, without reading the others.
    fn name_at(&self, position: u64) -> Result<String> {
        let start = position * name_width(self);
        Ok(unpadded(&self.values_in(start..self.len().min(start + name_width(self)))?))
    }
}

fn name_width(table: &impl View) -> u64 {
    if let [width, _, ..] = table.shape()[..] { width.max(1) } else { NAME_WIDTH as u64 }
}

fn unpadded(bytes: &[u8]) -> String {
    let end = memchr::memchr(0, bytes).unwrap_or(bytes.len());
    String::from_utf8_lossy(&bytes[..end]).trim().to_owned()
}
