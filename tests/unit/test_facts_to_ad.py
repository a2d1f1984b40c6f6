"""The whole path, with no machine: facts, the agent's report and history in, the hook's ad out."""

import json

import msgspec
import pytest

from nodecheck.checks import catalogue
from nodecheck.condor.knobs import Config
from nodecheck.model import finding, wire
from nodecheck.model.facts import NeedsRoot, NoAnswer, Packed, RunContext, Why, pack, unpack
from nodecheck.model.probe import PROBES
from nodecheck.model.record import replace
from nodecheck.model.request import Mode, Request
from nodecheck.model.run_state import AgentReport, RunState
from nodecheck.outputs import classad
from nodecheck.probes.gpu.xids import Xid, Xids
from nodecheck.probes.host.folders import Scratch
from nodecheck.verdict import decide
from periodic import Node, holds
from rule_rows import ROWS, execute
from samples import IDS, NOW, TIMEOUT, cards, changed, folder

HUNG_EXECUTE = (Scratch, {"/execute": TIMEOUT})
BAD_XID = Xids([Xid("0000:01:00", 79, 5)])


def test_a_fault_closes_the_node_and_its_repair_opens_it():
    node = Node()
    holds(node.hook(), Status="ok", Code="", AcceptsJobs=True, GpusUsable=2, update=True)
    holds(node.hook(), Status="ok", Time=NOW + 600, update=False)
    holds(
        node.hook(execute(free_kib=0)),
        Code="disk.execute:full",
        Subjects="/execute",
        Failed="disk.execute",
        BlockedBy="disk.execute:all",
        AcceptsJobs=False,
        DiskFreeKiB=0,
        update=True,
    )
    holds(node.hook(), Status="ok", BlockedBy="", AcceptsJobs=True, update=True)


def test_a_hang_closes_the_node_the_second_time():
    node = Node()
    holds(node.hook(HUNG_EXECUTE), Status="unknown", Code="disk.execute:timeout", AcceptsJobs=True)
    holds(node.hook(HUNG_EXECUTE), Status="fail", Subjects="/execute", AcceptsJobs=False)


@pytest.mark.parametrize("words", ["needs root to read the kernel's log", "may not look", ""])
def test_the_agents_failure_reaches_the_ad_whatever_the_hook_calls_its_blindness(words):
    node, blind = Node(), (Xids, NeedsRoot(words).answer)
    holds(node.hook(blind), Status="ok")
    node.agent(BAD_XID)
    holds(
        node.hook(blind),
        Code="gpu.xid:hardware-error",
        Subjects=IDS[1],
        AcceptsJobs=True,
        AcceptsGpuJobs=False,
    )
    holds(node.hook(blind, after=900), Code="gpu.xid:agent-stopped", AcceptsGpuJobs=False)
    holds(node.hook(blind, after=3600), Status="unknown", AcceptsGpuJobs=True)


def test_a_skip_that_only_sounds_like_blindness_takes_nothing_from_the_agent():
    node = Node()
    node.agent(BAD_XID)
    holds(node.hook((Xids, NoAnswer(Why.NOT_APPLICABLE, "needs root"))), Status="ok")


def test_the_hooks_own_cause_hides_the_agents_effect():
    node = Node()
    node.agent(BAD_XID)
    ad = node.hook((Xids, NeedsRoot("").answer), cards(uncorrected_errors=1))
    holds(ad, Failed="gpu.ecc", BlockedBy="gpu.ecc:gpu", GpusUsable=1)


def test_a_block_keeps_its_subjects_through_a_run_that_cannot_look_or_is_cut_short():
    node = Node()
    node.hook(execute(free_kib=0))
    holds(node.hook(HUNG_EXECUTE), Status="unknown", Subjects="/execute", AcceptsJobs=False)
    ad = node.hook(RunContext("ep.test", node.time, interruption="stopped"))
    holds(ad, Code="disk.execute:out-of-sight", Subjects="/execute", AcceptsJobs=False)


def saved_and_read_again(facts):
    packed = wire.decode(dict[str, Packed], wire.encode(pack(facts)))
    return unpack(packed, [Request, RunContext, *PROBES])


def verdict_on(facts):
    return decide(facts, AgentReport(), RunState())


@pytest.mark.parametrize("row", ROWS)
def test_facts_that_were_saved_give_the_same_verdict(row):
    facts = changed(*ROWS[row][0])
    assert verdict_on(saved_and_read_again(facts)) == verdict_on(facts)


def test_saved_facts_have_their_names_the_host_and_the_time():
    saved = json.loads(wire.encode(pack(changed())))
    assert saved["Occasion"]["fact"]["host"] == "ep.test"
    assert saved["Occasion"]["fact"]["time"] == NOW
    assert saved["Scratch"]["each"]["/execute"]["fact"]["folder"]["mount"]["type"] == "xfs"


def test_a_file_name_that_is_not_utf_8_survives():
    path = b"/caf\xe9".decode(errors="surrogateescape")
    facts = {Scratch: {path: Scratch(folder(path))}, Config: Config({"EXECUTE": path})}
    assert saved_and_read_again(facts) == facts


def test_every_fact_has_a_type_that_can_travel():
    catalogue()
    assert all(msgspec.json.Decoder(kind) for kind in PROBES)


def without_words(fact):
    if isinstance(fact, dict):
        return {key: without_words(one) for key, one in fact.items()}
    return replace(fact, reason="") if isinstance(fact, NoAnswer) else fact


@pytest.mark.parametrize("row", ROWS)
def test_no_wording_steers_the_ad(row, monkeypatch):
    facts = changed(*ROWS[row][0])
    facts[Request] = replace(facts[Request], mode=Mode.CRON)
    worded = classad.attributes(verdict_on(facts).report)
    monkeypatch.setattr(finding, "one_line", lambda _: "")
    mute = classad.attributes(verdict_on(without_words(facts)).report)
    assert all(
        name.endswith(("Reason", "Reasons", "Past"))
        for name in worded
        if worded[name] != mute[name]
    )
