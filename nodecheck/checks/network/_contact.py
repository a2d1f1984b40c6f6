"""What the checks that ask a collector share."""

from nodecheck.model.finding import Finding, skip

NAME_CHECKS = ("dns.servers", "dns.hosts", "dns.peers")
CONTACT_CHECKS = (*NAME_CHECKS, "network.collector", "network.credentials")


def none_reached() -> Finding:
    return skip("no collector is reached")
