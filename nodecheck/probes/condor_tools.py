"""Runs the host's own HTCondor programs, which can always talk to its daemons."""

import os
from collections.abc import Mapping
from typing import Optional

from nodecheck.condor.knobs import Config
from nodecheck.probes.programs import Output, find_program, run

BYPASS_FILE = "/proc/self/fd/"


def run_tool(
    config: Config,
    tool: str,
    *arguments: str,
    patience: Optional[float] = None,
    knobs: Optional[Mapping[str, str]] = None,
) -> Output:
    """Run a program such as condor_status, with `knobs` overridden."""
    command = [find_program(tool, config.tools, config.text("SBIN")) or tool, *arguments]
    environment = {f"_CONDOR_{name}": value for name, value in (knobs or {}).items()}
    if not config.name_without_dns:
        return run(command, environment, patience=patience)
    # Every program looks this host up before it reads the environment; only a file can stop it.
    with open(os.memfd_create("condor_config", 0), "w") as bypass:
        bypass.write(_without_dns(config))
        bypass.flush()
        environment["CONDOR_CONFIG"] = f"{BYPASS_FILE}{bypass.fileno()}"
        return run(command, environment, patience=patience)


def _without_dns(config: Config) -> str:
    domain = config.name_without_dns.partition(".")[2] or "localdomain"
    return (
        f"NO_DNS = true\nNETWORK_HOSTNAME = {config.name_without_dns}\n"
        f"DEFAULT_DOMAIN_NAME = {domain}\ninclude : {config.main_file}\n"
    )
