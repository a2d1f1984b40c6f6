"""`make demo`: break a node of the test pool, watch the gate close, and repair it."""

import sys

from cases.resources import small
from testpool import roots
from testpool.host import wait_until
from testpool.pool import EXECUTE, Pool

VERDICT = "condor_status -af Name NodeCheckAcceptsJobs NodeCheckReason"


def say(text):
    print(f"\n== {text}", flush=True)


def show(host, command, user="root"):
    done = host.run(command, user)
    print(f"{user}@{host.name}$ {command}\n{done.stdout}{done.stderr}".rstrip(), flush=True)


def play(pool):
    say("A pool starts: a central manager, a router, and a node with the gate enforced")
    pool.ep.sh(small(EXECUTE))
    pool.install_hook("--enforce")
    pool.start()
    pool.wait_for_ad("NodeCheckAcceptsJobs")
    show(pool.cm, VERDICT, "alice")

    say("The node's disk turns read-only. HTCondor's own view does not change")
    show(pool.ep, f"mount -o remount,ro {EXECUTE}")
    pool.wait_for_ad("!NodeCheckAcceptsJobs")
    show(pool.cm, "condor_status -af Name State Activity", "alice")

    say("nodecheck's does, and a new job waits instead of dying there")
    show(pool.cm, VERDICT, "alice")
    job = pool.submit()
    pool.wait_until_rejected(job)
    show(pool.cm, f"nodecheck why {job}", "alice")

    say("On the node, the report gives the cause and the fix")
    show(pool.ep, "nodecheck")
    show(pool.ep, f"mount -o remount,rw {EXECUTE}")

    say("The gate opens by itself, and the job runs")
    wait_until(lambda: pool.finished(job), "the job to run")
    show(pool.cm, VERDICT, "alice")
    show(pool.cm, f"condor_history {job} -af LastRemoteHost ExitCode", "alice")


if __name__ == "__main__":
    if reason := roots.why_unavailable():
        sys.exit(f"No demo: {reason}.")
    with Pool("25") as pool:
        play(pool)
