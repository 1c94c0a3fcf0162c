//! What only a fault of the library itself can show.

use std::ffi::c_int;

use super::call::{Role, run};
use super::closing::{Ending, close};
use super::constants::{CG_ERROR, CG_OK};
use super::file::{Access, Mode, NumberedFile};
use super::registry::{add_file, lock_file};
use crate::comm::{Serial, Team};
use crate::error::Error;
use crate::sids::base;

fn create(path: &std::path::Path) -> c_int {
    let team = Team::of(&Serial).unwrap();
    add_file(
        NumberedFile::open(&team, Access::Serial, path, Mode::Write, &Default::default()).unwrap(),
    )
}

#[test]
fn a_change_that_panics_halfway_is_never_committed() {
    // Some local functions change a file too, by splicing in a section's partial writes.
    for role in [Role::Change, Role::Write, Role::Local] {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("a.cgns");
        std::fs::write(&path, "old").unwrap();
        let number = create(&path);
        let status = run("cg_base_write", role, Some(number), &|| {
            lock_file(number)?.root()?.add(base::draft("Half", 3, 3))?;
            panic!("a fault of the library")
        });
        assert_eq!(status, CG_ERROR);
        let error = close(number, Ending::Commit).unwrap_err();
        assert!(error.to_string().contains("a fault of its own"), "{error}");
        assert_eq!(std::fs::read(&path).unwrap(), b"old");
    }
}

#[test]
fn a_call_that_succeeds_leaves_no_last_error_for_other_ranks_to_hear() {
    assert_eq!(run("cg_free", Role::Local, None, &|| lock_file(0).map(drop).or(Ok(()))), CG_OK);
    assert_eq!(Error::last(), None);
}
