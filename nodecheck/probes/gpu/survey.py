"""What GPUs there should be. No driver is loaded, since loading one can mend or hide a fault."""

import os
import re
import stat
from contextlib import suppress
from typing import Optional

from nodecheck.condor import gpus
from nodecheck.condor.hosts import runs_jobs_as_owners
from nodecheck.condor.knobs import Config
from nodecheck.model.facts import Attempt, NoAnswer, NotApplicable, Unavailable, known
from nodecheck.model.probe import Account, Target, probe
from nodecheck.model.record import Record, replace
from nodecheck.model.request import Request
from nodecheck.probes.condor.processes import Daemons
from nodecheck.probes.condor.startd import Slots
from nodecheck.probes.gpu.first_use import left_to_the_helper
from nodecheck.probes.gpu.offer import Offer, last_offer_of, offer_in, remember
from nodecheck.probes.host.accounts import Identities
from nodecheck.system.accounts import renounce_root
from nodecheck.system.files import names_in, read_text
from nodecheck.system.mounts import is_local

NVIDIA, AMD = "0x10de", "0x1002"
VENDORS_FOLDER = "/etc/OpenCL/vendors"
DRIVER_VARIABLES = re.compile(
    r"LD_LIBRARY_PATH|LD_PRELOAD|GPU_DEVICE_ORDINAL|(CUDA|OCL|OPENCL|HIP|ROCR|ROCM|HSA|POCL)_\w+"
)
CARD_NODE = re.compile(r"/dev/nvidia\d+")
# Without persistence mode, each card takes up to 3 s to wake. A periodic run allows thrice this.
DRIVER_DEADLINE, _UNHURRIED_SECONDS = 15, 40
_PCI = "/sys/bus/pci/devices"
_DEVICE_NODE = re.compile(r"nvidia(\d+|ctl|-uvm)|kfd")
_VERSION = re.compile(r"\s(\d+\.\d+[\d.]*)\s")
_PERSISTENCE_DAEMON = "/run/nvidia-persistenced/socket"


class PciCard(Record):
    address: str
    vendor: str
    kind: str  # the PCI class and subclass, such as 0302
    driver: str
    is_a_second_display: bool = False  # the firmware chose another for the console

    @property
    def is_for_guests(self) -> bool:
        return self.driver.startswith(("vfio", "pci-stub"))

    @property
    def is_for_compute(self) -> bool:
        """It can drive no screen, and is not set aside for virtual machines."""
        return self.kind in ("0302", "1200") and not self.is_for_guests


class GpuSurvey(Record):
    offer: Optional[Offer] = None  # None: no startd said
    expected: Optional[int] = None
    sought: bool = True  # whether HTCondor is configured to look for GPUs
    pci: list[PciCard] = []
    nodes: list[str] = []  # the device files that compute needs
    module_version: str = ""  # of NVIDIA's kernel module, if loaded
    has_nvidia_libraries: bool = False
    environment: dict[str, str] = {}  # the startd's variables that drivers read
    jobs_cuda_folder: str = ""  # on the LD_LIBRARY_PATH that HTCondor gives every job
    proxy_for_owners: str = ""  # an account that is tested only in place of the jobs' owners
    is_hurried: bool = False  # the run has too little time for a slow wake
    lacks_persistence_daemon: bool = False
    last_warnings: list[str] = []  # the checks that warn in the startd's ad
    may_set_up: bool = False  # with --deep, the driver's libraries do as they would for a job
    not_set_up: str = ""  # what they would otherwise have mended

    @property
    def advertised(self) -> list[str]:
        return self.offer.online if self.offer else []

    @property
    def wanted(self) -> bool:
        """Whether having no GPU would be a fault."""
        on_the_bus = self.sought and any(card.is_for_compute for card in self.pci)
        if self.offer and self.offer.ids:
            return bool(self.advertised or self.expected)
        return on_the_bus if self.expected is None else self.expected > 0

    @property
    def is_bare(self) -> bool:
        """There is no sign of a card, so what a driver says depends on its files alone."""
        signs = (self.wanted, self.offer and self.offer.ids, self.nodes, self.pci)
        return not any((*signs, self.module_version, self.has_nvidia_libraries))

    @property
    def has_nvidia_nodes(self) -> bool:
        return any(re.fullmatch(r"/dev/nvidia(\d+|ctl)", node) for node in self.nodes)

    @property
    def driven_cards(self) -> int:
        return sum(card.driver == "nvidia" for card in self.pci)

    @property
    def absent_nodes(self) -> list[str]:
        """The device files that NVIDIA's loaded module should have."""
        own = [f"/dev/nvidia{number}" for number in range(self.driven_cards)]
        has_enough = sum(bool(CARD_NODE.fullmatch(node)) for node in self.nodes) >= len(own)
        wanted = ["/dev/nvidiactl"] if self.module_version or own else []
        wanted += [] if has_enough else own
        return [node for node in wanted if node not in self.nodes]

    @property
    def has_unoffered_nvidia(self) -> bool:
        return self.has_nvidia_nodes and self.sought and not (self.offer and self.offer.ids)

    @property
    def wants_nvidia(self) -> bool:
        if not self.wanted or any(one.startswith("OCL") for one in self.advertised):
            return False
        vendors = {one.vendor for one in self.pci if one.is_for_compute or one.driver == "nvidia"}
        if self.has_nvidia_nodes or self.module_version or NVIDIA in vendors:
            return True
        named = any(gpus.is_uuid(one) or one.startswith("CUDA") for one in self.advertised)
        return named and "/dev/kfd" not in self.nodes and AMD not in vendors

    def target(self, who: Identities, account: Optional[Account] = None) -> Target:
        """A run as that account, with the startd's environment rather than a login shell's."""
        if self.not_set_up:
            raise Unavailable(
                f"{self.not_set_up}, and only a job or nodecheck --deep has the driver mend that"
            )
        target = who.target((account or who.acting).name, account)
        if target.environment is None:
            return target
        environment = {**target.environment, **self.environment}
        if account and self.jobs_cuda_folder:
            paths = (self.jobs_cuda_folder, environment.get("LD_LIBRARY_PATH"))
            environment["LD_LIBRARY_PATH"] = ":".join(filter(None, paths))
        return replace(target, environment=environment)

    def restrain_drivers(self) -> None:
        """Call it in a probe, before any driver is loaded."""
        if not self.may_set_up:
            renounce_root()


