"""Each row changes the facts of a healthy node, and lists every problem that follows."""

from nodecheck.actions.containers import Apptainer, UserNamespaces
from nodecheck.actions.docker import Docker
from nodecheck.condor.logs import Exit
from nodecheck.model.mount import Mount
from nodecheck.model.offline_gpus import OfflineCard, OfflineGpus
from nodecheck.model.record import replace
from nodecheck.model.request import Mode, Request
from nodecheck.model.settings import Override, Settings
from nodecheck.probes.condor.blahp import BatchSystem, Blahp
from nodecheck.probes.condor.executables import Executables, Obstacle
from nodecheck.probes.condor.logs import DaemonLogs
from nodecheck.probes.condor.processes import Daemons, Process
from nodecheck.probes.condor.startd import Slots
from nodecheck.probes.gpu.cuda import CudaView
from nodecheck.probes.gpu.discovery import Discovery
from nodecheck.probes.gpu.exercise import Kernels, Trial
from nodecheck.probes.gpu.holders import Holder, Holders
from nodecheck.probes.gpu.nvml import Nvml
from nodecheck.probes.gpu.offer import Holding, Offer
from nodecheck.probes.gpu.opencl import OpenclView, Vendor
from nodecheck.probes.gpu.survey import NVIDIA, PciCard
from nodecheck.probes.gpu.xids import Xid, Xids
from nodecheck.probes.host.accounts import Identities, JobAccounts
from nodecheck.probes.host.folders import Refusal, Scratch
from nodecheck.probes.host.last_runs import AgentStatus
from nodecheck.probes.host.libvirt import Guest, Libvirt
from nodecheck.probes.host.machine import Interface, Machine, MemoryLimit
from nodecheck.probes.host.memory import FreeMemory, MemoryHolder
from nodecheck.probes.host.mounts import RequiredPath
from nodecheck.probes.host.runtimes import Runtime
from nodecheck.probes.host.vm import VmSetup
from nodecheck.probes.network.collectors import CollectorView, Connection
from nodecheck.probes.network.names import PEER, Lookup
from samples import (
    ABSENT,
    CONDOR,
    EP,
    GIB,
    IDS,
    NOBODY,
    NOW,
    TIMEOUT,
    UUIDS,
    cards,
    config,
    connection,
    daemons,
    folder,
    slots,
    survey,
)

HOG = [MemoryHolder(9000, "process 7 (hog)")]


def machine(cpus=8, memory=16000, *more):
    return Machine(cpus, memory, [Interface("eth0", EP, 24), *more], ["eth0"])


def execute(**changes):
    return {"/execute": Scratch(folder(**changes))}


def crashes(*seconds_ago):
    return DaemonLogs([Exit(NOW - ago, "startd", "died due to signal 11") for ago in seconds_ago])


def overriding(check_id, **fields):
    return Request(settings=Settings(checks={check_id: Override(**fields)}))


def advertising(address):
    return daemons(startd_address=f"<{address}:9618>")


def required(point, kind, **fields):
    return {"/data": RequiredPath(Mount(point, kind, ""), **fields)}


