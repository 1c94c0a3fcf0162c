//! Makes one ordinary file of the parts that HDF5's subfiling driver has written.

use std::fs::File;
use std::path::Path;

use crate::comm::Team;
use crate::error::{Error, Result, error};
use crate::format::{Follow, scan};
use crate::options::Options;
use crate::storage::{Names, Subfiles, Temporary};

/// The file appears whole or not at all. Collective.
pub(crate) fn fuse(team: &Team, stub: &Path, target: &Path, options: &Options) -> Result<()> {
    let subfiles = Subfiles::of(stub).and_then(|subfiles| subfiles.belonging_to(stub));
    let subfiles = team.agree_on_result(subfiles.map_err(|error| error.in_file(stub.display())))?;
    let in_file = |error: Error| error.in_file(target.display());
    let failed = |cause: std::io::Error| in_file(Error::io("cannot be written", &cause));
    let names = team.on_root(|| Names::choose(target, team.host()).map_err(in_file))?;
    let temporary = Temporary::new(names, team.rank(), team.watch());
    let path = temporary.path();
    team.on_root(|| {
        File::create_new(path).map_err(failed)?;
        temporary.make_private().map_err(in_file)
    })?;

    // Stripes may end within a page, which hosts without coherent caches must not share.
    let may_share = team.host_count() == 1 || options.file_system.kind.is_coherent();
    let copiers = if may_share { team.size().min(subfiles.count()) } else { 1 };
    let copy = || {
        let mut whole = File::options().write(true).open(path).map_err(failed)?;
        subfiles.copy_into(&mut whole, team.rank(), copiers).map_err(in_file)?;
        let must_flush = options.sync || !options.file_system.kind.is_coherent();
        if must_flush { whole.sync_all().map_err(failed) } else { Ok(()) }
    };
    team.agree_on_result(if team.rank() < copiers { copy() } else { Ok(()) })?;

    team.on_root(|| {
        let scanned = scan(path, team.watch(), Follow::LinksWithinTheFile, options);
        let sound =
            scanned.and_then(|scanned| scanned.faults.into_iter().next().map_or(Ok(()), Err));
        sound.map_err(|fault| {
            let node = fault.node().unwrap_or("/");
            error!(Damaged, "has parts that make no sound file: {node} {}", fault.cause())
                .in_file(stub.display())
        })?;
        // Replacing the stub removes its parts.
        let options = Options { subfiling: false, ..options.clone() };
        temporary.publish(&options, team.host()).map_err(in_file)
    })
}
