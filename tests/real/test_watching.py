"""The hook that stays: it follows the startd's configuration, its package, and its life."""

from testpool.host import wait_until


def hook_processes(pool):
    return pool.ep.run("pgrep --exact nodecheck").stdout.split()


def wait_for_another_verdict(pool, then=":"):
    last = pool.advertised("NodeCheckTime")[0]
    pool.ep.sh(f"sleep 1; {then}")
    pool.wait_for_ad(f"NodeCheckTime > {last}")


def test_it_survives_reconfigs_takes_a_new_period_and_an_upgrade_and_ends_with_the_startd(pool):
    pool.install_hook("--enforce", period="1h")
    pool.start()
    pool.wait_for_ad("NodeCheckValidUntil - NodeCheckTime == 3 * 3600")
    wait_for_another_verdict(pool, "for n in 1 2 3 4; do condor_reconfig; sleep 0.1; done")
    wait_until(lambda: len(hook_processes(pool)) == 2, "one hook and its sentry")
    pool.run_job()

    pool.configure("STARTD_CRON_NODECHECK_PERIOD = 3", name="91-period.conf")
    wait_for_another_verdict(pool, "condor_reconfig")
    pool.wait_for_ad("NodeCheckValidUntil - NodeCheckTime == 900")
    package = "/opt/nodecheck/lib/*/site-packages/nodecheck"
    pool.ep.sh(f"sed -i 's/^__version__.*/__version__ = \"9.9\"/' {package}/__init__.py")
    pool.wait_for_ad('NodeCheckVersion == "9.9"')

    pool.configure("STARTD_CRON_NODECHECK_ARGS = cron --watch --skip disk", name="91-period.conf")
    pool.ep.sh("condor_reconfig")
    pool.wait_for_ad('NodeCheckDiskStatus == "skip"')
    pool.ep.sh("pkill -KILL --exact nodecheck")
    wait_for_another_verdict(pool)

    pool.ep.sh("condor_off -daemon startd")
    wait_until(lambda: pool.ep.run("pgrep 'condor_startd|nodecheck'").returncode, "all to end")


def test_it_ends_when_whoever_reads_it_is_gone(one_pool):
    one_pool.start()
    ep = one_pool.ep
    ep.sh(
        "(nodecheck cron --watch 2>&- | { head -n 1 > /tmp/first; sleep 2; }) >&- 2>&- &", "condor"
    )
    wait_until(lambda: ep.run("test -s /tmp/first").returncode == 0, "its first ad")
    wait_until(lambda: not hook_processes(one_pool), "it to end")
