"""Jobs as evidence: whose fault a failed start is, how a canary is weighed, and when to look."""

import pytest

from nodecheck.actions.canary.send import SentCanary
from nodecheck.condor.ads import Ad
from nodecheck.condor.alarms import Alarm, Alarms
from nodecheck.condor.history import entries_in
from nodecheck.condor.job_outcome import Blame, Failure, JobRun
from nodecheck.condor.job_runs import joined, latest_alarm
from nodecheck.condor.starter_log import starter_runs
from nodecheck.model.finding import Status
from nodecheck.model.record import replace
from nodecheck.model.request import Mode, Request
from nodecheck.model.settings import Override, Settings
from nodecheck.node.schedule import NextRunHints, RunScheduler
from nodecheck.probes.canary.plan import CanaryPlans, Plan
from nodecheck.probes.canary.route import CanaryRoute, routes_of
from nodecheck.probes.canary.scripts import Conditions
from nodecheck.probes.canary.state import CanaryResult, CanaryRun, CanaryState, WithScripts
from nodecheck.probes.condor.executables import Executables, Obstacle
from nodecheck.probes.condor.starters import Starters, read_last_runs
from samples import NOW, config, problems, report, slots

GAVE_UP = "Failed to start job, exiting"
HARMLESS = "ProcFamilyDirectCgroupV2: error writing to cgroup memory.swap.max: Permission denied"
WRAPPED = "Using wrapper /opt/w to exec /execute/dir_1/a"
DOCKER = [
    *("About to exec docker:/a", "Create_Process succeeded, pid=8"),
    *("Process exited, pid=8, status=0", "Runnning: /usr/bin/docker start -a HTCJob1"),
    "Process exited, pid=9, status=3",
]
PRE_SCRIPT = [
    "About to exec Pre script: /a",
    "Create_Process succeeded, pid=5",
    "Process exited, pid=5, status=1",
]
STARTED, KILLED = "Create_Process succeeded, pid=8", "Process exited, pid=8, signal=9"


def log(*lines, at=NOW):
    whole = (
        "** condor_starter (CONDOR_STARTER) STARTING UP",
        "Communicating with shadow <s>",
        *lines,
    )
    return "".join(f"{at} (pid:7) {line}\n" for line in whole)


def spawning(program, errno):
    return f"Create_Process({program},, ...) failed: (errno={errno}: 'x')"


def transfer(side, errno):
    return f"Failed to transfer files: {side} at 192.0.2.1: writing to file /a: (errno {errno})"


@pytest.mark.parametrize(
    ("blame", "lines"),
    [
        ("job", [HARMLESS, spawning("/nowhere", 2), GAVE_UP]),
        (
            "job",
            ["About to exec /a ProcD failed USER_JOB_WRAPPER", spawning("/LVM/a", 13), GAVE_UP],
        ),
        ("job", [WRAPPED, spawning("/opt/w", 7), GAVE_UP]),
        ("job", ["Failed to open '/no/out' as standard output: No such file (errno 2)", GAVE_UP]),
        ("job", ['ERROR "Singularity test failed:FATAL: could not open image /a"']),
        ("job", [transfer("STARTER", 28)]),
        ("job", [transfer("SHADOW", 5)]),
        ("node", [transfer("STARTER", 5)]),
        ("node", [WRAPPED, spawning("/opt/w", 2), GAVE_UP]),
        ("node", ['ERROR "Create_Process failed to register the job with the ProcD"']),
        ("node", [*DOCKER, "Error running docker job: exec: 'runc': not found"]),
        ("likely-node", [*DOCKER, "Error running docker job: something new"]),
        ("job", [*DOCKER, "Error running docker job: unable to start container process: exec: /a"]),
        (None, DOCKER),
        ("unclear", [*DOCKER[:2], "Process exited, pid=8, status=125"]),
        ("likely-node", ["Cannot pull image a:1 write /var/lib/docker/tmp/b: no space left"]),
        ("job", ["Cannot pull image a:1 Error response from daemon: manifest unknown"]),
        ("job", ["Cannot pull image a:1 pull access denied for a, repository does not exist"]),
        ("job", ["Cannot pull image a:1 toomanyrequests: You have reached your pull rate limit"]),
        ("hook", ["ERROR in HookPrepareJobClient::hookExited: no LVM, ProcD or SITE_KNOB for you"]),
        ("job", [*PRE_SCRIPT, spawning("/nowhere", 2), GAVE_UP]),
        ("node", ["ERROR: SITE_KNOB does not evaluate to a string", GAVE_UP]),
        ("unclear", ["ERROR: USERS_WORD is bad", GAVE_UP]),
        ("hook", ["(PREPARE_JOB Failure): no SITE_KNOB", "ERROR in HookPrepareJobClient: x"]),
        ("account", ['ERROR: Uid for "a" not found in passwd file', "Unable to start job."]),
        (None, ["Got SIGTERM. Performing graceful shutdown.", transfer("STARTER", 5)]),
        (None, ["Create_Process succeeded, pid=8", 'ERROR "after the start"']),
    ],
)
def test_whose_fault_a_failed_start_is(blame, lines):
    (run,) = starter_runs(log(*lines), "", {"SITE_KNOB", "USER_JOB_WRAPPER"})
    assert (run.failure and run.failure.blame.value) == blame


