"""What a starter's log says of each job: whether it started, how it ended, and whose fault."""

import re
from collections.abc import Container, Iterator
from typing import Optional

from nodecheck.condor.job_outcome import Blame, Failure
from nodecheck.condor.knobs import LVM_KNOB
from nodecheck.condor.logs import time_of
from nodecheck.model.record import Record
from nodecheck.model.text import one_line, without_secrets

_DOCKER_FAILED, _PULL_FAILED = "Error running docker job", "Cannot pull image"
_OF_DOCKER = f"(?:{_DOCKER_FAILED}|{_PULL_FAILED})"
_NOT_CREATED = "docker create failed; the job's hold reason says why"
GAVE_UP = (
    'ERROR "',
    "ERROR in HookPrepare",
    "ERROR in StarterHook",
    "Unable to start job",
    "Failed to start job",
    "Failed to transfer files",
    _DOCKER_FAILED,
    _PULL_FAILED,
)
_EXIT_OF = r"Process exited, pid={}, (status|signal)=(\d+)"
EXITED = _EXIT_OF.format(r"\d+")
_DOCKER_BEGINS = "About to exec docker:"
BANNER = "(CONDOR_STARTER) STARTING UP"
_SPAWNED = r"Create_Process succeeded, pid=(\d+)"
# The gahp, which ends when its guest does, stands for it.
_GUEST_RUNS = r"(?s)VMGAHP server pid=(\d+)\n.*StartJob for VM succeeded"
# A PreCmd or a PostCmd is started in the same words as the job.
_SCRIPT_BEGINS = r"About to exec (?:Pre|Post) script:"
# The time, in any format if the process id follows it, and then what STARTER_DEBUG asks for.
_HEADER = r"^(?:.{0,60}?\(pid:\d+\) |[\d/:.T+ -]* )?(?:\([^\s()]+\) )*"
# HTCondor 23.0 logs a failed transfer as a fatal error of its own.
_FATAL_TRANSFER = r'ERROR "(Failed to transfer.*)" at line .*'
_TOLD_TO_STOP = r"Got SIG(?:TERM|QUIT)|Got vacate code|(?:Hold|Remove|Shutdown\w+) all jobs"
_OUT_OF_MEMORY = "OOM killed|due to OOM|out.of.memory"
_ERROR = r"(?i)error|fail|abort|cannot|can.t|couldn.t|unable|invalid|singularity (output|support)"
# Lines that a working starter logs too, or that only repeat that something went wrong.
_NOISE = r"""(?x)
    cannot\ use\ cgroups | \.update\.ad | ToE\ tag | D_ERROR | unregister | -classad:.*skipping$
    | ^(About\ to\ exec|Using\ wrapper|IWD:|Stderr\ of|Create_Process\([^,]*\):|Output\ file:)
    | ^(Error\ file:|Failed\ to\ start|Unable\ to\ start|Failed\ to\ initialize\ (JobInfo|job\ i))
    | ^(DoDownload|File\ transfer\ failed|FILETRANSFER|ReliSock|passwd_cache|Failed\ in\ init_user)
    | ^(Non\ zero\ return\ code|Log\ last\ touched|\*\*|\(PREPARE_JOB)
    | ^Failed\ to\ convert\ DOCKER_NETWORK_NAME
"""


_DOCKERS_LAYERS = r"""(?x)
    (docker:\ )?Error\ response\ from\ daemon:\  | failed\ to\ create\ (shim\ )?task[\w ]*:\x20
    | unable\ to\ retrieve\ OCI\ runtime\ error\ \(.*?\):\  | :\ unknown\.?$
"""


