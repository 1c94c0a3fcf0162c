//! Descriptors, units, family names and user data.

use super::Writable;
use crate::error::Result;
use crate::read::{Fields, Handle};
use crate::sids::units::{self, DataClass, Exponents, Units};
use crate::sids::{annotations, family};
use crate::tree::Draft;
use crate::values::DataType;

/// What many kinds of node can carry. Each call fails with
/// [`AlreadyExists`](crate::ErrorKind::AlreadyExists) if the node has such a child already.
impl<'a, H: Handle<'a>> Writable<H> {
    /// Adds a named text. Collective.
    ///
    /// ```no_run
    /// # use parcgns::*;
    /// # fn example(base: &Writable<Base<'_>>) -> Result<()> {
    /// base.add_descriptor("Solver", "version 2.1, Roe fluxes")?;
    /// # Ok(()) }
    /// ```
    pub fn add_descriptor(&self, name: &str, text: &str) -> Result<()> {
        self.annotate(Ok(annotations::descriptor_draft(name, text.as_bytes())))
    }

    /// Adds a group for arrays that the standard has no place for. Collective.
    pub fn add_user_data(&self, name: &str) -> Result<Writable<Fields<'a>>> {
        self.node()
            .add(Ok(annotations::user_data_draft(name)))
            .and_then(Fields::new)
            .map(Writable::of)
    }

    /// States the units of everything under this node. Collective.
    ///
    /// ```no_run
    /// # use parcgns::*;
    /// # fn example(base: &Writable<Base<'_>>) -> Result<()> {
    /// base.add_units(units::Units::SI)?;
    /// # Ok(()) }
    /// ```
    pub fn add_units(&self, units: Units) -> Result<()> {
        self.annotate(Ok(units.draft()))
    }

    /// States the data class of everything under this node. Collective.
    pub fn add_data_class(&self, class: DataClass) -> Result<()> {
        self.annotate(Ok(class.draft()))
    }

    /// States an array's dimensional exponents. Collective.
    pub fn add_exponents(&self, exponents: Exponents) -> Result<()> {
        self.annotate(exponents.draft())
    }

    /// States that an array's raw values are the stored ones times `scale`, plus `offset`. Collective.
    pub fn add_conversion(&self, scale: f64, offset: f64) -> Result<()> {
        self.annotate(units::conversion_draft(DataType::R8, scale, offset))
    }

    /// Puts the node in a family, by name or path. The first one is its main family. Collective.
    pub fn add_family_name(&self, family: &str) -> Result<()> {
        let node = self.node();
        self.annotate(node.family_names().and_then(|earlier| match earlier.len() {
            0 => family::main_name_draft(family),
            count => family::further_name_draft(node, &format!("FamilyName{}", count + 1), family),
        }))
    }

    pub(super) fn annotate(&self, draft: Result<Draft>) -> Result<()> {
        self.node().add(draft).map(drop)
    }
}
