"""The files of HTCondor's configuration, and what in them depends on who reads them."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress

from nodecheck.condor.dropin import PERIOD_KNOB, own_files
from nodecheck.condor.knobs import Config
from nodecheck.condor.offline import POINTER_NAME
from nodecheck.condor.written import OF_THE_ACCOUNT
from nodecheck.model.inventory import digest
from nodecheck.system.files import read_text

_MAIN_FILES = ("/etc/condor/condor_config", "/usr/local/etc/condor_config", "~condor/condor_config")
_RUNS_A_PROGRAM = re.compile(
    r"(?im)^[ \t]*(@?include\b[^:\n]*\bcommand\b|[^#\n]*[^|\n]\|[ \t\r]*$)"
)
_ADDED_TO = re.compile(
    rf"(STARTD\.|SLOT_TYPE_\d+_)?START|{PERIOD_KNOB}|STARTD_HEALTH_EXPRS|(STARTD\.)?OFFLINE_\w+"
)
_INCLUDED = re.compile(r"(?im)^[ \t]*@?include(?:[ \t]+ifexists?)?[ \t]*:[ \t]*(.*\S)")


def main_file() -> str:
    found = (path for path in map(os.path.expanduser, _MAIN_FILES) if os.path.exists(path))
    return os.environ.get("CONDOR_CONFIG") or next(found, _MAIN_FILES[0])


def texts_of(config: Config) -> dict[str, str]:
    """Each of its files and folders, with what this account can read in it."""
    texts: dict[str, str] = {}
    pending = list(dict.fromkeys(_named_files(config)))[::-1]
    while pending:
        if (path := pending.pop()).startswith("/") and path not in texts:
            texts[path] = read_text(path) if os.path.isfile(path) else ""
            if "include" in texts[path].lower():
                pending += (_expand(one, config) for one in _INCLUDED.findall(texts[path]))
    return texts


def _named_files(config: Config) -> Iterator[str]:
    yield config.main_file
    yield from config.words("LOCAL_CONFIG_FILE")
    yield from (place.rpartition(", line ")[0] for place in config.sources.values())
    for folder in config.words("LOCAL_CONFIG_DIR"):
        yield folder
        yield from files_in(folder, config)


def files_in(folder: str, config: Config) -> list[str]:
    """Those that HTCondor reads, in its order."""
    ignored = config.text("LOCAL_CONFIG_DIR_EXCLUDE_REGEXP") or "^$"
    with suppress(OSError, re.error):
        names = sorted(name for name in os.listdir(folder) if not re.search(ignored, name))
        return list(filter(os.path.isfile, (os.path.join(folder, name) for name in names)))
    return []


def _expand(path: str, config: Config) -> str:
    return re.sub(r"\$\(([\w.]+)\)", lambda knob: config.text(knob[1]), path)


def why_root_may_read_otherwise(config: Config, texts: dict[str, str]) -> str:
    """Empty if any account gets the same knobs from these files as the startd did."""
    if config.unreadable:
        return f"this account may not read {config.unreadable[0]}"
    if config.text("PERSISTENT_CONFIG_DIR") or config.flag("ENABLE_RUNTIME_CONFIG"):
        return "knobs can be set in the running startd"
    if any(re.search(OF_THE_ACCOUNT, text) for text in texts.values()):
        return "a knob depends on who reads it"
    for path, text in texts.items():
        names = (_expand(name, config) for name in _INCLUDED.findall(text))
        if unclear := next((name for name in names if name[:1] != "/" or "$" in name), ""):
            return f"{path} includes {unclear}, which this account may not be able to read"
    running = (path for path, text in texts.items() if _RUNS_A_PROGRAM.search(text))
    return next((f"{path} takes knobs from a program" for path in running), "")


def is_closed(path: str) -> bool:
    try:
        os.close(os.open(path, os.O_RDONLY | os.O_NONBLOCK))
    except OSError as error:
        return isinstance(error, PermissionError)
    return False


def last_changes(paths: Iterable[str]) -> Iterator[tuple[str, float]]:
    """By the inode's time, which a copy that keeps dates does not set back."""
    for path in paths:
        with suppress(OSError, ValueError):
            yield path, os.stat(path).st_ctime


def was_edited(path: str, since: float) -> bool:
    """Whether this account can see that the file has changed or gone."""
    if not path.startswith("/") or path.endswith("|") or is_closed(path):
        return False
    return dict(last_changes([path])).get(path, since + 1) > since


def digests_of(config: Config, texts: dict[str, str]) -> dict[str, str]:
    """The same on two nodes whose files differ only in comments, spacing and the node's name."""
    knobs = ("FULL_HOSTNAME", "HOSTNAME", "IPV4_ADDRESS", "IPV6_ADDRESS")
    own = [rf"\b{re.escape(name)}\b" for name in map(config.text, knobs) if name]

    def general(text: str) -> str:
        return re.sub("|".join(own), "HOST", text) if own else text

    said: dict[str, str] = defaultdict(str)
    for path in sorted(texts.keys() - own_files(config)):
        lines = (line for line in map(str.strip, texts[path].splitlines()) if line[:1] != "#")
        said[general(os.path.basename(path))] += "".join(general("\n".join(lines)).split())
    return {name: digest(text) for name, text in said.items() if text and name != POINTER_NAME}


def sites_own_places(config: Config, texts: dict[str, str]) -> dict[str, str]:
    """Of the knobs that nodecheck's files only add to: the site's line, which an admin can edit."""
    ours = own_files(config)
    added_to = (name for name in config.sources if _ADDED_TO.fullmatch(name))
    places = {}
    for name in [name for name in added_to if config.file_of(name) in ours]:
        for path in sorted(texts.keys() - ours):
            for found in re.finditer(rf"(?im)^[ \t]*{re.escape(name)}[ \t]*@?=", texts[path]):
                line = texts[path].count("\n", 0, found.start()) + 1
                places[name] = f"{path}, line {line}"
    return places