# A starter logs harmless errors too. A line of this form is the one that it gave up over.
_DECISIVE = rf'Failed to transfer|Create_Process\(|ERROR in \w*Hook|ERROR "|{_OF_DOCKER}'
# After one of these it blames the procd, which has no part in it.
_NO_CGROUP = r"failing to use cgroups|^Error writing procid .* to /sys/fs/cgroup"
# Its program, folder, memory, network or image; or a registry that every node shares.
_DOCKER_JOBS_OWN = (
    r"(process|init): (exec:|chdir)|OOM|memory limit|exec format|network \S+ not found|manifest"
    r"|access denied|unauthorized|invalid reference|resolve reference .*not found"
    r"|toomanyrequests|Service Unavailable"
)
_DOCKERS_OWN = (
    r"""(?:fork/exec |exec: ['"])\S*(?:runc|docker-init|containerd-shim)"""
    r"|connect to the Docker daemon|failed to create endpoint"
)
# The first that fits decides. Only errors that a job cannot bring about are the node's.
_SIGNS = (
    (Blame.NODE, r"^Failed to transfer.*STARTER at [^;]*writing to file .*\(errno (5|30|117)\)"),
    (Blame.HOOK, r"^ERROR in HookPrepare"),
    (Blame.UNCLEAR, r"^Failed to transfer.*plugin for type"),
    (Blame.JOB, f"^{_OF_DOCKER}.*(?:{_DOCKER_JOBS_OWN})"),
    (Blame.NODE, f"^{_DOCKER_FAILED}.*(?:{_DOCKERS_OWN})"),
    (Blame.LIKELY_NODE, f"^{_OF_DOCKER}"),
    (Blame.NODE, _NO_CGROUP),
    (Blame.JOB, r"^Failed to transfer|initial working directory|\(errno=(7|12|66667\d):"),
    (Blame.JOB, r"^Failed to open '(?!/dev/null).* as standard|in the job ClassAd|job arguments"),
    (Blame.JOB, r"^Job failed to launch, potentially because of a user"),
    (Blame.ACCOUNT, r"not found in passwd file|execute USER_JOB_WRAPPER|\(errno=11:"),
    (Blame.NODE, r"^Create_Process\(.*\(errno=(1|5|23|24|28|30|66666\d):"),
    (Blame.NODE, r"^Create_Process\([^,]*/condor_pid_ns_init,|in the condor configuration"),
    (
        Blame.JOB,
        r"(?i)singularity (output|test failed).*image|(from|to) shadow|deferr|credential|encrypt",
    ),
    (Blame.NODE, r"^(?!Create_Process\().*(LVM|ProcD|couldn't (create|chown|move to)|'/dev/null')"),
    (Blame.NODE, r"^ERROR.*failed to execute PREPARE_JOB"),
)


class StarterRun(Record):
    began: float
    log: str
    slot_type: int = 0
    shadow: str = ""  # its address
    access_point: str = ""
    account: str = ""
    kind: str = "all"  # of job, as far as the log shows it
    started: bool = False
    status: Optional[int] = None  # with which it ended by itself; negative for a signal
    failure: Optional[Failure] = None  # why the starter gave up before the job began
    ended: float = 0  # 0 while the job runs, or is on its way
    is_docker: bool = False
    ran_out_of_memory: bool = False
    was_stopped: bool = False  # by HTCondor
    was_dropped: bool = False  # it ran to its end, and the starter left without saying so


def starter_runs(log: str, path: str, knobs: Container[str] = ()) -> Iterator[StarterRun]:
    """Oldest first. `knobs` are those that the site has set."""
    starts = [log.rfind("\n", 0, at.start()) + 1 for at in re.finditer(re.escape(BANNER), log)]
    for start, end in zip(starts, [*starts[1:], len(log)]):
        yield _parse_run(log[start:end], path, knobs)


class _Course(Record):
    """Of one job, in its starter's log."""

    started: bool
    end: int = -1  # an offset in the line on which the job ended, or the starter gave up
    status: Optional[int] = None
    failure: Optional[Failure] = None


def _parse_run(text: str, path: str, knobs: Container[str]) -> StarterRun:
    def first(pattern: str) -> str:
        return found[1] if (found := re.search(pattern, text, re.ASCII)) else ""

    is_docker = _DOCKER_BEGINS in text or _PULL_FAILED in text
    course = _docker_course(text, knobs) if is_docker else _plain_course(text, knobs)
    last = course.end if course.end >= 0 else text.rfind("EXITING WITH STATUS")
    # What follows an order to stop says nothing of the node.
    was_stopped = bool(re.search(_TOLD_TO_STOP, text[:last] if last >= 0 else text))
    return StarterRun(
        began=time_of(text[:100]),
        log=path,
        slot_type=int(first(r"local:slot_type_(\d{1,9})") or 0),
        shadow=first(r"Communicating with shadow (<\S{1,999}>)"),
        access_point=first(r'Submitting machine is "([\w.:-]{1,255})"'),
        account=first(r"Running job as user ([\w.@-]{1,64})\n"),
        kind="container" if is_docker else _kind_of_job(text),
        started=course.started,
        status=None if was_stopped else course.status,
        failure=None if was_stopped else course.failure,
        ended=time_of(text[text.rfind("\n", 0, last) + 1 : last]) if last >= 0 else 0,
        is_docker=is_docker,
        ran_out_of_memory=course.started and bool(re.search(_OUT_OF_MEMORY, text)),
        was_stopped=was_stopped,
        was_dropped=left_after_the_exit_hook(text),
    )


def left_after_the_exit_hook(text: str) -> bool:
    """HTCondor 25.14 does, while it sends the output. The shadow then runs the job again."""
    after = text.partition('invoked with reason: "exit"')[2]
    has_finished = re.search(f"All jobs have exited|{_TOLD_TO_STOP}", after)
    return "EXITING WITH STATUS 0" in after and not has_finished


