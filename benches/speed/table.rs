//! The one table that a run prints, in the form that `docs/performance.md` holds.

use crate::measure::Sample;

/// A measurement, or nothing if what it needs is not installed.
pub type Found = Option<Sample>;

pub struct Row {
    work: String,
    ours: Found,
    peer: Found,
    floor: Found,
}

pub fn print_header() {
    println!(
        "| Work | Seconds | Peer | Floor | Result | Target | Met |\n|---|---|---|---|---|---|---|"
    );
}

pub fn row(work: impl Into<String>, ours: Found) -> Row {
    Row { work: work.into(), ours, peer: None, floor: None }
}

impl Row {
    pub fn beside(self, peer: Found, floor: Found) -> Self {
        Self { peer, floor, ..self }
    }

    /// Prints the time as a multiple of another, with the most that it should be.
    pub fn against(&self, name: &str, other: Found, most: Option<f64>) {
        self.figure(
            self.ours.zip(other).map(|(ours, other)| ours.seconds / other.seconds),
            &format!("× {name}"),
            most,
        );
    }

    pub fn memory(&self, name: &str, most: f64) {
        self.figure(
            self.ours.and_then(|ours| ours.count).map(|bytes| (bytes >> 20) as f64),
            &format!("MiB {name}"),
            Some(most),
        );
    }

    pub fn figure(&self, figure: Option<f64>, unit: &str, most: Option<f64>) {
        let [ours, peer, floor] = [self.ours, self.peer, self.floor]
            .map(|found| found.map_or(String::new(), |sample| rounded(sample.seconds)));
        let result =
            figure.map_or("skipped".into(), |figure| format!("{} {unit}", rounded(figure)));
        let met = figure
            .zip(most)
            .map_or("", |(figure, most)| if figure <= most { "yes" } else { "**no**" });
        let target = most.map_or(String::new(), |most| format!("≤ {}", rounded(most)));
        println!("| {} | {ours} | {peer} | {floor} | {result} | {target} | {met} |", self.work);
    }
}

/// To three digits.
fn rounded(value: f64) -> String {
    format!("{value:.2e}").parse::<f64>().unwrap_or(value).to_string()
}
