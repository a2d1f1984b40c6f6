"""The report as ClassAd attributes: the same names on every run."""

import re
from collections.abc import Iterable, Mapping
from typing import Union

from nodecheck import __version__
from nodecheck.condor.dropin import DISK_LIMIT
from nodecheck.condor.job_classes import REFUSED_AS, refusal
from nodecheck.condor.verdict_ad import LINE_BREAK, episode_as_text
from nodecheck.model.closure import Closure
from nodecheck.model.declared import Scalar
from nodecheck.model.finding import Status, ok
from nodecheck.model.inventory import digest
from nodecheck.model.kinds import JOB_KINDS
from nodecheck.model.maintenance import Notice
from nodecheck.model.record import Record
from nodecheck.model.report import NODE_AREAS, Report, Verdict
from nodecheck.model.run_state import validity
from nodecheck.model.text import one_line


class Expression(Record):
    text: str


Value = Union[Scalar, Expression, tuple[int, ...], None]  # a tuple has one for each slot

SITE_PREFIX = "NodeCheckSite_"  # no name of ours or of HTCondor's begins so
# The startd may cut an ad that is over 8 KiB.
_MAX_AD, _MAX_REASON, _MAX_SUBJECTS, _MAX_LIST = 8100, 400, 300, 1300
_MAX_PLACES = 2048  # characters, enough for 1,024 slots
_MOST_CARDS, _MAX_GATED, _MAX_VALUE = 16, 600, 100
_MOST_OTHERS, _MAX_OTHER, _MOST_PAST, _MAX_PAST = 4, 280, 7, 180
_DISPENSABLE = """
    Configuration Past OtherReasons LastFailureReason SilencedWhy Flapping SilencedUntil Warned
    Unknown
"""
_GPU_SWITCH = JOB_KINDS["gpu"].switch


def for_the_startd(verdict: Verdict) -> str:
    """As a cron job's output. Its last line says whether the collector must be told at once."""
    state = verdict.state
    ad = as_ad(attributes(verdict.report, state.period, state.node_is_healthy))
    return ad + ("- update:true\n" if verdict.is_news else "-\n")


def for_the_collector(report: Report, name: str) -> str:
    """The agent's own ad, which outlives the startd."""
    identity: dict[str, Value] = {"MyType": "NodeCheck", "Name": name, "Machine": name}
    extras = {"ClassAdLifetime": validity(), "DetectedCpus": report.measurements.cpus}
    return as_ad({**identity, **extras, **attributes(report), _GPU_SWITCH: report.accepts("gpu")})


