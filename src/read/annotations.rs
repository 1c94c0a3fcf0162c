//! What many kinds of node can carry: descriptors, units, families and user data.

use super::{Fields, Node};
use crate::error::Result;
use crate::sids::units::{DataClass, Exponents, Units, inherited};
use crate::sids::{Label, View, family};

impl<'a> Node<'a> {
    /// The name and text of each `Descriptor_t` child. Local.
    pub fn descriptors(&self) -> Result<Vec<(String, String)>> {
        self.each(Label::Descriptor, |child| Ok((child.name(), child.text()?))).collect()
    }

    /// The `UserDefinedData_t` children. Local.
    pub fn user_data(&self) -> impl Iterator<Item = Result<Fields<'a>>> + use<'a> {
        self.each(Label::UserDefinedData, Fields::new)
    }

    /// The units that apply here: the node's own, or those of its nearest ancestor with any. Local.
    ///
    /// ```no_run
    /// # use parcgns::*;
    /// # fn example(zone: &Zone<'_>) -> Result<()> {
    /// let in_metres = zone.units()?.is_some_and(|units| units.length == units::Length::Meter);
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// [`InvalidNode`](crate::ErrorKind::InvalidNode) if the file names a unit that the standard
    /// does not have.
    pub fn units(&self) -> Result<Option<Units>> {
        inherited(self, Label::DimensionalUnits)?.map(|node| Units::of(&node)).transpose()
    }

    /// The data class that applies here, inherited like the units. Local.
    pub fn data_class(&self) -> Result<Option<DataClass>> {
        inherited(self, Label::DataClass)?.map(|node| node.word()).transpose()
    }

    /// An array's dimensional exponents. Local.
    pub fn exponents(&self) -> Result<Option<Exponents>> {
        self.single(Label::DimensionalExponents)?.map(|node| Exponents::of(&node)).transpose()
    }

    /// An array's scale and offset: the raw value is the stored one times the scale, plus the offset. Local.
    pub fn conversion(&self) -> Result<Option<(f64, f64)>> {
        self.single(Label::DataConversion)?
            .map(|node| node.expect_values(&[2]).map(|both| (both[0], both[1])))
            .transpose()
    }

    /// The families that the node belongs to, the main one first: names in its base, or paths. Local.
    pub fn family_names(&self) -> Result<Vec<String>> {
        let main = if self.is(Label::Family) {
            self.each(Label::FamilyName, |child| child.short_text()).collect()
        } else {
            family::main_name(self).map(Vec::from_iter)
        };
        let more = self
            .labelled(Label::AdditionalFamilyName)
            .into_iter()
            .flatten()
            .map(|child| child.short_text());
        main?.into_iter().map(Ok).chain(more).collect()
    }
}
