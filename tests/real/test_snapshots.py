"""What a snapshot must not hold, and how sick a node it works on. The fault table replays each."""

import json

import pytest

from cases.black_holes import HOOKS, WRAPPER
from cases.mounts import DATA, HANG, REQUIRED, RESUME
from snapshots.planted import SECRETS as PLANTED
from snapshots.planted import traces_in
from testpool.host import wait_until

SECRETS = """
SITE_DATABASE = plain-s3cret-a
DB_PASSWORD = s3cret-b
STARTER_JOB_ENVIRONMENT = "LICENCE=s3cret-c"
START = TARGET.Key =!= "none" && (2 + size("ab") > 3)
NUM_CPUS = ifThenElse(true, 2, 1)
ALL_DEBUG = D_FULLDEBUG D_SECURITY:2
"""
SETTINGS = """
[site.db]
command = ["/opt/db", "-p", "s3cret-d"]
[site.sh]
command = ["sh", "-c", ": s3cret-e; exit 1"]
exit_status = 0
"""
SCRIPT = "#!/bin/sh\necho 'no login with s3cret-b at https://me:s3cret-f@sql.example.org'; exit 2"


def test_it_holds_no_secret_and_replays_alike_for_anyone(pool):
    pool.configure(SECRETS)
    pool.ep.write("/opt/db", SCRIPT, "755")
    pool.install_hook()
    pool.start()
    pool.submit("arguments = 600")
    wait_until(lambda: pool.ep.run("pgrep -x -f '.*sleep 600'").returncode == 0, "the job")
    pool.submit('arguments = 600 s3cret-g\nenvironment = "MINE=s3cret-h"')  # which fails
    pool.ep.sh("until test -s /var/log/condor/startd_history; do sleep 0.3; done")
    pool.ep.sh("nodecheck snapshot /tmp/s.json.gz")
    report = pool.ep.sh("nodecheck")
    pool.ep.sh("mv /usr/bin/condor_config_val /root")
    assert pool.ep.sh("nodecheck replay /tmp/s.json.gz", "alice") == report
    assert "EXITING WITH STATUS 0" in pool.ep.sh("nodecheck replay --logs /tmp/s.json.gz", "alice")

    pool.ep.sh("mv /root/condor_config_val /usr/bin")
    pool.ep.write("/etc/nodecheck/nodecheck.toml", SETTINGS)
    pool.configure("SITE_DATABASE = plain-s3cret-i")
    secrets = pool.ep.sh("""
        cat /etc/condor/tokens.d/pool /etc/condor/passwords.d/POOL; echo
        cat /var/log/condor/.startd_claim_id* 2>/dev/null | sed 's/.*[]#]//'
    """).split()
    for options in ("", "--mask"):
        taken = pool.ep.sh(f"nodecheck snapshot {options} -")
        assert [line for line in taken.splitlines() if "s3cret" in line] == []
        assert [one for one in secrets if one[-20:] in taken] == []
        assert json.loads(taken)["findings"]["site.db"]["status"] == "fail"
        assert len(json.loads(taken)["facts"]["Config"]["fact"]["values"]) < 150
    names = ("pool.test", "198.51.100.", "192.0.2.", "alice", "example.org")
    assert [line for line in taken.splitlines() if any(name in line for name in names)] == []


SAID = " ".join(PLANTED)
TALKATIVE = f"""
STARTER_JOB_ENVIRONMENT = "A={PLANTED[0]} B='{PLANTED[1]}'"
START = TARGET.Word =!= "{PLANTED[1]}" && TARGET.Pin =!= {PLANTED[-1]} && SiteWord =!= 1
SiteWord = "{SAID}"
STARTD_ATTRS = SiteWord
STARTD_CRON_JOBLIST = $(STARTD_CRON_JOBLIST) SITE
STARTD_CRON_SITE_EXECUTABLE = /etc/nodecheck/checks.d/talk
STARTD_CRON_SITE_ARGS = {SAID}
STARTD_CRON_SITE_PERIOD = 5
ALL_DEBUG = D_FULLDEBUG
"""
TALKING_SETTINGS = f"""
[site.said]
command = ["/bin/echo", {", ".join(map(json.dumps, PLANTED))}]
output = ["{PLANTED[0]}x"]
remedy = "Log in with {SAID}"
"""


@pytest.mark.parametrize("knobs", [WRAPPER, HOOKS], ids=["wrapper", "hook"])
def test_no_unmarked_secret_stays_whoever_said_it(pool, knobs):
    talk = f"#!/bin/sh\necho 'HookStatusMessage = \"{SAID}\"'; echo '{SAID}' >&2; exit 2"
    for path in ("/opt/site/wrapper", "/opt/site/prepare", "/etc/nodecheck/checks.d/talk"):
        pool.ep.write(path, talk, "755")
    pool.ep.write("/etc/nodecheck/nodecheck.toml", TALKING_SETTINGS)
    pool.configure(f"{knobs}\n{TALKATIVE}")
    pool.install_hook()
    pool.start()
    pool.submit(f'arguments = {SAID}\nenvironment = "MINE={PLANTED[0]}"', 3)
    logs = "cat /var/log/condor/StarterLog.*"
    wait_until(lambda: PLANTED[0] in pool.ep.run(logs).stdout, "a job's try")
    wait_until(lambda: PLANTED[0] in pool.ep.run("nodecheck history").stdout, "the history")
    pool.ep.sh(f"""
        nodecheck silence site.talk --until 1h --reason '{SAID}'
        echo "01/02/26 03:04:05 {SAID}" >> /var/log/condor/MasterLog
        nft 'add table inet t; add chain inet t c {{ type filter hook input priority 0; }};
             add rule inet t c tcp dport 22 drop comment "{PLANTED[1]}"'
    """)
    for options in ("", "--mask"):
        done = pool.ep.run(f"nodecheck snapshot {options} - | tee /tmp/s.json")
        assert (traces_in(done.stdout), "changes the result" in done.stderr) == ([], False)
    shown = pool.ep.run("nodecheck replay --logs /tmp/s.json").stdout
    assert ("Changing state" in shown, "site.talk" in shown) == (True, True)


def test_it_answers_with_htcondor_and_a_mount_hung_bad_settings_and_no_room(one_pool):
    ep = one_pool.ep
    ep.write("/usr/bin/condor_config_val", "#!/bin/sh\ntrap '' TERM; sleep 999", "755")
    ep.write("/etc/nodecheck/nodecheck.toml", REQUIRED)
    ep.sh(f"{DATA}; {HANG}")
    replayed = ep.run("nodecheck snapshot - | nodecheck replay -")
    ep.sh(RESUME)
    assert (replayed.returncode, "mounts.required" in replayed.stdout) == (1, True), replayed.stdout

    ep.write("/etc/nodecheck/nodecheck.toml", "skip = [")
    assert (
        "config.settings" in ep.run("nodecheck snapshot --timeout 2 - | nodecheck replay -").stdout
    )
    ep.sh("mount -t tmpfs -o size=4k none /mnt; echo earlier > /mnt/s")
    full = ep.run("nodecheck snapshot --timeout 2 /mnt/s")
    assert (full.returncode, "No space left" in full.stderr) == (1, True)
    assert ep.sh("ls -A /mnt; cat /mnt/s").split() == ["s", "earlier"]
