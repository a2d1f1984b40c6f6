"""What may close a node: what was seen, and the startd's word. Never our own reading alone."""

import sys

import pytest

from nodecheck import condor
from nodecheck.checks import catalogue
from nodecheck.condor import written
from nodecheck.condor.expressions import conjuncts, evaluate
from nodecheck.condor.knobs import Config, as_seconds, parse_dump
from nodecheck.model.facts import NeedsRoot, Refused, RunContext, Unavailable
from nodecheck.model.finding import Basis
from nodecheck.model.kinds import JOB_KINDS, SPECIAL_KINDS
from nodecheck.model.record import replace
from nodecheck.model.report import NODE_AREAS
from nodecheck.model.request import Mode, Request
from nodecheck.model.run_state import AgentReport
from nodecheck.model.settings import Override, Settings
from nodecheck.probes.condor.startd import Slots
from nodecheck.probes.gpu.cuda import CudaView
from nodecheck.probes.gpu.nvml import Nvml
from nodecheck.probes.site.scripts import SiteResult, SiteScripts
from nodecheck.system.files import read_text
from periodic import Node, holds
from rule_rows import ROWS, execute
from samples import NOW, TIMEOUT, changed, config, daemons, report, survey

FIRST_HAND = (Basis.OBSERVED, Basis.JOB)
IN_DOUBT = replace(config(), doubt="a file takes knobs from a program")
REFUSED = (Slots, Refused("no", needs_root=True).answer)


def test_only_these_checks_block_on_what_they_see_whatever_the_configuration_says():
    """To add one, be sure that no knob chooses what it looks at, or what counts as wrong."""
    assert {id_ for id_, check in catalogue().items() if check.basis in FIRST_HAND} == {
        *("daemons.startd", "daemons.shared_port", "disk.null", "mounts.required", "mounts.remote"),
        *("containers.userns", "jobs.starters", "jobs.killed", "site.*", "mounts.fstab"),
        *("gpu.driver", "gpu.cards", "gpu.ecc", "gpu.remap", "gpu.fabric", "gpu.xid"),
        *("gpu.cuda", "gpu.amd", "gpu.context", "gpu.kernel"),
        *("gpu.mode", "gpu.processes", "gpu.offline"),
        "config.maintenance",
    }


@pytest.mark.parametrize("row", ROWS)
def test_no_other_blocks_while_the_startd_may_have_other_knobs(row):
    changes = ROWS[row][0]
    findings = report(*changes, replace(changed(*changes)[Config], doubt="why")).findings
    assert all(catalogue()[id_].basis in FIRST_HAND for id_, one in findings.items() if one.blocks)


def test_what_the_hook_only_infers_closes_the_node_once_root_finds_it_too():
    node = Node()
    holds(node.hook(IN_DOUBT, execute(free_kib=0)), Warned="disk.execute", AcceptsJobs=True)
    node.agent(execute(free_kib=0))
    holds(node.hook(IN_DOUBT), BlockedBy="disk.execute:all")


def test_a_refusal_is_no_fault_and_the_agents_finding_stands_for_the_hooks():
    node, unasked = Node(), survey(offer=None)
    holds(node.hook(REFUSED, unasked), Status="ok", Unknown="")
    node.agent(replace(changed()[Nvml], cards=changed()[Nvml].cards[:1]))
    holds(node.hook(REFUSED, unasked), BlockedBy="gpu.cards:gpu")


def test_a_harmless_failure_does_not_hide_a_hang():
    views = (CudaView, {"condor": TIMEOUT, "nobody": CudaView(error=999)})
    node, changes = Node(), (views, survey(proxy_for_owners="nobody"))
    holds(node.hook(*changes), AcceptsGpuJobs=True)
    holds(node.hook(*changes), Code="gpu.cuda:timeout", AcceptsGpuJobs=False)