def _plain_course(text: str, knobs: Container[str]) -> _Course:
    """The starter also starts scripts, and an sshd for condor_ssh_to_job."""
    scripts = re.finditer(f"(?s){_SCRIPT_BEGINS}.*?{_SPAWNED}", text)
    not_the_job = {script[1] for script in scripts}
    if pid := next((one for one in re.findall(_SPAWNED, text) if one not in not_the_job), ""):
        return _ended_by(re.search(_EXIT_OF.format(pid), text))
    if gahp := re.search(_GUEST_RUNS, text):
        return _ended_by(re.search(_EXIT_OF.format(gahp[1]), text))
    return _given_up(text, knobs)


def _docker_course(text: str, knobs: Container[str]) -> _Course:
    """Docker's first process only creates the container, and its second may fail to start it."""
    if (starting := re.search(r"Runn+ing: .* start -a ", text)) and _DOCKER_FAILED not in text:
        return _ended_by(re.compile(EXITED).search(text, starting.end()))
    created = re.compile(EXITED).search(text, max(0, text.find(_DOCKER_BEGINS)))
    if not starting and created and status_of(created) and _DOCKER_BEGINS in text:
        return _Course(False, created.end(), failure=Failure(Blame.UNCLEAR, _NOT_CREATED))
    return _given_up(text, knobs)


def _ended_by(exited: Optional[re.Match[str]]) -> _Course:
    return _Course(True, exited.end(), status_of(exited)) if exited else _Course(True)


def _given_up(text: str, knobs: Container[str]) -> _Course:
    if not (last_line := re.search(f"({'|'.join(GAVE_UP)}).*", text)):
        return _Course(False)
    failure = failure_in(messages_of(text[: last_line.end()]), knobs)
    return _Course(False, last_line.end(), failure=failure)


def status_of(exited: re.Match[str]) -> int:
    return int(exited[2][:9]) * (-1 if exited[1] == "signal" else 1)


def _kind_of_job(run: str) -> str:
    if "Starting a VM universe" in run:
        return "vm"
    return "container" if "via singularity" in run else "all"


def messages_of(log: str) -> list[str]:
    """An indented line goes on with the one before."""
    lines = re.split(r"\n(?!  )", re.sub(_FATAL_TRANSFER, r"\1", log))
    return [" ".join(re.sub(_HEADER, "", line[:2000]).split()) for line in lines]


def failure_in(messages: list[str], knobs: Container[str]) -> Failure:
    """Why a starter that logged these gave up."""
    errors = [line for line in messages if re.search(_ERROR, line) and not re.search(_NOISE, line)]
    culprits = [line for line in errors if re.match(_DECISIVE, line)][-1:] or errors[-3:]
    if "ProcD" in "".join(culprits):
        culprits = [line for line in errors if re.search(_NO_CGROUP, line)][:1] or culprits
    blame, culprits = _assign_blame(culprits, messages, knobs)
    hooks_own = [line for line in messages if line.startswith("(PREPARE_JOB")][-2:]
    words = re.sub(r" at line \d+ in file \S+", "", "; ".join([*hooks_own, *culprits]))
    words = re.sub(r"\(PREPARE_JOB[^)]*\): |ERROR in \S+: |: <no message>", "", words)
    words = one_line(without_secrets(gist_of_dockers(" ".join(words.split()))), 300)
    if blame is Blame.NODE and any("value from job ClassAd" in line for line in messages):
        blame = Blame.UNCLEAR  # the job chose its own hooks
    is_of_lvm = "LVM" in words and LVM_KNOB in knobs
    cgroup = re.search(r"(/sys/fs/cgroup\S*)/[^/\s]+", words)
    return Failure(
        blame,
        words or "it logged no reason",
        knob=_knob_in(words, knobs) or (LVM_KNOB if is_of_lvm else ""),
        cgroup=cgroup[1] if cgroup else "",
        lacks_a_volume=is_of_lvm and "insufficient free" in words,
    )


def gist_of_dockers(error: str) -> str:
    """Each layer of Docker puts its own words before the cause."""
    return re.sub(_DOCKERS_LAYERS, "", error)


def _assign_blame(
    errors: list[str], messages: list[str], knobs: Container[str]
) -> tuple[Blame, list[str]]:
    """With the errors that show it."""
    for blame, sign in _SIGNS:
        if telling := [line for line in errors if re.search(sign, line)]:
            return blame, telling[-1:]
    if errors and errors[-1].startswith("Create_Process("):
        wrapping = ("Using wrapper", "Running job via singularity")
        is_wrapped = any(line.startswith(wrapping) for line in messages)
        return Blame.NODE if is_wrapped else Blame.JOB, errors[-1:]
    if telling := [line for line in errors if _knob_in(line, knobs)]:
        return Blame.NODE, telling[-1:]
    return Blame.UNCLEAR, errors


def _knob_in(words: str, knobs: Container[str]) -> str:
    names = re.findall(r"\b[A-Z][A-Z0-9]*(?:_[A-Z0-9]+)+\b", words)
    return next((name for name in names if name in knobs), "")
