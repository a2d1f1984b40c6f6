"""Lines for an nhc.conf that hold on a prepared test host, each with a way to break it."""

import re

from cases.mounts import fuse
from testpool.pool import EP_GATEWAY

MEMORY = (
    "MemTotal: {} kB\\nMemFree: {} kB\\nMemAvailable: {} kB\\nSwapTotal: {} kB\\nSwapFree: {} kB"
)
PROCESSOR = (
    "processor\\t: {0}\\nphysical id\\t: 0\\nsiblings\\t: {1}\\ncore id\\t: {0}\\ncpu cores\\t: {1}"
)
PORT = "/sys/class/infiniband/mlx5_0/ports/1"
GIB = 1024**2


def memory(total=31 * GIB, free=GIB, swap=8 * GIB, free_swap=GIB):
    return f"printf '{MEMORY.format(total, free, free, swap, free_swap)}\\n' > /run/meminfo"


def cores(number):
    blocks = "\\n\\n".join(PROCESSOR.format(core, number) for core in range(number))
    return f"printf '{blocks}\\n' > /run/cpuinfo"


def load(figure):
    return f"echo {figure} 1.00 1.00 1/9 9 > /run/loadavg"


def start(name, user="root"):
    program = f"/usr/sbin/{name}"
    return f"cp -n /bin/sleep {program}; runuser -u {user} -- setsid -f {program} 9999 >&- 2>&-"


def stop(name):
    return f"while pkill -KILL -x {name}; do sleep 0.05; done"


def moved(path):
    return f"mv '{path}' '{path}.away'", f"mv '{path}.away' '{path}'"


def holding(path, text):
    return f"mv {path} {path}.away; echo '{text}' > {path}", f"mv {path}.away {path}"


def dmi(version="2.0.1", speed=3200):
    return f"""printf '%b\\n' 'Handle 0x0000, DMI type 0, 24 bytes' 'BIOS Information' \\
        '\\tVersion: {version}' '' 'Handle 0x0011, DMI type 17, 40 bytes' 'Memory Device' \\
        '\\tSpeed: {speed} MT/s' '' 'Handle 0x0012, DMI type 127, 4 bytes' > /run/dmi"""


# It waits as for a disk, in state D: its child, which is alice's, never gets to run a program.
WAITING_DAEMON = """#!/usr/bin/python3
import os, pwd
os.setresuid(pwd.getpwnam("alice").pw_uid, 0, 0)
opening = (os.POSIX_SPAWN_OPEN, 0, "/run/never", os.O_RDONLY, 0)
os.posix_spawn("/bin/true", ["true"], {}, resetids=True, file_actions=[opening])
"""
START_WAITING = """
setsid -f /usr/sbin/rsyslogd > /dev/null 2>&1
until ps -C rsyslogd -o state= | grep -q D; do sleep 0.05; done
"""
NO_PINGS = """
nft add table quiet; nft 'add chain quiet in { type filter hook input priority 0; }'
nft add rule quiet in ip protocol icmp drop
"""
# The hardware is of stand-in files; the rest is real.
PREPARE = f"""
{memory()}; {cores(4)}; {load(1.5)}; {dmi()}
for file in meminfo cpuinfo loadavg; do mount --bind /run/$file /proc/$file; done
printf '#!/bin/sh\\ncat /run/dmi\\n' > /usr/sbin/dmidecode; chmod 755 /usr/sbin/dmidecode
mount -t tmpfs -o size=1m,mode=755 class /sys/class; ln -s /sys/devices/virtual/net /sys/class/net
mkdir -p {PORT} /sys/class/infiniband_mad; echo 5 > /sys/class/infiniband_mad/abi_version
echo '4: ACTIVE' > {PORT}/state; echo '5: LinkUp' > {PORT}/phys_state
echo '100 Gb/sec (4X EDR)' > {PORT}/rate
ip link add eth7 type veth peer name far7
mkdir /scratch; mount -t tmpfs -o size=16m,nr_inodes=2000,nosuid scratch /scratch
{fuse("/srv/export", "/data")}
echo 'server one' > /etc/site.conf; touch /var/log/messages /run/ready; chmod 1777 /var/tmp
{start("sshd")}; {start("crond")}
mkfifo -m 666 /run/never; {START_WAITING}
printf '#!/bin/sh\\ncat /run/dmesg\\n' > /usr/bin/dmesg; echo booted > /run/dmesg
ln -s busybox /usr/bin/ping
mkdir /run/empty '/run/a b'; touch /run/target /run/mode; ln -s target /run/link
echo 'a b' > /run/spaces; echo 'ver d, 7.' > /run/words
"""
FILL, EMPTY = "head -c 15m /dev/zero > /scratch/full", "find /scratch -mindepth 1 -delete"
MANY_FILES = "cd /scratch; seq 1500 | xargs touch"
RETURN = "mount -t tmpfs -o size=16m,nr_inodes=2000,nosuid scratch /scratch"

