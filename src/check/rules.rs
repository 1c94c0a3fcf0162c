//! The rules: each one's name, severity, level, meaning and advice.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result, error, suggestion};

/// How much a finding matters. The worst sorts first.
///
/// ```
/// use parcgns::check::Severity;
///
/// assert!(Severity::Error < Severity::Warning);
/// assert_eq!(Severity::Note.to_string(), "note");
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Severity {
    /// The file is damaged, or its mesh or references cannot be used as they stand.
    Error,
    /// The file can be read, but probably holds a mistake.
    Warning,
    /// Anything else, such as a valid file that another reader mishandles.
    Note,
}

impl fmt::Display for Severity {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.pad(["error", "warning", "note"][*self as usize])
    }
}

/// How deep a check goes. Each level includes those before it.
///
/// ```
/// use parcgns::check::{Level, Rule};
///
/// let need_no_arrays = Rule::all().filter(|rule| rule.level() == Level::Structure);
/// assert!(need_no_arrays.count() > 0);
/// ```
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
#[non_exhaustive]
pub enum Level {
    /// The container, the nodes and portability. No bulk data is read.
    Structure,
    /// The values of arrays, and the shapes of cells.
    Data,
    /// How cells, faces and zones fit together.
    #[default]
    Topology,
}

impl fmt::Display for Level {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.pad(["structure", "data", "topology"][*self as usize])
    }
}

/// One thing that is checked. It prints as its name, which is stable, and parses from it.
///
/// ```
/// use parcgns::check::{Rule, Severity};
///
/// let rule: Rule = "face-on-no-cell".parse()?;
/// assert_eq!(rule.severity(), Severity::Error);
/// println!("{rule}: {} {}", rule.explanation(), rule.advice());
/// # Ok::<(), parcgns::Error>(())
/// ```
///
/// # Errors
///
/// Parsing an unknown name fails with [`InvalidOption`](crate::ErrorKind::InvalidOption), and
/// suggests the nearest name.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Rule {
    /// The position in the table of rules.
    pub(super) index: u8,
}

struct RuleInfo {
    /// The name in capitals, such as `CELL_FLAT`.
    constant: &'static str,
    severity: Severity,
    level: Level,
    /// What is counted, in the plural.
    items: &'static str,
    explanation: &'static str,
    advice: &'static str,
}

/// Defines the rules. A row has the fields of [`RuleInfo`], in order.
macro_rules! rules {
    ($($name:ident $severity:ident $level:ident $items:literal $explanation:literal $advice:literal;)+) => {
        #[expect(non_camel_case_types)]
        enum Position { $($name),+ }

        impl Rule {
            $(pub(crate) const $name: Self = Self { index: Position::$name as u8 };)+
        }

        const RULES: &[RuleInfo] = &[$(RuleInfo {
            constant: stringify!($name),
            severity: Severity::$severity,
            level: Level::$level,
            items: $items,
            explanation: $explanation,
            advice: $advice,
        }),+];
    };
}

