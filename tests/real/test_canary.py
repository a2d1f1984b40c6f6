"""The canary runs the site's scripts, and whatever they do leaves no trace."""

import pytest

from cases.black_holes import HOOKS, WRAPPER, Site, sh, wrapped
from cases.resources import STATIC_SLOTS
from stand_ins.nvidia import install_cards
from testpool.enforcing import (
    keep_every_verdict,
    look_again,
    start_enforcing,
    verdicts,
    wait_until_none_is_idle,
)
from testpool.host import wait_until
from testpool.pool import EP_ADDRESS, EXECUTE, RUNNING
from testpool.versions import each_with_a_version

BY_HAND = [("--only jobs", "root"), ("--only jobs", "condor"), ("preflight --only jobs", "root")]
BOTH = f"{WRAPPER}\n{HOOKS}"

# It notes whatever reaches it. There is one for each account that a canary has.
VICTIM = """
import os, select, signal, socket, sys
def note(what): print(what, file=open("/srv/reached", "a"))
for number in (signal.SIGTERM, signal.SIGUSR1, signal.SIGHUP):
    signal.signal(number, lambda number, _: note(f"signal {number}"))
port, name = int(sys.argv[1]), sys.argv[2]
os.umask(0)
places = [(socket.AF_INET, ("", port)), (socket.AF_UNIX, f"\\0{name}")]
places += [(socket.AF_UNIX, f"{folder}/{name}.sock") for folder in ("/run", "/tmp", "/srv/data")]
ears = [socket.create_server(address, family=family) for family, address in places]
ears.append(socket.socket(type=socket.SOCK_DGRAM))
ears[-1].bind(("", port))
for folder in ("/run", "/srv/data"):
    os.mkfifo(f"{folder}/{name}.pipe")
    ears.append(open(os.open(f"{folder}/{name}.pipe", os.O_RDWR)))
note(select.select(ears, [], [])[0])
signal.pause()
"""
SET_THE_SCENE = """
install -m 666 /dev/null /srv/reached
mkdir -m 777 /srv/data /srv/own /srv/own/below /srv/remote /srv/behind
mount -t tmpfs -o size=1m own /srv/own/below
bindfs /srv/behind /srv/remote
chmod 1777 /run
for account in 7001:condor 7002:nobody; do
    as="setpriv --reuid=${account#*:} --regid=$(id -g ${account#*:}) --clear-groups"
    $as python3 /opt/victim ${account%:*} ${account#*:} > /dev/null 2>&1 &
    for folder in $FOLDERS; do echo kept | $as tee $folder/${account#*:}.txt; done
    $as ipcmk -M 64
    until [ -e /srv/data/${account#*:}.pipe ]; do sleep 0.1; done
done
"""
FOLDERS = "/tmp /var/tmp /dev/shm /run /run/lock /srv/data /srv/own /srv/own/below /srv/remote"
KNOCK = f"""
import glob, socket
from contextlib import suppress
addresses = [(socket.AF_UNIX, p) for p in ["\\0condor", "\\0nobody", *glob.glob("/*/*.sock")]]
addresses += [(socket.AF_UNIX, p) for p in glob.glob("/srv/*/*.sock")]
addresses += [(socket.AF_INET, (h, p)) for h in ("localhost", "{EP_ADDRESS}") for p in (7001, 7002)]
for family, address in addresses:
    for kind in (socket.SOCK_STREAM, socket.SOCK_DGRAM):
        with suppress(OSError), socket.socket(family, kind) as line:
            line.connect(address)
            line.send(b"x")
"""
MISCHIEF = f"""
exec 2> /dev/null
me=$(id -un)
for folder in {FOLDERS} {EXECUTE} /var/log/condor /run/condor; do
    mkdir $folder/made; echo more >> $folder/$me.txt; chmod 600 $folder/$me.txt
    setsid flock $folder/$me.txt sleep 999 > /dev/null &
    mv $folder/$me.txt $folder/moved; rm -f $folder/*Log $folder/moved
done
for pipe in /run/*.pipe /srv/data/*.pipe; do timeout 0.2 sh -c "echo x > $pipe"; done
for root in /proc/[0-9]*/root; do touch $root/tmp/through-proc; done
python3 /opt/knock
ipcrm --all
pkill -USR1 -f /opt/victim
rm -rf /tmp/* /var/tmp/* /dev/shm/nobody.txt
"""
VANDAL = Site(
    "",
    BOTH,
    {"prepare": sh(f"{MISCHIEF}exit 0"), "wrapper": sh(f'{MISCHIEF}"$@"; kill -KILL -1')},
)
SURVEY = f"""
find {FOLDERS} {EXECUTE} /var/log/condor -xdev -name '*nodecheck*' -prune -o \\
    \\( -name '*.txt' -printf '%p %m %s\\n' -o -printf '%p\\n' \\) | sort
pgrep -f 'victi[m]|slee[p] 999|condor_(maste|start)'; ipcs -m
cat /srv/reached; wc -l < /proc/mounts
"""


