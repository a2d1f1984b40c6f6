"""Declared checks and classes of job, on real hosts."""

from cases.mounts import HANG, RESUME, fuse
from nhc_rows import LINES, ROWS, failing, import_lines, prepare
from testpool.asking import ask, ask_json
from testpool.gate import assert_kept_away, own_ad
from testpool.host import wait_until

SETTINGS = "/etc/nodecheck/nodecheck.toml"
REPOSITORY = "/cvmfs/atlas.example.org"
CLASSES = f"""
[classes]
atlas = 'Experiment == "atlas" || regexp("^atl\\d+$", MY.Group)'
odd = 'Name / 0 > 1 || SlotID == 1'  # an error for a job, and true of the slot

[site.atlas]
mount = "{REPOSITORY}"
timeout = 3
blocks = ["atlas", "odd"]
publish = {{Atlas = "status"}}
"""


def test_a_dead_repository_keeps_one_class_away_while_other_jobs_run(pool):
    pool.ep.sh(fuse("/srv/atlas", REPOSITORY))
    pool.ep.write(SETTINGS, CLASSES)
    pool.install_hook("--enforce")
    pool.start()
    pool.run_job('+Experiment = "atlas"')

    pool.ep.sh(HANG)
    pool.wait_for_ad('NodeCheckBlockedBy == "site.atlas:atlas,site.atlas:odd"')
    pool.wait_for_ad('NodeCheckAcceptsJobs && NodeCheckSite_Atlas == "fail"')
    kept = [pool.submit(wish) for wish in ('+Experiment = "atlas"', '+Group = "atl07"')]
    for wish in ("", '+Experiment = "cms"\n+Group = "atlx"', "+Experiment = 7"):
        pool.run_job(wish)
    for job in kept:
        assert_kept_away(pool, job)
        answer = ask_json(pool, f"why {job}")
        assert (answer["status"], answer["causes"][0]["id"]) == ("fail", "site.atlas")
        assert answer["summary"].endswith("The job is in the class atlas")
    assert "site.atlas on 1 node (blocks atlas and odd jobs)" in ask(pool, "pool")[1]
    other = pool.submit('+Experiment = "cms"\nconcurrency_limits = licence:9e9')
    assert ask_json(pool, f"why {other}")["status"] == "ok"

    pool.ep.sh(f"cp {SETTINGS} /run; echo typo >> {SETTINGS}")
    pool.wait_for_ad('stringListMember("config.settings", NodeCheckUnknown)')
    pool.run_job()
    assert not any(map(pool.finished, kept))

    pool.ep.sh(f"cp /run/nodecheck.toml {SETTINGS}; {RESUME}")
    wait_until(lambda: all(map(pool.finished, kept)), "the class to run")


def test_imported_lines_hold_on_a_healthy_node_and_each_finds_its_fault(one_pool):
    ep = one_pool.ep
    prepare(ep)
    ids = import_lines(ep, LINES)
    assert failing(ep, ids) == set()
    for line, fault, repair in ROWS:
        ep.sh(fault)
        assert line in failing(ep, ids), line
        ep.sh(repair)
    assert failing(ep, ids) == set()


OF_THE_SYSTEM = """
[site.link]
link = "eth0"
speed = "10 Gb/s"
[site.port]
port = 7070
[site.server]
connect = "cm.pool.test:9618"
[site.account]
account = "alice"
[site.scratch]
path = "/scratch"
writable = true
"""


def test_links_ports_accounts_and_writing(one_pool):
    pool, ep = one_pool, one_pool.ep
    pool.start_central_manager()
    ep.write(SETTINGS, OF_THE_SYSTEM)
    ep.sh(
        "mkdir /scratch; mount -t tmpfs -o size=1m none /scratch; busybox httpd -p 127.0.0.1:7070"
    )
    for user in ("root", "condor"):
        wait_until(lambda u=user: len(ep.nodecheck("--only site", u).having("ok")) == 5, "all five")
    ep.sh("""
        pkill busybox; userdel alice; mount -o remount,ro /scratch
        ip link set eth0 down
    """)
    report = ep.nodecheck("--only site")
    assert len(report.having("fail")) == 5, report


