from nodecheck.checks.vm.kvm import STACK
from nodecheck.condor.knobs import RESTART_STARTD, Config
from nodecheck.model.check import Findings, check
from nodecheck.model.facts import Attempt, NoAnswer
from nodecheck.model.finding import fail, ok, skip, warn
from nodecheck.model.kinds import VM
from nodecheck.probes.condor.startd import Slots
from nodecheck.probes.host.libvirt import Libvirt
from nodecheck.probes.host.machine import Machine
from nodecheck.probes.host.vm import VmSetup

_CODES = {
    "no-type": "Set VM_NETWORKING_TYPE, and restart the startd.",
    "no-nat-network": "Start libvirt's network default, and have it start at boot.",
    "no-bridge": "Create the bridge, or name one that exists.",
}


@check("vm.network", _CODES, blocks=VM, behind=STACK, needs_root=True)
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
        yield warn("no-type", f"{config.cite('VM_NETWORKING')} does nothing without a type", remedy)
    yield ok(f"VMs can have {kinds} networking") if kinds else skip("VMs are offered no network")
    if "nat" in kinds.lower() and not libvirt.default_network:
        state = "does not exist" if libvirt.default_network is None else "is not active"
        remedy = "virsh net-autostart default\nvirsh net-start default"
        summary = f"VMs are offered nat, and libvirt's network default {state}"
        yield fail("no-nat-network", summary, remedy)
    knob = "VM_NETWORKING_BRIDGE_INTERFACE"
    if "bridge" in kinds.lower() and config.text(knob) not in machine.links:
        remedy = config.advise_edit(knob, "Name a bridge that exists, or create it", RESTART_STARTD)
        summary = f"VMs are offered bridge, and {config.cite(knob)} is not a network interface here"
        yield fail("no-bridge", summary, remedy).about(config.text(knob))