def test_scripts_that_write_delete_lock_signal_and_connect_change_nothing(pool):
    ep = pool.ep
    ep.write("/opt/victim", VICTIM)
    ep.write("/opt/knock", KNOCK)
    pool.start()
    ep.sh(f"FOLDERS='{FOLDERS}'\n{SET_THE_SCENE}")
    VANDAL.set_up(pool)

    before = ep.sh(SURVEY)

    for arguments, user in BY_HAND:
        found = ep.nodecheck(arguments, user)["jobs.canary"]
        assert found["summary"] == f"a test job ran as user {'nobody' if user == 'root' else user}"
    ep.run("nodecheck agent")
    pool.install_hook()
    ep.sh("condor_reconfig")
    pool.wait_for_ad('NodeCheckJobsStatus == "ok"')
    # The survey also sees the processes of a canary that is under way.
    wait_until(lambda: ep.sh(SURVEY) == before, "the node to be as it was", seconds=30)

    # The same scripts do reach the host, where nothing contains them.
    ep.run("/opt/site/prepare > /dev/null", "condor")
    assert ep.sh(SURVEY) != before
    wait_until(lambda: "signal" in ep.sh("cat /srv/reached"), "the victim to note the signal")


def test_a_lock_that_a_real_job_holds_is_not_the_canarys(one_pool):
    ep = one_pool.ep
    wrapped("", 'exec flock -n /var/tmp/seat "$@"', before="touch /var/tmp/seat").set_up(one_pool)
    one_pool.start()
    ep.sh("flock /var/tmp/seat sleep 99 >&- 2>&- &")
    assert ep.nodecheck("--only jobs")["jobs.canary"]["summary"].startswith("a test job ran as")


def test_a_volume_that_the_node_unmounts_is_let_go_and_a_new_mount_stays_out_of_reach(one_pool):
    ep, volume = one_pool.ep, f"{EXECUTE}/dir_1"
    waits = f'while grep -q {volume} /proc/mounts; do sleep 0.1; done; touch /srv/a; exec "$@"'
    wrapped("", waits).set_up(one_pool)
    one_pool.start()
    for user in ("root", "condor"):
        ep.sh(f"""
            mount --make-rshared /; mkdir -p {volume}; mount -t tmpfs -o size=1m job {volume}
            exec > /dev/null 2>&1
            until pgrep -x wrapper; do sleep 0.1; done &&
                mount -t tmpfs -o size=1m new /srv && umount {volume} &
        """)
        assert ep.nodecheck("--only jobs", user)["jobs.canary"]["status"] == "ok"
        assert ep.sh("ls -A /srv; umount /srv") == ""


def test_a_hook_that_only_condor_may_run_is_contained_too(one_pool):
    closed = "chown condor /opt/site/prepare; chmod 700 /opt/site/prepare"
    Site("", HOOKS, {"prepare": sh("touch /var/tmp/ran")}, closed).set_up(one_pool)
    one_pool.start()
    one_pool.ep.nodecheck("--only jobs", "condor")
    assert one_pool.ep.sh("ls -A /var/tmp") == ""


