"""The guard on a real schedd, with three nodes of two slots. No node runs nodecheck."""

import re
import time

import pytest

from testpool.cache import CHECKOUT
from testpool.host import wait_until
from testpool.roots import SUITES
from testpool.three_nodes import BAD, ask, submit, three_nodes, tool

ON_BAD = f'requirements = Machine == "{BAD}"'
DIES = tool("sleep 1; exit 1")
DROPIN = "/etc/condor/config.d/99-nodecheck-guard.conf"
LISTS = "$(condor_config_val CLASSAD_USER_MAPFILE_NodeCheck)"


def guarded(boot, version, breaks=DIES, flags="--enforce", site=""):
    pool = three_nodes(boot, version)
    for node in pool.nodes:
        node.sh(tool("sleep 60"))
    pool.nodes[1].sh(breaks)
    pool.configure(site, pool.cm)
    pool.install_guard(flags)
    return pool


def starts_on(pool, host=BAD, user="*"):
    """The time of each, from the users' event logs."""
    found = pool.cm.run(f"grep -h '^001 .*alias={host}&' /home/{user}/events").stdout
    stamps = (" ".join(line.split()[2:4]) for line in found.splitlines())
    return sorted(time.mktime(time.strptime(one, "%Y-%m-%d %H:%M:%S")) for one in stamps)


def lists(pool):
    """What the schedd has been given, by whose it is."""
    lines = (line.split(" ", 2) for line in pool.cm.run(f"cat {LISTS}").stdout.splitlines())
    return {key: hosts.strip('"') for _, key, hosts in lines if key not in ("until", "/.*/")}


def causes(pool, words="pool"):
    return {one["id"]: one for one in ask(pool, words)[1]["causes"]}


def has_run(pool, job):
    return bool(pool.cm.sh(f"condor_history {job} -limit 1 -af ExitCode"))


@pytest.mark.parametrize(
    ("version", "slots", "more"),
    [
        ("23.9", "", "accounting_group = physics"),
        ("25", "use FEATURE : StaticSlots", ""),
    ],
    ids=["23.9-partitionable", "25-static"],
)
def test_a_black_hole_goes_out_gets_one_job_and_is_back_after_the_repair(
    boot, version, slots, more
):
    pool = guarded(boot, version)
    pool.configure(slots, pool.nodes[1])
    pool.start()
    job = submit(pool, "alice", "exec site-tool", 40, more)
    wait_until(lambda: lists(pool) == {"owner:alice": BAD}, "the exclusion")
    status, answer = ask(pool, f"why {job.partition('.')[0]}.39")
    assert (status, f"guard keeps it off {BAD}" in answer["summary"]) == (0, True), answer
    assert "pool.excluded" in causes(pool, f"why {job.partition('.')[0]}")
    health = ask(pool, "pool")[1]
    assert {one["name"]: one["excluded"] for one in health["nodes"]}[BAD] == ["alice"]
    wait_until(lambda: "/" in lists(pool)["owner:alice"], "the end of the pause")
    first, *_ = lost = [one for one in starts_on(pool) if one < starts_on(pool)[0] + 15]
    assert (len(lost) <= 12, lost[-1] - first <= 10) == (True, True), lost
    wait_until(lambda: "pause 2" in str(causes(pool)["pool.excluded"]), "a longer pause")
    pool.nodes[1].sh(tool("sleep 60"))
    assert len(starts_on(pool)) == len(lost) + 1
    wait_until(lambda: not lists(pool), "its return", 90)
    wait_until(lambda: len(starts_on(pool)) == len(lost) + 3, "both its slots to be used")
    wait_until(lambda: len(starts_on(pool, "ep.pool.test")) > 2, "the queue to go on")

    def last_night():
        return [one for one in ask(pool, "pool --since 1h")[1]["incidents"] if one["until"]]

    wait_until(lambda: any(one["id"] == "pool.excluded" for one in last_night()), "its record")
    (incident,) = (one for one in last_night() if one["id"] == "pool.excluded")
    assert (incident["node"], incident["jobs_lost"]) == (BAD, len(lost) + 1)


