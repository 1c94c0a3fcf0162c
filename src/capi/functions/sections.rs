//! Element sections and their parents.

use super::prelude::*;
use crate::capi::elements::{FileSection, declared, filled, not_fixed, span_of};
use crate::capi::settings::transfer_mode;
use crate::file::TransferMode::Independent;
use crate::sids::ElementType;
use crate::sids::section::{NewSection, Parents};
use crate::tree::Draft;

fn elements(
    file: &NumberedFile,
    base: c_int,
    zone: c_int,
    section: c_int,
) -> Result<FileSection<'_>> {
    FileSection::of(&file.zone(base, zone)?, section)
}

/// For a partial write, which leaves the parts before it waiting.
fn unspliced(
    file: &NumberedFile,
    base: c_int,
    zone: c_int,
    section: c_int,
) -> Result<FileSection<'_>> {
    FileSection::as_stored(file.zone(base, zone)?.nth(Label::Elements, section)?)
}

/// Adds a section that partial writes will fill.
fn add_blank(zone: &FileNode<'_>, draft: Result<Draft>, number: Output<c_int>) -> Result<()> {
    let section = zone.add(draft)?;
    number.set(section.number()?)?;
    FileSection::as_stored(section)?.mark_blank();
    Ok(())
}

/// Reads on this rank alone. Only the functions with `poly` in their names have `offsets`.
fn read(
    elements: &FileSection<'_>,
    wanted: std::ops::Range<u64>,
    values: Output<Size>,
    offsets: Option<Output<Size>>,
    parents: Output<Size>,
) -> Result<()> {
    match offsets {
        Some(offsets) => elements.read(wanted.clone(), INDEX, values.cast(), offsets.cast())?,
        None => elements.read_fixed(&wanted, INDEX, values.cast())?,
    }
    if parents.is_null() || !elements.has_parents()? {
        return Ok(());
    }
    elements.read_parents(&Parents::BOTH, wanted, INDEX, parents.cast(), Independent)
}

