"""From facts, through the hook's ad and the packaged gate, to the jobs that may start."""

import classad2
import pytest

from gate import JOBS, admits
from nodecheck.condor.ads import as_text
from nodecheck.condor.knobs import Config
from nodecheck.model.facts import RunContext
from nodecheck.model.maintenance import Maintenance, Notice
from nodecheck.model.record import replace
from nodecheck.model.request import Mode, Request
from nodecheck.model.run_state import AgentReport, RunState
from nodecheck.model.settings import Override, Publish, Settings
from nodecheck.outputs import classad
from nodecheck.probes.condor.startd import Slots
from nodecheck.probes.gpu.offer import Holding, Offer
from nodecheck.probes.host.libvirt import Libvirt
from nodecheck.probes.host.machine import Machine
from nodecheck.probes.site.scripts import SiteResult, SiteScripts
from nodecheck.verdict import decide
from periodic import Node, holds
from rule_rows import execute
from samples import GIB, IDS, NOW, TIMEOUT, cards, changed, config, report, slots, survey
from verdicts import BROKEN, CRON, canaries, ended, jobs, not_started, plan, policy

FULL, ECC = execute(free_kib=0), cards(uncorrected_errors=1)
CLOSED = Maintenance(Notice("disks", "carol", NOW - 9, NOW + 9000))
EVERY = "plain gpu vm container"
CLASSES = {"cms": 'TARGET.Group == "cms"', "ligo": 'TARGET.Group == "ligo"'}


def hooks_ad(*changes, history=None):
    verdict = decide(changed(CRON, *changes), AgentReport(), history or RunState())
    return classad.for_the_startd(verdict).rpartition("\n-")[0] + "\n"


def let_in(ad, asking=JOBS, **slot):
    slot = as_text({"MyCurrentTime": NOW, "SlotID": 1, "Cpus": 8, **slot})
    return " ".join(name for name, job in asking.items() if admits(ad + slot, job))


def lost(ago, kind="all"):
    return [not_started(ago, kind=kind)] * 3


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ([], EVERY),
        ([FULL], ""),
        ([CLOSED], ""),
        ([ECC], "plain vm container"),
        ([Libvirt("down")], "plain gpu container"),
        ([jobs(*lost(3, "container"))], "plain gpu vm"),
        ([FULL, policy("disk.execute", blocks=("vm", "gpu"))], "plain container"),
        ([FULL, policy("disk.execute", blocks=())], EVERY),
        ([FULL, policy("disk.execute", severity="warn")], EVERY),
    ],
)
def test_a_fault_keeps_away_the_jobs_that_it_blocks(changes, expected):
    assert let_in(hooks_ad(*changes)) == expected


@pytest.mark.parametrize(
    ("changes", "seconds"),
    [
        ([], 900),
        ([config(STARTD_CRON_NODECHECK_PERIOD="10s,10m")], 1800),
        ([config(STARTD_CRON_NODECHECK_PERIOD="10m"), replace(CRON, period=400)], 1200),
        ([config(STARTD_CRON_NODECHECK_PERIOD="10m"), replace(CRON, period=9, watches=True)], 1800),
        ([replace(CRON, period=400, watches=True)], 1200),
        ([(Config, TIMEOUT)], 1500),
    ],
)
def test_a_verdict_lasts_three_periods_and_fifteen_minutes_at_least(changes, seconds):
    ad = hooks_ad(*changes, history=RunState(period=500))
    assert [let_in(ad, MyCurrentTime=NOW + seconds + n) for n in (-1, 0)] == [EVERY, ""]


def test_only_the_slots_that_hold_a_bad_card_turn_gpu_jobs_away():
    ids = [*IDS, "GPU-33333333"]  # the third is missing
    ad = hooks_ad(ECC, survey(offer=Offer(ids, slots=[Holding([one], False) for one in ids])))
    assert ["gpu" in let_in(ad, AssignedGPUs=one) for one in ids] == [True, False, False]


