"""The facts of a healthy node, for tests of rules to change one at a time."""

from importlib import import_module

from nodecheck.checks import catalogue, declaration
from nodecheck.condor.addresses import Endpoint
from nodecheck.condor.ads import Ad
from nodecheck.condor.knobs import Config
from nodecheck.model.facts import NoAnswer, RunContext, Why
from nodecheck.model.finding import COMMON_CODES
from nodecheck.model.history import History
from nodecheck.model.maintenance import Maintenance
from nodecheck.model.mount import Mount
from nodecheck.model.offline_gpus import OfflineGpus
from nodecheck.model.probe import PROBES, Account
from nodecheck.model.record import replace
from nodecheck.model.request import Request
from nodecheck.model.run_state import AgentReport, RunState
from nodecheck.probes.condor.drift import Drift
from nodecheck.probes.condor.executables import Executables, Obstacle
from nodecheck.probes.condor.logs import DaemonLogs
from nodecheck.probes.condor.processes import Daemons, Process
from nodecheck.probes.condor.startd import BrokenResources, Slots
from nodecheck.probes.gpu.cuda import CudaView
from nodecheck.probes.gpu.discovery import Discovery
from nodecheck.probes.gpu.holders import Holders
from nodecheck.probes.gpu.nvml import Card, Nvml
from nodecheck.probes.gpu.offer import Offer
from nodecheck.probes.gpu.opencl import OpenclView, Platform
from nodecheck.probes.gpu.survey import GpuSurvey
from nodecheck.probes.gpu.xids import Xids
from nodecheck.probes.host.accounts import Identities, JobAccounts
from nodecheck.probes.host.folders import Folder, Scratch
from nodecheck.probes.host.libvirt import Libvirt
from nodecheck.probes.host.machine import Interface, Machine, MemoryLimit
from nodecheck.probes.host.vm import VmSetup
from nodecheck.probes.network.collectors import Admission, CollectorView, Connection
from nodecheck.probes.network.firewall import Firewall
from nodecheck.probes.network.name_servers import NameServer, NameServers
from nodecheck.probes.network.names import COLLECTOR, OWN, Host, Lookup
from nodecheck.probes.network.routes import Route
from nodecheck.probes.site.declared import Seen, SlowlySeen
from nodecheck.probes.site.scripts import SiteResult
from nodecheck.verdict import decide

NOW = 1_800_000_000
GIB = 1024**2  # in KiB
EP, CM = "198.51.100.10", "192.0.2.10"
TIMEOUT = NoAnswer(Why.TIMEOUT, "no answer")
ABSENT = NoAnswer(Why.NOT_APPLICABLE, "not here")
UUIDS = [f"GPU-{digit * 8}-0000-0000-0000-000000000000" for digit in "12"]
IDS = [uuid[:12] for uuid in UUIDS]
ROOT, CONDOR, NOBODY = Account("root", 0, 0), Account("condor", 99, 99), Account("nobody", 65534, 1)

DEFAULTS = {
    "CONDOR_VERSION": "23.9.6",
    "DAEMON_LIST": "MASTER STARTD",
    "START": "true",
    "NUM_CPUS": "8",
    "EXECUTE": "/execute",
    "LOG": "/log",
    "STARTER_LOG": "/log/StarterLog",
    "SPOOL": "/spool",
    "LOCK": "/lock",
    "COLLECTOR_HOST": "cm.test",
    "FULL_HOSTNAME": "ep.test",
    "UID_DOMAIN": "ep.test",
    "IP_ADDRESS": EP,
    "VM_TYPE": "kvm",
    "VM_MEMORY": "4096",
    "ALLOW_DAEMON": "condor@*",
}
SLOT = {
    "Name": "slot1@ep.test",
    "SlotID": 1,
    "SlotType": "Partitionable",
    "State": "Unclaimed",
    **dict.fromkeys(("DetectedCpus", "TotalCpus", "TotalSlotCpus"), 8),
    **dict.fromkeys(("DetectedMemory", "TotalMemory", "TotalSlotMemory"), 16000),
    **dict.fromkeys(("Disk", "TotalSlotDisk"), 50 * GIB),
    "HasFileTransfer": True,
    "HasVM": True,
    "VM_Type": "kvm",
}


