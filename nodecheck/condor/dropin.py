"""The HTCondor configuration that runs the hook and, if asked, gates START on its verdict."""

import re
from collections.abc import Callable

from nodecheck.condor.expressions import mentions
from nodecheck.condor.knobs import Config, as_seconds
from nodecheck.model.kinds import JOB_KINDS, SPECIAL_KINDS
from nodecheck.model.record import Record

JOB = "NODECHECK"
JOBLIST = "STARTD_CRON_JOBLIST"
GATE = "NodeCheckGate"
DISK_LIMIT = "NodeCheckDiskLimitKiB"
SWITCH = "NODECHECK_ENFORCE"
_SWITCHED_OFF = ("false", "f", "no", "n", "off", "0")
PERIOD_KNOB = f"STARTD_CRON_{JOB}_PERIOD"
PERIOD_VARIABLE = "NODECHECK_PERIOD"
USUAL_PERIOD = 300

_HOOK = """\
# Runs nodecheck from the startd, and publishes its verdict as NodeCheck* attributes.
# It stays, and looks again each period, or within seconds when jobs fail.
# To change the period, set STARTD_CRON_NODECHECK_PERIOD in a later file.
STARTD_CRON_JOBLIST = $(STARTD_CRON_JOBLIST) NODECHECK
STARTD_CRON_NODECHECK_EXECUTABLE = {executable}
STARTD_CRON_NODECHECK_ARGS = {arguments}
STARTD_CRON_NODECHECK_MODE = WaitForExit
STARTD_CRON_NODECHECK_PERIOD = 5m
STARTD_CRON_NODECHECK_RECONFIG = true
STARTD_CRON_NODECHECK_JOB_LOAD = 0
STARTD_CRON_NODECHECK_ENV = "NODECHECK_PERIOD='$(STARTD_CRON_NODECHECK_PERIOD)' \\
  NODECHECK_CONDOR_BIN='$(BIN)'"
"""

_KIND_TESTS = " \\\n".join(
    f"  && (MY.{kind.switch} =?= true || {kind.excludes})" for kind in SPECIAL_KINDS.values()
)
# The switch is tested in the ad, not by `if`, so that it works from any file, earlier or later.
# MyCurrentTime, unlike time(), does not age in the collector's copy or depend on its clock.
_GATE = f"""
# The gate: a job starts only while a fresh verdict accepts its kind. Running jobs are left alone.
# To open it, set NODECHECK_ENFORCE = false in any file and run condor_reconfig.
NODECHECK_OFF = stringListIMember("$({SWITCH}:true)", "{",".join(_SWITCHED_OFF)}")
NodeCheckGate = $(NODECHECK_OFF) || ( \\
  (MY.{JOB_KINDS["all"].switch} =?= true) \\
  && (((MY.MyCurrentTime ?: time()) < MY.NodeCheckValidUntil) =?= true) \\
{_KIND_TESTS} \\
  && (MY.{DISK_LIMIT} > 0 && TARGET.RequestDisk > MY.{DISK_LIMIT}) =!= true)
STARTD_ATTRS = $(STARTD_ATTRS) NodeCheckGate
START = ($(START:true)) && (MY.NodeCheckGate ?: $(NODECHECK_OFF))
"""

_WHILE_INSTALLED = """\
# Removing the package removes the file below, which turns the hook off and opens the gate.
include ifexist : {marker}
if defined NODECHECK_INSTALLED
{hook}endif
"""
_OPEN_ONCE_REMOVED = """\
if ! defined NODECHECK_INSTALLED
  NODECHECK_OFF = true
endif
"""


def dropin(command: list[str], enforce: bool, marker: str = "") -> str:
    """`command` runs nodecheck, and `marker` is the file that comes and goes with its package.

    Raises ValueError if HTCondor would read the command as something else.
    """
    for word in command:
        if not word.isprintable() or re.search(r"\$\w*\(|\\$", word):
            raise ValueError(f"HTCondor's configuration cannot hold {word!r}")
    executable, *arguments = *command, "cron", "--watch"
    quoted = " ".join(map(_quoted, arguments))
    hook = _HOOK.format(executable=executable, arguments=f'"{quoted}"' if command[1:] else quoted)
    gate = _GATE
    if marker:
        hook, gate = _WHILE_INSTALLED.format(marker=marker, hook=hook), gate + _OPEN_ONCE_REMOVED
    return hook + gate if enforce else hook


class Gate(Record):
    is_on: bool  # the drop-in defines it, and nothing has switched it off
    is_in_start: bool

    @property
    def is_enforced(self) -> bool:
        return self.is_on and self.is_in_start


def gate_in(expression_of: Callable[[str], str]) -> Gate:
    """The gate, in the configuration or in a slot's ad: both hold the same expressions."""
    off = rf'(?i)$|true|stringListIMember\("({"|".join(_SWITCHED_OFF)})"'
    is_on = not re.match(off, expression_of(GATE))
    return Gate(is_on, mentions(expression_of("START"), r"NodeCheck\w+"))


def period_in(config: Config) -> int:
    return as_seconds(config.text(PERIOD_KNOB))


def command_in(config: Config) -> str:
    return " ".join(config.text(f"STARTD_CRON_{JOB}_{part}") for part in ("EXECUTABLE", "ARGS"))


def runs_the_hook(config: Config) -> bool:
    return JOB in map(str.upper, config.words(JOBLIST))


def _quoted(argument: str) -> str:
    doubled = argument.replace('"', '""').replace("'", "''")
    return f"'{doubled}'" if re.search(r"[\s']", argument) else doubled
