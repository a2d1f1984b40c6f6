"""On a release that lacks what a check relies on, the node stays open."""

import shutil
import tempfile
from pathlib import Path

import pytest

from nodecheck.condor.job_outcome import Blame
from nodecheck.condor.starter_log import failure_in, messages_of
from nodecheck.model.facts import NoFact
from nodecheck.model.request import Request
from nodecheck.probes.canary import own_hook
from nodecheck.probes.canary.plan import CanaryPlans
from nodecheck.probes.condor.config import _as_it_began
from nodecheck.probes.host.volumes import named_volumes
from samples import config, problems, report


@pytest.mark.parametrize("mode", [0o644, 0o700, 0o777], ids=oct)
def test_no_canary_goes_where_the_starter_would_refuse_our_own_hook(monkeypatch, mode):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        monkeypatch.setattr(own_hook, "SCRIPT", script := shutil.copy(own_hook.SCRIPT, folder))
        own_hook.require_a_usable_hook(config(CONDOR_VERSION="23.0.28"))
        Path(script).chmod(mode)
        own_hook.require_a_usable_hook(config(CONDOR_VERSION="23.2.0"))
        with pytest.raises(NoFact) as refusal:
            own_hook.require_a_usable_hook(config(CONDOR_VERSION="23.0.28"))
    gap = (CanaryPlans, refusal.value.answer)
    assert problems(gap) == {"jobs.canary": "unknown"}
    assert script in report(gap).findings["jobs.canary"].summary


OLD_GROUP = {"THINPOOL_VOLUME_GROUP_NAME": "old"}


@pytest.mark.parametrize(
    ("version", "knobs", "named"),
    [
        ("23.0.28", {"LVM_VOLUME_GROUP_NAME": "new"}, ("", "")),
        ("23.0.28", OLD_GROUP, ("", "")),
        ("23.0.28", {**OLD_GROUP, "THINPOOL_NAME": "pool"}, ("old", "pool")),
        ("24.0.23", OLD_GROUP, ("old", "")),
        ("24.0.23", {**OLD_GROUP, "LVM_VOLUME_GROUP_NAME": "new"}, ("new", "")),
    ],
)
def test_only_the_volumes_that_a_release_uses_must_be_there(version, knobs, named):
    assert named_volumes(config(CONDOR_VERSION=version, **knobs)) == named


@pytest.mark.parametrize(
    ("version", "is_partitionable", "used"),
    [("23.0.28", "true", "/new"), ("23.0.28", "false", "/old"), ("24.0.23", "true", "/old")],
)
def test_the_execute_folder_that_counts_is_the_next_jobs(version, is_partitionable, used):
    now = config(CONDOR_VERSION=version, EXECUTE="/new", SLOT_TYPE_0_PARTITIONABLE=is_partitionable)
    assert _as_it_began(now, Request(began_with={"EXECUTE": "/old"})).execute_of(1) == used


@pytest.mark.parametrize(
    ("error", "blame"),
    [
        ("SHADOW at 192.0.2.10 failed to send file(s): reading from file /EXECUTE_DIR", Blame.JOB),
        ("STARTER at 192.0.2.9 failed writing to file /a: (errno 5) I/O error", Blame.NODE),
    ],
)
def test_a_failed_transfer_is_weighed_alike_where_it_is_fatal(error, blame):
    line = f'(pid:7) ERROR "Failed to transfer files: {error}" at line 2603 in file jic_shadow.cpp'
    assert failure_in(messages_of(line), {"EXECUTE_DIR"}).blame is blame
