//! The measures of a mesh's quality, the limits on them, and what is reported of each zone.

use serde::{Deserialize, Serialize};

use super::Rule;

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Measure {
    Volume,
    AspectRatio,
    Skewness,
    /// In degrees.
    NonOrthogonality,
    VolumeRatio,
}

impl Measure {
    pub const ALL: [Self; 5] = [
        Self::Volume,
        Self::AspectRatio,
        Self::Skewness,
        Self::NonOrthogonality,
        Self::VolumeRatio,
    ];

    /// What messages call it, for cells of this dimension.
    pub fn name(self, dimension: usize) -> &'static str {
        match (self, dimension) {
            (Self::Volume, 1) => "length",
            (Self::Volume, 2) => "area",
            (Self::Volume, _) => "volume",
            (Self::AspectRatio, _) => "aspect ratio",
            (Self::Skewness, _) => "skewness",
            (Self::NonOrthogonality, _) => "non-orthogonality",
            (Self::VolumeRatio, 1) => "length ratio",
            (Self::VolumeRatio, 2) => "area ratio",
            (Self::VolumeRatio, _) => "volume ratio",
        }
    }

    /// The rule that a value past the limit breaks.
    pub(super) fn rule(self) -> Rule {
        match self {
            Self::Volume => Rule::VOLUME_SMALL,
            Self::AspectRatio => Rule::ASPECT_RATIO_HIGH,
            Self::Skewness => Rule::SKEWNESS_HIGH,
            Self::NonOrthogonality => Rule::NON_ORTHOGONALITY_HIGH,
            Self::VolumeRatio => Rule::VOLUME_RATIO_HIGH,
        }
    }

    /// A value, with about four digits.
    pub fn shown(self, value: f64) -> String {
        match self {
            Self::Volume => format!("{value:.3e}"),
            Self::NonOrthogonality => format!("{value:.2}°"),
            _ if value >= 1e5 => format!("{value:.3e}"),
            _ if value >= 100.0 => format!("{value:.1}"),
            _ => format!("{value:.3}"),
        }
    }

    /// A value that is past a limit, with as many digits as it takes to see that.
    pub fn shown_past(self, value: f64, limit: f64) -> String {
        let unit = if self == Self::NonOrthogonality { "°" } else { "" };
        let with_decimals = |decimals: usize| match self {
            Self::Volume => format!("{value:.decimals$e}"),
            _ => format!("{value:.decimals$}{unit}"),
        };
        let looks_past = |text: &String| {
            let shown = text.trim_end_matches('°').parse::<f64>();
            shown.is_ok_and(|shown| shown.partial_cmp(&limit) == value.partial_cmp(&limit))
        };
        let mut texts = [self.shown(value)].into_iter().chain((3..17).map(with_decimals));
        texts.find(looks_past).unwrap_or_else(|| self.shown(value))
    }
}

/// The least volume, and the most of each other measure, in the order of [`Measure::ALL`].
pub(crate) type Limits = [Option<f64>; 5];

#[derive(Serialize, Deserialize)]
pub(crate) struct ZoneQuality {
    pub path: String,
    /// That of the cells.
    pub dimension: usize,
    /// How many cells could be measured.
    pub cells: u64,
    /// How many could not.
    pub skipped: u64,
    pub total_volume: f64,
    /// In the order of [`Measure::ALL`]. A measure that has no values is `None`.
    pub measures: [Option<Distribution>; 5],
}

impl ZoneQuality {
    pub(super) fn unmeasured(path: String, dimension: usize) -> Self {
        Self {
            path,
            dimension,
            cells: 0,
            skipped: 0,
            total_volume: 0.0,
            measures: Default::default(),
        }
    }
}

/// The values of one measure in one zone. The names of the fields are JSON keys.
#[derive(Serialize, Deserialize)]
pub(crate) struct Distribution {
    /// The number of cells, or of faces between two cells.
    pub count: u64,
    pub min: f64,
    pub max: f64,
    pub histogram: Vec<Bin>,
    /// The worst comes first.
    pub worst: Vec<WorstCell>,
}

/// The values from `from` up to, but without, `to`. An end that is `None` is open.
#[derive(Serialize, Deserialize)]
pub(crate) struct Bin {
    pub from: Option<f64>,
    pub to: Option<f64>,
    pub count: u64,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct WorstCell {
    pub value: f64,
    /// An element's number, or a structured cell's indices.
    pub cell: Vec<i64>,
    /// The cell on the other side, if the value is that of a face.
    pub neighbour: Option<Vec<i64>>,
    /// The mean of the cell's nodes.
    pub position: Option<[f64; 3]>,
    /// What messages call the cell, or the two cells.
    pub name: String,
}
