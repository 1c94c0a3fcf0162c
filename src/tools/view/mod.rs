//! `parcgns view`.

mod canvas;
mod legend;
mod scene;

use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use super::output::Progress;
use super::selection::Steps;
use crate::check::{FaultPosition, fault_positions};
use crate::comm::Team;
use crate::error::{Error, Result};
use crate::mesh::faces::{Point, length};
use crate::read::Reader;
use canvas::Canvas;
use scene::Scene;

/// Draws the boundaries of a mesh as a PNG picture, with a legend. It needs no display or GPU.
///
/// A mesh of surfaces or lines is drawn whole. A far field is left out unless --boundary names it,
/// since it would hide all else.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  parcgns view wing.cgns wing.png
  parcgns view run.cgns pressure.png --boundary Wing --field Pressure --from 0,0,1
  parcgns view wing.cgns faults.png --faults")]
pub(super) struct Arguments {
    /// A CGNS file, HDF5 or ADF
    file: PathBuf,
    /// The picture to write
    #[arg(value_name = "OUT.png")]
    output: PathBuf,
    /// Colour by this field, as Field or Solution/Field. Velocity stands for the length of that vector
    #[arg(long, value_name = "NAME")]
    field: Option<String>,
    /// The step of that field, counted from 1
    #[arg(long, value_name = "STEP", default_value = "last")]
    step: Steps,
    /// Draw only these conditions, families or sections of faces
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    boundary: Vec<String>,
    /// Draw only these zones
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    zone: Vec<String>,
    /// Run the checker too, and mark its faults, even those inside the mesh
    #[arg(long)]
    faults: bool,
    /// The direction from the mesh to the eye. A flat mesh is seen from straight above by default
    #[arg(long, value_name = "X,Y,Z", allow_hyphen_values = true, value_parser = direction)]
    from: Option<Point>,
    /// The picture's width and height in pixels
    #[arg(long, value_name = "WIDTHxHEIGHT", default_value = "1200x800", value_parser = size)]
    size: [usize; 2],
}

fn direction(text: &str) -> Result<Point, String> {
    let direction: Point = super::number::reals_in(text)?
        .try_into()
        .map_err(|_| "expected three numbers, as in 1,-1,0.5")?;
    if length(direction).is_normal() {
        Ok(direction)
    } else {
        Err("the direction has no length".to_owned())
    }
}

fn size(text: &str) -> Result<[usize; 2], String> {
    const SIDES: std::ops::RangeInclusive<usize> = 100..=4096;
    let sides: Option<Vec<usize>> = text
        .split(['x', 'X', '×', ','])
        .map(|side| side.trim().parse().ok().filter(|side| SIDES.contains(side)))
        .collect();
    sides.and_then(|sides| sides.try_into().ok()).ok_or(format!(
        "expected the like of 1200x800, with sides from {} to {}",
        SIDES.start(),
        SIDES.end()
    ))
}

/// Rank 0 draws, and the others wait for it. Collective.
pub(super) fn run(team: &Team, arguments: &Arguments) -> Result<()> {
    let output = &arguments.output;
    crate::error::ensure!(
        output.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("png")),
        InvalidArgument,
        "the picture's name must end in .png, but it is {}",
        output.display()
    );
    let faults = if arguments.faults { find_faults(team, &arguments.file)? } else { Vec::new() };
    team.unhurried().on_root(|| {
        let source = Reader::open(&team.alone().unhurried(), &arguments.file)?;
        let scene = Scene::read(&source, arguments)?;
        let [width, height] = arguments.size;
        let legend = legend::Legend::new(&scene, &faults, arguments);
        let mut canvas = Canvas::new(
            [width, height],
            width - legend.width().min(width / 2),
            &scene,
            arguments.from,
        );
        scene.draw(&mut canvas)?;
        legend.mark_faults(&mut canvas);
        let mut picture = canvas.into_picture();
        legend.draw(&mut picture);
        let failed = |cause| Error::io("cannot be written", &cause).in_file(output.display());
        std::fs::File::create(output)
            .and_then(|mut file| file.write_all(&picture.to_png()?))
            .map_err(failed)
    })
}

/// Collective.
fn find_faults(team: &Team, file: &Path) -> Result<Vec<FaultPosition>> {
    let progress = OnceLock::new();
    let is_shown = team.is_root();
    fault_positions(team, file, &|done, total| {
        progress
            .get_or_init(|| if is_shown { Progress::shown(total) } else { Progress::hidden() })
            .advance(done);
    })
}