rules! {
    FILE_UNREADABLE Error Structure "faults"
        "The file is missing, cannot be opened, or is not CGNS at all."
        "Check the path and the permissions.";
    CONTAINER_DAMAGED Error Structure "faults"
        "An HDF5 or ADF structure is cut short, fails its checksum, lists a child that does not open, or passes a limit."
        "Copy the file again, or go back to an earlier one.";
    DATA_UNREADABLE Error Structure "faults"
        "An array's values cannot be read: they are damaged, absurdly many, or stored in a way that CGNS does not use."
        "Write the array anew, or copy the file again if it is damaged.";
    LINK_BROKEN Error Structure "links"
        "A link's file or node is missing or damaged, or the link leads back to itself."
        "Put the target beside this file or on CGNS_LINK_PATH, or remove the link.";
    LABEL_MISSING Error Structure "nodes"
        "A node has no label attribute, so nothing says what kind of node it is."
        "Add the attribute, with the node's kind, such as Zone_t; the reference library refuses the file.";
    NAME_ILLEGAL Warning Structure "names"
        "A name is longer than 32 bytes, starts with a dot, or is not printable ASCII."
        "Strict readers refuse it; `parcgns convert --mend-names` renames it.";
    NAME_MISMATCH Warning Structure "names"
        "A node's name attribute differs from the name under which its parent lists it."
        "`parcgns convert` keeps the listed name in both places.";
    TYPE_MISMATCH Warning Structure "types"
        "A node's type attribute differs from the type of its values."
        "`parcgns convert` corrects the attribute.";
    STAMP_INVALID Warning Structure "faults"
        "CGNSLibraryVersion is missing, repeated, or not one single-precision number from 1 up."
        "`parcgns convert --upgrade` writes a sound stamp.";
    STAMP_LAYOUT Warning Structure "sections"
        "A section is stored in another layout than the file's stamp promises, so other readers misread it."
        "`parcgns convert --upgrade` makes the two agree.";
    NODE_MISSING Error Structure "nodes"
        "A zone lacks its coordinates or its elements."
        "Write the node, or link to it in the mesh file.";
    NODE_MALFORMED Error Structure "faults"
        "A node of the mesh lacks a required child, or has the wrong type or number of values."
        "Write the node as the standard describes it.";
    ANNOTATION_MALFORMED Warning Structure "faults"
        "Units, motion, gravity, equations, history or the like lack a child, or have wrong values."
        "Correct or remove the node; the reference library refuses a file for most such faults.";
    TYPE_UNEXPECTED Warning Structure "types"
        "A node's values are of another type or rank than the standard prescribes."
        "Store the values in that form; other readers may refuse the file.";
    NODE_MISPLACED Warning Structure "nodes"
        "A node of a standard kind is under a parent that cannot have it, or is there once too often."
        "Move the node, or put it under a UserDefinedData_t; readers skip it.";
    LABEL_UNKNOWN Note Structure "nodes"
        "A node's label is not in the standard."
        "Readers skip such nodes; UserDefinedData_t is the portable label.";
    WORD_UNKNOWN Error Structure "words"
        "A zone type, location, boundary condition type or interface type is no word of the standard."
        "Use a standard word, or UserDefined.";
    WORD_MISSPELLED Warning Structure "words"
        "A word of the standard is abbreviated, padded or in the wrong case."
        "Spell it exactly; the reference library refuses the file.";
    ZONE_SIZE Error Structure "faults"
        "A zone's vertex, cell and boundary counts contradict each other or its base."
        "Correct the zone's sizes.";
    ARRAY_SIZE Error Structure "arrays"
        "An array is not as large as its zone, location, rind or point set calls for."
        "Correct the array, or the location and rind that describe it.";
    CELLS_MISSING Error Structure "faults"
        "A zone's sections hold fewer cells than it declares, or elements of too high a dimension."
        "Correct the zone's cell count or its base's dimension, or add the missing section.";
    CELLS_SURPLUS Warning Structure "faults"
        "A zone's sections hold more cells than it declares."
        "Correct the zone's cell count; fields on cells are sized by it.";
    SECTIONS_OVERLAP Error Structure "ranges"
        "Two sections share element numbers, or numbers are below 1."
        "Number the elements in one sequence over all sections of the zone.";
    NUMBERING_GAP Warning Structure "gaps"
        "A zone's element numbers do not start at 1, or skip some."
        "Number the elements without gaps; many readers assume it.";
    LOCATION_UNFIT Error Structure "locations"
        "A location does not exist in a zone of this type or dimension, or gives the arrays no size."
        "Use another location, or add a point set.";
    POINTS_OUT_OF_RANGE Error Structure "points"
        "A point set is empty, or names a vertex, cell or element that its zone does not have."
        "Check the set's location, and that its numbers count from 1.";
    POINTS_MISPLACED Warning Structure "points"
        "A boundary condition names elements of the wrong dimension, or a range that is not on a side of its block."
        "Check the condition's location and its points.";
    FAMILY_MISSING Error Structure "families"
        "A FamilySpecified boundary condition has no family, or one that does not exist, so it has no type."
        "Add the Family_t to the base, or give the condition its own type.";
    FAMILY_UNKNOWN Warning Structure "families"
        "A node names a family that does not exist, or one with another boundary condition type than its own."
        "Add a Family_t of that name to the base, or correct the name.";
    DONOR_UNKNOWN Error Structure "donors"
        "An interface names a zone that does not exist."
        "Name the donor as Zone, or as Base/Zone if it is in another base. If it is in another file, link to it.";
    INTERFACE_MISMATCH Error Structure "faults"
        "An interface's two point sets differ in size or kind, or contradict its transform."
        "Correct the point sets or the transform.";
    INTERFACE_ONE_SIDED Warning Structure "interfaces"
        "A one-to-one interface has no counterpart in its donor."
        "Write the interface in both zones.";
    INTERFACE_UNPAIRED Warning Structure "interfaces"
        "A one-to-one interface has no donor points, so its two sides cannot be paired."
        "Add a PointListDonor, or make the interface Abutting if its points do not match.";
    INTERFACE_UNUSUAL Note Structure "interfaces"
        "A general interface's donor data are missing, or not those that its type usually has."
        "Abutting1to1 takes a PointListDonor; the other types take a CellListDonor and InterpolantsDonor.";
    STEPS_MALFORMED Error Structure "faults"
        "The tables of a time series are missing, or do not have one entry a step."
        "Give each table as many entries as BaseIterativeData_t has steps.";
    STEP_POINTS_NOWHERE Error Structure "steps"
        "A step names a solution, grid, zone or family that does not exist."
        "Write the node, or put Null in the table.";
    TIME_ORDER Warning Structure "steps"
        "Times or iterations decrease from one step to the next."
        "Sort the steps; a restart may have appended some twice.";
    EXPONENTS_UNEXPECTED Warning Structure "arrays"
        "The dimensional exponents of a standard quantity are not those of its name."
        "Correct the exponents, or rename the array.";
    REFERENCE_REFUSES Warning Structure "faults"
        "CGNS 4.5 refuses the whole file for this node, which parcgns can read."
        "Change the node, or no program that uses the reference library can open the file.";
    NAME_NONSTANDARD Note Structure "arrays"
        "A field's name is not one of the standard's common ones."
        "Viewers join components and apply units only under standard names, such as VelocityX.";
    UNITS_MISSING Note Structure "faults"
        "Coordinates have no data class or no units, or values without dimensions have some."
        "Put DataClass and DimensionalUnits under the base.";
    CONTENT_EMPTY Note Structure "faults"
        "A file has no base, a base no zone, a zone no cells or boundary conditions, or a solution no arrays."
        "Make sure that this is meant.";
    PORTABILITY_CGNS_3 Note Structure "obstacles"
        "CGNS 3.4 would refuse or misread this file."
        "";
    PORTABILITY_CGNS_4 Note Structure "obstacles"
        "CGNS 4.5 would refuse or misread this file."
        "";
    PORTABILITY_PETSC Note Structure "obstacles"
        "PETSc's parallel reader would refuse this file."
        "";
    PORTABILITY_PARAVIEW Note Structure "obstacles"
        "VTK and ParaView would not show all of this file."
        "";
    CHECKSUM_MISMATCH Error Data "blocks"
        "An array's values are not those that its checksums were made of."
        "Go back to an earlier file. If another program changed the array on purpose, `parcgns checksum --update` renews them.";
    COORDINATE_NOT_FINITE Error Data "values"
        "A coordinate is NaN or infinite."
        "Generate the mesh again; part of it may never have been written.";
    FIELD_NOT_FINITE Warning Data "values"
        "A field or other array holds NaN or infinity."
        "Do not restart from this solution unless those values are unused.";
    COORDINATE_CONSTANT Note Data "arrays"
        "A coordinate has one value everywhere."
        "A plane mesh can have a base of a lower physical dimension.";
    BOUNDING_BOX Warning Data "axes"
        "A grid's bounding box does not hold its coordinates."
        "Correct or remove the bounding box.";
    CONNECTIVITY_INVALID Error Data "faults"
        "Offsets run backwards or out of the connectivity, an element's code or size is impossible, or a polygon or polyhedron is too small."
        "Offsets start at 0, and count the type codes in MIXED sections.";
    VERTEX_OUT_OF_RANGE Error Data "elements"
        "An element names a vertex that its zone does not have."
        "Vertex numbers count from 1, over the whole zone.";
    FACE_OUT_OF_RANGE Error Data "elements"
        "A polyhedron names an element that is not a face of its zone."
        "NFACE_n holds element numbers of faces, not positions in their section.";
    VERTEX_REPEATED Warning Data "elements"
        "An element names one vertex twice."
        "Use the element type that a collapsed element really is.";
    VERTEX_UNUSED Warning Data "vertices"
        "A vertex belongs to no element."
        "Remove such vertices, or look for a missing section.";
    POINT_REPEATED Warning Data "points"
        "A boundary condition lists one point twice."
        "List each point once.";
    CELL_FOLDED Error Data "cells"
        "A curved cell folds over: its Jacobian is negative at one of its nodes, or between them."
        "Check the order of its nodes against the standard, or curve the mesh less there.";
    CELL_INVERTED Warning Data "cells"
        "A cell has a negative volume, or in a plane turns against most others."
        "Check the order of its vertices against the standard; if that is right, the mesh folds over there.";
    CELL_FLAT Warning Data "cells"
        "A cell has no volume, area or length."
        "Mend the mesh, or store its coordinates in double precision.";
    VOLUME_SMALL Error Data "cells"
        "A cell's volume is below `--min-volume`."
        "Mend the cell if its volume is negative, or else coarsen the mesh there.";
    ASPECT_RATIO_HIGH Error Data "cells"
        "A cell's aspect ratio is above `--max-aspect-ratio`."
        "Refine the mesh along the cell's longest edge, or raise the limit for a boundary layer.";
    SKEWNESS_HIGH Error Data "cells"
        "A cell's skewness is above `--max-skewness`."
        "Smooth the mesh there, or generate it again.";
    NON_ORTHOGONALITY_HIGH Error Data "faces"
        "A face's non-orthogonality is above `--max-non-orthogonality`."
        "Smooth the mesh there, or generate it again.";
    VOLUME_RATIO_HIGH Error Data "faces"
        "The volumes of two neighbouring cells differ by a factor above `--max-volume-ratio`."
        "Let the size of the cells change more slowly there.";
    FACE_ON_NO_CELL Error Topology "faces"
        "A boundary element is not a face of any cell."
        "Check its vertex numbers against those of the cell beside it.";
    FACE_OVERSHARED Error Topology "faces"
        "More than two cells share a face."
        "Look for cells that were written twice, or that overlap.";
    CELL_DUPLICATE Error Topology "cells"
        "Two cells have the same corners."
        "Write each cell once; ghost cells may have been written too.";
    POLYHEDRON_OPEN Error Topology "cells"
        "The faces of a polyhedron do not close."
        "Add the missing face, or remove the stray one.";
    POLYHEDRON_HANGING Note Topology "cells"
        "A polyhedron is closed, but a vertex of one face lies on an edge of another that lacks it."
        "Solvers that match faces by their edges need such vertices in both.";
    FACE_SIGN Error Topology "cells"
        "The faces of a polyhedron close, but their signs do not all point the same way."
        "A face number is positive where the face's normal leaves the cell.";
    PARENT_WRONG Error Topology "faces"
        "A face's parent data name a cell, or a side of one, that it is not a face of."
        "Correct or remove ParentElements and ParentElementsPosition.";
    BOUNDARY_UNCOVERED Warning Topology "faces"
        "A zone has boundary conditions, but a face on its boundary is in none of them, and in no interface."
        "Add a condition for those faces, or look for a crack in the mesh.";
    VERTEX_COINCIDENT Note Topology "vertices"
        "Two vertices of an unstructured zone have the same coordinates."
        "Merge them, unless they are the two sides of a thin wall.";
    INTERFACE_GAP Warning Topology "points"
        "The vertices or faces of a one-to-one interface, after any periodic motion, are not where those of its donor are."
        "Check the points or ranges of both sides, their order, and any transform.";
    PERIODIC_CONVENTION Warning Topology "interfaces"
        "A periodic interface meets its donor only if its motion is read in another sense or unit."
        "State the motion from this zone to its donor, in the file's unit of angle, or in radians if it has none.";
}

