//! `parcgns convert`: plans the whole new tree, creates it, then streams the arrays.

mod copy;
mod families;
mod plan;
mod upgrade;

use std::path::PathBuf;

use crate::comm::Team;
use crate::error::Result;
use crate::options::Options;
use crate::read::Reader;
use crate::sids::Label;
use crate::write::Writer;

/// Copies a file to HDF5, changing only what is asked. OUT may be IN.
///
/// Child order, unknown nodes, the stamp, the layout of sections and their element codes are kept.
/// OUT appears whole or not at all.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  parcgns convert old.adf new.cgns --upgrade --bc-families
  parcgns convert series.cgns whole.cgns --links resolve
  mpirun -n 64 parcgns convert run.cgns run.cgns --precision single --compression deflate")]
pub(super) struct Arguments {
    /// A CGNS file, HDF5 or ADF
    #[arg(value_name = "IN")]
    input: PathBuf,
    /// The HDF5 file to write
    #[arg(value_name = "OUT")]
    output: PathBuf,
    /// The precision of coordinates, fields and normals
    #[arg(long, value_enum, ignore_case = true)]
    precision: Option<Precision>,
    /// The bits of zone sizes, connectivity and point sets. A number that does not fit is an error
    #[arg(long, value_enum, ignore_case = true, value_name = "BITS")]
    index_width: Option<IndexWidth>,
    /// Keep links, renamed to work from OUT, or copy what they point to
    #[arg(long, value_enum, ignore_case = true, default_value = "keep")]
    links: Links,
    /// Put each boundary condition in a family, so that VTK and ParaView show it
    #[arg(long)]
    bc_families: bool,
    /// Write today's layout and element codes under the stamp 3.4, which CGNS 3.4 and 4.x both read
    #[arg(long)]
    upgrade: bool,
    /// none (the default) or deflate
    #[arg(long, value_name = "METHOD")]
    compression: Option<String>,
    /// From 1 (fastest) to 9 (smallest)
    #[arg(long, value_name = "LEVEL")]
    compression_level: Option<String>,
    /// Start large arrays on a multiple of this size, such as 1MiB
    #[arg(long, value_name = "SIZE")]
    alignment: Option<String>,
    /// The stripe size of OUT. Needs mpirun
    #[arg(long, value_name = "SIZE")]
    stripe_size: Option<String>,
    /// The number of storage targets of OUT. Needs mpirun
    #[arg(long, value_name = "COUNT")]
    stripe_count: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Precision {
    #[value(aliases = ["r4", "32", "f32", "float"])]
    Single,
    #[value(aliases = ["r8", "64", "f64"])]
    Double,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum IndexWidth {
    #[value(name = "32", aliases = ["i4", "i32"])]
    Narrow,
    #[value(name = "64", aliases = ["i8", "i64"])]
    Wide,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Links {
    Keep,
    Resolve,
}

impl Arguments {
    fn options(&self) -> Result<Options> {
        let mut options = Options::default();
        let settings = [
            (
                "compression",
                &self
                    .compression
                    .clone()
                    .or(self.compression_level.as_ref().map(|_| "deflate".into())),
            ),
            ("compression_level", &self.compression_level),
            ("alignment", &self.alignment),
            ("stripe_size", &self.stripe_size),
            ("stripe_count", &self.stripe_count),
        ];
        for (key, value) in settings {
            value.as_deref().map_or(Ok(()), |value| options.set(key, value.trim()))?;
        }
        Ok(options)
    }
}

pub(super) fn run(team: &Team, arguments: &Arguments) -> Result<()> {
    let options = arguments.options()?;
    let source = Reader::open(team, &arguments.input)?;
    source.check_unfolded_size()?;
    let out = Writer::begin(team, &arguments.output, &options, crate::file::Opening::Create)?;
    let (mut root, copies) = team.agree_on_result(plan::plan(&source, &out, arguments))?;
    if arguments.bc_families {
        root.children
            .iter_mut()
            .filter(|child| child.label == Label::CGNSBase)
            .for_each(|base| families::give_families(base, &source));
    }
    out.root().store_all(Ok(root
        .children
        .into_iter()
        .map(|draft| (out.root().id, draft))
        .collect()))?;
    copy::run(copies, &out)?;
    source.close()?;
    out.commit().map(drop)
}
