//! Units, data classes, exponents and conversion factors at the position.

use super::prelude::*;
use crate::sids::units::{
    self, ALL_UNITS, Amount, Angle, BASIC_UNITS, Current, DataClass, Exponents, Intensity, Length,
    Mass, Temperature, Time, Units,
};

fn units_at<'f>(node: &FileNode<'f>) -> Result<FileNode<'f>> {
    node.needed_here(Label::DimensionalUnits)
}

fn exponents_at<'f>(node: &FileNode<'f>) -> Result<FileNode<'f>> {
    node.needed_here(Label::DimensionalExponents)
}

fn conversion_at<'f>(node: &FileNode<'f>) -> Result<FileNode<'f>> {
    node.needed_here(Label::DataConversion)
}

fn write_exponents(
    node: &FileNode<'_>,
    stored: DataType,
    powers: Input<Void>,
    count: usize,
) -> Result<()> {
    let powers = powers.reals(stored, count as u64);
    node.add_only(powers.and_then(|powers| units::exponents_draft(stored, &powers)))
}

/// Gives reals in the type that `stored` has.
fn give(stored: &FileNode<'_>, reals: &[f64], values: Output<Void>) -> Result<()> {
    let data_type = stored
        .data_type()
        .filter(|stored| stored.is_real())
        .ok_or_else(|| stored.invalid("does not hold reals"))?;
    values.convert(data_type, reals)
}

export! {
    Local fn cg_dataclass_read(data_class: Out<Code<DataClass>>) at node {
        let stated = node.needed_here(Label::DataClass)?.word::<DataClass>()?;
        data_class.set(stated)?;
        // libcgns cannot tell that class from none.
        if stated == DataClass::Null { Err(node.lacks("DataClass_t other than Null")) } else { Ok(()) }
    }

    Change fn cg_dataclass_write(data_class: Code<DataClass>) at node {
        node.add_only(data_class.draft())
    }

    Local fn cg_nunits(count: Out<c_int>) at node {
        count.set(0)?;
        count.set(if units_at(&node)?.count(Label::AdditionalUnits)? > 0 {
            ALL_UNITS
        } else {
            BASIC_UNITS
        })
    }

    Local fn cg_units_read(
        mass: Out<Code<Mass>>, length: Out<Code<Length>>, time: Out<Code<Time>>,
        temperature: Out<Code<Temperature>>, angle: Out<Code<Angle>>,
    ) at node {
        let units = Units::of(&units_at(&node)?.node)?;
        mass.set(units.mass).and(length.set(units.length)).and(time.set(units.time))?;
        temperature.set(units.temperature).and(angle.set(units.angle))
    }

    Local fn cg_unitsfull_read(
        mass: Out<Code<Mass>>, length: Out<Code<Length>>, time: Out<Code<Time>>,
        temperature: Out<Code<Temperature>>, angle: Out<Code<Angle>>, current: Out<Code<Current>>,
        amount: Out<Code<Amount>>, intensity: Out<Code<Intensity>>,
    ) at node {
        let units = Units::of(&units_at(&node)?.node)?;
        mass.set(units.mass).and(length.set(units.length)).and(time.set(units.time))?;
        temperature.set(units.temperature).and(angle.set(units.angle))?;
        current.set(units.current).and(amount.set(units.amount)).and(intensity.set(units.intensity))
    }

    Change fn cg_units_write(
        mass: Code<Mass>, length: Code<Length>, time: Code<Time>, temperature: Code<Temperature>,
        angle: Code<Angle>,
    ) at node {
        node.add_only(Units { mass, length, time, temperature, angle, ..Units::SI }.draft())
    }

    Change fn cg_unitsfull_write(
        mass: Code<Mass>, length: Code<Length>, time: Code<Time>, temperature: Code<Temperature>,
        angle: Code<Angle>, current: Code<Current>, amount: Code<Amount>,
        intensity: Code<Intensity>,
    ) at node {
        let units = Units { mass, length, time, temperature, angle, current, amount, intensity };
        node.add_only(units.full_draft())
    }

    Local fn cg_exponents_info(data_type: Out<Code<DataType>>) at node {
        data_type.set(exponents_at(&node)?.data_type())
    }

    Local fn cg_nexponents(count: Out<c_int>) at node {
        count.set(0)?;
        count.set(if exponents_at(&node)?.count(Label::AdditionalExponents)? > 0 {
            ALL_UNITS
        } else {
            BASIC_UNITS
        })
    }

    Local fn cg_exponents_read(exponents: Buffer) at node {
        let stored = exponents_at(&node)?;
        give(&stored, &stored.expect_values(&[BASIC_UNITS as u64])?, exponents)
    }

    Local fn cg_expfull_read(exponents: Buffer) at node {
        let stored = exponents_at(&node)?;
        give(&stored, &Exponents::of(&stored.node)?.powers(), exponents)
    }

    Change fn cg_exponents_write(data_type: Code<DataType>, exponents: Data) at node {
        write_exponents(&node, data_type, exponents, BASIC_UNITS)
    }

    Change fn cg_expfull_write(data_type: Code<DataType>, exponents: Data) at node {
        write_exponents(&node, data_type, exponents, ALL_UNITS)
    }

    Local fn cg_conversion_info(data_type: Out<Code<DataType>>) at node {
        data_type.set(conversion_at(&node)?.data_type())
    }

    Local fn cg_conversion_read(factors: Buffer) at node {
        let stored = conversion_at(&node)?;
        give(&stored, &stored.expect_values(&[2])?, factors)
    }

    Change fn cg_conversion_write(data_type: Code<DataType>, factors: Data) at node {
        let factors = factors.reals(data_type, 2);
        node.add_only(factors.and_then(|both| units::conversion_draft(data_type, both[0], both[1])))
    }
}