def attributes(report: Report, period: int = 0, node_is_healthy: bool = False) -> dict[str, Value]:
    reason = one_line(report.reason, _MAX_REASON)
    problems = report.problems.items()
    worst_id, worst = next(iter(problems), ("", ok("")))
    measured, out = report.measurements, report.gpus.out[:_MOST_CARDS]
    closures = _in_the_order_of_the_problems(report)
    blocked = {one.blocked_kind for one in closures}
    refused = {name: test for name, test in report.classes.items() if name in blocked}
    closed = report.maintenance.closed
    blockers = dict.fromkeys(f"{c.check}:{c.scope.kind}" for c in closures if c.blocked_kind)
    values: dict[str, Value] = {
        "NodeCheckHealthy": report.status is not Status.FAIL,
        "NodeCheckStatus": report.status.value,
        "NodeCheckReason": reason,
        "NodeCheckRemedy": _remedy(worst.remedy),
        "NodeCheckCode": f"{worst_id}:{worst.code}" if worst_id else "",
        "NodeCheckSubjects": _joined(worst.subjects, _MAX_SUBJECTS),
        "NodeCheckSince": worst.since,
        "NodeCheckOtherReasons": _other_reasons(report),
        "NodeCheckFailed": _joined(report.ids(Status.FAIL)),
        "NodeCheckWarned": _joined(report.ids(Status.WARN)),
        "NodeCheckUnknown": _joined(report.ids(Status.UNKNOWN)),
        **{f"NodeCheck{area.title()}Status": report.area_status(area).value for area in NODE_AREAS},
        **{kind.switch: _switch(report, name) for name, kind in JOB_KINDS.items()},
        REFUSED_AS: Expression(refusal(refused)) if refused else "",
        "NodeCheckAwaitsTrial": _awaits_a_trial(report),
        "NodeCheckBlockedBy": _joined(blockers),
        "NodeCheckEnforced": measured.gate_enforced,
        "NodeCheckTime": report.time,
        "NodeCheckValidUntil": report.time + validity(period),
        "NodeCheckGpusUsable": measured.gpus_usable,
        "NodeCheckGpusOut": _joined(one.scope.card for one in out),
        "NodeCheckGpusOutWhy": _joined(f"{card.check}:{card.code}" for card in out),
        "NodeCheckGpusOutSince": _joined(str(card.since) for card in out),
        "NodeCheckMemoryMiB": measured.memory_mib,
        "NodeCheckDiskFreeKiB": measured.execute_free_kib,
        DISK_LIMIT: max((one.scope.disk_limits_kib for one in closures), default=()) or 0,
        "NodeCheckVersion": __version__,
        **_of_maintenance(report),
        **_of_the_past(report),
        "NodeCheckModel": one_line(report.inventory.model, _MAX_VALUE),
        "NodeCheckGpuDriver": one_line(report.inventory.gpu_driver, _MAX_VALUE),
        "NodeCheckConfiguration": _configuration(report.inventory.configuration),
    }
    for name, value in report.published.items():
        values[SITE_PREFIX + name] = (
            one_line(value, _MAX_VALUE) if isinstance(value, str) else value
        )
    if node_is_healthy:
        values["NODE_IS_HEALTHY"] = _switch(report, "all")
        why = f"closed {closed.words}" if closed else reason
        values["NODE_STATUS"] = "All_OK" if report.accepts("all") else why
    return _fitted(values)


def _switch(report: Report, kind: str) -> Value:
    """An expression, where it depends on the job's owner or on the slot's cards."""
    tests = []
    if owners := report.owners_let_in(kind):
        tests.append(f"stringListMember(TARGET.Owner, {_literal(','.join(owners))}) =?= true")
    elif not report.accepts(kind):
        return False
    if kind == "gpu" and report.gpus.gated:
        if not (has_good_cards := _holds_none_of(report.gpus.gated)):
            return False
        tests.append(has_good_cards)
    return Expression(" && ".join(tests)) if tests else True


def _other_reasons(report: Report) -> str:
    others = list(report.problems.items())[1 : 1 + _MOST_OTHERS]
    lines = (f"{id_},{one.code},{one.status.value},{one.summary}" for id_, one in others)
    return _lines(lines, _MAX_OTHER)


def _lines(lines: Iterable[str], longest: int) -> str:
    return LINE_BREAK.join(one_line(re.sub(";+", ";", line), longest) for line in lines)


def _in_the_order_of_the_problems(report: Report) -> list[Closure]:
    places = {check_id: place for place, check_id in enumerate(report.problems)}
    return sorted(report.closures, key=lambda one: places.get(one.check, -1))


def _awaits_a_trial(report: Report) -> Value:
    """True for a job that must wait, since another has been let in to try the node."""
    on_trial = {one.scope.kind for one in report.closures if one.is_on_trial}
    kinds = [kind for kind in JOB_KINDS if kind in on_trial]
    if not kinds or not (cpus := report.trial_cpus):
        return False
    is_spared = " && ".join(f"({JOB_KINDS[kind].excludes})" for kind in kinds)
    return Expression(f"!({is_spared}) && MY.DynamicSlot =!= true && MY.Cpus < {_literal(cpus)}")


def _of_maintenance(report: Report) -> dict[str, Value]:
    closed = report.closed_for_maintenance or Notice("", "", 0)
    silenced = report.maintenance.silenced
    reasons = (one_line(f"{one.by}: {one.reason}", _MAX_VALUE) for one in silenced.values())
    return {
        "NodeCheckMaintenance": closed.reason,
        "NodeCheckMaintenanceBy": closed.by,
        "NodeCheckMaintenanceSince": closed.since,
        "NodeCheckMaintenanceUntil": closed.until,
        "NodeCheckMaintenanceAllows": _joined(closed.allows),
        "NodeCheckSilenced": _joined(silenced),
        "NodeCheckSilencedUntil": _joined(str(one.until) for one in silenced.values()),
        "NodeCheckSilencedWhy": LINE_BREAK.join(words.replace(";;", ";") for words in reasons),
        "NodeCheckTurnedOff": _joined(report.turned_off),
    }


