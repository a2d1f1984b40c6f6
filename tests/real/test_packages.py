"""The packages, on a node that has no other copy of nodecheck."""

import shutil
import subprocess
import sys

import pytest

from cases.black_holes import VANISHED_FILE
from manual import blocks
from stand_ins.nvidia import SECOND, install_cards
from testpool.cache import CHECKOUT
from testpool.host import wait_until
from testpool.like_el9 import PoolLikeEl9
from testpool.packages import COMMANDS, build, install
from testpool.pool import DROPIN

SETTINGS = "/etc/nodecheck/nodecheck.toml"
FIRST_PACKAGES_TEST = """\
include ifexist : /usr/lib/nodecheck/installed.conf
if defined NODECHECK_INSTALLED
  STILL_GATED = yes
endif
"""
UNINSTALL = "rm -r /usr/local/bin/nodecheck /opt/nodecheck/lib/*/site-packages/nodecheck"


@pytest.fixture
def like_el9(pool_can_boot, tmp_path):
    with PoolLikeEl9("23.9", tmp_path) as pool:
        yield pool


@pytest.mark.parametrize(("kind", "hosts"), [("deb", "one_pool"), ("rpm", "like_el9")])
def test_install_enforce_upgrade_and_remove(request, tmp_path, kind, hosts):
    pool = request.getfixturevalue(hosts)
    ep = pool.ep
    install_cards(ep)
    ep.sh("rm -rf /opt/nodecheck /usr/local/bin/nodecheck /usr/local/bin/systemctl")
    pool.configure("STARTD_CRON_NODECHECK_PERIOD = 5", name="91-period.conf")
    pool.start()
    install(ep, build(kind, tmp_path))
    ep.sh("condor_reconfig")
    pool.wait_for_ad('NodeCheckStatus == "ok" && NodeCheckGate =?= undefined')
    assert ep.sh("nodecheck condor-config") == ep.sh(f"cat {DROPIN}")
    assert ep.sh("systemctl is-enabled nodecheck-agent.timer") == "enabled"
    assert "preflight" in ep.sh("zcat /usr/share/man/man1/nodecheck.1.gz")
    completing = "COMP_WORDS='nodecheck pre' COMP_CWORD=1 _NODECHECK_COMPLETE=bash_complete"
    assert ep.sh(f"{completing} nodecheck") == "plain,preflight"

    ep.sh(f"nodecheck gpu offline {SECOND}")
    ep.sh(f"sed -i 's|^#required.*|required = [\"/nowhere\"]|' {SETTINGS}")
    ep.sh("nodecheck condor-config --enforce > /etc/condor/config.d/90-site-gate.conf")
    ep.write("/etc/condor/config.d/95-first.conf", FIRST_PACKAGES_TEST)
    install(ep, build(kind, tmp_path, "2.0"))
    assert ep.sh("condor_config_val STILL_GATED") == "yes"
    ep.sh("condor_reconfig")
    pool.wait_for_ad(f'NodeCheckGate =?= false && OfflineGPUs == "{SECOND}"')
    job = pool.submit()
    pool.wait_until_rejected(job)

    ep.sh(COMMANDS[kind][1])
    wait_until(lambda: pool.finished(job), "the job to run")
    pool.wait_for_ad("TotalGPUs == 2")
    assert (
        ep.sh("find /usr/lib /etc/systemd -name 'nodecheck*'; find /var/lib -name gpus.json") == ""
    )