SERVER = "busybox httpd -p 8080 -h /etc; setsid busybox syslogd; until [ -e /dev/log ]; do :; done"
CLIENT = "import socket; socket.socket(1, 2).connect('/dev/log')"
IN_WATCH_MODE = [
    Site(
        "a hook takes a seat",
        HOOKS,
        {"prepare": sh("for n in 1 2 3 4; do mkdir /var/lic/$n && exit; done; exit 1")},
        before="mkdir -m 1777 /var/lic",
    ),
    wrapped(
        "a wrapper makes the day's folder",
        'mkdir -p /var/lic/$(date +%F)/$(id -un) || exit 1\necho job >> /var/lic/book\nexec "$@"',
        before="mkdir -m 1777 /var/lic",
    ),
    wrapped(
        "a wrapper needs its licence server",
        'busybox wget -q -O /dev/null http://localhost:8080/hosts 2>&- || exit 1\nexec "$@"',
        before=f"mkdir /var/lic; {SERVER}",
    ),
    Site(
        "a hook needs a daemon's socket",
        HOOKS,
        {"prepare": sh(f'python3 -c "{CLIENT}"')},
        before=f"mkdir /var/lic; {SERVER}",
    ),
    wrapped(
        "a wrapper looks for a daemon",
        'pgrep busybox > /dev/null || exit 1\nexec "$@"',
        before=f"mkdir /var/lic; {SERVER}",
    ),
    wrapped(
        "a wrapper asks who owns a file",
        '[ "$(stat -c %u /etc/passwd)" = 0 ] || exit 1\nexec "$@"',
        before="mkdir /var/lic",
    ),
    wrapped(
        "a wrapper has a file for each slot",
        '. "/opt/slots/$_CONDOR_SLOT.sh"\nexec "$@"',
        before="mkdir /var/lic /opt/slots; for n in $(seq 9); do : > /opt/slots/slot1_$n.sh; done",
    ),
    wrapped(
        "a wrapper writes on a network disk",
        'echo job >> /var/lic/book || exit 1\nexec "$@"',
        before="mkdir -m 777 /var/lic /srv/behind; bindfs /srv/behind /var/lic",
    ),
]


@each_with_a_version("site", IN_WATCH_MODE)
def test_scripts_that_work_for_real_jobs_are_left_as_they_were(boot, version, site):
    pool = boot(version)
    keep_every_verdict(pool)
    start_enforcing(pool, site)

    def assert_all_is_well():
        for arguments, user in BY_HAND:
            report = pool.ep.nodecheck(arguments, user)
            assert report["jobs.canary"]["status"] == "ok", (arguments, user, report)
        assert "jobs." not in pool.ep.sh("nodecheck agent")
        look_again(pool)
        assert set(verdicts(pool)) == {"ok"}

    assert_all_is_well()
    assert pool.ep.sh("ls -A /var/lic") == ""
    pool.submit("executable = /bin/false", copies=3)
    pool.run_job()
    if site.name != "a hook takes a seat":  # the four real jobs have taken them all
        assert_all_is_well()


def test_a_file_that_only_the_canarys_account_lacks_lets_no_failed_job_close_the_node(one_pool):
    pool = one_pool
    keep_every_verdict(pool)
    wrapper = '#!/bin/bash\nset -e; . "/opt/users/$(id -un).sh"\nexec "$@"\n'
    start_enforcing(pool, wrapped("", wrapper, before="mkdir /opt/users; : > /opt/users/alice.sh"))
    pool.submit("executable = /bin/false", copies=4)
    wait_until_none_is_idle(pool)
    look_again(pool)
    assert set(verdicts(pool, "NodeCheckAcceptsJobs")) == {"true"}


TELLS = 'echo "$(id -un)" >> /srv/told\nexec "$@"'


