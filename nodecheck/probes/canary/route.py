"""The ways by which a job can start on this node. A canary takes each."""

import os

from nodecheck.condor.ads import Ad
from nodecheck.condor.job_outcome import JobRun
from nodecheck.condor.knobs import Config
from nodecheck.condor.slots import first_slots, slot_types
from nodecheck.model.record import Record

MAX_SLOT_TYPES = 16


class CanaryRoute(Record):
    slot_type: int = 0
    slot: int = 1  # the first of its type
    image: str = ""  # of a container

    @property
    def key(self) -> str:
        return "container" if self.image else f"type{self.slot_type}"

    def was_taken_by(self, job: JobRun) -> bool:
        if self.image:
            return job.kind == "container"
        return job.slot_type == self.slot_type and job.kind != "vm"


def routes_of(config: Config, machine: Ad) -> tuple[list[CanaryRoute], list[int]]:
    """With the slot types past the limit that differ from all of those."""
    every = [CanaryRoute(*pair) for pair in first_slots(slot_types(config)).items()]
    ways = {_starter_knobs(config, route): route for route in reversed(every)}
    distinct = sorted(ways.values(), key=lambda route: route.slot_type)
    routes = list(dict.fromkeys([*distinct, *every]))[:MAX_SLOT_TYPES]
    if image := _test_image(config, machine):
        routes.append(CanaryRoute(routes[0].slot_type, routes[0].slot, image))
    return routes, [route.slot_type for route in distinct[MAX_SLOT_TYPES:]]


def _starter_knobs(config: Config, route: CanaryRoute) -> object:
    """The same for two slot types whose starters read the same knobs."""
    prefix = f"SLOT_TYPE_{route.slot_type}."
    own = (name for name in config.sources if name.startswith(prefix))
    knobs = frozenset((name.removeprefix(prefix), config.text(name)) for name in own)
    return config.execute_of(route.slot), knobs


def _test_image(config: Config, machine: Ad) -> str:
    """One that HTCondor ships, and that ran when the startd began."""
    images = {
        "HasSandboxImage": config.text("SINGULARITY_TEST_SANDBOX"),
        "HasSIF": f"{config.text('LIBEXEC')}/exit_37.sif",
    }
    offered = (path for flag, path in images.items() if machine.flag(flag))
    return next(filter(os.path.exists, offered), "") if machine.flag("HasSingularity") else ""
