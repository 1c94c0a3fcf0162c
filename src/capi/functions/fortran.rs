//! What `fortran/` needs of the library, beyond the functions that every program has.

use super::prelude::*;
use crate::capi::call::{Role, run};
use crate::capi::io::status::{self, WithStatus};

/// Fails in the name of a Fortran routine whose result does not fit its argument.
#[unsafe(no_mangle)]
extern "C" fn internal_parcgns_no_room(routine: In<c_char>, cause: In<c_char>) -> c_int {
    let text = |text: In<c_char>| text.accept("text").and_then(|text| text.name());
    let routine = text(routine).unwrap_or_default();
    run(&routine, Role::Local, None, &|| {
        let failure = Err(error!(Limit, "{}", text(cause)?));
        if routine.starts_with("cgio_") { failure.with_status(status::TOO_SMALL) } else { failure }
    })
}
