from nodecheck.checks._capacity import skip_if_set_by_knob, with_no_ad
from nodecheck.condor.knobs import RESTART_STARTD, Config
from nodecheck.model.check import check
from nodecheck.model.facts import Attempt, NoAnswer, known
from nodecheck.model.finding import Finding, Measurements, fail, ok, skip, unknown, warn
from nodecheck.model.kinds import ALL, NOTHING
from nodecheck.model.text import advice, count
from nodecheck.probes.condor.environment import CPUS_VARIABLE, StartdEnvironment
from nodecheck.probes.condor.startd import Slots
from nodecheck.probes.host.machine import Machine

_CODES = {
    "lost": "Bring the CPUs back online, or restart the startd so that it counts again.",
    "not-advertised": "The startd has no working slot. See daemons.slots.",
}


@check("cpu.count", _CODES, blocks=ALL)
def cpus_are_there(
    config: Attempt[Config],
    machine: Machine,
    slots: Attempt[Slots],
    environment: Attempt[StartdEnvironment],
) -> Finding:
    """The CPUs that the startd found are still there.

    The startd counts them once, when it starts. A loss blocks jobs only if the slots hand out
    more CPUs than are left. With OMP_NUM_THREADS in its environment, the startd takes that number
    and does not count.
    """
    skipped = skip_if_set_by_knob(config, "DETECTED_CORES")
    finding = skipped or _compare_with_ad(machine, slots, environment)
    return finding.measuring(Measurements(cpus=machine.cpus))


def _compare_with_ad(
    machine: Machine, slots: Attempt[Slots], environment: Attempt[StartdEnvironment]
) -> Finding:
    cpus = count(machine.cpus, "CPU")
    if isinstance(slots, NoAnswer):
        return with_no_ad(slots, cpus)
    detected = slots.machine.number("DetectedCpus")
    if detected is None:
        summary = "the startd advertises no DetectedCpus"
        return unknown("not-advertised", summary).explained_by("daemons.slots")
    if machine.cpus >= detected:
        return ok(f"{cpus}, and the startd found {detected:g}")
    if known(environment, StartdEnvironment()).cpus == detected:
        return skip(f"the startd did not count them, since its environment sets {CPUS_VARIABLE}")
    note = "Find the lost CPUs, or let the startd count again"
    remedy = advice(note, "lscpu --offline --extended", RESTART_STARTD)
    lost = (
        f"the startd found {detected:g} CPUs when it started, and the node now has {machine.cpus}"
    )
    if isinstance(environment, NoAnswer) and environment.is_a_gap:
        doubt = f"It may only have been told so by {CPUS_VARIABLE}: {environment.reason}"
        return warn("lost", f"{lost}. {doubt}", remedy).partial()
    finding = fail("lost", lost, remedy)
    return finding if slots.total("TotalSlotCpus") > machine.cpus else finding.blocking(NOTHING)
