"""`nodecheck suspects`, from event logs and from a stand-in for the schedd's programs."""

import gzip
import json
import os
import re
import time

import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

from nodecheck.cli.main import nodecheck
from nodecheck.condor.ad_attempts import attempt_in
from nodecheck.condor.job_record import ATTRIBUTES, record_of, records_in
from nodecheck.condor.log_attempts import LogFollower
from nodecheck.pool.outliers import judge
from samples import ad
from testpool.cache import CHECKOUT

BEGAN = int(time.time()) - 3000
ENDED_WELL = "(1) Normal termination (return value 0)"


def event(code, job, at, head, *body):
    stamp = time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(BEGAN + at))
    lines = "".join(f"\t{line}\n" for line in body)
    return f"{code:03} ({job}.000) {stamp} {head}\n{lines}...\n"


def executing(job, at, machine, *more):
    head = f"Job executing on host: <192.0.2.7:9618?alias={machine.rpartition('@')[2]}>"
    return event(1, job, at, head, f"SlotName: slot1_1@{machine}", *more)


def log_of(machines=("a", "b", "c"), rounds=8, more=(), bad=1):
    """The first `bad` machines fail each job."""
    events = []
    for number, machine in enumerate(machines * rounds):
        job, at, status = f"007.{number:03}", 10 * number, int(machine in machines[:bad])
        ending = f"(1) Normal termination (return value {status})"
        events += [executing(job, at, machine, *more), event(5, job, at + 8, "Job ended.", ending)]
    return "".join(events)


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")

    def ran(*words, **files):
        for name, text in files.items():
            (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return CliRunner().invoke(nodecheck, [*words, *files], catch_exceptions=False)

    return ran


def suspects_in(done):
    found = json.loads(done.stdout)["suspects"]
    return {one["host"]: (one["here"]["lost"], one["elsewhere"]["tried"]) for one in found}


LOG = log_of()
MIDDLE = LOG.index("005 (007.012")


@pytest.mark.parametrize(
    "files",
    [
        {"log": LOG},
        {"log": "\ufeff" + LOG.replace("\n", "\r\n")},
        {"log": LOG + LOG[:70]},
        {"log": "ended.\n\t(1) Normal\n...\n" + LOG},
        {"log": LOG.encode().replace(b"Job ended.", b"Job \xff\x00 ended.")},
        {"log": LOG[MIDDLE:], "old": LOG[:MIDDLE]},
        {"dag": LOG, "own": LOG, "part": LOG[:MIDDLE]},
        {"log": LOG, "empty": "", "foreign": "hello\n"},
        {"log": re.sub(r"\) \d{4}-(\d\d)-", r") \1/", LOG)},
    ],
    ids=[
        "plain",
        "windows",
        "cut",
        "headless",
        "bytes",
        "rotated",
        "twice",
        "among-others",
        "legacy",
    ],
)
def test_a_log_as_people_keep_it(run, files):
    done = run("suspects", "--format=json", **files)
    assert (done.exit_code, suspects_in(done)) == (1, {"a": (8, 16)})


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("Dear diary\n", "holds no job's event"),
        ("x" * 3_000_000, "holds no job's event"),
        (gzip.compress(LOG.encode()), "compressed"),
        ('<c><a n="EventTypeNumber"><i>1</i></a></c>', "XML or JSON"),
    ],
    ids=["text", "long", "gzip", "xml"],
)
def test_a_foreign_file_is_refused_with_the_cause(run, text, says):
    done = run("suspects", log=text)
    assert (done.exit_code, says in done.output) == (2, True)


def test_so_is_what_is_no_file(run):
    os.mkfifo("pipe")
    for path, says in (
        ("gone", "No such file"),
        (".", "not a plain file"),
        ("pipe", "not a plain"),
    ):
        assert says in run("suspects", path).output


def test_exit_statuses(run):
    assert run("suspects", log="").exit_code == 3
    assert run("suspects", log=log_of(rounds=1)).exit_code == 3
    assert run("suspects", log=LOG.replace("value 1", "value 0")).exit_code == 0
    assert run("suspects", "--since=10m", log=LOG).exit_code == 3


def test_the_text_says_what_a_person_needs(run):
    shown = run("suspects", log=LOG).stdout
    for words in (
        "a loses jobs that do well elsewhere",
        "8 of 8 attempts were lost there, and 0 of 16 on other nodes",
        "exit status 1 (8)",
        "Jobs: 7.0, 7.3",
        '\nrequirements = ($(requirements:true)) && Machine != "a"\n',
    ):
        assert words in shown


def test_every_metric_and_key_is_documented(run):
    manual = "".join((CHECKOUT / f"docs/reference/{p}.md").read_text() for p in ("metrics", "json"))
    lines = run("suspects", "--format=prometheus", log=LOG).stdout.splitlines()
    assert 'nodecheck_suspect{node="a",site="",code="loses-jobs"} 1' in lines
    found = json.loads(run("suspects", "--format=json", log=LOG).stdout)
    names = {line.split()[2] for line in lines if line.startswith("# TYPE")}
    assert [one for one in (*names, *found, *found["suspects"][0]) if f"`{one}" not in manual] == []