@pytest.mark.parametrize(
    ("lines", "status"),
    [
        ([*PRE_SCRIPT, STARTED], None),
        ([*PRE_SCRIPT, STARTED, "Process exited, pid=8, status=0"], 0),
        ([STARTED, "Create_Process succeeded, pid=81", "Process exited, pid=81, status=255"], None),
        ([STARTED, KILLED], -9),
        ([STARTED, "Hold all jobs", KILLED], None),
        ([STARTED, "Remove all jobs", KILLED], None),
        ([STARTED, "ShutdownGraceful all jobs.", KILLED], None),
    ],
)
def test_only_the_end_of_the_job_itself_and_by_itself_counts(lines, status):
    (run,) = starter_runs(log(*lines), "")
    assert (run.started, run.status) == (True, status)


def test_a_docker_job_ends_as_its_second_process_does():
    (run,) = starter_runs(log(*DOCKER), "")
    assert (run.kind, run.started, run.status) == ("container", True, 3)


@pytest.mark.parametrize(
    ("logged", "quoted"),
    [
        ("Error running docker job: no runc: unknown", "Error running docker job: no runc"),
        ('ERROR "chown: unknown user a"', 'ERROR "chown: unknown user a"'),
    ],
)
def test_dockers_last_word_is_dropped_and_no_cause_with_it(logged, quoted):
    (run,) = starter_runs(log(logged), "")
    assert run.failure.words == quoted


def test_a_full_volume_group_is_put_down_to_the_knob_that_asks_for_volumes():
    said = log('ERROR "Failed to setup LVM: Volume group has insufficient free space"')
    (run,) = starter_runs(said, "", {"STARTD_ENFORCE_DISK_LIMITS"})
    assert (run.failure.knob, run.failure.lacks_a_volume) == ("STARTD_ENFORCE_DISK_LIMITS", True)


def test_the_cgroup_is_named_and_not_the_procd_that_the_starter_blames():
    cause = "Cannot mkdir /sys/fs/cgroup/a/b, failing to use cgroups"
    (run,) = starter_runs(log(cause, 'ERROR "failed to register the job with the ProcD"'), "")
    assert run.failure == Failure(Blame.NODE, cause, cgroup="/sys/fs/cgroup/a")


def ad(began=NOW, **attributes):
    fields = {"MyAddress": '"<s>"', "CompletionDate": began + 1, "RemoteWallClockTime": 1}
    lines = "".join(f"{name} = {value}\n" for name, value in {**fields, **attributes}.items())
    return f"{lines}*** Offset = 0\n"


