"""The node reaches its collectors, and access points reach the node."""

ORDER = "address allow collector credentials ad clock firewall"
