"""What VM jobs need besides libvirt: /dev/kvm and HTCondor's VM gahp."""

import errno
import fcntl
import os
from typing import Optional

from nodecheck.condor.knobs import Config
from nodecheck.condor.vm_gahp import why_no_guest
from nodecheck.model.facts import Attempt, NoAnswer, NotApplicable, known
from nodecheck.model.probe import Target, probe
from nodecheck.model.record import Record, replace
from nodecheck.probes.condor.startd import Slots
from nodecheck.system.files import read_tail

KVM = "/dev/kvm"
_GET_API_VERSION, _CREATE_VM, _API_VERSION = 0xAE00, 0xAE01, 12
_LOG_BYTES = 256 * 1024


class VmSetup(Record):
    hypervisor: str  # kvm or xen
    advertised: Optional[bool] = None  # HasVM; None if no startd said
    gahp_error: str = ""
    kvm_error: str = ""
    kvm_needs_root: bool = False
    guest_error: str = ""  # libvirt's, for the job's guest that turned HasVM off


def _if_vms_are_meant(config: Config, slots: Attempt[Slots]) -> Target:
    if not config.text("VM_TYPE") and not known(slots, Slots([])).machine.flag("HasVM"):
        raise NotApplicable("not set up: VM_TYPE is not set")
    return Target()


@probe(plan=_if_vms_are_meant)
def read_vm_setup(config: Config, slots: Attempt[Slots]) -> VmSetup:
    """/dev/kvm"""
    ad = None if isinstance(slots, NoAnswer) else slots.machine
    setup = VmSetup(
        (config.text("VM_TYPE") or (ad and ad.text("VM_Type")) or "kvm").lower(),
        bool(ad.flag("HasVM")) if ad else None,
        _why_not_executable(config.text("VM_GAHP_SERVER")),
        guest_error=_guest_error(config, ad.number("VMOfflineTime") if ad else None),
    )
    try:
        _ask_kvm()
    except OSError as error:
        if isinstance(error, PermissionError) and os.geteuid() != 0:
            return replace(setup, kvm_needs_root=True)
        return replace(setup, kvm_error=error.strerror or str(error))
    return setup


def _guest_error(config: Config, reported: Optional[float]) -> str:
    if not reported:
        return ""
    try:
        return why_no_guest(read_tail(config.text("VM_GAHP_LOG"), _LOG_BYTES), reported)
    except OSError:
        return ""


def _why_not_executable(path: str) -> str:
    try:
        return "" if os.stat(path).st_mode & 0o111 else "is not executable"
    except OSError as error:
        return "" if isinstance(error, PermissionError) else "does not exist"


def _ask_kvm() -> None:
    """CPU flags say nothing: KVM can work without them, and be unusable with them."""
    with open(KVM, "r+b", buffering=0) as device:
        if (version := fcntl.ioctl(device, _GET_API_VERSION)) != _API_VERSION:
            raise OSError(errno.EPROTO, f"API version {version}, not {_API_VERSION}")
        os.close(fcntl.ioctl(device, _CREATE_VM))
