"""Rulesets on a real kernel: nodecheck must say of each what a connection finds."""

from testpool.pool import CM_ADDRESS as CM
from testpool.pool import EP_ADDRESS as EP

LISTEN = "import socket, time; s = socket.create_server(('', 9618), backlog=999); time.sleep(999)"
CONNECT = f"import socket; socket.create_connection(('{EP}', 9618), timeout=0.4)"


def ruleset(rules, policy="accept", zone="", hook="input", table="inet site", flags=""):
    return f"""
        flush ruleset
        table {table} {{
            {flags}
            set friends {{ type ipv4_addr; elements = {{ {CM} }}; }}
            map ports {{ type inet_service : verdict; elements = {{ 9618 : accept }}; }}
            chain zone {{
                {zone}
            }}
            chain arrivals {{
                type filter hook {hook} priority 0; policy {policy};
                udp sport 53 accept
                {rules}
            }}
        }}
    """


DROPPING = [
    ruleset("ct status dnat accept; icmpv6 type nd-router-advert accept; reject"),
    ruleset('tcp dport 9618 counter log prefix "a drop" drop comment "accept"'),
    ruleset("iif lo accept; ct state established,related accept; tcp dport 22 accept", "drop"),
    ruleset("udp dport 9618 accept; ip saddr 10.0.0.0/8 tcp dport 9618 accept; reject"),
    ruleset('iifname vmap { "lo" : accept, "eth0" : jump zone }', zone="tcp dport != 22 drop"),
    ruleset("tcp dport < 1024 accept; tcp dport > 9618 accept; tcp sport 80 accept", "drop"),
    ruleset("ip6 saddr != ::1 accept; meta nfproto ipv6 accept; ip6 nexthdr tcp accept", "drop"),
    ruleset('iifname "eth*" meta l4proto { tcp, udp } th dport <= 9618 drop'),
    ruleset("tcp dport 9618 drop", hook="prerouting"),
    ruleset("goto zone; accept", "drop", zone="tcp dport 22 accept"),
    ruleset("tcp flags syn tcp dport 9618 drop"),
    ruleset("tcp flags & (syn | ack) == syn drop"),
    ruleset("ip saddr @friends drop", "drop"),
    ruleset("tcp dport 9618 drop", hook='ingress device "eth0"', table="netdev site"),
]
DROPPING_UNSEEN = [
    ruleset("tcp dport 9618 jump { drop; }"),
    ruleset("ip saddr @friends drop"),
    ruleset("ip saddr @friends jump zone", zone="drop"),
    ruleset("jump zone", zone="ip saddr != @friends return; drop"),
    ruleset("meta length > 20 drop"),
]
ADMITTING = [
    ruleset("ct state invalid drop; tcp dport 22 drop"),
    ruleset("jump zone", "drop", zone="tcp dport { 22, 9600-9700 } accept"),
    ruleset("jump zone", zone=f"ip saddr {CM}/24 return; drop"),
    ruleset("tcp flags & (fin | syn) == fin | syn drop"),
    ruleset("tcp dport >= 1024 accept", "drop"),
    ruleset("tcp sport >= 1024 tcp dport 9618 accept", "drop"),
    ruleset("ip6 saddr != 2001:db8::/32 drop; ip6 nexthdr tcp drop; meta nfproto ipv6 drop"),
    ruleset("ct state vmap { established : accept, new : jump zone }", "drop", zone="accept"),
    ruleset("tcp flags != syn ct state new drop; tcp flags rst drop; tcp flags == 0 drop"),
    ruleset("tcp flags & (fin | syn | rst | ack) != syn drop"),
    ruleset("fib daddr type local accept", "drop"),
    ruleset("ip saddr @friends tcp dport 22 reject"),
    ruleset("ip saddr @friends accept"),
    ruleset("tcp dport 9618 drop", flags="flags dormant"),
    ruleset("tcp dport 9618 drop", hook="forward"),
    ruleset(f"tcp dport 9618 jump {{ ip saddr {CM} accept; }}"),
    ruleset("tcp dport 22 jump { drop; }"),
]
IN_DOUBT = [
    ruleset("ip saddr != @friends drop"),
    ruleset("tcp dport vmap @ports"),
    ruleset("ip saddr @friends accept", "drop"),
    ruleset("tcp dport vmap @ports", "drop"),
    ruleset("tcp dport 9618 limit rate 100/second accept", "drop"),
    ruleset(f"ip saddr . tcp dport {{ {CM} . 9618 }} accept", "drop"),
    ruleset(f"tcp dport 9618 jump {{ ip saddr {CM} accept; }}", "drop"),
    ruleset(f"tcp dport 9618 jump {{ ip saddr {CM} accept; drop; }}"),
]
# Under this name, firewalld keeps the chain of its panic mode.
PANIC = ruleset("", "drop", hook="prerouting", table="inet firewalld_policy_drop")


def test_each_ruleset_is_judged_as_the_kernel_judges_it(pool):
    pool.ep.sh(f'setsid python3 -c "{LISTEN}" >/dev/null 2>&1 &')

    def outcome(rules):
        pool.ep.sh("nft -f -", stdin=rules)
        finding = pool.ep.nodecheck("--only network.firewall")["network.firewall"]
        connects = pool.cm.run(f'python3 -c "{CONNECT}"').returncode == 0
        return connects, finding["status"], finding["code"]

    expected = {
        **dict.fromkeys(ADMITTING, (True, "ok", "")),
        **dict.fromkeys(IN_DOUBT, (True, "skip", "")),
        **dict.fromkeys(DROPPING, (False, "warn", "drops")),
        **dict.fromkeys(DROPPING_UNSEEN, (False, "skip", "")),
        PANIC: (False, "warn", "panic"),
    }
    found = {rules: outcome(rules) for rules in expected}
    assert {rules: one for rules, one in found.items() if one != expected[rules]} == {}


def test_a_rule_is_quoted_as_nft_lists_it(pool):
    dropping = 'iif != "lo" tcp dport 9618 reject with tcp reset comment "not yet"'
    unreadable = "fib daddr type local jump { drop; }"
    for rule, quoted in ((dropping, dropping), (unreadable, unreadable.replace(";", ""))):
        pool.ep.sh("nft -f -", stdin=ruleset(rule) + "table ip other { chain c { accept; }; }")
        finding = pool.ep.nodecheck("--only network.firewall")["network.firewall"]
        assert finding["summary"].endswith(f" {quoted}")


def test_an_nft_that_cannot_list_the_rules_is_not_taken_for_no_rules(one_pool):
    nft = "#!/bin/sh\necho 'JSON support not compiled-in' >&2; exit 1"
    one_pool.ep.write("/usr/local/sbin/nft", nft, "755")
    finding = one_pool.ep.nodecheck("--only network.firewall")["network.firewall"]
    assert (finding["status"], finding["code"]) == ("unknown", "unavailable")
