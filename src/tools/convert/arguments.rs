//! The command line of `parcgns convert`.

use std::path::PathBuf;

use crate::error::Result;
use crate::options::Options;
use crate::tools::renumber::Request;

/// Copies a file to HDF5, changing only what is asked. OUT may be IN.
///
/// Child order, unknown nodes, the stamp, the layout of sections and their element codes are kept.
/// OUT appears whole or not at all.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  parcgns convert old.adf new.cgns --upgrade --bc-families
  parcgns convert parts.cgns petsc.cgns --join --sections by-type --bc-faces
  parcgns convert series.cgns whole.cgns --links resolve
  mpirun -n 64 parcgns convert run.cgns run.cgns --precision single --compression deflate")]
pub(in crate::tools) struct Arguments {
    /// A CGNS file, HDF5 or ADF
    #[arg(value_name = "IN")]
    pub(super) input: PathBuf,
    /// The HDF5 file to write
    #[arg(value_name = "OUT")]
    pub(super) output: PathBuf,
    #[command(flatten)]
    pub(super) settings: Settings,
    /// Split MIXED sections, and put all cells of one type in one section, as PETSc needs
    #[arg(long, value_enum, ignore_case = true)]
    sections: Option<Sections>,
    /// Turn conditions on vertices into conditions on the faces between them
    #[arg(long)]
    bc_faces: bool,
    /// Renumber cells and vertices, so that neighbours lie close together in the file
    #[arg(long, value_enum, ignore_case = true, value_name = "CURVE")]
    reorder: Option<Order>,
    /// Make one unstructured zone of all zones of a base, joined across their interfaces
    #[arg(long)]
    join: bool,
    /// none (the default) or deflate
    #[arg(long, value_name = "METHOD")]
    compression: Option<String>,
    /// From 1 (fastest) to 9 (smallest)
    #[arg(long, value_name = "LEVEL")]
    compression_level: Option<String>,
    /// Start large arrays on a multiple of this size, such as 1MiB
    #[arg(long, value_name = "SIZE")]
    alignment: Option<String>,
    /// The stripe size of OUT. Needs mpirun, except on Lustre
    #[arg(long, value_name = "SIZE")]
    stripe_size: Option<String>,
    /// The number of storage targets of OUT. Needs mpirun, except on Lustre
    #[arg(long, value_name = "COUNT")]
    stripe_count: Option<String>,
}

/// How nodes are copied.
#[derive(Clone, clap::Args)]
pub(in crate::tools) struct Settings {
    /// The precision of coordinates, fields and normals
    #[arg(long, value_enum, ignore_case = true)]
    pub(super) precision: Option<Precision>,
    /// The bits of zone sizes, connectivity and point sets. A number that does not fit is an error
    #[arg(long, value_enum, ignore_case = true, value_name = "BITS")]
    pub(super) index_width: Option<IndexWidth>,
    /// Keep links, renamed to work from OUT, or copy what they point to
    #[arg(long, value_enum, ignore_case = true, default_value = "keep")]
    pub(super) links: Links,
    /// Put each boundary condition in a family, so that VTK and ParaView show it
    #[arg(long)]
    pub(super) bc_families: bool,
    /// Write today's layout and element codes under the stamp 3.4, which CGNS 3.4 and 4.x both read
    #[arg(long)]
    pub(super) upgrade: bool,
    /// Rename the nodes whose names CGNS forbids, such as dp/dx to dp_dx
    #[arg(long, conflicts_with_all = ["sections", "bc_faces", "reorder", "join"])]
    pub(super) mend_names: bool,
    #[arg(skip)]
    pub(super) renumbers: bool,
}

impl Settings {
    /// Changes nothing, but leaves no link.
    pub const STANDING_ALONE: Self = Self {
        precision: None,
        index_width: None,
        links: Links::Resolve,
        bc_families: false,
        upgrade: false,
        mend_names: false,
        renumbers: false,
    };

    /// New sections are written in today's layout, and a link would lead to the old numbers.
    pub fn for_new_numbers(&self) -> Self {
        Self { links: Links::Resolve, upgrade: true, renumbers: true, ..self.clone() }
    }

    /// Whether new indices up to this one get 64 bits.
    pub fn wants_wide_indices(&self, largest: u64) -> bool {
        self.index_width.map_or(i32::try_from(largest).is_err(), |width| width == IndexWidth::Wide)
    }
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Sections {
    #[value(aliases = ["by_type", "bytype", "type"])]
    ByType,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Order {
    Hilbert,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub(super) enum Precision {
    #[value(aliases = ["r4", "32", "f32", "float"])]
    Single,
    #[value(aliases = ["r8", "64", "f64"])]
    Double,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub(super) enum IndexWidth {
    #[value(name = "32", aliases = ["i4", "i32"])]
    Narrow,
    #[value(name = "64", aliases = ["i8", "i64"])]
    Wide,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub(super) enum Links {
    Keep,
    Resolve,
}

impl Arguments {
    pub(super) fn request(&self) -> Request {
        Request {
            sections_by_type: self.sections.is_some(),
            conditions_on_faces: self.bc_faces,
            hilbert_order: self.reorder.is_some(),
            joins_zones: self.join,
            ..Request::default()
        }
    }

    pub(super) fn options(&self) -> Result<Options> {
        let mut options = Options::default();
        let mut compression = self.compression.clone();
        if self.compression_level.is_some() {
            compression.get_or_insert("deflate".into());
        }
        let settings = [
            ("compression", &compression),
            ("compression_level", &self.compression_level),
            ("alignment", &self.alignment),
            ("stripe_size", &self.stripe_size),
            ("stripe_count", &self.stripe_count),
        ];
        for (key, value) in settings {
            if let Some(value) = value {
                options.set(key, value.trim())?;
            }
        }
        Ok(options)
    }
}
