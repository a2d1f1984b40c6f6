"""The CPUs and memory that the node advertises are there."""

from nodecheck.condor.knobs import RESTART_STARTD, Config
from nodecheck.engine.check import check, unanswered
from nodecheck.engine.probe import Attempt, NoAnswer, Why, known
from nodecheck.probes.machine import Machine, MemoryLimit
from nodecheck.probes.startd import Slots
from nodecheck.report import ALL, NOTHING, Finding, fail, ok, unknown, warn
from nodecheck.text import advice, count, shell, size


@check("cpu.count", blocks=ALL)
def cpus_are_there(machine: Machine, slots: Attempt[Slots]) -> Finding:
    """The CPUs that the startd found are still there.

    The startd counts them once, when it starts. A loss blocks jobs only if the slots hand out
    more CPUs than are left.
    """
    cpus = count(machine.cpus, "CPU")
    if isinstance(slots, NoAnswer):
        return _with_no_ad(slots, ok(f"{cpus}; no startd to compare with", cpus=machine.cpus))
    detected = slots.machine.number("DetectedCpus")
    if detected is None:
        return unknown("the startd advertises no DetectedCpus").explained_by("daemons.slots")
    if machine.cpus >= detected:
        return ok(f"{cpus}, and the startd found {detected:g}", cpus=machine.cpus)
    note = "Find the lost CPUs, or let the startd count again"
    finding = fail(
        f"the startd found {detected:g} CPUs when it started, and the node now has {machine.cpus}",
        advice(note, "lscpu --offline --extended", RESTART_STARTD),
        cpus=machine.cpus,
    )
    return finding if slots.total("TotalSlotCpus") > machine.cpus else finding.blocking(NOTHING)


@check("cpu.overcommit", behind=("cpu.count",))
def cpus_are_not_overcommitted(
    config: Config, machine: Machine, slots: Attempt[Slots], *, fail_ratio: float = 2
) -> Finding:
    """NUM_CPUS does not exceed the hardware.

    Overcommit is often deliberate, so it warns. Far above the hardware it fails, and still blocks
    nothing.
    """
    offered = _offered(slots, "TotalCpus") or config.number("NUM_CPUS") or machine.cpus
    if offered <= machine.cpus:
        return ok(f"offers {offered:g} of {count(machine.cpus, 'CPU')}")
    summary = f"offers {offered:g} CPUs and has {machine.cpus}"
    return overcommitted(config, "NUM_CPUS", summary, offered > fail_ratio * machine.cpus)


@check("memory.installed", blocks=ALL)
def memory_is_there(
    machine: Machine, limit: MemoryLimit, slots: Attempt[Slots], *, slack_percent: float = 2
) -> Finding:
    """The memory that the startd found is still there.

    The startd measures it once, when it starts. A loss blocks jobs only if the slots hand out more
    than is left. A cgroup limit set on the startd since then fails and blocks nothing, because
    jobs may be in cgroups of their own.
    """
    usable = _usable(machine, limit)
    evidence = {"memory_mib": usable, "installed_mib": machine.memory_mib}
    if isinstance(slots, NoAnswer):
        return _with_no_ad(slots, ok(f"{size(usable)}; no startd to compare with", **evidence))
    detected = slots.machine.number("DetectedMemory")
    if detected is None:
        finding = unknown("the startd advertises no DetectedMemory", "", **evidence)
        return finding.explained_by("daemons.slots")
    enough = detected * (1 - slack_percent / 100)
    if usable >= enough:
        return ok(f"{size(usable)}, and the startd found {size(detected)}", **evidence)
    found = f"the startd found {detected:.0f} MiB when it started"
    if machine.memory_mib >= enough:
        note = "Lift the limit, or let the startd measure again"
        remedy = advice(note, shell("cat {}", limit.file), RESTART_STARTD)
        summary = f"{found}, and its cgroup now allows {usable} MiB ({limit.file})"
        return fail(summary, remedy, **evidence).blocking(NOTHING)
    note = "Find the lost memory, or let the startd measure again"
    remedy = advice(note, "dmesg | grep -iE 'edac|mce|offline|balloon'", RESTART_STARTD)
    finding = fail(f"{found}, and the node now has {usable} MiB", remedy, **evidence)
    return finding if slots.total("TotalSlotMemory") > usable else finding.blocking(NOTHING)


@check("memory.overcommit", behind=("memory.installed",))
def memory_is_not_overcommitted(
    config: Config,
    machine: Machine,
    limit: MemoryLimit,
    slots: Attempt[Slots],
    *,
    slack_percent: float = 2,
    fail_ratio: float = 2,
) -> Finding:
    """MEMORY, less RESERVED_MEMORY, does not exceed the hardware.

    HTCondor starts a job that asks for all that the knob offers, and says nothing. Overcommit is
    often deliberate, so it warns. Far above the hardware it fails, and still blocks nothing.
    """
    usable = _usable(machine, limit)
    offered = _offered(slots, "TotalMemory") or configured_memory(config, usable)
    if offered <= usable * (1 + slack_percent / 100):
        return ok(f"offers {size(offered)} of {size(usable)}")
    negative = (config.number("RESERVED_MEMORY") or 0) < 0
    knob = "RESERVED_MEMORY" if negative and (config.number("MEMORY") or 0) <= usable else "MEMORY"
    summary = f"offers {offered:.0f} MiB of memory and has {usable} MiB"
    return overcommitted(config, knob, summary, offered > fail_ratio * usable)


def configured_memory(config: Config, detected_mib: float) -> float:
    return (config.number("MEMORY") or detected_mib) - (config.number("RESERVED_MEMORY") or 0)


def overcommitted(config: Config, knob: str, amounts: str, far: bool) -> Finding:
    verdict = fail if far else warn
    if not config.is_set(knob):
        remedy = advice("The startd keeps the figure that it began with", RESTART_STARTD)
        return verdict(f"the node {amounts}, though {knob} is not set now", remedy)
    remedy = config.advise_edit(knob, f"Unless it is meant, remove {knob}", then=RESTART_STARTD)
    return verdict(f"the node {amounts}, because of {config.cite(knob)}", remedy)


def _usable(machine: Machine, limit: MemoryLimit) -> int:
    return min(machine.memory_mib, limit.mib or machine.memory_mib)


def _offered(slots: Attempt[Slots], attribute: str) -> float:
    return known(slots, Slots([])).machine.number(attribute) or 0


def _with_no_ad(gap: NoAnswer, measured: Finding) -> Finding:
    if gap.why is Why.NOT_APPLICABLE:
        return measured
    return unanswered(gap)._replace(evidence=measured.evidence)
