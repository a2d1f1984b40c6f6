"""What not every HTCondor since 23.0 has, and the first release with each."""

from enum import Enum


class Feature(Enum):
    HOOK_ARGUMENTS = "23.2", "arguments for a job's prepare hook"
    GPU_DETECTION = "23.5", "the detection of GPUs by default"
    LVM_KNOBS = "23.5", "the LVM_ knobs, and volumes that are not thin"
    FIXED_EXECUTE = "23.7", "dynamic slots that keep the EXECUTE with which the startd began"
    VACATE_REASONS = "23.8", "the record of why a job left a node"
    BROKEN_SLOTS = "24.2", "a startd that leaves out a slot that does not fit"
    STRICT_EXECUTE = "24.4", "a startd that insists on EXECUTE's owner, and sets no mode"
    HEALTH_EXPRESSIONS = "25.10", "STARTD_HEALTH_EXPRS"
    PROMPT_UPDATES = "25.10", "an update of every slot when a cron job asks for one"

    def __init__(self, release: str, words: str) -> None:
        self.version = tuple(map(int, release.split(".")))
        self.absence = f"HTCondor before {release} lacks {words}"
