import re

from nodecheck.condor import hosts
from nodecheck.condor.knobs import Config
from nodecheck.condor.slots import slot_types, type_of_slot
from nodecheck.model.check import Findings, check
from nodecheck.model.finding import fail, ok, skip, warn
from nodecheck.model.kinds import ALL
from nodecheck.model.text import listing, shell
from nodecheck.probes.host.accounts import SLOT_USER_KNOBS, Identities, JobAccounts

_CODES = {
    "no-account": "Create the account.",
    "privileged": "Name an account whose uid and gid are not 0.",
    "ignored": "HTCondor ignores root. Remove the knob, or name an ordinary account.",
}


@check("config.slot_users", _CODES, blocks=ALL)
def slot_users_exist(config: Config, who: Identities, jobs: JobAccounts) -> Findings:
    """The accounts that slots run jobs as exist.

    A missing one fails if every job on its slot would use it, and warns if only some would. A
    dynamic slot uses SLOT<N>_<M>_USER and not SLOT<N>_USER. HTCondor ignores `root`.
    """
    knobs = config.matching(SLOT_USER_KNOBS)
    if not knobs or not who.started_by_root:
        yield skip("no slot user is in effect")
        return
    yield ok(f"{listing(dict.fromkeys(map(config.text, knobs)))} exists")
    privileged = {one.name for one in jobs.accounts if 0 in (one.uid, one.gid)}
    always_used, missing = _always_used(config, knobs), set(jobs.unknown)
    for knob in knobs:
        name = config.text(knob)
        verdict = fail if knob in always_used else warn
        if name == "root":
            remedy = config.advise_edit(knob, "Remove it, or name an ordinary account")
            summary = f"{config.cite(knob)} is ignored: such jobs run as user nobody"
            yield warn("ignored", summary, remedy).about(name)
        elif name in privileged:
            remedy = config.advise_edit(knob, "Name an ordinary account")
            summary = f"{config.cite(knob)} has uid or gid 0, which HTCondor rejects"
            yield verdict("privileged", summary, remedy).about(name)
        elif name in missing:
            remedy = shell("useradd --system --no-create-home {}", name)
            summary = f"{config.cite(knob)} names no existing account, so jobs that need it die"
            yield verdict("no-account", summary, remedy).about(name)


def _always_used(config: Config, knobs: list[str]) -> set[str]:
    """Those that every job on some slot would use."""
    if hosts.runs_jobs_as_owners(config):
        return set()
    types, cpus = slot_types(config), config.number("NUM_CPUS") or 1
    slots, split = sum(one.number for one in types), {one.id for one in types if one.partitionable}

    def is_used(knob: str) -> bool:
        slot, *child = [*map(int, re.findall(r"\d+", knob))] or [0]
        if not 1 <= slot <= slots:
            return not slot and len(knobs) == 1
        return bool(child) and child[0] <= cpus if type_of_slot(types, slot) in split else not child

    return set(filter(is_used, knobs))
