"""How HTCondor names and finds GPUs."""

import re
from collections.abc import Iterable

from nodecheck.condor.features import Feature
from nodecheck.condor.knobs import Config

OFFLINE_KNOB = "OFFLINE_MACHINE_RESOURCE_GPUs"
INVENTORY_KNOB = "MACHINE_RESOURCE_INVENTORY_GPUs"
LISTED_KNOB = "MACHINE_RESOURCE_GPUs"
DETECT_KNOB = "STARTD_DETECT_GPUS"


def split_ids(text: str) -> list[str]:
    return re.findall(r'[^\s,"]+', text)


def is_uuid(gpu_id: str) -> bool:
    """As opposed to an index, such as CUDA0 or OCL0, or a name that the site made up."""
    return bool(re.match(r"(GPU|MIG)-[0-9A-Za-z]{8}", gpu_id))


def is_among(gpu_id: str, others: Iterable[str]) -> bool:
    """HTCondor shortens a card's UUID to its first eight digits, unless told not to."""
    return any(_is_same_card(gpu_id.lower(), other.lower()) for other in others)


def _is_same_card(one: str, other: str) -> bool:
    return one == other or one.startswith(f"{other}-") or other.startswith(f"{one}-")


def short_id(uuid: str) -> str:
    return uuid[:12] if uuid.startswith("GPU-") else uuid


def discovery_command(config: Config) -> list[str]:
    """What the startd runs to find GPUs; empty if it runs nothing."""
    if config.text(LISTED_KNOB):
        return []
    if inventory := config.text(INVENTORY_KNOB):
        return inventory.split()
    arguments = _detection_arguments(config)
    if arguments.lower() in ("", "false", "0") or is_detection_rejected(config):
        return []
    return [f"{config.text('LIBEXEC')}/condor_gpu_discovery", *arguments.split()]


def is_detection_rejected(config: Config) -> bool:
    """The knob holds the tool's arguments. Given a yes, the startd logs it and seeks no GPU."""
    is_read = not (config.text(LISTED_KNOB) or config.text(INVENTORY_KNOB))
    return is_read and _detection_arguments(config).lower() in ("true", "1")


def _detection_arguments(config: Config) -> str:
    return "" if config.lacks(Feature.GPU_DETECTION) else config.text(DETECT_KNOB)


def discovered_ids(output: str) -> list[str]:
    """With repeats. When there are none, the tool prints the number 0 instead of a string."""
    found = re.search(r'^DetectedGPUs\s*=\s*"(.*)"', output, re.MULTILINE)
    return split_ids(found[1]) if found else []
