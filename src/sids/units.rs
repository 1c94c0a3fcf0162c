//! Units, data classes and dimensional exponents.

use super::words::name_table;
use super::{Label, View, Word, words};
use crate::error::Result;
use crate::tree::{Content, Draft};
use crate::values::DataType;

/// The units of mass, length, time, temperature and angle. The other three lie in a child.
pub(crate) const BASIC_UNITS: usize = 5;
pub(crate) const ALL_UNITS: usize = 8;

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

impl DataClass {
    pub(crate) fn draft(self) -> Draft {
        Label::DataClass.draft(self.content())
    }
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
        if names.len() != BASIC_UNITS {
            let found = names.len();
            return Err(node.invalid(format_args!("names {found} units, but needs {BASIC_UNITS}")));
        }
        if let Some(additional) = node.single(Label::AdditionalUnits)? {
            names.extend(additional.names()?);
        }
        let name = |position: usize| match names.get(position) {
            // The reference library long misspelled Celsius.
            Some(name) if !name.is_empty() => name.replace("Celcius", "Celsius"),
            _ => "Null".into(),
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

    /// The node for these units. It has the last three only if any of them is stated.
    pub(crate) fn draft(self) -> Draft {
        let unstated = self.current == Current::Null
            && self.amount == Amount::Null
            && self.intensity == Intensity::Null;
        if unstated { self.basic_draft() } else { self.full_draft() }
    }

    /// The node for all eight units, which a reader can tell from one for five.
    pub(crate) fn full_draft(self) -> Draft {
        let names = [self.current.text(), self.amount.text(), self.intensity.text()];
        self.basic_draft().with([Label::AdditionalUnits.draft(name_table(&names))])
    }

    fn basic_draft(self) -> Draft {
        let Self { mass, length, time, temperature, angle, .. } = self;
        let names = [mass.text(), length.text(), time.text(), temperature.text(), angle.text()];
        Label::DimensionalUnits.draft(name_table(&names))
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
        let mut all = node.expect_values(&[BASIC_UNITS as u64])?;
        if let Some(additional) = node.single(Label::AdditionalExponents)? {
            all.extend(additional.expect_values::<f64>(&[(ALL_UNITS - BASIC_UNITS) as u64])?);
        }
        let [mass, length, time, temperature, angle, current, amount, intensity] =
            std::array::from_fn(|position| all.get(position).copied().unwrap_or(0.0));
        Ok(Self { mass, length, time, temperature, angle, current, amount, intensity })
    }

    /// The powers in the standard's order.
    pub(crate) fn powers(self) -> [f64; ALL_UNITS] {
        let Self { mass, length, time, temperature, angle, current, amount, intensity } = self;
        [mass, length, time, temperature, angle, current, amount, intensity]
    }

    /// The node for these powers. It has the last three only if any of them is not 0.
    pub(crate) fn draft(self) -> Result<Draft> {
        let powers = self.powers();
        let is_basic = powers[BASIC_UNITS..].iter().all(|&power| power == 0.0);
        exponents_draft(DataType::R8, if is_basic { &powers[..BASIC_UNITS] } else { &powers })
    }
}

/// The node for five or for eight powers.
pub(crate) fn exponents_draft(stored: DataType, powers: &[f64]) -> Result<Draft> {
    let content = |powers: &[f64]| Content::reals(stored, &[powers.len() as u64], powers);
    let (basic, additional) = powers.split_at(BASIC_UNITS);
    let mut draft = Label::DimensionalExponents.draft(content(basic)?);
    if !additional.is_empty() {
        draft.children.push(Label::AdditionalExponents.draft(content(additional)?));
    }
    Ok(draft)
}

/// The node which says that an array's raw values are the stored ones times `scale`, plus `offset`.
pub(crate) fn conversion_draft(stored: DataType, scale: f64, offset: f64) -> Result<Draft> {
    Ok(Label::DataConversion.draft(Content::reals(stored, &[2], &[scale, offset])?))
}

/// The child with this label of `node`, or else of its nearest ancestor that has one.
pub(crate) fn inherited<V: View>(node: &V, label: Label) -> Result<Option<V>> {
    match (node.single(label)?, node.parent()) {
        (None, Some(parent)) => inherited(&parent, label),
        (found, _) => Ok(found),
    }
}
