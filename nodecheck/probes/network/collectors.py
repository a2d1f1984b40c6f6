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
from nodecheck.model.facts import Each, NeedsRoot, NotApplicable, Unavailable, answered
from nodecheck.model.probe import Target, probe
from nodecheck.model.record import Record, replace
from nodecheck.model.request import Mode, Request
from nodecheck.probes.condor.tools import gist, run_tool, was_refused
from nodecheck.probes.network.names import forward
from nodecheck.probes.network.routes import Route, family_of, route_to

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
    prefers_four = (
        config.flag("PREFER_IPV4", True) and config.text("ENABLE_IPV4").lower() != "false"
    )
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
            connection.settimeout(seconds)
            connection.connect((endpoint.host.encode(), endpoint.port))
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


@probe(plan=_each_reached_by_root, deadline=4)
def ping_collector(target: Target, config: Config, connections: Each[Connection]) -> Admission:
    """the collector {}"""
    literal = answered(connections)[target.key].literal
    said = run_tool(config, "condor_ping", "-address", literal, "-verbose", "ADVERTISE_STARTD")
    output = said.stdout + said.stderr
    identity = re.search(r"Remote Mapping:\s*(\S+)|\"DENIED\" from server for user (\S+)", output)
    if not identity and not was_refused(said):
        raise Unavailable(f"condor_ping of {target.key} failed: {gist(said)}")
    authorised = bool(re.search(r"Authorized:\s*TRUE", output))
    return Admission(identity[1] or identity[2] if identity else "", authorised, gist(said))


@probe(plan=_each_reached, deadline=4)
def query_collector(
    target: Target, request: Request, config: Config, connections: Each[Connection]
) -> CollectorView:
    """the collector {}"""

    def query(attribute: str, *options: str) -> list[Ad]:
        pool = ("-pool", answered(connections)[target.key].literal)
        said = run_tool(config, "condor_status", *pool, *options, "-json", "-attributes", attribute)
        if said.status != 0 and was_refused(said):
            refusal = "the collector does not let this account read its ads"
            raise NeedsRoot(f"needs root: {refusal}") if os.geteuid() else NotApplicable(refusal)
        if said.status != 0:
            raise Unavailable(f"cannot query {target.key}: {gist(said)}")
        return parse_ads(said.stdout)

    def time_of(attribute: str, *options: str) -> Optional[float]:
        return max(
            filter(None, (ad.number(attribute) for ad in query(attribute, *options))), default=None
        )

    # A collector refreshes the statistics in its own ad when asked for it.
    clock = time_of("StatsLastUpdateTime", "-collector")
    view = CollectorView(clock and clock - time.time())
    if config.text("DedicatedScheduler"):
        view = replace(view, schedds=[ad.text("Name") for ad in query("Name", "-schedd")])
    # Finding one node's ad is a search of every slot, too dear for each node to ask each period.
    if request.mode is Mode.MANUAL and hosts.is_valid_name(name := hosts.own_name(config)):
        heard = time_of("LastHeardFrom", "-limit", "1", "-constraint", f'Machine == "{name}"')
        age = heard and max(0, (clock or time.time()) - heard)
        view = replace(view, ad_age=age, asked_for_ad=True)
    return view
