"""`close`, `open`, `silence` and `condor_drain`, with the gate enforced and real jobs."""

import json

from testpool.asking import ask, ask_json
from testpool.gate import add_a_switch, assert_kept_away, own_ad
from testpool.host import wait_until


def start(pool, flags="--enforce"):
    add_a_switch(pool)
    pool.install_hook(flags, period="5m")
    pool.start()
    pool.wait_for_ad("NodeCheckAcceptsJobs")


def test_a_closed_node_takes_no_job_across_a_reboot_and_is_no_fault(pool):
    start(pool)
    running = pool.submit("arguments = 600")
    wait_until(lambda: pool.ep.run("pgrep -x -f '.*sleep 600'").returncode == 0, "the job")
    said = pool.ep.sh("SUDO_USER=carol nodecheck close --reason 'new \"disks\"'")
    assert 'Closed by carol: new "disks"' in said
    assert set(own_ad(pool, "NodeCheckAcceptsJobs").split()) == {"false"}
    assert_kept_away(pool, job := pool.submit())
    assert pool.job(running, "JobStatus") == "2"
    pool.cm.sh(f"condor_rm {running}", "alice")

    pool.wait_for_ad('NodeCheckMaintenanceBy == "carol" && NodeCheckHealthy')
    for command in ("pool --strict", f"why {job}"):
        status, shown = ask(pool, command)
        assert (status, "closed by carol: new 'disks'" in shown) == (0, True), shown
    assert pool.ep.sh("nodecheck --format nagios").startswith("NODECHECK OK - closed for maint")
    pool.ep.sh("nodecheck preflight --fail-on blocking; nodecheck --strict")

    pool.ep.sh("touch /run/shut")
    pool.reboot()
    pool.wait_for_ad('NodeCheckBlockedBy == "maintenance:all,site.switch:all"')
    status, shown = ask(pool, "pool")
    assert (status, "ep.pool.test fails site.switch" in shown) == (0, True)
    assert "still blocked, by site.switch" in pool.ep.sh("nodecheck open")
    pool.ep.sh("nodecheck close --reason again --until 8s")
    assert own_ad(pool, "NodeCheckBlockedBy") == "maintenance:all,site.switch:all"
    pool.ep.sh("rm /run/shut")
    wait_until(lambda: pool.finished(job), "the closure to end by itself", seconds=60)
    history = json.loads(pool.ep.sh("nodecheck history --format json"))["changes"]
    closures = [one for one in history if one["check"] == "maintenance"]
    assert [bool(one["until"]) for one in closures] == [True, True]


def test_a_silenced_check_blocks_nothing_is_shown_and_comes_back(one_pool):
    pool = one_pool
    start(pool)
    pool.ep.sh("chmod 700 /etc/nodecheck/checks.d/switch; touch /run/shut")  # the agent's alone
    pool.ep.run("nodecheck agent; condor_reconfig")
    pool.ep.sh("condor_reconfig")
    pool.wait_for_ad('NodeCheckFailed == "site.switch"')
    assert pool.ep.run("nodecheck silence site.swich --reason x --until 1h").returncode == 2

    pool.ep.sh("nodecheck silence site.switch --reason 'ticket 7' --until 2d")
    assert own_ad(pool, "NodeCheckAcceptsJobs") == "true"
    pool.run_job()
    shown = " ".join(pool.ep.sh("nodecheck").split())
    assert "every check" not in shown
    assert all(words in shown for words in ("1 is silenced", "ticket 7", "silenced, it fails"))
    pool.wait_for_ad('NodeCheckSilenced == "site.switch"')
    health = ask_json(pool, "pool")
    assert (health["status"], health["nodes"][0]["status"]) == ("ok", "skip")
    assert [(one["id"], one["intended"]) for one in health["causes"]] == [("pool.silenced", True)]

    assert "still blocked, by site.switch" in pool.ep.sh("nodecheck unsilence site.switch")
    wait_until(lambda: "Claimed" not in pool.advertised("State"), "the last claim to end")
    assert_kept_away(pool, pool.submit())


def test_without_the_gate_close_does_nothing_and_a_drain_is_shown_as_intended(pool):
    start(pool, flags="")
    refused = pool.ep.run("nodecheck close --reason x")
    assert (refused.returncode, "has done nothing" in refused.stderr) == (1, True)
    assert pool.ep.nodecheck().document["maintenance"] is None
    assert pool.ep.run("nodecheck close --reason x", "alice").returncode == 2

    pool.cm.sh("condor_drain -reason 'rack move' ep.pool.test")
    pool.wait_for_ad("Draining")
    for command in ("pool --strict", f"why {pool.submit()}"):
        status, shown = ask(pool, command)
        assert (status, "condor_drain: rack move" in shown) == (0, True), shown
    pool.ep.sh("nodecheck --strict")


def test_a_closure_that_the_gate_no_longer_enforces_hides_nothing(one_pool):
    pool = one_pool
    start(pool)
    pool.ep.sh("nodecheck close --reason x; touch /run/shut")
    pool.configure("NODECHECK_ENFORCE = false")
    pool.ep.sh("condor_reconfig")
    pool.wait_for_ad('NodeCheckWarned == "config.maintenance"')
    causes = [(one["id"], one["status"]) for one in ask_json(pool, "pool")["causes"]]
    assert causes == [("site.switch", "fail"), ("config.maintenance", "warn")]
    assert pool.ep.run("nodecheck --format nagios").returncode == 2


def test_a_closure_that_a_later_start_bypasses_is_not_called_one(boot):
    pool = boot("23.9")
    pool.configure('SLOT_TYPE_0_START = ($(START)) || Owner == "alice"', name="99-late.conf")
    start(pool)
    pool.ep.sh("nodecheck silence config.gate --reason known --until 1h")
    done = pool.ep.run("nodecheck close --reason x")
    assert (done.returncode, "jobs may still come" in done.stdout) == (3, True)
    pool.run_job()
    pool.wait_for_ad('NodeCheckWarned == "config.maintenance" && NodeCheckMaintenance == ""')
    assert "The gate was not enforced" in " ".join(pool.ep.sh("nodecheck history").split())
