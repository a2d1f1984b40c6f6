from nodecheck.checks._gaps import unanswered
from nodecheck.model.check import Findings, check
from nodecheck.model.facts import Attempt, Each, NoAnswer, Why
from nodecheck.model.finding import fail, ok, skip, warn
from nodecheck.model.text import advice, duration, listing
from nodecheck.probes.network.name_servers import SLOW_SECONDS, NameServer, NameServers, is_troubled
from nodecheck.probes.network.names import Lookup

_CODES = {
    "dead": "Mend the server or the path to it, or name another in /etc/resolv.conf.",
    "slow": "Mend the server, or name another in /etc/resolv.conf.",
    "none": "Name a server in /etc/resolv.conf.",
    "slow-lookup": "Look at the reverse zone and at /etc/nsswitch.conf.",
    "disagree": "Mend the server that has the stale record.",
}


@check("dns.servers", _CODES)
def name_servers_answer(lookups: Each[Lookup], servers: Attempt[NameServers]) -> Findings:
    """Each name server answers, quickly, and as the others do.

    Every HTCondor program looks up its own host when it starts. With the first server dead each
    takes 10 s, and with all dead they hang, so that a working startd looks broken. A bad server
    that delays nothing only warns.
    """
    if isinstance(servers, NoAnswer):
        quick = servers.why is Why.NOT_APPLICABLE
        yield ok("every lookup is answered quickly") if quick else unanswered(servers)
        return
    addresses = listing(server.address for server in servers.servers)
    yield ok(f"{addresses} answers") if addresses else skip("no name server is needed")
    troubled = listing(name for name, lookup in lookups.items() if is_troubled(lookup))
    yield from _bad_servers(servers.servers, troubled)
    for name in lookups:
        yield from _disagreement(name, servers.servers)


def _bad_servers(servers: list[NameServer], troubled: str) -> Findings:
    """`troubled` lists the names that the system's resolver was slow or failed to find."""
    edit = "${EDITOR:-vi} /etc/resolv.conf"
    bad = [server for server in servers if server.is_dead or server.seconds > SLOW_SECONDS]
    if bad:
        said = "; ".join(f"name server {server.address} {_trouble(server)}" for server in bad)
        effect = "every HTCondor program " + ("hangs" if bad == servers else "waits for it")
        remedy = advice("Mend the server or the path to it, or name another", edit)
        code = "dead" if any(server.is_dead for server in bad) else "slow"
        summary = f"{said}, so {effect}" if troubled else said
        finding = (fail if troubled else warn)(code, summary, remedy)
        yield finding.about(*(server.address for server in bad))
    elif troubled and not servers:
        yield fail("none", "/etc/resolv.conf names no name server", advice("Name one", edit))
    elif troubled:
        partly = listing(f"{one.address} {one.complaint}" for one in servers if one.complaint)
        why = partly or "the servers answer; see the reverse zone and /etc/nsswitch.conf"
        summary = f"looking up {troubled} is slow or fails: {why}"
        yield warn("slow-lookup", summary, advice("Mend that", edit))


def _disagreement(name: str, servers: list[NameServer]) -> Findings:
    answers = ((server.address, server.answers.get(name)) for server in servers)
    said = {who: listing(answer) or "no such name" for who, answer in answers if answer is not None}
    if len(set(said.values())) > 1:
        views = "; ".join(f"{who} says {what}" for who, what in said.items())
        summary = f"the name servers disagree on {name}: {views}"
        remedy = advice("Mend the server that has the stale record")
        yield warn("disagree", summary, remedy).about(name)


def _trouble(server: NameServer) -> str:
    return server.complaint if server.is_dead else f"takes {duration(server.seconds)}"
