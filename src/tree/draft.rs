//! Nodes that are yet to be created.

use std::fmt::Write;
use std::hash::{Hash, Hasher};

use serde::{Deserialize, Serialize};

use super::{LONGEST_NAME, Link, MOST_AXES, join, name_fault};
use crate::error::{Result, ensure, error};
use crate::plan::volume;
use crate::values::{DataType, Value};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Content {
    Empty,
    /// An array whose values are written later, in parts.
    Declared(DataType, Vec<u64>),
    /// An array whose values every rank knows now, in this machine's byte order.
    Given(DataType, Vec<u64>, Vec<u8>),
    Link(Link),
}

impl Content {
    pub fn given<T: Value>(shape: &[u64], values: &[T]) -> Self {
        Self::Given(T::TYPE, shape.to_vec(), bytemuck::cast_slice(values).to_vec())
    }

    pub fn list<T: Value>(values: &[T]) -> Self {
        Self::given(&[values.len() as u64], values)
    }

    /// As I4 if all fit, since some readers take nothing else.
    pub fn indices(shape: &[u64], values: &[i64]) -> Self {
        let narrow: Result<Vec<i32>, _> =
            values.iter().map(|&value| i32::try_from(value)).collect();
        narrow.map_or_else(|_| Self::given(shape, values), |narrow| Self::given(shape, &narrow))
    }

    /// Real values, as R4 or as R8.
    pub fn reals(stored: DataType, shape: &[u64], values: &[f64]) -> Result<Self> {
        ensure!(stored.is_real(), InvalidArgument, "needs real values, R4 or R8, not {stored}");
        if stored == DataType::R8 {
            return Ok(Self::given(shape, values));
        }
        Ok(Self::given(shape, &values.iter().map(|&value| value as f32).collect::<Vec<_>>()))
    }

    /// The values, if they are given and are integers.
    pub fn integers(&self) -> Option<Vec<i64>> {
        match self {
            Self::Given(DataType::I8, _, bytes) => Some(bytemuck::pod_collect_to_vec(bytes)),
            Self::Given(DataType::I4, _, bytes) => {
                let narrow: Vec<i32> = bytemuck::pod_collect_to_vec(bytes);
                Some(narrow.into_iter().map(i64::from).collect())
            }
            _ => None,
        }
    }

    pub fn array(&self) -> Option<(DataType, &[u64])> {
        match self {
            Self::Declared(data_type, shape) | Self::Given(data_type, shape, _) => {
                Some((*data_type, shape))
            }
            Self::Empty | Self::Link(_) => None,
        }
    }

    /// The size of the array, if it is not absurd.
    pub fn bytes(&self) -> Result<u64> {
        let Some((data_type, shape)) = self.array() else { return Ok(0) };
        volume(&[volume(shape)?, data_type.size() as u64])
    }

    pub fn describe(&self) -> String {
        match self {
            Self::Empty => "no data".into(),
            Self::Link(link) => format!("a link to {link}"),
            Self::Declared(data_type, shape) => format!("{data_type} {shape:?}"),
            Self::Given(data_type, shape, bytes) => {
                let shown = match data_type {
                    _ if bytes.len() > 128 => format!("with CRC {:08x}", crc32fast::hash(bytes)),
                    DataType::I4 => format!("{:?}", bytemuck::pod_collect_to_vec::<u8, i32>(bytes)),
                    DataType::I8 => format!("{:?}", bytemuck::pod_collect_to_vec::<u8, i64>(bytes)),
                    DataType::R4 => format!("{:?}", bytemuck::pod_collect_to_vec::<u8, f32>(bytes)),
                    DataType::R8 => format!("{:?}", bytemuck::pod_collect_to_vec::<u8, f64>(bytes)),
                    _ => format!("\"{}\"", bytes.escape_ascii()),
                };
                format!("{data_type} {shape:?} {shown}")
            }
        }
    }
}

impl Hash for Content {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        (std::mem::discriminant(self), self.array()).hash(hasher);
        match self {
            Self::Given(_, _, bytes) => crc32fast::hash(bytes).hash(hasher),
            Self::Link(link) => (link.file(), link.path()).hash(hasher),
            Self::Empty | Self::Declared(..) => {}
        }
    }
}

