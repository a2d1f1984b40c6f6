"""Card by card: what a bad one closes, and when the agent takes it out and puts it back."""

import pytest

from nodecheck.condor.offline import offline_lines
from nodecheck.model import wire
from nodecheck.model.facts import NeedsRoot, RunContext
from nodecheck.model.offline_gpus import OfflineCard, OfflineChange, OfflineGpus
from nodecheck.model.record import replace
from nodecheck.model.request import Mode, Request
from nodecheck.model.run_state import AgentReport, RunState
from nodecheck.model.settings import Gpu, Settings
from nodecheck.node.gpu_offline_rules import change_for, replaced_cards
from nodecheck.outputs import classad, monitoring
from nodecheck.probes.gpu.cuda import CudaView
from nodecheck.probes.gpu.discovery import Discovery
from nodecheck.probes.gpu.kernel_log import parse_driver_log
from nodecheck.probes.gpu.nvml import Card, Nvml
from nodecheck.probes.gpu.offer import Holding, Offer
from nodecheck.probes.gpu.survey import GpuSurvey
from nodecheck.probes.gpu.xids import Xid, XidMemory, Xids
from nodecheck.verdict import decide
from periodic import Node, holds
from rule_rows import overriding
from samples import IDS, NOW, TIMEOUT, UUIDS, cards, changed, problems, report, survey

GOOD, BAD = IDS
ECC, PCI = cards(uncorrected_errors=1), "0000:01:00"
OFFLINE = survey(offer=Offer(IDS, [BAD]))
AUTOMATIC = Request(Mode.AGENT, settings=Settings(gpu=Gpu(auto_offline=True)))
TAKEN_OUT = OfflineGpus({BAD: OfflineCard(NOW - 99, 2, "gpu.ecc", "uncorrected", "it was bad")})
LOST = (Nvml([cards().cards[0], Card(1, error=999)]), {"condor": CudaView(UUIDS[:1])})


def static(ids=IDS, offline=()):
    return survey(offer=Offer(ids, list(offline), slots=[Holding([one], False) for one in ids]))


def closes(*ids):
    return f'!stringListsIntersect(MY.AssignedGPUs ?: "", "{",".join(ids)}")'


def both(first, second):
    return Nvml([replace(cards().cards[0], **first), cards(**second).cards[1]])


@pytest.mark.parametrize(
    ("changes", "accepts", "usable"),
    [
        ([ECC], False, 1),
        ([ECC, OFFLINE], True, 1),
        ([ECC, static()], closes(BAD), 1),
        ([ECC, static(offline=[BAD])], closes(BAD), 1),
        ([*LOST, static(), Xids([Xid(PCI, 79, 5)])], closes(BAD), 1),
        ([static(), Xids([Xid(PCI, 79, 9e6)])], closes(BAD), 1),
        ([both({"remap_failed": True}, {"compute_mode": 2}), static()], False, 0),
        ([ECC, survey(offer=Offer(IDS, slots=[Holding([GOOD])]))], True, 1),
        ([ECC, survey(offer=Offer(IDS, slots=[Holding([GOOD]), Holding([BAD])]))], closes(BAD), 1),
        ([ECC, survey(offer=Offer(IDS, [BAD], slots=[Holding(IDS, False)]))], False, 1),
        ([ECC, static(UUIDS)], closes(UUIDS[1]), 1),
        ([ECC, static(["CUDA0", "CUDA1"]), Discovery(["CUDA0", "CUDA1"])], closes("CUDA1"), 1),
        ([*LOST, static(), {"condor": CudaView(error=999)}], False, 0),
        ([TAKEN_OUT], False, 1),
        ([TAKEN_OUT, OFFLINE], True, 1),
    ],
)
def test_what_a_bad_card_closes(changes, accepts, usable):
    holds(Node().hook(*changes), AcceptsGpuJobs=accepts, GpusUsable=usable, AcceptsJobs=True)


@pytest.mark.parametrize(
    "changes",
    [
        [static(["left", "right"])],
        [static(["CUDA0", "CUDA1"]), {"condor": CudaView(UUIDS[::-1])}],
    ],
)
def test_a_card_that_cannot_be_told_from_the_others_closes_them_all(changes):
    holds(Node().hook(ECC, *changes), AcceptsGpuJobs=False, Failed="gpu.ecc", GpusOut="")


