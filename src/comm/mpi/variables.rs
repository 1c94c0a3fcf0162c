//! Sets MPI's control variables through its tool interface, MPI_T.

use std::ffi::{CString, c_int};
use std::ptr::null_mut;
use std::sync::Once;

use mpi::ffi;

use super::{SUCCESS, text_of};
use crate::error::{Result, ensure, error};

const NAME_ROOM: usize = 256;

/// Sets a variable on this rank, or says what to put in the environment instead. MPI is running.
pub(crate) fn set_variable(name: &str, value: &str) -> Result<()> {
    write(name, value).map_err(|fault| {
        let open_mpi =
            mpi::environment::library_version().is_ok_and(|version| version.contains("Open MPI"));
        let setting = format!("{}{name}={value}", if open_mpi { "OMPI_MCA_" } else { "" });
        let setting = shlex::try_quote(&setting).unwrap_or_default();
        error!(
            InvalidOption,
            "mpi_cvar.{name} {}; put {setting} in the job's environment instead",
            fault.cause()
        )
    })
}

fn write(name: &str, value: &str) -> Result<()> {
    // It is never finalised, since Open MPI would then forget the variables of unused components.
    static STARTED: Once = Once::new();
    let c_name = CString::new(name).unwrap_or_default();
    // SAFETY: the name ends in NUL, every output is a local, and null stands for a text of no
    // length. The bytes written have the variable's own type, or are a string that fits it.
    unsafe {
        STARTED.call_once(|| {
            let mut level = 0;
            ffi::MPI_Query_thread(&mut level);
            ffi::MPI_T_init_thread(level, &mut level);
        });
        let mut index = 0;
        let mut datatype = ffi::RSMPI_DATATYPE_NULL;
        let mut words = null_mut();
        let [mut name_len, mut verbosity, mut text_len, mut binding, mut scope] = [0; 5];
        let known = ffi::MPI_T_cvar_get_index(c_name.as_ptr(), &mut index) == SUCCESS
            && ffi::MPI_T_cvar_get_info(
                index,
                null_mut(),
                &mut name_len,
                &mut verbosity,
                &mut datatype,
                &mut words,
                null_mut(),
                &mut text_len,
                &mut binding,
                &mut scope,
            ) == SUCCESS;
        ensure!(known, InvalidOption, "is not a variable that this MPI knows");

        let mut type_name = [0u8; NAME_ROOM];
        let mut len = 0;
        ffi::MPI_Type_get_name(datatype, type_name.as_mut_ptr().cast(), &mut len);
        let bytes = encode(
            &text_of(&type_name),
            &named_number(words, value).map_or(value.to_owned(), |number| number.to_string()),
        )?;
        // A variable that is bound to an object refuses to do without one.
        let mut handle = null_mut();
        let mut count = 0;
        let unbound =
            ffi::MPI_T_cvar_handle_alloc(index, null_mut(), &mut handle, &mut count) == SUCCESS;
        ensure!(unbound, InvalidOption, "belongs to one object of MPI");
        let fits = if text_of(&type_name) == "MPI_CHAR" {
            bytes.len() <= count as usize
        } else {
            count == 1
        };
        let mut aligned: Vec<u64> = bytemuck::pod_collect_to_vec(&bytes);
        let written = fits && ffi::MPI_T_cvar_write(handle, aligned.as_mut_ptr().cast()) == SUCCESS;
        ffi::MPI_T_cvar_handle_free(&mut handle);
        ensure!(
            written,
            InvalidOption,
            "is read-only once MPI has started, or cannot take that value"
        );
    }
    Ok(())
}

/// The number that a word stands for, among those of an enumeration.
///
/// # Safety
/// `words` is null, or an enumeration of MPI_T.
unsafe fn named_number(words: ffi::MPI_T_enum, word: &str) -> Option<c_int> {
    let mut count = 0;
    let mut len = 0;
    // SAFETY: the enumeration is live, and the buffer is as long as MPI is told.
    unsafe {
        if !words.is_null() {
            ffi::MPI_T_enum_get_info(words, &mut count, null_mut(), &mut len);
        }
        (0..count).find_map(|index| {
            let mut name = [0u8; NAME_ROOM];
            let mut len = NAME_ROOM as c_int;
            let mut number = 0;
            ffi::MPI_T_enum_get_item(words, index, &mut number, name.as_mut_ptr().cast(), &mut len);
            text_of(&name).eq_ignore_ascii_case(word).then_some(number)
        })
    }
}

fn encode(type_name: &str, value: &str) -> Result<Vec<u8>> {
    let number = crate::options::switch("", value).map(i64::from).ok().or(value.parse().ok());
    let number = number.or_else(|| crate::options::size("", value).ok()?.try_into().ok());
    let bytes = match type_name {
        "MPI_CHAR" => Some([value.as_bytes(), &[0]].concat()),
        "MPI_DOUBLE" => value.parse::<f64>().ok().map(|real| real.to_ne_bytes().into()),
        "MPI_C_BOOL" => number.map(|number| vec![(number != 0).into()]),
        "MPI_INT" => number
            .and_then(|number| i32::try_from(number).ok())
            .map(|number| number.to_ne_bytes().into()),
        "MPI_UNSIGNED" => number
            .and_then(|number| u32::try_from(number).ok())
            .map(|number| number.to_ne_bytes().into()),
        _ => number.map(|number| number.to_ne_bytes().into()),
    };
    bytes.ok_or_else(|| error!(InvalidOption, "is an {type_name}, which cannot be {value:?}"))
}
