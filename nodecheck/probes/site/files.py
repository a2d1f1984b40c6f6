"""Kinds of declared check: files, and what is in them."""

import grp
import os
import stat
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache

from nodecheck.model.declared import Declared, Form, Measure, Unit
from nodecheck.model.facts import NeedsRoot
from nodecheck.model.patterns import is_one_of, lacking, unmet
from nodecheck.probes.site.kind import Figure, Keys, Sight, Sights, kind
from nodecheck.system.accounts import name_of_account
from nodecheck.system.files import read_head, read_text

_ACCESS = {"readable": os.R_OK, "writable": os.W_OK, "executable": os.X_OK}
_TRAITS: dict[str, Callable[[int], object]] = {
    "file": stat.S_ISREG,
    "folder": stat.S_ISDIR,
    "socket": stat.S_ISSOCK,
    "pipe": stat.S_ISFIFO,
    "block-device": stat.S_ISBLK,
    "character-device": stat.S_ISCHR,
    "setuid": stat.S_ISUID.__and__,
    "setgid": stat.S_ISGID.__and__,
    "sticky": stat.S_ISVTX.__and__,
}
_OPTIONS: Keys = {
    "exists": Form.FLAG,
    "may_be_missing": Form.FLAG,
    "follow_links": Form.FLAG,
    "is": (*_TRAITS, *_ACCESS, "link", "not-empty"),
    "mode": Form.MODE,
    "mode_includes": Form.MODE,
    "owner": Form.PATTERNS,
    "group": Form.PATTERNS,
    "device": Form.PATTERNS,
    "age": Measure(Unit.SECONDS, is_a_ceiling=True),
    "file_size": Measure(Unit.BYTES),
    "contains": Form.PATTERNS,
}


@kind({"file": Form.PATHS}, _OPTIONS, can_hang=True)
def files(asked: Declared) -> Sights:
    is_wanted = asked.flags.get("exists", True)
    is_needed = is_wanted and not asked.flags.get("may_be_missing")
    follows_links = asked.flags.get("follow_links", asked.words.get("is") != ("link",))
    for path in asked.words["file"]:
        look = ("ls", "-ld", path)
        try:
            status = os.stat(path, follow_symlinks=follows_links)
        except PermissionError:
            raise
        except (FileNotFoundError, NotADirectoryError):
            yield Sight(f"{path} does not exist", "missing" if is_needed else "", path, look)
        except OSError as error:
            yield Sight(f"{path} does not work: {error.strerror}", "not-working", path, look)
        else:
            yield Sight(f"{path} exists", "" if is_wanted else "present", path, look)
            age = max(0, time.time() - status.st_mtime)
            yield Figure("age", f"the age of {path}", age, subject=path)
            yield Figure("file_size", f"the size of {path}", status.st_size, subject=path)
            for words in (*_differences(asked, path, status), *_in_its_lines(asked, path, status)):
                yield Sight(f"{path} {words}", "differs", path, look)


def _differences(asked: Declared, path: str, status: os.stat_result) -> list[str]:
    found = [_lack_of(t) for t in asked.words.get("is", ()) if not _has(t, path, status)]
    mode = stat.S_IMODE(status.st_mode)
    for key, least in (("mode", ""), ("mode_includes", "at least ")):
        for wanted in (int(digits, 8) for digits in asked.words.get(key, ())):
            if wanted != (mode & wanted if least else mode):
                found.append(f"has mode {mode:o}; it should have {least}{wanted:o}")
    names: dict[str, Callable[[], list[str]]] = {
        "owner": lambda: [name_of_account(status.st_uid), str(status.st_uid)],
        "group": lambda: [_name_of_group(status.st_gid), str(status.st_gid)],
        "device": lambda: [f"{os.major(status.st_rdev)}:{os.minor(status.st_rdev)}"],
    }
    for key, look_up in names.items():
        if key in asked.words and not is_one_of(asked.words[key], its := look_up()):
            found.append(f"has the {key} {its[0]}; it should have {' or '.join(asked.words[key])}")
    return found


def _has(trait: str, path: str, status: os.stat_result) -> bool:
    if trait in _ACCESS and not os.access(path, _ACCESS[trait]):
        if os.geteuid():
            raise NeedsRoot(f"needs root: {path} is not {trait} to this account")
        return False
    if trait == "not-empty":
        return _holds_something(path, status)
    if trait == "link":
        return os.path.islink(path)
    return trait in _ACCESS or bool(_TRAITS[trait](status.st_mode))


def _holds_something(path: str, status: os.stat_result) -> bool:
    if stat.S_ISDIR(status.st_mode):
        with os.scandir(path) as entries:
            return any(entries)
    # The files in /proc have no size.
    return bool(status.st_size or (stat.S_ISREG(status.st_mode) and read_head(path, 1)))


def _lack_of(trait: str) -> str:
    article = "" if trait in (*_ACCESS, "setuid", "setgid", "sticky") else "a "
    return "is empty" if trait == "not-empty" else f"is not {article}{trait}"


def _name_of_group(gid: int) -> str:
    with suppress(KeyError):
        return grp.getgrgid(gid).gr_name
    return str(gid)


def _in_its_lines(asked: Declared, path: str, status: os.stat_result) -> list[str]:
    """No line is quoted: the file may be secret."""
    if "contains" not in asked:
        return []
    if not stat.S_ISREG(status.st_mode):
        return ["is not a file"]
    return [lacking(pattern) for pattern in unmet(asked.words["contains"], _lines_of(path))]


@cache
def _lines_of(path: str) -> list[str]:
    with open(path, "rb") as file:  # a file that cannot be read must not pass for an empty one
        file.read(1)
    return [line.strip() for line in read_text(path).splitlines()]
