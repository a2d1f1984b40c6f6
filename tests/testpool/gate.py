"""The gate as a job meets it."""

from testpool.host import wait_until
from testpool.pool import IDLE

OWN_ADDRESS = '"$(head -n 1 /var/log/condor/.startd_address)"'


def own_ad(pool, expression):
    """From the startd itself, for when the collector is out of reach."""
    ask = f"condor_status -direct {OWN_ADDRESS} -constraint 'DynamicSlot =!= true'"
    return pool.ep.run(f"{ask} -af '{expression}'").stdout.strip()


def assert_kept_away(pool, job):
    pool.wait_until_rejected(job)
    assert pool.job(job, "JobStatus NumShadowStarts").split() in ([IDLE, "0"], [IDLE, "undefined"])


def wait_for_a_later_verdict(pool):
    now = pool.ep.sh("date +%s")
    pool.wait_for_ad(f"NodeCheckTime > {now}")


def problems_in_the_ad(pool):
    lists = 'join(",", {NodeCheckFailed, NodeCheckUnknown, NodeCheckWarned})'
    return {check for slot in pool.advertised(lists) for check in slot.split(",") if check}


def break_and_see_it_close(pool, execute, then=":"):
    """A real fault, in the folder that jobs get."""
    pool.ep.sh(f"mount --bind -o ro {execute} {execute}; {then}")
    pool.wait_for_ad('stringListMember("disk.execute:all", NodeCheckBlockedBy)')
    wait_until(lambda: "Claimed" not in pool.advertised("State"), "the last claim to end")
    assert_kept_away(pool, job := pool.submit())
    return job


def add_a_switch(pool, mode="755"):
    """A site check that closes the node while /run/shut exists."""
    pool.ep.write("/etc/nodecheck/nodecheck.toml", '[checks."site.switch"]\nblocks = "all"')
    script = "#!/bin/sh\n[ ! -e /run/shut ] || exit 2"
    pool.ep.write("/etc/nodecheck/checks.d/switch", script, mode)
