"""Looks at what the site's `[site.NAME]` tables declare."""

import os
from typing import Union

from nodecheck.model.declared import Declared
from nodecheck.model.facts import Attempt, NeedsRoot, NoAnswer
from nodecheck.model.probe import Target, probe
from nodecheck.model.record import Record, replace
from nodecheck.model.request import Request
from nodecheck.probes.host.accounts import Identities
from nodecheck.probes.site.kind import Figure, Sight, kinds_in

_DEADLINE = 10


class Seen(Record):
    sights: list[Union[Figure, Sight]]


class SlowlySeen(Seen):
    """By a kind that needs a process of its own."""


def _targets(request: Request, who: Attempt[Identities], are_slow: bool) -> list[Target]:
    safe, hanging = list[Target](), list[Target]()
    for name, asked in request.settings.site.items():
        kinds, check_id = kinds_in(asked), f"site.{name}"
        is_wanted = request.runs(check_id) and asked.is_for(request.host)
        if is_wanted and any(one.is_slow for one in kinds) == are_slow:
            as_condor = any(one.as_condor for one in kinds) and not asked.as_root
            as_whom = who.target if as_condor and not isinstance(who, NoAnswer) else Target
            deadline = request.settings.override(check_id).thresholds.get("timeout")
            target = replace(as_whom(name), deadline=deadline)
            (hanging if any(one.can_hang for one in kinds) else safe).append(target)
    return safe + hanging  # those behind one that hangs each cost a process


def _quick_ones(request: Request, who: Attempt[Identities]) -> list[Target]:
    return _targets(request, who, are_slow=False)


def _slow_ones(request: Request, who: Attempt[Identities]) -> list[Target]:
    return _targets(request, who, are_slow=True)


@probe(plan=_quick_ones, deadline=_DEADLINE, quick=True)
def look_at_the_declared(target: Target, request: Request) -> Seen:
    """the site check {}"""
    return Seen(_sights(request.settings.site[target.key]))


@probe(plan=_slow_ones, deadline=_DEADLINE, stretches=False)
def look_slowly(target: Target, request: Request) -> SlowlySeen:
    """the site check {}"""
    return SlowlySeen(_sights(request.settings.site[target.key]))


def _sights(asked: Declared) -> list[Union[Figure, Sight]]:
    if asked.as_root and os.geteuid():
        raise NeedsRoot("needs root: the settings say so")
    try:
        return [sight for one in kinds_in(asked) for sight in one.look(asked)]
    except PermissionError as error:
        if os.geteuid():
            raise NeedsRoot(f"needs root: this account may not look at {error.filename}") from None
        raise