# The line, what breaks it, and what mends that. One whose mask leaves this host out never fails.
ROWS = [
    ("* || check_hw_cpuinfo 1 4 4", cores(3), cores(4)),
    ("* || check_hw_physmem 32gb 32gb 5%", memory(total=16 * GIB), memory()),
    ("* || check_hw_physmem 16g 32g", memory(total=64 * GIB), memory()),
    ("* || check_hw_swap 8g 8g 3%", memory(swap=0, free_swap=0), memory()),
    ("* || check_hw_mem 40g 40g 5%", memory(swap=GIB), memory()),
    ("* || check_hw_physmem_free 1MB", memory(free=100), memory()),
    ("* || check_hw_swap_free 1024", memory(free_swap=100), memory()),
    ("* || check_hw_mem_free 1mb", memory(free=100, free_swap=100), memory()),
    ("* || check_hw_ib 100", f"echo '1: DOWN' > {PORT}/state", f"echo '4: ACTIVE' > {PORT}/state"),
    ("* || check_hw_ib 100 mlx5_0:1", f"echo 25 Gb > {PORT}/rate", f"echo 100 Gb > {PORT}/rate"),
    ("* || check_hw_eth eth7", "ip link set eth7 name eth8", "ip link set eth8 name eth7"),
    ('* || check_dmi_data_match "BIOS Information: Version: 2.0.1"', dmi("1.9"), dmi()),
    ('* || check_dmi_data_match -t "Memory Device" "*Speed: 3200 MT/s"', dmi(speed=2400), dmi()),
    ("* || check_dmi_raw_data_match '/Version: 2/'", dmi("1.9"), dmi()),
    (
        "* || check_fs_mount_rw -f /scratch",
        "mount -o remount,ro /scratch",
        "mount -o remount,rw /scratch",
    ),
    ("* || check_fs_mount -t tmpfs -s '/^scr/' -f /scratch", "umount /scratch", RETURN),
    (
        "* || check_fs_mount -o '/(^|,)nosuid(,|$)/' -f /scratch",
        "mount -o remount,suid /scratch",
        "mount -o remount,nosuid /scratch",
    ),
    (
        "* || check_fs_mount /data /srv/export 'fuse*'",
        "mount -t tmpfs -o size=1m other /data",
        "umount /data",
    ),
    ("* || check_fs_free /scratch 10%", FILL, EMPTY),
    ("* || check_fs_free /scratch 4M", FILL, EMPTY),
    ("* || check_fs_used /scratch 50%", FILL, EMPTY),
    (
        "* || check_fs_size /scratch 10M 20M",
        "mount -o remount,size=2m /scratch",
        "mount -o remount,size=16m /scratch",
    ),
    ("* || check_fs_ifree /scratch 1k", MANY_FILES, EMPTY),
    ("* || check_fs_iused /scratch 1000", MANY_FILES, EMPTY),
    ("* || check_file_test -r -w -x -d -k /tmp /var/tmp", "chmod -t /var/tmp", "chmod +t /var/tmp"),
    (
        "* || check_file_test -r -s /etc/site.conf",
        ": > /etc/site.conf",
        "echo 'server one' > /etc/site.conf",
    ),
    (
        "* || check_file_test -c -w /dev/full",
        "rm /dev/full; touch /dev/full",
        "rm /dev/full; mknod -m 666 /dev/full c 1 7",
    ),
    (
        "* || check_file_stat -m 0666 -u 0 -g 0 -t 1 -T 5 /dev/zero",
        "chmod 600 /dev/zero",
        "chmod 666 /dev/zero",
    ),
    (
        "* || check_file_stat -n 7200 /var/log/messages",
        "touch -d yesterday /var/log/messages",
        "touch /var/log/messages",
    ),
    (
        "* || check_file_contents /etc/site.conf 'server *' '!/localhost/'",
        "echo localhost >> /etc/site.conf",
        "sed -i 2d /etc/site.conf",
    ),
    (
        "* || check_ps_service -u root sshd",
        f"{stop('sshd')}; {start('sshd', 'alice')}",
        f"{stop('sshd')}; {start('sshd')}",
    ),
    ("* || check_ps_service -d crond cron", stop("crond"), start("crond")),
    ("* || check_ps_daemon crond root", stop("crond"), start("crond")),
    (
        "* || check_ps_blacklist sshd '!root'",
        start("sshd", "alice"),
        f"{stop('sshd')}; {start('sshd')}",
    ),
    ("* || check_ps_loadavg 24", load(30.5), load(1.5)),
    ("* || check_ps_loadavg $((2*HW_CORES))", load(9.5), load(1.5)),
    ("* || check_cmd_status -t 5 -r 1 test -e /run/flag", "touch /run/flag", "rm /run/flag"),
    (
        "* || check_cmd_output -m '/^[[:space:]]*inet 127/' /usr/sbin/ip address",
        "ip address del 127.0.0.1/8 dev lo",
        "ip address add 127.0.0.1/8 dev lo",
    ),
    # Where NHC reads a line otherwise than it seems to.
    ("* || export LANG=C; check_fs_mount_rw -f /scratch", "umount /scratch", RETURN),
    ("* || check_hw_eth lo && check_file_test -f /run/mode", *moved("/run/mode")),
    ("* || export A=1 B=/run/target; check_file_test -f $B", *moved("/run/target")),
    ("* || C='-d -r' D=/run E=$D/empty; check_file_test $C $E", *moved("/run/empty")),
    ("ep* || F='/run/a b'; check_cmd_status test -d \"$F\"", *moved("/run/a b")),
    (r"* || check_cmd_dmesg -m '!/I.O error\|Machine check/'", *holding("/run/dmesg", "I/O error")),
    ("* || check_file_test -L -e /run/link", *moved("/run/target")),
    ("* || check_file_test /run/empty -s -d", *moved("/run/empty")),
    ("* || check_file_test -! -e /run/flag", "touch /run/flag", "rm /run/flag"),
    ("* || check_file_stat -m 0777 /run/link", *moved("/run/link")),
    ("* || check_file_stat -M 0600 /run/mode", "chmod 400 /run/mode", "chmod 644 /run/mode"),
    ("* || check_file_contents /run/mdstat '!/_/'", "echo [U_] > /run/mdstat", "rm /run/mdstat"),
    ("* || check_file_contents /run/spaces 'a   b'", *holding("/run/spaces", "a   b")),
    (r"* || check_file_contents /run/words '/r \\d/'", *holding("/run/words", "ver 1, 7.")),
    (r"* || check_file_contents /run/words '/\\<7\\>/'", *holding("/run/words", "ver d, 77.")),
    (r"* || check_file_contents /run/words '!*\\*'", *holding("/run/words", "ver d, 7*")),
    (r"* || check_file_contents /run/words '!/[\\w],/'", *holding("/run/words", "ver w, 7.")),
    ("* || check_ps_daemon /usr/sbin/rsyslogd root", stop("rsyslogd"), START_WAITING),
    (
        "* || check_ps_service -m '/^.usr.sbin.crond$/' cron",
        f"{stop('crond')}; setsid -f crond 9999 >&- 2>&-",
        f"{stop('crond')}; {start('crond')}",
    ),
    ("* || check_ps_service -E : -m /usr/sbin/miner rsyslogd", start("miner"), stop("miner")),
    ("* || check_ps_loadavg 16", load("16.00"), load(1.5)),
    ("* || check_hw_physmem_free 2048B", memory(free=2000), memory()),
    ("* || check_hw_ib", *moved("/sys/class/infiniband_mad/abi_version")),
    ("* || check_fs_iused /scratch 11", "cd /scratch; seq 10 | xargs touch", EMPTY),
    (
        "* || check_fs_mount -o '!/^relatime/' -o 'rw*' -f /scratch",
        "mount -o remount,ro /scratch",
        "mount -o remount,rw /scratch",
    ),
    ('* || check_dmi_data_match -t "Memory Device" "*Device: Speed: 3*"', dmi(speed=2400), dmi()),
    (
        '* || check_dmi_data_match -n -t "Memory Device" "/: 800 /"',
        "sed -i s/Memory/Other/ /run/dmi",
        dmi(),
    ),
    (f"* || check_net_ping {EP_GATEWAY}", NO_PINGS, "nft delete table quiet"),
    *(
        (f"{mask} || check_file_test -e /run/ready", "rm /run/ready", "touch /run/ready")
        for mask in ("ep*", "!cm*", "/^e[o-q]/", "!{n[01-20],n99}")
    ),
]
ELSEWHERE = [
    f"{mask} || check_file_test -e /nowhere"
    for mask in ("ep", "EP*", "!*.test", "{ep[1-9]}", "/^cm/")
]
LINES = [*(row[0] for row in ROWS), *ELSEWHERE]
# It holds, but takes longer than a check gets by default.
SLOW_LINE = f"* || check_net_ping -c 15 -w 20 {EP_GATEWAY}"


def prepare(host):
    host.write("/usr/sbin/rsyslogd", WAITING_DAEMON, "755")
    host.sh(PREPARE)


def import_lines(host, lines):
    """Gives the line that each site check was made from."""
    host.write("/root/nhc.conf", "\n".join(lines) + "\n")
    settings = host.sh("nodecheck import-nhc /root/nhc.conf")
    host.write("/etc/nodecheck/conf.d/nhc.toml", settings)
    origins = {}
    for line, part in zip(lines, re.split(r"(?m)^# Line ", settings)[1:]):
        ids = re.findall(r"(?m)^\[(site\..*)\]$", part)
        assert ids, part
        origins |= dict.fromkeys(ids, line)
    return origins


def failing(host, origins):
    """The lines that nodecheck fails."""
    report = host.nodecheck("--only site")
    assert not report.having("unknown", "warn"), report
    return {origins[id_] for id_ in report.having("fail")}
