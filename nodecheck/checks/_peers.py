"""What the DNS and network checks share: who connects to this node, and where."""

from typing import Optional

from nodecheck.condor.addresses import SHARED_PORT, Address, Endpoint, parse_address
from nodecheck.condor.hosts import is_ip
from nodecheck.condor.knobs import Config
from nodecheck.model.facts import Attempt, Each, answered, known
from nodecheck.model.record import Record
from nodecheck.probes.condor.processes import Daemons
from nodecheck.probes.host.machine import Machine
from nodecheck.probes.network.names import COLLECTOR, Host, Lookup


class Senders(Record):
    hosts: list[tuple[str, Host]]  # with their names
    certain: bool  # if not, no access point is known, and the collectors stand in


def senders(lookups: Attempt[Each[Lookup]]) -> Senders:
    found = answered(lookups).items()
    routed = {name: one for name, one in found if one.hosts and one.hosts[0].route.source}
    sending = [(name, one.hosts[0]) for name, one in routed.items() if one.sends_jobs]
    collectors = [(name, one.hosts[0]) for name, one in routed.items() if one.role == COLLECTOR]
    return Senders(sending or collectors, bool(sending))


def startd_address(config: Config, daemons: Attempt[Daemons]) -> Optional[Address]:
    """That of the running startd; else the one that it would take."""
    running = known(daemons, Daemons(0))
    if (running.startd or running.hidden) and (address := parse_address(running.startd_address)):
        return address
    chosen = config.text("NETWORK_INTERFACE")
    host = chosen if is_ip(chosen) else config.text("IP_ADDRESS")
    port = int(config.number("SHARED_PORT_PORT") or SHARED_PORT)
    return Address(Endpoint(host, port)) if host else None


def interface_of(address: str, machine: Machine) -> str:
    return next((one.name for one in machine.interfaces if one.address == address), "")
