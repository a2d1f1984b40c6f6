"""With the default drop-in and the gate enforced, real jobs and the canary decide."""

import json
import time

import pytest

from cases.black_holes import (
    BLACK_HOLES,
    CHOOSY,
    HOOKS,
    ODD_SITES,
    UNKNOWN_OWNER,
    VANISHED_FILE,
    Site,
    sh,
    wrapped,
)
from cases.containers import CONTAINER_JOB, INSTALL_APPTAINER, NO_STARTER
from cases.resources import STATIC_SLOTS, small
from testpool.enforcing import (
    keep_every_verdict,
    look_again,
    many_cpus,
    start_enforcing,
    verdicts,
    wait_until_none_is_idle,
)
from testpool.host import wait_until
from testpool.pool import EXECUTE
from testpool.versions import each_with_a_version
from testpool.waits import SHORT_PAUSE

HISTORY = "/var/log/condor/startd_history"
# The hook may also look while the disk is still being filled.
IS_NEARLY_FULL = "NodeCheckDiskLimitKiB > 0 && NodeCheckDiskLimitKiB < 50 * 1024"


@each_with_a_version("hole", BLACK_HOLES)
def test_a_black_hole_closes_and_reopens_after_the_repair(boot, version, hole):
    see_it_close_and_reopen(boot(version), hole)


@pytest.mark.real_waits
def test_it_does_so_with_the_real_waits_too(pool):
    see_it_close_and_reopen(pool, UNKNOWN_OWNER)


def see_it_close_and_reopen(pool, hole):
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
    canarys = "pgrep --euid condor,nobody 'tail|sleep'"  # HTCondor can lose track of a real job's
    wait_until(lambda: not pool.ep.sh(f"ls -A {EXECUTE}; {canarys} || :"), "a clean node")


CARELESS = [
    "executable = /bin/false",
    "executable = /nowhere\ntransfer_executable = false",
    "transfer_input_files = nowhere\nskip_filechecks = true",
    "initialdir = /home/alice/only-here\nshould_transfer_files = no\n"
    "requirements = FileSystemDomain =!= 0",
]


@each_with_a_version("site", [Site("no wrapper"), CHOOSY])
def test_a_careless_user_closes_nothing_and_raises_no_warning(boot, version, site):
    pool = boot(version)
    many_cpus(pool)
    keep_every_verdict(pool)
    start_enforcing(pool, site)
    pool.run_job(site.submit)
    pool.wait_for_ad('NodeCheckStatus == "ok"')
    before = len(verdicts(pool))

    pool.cm.sh("mkdir /home/alice/only-here", "alice")
    for mistake in CARELESS:
        pool.submit(f"{mistake}\n{site.submit}", copies=4)
    wait_until_none_is_idle(pool)
    wait_until(lambda: len(verdicts(pool)) > before, "the hook to look")
    assert set(verdicts(pool)[before:]) == {"ok"}
    report = pool.ep.nodecheck()
    assert report.having("fail", "warn", "unknown") == set(), report


def test_an_owner_with_no_account_does_not_close_a_node_that_runs_the_jobs_of_others(one_pool):
    pool = one_pool
    keep_every_verdict(pool)
    pool.add_user("bob", pool.cm)
    start_enforcing(pool, Site(""))
    pool.run_job()
    pool.submit(copies=4, user="bob")
    pool.wait_for_ad('NodeCheckCode == "jobs.starters:one-owner"')
    assert set(verdicts(pool, "NodeCheckAcceptsJobs")) == {"true"}


def test_the_agents_canary_closes_a_node_whose_fault_spares_condor(one_pool):
    pool = one_pool
    start_enforcing(pool, VANISHED_FILE)
    pool.ep.sh("chown root:condor /opt/site/env.sh; chmod 640 /opt/site/env.sh")
    pool.ep.run("nodecheck agent")
    pool.submit(copies=9)
    pool.wait_for_ad('NodeCheckBlockedBy == "jobs.canary:all"')
    assert "Permission denied" in pool.advertised("NodeCheckReason")[0]


