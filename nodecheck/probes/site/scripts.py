"""Runs the site's own checks: the executables in checks.d."""

import os
import re
from collections.abc import Container, Sequence
from itertools import chain, count

from nodecheck.model.facts import NeedsRoot, NotApplicable
from nodecheck.model.probe import Target, probe
from nodecheck.model.record import Record, replace
from nodecheck.model.request import Request
from nodecheck.model.settings import Override, Settings
from nodecheck.model.text import last_words
from nodecheck.probes.site.starting import (
    CANNOT_RUN,
    NOT_FOUND,
    CannotStart,
    explain_refusal,
    program_for,
)
from nodecheck.system.programs import Output, end_leftovers, interpreter_of, run

MAX_OUTPUT_BYTES = 4096
_LEFTOVER = r"^[.#]|~$|\.(rpm\w+|dpkg-\w+|ucf-\w+|bak|old|orig|swp|disabled)$"


class SiteScripts(Record):
    paths: dict[str, str]  # by the name after "site."
    # Of those that got another name, since a table or a script had theirs: the one they lost.
    namesakes: dict[str, str] = {}

    def policy_of(self, name: str, settings: Settings) -> Override:
        """The settings may mean any script of a name, so what they say of it holds for each."""
        own = settings.override(f"site.{name}")
        shared = settings.override(f"site.{self.namesakes.get(name, name)}")
        return replace(
            own,
            severity=own.severity or shared.severity,
            blocks=shared.blocks if own.blocks is None else own.blocks,
            thresholds={**shared.thresholds, **own.thresholds},
        )


class SiteResult(Record):
    path: str
    status: int
    output: str
    cut: bool = False
    as_root: bool = False
    arguments: tuple[str, ...] = ()


@probe(deadline=5, quick=True)
def list_site_scripts(request: Request) -> SiteScripts:
    """the folder of site checks"""
    folder = os.path.join(request.settings.folder, "checks.d")
    try:
        files = sorted(name for name in os.listdir(folder) if not re.search(_LEFTOVER, name))
    except (FileNotFoundError, NotADirectoryError):
        return SiteScripts({})
    except PermissionError:
        raise NeedsRoot(f"needs root: this account may not read {folder}") from None
    paths = (os.path.join(folder, file) for file in files)
    # One that was turned off by its mode takes no name from one that runs.
    scripts = sorted(filter(_is_a_script, paths), key=_is_turned_off)
    return _assign_names(scripts, {"all", *request.settings.site})


def _is_a_script(path: str) -> bool:
    """A link to nothing was one."""
    if not os.path.isfile(path):
        return not os.path.exists(path)
    return _is_executable(path) or bool(interpreter_of(path))


def _is_turned_off(path: str) -> bool:
    return os.path.exists(path) and not _is_executable(path)


def _assign_names(scripts: list[str], taken: set[str]) -> SiteScripts:
    """Each after its file without the extension; if that name is taken, with it, or a number."""
    stems = {path: _as_name(os.path.splitext(os.path.basename(path))[0]) for path in scripts}
    paths, namesakes = dict[str, str](), dict[str, str]()
    for path, stem in stems.items():
        if stem not in taken:
            paths.setdefault(stem, path)
    for path, stem in stems.items():
        if paths.get(stem) != path:
            choices = chain([_as_name(os.path.basename(path))], (f"{stem}_{n}" for n in count(2)))
            name = next(one for one in choices if one not in paths and one not in taken)
            paths[name], namesakes[name] = path, stem
    return SiteScripts(paths, namesakes)


def _is_executable(path: str) -> bool:
    return bool(os.stat(path).st_mode & 0o111)


def _as_name(file: str) -> str:
    return re.sub(r"[^a-z0-9_-]", "_", file.lower())[:64]


def _each_script(request: Request, scripts: SiteScripts) -> list[Target]:
    def is_wanted(name: str) -> bool:
        own, shared = f"site.{name}", f"site.{scripts.namesakes.get(name, name)}"
        return request.runs(own) and (own in request.settings.checks or request.allows(shared))

    return [
        Target(name, deadline=scripts.policy_of(name, request.settings).thresholds.get("timeout"))
        for name in filter(is_wanted, scripts.paths)
    ]


@probe(plan=_each_script, deadline=10, stretches=False)
def run_site_script(target: Target, scripts: SiteScripts, request: Request) -> SiteResult:
    """the site check {}"""
    path = scripts.paths[target.key]
    if _is_turned_off(path) and not request.settings.override(f"site.{target.key}").blocks:
        raise NotApplicable(f"{path} is not executable")
    return run_for_the_site([path], MAX_OUTPUT_BYTES)[0]


def run_for_the_site(
    command: Sequence[str], limit: int, expected: Container[int] = ()
) -> tuple[SiteResult, str]:
    """Also gives all that it printed, up to the limit. `expected` are statuses that pass."""
    path, *arguments = command
    try:
        path = program_for(command)
        said = _run_alone([path, *arguments], limit)
    except CannotStart as error:
        said = Output(error.status, "", str(error))
    else:
        # A script's own helper, or its library, may be where only root can see it.
        if said.status in (CANNOT_RUN, NOT_FOUND) and said.status not in expected and os.geteuid():
            raise NeedsRoot(f"needs root: this account cannot run {path}: {said.complaint}")
    output = said.stdout.strip() or said.stderr.strip()
    if said.status in (CANNOT_RUN, NOT_FOUND):
        output = last_words(said.stderr) or output
    is_cut = said.cut or len(output) > MAX_OUTPUT_BYTES
    result = SiteResult(path, said.status, output[:MAX_OUTPUT_BYTES], is_cut, os.geteuid() == 0)
    return replace(result, arguments=tuple(arguments)), said.stdout


def _run_alone(command: Sequence[str], limit: int) -> Output:
    try:
        return run(command, limit=limit, may_cut=True)
    except OSError as error:
        raise explain_refusal(command[0], error) from None
    finally:
        end_leftovers()
