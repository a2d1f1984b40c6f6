"""Slots that do not fit stop an older startd, and are left out by a newer one."""

from nodecheck.model.finding import TOO_FEW_GPUS


def shortage(of_gpus: bool) -> tuple[str, str]:
    """The code and the words for what slots that do not fit ask for."""
    if of_gpus:
        return TOO_FEW_GPUS, "GPUs that discovery did not find"
    return "too-large", "more than the machine has"