def test_jobs_that_a_log_leaves_running_hang_unless_it_is_cut(run):
    done = log_of(("b", "c"), rounds=14, bad=0)
    stuck = executing("007.098", 0, "a") + executing("007.099", 0, "a")
    assert suspects_in(run("suspects", "--format=json", log=stuck + done)) == {"a": (2, 28)}
    late = executing("007.098", 280, "a") + executing("007.099", 280, "a")
    assert suspects_in(run("suspects", "--format=json", log=done + late)) == {"a": (2, 28)}
    assert run("suspects", log=done + late + "005 (007.0").exit_code == 0
    busy = executing("007.100", 280, "b") + executing("007.101", 280, "c")
    assert run("suspects", log=done + late + busy).exit_code == 0


def test_a_glidein_is_named_by_its_host_and_its_site(run):
    log = log_of(("glidein_1_2@wn7.edu", "b", "c"), more=['GLIDEIN_ResourceName = "Far-CE"'])
    assert "wn7.edu at Far-CE loses" in run("suspects", log=log).stdout


def test_what_suspects_share_is_said_once(run):
    log = log_of(("a", "c", "b", "d", "e"), bad=2)
    log = re.sub(r"192.0.2.7(?=:9618.alias=[ac])", "10.1.2.3", log)
    shown = " ".join(run("suspects", log=log).stdout.split())
    assert (
        shown.count("a, c share the subnet 10.1.2.0/24, which none of the 3 other nodes has") == 1
    )


JOB, START = "001.000", executing("001.000", 0, "a")
ERROR = "Error from starter on slot1@a:"
LEASE = "Job disconnected too long: JobLeaseDuration (20 seconds) expired"
AWAY = event(22, JOB, 5, "Job disconnected", "Trying to reconnect to slot1@a <192.0.2.7:9618>")


def evicted(code="", *body):
    return event(4, JOB, 9, f"Job was evicted.{code}", "(0) CPU times", *body)


def in_an_ad(**more):
    times = {"JobCurrentStartDate": BEGAN, "JobCurrentStartExecutingDate": BEGAN}
    return {"RemoteHost": "slot1@a", "JobStatus": 2, "EpochWriteDate": BEGAN + 9, **times, **more}


KILLED = {"ExitBySignal": True, "ExitSignal": 15, "LastVacateTime": BEGAN + 9}


@pytest.mark.parametrize(
    ("expected", "log", "record"),
    [
        ("succeeded", START + event(5, JOB, 9, "", ENDED_WELL), {"ExitCode": 0}),
        (
            "failed-quickly",
            START + evicted("", "(1) Normal termination (return value 1)"),
            {"ExitCode": 1},
        ),
        (
            "failed-quickly",
            START + event(12, JOB, 9, "", "attribute OnExitHold expression", "Code 3 Subcode 0"),
            {"ExitCode": 1, "HoldReasonCode": 3},
        ),
        (
            "held",
            START + event(21, JOB, 9, ERROR, "no file", "Code 13 Subcode 2") + evicted(),
            {"ExitCode": 127, "VacateReasonCode": 12},
        ),
        (
            "not-started",
            event(21, JOB, 9, ERROR, "no account") + evicted(" Code 1007 Subcode 0"),
            {"ExitCode": 0, "VacateReasonCode": 1007, "JobCurrentStartExecutingDate": BEGAN - 50},
        ),
        ("lost", START + AWAY + event(24, JOB, 9, "", "Job not found"), {"VacateReasonCode": 1008}),
        (
            "cut-off",
            START + AWAY + event(24, JOB, 9, "", LEASE) + evicted(),
            {"VacateReasonCode": 1008, "VacateReason": LEASE},
        ),
        ("stopped", START + evicted(), {**KILLED, "VacateReasonCode": 1005}),
        ("stopped", START + evicted() + event(9, JOB, 9, "", "via condor_rm"), KILLED),
        ("stopped", START + evicted(" Code 1014 Subcode 0"), {**KILLED, "VacateReasonCode": 1014}),
        ("refused", START + evicted(" Code 1027 Subcode 0"), {"VacateReasonCode": 1027}),
        (
            "stopped",
            START + event(21, JOB, 9, ERROR, "over its memory", "Code 34 Subcode 0") + evicted(),
            {**KILLED, "HoldReasonCode": 34},
        ),
    ],
    ids=lambda value: "log" if "\n" in value else None,  # its times differ from worker to worker
)
def test_a_log_and_an_ad_tell_the_same(expected, log, record):
    (logged,) = LogFollower().read(log, "alice", BEGAN)
    recorded = attempt_in(record_of(ad(**in_an_ad(**record))), BEGAN + 99)
    assert (logged.outcome.value, recorded.outcome.value) == (expected, expected)
    assert logged.seat.node == recorded.seat.node