/// A node to create, with its children.
#[derive(Clone, Debug, PartialEq, Hash, Serialize, Deserialize)]
pub(crate) struct Draft {
    pub name: String,
    pub label: String,
    pub content: Content,
    pub children: Vec<Draft>,
}

impl Draft {
    pub fn new(name: &str, label: impl AsRef<str>, content: Content) -> Self {
        Self {
            name: name.to_owned(),
            label: label.as_ref().to_owned(),
            content,
            children: Vec::new(),
        }
    }

    pub fn group(name: &str, label: impl AsRef<str>) -> Self {
        Self::new(name, label, Content::Empty)
    }

    pub fn text(name: &str, label: impl AsRef<str>, text: &str) -> Self {
        Self::new(name, label, Content::list(text.as_bytes()))
    }

    pub fn with(mut self, children: impl IntoIterator<Item = Draft>) -> Self {
        self.children.extend(children);
        self
    }

    pub fn child_mut(&mut self, name: &str) -> Option<&mut Draft> {
        self.children.iter_mut().find(|child| child.name == name)
    }

    /// The number of nodes, this one included.
    pub fn len(&self) -> usize {
        1 + self.children.iter().map(Self::len).sum::<usize>()
    }

    /// The number of levels, this node's included.
    pub fn height(&self) -> usize {
        1 + self.children.iter().map(Self::height).max().unwrap_or(0)
    }

    /// Applies `check` to every node, parents first. Only a failure needs the parent's path.
    pub fn check_all(
        &self,
        parent: &dyn Fn() -> String,
        check: fn(&Draft) -> Result<()>,
    ) -> Result<()> {
        let path = || join(&parent(), &self.name);
        check(self).map_err(|error| error.at_node(path()))?;
        self.children.iter().try_for_each(|child| child.check_all(&path, check))
    }

    /// Appends a line a node, for the ranks to compare.
    pub fn describe(&self, parent: &str, lines: &mut String) {
        let path = join(parent, &self.name);
        let _ = writeln!(lines, "create {} {path:?}: {}", self.label, self.content.describe());
        self.children.iter().for_each(|child| child.describe(&path, lines));
    }

    /// Checks what the container needs. A copy keeps nodes that pass this but break the standard.
    pub fn check_storable(&self) -> Result<()> {
        let Self { name, label, .. } = self;
        ensure!(
            name.len() <= LONGEST_NAME,
            InvalidArgument,
            "has a name of {} bytes; CGNS allows {LONGEST_NAME}",
            name.len()
        );
        ensure!(
            !(name.is_empty()
                || name == "."
                || name.starts_with(' ')
                || name.contains(['/', '\0'])),
            InvalidArgument,
            "cannot be named {name:?}"
        );
        ensure!(
            label.len() <= LONGEST_NAME && !label.contains('\0'),
            InvalidArgument,
            "cannot have the label {label:?}; CGNS allows {LONGEST_NAME} bytes"
        );
        if let Some((_, shape)) = self.content.array() {
            ensure!(
                (1..=MOST_AXES).contains(&shape.len()),
                InvalidArgument,
                "needs 1 to {MOST_AXES} axes, not {}",
                shape.len()
            );
        }
        if let Content::Link(link) = &self.content {
            let fits = |text: &str, most: usize| text.len() <= most && !text.contains('\0');
            ensure!(
                fits(link.file().unwrap_or(""), 1024)
                    && fits(link.path(), 4096)
                    && !link.path().is_empty(),
                InvalidArgument,
                "needs a target path of 1 to 4096 bytes, in a file name of at most 1024"
            );
        }
        let mut names = std::collections::HashSet::new();
        if self.children.len() > 1
            && let Some(twice) = self.children.iter().find(|child| !names.insert(&child.name))
        {
            return Err(error!(AlreadyExists, "would have two children named {:?}", twice.name));
        }
        self.content.bytes().map(drop)
    }

    /// Checks what the standard and other readers need of a new node.
    pub fn check_standard(&self) -> Result<()> {
        if let Some(fault) = name_fault(&self.name) {
            return Err(error!(InvalidArgument, "is refused: the name {:?} {fault}", self.name));
        }
        let empty = self.content.array().is_some_and(|(_, shape)| shape.contains(&0));
        ensure!(
            !empty,
            InvalidArgument,
            "would be empty on all ranks together, which CGNS cannot store"
        );
        Ok(())
    }
}
