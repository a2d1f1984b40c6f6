from nodecheck.checks.vm.kvm import STACK
from nodecheck.model.check import check
from nodecheck.model.finding import Finding, fail, ok
from nodecheck.model.kinds import VM
from nodecheck.model.text import advice
from nodecheck.probes.host.libvirt import Guest, Libvirt

_CODES = {"not-started": "Mend what libvirt said."}


@check("vm.guest", _CODES, blocks=VM, behind=STACK, needs_root=True)
def a_guest_starts(libvirt: Libvirt, guest: Guest) -> Finding:
    """With --deep, libvirt starts and destroys a small KVM guest.

    The guest is described as the VM gahp describes a job's, but has no disk and no network. For a
    failure to keep VM jobs away, give the agent --deep.
    """
    if not guest.error:
        return ok("libvirt starts and destroys a guest")
    remedy = advice("Mend what libvirt said", f"journalctl -u {libvirt.service} -n 20")
    return fail("not-started", f"libvirt cannot start a guest: {guest.error}", remedy)