@probe(deadline=5, quick=True)
def survey_gpus(
    request: Request, config: Attempt[Config], daemons: Attempt[Daemons], slots: Attempt[Slots]
) -> GpuSurvey:
    """the PCI bus and the GPUs' device files"""
    knobs, running = known(config, Config({})), known(daemons, Daemons(0))
    environment = _driver_variables(running.startd.pid) if running.startd else {}
    # A glidein sees the whole bus, and is given some of the cards or none.
    personal = running.master is not None and running.master.uid != 0
    restricted = any(name.endswith("_VISIBLE_DEVICES") for name in (*environment, *os.environ))
    version = _VERSION.search(read_text("/proc/driver/nvidia/version"))
    listed = knobs.text(gpus.LISTED_KNOB)
    needs_a_proxy = runs_jobs_as_owners(knobs) and request.user != "nobody"
    survey = GpuSurvey(
        offer=_offer(request, running, slots),
        expected=request.settings.gpu.expected,
        sought=not knobs.values or bool(listed or gpus.discovery_command(knobs)),
        pci=[] if personal or restricted else _pci_cards(),
        nodes=_device_nodes(),
        module_version=version[1] if version else "",
        has_nvidia_libraries="libcuda.so" in read_text("/etc/ld.so.cache"),
        environment=environment,
        jobs_cuda_folder=_jobs_cuda_folder(knobs),
        proxy_for_owners="nobody" if needs_a_proxy else "",
        is_hurried=request.timeout < _UNHURRIED_SECONDS,
        lacks_persistence_daemon=bool(version) and not os.path.exists(_PERSISTENCE_DAEMON),
        last_warnings=known(slots, Slots([])).machine.text("NodeCheckWarned").split(","),
        may_set_up=request.deep and not request.mode.periodic,
    )
    if survey.wants_nvidia and not (survey.may_set_up or knobs.flag("DISABLE_SETUID")):
        survey = replace(survey, not_set_up=left_to_the_helper(survey.nodes, survey.driven_cards))
    # A startd that did not answer may still advertise cards that have vanished whole.
    may_offer = survey.offer.ids if survey.offer else running.startd
    configured = listed or knobs.text(gpus.INVENTORY_KNOB)
    signs = (may_offer, configured, survey.wanted, survey.nodes, survey.has_nvidia_libraries)
    if not any(signs) and not _has_opencl_vendors():
        raise NotApplicable("not here: no GPU was found")
    return survey


def _jobs_cuda_folder(config: Config) -> str:
    """The path's other folders are left out, since they could break the probe, or hang it."""
    given = config.text(config.for_starter("STARTER_JOB_ENVIRONMENT"))
    found = re.search(r"""\bLD_LIBRARY_PATH='?([^\s;"']+)""", given)
    local = (one for one in (found[1].split(":") if found else ()) if one and is_local(one))
    return next((one for one in local if os.path.exists(f"{one}/libcuda.so.1")), "")


def _offer(request: Request, daemons: Daemons, slots: Attempt[Slots]) -> Optional[Offer]:
    startd = daemons.startd.pid if daemons.startd and request.mode.periodic else 0
    if isinstance(slots, NoAnswer):
        return last_offer_of(startd) if startd else None
    offer = offer_in(slots)
    if startd:
        remember(offer, startd)
    return offer


def _pci_cards() -> list[PciCard]:
    cards = []
    for address in names_in(_PCI):
        folder = f"{_PCI}/{address}"
        vendor = read_text(f"{folder}/vendor").strip()
        if vendor in (NVIDIA, AMD):
            kind, link = read_text(f"{folder}/class")[2:6], f"{folder}/driver"
            driver = os.path.basename(os.readlink(link)) if os.path.islink(link) else ""
            if kind.startswith(("03", "12")):
                is_second = read_text(f"{folder}/boot_vga").strip() == "0"
                cards.append(PciCard(address, vendor, kind, driver, is_second))
    return cards


def _device_nodes() -> list[str]:
    names = [name for name in names_in("/dev") if _DEVICE_NODE.fullmatch(name)]
    if "kfd" in names:
        names += [f"dri/{name}" for name in names_in("/dev/dri") if name.startswith("renderD")]
    return [f"/dev/{name}" for name in names]


def _has_opencl_vendors() -> bool:
    with suppress(OSError):
        closed = not os.access(VENDORS_FOLDER, os.R_OK | os.X_OK)
        is_folder = stat.S_ISDIR(os.stat(VENDORS_FOLDER).st_mode)
        return is_folder and (closed or bool(os.listdir(VENDORS_FOLDER)))
    return os.path.isdir("/etc/OpenCL") and not os.access("/etc/OpenCL", os.X_OK)


def _driver_variables(pid: int) -> dict[str, str]:
    pairs = (item.partition("=") for item in read_text(f"/proc/{pid}/environ").split("\0"))
    return {name: value for name, _, value in pairs if DRIVER_VARIABLES.fullmatch(name)}