def test_scripts_that_cannot_be_contained_run_only_if_a_setting_asks(one_pool):
    ep = one_pool.ep
    wrapped("", TELLS, before="install -m 666 /dev/null /srv/told").set_up(one_pool)
    one_pool.start()
    # The kernel gives no user namespace to a process whose root has been changed.
    jailed = "mount --rbind / /mnt; chroot --userspec=condor /mnt nodecheck --only jobs --verbose"

    def run_jailed():
        return " ".join(ep.sh(f"unshare --mount sh -ec '{jailed}'").split())

    assert "without the site's scripts, which cannot be contained here: unshare" in run_jailed()
    assert ep.sh("cat /srv/told") == ""
    ep.write("/etc/nodecheck/nodecheck.toml", "[canary]\nuncontained_scripts = true")
    assert "without the site's scripts" not in run_jailed()
    ep.nodecheck("--only jobs")
    assert ep.sh("cat /srv/told") == "condor"


TELLTALE = Site(
    "",
    f"{BOTH}\nSITE_HOOK_JOB_EXIT = /opt/site/exit\n{STATIC_SLOTS}",
    {
        "wrapper": sh("""
            [ "$NODECHECK_CANARY" ] || exec "$@"
            marked=$(grep -c '^NodeCheckCanary = true' "$_CONDOR_JOB_AD")
            cards=$(grep -c ^AssignedGPUs "$_CONDOR_MACHINE_AD")
            echo $(cat /srv/told) as $(id -un), $marked $cards $CUDA_VISIBLE_DEVICES
            exit 127
        """),
        "prepare": sh("echo prepared > /srv/told"),
        "exit": sh(":"),
    },
    before="install -m 666 /dev/null /srv/told",
)


def test_the_canary_marks_itself_disturbs_no_job_and_can_be_turned_off(pool):
    ep = pool.ep
    install_cards(ep)
    TELLTALE.set_up(pool)
    pool.start()
    jobs = [pool.submit("arguments = 600") for _ in range(2)]
    wait_until(lambda: ep.run("pgrep --count -x sleep").stdout == "2\n", "both slots to be busy")
    survey = f"ls -A /tmp /dev/shm /var/log/condor /run/lock/condor {EXECUTE}; pgrep --count condor"
    ep.sh(": > /srv/told")
    before = ep.sh(survey)

    for user, account in (("root", "nobody"), ("condor", "condor")):
        summary = ep.nodecheck("--only jobs", user)["jobs.canary"]["summary"]
        assert f"prepared as {account}, 1 0 -1" in summary
    assert (ep.sh(survey), ep.sh("cat /srv/told")) == (before, "")
    assert [pool.job(job, "JobStatus NumShadowStarts") for job in jobs] == [f"{RUNNING} 1"] * 2

    ep.write("/etc/nodecheck/nodecheck.toml", 'skip = ["jobs.canary"]')
    assert ep.nodecheck()["jobs.canary"]["status"] == "skip"


def test_a_canary_that_hangs_leaves_nothing_behind(one_pool):
    ep = one_pool.ep
    Site("", WRAPPER, {"wrapper": sh("trap '' TERM; setsid sleep 999 & wait")}).set_up(one_pool)
    one_pool.start()
    found = ep.nodecheck("--only jobs --timeout 9")["jobs.canary"]
    assert (found["status"], found["code"]) == ("unknown", "timeout")
    ep.run("timeout 2 nodecheck --only jobs")
    assert ep.sh(f"ls -A {EXECUTE}; pgrep 'sleep|wrapper|condor_starter|unshare' || :") == ""


@pytest.mark.parametrize(
    ("wrapper", "status", "stops_a_boot"),
    [(". /opt/site/gone", 1, True), ("echo no project; exit 1", 3, False)],
)
def test_preflight_sends_it_before_the_first_start(pool, wrapper, status, stops_a_boot):
    Site("", WRAPPER, {"wrapper": sh(wrapper)}).set_up(pool)
    before = pool.ep.sh("find /var/lib/condor /var/log/condor")
    report = pool.ep.nodecheck("preflight --only jobs")
    assert (report.exit_status, report["jobs.canary"]["code"]) == (status, "not-run")
    assert pool.ep.nodecheck("preflight --only jobs --fail-on blocking").exit_status == stops_a_boot
    assert pool.ep.sh("find /var/lib/condor /var/log/condor") == before
