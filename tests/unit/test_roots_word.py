"""When the hook takes the agent's finding in place of its own, and when it waits for one."""

import pytest

from nodecheck.model.facts import NeedsRoot, Refused, RunContext
from nodecheck.model.finding import CardFault, Status
from nodecheck.model.record import replace
from nodecheck.model.run_state import AgentFinding, AgentReport, RunState
from nodecheck.model.settings import Override, Settings
from nodecheck.probes.condor.startd import Slots
from nodecheck.probes.gpu.cuda import CudaView
from nodecheck.probes.gpu.xids import Xid, Xids
from nodecheck.probes.host.libvirt import Libvirt
from nodecheck.probes.site.scripts import SiteScripts
from nodecheck.verdict import decide
from rule_rows import DROPIN
from samples import IDS, NOW, UUIDS, changed, config
from verdicts import CRON, policy, told

FIRST, SECOND = IDS
NO_LOG, NO_SCRIPTS = ((kind, NeedsRoot("no").answer) for kind in (Xids, SiteScripts))
REFUSED = Slots, Refused("no", needs_root=True).answer
LACKS_SECOND, LACKS_BOTH = {"condor": CudaView(UUIDS[:1])}, {"condor": CudaView(error=999)}
SUSPECT, DOWN = Xids([Xid("0000:01:00", 32, 5)]), Libvirt("down")


def roots(check_id, status="fail", blocks="", cards=(), **more):
    faults = tuple(CardFault(one, "roots", "") for one in cards)
    return AgentFinding(
        check_id, Status(status), "", "", tuple(blocks.split()), "roots", cards=faults, **more
    )


def hook(entry, *changes, age=0):
    agents = (
        AgentReport(NOW - age, NOW - age + 900, [entry], uptime=100) if entry else AgentReport()
    )
    return decide(changed(CRON, *changes), agents, RunState()).report


def case(entry, *changes, stands, cards=(), age=0):
    return entry, changes, age, (stands, list(cards))


CASES = {
    "what only root can see is taken": case(
        roots("gpu.xid", blocks="gpu"), NO_LOG, stands="fail roots gpu"
    ),
    "root's bad cards join the hook's": case(
        roots("gpu.cuda", blocks="gpu", cards=[FIRST]),
        LACKS_SECOND,
        stands="fail hidden gpu",
        cards=[SECOND, FIRST],
    ),
    "each once": case(
        roots("gpu.cuda", blocks="gpu", cards=[SECOND]),
        LACKS_SECOND,
        stands="fail hidden gpu",
        cards=[SECOND],
    ),
    "a card that the hook only suspects stays in": case(
        roots("gpu.xid", blocks="gpu", cards=[FIRST]),
        SUSPECT,
        stands="fail roots gpu",
        cards=[FIRST],
    ),
    "root's failure of all cards outranks the hook's of one": case(
        roots("gpu.cuda", blocks="gpu"), LACKS_SECOND, stands="fail roots gpu"
    ),
    "and the hook's of all outranks root's of one": case(
        roots("gpu.cuda", blocks="gpu", cards=[FIRST]), LACKS_BOTH, stands="fail no-device gpu"
    ),
    "of two that are as grave the hook's stands": case(
        roots("vm.libvirt", blocks="vm"), DOWN, stands="fail not-answering vm"
    ),
    "unless only root's names its subject": case(
        roots("vm.libvirt", blocks="vm", subjects=("x",)), DOWN, stands="fail roots vm"
    ),
    "which does not count among warnings": case(
        roots("vm.libvirt", "warn", subjects=("x",)),
        DOWN,
        policy("vm.libvirt", severity="warn"),
        stands="warn not-answering",
    ),
    "one that blocks outranks one that does not": case(
        roots("vm.libvirt", subjects=("x",)), DOWN, stands="fail not-answering vm"
    ),
    "root's pass does not undo the hook's failure": case(
        roots("vm.libvirt", "ok"), DOWN, stands="fail not-answering vm"
    ),
    "a stale report leaves the hook's own failure": case(
        roots("gpu.cuda", blocks="gpu"),
        LACKS_SECOND,
        age=900,
        stands="fail hidden gpu",
        cards=[SECOND],
    ),
    "it is stale by the uptime, if the clock was set back": case(
        roots("gpu.xid", blocks="gpu"),
        NO_LOG,
        RunContext("ep.test", NOW, uptime=1000),
        stands="unknown agent-stopped",
    ),
    "a block that the site asked for keeps its card when stale": case(
        roots("gpu.xid", blocks="gpu", cards=[FIRST]),
        NO_LOG,
        policy("gpu.xid", blocks=("gpu",)),
        age=900,
        stands="unknown agent-stopped gpu",
        cards=[FIRST],
    ),
    "it is no block if root last found nothing": case(
        roots("gpu.xid", "ok"),
        NO_LOG,
        policy("gpu.xid", blocks=("gpu",)),
        age=900,
        stands="unknown agent-stopped",
    ),
    "a script that only root can list goes stale too": case(
        roots("site.x", blocks="all"), NO_SCRIPTS, age=900, stands="unknown agent-stopped"
    ),
}


