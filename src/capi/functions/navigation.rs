//! Choosing the position, and the links and nodes there.

use super::prelude::*;
use crate::capi::call::{Role, run};
use crate::capi::codes::Coded;
use crate::capi::constants::CG_OK;
use crate::capi::file::Mode;
use crate::capi::position::{DEEPEST, Move};
use crate::capi::registry;
use crate::sids::boundary::DataKind;
use crate::sids::{link, section};
use crate::tree::Link;

/// A list of moves also ends at a null, an empty label, or `end`.
fn moves(depth: c_int, labels: Input<In<c_char>>, numbers: Input<c_int>) -> Result<Vec<Move>> {
    ensure!(
        depth <= DEEPEST as c_int,
        InvalidArgument,
        "a position lies at most {DEEPEST} moves away, not {depth}"
    );
    let mut moves = Vec::new();
    for level in 0..depth.max(0) as usize {
        match labels.slice(level as u64 + 1)?[level].accept("labels")?.text() {
            None | Some(b"" | b"end" | b"END") => break,
            Some(label) => moves.push(Move {
                word: String::from_utf8_lossy(label),
                number: numbers.slice(level as u64 + 1)?[level],
            }),
        }
    }
    Ok(moves)
}

fn go_from_base(file: &NumberedFile, base: c_int, moves: Result<Vec<Move>>) -> Result<()> {
    let words = moves.iter().flatten().map(|next| (next.word.as_bytes(), next.number));
    if moves.is_ok() && file.go_by_shortcut(base, words).is_some() {
        return Ok(());
    }
    let start = moves.clone().and_then(|_| file.root()?.step(Label::CGNSBase.text(), base));
    file.go(start, &moves.unwrap_or_default())
}

/// What `shim/variadic.c` calls, since Rust cannot define a variadic function. Without a base,
/// the moves start at the position.
#[unsafe(no_mangle)]
extern "C" fn internal_parcgns_go(
    file: FileNumber,
    base: In<c_int>,
    depth: c_int,
    labels: In<In<c_char>>,
    numbers: In<c_int>,
) -> c_int {
    let shortcut = || {
        let base =
            *base.accept("base").ok().filter(|base| !base.is_null())?.slice(1).ok()?.first()?;
        let depth = u64::try_from(depth).ok().filter(|&depth| depth <= DEEPEST as u64)?;
        let labels = labels.accept("labels").ok()?.slice(depth).ok()?;
        let numbers = numbers.accept("numbers").ok()?.slice(depth).ok()?;
        let word = |label: &In<c_char>| label.accept("labels").ok()?.text();
        let words = labels.iter().map(|label| word(label).unwrap_or_default());
        let moves = words.zip(numbers.iter().copied());
        registry::glance_at(file.file_number()?, |file| file.go_by_shortcut(base, moves))
    };
    if shortcut().is_some() {
        return CG_OK;
    }
    let relative = base.accept("base").is_ok_and(|base| base.is_null());
    run(if relative { "cg_gorel" } else { "cg_goto" }, Role::Local, None, &|| {
        let file = file.accept("file")?;
        let moves = moves(depth, labels.accept("labels")?, numbers.accept("numbers")?);
        if relative {
            return file.go(moves.clone().and_then(|_| file.here()), &moves.unwrap_or_default());
        }
        go_from_base(&file, base.accept("base")?.slice(1)?[0], moves)
    })
}

fn link_at(node: &FileNode<'_>) -> Result<Link> {
    node.link().ok_or_else(|| node.invalid("is not a link"))
}

export! {
    Local fn cg_golist(
        file: FileNumber, base: c_int, depth: c_int, labels: Ptr<Ptr<c_char>>, numbers: Ptr<c_int>,
    ) {
        go_from_base(&file, base, moves(depth, labels.as_input().cast(), numbers.as_input()))
    }

    Local fn cg_gopath(file: FileNumber, path: Name) {
        ensure!(!path.is_empty(), InvalidArgument, "the path is empty");
        let moves: Vec<Move> = path
            .split('/')
            .filter(|name| !name.is_empty())
            .map(|name| Move { word: name.to_owned().into(), number: 0 })
            .collect();
        file.go(if path.starts_with('/') { file.root() } else { file.here() }, &moves)
    }

    Local fn cg_where(
        file: Out<c_int>, base: Out<c_int>, depth: Out<c_int>, labels: Ptr<Ptr<c_char>>,
        numbers: Ptr<c_int>,
    ) at node {
        let mut way: Vec<FileNode<'_>> =
            std::iter::successors(Some(node.node.clone()), View::parent)
                .map(|step| node.to(step))
                .collect();
        way.reverse();
        file.set(node.file.number)?;
        base.set(way[1].number()?)?;
        depth.set(way.len() - 2)?;
        if !labels.is_null() {
            way[2..]
                .iter()
                .enumerate()
                .try_for_each(|(level, step)| labels.entry(level)?.name(&step.label()))?;
        }
        // A group of boundary data goes by its kind, and not by its position.
        let number = |step: &FileNode<'_>| {
            if !step.is(Label::BCData) {
                return step.number();
            }
            let is_neumann = step.name() == DataKind::Neumann.node_name();
            let kind = if is_neumann { DataKind::Neumann } else { DataKind::Dirichlet };
            Ok(kind.code().unwrap_or_default() as usize)
        };
        if numbers.is_null() {
            Ok(())
        } else {
            numbers.fill(way[2..].iter().map(number).collect::<Result<Vec<_>>>()?)
        }
    }

    Local fn cg_is_link(path_length: Out<c_int>) at node {
        path_length.set(node.file.link_lengths(node.entry)?.both)
    }

    Local fn cg_link_read(file_name: Out<Ptr<c_char>>, path: Out<Ptr<c_char>>) at node {
        let link = link_at(&node)?;
        file_name.allocate(link.file().unwrap_or("").as_bytes())?;
        path.allocate(link.path().as_bytes())
    }

    Change fn cg_link_write(name: Name, file_name: In<c_char>, path: Name) at node {
        let file_name = std::str::from_utf8(file_name.text().unwrap_or_default());
        let file_name = file_name.map_err(|_| {
            error!(InvalidArgument, "a file whose name is not UTF-8 cannot be linked to")
        })?;
        let draft =
            link::checked_draft(&node.open_file.tree(), node.id, &name, file_name, &path, CALLER);
        node.add(draft).map(drop)
    }

    Change fn cg_delete_node(name: Name) at node {
        const NEEDED: [&str; 5] = [
            "ZoneType",
            section::RANGE,
            section::CONNECTIVITY,
            section::OFFSETS,
            "PointRangeDonor",
        ];
        ensure!(
            node.file.mode == Mode::Modify,
            InvalidArgument,
            "nodes are deleted only in CG_MODE_MODIFY"
        );
        let needed =
            NEEDED.contains(&name.as_str()) || (node.is(Label::BC) && name.starts_with("Point"));
        ensure!(
            !needed || node.is(Label::UserDefinedData),
            InvalidArgument,
            "{} cannot be without its {name}",
            node.path()
        );
        node.remove(&name)
    }
}
