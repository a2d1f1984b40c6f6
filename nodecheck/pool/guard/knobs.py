"""What the schedd's configuration says of the guard."""

import os
import re
import time
from contextlib import suppress

from nodecheck.condor.dropin import SWITCH, is_switched_off
from nodecheck.condor.expressions import is_expression
from nodecheck.condor.features import Feature
from nodecheck.condor.knobs import Config, parse_dump
from nodecheck.model.facts import Unavailable
from nodecheck.model.inventory import digest
from nodecheck.model.probe import probe
from nodecheck.model.record import Record, replace
from nodecheck.pool.guard.guard import USUAL_MOST_OUT
from nodecheck.probes.condor.config import MAX_DUMP_BYTES
from nodecheck.probes.condor.tools import run_tool
from nodecheck.system.programs import find_program

MOST_OUT, RULE = "NODECHECK_GUARD_MOST_OUT", "START_VANILLA_UNIVERSE"
_PATIENCE_SECONDS = 8


class GuardKnobs(Record):
    is_installed: bool = False
    host: str = ""
    epochs: str = ""  # the file to follow
    spool: str = ""  # which belongs to the guard's account
    folder: str = ""  # of the guard's record
    enforces: bool = False
    percent: float = USUAL_MOST_OUT
    map_file: str = ""  # of the schedd's rule
    address_file: str = ""  # which the schedd writes again at each reconfig
    digest: str = ""  # of all that the files say
    files: tuple[str, ...] = ()  # the site's
    trouble: str = ""


@probe(deadline=10)
def read_guard_knobs() -> GuardKnobs:
    """HTCondor's configuration"""
    return knobs_in(_dump("-expand"), _dump())


def knobs_in(expanded: Config, as_written: Config) -> GuardKnobs:
    def text(name: str) -> str:
        name = name.upper()
        return expanded.values.get(f"SCHEDD.{name}", expanded.values.get(name, ""))

    is_asked_to = bool(text("NODECHECK_GUARD_RULE_FORM")) and not is_switched_off(text(SWITCH))
    has_its_map = "NodeCheck" in text("SCHEDD_CLASSAD_USER_MAP_NAMES")
    obstacles = {
        # A job that was preempted would pass for one that the node had lost.
        Feature.VACATE_REASONS.absence: expanded.lacks(Feature.VACATE_REASONS),
        f"a later file sets {RULE}, and leaves the guard out": 'userMap("NodeCheck"'
        not in text(RULE),
        f"{RULE} is no expression, so the schedd ignores it": not is_expression(text(RULE)),
        "a later file sets SCHEDD_CLASSAD_USER_MAP_NAMES without NodeCheck": not has_its_map,
    }
    troubles = [f"it excludes nothing: {why}" for why, is_so in obstacles.items() if is_so]
    troubles = troubles if is_asked_to else []
    enforces = is_asked_to and not troubles
    if not (epochs := text("JOB_EPOCH_HISTORY")):
        is_too_old = expanded.lacks(Feature.VACATE_REASONS)
        why = Feature.VACATE_REASONS.absence if is_too_old else "JOB_EPOCH_HISTORY is not set"
        troubles = [f"it sees no job end: {why}", *(() if is_too_old else troubles)]
    percent = re.fullmatch(r"(\d{1,2}(?:\.\d+)?|100) *%?", text(MOST_OUT) or str(USUAL_MOST_OUT))
    if not percent:
        troubles.append(f"{MOST_OUT} is not a percentage, so {USUAL_MOST_OUT} is used")
    ours = {as_written.file_of(f"NODECHECK_GUARD_{one}") for one in ("FORM", "RULE_FORM")}
    return GuardKnobs(
        is_installed=bool(text("NODECHECK_GUARD_FORM")),
        host=text("FULL_HOSTNAME").lower(),
        epochs=epochs,
        spool=text("SPOOL"),
        folder=f"{text('LOG')}/nodecheck",
        enforces=enforces,
        percent=float(percent[1]) if percent else USUAL_MOST_OUT,
        map_file=text("CLASSAD_USER_MAPFILE_NodeCheck"),
        digest=_digest_of(as_written),
        address_file=text("SCHEDD_ADDRESS_FILE"),
        files=tuple(sorted(set(map(as_written.file_of, as_written.sources)) - {"", *ours})),
        trouble=next(iter(troubles), ""),
    )


def digest_of_the_files() -> str:
    """Far cheaper than reading the knobs. Raises Unavailable."""
    return _digest_of(_dump())


def _digest_of(as_written: Config) -> str:
    in_files = filter(as_written.file_of, as_written.sources)
    return digest(repr(sorted((name, as_written.values[name]) for name in in_files)))


def as_the_schedd_has_them(knobs: GuardKnobs) -> GuardKnobs:
    """With no digest, if a file was edited after the schedd read it."""
    with suppress(OSError):
        configured = os.path.getmtime(knobs.address_file)
        files = filter(os.path.exists, knobs.files)
        if any(configured < os.path.getmtime(one) <= time.time() for one in files):
            return replace(knobs, digest="")
    return knobs


def _dump(*flags: str) -> Config:
    if not find_program("condor_config_val"):
        raise Unavailable("HTCondor is not installed here")
    # Only root may read what `condor_config_val -set` has stored.
    variables = {"_CONDOR_ENABLE_PERSISTENT_CONFIG": "false"} if os.geteuid() else {}
    words = "condor_config_val", "-subsystem", "SCHEDD", "-dump", "-verbose", *flags
    try:
        config = Config({}, environment=variables)
        said = run_tool(config, *words, patience=_PATIENCE_SECONDS, limit=MAX_DUMP_BYTES)
    except (TimeoutError, OSError):
        raise Unavailable("condor_config_val did not answer") from None
    if said.status != 0:
        raise Unavailable(f"HTCondor cannot read its configuration: {said.complaint}")
    return parse_dump(said.stdout)
