"""Hosts on two subnets: cm (central manager and schedd), gw (router and DNS), ep (the nodes)."""

import re
import secrets
import subprocess
from contextlib import ExitStack

from testpool import roots, waits
from testpool.confinement import room_for_a_pool
from testpool.host import PATIENCE, Host, wait_until

CM_ADDRESS, EP_ADDRESS = "192.0.2.10", "198.51.100.10"
CM_GATEWAY, EP_GATEWAY = "192.0.2.1", "198.51.100.1"
NODES = {"ep": EP_ADDRESS, **{f"ep{n}": f"198.51.100.{100 + n}" for n in (2, 3, 4)}}
EXECUTE = "/var/lib/condor/execute"
DROPIN = "/etc/condor/config.d/90-nodecheck.conf"

COMMON_CONFIG = """
ENABLE_KERNEL_TUNING = false
CONDOR_HOST = cm.pool.test
TRUST_DOMAIN = pool.test
UID_DOMAIN = pool.test
UPDATE_INTERVAL = 5
NEGOTIATOR_INTERVAL = 3
NEGOTIATOR_CYCLE_DELAY = 1
SCHEDD_MIN_INTERVAL = 1
SCHEDD_INTERVAL = 20
RUNBENCHMARKS = false
ENABLE_URL_TRANSFERS = false
"""
RECORDS = f"""
host-record=cm.pool.test,{CM_ADDRESS}
host-record=ep.pool.test,{EP_ADDRESS}
"""
JOB = """
executable = /bin/sleep
arguments = 0
request_disk = 1M
request_memory = 32
should_transfer_files = yes
"""
# A starter that must find the output by itself first waits for the next second.
NO_OUTPUT = 'transfer_output_files = ""\n'
# The hosts run no systemd and nobody sits at them, so remedies meet these two stand-ins.
SYSTEMCTL = """#!/bin/sh
case "$2" in condor | condor.service) ;; *) exit 0 ;; esac
if [ "$1" = restart ]; then
    while pids=$(pgrep '^condor_'); do kill -KILL $pids; sleep 0.1; done
fi
exec condor_master
"""
EDITOR_THAT_DELETES_THE_LINE = """#!/bin/sh
case "$1" in +*) sed -i "${1#+}d" "$2" ;; esac
"""
# PoCL is slow to load, so its file is set aside until a test asks for it.
POCL_VENDOR = "mv /etc/OpenCL/pocl.icd /etc/OpenCL/vendors"
IDLE, RUNNING, HELD = "1", "2", "5"
_dropins = {}