VALUES = st.one_of(st.none(), st.booleans(), st.integers(), st.floats(), st.text(), st.just([]))


@given(st.lists(st.dictionaries(st.sampled_from(ATTRIBUTES), VALUES), max_size=9))
def test_a_user_can_write_anything_into_an_ad(changes):
    ads = records_in(json.dumps([{**in_an_ad(ExitCode=1), **one} for one in changes]).encode())
    attempts = list(filter(None, (attempt_in(one, BEGAN + 99) for one in ads)))
    assert all(0 <= one.seconds < 2**36 and one.seat.node.host.isprintable() for one in attempts)
    assert judge(attempts).suspects == []


def history(rounds=8, **more):
    def job(number, host):
        began = BEGAN + 10 * number
        times = {"JobCurrentStartDate": began, "CompletionDate": began + 8}
        ending = {"JobStatus": 4, "ExitCode": int(host == "a"), "LastRemoteHost": f"slot1@{host}"}
        return {"ClusterId": 7, "ProcId": number, "Owner": "alice", **times, **ending, **more}

    return [job(number, host) for number, host in enumerate("abc" * rounds)][::-1]


def schedd(ended=(), epochs=(), queue=(), after=":", slots=()):
    for name, ads in {"ended": ended, "epochs": epochs, "queue": queue, "slots": slots}.items():
        with open(name, "w") as file:
            file.write(json.dumps(list(ads), indent=2).replace("\n  ", "\n") if ads else "")
    scripts = {
        "condor_q": "cat queue",
        "condor_history": f'[ "$1" = -epochs ] && exec cat epochs; cat ended; {after}',
        "condor_status": 'case "$*" in *"SlotID =?= 1"*) cat slots; esac',
    }
    for name, script in scripts.items():
        with open(name, "w") as file:
            file.write(f"#!/bin/sh\ncd {os.getcwd()}\n{script}\n")
        os.chmod(name, 0o755)


def as_epochs(ads):
    return [{**one, "JobStatus": 2, "EpochWriteDate": one["CompletionDate"]} for one in ads]


@pytest.mark.parametrize("kept", [slice(0), slice(9), slice(9, None), slice(None)])
def test_an_attempt_that_the_schedd_has_twice_counts_once(run, kept):
    running = {**history()[0], "JobStatus": 2, "RemoteHost": "slot1@c"}
    schedd(history(), as_epochs(history()[kept]) * 2, [running])
    assert suspects_in(run("suspects", "--format=json")) == {"a": (8, 16)}


@pytest.mark.parametrize(("after", "says"), [("sleep 9", "time ran out"), ("exit 1", "failed")])
def test_a_history_that_is_cut_short_is_judged_and_said_to_be(run, after, says):
    schedd(history(), after=after)
    done = run("suspects", "--timeout=2", "--format=json")
    assert (suspects_in(done), says in done.stdout) == ({"a": (8, 16)}, True)


def test_a_schedd_that_does_not_answer_is_no_ok(run):
    schedd()
    run("--version", condor_q="#!/bin/sh\necho down >&2; exit 1")
    done = run("suspects")
    assert (done.exit_code, "condor_q failed: down" in done.output) == (3, True)


@pytest.mark.parametrize(("written", "is_quoted"), [(215, True), (2000, False)])
def test_a_jobs_last_words_are_its_own_and_harmless(run, tmp_path, written, is_quoted):
    (tmp_path / "err").write_text("\x1b]0;x\x07no /data; password=hunter2\n")
    os.utime(tmp_path / "err", (BEGAN + written,) * 2)
    schedd(history(Iwd=str(tmp_path), Err="err"))
    shown = run("suspects").stdout
    assert ("no /data" in shown, "hunter2" in shown, "\x1b" in shown) == (is_quoted, False, False)


def slot(host, **more):
    return {"Machine": host, "NodeCheckStatus": "ok", "NodeCheckValidUntil": 9e9, **more}


def test_pool_counts_no_suspect_as_ok(run):
    schedd(history(), slots=map(slot, "abc"))
    done = run("pool")
    assert (done.exit_code, "3 nodes: 1 failing, 2 ok" in done.stdout) == (1, True)
    assert run("pool", "b*").exit_code == 0


def test_a_fault_that_the_node_has_seen_end_is_over(run):
    past = {"NodeCheckLastFailureTime": BEGAN, "NodeCheckLastFailureEnd": BEGAN + 999}
    schedd(history(), slots=[slot("a", **past), slot("b"), slot("c")])
    assert "3 nodes: 1 warning, 2 ok" in run("pool").stdout


def test_why_speaks_for_the_cluster(run):
    schedd(history(), slots=map(slot, "abc"))
    done = run("why", "7", "--format=json")
    summary = json.loads(done.stdout)["summary"]
    assert (done.exit_code, "16 succeeded, 8 lost" in summary, "lost on a (8)" in summary) == (
        1,
        True,
        True,
    )
