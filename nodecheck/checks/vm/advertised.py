from nodecheck.checks.vm.kvm import STACK
from nodecheck.condor.knobs import RESTART_STARTD, Config
from nodecheck.model.check import check
from nodecheck.model.facts import Attempt, known
from nodecheck.model.finding import Finding, fail, ok, warn
from nodecheck.model.kinds import VM
from nodecheck.model.text import advice, shell
from nodecheck.probes.condor.startd import Slots
from nodecheck.probes.host.libvirt import Libvirt
from nodecheck.probes.host.vm import VmSetup

_CODES = {
    "no-memory": "Set VM_MEMORY, in MiB, and restart the startd.",
    "off": "Fix what libvirt said, or what VMGahpLog says. Then turn HasVM on again.",
    "stale": "Mend KVM, libvirt or the gahp, or restart the startd so that it tests them again.",
    "unconfigured": "Restart the startd.",
}


@check("vm.advertised", _CODES, blocks=VM, behind=STACK)
def has_vm_is_true(
    config: Config, setup: VmSetup, slots: Slots, libvirt: Attempt[Libvirt]
) -> Finding:
    """HasVM says what is so.

    The startd never repeats a test that passed, so `HasVM = true` stays after KVM or
    libvirt has broken, and VM jobs match and stay idle. After one guest fails to start, it says
    false until it is restarted or told otherwise, even if the job's own disk was at fault.
    """
    restart = advice("The startd tests again when it starts", RESTART_STARTD)
    if not setup.advertised:
        if reason := slots.machine.text("VMOfflineReason"):
            return _turned_off_by_a_guest(config, setup.guest_error, reason)
        if not (config.number("VM_MEMORY") or 0) > 0:
            remedy = config.advise_setting("VM_MEMORY = 4096", "Set it, in MiB", RESTART_STARTD)
            summary = "HasVM is false, since VM_MEMORY is not set"
            return fail("no-memory", summary, remedy).about("VM_MEMORY")
        why = "the gahp's test failed; see VMGahpLog"
        return fail("off", f"HasVM is false despite {config.cite('VM_TYPE')}: {why}", restart)
    dead = known(libvirt, Libvirt()).error
    if dead or setup.gahp_error or (setup.kvm_error and setup.hypervisor == "kvm"):
        return fail("stale", "HasVM = true is stale: no VM can start", restart)
    if not config.text("VM_TYPE"):
        summary = "HasVM = true is advertised, though VM_TYPE is no longer set"
        return warn("unconfigured", summary, restart)
    return ok("HasVM is true")


def _turned_off_by_a_guest(config: Config, error: str, reason: str) -> Finding:
    summary = f"a job's VM did not start, so HTCondor turned HasVM off: {error or reason}"
    look = advice("See why", shell("tail -n 20 {}", config.text("VM_GAHP_LOG")))
    note = "Fix that; or hold the job, if its own disk is at fault. Then offer VMs again"
    turn_on = advice(note, "echo 'HasVM = true' | condor_update_machine_ad /dev/stdin")
    return fail("off", summary, turn_on if error else f"{look}\n{turn_on}")