@pytest.mark.real_waits
@pytest.mark.parametrize("version", SUITES)
def test_one_users_failures_take_the_node_from_nobody_else(boot, version):
    pool = guarded(boot, version, ":", site="START_VANILLA_UNIVERSE = JOB.Banned != true // ours")
    pool.start()
    allowed = "+Banned = false"
    submit(pool, "alice", "hostname | grep -q ep2 && exit 1; sleep 600", 30, allowed)
    wait_until(lambda: lists(pool) == {"owner:alice": BAD}, "the exclusion")
    banned = pool.submit(f"{ON_BAD}\n+Banned = true", user="bob")
    bobs = pool.submit(f"{ON_BAD}\n{allowed}", 4, "bob")
    pinned = pool.submit(f"{ON_BAD}\n{allowed}")
    wait_until(lambda: has_run(pool, bobs.replace(".0", ".3")), "bob's jobs")
    wait_until(lambda: "pool.starved" in causes(pool), "the word on a job with no other node")
    status, answer = ask(pool, f"why {pinned}")
    assert (status, "no other node can run it" in answer["summary"]) == (1, True), answer
    metrics = pool.cm.run("nodecheck pool --format prometheus", "bob").stdout
    pool.cm.sh("promtool check metrics", stdin=metrics)
    assert 'nodecheck_guard_nodes_out{schedd="cm.pool.test"} 1\n' in metrics
    used = re.findall(r"nodecheck_guard_\w+", (CHECKOUT / "monitoring/alerts.yml").read_text())
    assert [name for name in used if f"\n{name}{{" not in metrics] == []
    assert (pool.job(pinned, "JobStatus"), pool.job(banned, "JobStatus")) == ("1", "1")
    assert pool.cm.run("nodecheck readmit ep2", "alice").returncode == 2
    pool.cm.sh("condor_rm 1")
    assert f"Readmitted {BAD}" in pool.cm.sh("nodecheck readmit ep2")
    pool.wait_until_finished(pinned)
    assert pool.job(banned, "JobStatus") == "1"


def test_several_users_losses_keep_a_newcomer_off_but_not_one_who_does_well_there(boot):
    pool = guarded(boot, "25")
    for user in ("carol", "dave", "erin"):
        pool.add_user(user)
    pool.configure("NUM_CPUS = 3", pool.nodes[1])
    pool.start()
    pool.run_job(ON_BAD)
    for user in ("bob", "carol", "dave"):
        submit(pool, user, "exec site-tool", 1, f'requirements = Machine != "{BAD}"')
    wait_until(lambda: len(pool.cm.sh("condor_q -all -run -af ProcId").split()) == 3, "starts")
    for user in ("bob", "carol", "dave"):  # as a DAG's, so that they are like the first
        for _ in range(12):
            submit(pool, user, "exec site-tool", 1, ON_BAD)
    wait_until(lambda: "all" in lists(pool), "an exclusion for all", 60)
    erins, alices = (pool.submit(ON_BAD, user=user) for user in ("erin", "alice"))
    assert lists(pool)["owner:alice"] == f"{BAD}/spared"
    pool.wait_until_finished(alices)
    wait_until(lambda: has_run(pool, erins), "the node to take all again, since a job did well")
    started = "condor_history {} -af JobStartDate"
    assert pool.cm.sh(started.format(erins)) >= pool.cm.sh(started.format(alices))


def test_a_guard_that_has_died_leaves_no_node_out_and_try_gets_through(boot):
    pool = guarded(boot, "23.9")
    pool.start()
    submit(pool, "alice", "exec site-tool", 30)
    wait_until(lambda: lists(pool), "the exclusion")
    guard = pool.cm.sh("pgrep --oldest -f 'nodecheck [g]uard'")
    pool.cm.sh(f"sleep 1; kill -STOP {guard}")
    assert ask(pool, f"try {BAD}")[0] == 0
    before = len(starts_on(pool))
    wait_until(lambda: len(starts_on(pool)) > before + 2, "the lists to lapse", 40)
    pool.cm.sh(f"kill -KILL {guard}")
    wait_until(lambda: "pool.excluded" in causes(pool), "the next guard")


