from nodecheck.checks._capacity import OVERCOMMIT_CODES, offered_by, overcommitted
from nodecheck.condor.knobs import Config
from nodecheck.model.check import check
from nodecheck.model.facts import Attempt
from nodecheck.model.finding import Finding, ok
from nodecheck.model.text import count
from nodecheck.probes.condor.startd import Slots
from nodecheck.probes.host.machine import Machine


@check("cpu.overcommit", OVERCOMMIT_CODES, behind=("cpu.count",))
def cpus_are_not_overcommitted(
    config: Config, machine: Machine, slots: Attempt[Slots], *, fail_ratio: float = 2
) -> Finding:
    """NUM_CPUS does not exceed the hardware.

    Overcommit is often deliberate, so it warns. Far above the hardware it fails, and still blocks
    nothing.
    """
    offered = offered_by(slots, "TotalCpus") or config.number("NUM_CPUS") or machine.cpus
    if offered <= machine.cpus:
        return ok(f"offers {offered:g} of {count(machine.cpus, 'CPU')}")
    summary = f"offers {offered:g} CPUs and has {machine.cpus}"
    knobs = ("NUM_CPUS", "DETECTED_CPUS", "DETECTED_CORES")
    return overcommitted(
        config,
        next(filter(config.is_set, knobs), knobs[0]),
        summary,
        offered > fail_ratio * machine.cpus,
    )