impl Rule {
    /// Every rule, those of the container first.
    pub fn all() -> impl Iterator<Item = Self> {
        (0..RULES.len() as u8).map(|index| Self { index })
    }

    fn info(self) -> &'static RuleInfo {
        &RULES[usize::from(self.index)]
    }

    /// The severity of the rule's findings.
    pub fn severity(self) -> Severity {
        self.info().severity
    }

    /// The first level at which the rule is applied.
    pub fn level(self) -> Level {
        self.info().level
    }

    /// What a finding means.
    pub fn explanation(self) -> &'static str {
        self.info().explanation
    }

    /// What to do about a finding. It is empty if that depends on the file.
    pub fn advice(self) -> &'static str {
        self.info().advice
    }

    pub(super) fn items(self) -> &'static str {
        self.info().items
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.pad(&self.info().constant.to_lowercase().replace('_', "-"))
    }
}

impl fmt::Debug for Rule {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, out)
    }
}

impl FromStr for Rule {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let constant = name.trim().replace(['-', ' '], "_");
        Self::all().find(|rule| rule.info().constant.eq_ignore_ascii_case(&constant)).ok_or_else(
            || {
                error!(
                    InvalidOption,
                    "there is no rule {name:?}{}",
                    suggestion(name, Self::all().map(|rule| rule.to_string()))
                )
            },
        )
    }
}
