"""`make field-reports`: public reports of one bad node, rebuilt on the test pool."""

import sys
from dataclasses import dataclass

from testpool.host import wait_until
from testpool.pool import EP_GATEWAY, Pool
from testpool.three_nodes import BAD, ask, submit, three_nodes, wait_for_the_queue, wrapper

SHARED_TMP = "echo 'MOUNT_UNDER_SCRATCH =' > /etc/condor/config.d/60-tmp.conf"
LISTEN = "perl -MIO::Socket::INET -e '$s = IO::Socket::INET->new(LocalPort => 12346, Listen => 1)"
ASIDE = "> /dev/null 2>&1 &"


@dataclass
class Report:
    name: str
    source: str  # an issue or a pull request on GitHub
    breaks: str  # run on the bad node
    script: str  # the job
    cause: str  # words of the difference that names it
    everywhere: str = ":"  # run on every node
    is_slow: bool = False


REPORTS = [
    Report(
        "/tmp is full",
        "cBio/cbio-cluster/issues/18",
        "mount -t tmpfs -o size=2m tmpfs /tmp; head -c 2M /dev/zero > /tmp/left.fq",
        "f=$(mktemp /tmp/sort.XXXXXX); head -c 1M /dev/zero > $f; rm $f",
        "free of /tmp",
        SHARED_TMP,
    ),
    Report(
        "its own name does not resolve",
        "adoptium/infrastructure/issues/1423",
        "sed -i /own-name/d /etc/hosts; sed -i s/dns// /etc/nsswitch.conf",
        "hostname -i",
        "is not found",
        'echo "192.0.2.10 cm.pool.test\n$(hostname -i) $(hostname) # own-name" >> /etc/hosts',
    ),
    Report(
        "a stray process holds a port",
        "nodejs/node/issues/10104",
        f"{LISTEN}; sleep 3600' {ASIDE}",
        f"""{LISTEN} or die "Error: bind EADDRINUSE null:12346\\n"'""",
        "port 12346",
    ),
    Report(
        "/tmp has no inodes left",
        "adoptium/infrastructure/issues/1658",
        "mount -t tmpfs -o size=64m,nr_inodes=50 tmpfs /tmp; seq -f /tmp/%g 60 | xargs touch || :",
        "d=$(mktemp -d /tmp/installer.XXXXXX); rmdir $d",
        "inodes in /tmp",
        SHARED_TMP,
    ),
    Report(
        "the users have no account",
        "TIGRLab/admin/issues/615",
        "userdel alice; userdel bob",
        "whoami",
        "account alice is unknown",
    ),
    Report(
        "the umask is 0",
        "coreos/coreos-ci-lib/pull/34",
        wrapper('umask 0; exec "$@"'),
        "mkdir d; stat -c %a d | grep -q 755 || { echo world-writable folder >&2; exit 1; }",
        "mask",
    ),
    Report(
        "stray processes take the CPU",
        "adoptium/infrastructure/issues/1939",
        wrapper('exec taskset -c 1 "$@"')
        + f"for n in $(seq 16); do setsid taskset -c 1 sh -c 'while :; do :; done' {ASIDE} done",
        "i=0; while [ $((i += 1)) -lt 1000000 ]; do :; done; exit",
        "CPU's speed",
        wrapper('exec taskset -c 0 "$@"'),
        is_slow=True,
    ),
    Report(
        "a library of the software area is corrupt",
        "ComputeCanada/software-stack/issues/73",
        "dd if=/dev/zero of=/opt/stack/lib/libc.so.6 bs=4096 seek=48 count=200 conv=notrunc",
        "LD_LIBRARY_PATH=/opt/stack/lib sort /etc/passwd > /dev/null",
        "libc.so.6",
        "mkdir -p /opt/stack/lib; cp /lib/*-linux-gnu/libc.so.6 /opt/stack/lib",
    ),
    Report(
        "a stale lock file",
        "nodejs/build/issues/2475",
        "touch /srv/workspace/index.lock",
        "l=/srv/workspace/index.lock; [ ! -e $l ] || "
        """{ echo "fatal: Unable to create '$l': File exists." >&2; exit 128; }""",
        "index.lock",
        "install -d -m 1777 /srv/workspace",
    ),
    Report(
        "its name server answers for any name",
        "nodejs/node-v0.x-archive/issues/25858",
        f"dnsmasq -a 127.0.0.2 -z -R -S /pool.test/{EP_GATEWAY} -A /invalid/127.0.0.3\n"
        "echo nameserver 127.0.0.2 > /etc/resolv.conf",
        "! getent hosts no-such-name.invalid || { echo expected ENOTFOUND >&2; exit 1; }",
        "name server",
    ),
]


def first_three(found):
    """Of what `diff` gave."""
    stops = [one["summary"] for one in found["not_run"] if one["host"] == BAD]
    return [*stops, *(one["summary"] for one in found["differences"])][:3]


def play(report):
    with three_nodes(Pool, "25") as pool:
        for node in pool.nodes:
            node.sh(report.everywhere)
        pool.nodes[1].sh(report.breaks)
        pool.cm.sh("chmod 755 /home/*")
        pool.install_guard("--enforce")
        pool.start()
        wait_until(lambda: pool.cm.run("condor_q", "alice").returncode == 0, "the schedd")
        for user in ("alice", "bob"):
            submit(pool, user, f"set -e; {report.script}\nsleep 4", 15)
        wait_for_the_queue(pool)
        suspects = [one["host"] for one in ask(pool, "suspects")[1]["suspects"]]
        incidents = ask(pool, "pool --since 1h")[1]["incidents"]
        out = {one["node"] for one in incidents if one["id"] == "pool.excluded"}
        leads = first_three(ask(pool, "diff ep2")[1])
    right = {
        "suspects": suspects == [BAD],
        "guard": out == (set() if report.is_slow else {BAD}),
        "diff": report.cause in " ".join(leads),
    }
    print(f"{report.name} (https://github.com/{report.source})\n  {right}", *leads, sep="\n  ")


if __name__ == "__main__":
    for one in REPORTS:
        if not sys.argv[1:] or any(word in one.name for word in sys.argv[1:]):
            play(one)