def test_a_policy_that_is_added_to_a_sourced_file_closes_nothing(one_pool):
    pool = one_pool
    keep_every_verdict(pool)
    start_enforcing(pool, VANISHED_FILE)
    pool.ep.write("/opt/site/env.sh", 'grep -q ^ProjectName "$_CONDOR_JOB_AD" || exit 1')
    pool.submit()
    pool.wait_for_ad('NodeCheckWarned == "jobs.canary"')
    pool.run_job(CHOOSY.submit)
    pool.wait_for_ad('NodeCheckStatus == "ok"')
    assert set(verdicts(pool, "NodeCheckAcceptsJobs")) == {"true"}


def test_a_broken_wrapper_that_the_containment_may_have_stopped_is_not_called_ok(one_pool):
    pool = one_pool
    keep_every_verdict(pool)
    start_enforcing(pool, wrapped("broken", "getent passwd root > /dev/null\nexit 4"))
    pool.submit(copies=4)
    pool.wait_for_ad('NodeCheckWarned == "jobs.canary"')
    assert "real jobs ended the same way" in pool.advertised("NodeCheckReason")[0]
    assert set(verdicts(pool, "NodeCheckAcceptsJobs")) == {"true"}


ASKING_FOR_A_MOUNT = {
    "needs it": ("mountpoint /local || exit 1", "/local is not a mountpoint"),
    "writes there anyway": (
        "mountpoint -q /local; mkdir -p /local/$$ 2> /dev/null; (cd /local/$$) || exit 1",
        "can't cd to /local/",
    ),
    "spells no path out": (
        "for d in /loc*; do ! mountpoint -q $d || cat $d/settings || exit 1; done",
        "/local/settings: No such file",
    ),
}


@pytest.mark.parametrize("way", ASKING_FOR_A_MOUNT)
def test_a_wrapper_whose_mount_is_gone_is_named_and_closes_nothing(one_pool, way):
    pool, (body, words) = one_pool, ASKING_FOR_A_MOUNT[way]
    mounted = "mkdir -m 1777 /local; mount -t tmpfs local /local; touch /local/settings"
    keep_every_verdict(pool)
    start_enforcing(pool, wrapped(way, f'{body}\nexec "$@"', before=mounted))
    pool.run_job()
    pool.ep.sh("umount /local")
    pool.submit("executable = /bin/false", copies=4)
    pool.wait_for_ad('regexp("real jobs ended the same way", NodeCheckReason)')
    assert words in pool.advertised("NodeCheckReason")[0]
    assert set(verdicts(pool, "NodeCheckAcceptsJobs")) == {"true"}


def test_a_plain_folder_does_not_look_mounted_to_df(one_pool):
    pool, optional = one_pool, 'df -P /local | grep -q " /local$" && . /local/site.sh'
    start_enforcing(pool, wrapped("df", f'{optional}\nexec "$@"', before="mkdir /local"))
    assert pool.ep.nodecheck("--only jobs")["jobs.canary"]["status"] == "ok"
    pool.run_job()


def test_asking_for_a_mount_does_not_excuse_a_syntax_error(one_pool):
    pool = one_pool
    start_enforcing(pool, wrapped("asks", 'findmnt > /dev/null\nexec "$@"'))
    pool.run_job()
    pool.ep.sh("sed -i '$i fi' /opt/site/wrapper")
    pool.submit()
    pool.wait_for_ad('!NodeCheckAcceptsJobs && regexp("(?i)syntax error", NodeCheckReason)')


@pytest.mark.parametrize("slots", ["", "use FEATURE : StaticSlots"], ids=["shared", "static"])
def test_a_retry_costs_one_slot_its_job_and_the_next_pause_is_longer(pool, slots):
    many_cpus(pool)
    keep_every_verdict(pool)
    start_enforcing(pool, Site("", slots))
    pool.run_job()
    pool.ep.sh(UNKNOWN_OWNER.fault)
    pool.submit(copies=20)

    def starts():
        counts = pool.ep.sh("grep -c 'STARTING UP' /var/log/condor/StarterLog.slot* /dev/null")
        return set(counts.splitlines())

    pool.wait_for_ad("NodeCheckAcceptsJobs =?= false")
    time.sleep(5)
    at_first, before = starts(), len(verdicts(pool))
    wait_until(lambda: starts() != at_first, "another try", seconds=200)
    pool.wait_for_ad("NodeCheckAcceptsJobs =?= false")
    assert len(starts() - at_first) == 1
    assert set(verdicts(pool)[before:]) == {"fail"}
    assert pool.advertised("NodeCheckLastFailureEnd")[0] == "0"
    pause = pool.ep.nodecheck("--only jobs")["jobs.starters"]["evidence"]["next_try_in"]
    assert pause.endswith("min") or int(pause.split()[0]) > SHORT_PAUSE


