"""`nodecheck condor-config`: makes the drop-in, and tries it before anyone relies on it."""

import os

from nodecheck import condor
from nodecheck.checks import declaration
from nodecheck.condor.dropin import EXECUTE_NODE, Role, dropin, including
from nodecheck.condor.knobs import Config
from nodecheck.gather.scheduler import gather
from nodecheck.model.facts import Facts, NoAnswer, Why
from nodecheck.model.record import Record
from nodecheck.model.request import Mode, Request
from nodecheck.model.settings import Settings
from nodecheck.probes.condor.dropin_trial import Draft, DropinTrial, HookCommand, HookTrial
from nodecheck.probes.condor.startd import Slots
from nodecheck.system.files import read_text
from nodecheck.system.permissions import barrier_to_others, writable_by_others
from nodecheck.verdict.judge import judge

_SECONDS = 20
_GATE_CHECK = "config.gate"


class CheckedDropin(Record):
    text: str
    warnings: list[str]
    refusal: str = ""  # why `text` is without the gate that was asked for


def make_dropin(command: list[str], enforce: bool, role: Role = EXECUTE_NODE) -> CheckedDropin:
    """Raises ValueError if HTCondor's configuration cannot hold nodecheck's path."""
    folder, warnings = condor.__path__[0], []
    include = including(folder)
    if unfit := _why_unfit_to_include(f"{folder}/gate.conf"):
        warnings.append(f"{unfit}, so its lines are copied in, and no upgrade will mend them.")
        include = lambda name: read_text(f"{folder}/{name}")  # noqa: E731
    text = dropin(command, enforce, include, role)
    has_a_gate = enforce and role == EXECUTE_NODE  # a schedd ignores a rule that it cannot read
    wanted = [HookTrial, DropinTrial] if has_a_gate else [HookTrial]
    facts = gather(wanted, [Request(Mode.PREFLIGHT), HookCommand(command), Draft(text)], _SECONDS)
    harm, doubts = _what_the_trial_found(facts) if has_a_gate else ("", [])
    if isinstance(trial := facts[HookTrial], HookTrial) and trial.complaint:
        warnings.append(
            f"{trial.account} cannot execute {command[0]} ({trial.complaint}). Install "
            "nodecheck and its Python where every account can read them, such as under /opt."
        )
    return CheckedDropin(dropin(command, False, include) if harm else text, warnings + doubts, harm)


def _why_unfit_to_include(path: str) -> str:
    """Whoever can write a file that root's daemons read can become root."""
    if os.geteuid() != 0:
        return ""
    if weak := writable_by_others(path):
        return f"Another account can write {weak}"
    closed = barrier_to_others(path)
    return f"Not every account may read {closed.path}" if closed else ""


def _what_the_trial_found(facts: Facts) -> tuple[str, list[str]]:
    """Why the gate must not be installed; else what would defeat it."""
    if isinstance(trial := facts[DropinTrial], NoAnswer):
        return "", [f"It was not tried against this node's configuration: {trial.reason}"]
    if trial.harm:
        return trial.harm, []
    no_startd: Facts = {
        Request: Request(),
        Config: trial.config,
        Slots: NoAnswer(Why.NOT_APPLICABLE, ""),
    }
    finding = judge(declaration(_GATE_CHECK), no_startd, Settings())[_GATE_CHECK]
    return "", [finding.summary, *finding.also] if finding.status.is_problem else []
