from nodecheck.checks._gaps import unanswered
from nodecheck.checks.network.collector import CONTACT_CHECKS, NONE_REACHED
from nodecheck.condor.hosts import own_name
from nodecheck.condor.knobs import RESTART_PEACEFULLY, Config
from nodecheck.model.check import Findings, check
from nodecheck.model.facts import Each, NoAnswer
from nodecheck.model.finding import fail, ok, skip, warn
from nodecheck.model.text import advice, duration, shell
from nodecheck.probes.condor.processes import Daemons
from nodecheck.probes.network.collectors import CollectorView

_CODES = {
    "absent": "See in StartLog what becomes of the startd's updates.",
    "renamed": "Restart HTCondor, or give the host its old name again.",
    "stale": "See in StartLog what becomes of the startd's updates.",
}


@check(
    "network.ad",
    _CODES,
    behind=(*CONTACT_CHECKS, "daemons.startd", "daemons.shared_port", "disk.log"),
)
def collector_has_a_fresh_ad(
    config: Config, daemons: Daemons, views: Each[CollectorView], *, grace_seconds: float = 30
) -> Findings:
    """Each collector holds a fresh ad of this node.

    Only a manual run asks, because the question costs the collector a search of every slot.
    """
    yield NONE_REACHED
    if not daemons.startd:
        yield skip("no startd is known to run")
        return
    yield from _if_renamed(config, daemons)
    longest = 2 * (config.number("UPDATE_INTERVAL") or 300) + grace_seconds
    first_update = daemons.startd.started + (config.number("UPDATE_OFFSET") or 0)
    young = daemons.time < first_update + grace_seconds
    log = shell("tail {}", config.text("STARTD_LOG"))
    remedy = advice("The startd's log says what becomes of its updates", log)
    for entry, view in views.items():
        if isinstance(view, NoAnswer):
            yield unanswered(view)
        elif view.asked_for_ad and view.ad_age is not None and view.ad_age <= longest:
            yield ok(f"{entry} heard from this node {duration(view.ad_age)} ago")
        elif not view.asked_for_ad or young:
            yield skip("the startd has only just started" if young else "only a manual run asks")
        elif view.ad_age is None:
            yield fail("absent", f"{entry} has no ad of this node", remedy).about(entry)
        else:
            summary = f"{entry} last heard from this node {duration(view.ad_age)} ago"
            yield fail("stale", summary, remedy).about(entry)


def _if_renamed(config: Config, daemons: Daemons) -> Findings:
    old, new = daemons.name_at_the_start, own_name(config)
    has_an_alias = config.is_set("HOST_ALIAS") or config.text("TCP_FORWARDING_HOST")
    # Only the first label is the host's own. The rest comes and goes with DNS.
    differs = old.lower().partition(".")[0] != new.lower().partition(".")[0]
    if old and differs and not has_an_alias and not config.name_without_dns:
        summary = f"the pool knows this node as {old}, and the host is now named {new}"
        note = "Unless the old name is right, restart HTCondor so that it takes the new one"
        yield warn("renamed", summary, advice(note, RESTART_PEACEFULLY)).about(old, new)
