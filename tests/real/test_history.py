"""What happened last night."""

import json

from cases.black_holes import PASS_ON, WRAPPER, sh
from testpool.asking import ask, ask_json
from testpool.gate import add_a_switch, wait_for_a_later_verdict
from testpool.host import wait_until


def changes(pool, options="", user="alice"):
    return json.loads(pool.ep.sh(f"nodecheck history --format json {options}", user))["changes"]


def of(check, pool):
    return [change for change in changes(pool) if change["check"] == check]


def flip(pool):
    for command, accepts in (("touch", "false"), ("rm", "true")):
        pool.ep.sh(f"{command} /run/shut")
        pool.wait_for_ad(f"NodeCheckAcceptsJobs == {accepts}")


def test_a_node_that_ate_jobs_and_recovered_tells_it_after_a_reboot(pool):
    pool.configure(WRAPPER)
    pool.ep.write("/opt/site/wrapper", sh('. /opt/site/env.sh\nexec "$@"'), "755")
    pool.ep.write("/opt/site/env.sh", "")
    pool.ep.sh("""
        awk '/^MemTotal/ { $2 *= 2 } 1' /proc/meminfo > /run/meminfo
        mount --bind /run/meminfo /proc/meminfo
    """)
    pool.install_hook("--enforce")
    pool.start()
    pool.run_job()
    assert "no change" in pool.ep.sh("nodecheck history", "alice")

    # The hook is held up, or its canary could close the node before any job came.
    pool.ep.sh("pkill -STOP --oldest --exact nodecheck; mv /opt/site/env.sh /root")
    pool.submit(copies=4)
    wait_until(lambda: "2" in pool.cm.sh("condor_history -af ExitCode").split(), "a lost job")
    pool.ep.sh("pkill -CONT --exact nodecheck")
    pool.wait_for_ad("NodeCheckAcceptsJobs == false && NodeCheckSince > 0")
    pool.cm.run("condor_rm -all", "alice")
    wait_for_a_later_verdict(pool)
    since = int(pool.advertised("NodeCheckSince")[0])
    assert pool.ep.nodecheck()["jobs.canary"]["since"] == since
    assert ask_json(pool, "pool")["causes"][0]["since"] == since
    pool.ep.sh("mv /root/env.sh /opt/site")
    pool.wait_for_ad('NodeCheckStatus == "ok"')
    eaten = pool.cm.sh("condor_history -af ExitCode", "alice").split().count("2")
    wait_until(lambda: all(one["until"] for one in changes(pool)), "the end to be recorded")

    pool.reboot("umount /proc/meminfo; echo RANK = 1 >> /etc/condor/config.d/50-site.conf")
    wait_until(lambda: of("node", pool), "the reboot to be recorded")
    (failure,) = (one for one in changes(pool) if one["status"] == "fail")
    assert (failure["check"], failure["time"], failure["blocks"]) == ("jobs.canary", since, ["all"])
    assert sum(one["jobs_lost"] for one in changes(pool)) == eaten > 0
    assert {one["code"] for one in of("node", pool)} == {"boot", "memory_mib", "configuration"}
    shown = " ".join(pool.ep.sh("nodecheck history --since 1h", "alice").split())
    assert all(words in shown for words in ("env.sh", "Closed to all jobs for", "memory went from"))
    assert changes(pool, "--since 0s") in ([], of("node", pool))

    now = pool.ep.sh("date +%s")
    pool.wait_for_ad(f"NodeCheckTime > {now} && NodeCheckLastFailureTime == {since}")
    assert "pool.recovered on 1 node jobs.canary failed in the last day" in ask(pool, "pool")[1]


def test_what_only_the_agent_saw_is_there_once_and_a_full_disk_loses_nothing(one_pool):
    pool = one_pool
    add_a_switch(pool)
    pool.install_hook("--enforce", period=2)
    pool.ep.sh("""
        mkdir -p /var/lib/nodecheck /var/log/condor/nodecheck
        mount -t tmpfs -o size=64k,mode=755 none /var/lib/nodecheck
        mount -t tmpfs -o size=64k,mode=755,uid=$(id -u condor) none /var/log/condor/nodecheck
        for disk in /var/lib /var/log/condor; do cat /dev/zero > $disk/nodecheck/junk || :; done
    """)
    pool.start_central_manager()
    pool.ep.run("nodecheck agent")
    pool.start_node()
    pool.ep.sh("touch /run/shut")
    pool.wait_for_ad('NodeCheckFailed == "site.switch"')
    pool.ep.run("nodecheck agent")
    pool.ep.sh("rm /run/shut")
    pool.wait_for_ad("NodeCheckAcceptsJobs")
    flip(pool)
    flip(pool)
    pool.ep.run("nodecheck agent")
    pool.wait_for_ad('NodeCheckFlapping == "site.switch:3"')
    status, shown = ask(pool, "pool --strict")
    assert (status, "site.switch keeps failing ep.pool.test: 3 times" in shown) == (1, True)

    pool.ep.sh("rm /var/lib/nodecheck/junk; nodecheck agent")  # the hook's disk stays full
    pool.reboot()
    assert [one["seen_by"] for one in of("site.switch", pool)] == ["hook"] * 3
    assert [one["seen_by"] for one in of("daemons.master", pool)] == ["agent"]


def test_writers_side_by_side_lose_nothing_and_a_damaged_file_is_named_and_kept(one_pool):
    ep = one_pool.ep
    for number in range(6):
        ep.write(f"/etc/nodecheck/checks.d/c{number}", sh("exit 2"), "755")
    ep.sh("for n in 0 1 2 3 4 5; do nodecheck cron --only site.c$n & done; wait")
    ep.sh("rm -r /run/nodecheck")
    assert sorted(one["check"] for one in changes(one_pool)) == [f"site.c{n}" for n in range(6)]

    ep.sh("truncate -s 50 /var/lib/nodecheck/history.json")
    done = ep.run("nodecheck history")
    assert (done.returncode, "history.json is damaged" in done.stderr) == (3, True)
    ep.write("/etc/nodecheck/checks.d/c0", PASS_ON, "755")
    ep.sh("nodecheck cron --only site.c1; test -s /var/lib/nodecheck/history.json.unreadable")
    assert [one["check"] for one in changes(one_pool)] == ["site.c1"]
