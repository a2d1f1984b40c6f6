from nodecheck.checks._peers import interface_of, senders, startd_address
from nodecheck.checks.network._rule_walk import Packet, obstacles, zone_of
from nodecheck.condor.knobs import Config
from nodecheck.model.check import Findings, check
from nodecheck.model.facts import Attempt, Each
from nodecheck.model.finding import ok, skip, warn
from nodecheck.model.text import advice, shell
from nodecheck.probes.condor.processes import Daemons
from nodecheck.probes.host.machine import Machine
from nodecheck.probes.network.firewall import Firewall
from nodecheck.probes.network.names import Lookup
from nodecheck.probes.network.rules import Table

_PANIC_TABLE = "firewalld_policy_drop"
_CODES = {
    "drops": "Open the startd's port, and save the rule.",
    "panic": "End firewalld's panic mode, which drops every packet.",
}


@check("network.firewall", _CODES, needs_root=True)
def firewall_admits_the_schedd(
    firewall: Firewall,
    config: Config,
    daemons: Attempt[Daemons],
    machine: Machine,
    lookups: Attempt[Each[Lookup]],
) -> Findings:
    """No local firewall rule drops a connection from an access point to the startd.

    The rules of nftables and iptables are followed for a connection from each known access point,
    or else from the collector's host. Where the outcome rests on what is not understood, such as
    the members of a named set, the check is skipped and quotes the rule. A firewall elsewhere
    cannot be seen from the node: use `nodecheck pool --reach`.
    """
    address, peers = startd_address(config, daemons), senders(lookups).hosts
    if config.text("CCB_ADDRESS") or not address or not peers:
        yield skip("the node connects outward, by CCB" if address and peers else "no peer is known")
        return
    port, doubtful = address.endpoint.port, ""
    for name, peer in peers:
        ours = peer.route.source
        packet = Packet(peer.address, ours, port, interface_of(ours, machine))
        for table, chain, rule in obstacles(firewall, packet):
            if rule.opaque:
                doubtful = rule.text
            elif table.name == _PANIC_TABLE:
                summary = "firewalld is in panic mode, and drops every packet"
                yield warn("panic", summary, "firewall-cmd --panic-off")
            else:
                summary = f"the firewall drops {name} on port {port}: {rule.text}"
                finding = warn("drops", summary, _advice_to_open(table, chain, packet))
                yield finding.about(name).noting(table=f"{table.family} {table.name}")
    if doubtful:
        yield skip(f"whether port {port} is open depends on the rule {doubtful}")
    else:
        yield ok(f"no rule here drops port {port}")


def _advice_to_open(table: Table, chain: str, packet: Packet) -> str:
    port, zone = packet.port, zone_of(packet, table)
    if zone or table.name == "firewalld":
        option = shell(" --zone={}", zone) if zone else ""
        return f"firewall-cmd --permanent{option} --add-port={port}/tcp\nfirewall-cmd --reload"
    if any(name.startswith("ufw") for name in table.chains):
        return f"ufw allow {port}/tcp"
    if table.tool == "nft":
        insert = f"nft insert rule {{}} {{}} {{}} tcp dport {port} accept"
        command = shell(insert, table.family, table.name, chain)
    else:
        option = "" if table.name == "filter" else f" -t {table.name}"
        command = f"{table.tool}{option} -I {chain} -p tcp --dport {port} -j ACCEPT"
    return advice("Open the port, and put the same in the firewall's saved rules", command)
