//! Element sections, in the layout that the file's stamp promises.

use ndarray::{ArrayView, Dimension};

use super::{Connectivity, Writable};
use crate::error::{Result, ensure, error};
use crate::plan::{Selection, volume};
use crate::read::{Section, Zone};
use crate::sids::{Dialect, ElementType, Packing, View, ZoneKind};
use crate::tree::{Content, Draft};
use crate::values::{DataType, Integer, Source};

/// The arrays of a section of `count` elements that have `vertices` vertex numbers in all.
pub(crate) fn array_drafts(
    dialect: Dialect,
    element_type: ElementType,
    stored: DataType,
    [count, vertices]: [u64; 2],
) -> Result<Vec<Draft>> {
    let has_offsets = element_type.vertex_count().is_none() && dialect.promises_offsets();
    let has_heads = element_type == ElementType::Mixed
        || (element_type.vertex_count().is_none() && !has_offsets);
    let len = volume(&[vertices.saturating_add(if has_heads { count } else { 0 })])?;
    let offset_type = if len > i32::MAX as u64 { DataType::I8 } else { stored };
    let offsets = has_offsets.then(|| {
        Draft::array(
            "ElementStartOffset",
            Content::Declared(offset_type, vec![count.saturating_add(1)]),
        )
    });
    Ok(offsets
        .into_iter()
        .chain([Draft::array("ElementConnectivity", Content::Declared(stored, vec![len]))])
        .collect())
}

/// A section's elements are numbered after those that the zone has already. All are collective.
impl<'a> Writable<Zone<'a>> {
    /// Creates a section, in which each rank's elements follow those of the lower ranks. Collective.
    pub fn write_section<I: Integer>(
        &self,
        name: &str,
        elements: Connectivity<'_, I>,
    ) -> Result<Writable<Section<'a>>> {
        let verb = format!("write the {} section {name:?} into", elements.section_type);
        let (start, [count, vertices]) =
            self.add_up(&verb, elements.counts(Dialect(self.stamp())))?;
        let section = self.declare_section::<I>(name, elements.section_type, count, vertices)?;
        section.store(Ok(start), &elements).map(|()| section)
    }

    /// Creates a section to fill afterwards, of `count` elements with `vertices` vertex numbers in all.
    /// Collective.
    pub fn declare_section<I: Integer>(
        &self,
        name: &str,
        element_type: ElementType,
        count: u64,
        vertices: u64,
    ) -> Result<Writable<Section<'a>>> {
        let draft = || {
            ensure!(
                self.kind() == ZoneKind::Unstructured,
                InvalidArgument,
                "is structured, so it has no sections"
            );
            let fits = element_type
                .vertex_count()
                .is_none_or(|size| count.checked_mul(size as u64) == Some(vertices));
            ensure!(
                fits,
                InvalidArgument,
                "cannot have {count} {element_type} elements with {vertices} vertex numbers in all"
            );
            let dialect = Dialect(self.stamp());
            let no_code = || {
                error!(
                    Unsupported,
                    "is in a file whose stamp has no code for {element_type}; `parcgns convert --upgrade` renews it"
                )
            };
            let code = dialect.code(element_type).ok_or_else(no_code)?;
            let before = self.sections().try_fold(0, |last, section| {
                section.map(|section| last.max(*section.numbers().end()))
            })?;
            let last = volume(&[count.saturating_add(before as u64)])? as i64;
            let range = Draft::new(
                "ElementRange",
                "IndexRange_t",
                Content::list(&[before.saturating_add(1), last]),
            );
            Ok(Draft::new(name, "Elements_t", Content::list(&[code, 0]))
                .with([range])
                .with(array_drafts(dialect, element_type, I::TYPE, [count, vertices])?))
        };
        self.add(draft()).and_then(Section::new).map(Writable)
    }
}

/// All are collective.
impl Writable<Section<'_>> {
    /// Fills a declared section: each rank's elements follow those of the lower ranks. Collective.
    pub fn write<I: Integer>(&self, elements: Connectivity<'_, I>) -> Result<()> {
        let (start, [count, _]) =
            self.add_up("write the elements of", elements.counts(Dialect(self.stamp())))?;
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
        let arrays = [(self.parents()?, cells.into()), (self.parent_faces()?, faces.into())];
        arrays.into_iter().try_for_each(|(array, values)| {
            array.map_or(Ok(()), |array| Writable(array).write(values))
        })
    }

    /// Declares the parent arrays, to fill afterwards through [`Writer::edit`](crate::Writer::edit).
    /// Collective.
    pub fn declare_parents<I: Integer>(&self) -> Result<()> {
        let draft =
            |name: &str| Draft::array(name, Content::Declared(I::TYPE, vec![self.len(), 2]));
        self.open_or_add_all(Ok(["ParentElements", "ParentElementsPosition"].map(draft).into()))
            .map(drop)
    }

    fn store<I: Integer>(
        &self,
        before: Result<[u64; 2]>,
        elements: &Connectivity<'_, I>,
    ) -> Result<()> {
        let (header, node) = (&self.header, &*self.0);
        let (connectivity, offsets) = (
            header.connectivity(node)?,
            header.has_offsets.then(|| header.offsets(node)).transpose()?,
        );
        let head = u64::from(header.packing != Packing::Bare);
        let spans = before.and_then(|[first, vertices_before]| {
            let (given, own) = (elements.section_type, header.element_type);
            ensure!(given == own, InvalidArgument, "holds {own} elements, but was given {given}");
            let [count, vertices] = elements.counts(Dialect(self.stamp()))?;
            let (end, len) = (first.saturating_add(count), View::len(&connectivity));
            let start = vertices_before.saturating_add(first.saturating_mul(head));
            let span = start..start.saturating_add(vertices + count * head);
            let inside = end <= self.len() && span.end <= len && (end < self.len() || span.end == len) && (first > 0 || start == 0);
            let in_step = own.vertex_count().is_none_or(|size| first.checked_mul(size as u64) == Some(start));
            ensure!(
                count == 0 || (inside && in_step),
                InvalidArgument,
                "has {} elements in {len} values, so the elements {first}..{end} cannot be the values {span:?}",
                self.len()
            );
            Ok(if count == 0 { (0..0, 0..0) } else { (span, first + u64::from(first > 0)..end + 1) })
        });
        let mut sources = spans.map(|(span, ends)| {
            let sources = (
                elements.packed(header.packing),
                elements.ends(header.packing, span.start, ends.start == 0),
            );
            (sources, span, ends)
        });
        let writes = sources.as_mut().map_err(|error| self.locate(error.clone())).and_then(
            |((packed, ends), span, end_span)| {
                let arrays = [
                    (Some(&connectivity), span, &mut **packed),
                    (offsets.as_ref(), end_span, ends as &mut dyn Source),
                ];
                let present = arrays
                    .into_iter()
                    .filter_map(|(array, span, source)| Some((array?, span, source)));
                present
                    .map(|(array, span, source)| {
                        self.planned(
                            array.id,
                            Selection::range(&array.shape(), span.clone()),
                            source,
                        )
                    })
                    .collect()
            },
        );
        self.open_file.write(self.independent, writes)
    }
}
