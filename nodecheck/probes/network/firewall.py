"""Reads the packet filter's rules, from nftables and from iptables."""

import os
import re

from nodecheck.model.facts import NeedsRoot, NotApplicable, Unavailable
from nodecheck.model.probe import Target, probe
from nodecheck.model.record import Record
from nodecheck.probes.network.rules import Table
from nodecheck.system.programs import find_program, run

# --terse leaves out the members of named sets, which can be millions.
_COMMANDS = (["nft", "--json", "--terse", "list", "ruleset"], ["iptables-save"], ["ip6tables-save"])


class Firewall(Record):
    tables: list[Table]


def _if_root() -> Target:
    if os.geteuid() != 0:
        raise NeedsRoot("needs root: only root can read the firewall's rules")
    return Target()


@probe(plan=_if_root, deadline=5)
def read_firewall() -> Firewall:
    """the firewall"""
    from nodecheck.probes.network.iptables import parse_iptables
    from nodecheck.probes.network.nftables import parse_nft

    said = {name: run([path, *rest]) for name, *rest in _COMMANDS if (path := find_program(name))}
    if not said:
        raise NotApplicable("neither nft nor iptables-save is installed")
    rules = {name: output.stdout for name, output in said.items() if output.status == 0}
    if not rules or ("nft" in said and "nft" not in rules):
        complaint = next(iter(said.values())).complaint
        if not re.search("not (permitted|supported)", complaint):
            raise Unavailable(f"cannot read the rules: {complaint}")
        if not rules:  # as in a container
            raise NotApplicable(f"cannot read the rules: {complaint}")
    native = parse_nft(rules.pop("nft"), _list_nft_rules()) if "nft" in rules else []
    tables = [table for name, saved in rules.items() for table in parse_iptables(saved, name)]
    # nft also lists the tables of iptables-nft, less well.
    told = {(table.family, table.name) for table in tables if table.chains}
    others = (t for t in native if (t.family, t.name) not in told or _is_nfts_own(t))
    return Firewall([*tables, *others])


def _is_nfts_own(table: Table) -> bool:
    return {"INPUT", "PREROUTING"}.isdisjoint(table.chains)


def _list_nft_rules() -> str:
    nft = find_program("nft")
    return run([nft, "--terse", "--stateless", "--handle", "list", "ruleset"]).stdout
