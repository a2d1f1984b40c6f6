"""Asks what the pool's guards have published, and what this host's has kept."""

import os
import time

from nodecheck.model.facts import Attempt, NotApplicable, Unavailable
from nodecheck.model.probe import probe
from nodecheck.model.record import Record, replace
from nodecheck.pool.guard.exclusions import Exclusion
from nodecheck.pool.guard.guard import GuardState
from nodecheck.pool.guard.knobs import GuardKnobs
from nodecheck.pool.guard.report import ATTRIBUTES, SILENT_SECONDS, GuardReport, report_in
from nodecheck.pool.queries import Site, literal, schedd_ads
from nodecheck.store import GUARD_REPORT, GUARD_STATE


class Guards(Record):
    reports: list[GuardReport]


class OwnGuard(Record):
    report: GuardReport
    account: int  # that it runs as


class PastExclusions(Record):
    exclusions: tuple[Exclusion, ...]


@probe(deadline=20)
def list_guards(site: Site, own: Attempt[OwnGuard]) -> Guards:
    """the collector"""
    chosen = f"Name == {literal(site.schedd)}" if site.schedd else "true"
    ads = schedd_ads(site, f"NodeCheckGuardTime > 0 && {chosen}", ATTRIBUTES)
    reports = {one.host: one for one in map(report_in, ads) if one}
    # A schedd refreshes its ad only now and then.
    if isinstance(own, OwnGuard) and (site == Site() or own.report.host in reports):
        reports[own.report.host] = own.report
    return Guards(list(reports.values()))


@probe(deadline=10)
def find_own_guard(knobs: GuardKnobs) -> OwnGuard:
    """the guard's report"""
    if not knobs.is_installed:
        raise NotApplicable("no guard is installed on this host. Run this on the access point")
    account = os.stat(knobs.spool).st_uid
    report = GUARD_REPORT.load(GuardReport, account)
    is_silent = time.time() - report.time > SILENT_SECONDS
    return OwnGuard(replace(report, host=knobs.host, is_silent=is_silent), account)


@probe(deadline=10)
def read_past_exclusions(knobs: GuardKnobs, guard: OwnGuard) -> PastExclusions:
    """the guard's record"""
    try:
        return PastExclusions(
            GUARD_STATE.read_file(knobs.folder, guard.account, GuardState)[1].past
        )
    except FileNotFoundError:
        return PastExclusions(())
    except (OSError, ValueError) as error:
        raise Unavailable(f"{knobs.folder}/{GUARD_STATE.file} cannot be read: {error}") from None
