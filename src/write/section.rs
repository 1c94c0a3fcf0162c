//! Element sections, in the layout that the file's version promises.

use std::ops::Range;

use ndarray::{ArrayView, Dimension};

use super::{Connectivity, Writable};
use crate::error::{Result, ensure};
use crate::file::LastElement;
use crate::plan::{Selection, volume};
use crate::read::{Handle, Section, Zone};
use crate::sids::section::{NewSection, Parents, connectivity_len};
use crate::sids::{Caller, ElementType, Label, SectionHeader, View};
use crate::values::Integer;

/// Where one rank's elements go in a section's arrays.
struct Placement {
    connectivity: Range<u64>,
    offsets: Range<u64>,
}

/// A section's elements are numbered after those that the zone has already.
impl<'a> Writable<Zone<'a>> {
    /// Creates a section, in which each rank's elements follow those of the lower ranks. Collective.
    ///
    /// ```no_run
    /// # use parcgns::*;
    /// # fn example(zone: &Writable<Zone<'_>>, vertices: &[i64]) -> Result<()> {
    /// let cells = zone.write_section("Cells", Connectivity::fixed(ElementType::Tetra4, vertices))?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// [`AlreadyExists`](crate::ErrorKind::AlreadyExists) if the name is taken, and
    /// [`InvalidArgument`](crate::ErrorKind::InvalidArgument) if CGNS does not allow the name, if
    /// the zone is structured, if no rank has elements, or if the vertices do not make whole
    /// elements. [`Unsupported`](crate::ErrorKind::Unsupported) if a modified file's version has no
    /// such type.
    pub fn write_section<I: Integer>(
        &self,
        name: &str,
        elements: Connectivity<'_, I>,
    ) -> Result<Writable<Section<'a>>> {
        let verb = format!("write the {} section {name:?} into", elements.section_type);
        let (start, [count, vertices]) =
            self.add_up(&verb, elements.counts(self.format_version()))?;
        let section = self.declare_section::<I>(name, elements.section_type, count, vertices)?;
        section.store(Ok(start), &elements).map(|()| section)
    }

    /// Creates a section to fill afterwards, of `count` elements with `vertices` vertex numbers in all.
    /// Collective.
    ///
    /// ```no_run
    /// # use parcgns::*;
    /// # fn example(zone: &Writable<Zone<'_>>, first: u64, vertices: &[i64]) -> Result<()> {
    /// let cells = zone.declare_section::<i64>("Cells", ElementType::Hexa8, 1000, 8 * 1000)?;
    /// cells.write_at(first, 8 * first, Connectivity::fixed(ElementType::Hexa8, vertices))?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// Those of [`write_section`](Self::write_section).
    pub fn declare_section<I: Integer>(
        &self,
        name: &str,
        element_type: ElementType,
        count: u64,
        vertices: u64,
    ) -> Result<Writable<Section<'a>>> {
        let draft = || {
            let before = self.open_file.last_element(self.id, |mut last: LastElement| {
                for section in self.labelled_after(Label::Elements, last.sections) {
                    last.number = SectionHeader::of(&section?)?.last().max(last.number);
                    last.sections += 1;
                }
                Ok(last)
            })?;
            let last = volume(&[count.saturating_add(before as u64)])? as i64;
            let section =
                NewSection { name, element_type, numbers: before + 1..=last, boundary_count: 0 };
            let values = connectivity_len(self.format_version(), element_type, count, vertices);
            section.draft(self.node(), I::TYPE, values, Caller::Rust)
        };
        self.add(draft()).and_then(Section::new).map(Writable::of)
    }
}

