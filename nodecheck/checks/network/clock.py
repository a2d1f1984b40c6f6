from nodecheck.checks._gaps import unanswered
from nodecheck.checks.network.collector import CONTACT_CHECKS, NONE_REACHED
from nodecheck.model.check import Findings, check
from nodecheck.model.facts import Each, NoAnswer
from nodecheck.model.finding import ok, skip, warn
from nodecheck.model.text import advice, duration
from nodecheck.probes.network.collectors import CollectorView

_CODES = {"skewed": "Synchronise whichever clock is wrong."}


@check("network.clock", _CODES, behind=CONTACT_CHECKS, needs_root=True)
def clock_agrees(views: Each[CollectorView], *, seconds: float = 120) -> Findings:
    """The clock agrees with the collector's.

    Short jobs run even so, but tokens, certificates and leases depend on it.
    """
    yield NONE_REACHED
    for entry, view in views.items():
        if isinstance(view, NoAnswer):
            yield unanswered(view)
        elif view.ahead_seconds is None:
            yield skip(f"{entry} does not tell its time")
        elif abs(view.ahead_seconds) <= seconds:
            yield ok(f"the clock is within {seconds:g} s of {entry}")
        else:
            way = "behind" if view.ahead_seconds > 0 else "ahead of"
            remedy = advice("Synchronise whichever is wrong", "timedatectl set-ntp true")
            summary = f"the clock is {duration(abs(view.ahead_seconds))} {way} {entry}"
            yield warn("skewed", summary, remedy).about(entry)
