"""Mounts that no setting names, on facts. tests/real/test_mounts.py has real ones."""

import pytest

from nodecheck.model.mount import Mount
from nodecheck.probes.host.fstab import Fstab
from nodecheck.probes.host.remote_mounts import LaterAnswer, MountAnswer, RemoteMounts
from nodecheck.system.mounts import parse_fstab
from periodic import Node, holds
from samples import NOW, problems

FIRST, LATER = ({point: Mount(point, "nfs", f"server:{point}")} for point in ("/a", "/b"))


@pytest.mark.parametrize(
    ("later", "past_the_limit", "expected"),
    [
        ({"/b": LaterAnswer()}, 0, {}),
        ({"/b": LaterAnswer("Input/output error")}, 0, {"mounts.remote": "warn"}),
        ({"/b": LaterAnswer(is_withdrawn=True)}, 0, {"mounts.remote": "warn"}),
        ({}, 0, {"mounts.remote": "warn"}),
        ({"/b": LaterAnswer()}, 1, {"mounts.remote": "unknown"}),
    ],
)
def test_it_is_ok_only_if_each_mount_was_tried(later, past_the_limit, expected):
    mounts = RemoteMounts(FIRST, 0, LATER, past_the_limit)
    assert problems(mounts, {"/a": MountAnswer()}, (LaterAnswer, later)) == expected


def test_roots_word_counts_where_the_hook_may_open_no_file():
    node = Node()
    node.agent(RemoteMounts(FIRST), {"/a": MountAnswer("no file on it opens")})
    holds(node.hook(RemoteMounts(FIRST), {"/a": MountAnswer()}, after=1), Warned="")
    unopened = {"/a": MountAnswer(opened_a_file=False)}
    holds(node.hook(RemoteMounts(FIRST), unopened, after=1), Warned="mounts.remote")


def test_a_forgotten_line_of_fstab_closes_nothing_and_lets_automounts_rest():
    node = Node()
    ad = node.hook(Fstab([], [LATER["/b"]]), RemoteMounts(FIRST), {"/a": MountAnswer()})
    holds(ad, Code="mounts.fstab:not-mounted", AcceptsJobs=True)
    assert node.state.mounts_answered == NOW + 300


def test_which_lines_of_fstab_need_a_server():
    fstab = r"""
        UUID=1 / ext4 defaults 0 1
        #s:/old /old nfs defaults
        s:/a /my\040data/ nfs4
        sshfs#me@s: /b fuse allow_other
        atlas.cern.ch /cvmfs/atlas.cern.ch cvmfs defaults
        /dev/iscsi /c xfs _netdev
        /dev/iscsi2 none swap _netdev
    """
    points = [one.point for one in parse_fstab(fstab) if one.needs_a_server]
    assert points == ["/my data", "/b", "/cvmfs/atlas.cern.ch", "/c"]
