//! Creates a file with a chosen Lustre layout, as `lfs setstripe` does.
//!
//! The constants are those of Lustre's `lustre_user.h`.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use super::system;

/// `O_LOV_DELAY_CREATE`: the new file gets no layout until one is set, or it is first opened to write.
const DELAY_LAYOUT: i32 = libc::O_NOCTTY | libc::O_ASYNC;
const PLAIN_LAYOUT: u32 = 0x0bd1_0bd0;
const RAID0: u32 = 1;
const MOST_STRIPES: u64 = 2000;
/// Lets the metadata server choose the first storage target.
const ANY_TARGET: u16 = u16::MAX;

/// The size of a `lov_user_md_v1`, and where its fields lie.
const LAYOUT_SIZE: usize = 32;
const MAGIC: Range<usize> = 0..4;
const PATTERN: Range<usize> = 4..8;
const STRIPE_SIZE: Range<usize> = 24..28;
const STRIPE_COUNT: Range<usize> = 28..30;
const FIRST_TARGET: Range<usize> = 30..32;

/// Creates an empty file. A size or a count that is not given is the file system's default.
///
/// If Lustre refuses the layout, no file is left.
pub(crate) fn create_striped(
    path: &Path,
    stripe_size: Option<u64>,
    stripe_count: Option<u64>,
) -> io::Result<()> {
    let stripe_size = stripe_size.unwrap_or(0) as u32;
    let stripe_count = stripe_count.unwrap_or(0).min(MOST_STRIPES) as u16;
    let mut layout = [0; LAYOUT_SIZE];
    layout[MAGIC].copy_from_slice(&PLAIN_LAYOUT.to_ne_bytes());
    layout[PATTERN].copy_from_slice(&RAID0.to_ne_bytes());
    layout[STRIPE_SIZE].copy_from_slice(&stripe_size.to_ne_bytes());
    layout[STRIPE_COUNT].copy_from_slice(&stripe_count.to_ne_bytes());
    layout[FIRST_TARGET].copy_from_slice(&ANY_TARGET.to_ne_bytes());

    let file =
        File::options().write(true).create_new(true).custom_flags(DELAY_LAYOUT).open(path)?;
    let set = system::set_lustre_layout(&file, &mut layout);
    let outcome = set.and(system::close(file));
    if outcome.is_err() {
        let _ = std::fs::remove_file(path);
    }
    outcome
}