PREFLIGHT = Request(Mode.PREFLIGHT)
BEFORE_THE_START = PREFLIGHT, (Daemons, ABSENT)
TOO_MANY_SLOTS = config(SLOT_TYPE_1="cpus=2", NUM_SLOTS_TYPE_1=5)
CHILD = {"SlotType": "Dynamic", "State": "Claimed"}
FULL = {"free_kib": 0, "mount": Mount("/", "xfs", ""), "mode": 0o1777}
SWITCHED_OFF = config(START="StartJobs =?= True", STARTD_ATTRS="StartJobs", StartJobs="false")
OLD_DROPIN = {
    "STARTD_CRON_JOBLIST": "NODECHECK",
    "STARTD_CRON_NODECHECK_EXECUTABLE": "/usr/bin/nodecheck",
    "STARTD_CRON_NODECHECK_ARGS": "cron",
    "STARTD_CRON_NODECHECK_MODE": "Periodic",
    "STARTD_CRON_NODECHECK_PERIOD": "5m",
    "NodeCheckGate": "x",
    "START": "MY.NodeCheckGate",
    "STARTD_ATTRS": "NodeCheckGate",
}
DROPIN = {
    **OLD_DROPIN,
    "NODECHECK_HOOK_FORM": 2,
    "NODECHECK_GATE_FORM": 2,
    "STARTD_CRON_NODECHECK_JOB_LOAD": 0,
}
GATED = config(**DROPIN)
RUNNABLE_HOOK = Executables(
    dict.fromkeys(("STARTER", "STARTD_CRON_NODECHECK_EXECUTABLE"), Obstacle())
)
IN_FORCE = slots({"NodeCheckValidUntil": NOW + 1, "NodeCheckGate": "/Expr(x)/"})
BLOCKED_BY_EXECUTE = slots(
    {
        "NodeCheckValidUntil": NOW + 1,
        "NodeCheckBlockedBy": "disk.execute:all",
        "NodeCheckGate": "/Expr(x)/",
    }
)
AMDS = "GPU-a0a0a0a0"

