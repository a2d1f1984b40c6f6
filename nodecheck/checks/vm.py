"""A node that offers the VM universe can start a VM."""

from nodecheck.checks.capacity import overcommitted
from nodecheck.condor.knobs import RESTART_STARTD, Config
from nodecheck.engine.check import Findings, check
from nodecheck.engine.probe import Attempt, NoAnswer, known
from nodecheck.probes.machine import Machine
from nodecheck.probes.startd import Slots
from nodecheck.probes.vm import KVM, Libvirt, VmSetup
from nodecheck.report import NOTHING, VM, Finding, fail, ok, skip, warn
from nodecheck.text import advice, size

_STACK = ("vm.kvm", "vm.libvirt", "vm.gahp")


@check("vm.kvm", blocks=VM, needs_root=True)
def kvm_works(setup: VmSetup) -> Finding:
    """/dev/kvm can create a virtual machine.

    HTCondor starts VMs as root, so another account being refused is no fault.
    """
    if setup.hypervisor != "kvm":
        return skip(f"VM_TYPE is {setup.hypervisor}")
    if setup.kvm_needs_root:
        return skip(f"needs root: {KVM} exists, and this account may not open it")
    if not setup.kvm_error:
        return ok(f"{KVM} creates a virtual machine")
    note = "Turn on virtualisation in the firmware, then load the module"
    remedy = advice(note, "modprobe kvm_intel || modprobe kvm_amd")
    return fail(f"{KVM} does not work ({setup.kvm_error}){_stale(setup)}", remedy)


@check("vm.libvirt", blocks=VM, behind=("vm.kvm",), needs_root=True)
def libvirt_offers_kvm(setup: VmSetup, libvirt: Libvirt) -> Finding:
    """libvirt answers, and offers KVM guests."""
    if libvirt.error:
        remedy = advice("Install and start it", "systemctl restart libvirtd")
        return fail(f"libvirt does not answer ({libvirt.error}){_stale(setup)}", remedy)
    if setup.hypervisor == "kvm" and not libvirt.offers_kvm:
        note = "Install QEMU, and let its account open /dev/kvm"
        remedy = advice(note, "virt-host-validate qemu", "systemctl restart libvirtd")
        return fail(f"libvirt offers no KVM guests{_stale(setup)}", remedy)
    return ok(f"libvirt answers, and offers {setup.hypervisor}")


@check("vm.gahp", blocks=VM)
def gahp_is_present(config: Config, setup: VmSetup) -> Finding:
    """The VM gahp, through which HTCondor drives libvirt, is installed."""
    if not setup.gahp_error:
        return ok(f"{config.text('VM_GAHP_SERVER')} is there")
    note = "Install it (the package condor-vm-gahp), or unset VM_TYPE"
    summary = f"{config.cite('VM_GAHP_SERVER')} {setup.gahp_error}{_stale(setup)}"
    return fail(summary, advice(note, RESTART_STARTD))


@check("vm.advertised", blocks=VM, behind=_STACK)
def has_vm_is_true(
    config: Config, setup: VmSetup, slots: Slots, libvirt: Attempt[Libvirt]
) -> Finding:
    """HasVM says what is so.

    The startd never repeats a test that passed, so `HasVM = true` outlives the stack, and VM jobs
    match and stay idle. After one guest fails to start, it says false until it is restarted.
    """
    restart = advice("The startd tests again when it starts", RESTART_STARTD)
    if not setup.advertised:
        reason = slots.machine.text("VMOfflineReason")
        if not reason and not (config.number("VM_MEMORY") or 0) > 0:
            remedy = config.advise_setting("VM_MEMORY = 4096", "Set it, in MiB", RESTART_STARTD)
            return fail("HasVM is false, since VM_MEMORY is not set", remedy)
        why = f"VMOfflineReason is {reason}" if reason else "the gahp's test failed; see VMGahpLog"
        return fail(f"HasVM is false despite {config.cite('VM_TYPE')}: {why}", restart)
    dead = known(libvirt, Libvirt()).error
    if dead or setup.gahp_error or (setup.kvm_error and setup.hypervisor == "kvm"):
        return fail("HasVM = true is stale: no VM can start", restart)
    if not config.text("VM_TYPE"):
        return warn("HasVM = true is advertised, though VM_TYPE is no longer set", restart)
    return ok("HasVM is true")


