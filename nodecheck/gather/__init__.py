"""Runs probes side by side, each in a child that can be abandoned."""
