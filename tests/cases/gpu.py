from cases.case import fault, look_alike, warning
from cases.daemons import GPU_SLOTS
from stand_ins.nvidia import FIRST, LIBRARIES, SECOND, fake_pci_bus, install_cards, kernel_says, xid
from testpool.pool import POCL_VENDOR

GPU = ("gpu",)
OFFLINE_LINE = f"OFFLINE_MACHINE_RESOURCE_GPUs = {SECOND}"
TAKE_OUT = f"nodecheck gpu offline {SECOND}"
NEWEST = ("25",)  # for faults that HTCondor has no part in
FOR_THE_GROUP_VIDEO = "chgrp video /dev/nvidia*; chmod 660 /dev/nvidia*; usermod -aG video condor"
LINK_DOWN = "NETIR_LINK_EVT Fatal XC0 i0 Link 08"
LINK_NOISE = "NETIR_BER_EVENT Nonfatal XC0 i0 Link 03"
GEFORCES = [(f"0000:0{bus}:00.0", "0x10de", "0x030000") for bus in "1234"]
DRIVEN = fake_pci_bus(
    *((f"0000:0{bus}:00.0", "0x10de", "0x030200") for bus in "12"), driver="nvidia"
)
FOR_THE_STARTD = 'STARTD_ENVIRONMENT = "LD_LIBRARY_PATH=/opt/cuda"'
AMD_NODES_FOR_JOBS_ALONE = """
mkdir /dev/dri
for node in /dev/kfd /dev/dri/renderD128; do mknod -m 660 $node c 1 3; chgrp video $node; done
usermod -aG video nobody
"""


def cards(then="", folder=LIBRARIES, profile="data-centre"):
    def step(pool):
        install_cards(pool.ep, folder, profile=profile)
        pool.ep.sh(then or ":")

    return step


def driver_fault(name, check, *says, file, holds="", profile="data-centre", kind=fault, **details):
    """The stand-in driver takes on a fault once the startd has advertised both cards."""
    details = {"versions": NEWEST, "by_hand": f"rm /run/gpu/{file}", **details}
    if kind is fault:
        details["blocks"] = GPU
    steps = {"before": cards(profile=profile), "after": f"echo {holds} > /run/gpu/{file}"}
    return kind(name, check, *says, **steps, **details)


def healthy(profile):
    """What a kind of card leaves unsupported is no fault, and nothing unknown."""
    name = f"healthy {profile} cards"
    before = cards(profile=profile)
    return look_alike(name, "gpu.cards", "2 usable", before=before, job=None, versions=NEWEST)


