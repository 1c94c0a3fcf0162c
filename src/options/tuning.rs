//! Fills in the settings that the user has left open, from the file system and the number of hosts.

use std::collections::BTreeMap;

use super::file_system::FileSystemKind;
use super::{ALL_TARGETS, LARGEST_HINT, Options};

const MEBIBYTE: u64 = 1 << 20;
/// A storage target that gets less of a file than this costs more in locks and connections than it saves.
const LEAST_PER_TARGET: u64 = 256 * MEBIBYTE;
/// The widest layout that every Lustre can store.
const MOST_TARGETS: u64 = 160;
/// More writers than this contend for a target's locks, and its rate falls.
pub(crate) const MOST_WRITERS_PER_TARGET: u64 = 4;
/// The default size of an aggregator's buffer.
pub(crate) const BUFFER: u64 = 16 * MEBIBYTE;

/// Lustre's stripe sizes are multiples of this.
const LUSTRE_STRIPE_UNIT: u64 = 64 << 10;
/// The hints for a new file's layout, in the spellings of ROMIO and of OMPIO.
const STRIPE_SIZE_HINTS: [&str; 2] = ["striping_unit", "stripe_size"];
const STRIPE_COUNT_HINTS: [&str; 2] = ["striping_factor", "stripe_width"];

fn is_layout_hint(name: &str) -> bool {
    STRIPE_SIZE_HINTS.contains(&name) || STRIPE_COUNT_HINTS.contains(&name)
}

impl Options {
    /// Whether the user has told MPI-IO how to move the bytes, and not just how to stripe the file.
    pub(crate) fn has_transfer_hints(&self) -> bool {
        self.mpi_hints.keys().any(|name| !is_layout_hint(name))
    }

    /// The multiple of bytes at which large arrays start, and the size from which an array is large.
    pub(crate) fn alignment_and_threshold(&self) -> (u64, u64) {
        const PAGE: u64 = 4096;
        // Aligning smaller arrays would waste more space than it saves time.
        const LEAST_ALIGNED: u64 = 64 << 10;
        let alignment = self.alignment.or(self.stripe_size).unwrap_or(PAGE);
        (alignment, self.alignment_threshold.unwrap_or(alignment.max(LEAST_ALIGNED)))
    }

    /// Whether the user has asked for a layout.
    pub(crate) fn asks_for_stripes(&self) -> bool {
        self.stripe_size.or(self.stripe_count).is_some()
            || self.mpi_hints.keys().any(|name| is_layout_hint(name))
    }

    /// Turns the user's layout hints into settings, and rounds the stripe size to one that Lustre accepts.
    pub(crate) fn for_lustre(mut self) -> Self {
        let hint = |names: [&str; 2]| {
            let value = names.iter().find_map(|name| self.mpi_hints.get(*name))?;
            match value.trim().parse::<i32>().ok()? {
                -1 => Some(ALL_TARGETS),
                number => u64::try_from(number).ok().filter(|&number| number > 0),
            }
        };
        let largest = LARGEST_HINT / LUSTRE_STRIPE_UNIT * LUSTRE_STRIPE_UNIT;
        let size = hint(STRIPE_SIZE_HINTS).or(self.stripe_size);
        self.stripe_count = hint(STRIPE_COUNT_HINTS).or(self.stripe_count);
        self.stripe_size = size.map(|size| size.next_multiple_of(LUSTRE_STRIPE_UNIT).min(largest));
        self
    }

    /// The hints for opening a file that has been created already.
    ///
    /// On Lustre they leave out the layout, since MPI-IO would put one component's striping in
    /// place of a progressive layout. It asks the file for its stripes by itself.
    #[cfg(feature = "mpi")]
    pub(crate) fn hints_for_opening(&self, hosts: u64) -> BTreeMap<String, String> {
        let mut hints = self.hints(hosts);
        if self.file_system.kind == FileSystemKind::Lustre {
            hints.retain(|name, _| !is_layout_hint(name));
        }
        hints
    }

    /// What the user expects, or the size of the file that is there, or else 1 GiB a host.
    fn size_to_expect(&self, hosts: u64) -> u64 {
        self.expected_size.or(self.file_system.file_size).unwrap_or(hosts << 30)
    }

    /// Adds the striping to ask for when the file is created. A folder that is striped already keeps its layout.
    pub(crate) fn striped(&self, hosts: u64) -> Self {
        /// Stripes are chosen so small that each target gets about this many.
        const STRIPES_PER_TARGET: u64 = 64;
        let size = self.size_to_expect(hosts);
        let layout = &self.file_system.layout;
        let unstriped = layout.len() <= 1 && layout.iter().all(|part| part.stripe_count == Some(1));
        let count =
            self.stripe_count.unwrap_or((size / LEAST_PER_TARGET).min(hosts).min(MOST_TARGETS));
        if self.file_system.kind != FileSystemKind::Lustre || !unstriped || count <= 1 {
            return self.clone();
        }
        let stripe_size =
            (size / count / STRIPES_PER_TARGET).clamp(MEBIBYTE, BUFFER).next_power_of_two();
        Self {
            stripe_count: Some(count),
            stripe_size: self.stripe_size.or(Some(stripe_size)),
            ..self.clone()
        }
    }