def test_the_gate_waits_for_the_agent_however_long_and_only_for_what_the_site_made_blocking():
    def ad(startd_age, **policy):
        running = daemons()
        return Node().hook(
            Request(Mode.CRON, settings=Settings(checks={"site.x": Override(**policy)})),
            SiteScripts({"x": "/x"}),
            (SiteResult, {"x": NeedsRoot("").answer}),
            replace(running, startd=replace(running.startd, started=NOW - startd_age)),
        )

    holds(ad(10, blocks=("gpu",)), BlockedBy="config.agent:gpu", AcceptsJobs=True)
    holds(ad(4000, blocks=("gpu",)), BlockedBy="config.agent:gpu")
    holds(ad(10), Status="ok")


@pytest.mark.parametrize(
    ("now", "uptime", "is_fresh"),
    [(NOW - 1080, 110, True), (NOW - 1080, 1100, False), (NOW + 1080, 110, False)],
)
def test_setting_the_clock_back_neither_expires_a_report_nor_keeps_it(now, uptime, is_fresh):
    context = RunContext("ep", now, uptime=uptime)
    stored = AgentReport(NOW, NOW + 900, uptime=100)
    assert stored.is_fresh(context.time, context.uptime) is is_fresh


DUMP = """
EXECUTE = /mine
 # at: /etc/a.conf, line 1
 # raw: /mine
GONE = 1
 # at: /opt/knobs |, line 1
 # raw: 1
 # default: 0
SAME = (x
y)
 # at: /etc/a.conf, line 2
 # raw: ($(LINES))
WRAPPER = /new
 # at: /etc/edited.conf, line 1
 # raw: /new
"""
SUMMARY = """
# from /etc/edited.conf
EXECUTE = /its
WRAPPER = /old
# from /etc/a.conf
SAME = ($(LINES))
# from <runtime>
StartJobs @=end
   true
@end
"""


def test_the_startds_knobs_replace_ours_unless_a_starter_would_read_newer_ones():
    ours, its = written.in_dump(DUMP), written.in_summary(SUMMARY)
    differing = written.differences(ours, its, ("STARTD.",))
    found = written.corrections(differing, lambda place: "edited" in place)
    texts = {name: knob.text.strip() for name, knob in found.items()}
    assert texts == {"EXECUTE": "/its", "GONE": "0", "STARTJOBS": "true"}


def test_a_value_that_has_anothers_line_breaks_is_read_whole():
    assert parse_dump(DUMP).cite("SAME") == "SAME = (x y) (/etc/a.conf, line 2)"


def test_a_remedy_keeps_the_knobs_prefix():
    knobs = config(**{"STARTD.STARTD_ATTRS": "Rack"})
    remedy = knobs.advise_setting("STARTD_ATTRS = $(STARTD_ATTRS) X", "")
    assert "'STARTD.STARTD_ATTRS = $(STARTD.STARTD_ATTRS) X'" in remedy


@pytest.mark.parametrize(("period", "seconds"), [("30min", 1800), ("2Hours", 7200), ("1d", 0)])
def test_a_period_is_read_as_htcondor_reads_it(period, seconds):
    assert as_seconds(period) == seconds


def test_comments_are_no_part_of_an_expression():
    assert conjuncts('(a // b && c\n) && "//" /* && d */') == ["a", '"//"']


def test_arithmetic_needs_no_bindings_and_the_rest_says_what_to_install(monkeypatch):
    sums = ("16000 * 0.9", "(7 + 2) / 2", "-7 / 2", "1 / 0", "2 ** 8", "(1")
    monkeypatch.setitem(sys.modules, "classad2", None)
    assert list(map(evaluate, sums)) == [14400, 4, -3, None, None, None]
    with pytest.raises(Unavailable, match="python3-condor"):
        evaluate("max({1, 2})")


def test_the_packaged_gate_knows_every_kind_of_job_and_every_area():
    gate = " ".join(read_text(f"{condor.__path__[0]}/gate.conf").replace("\\\n", "").split())
    assert f"MY.{JOB_KINDS['all'].switch} =?= true" in gate
    for kind in SPECIAL_KINDS.values():
        assert f"(MY.{kind.switch} =?= true || {kind.excludes})" in gate
    assert all(f'NodeCheckClosedBy =!= "{area}"' in gate for area in NODE_AREAS)