@pytest.mark.parametrize(
    ("changes", "spared"),
    [
        ([jobs(*lost(50))], ""),
        ([jobs(*lost(50, "gpu"))], "plain vm container"),
        ([jobs(*lost(50, "vm"), *lost(50, "container"))], "plain gpu"),
        ([jobs(ended(700, status=2)), *canaries(plan(BROKEN))], ""),
        ([jobs(*lost(50)), policy("jobs.starters", blocks=())], EVERY),
        ([jobs(*lost(50)), policy("jobs.starters", severity="warn")], EVERY),
        ([jobs(*lost(50)), Maintenance(silenced={"jobs.starters": CLOSED.closed})], EVERY),
        ([jobs(*lost(50)), (Slots, TIMEOUT)], EVERY),
    ],
)
def test_while_one_job_tries_the_node_others_of_its_kind_wait(changes, spared):
    ad = hooks_ad(slots({"Cpus": 8}), *changes)
    assert let_in(ad) == let_in(ad, Cpus=1, DynamicSlot=True) == EVERY
    assert let_in(ad, Cpus=7) == spared


def static(number, cpus=1, **more):
    return {"SlotID": number, "SlotType": "Static", "Cpus": cpus, **more}


@pytest.mark.parametrize(
    ("ads", "trying"),
    [
        ([static(n) for n in (4, 3, 2, 1)], [1, 3]),
        ([static(1, State="Claimed"), static(2), static(3), static(4)], [2, 3]),
        ([static(1, cpus=0), static(2), static(3, cpus=2), static(4, cpus=4)], [2, 3]),
        ([static(2), static(4)], [2, 4]),
    ],
)
def test_the_first_idle_slot_of_each_type_takes_the_trial(ads, trying):
    ad = hooks_ad(jobs(*lost(50)), slots(*ads), config(NUM_SLOTS_TYPE_1=2, NUM_SLOTS_TYPE_2=2))
    idle = (one for one in ads if one["Cpus"] and "State" not in one)
    assert sorted(one["SlotID"] for one in idle if let_in(ad, **one)) == trying


def test_one_of_a_thousand_static_slots_takes_the_trial():
    ads = [static(number) for number in range(1, 1025)]
    ad = hooks_ad(jobs(*lost(50)), slots(*ads), config(NUM_SLOTS_TYPE_1=len(ads)))
    tried = [*ads[::31], ads[-1]]
    assert [one["SlotID"] for one in tried if let_in(ad, **one)] == [1]
    assert len(ad) < 8192


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ([], "fitting"),
        ([execute()], "fitting big"),
        ([policy("disk.advertised", blocks=())], "fitting big"),
        ([policy("disk.advertised", severity="warn")], "fitting"),
        ([Maintenance(silenced={"disk.advertised": CLOSED.closed})], "fitting big"),
    ],
)
def test_a_disk_that_has_shrunk_keeps_away_the_jobs_that_do_not_fit(changes, expected):
    asking = {"fitting": {"RequestDisk": 40 * GIB}, "big": {"RequestDisk": 40 * GIB + 1}}
    assert let_in(hooks_ad(execute(free_kib=40 * GIB), *changes), asking) == expected


@pytest.mark.parametrize(("length", "spared"), [(600, True), (601, False)])
def test_bad_cards_whose_ids_an_ad_cannot_hold_close_every_slot(length, spared):
    found = report()
    found = replace(found, gpus=replace(found.gpus, gated=("x" * length,)))
    assert ("gpu" in let_in(classad.as_ad(classad.attributes(found)), AssignedGPUs="y")) is spared


def test_a_blocked_class_stays_away_even_while_the_settings_cannot_be_read():
    asking = {name: {"Group": name} for name in CLASSES} | {"other": {}}
    settings = Settings(classes=CLASSES, checks={"disk.execute": Override(blocks=("cms",))})
    facts = replace(CRON, settings=settings), FULL
    assert let_in(hooks_ad(facts[0]), asking) == "cms ligo other"
    assert let_in(hooks_ad(*facts), asking) == "ligo other"
    history = decide(changed(*facts), AgentReport(), RunState()).state
    unread = replace(CRON, settings_error="a typo", skip=("disk",))
    assert let_in(hooks_ad(unread, history=history), asking) == "ligo other"


