"""The self-test agent for HTCondor execute nodes."""

__version__ = "0.2.0"