impl Writable<Section<'_>> {
    /// Fills a declared section: each rank's elements follow those of the lower ranks. Collective.
    pub fn write<I: Integer>(&self, elements: Connectivity<'_, I>) -> Result<()> {
        let (start, [count, _]) =
            self.add_up("write the elements of", elements.counts(self.format_version()))?;
        let whole = || {
            ensure!(
                count == self.len(),
                InvalidArgument,
                "needs {} elements, but the ranks together gave {count}",
                self.len()
            );
            Ok(start)
        };
        self.store(whole(), &elements)
    }

    /// Writes elements that come after `elements_before` others with `vertices_before` vertex numbers.
    /// Collective.
    ///
    /// # Errors
    ///
    /// [`InvalidArgument`](crate::ErrorKind::InvalidArgument) if the elements are of another type,
    /// or do not fit that place in the section.
    pub fn write_at<I: Integer>(
        &self,
        elements_before: u64,
        vertices_before: u64,
        elements: Connectivity<'_, I>,
    ) -> Result<()> {
        self.team().agree(&self.call("write some elements of"), Ok(()))?;
        self.store(Ok([elements_before, vertices_before]), &elements)
    }

    /// Writes the two cells beside each of this rank's faces, and which face of them it is: `[n, 2]`.
    /// Collective.
    pub fn write_parents<'b, I: Integer, D: Dimension>(
        &self,
        cells: impl Into<ArrayView<'b, I, D>>,
        faces: impl Into<ArrayView<'b, I, D>>,
    ) -> Result<()> {
        self.declare_parents::<I>()?;
        if let Some(array) = self.parents()? {
            Writable::of(array).write(cells)?;
        }
        if let Some(array) = self.parent_faces()? {
            Writable::of(array).write(faces)?;
        }
        Ok(())
    }

    /// Declares the parent arrays, to fill afterwards through [`Writer::edit`](crate::Writer::edit).
    /// Collective.
    pub fn declare_parents<I: Integer>(&self) -> Result<()> {
        let drafts = Parents::BOTH.map(|which| which.draft(I::TYPE, self.len()));
        self.open_or_add_all(Ok(drafts.into())).map(drop)
    }

    /// `before` counts the elements before this rank's, and their vertex numbers. Collective.
    fn store<I: Integer>(
        &self,
        before: Result<[u64; 2]>,
        elements: &Connectivity<'_, I>,
    ) -> Result<()> {
        let header = &self.header;
        // These depend on the tree alone, so they fail on all ranks or on none.
        let connectivity = header.connectivity(self.node())?;
        let offsets = header.has_offsets.then(|| header.offsets(self.node())).transpose()?;
        let placement = match before
            .and_then(|before| self.place(before, elements, View::len(&connectivity)))
        {
            Ok(placement) => placement,
            Err(error) => return self.open_file.write(self.mode, Err(self.locate(error))),
        };
        let mut packed = elements.packed(header.packing);
        let mut ends =
            elements.offsets(header.packing, placement.connectivity.start, placement.offsets.start);
        let selection = Selection::range(&connectivity.shape(), placement.connectivity);
        let mut writes = vec![self.planned(connectivity.id, selection, &mut *packed)];
        if let Some(offsets) = offsets {
            let selection = Selection::range(&offsets.shape(), placement.offsets);
            writes.push(self.planned(offsets.id, selection, &mut ends));
        }
        self.open_file.write(self.mode, writes.into_iter().collect())
    }

    /// Checks that the elements fit into a connectivity of `len` values. Local.
    fn place<I: Integer>(
        &self,
        [first, vertices_before]: [u64; 2],
        elements: &Connectivity<'_, I>,
        len: u64,
    ) -> Result<Placement> {
        let own_type = self.element_type();
        let given_type = elements.section_type;
        ensure!(
            given_type == own_type,
            InvalidArgument,
            "holds {own_type} elements, but was given {given_type}"
        );
        let [count, vertices] = elements.counts(self.format_version())?;
        if count == 0 {
            return Ok(Placement { connectivity: 0..0, offsets: 0..0 });
        }
        let head = self.header.packing.head_len();
        let end = first.saturating_add(count);
        let start = vertices_before.saturating_add(first.saturating_mul(head));
        let span = start..start.saturating_add(vertices + count * head);
        let starts_well = match own_type.vertex_count() {
            Some(size) => first.checked_mul(size as u64) == Some(start),
            None => first > 0 || start == 0,
        };
        let ends_well =
            if end < self.len() { span.end <= len } else { end == self.len() && span.end == len };
        ensure!(
            starts_well && ends_well,
            InvalidArgument,
            "has {} elements in {len} values, so the elements {first}..{end} cannot be the values {span:?}",
            self.len()
        );
        // An element's first offset is the last of the one before, so only element 0 writes it.
        Ok(Placement { connectivity: span, offsets: first + u64::from(first > 0)..end + 1 })
    }
}
