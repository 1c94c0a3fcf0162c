//! Descriptors, units, family names and user data.

use super::Writable;
use crate::error::{Result, ensure};
use crate::read::{Fields, Handle};
use crate::sids::View;
use crate::sids::units::{Amount, Current, DataClass, Exponents, Intensity, Units};
use crate::tree::{Content, Draft};

/// The width of each entry in a table of names or units.
pub(super) const NAME_WIDTH: usize = 32;

/// What many kinds of node can carry. All are collective.
impl<'a, H: Handle<'a>> Writable<H> {
    /// Adds a named text. Collective.
    pub fn add_descriptor(&self, name: &str, text: &str) -> Result<()> {
        self.annotate(Ok(Draft::text(name, "Descriptor_t", text)))
    }

    /// Adds a group for arrays that the standard has no place for. Collective.
    pub fn add_user_data(&self, name: &str) -> Result<Writable<Fields<'a>>> {
        self.0
            .node()
            .add(Ok(Draft::group(name, "UserDefinedData_t")))
            .and_then(Fields::new)
            .map(Writable)
    }

    /// States the units of everything under this node. Collective.
    pub fn add_units(&self, units: Units) -> Result<()> {
        let Units { mass, length, time, temperature, angle, current, amount, intensity } = units;
        let more = (current, amount, intensity) != (Current::Null, Amount::Null, Intensity::Null);
        let more = more.then(|| {
            Draft::new(
                "AdditionalUnits",
                "AdditionalUnits_t",
                name_table(&[current.to_string(), amount.to_string(), intensity.to_string()]),
            )
        });
        let main = name_table(&[
            mass.to_string(),
            length.to_string(),
            time.to_string(),
            temperature.to_string(),
            angle.to_string(),
        ]);
        self.annotate(Ok(Draft::new("DimensionalUnits", "DimensionalUnits_t", main).with(more)))
    }

    /// States the data class of everything under this node. Collective.
    pub fn add_data_class(&self, class: DataClass) -> Result<()> {
        self.annotate(Ok(Draft::text("DataClass", "DataClass_t", &class.to_string())))
    }

    /// States an array's dimensional exponents. Collective.
    pub fn add_exponents(&self, exponents: Exponents) -> Result<()> {
        let Exponents { mass, length, time, temperature, angle, current, amount, intensity } =
            exponents;
        let more = Some([current, amount, intensity]).filter(|more| *more != [0.0; 3]);
        let more = more.map(|more| {
            Draft::new("AdditionalExponents", "AdditionalExponents_t", Content::list(&more))
        });
        self.annotate(Ok(Draft::new(
            "DimensionalExponents",
            "DimensionalExponents_t",
            Content::list(&[mass, length, time, temperature, angle]),
        )
        .with(more)))
    }

    /// States that an array's raw values are the stored ones times `scale`, plus `offset`. Collective.
    pub fn add_conversion(&self, scale: f64, offset: f64) -> Result<()> {
        self.annotate(Ok(Draft::new(
            "DataConversion",
            "DataConversion_t",
            Content::list(&[scale, offset]),
        )))
    }

    /// Puts the node in a family, by name or path. The first is its main family. Collective.
    pub fn add_family_name(&self, family: &str) -> Result<()> {
        let node = self.0.node();
        let draft = node.family_names().and_then(|names| {
            ensure!(
                !family.trim().is_empty(),
                InvalidArgument,
                "cannot be in a family without a name"
            );
            Ok(match (names.len(), node.label() == "Family_t") {
                (0, _) => Draft::text("FamilyName", "FamilyName_t", family),
                (count, true) => {
                    Draft::text(&format!("FamilyName{}", count + 1), "FamilyName_t", family)
                }
                (count, false) => Draft::text(
                    &format!("FamilyName{}", count + 1),
                    "AdditionalFamilyName_t",
                    family,
                ),
            })
        });
        self.annotate(draft.map_err(|error| node.locate(error)))
    }

    pub(super) fn annotate(&self, draft: Result<Draft>) -> Result<()> {
        self.0.node().add(draft).map(drop)
    }
}

/// Names, each padded with blanks.
pub(crate) fn name_table(names: &[String]) -> Content {
    let padded =
        names.iter().flat_map(|name| name.bytes().chain(std::iter::repeat(b' ')).take(NAME_WIDTH));
    Content::given(&[NAME_WIDTH as u64, names.len() as u64], &padded.collect::<Vec<u8>>())
}