def test_a_card_that_is_out_hides_no_fault_of_another():
    faults = both({"remap_failed": True}, {"uncorrected_errors": 1, "remap_failed": True})
    found = report(faults, OFFLINE)
    assert problems(faults, OFFLINE) == {"gpu.remap": "fail gpu", "gpu.ecc": "warn"}
    assert found.findings["gpu.remap"].subjects == (GOOD,)


def test_the_ad_says_since_when_through_a_run_that_cannot_look():
    node = Node()
    out = {"GpusOut": BAD, "GpusOutWhy": "gpu.ecc:uncorrected", "GpusOutSince": str(NOW + 300)}
    holds(node.hook(ECC, static()), **out)
    holds(node.hook(static(), (Nvml, TIMEOUT)), **out, AcceptsGpuJobs=closes(BAD))
    holds(node.hook(ECC, static()), **out)
    holds(node.hook(static()), GpusOut="", AcceptsGpuJobs=True, update=True)


def test_a_bad_card_stays_closed_while_its_health_cannot_be_read():
    node, stub = Node(), Nvml(error=9, library="/opt/stubs/libnvidia-ml.so")
    holds(node.hook(stub), Warned="gpu.driver", AcceptsGpuJobs=True, GpusUsable=2)
    holds(node.hook(ECC), AcceptsGpuJobs=False)
    holds(node.hook(stub), AcceptsGpuJobs=False)


def test_the_hook_weighs_the_agents_card_against_the_slots_as_they_are_now():
    node, blind = Node(), (Xids, NeedsRoot("").answer)
    node.agent(Xids([Xid(PCI, 48, 5)]), OFFLINE)
    holds(node.hook(blind, OFFLINE), Warned="gpu.xid", AcceptsGpuJobs=True, GpusUsable=1)
    holds(node.hook(blind), Failed="gpu.xid", AcceptsGpuJobs=False)


def test_a_card_is_listed_as_out_even_while_the_whole_driver_is_down():
    holds(Node().hook(TAKEN_OUT, OFFLINE, Nvml(error=18)), Failed="gpu.driver", GpusOut=BAD)


def test_what_keeps_an_offline_card_from_jobs_is_still_named():
    assert problems(TAKEN_OUT, OFFLINE, {"nobody": CudaView(UUIDS[:1])}) == {"gpu.cuda": "warn"}


def test_an_odd_id_stays_text():
    odd = f'{BAD}-a\\"}}'
    found = report(
        cards(uuid=odd, uncorrected_errors=1),
        static([GOOD, odd]),
        {"condor": CudaView([UUIDS[0], odd])},
    )
    assert classad.attributes(found)["NodeCheckAcceptsGpuJobs"] is False
    assert f'{{gpu="{BAD}-a---",' in monitoring.prometheus(found)
    with pytest.raises(ValueError, match="cannot hold"):
        offline_lines(1, ["$(X)"])


def change(*changes):
    facts = changed(AUTOMATIC, RunContext("ep.test", NOW), *changes)
    found = change_for(
        decide(facts, AgentReport(), RunState()).report, facts, facts[GpuSurvey].offer
    )
    return list(found.take), list(found.release)


@pytest.mark.parametrize(
    ("changes", "taken"),
    [
        ([ECC], [BAD]),
        (LOST, [BAD]),
        ([ECC, Request(Mode.AGENT)], []),
        ([ECC, OFFLINE], []),
        ([cards(remap_pending=True)], []),
        ([both({"compute_mode": 2}, {"compute_mode": 2})], []),
        (
            [
                ECC,
                replace(
                    AUTOMATIC,
                    settings=replace(
                        overriding("gpu.ecc", blocks=()).settings, gpu=Gpu(auto_offline=True)
                    ),
                ),
            ],
            [],
        ),
    ],
)
def test_what_the_agent_takes_out(changes, taken):
    assert change(*changes) == (taken, [])


@pytest.mark.parametrize(
    ("changes", "released"),
    [
        ([], [BAD]),
        ([ECC, Request(Mode.AGENT)], [BAD]),
        ([ECC], []),
        ([cards(remap_failed=True)], []),
        ([(Nvml, TIMEOUT)], []),
        ([cards(uncorrected_errors=None, error=999)], []),
        ([{"nobody": CudaView(UUIDS[:1])}], []),
        ([OfflineGpus({BAD: replace(TAKEN_OUT.cards[BAD], readings=("remap_failed",))})], []),
        ([replace(AUTOMATIC, only=("gpu.cards",))], []),
        ([Request(Mode.AGENT, settings_error="a typo")], []),
        ([OfflineGpus({BAD: replace(TAKEN_OUT.cards[BAD], by_hand=True)})], []),
    ],
)
def test_it_puts_a_card_back_only_on_evidence(changes, released):
    assert change(TAKEN_OUT, OFFLINE, *changes) == ([], released)


