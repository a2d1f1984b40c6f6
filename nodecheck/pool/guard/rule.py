"""Gives the schedd's rule its lists, in the form that guard_rule.conf reads.

A map file is the one thing that the rule can read on every version, and a reconfig is the one way
to have it read at once. A newer rule can see the schedd's ad too, but that may be minutes old.
"""

import os
import time
from collections import defaultdict
from collections.abc import Callable, Sequence

from nodecheck.condor.knobs import Config
from nodecheck.model.closure import Scope
from nodecheck.model.facts import Unavailable
from nodecheck.pool.guard.budget import Budget
from nodecheck.pool.guard.exclusions import Exclusion
from nodecheck.pool.guard.knobs import GuardKnobs, digest_of_the_files
from nodecheck.probes.condor.tools import gist, run_tool
from nodecheck.system.private import write_private

_LONGEST_LEASE, _RENEWAL_SECONDS, _GRACE_SECONDS = 600, 300, 30
_RETRY_SECONDS, _PATIENCE_SECONDS = 5, 10
_RECONFIGS_A_SECOND, _RECONFIGS_AT_ONCE, _KEPT_FOR_URGENT_ONES = 0.1, 15, 5
_EDITED = (
    "HTCondor's configuration was edited. The schedd takes them up at a reconfig, which would also"
    " apply that edit. Run condor_reconfig"
)


def lists_of(exclusions: Sequence[Exclusion]) -> str:
    """Lines of the map, for those in force."""
    items: dict[str, list[str]] = defaultdict(list)
    for one in sorted(exclusions, key=lambda one: (one.host, one.owner)):
        trial = [f"{one.host}/{one.slot}"] if one.admits_a_job else []
        items[f"owner:{one.owner}" if one.owner else "all"] += one.host, *trial
        for owner in one.spared:
            items[f"owner:{owner}"].append(f"{one.host}/spared")
    return "".join(f'* {key} "{" ".join(own)}"\n' for key, own in items.items())


def lease_end(exclusions: Sequence[Exclusion], now: int) -> int:
    """If the guard dies, the rule lapses soon after the first pause should have ended."""
    pauses = (e.closure.until + _GRACE_SECONDS for e in exclusions if not e.closure.is_on_trial)
    return min([now + _LONGEST_LEASE, *pauses]) if exclusions else 0


class ScheddsRule:
    def __init__(self, knobs: GuardKnobs) -> None:
        self.until, self.trouble = 0, ""
        self._lists = "" if _is_empty(knobs.map_file) else "an earlier guard's"
        self._scopes: set[Scope] = set()
        self._reconfigs = Budget(_RECONFIGS_A_SECOND, _RECONFIGS_AT_ONCE)
        self._failed = float("-inf")

    def update(
        self,
        exclusions: Sequence[Exclusion],
        knobs: GuardKnobs,
        now: int,
        announce: Callable[[], None],
    ) -> None:
        """It calls `announce` just before a reconfig, at which the schedd also sends its ad."""
        in_force = [one for one in exclusions if one.is_in_force]
        lists, until = lists_of(in_force), lease_end(in_force, now)
        is_running_out = self.until < min(until, now + _RENEWAL_SECONDS)
        if not knobs.map_file or (lists == self._lists and not is_running_out):
            self.trouble = ""
            return
        scopes = {one.closure.scope for one in in_force}
        reserve = _KEPT_FOR_URGENT_ONES if scopes == self._scopes else 0
        if self._reconfigs.saved <= reserve or time.monotonic() < self._failed + _RETRY_SECONDS:
            return
        before = self.until
        try:
            _write_the_map(knobs.map_file, f"* until {until}\n{lists}* /.*/ -\n" if lists else "")
            _require_no_edit(knobs)
            self.until, self.trouble = until, ""
            announce()
            _reconfigure()
        except (OSError, Unavailable) as error:
            self.trouble = f"the schedd does not get its exclusions: {error}"
            self.until, self._failed = before, time.monotonic()
        else:
            self._lists, self._scopes = lists, scopes
            self._reconfigs.spend(1)


def _is_empty(path: str) -> bool:
    return not os.path.exists(path) or not os.path.getsize(path)


def _write_the_map(path: str, text: str) -> None:
    before = os.path.getmtime(path) if os.path.exists(path) else 0
    write_private(*os.path.split(path), text.encode())
    changed = max(time.time(), before + 1)  # else the schedd takes it for the one that it has
    os.utime(path, (changed, changed))


def _require_no_edit(knobs: GuardKnobs) -> None:
    """The files must say what the schedd has read. A half-made edit could even end it."""
    if digest_of_the_files() != knobs.digest:
        raise Unavailable(_EDITED)


def _reconfigure() -> None:
    try:
        said = run_tool(Config({}), "condor_reconfig", "-schedd", patience=_PATIENCE_SECONDS)
    except TimeoutError:
        raise Unavailable("the schedd did not answer condor_reconfig") from None
    if said.status != 0:
        raise Unavailable(f"condor_reconfig failed: {gist(said)}")