ROWS = {
    "healthy": ([], {}),
    "memory lost": ([machine(memory=12000)], {"memory.installed": "fail all"}),
    "memory lost that no slot hands out": (
        [machine(memory=12000), slots({"TotalSlotMemory": 8000, "TotalMemory": 8000})],
        {"memory.installed": "fail"},
    ),
    "a child slot is not counted twice": (
        [machine(memory=12000), slots({"TotalSlotMemory": 8000, "TotalMemory": 8000}, CHILD)],
        {"memory.installed": "fail"},
    ),
    "memory shifts a little": ([machine(memory=15990)], {}),
    "memory is taken": ([FreeMemory(99, 8000, 16000, HOG)], {"memory.available": "warn"}),
    "a full node's last slot is short": ([FreeMemory(99, 1000, 16000, HOG)], {}),
    "a new cgroup limit": ([MemoryLimit(8000, "/memory.max")], {"memory.installed": "fail"}),
    "a cgroup limit that the startd saw": (
        [MemoryLimit(8000), slots({"DetectedMemory": 8000, "TotalMemory": 8000})],
        {},
    ),
    "memory overcommitted twice": ([slots({"TotalMemory": 32000})], {"memory.overcommit": "warn"}),
    "and beyond that": ([slots({"TotalMemory": 32001})], {"memory.overcommit": "fail"}),
    "CPUs lost": ([machine(cpus=4)], {"cpu.count": "fail all"}),
    "CPUs lost that no slot hands out": (
        [machine(cpus=4), slots({"TotalSlotCpus": 4, "TotalCpus": 4})],
        {"cpu.count": "fail"},
    ),
    "the only collector is away": (
        [{"cm.test": connection("ETIMEDOUT")}],
        {"network.collector": "fail"},
    ),
    "every job needs a runtime that is broken": (
        [Apptainer(Runtime(True, error="broken")), config(SINGULARITY_JOB="true")],
        {"containers.apptainer": "fail all"},
    ),
    "EXECUTE is gone, and another file has changed": (
        [execute(nearest="/"), replace(config(), changed={"/etc/condor/other.conf": NOW})],
        {"disk.execute": "fail all"},
    ),
    "CPUs overcommitted twice": ([slots({"TotalCpus": 16})], {"cpu.overcommit": "warn"}),
    "CPUs beyond that": ([slots({"TotalCpus": 17})], {"cpu.overcommit": "fail"}),
    "over quota": ([execute(refusal=Refusal("write", "EDQUOT", ""))], {"disk.execute": "fail all"}),
    "I/O errors": ([execute(refusal=Refusal("write", "EIO", ""))], {"disk.execute": "fail all"}),
    "we cannot fork": (
        [execute(refusal=Refusal("execute", "EAGAIN", ""))],
        {"disk.execute": "unknown"},
    ),
    "a file system with no figures": ([execute(size_kib=0, free_kib=0)], {}),
    "an ordinary user cannot write in EXECUTE": (
        [Identities(NOBODY, CONDOR), {"/execute": Scratch(folder(writable=False), tried=False)}],
        {},
    ),
    "EXECUTE renamed in the files only": (
        [
            execute(nearest="/"),
            replace(config(EXECUTE="/execute"), changed={"/etc/condor/site.conf": NOW}),
        ],
        {"disk.execute": "fail"},
    ),
    "disk shrinks within the slack": ([execute(free_kib=46 * GIB)], {}),
    "disk shrinks": ([execute(free_kib=40 * GIB)], {"disk.advertised": "warn"}),
    "jobs use most of the disk": ([execute(free_kib=GIB), slots({}, CHILD)], {}),
    "a job comes to a node that lacks disk": (
        [execute(free_kib=GIB), slots({"NodeCheckFailed": "disk.advertised"}, CHILD)],
        {"disk.advertised": "fail"},
    ),
    "LVM gives no disk": (
        [slots({"TotalSlotDisk": 0}), config(STARTD_ENFORCE_DISK_LIMITS="true")],
        {"disk.advertised": "fail all"},
    ),
    "disk comes from LVM": ([execute(free_kib=GIB), config(STARTD_ENFORCE_DISK_LIMITS="true")], {}),
    "RESERVED_DISK in KiB": ([config(RESERVED_DISK=10 * GIB)], {"disk.overcommit": "fail"}),
    "LOG nearly full": ([{"/log": folder("/log", free_kib=9000)}], {"disk.log": "warn"}),
    "SPOOL full": ([{"/spool": folder("/spool", free_kib=0)}], {"disk.spool": "warn"}),
    "LOCK full": ([{"/lock": folder("/lock", free_kib=0)}], {"disk.lock": "fail"}),
    "a kernel gives wrong results": (
        [Kernels([Trial(UUIDS[1], "wrong")])],
        {"gpu.kernel": "fail gpu"},
    ),
    "a busy card is given no kernel": ([Kernels([Trial(UUIDS[1], left_alone=True)])], {}),
    "a batch command is missing": (
        [Blahp("/etc/blah.config", "", [BatchSystem("pbs", "/opt/pbs", ["qstat"])])],
        {"batch.commands": "fail"},
    ),
    "/tmp closed": ([{"/tmp": folder("/tmp", mode=0o755)}], {"disk.tmp": "fail"}),
    "two crashes": ([crashes(40, 20)], {}),
    "three crashes": ([crashes(60, 40, 20)], {"daemons.restarts": "fail"}),
    "three crashes, outlived": ([crashes(600, 580, 560)], {"daemons.restarts": "warn"}),
    "three crashes long ago": ([crashes(9000, 8000, 7000)], {}),
    "the procd stays away": ([daemons(procd=None)], {"daemons.procd": "fail all"}),
    "a master that began without a procd": (
        [daemons(procd=None, had_a_procd=False)],
        {"daemons.procd": "fail"},
    ),
    "a bad boolean that starters do not read": (
        [config(TRUST_UID_DOMAIN="example.org", **{"STARTER.TRUST_UID_DOMAIN": "true"})],
        {"config.booleans": "warn"},
    ),
    "a closed log of a slot that no longer exists": (
        [{"/log": folder("/log", closed_logs=["StarterLog.slot1"])}],
        {"disk.log": "fail"},
    ),
    "a full LOG, and starters that log elsewhere": (
        [
            config(STARTER_LOG="/scratch/StarterLog"),
            {"/log": folder("/log", free_kib=0, mount=Mount("/log", "", ""))},
        ],
        {"disk.log": "fail"},
    ),
    "a missing slot user, and a schedd on this host": (
        [config(DAEMON_LIST="STARTD SCHEDD", SLOT1_1_USER="ghost"), JobAccounts([], ["ghost"])],
        {"config.slot_users": "warn"},
    ),
    "hidepid": ([daemons(master=None, startd=None, procd=None, hidden=True)], {}),
    "a silent startd": (
        [(Slots, replace(TIMEOUT, origin="Slots"))],
        {"daemons.startd": "fail"},
    ),
    "slots that will not fit": ([TOO_MANY_SLOTS], {"config.slots": "fail"}),
    "and in preflight": ([TOO_MANY_SLOTS, PREFLIGHT], {"config.slots": "fail all"}),
    "backfill slots overlap": (
        [
            config(
                SLOT_TYPE_1="100%",
                NUM_SLOTS_TYPE_1=1,
                SLOT_TYPE_2="100%",
                NUM_SLOTS_TYPE_2=1,
                SLOT_TYPE_2_BACKFILL="true",
            )
        ],
        {},
    ),
    "START is false": ([config(START="(KeyboardIdle > 9) && False")], {"config.start": "fail"}),
    "START has a false branch": ([config(START="false || KeyboardIdle > 9")], {}),
    "a boolean is yes": ([config(SOFT_UID_DOMAIN="yes")], {"config.booleans": "fail"}),
    "a domain that starts with f": (
        [config(TRUST_UID_DOMAIN="fnal.gov")],
        {"config.booleans": "warn"},
    ),
    "the gate can be overruled": (
        [
            replace(GATED, values={**GATED.values, "START": "MY.NodeCheckGate || true"}),
            RUNNABLE_HOOK,
            IN_FORCE,
        ],
        {"config.gate": "warn"},
    ),
    "a slot user beyond the CPUs": (
        [config(SLOT1_9_USER="ghost"), JobAccounts([NOBODY], ["ghost"])],
        {"config.slot_users": "warn"},
    ),
    "a card is gone": (
        [Nvml(cards().cards[:1]), {"condor": CudaView(UUIDS[:1])}, Discovery(IDS[:1])],
        {"gpu.cards": "fail gpu"},
    ),
    "an offline card is gone": (
        [
            Nvml(cards().cards[:1]),
            {"condor": CudaView(UUIDS[:1])},
            survey(offer=Offer(IDS, IDS[1:])),
        ],
        {"gpu.cards": "warn"},
    ),
    "a bad card that is not offered": (
        [cards(uncorrected_errors=1), survey(offer=Offer(IDS[:1])), Discovery(IDS[:1])],
        {"gpu.ecc": "warn"},
    ),
    "a bad card named by index": (
        [
            cards(remap_failed=True),
            survey(offer=Offer(["CUDA0", "CUDA1"])),
            Discovery(["CUDA0", "CUDA1"]),
        ],
        {"gpu.remap": "fail gpu"},
    ),
    "the driver asks for a reset": ([cards(recovery_action=1)], {"gpu.remap": "fail gpu"}),
    "its peers need draining": ([cards(recovery_action=3)], {"gpu.remap": "warn"}),
    "its system needs a reboot": ([cards(recovery_action=7)], {"gpu.remap": "fail gpu"}),
    "its readings ask for a reset": (
        [cards(error=16, uncorrected_errors=None, compute_mode=None)],
        {"gpu.remap": "fail gpu"},
    ),
    "only the log asks for a reset": (
        [Xids([Xid("0000:01:00", 154, 1, 1)])],
        {"gpu.xid": "fail gpu"},
    ),
    "the driver has withdrawn that request": (
        [Xids([Xid("0000:01:00", 154, 1, 1)]), cards(recovery_action=0)],
        {},
    ),
    "a card started at a later try": ([Xids([Xid("0000:01:00", 0, 1)])], {"gpu.xid": "warn"}),
    **{
        f"an ECC error with the Xids {codes}, and recovery action {action}": (
            [
                cards(uncorrected_errors=1, recovery_action=action),
                Xids([Xid("0000:01:00", code, 1) for code in codes]),
            ],
            expected,
        )
        for codes, action, expected in [
            ((94, 48), 0, {"gpu.ecc": "warn", "gpu.xid": "warn"}),
            ((94, 95), 0, {"gpu.ecc": "fail gpu"}),
            ((94,), 1, {"gpu.ecc": "fail gpu"}),
        ]
    },
    "a card at its temperature limit": ([cards(slowdown=0x20)], {"gpu.slowdown": "warn"}),
    "cards that are in no fabric, and work": (
        [Nvml([replace(card, fabric_ready=False, fabric_status=3) for card in cards().cards])],
        {},
    ),
    "one card's MIG instances are gone": ([cards(instances=[])], {"gpu.mode": "fail gpu"}),
    "a good card in no slot": (
        [survey(offer=Offer(IDS, slots=[Holding(IDS[:1])]))],
        {"gpu.offered": "warn"},
    ),
    **{
        f"an AMD card beside an NVIDIA driver with {len(kept)} cards, {how}": (
            [
                survey(offer=Offer([*kept, AMDS]), nodes=["/dev/nvidiactl", "/dev/kfd"]),
                Nvml(cards().cards[: len(kept)]),
                {"condor": CudaView(UUIDS[: len(kept)], error=0 if kept else 100)},
                (Discovery, Discovery([*kept, AMDS]) if how == "discovered" else ABSENT),
            ],
            {},
        )
        for kept in ([], IDS)
        for how in ("discovered", "listed by hand")
    },
    "a card that has gone since it was taken out, where two are expected": (
        [
            survey(offer=Offer(IDS[:1]), expected=2),
            *(Nvml(cards().cards[:1]), {"condor": CudaView(UUIDS[:1])}, Discovery(IDS[:1])),
            OfflineGpus({IDS[1]: OfflineCard(NOW, 2)}),
        ],
        {"gpu.cards": "fail", "gpu.offline": "warn"},
    ),
    **{
        f"{name} holds a card in compute mode {mode}, with {claimed} claimed": (
            [
                cards(processes=[7], compute_mode=mode),
                survey(offer=Offer(IDS, claimed=claimed)),
                {"all": Holders([Holder(1, Process(7, name, 1, 1000, 0), "alice")])},
            ],
            {"gpu.processes": status} if status else {},
        )
        for name, mode, claimed, status in [
            ("python", 0, IDS[:1], "warn"),
            ("python", 3, [], "fail gpu"),
            ("python", 3, IDS[1:], ""),
            ("nvidia-cuda-mps", 3, [], ""),
        ]
    },
    "many remaps over a lifetime": ([cards(remapped_rows=600)], {"gpu.remap": "warn"}),
    "a fabric that is not ready": ([cards(fabric_ready=False)], {"gpu.fabric": "fail gpu"}),
    "ECC cannot be read": ([cards(uncorrected_errors=None, error=999)], {"gpu.ecc": "unknown"}),
    "an old hardware Xid": ([Xids([Xid("0000:01:00", 48, 4 * 86400)])], {}),
    "an Xid that nobody lists": ([Xids([Xid("0000:01:00", 999, 1)])], {}),
    "a container sees part of the bus": (
        [survey(pci=[PciCard("0000:07:00.0", NVIDIA, "0302", "nvidia")])],
        {"gpu.cards": "warn"},
    ),
    "a card set aside for VMs": (
        [survey(pci=[PciCard("0000:07:00.0", NVIDIA, "0302", "vfio-pci")])],
        {},
    ),
    "OpenCL is broken where CUDA works": (
        [{"condor": OpenclView(vendors=[Vendor("x.icd", load_error="gone")], error=-1001)}],
        {"gpu.opencl": "fail"},
    ),
    "condor may not open /dev/kvm": ([VmSetup("kvm", True, kvm_needs_root=True)], {}),
    "no guest starts": ([Guest("no")], {"vm.guest": "fail vm"}),
    "a guest starts": ([Guest()], {}),
    "libvirt has no KVM": ([Libvirt()], {"vm.libvirt": "fail vm"}),
    "a guest failed": (
        [VmSetup("kvm", False), slots({"HasVM": False, "VMOfflineReason": "no network"})],
        {"vm.advertised": "fail vm"},
    ),
    "every VM is in use": ([slots({"VM_AvailNum": 0}, CHILD)], {}),
    "no VM is, yet none is free": ([slots({"VM_AvailNum": 0})], {"vm.attributes": "fail vm"}),
    "a bridge that does not exist": (
        [slots({"VM_Networking": True, "VM_Networking_Types": "bridge"})],
        {"vm.network": "fail vm"},
    ),
    "a second address on the routed interface": (
        [machine(8, 16000, Interface("eth0", "198.51.100.11", 24)), advertising("198.51.100.11")],
        {},
    ),
    "another interface's address": (
        [machine(8, 16000, Interface("ib0", "10.0.0.1", 24)), advertising("10.0.0.1")],
        {"network.address": "fail"},
    ),
    "a bridge, while no route to the pool is known": (
        [
            machine(8, 16000, Interface("docker0", "10.0.0.1", 24)),
            advertising("10.0.0.1"),
            (Connection, {}),
            (Lookup, ABSENT),
        ],
        {"network.address": "unknown"},
    ),
    "one of two collectors is away": (
        [{"cm2.test": connection("ETIMEDOUT")}],
        {"network.collector": "warn"},
    ),
    "the ad is stale": ([{"cm.test": CollectorView(0, 700, True)}], {"network.ad": "fail"}),
    "the ad is absent": ([{"cm.test": CollectorView(0, None, True)}], {"network.ad": "fail"}),
    "a name that HTCondor rejects": ([{"a_p.test": Lookup(PEER)}], {"dns.peers": "fail"}),
    "fstab has an unmounted path": (
        [required("/", "xfs", awaited="/data")],
        {"mounts.required": "fail all"},
    ),
    "a stale NFS handle": (
        [required("/data", "nfs4", error="ESTALE")],
        {"mounts.required": "fail all"},
    ),
    "a mount refuses condor": ([required("/data", "nfs4", error="EACCES")], {}),
    "an empty mount": ([required("/data", "nfs4", empty=True)], {}),
    "autofs cannot mount": (
        [required("/", "autofs", error="ENOENT")],
        {"mounts.required": "fail all"},
    ),
    "a runtime that would not be offered": (
        [Apptainer(Runtime(False, error="broken"))],
        {"containers.apptainer": "warn"},
    ),
    "setuid Apptainer needs no user namespace": (
        [UserNamespaces("no"), slots({"HasSingularity": True, "SingularityUserNamespaces": False})],
        {"containers.userns": "fail"},
    ),
    "a policy decides who runs as themselves": (
        [config(STARTER_ALLOW_RUNAS_OWNER='Owner != "bob"')],
        {},
    ),
    "a bad boolean for starters alone": (
        [config(**{"STARTER.USE_PID_NAMESPACES": "yes"})],
        {"config.booleans": "fail all"},
    ),
    "a switch that was turned on at run time": ([SWITCHED_OFF, slots({"StartJobs": True})], {}),
    "and one that was not": ([SWITCHED_OFF], {"config.start": "fail"}),
    "an old drop-in that enforces": (
        [config(**OLD_DROPIN), RUNNABLE_HOOK, IN_FORCE],
        {"config.gate": "warn"},
    ),
    "a hook whose attributes get a prefix": (
        [config(**DROPIN, STARTD_CRON_NODECHECK_PREFIX="x"), RUNNABLE_HOOK],
        {"config.gate": "warn", "config.hook": "warn"},
    ),
    "Docker takes no test image": (
        [Docker(Runtime(True), answers=True, image_error="authorization denied")],
        {"containers.docker": "unknown"},
    ),
    "EXECUTE is root's, under a startd that would refuse it": (
        [config(CONDOR_VERSION="25.0.0"), execute(owner=0, mode=0o1777)],
        {"disk.execute": "fail"},
    ),
    "EXECUTE is root's, before such a startd starts": (
        [config(CONDOR_VERSION="25.0.0"), execute(owner=0, mode=0o1777), *BEFORE_THE_START],
        {"disk.execute": "fail all"},
    ),
    "the agent has stopped": ([AgentStatus(age=1000)], {"config.agent": "warn"}),
    "the agent has never run": ([AgentStatus(enabled_for=1000)], {"config.agent": "warn"}),
    "the agent's timer has just begun": ([AgentStatus(enabled_for=60)], {}),
    "no agent is meant to run": ([AgentStatus()], {}),
    "every job goes into a default container, and Apptainer is broken": (
        [
            config(USE_DEFAULT_CONTAINER="true", DEFAULT_CONTAINER_IMAGE='"/image.sif"'),
            Apptainer(Runtime(True, error="no")),
        ],
        {"containers.apptainer": "fail all"},
    ),
    "the hook has stopped": (
        [
            GATED,
            RUNNABLE_HOOK,
            slots({"NodeCheckValidUntil": NOW - 1, "NodeCheckGate": "/Expr(x)/"}),
        ],
        {"config.hook": "fail"},
    ),
    "the hook's verdict is valid": (
        [GATED, RUNNABLE_HOOK, IN_FORCE],
        {},
    ),
    "the hook's verdict is older than a repair": (
        [GATED, RUNNABLE_HOOK, BLOCKED_BY_EXECUTE],
        {"config.hook": "warn"},
    ),
    "and agrees with this run": (
        [GATED, RUNNABLE_HOOK, BLOCKED_BY_EXECUTE, execute(writable=False)],
        {"disk.execute": "fail all"},
    ),
    "one full disk holds every folder": (
        [execute(**FULL), {path: folder(path, **FULL) for path in ("/log", "/spool", "/tmp")}],
        {"disk.execute": "fail all"},
    ),
    "jobs run on volumes inside a noexec EXECUTE": (
        [
            execute(mount=Mount("/", "xfs", "", ("noexec",))),
            config(STARTD_ENFORCE_DISK_LIMITS="true"),
        ],
        {},
    ),
    "nobody, standing in for the jobs' owners, lacks the cards": (
        [survey(proxy_for_owners="nobody"), {"nobody": CudaView(error=100)}],
        {"gpu.cuda": "fail"},
    ),
    "AMD cards beside an NVIDIA display card": (
        [
            survey(
                nodes=["/dev/kfd", "/dev/dri/renderD128"],
                pci=[PciCard("0", NVIDIA, "0300", "nouveau")],
            ),
            (Nvml, ABSENT),
            {"condor": CudaView(load_error="none")},
        ],
        {},
    ),
    "a public address, and a private way to the pool": (
        [machine(8, 16000, Interface("eth1", "8.0.0.1", 24)), advertising("8.0.0.1")],
        {"network.address": "warn"},
    ),
    "a broker that the startd has not reached": (
        [config(CCB_ADDRESS="cm.test:9999"), slots({"MyAddress": f"<{EP}:9618>"})],
        {"network.address": "warn"},
    ),
    "ALLOW_WRITE stands for ALLOW_DAEMON": (
        [
            config(
                SEC_ENABLE_MATCH_PASSWORD_AUTHENTICATION="false",
                ALLOW_DAEMON="",
                ALLOW_WRITE="*",
                LEGACY_ALLOW_SEMANTICS="true",
            )
        ],
        {},
    ),
    "crashes at times that cannot be read": (
        [crashes(NOW, NOW, NOW)],
        {"daemons.restarts": "unknown"},
    ),
    "an empty folder on a local disk": (
        [{"/a/b": RequiredPath(Mount("/a", "xfs", ""), empty=True)}],
        {"mounts.required": "warn"},
    ),
    "a threshold is changed": (
        [overriding("disk.log", thresholds={"fail_free_mib": 99999})],
        {"disk.log": "fail all"},
    ),
    "a failure is made a warning": (
        [execute(writable=False), overriding("disk.execute", severity="warn")],
        {"disk.execute": "warn"},
    ),
    "a warning is made to block": (
        [cards(slowdown=8), overriding("gpu.slowdown", severity="fail", blocks=("gpu",))],
        {"gpu.slowdown": "fail gpu"},
    ),
}