class Pool(ExitStack):
    """Hosts and network are up on return; HTCondor starts with `start`."""

    patience = PATIENCE

    def __init__(self, version, nodes=1, short_waits=False):
        super().__init__()
        assert 1 <= nodes <= len(NODES), f"a pool has 1 to {len(NODES)} nodes"
        self.version, self._layers, self._config = version, roots.layers(version), COMMON_CONFIG
        self.negotiation_seconds = 3 if short_waits else 6  # for two cycles or more
        if short_waits:
            self._layers = (waits.layer(version), *self._layers)
            self._config += waits.KNOBS
        with ExitStack() as on_failure:
            on_failure.push(self)
            self.enter_context(room_for_a_pool())
            self._boot_all(list(NODES)[:nodes])
            on_failure.pop_all()

    @property
    def ep(self):
        """The first node, and for most tests the only one."""
        return self.nodes[0]

    def _boot_all(self, names):
        self.gw, self.cm = self._boot_router(), self._boot("cm")
        for switch, gateway in (("to-cm", CM_GATEWAY), ("to-ep", EP_GATEWAY)):
            self.gw.sh(f"""
                ip link add name {switch} up type bridge
                ip address add {gateway}/24 dev {switch}
            """)
        self._connect(self.cm, "to-cm", CM_ADDRESS, CM_GATEWAY)
        others = (f"host-record={name}.pool.test,{NODES[name]}\n" for name in names[1:])
        self.serve_dns(RECORDS + "".join(others))
        self.nodes = [self._boot_node(name) for name in names]
        key = secrets.token_hex(32)
        self._install(self.cm, key, "use ROLE : CentralManager\nuse ROLE : Submit")
        for node in self.nodes:
            self._install(node, key, "use ROLE : Execute")

    def _boot_router(self):
        return self._boot("gw")

    def _boot_node(self, name):
        node = self._boot(name)
        self._connect(node, "to-ep", NODES[name], EP_GATEWAY)
        node.sh("mv /etc/OpenCL/vendors/pocl.icd /etc/OpenCL")
        return node

    def _boot(self, name, *more_layers, **options):
        host = Host(f"{name}.pool.test", (*more_layers, *self._layers), **options)
        self.callback(host.close)
        host.write("/usr/local/bin/systemctl", SYSTEMCTL, mode="755")
        return host

    def _connect(self, host, switch, address, gateway):
        port = host.name.partition(".")[0]
        index = 50 + len(self.gw.sh("ip -oneline link").splitlines())  # leaves room to precede it
        near, far = f"name {port} index {index}", f"name eth0 index {index + 10}"
        ends = f"{near} netns {self.gw.init} type veth peer {far} netns {host.init}"
        subprocess.run(["ip", "link", "add", *ends.split()], check=True)
        self.gw.sh(f"ip link set dev {port} master {switch} up")
        host.sh(f"""
            ip address add {address}/24 dev eth0
            ip link set eth0 up
            ip route add default via {gateway}
            echo 'nameserver {gateway}' > /etc/resolv.conf
            echo '127.0.0.1 localhost' > /etc/hosts
        """)

    def _install(self, host, key, role):
        host.write("/etc/condor/config.d/10-pool.conf", self._config + role + "\n")
        host.write("/usr/local/bin/vi", EDITOR_THAT_DELETES_THE_LINE, mode="755")
        host.write("/etc/condor/passwords.d/POOL", key, mode="600")
        host.sh("""
            install -d -o condor -g condor /run/condor /run/lock/condor
            umask 077
            mkdir -p /etc/condor/tokens.d
            condor_token_create -identity condor@pool.test > /etc/condor/tokens.d/pool
        """)

    def add_user(self, name, *hosts):
        """On every host, unless some are given. alice is there from the start."""
        for host in hosts or (self.cm, *self.nodes):
            host.sh(f"useradd --create-home {name}")

    def serve_dns(self, records):
        self.gw.write("/etc/dnsmasq.conf", f"no-resolv\nno-hosts\nlocal=/#/\n{records}\n")
        self.gw.sh("""
            if [ -e /run/dnsmasq.pid ]; then
                old=$(cat /run/dnsmasq.pid)
                kill -KILL "$old"
                while [ -e "/proc/$old" ]; do sleep 0.05; done
            fi
            dnsmasq --pid-file=/run/dnsmasq.pid
        """)

    def configure(self, text, host=None, name="50-site.conf"):
        """Add lines to a configuration file, on the first node unless `host` is given."""
        (host or self.ep).sh(f"cat >> /etc/condor/config.d/{name}", stdin=text + "\n")

    def dropin(self, flags=""):
        """As an earlier pool of this kind printed it, since that takes as long as a run."""
        if (key := (type(self), self._layers, flags)) not in _dropins:
            _dropins[key] = self.ep.sh(f"nodecheck condor-config {flags}")
        return _dropins[key]

    def install_hook(self, flags="", period=2):
        for node in self.nodes:
            node.write(DROPIN, self.dropin(flags) + "\n")
            self.configure(f"STARTD_CRON_NODECHECK_PERIOD = {period}", node, "91-period.conf")

    def install_guard(self, flags=""):
        file = "/etc/condor/config.d/99-nodecheck-guard.conf"
        self.cm.sh(f"nodecheck condor-config --access-point {flags} > {file}")

    def start_central_manager(self):
        self.cm.sh("condor_master")
        wait_until(lambda: self.cm.peek("/var/log/condor/.collector_address"), "the collector")

    def start_node(self):
        self.ep.sh("condor_master")

    def reboot(self, meanwhile=":"):
        """All that the node holds in memory is lost."""
        self.ep.sh("""
            while pids=$(pgrep '^condor_|^nodecheck'); do kill -KILL $pids || :; sleep 0.1; done
            rm -rf /run/nodecheck /run/condor/nodecheck /dev/shm/* /var/log/condor/.*_address
            cat /proc/sys/kernel/random/uuid > /run/boot_id
            mount --bind /run/boot_id /proc/sys/kernel/random/boot_id
        """)
        self.ep.sh(meanwhile)
        self.start_node()

    def start(self):
        self.start_central_manager()
        for node in self.nodes:
            node.sh("condor_master")
        log = "/var/log/condor/CollectorLog"
        wait_until(lambda: re.search("PvtAd *: Inserting", self.cm.peek(log)), "a node")
        wait_until(lambda: len(set(self.advertised("Machine"))) >= len(self.nodes), "the nodes")

    def paste(self, remedy, host=None):
        """Give a remedy to root's shell, as an admin would."""
        (host or self.ep).write("/root/remedy", remedy + "\n")
        (host or self.ep).run("bash /root/remedy > /root/remedy.out 2>&1")

    def advertised(self, expression):
        """`expression` in each of the collector's slot ads."""
        return self.cm.run(f"condor_status -af '{expression}'").stdout.splitlines()

    def wait_for_ad(self, expression, seconds=0):
        seconds = max(seconds, self.patience)
        try:
            wait_until(lambda: set(self.advertised(expression)) == {"true"}, expression, seconds)
        except TimeoutError as error:
            raise TimeoutError(f"{error}; got {self.advertised('NodeCheckReason')}") from None

    def pid(self, daemon):
        """The process id of a daemon of the execute node, in that host's own namespace."""
        return self.ep.sh(f"pgrep --oldest --exact {f'condor_{daemon}'[:15]}")

    def submit(self, extra="", copies=1, user="alice"):
        wait_until(lambda: self.cm.run("condor_q", "alice").returncode == 0, "the schedd")
        script = f"cd /home/{user}; condor_submit -terse"
        return self.cm.sh(script, user, stdin=f"{JOB}{extra}\nqueue {copies}\n").split()[0]

    def job(self, job_id, attribute):
        """An attribute of a job that is still in the queue, else ''."""
        return self.cm.sh(f"condor_q {job_id} -af {attribute}", "alice")

    def finished(self, job_id):
        cluster = job_id.partition(".")[0]
        if f" ClusterId = {cluster} " not in self.cm.peek("/var/spool/condor/history"):
            return False
        return self.cm.sh(f"condor_history {job_id} -limit 1 -af ExitCode", "alice") == "0"

    def run_job(self, extra=""):
        self.wait_until_finished(self.submit(NO_OUTPUT + extra))

    def wait_until_finished(self, job_id):
        wait_until(lambda: self.finished(job_id), f"job {job_id} to finish", self.patience)

    def wait_until_rejected(self, job_id):
        """Wait until the negotiator has considered the job and found it no slot."""
        wait_until(lambda: "no match" in self.job(job_id, "LastRejMatchReason"), "a rejection")
