"""On a release that lacks what a check relies on, the node stays open."""

import pytest

from nodecheck.model.facts import NoFact
from nodecheck.model.probe import PROBES
from nodecheck.model.request import Request
from nodecheck.probes.canary.plan import CanaryPlans
from nodecheck.probes.host.accounts import Identities
from nodecheck.probes.host.volumes import named_volumes
from samples import CONDOR, ROOT, config, problems, report


def plan_canaries_on(version):
    return PROBES[CanaryPlans].plan(
        Request(), config(CONDOR_VERSION=version), Identities(ROOT, CONDOR)
    )


def test_no_canary_goes_where_its_hook_would_get_no_arguments():
    plan_canaries_on("23.2.0")
    with pytest.raises(NoFact) as refusal:
        plan_canaries_on("23.0.28")
    gap = (CanaryPlans, refusal.value.answer)
    assert problems(gap) == {"jobs.canary": "unknown"}
    assert "HTCondor before 23.2" in report(gap).findings["jobs.canary"].summary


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