def test_like_el9_a_broken_wrapper_closes_the_node_and_the_access_point_says_why(
    like_el9, tmp_path
):
    pool, package = like_el9, build("rpm", tmp_path)
    for host in (pool.ep, pool.cm):
        install(host, package)
    assert pool.ep.sh("python3 --version").startswith("Python 3.9")
    pool.install_hook("--enforce")
    VANISHED_FILE.set_up(pool)
    pool.start()
    pool.run_job()
    report = pool.ep.nodecheck()
    assert report.having("fail", "warn", "unknown") == set(), report
    assert report["jobs.canary"]["summary"] == "a test job ran as user nobody"

    pool.ep.sh(VANISHED_FILE.fault)
    pool.submit(copies=4)
    pool.wait_for_ad('NodeCheckBlockedBy == "jobs.canary:all"')
    pool.cm.run("condor_rm -all", "alice")
    pool.wait_until_rejected(job := pool.submit("request_memory = 64"))
    for command in ("pool", f"why {job}"):
        assert "/opt/site/env.sh" in pool.cm.run(f"nodecheck {command}", "alice").stdout
    pool.ep.sh(VANISHED_FILE.repair)
    pool.wait_until_finished(job)
    assert "too little to compare" in pool.cm.run("nodecheck suspects", "alice").stdout


def test_the_commands_of_the_manual_in_order(one_pool, tmp_path):
    pool, ep, cm = one_pool, one_pool.ep, one_pool.cm
    package = build("deb", tmp_path)
    for host in (ep, cm):
        host.sh(UNINSTALL)
        host.copy(package, f"/root/{package.name}")
    pool.start()
    steps = blocks("sh", "getting-started.md")
    install, watch, enforce, drill, repair, guard, switch_off, remove = steps
    ep.sh(f"cd /root\n{install}")
    cm.sh("dpkg --install /root/*.deb")
    pool.wait_for_ad("NodeCheckHealthy")
    assert "1 node: 1 ok" in cm.sh(watch, "alice")
    ep.sh(enforce)
    pool.wait_for_ad("NodeCheckGate")
    ep.sh(drill)
    pool.wait_for_ad("!NodeCheckGate")
    assert "Closed to all jobs by site.drill" in ep.run("nodecheck").stdout
    ep.sh(repair)
    pool.wait_for_ad("NodeCheckGate")
    cm.sh(guard)
    enforces = "condor_status -schedd -af NodeCheckGuardEnforces"
    wait_until(lambda: cm.sh(enforces) == "true", "the guard")
    ep.sh(switch_off)
    assert "only publishes" in ep.nodecheck("--only config.gate")["config.gate"]["summary"]
    for host in (ep, cm):
        host.sh(remove)
    pool.run_job()


@pytest.mark.parametrize("source", ["folder", "git"])
def test_a_pip_install_gives_a_working_hook(one_pool, tmp_path, source):
    copy = tmp_path / "source"
    shutil.copytree(CHECKOUT / "nodecheck", copy / "nodecheck")
    for name in ("pyproject.toml", "README.md", ".gitignore"):
        shutil.copy(CHECKOUT / name, copy)
    commit = "git init -q . && git add . && git -c user.name=t -c user.email=t@test commit -qm t"
    subprocess.run(commit, shell=True, cwd=copy, check=True)
    wheel = [sys.executable, "-m", "pip", "wheel", "-q", "--no-deps", "--no-build-isolation"]
    origin = f"git+file://{copy}" if source == "git" else copy
    subprocess.run([*wheel, "-w", tmp_path, origin], check=True)
    built = next(tmp_path.glob("*.whl"))

    ep = one_pool.ep
    ep.copy(built, f"/root/{built.name}")
    ep.sh(f"""
        {UNINSTALL}
        pip=$(echo /usr/share/python-wheels/pip-*.whl)/pip
        /opt/nodecheck/bin/python "$pip" install --quiet --no-index --no-deps /root/*.whl
        /opt/nodecheck/bin/nodecheck condor-config > {DROPIN} 2> /root/warning
    """)
    assert "EXECUTABLE = /opt/nodecheck/bin/nodecheck" in ep.sh(f"cat {DROPIN}")
    assert ep.sh("cat /root/warning") == ""
    one_pool.start()
    one_pool.wait_for_ad('NodeCheckStatus == "ok"')

    ep.sh("chmod 700 /opt/nodecheck")
    warning = ep.run("/opt/nodecheck/bin/nodecheck condor-config").stderr
    assert "condor cannot execute /opt/nodecheck/bin/nodecheck" in warning
