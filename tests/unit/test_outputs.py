"""Text from the machine stays text: in an ad, a command, a terminal and a plug-in's line."""

import json
import subprocess

import classad2
import click
import jsonschema
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nodecheck.model.finding import fail, ok, skip, unknown, warn
from nodecheck.model.kinds import ALL, GPU, NOTHING
from nodecheck.model.report import Report
from nodecheck.model.text import advice, shell
from nodecheck.outputs import classad, monitoring, text
from nodecheck.outputs import json as json_output
from nodecheck.outputs.layout import page, remedy_lines
from nodecheck.verdict.closures import advance
from samples import cards, report
from testpool.cache import CHECKOUT

TRICKS = [*"\"\\\n\r\0\x1b\x9b\u2028|'`$;# ", "\nNodeCheckAcceptsJobs = true", "\n-", "x" * 300]
TRICKS += ["[bold]", "[/]", ":smile:", "\t", "語" * 50]
hostile = st.lists(st.sampled_from(TRICKS) | st.text(max_size=4), max_size=12).map("".join)


def report_of(*findings):
    by_id = {f"site.c{n}": one.blocking(one.blocks or NOTHING) for n, one in enumerate(findings)}
    return Report("ep.test", 1000, by_id, advance([], by_id, [], 1000))


def broken_by(words):
    return report_of(
        fail("x", words, advice(words, shell("ls {}", words)), seen=words)
        .blocking(ALL)
        .about(words)
    )


@pytest.mark.parametrize("syntax", [classad2.ParserType.Old, classad2.ParserType.New])
@given(words=hostile)
def test_any_text_leaves_the_ad_with_the_same_attributes(syntax, words):
    printed = classad.as_ad(classad.attributes(broken_by(words), node_is_healthy=True))
    if syntax is classad2.ParserType.New:
        printed = "[" + printed.replace("\n", ";") + "]"
    parsed = classad2.parseOne(printed, syntax)
    assert set(parsed) == set(classad.attributes(report_of(ok("")), node_is_healthy=True))
    assert parsed["NodeCheckAcceptsJobs"] is parsed["NODE_IS_HEALTHY"] is False
    assert parsed["NodeCheckReason"].startswith("site.c0:")


def test_the_ad_stays_under_what_the_startd_reads():
    findings = [
        kind("c" * 30, "x" * 9000, advice("y" * 9000)).blocking(ALL).about(*map(str, range(999)))
        for kind in (fail, warn, unknown) * 400
    ]
    assert len(classad.as_ad(classad.attributes(report_of(*findings), 0, True))) < 8192


def test_attributes_follow_the_findings():
    values = classad.attributes(report(cards(remap_failed=True, slowdown=8)), 3600, True)
    expected = {
        "NodeCheckHealthy": False,
        "NodeCheckFailed": "gpu.remap",
        "NodeCheckWarned": "gpu.slowdown",
        "NodeCheckGpuStatus": "fail",
        "NodeCheckMountsStatus": "skip",
        "NodeCheckAcceptsJobs": True,
        "NodeCheckAcceptsGpuJobs": False,
        "NodeCheckGpusUsable": 1,
        "NodeCheckMemoryMiB": 16000,
        "NodeCheckValidUntil": values["NodeCheckTime"] + 3 * 3600,
        "NODE_STATUS": "All_OK",
    }
    assert {name: values[name] for name in expected} == expected


def test_an_unknown_is_not_ok_and_an_ad_lasts_fifteen_minutes_at_least():
    values = classad.attributes(report_of(ok(""), warn("x", "", ""), unknown("x", "")), period=1)
    assert (values["NodeCheckStatus"], values["NodeCheckValidUntil"]) == ("unknown", 1900)


@pytest.mark.parametrize(
    ("command", "published"),
    [("ls", "ls"), ('echo "$b"', "# For the commands, run nodecheck on the node")],
)
def test_the_ad_holds_a_command_exactly_or_not_at_all(command, published):
    values = classad.attributes(report_of(fail("x", "", advice("a", command))))
    assert values["NodeCheckRemedy"] == f"# a ;; {published}"


def test_the_reason_is_the_failure_that_closes_the_most():
    findings = (
        warn("x", "a", ""),
        fail("x", "b", ""),
        fail("x", "c", "").blocking(GPU),
        fail("x", "d", "").blocking(ALL),
    )
    assert report_of(*findings).reason == "site.c3: d"


@given(words=hostile)
def test_any_text_leaves_the_terminal_and_the_plugin_line_alone(words):
    shown = click.unstyle(text.render(broken_by(words), verbose=True))
    assert all(line.isprintable() for line in shown.split("\n"))
    first, *rest = monitoring.nagios(broken_by(words), strict=False).splitlines()
    assert (first.count("|"), len(rest), "|" in rest[0]) == (1, 1, False)


@settings(max_examples=40)
@given(words=st.lists(hostile.filter(lambda word: "\0" not in word), min_size=1, max_size=4))
def test_a_remedy_pasted_from_the_report_passes_its_words_unchanged(words):
    remedy = advice(" ".join(words), shell("printf '%s\\0'" + " {}" * len(words), *words))
    pasted = click.unstyle(page([remedy_lines(remedy)]))
    heard = subprocess.run(["bash"], input=pasted.encode(), capture_output=True).stdout
    assert heard.decode().split("\0")[:-1] == words


def test_the_report_fits_80_columns_and_leads_with_the_verdict():
    lines = click.unstyle(text.render(report(cards(remap_failed=True)), True)).splitlines()
    assert lines[0] == "FAIL    ep.test is unfit for GPU jobs"
    assert max(map(len, lines)) <= 80


@pytest.mark.parametrize(
    "command", ["nodecheck gpu online GPU-1a2b3c4d", "nvidia-smi --gpu-reset", "condor_off -fast x"]
)
def test_a_command_in_a_sentence_is_never_split(command):
    for words in range(20):
        remedy = advice(f"{'word ' * words}({command}). Then go on")
        shown = click.unstyle(page([remedy_lines(remedy)]))
        assert f"({command})." in shown
        assert max(map(len, shown.splitlines())) <= 80


def test_checks_that_are_skipped_for_one_reason_share_a_line():
    findings = dict.fromkeys(("gpu.ecc", "gpu.xid", "dns.own", "dns.hosts"), skip("why"))
    shown = text.render(Report("ep", 1000, findings | {"dns.peers": ok("fine")}), verbose=True)
    skips = [line for line in click.unstyle(shown).splitlines() if line.startswith("skip")]
    assert skips == ["skip    gpu: why", "skip    dns.own, dns.hosts: why"]


def test_words_that_look_like_markup_are_shown_as_they_are():
    words = "[red]/a[/red] :smile: [/]"
    assert click.unstyle(text.render(broken_by(words), verbose=True)).count(words) == 4


def test_json_follows_its_schema():
    schema = json.loads((CHECKOUT / "docs/report.schema.json").read_text())
    document = json.loads(json_output.render(report(cards(remap_failed=True))))
    jsonschema.validate(document, schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({**document, "status": "fine"}, schema)
