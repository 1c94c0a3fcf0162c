//! Element sections and their parents.

use super::prelude::*;
use crate::capi::codes::Unchecked;
use crate::capi::elements::{Elements, NewSection, given_span};
use crate::capi::library::is_independent;
use crate::sids::ElementType;

const SECTION: &str = "Elements_t";
/// Which parent arrays a function moves: `false` for the cells, `true` for their faces.
const BOTH: &[bool] = &[false, true];

fn elements(file: &NumberedFile, base: c_int, zone: c_int, section: c_int) -> Result<Elements<'_>> {
    Elements::of(&file.zone(base, zone)?, section)
}

/// For a partial write, which leaves the parts before it waiting.
fn unspliced(
    file: &NumberedFile,
    base: c_int,
    zone: c_int,
    section: c_int,
) -> Result<Elements<'_>> {
    Elements::as_stored(file.zone(base, zone)?.nth(SECTION, section)?)
}

fn declare(zone: &At<'_>, draft: Draft, number: Output<c_int>) -> Result<()> {
    let section = zone.add(draft)?;
    number.set(section.number()?)?;
    Elements::as_stored(section).map(|elements| elements.mark_blank())
}

fn read(
    elements: &Elements<'_>,
    range: Option<[i64; 2]>,
    values: Output<Size>,
    offsets: Option<Output<Size>>,
    parents: Output<Size>,
) -> Result<()> {
    let wanted =
        range.map_or(Ok(elements.all()), |[first, last]| elements.positions(first, last))?;
    match offsets {
        Some(offsets) => elements.read(wanted.clone(), INDEX, values.cast(), offsets.cast())?,
        None => elements.read_span(elements.fixed_span(&wanted)?, INDEX, values.cast(), true)?,
    }
    if parents.is_null() || !elements.has_parents()? {
        return Ok(());
    }
    elements.read_parents(BOTH, wanted, INDEX, parents.cast(), true)
}

