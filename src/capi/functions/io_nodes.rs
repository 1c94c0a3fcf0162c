//! Plain nodes: their names, labels, children and links.

use super::io_values::{declared, write_all};
use super::prelude::*;
use crate::capi::io::id::{Id, IoNumber};
use crate::capi::io::status::{self, WithStatus, require};
use crate::format::{ADF_ROOT_LABEL, ADF_ROOT_NAME, mapping};
use crate::sids::link;
use crate::tree::{Draft, Format, Heading, Link, NodeId, Tree};

/// `CGIO_MAX_FILE_LENGTH` and `CGIO_MAX_LINK_LENGTH`, each with a NUL.
const FILE_NAME_ROOM: usize = 1025;
const PATH_ROOM: usize = 4097;

/// The name and the label of a node. A root has those that its container gives it.
fn name_and_label(tree: &Tree, node: NodeId) -> (&str, &str) {
    if tree.parent(node).is_some() {
        return (tree.name(node), tree.label(node));
    }
    let file = tree.file(node);
    let (name, usual_label) = match file.format {
        Format::Adf => (ADF_ROOT_NAME, ADF_ROOT_LABEL),
        _ => (mapping::ROOT_NAME, mapping::ROOT_LABEL),
    };
    (name, if file.root_label.is_empty() { usual_label } else { &file.root_label })
}

/// At most `most` children, from the one at position `start` on, which counts from 1.
fn some_children(file: &NumberedFile, id: Id, start: c_int, most: c_int) -> Result<Vec<NodeId>> {
    require!(
        start > 0 && most >= 0,
        status::OUT_OF_RANGE,
        "there are no {most} children from number {start} on"
    );
    let cut =
        |all: &[NodeId]| all.iter().skip(start as usize - 1).take(most as usize).copied().collect();
    file.with_children(file.target(id)?, cut)
}

/// The node `id`, which must be a child of `parent`, and what it is called there.
fn child_of(file: &NumberedFile, parent: Id, id: Id) -> Result<(NodeId, Heading)> {
    let (parent, child) = (file.target(parent)?, file.entry(id)?);
    let heading = file.reader()?.open_file.tree().heading(child);
    let heading = heading.filter(|heading| heading.parent == parent);
    let cause = || error!(InvalidArgument, "that node is not a child of that parent");
    Ok((child, heading.ok_or_else(cause).with_status(status::NO_SUCH_CHILD)?))
}

fn link_of(file: &NumberedFile, id: Id) -> Result<Option<Link>> {
    let entry = file.entry(id)?;
    Ok(file.reader()?.open_file.tree().link(entry).cloned())
}

