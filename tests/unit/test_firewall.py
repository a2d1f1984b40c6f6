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
