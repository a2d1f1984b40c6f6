"""Asks each name server on its own. The system's resolver decides; this explains."""

import time
from typing import Any, Optional

from nodecheck.condor.hosts import is_ip, is_loopback
from nodecheck.condor.knobs import Config
from nodecheck.model.facts import Attempt, Each, NoAnswer, NotApplicable
from nodecheck.model.probe import Target, probe
from nodecheck.model.record import Record
from nodecheck.model.request import Request
from nodecheck.probes.network.names import OWN, Lookup

SLOW_SECONDS, PATIENCE_SECONDS = 1, 2
_USED_BY_THE_RESOLVER = 3


class NameServer(Record):
    address: str
    answers: dict[str, Optional[list[str]]]  # addresses by name; None if it gave no answer
    seconds: float = 0
    complaint: str = ""

    @property
    def is_dead(self) -> bool:
        return all(answer is None for answer in self.answers.values())


class NameServers(Record):
    servers: list[NameServer]

    def addresses_of(self, name: str) -> list[str]:
        answers = (server.answers.get(name) or () for server in self.servers)
        return list(dict.fromkeys(address for answer in answers for address in answer))


def is_troubled(lookup: Attempt[Lookup]) -> bool:
    return isinstance(lookup, NoAnswer) or lookup.temporary or lookup.seconds > SLOW_SECONDS


def _if_worth_asking(request: Request, config: Config, lookups: Each[Lookup]) -> Target:
    def is_off(one: Attempt[Lookup]) -> bool:
        if isinstance(one, NoAnswer) or is_troubled(one):
            return True
        overridden = one.in_hosts_file and not all(map(is_loopback, one.in_hosts_file))
        return bool(one.role != OWN and (one.error or overridden))

    is_quiet = not config.name_without_dns and not any(map(is_off, lookups.values()))
    if request.mode.periodic and is_quiet:
        raise NotApplicable("every lookup was quick, so a periodic run asks no server on its own")
    return Target()


@probe(plan=_if_worth_asking, deadline=PATIENCE_SECONDS + 3, stretches=False)
def ask_each_server(lookups: Each[Lookup]) -> NameServers:
    """the name servers"""
    from concurrent.futures import ThreadPoolExecutor

    import dns.resolver

    names = [name for name in lookups if not is_ip(name)]
    try:
        servers = dns.resolver.Resolver().nameservers[:_USED_BY_THE_RESOLVER]
    except dns.resolver.NoResolverConfiguration:
        return NameServers([])
    questions = [(str(s), name, kind) for s in servers for name in names for kind in ("A", "AAAA")]
    with ThreadPoolExecutor(max(1, min(len(questions), 256))) as threads:
        replies = dict(zip(questions, threads.map(lambda question: _ask(*question), questions)))
    return NameServers([_summarise(str(server), names, replies) for server in servers if names])


class _Reply(Record):
    addresses: Optional[list[str]]
    seconds: float = 0
    complaint: str = ""


def _ask(server: str, name: str, kind: str) -> _Reply:
    import dns.exception
    import dns.resolver

    resolver = dns.resolver.Resolver()
    resolver.nameservers = [server]
    resolver.timeout = resolver.lifetime = PATIENCE_SECONDS
    started = time.monotonic()
    try:
        addresses = sorted(str(record) for record in resolver.resolve(name, kind, search=True))
    except dns.exception.Timeout:
        return _Reply(None, complaint=f"gives no answer in {PATIENCE_SECONDS} s")
    except (dns.resolver.NoNameservers, OSError) as error:
        return _Reply(None, complaint=f"fails: {str(error).rpartition('answered ')[2]}")
    except dns.exception.DNSException:  # no such name, or none of that kind
        addresses = []
    return _Reply(addresses, time.monotonic() - started)


def _summarise(server: str, names: list[str], replies: dict[Any, _Reply]) -> NameServer:
    answers = {}
    for name in names:
        four, six = replies[server, name, "A"].addresses, replies[server, name, "AAAA"].addresses
        answers[name] = None if four is None else four + (six or [])
    own = [reply for question, reply in replies.items() if question[0] == server]
    complaint = next((reply.complaint for reply in own if reply.complaint), "")
    return NameServer(server, answers, min(reply.seconds for reply in own), complaint)