def test_an_edit_is_not_applied_behind_the_admins_back_and_a_full_disk_stops_nothing(boot):
    pool = guarded(boot, "25")
    pool.cm.sh("""
        mkdir /var/log/condor/nodecheck
        mount -t tmpfs -o size=4k,mode=755,uid=condor tmpfs /var/log/condor/nodecheck
        head -c 4096 /dev/zero > /var/log/condor/nodecheck/junk
    """)
    pool.start()
    wait_until(lambda: ask(pool, "pool")[1]["guards"] and "pool.guard" not in causes(pool), "it")
    pool.configure("MAX_JOBS_RUNNING = 0", pool.cm, "70-half-made.conf")
    submit(pool, "alice", "exec site-tool", 120)
    wait_until(lambda: "was edited" in str(causes(pool).get("pool.guard")), "its complaint")
    assert pool.cm.sh("condor_config_val -schedd MAX_JOBS_RUNNING") != "0"
    pool.cm.sh("kill $(pgrep --oldest -f 'nodecheck [g]uard'); sleep 8")  # nor does the next guard
    assert pool.cm.sh("condor_config_val -schedd MAX_JOBS_RUNNING") != "0"
    pool.cm.sh("sed -i s/0/999/ /etc/condor/config.d/70-half-made.conf; condor_reconfig")
    wait_until(lambda: "No space left" in str(causes(pool).get("pool.guard")), "the next one")
    assert causes(pool)["pool.excluded"]["enforced"]
    assert pool.cm.sh("condor_status -schedd -af NodeCheckGuardEnforces") == "true"


def test_a_second_bad_node_of_three_stays_in_and_that_is_said(boot):
    pool = guarded(boot, "25")
    pool.nodes[2].sh(DIES)
    pool.configure("NUM_CPUS = 6", pool.ep)
    pool.start()
    submit(pool, "alice", "exec site-tool", 150)
    wait_until(lambda: "pool.too-many-out" in causes(pool), "the word on the second", 60)
    found = causes(pool)
    out, left_in = (found[name]["nodes"] for name in ("pool.excluded", "pool.too-many-out"))
    assert (sorted([*out, *left_in]), list(lists(pool).values())) == ([BAD, "ep3.pool.test"], out)


def test_it_is_installed_on_a_busy_schedd_only_tells_then_enforces_and_is_removed(boot):
    pool = guarded(boot, "23.9")
    pool.cm.sh(f"rm {DROPIN}")
    pool.start()
    running = pool.submit(f'arguments = 600\nrequirements = Machine != "{BAD}"', user="bob")
    wait_until(lambda: pool.job(running, "JobCurrentStartExecutingDate") != "undefined", "a start")
    pool.install_guard()
    pool.paste(causes(pool)["pool.guard"]["remedy"], pool.cm)
    wait_until(lambda: "pool.guard" not in causes(pool), "the guard")
    submit(pool, "alice", "exec site-tool", 90)
    wait_until(lambda: len(starts_on(pool)) > 12, "more jobs than an exclusion would let by")
    assert causes(pool)["pool.excluded"]["enforced"] is False
    published = "condor_status -schedd -af NodeCheckGuardSuspects NodeCheckGuardOut"
    wait_until(lambda: pool.cm.sh(published) == f"{BAD}:loses-jobs", "the schedd's ad")
    assert "SIGHUP" not in pool.cm.sh("cat /var/log/condor/SchedLog")
    assert pool.job(running, "JobStatus NumShadowStarts NumJobMatches").split()[::2] == ["2", "1"]
    pool.install_guard("--enforce")
    pool.cm.sh("condor_reconfig")
    wait_until(lambda: lists(pool), "the exclusion")
    pool.cm.sh(f"rm {DROPIN}; condor_reconfig")
    wait_until(lambda: not ask(pool, "pool")[1]["guards"], "the guard to stand by")