export! {
    Change fn cgio_create_node(file: IoNumber, parent: Id, name: Name, id: Out<Id>) {
        id.set(file.at(parent)?.add_plain(&Draft::group(&name, ""))?.io_id())
    }

    Change fn cgio_new_node(
        file: IoNumber, parent: Id, name: Name, label: Name, data_type: In<c_char>, axes: c_int,
        shape: In<Size>, values: Data, id: Out<Id>,
    ) {
        let draft = Draft::new(&name, label, declared(data_type, axes, shape)?);
        let node = file.at(parent)?.add_plain(&draft)?;
        if !values.is_null() && node.data_type().is_some() {
            write_all(&node, None, values)?;
        }
        id.set(node.io_id())
    }

    Change fn cgio_delete_node(file: IoNumber, parent: Id, id: Id) {
        let (_, heading) = child_of(&file, parent, id)?;
        file.node(heading.parent)?.remove(&heading.name)
    }

    Change fn cgio_move_node(file: IoNumber, parent: Id, id: Id, new_parent: Id) {
        let (child, heading) = child_of(&file, parent, id)?;
        file.rehead(child, &Heading { parent: file.target(new_parent)?, ..heading })
    }

    Change fn cgio_set_name(file: IoNumber, parent: Id, id: Id, name: Name) {
        let (child, heading) = child_of(&file, parent, id)?;
        file.rehead(child, &Heading { name, ..heading })
    }

    Change fn cgio_set_label(file: IoNumber, id: Id, label: Name) {
        file.at(id)?.relabel(&label)
    }

    Local fn cgio_copy_node(file: IoNumber, id: Id, other_file: IoNumber, copy: Id) {
        other_file.check_changeable().with_status(status::READ_ONLY)?;
        file.at(id)?.copy_into(&other_file.at(copy)?)
    }

    Local fn cgio_release_id(_file: IoNumber, _id: Id) {
        Ok(())
    }

    Local fn cgio_is_link(file: IoNumber, id: Id, length: Out<c_int>) {
        length.set(file.link_lengths(file.entry(id)?)?.both)
    }

    Local fn cgio_link_size(
        file: IoNumber, id: Id, file_name_length: Out<c_int>, path_length: Out<c_int>,
    ) {
        let lengths = file.link_lengths(file.entry(id)?)?;
        file_name_length.set(lengths.file)?;
        path_length.set(lengths.path)
    }

    Local fn cgio_get_link(file: IoNumber, id: Id, file_name: Out<c_char>, path: Out<c_char>) {
        let cause = || error!(InvalidArgument, "that node is not a link");
        let link = link_of(&file, id)?.ok_or_else(cause).with_status(status::NOT_A_LINK)?;
        file_name.text(link.file().unwrap_or(""), FILE_NAME_ROOM)?;
        path.text(link.path(), PATH_ROOM)
    }

    Change fn cgio_create_link(
        file: IoNumber, parent: Id, name: Name, file_name: In<c_char>, path: Name, id: Out<Id>,
    ) {
        let parent = file.at(parent)?;
        let file_name = file_name.name().unwrap_or_default();
        let draft = link::checked_draft(
            &parent.open_file.tree(),
            parent.id,
            &name,
            &file_name,
            &path,
            CALLER,
        );
        id.set(parent.add_plain(&draft.map_err(|error| parent.locate(error))?)?.io_id())
    }

    Local fn cgio_number_children(file: IoNumber, id: Id, count: Out<c_int>) {
        count.set(file.with_children(file.target(id)?, <[NodeId]>::len)?)
    }

    Local fn cgio_children_ids(
        file: IoNumber, parent: Id, start: c_int, most: c_int, count: Out<c_int>, ids: Ptr<Id>,
    ) {
        count.set(0)?;
        let children = some_children(&file, parent, start, most)?;
        ids.fill(children.iter().map(|&child| file.id_of(child)))?;
        count.set(children.len())
    }

    Local fn cgio_children_names(
        file: IoNumber, parent: Id, start: c_int, most: c_int, width: c_int, count: Out<c_int>,
        names: Ptr<c_char>,
    ) {
        count.set(0)?;
        require!(width > 0, status::TOO_SMALL, "a name does not fit {width} bytes");
        let children = some_children(&file, parent, start, most)?;
        let tree = file.reader()?.open_file.tree();
        for (position, &child) in children.iter().enumerate() {
            let name = tree.name(child);
            let cut = &name[..name.floor_char_boundary(width as usize - 1)];
            names.after(DataType::C1, position as u64 * width as u64).text(cut, width as usize)?;
        }
        count.set(children.len())
    }

    Local fn cgio_get_node_id(file: IoNumber, parent: Id, path: Name, id: Out<Id>) {
        require!(!path.is_empty(), status::NO_SUCH_CHILD, "the path is empty");
        let open_file = &file.reader()?.open_file;
        let mut found = file.entry(parent)?;
        if path.starts_with('/') {
            found = open_file.tree().file(found).root;
        }
        for name in path.split('/').filter(|name| !matches!(*name, "" | ".")) {
            let parent = file.follow(found)?;
            let child = open_file.tree().child(parent, name);
            let missing = || open_file.locate(parent, error!(NotFound, "has no child {name:?}"));
            found = child.ok_or_else(missing)?;
        }
        id.set(file.id_of(found))
    }

    Local fn cgio_get_name(file: IoNumber, id: Id, name: Out<c_char>) {
        let entry = file.entry(id)?;
        name.name(name_and_label(&file.reader()?.open_file.tree(), entry).0)
    }

    Local fn cgio_get_label(file: IoNumber, id: Id, label: Out<c_char>) {
        let node = file.target(id)?;
        label.name(name_and_label(&file.reader()?.open_file.tree(), node).1)
    }
}