NO_PROJECT = '{ echo "jobs must name a project" >&2; exit 1; }'
POLICIES = [
    Site(
        "a hook that lets the canary by",
        HOOKS,
        {"prepare": sh(f"grep -q '^ProjectName\\|^NodeCheckCanary' || {NO_PROJECT}")},
    ),
    Site("a hook that does not", HOOKS, {"prepare": sh(f"grep -q ^ProjectName || {NO_PROJECT}")}),
    CHOOSY,
]


@each_with_a_version("site", POLICIES)
def test_owners_whom_a_policy_refuses_close_nothing_and_are_not_the_nodes_losses(
    boot, version, site
):
    pool = boot(version)
    many_cpus(pool)
    keep_every_verdict(pool)
    pool.add_user("bob")
    start_enforcing(pool, site)
    for owner in ("alice", "bob"):
        pool.submit(copies=5, user=owner)
    wait_until_none_is_idle(pool)
    look_again(pool)
    pool.run_job(CHOOSY.submit)
    look_again(pool)
    # That run may have begun before the job's end.
    wait_until(lambda: verdicts(pool)[-1] == "ok", "the warning to go")
    assert set(verdicts(pool, "NodeCheckAcceptsJobs")) == {"true"}
    history = json.loads(pool.ep.sh("nodecheck history --format json"))
    assert [one for one in history["changes"] if one["jobs_lost"]] == []


@pytest.mark.every_version
def test_a_hook_that_fails_every_job_closes_the_node(pool):
    start_enforcing(pool, Site("", HOOKS, {"prepare": sh("cat >/dev/null; echo no >&2; exit 1")}))
    pool.submit(copies=9)
    pool.wait_for_ad('NodeCheckBlockedBy == "jobs.canary:all"')


def submit_for_two_owners(pool, extra):
    for owner in ("alice", "bob"):
        pool.submit(extra, copies=3, user=owner)


def test_starters_that_are_killed_close_the_node_and_one_blow_does_not(pool):
    many_cpus(pool)
    pool.add_user("bob")
    start_enforcing(pool, Site(""))
    submit_for_two_owners(pool, "arguments = 602")
    kill = "pgrep -f 'slee[p] 602' | xargs -r ps -o ppid= -p | xargs -r kill -KILL"
    wait_until(lambda: pool.ep.run("pgrep -cf 'slee[p] 602'").stdout == "6\n", "the jobs")
    pool.ep.sh(kill)
    look_again(pool)
    assert pool.advertised("NodeCheckJobsStatus")[0] == "ok"

    def is_closed_after_another_blow():
        pool.ep.run(kill)
        return pool.advertised("NodeCheckBlockedBy")[0] == "jobs.starters:all"

    wait_until(is_closed_after_another_blow, "the gate to close")
    assert "the starter died of signal 9" in pool.advertised("NodeCheckReason")[0]


@pytest.mark.every_version
def test_an_exit_hook_closes_the_node_only_where_it_throws_jobs_back(pool):
    pool.add_user("bob")
    exit_hook = "STARTER_JOB_HOOK_KEYWORD = SITE\nSITE_HOOK_JOB_EXIT = /opt/site/exit"
    start_enforcing(pool, Site("", exit_hook, {"exit": sh(":")}))
    submit_for_two_owners(pool, "")

    def is_settled():
        is_closed = "jobs.starters:all" in pool.advertised("NodeCheckBlockedBy")
        return is_closed or not pool.cm.sh("condor_q -allusers -af Owner")

    wait_until(is_settled, "the jobs to finish, or the gate to close")
    has_finished = bool(pool.cm.sh("condor_history -af Owner"))
    found = pool.ep.nodecheck("--only jobs")["jobs.starters"]
    assert (found["status"], "exit hook" in found["summary"]) == (
        ("ok", False) if has_finished else ("fail", True)
    )


