"""`nodecheck snapshot` and `nodecheck replay`."""

import os
import platform
import time
from typing import Any, Optional

from nodecheck import __version__
from nodecheck.checks import catalogue
from nodecheck.condor.expressions import Answers, answered_from, noting_answers
from nodecheck.condor.knobs import Config
from nodecheck.gather.scheduler import Progress
from nodecheck.model import wire
from nodecheck.model.facts import (
    Facts,
    NoAnswer,
    Packed,
    RunContext,
    Why,
    fact_in,
    known,
    pack,
    unpack,
)
from nodecheck.model.probe import PROBES
from nodecheck.model.record import replace
from nodecheck.model.report import Report
from nodecheck.model.request import Mode, Request
from nodecheck.model.run_state import AgentReport, RunState
from nodecheck.node.facts import gather_facts
from nodecheck.probes.condor.drift import Drift
from nodecheck.probes.condor.snapshot import LogEnds, Wording, read_log_ends, read_wording
from nodecheck.snapshot.form import FORMAT, KIND, Snapshot, disagreements, results_of
from nodecheck.snapshot.knobs import with_only
from nodecheck.snapshot.masks import Masks
from nodecheck.snapshot.rewriting import rewrite, texts_in
from nodecheck.snapshot.sieve import Sieve
from nodecheck.system.wording import own_messages
from nodecheck.verdict import decide

_NOT_TAKEN = NoAnswer(Why.NOT_APPLICABLE, "the snapshot is older than this check")


class _NotedKnobs(dict[str, str]):
    """Notes each name that is looked up."""

    def __init__(self, values: dict[str, str]) -> None:
        super().__init__(values)
        self.read: set[Any] = set()

    def __contains__(self, name: object) -> bool:
        self.read.add(name)
        return super().__contains__(name)

    def get(self, name: str, default: Any = None) -> Any:
        self.read.add(name)
        return super().get(name, default)


class _SiftedAnswers(dict[str, Any]):
    """HTCondor's answers to the sifted questions. It keeps just those that are asked."""

    def __init__(self, answers: Answers, sieve: Sieve) -> None:
        super().__init__()
        self._answers, self._sieve = answers, sieve

    def __contains__(self, question: object) -> bool:
        if (original := self._sieve.restore(str(question))) in self._answers:
            answer = self._answers[original]
            is_text = isinstance(answer, str)
            self[str(question)] = self._sieve.sift_free_text(answer) if is_text else answer
        return super().__contains__(question)


def take(request: Request, is_masked: bool, progress: Progress) -> tuple[Snapshot, list[str]]:
    """With the checks whose result is changed by what it hides."""
    facts = gather_facts(request, progress, first=[read_log_ends, read_wording])
    logs, wording = _by_path(facts.pop(LogEnds)), known(facts.pop(Wording), Wording())
    return snapshot_of(facts, logs, wording, is_masked)


def snapshot_of(
    facts: Facts, logs: dict[str, str], wording: Wording, is_masked: bool
) -> tuple[Snapshot, list[str]]:
    config = fact_in(facts, Config({}))
    with noting_answers() as answers:
        report = _report_on(facts)
    facts, logs, sieve = _sifted(facts, logs, wording)
    with answered_from(_SiftedAnswers(answers, sieve)) as asked:
        _report_on(facts)
    # The node's own words may quote what is hidden, so they give way to those of the replay.
    seen = {id_: replace(one, summary="") for id_, one in results_of(report).items()}
    parts: list[Any] = [list(facts.values()), dict(asked), logs, seen]
    if is_masked:
        parts = _masked(parts, config)
    values, expressions, logs, seen = parts
    taken = Snapshot(
        kind=KIND,
        format=FORMAT,
        versions=_versions(report, config),
        utc_offset=time.localtime().tm_gmtoff,
        is_masked=is_masked,
        findings={},
        facts=wire.decode(dict[str, Packed], wire.encode(pack(dict(zip(facts, values))))),
        expressions=expressions,
        logs={path: text.splitlines() for path, text in logs.items()},
    )
    again = replay_snapshot(taken)[0]
    words = {id_: finding.summary for id_, finding in again.findings.items()}
    findings = {id_: replace(one, summary=words.get(id_, "")) for id_, one in seen.items()}
    return replace(taken, findings=findings), disagreements(findings, again)


def _sifted(
    facts: Facts, logs: dict[str, str], wording: Wording
) -> tuple[Facts, dict[str, str], Sieve]:
    config = fact_in(facts, Config({}))
    if config.values:
        facts = facts | with_only(_knobs_read_in(facts), config, facts.get(Drift, _NOT_TAKEN))
    parts = [list(facts.values()), logs]
    knobs = known(facts[Config], config).values
    sieve = Sieve(texts_in(parts), knobs, own_messages(), wording.messages)
    values, logs = rewrite(parts, sieve)
    return dict(zip(facts, values)), logs, sieve


def _masked(parts: list[Any], config: Config) -> Any:
    sites = [(name, config.values.get(name, "")) for name in config.sources]
    texts = [
        (place.field if place.field == "Config.sources" else place.key or place.field, text)
        for place, text in texts_in(parts)
    ]
    masks = Masks([*texts, *sites], os.urandom(16))
    return rewrite(parts, lambda _, text: masks(text))


def _knobs_read_in(facts: Facts) -> set[str]:
    """Not counting the check that quotes any knob that has changed."""
    knobs = _NotedKnobs(facts[Config].values)
    _report_on(facts | {Config: replace(facts[Config], values=knobs), Drift: Drift({})})
    return knobs.read


def replay_snapshot(snapshot: Snapshot) -> tuple[Report, Facts]:
    """Raises ValueError if the facts are not what they should be."""
    catalogue()
    facts = unpack(snapshot.facts, [*PROBES, Request, RunContext])
    request: Optional[Request] = facts.get(Request)
    if not isinstance(request, Request) or not isinstance(facts.get(RunContext), RunContext):
        raise ValueError("it does not say where and how it was taken")
    facts = dict.fromkeys(PROBES, _NOT_TAKEN) | facts
    with answered_from(snapshot.expressions):
        return _report_on(facts | {Request: replace(request, mode=Mode.MANUAL)}), facts


def _report_on(facts: Facts) -> Report:
    return decide(facts, AgentReport(), RunState()).report


def _by_path(ends: dict[str, Any]) -> dict[str, str]:
    logs: dict[str, str] = {}
    for knob, end in ends.items():
        logs.update(end.by_path if isinstance(end, LogEnds) else {knob: end.reason})
    return logs


def _versions(report: Report, config: Config) -> dict[str, str]:
    versions = {
        "nodecheck": __version__,
        "Python": platform.python_version(),
        "HTCondor": report.inventory.htcondor,
        "system": config.text("OPSYSLONGNAME"),
        "kernel": os.uname().release,
        "GPU driver": report.inventory.gpu_driver,
    }
    return {name: version for name, version in versions.items() if version}
