"""One bad node among three, with faults that no check knows. Two users submit 15 jobs each."""

from dataclasses import dataclass

import pytest

from testpool.host import wait_until
from testpool.three_nodes import BAD, ask, submit, three_nodes, tool, wait_for_the_queue, wrapper

USERS = ("alice", "bob")
EACH_ATTEMPT = "JOB_EPOCH_HISTORY = $(SPOOL)/epoch_history"
KILL_STARTERS = """
while sleep 0.5; do
    ps -C site-tool -o etimes=,ppid= | awk '$1 >= 2 {print $2}' | xargs -r kill -KILL
done > /dev/null 2>&1 &
"""


@dataclass
class Fault:
    name: str
    version: str
    breaks: str  # run on the bad node
    how: str
    says: str = ""
    script: str = "exec site-tool"
    submit: str = ""
    code: str = "loses-jobs"
    jobs: int = 15
    left: int = 0  # in the queue, and not held, when it is judged


FAULTS = [
    Fault(
        "a variable names a path that is not there",
        "25",
        """echo 'STARTER_JOB_ENVIRONMENT = "AREA=/gone"' > /etc/condor/config.d/60-area.conf""",
        how="exit status 2",
        says="can't cd to /gone",
        script="cd ${AREA:-/usr} || exit; exec site-tool",
    ),
    Fault(
        "a program is missing, and the job says so on stdout",
        "23.9",
        "rm /usr/bin/site-tool",
        how="exit status 1",
        says="no site-tool here",
        script="site-tool 2> /dev/null || { echo no site-tool here; exit 1; }",
    ),
    Fault(
        "so the job's output is never made",
        "25",
        "rm /usr/bin/site-tool",
        how="held",
        says="site-tool: not found",
        script="site-tool && touch made",
        submit="transfer_output_files = made",
    ),
    Fault("a wrapper refuses every user", "23.9", wrapper("exit 203"), how="exit status 203"),
    Fault("a wrapper drops each job", "25", wrapper("exit 0"), how="exit status 0 in no time"),
    Fault("each starter is killed", "23.9", KILL_STARTERS, "lost after the start", "Job not found"),
    Fault("the users have no account", "25", "userdel alice; userdel bob", "thrown back"),
    Fault(
        "half the jobs crash",
        "23.9",
        # By turns, so that no run of successes comes by chance and looks like a repair.
        "mkdir -m 777 /turns; " + tool("mkdir /turns/a && kill -SEGV $$; rmdir /turns/a; sleep 4"),
        how="killed by signal 11",
        jobs=20,
    ),
    Fault("jobs hang", "25", tool("sleep 999"), how="hung", jobs=20, left=2),
    Fault("jobs are slow", "23.9", tool("sleep 17"), how="slow", code="slow"),
]


def the_suspect(pool, words="", user="alice"):
    status, found = ask(pool, f"suspects {words}", user)
    assert (status, [one["host"] for one in found["suspects"]]) == (1, [BAD]), str(found)
    return found["suspects"][0]


@pytest.mark.parametrize("fault", FAULTS, ids=lambda one: f"{one.name}-{one.version}")
def test_the_pool_finds_the_node(boot, fault):
    pool = three_nodes(boot, fault.version, fault.breaks)
    pool.cm.sh("chmod 755 /home/*")
    pool.start()
    for user in USERS:
        submit(pool, user, fault.script, fault.jobs, fault.submit)
    wait_for_the_queue(pool, fault.left)
    for source in ("", "/home/alice/events /home/bob/events"):
        suspect = the_suspect(pool, source)
        assert (suspect["code"], suspect["goes_on"]) == (fault.code, True), suspect
        assert (suspect["elsewhere"]["lost"], fault.how in str(suspect["how"])) == (0, True), (
            suspect
        )
        assert fault.says in " ".join(one["words"] for one in suspect["last_words"]), suspect
    status, health = ask(pool, "pool")
    assert status == (3 if fault.code == "slow" else 1)  # 3, as no node runs nodecheck
    assert [one["name"] for one in health["nodes"] if one["status"] in ("fail", "warn")] == [BAD]
    _, answer = ask(pool, f"why {suspect['jobs'][-1]}")
    assert [(one["id"], one["nodes"]) for one in answer["causes"]] == [("pool.suspect", [BAD])]