def test_the_log_says_what_happened_and_the_history_to_whom():
    logged = starter_runs(log(WRAPPED, spawning("/opt/w", 2), GAVE_UP), "/log")
    forged = ad(Owner='"a"', RequestGPUs=1, JobPid=1, ExitCode=0)
    silent = ad(NOW + 9, Owner='"b"', StarterExitStatus=127 * 256)
    first, second = joined(logged, list(entries_in(forged + silent + "Owner = ")), lambda _: 0)
    assert (first.owner, first.kind, first.started, first.failure.blame.value) == (
        "a",
        "gpu",
        False,
        "node",
    )
    assert (second.owner, second.failure.words) == ("b", "the starter exited with status 127")


def job_of(lines, *earlier, **attributes):
    left = entries_in("".join([*earlier, ad(Owner='"a"', **attributes)]))
    return joined(starter_runs(log(*lines), "/log") if lines else [], list(left), lambda _: 0)[-1]


@pytest.mark.parametrize(
    ("status", "blame"),
    [(2 << 8, None), (9, None), (1 << 8, "unclear"), (127 << 8, "node"), (11, "likely-node")],
)
def test_a_starter_that_lost_its_shadow_is_not_the_nodes_fault(status, blame):
    failure = job_of([], StarterExitStatus=status).failure
    assert (failure and failure.blame.value) == blame


def test_a_container_that_is_not_created_counts_only_if_its_image_has_worked_here():
    lines = [*DOCKER[:2], "Process exited, pid=8, status=125"]
    worked = ad(NOW - 99, DockerImage='"a:1"', JobPid=1, ExitCode=0)
    blames = [job_of(lines, worked, DockerImage=f'"a:{n}"').failure.blame for n in (1, 2)]
    assert blames == [Blame.LIKELY_NODE, Blame.UNCLEAR]


def test_a_container_that_did_not_start_is_one_failed_try_on_a_slow_node_too():
    lines = [*DOCKER, "Error running docker job: exec: 'runc': not found", "Hold all jobs"]
    told = ad(CompletionDate=NOW + 40, RemoteWallClockTime=45, JobPid=8, DockerImage='"a:1"')
    (job,) = joined(starter_runs(log(*lines), ""), left := list(entries_in(told)), lambda _: 0)
    assert (job.started, job.failure.blame, left[0].started) == (False, Blame.NODE, False)


HOOKED = [STARTED, "Process exited, pid=8, status=0", 'JOB_EXIT (/x) invoked with reason: "exit"']


@pytest.mark.parametrize(
    ("lines", "status", "is_lost"),
    [
        ([STARTED], 9, True),
        ([STARTED, "ShutdownFast all jobs."], 9, False),
        ([*HOOKED, "EXITING WITH STATUS 0"], 0, True),
        ([*HOOKED, "All jobs have exited... starter exiting", "EXITING WITH STATUS 0"], 0, False),
    ],
)
def test_a_job_can_be_lost_after_its_start(lines, status, is_lost):
    assert bool(job_of(lines, JobPid=8, StarterExitStatus=status).loss) == is_lost


def test_the_last_jobs_are_found_in_a_verbose_log(tmp_path):
    chatter = ["DaemonCore: in Driver(), about to select"] * 5000
    (path := tmp_path / "StarterLog").write_text(log(*chatter, WRAPPED, GAVE_UP) * 5)
    assert len(list(starter_runs(read_last_runs(str(path)), ""))) >= 4


def ran(ago, status=0, seconds=5.0, **more):
    return JobRun(
        NOW - ago, NOW - ago + seconds, status=status, seconds=seconds, **{"owner": "a", **more}
    )


def lost(ago, blame=Blame.NODE, **more):
    failure = Failure(blame, "no")
    return JobRun(NOW - ago, NOW - ago, started=False, failure=failure, **{"owner": "a", **more})


def thrice(*details, ago=3, **more):
    return [lost(ago - n, *details, **more) for n in range(3)]