DOCKER_THAT_FAILS = sh("""
    echo "$*" >> /srv/asked
    case $1 in
    -v) echo 'Docker version 26.1.5, build a72d7cd' ;;
    info) echo 'Server Version: 26.1.5' ;;
    pull | create) echo 'write /var/lib/docker/tmp/a: no space left on device' >&2; exit 1 ;;
    esac
""")


@pytest.mark.every_version
def test_docker_jobs_that_are_held_are_seen_and_nothing_is_asked_of_docker(pool):
    many_cpus(pool)
    pool.add_user("bob")
    config = "DOCKER = /opt/site/docker\nDOCKER_PERFORM_TEST = false"
    before = "install -m 666 /dev/null /srv/asked"
    start_enforcing(pool, Site("", config, {"docker": DOCKER_THAT_FAILS}, before))
    submit_for_two_owners(pool, "universe = docker\ndocker_image = site/sleep:1")
    if pool.version == "25":  # which pulls by itself, and so logs why that failed
        pool.wait_for_ad('NodeCheckBlockedBy == "jobs.starters:container"')
        assert "no space left" in pool.advertised("NodeCheckReason")[0]
    else:
        pool.wait_for_ad('NodeCheckWarned == "jobs.starters"')
    pool.run_job()
    assert pool.ep.nodecheck()["containers.docker"]["status"] == "ok"
    asked = {line.split()[0] for line in pool.ep.sh("cat /srv/asked").splitlines()}
    assert asked.isdisjoint({"import", "run", "rmi"})


def test_a_runtime_that_answers_and_starts_nothing_closes_the_node_to_containers(pool):
    pool.ep.sh(INSTALL_APPTAINER)
    start_enforcing(pool, Site("", "STARTD_CRON_NODECHECK_PERIOD = 2"))
    pool.ep.sh(NO_STARTER[0])
    pool.wait_for_ad('NodeCheckBlockedBy == "containers.apptainer:container"')
    pool.wait_until_rejected(job := pool.submit(CONTAINER_JOB))
    pool.run_job()
    pool.ep.sh(NO_STARTER[1])
    pool.wait_for_ad('NodeCheckStatus == "ok"')
    pool.wait_until_finished(job)


def test_jobs_of_two_owners_that_something_else_kills_are_a_warning(one_pool):
    pool = one_pool
    pool.add_user("bob")
    pool.start()
    for number, owner in enumerate(("alice", "alice", "alice", "bob"), 1):
        pool.submit("arguments = 601", user=owner)
        wait_until(lambda: pool.ep.run("pkill -KILL -f 'slee[p] 601'").returncode == 0, "the job")
        pool.ep.sh(f"until [ $(grep -c ^Owner {HISTORY}) = {number} ]; do sleep 0.3; done")
        found = pool.ep.nodecheck("--only jobs.killed")["jobs.killed"]
        assert found["status"] == ("warn" if owner == "bob" else "ok"), found
    pool.run_job()
    assert pool.ep.nodecheck("--only jobs.killed")["jobs.killed"]["status"] == "ok"


def test_a_volume_group_that_is_gone_closes_the_node(pool):
    pool.configure("STARTD_ENFORCE_DISK_LIMITS = true\nLVM_VOLUME_GROUP_NAME = gone")
    pool.configure("LVM_USE_THIN_PROVISIONING = false")
    pool.install_hook("--enforce", period="5m")
    pool.start()
    pool.submit(copies=4)
    pool.wait_for_ad("NodeCheckAcceptsJobs =?= false")
    reason = pool.advertised("NodeCheckReason")[0]
    assert "LVM" in reason
    assert "STARTD_ENFORCE_DISK_LIMITS = true" in reason


