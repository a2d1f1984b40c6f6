"""What became of earlier canaries. These fields are stored: add, and never rename."""

import re
from collections.abc import Sequence
from enum import Enum
from typing import Optional

from nodecheck.condor.job_outcome import Blame, JobOutcome, JobRun
from nodecheck.model.record import Record, replace
from nodecheck.probes.canary.mount_tests import MountTests
from nodecheck.probes.canary.scripts import Conditions

_FILE_NAME = r"/([\w.+@-]+)(?![\w.+@/-])"
_UNUSABLE_SCRIPT = r"(?i)(syntax|indentation) ?error|unexpected EOF while looking|Create_Process\("


class WithScripts(Enum):
    """How a canary meets the site's wrapper and prepare hooks."""

    NO = "no"
    CONTAINED = "contained"
    UNCONTAINED = "uncontained"


class CanaryResult(Enum):
    RAN = "ran"
    NOT_STARTED = "not-started"  # the starter gave up
    NOT_RUN = "not-run"  # the starter began the wrapper or the container, and that ended
    NO_BASH = "no-bash"  # the script ran, and bash did not
    HUNG = "timeout"


class CanaryRun(Record, rename={"result": "fate"}):
    result: CanaryResult
    account: str = ""
    status: Optional[int] = None  # of what the starter began; negative for a signal
    words: str = ""  # of the starter, the wrapper or a hook
    knob: str = ""  # that the words name
    missing: tuple[str, ...] = ()  # files that the words name, and that do not exist
    touched: float = 0  # when a file that they name, or its folder, last changed
    stuck: int = 0  # a process that could not be ended
    with_scripts: WithScripts = WithScripts.UNCONTAINED
    why_not_contained: str = ""  # and so without the scripts
    conditions: Conditions = Conditions()  # that the scripts had
    used_the_network: bool = False  # they tried to, in vain
    met_the_containment: bool = False  # the words tell of an error that a real job would not meet
    may_be_misled: bool = False  # by the containment, about a mount

    @property
    def signature(self) -> object:
        """Whole words would differ from run to run, by a time or a temporary name."""
        return self.result, self.status, [re.sub(r"\d+", "", path) for path in self.missing]

    @property
    def is_malformed(self) -> bool:
        """A knob or a script cannot be used at all, whatever the script would have done."""
        names_a_knob = self.knob and "prepare hook" not in self.words
        return bool(names_a_knob or re.search(_UNUSABLE_SCRIPT, self.words))

    @property
    def lacks_a_program(self) -> bool:
        shell_gave_up = self.status in (126, 127) or self.result is CanaryResult.NO_BASH
        return shell_gave_up or "error while loading" in self.words.lower()

    @property
    def may_be_on_purpose(self) -> bool:
        """A wrapper or a hook stopped it or kept it waiting, and was not plainly broken."""
        is_broken = self.missing or self.lacks_a_program or self.is_malformed
        met_the_scripts = self.with_scripts is not WithScripts.NO
        return self.result is CanaryResult.HUNG or (met_the_scripts and not is_broken)

    def may_come_of(self, mount_tests: MountTests) -> bool:
        """Whether the containment's answer about a mount could lead to this failure."""
        if self.is_malformed:
            return False
        if mount_tests.asks_of_others:  # a wrong answer can lead a script anywhere
            return True
        if self.missing:
            return all(map(mount_tests.cover, self.missing))
        lacks_a_variable = re.search("unbound variable|parameter not set", self.words)
        return bool(mount_tests.not_mounted) and not (self.lacks_a_program or lacks_a_variable)

    def resembles(self, job: JobRun) -> bool:
        """Whether a real job ended as this canary did."""
        did_not_start = self.result is CanaryResult.NOT_STARTED
        if job.failure and job.failure.blame is Blame.HOOK:
            return did_not_start and _say_the_same(self.words, job.failure.words)
        if job.failure:  # a real job's starter tests its container first, and gives up there
            is_alike = did_not_start or job.kind == "container"
            is_the_hooks = "prepare hook" in self.words
            # A job that brings its program looks for one of that name in its own folder.
            lacked = {path.rpartition("/")[2] for path in self.missing}
            lacks_the_same = not lacked.isdisjoint(re.findall(_FILE_NAME, job.words))
            is_its_own = job.failure.blame is Blame.JOB and not lacks_the_same
            return is_alike and not is_the_hooks and not is_its_own
        if self.status == 0:
            return job.outcome is JobOutcome.INSTANT
        return job.outcome is JobOutcome.FAILED_QUICKLY and job.status == self.status

    def is_refuted_by(self, job: JobRun, now: float) -> bool:
        """Whether a real job got further than this canary did."""
        if self.result is CanaryResult.HUNG:  # a job that hangs in the same place seems to last
            return job.status == 0
        if self.status == 0:
            is_timed = job.started and job.seconds is not None
            return job.lasted(now) or (is_timed and job.outcome is not JobOutcome.INSTANT)
        return job.got_through(now)


class CanaryState(Record, rename={"recovered_at": "mended"}):
    """Of one route."""

    outcome: Optional[CanaryRun] = None  # of the last canary
    sent: float = 0
    passed: float = 0  # when one last ran
    failing_since: float = 0  # in this way
    overruled: bool = False  # a real job has succeeded since then
    recovered_at: float = 0  # when one last ran after a failure
    last_pass: Optional[CanaryRun] = None

    @property
    def has_met_the_scripts(self) -> bool:
        """The last canary has, and so had first run without them."""
        return self.outcome is not None and self.outcome.with_scripts is not WithScripts.NO

    @property
    def proof(self) -> Optional[CanaryRun]:
        """The last canary that ran, unless it went an easier way than the latest did."""
        if not (self.outcome and self.last_pass):
            return None
        is_as_hard = self.outcome.with_scripts in (WithScripts.NO, self.last_pass.with_scripts)
        return self.last_pass if is_as_hard else None

    def after(self, outcome: CanaryRun, sent: float, jobs: Sequence[JobRun]) -> "CanaryState":
        if outcome.result is CanaryResult.RAN:
            recovered_at = sent if self.failing_since else self.recovered_at
            return CanaryState(
                outcome, sent, passed=sent, recovered_at=recovered_at, last_pass=outcome
            )
        failed = replace(self, outcome=outcome, sent=sent)
        if not self.fails_like(outcome):
            return replace(failed, failing_since=sent, overruled=False)
        later = (job for job in jobs if job.began > self.failing_since)
        overruled = self.overruled or any(outcome.is_refuted_by(job, sent) for job in later)
        return replace(failed, overruled=overruled)

    def fails_like(self, outcome: CanaryRun) -> bool:
        return self.outcome is not None and self.outcome.signature == outcome.signature


def _say_the_same(*messages: str) -> bool:
    """The hook's names differ in length, so long words are cut at different places."""
    shorter, longer = sorted(map(_gist, messages), key=len)
    start = shorter.removesuffix(" [cut]")
    return longer == shorter or (start != shorter and longer.startswith(start))


def _gist(words: str) -> str:
    """What a hook said, without the numbers, or its name, which is another for the canary."""
    return re.sub(r"the prepare hook|PREPARE_JOB\w* \(.*?\)|\d+", "", words)
