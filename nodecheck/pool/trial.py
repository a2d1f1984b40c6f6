"""The job that `nodecheck try` sends, and what its log and output say of a host. No I/O."""

import re
from typing import Optional

from nodecheck.condor import events
from nodecheck.condor.events import Event
from nodecheck.model.finding import Status
from nodecheck.model.kinds import JOB_KINDS, JobKind
from nodecheck.model.record import Record, replace
from nodecheck.model.text import advice, ending, last_words, one_line
from nodecheck.pool.cause import Answer
from nodecheck.pool.causes import causes_of
from nodecheck.pool.job_story import advice_to_look_on, said
from nodecheck.pool.nodes import Node

SCRIPT_NAME, LOG_NAME = "nodecheck-try", "log"
SCRIPT = """\
#!/bin/sh
[ ! -x /bin/bash ] || /bin/bash -c : || exit
account=$(command -p id -un 2>/dev/null) || account=$(command -p id -u)
echo "nodecheck-try account=$account gpus=$CUDA_VISIBLE_DEVICES"
"""
_DESCRIPTION = """\
executable = {script}
initialdir = {folder}
log = {log}
output = $(Process).out
error = $(Process).err
should_transfer_files = yes
transfer_executable = true
when_to_transfer_output = on_exit
transfer_output_files = ""
request_memory = 256
request_disk = 1M
priority = 1000
batch_name = nodecheck-try
MY.NodeCheckTry = true
periodic_remove = time() - QDate > {lifetime}
requirements = TARGET.Machine == "$(host)"
{options}
queue host from (
{hosts}
)
"""


class TryOptions(Record):
    gpu: bool = False
    image: str = ""

    @property
    def kinds(self) -> list[JobKind]:
        asked = {"gpu": self.gpu, "container": self.image}
        return [JOB_KINDS[name] for name in asked if asked[name]]

    @property
    def needs(self) -> str:
        """As a constraint on slots."""
        return " && ".join(kind.equipment for kind in self.kinds)

    @property
    def commands(self) -> dict[str, str]:
        """For a submit file."""
        commands = {"request_gpus": "1"} if self.gpu else {}
        if self.image:
            commands |= {"container_image": self.image, "transfer_container": "false"}
        return commands


class Errand(Record):
    """A small job, of which each host gets one."""

    script: str
    commands: dict[str, str]  # for a submit file; they overrule the usual ones


def description(folder: str, hosts: list[str], errand: Errand, seconds: float) -> str:
    """For condor_submit. The jobs remove themselves, should this program be killed."""
    lines = (f"{name} = {value}" for name, value in errand.commands.items())
    return _DESCRIPTION.format(
        script=f"{folder}/{SCRIPT_NAME}",
        folder=folder,
        log=LOG_NAME,
        lifetime=int(seconds) + 30,
        options="\n".join(lines),
        hosts="\n".join(hosts),
    )


class Visit(Record):
    """What came back of a host's job."""

    host: str
    job: str
    log: list[Event]
    output: str = ""
    errors: str = ""
    why_idle: Optional[Answer] = None  # if it never left the queue


class TryResult(Record):
    host: str
    answer: Answer
    account: str = ""  # that the job ran as


def not_sent(node: Node, options: TryOptions) -> TryResult:
    kinds = " and ".join(kind.words for kind in options.kinds)
    lack = "the collector has no slot of a host of that name"
    if node.listed and kinds:
        lack = f"it has no slot for {kinds} jobs"
    summary = f"no job was sent, since {lack}"
    faults = [cause for cause in causes_of([node]) if cause.status.is_problem and node.verdict]
    remedy = advice("There, run", "nodecheck")
    return TryResult(node.name, Answer(Status.FAIL, summary, remedy, faults))


def is_over(log: list[Event]) -> bool:
    stops = (events.ENDED, events.HELD, events.REMOVED)
    return any(event.code in stops for event in log) or bool(events.lost_runs(log))


def has_reached_a_node(log: list[Event]) -> bool:
    return any(event.host for event in log)


def result_of(visit: Visit, options: TryOptions) -> TryResult:
    """Only the job's own output proves that it ran."""
    if ran := re.search(r"nodecheck-try account=(\S*) gpus=(.*)", visit.output):
        account = one_line(ran[1], 64)
        return TryResult(visit.host, _ran(account, one_line(ran[2], 200), options), account)
    return TryResult(visit.host, why_it_did_not_run(visit))


def why_it_did_not_run(visit: Visit, has_begun: bool = False) -> Answer:
    if visit.why_idle:
        return _stayed_idle(visit.why_idle)
    words = last_words(visit.errors) or last_words(visit.output)
    status, summary = _stopped(visit.log, words, "ended" if has_begun else "ran")
    if not has_reached_a_node(visit.log):
        return Answer(Status.UNKNOWN, f"before it left this access point, {summary}")
    return Answer(status, summary, advice_to_look_on(visit.host))


def _stayed_idle(why: Answer) -> Answer:
    if why.status is Status.FAIL:
        return replace(why, summary=f"the job stayed idle: {why.summary}")
    when = "stayed idle" if why.stays_idle else "was still idle when time ran out"
    return Answer(Status.UNKNOWN, f"the job {when}: {why.summary}", causes=why.causes)


def _ran(account: str, gpus: str, options: TryOptions) -> Answer:
    summary = f"the job ran as {account or 'an account with no name'}"
    if options.image:
        summary += f", in {options.image}"
    if options.gpu and not gpus:
        return Answer(Status.WARN, f"{summary}, and CUDA_VISIBLE_DEVICES named no GPU")
    if options.gpu:
        summary += f", with the GPU {gpus}"
    if account == "nobody":
        summary += ". If jobs should run as their owners, check UID_DOMAIN there"
    return Answer(Status.OK, summary)


def _stopped(log: list[Event], words: str, verb: str) -> tuple[Status, str]:
    def last(code: int) -> Optional[Event]:
        return next((event for event in reversed(log) if event.code == code), None)

    if end := last(events.ENDED):
        how = ending(end.status or 0)
        return Status.FAIL, f"the job ended before its script {verb} ({how}){said(words)}"
    if hold := last(events.HELD):
        return Status.FAIL, f"the job was held{said(hold.words)}"
    if lost_runs := events.lost_runs(log):
        return Status.FAIL, f"the job was thrown back by the node{said(lost_runs[-1].words)}"
    if removal := last(events.REMOVED):
        return Status.UNKNOWN, f"the job was removed{said(removal.words)}"
    stage = "started" if last(events.EXECUTING) else "reached the node"
    return Status.UNKNOWN, f"the job {stage}, and had not ended when time ran out"
