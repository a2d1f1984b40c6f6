"""The CPUs that the node advertises are there."""

ORDER = "count overcommit"