@pytest.mark.parametrize("rule", CASES)
def test_whose_finding_stands(rule):
    entry, changes, age, expected = CASES[rule]
    finding = hook(entry, *changes, age=age).findings[entry.id]
    assert (told(finding), [card.id for card in finding.cards]) == expected


IN_DOUBT = replace(config(), doubt="why")


@pytest.mark.parametrize(
    ("check_id", "changes", "is_taken"),
    [
        ("cpu.count", [], False),
        ("cpu.count", [REFUSED], True),
        ("cpu.count", [IN_DOUBT], True),
        ("config.settings", [REFUSED, IN_DOUBT], False),
        ("jobs.starters", [REFUSED, IN_DOUBT], False),
        ("gpu.xid", [NO_LOG, replace(CRON, settings_are_unread=True)], False),
    ],
)
def test_root_outranks_the_hook_only_where_the_hook_lacked_something(check_id, changes, is_taken):
    found = hook(roots(check_id, blocks="all"), *changes)
    assert found.accepts("all") is not is_taken


def test_roots_finding_brings_its_subjects_and_values():
    entry = roots("site.x", subjects=("/x",), values={"size": 3})
    found = hook(entry, NO_SCRIPTS, policy("site.x", publish={"Size": "size"}))
    assert (found.findings["site.x"].subjects, found.published) == (("/x",), {"Size": 3})


def test_the_hook_still_knows_that_the_gate_is_enforced_where_only_root_may_ask_the_startd():
    found = hook(roots("config.gate", "ok"), config(**DROPIN), REFUSED)
    assert (found.findings["config.gate"].status, found.measurements.gate_enforced) == (
        Status.OK,
        True,
    )


BLOCKING = {"gpu.xid": Override(blocks=("gpu",)), "site.x": Override(blocks=("vm",))}
AWAITED = dict.fromkeys(BLOCKING, "unknown agent-stopped")


@pytest.mark.parametrize(
    ("skip", "expected"),
    [
        ((), {**AWAITED, "config.agent": "unknown awaited gpu vm"}),
        (("site.x",), {"gpu.xid": "unknown agent-stopped", "config.agent": "unknown awaited gpu"}),
        (("config.agent",), AWAITED),
    ],
)
def test_before_the_agents_first_report_the_gate_waits_for_what_blocks(skip, expected):
    found = hook(None, NO_LOG, NO_SCRIPTS, replace(CRON, settings=Settings(skip, checks=BLOCKING)))
    assert {id_: told(one) for id_, one in found.problems.items()} == expected
    awaited = tuple(id_ for id_ in BLOCKING if id_ in expected and "config.agent" in expected)
    assert found.findings["config.agent"].subjects == awaited
