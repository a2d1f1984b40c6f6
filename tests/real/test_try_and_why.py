"""`try`, and `why` for jobs that a node has had, run by an ordinary user on the access point."""

import subprocess

import pytest

from cases.black_holes import HOOKS, VANISHED_FILE, WRAPPER, sh
from cases.network import filtering
from cases.vm import VM_JOB
from stand_ins.nvidia import install_cards
from stand_ins.vm import VM_CONFIG, install_vm_stack
from testpool.asking import ask, ask_json
from testpool.host import ENVIRONMENT, wait_until
from testpool.pool import HELD


def start(pool):
    pool.start()
    wait_until(lambda: pool.cm.run("condor_q", "alice").returncode == 0, "the schedd")


def assert_nothing_is_left(pool):
    wait_until(lambda: not pool.cm.sh("condor_q -af ClusterId", "alice"), "an empty queue")
    assert pool.cm.sh("find /tmp /home/alice -name 'nodecheck*'") == ""


def test_try_reports_the_account_a_gpu_and_hosts_that_are_not_there(pool):
    install_cards(pool.ep)
    start(pool)
    report = ask_json(pool, "try ep nowhere --gpu")
    hosts = {host["name"]: (host["status"], host["account"]) for host in report["hosts"]}
    assert hosts == {"ep.pool.test": ("ok", "alice"), "nowhere": ("fail", "")}
    assert "with the GPU GPU-" in report["hosts"][1]["summary"]
    status, text = ask(pool, "try ep --container /image")
    assert (status, "no slot for container jobs" in text) == (1, True)

    pool.configure("UID_DOMAIN = $(FULL_HOSTNAME)")
    status, text = ask(pool, "try slot1@ep.pool.test")
    assert (status, "ran as nobody" in text, "UID_DOMAIN" in text) == (0, True, True)
    assert_nothing_is_left(pool)
    assert pool.cm.run("nodecheck try ep").returncode == ask(pool, "try")[0] == 2


def test_try_and_why_quote_a_wrapper_on_a_node_without_nodecheck(pool):
    VANISHED_FILE.set_up(pool)
    start(pool)
    good = pool.submit()
    wait_until(lambda: pool.finished(good), "the job to end")
    status, text = ask(pool, f"why {good}")
    assert (status, "ended on ep.pool.test" in text) == (0, True)

    pool.ep.sh(VANISHED_FILE.fault)
    status, text = ask(pool, "try ep")
    assert (status, "cannot open /opt/site/env.sh" in text) == (1, True)
    job = pool.submit("error = errors")
    wait_until(lambda: pool.cm.sh(f"condor_history {job} -af ExitCode") == "2", "the job to end")
    text = ask(pool, f"why {job}")[1]
    assert "ended on ep.pool.test" in text
    assert "(exit status 2): /opt/site/wrapper: 2: .: cannot open /opt/site/env.sh" in text

    pool.ep.write("/opt/site/wrapper", "#!/nowhere\n", "755")
    assert "invalid interpreter (/nowhere)" in ask(pool, "try ep")[1]
    assert_nothing_is_left(pool)
    job = pool.submit()
    wait_until(lambda: pool.job(job, "JobStatus") == HELD, "the hold")
    assert "held, after a try on ep.pool.test: Failed to execute" in ask(pool, f"why {job}")[1]


@pytest.mark.parametrize("log", ["log = events", ""])
def test_why_names_the_node_that_keeps_throwing_a_job_back(pool, log):
    pool.configure(WRAPPER)
    start(pool)
    job = pool.submit(log)
    wait_until(lambda: pool.job(job, "NumShadowStarts") not in "0 1 2 undefined", "three tries")
    for _ in range(6):  # it is idle for some of these, and running for others
        status, text = ask(pool, f"why {job}")
        assert (status, "thrown back" in text, "last by ep.pool.test" in text) == (1, True, True)
    pool.cm.sh(f"condor_rm {job}", "alice")
    wait_until(lambda: not pool.job(job, "JobStatus"), "the removal")
    assert "last by ep.pool.test" in ask(pool, f"why {job}")[1]


