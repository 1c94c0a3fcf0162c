//! The statuses of `cgio_*`. The negative ones are in `cgns_io.h`; the others are those of libcgns.

use std::cell::Cell;
use std::ffi::c_int;
use std::sync::atomic::AtomicI32;

use crate::error::{Error, ErrorKind, Result};

pub const BAD_FILE_NUMBER: c_int = -1;
pub const BAD_MODE: c_int = -3;
pub const BAD_FILE_TYPE: c_int = -4;
pub const NO_FILE_NAME: c_int = -5;
pub const TOO_SMALL: c_int = -6;
pub const FILE_NOT_FOUND: c_int = -7;
pub const NO_PATH: c_int = -8;
pub const NO_MATCH: c_int = -9;
pub const CANNOT_OPEN: c_int = -10;
pub const READ_ONLY: c_int = -11;
pub const BAD_OPTION: c_int = -13;
pub const TOO_LARGE: c_int = -16;

pub const BAD_ID: c_int = 9;
const CANNOT_WRITE: c_int = 14;
const CANNOT_READ: c_int = 15;
const NAME_IS_TAKEN: c_int = 26;
pub const BAD_AXES: c_int = 28;
pub const NO_SUCH_CHILD: c_int = 29;
pub const BAD_DATA_TYPE: c_int = 31;
const BAD_ARGUMENT: c_int = 32;
pub const NO_DATA: c_int = 33;
pub const OUT_OF_RANGE: c_int = 36;
pub const BAD_STRIDE: c_int = 37;
pub const UNEQUAL_COUNTS: c_int = 49;
pub const NOT_A_LINK: c_int = 51;
const BROKEN_LINK: c_int = 52;

/// The status with which a failure ends the process, or 0. `cgio_error_abort` sets it.
pub static EXIT_ON_FAILURE: AtomicI32 = AtomicI32::new(0);

thread_local! {
    /// The status of the failure that is on its way out of a function, if its kind does not say it.
    static CHOSEN: Cell<Option<c_int>> = const { Cell::new(None) };
    /// The status of this thread's last `cgio_*` call.
    pub static LAST: Cell<c_int> = const { Cell::new(0) };
}

pub trait WithStatus {
    /// Chooses the status that a failure gets.
    fn with_status(self, status: c_int) -> Self;
}

impl<T> WithStatus for Result<T> {
    fn with_status(self, status: c_int) -> Self {
        self.inspect_err(|_| CHOSEN.set(Some(status)))
    }
}

/// Fails with this status and cause unless the condition holds.
macro_rules! require {
    ($condition:expr, $status:expr, $($cause:tt)+) => {
        if !$condition {
            let cause = $crate::error::error!(InvalidArgument, $($cause)+);
            return $crate::capi::io::status::WithStatus::with_status(Err(cause), $status);
        }
    };
}
pub(crate) use require;

/// The status with which a function ends.
pub fn of(failure: Option<&Error>, changes_file: bool) -> c_int {
    let by_kind = |error: &Error| match error.kind() {
        ErrorKind::AlreadyExists => NAME_IS_TAKEN,
        ErrorKind::NotFound if error.node().is_some() => NO_SUCH_CHILD,
        ErrorKind::NotFound => FILE_NOT_FOUND,
        ErrorKind::Conversion => BAD_DATA_TYPE,
        ErrorKind::BrokenLink => BROKEN_LINK,
        ErrorKind::InvalidArgument => BAD_ARGUMENT,
        _ if changes_file => CANNOT_WRITE,
        _ => CANNOT_READ,
    };
    let chosen = CHOSEN.take();
    LAST.set(failure.map_or(0, |error| chosen.unwrap_or_else(|| by_kind(error))));
    LAST.get()
}
