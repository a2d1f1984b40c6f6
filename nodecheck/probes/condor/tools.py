"""Runs the host's own HTCondor programs, which can always talk to its daemons."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Optional

from nodecheck.condor.knobs import Config
from nodecheck.model.facts import Refused
from nodecheck.probes.network.routes import daemon_listens
from nodecheck.system.files import memory_file
from nodecheck.system.programs import MAX_OUTPUT_BYTES, Output, find_program, run

BYPASS_FILE = "/proc/self/fd/"
NO_FILES = {"CONDOR_CONFIG": "ONLY_ENV"}


def run_tool(
    config: Config,
    tool: str,
    *arguments: str,
    patience: Optional[float] = None,
    limit: int = MAX_OUTPUT_BYTES,
) -> Output:
    """Run a program such as condor_status."""
    command = [find_program(tool, config.tools, config.text("SBIN")) or tool, *arguments]
    with environment_of_tools(config) as environment:
        return run(command, environment, patience=patience, limit=limit)


@contextmanager
def environment_of_tools(config: Config) -> Iterator[dict[str, str]]:
    """What HTCondor's programs need beyond ours."""
    if not config.name_without_dns or "CONDOR_CONFIG" in config.environment:
        yield config.environment
        return
    # Every program looks this host up before it reads the environment; only a file can stop it.
    with memory_file("condor_config", _without_dns(config)) as bypass:
        yield config.environment | {"CONDOR_CONFIG": f"{BYPASS_FILE}{bypass}"}


def _without_dns(config: Config) -> str:
    domain = config.name_without_dns.partition(".")[2] or "localdomain"
    return (
        f"NO_DNS = true\nNETWORK_HOSTNAME = {config.name_without_dns}\n"
        f"DEFAULT_DOMAIN_NAME = {domain}\ninclude : {config.main_file}\n"
    )


def gist(said: Output) -> str:
    """The first line of an error stack, such as `CEDAR:6001:Failed to connect`, says the most."""
    found = re.search(r"^[A-Z]+:\d+:(.*)", said.stderr + said.stdout, re.MULTILINE)
    return (
        re.sub(r"\?[^>]*>", ">", found[1])[:200]
        if found
        else said.complaint.split(" Extra Info")[0]
    )


def was_refused(said: Output, address: str = "") -> bool:
    """The daemon answered, and would not have this account."""
    words = said.stderr + said.stdout
    # With no way to authenticate in common, it hangs up just as if it were not there.
    hung_up = re.search("SECMAN:20(07|11)", words)
    # Older programs call their policy invalid if this account can use none of its methods.
    was_denied = re.search("AUTHENTICATE|DENIED|security policy is invalid", words)
    return bool(was_denied or (hung_up and daemon_listens(address)))


def require_no_refusal(said: Output, daemon: str, address: str) -> None:
    if was_refused(said, address):
        raise Refused(f"{daemon} does not let this account read its ads", os.geteuid() != 0)
