"""What is learnt of a site's wrapper by reading it."""

import pytest

from nodecheck.probes.canary.scripts import read_scripts
from samples import config


@pytest.fixture
def read(tmp_path):
    def read(body):
        (wrapper := tmp_path / "wrapper").write_text(f'#!/bin/sh\n{body}\nexec "$@"\n')
        return read_scripts(config(USER_JOB_WRAPPER=str(wrapper)), 0)

    return read


@pytest.mark.parametrize(
    ("body", "may_be_policy"),
    [
        ('[ -n "$NODECHECK_CANARY" ] && exit 1', True),
        ('grep -q ^ProjectName "$_CONDOR_JOB_AD" || exit 1', True),
        ("# NODECHECK_CANARY is let by\numask 022", False),
    ],
)
def test_a_line_that_looks_at_the_job_may_be_a_policy(read, body, may_be_policy):
    assert bool(read(body).conditions.on_the_job) is may_be_policy


@pytest.mark.parametrize(
    "body",
    [
        "mountpoint -q /local || exit 1",
        'grep -q " /local " /proc/mounts || exit 1',
        "mount | grep -q /local/ || exit 1",
        'DISK=/local\nfindmnt "${DISK}" || exit 1',
        'for disk in /home /local; do\n  mountpoint -q "$disk" || exit 1\ndone',
    ],
)
def test_the_folders_that_it_wants_mounted_are_found(read, body):
    asked = read(f"LOG=/tmp\n{body}").asked_if_mounted
    assert ("/local" in asked, "/tmp" in asked) == (True, False)
