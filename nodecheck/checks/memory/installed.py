from nodecheck.checks._capacity import skip_if_set_by_knob, with_no_ad
from nodecheck.condor.knobs import RESTART_STARTD, Config
from nodecheck.model.check import check
from nodecheck.model.facts import Attempt, NoAnswer
from nodecheck.model.finding import Finding, Measurements, fail, ok, unknown
from nodecheck.model.kinds import ALL, NOTHING
from nodecheck.model.text import advice, shell, size
from nodecheck.probes.condor.startd import Slots
from nodecheck.probes.host.machine import Machine, MemoryLimit

_CODES = {
    "lost": "Find the lost memory in dmesg, or restart the startd so that it measures again.",
    "cgroup-limit": "Lift the limit, or restart the startd so that it measures again.",
    "not-advertised": "The startd has no working slot. See daemons.slots.",
}


@check("memory.installed", _CODES, blocks=ALL)
def memory_is_there(
    config: Attempt[Config],
    machine: Machine,
    limit: MemoryLimit,
    slots: Attempt[Slots],
    *,
    slack_percent: float = 2,
) -> Finding:
    """The memory that the startd found is still there.

    The startd measures it once, when it starts. A loss blocks jobs only if the slots hand out more
    than is left. A cgroup limit set on the startd since then fails and blocks nothing, because
    jobs may be in cgroups of their own.
    """
    skipped = skip_if_set_by_knob(config, "DETECTED_MEMORY")
    finding = skipped or _compare_with_ad(machine, limit, slots, slack_percent)
    measured = Measurements(memory_mib=usable_mib(machine, limit))
    return finding.measuring(measured).noting(installed_mib=machine.memory_mib)


def _compare_with_ad(
    machine: Machine, limit: MemoryLimit, slots: Attempt[Slots], slack_percent: float
) -> Finding:
    usable = usable_mib(machine, limit)
    if isinstance(slots, NoAnswer):
        return with_no_ad(slots, size(usable))
    detected = slots.machine.number("DetectedMemory")
    if detected is None:
        finding = unknown("not-advertised", "the startd advertises no DetectedMemory")
        return finding.explained_by("daemons.slots")
    enough = detected * (1 - slack_percent / 100)
    if usable >= enough:
        return ok(f"{size(usable)}, and the startd found {size(detected)}")
    found = f"the startd found {detected:.0f} MiB when it started"
    if machine.memory_mib >= enough:
        note = "Lift the limit, or let the startd measure again"
        remedy = advice(note, shell("cat {}", limit.file), RESTART_STARTD)
        summary = f"{found}, and its cgroup now allows {usable} MiB ({limit.file})"
        return fail("cgroup-limit", summary, remedy).blocking(NOTHING)
    note = "Find the lost memory, or let the startd measure again"
    remedy = advice(note, "dmesg | grep -iE 'edac|mce|offline|balloon'", RESTART_STARTD)
    finding = fail("lost", f"{found}, and the node now has {usable} MiB", remedy)
    return finding if slots.total("TotalSlotMemory") > usable else finding.blocking(NOTHING)


def usable_mib(machine: Machine, limit: MemoryLimit) -> int:
    return min(machine.memory_mib, limit.mib or machine.memory_mib)
