//! What the Python package needs beyond the public interface. It may change in any release.

mod array;
mod distribution;
mod group;
mod handles;
mod load;
mod renewal;
mod save;
mod words;

pub use array::{array_types, columns_of, has_component_axis, read_alone};
pub use group::{Group, agreements};
pub use handles::{SeriesEntry, Typed, create_empty, reader_of, writable};
pub use load::{Listed, ListedValue, LoadSettings, Loading};
pub use save::{DEEPEST_TREE, LARGEST_TREE, NewNode, NewValue, Values, add_trees};
pub use words::{boundary_kind, connection_kind, element_type, location};

pub use crate::storage::interruption::{Interruption, interruptible};

/// Gives this thread workers of its own. After a fork, those of the parent process are gone.
pub fn renew_workers() {
    // It fails if the thread has workers already, from an earlier fork. Calls then run on it alone.
    if let Ok(pool) = rayon::ThreadPoolBuilder::new().use_current_thread().build() {
        std::mem::forget(pool);
    }
}
