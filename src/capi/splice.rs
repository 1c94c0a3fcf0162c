//! Partial writes that change the size of a section's arrays.
//!
//! They are kept until the section is next used, and spliced in together, so that many small
//! writes cost no more than one large one.

use super::edit::New;
use super::elements::{CONNECTIVITY, Elements, OFFSETS, given_span, range_draft};
use super::file::{At, NumberedFile};
use super::pointers::{Input, Void};
use super::transfer::ARRAY;
use super::window::Given;
use crate::error::{Result, ensure, error, warn};
use crate::plan::volume;
use crate::sids::{ElementType, View};
use crate::tree::join;
use crate::values::{DataType, zeroed};

pub(super) enum Piece {
    /// What the file holds for the section is not its elements yet.
    Blank,
    Elements {
        first: i64,
        offsets: Vec<i64>,
        values: Vec<i64>,
    },
}

impl Elements<'_> {
    /// Writes the elements `first` to `last`, which may lie outside the section so far. Collective.
    pub fn write_part(
        &self,
        [first, last]: [i64; 2],
        data_type: DataType,
        values: Input<Void>,
        offsets: Option<Input<Void>>,
    ) -> Result<()> {
        let (path, file) = (self.at.path(), self.at.file);
        let in_place = self.positions(first, last).ok().filter(|wanted| {
            (self.is_fixed() && !file.pieces.borrow().contains_key(&path))
                || (wanted.is_empty() && !file.parallel)
        });
        if let Some(wanted) = in_place {
            return if self.is_fixed() {
                self.write_fixed(wanted, data_type, values, false)
            } else {
                Ok(())
            };
        }
        let piece = || {
            ensure!(
                1 <= first && first <= last && last < i64::MAX,
                InvalidArgument,
                "cannot have the elements {first} to {last}"
            );
            ensure!(
                !file.parallel,
                Unsupported,
                "cannot change its size in a parallel file; declare it whole, and fill it with the cgp_ functions"
            );
            ensure!(
                self.is_fixed() || self.header.has_offsets,
                Unsupported,
                "is stored in an old form; `parcgns convert --upgrade` renews it"
            );
            let count = (last - first + 1) as u64;
            let (offsets, len) = match (self.header.element_type.vertex_count(), offsets) {
                (Some(size), _) => (Vec::new(), volume(&[count, size as u64])?),
                (None, Some(offsets)) => {
                    let offsets = offsets.window(data_type, count + 1, None)?.numbers()?;
                    given_span(&offsets).map(|span| (offsets, span.end - span.start))?
                }
                (None, None) => return Err(super::elements::not_fixed(self.header.element_type)),
            };
            Ok(Piece::Elements {
                first,
                offsets,
                values: values.window(data_type, len, None)?.numbers()?,
            })
        };
        let piece = piece().map_err(|error| self.at.locate(error))?;
        file.pieces.borrow_mut().entry(path).or_default().push(piece);
        Ok(())
    }

    /// Marks a new section of elements that differ in size as having none so far.
    pub fn mark_blank(&self) {
        if !self.is_fixed() && !self.at.file.parallel {
            self.at.file.pieces.borrow_mut().insert(self.at.path(), vec![Piece::Blank]);
        }
    }

    fn splice_in(&self, pieces: &[Piece]) -> Result<()> {
        let (header, array) = (&self.header, self.connectivity()?);
        let old = if matches!(pieces[0], Piece::Blank) {
            Piece::Blank
        } else {
            let offsets =
                if self.is_fixed() { Vec::new() } else { self.stretch(self.all(), true)?.offsets };
            Piece::Elements { first: header.first, offsets, values: array.values()? }
        };
        let size = header.element_type.vertex_count();
        let numbered =
            || std::iter::once(&old).chain(pieces).flat_map(|piece| piece.elements(size));
        let (first, last) = numbered()
            .fold((header.first, self.last()), |(first, last), (number, _)| {
                (first.min(number), last.max(number))
            });

        let mut latest: Vec<Option<&[i64]>> = Vec::new();
        crate::values::reserve(&mut latest, (last - first + 1) as u64)?;
        latest.resize((last - first + 1) as usize, None);
        numbered().for_each(|(number, element)| latest[(number - first) as usize] = Some(element));
        let filler = match size {
            None if header.element_type == ElementType::Mixed => {
                vec![ElementType::Node.code().into(), 0]
            }
            _ => vec![0; size.unwrap_or(2)],
        };
        let (mut offsets, mut values) = (vec![0], Vec::<i64>::new());
        for element in &latest {
            values.extend(element.unwrap_or(&filler));
            offsets.extend(size.is_none().then_some(values.len() as i64));
        }

        let stored =
            array.data_type().filter(|_| values.len() <= i32::MAX as usize).unwrap_or(DataType::I8);
        let replace = |name: &str, shape: &[u64], values: &[i64]| {
            self.at.set(New::array(name, ARRAY, stored, shape, Given::of(values)?)?).map(drop)
        };
        replace(CONNECTIVITY, &[values.len() as u64], &values)?;
        if size.is_none() {
            replace(OFFSETS, &[offsets.len() as u64], &offsets)?;
        }
        if latest.len() as u64 == header.len {
            return Ok(());
        }
        for name in ["ParentElements", "ParentElementsPosition", "ParentData"] {
            let Some(parents) = self.at.find(name)? else { continue };
            let (old, len) = (parents.values::<i64>()?, latest.len());
            let columns = old.chunks_exact(header.len.max(1) as usize);
            let mut grown: Vec<i64> = zeroed((columns.len() * len) as u64)?;
            for (grown, column) in grown.chunks_mut(len).zip(columns) {
                grown[(header.first - first) as usize..][..column.len()].copy_from_slice(column);
            }
            replace(name, &[len as u64, (grown.len() / len) as u64], &grown)?;
        }
        self.at.set(range_draft(first, last)?).map(drop)
    }
}