    /// Adds the settings that suit the layout that the file has.
    pub(crate) fn tuned(&self, hosts: u64) -> Self {
        let found = &self.file_system;
        let mut tuned = self.clone();
        if !found.kind.is_parallel() {
            return tuned;
        }
        let component = found.main_component(self.size_to_expect(hosts));
        let unit = component
            .map_or(found.block_size.clamp(MEBIBYTE, 64 * MEBIBYTE), |part| part.stripe_size);
        let stripe_size = *tuned.stripe_size.get_or_insert(unit.min(LARGEST_HINT));
        tuned.stripe_count = self.stripe_count.or(component.and_then(|part| part.stripe_count));
        // If the aggregators are a multiple or a divisor of the stripe count, each target is always written by the same few.
        tuned.aggregators.get_or_insert(match tuned.stripe_count {
            Some(count) if count <= hosts => count * (hosts / count).min(MOST_WRITERS_PER_TARGET),
            Some(count) => (hosts.div_ceil(2)..=hosts)
                .rfind(|&fewer| count.is_multiple_of(fewer))
                .unwrap_or(hosts),
            None => hosts,
        });
        tuned.buffer_size.get_or_insert(BUFFER.next_multiple_of(stripe_size));
        tuned
    }

    /// The MPI-IO hints, in the spellings of ROMIO, OMPIO and Cray MPICH.
    #[cfg_attr(not(any(feature = "mpi-direct", feature = "cli")), allow(dead_code))]
    pub(crate) fn hints(&self, hosts: u64) -> BTreeMap<String, String> {
        let per_target = self
            .aggregators
            .zip(self.stripe_count)
            .map(|(aggregators, count)| aggregators.div_ceil(count));
        let numbers = [
            ("striping_unit", self.stripe_size),
            ("stripe_size", self.stripe_size),
            ("striping_factor", self.stripe_count),
            ("stripe_width", self.stripe_count),
            ("cb_nodes", self.aggregators),
            ("cray_cb_nodes_multiplier", per_target),
            ("romio_lustre_co_ratio", per_target),
            ("cb_buffer_size", self.buffer_size),
        ];
        let numbers = numbers
            .into_iter()
            .filter_map(|(name, value)| Some((name.to_owned(), value?.to_string())));
        // ROMIO allows one aggregator a host unless told otherwise.
        let per_host = self
            .aggregators
            .map(|count| ("cb_config_list".to_owned(), format!("*:{}", count.div_ceil(hosts))));
        numbers.chain(per_host).chain(self.mpi_hints.clone()).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::super::file_system::{Component, FileSystem};
    use super::*;

    fn on_lustre(settings: &str, stripe_count: Option<u64>) -> Options {
        let layout =
            vec![Component { start: 0, end: u64::MAX, stripe_size: MEBIBYTE, stripe_count }];
        Options {
            file_system: FileSystem {
                kind: FileSystemKind::Lustre,
                layout,
                ..FileSystem::default()
            },
            ..settings.parse().unwrap()
        }
    }

    fn chosen(options: &Options, hosts: u64) -> [Option<u64>; 3] {
        let tuned = options.striped(hosts).tuned(hosts);
        [tuned.stripe_count, tuned.stripe_size, tuned.aggregators]
    }

    #[test]
    fn a_large_file_is_striped_widely_and_its_writers_stop_growing() {
        let options = on_lustre("expected_size=197GB", Some(1));
        assert_eq!(chosen(&options, 192), [160, 16 << 20, 160].map(Some));
        assert_eq!(chosen(&options, 1124), [160, 16 << 20, 640].map(Some));
        assert_eq!(
            chosen(&on_lustre("expected_size=100MB", Some(1)), 1124),
            [1, 1 << 20, 4].map(Some)
        );
    }

    #[test]
    fn the_users_settings_and_the_folders_layout_win() {
        assert_eq!(
            chosen(&on_lustre("stripe_count=3,stripe_size=2M,aggregators=5", Some(1)), 100),
            [3, 2 << 20, 5].map(Some)
        );
        assert_eq!(chosen(&on_lustre("", Some(48)), 20), [48, 1 << 20, 16].map(Some));
        assert_eq!(chosen(&on_lustre("", None), 20), [None, Some(1 << 20), Some(20)]);
        assert_eq!(chosen(&Options::default(), 20), [None; 3]);
    }
}