def lost_late(owners, apart=4):
    starts = (NOW - 20 + apart * n for n in range(len(owners)))
    return [JobRun(t, t + 3, owner=owner, loss="killed") for t, owner in zip(starts, owners)]


def killed(owners, **more):
    return [ran(60 - n, -9, owner=owner, **more) for n, owner in enumerate(owners)]


@pytest.mark.parametrize(
    ("jobs", "expected"),
    [
        (killed("aab"), {"jobs.killed": "warn"}),
        (killed("aaa"), {}),
        (killed("ab"), {}),
        (killed("aab", ran_out_of_memory=True), {}),
        ([*killed("aab"), ran(10)], {}),
    ],
)
def test_when_killed_jobs_are_not_their_own_doing(jobs, expected):
    assert problems(Starters(jobs, NOW)) == expected


@pytest.mark.parametrize(
    ("jobs", "expected"),
    [
        (thrice(), "fail all"),
        (thrice()[1:], None),
        ([lost(3, kind="container", is_docker=True)], "fail container"),
        ([lost(3, Blame.LIKELY_NODE, kind="container", is_docker=True)], None),
        ([*thrice(ago=9), ran(6, status=1)], None),
        ([*thrice(ago=9), ran(6, slot_type=2)], "fail all"),
        ([*thrice(ago=9, kind="gpu"), ran(6)], "fail gpu"),
        (thrice(Blame.JOB) * 9, None),
        ([ran(9, status=1, seconds=0)] * 50, None),
        (thrice(Blame.UNCLEAR), "warn"),
        ([*thrice(Blame.UNCLEAR), lost(0, Blame.UNCLEAR, owner="b")], "warn"),
        ([*thrice(Blame.HOOK), *thrice(Blame.HOOK, owner="b")], "warn"),
        (thrice(Blame.LIKELY_NODE), "warn"),
        ([*thrice(Blame.LIKELY_NODE), lost(0, Blame.LIKELY_NODE, owner="b")], "fail all"),
        (thrice(Blame.ACCOUNT), "warn"),
        ([*thrice(Blame.ACCOUNT), lost(0, Blame.ACCOUNT, owner="b")], "fail all"),
        ([ran(99, owner="c"), *thrice(Blame.ACCOUNT), lost(0, Blame.ACCOUNT, owner="b")], "warn"),
        (lost_late("aba"), "fail all"),
        (lost_late("aaa"), "warn"),
        (lost_late("aba", apart=0), None),
        ([*lost_late("aba"), JobRun(NOW - 2)], "fail all"),
        ([*lost_late("aba"), ran(3, seconds=2)], None),
        ([ran(99), *thrice(Blame.ACCOUNT)], "fail all"),
        ([ran(99, owner="b"), *thrice(Blame.ACCOUNT)], "warn"),
        ([JobRun(NOW - 9999, account="b"), *thrice(Blame.ACCOUNT)], "warn"),
        (thrice(ago=50), "fail"),
        ([*thrice(ago=150), lost(90)], "fail all"),
        ([*thrice(ago=80_000), lost(3500)], "fail all"),
        ([*thrice(ago=80_000), lost(3700)], "fail"),  # a trial follows the longest pause too
        ([*thrice(ago=80_000), lost(7300)], None),
        (thrice(ago=9000), None),
    ],
)
def test_real_jobs(jobs, expected):
    assert problems(Starters(jobs, NOW)).get("jobs.starters") == expected


def test_an_owner_with_no_account_closes_nothing_by_pushing_others_out_of_sight():
    flood = Starters(thrice(Blame.ACCOUNT) * 20, NOW, complete_since=NOW - 60)
    assert problems(flood) == {"jobs.starters": "warn"}