def test_only_jobs_that_ask_for_more_disk_than_is_free_stay_away(pool):
    pool.ep.sh(small(EXECUTE, "size=400m"))
    start_enforcing(pool, Site(""))
    pool.ep.sh(f"fallocate -l 380M {EXECUTE}/filler; condor_reconfig")
    pool.wait_for_ad(IS_NEARLY_FULL)
    large = pool.submit("request_disk = 100M")
    pool.wait_until_rejected(large)
    pool.run_job("request_disk = 10M")
    assert pool.job(large, "NumShadowStarts") in ("0", "undefined")
    pool.wait_for_ad('SlotType != "Dynamic"')
    assert "disk.advertised" in pool.cm.run(f"nodecheck why {large}", "alice").stdout

    pool.ep.sh(f"rm {EXECUTE}/filler")
    wait_until(lambda: pool.finished(large), "the large job to run")


def test_a_slot_with_a_disk_of_its_own_has_a_limit_of_its_own(pool):
    pool.ep.sh(f"{small(EXECUTE, 'size=400m')}; {small('/scratch2', 'size=400m')}")
    start_enforcing(pool, Site("", f"{STATIC_SLOTS}\nSLOT2_EXECUTE = /scratch2"))
    pool.ep.sh(f"fallocate -l 380M {EXECUTE}/filler; condor_reconfig")
    pool.wait_for_ad(f"({IS_NEARLY_FULL}) == (SlotID == 1)")
    pool.wait_until_rejected(pool.submit("request_disk = 100M\nrequirements = SlotID == 1"))
    pool.run_job("request_disk = 100M")


def test_a_job_that_writes_more_than_it_asked_for_raises_no_warning(one_pool):
    pool = one_pool
    pool.ep.sh(small(EXECUTE, "size=400m"))
    keep_every_verdict(pool)
    start_enforcing(pool, Site("", "STARTD_CRON_NODECHECK_PERIOD = 3"))
    pool.cm.write("/home/alice/greedy", sh("/bin/fallocate -l 300M big; /bin/sleep 9"), "755")
    pool.run_job('executable = greedy\ntransfer_output_files = ""')
    assert set(verdicts(pool, "NodeCheckDiskLimitKiB")) != {"0"}
    assert set(verdicts(pool, "NodeCheckDiskStatus")) == {"ok"}


def test_a_bad_knob_that_another_overrides_closes_nothing(pool):
    overridden = "USE_PID_NAMESPACES = yes\nSTARTER.USE_PID_NAMESPACES = false"
    keep_every_verdict(pool)
    start_enforcing(pool, Site("", f"{overridden}\nSTARTD_CRON_NODECHECK_PERIOD = 6"))
    pool.run_job()
    wait_until(lambda: len(verdicts(pool)) > 2, "more verdicts")
    assert set(verdicts(pool, "NodeCheckAcceptsJobs")) == {"true"}
    assert "no starter reads it" in pool.ep.nodecheck()["config.booleans"]["summary"]


def test_a_pause_outlasts_the_logs_and_a_run_by_hand_says_what_reopens_it(one_pool):
    pool = one_pool
    start_enforcing(pool, Site(""))
    pool.run_job()
    pool.ep.sh(UNKNOWN_OWNER.fault)
    pool.submit(copies=9)
    pool.wait_for_ad('NodeCheckBlockedBy == "jobs.starters:all"')
    pool.cm.run("condor_rm -all", "alice")
    pool.ep.sh(f"truncate -s 0 {HISTORY} /var/log/condor/StarterLog.slot*")
    look_again(pool)
    assert pool.advertised("NodeCheckBlockedBy")[0] == "jobs.starters:all"
    shown = " ".join(pool.ep.run("nodecheck").stdout.split())
    assert "Closed to all jobs by jobs.starters, since" in shown
    assert "one job may try" in shown.lower()
    pool.wait_until_rejected(job := pool.submit())
    pool.ep.sh(UNKNOWN_OWNER.repair)
    wait_until(lambda: pool.finished(job), "the job to run", seconds=200)
    pool.wait_for_ad('NodeCheckJobsStatus == "ok" && NodeCheckAwaitsTrial =?= false')