def config(**knobs):
    """The given knobs are the site's; the rest are HTCondor's defaults."""
    sites = {name.upper(): str(value) for name, value in knobs.items()}
    sources = {name: f"/etc/condor/site.conf, line {n}" for n, name in enumerate(sites, 1)}
    return Config({**DEFAULTS, **sites}, sources)


def ad(**attributes):
    return Ad({name.lower(): value for name, value in attributes.items()})


def slots(*changes):
    return Slots([ad(**{**SLOT, **change}) for change in changes or [{}]])


def folder(path="/execute", **changes):
    mount = Mount(path, "xfs", "/dev/sda")
    return replace(Folder(path, path, mount, 1, 100 * GIB, 50 * GIB, 1000), **changes)


def daemons(**changes):
    names = ("master", "startd", "procd", "shared_p")
    running = [Process(pid, f"condor_{name}", 1, 0, NOW - 9999) for pid, name in enumerate(names)]
    return replace(Daemons(NOW, *running, f"<{EP}:9618?sock=startd>", NOW - 9999), **changes)


def cards(**second):
    readings = {"uncorrected_errors": 0, "remap_pending": False, "slowdown": 0, "compute_mode": 0}
    first, other = (Card(i, uuid, f"0000:0{i}:00", **readings) for i, uuid in enumerate(UUIDS))
    return Nvml([first, replace(other, **second)], "550.54")


def survey(**changes):
    return replace(GpuSurvey(Offer(IDS), nodes=["/dev/nvidia0"]), **changes)


def lookup(role, name, address, **changes):
    return replace(Lookup(role, [Host(address, [name], [name], Route(EP))]), **changes)


def connection(error=""):
    return Connection(Endpoint(CM, 9618), Route(EP), error)


def healthy():
    single = [
        *(RunContext("ep.test", NOW), Request(), Maintenance(), History()),
        *(config(), daemons(), slots(), BrokenResources([]), DaemonLogs([])),
        *(Identities(ROOT, CONDOR), JobAccounts([NOBODY]), Executables({"STARTER": Obstacle()})),
        *(Machine(8, 16000, [Interface("eth0", EP, 24)], ["eth0"]), MemoryLimit()),
        *(
            survey(),
            cards(),
            Xids([]),
            OfflineGpus(),
            Discovery(IDS),
            VmSetup("kvm", True),
            Libvirt("", True),
        ),
        *(NameServers([NameServer("192.0.2.1", {"cm.test": [CM]})]), Firewall([])),
    ]
    support = {path: folder(path, mode=0o1777) for path in ("/log", "/spool", "/lock", "/tmp")}
    catalogue()
    import_module("nodecheck.node.facts")  # which declares the verdict's own probes
    return {
        **dict.fromkeys(PROBES, ABSENT),
        **{type(fact): fact for fact in single},
        Scratch: {"/execute": Scratch(folder())},
        Folder: support,
        CudaView: {"condor": CudaView(UUIDS)},
        OpenclView: {"condor": OpenclView([Platform("NVIDIA", 2, 2)])},
        Lookup: {
            "ep.test": lookup(OWN, "ep.test", EP),
            EP: lookup(OWN, "ep.test", EP),
            "cm.test": lookup(COLLECTOR, "cm.test", CM),
        },
        Connection: {"cm.test": connection()},
        Admission: {"cm.test": Admission("condor@test", True)},
        CollectorView: {"cm.test": CollectorView(0, 5, True)},
        Drift: Drift({}),
        Holders: {},
        SiteResult: {},
        Seen: {},
        SlowlySeen: {},
    }


def changed(*changes):
    """A change is a fact; facts by key, which join the others; or a pair of a type and its fact."""
    facts = healthy()
    for change in changes:
        if type(change) is tuple:
            facts[change[0]] = change[1]
        elif isinstance(change, dict):
            kind = type(next(iter(change.values())))
            facts[kind] = {**({} if facts[kind] is ABSENT else facts[kind]), **change}
        else:
            facts[type(change)] = change
    return facts


def report(*changes):
    found = decide(changed(*changes), AgentReport(), RunState()).report
    for id_, finding in found.problems.items():
        assert finding.code in {*declaration(id_).codes, *COMMON_CODES}, f"explain {id_} lacks it"
    return found


def problems(*changes):
    """Each problem as `status` or `status blocks`, by check id."""
    found = report(*changes).problems.items()
    return {id_: " ".join((one.status.value, *one.blocks)) for id_, one in found}
