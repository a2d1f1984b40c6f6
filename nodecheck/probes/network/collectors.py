"""Each collector: whether it can be reached, accepts this node, and what it knows."""

import errno
import os
import re
import socket
import time
from typing import Optional

from nodecheck.condor import hosts
from nodecheck.condor.addresses import Endpoint
from nodecheck.condor.ads import Ad, parse_ads
from nodecheck.condor.knobs import Config
from nodecheck.model.facts import (
    Attempt,
    Each,
    NeedsRoot,
    NoAnswer,
    Unavailable,
    Why,
    answered,
    known,
)
from nodecheck.model.probe import Target, probe
from nodecheck.model.record import Record, replace
from nodecheck.model.request import Mode, Request
from nodecheck.probes.condor.known_hosts import ask_a_daemon
from nodecheck.probes.condor.logs import DaemonLogs
from nodecheck.probes.condor.processes import Daemons
from nodecheck.probes.condor.tools import gist, require_no_refusal, was_refused
from nodecheck.probes.network.names import forward
from nodecheck.probes.network.routes import Route, daemon_listens, dial, family_of, route_to
from nodecheck.probes.network.tokens import Token, tokens_of

CONNECT_SECONDS = 3.5  # a lost first packet is sent again after 1 s and after 3 s


class Connection(Record):
    endpoint: Endpoint
    route: Route
    error: str = ""  # such as ECONNREFUSED
    literal: str = ""  # an address for HTCondor's programs that needs no lookup


class Admission(Record):
    """The answer to `condor_ping ADVERTISE_STARTD`."""

    identity: str = ""  # empty if authentication failed
    authorised: bool = False
    complaint: str = ""
    # Where authentication failed:
    tokens: list[Token] = []
    trust_domain: str = ""  # the collector's, if it told


class Listener(Record):
    is_there: bool  # behind the collector's open port


class CollectorView(Record):
    ahead_seconds: Optional[float] = None  # its clock, less ours
    ad_age: Optional[float] = None  # None if it has no ad of this node, or was not asked
    asked_for_ad: bool = False
    schedds: Optional[list[str]] = None  # None unless DedicatedScheduler is set


def _each_collector(config: Config) -> list[Target]:
    collectors = hosts.addresses_in(config, "COLLECTOR_HOST")
    return [Target(entry) for entry, address in collectors.items() if address.endpoint.port]


@probe(plan=_each_collector, deadline=CONNECT_SECONDS + 2, stretches=False, quick=True)
def connect_to_collector(target: Target, config: Config) -> Connection:
    """the resolver, asked for the collector {}"""
    address = hosts.addresses_in(config, "COLLECTOR_HOST")[target.key]
    name, port = address.endpoint.host, address.endpoint.port
    try:
        candidates = [_without_dns(name)] if config.flag("NO_DNS") else forward(name)
    except OSError as error:
        raise Unavailable(f"{name} does not resolve: {error.strerror}") from None
    # HTCondor tries one address only.
    has_four = config.text("ENABLE_IPV4").lower() != "false"
    prefers_four = config.flag("PREFER_IPV4", True) and has_four
    endpoint = Endpoint(candidates[0 if prefers_four else -1], port)
    extras = {} if hosts.is_ip(name) else {"alias": name}
    extras.update({key: value for key, value in address.parameters.items() if key == "sock"})
    query = "&".join(f"{key}={value}" for key, value in extras.items())
    literal = f"<{endpoint}?{query}>" if query else f"<{endpoint}>"
    return Connection(endpoint, route_to(endpoint.host), connect(endpoint), literal)


def _without_dns(name: str) -> str:
    """With NO_DNS, a name is an address with dashes."""
    address = name if hosts.is_ip(name) else name.partition(".")[0].replace("-", ".")
    if not hosts.is_ip(address):
        raise OSError(errno.EINVAL, "NO_DNS is true, so it must be an address")
    return address


def connect(endpoint: Endpoint, seconds: float = CONNECT_SECONDS) -> str:
    """The error, by its name; empty if a connection is made."""
    try:
        with socket.socket(family_of(endpoint.host)) as connection:
            dial(connection, endpoint, seconds)
    except OSError as error:
        return errno.errorcode.get(error.errno or errno.ETIMEDOUT, "EIO")
    return ""


def _each_reached(request: Request, connections: Each[Connection]) -> list[Target]:
    if request.mode is Mode.CRON and os.geteuid() != 0:
        # On some versions only root can authenticate, and each refusal fills the collector's log.
        raise NeedsRoot("needs root: only root can read the node's credentials")
    return [Target(entry) for entry, one in answered(connections).items() if not one.error]


