"""A snapshot keeps only what is known to be harmless, and is judged as the node was."""

import gzip

import pytest

from nodecheck.checks.batch.status import explain_status_error
from nodecheck.condor.logs import LogEntry
from nodecheck.model import wire
from nodecheck.model.record import Record, replace
from nodecheck.model.request import Mode, Request
from nodecheck.node.snapshots import replay_snapshot, snapshot_of
from nodecheck.probes.condor.blahp import BatchSystem, Blahp, StatusAnswer
from nodecheck.probes.condor.snapshot import Wording
from nodecheck.probes.network.rules import Rule
from nodecheck.probes.site.scripts import SiteResult
from nodecheck.snapshot.form import snapshot_in
from nodecheck.snapshot.rewriting import Place, rewrite, texts_in
from nodecheck.snapshot.sieve import Sieve
from nodecheck.system.wording import messages_in, own_messages
from rule_rows import ROWS
from samples import changed, config
from snapshots import FILES
from snapshots.planted import OF_KNOWN_WORDS, SECRETS, traces_in

MESSAGES = ["The \0 (pid \0) exited with status \0", "No such file or directory", "cannot open \0"]
FREE_TEXT = [
    *("SiteResult.output", "SiteResult.arguments", "Sight.words", "Sight.look", "Sight.subject"),
    *(
        "CanaryRun.words",
        "CanaryRun.missing",
        "Failure.words",
        "LogEntry.message",
        "NoAnswer.reason",
    ),
    *("Episode.summary", "Episode.subjects", "Notice.reason", "Override.remedy"),
    *("DaemonLogs.last_words", "DumpFailure.errors", "Runtime.error", "Request.settings_error"),
]
PLACES = [
    *map(Place, FREE_TEXT),
    Place("", "/var/log/condor/StartLog"),
    Place("Declared.words", "command", index=1),
    Place("Declared.words", "output"),
    Place("Declared.written", "command"),
    Place("GpuSurvey.environment", "CUDA_LICENCE"),
    Place("Ad.attributes", "nodecheckreason"),
    *(Place("Config.values", knob) for knob in ("SITEWORD", "STARTD_CRON_A_ARGS", "STARTD_ENV")),
]


def sifted(value):
    sieve = Sieve(texts_in([value, config(USER_JOB_WRAPPER="/opt/site/wrapper")]), [], *WORDING)
    return rewrite(value, sieve)


WORDING = own_messages(), MESSAGES


@pytest.mark.parametrize("form", ["{}", "login failed for {} on retry", "key={}", "a '{}' b"])
def test_no_secret_stays_in_any_place_of_free_text(form):
    texts = [(place, form.format(one)) for place in PLACES for one in (*SECRETS, OF_KNOWN_WORDS)]
    sieve = Sieve(texts, [], *WORDING)
    assert [(str(place), text) for place, text in texts if traces_in(sieve(place, text))] == []


def test_a_field_that_nobody_has_listed_holds_free_text():
    class Newer(Record):
        text: str
        by_name: dict[str, tuple[str, ...]]
        code: str = "missing"

    hidden = sifted([Newer(one, {one: (one,)}) for one in SECRETS])
    assert (traces_in(repr(hidden)), hidden[0].code) == ([], "missing")


@pytest.mark.parametrize(
    "value",
    [
        *(f'TARGET.Key == "{one}" && Memory > 1024' for one in (*SECRETS, OF_KNOWN_WORDS)),
        f"TARGET.Pin =?= {SECRETS[-1]}",
        f"/opt/site/wrapper --key {' '.join(SECRETS)}",
    ],
)
def test_none_stays_in_a_knob_of_htcondors(value):
    facts = changed(config(START=value, NUM_CPUS=value, USER_JOB_WRAPPER=value))
    assert traces_in(wire.encode(snapshot_of(facts, {}, Wording(), False)[0]).decode()) == []


@pytest.mark.parametrize("comment", [*map('"{}"'.format, SECRETS), "marmalade", SECRETS[-1]])
def test_a_firewalls_rule_stays_without_its_comment(comment):
    rule = "-A INPUT -p tcp --dport 9618 -j DROP --comment"
    text = sifted(Rule(f"{rule} {comment}", [], "drop")).text
    assert (text.startswith(rule), traces_in(text)) == (True, [])


def test_a_password_that_is_also_one_of_our_codes_does_not_stay():
    result = sifted(SiteResult("/opt/db", 0, "missing", arguments=("-p", "missing")))
    assert (result.output, result.arguments) == ("hidden1", ("-p", "hidden1"))


def test_a_name_with_credentials_is_no_name():
    sources = [SECRETS[3], "//me:swordfish@server/share", ":s3,key=marmalade:"]
    texts = [(Place("Mount.source"), one) for one in sources]
    sieve = Sieve(texts, [], *WORDING)
    assert traces_in(" ".join(sieve(*one) for one in texts)) == []


@pytest.mark.parametrize(
    "line",
    [
        "12/27/26 13:37:45 The STARTD (pid 76543) exited with status 4",
        "/opt/site/wrapper: 2: .: cannot open /opt/site/env.sh: No such file or directory",
        "no answer from the NVIDIA driver in 15 s",
    ],
)
def test_known_messages_stay_whole(line):
    assert sifted(LogEntry(0, line)).message == line


@pytest.mark.parametrize(
    "error",
    [
        "No such file or directory: 'qstat'",
        "no attribute 'readfp'",
        "qstat failed with exit code 2",
    ],
)
def test_so_do_the_words_that_a_check_goes_by(error):
    blahp = Blahp("/etc/blah.config", "/usr/libexec/blahp", [BatchSystem("pbs", "/opt/pbs", [])])
    answer = StatusAnswer("alice", ["/usr/libexec/blahp/pbs_status.py", "pbs/1/1"], error)
    code = explain_status_error(*sifted([blahp, answer])).code
    assert code == explain_status_error(blahp, answer).code != "script-fails"


def test_what_is_hidden_gets_one_name_throughout():
    first, second = sifted([LogEntry(0, "cannot open marmalade"), LogEntry(0, "marmalade")])
    assert (first.message, second.message) == ("cannot open hidden1", "hidden1")


def test_a_script_publishes_no_message(tmp_path):
    (tmp_path / "condor_starter").write_bytes(b"#!/bin/sh\n\0correct horse battery staple\0")
    assert messages_in(str(tmp_path / "condor_starter")) == set()
    assert any("not found" in message for message in messages_in("/bin/sh"))


@pytest.mark.parametrize("name", ROWS)
def test_each_rule_is_judged_alike_in_a_snapshot(name):
    facts = changed(*ROWS[name][0])
    facts[Request] = replace(facts[Request], mode=Mode.MANUAL)
    assert snapshot_of(facts, {}, Wording(), False)[1] == []


@pytest.mark.parametrize("file", FILES, ids=lambda file: file.name)
def test_so_are_the_facts_of_real_nodes(file):
    facts = replay_snapshot(snapshot_in(gzip.decompress(file.read_bytes())))[1]
    assert snapshot_of(facts, {}, Wording(), False)[1] == []
