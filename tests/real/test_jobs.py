"""With the default drop-in and the gate enforced, real jobs and the canary decide."""

from cases.black_holes import BLACK_HOLES, ODD_SITES
from testpool.host import wait_until
from testpool.pool import EXECUTE
from testpool.versions import each_with_a_version


def start_enforcing(pool, site):
    pool.ep.sh("nodecheck condor-config --enforce > /etc/condor/config.d/40-nodecheck.conf")
    site.set_up(pool)
    pool.start()
    pool.wait_for_ad("NodeCheckAcceptsJobs")


@each_with_a_version("hole", BLACK_HOLES)
def test_a_black_hole_closes_and_reopens_after_the_repair(boot, version, hole):
    pool = boot(version)
    start_enforcing(pool, hole)
    pool.run_job(hole.submit)

    pool.ep.sh(hole.fault)
    pool.submit(hole.submit, copies=40)
    pool.wait_for_ad(f'NodeCheckBlockedBy == "{hole.check}:all"', seconds=150)
    reason = pool.advertised("NodeCheckReason")[0]
    assert [words for words in hole.says if words not in reason] == [], reason
    report = pool.ep.nodecheck()
    assert [report[id_]["blocks"] for id_ in report.having("fail")] == [["all"]], report

    pool.cm.run("condor_rm -all", "alice")
    job = pool.submit(f"{hole.submit}\nrequest_memory = 64")
    pool.wait_until_rejected(job)
    pool.ep.sh(hole.repair)
    wait_until(lambda: pool.finished(job), "the job to run", seconds=200)
    pool.wait_for_ad('NodeCheckJobsStatus == "ok" && NodeCheckFailed == ""')


@each_with_a_version("site", ODD_SITES)
def test_an_odd_wrapper_that_works_closes_nothing_and_leaves_no_warning(boot, version, site):
    pool = boot(version)
    start_enforcing(pool, site)
    pool.run_job(site.submit)
    pool.wait_for_ad('NodeCheckStatus == "ok"', seconds=150)
    report = pool.ep.nodecheck()
    assert report.having("fail", "warn", "unknown") == set(), report
    pool.run_job(site.submit)
    wait_until(lambda: not pool.ep.sh(f"ls -A {EXECUTE}; pgrep 'tail|sleep' || :"), "a clean node")
