"""What a job meets after its match: programs to run through, and an account to run as."""

import re

from nodecheck.checks.peers import senders
from nodecheck.condor import hosts
from nodecheck.condor.dropin import GATE, JOB
from nodecheck.condor.expressions import mentions
from nodecheck.condor.knobs import RECONFIG, Config
from nodecheck.condor.slots import slot_types
from nodecheck.engine.check import Findings, check
from nodecheck.engine.probe import Attempt, Each, known
from nodecheck.probes.accounts import SLOT_USER_KNOBS, Identities, JobAccounts
from nodecheck.probes.executables import STARTER, WRAPPER, Executables, Obstacle, cron_knobs
from nodecheck.probes.network.names import Lookup
from nodecheck.probes.startd import Slots
from nodecheck.report import ALL, NOTHING, Finding, fail, ok, skip, warn
from nodecheck.text import advice, count, listing, shell


@check("config.starter", blocks=ALL, behind=("disk.log", "config.booleans", "config.syntax"))
def starter_would_run(config: Config, executables: Executables, slots: Attempt[Slots]) -> Finding:
    """The starter, which runs each job, is installed, and passed the startd's test of it.

    If it fails that test, the ad lacks HasFileTransfer and its kin, and no job matches.
    """
    if (obstacle := executables.obstacles[STARTER]).kind:
        return fail(*_obstructed(config, STARTER, obstacle, "no job can start"))
    if (ads := known(slots, Slots([])).whole) and not ads[0].has("HasFileTransfer"):
        test = shell("{} -classad", config.text(STARTER))
        remedy = advice("This must print an ad; then have the startd test it again", test, RECONFIG)
        return fail("the starter failed the startd's test, so no job matches", remedy).blocking(
            NOTHING
        )
    return ok(f"{config.text(STARTER)} would run")


@check("config.job_wrapper", blocks=ALL)
def wrapper_would_run(config: Config, executables: Executables) -> Finding:
    """USER_JOB_WRAPPER would run, for any account that a job has.

    Nothing shows until a job arrives; then each one matches, dies and comes back.
    """
    knob = config.for_starter(WRAPPER)
    if WRAPPER not in executables.obstacles:
        return skip(f"{WRAPPER} is not set")
    if (obstacle := executables.obstacles[WRAPPER]).kind == "env":
        return warn(*_obstructed(config, knob, obstacle, "only a job whose PATH has it can start"))
    if obstacle.kind:
        return fail(*_obstructed(config, knob, obstacle, "no job can start"))
    return ok(f"{config.text(knob)} would run")


@check("config.cron")
def cron_jobs_would_run(config: Config, executables: Executables) -> Findings:
    """The condor account can run each STARTD_CRON job.

    The startd passes over one that it cannot run, and its attributes are missing. That warns,
    unless it is nodecheck's own hook and the gate waits for it.
    """
    knobs = list(dict.fromkeys(cron_knobs(config)))
    yield ok(f"{count(len(knobs), 'cron job')} would run") if knobs else skip("there is none")
    for knob in knobs:
        if (obstacle := executables.obstacles[knob]).kind:
            shut = knob == f"STARTD_CRON_{JOB}_EXECUTABLE" and mentions(config.text("START"), GATE)
            effect = "the gate stays shut" if shut else "its attributes are missing"
            yield (fail if shut else warn)(*_obstructed(config, knob, obstacle, effect))


def _obstructed(config: Config, knob: str, obstacle: Obstacle, effect: str) -> tuple[str, str]:
    path, detail = config.text(knob), obstacle.detail
    if obstacle.kind == "missing":
        what, remedy = "does not exist", config.advise_edit(knob, "Install it, or remove the knob")
    elif obstacle.kind == "mode":
        what, remedy = "is not executable for its account", shell("chmod a+rx {}", path)
    elif obstacle.kind == "closed":
        what, remedy = f"is behind {detail}, which is closed", shell("chmod a+x {}", detail)
    elif obstacle.kind == "noexec":
        what, remedy = "is on a noexec mount", shell("mount -o remount,exec {}", detail)
    elif detail.endswith("\r"):
        what, remedy = "has Windows line ends", shell("sed -i 's/\\r$//' {}", path)
    elif detail:
        what, remedy = (
            f"needs {detail}, which is missing",
            advice(f"Install {detail}, or mend the #! line"),
        )
    else:
        what, remedy = "has no #! line", shell("sed -i '1i #!/bin/sh' {}", path)
    return f"{config.cite(knob)} {what}, so {effect}", remedy