impl Piece {
    /// Each element with its number. `size` is that of all, if it is fixed.
    fn elements(&self, size: Option<usize>) -> impl Iterator<Item = (i64, &[i64])> {
        let (first, offsets, values): (i64, &[i64], &[i64]) = match self {
            Self::Blank => (0, &[], &[]),
            Self::Elements { first, offsets, values } => (*first, offsets, values),
        };
        let listed = offsets
            .windows(2)
            .map(|pair| &values[(pair[0] - offsets[0]) as usize..(pair[1] - offsets[0]) as usize]);
        (first..).zip(size.into_iter().flat_map(|size| values.chunks(size)).chain(listed))
    }
}

impl At<'_> {
    pub fn splice(&self) -> Result<()> {
        let pieces = self.file.pieces.borrow_mut().remove(&self.path());
        let spliced =
            pieces.map_or(Ok(()), |pieces| Elements::as_stored(self.clone())?.splice_in(&pieces));
        spliced.inspect_err(|error| self.file.lose(error))
    }

    pub fn drop_pieces_under(&self, name: &str) {
        let removed = join(&self.path(), name);
        self.file
            .pieces
            .borrow_mut()
            .retain(|path, _| !std::path::Path::new(path).starts_with(&removed));
    }
}

impl NumberedFile {
    pub fn splice_all(&self) -> Result<()> {
        let paths: Vec<String> = self.pieces.borrow().keys().cloned().collect();
        for path in paths {
            let root = self.root()?;
            let section = Elements::as_stored(root.beside(root.child(&path)?))?;
            let given: usize = match &self.pieces.borrow()[&path][..] {
                [Piece::Blank, rest @ ..] => {
                    rest.iter().map(|piece| piece.elements(None).count()).sum()
                }
                _ => usize::MAX,
            };
            if (given as u64) < section.header.len {
                warn(section.at.locate(error!(
                    InvalidArgument,
                    "was given only {given} of its {} elements", section.header.len
                )));
            }
            section.at.splice()?;
        }
        Ok(())
    }
}
