"""What is learnt of a site's wrapper by reading it."""

import pytest

from nodecheck.probes.canary.mount_tests import MountTests
from nodecheck.probes.canary.scripts import read_scripts
from nodecheck.probes.canary.state import CanaryResult, CanaryRun
from samples import config


@pytest.fixture
def read(tmp_path):
    def read(body):
        (wrapper := tmp_path / "wrapper").write_text(f'#!/bin/sh\n{body}\nexec "$@"\n')
        return read_scripts(config(USER_JOB_WRAPPER=str(wrapper), MOUNT_UNDER_SCRATCH="/tmp"), 0)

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
        "mountpoint -q /usr/share || exit 1",
        'grep -q " /usr/share " /proc/mounts || exit 1',
        'grep -qE "\\s/usr/share\\s" /proc/mounts || exit 1',
        'df -P /usr/share | grep -q " /usr/share$" || exit 1',
        "mount | grep -q /usr/share/ || exit 1",
        '[ "$(stat -c %d /usr/share)" != "$(stat -c %d /)" ] || exit 1',
        'DISK=/usr/share\nfindmnt "${DISK}" > /dev/null || exit 1',
        'for disk in /tmp /usr/share; do\n  mountpoint -q "$disk" || exit 1\ndone',
    ],
)
def test_a_plain_folder_that_it_wants_mounted_is_found(read, body):
    assert read(f"LOG=/var\n{body}").mount_tests == MountTests(("/usr/share",))


PLAIN, UNNAMED = "mountpoint -q /usr/share", "mountpoint -q /$disk"


@pytest.mark.parametrize(
    ("body", "failure", "may_explain"),
    [
        (PLAIN, {"status": 1}, True),
        (PLAIN, {"result": CanaryResult.HUNG}, True),  # on a lock that it cannot make there
        (PLAIN, {"status": 127, "missing": ("/usr/share/made",)}, True),
        (PLAIN, {"missing": ("/opt/env.sh",)}, False),
        (PLAIN, {"status": 127, "words": "module: not found"}, False),
        (PLAIN, {"status": 2, "words": "Syntax error: end of file unexpected"}, False),
        (PLAIN, {"status": 1, "words": "line 4: NOPE: unbound variable"}, False),
        (UNNAMED, {"missing": ("/opt/env.sh",)}, True),
        (UNNAMED, {"status": 2, "words": "syntax error near unexpected token"}, False),
        (PLAIN, {"status": 2, "words": "unexpected EOF while looking for matching `'"}, False),
        ("d=/usr/share\nmountpoint -q ${d}$n", {"missing": ("/usr/share1/env.sh",)}, True),
        ("mountpoint -q /usr/share$n", {"missing": ("/usr/share1/env.sh",)}, True),
        ("df -k /usr/share | awk '{print $4}'", {"status": 1}, False),
        (UNNAMED, {"knob": "USER_JOB_WRAPPER", "words": "Cannot find/execute"}, False),
        ("mountpoint -q /tmp", {"status": 1}, False),  # it is one for each real job
        ("cd /usr/share", {"status": 1}, False),
    ],
)
def test_which_failures_the_containment_may_explain(read, body, failure, may_explain):
    run = CanaryRun(**{"result": CanaryResult.NOT_RUN, **failure})
    assert run.may_come_of(read(body).mount_tests) is may_explain
