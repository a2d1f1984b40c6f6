"""A node that offers the VM universe can start a VM."""

ORDER = "kvm libvirt gahp advertised attributes network"
