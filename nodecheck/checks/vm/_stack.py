"""What the checks of KVM, libvirt and the gahp share."""

from nodecheck.probes.host.vm import VmSetup

STACK = ("vm.kvm", "vm.libvirt", "vm.gahp")


def stale_note(setup: VmSetup) -> str:
    return ", yet the startd advertises HasVM = true" if setup.advertised else ""