@pytest.mark.parametrize(
    "header",
    ["12/26/26 07:05:18 ", "1798268718.123 (pid:7) (D_ALWAYS) ", "Dec 26 7:05 (fd:3) (pid:7) ", ""],
)
def test_any_header_of_a_log_line_is_left_out(header):
    lines = ("(CONDOR_STARTER) STARTING UP", WRAPPED, spawning("/opt/w", 2), GAVE_UP)
    (run,) = starter_runs("".join(f"{header}{line}\n" for line in lines), "")
    assert run.failure == Failure(Blame.NODE, spawning("/opt/w", 2))


def test_a_gpu_job_that_still_runs_shows_that_such_jobs_start():
    running = JobRun(NOW - 5, log="/log/StarterLog.slot1_1")
    facts = Starters([*thrice(ago=9, kind="gpu"), running], NOW), config(STARTD_HISTORY="/h")
    for cards, expected in (("GPU-1", None), ("", "fail gpu")):
        busy = {
            "Name": "slot1_1@ep",
            "SlotType": "Dynamic",
            "State": "Claimed",
            "AssignedGPUs": cards,
        }
        assert problems(*facts, slots({"TotalGPUs": 2}, busy)).get("jobs.starters") == expected


DECLINED = CanaryRun(CanaryResult.NOT_RUN, status=2, missing=("/gone",))
CHOOSY = CanaryRun(CanaryResult.NOT_RUN, status=2)
RAN = CanaryRun(CanaryResult.RAN)


REFUSED = CanaryRun(CanaryResult.NOT_STARTED, words="no seat 1; the prepare hook failed")
ALIKE = [ran(9, 2)] * 3


def contained(outcome, on_the_job="", on_the_node="", **seen):
    conditions = Conditions(tuple(on_the_job.split()), tuple(on_the_node.split()))
    return replace(outcome, with_scripts=WithScripts.CONTAINED, conditions=conditions, **seen)


def refused(words):
    failure = Failure(Blame.HOOK, f"{words}; PREPARE_JOB (prepare) failed")
    return [replace(lost(3, owner=owner), failure=failure) for owner in "aba"]


def canary(*outcomes, jobs=(), mode=Mode.CRON, configured=0):
    """The facts after these canaries, sent 100 s apart, and the last one now."""
    state = CanaryState()
    for number, outcome in enumerate(outcomes, 1):
        sent = NOW - 100 * (len(outcomes) - number)
        state = state.after(outcome, sent, [job for job in jobs if job.began < sent])
    plans = CanaryPlans({"type0": Plan(CanaryRoute(), CanaryState(), configured)})
    return Request(mode), plans, {"type0": SentCanary(state)}, Starters(list(jobs), NOW)


