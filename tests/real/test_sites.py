"""On other sites, a healthy node runs jobs. A broken one closes, or says why not."""

import pytest

from cases.case import perform
from cases.sites import ELSEWHERE, MAKE_ELSEWHERE, SITES, templates_of
from testpool.gate import (
    assert_kept_away,
    break_and_see_it_close,
    problems_in_the_ad,
    wait_for_a_later_verdict,
)
from testpool.host import wait_until
from testpool.pool import DROPIN, EXECUTE
from testpool.roots import SUITES
from testpool.versions import EVERY_VERSION, each_with_a_version, versions_for

# Nobody sits at a test host, and its load is the whole machine's. On 23.9, a desktop's dynamic slot
# turns its job away, also without nodecheck.
IDLE_DESKTOP = """
use FEATURE : StaticSlots
KeyboardBusy = false
CPUBusy = false
CPUIdle = true
StartIdleTime = -1
"""


@each_with_a_version("site", SITES)
def test_site(site, version, boot):
    pool = boot(version)
    pool.configure(site.config)
    pool.ep.write("/etc/condor/condor_config.local", site.later + "\n")
    perform(site.before, pool)
    pool.ep.sh(f"nodecheck condor-config --enforce > {DROPIN}")  # which tries it on this site
    pool.configure("STARTD_CRON_NODECHECK_PERIOD = 2", name="91-period.conf")
    pool.start()
    wait_until(
        lambda: site.defeats_on or "true" in pool.advertised("NodeCheckTime > 0"), "a verdict"
    )
    perform(site.after, pool)
    pool.run_job()

    if version in site.defeats_on:
        gate = pool.ep.nodecheck("--only config")
        assert gate.having("fail", "warn", "unknown") == {"config.gate"}, gate
        assert "condor_config.local, line 1" in gate["config.gate"]["summary"]
        assert "condor_config.local" in pool.ep.run("nodecheck condor-config --enforce").stderr
        pool.paste(gate["config.gate"]["remedy"])
    else:
        wait_for_a_later_verdict(pool)
        assert problems_in_the_ad(pool) <= set(site.warns), pool.advertised("NodeCheckReason")
        assert site.roots_fault or not (report := pool.ep.nodecheck()).having("fail", "unknown"), (
            report
        )
    break_and_see_it_close(pool, site.execute, "nodecheck agent || :" * site.needs_the_agent or ":")


def test_each_of_two_startds_is_judged_by_its_own_folder(pool):
    pool.configure(f"""
        S2 = $(STARTD)
        S2_ARGS = -f -local-name S2
        S2.STARTD_NAME = second
        S2.STARTD_LOG = $(LOG)/StartLog.2
        S2.STARTD_ADDRESS_FILE = $(LOG)/.startd_address.2
        S2.EXECUTE = {ELSEWHERE}
        DAEMON_LIST = $(DAEMON_LIST) S2
    """)
    pool.ep.sh(MAKE_ELSEWHERE)
    pool.install_hook("--enforce")
    pool.start()
    wait_until(lambda: len(pool.advertised("Name")) == 2, "both startds")
    is_second = 'regexp("second", Name)'
    for folder, is_broken in ((ELSEWHERE, is_second), (EXECUTE, f"!{is_second}")):
        pool.ep.sh(f"mount --bind -o ro {folder} {folder}")
        pool.wait_for_ad(f'NodeCheckStatus == ifThenElse({is_broken}, "fail", "ok")')
        assert_kept_away(pool, pool.submit(f"requirements = {is_broken}"))
        pool.run_job()
        pool.cm.run("condor_rm -all", "alice")
        pool.ep.sh(f"umount --lazy {folder}")


def test_a_pilot_that_is_not_root_is_quiet_and_its_gate_works(pool):
    home = "/home/alice/pilot"
    pool.ep.sh(f"""
        mkdir -p {home}/log {home}/spool {home}/execute {home}/tokens
        cp /etc/condor/tokens.d/pool {home}/tokens
        cat /etc/condor/config.d/10-pool.conf - > {home}/config <<'END'
RELEASE_DIR = /usr
LIBEXEC = /usr/libexec/condor
LOCAL_DIR = {home}
UID_DOMAIN = $(HOSTNAME)
SEC_TOKEN_DIRECTORY = {home}/tokens
SEC_DEFAULT_AUTHENTICATION = OPTIONAL
ALLOW_READ = *
ALLOW_DAEMON = *
STARTD_CRON_NODECHECK_PERIOD = 5
END
        nodecheck condor-config --enforce >> {home}/config
        chown -R alice: {home}
    """)
    pool.start_central_manager()
    pool.ep.sh(f"CONDOR_CONFIG={home}/config condor_master", "alice")
    pool.run_job()
    wait_for_a_later_verdict(pool)
    assert not problems_in_the_ad(pool), pool.advertised("NodeCheckReason")
    report = pool.ep.nodecheck("", "alice", f"CONDOR_CONFIG={home}/config")
    assert not report.having("fail", "warn", "unknown"), report
    break_and_see_it_close(pool, f"{home}/execute")


def test_a_pool_of_one_host_passes_preflight_and_is_quiet(pool):
    pool.nodes = [pool.cm]
    pool.configure("use ROLE : Execute")
    pool.cm.sh("rm -f /etc/OpenCL/vendors/*")
    pool.install_hook("--enforce")
    report = pool.cm.nodecheck("preflight --strict")
    assert report.exit_status == 0, report
    pool.start_central_manager()
    pool.run_job()
    report = pool.cm.nodecheck("--strict")
    assert report.exit_status == 0, report
    break_and_see_it_close(pool, EXECUTE)


@pytest.mark.every_version
def test_no_template_before_the_dropin_defeats_it(pool):
    for template in templates_of(pool.version):
        having_it = [version for version in SUITES if template in templates_of(version)]
        if pool.version not in versions_for(template, having_it):
            continue
        pool.ep.write("/etc/condor/config.d/50-site.conf", f"use {template}\n")
        done = pool.ep.run("nodecheck condor-config --enforce")
        assert (done.returncode, done.stderr) == (0, ""), template


SOME = ["POLICY:DESKTOP POLICY:HOLD_IF_MEMORY_EXCEEDED SECURITY:STRONG"]


@pytest.mark.parametrize(
    ("templates", "version"),
    [
        (one, version)
        for version in SUITES
        for one in (templates_of(version) if EVERY_VERSION else SOME)
    ],
)
def test_the_gate_works_under_a_template(templates, version, boot):
    pool = boot(version)
    uses = "".join(f"use {one}\n" for one in templates.split())
    pool.configure(f"NEVER = false\n{uses}{IDLE_DESKTOP * ('DESKTOP' in uses)}")
    pool.install_hook("--enforce")
    pool.start()
    pool.run_job()
    wait_for_a_later_verdict(pool)
    assert not problems_in_the_ad(pool), pool.advertised("NodeCheckReason")
    break_and_see_it_close(pool, EXECUTE)
