"""Reads the site's scripts that a job meets on its way to starting. None is run here."""

import os
import re
from collections.abc import Iterable

from nodecheck.condor.knobs import Config
from nodecheck.condor.start_path import PREPARE_HOOKS, hook_knobs, wrapper_knob
from nodecheck.model.inventory import digest
from nodecheck.model.record import Record
from nodecheck.probes.canary.mount_tests import MountTests, mount_tests_in
from nodecheck.probes.canary.named_paths import paths_in
from nodecheck.system.files import read_head
from nodecheck.system.mounts import is_local
from nodecheck.system.programs import is_a_program

_MAX_FILES, _MAX_BYTES, _MAX_DIGESTS = 32, 64 * 1024, 200
_SOURCING = r"""(?m)(?:^|[\s;&])(?:\.|source) +["']?(/[\w./+-]+)"""
_SYSTEMS_OWN = ("/bin/", "/sbin/", "/usr/bin/", "/usr/sbin/")
# Its ad, an attribute's name such as ProjectName, its account, its program, or the canary's mark.
_LOOKS_AT_THE_JOB = r"""(?x)
    JOB_AD | NODECHECK_CANARY | \.job\.ad | \b(?:Owner|User|Cmd|[A-Z][a-z]+[A-Z][A-Za-z]+)\b
    | \b(?:id|whoami|groups|getuid|geteuid|getuser|USER|LOGNAME|E?UID)\b | \$\{?1
"""
# What containment hides: other processes, services, devices, free space, and files' owners.
_LOOKS_AT_THE_NODE = r"""(?x)
    \b(?:pgrep|pidof|ps|p?kill|killall|fuser|lsof|systemctl|systemd-run|service|busctl|dbus-send)\b
    | \b(?:sudo|su|unshare|mount|docker|podman|apptainer|singularity|nvidia-smi|cvmfs_\w+|logger)\b
    | \b(?:nc|ncat|socat|socket|ping|ip|ss|getent|klist|kinit|condor_\w+|df|findmnt|mountpoint)\b
    | \b(?:stat|statvfs|st_[ug]id|disk_usage|getfacl|quota)\b | \s-(?:[OG]|user)\s
    | \.sock\b | /proc/(?!self) | /dev/(?!null|std|fd|zero|u?random|shm)
"""


class Conditions(Record):
    """Digests of the lines by which the scripts may refuse the canary, and not a real job."""

    on_the_job: tuple[str, ...] = ()
    on_the_node: tuple[str, ...] = ()


class Scripts(Record):
    files: tuple[str, ...] = ()  # the wrapper and the hooks, and the local scripts that they use
    paths: tuple[str, ...] = ()  # that those name
    conditions: Conditions = Conditions()
    mount_tests: MountTests = MountTests()


def read_scripts(config: Config, slot_type: int) -> Scripts:
    hooks = hook_knobs(config, slot_type)
    knobs = [wrapper_knob(config, slot_type), *(hooks.get(hook, "") for hook in PREPARE_HOOKS)]
    environment = config.text(config.for_starter("STARTER_JOB_ENVIRONMENT", slot_type))
    pending = [config.text(knob) for knob in knobs if knob]
    pending += re.findall(r'BASH_ENV=([^\s;"]+)', environment)
    texts: dict[str, str] = {}
    while pending and len(texts) < _MAX_FILES:
        if (path := pending.pop(0)) not in texts:
            texts[path] = _code_in(path)
            pending += _scripts_used_by(texts[path])
    lines = [line.strip() for text in texts.values() for line in text.splitlines()]
    paths = paths_in("\n".join([*lines, environment]))
    conditions = Conditions(_digests(_LOOKS_AT_THE_JOB, lines), _digests(_LOOKS_AT_THE_NODE, lines))
    jobs_own = paths_in(config.text(config.for_starter("MOUNT_UNDER_SCRATCH", slot_type)))
    return Scripts(tuple(texts), tuple(paths), conditions, mount_tests_in(lines, jobs_own))


def _code_in(path: str) -> str:
    """Of a compiled program, the strings in it."""
    text = read_head(path, _MAX_BYTES) if os.path.isfile(path) else ""
    return re.sub(r"(?m)^\s*#.*", "", text.replace("\0", "\n"))


def _scripts_used_by(code: str) -> list[str]:
    """One on a hung server must not keep the canary from being sent."""
    sourced = re.findall(_SOURCING, code)
    named = paths_in(code)
    sites = (path for path in named if is_local(path) and not path.startswith(_SYSTEMS_OWN))
    return [path for path in sites if path in sourced or is_a_program(path)]


def _digests(pattern: str, lines: Iterable[str]) -> tuple[str, ...]:
    """The lines past the limit stand as one."""
    found = [line for line in lines if re.search(pattern, line)]
    rest = "\n".join(found[_MAX_DIGESTS:])
    return tuple(digest(line) for line in (*found[:_MAX_DIGESTS], rest) if line)
