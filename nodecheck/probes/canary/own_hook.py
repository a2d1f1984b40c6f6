"""The canary's prepare hook: a shell, or before HTCondor gave a hook arguments, a script."""

import os
import stat

from nodecheck.condor.features import Feature
from nodecheck.condor.knobs import Config
from nodecheck.model.facts import Unavailable
from nodecheck.system.permissions import closed_to_jobs

SCRIPT = os.path.join(os.path.dirname(__file__), "prepare.sh")


def own_hook(config: Config) -> tuple[str, str]:
    """The program, and its arguments."""
    if config.lacks(Feature.HOOK_ARGUMENTS):
        return SCRIPT, ""
    return "/bin/sh", "-c 'eval \"$NODECHECK_PREPARE\"'"


def require_a_usable_hook(config: Config) -> None:
    """The starter would fail the canary for a fault of our installation, and not of the node."""
    if not config.lacks(Feature.HOOK_ARGUMENTS):
        return
    if not os.access(SCRIPT, os.X_OK) or closed_to_jobs(SCRIPT):
        raise Unavailable(f"no test job can be sent, since not every account may run {SCRIPT}")
    for path in (SCRIPT, os.path.dirname(SCRIPT)):
        if os.stat(path).st_mode & stat.S_IWOTH:
            raise Unavailable(f"no test job can be sent, since every account may write {path}")
