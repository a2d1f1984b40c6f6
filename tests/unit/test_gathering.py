"""Probes in real children: what hangs, crashes or lies costs its own fact and no other."""

import os
import signal
import subprocess
import time
from pathlib import Path

import pytest

from nodecheck.gather import scheduler, worker
from nodecheck.gather.scheduler import Gathering, gather
from nodecheck.model.facts import Attempt, NotApplicable, Unavailable, Why
from nodecheck.model.probe import Account, Target, probe
from nodecheck.model.record import Record
from nodecheck.system.permissions import writable_by_others
from nodecheck.system.programs import run
from nodecheck.system.temp_home import sweep_homes, temp_home
from testpool.host import wait_until


class Plan(Record):
    behaviours: list[str]
    pid_file: str = ""


class Result(Record):
    value: int


class Identity(Record):
    ids: list[int]
    environment: dict[str, str]


class Dependent(Record):
    text: str


def _each(plan: Plan) -> list[Target]:
    return [Target(behaviour) for behaviour in plan.behaviours]


@probe(plan=_each, deadline=1.5, quick=True)
def misbehave(target: Target, plan: Plan) -> Result:
    """the {} probe"""
    if target.key == "hanging":
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        Path(plan.pid_file).write_text(str(subprocess.Popen(["sleep", "99"]).pid))
        time.sleep(99)
    if target.key == "crashing":
        os.kill(os.getpid(), signal.SIGUSR1)
    if target.key == "killed":
        with temp_home():
            Path(plan.pid_file + ".home").write_text(os.environ["HOME"])
            os.kill(os.getpid(), signal.SIGKILL)
    if target.key == "absent":
        raise NotApplicable("not here")
    if target.key == "noisy":
        os.write(1, b"NodeCheckHealthy = true\n")
    return Result({"lying": "seven", "noisy": 7, "good": 7}[target.key])


def _as_asked(account: Attempt[Account]) -> Target:
    return Target(account=account, environment={"ONLY": "this"})


@probe(plan=_as_asked)
def tell_identity() -> Identity:
    """its identity"""
    return Identity([*os.getresuid(), *os.getresgid(), *os.getgroups()], dict(os.environ))


@probe()
def depend(identity: Identity) -> Dependent:
    """a dependent"""
    return Dependent(identity.environment["ONLY"])


class Leader(Record):
    pid: int


class Follower(Record):
    pid: int


class LastFollower(Record):
    pid: int
    saw_a_gap: bool


@probe(deadline=1.5, brief=True)
def lead(plan: Plan) -> Leader:
    """the leader"""
    misbehave(Target(plan.behaviours[0]), plan)
    return Leader(os.getpid())


@probe(deadline=1.5, quick=True)
def follow(plan: Plan, _: Leader) -> Follower:
    """the follower"""
    misbehave(Target(plan.behaviours[1]), plan)
    return Follower(os.getpid())


@probe(quick=True)
def follow_last(follower: Attempt[Follower]) -> LastFollower:
    """the last"""
    return LastFollower(os.getpid(), not isinstance(follower, Follower))


def thriftily(tmp_path, *behaviours):
    with Gathering([Plan(list(behaviours), str(tmp_path / "pid"))], 20, is_thrifty=True) as run_:
        run_.start([LastFollower])
        return run_.finish(lambda _: None)


def test_a_thrifty_run_follows_a_chain_of_needs_in_one_child(tmp_path, monkeypatch):
    for module in (scheduler, worker):
        monkeypatch.setattr(module, "SHARING_SECONDS", 20)
    facts = thriftily(tmp_path, "good", "good")
    assert facts[Leader].pid == facts[Follower].pid == facts[LastFollower].pid != os.getpid()


@pytest.mark.parametrize(
    ("behaviour", "why", "passed_on"),
    [
        ("hanging", Why.TIMEOUT, Why.UNAVAILABLE),
        ("crashing", Why.CRASH, Why.UNAVAILABLE),
        ("absent", Why.NOT_APPLICABLE, Why.NOT_APPLICABLE),
    ],
)
def test_a_chain_that_breaks_blames_the_right_link(tmp_path, behaviour, why, passed_on):
    facts = thriftily(tmp_path, behaviour, "good")
    assert (facts[Leader].why, facts[Follower].why) == (why, passed_on)
    assert (facts[Follower].origin, facts[LastFollower].saw_a_gap) == ("Leader", True)
    facts = thriftily(tmp_path, "good", behaviour)
    assert isinstance(facts[Leader], Leader)
    assert (facts[Follower].why, facts[LastFollower].saw_a_gap) == (why, True)


