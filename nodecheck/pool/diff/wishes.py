"""What the probe's job asks for: by the options, and by the job that it is to be like."""

import os
import re
from fnmatch import fnmatchcase
from typing import Optional

from nodecheck.condor.ads import Ad
from nodecheck.condor.jobs import id_of
from nodecheck.model.record import Record
from nodecheck.pool.diff.errand import LEAST_DISK_KIB, SECRET_NAMES
from nodecheck.pool.trial import TryOptions
from nodecheck.system.accounts import account_named

_REQUESTS = {"cpus": "RequestCpus", "memory": "RequestMemory", "gpus": "RequestGPUs"}
_IMAGES = ("container_image", "docker_image", "MY.SingularityImage")


class Wishes(Record):
    commands: dict[str, str]  # for a submit file
    like: Optional[Ad] = None
    notes: tuple[str, ...] = ()

    @property
    def options(self) -> TryOptions:
        """Which say what a node must have."""
        image = "".join(self.commands.get(name, "") for name in _IMAGES)
        return TryOptions("request_gpus" in self.commands, image)


def wishes_of(options: TryOptions, like: Optional[Ad]) -> Wishes:
    if not like:
        return Wishes(options.commands)
    taken, notes = _requests_of(like), []
    owner = like.text("OsUser") or like.text("Owner")
    if getattr(account_named(owner), "uid", None) == os.geteuid():
        taken["environment"] = _environment_of(like)
        taken |= {} if options.image else _container_of(like)
    else:
        notes.append(
            f"Only the requests of job {id_of(like)} were taken: with its container or "
            f"environment, the code of {owner} would run as you. For those, run this as {owner}"
        )
    commands = options.commands | {name: _literally(value) for name, value in taken.items()}
    return Wishes(commands, like, tuple(notes))


def _requests_of(job: Ad) -> dict[str, str]:
    """Where a request is a formula, it takes what the job was last given."""
    commands = {}
    for name, attribute in _REQUESTS.items():
        if amount := job.number(attribute) or job.number(f"{name}Provisioned"):
            commands[f"request_{name}"] = f"{amount:.0f}"
    commands["request_disk"] = f"{max(job.number('RequestDisk') or 0, LEAST_DISK_KIB):.0f}"
    if job.has("RequireGPUs") and "request_gpus" in commands:
        commands["require_gpus"] = job.expression("RequireGPUs")
    return commands


def _environment_of(job: Ad) -> str:
    """Secrets would be the same on every node, so they are left out."""
    settings = re.findall(r"(?:[^\s']|'[^']*')+", job.text("Environment"))
    return '"' + " ".join(filter(_may_be_passed_on, settings)).replace('"', '""') + '"'


def _may_be_passed_on(setting: str) -> bool:
    name = setting.partition("=")[0].replace("'", "")
    return setting.isprintable() and not any(fnmatchcase(name, one) for one in SECRET_NAMES)


def _container_of(job: Ad) -> dict[str, str]:
    if image := job.text("ContainerImage"):
        inputs = (one.strip() for one in job.text("TransferInput").split(","))
        sent = next((one for one in inputs if one.rpartition("/")[2] == image), "")
        is_relative = sent and not re.match(r"/|\w+://", sent)
        source = f"{job.text('Iwd')}/{sent}" if is_relative else sent or image
        return {"container_image": source, "transfer_container": str(bool(sent))}
    if job.text("DockerImage"):
        return {"universe": "docker", "docker_image": job.text("DockerImage")}
    is_in_one = job.has("SingularityImage")
    return {"MY.SingularityImage": job.expression("SingularityImage")} if is_in_one else {}


def _literally(value: str) -> str:
    """So that condor_submit expands no macro in it, and it stays on its line."""
    return re.sub(r"[\r\n]|\\+\s*$", " ", value).replace("$", "$(DOLLAR)")
