//! `parcgns convert`: plans the whole new tree, creates it, then streams the arrays.

mod arguments;
mod copy;
mod families;
mod names;
mod plan;
mod upgrade;

pub(super) use arguments::Arguments;

use crate::comm::Team;
use crate::error::Result;
use crate::read::Reader;
use crate::sids::Label;
use crate::write::Writer;

pub(super) fn run(team: &Team, arguments: &Arguments) -> Result<()> {
    let options = arguments.options()?;
    let source = Reader::open(team, &arguments.input)?;
    source.check_unfolded_size()?;
    let out = Writer::begin(team, &arguments.output, &options, crate::file::Opening::Create)?;
    let (mut root, copies) = team.agree_on_result(plan::plan(&source, &out, arguments))?;
    if arguments.bc_families {
        for base in root.children.iter_mut().filter(|child| child.label == Label::CGNSBase) {
            families::give_families(base, &source);
        }
    }
    let under_root = root.children.into_iter().map(|draft| (out.root().id, draft));
    out.root().store_all(Ok(under_root.collect()))?;
    copy::run(copies, &out)?;
    source.close()?;
    out.commit().map(drop)
}
