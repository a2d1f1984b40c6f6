"""The canary: a tiny job that the node's own starter runs, with no startd, shadow or slot."""
