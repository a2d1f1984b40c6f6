"""Rules are followed for a connection from 192.0.2.10 to port 9618 on eth0.

Those of nftables are tried on a real kernel, in tests/real.
"""

import pytest

from nodecheck.probes.network.firewall import Firewall
from nodecheck.probes.network.iptables import parse_iptables
from samples import problems, report


def iptables(*rules, policy="ACCEPT"):
    lines = ["*filter", f":INPUT {policy} [0:0]", ":site - [0:0]", *rules, "COMMIT"]
    return parse_iptables("\n".join(lines), "iptables-save")


DROPPING = [
    iptables("-A INPUT ! -i lo -p tcp -m tcp --dport 9618 -j REJECT --reject-with tcp-reset"),
    iptables("-A INPUT -m conntrack --ctstate RELATED,ESTABLISHED -j ACCEPT", policy="DROP"),
    iptables("-A INPUT -j LOG", "-A INPUT -j site", "-A site -s 192.0.2.0/24 -j DROP"),
]
ADMITTING = [
    iptables("-A INPUT -p tcp -m multiport --dports 80,9000:9999 -j ACCEPT", policy="DROP"),
    iptables("-A INPUT -m set --match-set banned src -j DROP"),
]


@pytest.mark.parametrize("tables", DROPPING)
def test_a_rule_that_drops_warns(tables):
    assert problems(Firewall(tables)) == {"network.firewall": "warn"}


@pytest.mark.parametrize("tables", ADMITTING)
def test_a_rule_that_admits_or_is_in_doubt_does_not(tables):
    assert problems(Firewall(tables)) == {}


@pytest.mark.parametrize(
    ("lines", "remedy"),
    [
        ([":ufw-user-input - [0:0]"], "ufw allow 9618/tcp"),
        (
            [
                *(f":{name} - [0:0]" for name in ("INPUT_ZONES", "IN_public", "IN_internal")),
                "-A INPUT -j INPUT_ZONES",
                "-A INPUT_ZONES -i eth0 -g IN_internal",
                "-A INPUT_ZONES -g IN_public",
            ],
            "firewall-cmd --permanent --zone=internal --add-port=9618/tcp",
        ),
    ],
)
def test_the_remedy_is_in_the_words_of_the_tool_that_made_the_rules(lines, remedy):
    findings = report(Firewall(iptables(*lines, policy="DROP"))).findings
    assert findings["network.firewall"].remedy.startswith(remedy)


def status(tables):
    return report(Firewall(tables)).findings["network.firewall"].status.value


@pytest.mark.parametrize(
    "rules",
    [
        ["-A INPUT -m set --match-set banned src -j DROP"],
        ["-A INPUT -m set --match-set banned src -j site", "-A site -j REJECT"],
        ["-A INPUT -j site", "-A site -m mark --mark 1 -j RETURN", "-A site -j DROP"],
        ["-A INPUT -p tcp -j NFQUEUE --queue-num 0"],
    ],
)
def test_a_drop_that_cannot_be_judged_is_not_ok(rules):
    assert status(iptables(*rules)) == "skip"


def test_a_drop_before_routing_is_seen():
    saved = "*raw\n:PREROUTING ACCEPT [0:0]\n-A PREROUTING -p tcp --dport 9618 -j DROP\nCOMMIT"
    finding = report(Firewall(parse_iptables(saved, "iptables-save"))).findings["network.firewall"]
    assert "iptables -t raw -I PREROUTING -p tcp --dport 9618 -j ACCEPT" in finding.remedy


USUAL = {
    "as ufw's": [
        "-A INPUT -m conntrack --ctstate INVALID -j DROP",
        "-A INPUT -j site",
        "-A site -m addrtype --dst-type LOCAL -j RETURN",
        "-A site -m limit --limit 3/min -j LOG",
        "-A site -j DROP",
    ],
    "as fail2ban's": [
        "-A INPUT -p tcp -j site",
        "-A site -s 203.0.113.9/32 -j REJECT --reject-with icmp-port-unreachable",
        "-A site -j RETURN",
        "-A INPUT -p tcp -m multiport --dports 22 -m set --match-set f2b-sshd src -j REJECT",
    ],
    "as Docker's": ["-A INPUT -d 172.17.0.2/32 ! -i docker0 -j DROP"],
    "against scans": [
        "-A INPUT -p tcp -m tcp ! --tcp-flags FIN,SYN,RST,ACK SYN -m state --state NEW -j DROP",
        "-A INPUT -p tcp -m tcp --tcp-flags FIN,SYN,RST,PSH,ACK,URG NONE -j DROP",
    ],
}


@pytest.mark.parametrize("name", USUAL)
def test_the_usual_rules_are_judged(name):
    opening = "-A INPUT -p tcp -m tcp --dport 9618 -j ACCEPT"
    assert status(iptables(*USUAL[name], opening, policy="DROP")) == "ok"