@pytest.mark.parametrize(
    ("facts", "expected"),
    [
        (canary(RAN, DECLINED), "fail all"),
        (canary(RAN, DECLINED, jobs=[ran(50)]), "fail all"),
        (canary(RAN, DECLINED, configured=NOW - 50), "warn"),
        (canary(RAN, DECLINED, DECLINED, jobs=[ran(50)]), None),
        (canary(RAN, DECLINED, DECLINED, jobs=[ran(50), ran(9, 2)]), "fail all"),
        (canary(DECLINED), "warn"),
        (canary(RAN, *[DECLINED] * 9), "fail all"),
        (canary(RAN, *[CHOOSY] * 5), "warn"),
        (canary(RAN, *[CHOOSY] * 9), "warn"),
        (canary(RAN, *[CHOOSY] * 9, jobs=[ran(9, 2)]), "fail all"),
        (canary(CHOOSY, jobs=[ran(9, 2)]), "warn"),
        (canary(CHOOSY, jobs=[ran(9, 2)] * 3), "fail all"),
        (canary(CHOOSY, jobs=[ran(70, 2)] * 3), "fail"),
        (canary(DECLINED, jobs=[ran(9, 1)]), "warn"),
        (canary(DECLINED, jobs=[ran(9, 2)]), "fail all"),
        (canary(DECLINED, jobs=[ran(900, 2)]), "fail"),
        (canary(DECLINED, DECLINED, jobs=[ran(50), ran(9, 2)]), None),
        (
            canary(
                DECLINED, DECLINED, replace(DECLINED, missing=("/a",)), jobs=[ran(150), ran(9, 2)]
            ),
            "fail all",
        ),
        (canary(CanaryRun(CanaryResult.NOT_STARTED), jobs=[lost(9, Blame.JOB)]), "warn"),
        (canary(RAN, *[replace(DECLINED, status=0)] * 2, jobs=[ran(50, seconds=0)]), "fail all"),
        (canary(*[replace(DECLINED, result=CanaryResult.NO_BASH)] * 2, jobs=[ran(50)]), "warn"),
        (canary(DECLINED, mode=Mode.MANUAL), "fail all"),
        (canary(DECLINED, mode=Mode.MANUAL, jobs=[ran(50)]), "warn"),
        (canary(replace(DECLINED, touched=NOW - 9), mode=Mode.MANUAL, jobs=[ran(50)]), "fail all"),
        (canary(RAN, CanaryRun(CanaryResult.HUNG)), "unknown"),
        (canary(contained(CHOOSY)), None),
        (canary(contained(CHOOSY), mode=Mode.MANUAL), "unknown"),
        (canary(contained(CHOOSY), mode=Mode.MANUAL, jobs=[ran(50)]), None),
        (canary(contained(CHOOSY), jobs=ALIKE), "fail all"),
        (canary(contained(CHOOSY, on_the_job="a"), jobs=ALIKE), "warn"),
        (canary(contained(CHOOSY, on_the_job="a"), jobs=[ran(50), *ALIKE]), None),
        (canary(contained(RAN), contained(CHOOSY), jobs=ALIKE[:1]), "fail all"),
        (canary(contained(RAN), contained(DECLINED)), "fail all"),
        (canary(RAN, contained(DECLINED)), "warn"),
        (canary(contained(RAN), contained(CHOOSY, used_the_network=True), jobs=ALIKE), "warn"),
        (canary(contained(RAN), contained(DECLINED, used_the_network=True)), "fail all"),
        (canary(contained(RAN), contained(DECLINED, met_the_containment=True)), None),
        (canary(contained(RAN), contained(DECLINED, may_be_misled=True)), "warn"),
        (canary(contained(RAN), contained(DECLINED, may_be_misled=True), jobs=ALIKE), "warn"),
        (canary(contained(DECLINED, may_be_misled=True)), None),
        (
            canary(contained(RAN), contained(CanaryRun(CanaryResult.HUNG), used_the_network=True)),
            None,
        ),
        (canary(contained(RAN), contained(CHOOSY, on_the_node="pgrep"), jobs=ALIKE), "warn"),
        (canary(contained(CHOOSY, on_the_node="pgrep"), jobs=ALIKE[:2]), None),
        (canary(*[contained(CHOOSY, on_the_node="pgrep")] * 2, jobs=[ran(50), *ALIKE]), None),
        (canary(*(contained(c, on_the_node="a") for c in (RAN, CHOOSY)), jobs=ALIKE), "fail all"),
        (canary(contained(RAN), contained(CHOOSY, on_the_job="new"), jobs=ALIKE), "warn"),
        (canary(*(contained(c, on_the_job="a") for c in (RAN, CHOOSY)), jobs=ALIKE), "fail all"),
        (canary(contained(RAN, "a b"), contained(CHOOSY, "a"), jobs=ALIKE), "fail all"),
        (canary(contained(RAN), *[contained(CHOOSY)] * 2, jobs=[ran(50), *ALIKE]), None),
        (canary(contained(REFUSED, used_the_network=True), jobs=refused("no seat 7")), "fail all"),
        (canary(contained(REFUSED, used_the_network=True), jobs=refused("no project")), None),
        (canary(contained(REFUSED, on_the_job="a"), jobs=refused("no seat 7")), "warn"),
        (canary(RAN, CanaryRun(CanaryResult.HUNG), mode=Mode.MANUAL), "fail all"),
    ],
)
def test_a_failed_canary_is_weighed(facts, expected):
    assert problems(*facts).get("jobs.canary") == expected


