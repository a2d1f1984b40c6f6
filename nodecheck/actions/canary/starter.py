"""Has the node's starter run one canary, and leaves nothing of it behind."""

import os
import pwd
import signal
import time
from contextlib import suppress

from nodecheck.actions.canary.job import PROOF_STATUS, CanaryJob
from nodecheck.actions.canary.result import outcome_of
from nodecheck.condor.hosts import own_name
from nodecheck.condor.start_path import STARTER
from nodecheck.model.facts import Unavailable
from nodecheck.model.record import replace
from nodecheck.probes.canary.state import CanaryResult, CanaryRun, WithScripts
from nodecheck.probes.condor.tools import environment_of_tools
from nodecheck.system.accounts import group_with_id
from nodecheck.system.containment import contained_command, read_contained
from nodecheck.system.mounts import is_automounted
from nodecheck.system.overlay import View
from nodecheck.system.process_tree import ProcessTree
from nodecheck.system.programs import Output, require_not_killed

# With these, the starter would take itself for a child of the startd.
_DAEMONS_OWN = ("CONDOR_INHERIT", "CONDOR_PRIVATE_INHERIT", "CONDOR_PARENT_ID", "CONDOR_PROCD")
_AUTOMOUNT_SECONDS = 2


def run_canary(job: CanaryJob, end: float) -> CanaryRun:
    """Raises CannotContain."""
    outcome = _run(job, end, PROOF_STATUS if job.route.image else 0)
    has_failed = outcome.result not in (CanaryResult.RAN, CanaryResult.HUNG)
    if has_failed and job.with_scripts is not WithScripts.NO:
        # A wrapper may send the job's output elsewhere, so this time its exit status is proof too.
        second = _run(job, end, PROOF_STATUS)
        outcome = second if second.result is CanaryResult.RAN else outcome
    return replace(outcome, with_scripts=job.with_scripts, conditions=job.scripts.conditions)


def _run(job: CanaryJob, end: float, status: int) -> CanaryRun:
    command, status_proves = [job.config.text(STARTER), *job.options], status == PROOF_STATUS
    if job.with_scripts is not WithScripts.CONTAINED:
        said, in_time, stuck = _start(command, job, end, status)
        require_not_killed("the test job's starter", said.status)
        return replace(outcome_of(job, said, in_time, status_proves), stuck=stuck)
    _wake_automounts(job.scripts.paths)
    command = contained_command(command, _view_for(job))
    said, in_time, stuck = _start(command, job, end, status)
    if said.status < 0:
        require_not_killed("the test job's starter", said.status)
    contained = read_contained(said)
    outcome = outcome_of(job, contained.said, in_time, status_proves)
    # In the hook, the starter has the job's account, so a wrapper can kill it.
    if said.status - 128 in (signal.SIGKILL, signal.SIGTERM):
        outcome = replace(outcome, met_the_containment=True)
    return replace(outcome, stuck=stuck, used_the_network=contained.used_the_network)


def _start(command: list[str], job: CanaryJob, end: float, status: int) -> tuple[Output, bool, int]:
    """What it printed, whether it ended in time, and a process that would not end."""
    inherited = {k: v for k, v in os.environ.items() if not k.startswith(_DAEMONS_OWN)}
    family = ProcessTree()
    with environment_of_tools(job.config) as bypass:
        environment = {**inherited, **bypass, **job.environment(status)}
        try:
            said, in_time = family.run(command, environment, job.ad, end - time.monotonic())
        except BlockingIOError as error:
            raise Unavailable(f"could not start the test job: {error.strerror}") from None
        except OSError as error:
            said, in_time = Output(127, "", f"{command[0]}: {error.strerror}"), True
        finally:
            stuck = family.end()
            _remove_its_folder(job, family.first)
    return said, in_time, stuck


def _remove_its_folder(job: CanaryJob, starter: int) -> None:
    """A starter that was killed, or that crashed, leaves it."""
    import shutil

    if starter and job.with_scripts is not WithScripts.CONTAINED:
        shutil.rmtree(f"{job.execute}/dir_{starter}", ignore_errors=True)


def _view_for(job: CanaryJob) -> View:
    """Name services are out of its reach, so it finds what it needs of them in files."""
    names = dict.fromkeys((own_name(job.config), os.uname().nodename))
    files = {"/etc/hosts": f"127.0.0.1 {' '.join(names)}\n", "/etc/passwd": ""}
    paths = ["/var/tmp", *job.scripts.paths]
    for name in ("condor", job.owner):
        with suppress(KeyError):
            entry = pwd.getpwnam(name)
            files["/etc/passwd"] += ":".join(map(str, entry)) + "\n"
            paths.append(entry.pw_dir)
    if group := group_with_id(job.account.gid):
        files["/etc/group"] = f"{group.gr_name}:x:{group.gr_gid}:\n"
    execute = os.path.realpath(job.execute)
    return View(job.account, execute, tuple(paths), files, job.scripts.mount_tests.not_mounted)


def _wake_automounts(paths: tuple[str, ...]) -> None:
    """A job's script would, and a contained one sees no mount that comes later."""
    import threading

    def visit(path: str) -> None:
        with suppress(OSError):
            os.stat(f"{path}/.")

    give_up = time.monotonic() + _AUTOMOUNT_SECONDS
    automounted = filter(is_automounted, paths)
    visits = [threading.Thread(target=visit, args=[path], daemon=True) for path in automounted]
    for one in visits:
        one.start()
    for one in visits:
        one.join(max(0, give_up - time.monotonic()))