def test_no_words_of_a_script_can_spoil_the_ad_that_closes_the_node():
    script = SiteScripts({"x": "/x"}), {"x": SiteResult("/x", 2, 'caf\xe9 "a" b\\')}
    ad = hooks_ad(policy("site.x", blocks=("gpu",)), *script)
    assert let_in(ad) == "plain vm container"
    assert classad2.parseOne(ad)["NodeCheckReason"] == "site.x: caf? 'a' b/"


def test_the_ad_names_all_that_closes_the_node():
    holds(
        Node().hook(CLOSED, FULL, ECC, (Machine, TIMEOUT)),
        BlockedBy="maintenance:all,disk.execute:all,gpu.ecc:gpu",
        Since=NOW + 300,
        DiskStatus="fail",
        CpuStatus="unknown",
    )


def test_the_ad_lists_the_unknown_checks_and_the_terms_of_the_admins_orders():
    orders = replace(CLOSED, silenced={"disk.log": CLOSED.closed})
    holds(
        Node().hook(orders, replace(CRON, only=("disk.log", "vm.libvirt")), (Libvirt, TIMEOUT)),
        Unknown="vm.libvirt",
        Maintenance="disks",
        MaintenanceBy="carol",
        MaintenanceSince=NOW - 9,
        MaintenanceUntil=NOW + 9000,
        SilencedUntil=str(NOW + 9000),
    )
    holds(Node().hook(), Maintenance="", MaintenanceBy="", MaintenanceSince=0, MaintenanceUntil=0)
    skipping = replace(CRON, skip=("vm",), only=("dns",), settings=Settings(skip=("gpu", "dns")))
    holds(Node().hook(skipping), TurnedOff="gpu,vm")


def test_node_is_healthy_follows_the_main_switch_and_outlasts_bad_settings():
    node, asked = Node(), Request(Mode.CRON, settings=Settings(publish=Publish(True)))
    assert "NODE_IS_HEALTHY" not in node.hook()
    holds(node.hook(asked, ECC), NODE_IS_HEALTHY=True, NODE_STATUS="All_OK")
    for fault, word in ((FULL, "disk.execute"), (CLOSED, "disks")):
        ad = node.hook(asked, fault)
        assert (ad["NODE_IS_HEALTHY"], word in ad["NODE_STATUS"]) == (False, True)
    holds(node.hook(replace(CRON, settings_error="a typo")), NODE_IS_HEALTHY=True)
    holds(node.hook(RunContext("ep.test", node.time, interruption="stop")), NODE_IS_HEALTHY=True)
    assert "NODE_IS_HEALTHY" not in node.hook()


def test_the_agents_own_ad_turns_gpu_jobs_away_where_no_slot_can_take_them():
    ad = classad2.parseOne(classad.for_the_collector(report(ECC), "ep"))
    assert (ad["NodeCheckAcceptsGpuJobs"], ad["NodeCheckAcceptsJobs"]) == (False, True)


def test_what_a_site_check_publishes_for_its_own_start():
    node = Node()
    asked = policy("site.x", publish={"State": "status", "Size": "size", "Gone": "gone"})
    script = SiteScripts({"x": "/x"}), {"x": SiteResult("/x", 2, "bad\nSize = 3")}
    holds(node.hook(asked, *script), Site_State="fail", Site_Size=3, Site_Gone=None)
    holds(node.hook(replace(asked, skip=("site",))), Site_State=None, Site_Size=None)


@pytest.mark.parametrize(("changes", "accepts"), [([], True), ([ECC], True), ([FULL], False)])
def test_the_agents_own_ad_says_whether_any_slot_takes_gpu_jobs(changes, accepts):
    offer = survey(offer=Offer(IDS, slots=[Holding([one], False) for one in IDS]))
    ad = classad2.parseOne(classad.for_the_collector(report(offer, *changes), "ep"))
    assert (ad["NodeCheckAcceptsGpuJobs"], ad["NodeCheckAcceptsJobs"]) == (accepts, accepts)
    assert (ad["MyType"], ad["Name"], ad["Machine"]) == ("NodeCheck", "ep", "ep")
    assert ad["ClassAdLifetime"] == ad["NodeCheckValidUntil"] - NOW == 900
    assert "NODE_IS_HEALTHY" not in ad
