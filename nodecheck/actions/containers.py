"""Apptainer and user namespaces, tried as condor, as the startd tried them."""

import os
import re
import sys

from nodecheck.actions.canary.send import SentCanary
from nodecheck.condor.knobs import Config, as_boolean
from nodecheck.model.facts import Attempt, Each, NotApplicable, answered
from nodecheck.model.probe import Target, probe
from nodecheck.model.record import Record
from nodecheck.model.request import Request
from nodecheck.probes.condor.startd import Slots
from nodecheck.probes.host.accounts import Identities
from nodecheck.probes.host.runtimes import (
    TEST_PROGRAM,
    Runtime,
    after_container,
    ask,
    command_of,
    if_advertised,
    is_advertised,
    runtime_that,
)
from nodecheck.system.temp_home import temp_home

_CLONE_NEWUSER = 0x10000000
_IMAGE_OUTSIDE_DOCKER = re.compile(r'"(?!docker:)[^"]+"')


class Apptainer(Record):
    runtime: Runtime


class UserNamespaces(Record):
    error: str = ""


def all_jobs_are_contained(config: Config) -> bool:
    """In Apptainer."""
    # An image from a registry goes to Docker where there is one, so it tells nothing of Apptainer.
    has_image = _IMAGE_OUTSIDE_DOCKER.fullmatch(config.text("DEFAULT_CONTAINER_IMAGE"))
    by_default = has_image and _is_true(config, "USE_DEFAULT_CONTAINER")
    return _is_true(config, "SINGULARITY_JOB") or bool(by_default)


def _is_true(config: Config, knob: str) -> bool:
    """Whatever the job."""
    return config.text(config.for_starter(knob)).lower() in ("true", "1")


def _for_apptainer(config: Config, slots: Attempt[Slots], who: Identities) -> Target:
    if all_jobs_are_contained(config):
        return who.target()
    return if_advertised(slots, who, "HasSingularity")


def _for_namespaces(slots: Slots, who: Identities) -> Target:
    if not is_advertised(slots, "HasUserNamespaces", "SingularityUserNamespaces"):
        raise NotApplicable("user namespaces are not advertised")
    return who.target()


@probe(plan=_for_apptainer, deadline=12, imports=("tempfile",))
def try_apptainer(
    request: Request, config: Config, slots: Attempt[Slots], canaries: Attempt[Each[SentCanary]]
) -> Apptainer:
    """Apptainer"""
    command = command_of(config, "SINGULARITY", slots, needed=all_jobs_are_contained(config))
    said = ask([*command, "--version"])
    runtime = runtime_that(is_advertised(slots, "HasSingularity"), said)
    # A site may allow only one kind of image, and HTCondor is content with either.
    images = (config.text("SINGULARITY_TEST_SANDBOX"), f"{config.text('LIBEXEC')}/exit_37.sif")
    canary = answered(canaries).get("container")
    is_in_doubt = request.deep or (canary and canary.state.failing_since)
    if runtime.error or not is_in_doubt:
        return Apptainer(runtime)
    for image in filter(os.path.exists, images):
        with temp_home():
            said = ask([*command, "exec", *_isolation(config, slots), image, TEST_PROGRAM])
        if (runtime := after_container(runtime, said)).started_container:
            break
    return Apptainer(runtime)


def _isolation(config: Config, slots: Attempt[Slots]) -> list[str]:
    """What HTCondor asks for. With no startd to go by, the least that it would settle for."""
    wants_pids = as_boolean(config.text(config.for_starter("SINGULARITY_USE_PID_NAMESPACES")))
    if wants_pids is None:
        wants_pids = is_advertised(slots, "HasPidNamespaces")
    return ["--no-home", "-C"] if wants_pids else ["--no-home", "--contain", "--ipc", "--cleanenv"]


@probe(plan=_for_namespaces, imports=() if sys.version_info >= (3, 12) else ("ctypes",))
def try_user_namespace() -> UserNamespaces:
    """a new user namespace"""
    try:
        _unshare(_CLONE_NEWUSER)
    except OSError as error:
        return UserNamespaces(error.strerror or "")
    return UserNamespaces()


def _unshare(flags: int) -> None:
    if sys.version_info >= (3, 12):
        os.unshare(flags)
    else:
        import ctypes

        if ctypes.CDLL(None, use_errno=True).unshare(flags):
            raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