export! {
    Local fn cg_npe(element_type: Unchecked<ElementType>, count: Out<c_int>) {
        count.set(-1)?;
        count.set(element_type?.vertex_count().unwrap_or(0))
    }

    Local fn cg_nsections(file: FileNumber, base: c_int, zone: c_int, count: Out<c_int>) {
        count.set(file.zone(base, zone)?.count(Label::Elements)?)
    }

    Local fn cg_section_read(
        file: FileNumber, base: c_int, zone: c_int, section: c_int, name: Out<c_char>,
        element_type: Out<Code<ElementType>>, first: Out<Size>, last: Out<Size>,
        boundary_count: Out<c_int>, has_parents: Out<c_int>,
    ) {
        let elements = elements(&file, base, zone, section)?;
        name.name(&elements.node.name())?;
        element_type.set(elements.header.element_type)?;
        first.set(elements.header.first)?;
        last.set(elements.header.last())?;
        boundary_count.set(elements.node.values::<i64>()?.get(1).copied().unwrap_or(0))?;
        has_parents.set(elements.has_parents()?)
    }

    Local fn cg_ElementDataSize(
        file: FileNumber, base: c_int, zone: c_int, section: c_int, size: Out<Size>,
    ) {
        let elements = elements(&file, base, zone, section)?;
        size.set(elements.size(elements.all())?)
    }

    Local fn cg_ElementPartialSize(
        file: FileNumber, base: c_int, zone: c_int, section: c_int, first: Size, last: Size,
        size: Out<Size>,
    ) {
        let elements = elements(&file, base, zone, section)?;
        size.set(elements.size(elements.positions(first, last)?)?)
    }

    Local fn cg_elements_read(
        file: FileNumber, base: c_int, zone: c_int, section: c_int, values: Ptr<Size>,
        parents: Ptr<Size>,
    ) {
        let elements = elements(&file, base, zone, section)?;
        read(&elements, elements.all(), values, None, parents)
    }

    Local fn cg_poly_elements_read(
        file: FileNumber, base: c_int, zone: c_int, section: c_int, values: Ptr<Size>,
        offsets: Ptr<Size>, parents: Ptr<Size>,
    ) {
        let elements = elements(&file, base, zone, section)?;
        read(&elements, elements.all(), values, Some(offsets), parents)
    }

    Local fn cg_elements_partial_read(
        file: FileNumber, base: c_int, zone: c_int, section: c_int, first: Size, last: Size,
        values: Ptr<Size>, parents: Ptr<Size>,
    ) {
        let elements = elements(&file, base, zone, section)?;
        read(&elements, elements.positions(first, last)?, values, None, parents)
    }

    Local fn cg_poly_elements_partial_read(
        file: FileNumber, base: c_int, zone: c_int, section: c_int, first: Size, last: Size,
        values: Ptr<Size>, offsets: Ptr<Size>, parents: Ptr<Size>,
    ) {
        let elements = elements(&file, base, zone, section)?;
        read(&elements, elements.positions(first, last)?, values, Some(offsets), parents)
    }

    Local fn cg_elements_general_read(
        file: FileNumber, base: c_int, zone: c_int, section: c_int, first: Size, last: Size,
        memory_type: Code<DataType>, values: Buffer,
    ) {
        let elements = elements(&file, base, zone, section)?;
        elements.read_fixed(&elements.positions(first, last)?, memory_type, values)
    }

    Local fn cg_poly_elements_general_read(
        file: FileNumber, base: c_int, zone: c_int, section: c_int, first: Size, last: Size,
        memory_type: Code<DataType>, values: Buffer, offsets: Buffer,
    ) {
        let elements = elements(&file, base, zone, section)?;
        elements.read(elements.positions(first, last)?, memory_type, values, offsets)
    }

    Local fn cg_parent_elements_general_read(
        file: FileNumber, base: c_int, zone: c_int, section: c_int, first: Size, last: Size,
        memory_type: Code<DataType>, cells: Buffer,
    ) {
        let elements = elements(&file, base, zone, section)?;
        elements.read_parents(
            &[Parents::Cells],
            elements.positions(first, last)?,
            memory_type,
            cells,
            Independent,
        )
    }

    Local fn cg_parent_elements_position_general_read(
        file: FileNumber, base: c_int, zone: c_int, section: c_int, first: Size, last: Size,
        memory_type: Code<DataType>, faces: Buffer,
    ) {
        let elements = elements(&file, base, zone, section)?;
        elements.read_parents(
            &[Parents::Faces],
            elements.positions(first, last)?,
            memory_type,
            faces,
            Independent,
        )
    }

    Change fn cg_section_write(
        file: FileNumber, base: c_int, zone: c_int, name: Name, element_type: Code<ElementType>,
        first: Size, last: Size, boundary_count: c_int, values: In<Size>, section: Out<c_int>,
    ) {
        let zone = file.zone(base, zone)?;
        let new = NewSection { name: &name, element_type, numbers: first..=last, boundary_count };
        zone.add_numbered(filled(&zone, &new, values.cast(), None), section)
    }

    Change fn cg_poly_section_write(
        file: FileNumber, base: c_int, zone: c_int, name: Name, element_type: Code<ElementType>,
        first: Size, last: Size, boundary_count: c_int, values: In<Size>, offsets: In<Size>,
        section: Out<c_int>,
    ) {
        let zone = file.zone(base, zone)?;
        let new = NewSection { name: &name, element_type, numbers: first..=last, boundary_count };
        zone.add_numbered(filled(&zone, &new, values.cast(), Some(offsets.cast())), section)
    }

    Change fn cg_section_general_write(
        file: FileNumber, base: c_int, zone: c_int, name: Name, element_type: Code<ElementType>,
        data_type: Code<DataType>, first: Size, last: Size, size: Size, boundary_count: c_int,
        section: Out<c_int>,
    ) {
        let zone = file.zone(base, zone)?;
        let new = NewSection { name: &name, element_type, numbers: first..=last, boundary_count };
        add_blank(&zone, declared(&zone, &new, data_type, size), section)
    }

    Change fn cg_section_initialize(file: FileNumber, base: c_int, zone: c_int, section: c_int) {
        unspliced(&file, base, zone, section).map(|elements| elements.mark_blank())
    }

    Change fn cg_section_partial_write(
        file: FileNumber, base: c_int, zone: c_int, name: Name, element_type: Code<ElementType>,
        first: Size, last: Size, boundary_count: c_int, section: Out<c_int>,
    ) {
        let zone = file.zone(base, zone)?;
        let new = NewSection { name: &name, element_type, numbers: first..=last, boundary_count };
        add_blank(
            &zone,
            declared(&zone, &new, INDEX, last.saturating_sub(first).saturating_add(1)),
            section,
        )
    }

    Change fn cg_elements_partial_write(
        file: FileNumber, base: c_int, zone: c_int, section: c_int, first: Size, last: Size,
        values: In<Size>,
    ) {
        unspliced(&file, base, zone, section)?.write_part(first, last, INDEX, values.cast(), None)
    }

    Change fn cg_elements_general_write(
        file: FileNumber, base: c_int, zone: c_int, section: c_int, first: Size, last: Size,
        memory_type: Code<DataType>, values: Data,
    ) {
        unspliced(&file, base, zone, section)?.write_part(first, last, memory_type, values, None)
    }

    Change fn cg_poly_elements_partial_write(
        file: FileNumber, base: c_int, zone: c_int, section: c_int, first: Size, last: Size,
        values: In<Size>, offsets: In<Size>,
    ) {
        unspliced(&file, base, zone, section)?.write_part(
            first,
            last,
            INDEX,
            values.cast(),
            Some(offsets.cast()),
        )
    }

    Change fn cg_poly_elements_general_write(
        file: FileNumber, base: c_int, zone: c_int, section: c_int, first: Size, last: Size,
        memory_type: Code<DataType>, values: Data, offsets: Data,
    ) {
        unspliced(&file, base, zone, section)?.write_part(
            first,
            last,
            memory_type,
            values,
            Some(offsets),
        )
    }

    Change fn cg_parent_data_write(
        file: FileNumber, base: c_int, zone: c_int, section: c_int, parents: In<Size>,
    ) {
        let elements = elements(&file, base, zone, section)?;
        parents.bytes(INDEX, elements.header.len.saturating_mul(4))?;
        // Every rank has the whole value, so one is enough.
        elements.write_parents(
            &Parents::BOTH,
            if file.team().is_root() { elements.all() } else { 0..0 },
            parents.cast(),
        )
    }

    Change fn cg_parent_data_partial_write(
        file: FileNumber, base: c_int, zone: c_int, section: c_int, first: Size, last: Size,
        parents: In<Size>,
    ) {
        let elements = elements(&file, base, zone, section)?;
        elements.write_parents(&Parents::BOTH, elements.positions(first, last)?, parents.cast())
    }

    Change fn cgp_section_write(
        file: FileNumber, base: c_int, zone: c_int, name: Name, element_type: Code<ElementType>,
        first: Size, last: Size, boundary_count: c_int, section: Out<c_int>,
    ) {
        let zone = file.zone(base, zone)?;
        element_type.vertex_count().ok_or_else(|| zone.locate(not_fixed(element_type)))?;
        let new = NewSection { name: &name, element_type, numbers: first..=last, boundary_count };
        zone.add_numbered(declared(&zone, &new, INDEX, 0), section)
    }

    Change fn cgp_poly_section_write(
        file: FileNumber, base: c_int, zone: c_int, name: Name, element_type: Code<ElementType>,
        first: Size, last: Size, size: Size, boundary_count: c_int, section: Out<c_int>,
    ) {
        let zone = file.zone(base, zone)?;
        let new = NewSection { name: &name, element_type, numbers: first..=last, boundary_count };
        zone.add_numbered(declared(&zone, &new, INDEX, size), section)
    }

    Read fn cgp_elements_read_data(
        file: FileNumber, base: c_int, zone: c_int, section: c_int, first: Size, last: Size,
        values: Ptr<Size>,
    ) {
        let elements = elements(&file, base, zone, section)?;
        let span = elements.fixed_span(&elements.share(first, last, values.as_input())?)?;
        elements.read_span(span, INDEX, values.cast(), transfer_mode())
    }

    Write fn cgp_elements_write_data(
        file: FileNumber, base: c_int, zone: c_int, section: c_int, first: Size, last: Size,
        values: In<Size>,
    ) {
        let elements = elements(&file, base, zone, section)?;
        elements.write_fixed(
            elements.share(first, last, values)?,
            INDEX,
            values.cast(),
            transfer_mode(),
        )
    }

    Write fn cgp_poly_elements_write_data(
        file: FileNumber, base: c_int, zone: c_int, section: c_int, first: Size, last: Size,
        values: In<Size>, offsets: In<Size>,
    ) {
        let elements = elements(&file, base, zone, section)?;
        elements.write_with_offsets(
            elements.share(first, last, offsets)?,
            values.cast(),
            offsets.cast(),
            transfer_mode(),
        )
    }

    Read fn cgp_poly_elements_read_data_offsets(
        file: FileNumber, base: c_int, zone: c_int, section: c_int, first: Size, last: Size,
        offsets: Ptr<Size>,
    ) {
        let elements = elements(&file, base, zone, section)?;
        elements.check_not_fixed()?;
        let found =
            elements.offsets(elements.share(first, last, offsets.as_input())?, transfer_mode())?;
        if offsets.is_null() { Ok(()) } else { offsets.convert(INDEX, &found.offsets) }
    }

    Read fn cgp_poly_elements_read_data_elements(
        file: FileNumber, base: c_int, zone: c_int, section: c_int, first: Size, last: Size,
        offsets: In<Size>, values: Ptr<Size>,
    ) {
        let elements = elements(&file, base, zone, section)?;
        elements.check_not_fixed()?;
        let wanted = if values.is_null() { 0..0 } else { elements.share(first, last, offsets)? };
        let span = if wanted.is_empty() {
            0..0
        } else {
            span_of(&offsets.buffer(INDEX, wanted.end - wanted.start + 1)?.to_vec()?)?
        };
        if elements.header.has_offsets {
            return elements.read_span(span, INDEX, values.cast(), transfer_mode());
        }
        let found = elements.offsets(wanted, transfer_mode())?;
        ensure!(
            span.is_empty() && found.span().is_empty() || span == found.span(),
            InvalidArgument,
            "the offsets are not those of the elements {first} to {last}"
        );
        elements.read_at(&found, INDEX, values.cast(), transfer_mode())
    }

    Change fn cgp_parent_data_write(
        file: FileNumber, base: c_int, zone: c_int, section: c_int, first: Size, last: Size,
        parents: In<Size>,
    ) {
        let elements = elements(&file, base, zone, section)?;
        elements.write_parents(
            &Parents::BOTH,
            elements.share(first, last, parents)?,
            parents.cast(),
        )
    }

    Change fn cgp_parentelements_write_data(
        file: FileNumber, base: c_int, zone: c_int, section: c_int, first: Size, last: Size,
        cells: Ptr<Size>,
    ) {
        let elements = elements(&file, base, zone, section)?;
        elements.write_parents(
            &[Parents::Cells],
            elements.share(first, last, cells.as_input())?,
            cells.as_input().cast(),
        )
    }

    Read fn cgp_parentelements_read_data(
        file: FileNumber, base: c_int, zone: c_int, section: c_int, first: Size, last: Size,
        cells: Ptr<Size>,
    ) {
        let elements = elements(&file, base, zone, section)?;
        elements.read_parents(
            &[Parents::Cells],
            elements.share(first, last, cells.as_input())?,
            INDEX,
            cells.cast(),
            transfer_mode(),
        )
    }
}
