"""Rules are followed for a connection from 192.0.2.10 to port 9618 on eth0."""

import pytest

from nodecheck.probes.network.firewall import Firewall, parse_iptables, parse_nft
from samples import problems


def nft(rules, policy="accept", inner=""):
    text = f"""table inet t {{
        set admins {{
            type ipv4_addr
        }}
        chain input {{
            type filter hook input priority filter; policy {policy};
            {rules}
        }}
        chain zone {{
            {inner}
        }}
    }}"""
    return parse_nft(text)


def iptables(*rules, policy="ACCEPT"):
    lines = ["*filter", f":INPUT {policy} [0:0]", ":site - [0:0]", *rules, "COMMIT"]
    return parse_iptables("\n".join(lines), "iptables-save")


DROPPING = [
    nft("ct status dnat accept\nicmpv6 type { nd-router-advert } accept\nreject with icmpx"),
    nft("tcp dport 9618 counter packets 0 bytes 0 drop"),
    nft('iifname "lo" accept\nct state established,related accept\ntcp dport 22 accept', "drop"),
    nft("udp dport 9618 accept\nip saddr 10.0.0.0/8 tcp dport 9618 accept\nreject with icmpx"),
    nft('iifname vmap { "lo" : accept, "eth0" : jump zone }', inner="tcp dport != 22 drop"),
    iptables("-A INPUT ! -i lo -p tcp -m tcp --dport 9618 -j REJECT --reject-with tcp-reset"),
    iptables("-A INPUT -m conntrack --ctstate RELATED,ESTABLISHED -j ACCEPT", policy="DROP"),
    iptables("-A INPUT -j LOG", "-A INPUT -j site", "-A site -s 192.0.2.0/24 -j DROP"),
]
ADMITTING = [
    nft("ct state invalid drop\ntcp dport 22 drop"),
    nft("jump zone", "drop", inner="tcp dport { 22, 9600-9700 } accept"),
    nft("ip saddr @admins accept", "drop"),
    nft("ip saddr @admins drop"),
    nft("tcp flags & (fin | syn) == fin | syn drop"),
    nft("jump zone", inner="ip saddr 192.0.2.1-192.0.2.20 return\ndrop"),
    iptables("-A INPUT -p tcp -m multiport --dports 80,9000:9999 -j ACCEPT", policy="DROP"),
    iptables("-A INPUT -m set --match-set banned src -j DROP"),
]


@pytest.mark.parametrize("tables", DROPPING)
def test_a_rule_that_drops_warns(tables):
    assert problems(Firewall(tables)) == {"network.firewall": "warn"}


@pytest.mark.parametrize("tables", ADMITTING)
def test_a_rule_that_admits_or_is_in_doubt_does_not(tables):
    assert problems(Firewall(tables)) == {}
