"""The test pool, with an emulated machine for its execute node."""

import time

from testpool import disk
from testpool.machine import Machine
from testpool.packages import install
from testpool.pool import EP_ADDRESS, EP_GATEWAY, Pool

NETWORK_UNIT = f"""
[Unit]
Before=network.target network-online.target
After=sys-subsystem-net-devices-eth0.device
Wants=sys-subsystem-net-devices-eth0.device
[Service]
Type=oneshot
RemainAfterExit=yes
ExecStart=ip address add {EP_ADDRESS}/24 dev eth0
ExecStart=ip link set eth0 up
ExecStart=ip route add default via {EP_GATEWAY}
[Install]
WantedBy=multi-user.target
"""


class EmulatedPool(Pool):
    patience = 400

    def __init__(self):
        super().__init__(disk.VERSION)

    def _boot_router(self):
        return self._boot("gw", disk.machine_layer(), disk="2g")  # for what the machine writes

    def _boot_node(self, name):
        node = Machine(f"{name}.pool.test", self.gw, "to-ep")
        self.callback(node.close)
        node.write("/etc/systemd/system/eth0.service", NETWORK_UNIT)
        node.sh(f"""
            echo {node.name} > /etc/hostname
            echo 'nameserver {EP_GATEWAY}' > /etc/resolv.conf
            echo '127.0.0.1 localhost' > /etc/hosts
            systemctl enable --now eth0
        """)
        return node

    def start_enforcing(self, package):
        install(self.ep, package)
        self.ep.sh("""
            systemctl disable --now nodecheck-agent.timer
            systemctl stop nodecheck-agent
            nodecheck condor-config --enforce > /etc/condor/config.d/90-nodecheck.conf
        """)
        self.start_central_manager()
        self.restart()

    def restart(self, meanwhile=":"):
        """With no memory of earlier jobs, and the gate open."""
        self.cm.run("condor_rm -all; condor_rm -all -forcex", "alice")
        self.ep.sh(f"""
            systemctl kill --signal=KILL condor || :
            systemctl stop condor
            rm -rf /var/log/condor/[Ss]tart* /run/condor/nodecheck
            {meanwhile}
        """)
        began = int(time.time())
        self.ep.sh("systemctl start condor")
        self.wait_for_ad(f"NodeCheckGate && NodeCheckTime >= {began}")

    def advertised(self, expression):
        """A startd that was killed leaves the ads of its dynamic slots behind."""
        query = f"condor_status -constraint PartitionableSlot -af '{expression}'"
        return self.cm.run(query).stdout.splitlines()

    def look_again(self):
        """Have the hook publish a verdict now, and not at the end of its period."""
        began = int(time.time())
        self.ep.sh("condor_reconfig")
        self.wait_for_ad(f"NodeCheckTime >= {began}")