@pytest.mark.parametrize(
    ("own", "age", "expected"),
    [((RAN, RAN), 50, "fail all"), ((RAN, RAN), 999, None), ((DECLINED, RAN), 50, None)],
)
def test_roots_failed_canary_counts_while_it_is_the_latest_word(own, age, expected):
    request, _, *rest = canary(*own, jobs=[ran(9, 2)])
    roots = CanaryState().after(DECLINED, NOW - age, [])
    plans = CanaryPlans({"type0": Plan(CanaryRoute(), CanaryState(), roots=roots)})
    assert problems(request, plans, *rest).get("jobs.canary") == expected


def test_a_monitors_short_timeout_does_not_make_a_slow_wrapper_a_failure():
    _, *facts = canary(RAN, CanaryRun(CanaryResult.HUNG))
    assert problems(Request(is_rushed=True), *facts) == {"jobs.canary": "unknown"}


def test_a_hook_that_lets_the_canary_by_may_refuse_any_number_of_owners():
    facts = canary(contained(RAN), jobs=refused("jobs must name a project") * 9)
    assert problems(*facts) == {}


STATIC = [{"SlotID": n, "SlotType": "Static", "Cpus": 1} for n in (1, 2, 3)]
CHILD, NO_ROOM = {"SlotType": "Dynamic", "Cpus": 1}, 99999


def claimed(ago):
    return {"State": "Claimed", "Activity": "Busy", "EnteredCurrentActivity": NOW - ago}


@pytest.mark.parametrize(
    ("ads", "needed"),
    [
        ([{"Cpus": 6}], (6,)),
        ([{"Cpus": 0}], (NO_ROOM,)),
        ([{"Cpus": 5}, CHILD | claimed(ago=600)], (5,)),
        ([{"Cpus": 5}, CHILD | claimed(ago=1)], (NO_ROOM,)),
        ([STATIC[0] | claimed(ago=600), *STATIC[1:]], (NO_ROOM, 1, NO_ROOM)),
        ([STATIC[0] | claimed(ago=1), *STATIC[1:]], (1, NO_ROOM, NO_ROOM)),
        ([one | claimed(ago=50) for one in STATIC], (1, NO_ROOM, NO_ROOM)),  # starters that linger
    ],
)
def test_after_a_pause_the_node_still_fails_and_has_room_for_one_job(ads, needed):
    found = report(Starters(thrice(ago=50), NOW), slots(*ads))
    assert (found.status, found.accepts("all"), found.trial_cpus) == (Status.FAIL, True, needed)


def test_new_jobs_of_another_kind_leave_room_for_the_trial():
    lost = [replace(job, kind="container") for job in thrice(ago=50)]
    assert report(Starters(lost, NOW), slots({"Cpus": 5}, CHILD | claimed(1))).trial_cpus == (5,)


def test_a_sites_own_blocks_do_not_keep_the_trial_away():
    settings = Settings(checks={"jobs.starters": Override(blocks=("all",))})
    facts = Request(settings=settings), Starters(thrice(ago=50), NOW)
    assert problems(*facts) == {"jobs.starters": "fail"}


def test_slot_types_that_differ_come_first_and_those_past_the_limit_are_not_ok():
    types = {f"NUM_SLOTS_TYPE_{n}": 1 for n in range(1, 41)}
    routes, left_out = routes_of(config(**types, **{"SLOT_TYPE_40.USER_JOB_WRAPPER": "/w"}), Ad({}))
    assert ([route.slot_type for route in routes[:3]], left_out) == ([1, 40, 2], [])
    folders = {f"SLOT{n}_EXECUTE": f"/disk{n}" for n in range(1, 19)}
    assert routes_of(config(**types, **folders), Ad({}))[1] == [17, 18, 19]
    request, plans, *rest = canary(RAN)
    assert problems(request, replace(plans, left_out=[17]), *rest) == {"jobs.canary": "unknown"}


