//! A node as the interpreters see it, wherever it is stored.

use super::Word;
use crate::error::{Error, Result, error};
use crate::values::{DataType, Value};

pub(crate) trait View: Sized {
    fn name(&self) -> String;
    fn label(&self) -> String;
    fn data_type(&self) -> Option<DataType>;
    fn shape(&self) -> Vec<u64>;
    /// The number of values.
    fn len(&self) -> u64;
    /// The node through which this one was reached.
    fn parent(&self) -> Option<Self>;
    /// The nearest ancestor with this label.
    fn enclosing(&self, label: &str) -> Option<Self>;
    fn find(&self, name: &str) -> Result<Option<Self>>;
    /// The children with this label. A broken link, whose label is unknown, is an error among them.
    fn labelled(&self, label: &str) -> Vec<Result<Self>>;
    /// All the values, read by this rank alone.
    fn values<T: Value>(&self) -> Result<Vec<T>>;
    /// The stamp of the file that holds this node, in thousandths.
    fn stamp(&self) -> u32;
    fn locate(&self, error: Error) -> Error;

    fn invalid(&self, cause: impl std::fmt::Display) -> Error {
        self.locate(error!(InvalidNode, "{cause}"))
    }

    fn require(&self, name: &str) -> Result<Self> {
        self.find(name)?.ok_or_else(|| self.invalid(format_args!("lacks its child {name}")))
    }

    /// The child of a kind that occurs once: by its usual name, or else by its label.
    fn single(&self, name: &str, label: &str) -> Result<Option<Self>> {
        Ok(self.find(name)?.or_else(|| self.labelled(label).into_iter().flatten().next()))
    }

    /// The values of a node that must hold one of these numbers of them.
    fn few<T: Value>(&self, counts: &[u64]) -> Result<Vec<T>> {
        if counts.contains(&self.len()) {
            return self.values();
        }
        let allowed: Vec<String> = counts.iter().map(u64::to_string).collect();
        Err(self.invalid(format_args!(
            "holds {} values, but needs {}",
            self.len(),
            allowed.join(" or ")
        )))
    }

    /// Values that count something.
    fn counts(&self, counts: &[u64]) -> Result<Vec<u64>> {
        let count = |value: i64| {
            u64::try_from(value)
                .map_err(|_| self.invalid(format_args!("holds the negative size {value}")))
        };
        self.few(counts)?.into_iter().map(count).collect()
    }

    fn text(&self) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.characters()?).trim_end_matches('\0').to_owned())
    }

    fn characters(&self) -> Result<Vec<u8>> {
        match self.data_type() {
            None => Ok(Vec::new()),
            Some(DataType::C1 | DataType::B1) => self.values(),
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
        let width = if let [width, _, ..] = self.shape()[..] { width.max(1) } else { 32 };
        Ok(self.characters()?.chunks(width as usize).map(unpadded).collect())
    }
}

fn unpadded(bytes: &[u8]) -> String {
    let end = memchr::memchr(0, bytes).unwrap_or(bytes.len());
    String::from_utf8_lossy(&bytes[..end]).trim().to_owned()
}