OF_ROOT = """
[site.secret]
file = "/root/secret"
contains = "key=*"
blocks = "all"
[site.miner]
process = "sleep"
running = false
blocks = "all"
[site.raid]
command = ["/bin/sh", "-c", "echo fine; echo Disks = 4; echo Start = $0", "false || x\\"; y"]
publish = ["Disks", "Start", "Missing"]
"""


def test_what_needs_root_a_jobs_process_and_published_text(one_pool):
    pool, ep = one_pool, one_pool.ep
    ep.write(SETTINGS, OF_ROOT)
    ep.write("/root/secret", "key=1\n", "600")
    pool.install_hook("--enforce")
    pool.start()
    pool.wait_for_ad('NodeCheckBlockedBy == "config.agent:all"')
    ep.run("nodecheck agent")
    job = pool.submit("arguments = 999\ntransfer_executable = false")
    wait_until(lambda: ep.run("pgrep -x sleep").stdout, "the job")
    assert ep.nodecheck("--only site").having("fail", "unknown") == set()
    assert own_ad(pool, "NodeCheckSite_Start").splitlines()[0] == "false || x'; y"
    pool.wait_for_ad("NodeCheckSite_Disks == 4 && NodeCheckSite_Missing =?= undefined")
    pool.cm.sh(f"condor_rm {job}", "alice")

    ep.sh("echo hunter2 > /root/secret; nodecheck agent || :")
    pool.wait_for_ad('NodeCheckBlockedBy == "site.secret:all"')
    assert "hunter2" not in ep.sh("cat /run/nodecheck/report.json")
    ep.sh(f"chown alice {SETTINGS}")
    assert "will not run /bin/sh as root" in ep.nodecheck("--only site")["site.raid"]["summary"]


SET_UP = """
tmpfs() { mkdir -p $1; mount -t tmpfs -o size=64k,mode=770,uid=$(id -u alice) none $1; }
tmpfs /theirs; tmpfs /frozen; tmpfs /full; tmpfs /above/below; tmpfs /above
mount -o remount,ro /frozen; cat /dev/zero > /full/junk || :; mkdir /above/below /empty
ln -s /nowhere /dangling
cd /usr/local/bin
printf '#!/bin/sh\\nsleep 999\\n' > watch-over-the-scratch.sh
printf '#!/usr/bin/env python3\\nimport time; time.sleep(999)\\n' > through-env
cp /bin/sleep stopped; chmod +x *
for command in watch-over-the-scratch.sh through-env 'stopped 999' 'tail -f /dev/null'; do
    $command >/dev/null 2>&1 &
done
sleep 1; pkill -STOP -x stopped
"""
LIKE_AND_UNLIKE = {
    'mount = "/theirs"\nwritable = true': "ok",
    'mount = "/frozen"\nwritable = true': "fail",
    'mount = "/full"\nwritable = true': "fail",
    'mount = "/above"': "ok",
    'mount = "/above/below"': "fail",
    'file = "/dangling"\nis = "link"': "ok",
    'file = "/dangling"': "fail",
    'file = "/empty"\nis = "not-empty"': "fail",
    'process = "watch-over-the-scratch.sh"': "ok",
    'process = "through-env"': "ok",
    'process = "/usr/bin/tail"': "ok",
    'process = "/tmp/tail"': "fail",
    'process = "null"': "fail",
    'process = "stopped"': "fail",
}


def test_what_only_looks_well_or_only_looks_broken(one_pool):
    ep = one_pool.ep
    ep.sh(SET_UP)
    ep.write(SETTINGS, "".join(f"[site.n{n}]\n{one}\n" for n, one in enumerate(LIKE_AND_UNLIKE)))
    for user in ("root", "condor"):
        report = ep.nodecheck("--only site", user)
        found = {one: report[f"site.n{n}"]["status"] for n, one in enumerate(LIKE_AND_UNLIKE)}
        assert found == LIKE_AND_UNLIKE


