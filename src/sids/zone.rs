//! `Zone_t`: a zone's sizes, and the shapes that they give to its arrays.

use super::{Caller, Dimensions, FormatVersion, Label, Location, View, Word, words};
use crate::error::{Result, ensure};
use crate::plan::volume;
use crate::tree::Draft;

words! {
    /// Whether a zone's cells follow from its indices, or are listed in sections.
    ZoneKind "" { Structured, Unstructured }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct ZoneShape {
    pub kind: ZoneKind,
    pub dimensions: Dimensions,
    /// One count for each index dimension.
    pub vertices: Vec<u64>,
    pub cells: Vec<u64>,
}

impl ZoneShape {
    pub fn of(zone: &impl View) -> Result<Self> {
        let dimensions = Dimensions::around(zone)?;
        let stated = zone.single(Label::ZoneType)?.map(|child| child.word()).transpose()?;
        let kind = stated.unwrap_or(ZoneKind::Structured);
        // Release 1.05 stored no counts of boundary vertices.
        let is_old = zone.shape().last() == Some(&2) && zone.format_version() < FormatVersion::V1_1;
        let columns = if is_old { 2 } else { 3 };
        let sizes = match kind {
            ZoneKind::Structured => zone.expect_sizes(&[columns, 2 * columns, 3 * columns])?,
            ZoneKind::Unstructured => zone.expect_sizes(&[columns])?,
        };
        let axes = sizes.len() / columns as usize;
        let vertices = sizes[..axes].to_vec();
        let cells = sizes[axes..2 * axes].to_vec();
        volume(&vertices).and(volume(&cells)).map_err(|error| zone.locate(error))?;
        Ok(Self { kind, dimensions, vertices, cells })
    }

    /// The shape of the zone that holds a node, if one does.
    pub fn around(node: &impl View) -> Result<Option<Self>> {
        node.enclosing(Label::Zone).map(|zone| Self::of(&zone)).transpose()
    }

    /// Like [`around`](Self::around), for a node that may be a zone itself.
    pub fn at_or_around(node: &impl View) -> Result<Option<Self>> {
        if node.is(Label::Zone) { Self::of(node).map(Some) } else { Self::around(node) }
    }

    /// The number of indices of a point: 1 in an unstructured zone.
    pub fn index_dimension(&self) -> usize {
        self.vertices.len()
    }

    /// The shape of an array over the whole zone, without rind, if the location gives it one.
    pub fn at(&self, location: Location) -> Option<Vec<u64>> {
        match (location, self.dimensions.cell) {
            (Location::Vertex, _) => Some(self.vertices.clone()),
            (Location::CellCenter, _) | (Location::FaceCenter, 2) | (Location::EdgeCenter, 1) => {
                Some(self.cells.clone())
            }
            (Location::IFaceCenter, _) => self.faces_across(0),
            (Location::JFaceCenter, _) => self.faces_across(1),
            (Location::KFaceCenter, _) => self.faces_across(2),
            _ => None,
        }
    }

    fn faces_across(&self, axis: usize) -> Option<Vec<u64>> {
        if self.kind != ZoneKind::Structured {
            return None;
        }
        let mut shape = self.cells.clone();
        *shape.get_mut(axis)? = self.vertices[axis];
        Some(shape)
    }

    /// Fails unless points of this zone can lie at `location`.
    pub fn check_location(&self, location: Location, caller: Caller) -> Result<()> {
        let is_possible = match location {
            Location::FaceCenter => self.dimensions.cell >= 2,
            Location::EdgeCenter => true,
            // libcgns stores these two as it does any other word.
            Location::Null | Location::UserDefined => caller.is_libcgns(),
            _ => self.at(location).is_some(),
        };
        let kind = match self.kind {
            ZoneKind::Structured => "a structured",
            ZoneKind::Unstructured => "an unstructured",
        };
        ensure!(
            is_possible,
            InvalidArgument,
            "is {kind} zone of dimension {}, which has no location {location}",
            self.dimensions.cell
        );
        Ok(())
    }

    /// A new zone. In a sorted one, `boundary_vertices` counts the vertices that come last.
    pub fn draft(&self, name: &str, boundary_vertices: &[u64], caller: Caller) -> Result<Draft> {
        let Self { kind, vertices, cells, .. } = self;
        match kind {
            ZoneKind::Structured => self.check_structured(name, caller)?,
            ZoneKind::Unstructured => {
                ensure!(
                    vertices[0] > 0,
                    InvalidArgument,
                    "cannot have the zone {name:?} without vertices"
                );
                ensure!(
                    boundary_vertices[0] <= vertices[0],
                    InvalidArgument,
                    "cannot have the zone {name:?} with {} boundary vertices, since it has only {} vertices",
                    boundary_vertices[0],
                    vertices[0]
                );
            }
        }
        volume(vertices).and(volume(cells))?;
        let all = vertices.iter().chain(cells).chain(boundary_vertices);
        let sizes: Vec<i64> = all.map(|&size| size as i64).collect();
        let content = caller.sizes(&[vertices.len() as u64, 3], &sizes)?;
        Ok(Draft::new(name, Label::Zone, content).with([Label::ZoneType.draft(kind.content())]))
    }

    fn check_structured(&self, name: &str, caller: Caller) -> Result<()> {
        let Self { vertices, cells, .. } = self;
        let axes = self.dimensions.cell;
        // libcgns accepts a zone that is one vertex thick, and programs store planes that way.
        let least = if caller.is_libcgns() { 1 } else { 2 };
        ensure!(
            axes > 0 && vertices.len() == axes && vertices.iter().all(|&count| count >= least),
            InvalidArgument,
            "needs {axes} vertex counts of at least {least} for the zone {name:?}, but was given {vertices:?}"
        );
        ensure!(
            vertices.iter().zip(cells).all(|(vertices, cells)| vertices - 1 == *cells),
            InvalidArgument,
            "needs one cell fewer than vertices along each index of the structured zone {name:?}, but was given {vertices:?} vertices and {cells:?} cells"
        );
        Ok(())
    }
}
