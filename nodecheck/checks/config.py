"""HTCondor is installed, and its configuration can be read and means what it says."""

import re

from nodecheck.condor.knobs import RECONFIG, Config, as_boolean
from nodecheck.engine.check import Findings, check, unanswered
from nodecheck.engine.probe import Attempt, Each, NoAnswer
from nodecheck.probes.drift import Drift
from nodecheck.report import ALL, NOTHING, Finding, fail, ok, unknown, warn
from nodecheck.request import Mode, Request
from nodecheck.text import advice, count, listing

_READ_FOR_EVERY_JOB = "TRUST_UID_DOMAIN|STARTER_ALLOW_RUNAS_OWNER|USE_PID_NAMESPACES"
_OTHER_BOOLEANS = r"""(?x:
    SOFT_UID_DOMAIN | TRUST_LOCAL_UID_DOMAIN | NO_DNS | USE_SHARED_PORT | USE_PROCD | PREFER_IPV4
    | BIND_ALL_INTERFACES | COUNT_HYPERTHREAD_CPUS | ASSIGN_CPU_AFFINITY | ENFORCE_CPU_AFFINITY
    | ENCRYPT_EXECUTE_DIRECTORY | DISABLE_SWAP_FOR_JOB | ENABLE_URL_TRANSFERS
    | SEC_ENABLE_MATCH_PASSWORD_AUTHENTICATION | STARTD_ENFORCE_DISK_LIMITS | ENABLE_BACKFILL
    | STARTER_HIDE_GPU_DEVICES | CGROUP_ALL_DAEMONS | UPDATE_COLLECTOR_WITH_TCP | VM_NETWORKING
    | ENABLE_RUNTIME_CONFIG | ENABLE_PERSISTENT_CONFIG | SLOT_TYPE_\d+_(PARTITIONABLE|BACKFILL)
)"""


@check("config.settings")
def settings_are_valid(request: Request) -> Finding:
    """nodecheck's own settings are valid.

    With bad settings, the hook and the agent run on the defaults and say so here. Other commands
    stop with the same message.
    """
    if request.settings_error:
        remedy = advice("Mend the file; this tells when it is right", "nodecheck list")
        return unknown(f"the settings are not in use: {request.settings_error}", remedy)
    return ok(f"read {listing(request.settings.files)}" if request.settings.files else "defaults")


@check("config.installed", blocks=ALL)
def htcondor_is_installed(request: Request, config: Attempt[Config]) -> Finding:
    """HTCondor is installed.

    Its absence fails `preflight`. A manual run skips what needs HTCondor and checks the rest.
    """
    if not isinstance(config, NoAnswer):
        return ok(f"HTCondor {config.text('CONDOR_VERSION')} in {config.tools}")
    if "config.installed" in config.behind and request.mode is Mode.PREFLIGHT:
        return fail(config.reason, advice("Install HTCondor, or put its programs on PATH"))
    return unanswered(config)


@check("config.syntax", blocks=ALL)
def configuration_parses(config: Attempt[Config]) -> Finding:
    """HTCondor can read its configuration.

    Running daemons outlive a broken file, but each job's starter reads it afresh and dies.
    """
    if not isinstance(config, NoAnswer):
        source = f"; the startd told the knobs of {listing(config.unreadable, 2)}"
        return ok(f"{config.main_file} parses" + (source if config.unreadable else ""))
    if "config.syntax" in config.behind:
        remedy = advice("Mend that line; this tells when it is right", "condor_config_val LOG")
        return fail(config.reason, remedy)
    return unanswered(config)


@check("config.booleans", blocks=ALL, behind=("daemons.startd",))
def booleans_are_booleans(config: Config) -> Findings:
    """Knobs that take true or false have one of them.

    A daemon aborts when it reads anything else, even `yes`. Where the reader is each job's starter,
    as with `TRUST_UID_DOMAIN = example.org`, every job is lost.
    """
    knobs = config.matching(rf"(STARTER\.)?({_READ_FOR_EVERY_JOB}|{_OTHER_BOOLEANS})")
    yield ok(f"{count(len(knobs), 'boolean')} set to true or false")
    for knob in (knob for knob in knobs if not _is_boolean(knob, config.text(knob))):
        name = knob.removeprefix("STARTER.")
        value = config.text(knob).lower()
        meant = "false" if value in ("no", "off", "n", "f") else "true"
        remedy = config.advise_setting(f"{knob} = {meant}", f"If {meant} is what it means")
        if name in ("TRUST_UID_DOMAIN", "ENCRYPT_EXECUTE_DIRECTORY") and value[0] in "tf":
            yield warn(f"{config.cite(knob)} is read by its first letter alone", remedy)
        elif re.fullmatch(_READ_FOR_EVERY_JOB, name):
            yield fail(f"{config.cite(knob)} is not true or false, so each starter aborts", remedy)
        else:
            summary = f"{config.cite(knob)} is not true or false; a daemon that reads it aborts"
            yield fail(summary, remedy).blocking(NOTHING)


def _is_boolean(knob: str, value: str) -> bool:
    # This one is evaluated against each job, so a policy can stand there.
    is_policy = knob.endswith("RUNAS_OWNER") and value.lower() not in ("yes", "no", "on", "off")
    return is_policy or as_boolean(value) is not None


@check("config.current", behind=("daemons.startd", "dns.servers"))
def startd_has_read_the_files(config: Config, drifts: Each[Drift]) -> Finding:
    """The running startd has the configuration that is in the files.

    A file that was touched and says the same is no fault.
    """
    drift = drifts.get("startd", Drift({}))
    if isinstance(drift, NoAnswer):
        return unanswered(drift)
    if not drift.running:
        return ok("the startd has read the files as they are")
    first = max(drift.running, key=lambda knob: config.changed.get(config.file_of(knob), 0))
    summary = (
        f"the startd has not read {config.cite(first)}; it has {drift.running[first] or 'no value'}"
    )
    remedy = advice("Slots, hardware and EXECUTE need a restart instead", RECONFIG)
    return warn(summary, remedy, changed=listing(drift.running, 20))