def test_failed_starts_are_forgiven_once_the_canary_that_shared_their_fate_runs():
    assert problems(*canary(RAN, RAN, jobs=thrice(ago=9))) == {"jobs.starters": "fail all"}
    assert problems(*canary(DECLINED, RAN, jobs=thrice(ago=9))) == {}


@pytest.mark.parametrize(
    ("obstacle", "outcome", "expected"),
    [("interpreter", RAN, "warn"), ("interpreter", DECLINED, "fail all")],
)
def test_only_a_canary_that_ran_spares_the_node(obstacle, outcome, expected):
    programs = Executables({"STARTER": Obstacle(), "USER_JOB_WRAPPER": Obstacle(obstacle)})
    found = problems(config(USER_JOB_WRAPPER="/w"), programs, *canary(outcome))
    assert found == {"config.job_wrapper": expected}


def test_jobs_that_end_at_once_are_one_alarm_and_not_many():
    instants = [ran(50 - n, seconds=0) for n in range(9)]
    assert latest_alarm([ran(99), *instants]) == instants[2].ended
    assert latest_alarm([ran(99), *instants[:2], ran(9)]) == 0


@pytest.mark.parametrize("told", [{}, {"JobPid": 8}])
def test_a_starter_that_is_killed_is_an_alarm_whether_or_not_it_had_told_of_its_job(told):
    assert Alarms().in_history(ad(StarterExitStatus=9, **told)) is Alarm.NEW


def test_a_way_of_failing_is_new_the_first_time_and_the_third():
    alarms = Alarms()
    seen = [alarms.in_starter_log(f"Process exited, pid=1, status={n}\n", 1) for n in "011211"]
    assert " ".join(one.name for one in seen) == "JOB_ENDED NEW FAMILIAR NEW NEW FAMILIAR"


@pytest.mark.parametrize("alarm", [Alarm.FAMILIAR, Alarm.NEW])
def test_endless_alarms_cost_under_one_percent_of_a_core(alarm):
    pace, now, runs = RunScheduler(), 1000, 0
    while now < 4600:
        pace.note_a_run(now, now + 0.3, True, NextRunHints(300))
        now, runs = pace.heeds_from(NextRunHints(300))[alarm], runs + 1
    assert 60 < runs < 0.01 * 3600 / 0.2


def test_a_slow_node_gets_the_looks_that_it_takes_to_close():
    pace = RunScheduler()
    for now in (1000, 1020, 1040):
        pace.note_a_run(now, now + 10, True, NextRunHints(300))
        assert pace.heeds_from(NextRunHints(300))[Alarm.NEW] == now + 11


def test_a_closed_node_is_looked_at_soon_and_a_new_failure_need_not_wait_for_old_ones():
    pace = RunScheduler()
    pace.note_a_run(1000, 1001, True, NextRunHints(300))
    assert (pace.next_run(NextRunHints(300)), pace.next_run(NextRunHints(300, is_closed=True))) == (
        1300,
        1026,
    )
    assert pace.heeds_from(NextRunHints(300)) == {Alarm.NEW: 1002, Alarm.FAMILIAR: 1030}


@pytest.mark.parametrize(
    ("canarys", "jobs", "is_alike"),
    [
        ("the licence server is do [cut]", "the licence ser [cut]", True),
        ("the licence server is down", "the licence ser [cut]", True),
        ("the licence server is do [cut]", "this owner is no [cut]", False),
        ("the licence server is down", "the licence server", False),
    ],
)
def test_a_hooks_words_are_alike_wherever_they_were_cut(canarys, jobs, is_alike):
    canary = CanaryRun(CanaryResult.NOT_STARTED, words=f"the prepare hook failed: {canarys}")
    failure = Failure(Blame.HOOK, f"PREPARE_JOB (/opt/site/prepare) failed: {jobs}")
    assert canary.resembles(JobRun(0, started=False, failure=failure)) == is_alike
