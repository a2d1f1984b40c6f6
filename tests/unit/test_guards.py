"""Probes' guards, on real files and sockets."""

import os
import socket
import time

import pytest

from nodecheck.gather import stuck
from nodecheck.model.facts import NotApplicable
from nodecheck.model.probe import PROBES, Target, arguments_for
from nodecheck.model.request import Mode, Request
from nodecheck.probes.gpu import exercise
from nodecheck.probes.gpu.offer import Offer
from nodecheck.probes.host import folders
from nodecheck.probes.host.accounts import Identities
from nodecheck.system.files import read_tail
from samples import CONDOR, IDS, UUIDS, cards, healthy, survey

OURSELVES = Identities(CONDOR, CONDOR)


def try_execute(path):
    return folders.try_execute_folder(Target(str(path)), OURSELVES).folder.refusal


def test_the_trial_sweeps_old_trials_and_nothing_else(tmp_path):
    for name in (".nodecheck-old", ".nodecheck-running", "dir_123"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "job").touch()
        os.utime(tmp_path / name, (0, time.time() if name.endswith("running") else 0))
    assert try_execute(tmp_path) is None
    assert sorted(os.listdir(tmp_path)) == [".nodecheck-running", "dir_123"]


def test_a_trial_that_a_starting_startd_sweeps_away_is_repeated(tmp_path, monkeypatch):
    real_chmod = os.chmod

    def sweep_once(path, mode):
        monkeypatch.setattr(os, "chmod", real_chmod)
        os.unlink(path)

    monkeypatch.setattr(os, "chmod", sweep_once)
    assert try_execute(tmp_path) is None


@pytest.mark.needs_root
def test_root_follows_no_link_in_another_accounts_log_folder(tmp_path):
    (tmp_path / "secret").write_text("secret")
    (tmp_path / "StartLog").symlink_to("secret")
    assert read_tail(f"{tmp_path}/StartLog", 99) == "secret"
    os.chown(tmp_path, 4001, 0)
    with pytest.raises(OSError, match="symbolic links"):
        read_tail(f"{tmp_path}/StartLog", 99)


def test_a_mark_that_names_a_living_process_is_not_believed():
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as forgery:
        stuck.mark(forgery, "Scratch:/execute", os.getpid())
        assert forgery.getsockname().startswith(b"\0nodecheck-stuck")
        assert stuck.StuckProcesses().find("Scratch:/execute", os.geteuid()) == 0


@pytest.mark.parametrize("mode", [Mode.CRON, Mode.AGENT])
def test_a_periodic_run_makes_no_context_even_with_deep(mode):
    facts = {**healthy(), Request: Request(mode, deep=True)}
    for kind in (exercise.Contexts, exercise.Kernels):
        plan = PROBES[kind].plan
        with pytest.raises(NotApplicable, match="a periodic run makes no GPU context"):
            plan(**arguments_for(plan, facts))


@pytest.mark.parametrize(
    ("card", "offer", "idle"),
    [
        ({}, Offer(IDS), True),
        ({"processes": [4242]}, Offer(IDS), False),
        ({}, Offer(IDS, claimed=IDS[1:]), False),
        ({}, Offer(IDS, claimed=IDS[:1]), True),
        ({}, Offer(IDS, offline=IDS[1:]), False),
        ({"compute_mode": 3}, Offer(IDS), False),
        ({"compute_mode": 3}, None, True),
    ],
)
def test_only_an_idle_card_is_given_work(card, offer, idle):
    assert exercise.is_idle(UUIDS[1], survey(offer=offer), cards(**card)) == idle
