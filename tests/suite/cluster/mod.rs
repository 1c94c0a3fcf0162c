//! Tests on the hosts of `scripts/cluster.sh`, over MooseFS and GlusterFS. `make test-cluster` runs them.
//!
//! Those whose names start with `short_` are the set that `.ci/run` runs.

mod appending;
mod faults;
mod hosts;
mod local_copies;
mod patterns;
mod random_writes;
