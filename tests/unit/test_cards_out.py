"""Which cards are out, by which id and since when, and what the agent records of them."""

import pytest

from nodecheck.condor.knobs import Config
from nodecheck.model.offline_gpus import OfflineCard, OfflineChange, OfflineGpus
from nodecheck.model.record import replace
from nodecheck.model.request import Mode, Request
from nodecheck.model.run_state import AgentReport, RunState
from nodecheck.model.settings import Gpu, Override, Settings
from nodecheck.node.gpu_offline_rules import change_for, replaced_cards
from nodecheck.probes.condor.processes import Process
from nodecheck.probes.gpu.cuda import CudaView
from nodecheck.probes.gpu.holders import Holder, Holders
from nodecheck.probes.gpu.nvml import Nvml
from nodecheck.probes.gpu.offer import Holding, Offer
from nodecheck.probes.gpu.survey import GpuSurvey
from nodecheck.probes.gpu.xids import Xid, Xids
from nodecheck.verdict import decide
from rule_rows import execute
from samples import IDS, NOW, TIMEOUT, UUIDS, cards, changed, config, report, survey
from verdicts import AGENT, policy, told

GOOD, BAD = IDS
ECC = cards(uncorrected_errors=1)
AUTOMATIC = Request(Mode.AGENT, settings=Settings(gpu=Gpu(auto_offline=True)))
ALL_GPUS = replace(AUTOMATIC.settings, checks={"disk.execute": Override(blocks=("gpu",))})
OFFLINE = survey(offer=Offer(IDS, [BAD]))
WAS_BAD = OfflineCard(NOW - 99, 2, "gpu.ecc", "uncorrected", readings=ECC.cards[1].readings)
TAKEN_OUT = OfflineGpus({BAD: WAS_BAD})
HELD = (
    cards(compute_mode=3, processes=[7]),
    {"all": Holders([Holder(1, Process(7, "a", 1, 9, 0), "a")])},
)


def change(*changes):
    facts = changed(AUTOMATIC, *changes)
    report = decide(facts, AgentReport(), RunState()).report
    return change_for(report, facts, facts[GpuSurvey].offer)


def test_a_card_is_taken_out_with_the_readings_that_it_must_give_again():
    found = change(ECC)
    assert (found.time, replace(found.take[BAD], summary="")) == (NOW, replace(WAS_BAD, since=NOW))


def test_a_process_that_was_left_on_a_card_is_no_strike_against_it():
    assert change(*HELD).take[BAD].is_the_cards_fault is False


@pytest.mark.parametrize(
    ("changes", "released"),
    [
        pytest.param([OFFLINE], (BAD,), id="it gives the same readings, and they are good"),
        pytest.param([OFFLINE, AGENT], (BAD,), id="the site has turned the automatic off"),
        pytest.param([OFFLINE, replace(AGENT, settings_error="x")], (), id="or may not have"),
        pytest.param([ECC], (), id="it is bad, and the startd offers it again"),
        pytest.param(
            [OFFLINE, replace(AUTOMATIC, settings=ALL_GPUS), execute(free_kib=0)],
            (),
            id="a fault of all cards may hide its own",
        ),
    ],
)
def test_a_card_that_is_out_is_not_taken_again_and_may_come_back(changes, released):
    assert change(TAKEN_OUT, *changes) == OfflineChange(NOW, release=released)


@pytest.mark.parametrize(
    ("cards_now", "forgotten"), [(0, ()), (1, ("CUDA1",)), (2, ()), (3, ("CUDA1",))]
)
def test_an_index_names_the_same_card_only_among_as_many(cards_now, forgotten):
    offer = Offer([f"CUDA{index}" for index in range(cards_now)])
    assert replaced_cards(OfflineGpus({"CUDA1": WAS_BAD}), offer) == forgotten


def test_a_run_that_did_not_ask_the_driver_puts_no_card_back():
    facts = changed(replace(AUTOMATIC, only=("gpu.offline",)), TAKEN_OUT, OFFLINE)
    del facts[Nvml]
    found = decide(facts, AgentReport(), RunState()).report
    assert change_for(found, facts, OFFLINE.offer) == OfflineChange(NOW)


def static(ids=IDS, offline=()):
    return survey(offer=Offer(ids, list(offline), slots=[Holding([one], False) for one in ids]))


def case(check, expected, *changes, out="", gated=""):
    return check, changes, (expected, out, gated)


