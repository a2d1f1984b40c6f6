from dataclasses import replace

from cases.case import LOST, fault, look_alike, warning
from stand_ins.vm import GAHP, VM_CONFIG, install_vm_stack

VM = ("vm",)
STOP_LIBVIRT = "systemctl stop 'libvirtd*'"
DEFINE_NETWORK = """
echo "<network><name>default</name><forward mode='bridge'/><bridge name='lo'/></network>" > /tmp/net
virsh net-define /tmp/net
"""
VM_JOB = """
universe = vm
vm_type = kvm
vm_memory = 64
request_memory = 64
vm_disk = /etc/hostname:vda:w
"""


def stack(then=""):
    """On the emulated machine, whose CPU gives it KVM."""

    def step(pool):
        pool.ep.write("/usr/sbin/gahp", GAHP, mode="755")
        pool.ep.sh(f"modprobe kvm_amd; systemctl start libvirtd; virsh capabilities; {then}")

    return step


def networking(kind):
    return stack(
        f"printf 'VM_Networking = true\\nVM_Networking_Types = \"{kind}\"' > /etc/vm-networking"
    )


WITH_REAL_KVM = [
    look_alike("a working VM stack", "vm.advertised", config=VM_CONFIG, before=stack()),
    look_alike(
        "libvirt refuses all but root",
        "vm.advertised",
        config=VM_CONFIG,
        before=stack("chmod 700 /run/libvirt"),
        job=None,
    ),
    fault(
        "libvirt dies, and HasVM stays true",
        *("vm.libvirt", "does not answer", "HasVM = true"),
        blocks=VM,
        config=VM_CONFIG,
        before=stack(),
        after=STOP_LIBVIRT,
        job=LOST,
        submit=VM_JOB,
    ),
    fault(
        "the VM gahp is not installed",
        *("vm.gahp", "does not exist"),
        blocks=VM,
        config=VM_CONFIG,
        before=stack("mv /usr/sbin/gahp /root"),
        by_hand="mv /root/gahp /usr/sbin",
    ),
    fault(
        "the gahp's test failed at start",
        *("vm.advertised", "HasVM is false"),
        blocks=VM,
        config=VM_CONFIG,
        before=stack("sed -i '1a exit 1' /usr/sbin/gahp"),
        by_hand="sed -i 2d /usr/sbin/gahp",
    ),
    fault(
        "nat is offered, and libvirt has no such network",
        *("vm.network", "network default"),
        blocks=VM,
        config=f"{VM_CONFIG}\nVM_NETWORKING = true\nVM_NETWORKING_TYPE = nat",
        before=networking("nat"),
        by_hand=DEFINE_NETWORK,
        as_condor=False,
    ),
    warning(
        "VM_MEMORY above the hardware",
        *("vm.attributes", "VM_MEMORY = "),
        config=f"{VM_CONFIG}\nVM_MEMORY = $INT(DETECTED_MEMORY) + 1024",
        before=stack("sed -i 's/$(condor_config_val VM_MEMORY)/512/' /usr/sbin/gahp"),
        job=None,
    ),
    fault(
        "/dev/kvm is not KVM",
        *("vm.kvm", "/dev/kvm does not work", "HasVM = true"),
        blocks=VM,
        config=VM_CONFIG,
        before=stack(),
        after="mv /dev/kvm /dev/moved; mknod -m 666 /dev/kvm c 1 3",
        by_hand="mv /dev/moved /dev/kvm; systemctl restart libvirtd",
    ),
]

CASES = [
    fault(
        "there is no /dev/kvm, and HasVM is true",
        *("vm.kvm", "No such file", "HasVM = true"),
        blocks=VM,
        config=VM_CONFIG,
        before=lambda pool: install_vm_stack(pool.ep),
        by_hand="sed -i /^VM_/d /etc/condor/config.d/50-site.conf; systemctl restart condor",
    ),
    *(replace(case, needs_kvm=True) for case in WITH_REAL_KVM),
]
