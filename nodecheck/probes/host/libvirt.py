"""libvirt, through its own library, as the VM gahp uses it."""

import os
import re
from typing import Any, Optional

from nodecheck.model.facts import NeedsRoot, NotApplicable, Unavailable
from nodecheck.model.probe import Target, probe
from nodecheck.model.record import Record, replace
from nodecheck.model.request import Mode, Request
from nodecheck.model.text import one_line
from nodecheck.probes.host.vm import VmSetup

GUEST = "nodecheck-test"
_ONLY_ROOT = "needs root, as whom HTCondor starts guests"
# The gahp's own, less a disk, and less a network: a guest with no disk would boot from that.
_GUESTS_XML = """
<domain type='kvm'>
  <name>{name}</name> <memory unit='MiB'>64</memory> <vcpu>1</vcpu>
  <cpu mode='host-passthrough'/> <os><type>hvm</type></os> {features}
  <devices><console type='pty'/></devices>
</domain>
"""
_FEATURES = {"x86_64": "<features><acpi/><apic/><pae/></features>"}
_ENDS_WITH_THE_CONNECTION = 2  # so a test that is killed leaves no guest
# HTCondor opens qemu:///session as root, which is the system's daemon.
_URIS = {"xen": b"xen:///"}
_QEMU = b"qemu:///system"
_SIGNS_OF_A_SERVICE = (
    "/run/libvirt/{}-sock",
    "/etc/systemd/system/sockets.target.wants/{}.socket",
    "/etc/systemd/system/multi-user.target.wants/{}.service",
)


class Libvirt(Record):
    error: str = ""
    offers_kvm: bool = False
    default_network: Optional[bool] = None  # whether it is active; None if it does not exist
    service: str = "libvirtd"  # that runs guests here


class Guest(Record):
    error: str = ""


@probe()
def ask_libvirt(setup: VmSetup) -> Libvirt:
    """libvirt"""
    modular = "virtxend" if setup.hypervisor == "xen" else "virtqemud"
    # To start libvirtd on a host that uses the modular daemons is to stop them.
    signs = (pattern.format(modular) for pattern in _SIGNS_OF_A_SERVICE)
    libvirt = _query(setup)
    return replace(libvirt, service=modular) if any(map(os.path.lexists, signs)) else libvirt


def _query(setup: VmSetup) -> Libvirt:
    try:
        library = _load()
    except OSError as error:
        return Libvirt(str(error))
    connection = library.virConnectOpenReadOnly(_URIS.get(setup.hypervisor, _QEMU))
    capabilities = library.virConnectGetCapabilities(connection) if connection else None
    if not capabilities:
        return _explain_refusal(_last_error(library))
    network = library.virNetworkLookupByName(connection, b"default")
    active = library.virNetworkIsActive(network) == 1 if network else None
    library.virConnectClose(connection)
    return Libvirt("", b"domain type='kvm'" in capabilities, active)


def _explain_refusal(message: str) -> Libvirt:
    nobody_listens = re.search(r"connect socket.*(No such file|Connection refused)", message)
    if os.geteuid() != 0 and not nobody_listens:
        raise NeedsRoot("needs root: libvirt refuses this account, which is no fault")
    return Libvirt(message)


def _if_a_guest_is_asked_for(request: Request, setup: VmSetup, libvirt: Libvirt) -> Target:
    if request.mode is Mode.CRON and os.geteuid() != 0:  # so the agent's --deep is enough
        raise NeedsRoot(_ONLY_ROOT)
    if not request.deep:
        raise NotApplicable("only with --deep")
    if setup.hypervisor != "kvm":
        raise NotApplicable(f"VM_TYPE is {setup.hypervisor}, whose guests need a kernel")
    if not libvirt.offers_kvm:
        raise NotApplicable("libvirt offers no KVM guests")
    return Target()


@probe(plan=_if_a_guest_is_asked_for, deadline=15)
def start_guest() -> Guest:
    """the test guest"""
    if os.geteuid() != 0:
        raise NeedsRoot(_ONLY_ROOT)
    library = _load()
    xml = _GUESTS_XML.format(name=GUEST, features=_FEATURES.get(os.uname().machine, "")).encode()
    connection = library.virConnectOpen(_QEMU)
    guest = connection and library.virDomainCreateXML(connection, xml, _ENDS_WITH_THE_CONNECTION)
    if guest and not library.virDomainDestroy(guest):
        return Guest()
    if re.search("already (exists|active|being)", error := _last_error(library)):
        raise Unavailable(f"another run's guest, {GUEST}, is still there")
    return Guest(error)


def _load() -> Any:
    import ctypes

    library, handle = ctypes.CDLL("libvirt.so.0"), ctypes.POINTER(ctypes.c_byte)
    for name in ("ConnectOpen", "ConnectOpenReadOnly", "NetworkLookupByName", "DomainCreateXML"):
        getattr(library, f"vir{name}").restype = handle
    for name in ("ConnectGetCapabilities", "GetLastErrorMessage"):
        getattr(library, f"vir{name}").restype = ctypes.c_char_p
    return library


def _last_error(library: Any) -> str:
    return one_line(library.virGetLastErrorMessage().decode(errors="replace"), 300)
