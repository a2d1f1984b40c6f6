from nodecheck.checks._capacity import OVERCOMMIT_CODES, overcommitted
from nodecheck.checks._gaps import ok_if_answered
from nodecheck.condor.knobs import RESTART_CONDOR, Config
from nodecheck.model.check import check
from nodecheck.model.facts import Attempt, known
from nodecheck.model.finding import Finding, fail, warn
from nodecheck.model.text import advice, count
from nodecheck.probes.condor.environment import CPUS_VARIABLE, StartdEnvironment
from nodecheck.probes.condor.startd import Slots
from nodecheck.probes.host.machine import Machine


@check("cpu.overcommit", OVERCOMMIT_CODES, behind=("cpu.count",))
def cpus_are_not_overcommitted(
    config: Config,
    machine: Machine,
    slots: Attempt[Slots],
    environment: Attempt[StartdEnvironment],
    *,
    fail_ratio: float = 2,
) -> Finding:
    """NUM_CPUS does not exceed the hardware.

    Overcommit is often deliberate, so it warns. Far above the hardware it fails, and still blocks
    nothing.
    """
    advertised = known(slots, Slots([])).machine.number("TotalCpus")
    offered = advertised or config.number("NUM_CPUS") or machine.cpus
    if offered <= machine.cpus:
        return ok_if_answered(slots, f"offers {offered:g} of {count(machine.cpus, 'CPU')}")
    summary = f"offers {offered:g} CPUs and has {machine.cpus}"
    knobs = ("NUM_CPUS", "DETECTED_CPUS", "DETECTED_CORES")
    knob, far = next(filter(config.is_set, knobs), ""), offered > fail_ratio * machine.cpus
    if not knob and (told := known(environment, StartdEnvironment()).cpus):
        cause = f"{CPUS_VARIABLE}={told} in the startd's environment"
        note = f"Unless it is meant, start HTCondor without {CPUS_VARIABLE}"
        remedy = advice(f"{note}. This stops running jobs", RESTART_CONDOR)
        summary = f"the node {summary}, because of {cause}"
        return (fail if far else warn)("overcommitted", summary, remedy).about(CPUS_VARIABLE)
    return overcommitted(config, knob or knobs[0], summary, far)