CASES = [
    look_alike(
        "two healthy cards", "gpu.cards", "2 usable", before=cards(), submit="request_gpus = 1"
    ),
    warning(
        "the variables for assigned GPUs are written as a list",
        *("gpu.environment", "ENVIRONMENT_FOR_AssignedGPUs", "50-site.conf, line 1"),
        config="ENVIRONMENT_FOR_AssignedGPUs = CUDA_VISIBLE_DEVICES, GPU_DEVICE_ORDINAL",
        before=cards(),
    ),
    look_alike(
        "the variables for assigned GPUs, with patterns",
        "gpu.environment",
        config="ENVIRONMENT_FOR_AssignedGPUs = CUDA_VISIBLE_DEVICES=/CUDA//  MY_CARDS",
        before=cards(),
        versions=NEWEST,
    ),
    *map(healthy, ("consumer", "older", "nvswitch")),
    look_alike("no GPU", "gpu.cards", status="skip", job=None, versions=NEWEST),
    look_alike(
        "cards offered three times each",
        *("gpu.discovery", FIRST, SECOND),
        config="use FEATURE : GPUs\nGPU_DISCOVERY_EXTRA = -divide 3 -uuid",
        before=cards(),
    ),
    look_alike("a card in MIG mode", "gpu.cards", "3 usable", before=cards("touch /run/gpu/mig")),
    look_alike(
        "only one card is offered",
        *("gpu.cards", "1 usable"),
        config='STARTD_ENVIRONMENT = "CUDA_VISIBLE_DEVICES=1"',
        before=cards(),
        as_condor=False,  # only the hook inherits the startd's environment
    ),
    look_alike(
        "the driver is installed on a node with only a display card",
        "gpu.driver",
        status="skip",
        before=cards("rm /dev/nvidia*\n" + fake_pci_bus(("0000:01:00.0", "0x10de", "0x030000"))),
        versions=NEWEST,
    ),
    fault(
        "a compute card on the bus has no driver",
        *("gpu.driver", "does not work"),
        blocks=GPU,
        before=cards(
            "mv /dev/nvidiactl /dev/aside\n" + fake_pci_bus(("0000:01:00.0", "0x10de", "0x030200"))
        ),
        by_hand="mv /dev/aside /dev/nvidiactl",
        versions=NEWEST,
    ),
    fault(
        "cards are advertised with no driver at all",
        "gpu.driver",
        blocks=GPU,
        config="GPU_DISCOVERY_EXTRA = -simulate:1,4",
        by_hand="sed -i /simulate/d /etc/condor/config.d/50-site.conf",
    ),
    fault(
        "fewer cards than expected",
        *("gpu.cards", "gpu.expected is 4", "2 GPUs"),
        blocks=GPU,
        settings="[gpu]\nexpected = 4",
        before=cards(),
        by_hand="rm /etc/nodecheck/nodecheck.toml",
        versions=NEWEST,
    ),
    fault(
        "a device file is root's alone",
        *("gpu.cuda", "/dev/nvidia1 (mode 600", "chmod a+rw /dev/nvidia1"),
        blocks=GPU,
        before=cards(),
        after="chmod 600 /dev/nvidia1",
    ),
    fault(
        "a device file is root's alone, and an older driver still lists the card",
        *("gpu.cuda", "/dev/nvidia1 (mode 600"),
        blocks=GPU,
        before=cards(profile="older"),
        after="chmod 600 /dev/nvidia1",
        versions=NEWEST,
    ),
    fault(
        "every card's device file is root's alone",
        *("gpu.cuda", "chmod a+rw /dev/nvidia0 /dev/nvidia1"),
        blocks=GPU,
        settings="[gpu]\nexpected = 2",
        before=cards(DRIVEN),
        after="chmod 600 /dev/nvidia[01]",
        versions=NEWEST,
    ),
    *(
        fault(
            f"/dev/{node} is missing",
            *("gpu.cuda", f"there is no /dev/{node}"),
            blocks=GPU,
            before=cards(DRIVEN),
            after=f"rm /dev/{node}",
            by_hand=f"mknod -m 666 /dev/{node} c 1 3",  # as nvidia-smi would
            versions=NEWEST,
        )
        for node in ("nvidia1", "nvidiactl")
    ),
    fault(
        "/dev/nvidia-uvm has the number of an earlier load",
        *("gpu.cuda", "/dev/nvidia-uvm is missing or out of date"),
        blocks=GPU,
        before=cards(),
        after="""
            echo 999 > /run/gpu/cuda-error
            echo '511 nvidia-uvm' > /run/devices; mount --bind /run/devices /proc/devices
        """,
        by_hand="rm /run/gpu/cuda-error; umount /proc/devices",
        versions=NEWEST,
    ),
    *(
        driver_fault(
            name, "gpu.cuda", f"{LIBRARIES}/libcuda.so.1 {words}", file="cuda-error", holds=error
        )
        for name, error, words in [
            ("the toolkit's stub is loaded", 34, "is the CUDA toolkit's stub"),
            ("an older libcuda is loaded", 803, "is not of the kernel module's version"),
        ]
    ),
    fault(
        "the jobs' environment leads to a broken libcuda",
        *("gpu.cuda", "user nobody", "/opt/stubs/libcuda.so.1"),
        blocks=GPU,
        config="""STARTER_ALLOW_RUNAS_OWNER = false
STARTER_JOB_ENVIRONMENT = "LD_LIBRARY_PATH=/opt/stubs"
""",
        before=cards("mkdir /opt/stubs; echo > /opt/stubs/libcuda.so.1"),
        by_hand="rm /opt/stubs/libcuda.so.1",
        as_condor=False,
        versions=NEWEST,
    ),
    warning(
        "only the startd's environment finds the libraries",
        *("gpu.environment", "/opt/cuda/libcuda.so.1", "jobs do not inherit"),
        config=FOR_THE_STARTD,
        before=cards(folder="/opt/cuda"),
        as_condor=False,
        versions=NEWEST,
    ),
    look_alike(
        "the startd's environment finds the libraries, and jobs inherit it",
        "gpu.environment",
        status="skip",
        config=f"{FOR_THE_STARTD}\nJOB_INHERITS_STARTER_ENVIRONMENT = true",
        before=cards(folder="/opt/cuda"),
        as_condor=False,
        job=None,
        versions=NEWEST,
    ),
    fault(
        "condor is in the devices' group, and jobs are not",
        *("gpu.cuda", "usermod -aG video nobody"),
        blocks=GPU,
        config="STARTER_ALLOW_RUNAS_OWNER = false",
        before=cards(FOR_THE_GROUP_VIDEO),
        as_condor=False,
    ),
    fault(
        "one user is not in the devices' group",
        *("gpu.cuda", "usermod -aG video alice"),
        blocks=GPU,
        before=cards(f"{FOR_THE_GROUP_VIDEO}; usermod -aG video nobody"),
        options="--user alice",
        as_condor=False,
        versions=NEWEST,
    ),
    fault(
        "/dev/nvidia-uvm is missing",
        *("gpu.cuda", "/dev/nvidia-uvm is missing"),
        blocks=GPU,
        before=cards(),
        after="rm /dev/nvidia-uvm",
        by_hand="mknod -m 666 /dev/nvidia-uvm c 1 3",  # as nvidia-modprobe would
        versions=NEWEST,
    ),
    fault(
        "the CUDA library is root's alone",
        *("gpu.cuda", "libcuda.so.1"),
        blocks=GPU,
        before=cards(),
        after=f"chmod 600 {LIBRARIES}/libcuda.so.1",
        versions=NEWEST,
    ),
    fault(
        "only a login shell finds the libraries",
        *("gpu.cuda", "LD_LIBRARY_PATH", "ld.so.conf.d"),
        blocks=GPU,
        before=cards(folder="/opt/cuda"),
        environment="LD_LIBRARY_PATH=/opt/cuda",
        as_condor=False,
        versions=NEWEST,
        in_the_ad="ok",
    ),
    fault(
        "no unversioned libcuda.so",
        *("gpu.discovery", "only libcuda.so.1"),
        blocks=GPU,
        before=cards(f"rm {LIBRARIES}/libcuda.so; ldconfig"),
    ),
    fault(
        "the startd started before the driver",
        *("gpu.discovery", "does not advertise", FIRST),
        blocks=GPU,
        after=cards(),
    ),
    driver_fault("driver and library differ", "gpu.driver", "mismatch", file="mismatch"),
    driver_fault(
        "the driver hangs",
        "gpu.driver",
        "no answer",
        file="hang",
        options="--timeout 6",
        silent=True,
    ),
    driver_fault("the driver crashes", "gpu.driver", "crashed", file="crash"),
    driver_fault("fabric manager down", "gpu.fabric", "fabric manager", file="fabric"),
    driver_fault("a card is lost", "gpu.cards", "off the bus", TAKE_OUT, file="lost", by_hand=""),
    driver_fault("uncorrected ECC errors", "gpu.ecc", SECOND, TAKE_OUT, file="ecc", by_hand=""),
    driver_fault("a failed remap", "gpu.remap", TAKE_OUT, file="remap-failed", by_hand=""),
    driver_fault(
        "a lost card gives only an unknown error",
        *("gpu.cards", "off the bus", TAKE_OUT),
        file="mute",
        settings="[gpu]\nexpected = 2",
        by_hand="",
    ),
    driver_fault(
        "every reading asks for a reset",
        "gpu.remap",
        SECOND,
        file="reset",
        profile="older",
        by_hand="",
    ),
    driver_fault("the older flag for a reset", "gpu.remap", "a reset", file="recovery", by_hand=""),
    driver_fault(
        "the bus needs a reset",
        "gpu.remap",
        "bus",
        file="recovery",
        holds=6,
        profile="consumer",
        by_hand="",
    ),
    driver_fault("worn SRAM", "gpu.remap", "SRAM", file="sram", by_hand=""),
    driver_fault(
        "memory beyond repair",
        "gpu.remap",
        "Replace",
        file="unrepairable",
        profile="nvswitch",
        by_hand="",
    ),
    driver_fault(
        "one card is not in the fabric",
        "gpu.fabric",
        SECOND,
        file="fabric-status",
        holds=3,
        profile="nvswitch",
        by_hand="",
    ),
    driver_fault("compute mode Prohibited", "gpu.mode", SECOND, "DEFAULT", file="prohibited"),
    fault(
        "MIG is on, with no instances",
        *("gpu.mode", "Create the instances"),
        blocks=GPU,
        settings="[gpu]\nexpected = 2",
        before=cards("touch /run/gpu/mig-empty.1 /run/gpu/mig-empty.2"),
        by_hand="rm /run/gpu/mig-empty.*; condor_restart -startd",
        versions=NEWEST,
    ),
    warning(
        "a contained ECC error",
        *("gpu.ecc", "contained"),
        also_warns=("gpu.xid",),
        before=cards(f"touch /run/gpu/ecc; {xid(94)}; chmod 600 /dev/kmsg"),
        as_condor=False,
        by_hand="rm /run/gpu/ecc",
        submit="request_gpus = 1",
        versions=NEWEST,
    ),
    warning(
        "a bad card that no slot has",
        *("gpu.ecc", "not offered"),
        config="SLOT_TYPE_1 = cpus=1, gpus=1\nNUM_SLOTS_TYPE_1 = 1",
        before=cards("touch /run/gpu/ecc"),
        by_hand="rm /run/gpu/ecc",
        submit="request_gpus = 1",
    ),
    warning(
        "a repaired card that is still offline",
        *("gpu.offered", SECOND, "50-site.conf, line 1"),
        config=OFFLINE_LINE,
        before=cards(),
    ),
    fault(
        "the site's offline line leaves a static slot without its card",
        *("config.slots", "OFFLINE_MACHINE_RESOURCE_GPUs", "nodecheck gpu offline"),
        also_warns=("gpu.offered",),
        config=GPU_SLOTS,
        before=cards(),
        after=lambda pool: (pool.configure(OFFLINE_LINE), pool.ep.sh("condor_reconfig")),
    ),
    *(
        fault(
            f"the startd has started with that line, and {what}",
            *(check, "OFFLINE_MACHINE_RESOURCE_GPUs", "50-site.conf, line 3"),
            config=f"{GPU_SLOTS}\n{OFFLINE_LINE}",
            before=cards(),
            versions=(version,),
            **details,
        )
        for version, what, check, details in [
            (
                "23.9",
                "exits",
                "daemons.startd",
                {"blocks": ("all",), "joins": False, "published": False},
            ),
            ("25", "lacks a slot", "daemons.slots", {}),
        ]
    ),
    warning(
        "GeForce cards and libcuda, but no kernel module",
        *("gpu.driver", "4 NVIDIA cards"),
        before=cards(f"mv /dev/nvidia* /dev/.spare\n{fake_pci_bus(*GEFORCES)}", profile="consumer"),
        by_hand="mv /dev/.spare/nvidia* /dev",
        job=None,
        versions=NEWEST,
    ),
    fault(
        "with a local schedd, what nobody alone lacks blocks nothing",
        *("gpu.cuda", "nobody"),
        as_condor=False,
        config="use ROLE : Submit\nUID_DOMAIN = $(FULL_HOSTNAME)",
        before=cards(FOR_THE_GROUP_VIDEO),
    ),
    fault(
        "a card fell off the bus before the driver was loaded again",
        *("gpu.xid", "Xid 79", TAKE_OUT),
        blocks=GPU,
        before=cards(f"{xid(79)}; {kernel_says('loading NVIDIA UNIX x86_64 Kernel Module')}"),
        versions=NEWEST,
    ),
    driver_fault("a pending remap", "gpu.remap", "reset", file="remap-pending", kind=warning),
    driver_fault("a card overheats", "gpu.slowdown", "overheating", file="hot", kind=warning),
    driver_fault("a moment's slowdown", "gpu.slowdown", file="blip", kind=look_alike),
    driver_fault(
        "a card refuses a context",
        "gpu.context",
        SECOND,
        file="no-context",
        options="--deep",
        in_the_ad="ok",
    ),
    warning(
        "a bad card that is offline",
        *("gpu.ecc", "offline already"),
        config=OFFLINE_LINE,
        before=cards("touch /run/gpu/ecc"),
        by_hand="rm /run/gpu/ecc",
        submit="request_gpus = 1",
    ),
    fault(
        "a hardware Xid",
        *("gpu.xid", "Xid 48", TAKE_OUT),
        blocks=GPU,
        before=cards(xid(48)),
        versions=NEWEST,
    ),
    fault(
        "a fatal error of NVLink, and then a lesser one",
        *("gpu.xid", "Xid 149", TAKE_OUT),
        blocks=GPU,
        before=cards(f"{xid(149, words=LINK_DOWN)}; {xid(149, words=LINK_NOISE)}"),
        versions=NEWEST,
    ),
    look_alike(
        "an error of NVLink that is not fatal",
        "gpu.xid",
        before=cards(xid(149, words=LINK_NOISE)),
        job=None,
        versions=NEWEST,
    ),
    look_alike(
        "one card in MIG mode does not tell its remaps",
        *("gpu.remap", f"not read on {SECOND} (in MIG mode)"),
        before=cards("touch /run/gpu/mig"),
        job=None,
        versions=NEWEST,
    ),
    fault(
        "a card that is expected, and not offered, gives an unknown error",
        *("gpu.cards", "gpu.expected is 2", "1 GPU"),
        blocks=GPU,
        config="use FEATURE : GPUs\nGPU_DISCOVERY_EXTRA = -device 0",
        settings="[gpu]\nexpected = 2",
        before=cards(),
        after="touch /run/gpu/mute",
        by_hand="rm /run/gpu/mute",
        versions=NEWEST,
    ),
    warning(
        "STARTD_DETECT_GPUS is taken for a switch",
        *("gpu.discovery", "HTCondor rejects STARTD_DETECT_GPUS = true"),
        config="STARTD_DETECT_GPUS = true",
        before=cards(),
    ),
    look_alike("a job's own Xid", "gpu.xid", before=cards(xid(31)), job=None, versions=NEWEST),
    look_alike(
        "a kernel runs on real OpenCL",
        *("gpu.kernel", "1 device, and no GPU"),
        before=POCL_VENDOR,
        options="--deep --timeout 60",
        job=None,
    ),
    fault(
        "OpenCL's vendors are root's alone",
        *("gpu.opencl", "-1001", "chmod a+rX /etc/OpenCL/vendors"),
        blocks=GPU,
        before=f"{POCL_VENDOR}; chmod 700 /etc/OpenCL/vendors",
    ),
    fault(
        "an OpenCL vendor's library is root's alone",
        *("gpu.opencl", "-1001", "libpocl"),
        blocks=GPU,
        before=f"{POCL_VENDOR}; chmod 600 /usr/lib/*/libpocl.so.2.*",
        versions=NEWEST,
    ),
    fault(
        "an OpenCL vendor's library is gone",
        *("gpu.opencl", "-1001", "libgone.so"),
        blocks=GPU,
        before="echo libgone.so > /etc/OpenCL/vendors/gone.icd",
        versions=NEWEST,
    ),
    warning(
        "no unversioned libOpenCL.so",
        *("gpu.discovery", "only libOpenCL.so.1"),
        config="GPU_DISCOVERY_EXTRA = -opencl",
        before=POCL_VENDOR,
        job=None,
        versions=NEWEST,
    ),
    fault(
        "AMD's device files are closed",
        *("gpu.amd", "/dev/kfd", "usermod -aG video"),
        blocks=GPU,
        config="MACHINE_RESOURCE_GPUs = GPU0",
        before=AMD_NODES_FOR_JOBS_ALONE,
        versions=NEWEST,
    ),
]
