"""The VM stack of a test host: real libvirt, a stand-in for the VM gahp, and no KVM."""

GAHP = """#!/bin/sh
cat <<END
VM_GAHP_VERSION = "0.0.1"
VM_Type = "kvm"
VM_Memory = $(condor_config_val VM_MEMORY)
$(cat /etc/vm-networking 2>/dev/null || echo VM_Networking = false)
END
"""
VM_CONFIG = "VM_TYPE = kvm\nVM_MEMORY = 512\nVM_MAX_NUMBER = 2\nVM_GAHP_SERVER = /usr/sbin/gahp"
START_LIBVIRT = (
    "libvirtd -d; until virsh -c qemu:///system capabilities >/dev/null; do sleep 0.3; done"
)


def install_vm_stack(host):
    host.write("/usr/sbin/gahp", GAHP, mode="755")
    host.sh(f"getent group kvm || groupadd kvm\n{START_LIBVIRT}")
