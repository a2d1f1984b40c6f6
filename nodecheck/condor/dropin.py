"""The site's drop-in, which includes hook.conf and gate.conf, and what a node has made of them."""

import re
from collections.abc import Callable

from nodecheck.condor.expressions import conjuncts, mentions
from nodecheck.condor.knobs import Config, as_seconds
from nodecheck.condor.offline import OFFLINE_FILE
from nodecheck.condor.slots import GATED_START, slot_types
from nodecheck.model.record import Record

FILE_NAME = "90-nodecheck.conf"
JOB = "NODECHECK"
JOBLIST = "STARTD_CRON_JOBLIST"
GATE, CLAUSE = "NodeCheckGate", "NodeCheckAdmits"
HOOK_FORM, GATE_FORM = "NODECHECK_HOOK_FORM", "NODECHECK_GATE_FORM"  # only the package sets them
DISK_LIMIT = "NodeCheckDiskLimitKiB"
SWITCH = "NODECHECK_ENFORCE"
_SWITCHED_OFF = ("false", "f", "no", "n", "off", "0")
# The switch's value is in the gate's first test.
_SWITCH_SAYS_OFF = rf'regexp\("[^"]*", ?"({"|".join(_SWITCHED_OFF)})[ #"]'
_GATE_IS_OFF = re.compile(f"(?i)$|undefined|true|{_SWITCH_SAYS_OFF}")
PROGRAM_KNOB, PERIOD_KNOB = f"STARTD_CRON_{JOB}_EXECUTABLE", f"STARTD_CRON_{JOB}_PERIOD"
PERIOD_VARIABLE = "NODECHECK_PERIOD"
USUAL_PERIOD = 300
SPOILT_BY_A_QUOTE = (
    f"a double quote in {SWITCH}, {JOBLIST} or a STARTD_CRON_{JOB} knob spoils {GATE}"
)
_RISKY_PARTS = ("PREFIX", "SLOTS", "CONDITION", "METRICS", "CWD")

_HOOK = f"""\
# Runs nodecheck from the startd, and publishes its verdict as NodeCheck* attributes.
# To change the period, set {PERIOD_KNOB} in any file.
"""
_GATE = f"""
# The gate: a job starts only while a fresh verdict accepts its kind.
# To open it, set {SWITCH} = false in any file and run condor_reconfig.
"""
_GUARD = """\
# Runs nodecheck's guard from the schedd, which names the nodes that lose its jobs.
# A reconfig does not start it. Run `condor_restart -fast -schedd` once; running jobs carry on.
"""
_GUARDS_RULE = f"""
# The schedd starts no job on them. This must follow any START_VANILLA_UNIVERSE of the site's.
# To let jobs go anywhere, set {SWITCH} = false in any file and run condor_reconfig.
"""


class Role(Record):
    """The parts of a drop-in. Each is a comment, and the package's file that it includes."""

    cron_job: str
    arguments: str
    watching: tuple[str, str]
    enforcing: tuple[str, str]


EXECUTE_NODE = Role(
    f"STARTD_CRON_{JOB}", "cron --watch", (_HOOK, "hook.conf"), (_GATE, "gate.conf")
)
ACCESS_POINT = Role(
    f"SCHEDD_CRON_{JOB}", "guard", (_GUARD, "guard.conf"), (_GUARDS_RULE, "guard_rule.conf")
)


def dropin(
    command: list[str], enforce: bool, include: Callable[[str], str], role: Role = EXECUTE_NODE
) -> str:
    """`command` runs nodecheck, and `include` gives the lines that stand for a package's file.

    Raises ValueError if HTCondor would read the command as something else.
    """

    def part(comment: str, file: str) -> str:
        return f"{comment}{include(file)}\n"

    program, *arguments = map(_require_plain, command)
    text = f"{part(*role.watching)}{role.cron_job}_EXECUTABLE = {program}\n"
    if arguments:
        text += f'{role.cron_job}_ARGS = "{" ".join(map(_quote, arguments))} {role.arguments}"\n'
    return text + part(*role.enforcing) if enforce else text


def is_switched_off(switch: str) -> bool:
    return bool(re.match(f"(?i)({'|'.join(_SWITCHED_OFF)})([ #]|$)", switch))


def including(folder: str) -> Callable[[str], str]:
    """Once the package is removed, the hook is off and the gate is open."""
    return lambda name: f"include ifexist : {_require_plain(folder)}/{name}"


def own_files(config: Config) -> set[str]:
    return {config.file_of(HOOK_FORM), config.file_of(GATE_FORM), OFFLINE_FILE} - {""}


def sites_changes(config: Config) -> list[float]:
    """When each file last changed, but for nodecheck's: an upgrade repairs nothing."""
    ours = own_files(config)
    return [time for path, time in config.changed.items() if path not in ours]