@check("vm.attributes", blocks=VM, behind=(*_STACK, "vm.advertised"))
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
        yield fail(f"{config.cite('VM_TYPE')} is no hypervisor that HTCondor knows", remedy)
    ad = slots.machine if setup.advertised and not isinstance(slots, NoAnswer) else None
    memory = max(config.number("VM_MEMORY") or 0, (ad and ad.number("VM_Memory")) or 0)
    yield ok(f"{setup.hypervisor} guests may use {size(memory)} of {size(machine.memory_mib)}")
    if memory > machine.memory_mib:
        amounts = f"offers VMs {memory:.0f} MiB and has {machine.memory_mib} MiB"
        far = memory > fail_ratio * machine.memory_mib
        yield overcommitted(config, "VM_MEMORY", amounts, far).blocking(NOTHING)
    if not ad or isinstance(slots, NoAnswer):
        return
    restart = advice("The startd keeps what it began with", RESTART_STARTD)
    if (kind := ad.text("VM_Type").lower()) != setup.hypervisor:
        yield fail(f"VM_Type is {kind}, despite {config.cite('VM_TYPE')}", restart)
    free, most = ad.number("VM_AvailNum"), config.number("VM_MAX_NUMBER")
    if free == 0 and not slots.busy:
        yield fail("VM_AvailNum is 0, though no job runs", restart)
    elif free and most and free > most:
        yield warn(f"VM_AvailNum is {free:g}, above {config.cite('VM_MAX_NUMBER')}", restart)


@check("vm.network", blocks=VM, behind=_STACK, needs_root=True)
def networks_exist(
    config: Config, setup: VmSetup, machine: Machine, slots: Attempt[Slots], libvirt: Libvirt
) -> Findings:
    """Each kind of network that VMs are offered exists.

    `nat` needs libvirt's network `default`, and `bridge` the interface that
    VM_NETWORKING_BRIDGE_INTERFACE names. One guest that cannot start turns HasVM off.
    """
    kinds = config.text("VM_NETWORKING_TYPE") if config.flag("VM_NETWORKING") else ""
    if setup.advertised and not isinstance(slots, NoAnswer):
        ad = slots.machine
        kinds = ad.text("VM_Networking_Types") if ad.flag("VM_Networking") else ""
    if config.flag("VM_NETWORKING") and not config.text("VM_NETWORKING_TYPE"):
        remedy = config.advise_setting("VM_NETWORKING_TYPE = nat", "Name one", RESTART_STARTD)
        yield warn(f"{config.cite('VM_NETWORKING')} does nothing without a type", remedy)
    yield ok(f"VMs can have {kinds} networking") if kinds else skip("VMs are offered no network")
    if "nat" in kinds.lower() and not libvirt.default_network:
        state = "does not exist" if libvirt.default_network is None else "is not active"
        remedy = "virsh net-autostart default\nvirsh net-start default"
        yield fail(f"VMs are offered nat, and libvirt's network default {state}", remedy)
    knob = "VM_NETWORKING_BRIDGE_INTERFACE"
    if "bridge" in kinds.lower() and config.text(knob) not in machine.links:
        remedy = config.advise_edit(knob, "Name a bridge that exists, or create it", RESTART_STARTD)
        yield fail(f"VMs are offered bridge, and {config.cite(knob)} is no interface", remedy)


def _stale(setup: VmSetup) -> str:
    return ", yet the startd advertises HasVM = true" if setup.advertised else ""