export! {
    Local fn cg_npe(element_type: Unchecked<ElementType>, count: Out<c_int>) {
        count.set(-1)?;
        count.set(element_type?.vertex_count().unwrap_or(0))
    }

    Local fn cg_nsections(file: File, base: c_int, zone: c_int, count: Out<c_int>) {
        count.set(file.zone(base, zone)?.count(SECTION)?)
    }

    Local fn cg_section_read(
        file: File, base: c_int, zone: c_int, section: c_int, name: Out<c_char>,
        element_type: Out<Code<ElementType>>, first: Out<Size>, last: Out<Size>,
        boundary_count: Out<c_int>, has_parents: Out<c_int>,
    ) {
        let elements = elements(&file, base, zone, section)?;
        name.name(&elements.at.name())?;
        element_type.set(elements.header.element_type)?;
        first.set(elements.header.first)?;
        last.set(elements.last())?;
        boundary_count.set(elements.at.values::<i64>()?.get(1).copied().unwrap_or(0))?;
        has_parents.set(elements.has_parents()?)
    }

    Local fn cg_ElementDataSize(
        file: File, base: c_int, zone: c_int, section: c_int, size: Out<Size>,
    ) {
        let elements = elements(&file, base, zone, section)?;
        size.set(elements.size(elements.all())?)
    }

    Local fn cg_ElementPartialSize(
        file: File, base: c_int, zone: c_int, section: c_int, first: Size, last: Size,
        size: Out<Size>,
    ) {
        let elements = elements(&file, base, zone, section)?;
        size.set(elements.size(elements.positions(first, last)?)?)
    }

    Local fn cg_elements_read(
        file: File, base: c_int, zone: c_int, section: c_int, values: Room<Size>,
        parents: Room<Size>,
    ) {
        read(&elements(&file, base, zone, section)?, None, values, None, parents)
    }

    Local fn cg_poly_elements_read(
        file: File, base: c_int, zone: c_int, section: c_int, values: Room<Size>,
        offsets: Room<Size>, parents: Room<Size>,
    ) {
        read(&elements(&file, base, zone, section)?, None, values, Some(offsets), parents)
    }

    Local fn cg_elements_partial_read(
        file: File, base: c_int, zone: c_int, section: c_int, first: Size, last: Size,
        values: Room<Size>, parents: Room<Size>,
    ) {
        read(&elements(&file, base, zone, section)?, Some([first, last]), values, None, parents)
    }

    Local fn cg_poly_elements_partial_read(
        file: File, base: c_int, zone: c_int, section: c_int, first: Size, last: Size,
        values: Room<Size>, offsets: Room<Size>, parents: Room<Size>,
    ) {
        read(
            &elements(&file, base, zone, section)?,
            Some([first, last]),
            values,
            Some(offsets),
            parents,
        )
    }

    Local fn cg_elements_general_read(
        file: File, base: c_int, zone: c_int, section: c_int, first: Size, last: Size,
        memory_type: Code<DataType>, values: Buffer,
    ) {
        let elements = elements(&file, base, zone, section)?;
        elements.read_span(
            elements.fixed_span(&elements.positions(first, last)?)?,
            memory_type,
            values,
            true,
        )
    }

    Local fn cg_poly_elements_general_read(
        file: File, base: c_int, zone: c_int, section: c_int, first: Size, last: Size,
        memory_type: Code<DataType>, values: Buffer, offsets: Buffer,
    ) {
        let elements = elements(&file, base, zone, section)?;
        elements.read(elements.positions(first, last)?, memory_type, values, offsets)
    }

    Local fn cg_parent_elements_general_read(
        file: File, base: c_int, zone: c_int, section: c_int, first: Size, last: Size,
        memory_type: Code<DataType>, cells: Buffer,
    ) {
        let elements = elements(&file, base, zone, section)?;
        elements.read_parents(&[false], elements.positions(first, last)?, memory_type, cells, true)
    }

    Local fn cg_parent_elements_position_general_read(
        file: File, base: c_int, zone: c_int, section: c_int, first: Size, last: Size,
        memory_type: Code<DataType>, faces: Buffer,
    ) {
        let elements = elements(&file, base, zone, section)?;
        elements.read_parents(&[true], elements.positions(first, last)?, memory_type, faces, true)
    }

    Change fn cg_section_write(
        file: File, base: c_int, zone: c_int, name: Name, element_type: Code<ElementType>,
        first: Size, last: Size, boundary_count: c_int, values: In<Size>, section: Out<c_int>,
    ) {
        let zone = file.zone(base, zone)?;
        let new = NewSection::under(&zone, &name, element_type, [first, last], boundary_count)?;
        zone.add_numbered(new.filled(values.cast(), None)?, section)
    }

    Change fn cg_poly_section_write(
        file: File, base: c_int, zone: c_int, name: Name, element_type: Code<ElementType>,
        first: Size, last: Size, boundary_count: c_int, values: In<Size>, offsets: In<Size>,
        section: Out<c_int>,
    ) {
        let zone = file.zone(base, zone)?;
        let new = NewSection::under(&zone, &name, element_type, [first, last], boundary_count)?;
        zone.add_numbered(new.filled(values.cast(), Some(offsets.cast()))?, section)
    }

    Change fn cg_section_general_write(
        file: File, base: c_int, zone: c_int, name: Name, element_type: Code<ElementType>,
        data_type: Code<DataType>, first: Size, last: Size, size: Size, boundary_count: c_int,
        section: Out<c_int>,
    ) {
        let zone = file.zone(base, zone)?;
        let new = NewSection::under(&zone, &name, element_type, [first, last], boundary_count)?;
        declare(&zone, new.declared(data_type, size)?, section)
    }

    Change fn cg_section_initialize(file: File, base: c_int, zone: c_int, section: c_int) {
        unspliced(&file, base, zone, section).map(|elements| elements.mark_blank())
    }

    Change fn cg_section_partial_write(
        file: File, base: c_int, zone: c_int, name: Name, element_type: Code<ElementType>,
        first: Size, last: Size, boundary_count: c_int, section: Out<c_int>,
    ) {
        let zone = file.zone(base, zone)?;
        let new = NewSection::under(&zone, &name, element_type, [first, last], boundary_count)?;
        declare(&zone, new.declared(INDEX, last - first + 1)?, section)
    }

    Change fn cg_elements_partial_write(
        file: File, base: c_int, zone: c_int, section: c_int, first: Size, last: Size,
        values: In<Size>,
    ) {
        unspliced(&file, base, zone, section)?.write_part([first, last], INDEX, values.cast(), None)
    }

    Change fn cg_elements_general_write(
        file: File, base: c_int, zone: c_int, section: c_int, first: Size, last: Size,
        memory_type: Code<DataType>, values: Data,
    ) {
        unspliced(&file, base, zone, section)?.write_part([first, last], memory_type, values, None)
    }

    Change fn cg_poly_elements_partial_write(
        file: File, base: c_int, zone: c_int, section: c_int, first: Size, last: Size,
        values: In<Size>, offsets: In<Size>,
    ) {
        unspliced(&file, base, zone, section)?.write_part(
            [first, last],
            INDEX,
            values.cast(),
            Some(offsets.cast()),
        )
    }

    Change fn cg_poly_elements_general_write(
        file: File, base: c_int, zone: c_int, section: c_int, first: Size, last: Size,
        memory_type: Code<DataType>, values: Data, offsets: Data,
    ) {
        unspliced(&file, base, zone, section)?.write_part(
            [first, last],
            memory_type,
            values,
            Some(offsets),
        )
    }

    Change fn cg_parent_data_write(
        file: File, base: c_int, zone: c_int, section: c_int, parents: In<Size>,
    ) {
        let elements = elements(&file, base, zone, section)?;
        parents.bytes(INDEX, elements.header.len.saturating_mul(4))?;
        // Every rank has the whole value, so one is enough.
        elements.write_parents(
            BOTH,
            if file.team(false).is_root() { elements.all() } else { 0..0 },
            parents.cast(),
        )
    }

    Change fn cg_parent_data_partial_write(
        file: File, base: c_int, zone: c_int, section: c_int, first: Size, last: Size,
        parents: In<Size>,
    ) {
        let elements = elements(&file, base, zone, section)?;
        elements.write_parents(BOTH, elements.positions(first, last)?, parents.cast())
    }

    Change fn cgp_section_write(
        file: File, base: c_int, zone: c_int, name: Name, element_type: Code<ElementType>,
        first: Size, last: Size, boundary_count: c_int, section: Out<c_int>,
    ) {
        let zone = file.zone(base, zone)?;
        element_type
            .vertex_count()
            .ok_or_else(|| crate::capi::elements::not_fixed(element_type))?;
        let new = NewSection::under(&zone, &name, element_type, [first, last], boundary_count)?;
        zone.add_numbered(new.declared(INDEX, 0)?, section)
    }

    Change fn cgp_poly_section_write(
        file: File, base: c_int, zone: c_int, name: Name, element_type: Code<ElementType>,
        first: Size, last: Size, size: Size, boundary_count: c_int, section: Out<c_int>,
    ) {
        let zone = file.zone(base, zone)?;
        let new = NewSection::under(&zone, &name, element_type, [first, last], boundary_count)?;
        zone.add_numbered(new.declared(INDEX, size)?, section)
    }

    Read fn cgp_elements_read_data(
        file: File, base: c_int, zone: c_int, section: c_int, first: Size, last: Size,
        values: Room<Size>,
    ) {
        let elements = elements(&file, base, zone, section)?;
        let span = elements.fixed_span(&elements.share(first, last, values.is_null())?)?;
        elements.read_span(span, INDEX, values.cast(), is_independent())
    }

    Write fn cgp_elements_write_data(
        file: File, base: c_int, zone: c_int, section: c_int, first: Size, last: Size,
        values: In<Size>,
    ) {
        let elements = elements(&file, base, zone, section)?;
        elements.write_fixed(
            elements.share(first, last, values.is_null())?,
            INDEX,
            values.cast(),
            is_independent(),
        )
    }

    Write fn cgp_poly_elements_write_data(
        file: File, base: c_int, zone: c_int, section: c_int, first: Size, last: Size,
        values: In<Size>, offsets: In<Size>,
    ) {
        let elements = elements(&file, base, zone, section)?;
        elements.write_placed(
            elements.share(first, last, offsets.is_null())?,
            values.cast(),
            offsets.cast(),
            is_independent(),
        )
    }

    Read fn cgp_poly_elements_read_data_offsets(
        file: File, base: c_int, zone: c_int, section: c_int, first: Size, last: Size,
        offsets: Room<Size>,
    ) {
        let elements = elements(&file, base, zone, section)?;
        ensure!(
            !elements.is_fixed(),
            InvalidArgument,
            "{} has elements of one size, and so no offsets",
            elements.at.path()
        );
        let stretch =
            elements.stretch(elements.share(first, last, offsets.is_null())?, is_independent())?;
        if offsets.is_null() { Ok(()) } else { offsets.convert(INDEX, &stretch.offsets) }
    }

    Read fn cgp_poly_elements_read_data_elements(
        file: File, base: c_int, zone: c_int, section: c_int, first: Size, last: Size,
        offsets: In<Size>, values: Room<Size>,
    ) {
        let elements = elements(&file, base, zone, section)?;
        ensure!(
            !elements.is_fixed(),
            InvalidArgument,
            "{} has elements of one size, and so no offsets",
            elements.at.path()
        );
        let wanted = elements.share(first, last, offsets.is_null() || values.is_null())?;
        let span = if wanted.is_empty() {
            0..0
        } else {
            given_span(&offsets.window(INDEX, wanted.end - wanted.start + 1, None)?.numbers()?)?
        };
        if elements.header.has_offsets {
            return elements.read_span(span, INDEX, values.cast(), is_independent());
        }
        let stretch = elements.stretch(wanted, is_independent())?;
        ensure!(
            span.is_empty() && stretch.span().is_empty() || span == stretch.span(),
            InvalidArgument,
            "the offsets are not those of the elements {first} to {last}"
        );
        elements.read_stretch(&stretch, INDEX, values.cast(), is_independent())
    }

    Change fn cgp_parent_data_write(
        file: File, base: c_int, zone: c_int, section: c_int, first: Size, last: Size,
        parents: In<Size>,
    ) {
        let elements = elements(&file, base, zone, section)?;
        elements.write_parents(
            BOTH,
            elements.share(first, last, parents.is_null())?,
            parents.cast(),
        )
    }

    Change fn cgp_parentelements_write_data(
        file: File, base: c_int, zone: c_int, section: c_int, first: Size, last: Size,
        cells: Room<Size>,
    ) {
        let elements = elements(&file, base, zone, section)?;
        elements.write_parents(
            &[false],
            elements.share(first, last, cells.is_null())?,
            cells.as_input().cast(),
        )
    }

    Read fn cgp_parentelements_read_data(
        file: File, base: c_int, zone: c_int, section: c_int, first: Size, last: Size,
        cells: Room<Size>,
    ) {
        let elements = elements(&file, base, zone, section)?;
        elements.read_parents(
            &[false],
            elements.share(first, last, cells.is_null())?,
            INDEX,
            cells.cast(),
            is_independent(),
        )
    }
}
