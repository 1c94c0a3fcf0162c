//! Adds boundary conditions, with the families that viewers need. `sids/boundary.rs` builds the nodes.

use ndarray::{ArrayView, Dimension};

use super::nodes::Additions;
use super::points::Role;
use super::{Points, Writable};
use crate::error::{Result, ensure, error};
use crate::read::{Array, Boundary, DataSet, Fields, Handle, Node, Zone};
use crate::sids::boundary::{self, BoundaryKind, DataKind};
use crate::sids::{Caller, Dimensions, Label, Location, View, family};
use crate::tree::Draft;
use crate::values::Value;

/// How a new boundary condition states its type. A [`BoundaryKind`] converts to the default.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Condition<'n> {
    /// The default: `FamilySpecified`, in a family of this type that is named after the condition.
    ///
    /// VTK and ParaView show patches only for conditions with a family. If the name is taken by
    /// anything but such a family, a number is added to it.
    OwnFamily(BoundaryKind),
    /// `FamilySpecified`, in the family of this name or path, which is created if it is missing.
    InFamily(&'n str, BoundaryKind),
    /// The type itself, with no family.
    Plain(BoundaryKind),
}

impl From<BoundaryKind> for Condition<'_> {
    fn from(kind: BoundaryKind) -> Self {
        Self::OwnFamily(kind)
    }
}

impl<'a> Writable<Zone<'a>> {
    /// Creates a boundary condition. Collective.
    ///
    /// In an unstructured zone, points at `FaceCenter` or `EdgeCenter` are element numbers.
    ///
    /// ```no_run
    /// # use parcgns::*;
    /// # fn example(zone: &Writable<Zone<'_>>, section: &Writable<Section<'_>>) -> Result<()> {
    /// zone.add_boundary("Wall", BoundaryKind::WallViscous, Location::FaceCenter, section.numbers())?;
    /// zone.add_boundary("Probe", BoundaryKind::General, Location::Vertex, Points::list(&[7, 19]))?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// [`AlreadyExists`](crate::ErrorKind::AlreadyExists) if the name is taken, and
    /// [`InvalidArgument`](crate::ErrorKind::InvalidArgument) if CGNS does not allow the name, or
    /// if the zone has no such location. [`AlreadyExists`](crate::ErrorKind::AlreadyExists) too if
    /// the named family has another type.
    pub fn add_boundary<'n, 'v>(
        &self,
        name: &str,
        condition: impl Into<Condition<'n>>,
        location: Location,
        points: impl Into<Points<'v>>,
    ) -> Result<Writable<Boundary<'a>>> {
        let condition = condition.into();
        let points = points.into().place(self, Role::Own, self.sizes.index_dimension())?;
        let additions = || {
            let mut additions = Additions::new();
            let mut stated = BoundaryKind::FamilySpecified;
            let mut family_name = None;
            match condition {
                Condition::Plain(kind) => stated = kind,
                Condition::InFamily(family, kind) => {
                    family_name = Some(self.provide_family(family, kind, &mut additions)?)
                }
                Condition::OwnFamily(kind) => {
                    let family = self.own_family_name(name, kind)?;
                    family_name = Some(self.provide_family(&family, kind, &mut additions)?);
                }
            }
            let draft =
                boundary::draft(&self.sizes, name, stated, location, points.draft(), Caller::Rust)?;
            additions.push(self.within_group(Label::ZoneBC, draft.with(family_name))?);
            Ok(additions)
        };
        self.add_all(additions())?;
        let boundary = self.boundary(name)?;
        points.write(&boundary)?;
        Ok(Writable::of(boundary))
    }

    fn own_base(&self) -> Result<Node<'a>> {
        self.enclosing(Label::CGNSBase).ok_or_else(|| self.invalid("is in no base"))
    }

    /// The condition's own name, unless the base has that for anything but a family of this type.
    fn own_family_name(&self, name: &str, kind: BoundaryKind) -> Result<String> {
        let base = self.own_base()?;
        let fits = |found: Node<'_>| {
            found.is(Label::Family)
                && family::boundary_kind(&found).is_ok_and(|has| has.is_none_or(|has| has == kind))
        };
        Ok(family::choose_name(name, |candidate| {
            base.find(candidate).is_ok_and(|found| found.is_none_or(fits))
        }))
    }

    /// Adds what a family of this type still lacks, and returns the child that names the family.
    fn provide_family(
        &self,
        name: &str,
        kind: BoundaryKind,
        additions: &mut Additions,
    ) -> Result<Draft> {
        ensure!(
            kind != BoundaryKind::FamilySpecified,
            InvalidArgument,
            "needs the type that the family {name:?} is to have, not FamilySpecified"
        );
        let reference = family::main_name_draft(name)?;
        let Some(found) = family::find(self.node(), name)? else {
            additions.push((self.own_base()?.id, family::draft(name, Some(kind))));
            return Ok(reference);
        };
        match family::boundary_kind(&found)? {
            None => additions
                .push((found.id, family::condition_draft(Label::FamilyBC.usual_name(), kind))),
            Some(has) if has == kind => {}
            Some(has) => {
                return Err(
                    found.locate(error!(AlreadyExists, "is a family of type {has}, not {kind}"))
                );
            }
        }
        Ok(reference)
    }
}