def _each_reached_by_root(request: Request, connections: Each[Connection]) -> list[Target]:
    if os.geteuid() != 0:
        raise NeedsRoot("needs root: only root can read the node's credentials")
    return _each_reached(request, connections)


@probe(plan=_each_reached_by_root, deadline=4, imports=("shutil", "tempfile"))
def ping_collector(target: Target, config: Config, connections: Each[Connection]) -> Admission:
    """the collector {}"""
    literal = answered(connections)[target.key].literal
    said = ask_a_daemon(config, "condor_ping", "-address", literal, "-verbose", "ADVERTISE_STARTD")
    output = said.stdout + said.stderr
    identity = re.search(r"Remote Mapping:\s*(\S+)|\"DENIED\" from server for user (\S+)", output)
    if not identity and not was_refused(said, literal):
        raise Unavailable(f"condor_ping of {target.key} failed: {gist(said)}")
    if identity:
        authorised = bool(re.search(r"Authorized:\s*TRUE", output))
        return Admission(identity[1] or identity[2], authorised, gist(said))
    tokens = list(tokens_of(config))
    trust_domain = _trust_domain(config, literal) if tokens else ""
    return Admission("", False, gist(said), tokens, trust_domain)


def _trust_domain(config: Config, literal: str) -> str:
    """It is in the collector's first answer, which only a debug log shows."""
    said = ask_a_daemon(config, "condor_ping", "-debug:D_SECURITY:2", "-address", literal, "DAEMON")
    told = re.search(r'(?s)server responded with:.*?TrustDomain = "([^"\n]*)"', said.stderr)
    return told[1] if told else ""


@probe(plan=_each_reached, deadline=4, imports=("shutil", "tempfile"))
def query_collector(
    target: Target,
    request: Request,
    config: Config,
    connections: Each[Connection],
    daemons: Attempt[Daemons],
) -> CollectorView:
    """the collector {}"""

    def query(attribute: str, *options: str) -> list[Ad]:
        pool = answered(connections)[target.key].literal
        wanted = (*options, "-json", "-attributes", attribute)
        if (said := ask_a_daemon(config, "condor_status", "-pool", pool, *wanted)).status != 0:
            require_no_refusal(said, "the collector", pool)
            raise Unavailable(f"cannot query {target.key}: {gist(said)}")
        return parse_ads(said.stdout)

    def time_of(attribute: str, *options: str) -> Optional[float]:
        times = (ad.number(attribute) for ad in query(attribute, *options))
        return max(filter(None, times), default=None)

    def agrees() -> bool:
        now = int(time.time())
        its_time_is_ours = f"time() >= {now - 1} && time() <= {now + 2}"
        return bool(query("Name", "-collector", "-constraint", its_time_is_ours))

    # A collector refreshes the statistics in its own ad when asked for it, but only so often.
    clock = time_of("StatsLastUpdateTime", "-collector")
    if clock and clock < time.time() - 1 and agrees():
        clock = time.time()
    view = CollectorView(clock and clock - time.time())
    if config.text("DedicatedScheduler"):
        view = replace(view, schedds=[ad.text("Name") for ad in query("Name", "-schedd")])
    # Finding one node's ad is a search of every slot, too dear for each node to ask each period.
    names = {hosts.own_name(config), known(daemons, Daemons(0)).name_at_the_start}
    ours = " || ".join(f'Machine == "{name}"' for name in filter(hosts.is_valid_name, names))
    if request.mode is Mode.MANUAL and ours:
        heard = time_of("LastHeardFrom", "-limit", "1", "-constraint", ours)
        age = heard and max(0, (clock or time.time()) - heard)
        view = replace(view, ad_age=age, asked_for_ad=True)
    return view


def _each_in_doubt(
    connections: Each[Connection], views: Attempt[Each[CollectorView]], logs: Attempt[DaemonLogs]
) -> list[Target]:
    """The hook asks no collector anything, so it goes by the startd's complaints."""

    def is_in_doubt(entry: str) -> bool:
        if isinstance(views, NoAnswer):
            return known(logs, DaemonLogs([])).updates_fail
        return isinstance(view := views[entry], NoAnswer) and view.why is Why.UNAVAILABLE

    reached = (entry for entry, one in answered(connections).items() if not one.error)
    return list(map(Target, filter(is_in_doubt, reached)))


@probe(plan=_each_in_doubt, deadline=4)
def knock_at_collector(target: Target, connections: Each[Connection]) -> Listener:
    """the collector {}"""
    return Listener(daemon_listens(answered(connections)[target.key].literal))
