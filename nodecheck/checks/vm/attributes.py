from nodecheck.checks._capacity import OVERCOMMIT_CODES, overcommitted
from nodecheck.checks.vm.kvm import STACK
from nodecheck.condor.knobs import RESTART_STARTD, Config
from nodecheck.model.check import Findings, check
from nodecheck.model.facts import Attempt, NoAnswer
from nodecheck.model.finding import fail, ok, warn
from nodecheck.model.kinds import NOTHING, VM
from nodecheck.model.text import advice, size
from nodecheck.probes.condor.startd import Slots
from nodecheck.probes.host.machine import Machine
from nodecheck.probes.host.vm import VmSetup

_CODES = {
    "unknown-type": "Set VM_TYPE to kvm or xen, and restart the startd.",
    "outdated": "The startd keeps the values from its start. Restart it.",
    "none-free": "Restart the startd.",
    **OVERCOMMIT_CODES,
}


@check("vm.attributes", _CODES, blocks=VM, behind=(*STACK, "vm.advertised"))
def attributes_agree(
    config: Config,
    setup: VmSetup,
    machine: Machine,
    slots: Attempt[Slots],
    *,
    fail_ratio: float = 2,
) -> Findings:
    """VM_Type, VM_Memory and VM_AvailNum agree with the machine and the configuration.

    HTCondor never compares VM_MEMORY with the hardware. As with any overcommit, that blocks
    nothing.
    """
    if setup.hypervisor not in ("kvm", "xen"):
        remedy = config.advise_edit("VM_TYPE", "Set it to kvm or xen", RESTART_STARTD)
        summary = f"{config.cite('VM_TYPE')} is not a hypervisor that HTCondor knows"
        yield fail("unknown-type", summary, remedy).about("VM_TYPE")
    ad = slots.machine if setup.advertised and not isinstance(slots, NoAnswer) else None
    memory = max(config.number("VM_MEMORY") or 0, (ad and ad.number("VM_Memory")) or 0)
    yield ok(f"{setup.hypervisor} guests may use {size(memory)} of {size(machine.memory_mib)}")
    if memory > machine.memory_mib:
        amounts = f"offers VMs {memory:.0f} MiB and has {machine.memory_mib} MiB"
        far = memory > fail_ratio * machine.memory_mib
        yield overcommitted(config, "VM_MEMORY", amounts, far).blocking(NOTHING)
    if not ad or isinstance(slots, NoAnswer):
        return
    restart = advice("The startd keeps the values from its start. Restart it", RESTART_STARTD)
    if (kind := ad.text("VM_Type").lower()) != setup.hypervisor:
        summary = f"VM_Type is {kind}, despite {config.cite('VM_TYPE')}"
        yield fail("outdated", summary, restart).about("VM_Type")
    free, most = ad.number("VM_AvailNum"), config.number("VM_MAX_NUMBER")
    if free == 0 and not slots.busy:
        summary = "VM_AvailNum is 0, though no job runs"
        yield fail("none-free", summary, restart).about("VM_AvailNum")
    elif free and most and free > most:
        summary = f"VM_AvailNum is {free:g}, above {config.cite('VM_MAX_NUMBER')}"
        yield warn("outdated", summary, restart).about("VM_AvailNum")
