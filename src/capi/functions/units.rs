//! Units, data classes, exponents and conversion factors at the position.

use super::prelude::*;
use crate::sids::units::{
    Amount, Angle, Current, DataClass, Intensity, Length, Mass, Temperature, Time, Units,
};
use crate::write::name_table;

fn units_at<'f>(node: &At<'f>) -> Result<At<'f>> {
    node.needed("DimensionalUnits", "DimensionalUnits_t")
}

fn exponents_at<'f>(node: &At<'f>) -> Result<At<'f>> {
    node.needed("DimensionalExponents", "DimensionalExponents_t")
}

fn conversion_at<'f>(node: &At<'f>) -> Result<At<'f>> {
    node.needed("DataConversion", "DataConversion_t")
}

/// A node whose label follows from its name.
fn standard(name: &str, content: Content) -> Draft {
    Draft::new(name, &format!("{name}_t"), content)
}

fn reals(name: &str, data_type: DataType, values: Input<Void>, len: u64) -> Result<Draft> {
    ensure!(data_type.is_real(), InvalidArgument, "{name} cannot hold {data_type} values");
    Ok(standard(name, Content::Given(data_type, vec![len], values.bytes(data_type, len)?.to_vec())))
}

/// Gives reals in the type that `stored` has.
fn give(stored: &At<'_>, reals: &[f64], values: Output<Void>) -> Result<()> {
    let data_type = stored
        .data_type()
        .filter(|stored| stored.is_real())
        .ok_or_else(|| stored.invalid("does not hold reals"))?;
    values.convert(data_type, reals)
}

export! {
    Local fn cg_dataclass_read(data_class: Out<Code<DataClass>>) at node {
        data_class.set(node.needed("DataClass", "DataClass_t")?.word::<DataClass>()?)
    }

    Change fn cg_dataclass_write(data_class: Code<DataClass>) at node {
        node.add_only(word("DataClass", "DataClass_t", data_class))
    }

    Local fn cg_nunits(count: Out<c_int>) at node {
        count.set(0)?;
        count.set(if units_at(&node)?.count("AdditionalUnits_t")? > 0 { 8 } else { 5 })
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
        let names = [
            mass.to_string(),
            length.to_string(),
            time.to_string(),
            temperature.to_string(),
            angle.to_string(),
        ];
        node.add_only(standard("DimensionalUnits", name_table(&names)))
    }

    Change fn cg_unitsfull_write(
        mass: Code<Mass>, length: Code<Length>, time: Code<Time>, temperature: Code<Temperature>,
        angle: Code<Angle>, current: Code<Current>, amount: Code<Amount>,
        intensity: Code<Intensity>,
    ) at node {
        let names = [
            mass.to_string(),
            length.to_string(),
            time.to_string(),
            temperature.to_string(),
            angle.to_string(),
        ];
        let more = standard(
            "AdditionalUnits",
            name_table(&[current.to_string(), amount.to_string(), intensity.to_string()]),
        );
        node.add_only(standard("DimensionalUnits", name_table(&names)).with([more]))
    }

    Local fn cg_exponents_info(data_type: Out<Code<DataType>>) at node {
        data_type.set(exponents_at(&node)?.data_type())
    }

    Local fn cg_nexponents(count: Out<c_int>) at node {
        count.set(0)?;
        count.set(if exponents_at(&node)?.count("AdditionalExponents_t")? > 0 { 8 } else { 5 })
    }

    Local fn cg_exponents_read(exponents: Buffer) at node {
        let stored = exponents_at(&node)?;
        give(&stored, &stored.few(&[5])?, exponents)
    }

    Local fn cg_expfull_read(exponents: Buffer) at node {
        let stored = exponents_at(&node)?;
        let more = stored
            .optional("AdditionalExponents", "AdditionalExponents_t")?
            .map_or(Ok(vec![0.0; 3]), |more| more.few(&[3]))?;
        give(&stored, &[stored.few(&[5])?, more].concat(), exponents)
    }

    Change fn cg_exponents_write(data_type: Code<DataType>, exponents: Data) at node {
        node.add_only(reals("DimensionalExponents", data_type, exponents, 5)?)
    }

    Change fn cg_expfull_write(data_type: Code<DataType>, exponents: Data) at node {
        let main = reals("DimensionalExponents", data_type, exponents, 5)?;
        node.add_only(main.with([reals(
            "AdditionalExponents",
            data_type,
            exponents.after(data_type, 5),
            3,
        )?]))
    }

    Local fn cg_conversion_info(data_type: Out<Code<DataType>>) at node {
        data_type.set(conversion_at(&node)?.data_type())
    }

    Local fn cg_conversion_read(factors: Buffer) at node {
        let stored = conversion_at(&node)?;
        give(&stored, &stored.few(&[2])?, factors)
    }

    Change fn cg_conversion_write(data_type: Code<DataType>, factors: Data) at node {
        node.add_only(reals("DataConversion", data_type, factors, 2)?)
    }
}