impl<'a> Writable<Boundary<'a>> {
    /// Writes the inward normals of this rank's points, with their components along the last axis. Collective.
    pub fn write_normals<'b, T: Value, D: Dimension>(
        &self,
        normals: impl Into<ArrayView<'b, T, D>>,
    ) -> Result<()> {
        self.declare_normals::<T>()?.write(normals)
    }

    /// Declares the inward normals, or opens them, to write in parts. Collective.
    pub fn declare_normals<T: Value>(&self) -> Result<Writable<Array<'a>>> {
        let list = self.open_or_add(boundary::normals_draft(self.node(), T::TYPE))?;
        let axes = Dimensions::around(self.node())?.physical as u64;
        Array::of_rows(&list, self.points()?.len(), axes).map(Writable::of)
    }

    /// In a structured zone, states the index direction that points inward, such as `[0, -1, 0]`. Collective.
    pub fn add_normal_index(&self, direction: &[i32]) -> Result<()> {
        self.annotate(boundary::normal_index_draft(self.node(), direction))
    }

    /// Adds a set of values on the condition's points. Collective.
    ///
    /// ```no_run
    /// # use parcgns::*;
    /// # fn example(wall: &Writable<Boundary<'_>>) -> Result<()> {
    /// let imposed = wall.add_data_set("Heat", BoundaryKind::WallViscousIsothermal)?.add_dirichlet()?;
    /// imposed.add_scalar("Temperature", 300.0)?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// [`AlreadyExists`](crate::ErrorKind::AlreadyExists) if the name is taken, and
    /// [`InvalidArgument`](crate::ErrorKind::InvalidArgument) if CGNS does not allow the name.
    pub fn add_data_set(&self, name: &str, kind: BoundaryKind) -> Result<Writable<DataSet<'a>>> {
        self.add(Ok(boundary::data_set_draft(self.node(), name, kind)))
            .and_then(DataSet::new)
            .map(Writable::of)
    }
}

impl<'a> Writable<DataSet<'a>> {
    /// Creates the group of imposed values, or opens it. Collective.
    pub fn add_dirichlet(&self) -> Result<Writable<Fields<'a>>> {
        self.open_or_add(boundary::data_draft(DataKind::Dirichlet))
            .and_then(Fields::new)
            .map(Writable::of)
    }

    /// Creates the group of imposed normal derivatives, or opens it. Collective.
    pub fn add_neumann(&self) -> Result<Writable<Fields<'a>>> {
        self.open_or_add(boundary::data_draft(DataKind::Neumann))
            .and_then(Fields::new)
            .map(Writable::of)
    }
}
