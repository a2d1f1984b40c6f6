"""The messages that are written in published programs, and so are no secret of any site's."""

import ast
import errno
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from nodecheck.model.text import HOLE
from nodecheck.system.files import MAX_FILE_BYTES, read_head

_PACKAGE = Path(__file__).parent.parent
_C_STRING = r"(?<=\0)[\t\n -~]{2,500}(?=\0)"
_C_HOLE = r"%[-+ #0-9.*]*(?:hh?|ll?|[zjtL])?[diuoxXfgescpm]"


@cache
def own_messages() -> list[str]:
    """With the names of errors, such as ENOSPC, which facts hold as codes."""
    trees = (ast.parse(path.read_bytes()) for path in _PACKAGE.rglob("*.py"))
    return [*errno.errorcode.values(), *(one for tree in trees for one in _strings_in(tree))]


def _strings_in(node: ast.AST) -> Iterator[str]:
    if isinstance(node, ast.JoinedStr):
        yield "".join(str(n.value) if isinstance(n, ast.Constant) else HOLE for n in node.values)
    elif isinstance(node, ast.Constant) and isinstance(node.value, str):
        yield node.value.replace("{}", HOLE) if " " in node.value else node.value
    elif isinstance(node, ast.Expr) and str(getattr(node.value, "value", "")).endswith("."):
        return  # documentation; a probe's docstring, which is its subject, has no full stop
    for child in ast.iter_child_nodes(node):
        yield from _strings_in(child)


def messages_in(program: str) -> set[str]:
    """None of a script, which may be the site's own."""
    if read_head(program, 4) != "\x7fELF":
        return set()
    strings = re.findall(_C_STRING, read_head(program, MAX_FILE_BYTES))
    return {re.sub(_C_HOLE, HOLE, one) for one in strings if not one.startswith("_Z")}
