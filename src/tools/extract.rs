//! `parcgns extract`.

use std::path::PathBuf;

use super::convert::{self, Settings};
use super::renumber::{self, Bounds, Files, Request};
use super::selection::{Selection, Steps};
use crate::comm::Team;
use crate::error::{Result, ensure};
use crate::options::Options;
use crate::read::Reader;

/// Copies a piece of a file to a new one that stands alone.
///
/// Each flag narrows the piece. Those that take names may be repeated, or list several between commas.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  parcgns extract run.cgns wing.cgns --boundary Wing --field Pressure --steps last
  parcgns extract run.cgns wake.cgns --box 1,-0.5,0,3,0.5,1
  mpirun -n 64 parcgns extract run.cgns rotor.cgns --zone Rotor --steps 10-20")]
pub(super) struct Arguments {
    /// A CGNS file, HDF5 or ADF
    #[arg(value_name = "IN")]
    input: PathBuf,
    /// The HDF5 file to write
    #[arg(value_name = "OUT")]
    output: PathBuf,
    /// Keep only these zones, as Zone or Base/Zone
    #[arg(long, alias = "zones", value_name = "NAME", value_delimiter = ',')]
    zone: Vec<String>,
    /// Keep only these conditions, families or sections of faces, each as a surface with the values on it
    #[arg(long, alias = "boundaries", value_name = "NAME", value_delimiter = ',')]
    boundary: Vec<String>,
    /// Keep only these fields, as Field or Solution/Field. Velocity stands for VelocityX, Y and Z
    #[arg(long, alias = "fields", value_name = "NAME", value_delimiter = ',')]
    field: Vec<String>,
    /// Keep only these steps, counted from 1, as in 1,5-9,last
    #[arg(long, alias = "step", value_name = "LIST", allow_hyphen_values = true)]
    steps: Option<Steps>,
    /// Keep only the cells that reach into this box
    #[arg(long = "box", value_name = "XMIN,YMIN,ZMIN,XMAX,YMAX,ZMAX", allow_hyphen_values = true)]
    bounds: Option<Bounds>,
}

pub(super) fn run(team: &Team, arguments: &Arguments) -> Result<()> {
    let Arguments { input, output, zone, boundary, field, steps, bounds } = arguments;
    let is_same_file = || {
        Ok(input
            .canonicalize()
            .is_ok_and(|input| output.canonicalize().is_ok_and(|output| input == output)))
    };
    ensure!(
        !team.on_root(is_same_file)?,
        InvalidArgument,
        "OUT is the same file as IN, so all that is not chosen would be lost"
    );
    let select = |source: &Reader| Selection::new(source, zone, field, steps.as_ref());
    let files = Files { input, output, options: Options::default() };
    let request = Request { within: *bounds, boundaries: boundary.clone(), ..Request::default() };
    if request.changes_zones() {
        return renumber::run(team, &files, &Settings::STANDING_ALONE, &request, select);
    }
    convert::copy_file(team, &files, &Settings::STANDING_ALONE, select)
}
