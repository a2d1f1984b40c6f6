"""Finds the settings files and reads them, however an editor saved them."""

import io
import json
import os
import stat

from nodecheck.gather.scheduler import gather
from nodecheck.model.facts import NoAnswer
from nodecheck.model.probe import probe
from nodecheck.model.record import Record, replace
from nodecheck.model.settings import DEFAULT_FILE, Settings, SettingsError, SettingsUnread
from nodecheck.system.permissions import planted_link

MAX_FILE_BYTES = 256 * 1024
MAX_FILES = 100


class SettingsFiles(Record):
    texts: dict[str, str]  # by path, in the order that they apply
    error: str = ""


class SettingsPath(Record):
    given: str  # by --config, else empty


@probe(deadline=5)
def read_settings_files(path: SettingsPath) -> SettingsFiles:
    """the settings files"""
    try:
        return SettingsFiles({name: read_as_saved(name) for name in _paths(path.given)})
    except OSError as error:
        return SettingsFiles({}, f"{error.filename}: {error.strerror}")
    except SettingsError as error:
        return SettingsFiles({}, str(error))


def _paths(given: str) -> list[str]:
    main = given or DEFAULT_FILE
    paths = [main] if given or _exists(main) else []
    folder = os.path.join(os.path.dirname(main), "conf.d")
    names = os.listdir(folder) if _exists(folder) else []
    # The suffix leaves out x.toml.rpmnew and x.toml~; the dot, an editor's .#x.toml.
    names = [name for name in names if name.lower().endswith(".toml") and name[0] != "."]
    if len(names) > MAX_FILES:
        raise SettingsError(f"{folder}: more than {MAX_FILES} settings files")
    return paths + [os.path.join(folder, name) for name in sorted(names)]


def _exists(path: str) -> bool:
    """Unlike os.path.exists, does not mistake "not allowed to look" for "not there"."""
    try:
        os.lstat(path)
    except FileNotFoundError:
        return False
    return True


def read_as_saved(path: str) -> str:
    if link := planted_link(path):
        raise SettingsError(f"{path}: root will not follow {link}, which another account made")
    if not stat.S_ISREG(os.stat(path).st_mode) and path != os.devnull:
        raise SettingsError(f"{path}: not a regular file")
    with open(path, "rb") as file:
        data = file.read(MAX_FILE_BYTES + 1)
    if len(data) > MAX_FILE_BYTES:
        raise SettingsError(f"{path}: larger than the limit of {MAX_FILE_BYTES // 1024} KiB")
    try:
        return io.TextIOWrapper(io.BytesIO(data), json.detect_encoding(data)).read()
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise SettingsError(f"{path}, line {line}: not UTF-8; save the file as UTF-8") from None


def load_settings(given: str = "", timeout: float = 20) -> Settings:
    """Files are read in a child like everything else: they may be on a mount that hangs."""
    given = given and os.path.abspath(given)
    files = gather({SettingsFiles}, [SettingsPath(given)], timeout)[SettingsFiles]
    if isinstance(files, NoAnswer):
        raise SettingsUnread(f"{given or DEFAULT_FILE}: {files.reason}")
    if files.error:
        raise SettingsError(files.error)
    settings = Settings()
    if files.texts:
        from nodecheck.settings.parse import parse

        settings = parse(files.texts)
    return replace(settings, folder=os.path.dirname(given or DEFAULT_FILE))