def test_long_jobs_need_not_end_and_the_line_to_paste_avoids_the_node(boot):
    pool = three_nodes(boot, "25", "rm /usr/bin/site-tool")
    pool.install_hook()
    pool.start()
    job = submit(pool, "alice", "site-tool && sleep 86400", 20)
    cluster = job.partition(".")[0]
    wait_for_the_queue(pool, left=4)
    wait_until(lambda: ask(pool, "suspects")[0] == 1, "the others to outlast the lost")
    suspect = the_suspect(pool)
    assert (suspect["here"], suspect["owners"]) == ({"lost": 16, "tried": 16}, {"alice": 16})
    assert "verdict is ok" in suspect["verdict"]
    status, answer = ask(pool, f"why {cluster}")
    assert (status, "of its 20 jobs" in answer["summary"], "16 lost" in answer["summary"]) == (
        (1, True, True)
    )
    tools = "/usr/bin/condor_q /usr/bin/condor_history"
    pool.cm.sh(f"chgrp condor {tools}; chmod 750 {tools}")
    assert the_suspect(pool)["here"] == suspect["here"]  # through HTCondor's library
    pool.cm.sh(f"chmod 755 {tools}; condor_rm -all")
    own = 'requirements = Machine != "ep3.pool.test"'
    job = submit(pool, "alice", "true", 4, f"{own}\n{suspect['avoid']}")
    wait_for_the_queue(pool)
    hosts = pool.cm.sh(f"condor_history {job.partition('.')[0]} -af LastRemoteHost").split()
    assert [host.partition("@")[2] for host in hosts] == ["ep.pool.test"] * 4


def test_a_dags_log_is_enough_and_a_repair_shows(boot):
    pool = three_nodes(boot, "23.9", "mv /usr/bin/site-tool /root")
    pool.start()
    pool.cm.write("/home/alice/job", "#!/bin/sh\nexec site-tool\n", "755")
    node = "executable = job\nrequest_disk = 1M\nrequest_memory = 32\nshould_transfer_files = yes"
    pool.cm.write("/home/alice/node.sub", f"{node}\nqueue\n")
    pool.cm.write("/home/alice/a.dag", "".join(f"JOB fit{n} node.sub\n" for n in range(24)))
    pool.cm.sh("cd /home/alice; condor_submit_dag a.dag", "alice")
    wait_for_the_queue(pool)
    suspect = the_suspect(pool, "a.dag.nodes.log")
    assert the_suspect(pool)["jobs"] == suspect["jobs"]
    assert ask(pool, f"why {suspect['jobs'][0]}")[0] == 1
    pool.nodes[1].sh("mv /root/site-tool /usr/bin")
    submit(pool, "alice", "exec site-tool", 6)
    wait_for_the_queue(pool)
    assert the_suspect(pool)["goes_on"] is False


def test_a_node_that_vanishes_is_named(boot):
    pool = three_nodes(boot, "25")
    pool.start()
    submit(pool, "alice", "sleep 600", 6, "job_lease_duration = 20")
    started = "grep -c 'Job executing' /home/alice/events"
    wait_until(lambda: pool.cm.run(started).stdout == "6\n", "the jobs to start")
    pool.nodes[1].sh("kill -STOP $(pgrep ^condor_); kill -KILL $(pgrep ^condor_)")
    given_up = "grep -c 'reconnection failed' /home/alice/events"
    wait_until(lambda: pool.cm.run(given_up).stdout == "2\n", "the leases to run out", 90)
    assert {the_suspect(pool, source)["code"] for source in ("", "events")} == {"vanished"}


@pytest.mark.every_version
def test_careless_users_and_an_admin_at_work_name_no_suspect(boot, version):
    pool = three_nodes(boot, version, tool("sleep 7"))  # an older node
    pool.configure("NUM_CPUS = 6", pool.ep)  # and one that takes more
    pool.configure(EACH_ATTEMPT, pool.cm)
    pool.start()
    assert ask(pool, "suspects")[0] == 3
    submit(pool, "bob", "exit 1", 15)
    submit(pool, "bob", "exit 1", 10, f'requirements = Machine == "{BAD}"')
    # More lone failures could all fall on one node. The benchmark has how often chance does that.
    submit(pool, "alice", "[ $1 -lt 14 -o $1 -gt 25 ] && [ $1 != 3 ] && exec site-tool", 36)
    wait_for_the_queue(pool, left=12)
    pool.cm.sh(f"condor_vacate {BAD}; condor_drain -fast ep3.pool.test")
    wait_for_the_queue(pool)
    job = submit(pool, "alice", "sleep 600", 8)
    wait_until(lambda: pool.job(job, "JobCurrentStartExecutingDate") != "undefined", "a start")
    pool.cm.sh("condor_rm -all")
    wait_for_the_queue(pool)
    for source in ("", "events"):
        status, found = ask(pool, f"suspects {source}")
        assert (status, found["suspects"]) == (0, []), str(found)
