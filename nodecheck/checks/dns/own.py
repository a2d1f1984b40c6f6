from nodecheck.checks._peers import interface_of
from nodecheck.checks.dns.peers import REVERSE_CODES, reverse_problems
from nodecheck.condor import hosts
from nodecheck.condor.knobs import RECONFIG, Config
from nodecheck.model.check import Findings, check
from nodecheck.model.facts import Attempt, Each, NoAnswer, answered, known
from nodecheck.model.finding import fail, ok, skip, unknown, warn
from nodecheck.model.text import advice, listing
from nodecheck.probes.host.machine import Machine
from nodecheck.probes.network.collectors import Admission
from nodecheck.probes.network.name_servers import NameServers
from nodecheck.probes.network.names import Lookup

_CODES = {
    "invalid-name": "Give the node a name of letters, digits, dashes and inner dots.",
    "no-address": "In DNS, give the node's name its address.",
    "wrong-address": "In DNS, correct the address of the node's name.",
    **REVERSE_CODES,
}


@check("dns.own", _CODES, behind=("dns.servers",))
def own_name_resolves(
    config: Config,
    lookups: Each[Lookup],
    machine: Machine,
    servers: Attempt[NameServers],
    admissions: Attempt[Each[Admission]],
) -> Findings:
    """This node's name gives its address, and its address gives its name.

    A pool that authorises by token does not need that, so it warns. It fails when a collector
    refuses the node, as one that authorises by a wildcard name will. The name mapping to 127.0.1.1
    is no fault: HTCondor takes its address from the interfaces.
    """
    name, address = hosts.own_name(config).lower(), config.text("IP_ADDRESS")
    by_name, by_address = lookups.get(name), lookups.get(address)
    if not isinstance(by_name, Lookup) or by_name.temporary or isinstance(by_address, NoAnswer):
        yield unknown("unavailable", f"no name server answers for {name} or {address}")
        return
    problems = _forward_problems(name, by_name, machine, known(servers, NameServers([])))
    if config.text("TCP_FORWARDING_HOST"):  # then its name may well be another host's address
        problems = problems if by_name.error else []
    if by_address and by_address.hosts:
        problems += reverse_problems(by_address.hosts[0], masked=name)
    pings = answered(admissions)
    if problems and config.text("CCB_ADDRESS") and all(one.authorised for one in pings.values()):
        yield skip("peers reach this node through CCB, so none looks its name up")
        return
    if not problems:
        yield ok(f"{name} and {address} resolve to each other")
        return
    remedy = advice(f"In DNS, give {name} the address {address}, and a PTR record to match")
    code, what = problems[0]
    if refusing := [entry for entry, one in pings.items() if one.identity and not one.authorised]:
        remedy += f"\n# Then run {RECONFIG} on the central manager, which remembers its refusal"
        summary = f"{what}, and the collector {refusing[0]} refuses this node"
        yield fail(code, summary, remedy).about(name)
    else:
        yield warn(code, what, remedy).about(name)


def _forward_problems(
    name: str, found: Lookup, machine: Machine, dns: NameServers
) -> list[tuple[str, str]]:
    if not hosts.is_valid_name(name):
        invalid = f"HTCondor will not look up {name}: it has a character that is not allowed"
        return [("invalid-name", invalid)]
    if found.error:
        return [("no-address", f"{name} does not resolve")]
    public = [address for address in found.addresses if not hosts.is_loopback(address)]
    public = public or dns.addresses_of(name)  # /etc/hosts can hide what others are told
    if public and not any(interface_of(address, machine) for address in public):
        wrong = f"{name} resolves to {listing(public)}, which this node does not have"
        return [("wrong-address", wrong)]
    return []
