"""Shows handles in a terminal, and as a tree in a notebook."""

from __future__ import annotations

from html import escape
from typing import TYPE_CHECKING

from .errors import Error

if TYPE_CHECKING:
    from ._node import Node

MOST_CHILDREN = 100
MOST_NODES = 2000
MOST_LEVELS = 12


def summary(node: Node) -> str:
    """A few words on a node. It never raises, since a debugger may ask at any time."""
    if node.file.closed:
        return "closed"
    try:
        return node._summary()
    except Error as error:
        return f"{node.label or 'link'} that cannot be read ({error.kind})"


def html(top: Node) -> str:
    """Nested lists that fold. A large file shows only its upper levels."""
    if top.file.closed:
        return f"<code>{escape(repr(top))}</code>"
    children_of: dict[str, list[Node]] = {}
    level, room = [top], MOST_NODES
    for _ in range(MOST_LEVELS):
        below: list[Node] = []
        for node in level:
            if room > 0:
                children_of[node.path] = children = _children(node)
                below += children[:MOST_CHILDREN]
                room -= min(len(children), MOST_CHILDREN)
        level = below
    return f'<div style="font-family: monospace">{_item(top, children_of, 0)}</div>'


def _children(node: Node) -> list[Node]:
    try:
        return node.children()
    except Error:
        return []


def _item(node: Node, children_of: dict[str, list[Node]], depth: int) -> str:
    name = escape(node.name or node.file.filename)
    line = f'<b>{name}</b> <span style="opacity: 0.7">{escape(summary(node))}</span>'
    children = children_of.get(node.path)
    if not children:
        return f"<div>{line}{' …' if children is None else ''}</div>"
    items = "".join(_item(child, children_of, depth + 1) for child in children[:MOST_CHILDREN])
    if len(children) > MOST_CHILDREN:
        items += f"<div>and {len(children) - MOST_CHILDREN:,} more</div>"
    opened = " open" if depth < 2 else ""
    return f'<details{opened}><summary>{line}</summary><div style="margin-left: 1.5em">{items}</div></details>'
