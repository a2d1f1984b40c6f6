from nodecheck.checks.vm.kvm import stale_note
from nodecheck.model.check import check
from nodecheck.model.finding import Finding, fail, ok
from nodecheck.model.kinds import VM
from nodecheck.model.text import advice
from nodecheck.probes.host.libvirt import Libvirt
from nodecheck.probes.host.vm import VmSetup

_CODES = {
    "not-answering": "Install and start libvirt.",
    "no-kvm": "Install QEMU, and let its account open /dev/kvm.",
}


@check("vm.libvirt", _CODES, blocks=VM, behind=("vm.kvm",), needs_root=True)
def libvirt_offers_kvm(setup: VmSetup, libvirt: Libvirt) -> Finding:
    """libvirt answers, and offers KVM guests."""
    if libvirt.error:
        remedy = advice("Install and start it", f"systemctl restart {libvirt.service}")
        summary = f"libvirt does not answer ({libvirt.error}){stale_note(setup)}"
        return fail("not-answering", summary, remedy)
    if setup.hypervisor == "kvm" and not libvirt.offers_kvm:
        note = "Install QEMU, and let its account open /dev/kvm"
        remedy = advice(note, "virt-host-validate qemu", f"systemctl restart {libvirt.service}")
        return fail("no-kvm", f"libvirt offers no KVM guests{stale_note(setup)}", remedy)
    return ok(f"libvirt answers, and offers {setup.hypervisor}")
