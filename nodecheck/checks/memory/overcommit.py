from nodecheck.checks._capacity import OVERCOMMIT_CODES, configured_memory, overcommitted
from nodecheck.checks._gaps import ok_if_answered
from nodecheck.checks.memory.installed import usable_mib
from nodecheck.condor.knobs import Config
from nodecheck.model.check import check
from nodecheck.model.facts import Attempt, known
from nodecheck.model.finding import Finding
from nodecheck.model.text import size
from nodecheck.probes.condor.startd import Slots
from nodecheck.probes.host.machine import Machine, MemoryLimit


@check("memory.overcommit", OVERCOMMIT_CODES, behind=("memory.installed",))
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
    usable = usable_mib(machine, limit)
    advertised = known(slots, Slots([])).machine.number("TotalMemory")
    offered = advertised or configured_memory(config, usable)
    if offered <= usable * (1 + slack_percent / 100):
        return ok_if_answered(slots, f"offers {size(offered)} of {size(usable)}")
    negative = (config.number("RESERVED_MEMORY") or 0) < 0
    knob = "RESERVED_MEMORY" if negative and (config.number("MEMORY") or 0) <= usable else "MEMORY"
    if not config.is_set(knob) and config.is_set("DETECTED_MEMORY"):
        knob = "DETECTED_MEMORY"
    summary = f"offers {offered:.0f} MiB of memory and has {usable} MiB"
    return overcommitted(config, knob, summary, offered > fail_ratio * usable)