def _require_plain(word: str) -> str:
    if not word.isprintable() or re.search(r"\$\w*\(|\\$", word):
        raise ValueError(f"HTCondor's configuration cannot hold {word!r}")
    return word


def _quote(argument: str) -> str:
    doubled = argument.replace('"', '""').replace("'", "''")
    return f"'{doubled}'" if re.search(r"[\s']", argument) else doubled


class Gate(Record):
    is_on: bool  # the drop-in defines it, and nothing has switched it off
    is_in_start: bool
    is_a_clause: bool = False  # of Requirements, where no START can drop it

    @property
    def is_enforced(self) -> bool:
        return self.is_on and (self.is_in_start or self.is_a_clause)


def gate_in(expression_of: Callable[[str], str]) -> Gate:
    """The gate, in the configuration or in a slot's ad: both hold the same expressions."""
    clauses = map(expression_of, ("Requirements", "SLOT_REQUIREMENTS_CLAUSES"))
    starts = ("START", GATED_START)
    return Gate(
        is_on=not _GATE_IS_OFF.match(expression_of(GATE)),
        is_in_start=any(mentions(expression_of(one), r"NodeCheck\w+") for one in starts),
        is_a_clause=any(mentions(text, CLAUSE) for text in clauses),
    )


def requires(expression: str, attribute: str) -> bool:
    """Whether the expression cannot be true unless the attribute is."""
    term = rf"(?i)(MY\.)?{attribute}\s*(\?:.*|(=\?=|==|is)\s*true)?"
    return any(re.fullmatch(term, text) for text in conjuncts(expression))


def knobs_that_bypass_the_gate(config: Config) -> list[str]:
    """Each START that can be true while the gate is shut."""
    if not (gate := gate_in(config.text)).is_on or gate.is_a_clause:
        return []
    knobs = config.matching(r"SLOT(_TYPE_)?\d+[_.]START")
    if not all(config.text(one.start_knob) for one in slot_types(config)):
        knobs.insert(0, "START")
    return [
        knob
        for knob in knobs
        if not requires(config.text(knob), GATE)
        if knob == "START" or not requires(config.text(knob), "START")
    ]


def period_in(config: Config) -> int:
    return period_of(config.text(PERIOD_KNOB))


def period_of(text: str) -> int:
    """In `10s,5m`, the startd reads its pause before a restart, and the hook its period."""
    pause, _, period = text.partition(",")
    return period_of(period) if period else as_seconds(pause)


def command_in(config: Config) -> str:
    return " ".join(config.text(f"STARTD_CRON_{JOB}_{part}") for part in ("EXECUTABLE", "ARGS"))


def knob_that_stops_the_hook(config: Config) -> str:
    """As NODECHECK_HOOK_RUNS in gate.conf; empty if the startd is sure to run it for each slot."""
    patterns = {
        JOBLIST: rf"(.*[\s,])?{JOB}([\s,].*)?",
        PROGRAM_KNOB: ".+",
        PERIOD_KNOB: r"\+?[0-9]+([smh].*)?" if stays(config) else r"0*[1-9][0-9]*([smh].*)?",
        f"STARTD_CRON_{JOB}_MODE": "WaitForExit|Periodic",
        f"STARTD_CRON_{JOB}_JOB_LOAD": "0",
        **{f"STARTD_CRON_{JOB}_{part}": "" for part in _RISKY_PARTS},
    }
    unmet = (k for k, p in patterns.items() if not re.fullmatch(f"(?is){p}", config.text(k)))
    return next(unmet, "")


def stays(config: Config) -> bool:
    return config.text(f"STARTD_CRON_{JOB}_MODE").lower() == "waitforexit"


def has_the_packages_gate(config: Config) -> bool:
    """Not if another file defines the gate after it."""
    return config.is_set(GATE_FORM) and config.file_of(GATE) == config.file_of(GATE_FORM)


def runs_the_hook(config: Config) -> bool:
    return knob_that_stops_the_hook(config) not in (JOBLIST, PROGRAM_KNOB, PERIOD_KNOB)


def is_shut_without_a_verdict(config: Config) -> bool:
    return gate_in(config.text).is_enforced and not knob_that_stops_the_hook(config)


def heeds_the_verdict(config: Config, node_is_healthy: bool) -> bool:
    """By the gate, or by a START of the site's own."""
    switches = "NodeCheckAcceptsJobs|NODE_IS_HEALTHY" if node_is_healthy else "NodeCheckAcceptsJobs"
    gate = gate_in(config.text)
    is_heeded = gate.is_enforced or mentions(config.text("START"), switches)
    is_switched_off = config.is_set(GATE) and not gate.is_on
    return is_heeded and runs_the_hook(config) and not is_switched_off
