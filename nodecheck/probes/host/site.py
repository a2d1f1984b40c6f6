"""Runs the site's own checks: the executables in checks.d."""

import os
import re

from nodecheck.model.facts import NeedsRoot, NotApplicable, Unavailable
from nodecheck.model.probe import Target, probe
from nodecheck.model.record import Record
from nodecheck.model.request import Request
from nodecheck.system.programs import end_leftovers, interpreter_of, run

MAX_OUTPUT_BYTES = 4096
_LEFTOVER = r"^[.#]|~$|\.(rpm\w+|dpkg-\w+|ucf-\w+|bak|old|orig|swp|disabled)$"


class SiteScripts(Record):
    paths: dict[str, str]  # by the name after "site."


class SiteResult(Record):
    path: str
    status: int
    output: str
    cut: bool = False
    as_root: bool = False


@probe(deadline=5, quick=True)
def list_site_scripts(request: Request) -> SiteScripts:
    """the folder of site checks"""
    folder = os.path.join(request.settings.folder, "checks.d")
    try:
        files = sorted(name for name in os.listdir(folder) if not re.search(_LEFTOVER, name))
    except FileNotFoundError:
        return SiteScripts({})
    except PermissionError:
        raise NeedsRoot(f"needs root: this account may not read {folder}") from None
    paths: dict[str, str] = {}
    for file in files:
        path = os.path.join(folder, file)
        if not os.path.exists(path) or (
            os.path.isfile(path) and (_is_executable(path) or interpreter_of(path))
        ):
            choices = (_as_name(os.path.splitext(file)[0]), _as_name(file), f"check{len(paths)}")
            paths[next(name for name in choices if name not in paths)] = path
    return SiteScripts(paths)


def _is_executable(path: str) -> bool:
    return bool(os.stat(path).st_mode & 0o111)


def _as_name(file: str) -> str:
    return re.sub(r"[^a-z0-9_-]", "_", file.lower())[:64]


def _each_script(request: Request, scripts: SiteScripts) -> list[Target]:
    return [
        Target(name, deadline=request.settings.override(f"site.{name}").thresholds.get("timeout"))
        for name in scripts.paths
        if request.runs(f"site.{name}")
    ]


@probe(plan=_each_script, deadline=10, stretches=False)
def run_site_script(target: Target, scripts: SiteScripts) -> SiteResult:
    """the site check {}"""
    path = scripts.paths[target.key]
    if os.path.exists(path) and not _is_executable(path):
        raise NotApplicable(f"{path} is not executable")
    if os.path.exists(path) and not os.access(path, os.R_OK | os.X_OK) and os.geteuid() != 0:
        raise NeedsRoot(f"needs root: this account may not run {path}")
    try:
        said = run([path], limit=MAX_OUTPUT_BYTES, may_cut=True)
    except OSError as error:
        raise Unavailable(f"cannot run {path}: {error.strerror}") from None
    finally:
        end_leftovers()
    return SiteResult(
        path, said.status, said.stdout.strip() or said.stderr.strip(), said.cut, os.geteuid() == 0
    )