BOTH = replace(ECC, cards=[replace(card, uncorrected_errors=1) for card in ECC.cards])
UNTOLD, ONLY_GOOD = survey(offer=None), survey(offer=Offer([GOOD]))
ON_THE_BUS = Xids([Xid("0000:07:00", 79, 5)])  # of a card that the driver does not list
ONE_LEFT = Nvml(cards().cards[:1]), {"condor": CudaView(UUIDS[:1])}
FAILS, WARNS = "fail uncorrected gpu", "warn uncorrected"

WEIGHED = {
    "one that is offline closes no slot": case("gpu.ecc", WARNS, ECC, OFFLINE, out=BAD),
    "but a static one, whose claim may go on": case(
        "gpu.ecc", WARNS, ECC, static(offline=[BAD]), out=BAD, gated=BAD
    ),
    "it hides no other that is on offer": case(
        "gpu.ecc", FAILS, BOTH, survey(offer=Offer(IDS, [GOOD])), out=f"{GOOD} {BAD}", gated=BAD
    ),
    "one that was never meant for jobs is not out": case("gpu.ecc", WARNS, ECC, ONLY_GOOD),
    "nor is one that blocks nothing": case(
        "gpu.ecc", "fail uncorrected", ECC, policy("gpu.ecc", blocks=())
    ),
    "with no startd, any may be offered": case("gpu.ecc", FAILS, ECC, UNTOLD, out=BAD, gated=BAD),
    "or with no survey": case(
        "gpu.ecc",
        FAILS,
        ECC,
        (GpuSurvey, TIMEOUT),
        (Config, TIMEOUT),
        (OfflineGpus, TIMEOUT),
        out=BAD,
        gated=BAD,
    ),
    "unless the site has it offline": case(
        "gpu.ecc", WARNS, ECC, UNTOLD, config(OFFLINE_MACHINE_RESOURCE_GPUS=BAD), out=BAD
    ),
    "or looks for no GPUs": case("gpu.ecc", WARNS, ECC, survey(offer=None, sought=False)),
    "an address is none of the offered cards if all are listed": case(
        "gpu.xid", "warn hardware-error", ON_THE_BUS
    ),
    "and may be any if the driver is silent": case(
        "gpu.xid",
        "fail hardware-error gpu",
        ON_THE_BUS,
        (Nvml, TIMEOUT),
        Request(only=("gpu.xid",)),
    ),
    "it is the missing one, if one is": case(
        "gpu.xid",
        "fail hardware-error gpu",
        ON_THE_BUS,
        *ONE_LEFT,
        policy("gpu.cards", severity="warn"),
        out=BAD,
        gated=BAD,
    ),
    "an index names a card only if CUDA has confirmed the order": case(
        "gpu.ecc",
        FAILS,
        ECC,
        static(["CUDA0", "CUDA1"]),
        (CudaView, TIMEOUT),
        Request(only=("gpu.ecc",)),
    ),
    "one that was taken out keeps its id": case(
        "gpu.offline",
        "warn by-hand",
        OfflineGpus({"CUDA7": OfflineCard(0, 2, by_hand=True)}),
        (Nvml, TIMEOUT),
        Request(only=("gpu.offline",)),
        out="CUDA7",
    ),
}


@pytest.mark.parametrize("rule", WEIGHED)
def test_a_bad_card_is_weighed_against_the_slots(rule):
    check, changes, expected = WEIGHED[rule]
    found = report(*changes)
    out = " ".join(card.scope.card for card in found.gpus.out)
    assert (told(found.findings[check]), out, " ".join(found.gpus.gated)) == expected


UNSEEN = Request(skip=("gpu",))


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ([ECC], ("gpu.ecc", "uncorrected", NOW)),
        ([ECC, TAKEN_OUT], ("gpu.ecc", "uncorrected", NOW - 99)),
        ([UNSEEN, TAKEN_OUT], ("gpu.ecc", "uncorrected", NOW - 99)),
        (
            [UNSEEN, OfflineGpus({BAD: OfflineCard(5, 2, by_hand=True)})],
            ("gpu.offline", "by-hand", 5),
        ),
    ],
)
def test_why_a_card_is_out_and_since_when(changes, expected):
    (card,) = report(*changes).gpus.out
    assert (card.scope.card, card.check, card.code, card.since) == (BAD, *expected)


@pytest.mark.parametrize(("changes", "usable"), [([OFFLINE], 1), ([UNTOLD], 2), ([UNTOLD, ECC], 1)])
def test_a_usable_card_is_good_and_not_known_to_be_offline(changes, usable):
    assert report(*changes).measurements.gpus_usable == usable
