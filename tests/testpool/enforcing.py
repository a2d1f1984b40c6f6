"""A pool with the default drop-in, whose verdicts on real jobs a test follows."""

from testpool.host import wait_until
from testpool.pool import HELD


def start_enforcing(pool, site):
    pool.configure(pool.dropin("--enforce"), name="40-nodecheck.conf")
    site.set_up(pool)
    pool.start()
    pool.wait_for_ad("NodeCheckAcceptsJobs")


def many_cpus(pool):
    """A starter that held its job can linger."""
    pool.configure("NUM_CPUS = 12")
    pool.ep.write("/etc/nodecheck/nodecheck.toml", 'skip = ["cpu"]')


def keep_every_verdict(pool):
    """Puts the hook's output in a file too, so that a gate that closes for a second is seen."""
    pool.ep.write("/opt/hook", '#!/bin/bash\nexec nodecheck "$@" > >(tee -a /tmp/ads)\n', "755")
    pool.configure("STARTD_CRON_NODECHECK_EXECUTABLE = /opt/hook")


def verdicts(pool, attribute="NodeCheckStatus"):
    lines = pool.ep.sh(f"grep '^{attribute} =' /tmp/ads").splitlines()
    return [line.partition(" = ")[2].strip('"') for line in lines]


def look_again(pool):
    now = pool.ep.sh("date +%s; sleep 1; condor_reconfig > /dev/null")
    latest = "condor_status -constraint 'DynamicSlot =!= true' -af NodeCheckTime"
    wait_until(lambda: min(pool.cm.sh(latest).split()) > now, "a later verdict")


def wait_until_none_is_idle(pool):
    states = "condor_q -allusers -af JobStatus"
    wait_until(lambda: set(pool.cm.sh(states).split()) <= {HELD}, "the jobs", seconds=150)