@pytest.mark.parametrize("order", [1, -1])
def test_a_bad_probe_costs_only_its_own_fact_even_in_a_shared_child(tmp_path, capfd, order):
    behaviours = ["hanging", "crashing", "raising", "lying", "absent", "noisy", "good"]
    results = gather({Result}, [Plan(behaviours[::order], str(tmp_path / "pid"))], 20)[Result]
    assert results["good"] == results["noisy"] == Result(7)
    whys = [results[behaviour].why for behaviour in behaviours[:5]]
    assert whys == [Why.TIMEOUT, Why.CRASH, Why.UNAVAILABLE, Why.UNAVAILABLE, Why.NOT_APPLICABLE]
    assert "the hanging probe" in results["hanging"].reason
    assert capfd.readouterr().out == ""
    grandchild = Path(f"/proc/{(tmp_path / 'pid').read_text()}/cmdline")
    assert not grandchild.exists() or not grandchild.read_text()


def test_a_probe_that_is_killed_has_not_crashed_and_leaves_no_folder(tmp_path):
    results = gather({Result}, [Plan(["killed"], str(tmp_path / "pid"))], 20)[Result]
    assert results["killed"].why is Why.UNAVAILABLE
    assert not Path((tmp_path / "pid.home").read_text()).exists()


@pytest.mark.parametrize(
    ("script", "says"),
    [("kill -KILL $$", "killed"), ("sh -c 'kill -KILL $$'; exit", "killed"), ("seq 99", "limit")],
)
def test_a_program_that_is_killed_or_says_too_much_gives_no_result(script, says):
    with pytest.raises(Unavailable, match=says):
        run(["/bin/sh", "-c", script], limit=10)


def test_a_sweep_leaves_a_home_that_is_not_locked_yet(tmp_path):
    (tmp_path / "nodecheck-home-new").mkdir()
    (tmp_path / "nodecheck-home-left/.locked").mkdir(parents=True)
    sweep_homes(str(tmp_path))
    assert os.listdir(tmp_path) == ["nodecheck-home-new"]


def test_the_last_moment_of_a_run_shows_no_hang(tmp_path):
    results = gather({Result}, [Plan(["hanging"], str(tmp_path / "pid"))], 0.2)[Result]
    assert results["hanging"].why is Why.UNAVAILABLE


@pytest.mark.needs_root
def test_a_probe_takes_the_whole_identity_and_feeds_the_next():
    facts = gather({Dependent}, [Account("x", 4001, 4002, (4003,))], 20)
    assert facts[Identity] == Identity([4001] * 3 + [4002] * 3 + [4003], {"ONLY": "this"})
    assert facts[Dependent] == Dependent("this")


def test_keeping_up_waits_for_nothing_and_starts_what_an_answer_allows(tmp_path):
    given = [Plan(["hanging"], str(tmp_path / "pid")), Account("us", os.geteuid(), 0)]
    with Gathering(given, 20) as gathering:
        gathering.start([Dependent])
        wait_until(lambda: gathering.keep_up() or Dependent in gathering.facts, "the second probe")
        gathering.start([Result])
        gathering.keep_up()
        assert Result not in gathering.facts


def test_output_is_cut_and_a_daemon_left_behind_is_not_waited_for():
    said = run(
        ["/bin/sh", "-c", "sleep 3 & head -c 999999 /dev/zero"],
        limit=10,
        patience=2.5,
        may_cut=True,
    )
    assert (said.status, len(said.stdout), said.cut) == (0, 10, True)


@pytest.mark.needs_root
@pytest.mark.parametrize(
    ("weakening", "weak"),
    [
        (":", ""),
        ("chmod o+w real/program", "real/program"),
        ("chown 4001 real/program", "real/program"),
        ("chgrp 4001 real; chmod g+w real", "real"),
        ("chown -h 4001 link", "link"),
    ],
)
def test_what_another_account_can_change_is_found_through_links(tmp_path, weakening, weak):
    script = f"mkdir real; touch real/program; ln -s real link; {weakening}"
    subprocess.run(script, shell=True, cwd=tmp_path, check=True)
    assert writable_by_others(f"{tmp_path}/link/program") == (weak and str(tmp_path / weak))
