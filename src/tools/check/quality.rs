//! A zone's quality, as text and as JSON.

use serde_json::json;

use crate::check::quality::{Bin, Distribution, Measure, ZoneQuality};
use crate::tools::output::{Printer, counted};

/// The width of a histogram's longest bar.
const BAR: u64 = 30;

pub(super) fn json(zone: &ZoneQuality) -> serde_json::Value {
    let [volume, aspect_ratio, skewness, non_orthogonality, volume_ratio] = &zone.measures;
    json!({
        "path": zone.path,
        "dimension": zone.dimension,
        "cells": zone.cells,
        "skipped": zone.skipped,
        "total_volume": zone.total_volume,
        "volume": volume,
        "aspect_ratio": aspect_ratio,
        "skewness": skewness,
        "non_orthogonality": non_orthogonality,
        "volume_ratio": volume_ratio,
    })
}

pub(super) fn print(file: &str, zone: &ZoneQuality, out: &mut Printer) {
    let mut heading =
        format!("{file}: quality of {}: {}", zone.path, counted(zone.cells, "cell", "cells"));
    if zone.cells > 0 {
        let size = Measure::Volume.name(zone.dimension);
        heading += &format!(", with a total {size} of {:.6e}", zone.total_volume);
    }
    if zone.skipped > 0 {
        let skipped = counted(zone.skipped, "cell is", "cells are");
        heading += &format!(
            "; {skipped} not measured, for want of sound elements or Cartesian coordinates"
        );
    }
    out.line(heading);
    for (measure, distribution) in Measure::ALL.into_iter().zip(&zone.measures) {
        if let Some(distribution) = distribution {
            print_measure(measure, zone.dimension, distribution, out);
        }
    }
}

fn print_measure(measure: Measure, dimension: usize, values: &Distribution, out: &mut Printer) {
    let items = match measure {
        Measure::NonOrthogonality | Measure::VolumeRatio => counted(values.count, "face", "faces"),
        _ => counted(values.count, "cell", "cells"),
    };
    let [min, max] = [values.min, values.max].map(|value| measure.shown(value));
    out.line(format_args!("  {}: {min} to {max}, over {items}", measure.name(dimension)));
    // Where all values look alike, there is no histogram to see and no worst cell.
    if min == max {
        return;
    }
    let end = |end: f64| match measure {
        Measure::Volume if end != 0.0 => format!("{end:e}"),
        _ => end.to_string(),
    };
    let most = values.histogram.iter().map(|bin| bin.count).max().unwrap_or(1);
    // Empty bins share a row. Dozens may lie between a cell without volume and the next.
    for bins in values.histogram.chunk_by(|one, next| one.count == 0 && next.count == 0) {
        let Bin { from, count, .. } = bins[0];
        let to = bins[bins.len() - 1].to;
        let range = match (from, to) {
            (Some(from), Some(to)) => format!("{} to {}", end(from), end(to)),
            (Some(from), None) => format!("{} or more", end(from)),
            (None, to) => format!("below {}", end(to.unwrap_or(0.0))),
        };
        let bar = "#".repeat(count.saturating_mul(BAR).div_ceil(most) as usize);
        let count = indicatif::HumanCount(count).to_string();
        out.line(format!("    {range:>17} {count:>13} {bar}").trim_end());
    }
    for worst in &values.worst {
        // Single precision has about as many digits as a person reads.
        let position = worst.position.map(|position| position.map(|part| part as f32 + 0.0));
        let at = position.map_or(String::new(), |[x, y, z]| format!(", at ({x:?}, {y:?}, {z:?})"));
        out.line(format_args!("    worst: {} in {}{at}", measure.shown(worst.value), worst.name));
    }
}
