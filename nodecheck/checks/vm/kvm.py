from nodecheck.model.check import check
from nodecheck.model.finding import Finding, fail, left_to_root, ok, skip
from nodecheck.model.kinds import VM
from nodecheck.model.text import advice
from nodecheck.probes.host.vm import KVM, VmSetup

_CODES = {"not-working": "Turn on virtualisation in the firmware, then load the kvm module."}
STACK = ("vm.kvm", "vm.libvirt", "vm.gahp")


@check("vm.kvm", _CODES, blocks=VM, needs_root=True)
def kvm_works(setup: VmSetup) -> Finding:
    """/dev/kvm can create a virtual machine.

    HTCondor starts VMs as root, so another account being refused is no fault.
    """
    if setup.hypervisor != "kvm":
        return skip(f"VM_TYPE is {setup.hypervisor}")
    if setup.kvm_needs_root:
        return left_to_root(f"needs root: {KVM} exists, and this account may not open it")
    if not setup.kvm_error:
        return ok(f"{KVM} creates a virtual machine")
    note = "Turn on virtualisation in the firmware, then load the module"
    remedy = advice(note, "modprobe kvm_intel || modprobe kvm_amd")
    summary = f"{KVM} does not work ({setup.kvm_error}){stale_note(setup)}"
    return fail("not-working", summary, remedy).about(KVM)


def stale_note(setup: VmSetup) -> str:
    return ", yet the startd advertises HasVM = true" if setup.advertised else ""