def test_why_suspects_the_one_node_on_which_a_clusters_jobs_fail(one_pool):
    pool = one_pool
    pool.configure("use ROLE : Execute", host=pool.cm)
    pool.cm.sh("rm /etc/OpenCL/vendors/*; ln -s true /usr/bin/site-tool")
    pool.cm.write("/home/alice/job", "#!/bin/sh\nexec $1\n", "755")
    start(pool)

    def why_the_first_fails(program):
        by_turns = 'requirements = regexp("^ep", Machine) == ($(Process) < 4)'
        job = pool.submit(f"executable = job\narguments = {program}\n{by_turns}", copies=8)
        wait_until(lambda: not pool.cm.sh("condor_q -af ProcId", "alice"), "the jobs to end")
        return ask(pool, f"why {job}")

    status, text = why_the_first_fails("site-tool")
    assert (status, "4 of 4 attempts were lost there, and 0 of 4 on other" in text) == (1, True)
    status, text = why_the_first_fails("no-such-tool")
    assert (status, "suspect" in text.lower()) == (0, False)


def test_a_job_that_was_only_vacated_was_not_thrown_back(pool):
    start(pool)
    job = pool.submit("log = events\narguments = 600")
    starts = "grep -c 'Job executing' /home/alice/events"
    wait_until(lambda: pool.cm.run(starts).stdout == "1\n", "the job to start")
    pool.cm.sh(f"condor_vacate_job {job}", "alice")
    wait_until(lambda: pool.cm.run(starts).stdout == "2\n", "it to start again")
    status, text = ask(pool, f"why {job}")
    assert (status, "thrown back" in text) == (0, False)


def test_why_quotes_a_vm_jobs_error(pool):
    pool.configure(VM_CONFIG)
    install_vm_stack(pool.ep)
    start(pool)
    job = pool.submit(f"{VM_JOB}log = events")
    wait_until(lambda: "vmgahp" in pool.cm.sh("cat /home/alice/events"), "the error")
    status, text = ask(pool, f"why {job}")
    assert (status, "vmgahp" in text, "ep.pool.test" in text) == (1, True, True)


def test_try_and_why_blame_the_network_that_drops_large_packets(pool):
    start(pool)
    pool.gw.sh(filtering("forward", "meta length gt 1450 drop"))
    for question in ("try ep", f"why {pool.submit()}"):
        status, text = ask(pool, question)
        assert (status, "large ones are dropped" in text, "frozen" in text) == (1, True, False)


def test_try_tells_a_closed_gate_from_a_busy_node_and_removes_its_job_when_stopped(one_pool):
    pool = one_pool
    pool.ep.write("/etc/nodecheck/nodecheck.toml", '[checks."site.switch"]\nblocks = "all"')
    pool.ep.write("/etc/nodecheck/checks.d/switch", "#!/bin/sh\n[ -e /run/open ] || exit 2", "755")
    pool.configure("START = false")
    pool.install_hook("--enforce")
    start(pool)
    pool.wait_for_ad("NodeCheckAcceptsJobs =?= false")
    status, text = ask(pool, "try ep")
    assert (status, "the gate is closed" in text, "site.switch" in text) == (1, True, True)

    pool.ep.sh("touch /run/open")
    pool.wait_for_ad("NodeCheckAcceptsJobs")
    status, text = ask(pool, "try ep --timeout 8")
    assert (status, "still idle when time ran out" in text) == (3, True)
    assert_nothing_is_left(pool)

    with subprocess.Popen(pool.cm.command("nodecheck try ep", "alice"), env=ENVIRONMENT):
        wait_until(lambda: pool.cm.sh("condor_q -af ClusterId", "alice"), "its job")
        pool.cm.sh("pkill -INT --oldest --exact nodecheck")
    assert_nothing_is_left(pool)


def test_a_prepare_hooks_remark_is_no_failure(pool):
    pool.configure(HOOKS)
    pool.ep.write("/opt/site/prepare", sh("echo 'HookStatusMessage = \"seat taken\"'"), "755")
    start(pool)
    job = pool.submit("log = events\narguments = 600")
    wait_until(lambda: "Job executing" in pool.cm.sh("cat ~alice/events"), "the job to start")
    assert "seat taken" in pool.cm.sh("cat ~alice/events")
    status, text = ask(pool, f"why {job}")
    assert (status, "thrown back" in text) == (0, False), text
