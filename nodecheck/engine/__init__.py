"""Runs probes side by side, hands their facts to checks, and remembers between runs."""
