"""`nodecheck readmit`: leaves an order for the guard, and sees that the schedd has heard."""

import os
import time
from collections.abc import Sequence

from nodecheck.gather.scheduler import Progress, gather
from nodecheck.model.facts import NoAnswer, NoFact, NotApplicable, Unavailable
from nodecheck.model.maintenance import OrderResult
from nodecheck.model.text import listing, moment
from nodecheck.pool.guard.asking import OwnGuard
from nodecheck.pool.guard.records import order_readmission
from nodecheck.pool.guard.report import GuardReport

_PATIENCE_SECONDS, _POLL_SECONDS = 20, 0.5


def readmit_hosts(names: Sequence[str], waiting: Progress) -> OrderResult:
    """Raises NoFact with the reason that nothing was done."""
    report, account = _ask(waiting)
    if os.geteuid() not in (0, account):
        raise NotApplicable("only root can do this")
    out = sorted({one.host for one in report.exclusions})
    named = {name: [host for host in out if _is_named(host, name)] for name in names}
    others = f"These are: {listing(out)}." if out else "No node is."
    said = [f"{name} is not out. {others}" for name, hosts in named.items() if not hosts]
    if not (hosts := sorted({host for found in named.values() for host in found})):
        return OrderResult(said, is_done=True)
    if not order_readmission(hosts, ordered := int(time.time())):
        raise Unavailable("the order cannot be written in /run or /dev/shm")
    give_up = time.monotonic() + _PATIENCE_SECONDS
    while any(one.host in hosts and one.closure.since <= ordered for one in report.exclusions):
        if time.monotonic() > give_up:
            lapse = f"Its exclusions lapse by themselves at {moment(report.until, exactly=True)}."
            return OrderResult([*said, f"The guard has not answered. {lapse}"], is_done=False)
        time.sleep(_POLL_SECONDS)
        report, _ = _ask(waiting)
    said.append(f"Readmitted {listing(hosts)}. A node that loses jobs again goes out again.")
    doubt = [f"But the guard says that {report.trouble}"] if report.trouble else []
    return OrderResult([*said, *doubt], is_done=not doubt)


def _is_named(host: str, name: str) -> bool:
    return name.rpartition("@")[2].lower() in (host, host.partition(".")[0])


def _ask(waiting: Progress) -> tuple[GuardReport, int]:
    found = gather([OwnGuard], [], _PATIENCE_SECONDS, waiting)[OwnGuard]
    if isinstance(found, NoAnswer):
        raise NoFact(found)
    return found.report, found.account