PROGRAMS = r"""
mkdir -p /etc/nodecheck/checks.d; cd /etc/nodecheck/checks.d
script() { printf "$3\n" > $2; chmod $1 $2; }
script 700 /usr/sbin/roots-tool '#!/bin/sh'; script 755 /root/helper '#!/bin/sh'; cp /bin/sh /root
script 755 closed-interpreter '#!/root/sh'
script 755 closed-helper '#!/bin/sh\nPATH=/root helper'
script 700 closed '#!/bin/sh'; ln -s /root/helper closed-link
script 644 plain '#!/bin/sh'; ln -s /nowhere dangling
script 755 no-shell '#!/no/sh'; script 755 no-python '#!/usr/bin/env python9'
script 755 dos '#!/bin/sh\r'; script 755 no-line 'true'; script 755 no-helper '#!/bin/sh\nno-such'
"""
# What each is to root, and to condor.
OF_ROOT_ALONE, OF_NOBODY, FOUND_BY_ROOT = ("ok", "skip"), ("fail", "fail"), ("fail", "skip")
SCRIPTS = {
    **dict.fromkeys(
        ("closed", "closed-link", "closed-interpreter", "closed-helper"), OF_ROOT_ALONE
    ),
    **dict.fromkeys(("gone", "plain", "dangling", "no-shell", "no-python"), OF_NOBODY),
    **dict.fromkeys(("dos", "no-line"), OF_NOBODY),
    "no-helper": FOUND_BY_ROOT,
}
COMMANDS = {
    **dict.fromkeys(
        ('"roots-tool"', '"/root/helper"', '"env", "A=1", "roots-tool"'), OF_ROOT_ALONE
    ),
    **dict.fromkeys(('"/no/such"', '"no-such"', '"env", "A=1", "no-such"'), OF_NOBODY),
    **dict.fromkeys(('"/etc/passwd"', '"/etc"', '"/etc/nodecheck/checks.d/no-shell"'), OF_NOBODY),
    '"/root/no-such"': FOUND_BY_ROOT,
    '"env", "-u", "NAME", "true"': ("ok", "ok"),
}


def test_a_program_that_nobody_can_start_fails_and_one_of_roots_is_left_to_it(one_pool):
    ep, expected = one_pool.ep, dict(SCRIPTS)
    tables = [f'[checks."site.{name}"]' for name in SCRIPTS]
    for number, (command, statuses) in enumerate(COMMANDS.items()):
        for name, option in ((f"n{number}", ""), (f"judged{number}", "exit_status = 0")):
            tables.append(f"[site.{name}]\ncommand = [{command}]\n{option}")
            expected[name] = statuses
    ep.sh(PROGRAMS)
    ep.write(SETTINGS, "".join(f'{table}\nblocks = "all"\n' for table in tables))
    reports = [ep.nodecheck("--only site", user) for user in ("root", "condor")]
    found = {name: tuple(one[f"site.{name}"]["status"] for one in reports) for name in expected}
    assert found == expected
    for report in reports:
        assert all(report[id_]["blocks"] == ["all"] for id_ in report.having("fail"))
        assert all(report[id_]["code"] == "needs-root" for id_ in report.having("skip"))


BLOCKING = """
[site.tool]
command = ["site-tool"]
blocks = ["all"]
[checks."site.raid"]
blocks = ["all"]
"""


def test_a_lost_program_and_a_namesake_keep_jobs_away(one_pool):
    pool, ep = one_pool, one_pool.ep
    ep.write(SETTINGS, BLOCKING)
    ep.write("/usr/sbin/site-tool", "#!/bin/sh\n", "700")
    for name in ("raid.py", "raid.sh"):
        script = f"#!/bin/sh\n[ ! -e /run/{name} ] || exit 2"
        ep.write(f"/etc/nodecheck/checks.d/{name}", script, "755")
    pool.install_hook("--enforce")
    pool.start()
    ep.run("nodecheck agent")
    pool.run_job()

    ep.sh("mv /usr/sbin/site-tool /root")
    pool.wait_for_ad('NodeCheckBlockedBy == "site.tool:all"')
    wait_until(lambda: "Claimed" not in pool.advertised("State"), "the last claim to end")
    assert_kept_away(pool, job := pool.submit())
    ep.sh("touch /run/raid.sh; mv /root/site-tool /usr/sbin")
    pool.wait_for_ad('NodeCheckBlockedBy == "site.raid_sh:all"')
    assert_kept_away(pool, job)
    ep.sh("rm /run/raid.sh")
    pool.wait_until_finished(job)
