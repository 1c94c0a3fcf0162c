//! Boundary conditions, with the families that viewers need to show them.

use ndarray::{ArrayView, Dimension};

use super::nodes::Additions;
use super::zone::location_draft;
use super::{Points, Writable};
use crate::error::{Result, ensure, error};
use crate::read::{Array, Boundary, DataSet, Fields, Node, Zone};
use crate::sids::boundary::{BoundaryKind, family_kind, find_family};
use crate::sids::{Dimensions, Location, View, ZoneKind};
use crate::tree::{Content, Draft};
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

pub(super) fn family_draft(name: &str, kind: Option<BoundaryKind>) -> Draft {
    Draft::group(name, "Family_t").with(kind.map(family_condition_draft))
}

fn family_condition_draft(kind: BoundaryKind) -> Draft {
    Draft::text("FamilyBC", "FamilyBC_t", &kind.to_string())
}

pub(super) fn data_set_draft(name: &str, label: &str, kind: BoundaryKind) -> Draft {
    Draft::text(name, label, &kind.to_string())
}

/// The first of `name`, `name_2`, `name_3` and so on that `usable` accepts.
pub(crate) fn choose_family(name: &str, usable: impl Fn(&str) -> bool) -> String {
    let numbered = (2..).map(|number: u64| {
        let suffix = format!("_{number}");
        format!("{}{suffix}", &name[..name.floor_char_boundary(32 - suffix.len())])
    });
    std::iter::once(name.to_owned())
        .chain(numbered)
        .find(|candidate| usable(candidate))
        .unwrap_or_default()
}

impl<'a> Writable<Zone<'a>> {
    /// Creates a boundary condition. Collective.
    ///
    /// In an unstructured zone, points at `FaceCenter` or `EdgeCenter` are element numbers.
    pub fn add_boundary<'n, 'v>(
        &self,
        name: &str,
        condition: impl Into<Condition<'n>>,
        location: Location,
        points: impl Into<Points<'v>>,
    ) -> Result<Writable<Boundary<'a>>> {
        let set = points.into().place(self, "Point", "", self.vertex_shape().len())?;
        let additions = self
            .check_location(location)
            .and_then(|()| self.family_for(name, condition.into()))
            .and_then(|(mut additions, kind, family)| {
                let family =
                    family.map(|family| Draft::text("FamilyName", "FamilyName_t", &family));
                let draft = Draft::text(name, "BC_t", &kind.to_string())
                    .with([set.draft()])
                    .with(location_draft(location))
                    .with(family);
                additions.push(self.within_group("ZoneBC", draft)?);
                Ok(additions)
            });
        self.add_all(additions)?;
        let boundary = self.boundary(name)?;
        set.fill(&boundary).map(|()| Writable(boundary))
    }

    /// The family nodes to create, and the type and family that the condition then states.
    fn family_for(
        &self,
        name: &str,
        condition: Condition<'_>,
    ) -> Result<(Additions, BoundaryKind, Option<String>)> {
        let base = self.enclosing("CGNSBase_t").ok_or_else(|| self.invalid("is in no base"))?;
        let (family, kind) = match condition {
            Condition::Plain(kind) => return Ok((Vec::new(), kind, None)),
            Condition::InFamily(family, kind) => (family.to_owned(), kind),
            Condition::OwnFamily(kind) => {
                let fits = |found: Node<'_>| {
                    found.label() == "Family_t"
                        && family_kind(&found).is_ok_and(|has| has.is_none_or(|has| has == kind))
                };
                (
                    choose_family(name, |candidate| {
                        base.find(candidate).is_ok_and(|found| found.is_none_or(fits))
                    }),
                    kind,
                )
            }
        };
        ensure!(
            kind != BoundaryKind::FamilySpecified,
            InvalidArgument,
            "needs the type that the family of {name:?} is to have, not FamilySpecified"
        );
        let addition = match find_family(&*self.0, &family)? {
            None => Some((base.id, family_draft(&family, Some(kind)))),
            Some(found) => match family_kind(&found)? {
                None => Some((found.id, family_condition_draft(kind))),
                Some(has) if has == kind => None,
                Some(has) => {
                    return Err(found
                        .locate(error!(AlreadyExists, "is a family of type {has}, not {kind}")));
                }
            },
        };
        Ok((Vec::from_iter(addition), BoundaryKind::FamilySpecified, Some(family)))
    }
}

/// All are collective.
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
        let (len, axes) = (self.points()?.len(), Dimensions::around(&*self.0)?.physical as u64);
        let draft = T::TYPE.is_real().then(|| {
            Draft::new(
                "InwardNormalList",
                "IndexArray_t",
                Content::Declared(T::TYPE, vec![axes, len]),
            )
        });
        let list = self.open_or_add(
            draft.ok_or_else(|| error!(InvalidArgument, "needs real normals, not {}", T::TYPE)),
        )?;
        Array::of_rows(&list, len, axes).map(Writable)
    }

    /// In a structured zone, states the index direction that points inward, such as `[0, -1, 0]`. Collective.
    pub fn add_normal_index(&self, direction: &[i32]) -> Result<()> {
        let draft = crate::sids::ZoneShape::around(&*self.0).and_then(|zone| {
            let fits = zone.is_some_and(|zone| {
                zone.kind == ZoneKind::Structured && zone.vertices.len() == direction.len()
            });
            ensure!(
                fits,
                InvalidArgument,
                "is not in a structured zone of {} indices",
                direction.len()
            );
            Ok(Draft::new(
                "InwardNormalIndex",
                super::connection::INDEX_TUPLE,
                Content::list(direction),
            ))
        });
        self.annotate(draft)
    }

    /// Adds a set of values on the condition's points. Collective.
    pub fn add_data_set(&self, name: &str, kind: BoundaryKind) -> Result<Writable<DataSet<'a>>> {
        self.add(Ok(data_set_draft(name, "BCDataSet_t", kind))).and_then(DataSet::new).map(Writable)
    }
}

/// All are collective.
impl<'a> Writable<DataSet<'a>> {
    /// Creates the group of imposed values, or opens it. Collective.
    pub fn add_dirichlet(&self) -> Result<Writable<Fields<'a>>> {
        self.open_or_add(Ok(Draft::group("DirichletData", "BCData_t")))
            .and_then(Fields::new)
            .map(Writable)
    }

    /// Creates the group of imposed normal derivatives, or opens it. Collective.
    pub fn add_neumann(&self) -> Result<Writable<Fields<'a>>> {
        self.open_or_add(Ok(Draft::group("NeumannData", "BCData_t")))
            .and_then(Fields::new)
            .map(Writable)
    }
}
