"""Names, routes, collectors and the firewall."""