def test_another_cards_fault_does_not_make_up_for_a_reading():
    out = OfflineGpus({BAD: replace(TAKEN_OUT.cards[BAD], readings=("uncorrected_errors",))})
    stub = Nvml(error=9, library="/opt/stubs/libnvidia-ml.so")
    assert change(out, OFFLINE, stub, {"condor": CudaView(UUIDS[1:])})[1] == []


@pytest.mark.parametrize(
    ("days", "is_the_cards_fault", "stays_out"),
    [((0, 1, 6), True, True), ((0, 4, 8), True, False), ((0, 1, 2), False, False)],
)
def test_three_failures_in_a_week_keep_a_card_out(days, is_the_cards_fault, stays_out):
    record, take = OfflineGpus(), {BAD: OfflineCard(0, 2, is_the_cards_fault=is_the_cards_fault)}
    for day in days:
        record = record.revised(OfflineChange(NOW + day * 86400, take, release=(BAD,)))
    assert record.cards[BAD].keeps_failing == stays_out
    assert record.revised(OfflineChange(NOW, release=(BAD,), by_hand=True)) == OfflineGpus()


@pytest.mark.parametrize(
    ("ids", "forgotten"), [(IDS, ()), ([GOOD], ()), ([], ()), ([GOOD, "GPU-99999999"], (BAD,))]
)
def test_a_card_is_forgotten_once_another_has_taken_its_place(ids, forgotten):
    assert replaced_cards(TAKEN_OUT, Offer(ids)) == forgotten


def test_the_record_as_it_is_stored():
    stored = b"""{"format": 1, "saved": 1.0, "trouble": "", "strikes": {"GPU-22222222": [5]},
        "cards": {"GPU-22222222": {"since": 5, "among": 2, "check": "gpu.ecc",
        "code": "uncorrected", "summary": "x", "by_hand": true,
        "is_the_cards_fault": false, "keeps_failing": true}}}"""
    card = OfflineCard(5, 2, "gpu.ecc", "uncorrected", "x", True, False, True)
    assert wire.decode(OfflineGpus, stored) == OfflineGpus({BAD: card}, {BAD: (5,)})


def logged(*lines):
    return "".join(f"4,1,7000000,-;NVRM: {line}\n" for line in lines)


def xid(code, words="pid=1"):
    return f"Xid (PCI:{PCI}): {code}, {words}"


FELL, LOADING = f"GPU {PCI}.0: GPU has fallen off the bus.", "loading NVIDIA UNIX Kernel Module"
NO_START = f"GPU {PCI}.0: RmInitAdapter failed! (0x26:0xffff:1227)"
RECOVERED = xid(154, "GPU recovery action changed from 0x1 (GPU Reset Required) to 0x0 (None)")


@pytest.mark.parametrize(
    ("runs", "remembered"),
    [
        ([(logged(xid(48)), cards()), ("", cards())], [48]),
        ([(logged(xid(48), FELL, NO_START, LOADING), cards())], [79, 0]),
        ([(logged(xid(48)), cards()), (logged(LOADING), cards())], []),
        ([(logged(LOADING, xid(48)), cards())] * 2, [48]),
        ([(logged(xid(48)), ECC), (logged(xid(48)), ECC)], [48]),
        ([(logged(xid(48)), ECC), *[(logged(xid(48)), cards())] * 2], []),
        ([(logged(FELL), LOST[0]), ("", Nvml()), ("", cards())], []),
        ([(logged(FELL), Nvml()), ("", cards())], [79]),
        ([(logged(xid(119)), cards()), (logged(xid(119), RECOVERED), cards())], []),
        ([(f"[    7.000] NVRM: {FELL}", cards())], [79]),
    ],
)
def test_an_xid_is_remembered_until_the_card_is_reset(runs, remembered):
    memory = XidMemory()
    for now, (log, nvml) in enumerate(runs, 100):
        memory = memory.after(parse_driver_log(log, now), nvml, now)
    assert [(event.pci, event.code) for event in memory.events] == [(PCI, c) for c in remembered]


def test_clearing_the_log_forgets_what_was_before():
    memory = XidMemory().after(parse_driver_log(logged(FELL), 50), cards(), 50)
    later = parse_driver_log(f"4,2,60000000,-;NVRM: {xid(48)}\n", 99, was_cleared=True)
    assert [event.code for event in memory.after(later, cards(), 99).events] == [48]