def _of_the_past(report: Report) -> dict[str, Value]:
    last = report.last_failure
    return {
        "NodeCheckLastFailure": f"{last.check}:{last.code}" if last else "",
        "NodeCheckLastFailureReason": last.summary if last else "",
        "NodeCheckLastFailureTime": last.start if last else 0,
        "NodeCheckLastFailureEnd": last.until if last else 0,
        "NodeCheckPast": _lines(map(episode_as_text, report.past[-_MOST_PAST:]), _MAX_PAST),
        "NodeCheckFlapping": _joined(f"{id_}:{times}" for id_, times in report.flapping.items()),
    }


def _configuration(digests: Mapping[str, str]) -> str:
    """The files that do not fit stand as one."""
    items = [f"{re.sub(r'[,:]', '_', name)}:{said}" for name, said in digests.items()]
    fitting = _joined(items, _MAX_GATED)
    rest = ",".join(items).removeprefix(fitting)
    return f"{fitting},other files:{digest(rest)}".lstrip(",") if rest else fitting


def _fitted(values: dict[str, Value]) -> dict[str, Value]:
    """Where very much is wrong at once, what matters least is left empty."""
    for name in _DISPENSABLE.split():
        if len(as_ad(values)) < _MAX_AD:
            break
        values[f"NodeCheck{name}"] = ""
    return values


def _holds_none_of(gpu_ids: Iterable[str]) -> str:
    """For each slot to work out for itself. Empty if an ad cannot hold the ids exactly."""
    ids = ",".join(gpu_ids)
    if len(ids) > _MAX_GATED or _literal(ids) != f'"{ids}"':
        return ""
    return f'!stringListsIntersect(MY.AssignedGPUs ?: "", "{ids}")'


def _remedy(remedy: str) -> str:
    """Commands that an ad cannot hold exactly are left out, not mangled."""
    lines = remedy.split("\n")
    commands = "".join(line for line in lines if not line.startswith("#"))
    if len(remedy) <= _MAX_REASON and ";;" not in remedy and _literal(commands) == f'"{commands}"':
        return LINE_BREAK.join(lines)
    note = lines[0] if lines[0].startswith("#") else ""
    rest = "# For the commands, run nodecheck on the node" if commands else ""
    note = one_line(note.replace(";;", ";"), _MAX_REASON - len(LINE_BREAK + rest))
    return LINE_BREAK.join(filter(None, (note, rest)))


def _joined(items: Iterable[str], limit: int = _MAX_LIST) -> str:
    text = ",".join(items)
    return text if len(text) <= limit else text[:limit].rpartition(",")[0]


def as_ad(values: dict[str, Value]) -> str:
    return "".join(f"{name} = {_literal(value)}\n" for name, value in values.items())


def _by_slot(numbers: tuple[int, ...]) -> str:
    """Slots share a few numbers, so each slot's place among those takes far less room."""
    distinct = list(dict.fromkeys(numbers))
    if len(distinct) == 1:
        return str(distinct[0])
    places = _joined((str(distinct.index(one)) for one in numbers), _MAX_PLACES)
    return f"{{{_joined(map(str, distinct))}}}[{{{places}}}[SlotID - 1]]"


def _literal(value: Value) -> str:
    if isinstance(value, Expression):
        return value.text
    if isinstance(value, tuple):
        return _by_slot(value)
    if not isinstance(value, str):
        return "undefined" if value is None else str(value).lower()
    # Old and new ClassAd syntax disagree about escapes, so a string holds nothing that needs one.
    plain = one_line(value, _MAX_LIST).encode("ascii", "replace").decode()
    return '"' + plain.replace("\\", "/").replace('"', "'") + '"'
