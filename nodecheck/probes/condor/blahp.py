"""The blahp, through which a host passes grid jobs to PBS or Slurm."""

import os
import pwd
import re
from typing import Optional

from nodecheck.condor.knobs import Config
from nodecheck.model.facts import Attempt, NotApplicable, known
from nodecheck.model.probe import Target, probe
from nodecheck.model.record import Record, replace
from nodecheck.model.report import area_of
from nodecheck.model.request import Request
from nodecheck.probes.host.accounts import JobAccounts
from nodecheck.system.files import read_text
from nodecheck.system.programs import SYSTEM_PATH, find_program, run

COMMANDS = {"pbs": ("qsub", "qstat", "qdel"), "slurm": ("sbatch", "squeue", "scancel")}
_NO_SUCH_JOB = "20000101/99999999"


class BatchSystem(Record):
    name: str
    binpath: str
    missing: list[str] = []  # commands that are neither there nor on a daemon's PATH


class ConfigError(Record):
    path: str
    line: int
    what: str

    def __str__(self) -> str:
        return f"{self.path}, line {self.line}: {self.what}"


class Blahp(Record):
    config_file: str
    scripts: str  # the folder
    systems: list[BatchSystem] = []  # those that this host shows signs of using
    config_error: Optional[ConfigError] = None


class StatusAnswer(Record):
    account: str
    command: list[str]
    error: str = ""  # what the blahp would throw away


def _as_the_user(request: Request, config: Config, jobs: Attempt[JobAccounts]) -> Target:
    asked = any(area_of(selector) == "batch" for selector in request.only)
    submits = "SCHEDD" in config.daemons or not config.runs_startd
    if not asked and (request.mode.periodic or not submits):
        raise NotApplicable("not here: this host is not an access point")
    accounts = known(jobs, JobAccounts([])).accounts
    return Target(account=next((one for one in accounts if one.name == request.user), None))


@probe(plan=_as_the_user, imports=("configparser", "glob"))
def read_blahp(config: Config) -> Blahp:
    """the blahp's configuration"""
    blahp = find_blahp(config)
    if not blahp.systems:
        raise NotApplicable("not set up: this host passes no jobs to PBS or Slurm")
    return blahp


def find_blahp(config: Config) -> Blahp:
    import glob

    root = config.text("BLAHPD_LOCATION") or "/usr"
    choices = (os.environ.get("BLAHPD_CONFIG_LOCATION", ""), f"{root}/etc/blah.config")
    main = next(filter(os.path.isfile, choices), "/etc/blah.config")
    own = os.path.join(pwd.getpwuid(os.geteuid()).pw_dir, ".blah/user.config")
    texts = {path: read_text(path) for path in (main, *sorted(glob.glob(f"{main}.d/*")), own)}
    settings = dict(re.findall(r"(?m)^[ \t]*(?:export +)?(\w+)=(.*)", "\n".join(texts.values())))
    systems = (_if_in_use(name, settings) for name in COMMANDS) if os.path.exists(main) else ()
    errors = (_parse_error(path, text) for path, text in texts.items())
    in_use = list(filter(None, systems))
    return Blahp(main, f"{root}/libexec/blahp", in_use, next(filter(None, errors), None))


def _if_in_use(name: str, settings: dict[str, str]) -> Optional[BatchSystem]:
    binpath = settings.get(f"{name}_binpath", "").strip().strip("\"'")
    folders = [folder for folder in (binpath, *SYSTEM_PATH.split(":")) if folder.startswith("/")]
    missing = [
        command
        for command in COMMANDS[name]
        if not any(os.access(os.path.join(folder, command), os.X_OK) for folder in folders)
    ]
    # The packaged file lists every system, and some versions give each the path /usr/bin.
    chosen = binpath.rstrip("/") not in ("", "/usr/bin")
    present = len(missing) < len(COMMANDS[name]) or any(map(find_program, COMMANDS[name]))
    supported = name in settings.get("supported_lrms", name)
    return BatchSystem(name, binpath, missing) if supported and (chosen or present) else None


def _parse_error(path: str, text: str) -> Optional[ConfigError]:
    """A shell reads the file, and so does Python's INI parser: it must suit both."""
    import configparser

    try:
        configparser.RawConfigParser(strict=False).read_string(f"[blahp]\n{text}")
    except configparser.ParsingError as error:
        number = error.errors[0][0] - 1
        return ConfigError(path, number, f"ParsingError: {text.splitlines()[number - 1].strip()}")
    if computed := re.search(r"(?m)^(?:export +\w+_binpath=|\w+_binpath=.*(?:`|\$\()).*", text):
        number = text.count("\n", 0, computed.start()) + 1
        return ConfigError(path, number, f"only a shell understands {computed[0]}")
    return None


def _each_system(
    request: Request, config: Config, jobs: Attempt[JobAccounts], blahp: Blahp
) -> list[Target]:
    user = _as_the_user(request, config, jobs)
    return [replace(user, key=system.name) for system in blahp.systems]


@probe(plan=_each_system, deadline=15)
def try_status_script(target: Target, blahp: Blahp) -> StatusAnswer:
    """the blahp's status script for {}"""
    answer = ask_status(blahp, f"{target.key}/{_NO_SUCH_JOB}")
    got_as_far_as_not_finding_it = re.search("Unable to find job|KeyError", answer.error)
    return replace(answer, error="") if got_as_far_as_not_finding_it else answer


def ask_status(blahp: Blahp, job: str) -> StatusAnswer:
    """Run the script as the blahp does: with a daemon's PATH, not a login shell's."""
    account = pwd.getpwuid(os.geteuid())
    command = [f"{blahp.scripts}/{job.partition('/')[0]}_status.sh", job]
    environment = {
        "PATH": SYSTEM_PATH,
        "HOME": account.pw_dir,
        "BLAHPD_CONFIG_LOCATION": blahp.config_file,
    }
    try:
        said = run(command, environment, limit=64 * 1024, may_cut=True)
    except OSError as error:
        return StatusAnswer(account.pw_name, command, f"{command[0]}: {error.strerror}")
    if said.status == 0 and said.stdout.startswith("0"):
        return StatusAnswer(account.pw_name, command)
    words = said.stdout.strip().removeprefix("1").removeprefix("ERROR: ")
    complaint = replace(said, stderr=words or said.stderr).complaint
    return StatusAnswer(account.pw_name, command, complaint)
