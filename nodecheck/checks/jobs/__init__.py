"""The node is not eating jobs."""
