//! Units, data classes and dimensional exponents.

use super::{View, Word, words};
use crate::error::Result;

words! {
    /// Whether values have dimensions, and how they were scaled.
    DataClass "" {
        Dimensional, NormalizedByDimensional, NormalizedByUnknownDimensional, NondimensionalParameter,
        DimensionlessConstant, Null, UserDefined,
    }
}
words! {
    /// A unit of mass.
    Mass "" { Kilogram, Gram, Slug, PoundMass, Null, UserDefined }
}
words! {
    /// A unit of length.
    Length "" { Meter, Centimeter, Millimeter, Foot, Inch, Null, UserDefined }
}
words! {
    /// A unit of time.
    Time "" { Second, Null, UserDefined }
}
words! {
    /// A unit of temperature.
    Temperature "" { Kelvin, Celsius, Rankine, Fahrenheit, Null, UserDefined }
}
words! {
    /// A unit of angle.
    Angle "" { Degree, Radian, Null, UserDefined }
}
words! {
    /// A unit of electric current.
    Current "" { Ampere, Abampere, Statampere, Edison, Atomic = "a.u.", Null, UserDefined }
}
words! {
    /// A unit of amount of substance.
    Amount "" { Mole, Entities, StandardCubicFoot, StandardCubicMeter, Null, UserDefined }
}
words! {
    /// A unit of luminous intensity.
    Intensity "" { Candela, Candle, Carcel, Hefner, Violle, Null, UserDefined }
}

/// A system of units. `Null` leaves one unstated.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "the types say it all")]
pub struct Units {
    pub mass: Mass,
    pub length: Length,
    pub time: Time,
    pub temperature: Temperature,
    pub angle: Angle,
    pub current: Current,
    pub amount: Amount,
    pub intensity: Intensity,
}

impl Units {
    /// Kilogram, metre, second, kelvin and radian. The other three are unstated.
    pub const SI: Self = Self {
        mass: Mass::Kilogram,
        length: Length::Meter,
        time: Time::Second,
        temperature: Temperature::Kelvin,
        angle: Angle::Radian,
        current: Current::Null,
        amount: Amount::Null,
        intensity: Intensity::Null,
    };

    pub(crate) fn of(node: &impl View) -> Result<Self> {
        let mut names = node.names()?;
        if names.len() != 5 {
            return Err(node.invalid(format_args!("names {} units, but needs 5", names.len())));
        }
        names.extend(
            node.single("AdditionalUnits", "AdditionalUnits_t")?
                .map(|more| more.names())
                .transpose()?
                .unwrap_or_default(),
        );
        // The reference library long misspelled Celsius.
        let name = |position: usize| {
            names
                .get(position)
                .filter(|name| !name.is_empty())
                .map_or("Null".into(), |name| name.replace("Celcius", "Celsius"))
        };
        let parse = || {
            Ok(Self {
                mass: Word::parse(&name(0))?,
                length: Word::parse(&name(1))?,
                time: Word::parse(&name(2))?,
                temperature: Word::parse(&name(3))?,
                angle: Word::parse(&name(4))?,
                current: Word::parse(&name(5))?,
                amount: Word::parse(&name(6))?,
                intensity: Word::parse(&name(7))?,
            })
        };
        parse().map_err(|error| node.locate(error))
    }
}

/// The powers of the base units in a quantity: density has mass 1 and length -3.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[expect(missing_docs, reason = "the fields are those of `Units`")]
pub struct Exponents {
    pub mass: f64,
    pub length: f64,
    pub time: f64,
    pub temperature: f64,
    pub angle: f64,
    pub current: f64,
    pub amount: f64,
    pub intensity: f64,
}

impl Exponents {
    pub(crate) fn of(node: &impl View) -> Result<Self> {
        let mut all = node.few(&[5])?;
        all.extend(
            node.single("AdditionalExponents", "AdditionalExponents_t")?
                .map_or(Ok(vec![0.0; 3]), |more| more.few(&[3]))?,
        );
        let [mass, length, time, temperature, angle, current, amount, intensity] =
            std::array::from_fn(|position| all[position]);
        Ok(Self { mass, length, time, temperature, angle, current, amount, intensity })
    }
}

/// The child of this name, with the label that goes with it, on `node` or its nearest ancestor.
pub(crate) fn inherited<V: View>(node: &V, name: &str) -> Result<Option<V>> {
    match (node.single(name, &format!("{name}_t"))?, node.parent()) {
        (None, Some(parent)) => inherited(&parent, name),
        (found, _) => Ok(found),
    }
}