@check("config.slot_users", blocks=ALL)
def slot_users_exist(config: Config, who: Identities, jobs: JobAccounts) -> Findings:
    """The accounts that slots run jobs as exist.

    A missing one fails if every job on its slot would use it, and warns if only some would. A
    dynamic slot uses SLOT<N>_<M>_USER and not SLOT<N>_USER. HTCondor ignores `root`.
    """
    knobs = config.matching(SLOT_USER_KNOBS)
    if not knobs or not who.started_by_root:
        yield skip("no slot user is in effect")
        return
    yield ok(f"{listing(dict.fromkeys(map(config.text, knobs)))} exists")
    privileged = [one.name for one in jobs.accounts if 0 in (one.uid, one.gid)]
    for knob in knobs:
        name = config.text(knob)
        verdict = fail if _always_used(config, knob) else warn
        if name == "root":
            remedy = config.advise_edit(knob, "Remove it, or name an ordinary account")
            yield warn(f"{config.cite(knob)} is ignored: such jobs run as nobody", remedy)
        elif name in privileged:
            remedy = config.advise_edit(knob, "Name an ordinary account")
            yield verdict(f"{config.cite(knob)} has uid or gid 0, which HTCondor rejects", remedy)
        elif name in jobs.unknown:
            remedy = shell("useradd --system --no-create-home {}", name)
            yield verdict(f"{config.cite(knob)} is no account, so jobs that need it die", remedy)


def _always_used(config: Config, knob: str) -> bool:
    if hosts.runs_jobs_as_owners(config):
        return False
    numbers = [int(number) for number in re.findall(r"\d+", knob)]
    if not numbers:
        return not config.matching(r"SLOT\d+(_\d+)?_USER")
    first = 1
    for kind in slot_types(config):
        if first <= numbers[0] < first + kind.number:
            if not kind.partitionable:
                return len(numbers) == 1
            return len(numbers) == 2 and numbers[1] <= (config.number("NUM_CPUS") or 1)
        first += kind.number
    return False


@check("config.uid_domain")
def uid_domain_takes_effect(config: Config, lookups: Attempt[Each[Lookup]]) -> Finding:
    """UID_DOMAIN has the effect that the site seems to want.

    A job runs as its owner only if the access point's name lies in UID_DOMAIN, or TRUST_UID_DOMAIN
    is true. Otherwise it still runs, as nobody.
    """
    domain = config.text("UID_DOMAIN")
    if not config.flag("STARTER_ALLOW_RUNAS_OWNER", True):
        return skip("STARTER_ALLOW_RUNAS_OWNER is false")
    trusted = config.flag("TRUST_UID_DOMAIN")
    if not config.is_set("UID_DOMAIN") or domain.lower() == hosts.own_name(config).lower():
        if not trusted:
            return skip("UID_DOMAIN is this node's own name, so jobs run as slot users")
        knob = "TRUST_UID_DOMAIN"
        remedy = config.advise_edit(knob, "Also set UID_DOMAIN, as the access points have it")
        return warn(f"{config.cite(knob)} does nothing while UID_DOMAIN is this node's", remedy)
    if trusted or domain == "*":
        return ok(f"jobs from {domain} run as their owners")
    peers = senders(lookups)
    names = [name for _, host in peers.hosts for name in host.names]  # dns.peers tells of none
    if any(hosts.lies_in(name, domain) for name in names):
        return ok(f"jobs from hosts in {domain} run as their owners")
    if not names or (not peers.certain and hosts.lies_in(hosts.own_name(config), domain)):
        return skip("no access point's name is known")
    summary = f"{names[0]} is outside {config.cite('UID_DOMAIN')}, so its jobs run as nobody"
    note = "If the accounts are the same on both hosts"
    return warn(summary, config.advise_setting("TRUST_UID_DOMAIN = true", note))
