"""A real HTCondor pool on one machine: each host is a set of namespaces over a Debian root."""
