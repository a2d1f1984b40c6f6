"""What the DNS and network checks share: who connects to this node, and where."""

from typing import Optional

from nodecheck.condor.addresses import SHARED_PORT, Address, Endpoint, parse_address
from nodecheck.condor.hosts import is_ip
from nodecheck.condor.knobs import Config
from nodecheck.engine.probe import Attempt, Each, NoAnswer, answered
from nodecheck.probes.machine import Machine
from nodecheck.probes.network.names import COLLECTOR, Host, Lookup
from nodecheck.probes.processes import Daemons


def startd_address(config: Config, daemons: Attempt[Daemons]) -> Optional[Address]:
    """That of the running startd; else the one that it would take."""
    if not isinstance(daemons, NoAnswer) and (daemons.startd or daemons.hidden):
        address = parse_address(daemons.startd_address)
        if address and config.text("CCB_ADDRESS"):  # the file can hold the private address alone
            return address._replace(parameters={"CCBID": "configured", **address.parameters})
        if address:
            return address
    chosen = config.text("NETWORK_INTERFACE")
    host = chosen if is_ip(chosen) else config.text("IP_ADDRESS")
    port = int(config.number("SHARED_PORT_PORT") or SHARED_PORT)
    return Address(Endpoint(host, port), {"CCBID": config.text("CCB_ADDRESS")}) if host else None


def senders(lookups: Attempt[Each[Lookup]]) -> tuple[list[tuple[str, Host]], bool]:
    """The hosts that send jobs, and whether that is known; if not, the collectors stand in."""
    found = {} if isinstance(lookups, NoAnswer) else answered(lookups)
    routed = {name: one for name, one in found.items() if one.hosts and one.hosts[0].route.source}
    known = [(name, one.hosts[0]) for name, one in routed.items() if one.sends_jobs]
    collectors = [(name, one.hosts[0]) for name, one in routed.items() if one.role == COLLECTOR]
    return known or collectors, bool(known)


def interface_of(address: str, machine: Machine) -> str:
    return next((one.name for one in machine.interfaces if one.address == address), "")
