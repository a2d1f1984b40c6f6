"""Docker, tried as condor. Nothing is downloaded, and an image is made only if asked for."""

import os
import re
import time

from nodecheck.condor.knobs import Config
from nodecheck.condor.starter_log import gist_of_dockers
from nodecheck.model.facts import Attempt, known
from nodecheck.model.probe import Target, probe
from nodecheck.model.record import Record, replace
from nodecheck.model.request import Request
from nodecheck.probes.condor.startd import Slots
from nodecheck.probes.condor.starters import Starters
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
from nodecheck.store import DOCKER_TEST
from nodecheck.system.files import new_memory_file
from nodecheck.system.mounts import mount_of
from nodecheck.system.programs import Output, find_program

_NO_RUNTIME = "runc version: N/A"  # which some working set-ups say too
_INIT_FOLDERS = ("/usr/libexec/docker", "/usr/local/libexec/docker", "/usr/lib/docker")
_HOUR = 3600
_LABEL = "nodecheck=test"  # by which the image of a test that was killed is found


class Docker(Record):
    runtime: Runtime
    answers: bool = False
    blind_volumes: list[str] = []  # the knobs that give jobs an automounted folder, frozen
    image_error: str = ""  # why it took no test image, which jobs do not need it to
    lacks_init: bool = False  # and HTCondor asks for it


class _Trial(Record):
    time: float = 0
    has_failed: bool = False


def _for_docker(slots: Attempt[Slots], who: Identities) -> Target:
    return if_advertised(slots, who, "HasDocker")


@probe(plan=_for_docker, deadline=12, imports=("tarfile",))
def try_docker(
    request: Request, config: Config, slots: Attempt[Slots], starters: Attempt[Starters]
) -> Docker:
    """Docker"""
    command = command_of(config, "DOCKER", slots)
    info = ask([*command, "info"])
    version = "".join(re.findall(r"Server Version: (.*)", info.stdout))
    runtime = runtime_that(is_advertised(slots, "HasDocker"), replace(info, stdout=version))
    if runtime.error:
        return Docker(runtime)
    program = config.text("SINGULARITY_TEST_SANDBOX") + TEST_PROGRAM
    may_try = request.settings.docker.test_image
    is_due = request.deep or (may_try and _is_in_doubt(info, known(starters, Starters([]))))
    docker = Docker(runtime, True, _blind_volumes(config), lacks_init=_lacks_init(config, info))
    if not is_due or not os.path.isfile(program):
        return docker
    trial = replace(DOCKER_TEST.load(_Trial), time=time.time())
    if (made := _import_an_image(command, program)).status:
        DOCKER_TEST.save(trial)
        return replace(docker, image_error=gist_of_dockers(made.complaint))
    runtime = after_container(runtime, _run_and_remove(config, command, made.stdout.strip()))
    DOCKER_TEST.save(replace(trial, has_failed=bool(runtime.error)))
    return replace(docker, runtime=runtime)


def _uses_init(config: Config) -> bool:
    return config.flag(config.for_starter("DOCKER_RUN_UNDER_INIT"), True)


def _lacks_init(config: Config, info: Output) -> bool:
    has_no_version = "init version: N/A" in info.stdout
    return has_no_version and _uses_init(config) and not find_program("docker-init", *_INIT_FOLDERS)


def _is_in_doubt(info: Output, starters: Starters) -> bool:
    last = DOCKER_TEST.load(_Trial)
    lost = (job.ended for job in starters.runs if job.is_docker and job.failure)
    looks_broken = _NO_RUNTIME in info.stdout and abs(time.time() - last.time) > _HOUR
    return last.has_failed or looks_broken or max(lost, default=-1) >= int(last.time)


def _import_an_image(docker: list[str], program: str) -> Output:
    """The image is our own, since HTCondor loads and removes its test image at any time."""
    import tarfile

    os.dup2(new_memory_file("image"), 0)
    with open(0, "wb", closefd=False) as stdin, tarfile.open(mode="w", fileobj=stdin) as image:
        image.add(program, TEST_PROGRAM)
    os.lseek(0, 0, os.SEEK_SET)
    return ask([*docker, "import", "--change", f"LABEL {_LABEL}", "-"])


def _run_and_remove(config: Config, docker: list[str], image: str) -> Output:
    try:
        # Jobs get Docker's default network, unless the site gives them another.
        options = ["--rm", "--pull=never"]
        if "--net" in config.text("DOCKER_EXTRA_ARGUMENTS"):
            options.append("--network=none")
        if _uses_init(config):
            options.append("--init")
        said = ask([*docker, "run", *options, image, TEST_PROGRAM])
    finally:
        ask([*docker, "rmi", "--force", image])
    ask([*docker, "image", "prune", "--force", f"--filter=label={_LABEL}", "--filter=until=10m"])
    return replace(said, stderr=gist_of_dockers(said.stderr))


def _blind_volumes(config: Config) -> list[str]:
    """Without propagation, a container never sees what autofs mounts after its start."""
    knobs = (f"DOCKER_VOLUME_DIR_{name}".upper() for name in config.words("DOCKER_MOUNT_VOLUMES"))
    return [knob for knob in knobs if _is_blind(*config.text(knob).strip('"').split(":"))]


def _is_blind(source: str, _target: str = "", options: str = "", *_: str) -> bool:
    mount = mount_of(source)
    is_a_maps_root = mount.type == "autofs" and mount.point == source.rstrip("/")
    return is_a_maps_root and "indirect" in mount.options and not re.search("shared|slave", options)
